/*
 * The functions, variables and symbols of a model.
 *
 * A loader reports each sighting from any thread. Sightings of one thing in the source merge: they have the
 * same name, scope, type and source position. Functions here return NULL or false only when memory runs out.
 * Each record starts with its public part, so a pointer to one is a pointer to the other.
 */
#pragma once

#include "model/model.h"

struct entity {
	struct dwarves_entity info;
	const struct scope *scope;
	struct rank rank;
};

/* Where a local is from @start up to @end. */
struct location_range {
	uint64_t start, end;
	struct dwarves_location location;
};

struct local {
	struct dwarves_local info;
	const struct local *around; /* the block or inlined call that holds it, or NULL */
	const struct location_range *ranges;
	size_t range_count;
};

struct copy {
	struct dwarves_copy info;
	struct dwarves_place place;
	struct rank rank;
	struct copy *next; /* while loading */
	struct local *locals;
	size_t local_count;
};

struct function {
	struct dwarves_function info;
	struct entity entity;
	struct copy **copies;
	size_t copy_count;
	struct copy *found_copies; /* while loading */
};

struct variable {
	struct dwarves_variable info;
	struct entity entity;
	struct dwarves_place place;
};

struct symbol {
	struct dwarves_symbol info;
	struct dwarves_place place;
	uint64_t rank;
};

struct program {
	struct shared_set sources; /* struct function_source, and declarations; emptied by program_finish() */
	pthread_mutex_t lock;	   /* guards every change */
	struct arena arena;
	VECTOR(struct function *) functions;
	VECTOR(struct variable *) variables;
	VECTOR(struct symbol *) symbols;
};

/* Give @model an empty program. */
bool program_start(struct dwarves_model *model);

/* Accepts NULL. */
void program_free(struct program *program);
