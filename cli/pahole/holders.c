#include "pahole/holders.h"

#include "command.h"
#include "pahole/selection.h"

struct link {
	struct holder holder;
	const struct link *next;
};

static void add_link(struct holder_index *index, const struct dwarves_type *held, struct holder holder)
{
	if (!dwarves_type_summary(element_of(held)))
		return;
	while (dwarves_type_kind(held) != DWARVES_TYPEDEF && !dwarves_type_summary(held))
		held = dwarves_type_target(held);

	struct link link = { holder, map_get(&index->links, (uintptr_t)held) };
	const struct link *kept = arena_copy(&index->arena, &link, sizeof(link));

	require_memory(kept && map_put(&index->links, (uintptr_t)held, kept));
}

void holder_index_build(struct holder_index *index, const struct dwarves_model *model)
{
	type_vector listed = selection_apply(&(struct selection){ .local = true }, model);
	const struct dwarves_variable *variable;
	const struct dwarves_member *member;
	const struct dwarves_type *type;

	*index = (struct holder_index){ 0 };
	for (size_t i = 0; i < listed.count; i++)
		require_memory(map_put(&index->listed, (uintptr_t)listed.items[i], listed.items[i]));
	vector_free(&listed);
	for (size_t i = 0; (type = dwarves_model_type(model, i)); i++) {
		if (dwarves_type_kind(type) == DWARVES_TYPEDEF)
			add_link(index, dwarves_type_target(type), (struct holder){ type });
		for (size_t j = 0; (member = dwarves_type_member(type, j)); j++)
			add_link(index, member->type, (struct holder){ type });
	}
	for (size_t i = 0; (variable = dwarves_model_variable(model, i)); i++) {
		type = variable->entity->type;
		if (variable->place && dwarves_type_kind(dwarves_type_strip(type)) == DWARVES_ARRAY)
			add_link(index, type, (struct holder){ type, variable });
	}
}

void holder_index_free(struct holder_index *index)
{
	map_free(&index->links);
	map_free(&index->listed);
	arena_free(&index->arena);
}

holder_list holders_of(const struct holder_index *index, const struct dwarves_type *type)
{
	holder_list holders = { 0 };
	type_vector reached = { 0 };
	struct map seen = { 0 };

	require_memory(vector_push(&reached, type));
	for (size_t i = 0; i < reached.count; i++) {
		const struct link *link = map_get(&index->links, (uintptr_t)reached.items[i]);

		for (; link; link = link->next) {
			struct holder holder = link->holder;

			if (!holder.array && map_get(&seen, (uintptr_t)holder.type))
				continue;
			if (!holder.array)
				require_memory(map_put(&seen, (uintptr_t)holder.type, holder.type) &&
					       vector_push(&reached, holder.type));
			if (holder.array || map_get(&index->listed, (uintptr_t)holder.type))
				require_memory(vector_push(&holders, holder));
		}
	}
	vector_free(&reached);
	map_free(&seen);
	return holders;
}
