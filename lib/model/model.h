/*
 * The store of everything that was loaded.
 *
 * A loader fills it from any number of threads through the functions here, which return NULL or false only
 * when memory runs out. model_finish() then makes it read-only.
 */
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"
#include "model/type.h"

struct unit_record {
	struct dwarves_unit unit;
	uint64_t rank;
};

struct problem {
	struct dwarves_error *error;
	uint64_t rank;
};

/* A type that could not be read. model_finish() makes one problem of those with the same file and cause. */
struct lost_type {
	const char *file, *cause, *name; /* interned; the name may be NULL */
	uint64_t unit_offset, die_offset;
	uint64_t rank;
};

typedef VECTOR(struct dwarves_type *) type_list;

struct dwarves_model {
	/* Searched without the lock, and emptied by model_finish(). */
	struct shared_set strings;
	struct shared_set types;
	struct shared_set others; /* machines, scopes, class items */

	pthread_mutex_t lock; /* guards every change */
	struct arena arena;
	type_list all;	  /* each type after those that it refers to */
	type_list listed; /* by rank, once finished */
	VECTOR(struct unit_record) units;
	VECTOR(struct problem) problems;
	VECTOR(struct dwarves_error *) remarks; /* sorted by their text */
	VECTOR(struct lost_type) lost;
	uint64_t compilers;	   /* a bit for each that built some C or C++: see model_add_compiler() */
	struct bindings *bindings; /* see binding.h */
	bool wants_short_names;
	struct spellings *short_names; /* see short_names.h */
	struct name_index *name_index; /* see name_index.h */
	struct map names;	       /* hash of a name's stem -> the first type that has it */
	struct program *program;       /* functions, variables and symbols; NULL unless they were asked for */
};

struct dwarves_model *model_new(void);
void model_free(struct dwarves_model *model);

struct identity identity_of(const void *content, size_t size, uint64_t seed);

const char *model_string(struct dwarves_model *model, const char *text, size_t length);

/* What an interned string says as the name of a type. */
enum name_flag {
	NAME_HAS_ARGUMENTS = 1 << 0, /* a `<` */
	NAME_PER_UNIT = 1 << 1,	     /* a template argument from an anonymous namespace */
};

/* The enum name_flag of a result of model_string(). */
static inline unsigned name_flags(const char *interned)
{
	return (unsigned char)interned[-1];
}

const struct machine *model_machine(struct dwarves_model *model, uint16_t elf_machine, uint8_t pointer_size,
				    bool big_endian);
const struct scope *model_scope(struct dwarves_model *model, const struct scope *parent, const char *name,
				enum scope_kind kind);

/* The one type with this content, which is copied if it is new. Padding in @enumerators must be zero. */
struct dwarves_type *model_type(struct dwarves_model *model, const struct type_key *key,
				const struct field *fields, const struct dwarves_enumerator *enumerators);

/* The key of the declaration that stands for every definition which is named like @key. */
struct type_key declaration_key(const struct type_key *key);

/* The type with this key and no fields, if there is one. */
struct dwarves_type *model_lookup(const struct dwarves_model *model, const struct type_key *key);

static inline void type_add_notes(struct dwarves_type *type, uint64_t notes)
{
	/* Mostly they are there already, and a write would take the cache line from other threads. */
	if (unlikely(notes & ~__atomic_load_n(&type->notes, __ATOMIC_RELAXED)))
		__atomic_fetch_or(&type->notes, notes, __ATOMIC_RELAXED);
}

/* Whether model_list() would change anything for a type met in @unit. It takes no lock. */
static inline bool type_is_new_at(const struct dwarves_type *type, uint64_t unit)
{
	return unit <= __atomic_load_n(&type->first_unit, __ATOMIC_RELAXED) - 1;
}

/* Record that the input declares @type at @rank. The earliest record wins. */
bool model_list(struct dwarves_model *model, struct dwarves_type *type, struct rank rank,
		const struct dwarves_position *position);

/* Add a copy of @item to a listed class, unless it has one of that name and type. */
bool model_add_item(struct dwarves_model *model, struct dwarves_type *holder, const struct class_item *item);

/* Record a compile unit, whose strings are the model's, and the named types that it defines. */
bool model_add_unit(struct dwarves_model *model, struct dwarves_unit unit, uint64_t rank,
		    const type_list *types);

/* Take over @error, which tells of input at @rank that could not be loaded. */
bool model_add_problem(struct dwarves_model *model, struct dwarves_error *error, uint64_t rank);

bool model_add_lost_type(struct dwarves_model *model, const struct lost_type *lost);

/* Record that a unit of C or C++ was built by this major version of clang, or by another compiler if it is 0.
 */
static inline void model_add_compiler(struct dwarves_model *model, unsigned clang_version)
{
	uint64_t bit = UINT64_C(1) << clang_version % 64;

	if (!(__atomic_load_n(&model->compilers, __ATOMIC_RELAXED) & bit))
		__atomic_fetch_or(&model->compilers, bit, __ATOMIC_RELAXED);
}

static inline bool model_has_several_compilers(const struct dwarves_model *model)
{
	return model->compilers & (model->compilers - 1);
}

/* Add a line for dwarves_model_remark(), unless it is there already. It may also follow model_finish(). */
bool model_add_remark(struct dwarves_model *model, const char *format, ...) PRINTF_LIKE(2, 3);

/* Complete and bind declarations, put everything in order and index the names. One thread calls it. */
struct dwarves_error *model_finish(struct dwarves_model *model);
