/* The entries of dwarves_types.h. */
#include "dwarves_types.h"

#include "layout/member_facts.h"
#include "model/program.h"

size_t dwarves_model_type_count(const struct dwarves_model *model)
{
	return model->listed.count;
}

size_t dwarves_model_unit_count(const struct dwarves_model *model)
{
	return model->units.count;
}

size_t dwarves_model_problem_count(const struct dwarves_model *model)
{
	return model->problems.count;
}

size_t dwarves_model_remark_count(const struct dwarves_model *model)
{
	return model->remarks.count;
}

size_t dwarves_model_function_count(const struct dwarves_model *model)
{
	return model->program ? model->program->functions.count : 0;
}

size_t dwarves_model_variable_count(const struct dwarves_model *model)
{
	return model->program ? model->program->variables.count : 0;
}

size_t dwarves_model_symbol_count(const struct dwarves_model *model)
{
	return model->program ? model->program->symbols.count : 0;
}

size_t dwarves_type_member_count(const struct dwarves_type *type)
{
	return type->layout ? type->layout->count : 0;
}

size_t dwarves_type_enumerator_count(const struct dwarves_type *type)
{
	return type->key.enumerator_count;
}

size_t dwarves_type_parameter_count(const struct dwarves_type *type)
{
	return type->key.kind == DWARVES_FUNCTION ? type->key.field_count : 0;
}

struct flag_pair {
	unsigned own, public;
};

static unsigned public_flags(unsigned own, const struct flag_pair *pairs, size_t count)
{
	unsigned flags = 0;

	for (size_t i = 0; i < count; i++)
		flags |= own & pairs[i].own ? pairs[i].public : 0;
	return flags;
}

unsigned dwarves_type_traits(const struct dwarves_type *type)
{
	static const struct flag_pair pairs[] = {
		{ .own = TRAIT_VARIADIC, .public = DWARVES_TRAIT_VARIADIC },
		{ .own = TRAIT_UNPROTOTYPED, .public = DWARVES_TRAIT_UNPROTOTYPED },
		{ .own = TRAIT_VECTOR, .public = DWARVES_TRAIT_VECTOR },
		{ .own = TRAIT_NO_LENGTH, .public = DWARVES_TRAIT_NO_LENGTH },
		{ .own = TRAIT_VARIABLE_LENGTH, .public = DWARVES_TRAIT_VARIABLE_LENGTH },
		{ .own = TRAIT_ENUM_CLASS, .public = DWARVES_TRAIT_ENUM_CLASS },
		{ .own = TRAIT_VARIANTS, .public = DWARVES_TRAIT_VARIANTS },
	};
	bool is_number = type->key.kind == DWARVES_BASE || type->key.kind == DWARVES_ENUM;
	bool is_big_endian = is_number && type->key.machine->big_endian != type_has(type, TRAIT_REVERSED);

	return public_flags(type->key.traits, pairs, ARRAY_SIZE(pairs)) |
	       (is_big_endian ? DWARVES_TRAIT_BIG_ENDIAN : 0);
}

bool dwarves_type_alignment_is_known(const struct dwarves_type *type)
{
	return alignment_is_known(type);
}

uint64_t dwarves_type_array_length(const struct dwarves_type *type)
{
	return type->key.kind == DWARVES_ARRAY ? type->key.length : 0;
}

unsigned dwarves_type_encoding(const struct dwarves_type *type)
{
	if (type->key.kind == DWARVES_ENUM && type->key.target)
		type = type_strip(type->key.target);
	return type->key.kind == DWARVES_BASE || type->key.kind == DWARVES_ENUM ? type->key.encoding : 0;
}

unsigned dwarves_type_calling_convention(const struct dwarves_type *type)
{
	return type->key.kind == DWARVES_FUNCTION ? type->key.encoding : 0;
}

const struct dwarves_type *dwarves_type_containing_class(const struct dwarves_type *type)
{
	return type->key.kind == DWARVES_MEMBER_POINTER ? type->fields[0].type : NULL;
}

const struct dwarves_type *dwarves_type_next_definition(const struct dwarves_type *declaration,
							const struct dwarves_type *previous)
{
	if (!type_has(declaration, TRAIT_DECLARATION))
		return previous ? NULL : declaration;
	return (previous ?: declaration)->definitions;
}

static const struct scope *scope_of(const struct dwarves_scope *scope)
{
	return (const struct scope *)scope;
}

const struct dwarves_scope *dwarves_type_scope(const struct dwarves_type *type)
{
	return (const struct dwarves_scope *)type->key.scope;
}

const struct dwarves_scope *dwarves_scope_parent(const struct dwarves_scope *scope)
{
	return (const struct dwarves_scope *)scope_of(scope)->parent;
}

enum dwarves_scope_kind dwarves_scope_kind(const struct dwarves_scope *scope)
{
	static const enum dwarves_scope_kind kinds[] = {
		[SCOPE_NAMESPACE] = DWARVES_SCOPE_NAMESPACE,
		[SCOPE_INLINE_NAMESPACE] = DWARVES_SCOPE_INLINE_NAMESPACE,
		[SCOPE_TYPE] = DWARVES_SCOPE_TYPE,
		[SCOPE_FUNCTION] = DWARVES_SCOPE_FUNCTION,
	};

	return scope_is_anonymous_namespace(scope_of(scope)) ? DWARVES_SCOPE_ANONYMOUS_NAMESPACE
							     : kinds[scope_of(scope)->kind];
}

const char *dwarves_scope_name(const struct dwarves_scope *scope)
{
	return scope_of(scope)->name;
}

static const struct class_item *item_of(const struct dwarves_class_item *item)
{
	return (const struct class_item *)item;
}

const struct dwarves_class_item *dwarves_type_next_item(const struct dwarves_type *type,
							const struct dwarves_class_item *previous)
{
	const struct class_item *first = type->listing ? type->listing->items : NULL;

	return (const struct dwarves_class_item *)(previous ? item_of(previous)->next : first);
}

size_t dwarves_type_item_count(const struct dwarves_type *type)
{
	size_t count = 0;

	for (const struct dwarves_class_item *item = NULL; (item = dwarves_type_next_item(type, item));)
		count++;
	return count;
}

const char *dwarves_class_item_name(const struct dwarves_class_item *item)
{
	return item_of(item)->name;
}

const struct dwarves_type *dwarves_class_item_type(const struct dwarves_class_item *item)
{
	return item_of(item)->type;
}

unsigned dwarves_class_item_flags(const struct dwarves_class_item *item)
{
	static const struct flag_pair pairs[] = {
		{ .own = ITEM_VIRTUAL, .public = DWARVES_ITEM_VIRTUAL },
		{ .own = ITEM_PURE, .public = DWARVES_ITEM_PURE },
		{ .own = ITEM_DEFAULTED, .public = DWARVES_ITEM_DEFAULTED },
		{ .own = ITEM_DELETED, .public = DWARVES_ITEM_DELETED },
		{ .own = ITEM_ARTIFICIAL, .public = DWARVES_ITEM_ARTIFICIAL },
	};
	const struct class_item *own = item_of(item);

	return public_flags(own->flags, pairs, ARRAY_SIZE(pairs)) |
	       (own->flags & ITEM_STATIC_DATA ? 0 : DWARVES_ITEM_METHOD) |
	       (class_item_is_static(own) ? DWARVES_ITEM_STATIC : 0) |
	       (own->access & DWARVES_MEMBER_PRIVATE ? DWARVES_ITEM_PRIVATE : 0) |
	       (own->access & DWARVES_MEMBER_PROTECTED ? DWARVES_ITEM_PROTECTED : 0);
}

bool dwarves_class_item_vtable_slot(const struct dwarves_class_item *item, uint64_t *slot)
{
	if (!(item_of(item)->flags & ITEM_HAS_SLOT))
		return false;
	*slot = item_of(item)->vtable_slot;
	return true;
}

const char *dwarves_member_role(const struct dwarves_member *member)
{
	return member_role((const struct member *)member);
}

uint64_t dwarves_member_offset(const struct dwarves_member *member)
{
	return member_byte_offset((const struct member *)member);
}

uint64_t dwarves_member_size(const struct dwarves_member *member)
{
	return member_byte_size((const struct member *)member);
}
