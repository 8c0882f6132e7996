/*
 * Each symbol with a size, and each function or variable without a symbol, claims some bytes of a section. A
 * sweep over the section gives every byte to the first claim that has it, and what lies between claims to the
 * remainder. So nothing is counted twice, and the rows add up to the sizes of the sections:
 *
 *	offset	0       8       16      24      32
 *	claims	[table..........]       [count..]
 *		[alias..........]
 *	rows	table: 16, count: 8, remainder: 8
 */
#include "totals/totals.h"

#include <elf.h>
#include <string.h>

#include "base/path.h"
#include "model/program.h"

enum {
	DESCRIPTOR_SIZE = 24, /* of a function, in PowerPC's .opd */
};

/* A section of one input. */
struct region {
	const struct input_record *input;
	const struct input_section *section;
	uint64_t size;
};

struct claim {
	const struct region *region;
	uint64_t offset, size;
	const struct dwarves_symbol *symbol; /* either may be NULL */
	const struct dwarves_entity *entity;
	const char *file;
	size_t number;
};

struct tally {
	const struct program *program;
	struct dwarves_totals *totals;
	VECTOR(struct region) regions;
	VECTOR(struct claim) claims;
	struct map regions_by_start;
	struct map shared_rows[TOTALS_KEY_COUNT]; /* those that several runs of bytes add to */
	bool out_of_memory;
};

static bool is_common(const char *section)
{
	return strcmp(section, COMMON_SECTION_NAME) == 0;
}

/* An object may have several sections of one name. Common symbols have no offsets to tell the start by. */
static uint64_t region_key(const char *input, const char *section, uint64_t start)
{
	const uint64_t content[] = { (uintptr_t)input, (uintptr_t)section, is_common(section) ? 0 : start };

	return identity_of(content, sizeof(content), 0).low;
}

static void list_regions(struct tally *tally)
{
	for (size_t i = 0; i < tally->program->inputs.count; i++) {
		const struct input_record *input = tally->program->inputs.items[i];

		for (size_t j = 0; j < input->section_count; j++) {
			const struct input_section *section = &input->sections[j];
			struct region region = { .input = input,
						 .section = section,
						 .size = is_common(section->name) ? 0 : section->size };

			tally->out_of_memory |= section->size && !vector_push(&tally->regions, region);
		}
	}
	for (size_t i = 0; i < tally->regions.count; i++) {
		const struct region *region = &tally->regions.items[i];
		uint64_t key =
			region_key(region->input->name, region->section->name, region->section->address);

		tally->out_of_memory |= !map_put(&tally->regions_by_start, key, region);
	}
}

static void add_claim(struct tally *tally, const struct dwarves_place *place, struct claim claim)
{
	struct region *region =
		place->section && claim.size
			? map_get(&tally->regions_by_start,
				  region_key(place->input, place->section, place->address - place->offset))
			: NULL;

	if (!region)
		return;
	claim.region = region;
	claim.offset = place->offset;
	claim.number = tally->claims.count;
	if (is_common(place->section)) {
		claim.offset = region->size;
		region->size += min_u64(claim.size, UINT64_MAX - region->size);
	}
	tally->out_of_memory |= !vector_push(&tally->claims, claim);
}

static bool is_described(const struct dwarves_symbol *symbol)
{
	return symbol->status == DWARVES_SYMBOL_DESCRIBED || symbol->status == DWARVES_SYMBOL_ALIAS ||
	       symbol->status == DWARVES_SYMBOL_INSIDE;
}

static void claim_for_symbol(struct tally *tally, const struct symbol *symbol)
{
	const struct dwarves_symbol *info = &symbol->info;
	struct claim claim = { .size = symbol->place.size, .symbol = info, .file = info->source };

	if (is_described(info))
		claim.entity = info->function ? info->function->entity : info->variable->entity;
	add_claim(tally, symbol_own_place(symbol), claim);
	if (symbol->code) {
		claim.size = DESCRIPTOR_SIZE;
		add_claim(tally, &symbol->place, claim);
	}
}

/* Mostly a symbol has the same bytes, and comes first. But a symbol may be stripped, or lack its size. */
static void claim_for_entity(struct tally *tally, const struct dwarves_entity *entity,
			     const struct dwarves_place *place, const char *unit)
{
	if (place && place->section && !is_common(place->section) &&
	    !(entity->flags & DWARVES_FROM_DECLARATION))
		add_claim(tally, place,
			  (struct claim){ .size = place->size, .entity = entity, .file = unit });
}

static void list_claims(struct tally *tally)
{
	const struct program *program = tally->program;

	for (size_t i = 0; i < program->symbols.count; i++)
		claim_for_symbol(tally, program->symbols.items[i]);
	for (size_t i = 0; i < program->functions.count; i++) {
		const struct function *function = program->functions.items[i];

		for (size_t j = 0; j < function->instance_count; j++)
			claim_for_entity(tally, &function->entity.info, function->instances[j]->info.place,
					 function->instances[j]->info.unit_name);
	}
	for (size_t i = 0; i < program->variables.count; i++) {
		const struct dwarves_variable *variable = &program->variables.items[i]->info;

		claim_for_entity(tally, variable->entity, variable->place, variable->entity->position.unit);
	}
}

/* Of the claims at one offset, symbols come first: the largest, and then the one that tells most. */
static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;
	int order = COMPARE(a->region, b->region) ?: COMPARE(a->offset, b->offset);

	if (!order)
		order = COMPARE(!a->symbol, !b->symbol) ?: COMPARE(b->size, a->size);
	if (!order && a->symbol)
		order = COMPARE(a->symbol->status, b->symbol->status)
				?: COMPARE(a->symbol->binding != STB_GLOBAL,
					   b->symbol->binding != STB_GLOBAL);
	return order ?: COMPARE(a->number, b->number);
}

static void add_to(struct dwarves_total *row, const struct dwarves_total *bytes)
{
	row->size += bytes->size;
	row->ram += bytes->ram;
	row->flash += bytes->flash;
	row->described += bytes->described;
	row->undescribed += bytes->undescribed;
	row->remainder += bytes->remainder;
}

/* A row with no bytes yet. NULL when out of memory. */
static struct dwarves_total *new_row(struct tally *tally, enum dwarves_totals_key key,
				     struct dwarves_total row)
{
	struct dwarves_total *kept = arena_copy(&tally->totals->arena, &row, sizeof(row));

	if (kept && vector_push(&tally->totals->rows[key], kept))
		return kept;
	tally->out_of_memory = true;
	return NULL;
}

/* The row that @identity stands for, which starts as @row. NULL when out of memory. */
static struct dwarves_total *shared_row(struct tally *tally, enum dwarves_totals_key key, uint64_t identity,
					struct dwarves_total row)
{
	struct dwarves_total *known = map_get(&tally->shared_rows[key], identity);

	if (known)
		return known;
	known = new_row(tally, key, row);
	tally->out_of_memory |= known && !map_put(&tally->shared_rows[key], identity, known);
	return known;
}

/* Count @size bytes for @claim, which for the remainder has neither a symbol nor an entity. */
static void count_bytes(struct tally *tally, const struct claim *claim, uint64_t size)
{
	const struct input_section *section = claim->region->section;
	bool is_remainder = !claim->symbol && !claim->entity;
	struct dwarves_total bytes = { .size = size,
				       .ram = section->is_in_ram ? size : 0,
				       .flash = section->is_in_flash ? size : 0,
				       .described = claim->entity ? size : 0,
				       .undescribed = claim->symbol && !claim->entity ? size : 0,
				       .remainder = is_remainder ? size : 0 };
	struct dwarves_total own = { .input = claim->region->input->name,
				     .section = section->name,
				     .file = claim->file,
				     .symbol = claim->symbol,
				     .entity = claim->entity };
	const uintptr_t remainder[] = { (uintptr_t)own.input, (uintptr_t)own.section, (uintptr_t)own.file };

	if (claim->symbol)
		own.name = claim->symbol->name;
	else if (claim->entity)
		own.name = claim->entity->linkage_name ?: claim->entity->name;

	/* Names of sections and files are interned. */
	struct dwarves_total *const rows[] = {
		&tally->totals->sum,
		shared_row(tally, DWARVES_BY_SECTION, (uintptr_t)own.section,
			   (struct dwarves_total){ .name = own.section }),
		shared_row(tally, DWARVES_BY_FILE, (uintptr_t)own.file,
			   (struct dwarves_total){ .name = own.file }),
		is_remainder ? shared_row(tally, DWARVES_BY_SYMBOL,
					  identity_of(remainder, sizeof(remainder), 0).low, own)
			     : new_row(tally, DWARVES_BY_SYMBOL, own),
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (rows[i])
			add_to(rows[i], &bytes);
}

/* The bytes from @start up to @end have no claim. Those among the code of a unit belong to that. */
static void count_remainder(struct tally *tally, const struct region *region, uint64_t start, uint64_t end)
{
	const struct input_record *input = region->input;

	while (start < end) {
		uint64_t address = region->section->address + start, size = end - start;
		const struct unit_range *unit =
			region->section->is_executable ? program_unit_at(tally->program, input->name, address)
						       : NULL;

		if (unit)
			size = min_u64(size, unit->end - address);
		count_bytes(tally,
			    &(struct claim){ .region = region, .file = unit ? unit->name : input->only_file },
			    size);
		start += size;
	}
}

static void sweep(struct tally *tally)
{
	size_t next = 0;

	for (size_t i = 0; i < tally->regions.count; i++) {
		const struct region *region = &tally->regions.items[i];
		uint64_t counted = 0;

		for (; next < tally->claims.count && tally->claims.items[next].region == region; next++) {
			const struct claim *claim = &tally->claims.items[next];
			uint64_t start = min_u64(claim->offset, region->size);
			uint64_t end = start + min_u64(claim->size, region->size - start);

			if (end <= counted)
				continue;
			count_remainder(tally, region, counted, start);
			if (end > start)
				count_bytes(tally, claim, end - max_u64(start, counted));
			counted = end;
		}
		count_remainder(tally, region, counted, region->size);
	}
}

/* What has no name comes last. */
static int compare_names(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : COMPARE(!a, !b);
}

static int compare_rows(const void *left, const void *right)
{
	const struct dwarves_total *a = *(struct dwarves_total *const *)left,
				   *b = *(struct dwarves_total *const *)right;
	int order = COMPARE(b->size, a->size) ?: compare_names(a->name, b->name);

	if (!order)
		order = compare_names(a->input, b->input) ?: compare_names(a->section, b->section);
	if (!order)
		order = compare_names(a->file, b->file);
	return order ?: COMPARE(a->symbol ? a->symbol->index : 0, b->symbol ? b->symbol->index : 0);
}

static void add_remark(struct tally *tally, const struct input_record *input, const char *text)
{
	const char *line = path_format(&tally->totals->arena, "%s: %s", input->name, text);

	tally->out_of_memory |= !line || !vector_push(&tally->totals->remarks, line);
}

static void add_remarks(struct tally *tally)
{
	const struct program *program = tally->program;

	if (!tally->regions.count)
		tally->out_of_memory |=
			!vector_push(&tally->totals->remarks,
				     "no section that takes up memory was read, so nothing is counted");
	for (size_t i = 0; i < program->inputs.count; i++)
		if (program->inputs.items[i]->lacks_contents)
			add_remark(tally, program->inputs.items[i],
				   "a separate debug file does not tell which sections are stored in flash, "
				   "so their "
				   "names decide: name the program instead");
	for (size_t i = 0; i < program->symbols.count; i++)
		if (strcmp(program->symbols.items[i]->info.name, "__gnu_lto_slim") == 0)
			add_remark(tally, program->symbols.items[i]->input,
				   "what was compiled with -flto has no size until it is linked, and is not "
				   "counted");
}

static bool has_symbols(const struct program *program)
{
	return program &&
	       (!program->inputs.count || (program->inputs.items[0]->parts & DWARVES_LOAD_SYMBOLS));
}

struct dwarves_error *totals_new(const struct dwarves_model *model, struct dwarves_totals **out)
{
	if (!has_symbols(model->program))
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
				       "totals need the symbols, which were not loaded");

	struct tally tally = { .program = model->program, .totals = calloc(1, sizeof(*tally.totals)) };

	if (!tally.totals)
		return error_no_memory();
	list_regions(&tally);
	list_claims(&tally);
	vector_sort(&tally.claims, compare_claims);
	sweep(&tally);
	vector_sort(&tally.totals->rows[DWARVES_BY_FILE], compare_rows);
	vector_sort(&tally.totals->rows[DWARVES_BY_SYMBOL], compare_rows);
	add_remarks(&tally);
	vector_free(&tally.regions);
	vector_free(&tally.claims);
	map_free(&tally.regions_by_start);
	for (size_t key = 0; key < TOTALS_KEY_COUNT; key++)
		map_free(&tally.shared_rows[key]);
	if (tally.out_of_memory) {
		totals_free(tally.totals);
		return error_no_memory();
	}
	*out = tally.totals;
	return NULL;
}

void totals_free(struct dwarves_totals *totals)
{
	if (!totals)
		return;
	for (size_t key = 0; key < TOTALS_KEY_COUNT; key++)
		vector_free(&totals->rows[key]);
	vector_free(&totals->remarks);
	arena_free(&totals->arena);
	free(totals);
}
