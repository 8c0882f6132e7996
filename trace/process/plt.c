/*
 * Names for the stubs of the procedure linkage table, which have no symbols. A stub jumps through a slot of
 * the GOT, and the relocation of that slot names its target.
 */
#include "base/map.h"
#include "base/path.h"
#include "process/elf_file.h"
#include "process/symbols.h"

struct relocations {
	Elf *elf;
	Elf_Data *data, *symbols;
	size_t names_section, count;
	bool has_addends;
};

static bool open_relocations(Elf *elf, const char *name, struct relocations *out)
{
	GElf_Shdr header, symbols;
	Elf_Scn *section = elf_section_named(elf, name, &header);
	Elf_Scn *symbol_section = section ? elf_getscn(elf, header.sh_link) : NULL;

	if (!symbol_section || !header.sh_entsize || !gelf_getshdr(symbol_section, &symbols))
		return false;
	*out = (struct relocations){ .elf = elf,
				     .data = elf_getdata(section, NULL),
				     .symbols = elf_getdata(symbol_section, NULL),
				     .names_section = symbols.sh_link,
				     .has_addends = header.sh_type == SHT_RELA };
	out->count = out->data ? out->data->d_size / header.sh_entsize : 0;
	return true;
}

static GElf_Rela relocation_at(const struct relocations *relocations, size_t index)
{
	GElf_Rela entry = { 0 };
	GElf_Rel plain;

	if (relocations->has_addends)
		gelf_getrela(relocations->data, (int)index, &entry);
	else if (gelf_getrel(relocations->data, (int)index, &plain))
		entry = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return entry;
}

static const char *symbol_name(const struct relocations *relocations, const GElf_Rela *entry)
{
	size_t index = GELF_R_SYM(entry->r_info);
	GElf_Sym symbol;

	if (!index || !gelf_getsym(relocations->symbols, (int)index, &symbol))
		return NULL;
	return elf_strptr(relocations->elf, relocations->names_section, symbol.st_name);
}

/* An indirect function of the same file, such as libc's strlen, is known only by its resolver's address. */
static const char *target_name(const struct symbol_table *table, const struct relocations *relocations,
			       const GElf_Rela *entry)
{
	const struct table_symbol *best = NULL;

	if (GELF_R_SYM(entry->r_info) || !entry->r_addend)
		return symbol_name(relocations, entry);
	for (size_t i = 0; i < table->symbols.count; i++) {
		const struct table_symbol *each = &table->symbols.items[i];

		if (each->symbol.address == (uint64_t)entry->r_addend && (!best || each->rank > best->rank))
			best = each;
	}
	return best ? best->symbol.name : NULL;
}

static bool add_stub(struct symbol_table *table, const char *target, uint64_t address, uint64_t size)
{
	if (!target)
		return true;

	const struct table_symbol stub = { .symbol = { .address = address,
						       .size = size,
						       .name = path_format(&table->names, "%s@plt", target),
						       .is_code = true } };

	return stub.symbol.name && vector_push(&table->symbols, stub);
}

static bool gather_slots(const struct symbol_table *table, Elf *elf, const char *section, struct map *slots)
{
	bool has_resolvers = strcmp(section, ".rela.plt") == 0;
	struct relocations relocations;

	if (!open_relocations(elf, section, &relocations))
		return true;
	for (size_t i = 0; i < relocations.count; i++) {
		GElf_Rela entry = relocation_at(&relocations, i);
		const char *name = has_resolvers ? target_name(table, &relocations, &entry)
						 : symbol_name(&relocations, &entry);

		if (name && !map_put(slots, entry.r_offset, name))
			return false;
	}
	return true;
}

/* Each stub has a `jmp *slot(%rip)`, perhaps behind endbr64 and a prefix. */
static bool add_x86_64_section(struct symbol_table *table, Elf *elf, const char *name,
			       const struct map *slots)
{
	enum {
		JUMP_SIZE = 6,
		USUAL_STUB_SIZE = 16
	};
	GElf_Shdr header;
	Elf_Scn *section = elf_section_named(elf, name, &header);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	if (!data || !data->d_buf)
		return true;

	const uint8_t *code = data->d_buf;
	size_t size = header.sh_entsize == 8 ? 8 : USUAL_STUB_SIZE;

	for (size_t start = 0; start + size <= data->d_size; start += size) {
		const uint8_t *jump = memmem(code + start, size - JUMP_SIZE + 2, "\xff\x25", 2);

		if (!jump)
			continue;

		int32_t distance = (int32_t)load_unsigned(jump + 2, 4, false);
		uint64_t slot = header.sh_addr + (jump + JUMP_SIZE - code) + distance;

		if (!add_stub(table, map_get(slots, slot), header.sh_addr + start, size))
			return false;
	}
	return true;
}

static bool add_x86_64(struct symbol_table *table, Elf *elf)
{
	struct map slots = { 0 };
	bool has_memory = gather_slots(table, elf, ".rela.plt", &slots) &&
			  gather_slots(table, elf, ".rela.dyn", &slots) &&
			  add_x86_64_section(table, elf, ".plt", &slots) &&
			  add_x86_64_section(table, elf, ".plt.sec", &slots) &&
			  add_x86_64_section(table, elf, ".plt.got", &slots);

	map_free(&slots);
	return has_memory;
}

/* Elsewhere the stubs follow a header, in the order of their relocations, and all have one size. */
static bool add_in_order(struct symbol_table *table, Elf *elf, uint64_t header_size)
{
	struct relocations relocations;
	GElf_Shdr plt;

	if (!elf_section_named(elf, ".plt", &plt) || plt.sh_size <= header_size ||
	    !(open_relocations(elf, ".rela.plt", &relocations) ||
	      open_relocations(elf, ".rel.plt", &relocations)))
		return true;
	if (!relocations.count || (plt.sh_size - header_size) % relocations.count)
		return true;

	uint64_t size = (plt.sh_size - header_size) / relocations.count;

	for (size_t i = 0; i < relocations.count; i++) {
		GElf_Rela entry = relocation_at(&relocations, i);

		if (!add_stub(table, target_name(table, &relocations, &entry),
			      plt.sh_addr + header_size + i * size, size))
			return false;
	}
	return true;
}

bool symbols_add_plt(struct symbol_table *table, Elf *elf)
{
	switch (elf_machine(elf)) {
	case EM_X86_64:
		return add_x86_64(table, elf);
	case EM_386:
		return add_in_order(table, elf, 16);
	case EM_ARM:
		return add_in_order(table, elf, 20);
	case EM_AARCH64:
	case EM_RISCV:
	case EM_S390:
		return add_in_order(table, elf, 32);
	default:
		return true;
	}
}
