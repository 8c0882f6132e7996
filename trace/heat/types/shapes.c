#include "heat/types/shapes.h"

#include <string.h>

#include "base/hash.h"
#include "base/util.h"
#include "dwarves_types.h"

enum {
	MOST_REMARKS = 20,
	DEEPEST_COMPARISON = 8,
};

struct identity_of_shape {
	struct heat_type identity;
	const struct shape *shape; /* the first that had it */
};

static const struct shape void_shape = { .kind = SHAPE_VOID, .target = &void_shape };

struct dwarves_error *heat_types_new(struct heat_types **out)
{
	*out = calloc(1, sizeof(**out));
	return *out ? NULL : error_no_memory();
}

void heat_types_free(struct heat_types *types)
{
	if (!types)
		return;
	arena_free(&types->arena);
	map_free(&types->shapes);
	map_free(&types->identities);
	map_free(&types->members);
	map_free(&types->landed);
	vector_free(&types->remarks);
	free(types);
}

void *types_allocate(struct heat_types *types, size_t size)
{
	void *memory = arena_zalloc(&types->arena, size);

	types_check(types, memory);
	return memory;
}

static const char *keep_text(struct heat_types *types, const char *text)
{
	const char *copy = text ? arena_copy(&types->arena, text, strlen(text) + 1) : NULL;

	types_check(types, copy);
	return copy;
}

void types_remark(struct heat_types *types, const char *text)
{
	for (size_t i = 0; i < types->remarks.count; i++)
		if (strcmp(types->remarks.items[i], text) == 0)
			return;
	if (types->remarks.count < MOST_REMARKS && (text = keep_text(types, text)))
		types_check(types, vector_push(&types->remarks, text));
}

bool types_absorb(struct heat_types *types, struct dwarves_error *error)
{
	if (!error)
		return true;

	enum dwarves_error_code code = dwarves_error_code(error);

	if (types_check(types, code != DWARVES_ERROR_NO_MEMORY) && code != DWARVES_ERROR_NO_DEBUG_INFO)
		types_remark(types, dwarves_error_message(error));
	dwarves_error_free(error);
	return false;
}

static enum shape_kind kind_of(const struct dwarves_type *type)
{
	switch (dwarves_type_kind(type)) {
	case DWARVES_VOID:
		return SHAPE_VOID;
	case DWARVES_POINTER:
	case DWARVES_REFERENCE:
	case DWARVES_RVALUE_REFERENCE:
		return SHAPE_POINTER;
	case DWARVES_FUNCTION:
		return SHAPE_FUNCTION;
	case DWARVES_ARRAY:
		return SHAPE_ARRAY;
	case DWARVES_STRUCT:
	case DWARVES_CLASS:
	case DWARVES_UNION:
		return dwarves_type_flags(type) & DWARVES_TYPE_DECLARATION ? SHAPE_DECLARED : SHAPE_RECORD;
	default:
		return SHAPE_SCALAR;
	}
}

const struct shape *shape_of(struct heat_types *types, struct origin origin, const struct dwarves_type *type)
{
	const struct dwarves_type *stripped = type ? dwarves_type_strip(type) : NULL, *namer = stripped;

	if (!stripped)
		return &void_shape;

	enum shape_kind kind = kind_of(stripped);

	/* Two typedefs may name unnamed structs that are alike, and so are one type in the model. */
	if (kind == SHAPE_RECORD && !dwarves_type_name(stripped))
		for (; type != stripped; type = dwarves_type_target(type))
			if (dwarves_type_kind(type) == DWARVES_TYPEDEF)
				namer = type;

	struct shape *shape = map_get(&types->shapes, (uintptr_t)namer);

	if (shape)
		return shape;
	shape = types_allocate(types, sizeof(*shape));
	if (!shape || !types_check(types, map_put(&types->shapes, (uintptr_t)namer, shape)))
		return &void_shape;
	*shape = (struct shape){ .kind = kind,
				 .serial = types->shapes.count,
				 .size = dwarves_type_size(stripped),
				 .type = stripped,
				 .namer = namer,
				 .name = dwarves_type_name(namer),
				 .origin = origin };
	return shape;
}

const struct shape *shape_target(struct heat_types *types, const struct shape *shape)
{
	if (!shape->target)
		((struct shape *)shape)->target =
			shape_of(types, shape->origin, dwarves_type_target(shape->type));
	return shape->target;
}

static const struct shape *definition_in(struct heat_types *types, const struct shape *declared,
					 const char *unit_name)
{
	const struct origin origin = { .file = declared->origin.file,
				       .unit_name = unit_name ?: declared->origin.unit_name };
	const struct dwarves_type *definition = NULL;

	if (!types_absorb(types,
			  dwarves_file_definition(origin.file, declared->type, unit_name, &definition)) ||
	    !definition)
		return declared;
	return shape_of(types, origin, definition);
}

const struct shape *shape_defined(struct heat_types *types, const struct shape *shape)
{
	if (shape->kind != SHAPE_DECLARED)
		return shape;
	if (!shape->target)
		((struct shape *)shape)->target = definition_in(types, shape, NULL);
	return shape->target == shape && types->unit_name ? definition_in(types, shape, types->unit_name)
							  : shape->target;
}

const struct field *shape_fields(struct heat_types *types, const struct shape *record, size_t *count)
{
	if (!record->fields) {
		size_t member_count = dwarves_type_member_count(record->type), used = 0;
		struct field *fields = types_allocate(types, (member_count + 1) * sizeof(*fields));
		uint64_t last_start = 0;

		for (size_t i = 0; fields && i < member_count; i++) {
			const struct dwarves_member *member = dwarves_type_member(record->type, i);

			/* Where a virtual base lies depends on the class of the whole object. */
			if ((member->flags & DWARVES_MEMBER_OFFSET_UNKNOWN) ||
			    ((member->flags & DWARVES_MEMBER_BASE) &&
			     (member->flags & DWARVES_MEMBER_VIRTUAL)))
				continue;
			fields[used++] =
				(struct field){ .member = member,
						.shape = shape_of(types, record->origin, member->type),
						.start = member->bit_offset / 8,
						.end = divide_up(member->bit_offset + member->bit_size, 8) };
			last_start = max_u64(last_start, member->bit_offset / 8);
		}
		for (size_t i = 0; i < used; i++) {
			fields[i].is_last = fields[i].start == last_start;
			/* The members of a variant count from the start of the enum that has it. */
			if (fields[i].member->flags & DWARVES_MEMBER_VARIANT) {
				fields[i].start = 0;
				fields[i].end = record->size;
			}
		}
		((struct shape *)record)->fields = fields;
		((struct shape *)record)->field_count = used;
	}
	*count = record->field_count;
	return record->fields;
}

static uint64_t hash_layout(const struct shape *record, const char *qualified_name)
{
	uint64_t hash = XXH3_64bits_withSeed(qualified_name, strlen(qualified_name), record->size);
	const struct dwarves_member *member;

	for (size_t i = 0; (member = dwarves_type_member(record->type, i)); i++) {
		const char *name = member->name ?: "";

		hash = XXH3_64bits_withSeed(name, strlen(name), hash + member->bit_offset);
	}
	return hash;
}

static const struct heat_type *intern(struct heat_types *types, const struct shape *record,
				      const char *qualified_name)
{
	uint64_t key = hash_layout(record, qualified_name);
	struct heat_type *identity = map_get(&types->identities, key);

	if (identity || !(identity = types_allocate(types, sizeof(struct identity_of_shape))))
		return identity;
	((struct identity_of_shape *)identity)->shape = record;
	*identity = (struct heat_type){ .type = record->type,
					.file = record->origin.file,
					.unit_name = record->origin.unit_name,
					.name = record->name ?: "(anonymous)",
					.qualified_name = keep_text(types, qualified_name),
					.size = record->size };
	return identity->qualified_name && types_check(types, map_put(&types->identities, key, identity))
		       ? identity
		       : NULL;
}

const struct heat_type *shape_identity(struct heat_types *types, const struct shape *record)
{
	if (record->identity)
		return record->identity;

	char *qualified_name = dwarves_type_qualified_name(record->type);

	if (types_check(types, qualified_name))
		((struct shape *)record)->identity =
			intern(types, record, *qualified_name ? qualified_name : record->name ?: "(anonymous)");
	free(qualified_name);
	return record->identity;
}

const struct shape *shape_of_identity(const struct heat_type *identity)
{
	return ((const struct identity_of_shape *)identity)->shape;
}

bool shapes_are_same(struct heat_types *types, const struct shape *a, const struct shape *b)
{
	for (unsigned depth = 0; a != b && depth < DEEPEST_COMPARISON; depth++) {
		/* Behind a pointer, the name tells enough, and spares the search for a definition. */
		if (a->kind == SHAPE_DECLARED || b->kind == SHAPE_DECLARED)
			return a->kind >= SHAPE_RECORD && b->kind >= SHAPE_RECORD && a->name && b->name &&
			       strcmp(a->name, b->name) == 0;
		if (a->kind != b->kind || a->size != b->size)
			return false;
		if (a->kind == SHAPE_RECORD)
			return shape_identity(types, a) == shape_identity(types, b);
		if (a->kind == SHAPE_VOID || a->kind == SHAPE_SCALAR)
			return true;
		a = shape_target(types, a);
		b = shape_target(types, b);
	}
	return a == b;
}
