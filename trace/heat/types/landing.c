#include "heat/types/landing.h"

#include <string.h>

#include "base/hash.h"
#include "base/out.h"

enum {
	DEEPEST_NESTING = 48,
	MOST_STEPS = 20000, /* unions of unions can multiply without end */
	USUAL_BIAS = 4,	    /* of an index, as in `top[-2]` */
	LARGEST_BIAS = 128, /* as in `digits[c - 'a']` */
	MOST_NAMES = 4,	    /* of one path's alternatives */
};

/* A place on the way down from the type that is pointed to. */
struct place {
	const struct place *outer;
	const struct field *field; /* that leads here from `outer`; NULL for an element, and at the top */
	const struct shape *shape;
	uint64_t offset, stride;
	uint64_t start; /* of `shape` in the top one, taking element 0 of each array */
	unsigned depth;
	bool is_at_end; /* nothing follows it, so an array here may be longer than it says */
};

/* The way down is gone twice: to find the best fit, and then to gather what has it. */
struct descent {
	struct heat_types *types;
	unsigned width, steps;
	bool is_gathering;
	struct landing *landing;
	/* Of the array that took up the stride. */
	bool is_first_element;
	uint64_t bytes_left; /* from the access to its end; 0 if it has none */
	bool pointers_differ;

	/* For member_at(). */
	struct out *path;
	const struct dwarves_member *named[MOST_NAMES];
	unsigned name_count;
	uint64_t start, end;
	const struct dwarves_member *outermost;
};

static enum fit descend(struct descent *descent, const struct place *place);

static bool is_open_ended(struct heat_types *types, const struct place *array)
{
	return array->is_at_end && array->shape->size <= shape_target(types, array->shape)->size;
}

static void write_path(struct out *out, const struct place *place, size_t path_start)
{
	if (!place->outer)
		return;
	write_path(out, place->outer, path_start);
	if (!place->field) {
		out_text(out, "[]");
	} else if (place->field->member->name) {
		if (out->length > path_start)
			out_char(out, '.');
		out_text(out, place->field->member->name);
	}
}

/* The kernel's struct_group() has each member twice, with and without the name of the group. */
static bool is_named_already(struct descent *descent, const struct place *leaf)
{
	const struct dwarves_member *member = leaf->field ? leaf->field->member : NULL;

	for (unsigned i = 0; member && member->name && i < descent->name_count && i < MOST_NAMES; i++)
		if (descent->named[i] == member)
			return true;
	if (descent->name_count < MOST_NAMES)
		descent->named[descent->name_count] = member;
	return false;
}

static void add_name(struct descent *descent, const struct place *leaf)
{
	const struct place *first = leaf;
	uint64_t size = leaf->field ? leaf->field->end - leaf->field->start : leaf->shape->size;

	while (first->outer && first->outer->outer)
		first = first->outer;
	if (!descent->name_count++) {
		descent->start = leaf->start;
		descent->outermost = first->field ? first->field->member : NULL;
	} else if (descent->name_count <= MOST_NAMES + 1) {
		out_text(descent->path, descent->name_count <= MOST_NAMES ? "|" : "|...");
	}
	descent->start = min_u64(descent->start, leaf->start);
	descent->end = max_u64(descent->end, leaf->start + size);
	if (descent->name_count > MOST_NAMES)
		return;

	size_t path_start = descent->path->length;

	write_path(descent->path, leaf, path_start);
	if (descent->path->length == path_start) /* a base that the file only declares */
		out_text(descent->path, leaf->shape->name ?: "(anonymous)");
}

static enum fit fit_of_leaf(const struct descent *descent, const struct place *leaf)
{
	bool is_byte_of_array = leaf->shape->size == 1 && leaf->outer && !leaf->field;

	if (is_byte_of_array && descent->width != 1)
		return FIT_STORAGE;
	if (leaf->field && (leaf->field->member->flags & DWARVES_MEMBER_BITFIELD))
		return descent->width <= leaf->shape->size ? FIT_EXACT : FIT_PARTIAL;
	return !leaf->offset && descent->width == leaf->shape->size ? FIT_EXACT : FIT_PARTIAL;
}

static enum fit reach_leaf(struct descent *descent, const struct place *leaf)
{
	struct landing *landing = descent->landing;

	if (leaf->stride) {
		landing->failure = HEAT_VARIABLE_OFFSET;
		return FIT_NONE;
	}

	enum fit fit = fit_of_leaf(descent, leaf);

	if (!descent->is_gathering || fit != landing->fit)
		return fit;
	/* The first word of a wider access is read as a whole too. */
	if (leaf->shape->kind == SHAPE_POINTER && !leaf->offset && descent->width >= leaf->shape->size) {
		descent->pointers_differ |=
			landing->loaded && !shapes_are_same(descent->types, landing->loaded, leaf->shape);
		landing->loaded = descent->pointers_differ ? NULL : leaf->shape;
	}
	if (descent->path && !is_named_already(descent, leaf))
		add_name(descent, leaf);
	return fit;
}

static enum fit enter_array(struct descent *descent, const struct place *array)
{
	const struct shape *element =
		shape_defined(descent->types, shape_target(descent->types, array->shape));

	if (!element->size)
		return FIT_NONE;

	bool is_open = is_open_ended(descent->types, array);
	uint64_t bytes_left = is_open ? 0 : array->shape->size - array->offset;
	/* A stride that leaves the array both ways is the distance between two members. */
	bool takes_stride = array->stride && array->stride % element->size == 0 &&
			    (is_open || array->stride <= array->offset || array->stride < bytes_left);
	const struct place inner = { .outer = array,
				     .shape = element,
				     .offset = array->offset % element->size,
				     .stride = takes_stride ? 0 : array->stride,
				     .start = array->start,
				     .depth = array->depth + 1 };

	if (takes_stride && descent->is_gathering && descent->landing->record_count) {
		descent->landing->is_indexed = true;
		descent->is_first_element = array->offset < element->size;
		descent->bytes_left = bytes_left;
	}
	return descend(descent, &inner);
}

/* Bit-fields are read a unit at a time, so the first byte does not tell which one is meant. */
static bool is_reached(const struct descent *descent, const struct place *record, const struct field *field)
{
	if (field->member->flags & DWARVES_MEMBER_BITFIELD)
		return field->member->name && record->offset < field->end &&
		       field->start < record->offset + max_u64(descent->width, 1);
	if (record->offset < field->start)
		return false;
	return record->offset < field->end ||
	       (record->is_at_end && field->is_last && field->shape->kind >= SHAPE_ARRAY);
}

static struct place place_of_field(struct descent *descent, const struct place *record,
				   const struct field *field)
{
	return (struct place){ .outer = record,
			       .field = field,
			       .shape = shape_defined(descent->types, field->shape),
			       .offset = record->offset > field->start ? record->offset - field->start : 0,
			       .stride = record->stride,
			       .start = record->start + field->start,
			       .depth = record->depth + 1,
			       .is_at_end = record->is_at_end && field->is_last };
}

static enum fit try_field(struct descent *descent, const struct place *inner)
{
	bool was_gathering = descent->is_gathering;

	descent->is_gathering = false;

	enum fit fit = descend(descent, inner);

	descent->is_gathering = was_gathering;
	return fit;
}

static enum fit enter_record(struct descent *descent, const struct place *record)
{
	struct landing *landing = descent->landing;
	size_t count;
	const struct field *fields = shape_fields(descent->types, record->shape, &count);
	bool starts_in_plain_member = false;
	enum fit best = FIT_NONE;

	if (descent->is_gathering && landing->record_count < MOST_RECORDS)
		landing->records[landing->record_count++] = (struct pointer){
			.shape = record->shape, .offset = (int64_t)record->offset, .stride = record->stride
		};
	for (size_t i = 0; i < count; i++) {
		const struct field *field = &fields[i];

		if (!is_reached(descent, record, field) ||
		    (starts_in_plain_member && field->start > record->offset))
			continue;

		const struct place inner = place_of_field(descent, record, field);
		enum fit fit = try_field(descent, &inner);

		starts_in_plain_member |= fit && !(field->member->flags & DWARVES_MEMBER_BITFIELD);
		if (descent->is_gathering && fit == landing->fit)
			descend(descent, &inner);
		best = fit > best ? fit : best;
	}
	return best;
}

static enum fit descend(struct descent *descent, const struct place *place)
{
	if (place->depth > DEEPEST_NESTING || ++descent->steps > MOST_STEPS)
		return FIT_NONE;
	switch (place->shape->kind) {
	case SHAPE_RECORD:
		return enter_record(descent, place);
	case SHAPE_ARRAY:
		if (place->offset >= place->shape->size && !is_open_ended(descent->types, place))
			return FIT_NONE;
		return enter_array(descent, place);
	default:
		return !place->field || place->offset < place->field->end - place->field->start
			       ? reach_leaf(descent, place)
			       : FIT_NONE;
	}
}

static void descend_twice(struct descent *descent, const struct place *top)
{
	struct landing *landing = descent->landing;

	landing->failure = HEAT_OUTSIDE_TYPE;
	landing->is_indexed = false;
	landing->record_count = 0;
	landing->loaded = NULL;
	landing->fit = descend(descent, top);
	descent->is_gathering = true;
	descent->steps = 0;
	if (landing->fit)
		descend(descent, top);
}

/* Whether an array at the end of @shape goes on past it. */
static bool reaches_past_end(struct heat_types *types, const struct shape *shape)
{
	struct landing landing;
	struct descent descent = { .types = types, .landing = &landing };

	return shape->kind == SHAPE_RECORD &&
	       descend(&descent, &(struct place){ .shape = shape, .offset = shape->size, .is_at_end = true });
}

/* Take @pointer to one of an array of its type, if that is what it points into. False if it lies outside. */
static bool find_top(struct heat_types *types, struct pointer pointer, struct place *top)
{
	const struct shape *shape = pointer.shape;
	bool is_inside = pointer.offset >= 0 && (uint64_t)pointer.offset < shape->size;
	bool steps_by_whole = shape->size && pointer.stride % shape->size == 0;

	*top = (struct place){
		.shape = shape, .offset = pointer.offset, .stride = pointer.stride, .is_at_end = true
	};
	if (shape->size > INT64_MAX)
		return false;
	if (!steps_by_whole)
		return shape->kind >= SHAPE_ARRAY && pointer.offset >= 0;
	/* A constant offset from a record may as well come from a cast, or from container_of(). */
	if ((shape->kind >= SHAPE_ARRAY && !pointer.stride) ||
	    (dwarves_type_flags(shape->type) & DWARVES_TYPE_FLEXIBLE))
		return pointer.offset >= 0;
	if (!is_inside && reaches_past_end(types, shape))
		return false;

	int64_t size = (int64_t)shape->size, rest = pointer.offset % size;

	top->offset = rest < 0 ? rest + size : rest;
	top->stride = 0;
	return true;
}

static void land_once(struct descent *descent, struct pointer pointer)
{
	struct place top;

	if (find_top(descent->types, pointer, &top))
		descend_twice(descent, &top);
}

static void fail(struct landing *landing, enum heat_reason reason)
{
	landing->fit = FIT_NONE;
	landing->failure = reason;
	landing->is_indexed = false;
	landing->record_count = 0;
	landing->loaded = NULL;
}

/* Whether @steps strides further on, an array starts that the access suits. */
static bool starts_array(const struct descent *first, struct pointer pointer, uint64_t steps,
			 struct landing *out)
{
	struct descent descent = { .types = first->types, .width = first->width, .landing = out };

	pointer.offset = wrapping_sum(pointer.offset, (int64_t)(steps * pointer.stride));
	out->fit = FIT_NONE;
	land_once(&descent, pointer);
	return out->fit == FIT_EXACT && descent.is_first_element;
}

/*
 * For `p->stack[n - 1]`, compilers fold the -1 into the offset, which then lies before the array. If that is
 * in no array, the next one is meant. If it is in the middle of another, either may be.
 */
static void allow_for_bias(const struct descent *first, struct pointer pointer)
{
	struct landing *landing = first->landing, next;

	for (uint64_t steps = 1; !landing->fit && steps <= USUAL_BIAS; steps++)
		if (starts_array(first, pointer, steps, &next))
			*landing = next;
	if (!first->bytes_left || first->is_first_element)
		return;
	for (uint64_t steps = divide_up(first->bytes_left, pointer.stride); steps <= LARGEST_BIAS; steps++) {
		if (starts_array(first, pointer, steps, &next)) {
			fail(landing, HEAT_VARIABLE_OFFSET);
			return;
		}
	}
}

void land(struct heat_types *types, struct pointer pointer, unsigned width, struct landing *out)
{
	struct descent descent = { .types = types, .width = width, .landing = out };

	pointer.shape = shape_defined(types, pointer.shape);
	switch (pointer.shape->kind) {
	case SHAPE_VOID:
	case SHAPE_FUNCTION:
		fail(out, HEAT_UNTYPED_POINTER);
		return;
	case SHAPE_DECLARED:
		fail(out, HEAT_UNDEFINED_TYPE);
		return;
	default:
		fail(out, pointer.shape->kind == SHAPE_RECORD ? HEAT_OUTSIDE_TYPE : HEAT_NOT_IN_STRUCT);
	}
	land_once(&descent, pointer);
	if (width && pointer.stride && pointer.is_start_unknown && pointer.shape->kind >= SHAPE_ARRAY)
		allow_for_bias(&descent, pointer);
}

bool landing_has(struct heat_types *types, const struct landing *landing, struct pointer record)
{
	for (size_t i = 0; i < landing->record_count; i++)
		if (landing->records[i].offset == record.offset &&
		    shapes_are_same(types, landing->records[i].shape, record.shape))
			return true;
	return false;
}

static const struct heat_member *intern_member(struct heat_types *types, const struct heat_member *wanted)
{
	size_t length = strlen(wanted->path);
	uint64_t key =
		XXH3_64bits_withSeed(wanted->path, length, (uintptr_t)wanted->type + (wanted->offset << 44));
	struct heat_member *member = map_get(&types->members, key);

	if (member || !(member = types_allocate(types, sizeof(*member) + length + 1)))
		return member;
	*member = *wanted;
	member->path = memcpy(member + 1, wanted->path, length + 1);
	return types_check(types, map_put(&types->members, key, member)) ? member : NULL;
}

static const struct heat_member *find_member(struct heat_types *types, struct pointer record, unsigned width)
{
	struct out path = { 0 };
	struct landing landing;
	struct descent descent = { .types = types, .width = width, .landing = &landing, .path = &path };
	const struct heat_member *member = NULL;

	descend_twice(&descent, &(struct place){ .shape = record.shape,
						 .offset = record.offset,
						 .stride = record.stride,
						 .is_at_end = true });

	const struct heat_member wanted = { .type = shape_identity(types, record.shape),
					    .path = out_peek(&path),
					    .offset = descent.start,
					    .size = descent.end - descent.start,
					    .outermost = descent.outermost };

	if (types_check(types, !path.failure) && descent.name_count && wanted.type)
		member = intern_member(types, &wanted);
	out_discard(&path);
	return member;
}

const struct heat_member *member_at(struct heat_types *types, struct pointer record, unsigned width)
{
	const uint64_t question[] = { (uintptr_t)record.shape, record.offset, record.stride, width };
	uint64_t key = XXH3_64bits(question, sizeof(question));
	const struct heat_member *member = map_get(&types->landed, key);

	if (!member && (member = find_member(types, record, width)))
		types_check(types, map_put(&types->landed, key, member));
	return member;
}
