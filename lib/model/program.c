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
	vector_free(&program->origins);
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

static struct identity identify(const struct sighting *sighting)
{
	const struct dwarves_entity *info = &sighting->entity.info;
	bool is_undefined = info->flags & DWARVES_UNDEFINED;
	const char *source = info->position.file
				     ?: info->flags & DWARVES_EXTERNAL ? NULL
								       : info->position.unit;
	const uint64_t content[] = {
		(uintptr_t)info->name,
		(uintptr_t)sighting->entity.scope,
		(uintptr_t)sighting->declared_linkage_name,
		(uintptr_t)info->type,
		is_undefined ? 0 : (uintptr_t)source,
		is_undefined ? 0 : info->position.line,
		(is_undefined ? 2 : 0) | sighting->is_function,
	};

	return identity_of(content, sizeof(content), 0);
}

/* Make @origin tell what @sighting does. Other threads may be changing its flags and reading its rank. */
static bool adopt(struct program *program, struct origin *origin, const struct sighting *sighting)
{
	const struct dwarves_entity *info = &sighting->entity.info;
	struct function *whole = &origin->whole;
	size_t size = whole->info.parameter_count * sizeof(void *);

	whole->entity.info.linkage_name = info->linkage_name;
	whole->entity.info.input = info->input;
	whole->entity.info.position = info->position;
	whole->entity.rank.sequence = sighting->entity.rank.sequence;
	__atomic_store_n(&whole->entity.rank.unit, sighting->entity.rank.unit, __ATOMIC_RELAXED);
	whole->info.parameter_names = arena_copy(&program->arena, sighting->parameter_names, size);
	return whole->info.parameter_names;
}

static struct origin *add_origin(struct program *program, struct identity identity,
				 const struct sighting *sighting)
{
	struct origin *origin = shared_set_find(&program->set, identity);

	if (origin)
		return rank_compare(sighting->entity.rank, origin->whole.entity.rank) >= 0 ||
				       adopt(program, origin, sighting)
			       ? origin
			       : NULL;
	origin = arena_alloc(&program->arena, sizeof(*origin));
	if (!origin)
		return NULL;
	*origin = (struct origin){ identity, .whole.entity = sighting->entity,
				   .is_function = sighting->is_function };
	origin->whole.info.parameter_count =
		sighting->is_function ? sighting->entity.info.type->key.field_count : 0;
	return adopt(program, origin, sighting) && vector_push(&program->origins, origin) &&
			       shared_set_insert(&program->set, &origin->identity)
		       ? origin
		       : NULL;
}

struct origin *program_add_sighting(struct program *program, const struct sighting *sighting)
{
	struct identity identity = identify(sighting);
	struct origin *origin = shared_set_find(&program->set, identity);

	if (!origin || sighting->entity.rank.unit <=
			       __atomic_load_n(&origin->whole.entity.rank.unit, __ATOMIC_RELAXED)) {
		pthread_mutex_lock(&program->lock);
		origin = add_origin(program, identity, sighting);
		pthread_mutex_unlock(&program->lock);
	}
	if (origin) {
		__atomic_fetch_or(&origin->whole.entity.info.flags, sighting->entity.info.flags,
				  __ATOMIC_RELAXED);
		if (!sighting->is_copy)
			origin_count_definition(origin);
	}
	return origin;
}

void origin_add_copy(struct origin *origin, struct copy *copy)
{
	/* Nobody follows the chain until every thread is done. */
	copy->next = __atomic_exchange_n(&origin->copies, copy, __ATOMIC_RELAXED);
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
