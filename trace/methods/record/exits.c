/*
 * Where the methods of a program are entered and left.
 *
 * The kernel's return probes replace the return address on the stack. An exception that passes such a frame
 * aborts the program, even if the method is in C; thread cancellation, backtrace() and coroutines go wrong
 *too. So we leave the stack alone, and probe the instructions by which a method ends:
 *
 *	conn_send:  test %esi,%esi	SITE_ENTRY
 *		    js   conn_fail	SITE_TAIL_CALL, since that is a method too
 *		    je   done		SITE_NOT_TAKEN
 *		    jmp  helper		nothing here, but the returns of `helper` are probed as well
 *	done:	    ret			SITE_RETURN
 *
 * A return ends all the calls that were entered with its stack pointer. An indirect jump, such as that of a
 * PLT stub, is judged when it runs: it stays in the function, reaches another method, or ends the call
 *without a result.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "dwarves_file.h"
#include "methods/planner.h"
#include "methods/record/instructions.h"
#include "methods/record/sites.h"

/* How many tail calls are followed from a method, through functions that are none. */
#define DEEPEST_FOLLOWED 4
#define LONGEST_STUB 6

/* A function or a fragment, whose exits are to be found. */
struct region {
	struct code_range code;
	struct code_range function[2]; /* the hot and the cold part of what it belongs to */
	unsigned depth;
};

struct search {
	struct sites *sites;
	const struct probe_image *image;
	VECTOR(const struct dwarves_symbol *) functions; /* by address */
	VECTOR(struct region) regions;			 /* those before the present one are done */
	struct map known_regions;			 /* by start */
	struct map
		entries; /* from each address up to a method's entry site, the method's struct dwarves_copy */
	struct map site_index; /* from an address, the index of its site */
	struct arena arena;
	bool lacks_memory;
	struct site_row scratch; /* stands in for a site when memory runs out */
};

static bool decode(const struct search *search, uint64_t address, uint64_t end, struct instruction *out)
{
	struct span code = { 0 };

	code.data = dwarves_file_bytes(search->image->file, address, &code.size);
	code.size = min_u64(code.size, end - address);
	return code.data && address < end && instruction_decode(search->image->machine, code, address, out);
}

/* Valid until the next call. */
static struct site_row *site_at(struct search *search, uint64_t address)
{
	struct sites *sites = search->sites;
	const size_t *index = map_get(&search->site_index, address);

	if (!index) {
		index = arena_copy(&search->arena, &sites->all.count, sizeof(*index));
		if (!index ||
		    !vector_push(&sites->all,
				 (struct site){ .row.address = address, .image = search->image }) ||
		    !map_put(&search->site_index, address, index)) {
			search->lacks_memory = true;
			return &search->scratch;
		}
	}
	return &sites->all.items[*index].row;
}

static struct code_range range_of(const struct dwarves_place *place)
{
	return (struct code_range){ .start = place->address, .end = place->address + place->size };
}

static bool holds(struct code_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

/*
 * Move *@address on to an instruction that takes a probe. Nothing on the way may jump, and with
 * @keeps_state nothing may change an argument or the object. False if there is none.
 */
static bool find_probeable(const struct search *search, uint64_t *address, uint64_t end, bool keeps_state)
{
	struct instruction instruction;

	for (; decode(search, *address, end, &instruction); *address += instruction.size) {
		if (instruction.takes_probe)
			return true;
		if (instruction.flow != FLOW_ON || (keeps_state && !instruction.is_invisible))
			break;
	}
	return false;
}

/* Whether it is all instructions, and each way out of it takes a probe. */
static bool can_be_followed(const struct search *search, struct code_range code)
{
	struct instruction instruction;

	for (uint64_t address = code.start; address < code.end; address += instruction.size) {
		if (!decode(search, address, code.end, &instruction))
			return false;
		if (!instruction.takes_probe &&
		    (instruction.flow == FLOW_RETURN || instruction.flow == FLOW_INDIRECT))
			return false;
	}
	return code.start < code.end;
}

static void add_function(struct search *search, struct code_range hot, struct code_range cold, unsigned depth)
{
	struct region region = { .function = { hot, cold }, .depth = depth };

	for (size_t i = 0; i < ARRAY_SIZE(region.function); i++) {
		region.code = region.function[i];
		if (region.code.start == region.code.end ||
		    map_get(&search->known_regions, region.code.start))
			continue;
		if (!map_put(&search->known_regions, region.code.start, search) ||
		    !vector_push(&search->regions, region))
			search->lacks_memory = true;
	}
}

/* ---- Following jumps ---- */

static int compare_functions(const void *one, const void *other)
{
	const struct dwarves_symbol *const *a = one, *const *b = other;

	return COMPARE((*a)->place->address, (*b)->place->address);
}

static int compare_address(const void *address, const void *item)
{
	struct code_range code = range_of((*(const struct dwarves_symbol *const *)item)->place);

	return holds(code, *(const uint64_t *)address) ? 0 : COMPARE(*(const uint64_t *)address, code.start);
}

static const struct dwarves_symbol *function_at(const struct search *search, uint64_t address)
{
	const struct dwarves_symbol *const *found =
		search->functions.count ? bsearch(&address, search->functions.items, search->functions.count,
						  sizeof(const struct dwarves_symbol *), compare_address)
					: NULL;

	return found ? *found : NULL;
}

static struct code_range cold_part_of(struct search *search, const struct dwarves_symbol *function)
{
	char *name;

	if (asprintf(&name, "%s.cold", function->name) < 0) {
		search->lacks_memory = true;
		return (struct code_range){ 0 };
	}

	const struct dwarves_symbol *cold = image_symbol(search->image, name);

	free(name);
	return cold ? range_of(cold->place) : (struct code_range){ 0 };
}

/* A stub has no symbol, and runs straight to a jump. Empty if @start is no stub. */
static struct code_range stub_at(const struct search *search, uint64_t start)
{
	struct instruction instruction;
	uint64_t end = start;

	for (unsigned i = 0; i < LONGEST_STUB && decode(search, end, UINT64_MAX, &instruction); i++) {
		end += instruction.size;
		if (instruction.flow == FLOW_INDIRECT || instruction.flow == FLOW_JUMP)
			return (struct code_range){ .start = start, .end = end };
		if (instruction.flow != FLOW_ON)
			break;
	}
	return (struct code_range){ 0 };
}

static void follow(struct search *search, uint64_t target, unsigned depth)
{
	const struct dwarves_symbol *function = function_at(search, target);
	struct code_range hot = function ? range_of(function->place) : stub_at(search, target);

	if (hot.start != hot.end && map_get(&search->known_regions, hot.start))
		return;

	struct code_range cold = function ? cold_part_of(search, function) : (struct code_range){ 0 };

	if (depth <= DEEPEST_FOLLOWED && can_be_followed(search, hot) &&
	    (cold.start == cold.end || can_be_followed(search, cold)))
		add_function(search, hot, cold, depth);
	else if (find_probeable(search, &target, UINT64_MAX, true))
		site_at(search, target)->actions |= SITE_OUT_OF_SIGHT;
}

static void add_direct_jump(struct search *search, const struct region *region, uint64_t address,
			    const struct instruction *jump)
{
	const struct dwarves_copy *method = map_get(&search->entries, jump->target);
	bool stays = holds(region->function[0], jump->target) || holds(region->function[1], jump->target);
	uint64_t next = address + jump->size;

	if (!method && !stays)
		follow(search, jump->target, region->depth + 1);
	if (!method || !jump->takes_probe)
		return;

	struct site_row *row = site_at(search, address);

	row->actions |= stays ? SITE_LOOP : SITE_TAIL_CALL;
	row->target = method->place->address;
	if (jump->flow == FLOW_BRANCH && find_probeable(search, &next, region->code.end, false))
		site_at(search, next)->actions |= SITE_NOT_TAKEN;
}

static void add_indirect_jump(struct search *search, const struct region *region, uint64_t address,
			      const struct instruction *jump)
{
	struct site_row *row = site_at(search, address);
	unsigned machine = search->image->machine;

	row->actions |= SITE_INDIRECT;
	row->operand = (struct jump_operand){ .base = register_place(machine, jump->base),
					      .index = register_place(machine, jump->index),
					      .scale = jump->scale,
					      .displacement = jump->displacement,
					      .loads = jump->loads };
	memcpy(row->own_code, region->function, sizeof(row->own_code));
}

static void scan(struct search *search, struct region region)
{
	struct instruction instruction;

	for (uint64_t address = region.code.start; decode(search, address, region.code.end, &instruction);
	     address += instruction.size) {
		if (instruction.flow == FLOW_RETURN)
			site_at(search, address)->actions |= SITE_RETURN;
		else if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH)
			add_direct_jump(search, &region, address, &instruction);
		else if (instruction.flow == FLOW_INDIRECT && frame_may_be_gone(search->image, address))
			add_indirect_jump(search, &region, address, &instruction);
	}
}

/* ---- The methods ---- */

static struct code_range cold_part_of_method(const struct method *method)
{
	const struct dwarves_copy *next;
	size_t index = 0;

	while (dwarves_function_copy(method->function, index) != method->copy)
		index++;
	next = dwarves_function_copy(method->function, index + 1);
	return next && (next->flags & DWARVES_COPY_COLD) ? range_of(next->place) : (struct code_range){ 0 };
}

static void add_method(struct search *search, const struct probe_plan *plan, size_t index)
{
	const struct method *method = &plan->probed.items[index];
	struct method_status *status = &search->sites->methods[index];
	struct code_range hot = range_of(method->copy->place), cold = cold_part_of_method(method);
	uint64_t entry = hot.start;
	size_t size;

	if (!dwarves_file_bytes(search->image->file, entry, &size)) {
		status->obstacle = "the file does not have its code, as a separate debug file does not";
		return;
	}
	if (instructions_are_known(search->image->machine) &&
	    !find_probeable(search, &entry, hot.end, true)) {
		status->obstacle = "it starts with an atomic or AVX instruction, which takes no uprobe";
		return;
	}

	struct site_row *row = site_at(search, entry);

	row_set_entry(row, plan, index);
	row->method_start = hot.start;
	for (uint64_t address = hot.start; address <= entry; address++)
		search->lacks_memory |= !map_put(&search->entries, address, method->copy);
	status->lacks_exits =
		!can_be_followed(search, hot) || (cold.start != cold.end && !can_be_followed(search, cold));
	if (!status->lacks_exits)
		add_function(search, hot, cold, 0);
}

/* A uprobe is placed by its offset in the file, and lld's offsets differ from its addresses. */
static struct dwarves_error *find_offsets(const struct probe_image *image, struct site *sites, size_t count)
{
	int descriptor = open(image->path, O_RDONLY | O_CLOEXEC);
	Elf64_Ehdr header = { 0 };
	Elf64_Phdr segment;

	if (descriptor < 0)
		return error_from_errno(errno);
	if (pread(descriptor, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		header.e_phnum = 0;
	for (unsigned i = 0; i < header.e_phnum; i++) {
		if (pread(descriptor, &segment, sizeof(segment),
			  (off_t)(header.e_phoff + i * sizeof(segment))) != sizeof(segment))
			break;
		for (size_t j = 0; segment.p_type == PT_LOAD && (segment.p_flags & PF_X) && j < count; j++)
			if (sites[j].row.address - segment.p_vaddr < segment.p_filesz)
				sites[j].offset = sites[j].row.address - segment.p_vaddr + segment.p_offset;
	}
	close(descriptor);
	for (size_t i = 0; i < count; i++)
		if (!sites[i].offset)
			return error_new("its code lies in no executable segment, so it cannot be what runs");
	return NULL;
}

struct dwarves_error *sites_add_program(struct sites *sites, const struct probe_plan *plan,
					const struct probe_image *image)
{
	struct search search = { .sites = sites, .image = image };
	size_t first = sites->all.count;

	for (size_t i = 0; i < image->symbols.count; i++) {
		const struct dwarves_symbol *symbol = image->symbols.items[i];

		if (symbol->type == STT_FUNC && symbol->place->size)
			search.lacks_memory |= !vector_push(&search.functions, symbol);
	}
	vector_sort(&search.functions, compare_functions);
	for (size_t i = 0; i < plan->probed.count; i++)
		if (plan->probed.items[i].image == image)
			add_method(&search, plan, i);
	for (size_t i = 0; i < search.regions.count; i++)
		scan(&search, search.regions.items[i]);
	vector_free(&search.functions);
	vector_free(&search.regions);
	map_free(&search.known_regions);
	map_free(&search.entries);
	map_free(&search.site_index);
	arena_free(&search.arena);
	if (search.lacks_memory)
		return error_no_memory();
	if (first == sites->all.count)
		return NULL;
	return error_in_file(find_offsets(image, &sites->all.items[first], sites->all.count - first),
			     image->path);
}
