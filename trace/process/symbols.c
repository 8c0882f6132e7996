#include "process/symbols.h"

#include <errno.h>

#include "arch/arch.h"
#include "base/bisect.h"
#include "base/kallsyms_line.h"
#include "base/path.h"
#include "process/elf_file.h"

enum {
	RANK_GLOBAL = 1,
	RANK_TYPED = 2,
	RANK_SIZED = 4,
	/* How many addresses back a symbol is sought that holds others. */
	DEEPEST_NESTING = 16,
	/* kallsyms has no sizes, and its last symbol must not reach over whatever lies behind the kernel. */
	LONGEST_KERNEL_SYMBOL = 1 << 20,
	LONGEST_LINE = 4096,
};

static bool is_worth_a_name(const GElf_Sym *symbol, const char *name)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	bool has_place = symbol->st_shndx != SHN_UNDEF &&
			 (symbol->st_shndx < SHN_LORESERVE || symbol->st_shndx == SHN_XINDEX);

	if (!has_place || !name || !*name)
		return false;
	/* Arm and RISC-V mark code and data with $x and $d. */
	if (type == STT_NOTYPE)
		return name[0] != '$' && strncmp(name, ".L", 2) != 0;
	return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT;
}

struct symbol_source {
	Elf *elf;
	const struct dwarves_file *placed;
	bool marks_code_in_bit_0;
};

static bool add_symbol(struct symbol_table *table, const struct symbol_source *source, const GElf_Sym *symbol,
		       const char *name, size_t section_index)
{
	GElf_Shdr section;

	if (!gelf_getshdr(elf_getscn(source->elf, section_index), &section) ||
	    !(section.sh_flags & SHF_ALLOC))
		return true;

	unsigned type = GELF_ST_TYPE(symbol->st_info);
	uint64_t address = symbol->st_value, start = section.sh_addr;

	if (source->placed) {
		if (!dwarves_file_section_address(source->placed, elf_section_name(source->elf, &section),
						  &start))
			return true;
		address += start;
	}
	if (type == STT_FUNC && source->marks_code_in_bit_0)
		address &= ~(uint64_t)1;

	const struct table_symbol added = {
		.symbol = { .address = address,
			    .size = symbol->st_size,
			    .name = name,
			    .is_code = type != STT_OBJECT && (section.sh_flags & SHF_EXECINSTR) },
		.limit = start + section.sh_size,
		.rank = (GELF_ST_BIND(symbol->st_info) != STB_LOCAL ? RANK_GLOBAL : 0) |
			(type != STT_NOTYPE ? RANK_TYPED : 0) | (symbol->st_size ? RANK_SIZED : 0),
	};

	return vector_push(&table->symbols, added);
}

bool symbols_add_elf(struct symbol_table *table, Elf *elf, const struct dwarves_file *placed)
{
	GElf_Shdr header, other;
	Elf_Scn *section = elf_section_of_type(elf, SHT_SYMTAB, &header)
				   ?: elf_section_of_type(elf, SHT_DYNSYM, &header);
	Elf_Scn *long_indexes = elf_section_of_type(elf, SHT_SYMTAB_SHNDX, &other);
	const struct symbol_source source = { .elf = elf,
					      .placed = placed,
					      .marks_code_in_bit_0 =
						      arch_of(elf_machine(elf))->marks_code_in_bit_0 };

	errno = 0;

	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	Elf_Data *indexes = long_indexes ? elf_getdata(long_indexes, NULL) : NULL;
	GElf_Sym symbol;
	Elf32_Word long_index;

	if (errno == ENOMEM)
		return false;
	for (int i = 1; data && gelf_getsymshndx(data, indexes, i, &symbol, &long_index); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		size_t index = symbol.st_shndx == SHN_XINDEX ? long_index : symbol.st_shndx;

		if (is_worth_a_name(&symbol, name) && !add_symbol(table, &source, &symbol, name, index))
			return false;
	}
	return true;
}

/* @parse fills a symbol from a line, whose name may point into it; or returns false. */
static bool add_lines(struct symbol_table *table, const char *path,
		      bool (*parse)(char *, struct table_symbol *))
{
	char line[LONGEST_LINE];
	bool has_memory = true;

	if (!is_regular_file(path))
		return true;

	FILE *stream = fopen(path, "re");

	if (!stream)
		return errno != ENOMEM;
	while (has_memory && fgets(line, sizeof(line), stream)) {
		struct table_symbol added = { 0 };

		if (!parse(line, &added))
			continue;
		added.symbol.name =
			arena_copy(&table->names, added.symbol.name, strlen(added.symbol.name) + 1);
		has_memory = added.symbol.name && vector_push(&table->symbols, added);
	}
	fclose(stream);
	return has_memory;
}

static bool parse_kallsyms_line(char *text, struct table_symbol *out)
{
	struct kallsyms_line line;

	if (!kallsyms_line_parse(text, &line) || !line.address || line.name[0] == '$')
		return false;
	*out = (struct table_symbol){
		.symbol = { .address = line.address, .name = line.name, .is_code = line.is_code },
		.limit = line.address + min_u64(LONGEST_KERNEL_SYMBOL, UINT64_MAX - line.address),
		.rank = line.is_global ? RANK_GLOBAL : 0,
	};
	return true;
}

static bool parse_jit_line(char *line, struct table_symbol *out)
{
	out->symbol.address = strtoull(line, &line, 16);
	out->symbol.size = strtoull(line, &line, 16);
	line[strcspn(line, "\n")] = '\0';
	out->symbol.name = line + strspn(line, " ");
	out->symbol.is_code = true;
	return out->symbol.size && *out->symbol.name;
}

bool symbols_add_kallsyms(struct symbol_table *table, const char *path)
{
	return add_lines(table, path, parse_kallsyms_line);
}

bool symbols_add_jit_map(struct symbol_table *table, const char *path)
{
	return add_lines(table, path, parse_jit_line);
}

/* The best name of an address comes last: `malloc` rather than `__libc_malloc`. */
static int compare_symbols(const void *left, const void *right)
{
	const struct table_symbol *a = left, *b = right;
	const char *a_name = a->symbol.name, *b_name = b->symbol.name;

	if (a->symbol.address != b->symbol.address)
		return COMPARE(a->symbol.address, b->symbol.address);
	if (a->rank != b->rank)
		return COMPARE(a->rank, b->rank);
	if (strspn(a_name, "_") != strspn(b_name, "_"))
		return COMPARE(strspn(b_name, "_"), strspn(a_name, "_"));
	return strcmp(b_name, a_name);
}

void symbols_sort(struct symbol_table *table)
{
	struct table_symbol *symbols = table->symbols.items;
	size_t count = table->symbols.count;
	uint64_t covered = 0;

	vector_sort(&table->symbols, compare_symbols);
	/* A label reaches to the next symbol. Inside a function, or beside a better name, it stays empty. */
	for (size_t i = 0; i < count; i++) {
		struct symbol *symbol = &symbols[i].symbol;
		uint64_t end =
			min_u64(symbols[i].limit, i + 1 < count ? symbols[i + 1].symbol.address : UINT64_MAX);

		if (!symbol->size && symbol->address >= covered && end > symbol->address)
			symbol->size = end - symbol->address;
		covered = max_u64(covered, symbol->address + symbol->size);
	}
}

const struct symbol *symbols_at(const struct symbol_table *table, uint64_t address)
{
	size_t low = BISECT(i, 0, table->symbols.count, table->symbols.items[i].symbol.address <= address);

	for (unsigned passed = 0; low && passed < DEEPEST_NESTING;) {
		const struct symbol *symbol = &table->symbols.items[--low].symbol;

		if (address - symbol->address < symbol->size)
			return symbol;
		passed += symbol->size != 0;
	}
	return NULL;
}

const struct symbol *symbols_named(const struct symbol_table *table, const char *name)
{
	for (size_t i = 0; i < table->symbols.count; i++)
		if (strcmp(table->symbols.items[i].symbol.name, name) == 0)
			return &table->symbols.items[i].symbol;
	return NULL;
}

void symbols_free(struct symbol_table *table)
{
	vector_free(&table->symbols);
	arena_free(&table->names);
}
