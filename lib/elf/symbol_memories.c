/*
 * As size(1) has it, what has contents is stored in flash, and what is writable or has no contents takes RAM.
 * The program headers refine that. A linker script such as
 *
 *	.text       : { ... } > FLASH
 *	.init_array : { ... } > FLASH			marked writable, but takes no RAM
 *	.ramfunc    : { ... } > RAM AT > FLASH		not writable, but takes RAM
 *
 * gives .ramfunc a load address other than its own, and so shows that the file is run from flash.
 */
#include "elf/symbol_memories.h"

enum {
	MOST_SEGMENTS = 1024
};

static struct span program_headers(const struct object *object)
{
	size_t entry_size = object->target.is_64 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	struct span file = object->image.bytes;
	GElf_Ehdr header;

	if (!gelf_getehdr(object->elf, &header) || header.e_phentsize != entry_size ||
	    header.e_phoff > file.size)
		return (struct span){ 0 };
	return (struct span){ file.data + header.e_phoff,
			      min_u64(min_u64(header.e_phnum, MOST_SEGMENTS) * entry_size,
				      file.size - header.e_phoff) };
}

/* The address of @section less its load address; the usual one if no segment holds it. */
static uint64_t shift_of(const struct memory_plan *plan, const struct section *section)
{
	const struct elf_target *target = &plan->object->target;
	size_t entry_size = target->is_64 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	unsigned word = target->is_64 ? 8 : 4;

	for (size_t at = 0; at + entry_size <= plan->segments.size; at += entry_size) {
		struct cursor cursor = cursor_at(plan->segments, at, target->big_endian);
		uint32_t type = cursor_unsigned(&cursor, 4);

		cursor_skip(&cursor, word - 4);

		uint64_t offset = cursor_unsigned(&cursor, word), address = cursor_unsigned(&cursor, word);
		uint64_t load_address = cursor_unsigned(&cursor, word), size = cursor_unsigned(&cursor, word);

		if (type == PT_LOAD && section->offset - offset < size)
			return address - load_address;
	}
	return plan->usual_shift;
}

static bool is_stored(const struct section *section)
{
	return (section->flags & SHF_ALLOC) && section->type != SHT_NOBITS && section->size;
}

struct memory_plan memory_plan_of(const struct object *object)
{
	struct memory_plan plan = { .object = object, .segments = program_headers(object) };
	uint64_t lowest_load_address = UINT64_MAX, shift = 0;
	bool has_contents = false, has_emptied_code = false;

	for (size_t i = 1; i < object->section_count; i++) {
		const struct section *section = &object->sections[i];

		has_contents |= is_stored(section) && section->type != SHT_NOTE;
		has_emptied_code |= section->type == SHT_NOBITS && (section->flags & SHF_EXECINSTR);
		if (!is_stored(section) || !(section->flags & SHF_EXECINSTR))
			continue;

		uint64_t own_shift = shift_of(&plan, section);

		/* Code in flash is stored where it runs. A kernel has one shift for all its code. */
		if (!own_shift ||
		    (lowest_load_address && section->address - own_shift < lowest_load_address)) {
			lowest_load_address = own_shift ? section->address - own_shift : 0;
			shift = own_shift;
		}
	}
	plan.usual_shift = shift;
	plan.lacks_contents = has_emptied_code && !has_contents;
	for (size_t i = 1; i < object->section_count; i++)
		plan.copies_sections |=
			is_stored(&object->sections[i]) && shift_of(&plan, &object->sections[i]) != shift;
	return plan;
}

/* Whether @name is one of the @count @families, or a part of one such as .bss.count. */
static bool is_named(const char *name, const char *const *families, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strncmp(name, families[i], strlen(families[i])) == 0 &&
		    strchr(".", name[strlen(families[i])]))
			return true;
	return false;
}

static bool lists_functions(const struct section *section)
{
	return section->type == SHT_INIT_ARRAY || section->type == SHT_FINI_ARRAY ||
	       section->type == SHT_PREINIT_ARRAY;
}

void memory_plan_apply(const struct memory_plan *plan, const struct section *section,
		       struct memory_section *entry)
{
	/* avr-libc's names for what a programmer writes to other memories of the chip. */
	static const char *const elsewhere[] = { ".eeprom", ".fuse", ".lock", ".signature",
						 ".user_signatures" };
	static const char *const zeroed[] = { ".bss",	 ".sbss", ".tbss", ".lbss",
					      ".noinit", ".brk",  ".heap", ".stack" };

	if (is_named(section->name, elsewhere, ARRAY_SIZE(elsewhere)))
		return;

	bool is_zeroed = plan->lacks_contents ? is_named(section->name, zeroed, ARRAY_SIZE(zeroed))
					      : section->type == SHT_NOBITS;
	bool is_copied = is_stored(section) && shift_of(plan, section) != plan->usual_shift;
	bool stays_in_flash = plan->copies_sections && !is_copied && lists_functions(section);

	entry->is_in_flash = !is_zeroed;
	entry->is_in_ram = is_zeroed || is_copied || ((section->flags & SHF_WRITE) && !stays_in_flash);
}
