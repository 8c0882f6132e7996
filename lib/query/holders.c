#include "query/holders.h"

#include "layout/layout.h"
#include "model/program.h"

/* @type is that of the member, the typedef's target or the array. */
static bool add_holding(struct dwarves_holder_index *index, const struct dwarves_type *type,
			struct holding holding)
{
	if (!type_element(type)->layout)
		return true;
	while (type->key.kind != DWARVES_TYPEDEF && !type->layout)
		type = type->key.target;
	holding.held = type;
	holding.next = map_get(&index->holdings, (uintptr_t)type);

	const struct holding *kept = arena_copy(&index->arena, &holding, sizeof(holding));

	return kept && map_put(&index->holdings, (uintptr_t)type, kept);
}

static bool add_type(struct dwarves_holder_index *index, const struct dwarves_type *type, uint32_t number)
{
	struct holding holding = { .holder = type, .number = number };

	if (type->key.kind == DWARVES_TYPEDEF)
		return add_holding(index, type->key.target, holding);
	for (; type->layout && holding.member < type->layout->count; holding.member++)
		if (!add_holding(index, type->layout->members[holding.member].info.type, holding))
			return false;
	return true;
}

static bool add_variable(struct dwarves_holder_index *index, const struct dwarves_variable *variable,
			 uint32_t number)
{
	const struct dwarves_type *type = variable->entity->type;

	return !variable->place || type_strip(type)->key.kind != DWARVES_ARRAY ||
	       add_holding(index, type,
			   (struct holding){ .holder = type, .variable = variable, .number = number });
}

struct dwarves_error *holder_index_new(const struct dwarves_model *model, struct dwarves_holder_index **out)
{
	struct dwarves_holder_index *index = calloc(1, sizeof(*index));
	uint32_t number = 0;
	bool sound = index;

	for (size_t i = 0; sound && i < model->listed.count; i++)
		sound = add_type(index, model->listed.items[i], number++);
	for (size_t i = 0; sound && model->program && i < model->program->variables.count; i++)
		sound = add_variable(index, &model->program->variables.items[i]->info, number++);
	if (!sound) {
		holder_index_free(index);
		return error_no_memory();
	}
	*out = index;
	return NULL;
}

void holder_index_free(struct dwarves_holder_index *index)
{
	if (!index)
		return;
	map_free(&index->holdings);
	map_free(&index->shift_tables);
	vector_free(&index->found);
	vector_free(&index->holders);
	arena_free(&index->arena);
	free(index);
}

const struct dwarves_type *type_innermost_name(const struct dwarves_type *type)
{
	const struct dwarves_type *body = type_strip(type), *named = body;

	for (; !body->key.name && type != body; type = type->key.target)
		named = type->key.name ? type : named;
	return named;
}

/* A type is deeper than all that it holds. */
static int compare_holdings(const void *left, const void *right)
{
	const struct holding *a = *(const struct holding *const *)left,
			     *b = *(const struct holding *const *)right;

	return COMPARE(!!a->variable, !!b->variable) ?: COMPARE(a->holder->depth, b->holder->depth) ?: COMPARE(a->number, b->number) ?: COMPARE(a->member, b->member);
}

static bool add_holdings_of(struct dwarves_holder_index *index, const struct dwarves_type *type,
			    struct map *seen)
{
	if (map_get(seen, (uintptr_t)type))
		return true;
	for (const struct holding *each = map_get(&index->holdings, (uintptr_t)type); each; each = each->next)
		if (!vector_push(&index->found, each))
			return false;
	return map_put(seen, (uintptr_t)type, type);
}

static bool list_holders(struct dwarves_holder_index *index)
{
	for (size_t i = 0; i < index->found.count; i++) {
		const struct holding *holding = index->found.items[i];
		const struct dwarves_holder holder = { .type = holding->holder,
						       .variable = holding->variable,
						       .new_size = holding->holder->key.size };

		if ((!i || index->found.items[i - 1]->number != holding->number) &&
		    !vector_push(&index->holders, holder))
			return false;
	}
	for (size_t i = 1; i < index->holders.count; i++)
		index->holders.items[i - 1].next = &index->holders.items[i];
	return true;
}

bool holders_find(struct dwarves_holder_index *index, const struct dwarves_type *type)
{
	struct map seen = { 0 };

	index->found.count = index->holders.count = 0;

	bool sound = add_holdings_of(index, type_innermost_name(type), &seen);

	for (size_t i = 0; i < index->found.count && sound; i++)
		if (!index->found.items[i]->variable)
			sound = add_holdings_of(index, index->found.items[i]->holder, &seen);
	map_free(&seen);
	vector_sort(&index->found, compare_holdings);
	return sound && list_holders(index);
}
