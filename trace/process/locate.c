/* From an address at run time to one in a binary. */
#include "process/insides.h"

#define SHARED_FILE_OWNER ((uint64_t)1 << 63)

enum {
	KERNEL_OWNER = 0,
	/* How many mappings may lie between a binary's data and its code. */
	FARTHEST_CODE = 8,
};

static bool is_in_upper_half(uint64_t address)
{
	return address >> 63;
}

const struct mapping *system_mapping_at(const struct system *system, const struct address_space *space,
					uint64_t address)
{
	const struct mapping *mapping = space ? ranges_mapping_at(space->ranges, address) : NULL;
	const struct mapping *kernel = system->kernel;

	if (mapping || (space && !is_in_upper_half(address)))
		return mapping;
	mapping = ranges_mapping_at(system->modules, address);
	if (mapping)
		return mapping;
	return kernel && address >= kernel->start && address < kernel->end ? kernel : NULL;
}

/* lld lets segments share a page, so the one that the mapping starts in need not be the one with its code. */
static void place_by_segments(struct mapping_state *state)
{
	const struct mapping *mapping = &state->mapping;
	const struct binary_files *files = mapping->binary->files;
	uint64_t end = mapping->offset + (mapping->end - mapping->start);

	for (size_t i = 0; i < files->segments.count; i++) {
		const GElf_Phdr *segment = &files->segments.items[i];
		bool overlaps =
			segment->p_offset < end && segment->p_offset + segment->p_filesz > mapping->offset;

		if (!overlaps || (state->has_bias && !(segment->p_flags & PF_X)))
			continue;
		state->has_bias = true;
		state->bias = mapping->start - mapping->offset + segment->p_offset - segment->p_vaddr;
		if (segment->p_flags & PF_X)
			return;
	}
}

/* The kernel's mapping says where one symbol was: "[kernel.kallsyms]_text". */
static void place_kernel(struct mapping_state *state, const struct symbol_table *symbols)
{
	const char *bracket = strrchr(state->mapping.path, ']');
	const struct symbol *anchor = symbols_named(symbols, bracket && bracket[1] ? bracket + 1 : "_text");

	state->has_bias = anchor && state->mapping.offset;
	state->bias = anchor ? state->mapping.offset - anchor->address : 0;
}

/* Modules move with each boot, so only the kallsyms of the same boot tell of them. */
static bool kallsyms_are_of_this_boot(const struct system *system)
{
	if (!system->kernel)
		return false;

	struct mapping_state kernel = { .mapping = *system->kernel };

	place_kernel(&kernel, &system->kallsyms);
	return kernel.has_bias && !kernel.bias;
}

static struct dwarves_error *place(struct system *system, struct mapping_state *state)
{
	struct binary *binary = state->mapping.binary;
	const struct symbol_table *symbols = NULL;
	struct dwarves_error *error = binary_find(binary);

	if (error)
		return error;
	if (binary->kind == BINARY_USER || binary->kind == BINARY_VDSO) {
		place_by_segments(state);
		return NULL;
	}
	if (binary->kind == BINARY_MODULE && binary->found_path)
		return NULL;
	error = binary_symbols(binary, &symbols);
	if (error)
		return error;
	if (binary->kind != BINARY_KERNEL) {
		state->has_bias = binary->kind == BINARY_GENERATED || kallsyms_are_of_this_boot(system);
		return NULL;
	}
	place_kernel(state, symbols);
	if (!state->mapping.offset)
		binary->problem = "its address was hidden from the recorder, by kernel.kptr_restrict";
	return NULL;
}

struct dwarves_error *mapping_place(struct system *system, const struct mapping *mapping,
				    const struct mapping_state **out)
{
	struct mapping_state *state = (struct mapping_state *)mapping;
	struct dwarves_error *error = state->was_placed ? NULL : place(system, state);

	state->was_placed = !error;
	*out = state;
	return error;
}

static void locate_in_module(struct location *location)
{
	const struct binary_files *files = location->binary->files;
	uint64_t offset = location->runtime_address - location->mapping->start;

	for (size_t i = 0; i < files->sections.count; i++) {
		const struct placed_section *section = &files->sections.items[i];

		if (offset - section->offset < section->size) {
			location->address = section->address + (offset - section->offset);
			location->has_address = true;
			return;
		}
	}
}

struct dwarves_error *system_locate(struct system *system, const struct address_space *space,
				    uint64_t address, struct location *out)
{
	return system_locate_in(system, system_mapping_at(system, space, address), address, out);
}

struct dwarves_error *system_locate_in(struct system *system, const struct mapping *mapping, uint64_t address,
				       struct location *out)
{
	const struct mapping_state *state;

	*out = (struct location){ .runtime_address = address, .mapping = mapping, .address = address };
	if (!mapping || !mapping->binary)
		return NULL;
	out->binary = mapping->binary;

	struct dwarves_error *error = mapping_place(system, mapping, &state);

	out->has_address = !error && state->has_bias;
	if (out->has_address)
		out->address = address - state->bias;
	else if (out->binary->kind != BINARY_KERNEL)
		out->address = address - mapping->start + mapping->offset;
	if (!error && out->binary->kind == BINARY_MODULE)
		locate_in_module(out);
	return error;
}

/*
 * Whether the binary of @code, which may be NULL, lies anywhere from @start up to @end. The load bias of its
 * code also places its data, down to the end of .bss.
 */
static struct dwarves_error *image_overlaps(struct system *system, const struct mapping *code, uint64_t start,
					    uint64_t end, bool *out)
{
	const struct mapping_state *state;
	struct dwarves_error *error = code ? mapping_place(system, code, &state) : NULL;

	*out = false;
	for (size_t i = 0; code && !error && state->has_bias && i < code->binary->files->segments.count;
	     i++) {
		const GElf_Phdr *segment = &code->binary->files->segments.items[i];
		uint64_t loaded = segment->p_vaddr + state->bias;

		*out |= start - loaded < segment->p_memsz ||
			(segment->p_memsz && loaded - start < end - start);
	}
	return error;
}

/* The first mapping of a file's code from @index on, going by @step. */
static const struct mapping *nearest_code(const struct range_list *list, size_t index, int step)
{
	for (unsigned tried = 0; list && index < list->sorted.count && tried < FARTHEST_CODE;
	     index += step, tried++) {
		const struct mapping *mapping = list->sorted.items[index].mapping;

		if (mapping->binary && mapping->binary->kind == BINARY_USER)
			return mapping;
	}
	return NULL;
}

/* The code of the binary that lies somewhere from @start up to @end, or NULL. */
static struct dwarves_error *find_image(struct system *system, const struct address_space *space,
					uint64_t start, uint64_t end, const struct mapping **out)
{
	const struct mapping *candidates[2] = { system->kernel };
	struct dwarves_error *error = NULL;
	bool overlaps = false;

	if (space && !is_in_upper_half(start)) {
		size_t index = ranges_search(space->ranges, start);

		candidates[0] = nearest_code(space->ranges, index - 1, -1);
		candidates[1] = nearest_code(space->ranges, index, 1);
	}
	for (size_t i = 0; !error && !overlaps && i < ARRAY_SIZE(candidates); i++) {
		error = image_overlaps(system, candidates[i], start, end, &overlaps);
		*out = overlaps ? candidates[i] : NULL;
	}
	return error;
}

/* Most data lies in a heap, of which this need be asked only once. A loader maps .bss after the code. */
static struct dwarves_error *is_mere_heap(struct system *system, const struct address_space *space,
					  const struct mapping *mapping, bool *out)
{
	struct mapping_state *state = (struct mapping_state *)mapping;
	struct dwarves_error *error = NULL;

	if (mapping && !mapping->file_number && !mapping->binary && !state->was_heap_judged) {
		const struct mapping *code;

		error = find_image(system, space, mapping->start, mapping->end, &code);
		state->was_heap_judged = true;
		state->is_mere_heap = !error && !code;
	}
	*out = mapping && state->is_mere_heap;
	return error;
}

struct dwarves_error *system_locate_data_in(struct system *system, const struct address_space *space,
					    const struct mapping *mapping, uint64_t address,
					    struct location *out)
{
	const struct mapping *code = NULL;
	bool is_heap;
	struct dwarves_error *error = is_mere_heap(system, space, mapping, &is_heap);

	*out = (struct location){ .runtime_address = address, .mapping = mapping, .address = address };
	if (!error && !is_heap)
		error = find_image(system, space, address, address + 1, &code);
	if (code) {
		out->binary = code->binary;
		out->has_address = true;
		out->address = address - ((const struct mapping_state *)code)->bias;
	}
	return error;
}

struct dwarves_error *system_locate_data(struct system *system, const struct address_space *space,
					 uint64_t address, struct location *out)
{
	return system_locate_data_in(system, space, system_mapping_at(system, space, address), address, out);
}

struct memory_identity memory_identity_in(const struct address_space *space, const struct mapping *mapping,
					  uint64_t address)
{
	if (!space || is_in_upper_half(address))
		return (struct memory_identity){ .owner = KERNEL_OWNER, .offset = address };
	if (!mapping || !mapping->is_shared)
		return (struct memory_identity){ .owner = space->number, .offset = address };
	return (struct memory_identity){ .owner = SHARED_FILE_OWNER | mapping->file_number,
					 .offset = address - mapping->start + mapping->offset };
}

struct dwarves_error *location_function(const struct location *location, const char **title, uint64_t *offset)
{
	const struct symbol *symbol = NULL;
	struct dwarves_error *error =
		location->has_address ? binary_symbol_at(location->binary, location->address, &symbol) : NULL;

	*title = NULL;
	if (offset)
		*offset = symbol ? location->address - symbol->address : 0;
	return symbol ? binary_symbol_title(location->binary, symbol, title) : error;
}

struct dwarves_error *location_line(const struct location *location, const struct dwarves_line **out)
{
	struct binary *binary = location->binary;
	struct dwarves_file *file = NULL;
	bool may_have_lines = location->has_address && !binary->files->lacks_dwarf;
	struct dwarves_error *error = may_have_lines ? binary_dwarf(binary, &file) : NULL;

	*out = NULL;
	if (file)
		error = dwarves_file_line_at(file, location->address, out);
	if (!error || error->code == DWARVES_ERROR_NO_MEMORY)
		return error;
	binary->files->lacks_dwarf = error->code == DWARVES_ERROR_NO_DEBUG_INFO;
	error_free(error);
	*out = NULL;
	return NULL;
}
