/* Reducing each type to hashes, from the bottom up. */
#include "diff/differ.h"
#include "diff/parts.h"

static uint64_t scope_key(struct differ *differ, const struct scope *scope)
{
	if (!scope || differ->has_btf)
		return 0;

	const uint64_t *known = map_get(&differ->scope_keys, (uintptr_t)scope);

	if (known)
		return *known;

	uint64_t key = key_mix(scope_key(differ, scope->parent), key_of_name(differ->names, scope->name));

	known = differ_scratch(differ, &key, sizeof(key));
	differ_check(differ, known && map_put(&differ->scope_keys, (uintptr_t)scope, known));
	return key;
}

/* Tags share one space of names, as in C, and typedefs have another. */
static uint64_t name_key(struct differ *differ, const struct dwarves_type *type)
{
	unsigned kind = kind_is_tagged(type->key.kind) ? DWARVES_STRUCT : type->key.kind;

	return key_mix(key_mix(kind, scope_key(differ, type->key.scope)),
		       key_of_name(differ->names, type->key.name));
}

uint64_t content_of(const struct differ *differ, const struct dwarves_type *type)
{
	const struct dwarves_type *unnamed = facts_of(differ, type)->unnamed;

	return key_mix(written_key(differ, type), unnamed ? facts_of(differ, unnamed)->fingerprint : 0);
}

uint64_t enumerator_value(const struct differ *differ, const struct dwarves_type *type,
			  const struct dwarves_enumerator *enumerator)
{
	uint64_t size = type->key.size;

	/* Older BTF does not say whether an enum is signed. */
	return differ->has_btf && size && size < 8 ? enumerator->value & ((UINT64_C(1) << 8 * size) - 1)
						   : enumerator->value;
}

static uint64_t array_spelling(const struct differ *differ, const struct dwarves_type *array)
{
	const struct dwarves_type *element = array->key.target;
	uint64_t length = array->key.length;
	unsigned traits = array->key.traits & (TRAIT_VECTOR | TRAIT_NO_LENGTH | TRAIT_VARIABLE_LENGTH);

	while (differ->has_btf && type_unqualified(element)->key.kind == DWARVES_ARRAY) {
		length *= type_unqualified(element)->key.length;
		element = type_unqualified(element)->key.target;
	}
	return key_mix(key_mix(facts_of(differ, element)->spelling, length), differ->has_btf ? 0 : traits);
}

/* The qualifiers of a parameter or a result are no part of a prototype. */
static uint64_t prototype_spelling(const struct differ *differ, const struct dwarves_type *function)
{
	uint64_t key =
		key_mix(facts_of(differ, function->key.target)->spelling, type_has(function, TRAIT_VARIADIC));

	for (uint32_t i = 0; i < function->key.field_count; i++)
		if (!parameter_is_hidden(function, i))
			key = key_mix(key, facts_of(differ, function->fields[i].type)->spelling);
	return key;
}

/* Compilers differ in the order of qualifiers, and in whether they go on an array or on its elements. */
static void describe_qualified(const struct differ *differ, const struct dwarves_type *type,
			       struct facts *facts)
{
	unsigned target = type_unqualified(type)->key.kind;
	bool is_meaningless = target == DWARVES_FUNCTION || target == DWARVES_REFERENCE ||
			      target == DWARVES_RVALUE_REFERENCE;

	*facts = *facts_of(differ, type->key.target);
	if (!is_meaningless && !(differ->has_btf && type->key.kind == DWARVES_ATOMIC))
		facts->qualifiers |= 1U << type->key.kind;
}

static void describe_derived(const struct differ *differ, const struct dwarves_type *type,
			     struct facts *facts)
{
	const struct facts *target = facts_of(differ, type->key.target);
	uint64_t key;

	facts->unnamed = target->unnamed;
	if (type->key.kind == DWARVES_ARRAY) {
		key = array_spelling(differ, type);
		facts->qualifiers = target->qualifiers;
		facts->hole_bits = target->hole_bits;
	} else if (type->key.kind == DWARVES_FUNCTION) {
		key = prototype_spelling(differ, type);
	} else {
		key = key_mix(written_key(differ, type->key.target),
			      type->key.field_count ? written_key(differ, type->fields[0].type) : 0);
	}
	facts->spelling = key_mix(key, type->key.kind);
}

static uint64_t member_fingerprint(const struct differ *differ, const struct member *member)
{
	const struct dwarves_member *info = &member->info;
	uint64_t key = key_mix(member_key(differ, member), info->bit_offset);

	key = key_mix(key_mix(key, info->bit_size), info->type->key.size);
	key = key_mix(key, member_has(member, DWARVES_MEMBER_VIRTUAL));
	if (member_has(member, DWARVES_MEMBER_VTABLE_POINTER))
		return key;
	return key_mix(key_mix(key, content_of(differ, info->type)), differ->has_btf ? 0 : info->alignment);
}

static void describe_body(const struct differ *differ, const struct dwarves_type *type, struct facts *facts)
{
	const struct layout *layout = type->layout;
	uint64_t key = key_mix(body_kind(differ, type), type->key.size);

	key = key_mix(key, differ->has_btf ? 0 : type->alignment);
	facts->hole_bits = layout ? 8 * layout->summary.hole_bytes + layout->summary.hole_bits : 0;
	for (uint32_t i = 0; layout && i < layout->count; i++) {
		const struct facts *inner = facts_of(differ, layout->members[i].info.type);

		key = key_mix(key, member_fingerprint(differ, &layout->members[i]));
		facts->hole_bits += inner->unnamed ? inner->hole_bits : 0;
	}
	for (uint32_t i = 0; i < type->key.enumerator_count; i++)
		key = key_mix(key_mix(key, key_of_name(differ->names, type->enumerators[i].name)),
			      enumerator_value(differ, type, &type->enumerators[i]));
	facts->fingerprint = key;
}

static struct facts describe(struct differ *differ, const struct dwarves_type *type)
{
	struct facts facts = { 0 };
	unsigned kind = type->key.kind;

	if (kind_is_qualifier(kind)) {
		describe_qualified(differ, type, &facts);
	} else if (kind_is_pointer(kind) || kind == DWARVES_ARRAY || kind == DWARVES_FUNCTION) {
		describe_derived(differ, type, &facts);
	} else if (kind_is_tagged(kind) && !type->key.name) {
		facts.spelling = key_mix(0, kind == DWARVES_ENUM);
		facts.unnamed = type_has(type, TRAIT_DECLARATION) ? NULL : type;
	} else {
		facts.spelling =
			name_key(differ, type) + (!differ->has_btf && type_has(type, TRAIT_REVERSED));
	}
	if (kind_is_tagged(kind))
		describe_body(differ, type, &facts);
	else if (kind == DWARVES_TYPEDEF)
		facts.fingerprint = key_mix(content_of(differ, type->key.target),
					    differ->has_btf ? 0 : type->key.alignment);
	return facts;
}

/* These come last, as a method's prototype may be made after its class. */
static void add_virtual_methods(struct differ *differ, const struct dwarves_type *type)
{
	struct facts *facts = map_get(&differ->facts, (uintptr_t)type);

	for (const struct class_item *item = first_virtual(differ, type); item; item = next_virtual(item))
		facts->fingerprint += key_mix(key_mix(method_key(differ, item), item->vtable_slot),
					      written_key(differ, item->type));
}

void facts_gather(struct differ *differ, const struct dwarves_model *model)
{
	for (size_t i = 0; i < model->all.count && !differ->failed; i++) {
		struct facts facts = describe(differ, model->all.items[i]);
		const struct facts *kept = differ_scratch(differ, &facts, sizeof(facts));

		differ_check(differ, kept && map_put(&differ->facts, (uintptr_t)model->all.items[i], kept));
	}
	for (size_t i = 0; i < model->listed.count && !differ->failed; i++)
		add_virtual_methods(differ, model->listed.items[i]);
}
