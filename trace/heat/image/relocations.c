/* The addresses that code does not hold itself: those in the global offset table, and those in a module. */
#include <gelf.h>
#include <string.h>

#include "base/bisect.h"
#include "heat/image/image.h"

enum {
	MOST_IMPORTS = 0x2000
};

struct reader {
	struct image *image;
	Elf *elf;
	size_t section_names;
	struct dwarves_range got;
	Elf_Data *symbols;
	size_t symbol_names;
	struct map imports; /* the index of a symbol -> its made-up address */
};

static bool import_address(struct reader *reader, size_t index, const GElf_Sym *symbol, uint64_t *address)
{
	struct image *image = reader->image;
	const char *name = elf_strptr(reader->elf, reader->symbol_names, symbol->st_name);
	const uint64_t *known = map_get(&reader->imports, index);

	if (known) {
		*address = *known;
		return true;
	}
	if (!name || image->imports.count == MOST_IMPORTS)
		return false;
	*address = image->first_import + image->imports.count * IMPORT_SPAN;
	name = arena_copy(&image->types->arena, name, strlen(name) + 1);
	known = arena_copy(&image->types->arena, address, sizeof(*address));
	return types_check(image->types, name && known && vector_push(&image->imports, name) &&
						 map_put(&reader->imports, index, known));
}

/* Where dwarves_file has put a section of a module. */
static bool section_address(const struct reader *reader, size_t index, uint64_t *address)
{
	GElf_Shdr header;
	const char *name =
		gelf_getshdr(elf_getscn(reader->elf, index), &header) && (header.sh_flags & SHF_ALLOC)
			? elf_strptr(reader->elf, reader->section_names, header.sh_name)
			: NULL;

	return name && reader->image->dwarf &&
	       dwarves_file_section_address(reader->image->dwarf, name, address);
}

static bool target_of(struct reader *reader, const GElf_Rela *relocation, uint64_t *target)
{
	size_t index = GELF_R_SYM(relocation->r_info);
	uint64_t start = 0;
	GElf_Sym symbol = { 0 };

	if (index && !gelf_getsym(reader->symbols, (int)index, &symbol))
		return false;
	if (index && symbol.st_shndx == SHN_UNDEF) {
		if (!import_address(reader, index, &symbol, &start))
			return false;
		symbol.st_value = 0;
	} else if (reader->image->is_unlinked && !section_address(reader, symbol.st_shndx, &start)) {
		return false;
	}
	*target = start + symbol.st_value + relocation->r_addend;
	return true;
}

static bool got_kind_of(unsigned machine, unsigned type, enum got_kind *kind)
{
	static const struct {
		unsigned machine, type;
		enum got_kind kind;
	} kinds[] = {
		{ EM_X86_64, R_X86_64_GLOB_DAT, GOT_ADDRESS },
		{ EM_X86_64, R_X86_64_RELATIVE, GOT_ADDRESS },
		{ EM_X86_64, R_X86_64_TPOFF64, GOT_THREAD_OFFSET },
		{ EM_X86_64, R_X86_64_TLSDESC, GOT_THREAD_LOOKUP },
		{ EM_X86_64, R_X86_64_DTPMOD64, GOT_THREAD_LOOKUP },
		{ EM_AARCH64, R_AARCH64_GLOB_DAT, GOT_ADDRESS },
		{ EM_AARCH64, R_AARCH64_RELATIVE, GOT_ADDRESS },
		{ EM_AARCH64, R_AARCH64_TLS_TPREL, GOT_THREAD_OFFSET },
		{ EM_AARCH64, R_AARCH64_TLSDESC, GOT_THREAD_LOOKUP },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (kinds[i].machine == machine && kinds[i].type == type) {
			*kind = kinds[i].kind;
			return true;
		}
	}
	return false;
}

static void add_got_entry(struct reader *reader, const GElf_Rela *relocation)
{
	struct image *image = reader->image;
	unsigned machine = image->binary->machine, type = GELF_R_TYPE(relocation->r_info);
	struct got_entry entry = { .address = relocation->r_offset };

	if (entry.address < reader->got.start || entry.address >= reader->got.end ||
	    !got_kind_of(machine, type, &entry.kind) || !target_of(reader, relocation, &entry.target))
		return;
	/* Without a symbol, the linker has put the variable's offset in the next word. */
	if (machine == EM_X86_64 && type == R_X86_64_DTPMOD64 && !GELF_R_SYM(relocation->r_info)) {
		struct span next = image_bytes(image, entry.address + 8);

		entry.target = next.size >= 8 ? load_unsigned(next.data, 8, false) : 0;
	}
	types_check(image->types, vector_push(&image->got, entry));
}

static void read_section(struct reader *reader, Elf_Scn *section, const GElf_Shdr *header)
{
	struct image *image = reader->image;
	Elf_Scn *symbols = elf_getscn(reader->elf, header->sh_link);
	GElf_Shdr symbols_header, patched;
	uint64_t start = 0;
	GElf_Rela each;

	if (!gelf_getshdr(symbols, &symbols_header))
		return;
	if (image->is_unlinked &&
	    (!gelf_getshdr(elf_getscn(reader->elf, header->sh_info), &patched) ||
	     !(patched.sh_flags & SHF_EXECINSTR) || !section_address(reader, header->sh_info, &start)))
		return;
	reader->symbols = elf_getdata(symbols, NULL);
	reader->symbol_names = symbols_header.sh_link;

	Elf_Data *data = elf_getdata(section, NULL);

	for (int i = 0; data && gelf_getrela(data, i, &each); i++) {
		struct code_relocation kept = { .address = start + each.r_offset,
						.type = GELF_R_TYPE(each.r_info) };

		if (!image->is_unlinked)
			add_got_entry(reader, &each);
		else if (target_of(reader, &each, &kept.target))
			types_check(image->types, vector_push(&image->relocations, kept));
	}
}

/* Both kinds of entry start with their address. */
static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void image_read_relocations(struct image *image, Elf *elf)
{
	struct reader reader = { .image = image, .elf = elf, .got.start = UINT64_MAX };
	GElf_Shdr header;

	if (elf_getshdrstrndx(elf, &reader.section_names))
		return;
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		if (strncmp(elf_strptr(elf, reader.section_names, header.sh_name) ?: "", ".got", 4) == 0) {
			reader.got.start = min_u64(reader.got.start, header.sh_addr);
			reader.got.end = max_u64(reader.got.end, header.sh_addr + header.sh_size);
		}
	}
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);)
		if (header.sh_type == SHT_RELA && (image->is_unlinked || (header.sh_flags & SHF_ALLOC)))
			read_section(&reader, section, &header);
	map_free(&reader.imports);
	vector_sort(&image->got, compare_addresses);
	vector_sort(&image->relocations, compare_addresses);
}

const struct got_entry *image_got_entry(const struct image *image, uint64_t address)
{
	if (!image->got.count)
		return NULL;
	return bsearch(&address, image->got.items, image->got.count, sizeof(*image->got.items),
		       compare_addresses);
}

const char *image_import_at(const struct image *image, uint64_t address)
{
	uint64_t index = (address - image->first_import) / IMPORT_SPAN;

	return index < image->imports.count ? image->imports.items[index] : NULL;
}

static uint32_t with_field(uint32_t word, unsigned low, unsigned width, uint64_t value)
{
	uint32_t mask = ((UINT32_C(1) << width) - 1) << low;

	return (word & ~mask) | ((uint32_t)value << low & mask);
}

static uint32_t relocate_arm64(const struct code_relocation *relocation, uint32_t word)
{
	uint64_t pages = (relocation->target >> 12) - (relocation->address >> 12),
		 low = relocation->target & 4095;

	switch (relocation->type) {
	case R_AARCH64_CALL26:
	case R_AARCH64_JUMP26:
		/* An import is out of a branch's reach. The last word that it reaches is in no function
		 * either. */
		return with_field(word, 0, 26,
				  relocation->target >> 26 ? 0x1ffffff
							   : (relocation->target - relocation->address) >> 2);
	case R_AARCH64_CONDBR19:
		return with_field(word, 5, 19, (relocation->target - relocation->address) >> 2);
	case R_AARCH64_ADR_PREL_PG_HI21:
	case R_AARCH64_ADR_PREL_PG_HI21_NC:
		return with_field(with_field(word, 29, 2, pages), 5, 19, pages >> 2);
	case R_AARCH64_ADD_ABS_LO12_NC:
	case R_AARCH64_LDST8_ABS_LO12_NC:
		return with_field(word, 10, 12, low);
	case R_AARCH64_LDST16_ABS_LO12_NC:
		return with_field(word, 10, 12, low >> 1);
	case R_AARCH64_LDST32_ABS_LO12_NC:
		return with_field(word, 10, 12, low >> 2);
	case R_AARCH64_LDST64_ABS_LO12_NC:
		return with_field(word, 10, 12, low >> 3);
	case R_AARCH64_LDST128_ABS_LO12_NC:
		return with_field(word, 10, 12, low >> 4);
	default:
		return word;
	}
}

static uint32_t relocate_x86_64(const struct image *image, const struct code_relocation *relocation,
				uint32_t word)
{
	switch (relocation->type) {
	case R_X86_64_PC32:
	case R_X86_64_PLT32:
		return relocation->target - relocation->address;
	case R_X86_64_32:
	case R_X86_64_32S:
	case R_X86_64_64:
		return relocation->target + image->absolute_bias;
	default:
		return word;
	}
}

void image_relocate(const struct image *image, uint64_t address, uint8_t *bytes, size_t size)
{
	const struct code_relocation *all = image->relocations.items;
	size_t count = image->relocations.count;
	size_t first = BISECT(i, 0, count, all[i].address < address);

	for (size_t i = first; i < count && size >= 4 && all[i].address - address <= size - 4; i++) {
		uint8_t *at = bytes + (all[i].address - address);
		uint32_t word = load_unsigned(at, 4, false);

		word = image->binary->machine == EM_AARCH64 ? relocate_arm64(&all[i], word)
							    : relocate_x86_64(image, &all[i], word);
		for (unsigned byte = 0; byte < 4; byte++)
			at[byte] = word >> 8 * byte;
	}
}
