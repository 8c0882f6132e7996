/* Putting declarations in order: what is held by value is defined first, what is pointed to only declared. */
#include "print/c/source.h"

static void define(struct c_source *source, struct c_type *type);
static void declare(struct c_source *source, struct c_type *type, bool in_prototype);

static void add_step(struct c_source *source, struct c_step step)
{
	if (!vector_push(&source->steps, step))
		c_out_of_memory(source);
}

/* The struct or union that must be defined for @type to be complete, if it has a tag. */
static void define_behind(struct c_source *source, const struct c_type *type)
{
	struct c_type *element = c_of(type_element(&type->spelled));

	if (kind_is_aggregate(element->spelled.key.kind) && !c_is_inline(element) &&
	    !c_complete(source, element))
		define(source, element);
}

static void prepare_members(struct c_source *source, const struct c_type *type)
{
	for (uint32_t i = 0; i < type->member_count; i++) {
		define_behind(source, type->members[i].type);
		declare(source, type->members[i].type, false);
	}
}

static void define(struct c_source *source, struct c_type *type)
{
	const struct c_type *outer = source->current;

	if (type->definition != C_UNTOUCHED)
		return;
	type->definition = C_BUSY;
	source->current = type;
	prepare_members(source, type);
	source->current = outer;
	type->definition = C_DONE;
	type->is_declared = true;
	add_step(source, (struct c_step){ type });
}

static void declare_tagged(struct c_source *source, struct c_type *type, bool in_prototype)
{
	bool is_enum = type->spelled.key.kind == DWARVES_ENUM;

	if (c_is_inline(type)) {
		/* An enum can be written out only once, and not in a prototype. Past that, nothing is new. */
		if (type->uses > 1)
			return;
		type->uses += in_prototype ? 2 : 1;
		prepare_members(source, type);
	}
	if (type->is_declared || type == source->current || (c_is_inline(type) && !is_enum))
		return;
	type->is_declared = true;
	add_step(source, (struct c_step){ type, .is_forward = !is_enum || type->refusal });
}

static void declare_typedef(struct c_source *source, struct c_type *type)
{
	const struct c_type *outer = source->current;

	/* gcc lets a typedef lower the alignment of a struct only if that is complete. */
	if (!type->is_declared && type->aligned &&
	    type->aligned < c_of(type_element(&type->spelled))->source->alignment)
		define_behind(source, type);
	if (type->is_declared)
		return;
	source->current = NULL;
	declare(source, c_target(type), false);
	source->current = outer;
	if (!type->is_declared)
		add_step(source, (struct c_step){ type });
	type->is_declared = true;
}

/* See to all that must come before a mention of @type. */
static void declare(struct c_source *source, struct c_type *type, bool in_prototype)
{
	const struct type_key *key = &type->spelled.key;

	if (!printer_step(&source->printer))
		return;
	if (kind_is_tagged(key->kind)) {
		declare_tagged(source, type, in_prototype);
	} else if (key->kind == DWARVES_TYPEDEF) {
		declare_typedef(source, type);
	} else if (key->target) {
		if (key->kind == DWARVES_ARRAY || key->kind == DWARVES_ATOMIC)
			define_behind(source, type);
		declare(source, c_target(type), in_prototype || key->kind == DWARVES_FUNCTION);
		for (uint32_t i = 0; i < key->field_count; i++)
			declare(source, c_of(type->spelled.fields[i].type), true);
	}
}

/* Why an object of @type cannot exist, although the input has a definition for it; or NULL. */
static const char *refusal_behind(struct c_source *source, const struct c_type *type)
{
	struct c_type *element = c_of(type_element(&type->spelled));

	if (type->is_unspeakable)
		return type->refusal;
	return element->source->layout ? c_complete(source, element) : NULL;
}

const char *c_order_type(struct c_source *source, struct c_type *type)
{
	const char *refusal = refusal_behind(source, type);

	if (refusal)
		return refusal;
	if (!c_is_inline(type)) {
		define_behind(source, type);
		declare(source, type, false);
	} else if (type->spelled.key.kind == DWARVES_ENUM && !type->is_declared) {
		type->is_declared = true;
		add_step(source, (struct c_step){ type });
	}
	return NULL;
}

static const char *prepare_part(struct c_source *source, struct c_type *part)
{
	const struct dwarves_type *stripped = type_strip(&part->spelled);

	if (kind_is_tagged(stripped->key.kind) && c_complete(source, part))
		return part->refusal;
	while (stripped->key.kind == DWARVES_POINTER)
		stripped = type_element(stripped->key.target);
	define_behind(source, c_of(stripped));
	return NULL;
}

/* Stands for the unit of a function, which settles what its pointers lead to. NULL without memory. */
static const struct binding *holder_in(struct c_source *source, size_t unit)
{
	struct {
		struct binding binding;
		struct unit_link link;
	} *holder = map_get(&source->holders, ~unit);

	if (holder)
		return &holder->binding;
	holder = arena_zalloc(&source->arena, sizeof(*holder));
	if (!holder || !map_put(&source->holders, ~unit, holder)) {
		c_out_of_memory(source);
		return NULL;
	}
	holder->binding.units = &holder->link;
	holder->link.unit = unit;
	return &holder->binding;
}

const char *c_order_function(struct c_source *source, const struct dwarves_function *function)
{
	const struct dwarves_entity *entity = function->entity;
	struct c_type *prototype = c_translate(source, entity->type, holder_in(source, entity->unit));
	const char *refusal = NULL;

	if (!c_is_identifier(entity->name))
		return "its name is not a C identifier";
	if (prototype->is_unspeakable)
		return prototype->refusal;
	for (uint32_t i = 0; i < prototype->spelled.key.field_count && !refusal; i++)
		refusal = prepare_part(source, c_of(prototype->spelled.fields[i].type));
	if (refusal || (refusal = prepare_part(source, c_target(prototype))))
		return refusal;
	declare(source, prototype, true);
	add_step(source, (struct c_step){ prototype, .function = function,
					  .function_name = c_claim_name(source, C_ORDINARY, entity->name) });
	return NULL;
}
