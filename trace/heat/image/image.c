#include "heat/image/image.h"

#include <dwarf.h>
#include <string.h>

#include "base/bisect.h"
#include "heat/decode/recall.h"
#include "process/elf_file.h"

enum {
	DECODED_WITHOUT_RECALL = 4096, /* instructions */
	LONGEST_GUESSED_FUNCTION = 1 << 16,
	ARM64_THREAD_CONTROL_SIZE = 16,
	/* A module's made-up addresses are small numbers, so its relocations add this to tell them apart. */
	MODULE_BIAS = 0x20000000,
	MODULE_IMPORTS = 0x30000000,
};

static Elf *open_elf(struct image *image, const char *path)
{
	Elf *elf = NULL;

	return types_absorb(image->types, elf_open_path(path, &elf)) ? elf : NULL;
}

/* x86 puts a program's block just below the thread pointer, and arm64 after a control block above it. */
static void place_thread_pointer(struct image *image, const GElf_Phdr *block)
{
	uint64_t alignment = is_power_of_two(block->p_align) ? block->p_align : 1;

	image->thread_pointer = (int64_t)(image->binary->machine == EM_AARCH64
						  ? -round_up(ARM64_THREAD_CONTROL_SIZE, alignment)
						  : round_up(block->p_memsz, alignment));
}

/* True if there is thread-local data. */
static bool read_segments(struct image *image, Elf *elf, bool is_at_fixed_address)
{
	struct dwarves_range loaded = { .start = UINT64_MAX };
	bool has_thread_data = false;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		/* The kernel's per-CPU variables are linked at 0. */
		if (segment.p_type == PT_LOAD && segment.p_vaddr) {
			loaded.start = min_u64(loaded.start, segment.p_vaddr);
			loaded.end = max_u64(loaded.end, segment.p_vaddr + segment.p_memsz + 1);
		} else if (segment.p_type == PT_TLS) {
			place_thread_pointer(image, &segment);
			has_thread_data = true;
		} else if (segment.p_type == PT_GNU_EH_FRAME) {
			image->frame_table = segment.p_vaddr;
		}
	}
	if (is_at_fixed_address && image->binary->machine != EM_AARCH64)
		image->absolute = loaded;
	return has_thread_data;
}

static void read_thread_symbols(struct image *image, Elf *elf)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		Elf_Data *data = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM
					 ? elf_getdata(section, NULL)
					 : NULL;

		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			if (GELF_ST_TYPE(symbol.st_info) != STT_TLS || symbol.st_shndx == SHN_UNDEF)
				continue;

			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name) ?: "";
			const struct thread_symbol kept = {
				.offset = symbol.st_value,
				.size = symbol.st_size,
				.name = arena_copy(&image->types->arena, name, strlen(name) + 1),
			};

			types_check(image->types, kept.name && vector_push(&image->thread_symbols, kept));
		}
	}
}

static void read_elf(struct image *image, Elf *elf)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header))
		return;
	if (header.e_type == ET_REL) {
		image->first_import = MODULE_IMPORTS;
		image->absolute_bias = MODULE_BIAS;
		if (header.e_machine == EM_X86_64)
			image->absolute = (struct dwarves_range){ .start = MODULE_BIAS, .end = INT32_MAX };
	} else if (read_segments(image, elf, header.e_type == ET_EXEC)) {
		const char *debug_path = image->dwarf ? dwarves_file_info(image->dwarf)->path : NULL;
		bool is_separate = debug_path && strcmp(debug_path, image->binary->found_path) != 0;
		Elf *debug = is_separate ? open_elf(image, debug_path) : NULL;

		read_thread_symbols(image, elf);
		if (debug)
			read_thread_symbols(image, debug);
		elf_end(debug);
	}
	/* What the kernel relocates when it starts is no offset table. */
	if (image->binary->kind != BINARY_KERNEL)
		image_read_relocations(image, elf);
}

void image_open(struct image *image, struct heat_types *types, struct binary *binary)
{
	*image = (struct image){ .types = types, .binary = binary, .first_import = UINT64_C(1) << 60 };
	if (!types_absorb(types, binary_dwarf(binary, &image->dwarf)))
		image->dwarf = NULL;
	image->set = instruction_set_of(binary->machine);
	image->is_unlinked = binary->kind == BINARY_MODULE;

	Elf *elf = image->set ? open_elf(image, binary->found_path) : NULL;

	if (elf)
		read_elf(image, elf);
	elf_end(elf);
}

void image_close(struct image *image)
{
	for (size_t i = 0; i < image->excerpts.count; i++)
		dwarves_model_free(image->excerpts.items[i]);
	vector_free(&image->excerpts);
	vector_free(&image->thread_symbols);
	vector_free(&image->got);
	vector_free(&image->relocations);
	vector_free(&image->imports);
	map_free(&image->sought_code);
	vector_free(&image->functions);
	image_questions_free(&image->own);
}

void image_questions_free(struct image_questions *own)
{
	map_free(&own->globals);
	map_free(&own->stubs);
	vector_free(&own->wanted_code);
	vector_free(&own->wanted_globals);
	free(own->recall);
}

void image_decode(struct image *image, const uint8_t *bytes, size_t size, uint64_t address,
		  struct instruction *out)
{
	if (++image->own.decoded_count == DECODED_WITHOUT_RECALL && !image->set->fixed_length)
		image->own.recall = recall_new();
	recall_decode(image->own.recall, image->set, bytes, size, address, out);
}

struct span image_bytes(struct image *image, uint64_t address)
{
	struct span bytes;

	return types_absorb(image->types, binary_bytes(image->binary, address, &bytes)) ? bytes
											: (struct span){ 0 };
}

const struct symbol *image_symbol_at(struct image *image, uint64_t address)
{
	const struct symbol *symbol;

	return types_absorb(image->types, binary_symbol_at(image->binary, address, &symbol)) ? symbol : NULL;
}

bool image_is_absolute(const struct image *image, int64_t constant, uint64_t *address)
{
	uint64_t number = image->set->word_size == 4 ? (uint32_t)constant : (uint64_t)constant;

	*address = number - image->absolute_bias;
	return number >= image->absolute.start && number < image->absolute.end;
}

static uint64_t frame_table_start(const struct image *image, const uint8_t *entries, size_t index)
{
	return image->frame_table + (int32_t)load_unsigned(entries + 8 * index, 4, false);
}

/* .eh_frame_hdr lists where functions start, in order. Every linker writes it in this one encoding. */
static bool search_frame_table(struct image *image, uint64_t address, struct dwarves_range *out)
{
	static const uint8_t usual_header[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
						DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	struct span table = image->frame_table ? image_bytes(image, image->frame_table) : (struct span){ 0 };

	if (table.size < 12 || memcmp(table.data, usual_header, sizeof(usual_header)) != 0)
		return false;

	const uint8_t *entries = table.data + 12;
	size_t count = min_u64(load_unsigned(table.data + 8, 4, false), (table.size - 12) / 8);
	size_t after = BISECT(i, 0, count, frame_table_start(image, entries, i) <= address);

	if (!after)
		return false;
	out->start = frame_table_start(image, entries, after - 1);
	out->end = after < count ? frame_table_start(image, entries, after)
				 : out->start + min_u64(image_bytes(image, out->start).size,
							LONGEST_GUESSED_FUNCTION);
	return out->start <= address && address < out->end;
}

bool image_function_range(struct image *image, uint64_t address, struct dwarves_range *out)
{
	const struct symbol *symbol = image_symbol_at(image, address);

	if (!symbol || !symbol->is_code || address - symbol->address >= symbol->size)
		return search_frame_table(image, address, out);
	*out = (struct dwarves_range){ .start = symbol->address, .end = symbol->address + symbol->size };
	return true;
}
