#include "model/program.h"

#include <string.h>

bool program_start(struct dwarves_model *model)
{
	model->program = calloc(1, sizeof(*model->program));
	if (model->program)
		model->program->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	return model->program;
}

void program_free(struct program *program)
{
	if (!program)
		return;
	for (size_t i = 0; i < program->thread_arenas.count; i++)
		arena_free(program->thread_arenas.items[i]);
	shared_set_free(&program->set);
	vector_free(&program->thread_arenas);
	vector_free(&program->merged);
	vector_free(&program->functions);
	vector_free(&program->variables);
	vector_free(&program->symbols);
	vector_free(&program->inputs);
	vector_free(&program->unit_ranges);
	arena_free(&program->arena);
	pthread_mutex_destroy(&program->lock);
	free(program);
}

struct arena *program_new_arena(struct program *program)
{
	pthread_mutex_lock(&program->lock);

	/* Padded, so that two threads never write to one cacheline. */
	struct arena *arena = arena_zalloc(&program->arena, sizeof(*arena) + 128);

	if (arena && !vector_push(&program->thread_arenas, arena))
		arena = NULL;
	pthread_mutex_unlock(&program->lock);
	return arena;
}

uint64_t linkable_key(const char *name)
{
	const char *version = strchrnul(name, '@');

	return identity_of(name, *version && version[1] != '@' ? strlen(name) : (size_t)(version - name), 0)
		.low;
}

static struct identity identify(const struct description *description)
{
	const struct dwarves_entity *info = &description->entity.info;
	bool is_undefined = info->flags & DWARVES_UNDEFINED;
	const char *source = info->position.file
				     ?: info->flags & DWARVES_EXTERNAL ? NULL
								       : info->position.unit;
	const uint64_t content[] = {
		(uintptr_t)info->name,
		(uintptr_t)description->entity.scope,
		(uintptr_t)description->declared_linkage_name,
		(uintptr_t)info->type,
		is_undefined ? 0 : (uintptr_t)source,
		is_undefined ? 0 : info->position.line,
		(is_undefined ? 2 : 0) | description->is_function,
	};

	return identity_of(content, sizeof(content), 0);
}

/* Make @merged tell what @description does. Other threads may be changing its flags and reading its rank. */
static bool adopt(struct program *program, struct merged_entity *merged,
		  const struct description *description)
{
	const struct dwarves_entity *info = &description->entity.info;
	struct function *whole = &merged->whole;
	size_t size = whole->info.parameter_count * sizeof(void *);

	whole->entity.info.linkage_name = info->linkage_name;
	whole->entity.info.input = info->input;
	whole->entity.info.position = info->position;
	whole->entity.rank.sequence = description->entity.rank.sequence;
	__atomic_store_n(&whole->entity.rank.unit, description->entity.rank.unit, __ATOMIC_RELAXED);
	whole->info.parameter_names = arena_copy(&program->arena, description->parameter_names, size);
	return whole->info.parameter_names;
}

static struct merged_entity *add_merged(struct program *program, struct identity identity,
					const struct description *description)
{
	struct merged_entity *merged = shared_set_find(&program->set, identity);

	if (merged)
		return rank_compare(description->entity.rank, merged->whole.entity.rank) >= 0 ||
				       adopt(program, merged, description)
			       ? merged
			       : NULL;
	merged = arena_alloc(&program->arena, sizeof(*merged));
	if (!merged)
		return NULL;
	*merged = (struct merged_entity){ identity, .whole.entity = description->entity,
					  .is_function = description->is_function };
	merged->whole.info.parameter_count =
		description->is_function ? description->entity.info.type->key.field_count : 0;
	return adopt(program, merged, description) && vector_push(&program->merged, merged) &&
			       shared_set_insert(&program->set, &merged->identity)
		       ? merged
		       : NULL;
}

struct merged_entity *program_add_description(struct program *program, const struct description *description)
{
	struct identity identity = identify(description);
	struct merged_entity *merged = shared_set_find(&program->set, identity);

	if (!merged || description->entity.rank.unit <=
			       __atomic_load_n(&merged->whole.entity.rank.unit, __ATOMIC_RELAXED)) {
		pthread_mutex_lock(&program->lock);
		merged = add_merged(program, identity, description);
		pthread_mutex_unlock(&program->lock);
	}
	if (merged) {
		__atomic_fetch_or(&merged->whole.entity.info.flags, description->entity.info.flags,
				  __ATOMIC_RELAXED);
		if (!description->has_abstract_origin)
			merged_count_definition(merged);
	}
	return merged;
}

struct placement *placement_new(struct arena *arena, const struct placement *placement, bool is_function)
{
	if (!is_function)
		return arena_copy(arena, placement, sizeof(*placement));

	struct instance *instance = arena_alloc(arena, sizeof(*instance));

	if (!instance)
		return NULL;
	*instance = (struct instance){ .placement = *placement };
	return &instance->placement;
}

void merged_add_placement(struct merged_entity *merged, struct placement *placement)
{
	/* Nobody follows the chain until every thread is done. */
	placement->next = __atomic_exchange_n(&merged->placements, placement, __ATOMIC_RELAXED);
}

bool program_add_input(struct program *program, struct input_record *input, struct symbol *symbols,
		       size_t count)
{
	pthread_mutex_lock(&program->lock);

	bool added = vector_reserve(&program->symbols, program->symbols.count + count) &&
		     vector_push(&program->inputs, input);

	for (size_t i = 0; added && i < count; i++)
		program->symbols.items[program->symbols.count++] = &symbols[i];
	pthread_mutex_unlock(&program->lock);
	return added;
}

bool program_add_unit_range(struct program *program, const struct unit_range *range)
{
	pthread_mutex_lock(&program->lock);

	bool added = vector_push(&program->unit_ranges, *range);

	pthread_mutex_unlock(&program->lock);
	return added;
}
