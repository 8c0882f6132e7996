/* Translating the types of the model into those that C can spell. Equal translations are one object. */
#include <dwarf.h>

#include "base/hash.h"
#include "print/c/source.h"

/* What tells two translations apart. Hashed whole: no padding. */
struct c_key {
	const void *origin, *target;
	uint64_t detail, kind;
};

static uint64_t hash_of(struct c_key key)
{
	return hash_bytes(&key, sizeof(key)).low;
}

static struct c_type *fail(struct c_source *source)
{
	c_out_of_memory(source);
	source->failure = (struct c_type){ .refusal = "", .is_unspeakable = true, .layout = C_DONE };
	source->failure.source = &source->failure.spelled;
	return &source->failure;
}

/* The translation with this @key. If *@is_new, it has only the kind, name and size of @type so far. */
static struct c_type *intern(struct c_source *source, struct c_key key, const struct dwarves_type *type,
			     bool *is_new)
{
	struct c_type *found = map_get(&source->interned, hash_of(key));

	*is_new = false;
	if (found)
		return found;
	found = arena_zalloc(&source->arena, sizeof(*found));
	if (!found || !map_put(&source->interned, hash_of(key), found))
		return fail(source);
	found->source = type;
	found->spelled.notes = type->notes & NOTE_CLANG;
	found->spelled.key = (struct type_key){
		.machine = type->key.machine,
		.name = type->key.name,
		.size = type->key.size,
		.kind = type->key.kind == DWARVES_CLASS ? DWARVES_STRUCT : type->key.kind,
		.encoding = type->key.encoding,
	};
	*is_new = true;
	return found;
}

static struct c_type *silence(struct c_type *type, const char *refusal)
{
	type->refusal = refusal;
	type->is_unspeakable = refusal != NULL;
	return type;
}

static struct c_type *refuse(struct c_source *source, const struct dwarves_type *type, const char *reason)
{
	bool is_new;
	struct c_type *refused = intern(source, (struct c_key){ type, reason }, type, &is_new);

	if (is_new && (type->key.name || kind_is_tagged(type->key.kind)))
		return silence(refused, c_format(source, "%s %s", c_describe(source, type), reason));
	return is_new ? silence(refused, c_format(source, "it %s", reason)) : refused;
}

static struct c_type *translate_void(struct c_source *source, const struct dwarves_type *any)
{
	bool is_new;
	struct c_type *type = intern(source, (struct c_key){ 0 }, any, &is_new);

	if (is_new) {
		type->spelled.key = (struct type_key){ .machine = any->key.machine, .kind = DWARVES_VOID };
		type->source = &type->spelled;
	}
	return type;
}

/* Also an enum without constants, which C does not have, as the integer that it is. */
static struct c_type *translate_base(struct c_source *source, const struct dwarves_type *type)
{
	struct type_key key = { .machine = type->key.machine, .size = type->key.size, .kind = DWARVES_BASE };
	bool is_new, is_base = type->key.kind == DWARVES_BASE;

	key.name = is_base ? type->key.name : NULL;
	key.encoding = is_base ? type->key.encoding : type_is_signed(type) ? DW_ATE_signed : DW_ATE_unsigned;

	const char *refusal = c_spell_base(&key);

	if (refusal)
		return refuse(source, type, refusal);

	struct c_type *base = intern(source, (struct c_key){ key.name, key.machine, key.size, DWARVES_BASE },
				     type, &is_new);

	if (is_new)
		base->spelled.key = key;
	return base;
}

static uint64_t distance(const struct dwarves_type *a, const struct dwarves_type *b)
{
	return max_u64(a->listing->sequence, b->listing->sequence) -
	       min_u64(a->listing->sequence, b->listing->sequence);
}

const struct binding *c_holder(struct c_source *source, const struct dwarves_type *type)
{
	static const struct binding nothing;
	const struct binding *holder = bindings_of(type) ?: map_get(&source->holders, (uintptr_t)type);
	const struct binding only = { .type = type, .units = type->listing ? type->listing->units : NULL };

	if (holder)
		return holder;
	holder = arena_copy(&source->arena, &only, sizeof(only));
	if (holder && map_put(&source->holders, (uintptr_t)type, holder))
		return holder;
	c_out_of_memory(source);
	return &nothing;
}

/* BTF has no units, but keeps the types of each one together. */
static const struct dwarves_type *nearest_definition(const struct dwarves_type *declaration,
						     const struct dwarves_type *holder)
{
	const struct dwarves_type *best = declaration->definitions;

	for (const struct dwarves_type *each = best; each; each = each->definitions)
		if (each->first_unit == holder->first_unit &&
		    (best->first_unit != holder->first_unit ||
		     distance(each, holder) < distance(best, holder)))
			best = each;
	return best;
}

/* What a named type means to @holder. Where the units do not tell, the first definition. */
static const struct binding *bind(struct c_source *source, const struct dwarves_type *type,
				  const struct binding *holder)
{
	const struct dwarves_type *user = holder->type;

	source->guesses += type_is_ambiguous(type) || type_depends_on_unit(type);
	if (type_is_ambiguous(type) && user && user->listing && (user->notes & NOTE_FROM_BTF))
		return c_holder(source, nearest_definition(type, user));
	if (user == type)
		return holder;
	if (binding_in(type, holder->units))
		return binding_in(type, holder->units);
	return c_holder(source,
			type_has(type, TRAIT_DECLARATION) && type->definitions ? type->definitions : type);
}

/* A struct, union or enum, with a @tag or without. Members are translated when they are needed. */
static struct c_type *translate_tagged(struct c_source *source, const struct dwarves_type *type,
				       const struct binding *holder, const char *tag)
{
	bool is_new, is_declaration = type_has(type, TRAIT_DECLARATION);
	bool is_enum = type->key.kind == DWARVES_ENUM;

	if (tag ? !c_is_identifier(tag) : is_declaration)
		return refuse(source, type, "has a name that is not a C identifier");
	if (is_enum && !type->key.enumerator_count && !type_has(type, TRAIT_SIZE_UNKNOWN))
		return translate_base(source, type);

	/* Each binding of a struct is a type of its own in C. */
	bool varies = type->key.name ? bindings_of(type) != NULL : type_depends_on_unit(type);
	struct c_key key = { .origin = type, .target = varies ? holder : NULL, .detail = tag != NULL };
	struct c_type *tagged = intern(source, key, type, &is_new);

	if (!is_new)
		return tagged;
	tagged->holder = holder;
	tagged->spelled.key.name = tag ? c_claim_name(source, C_TAGS, tag) : NULL;
	if (is_declaration) {
		tagged->refusal = c_format(source, "%s is only declared", c_describe(source, type));
	} else if (is_enum) {
		const char *reason = c_spell_enum(source, tagged);

		silence(tagged, reason ? refuse(source, type, reason)->refusal : NULL);
	} else if (!tag) {
		silence(tagged, c_complete(source, tagged));
	}
	return tagged;
}

struct c_type *c_translate_body(struct c_source *source, const struct dwarves_type *type,
				const struct binding *holder)
{
	return translate_tagged(source, type, type->key.name ? bind(source, type, holder) : holder, NULL);
}

/* A pointer, qualifier, array or typedef like @type, around @target. */
static struct c_type *wrap(struct c_source *source, const struct dwarves_type *type, struct c_type *target,
			   unsigned traits, bool *is_new)
{
	bool is_typedef = type->key.kind == DWARVES_TYPEDEF;
	uint64_t detail = is_typedef ? type->key.alignment : type->key.length;
	struct c_key key = { is_typedef ? type->key.name : NULL, target, detail,
			     type->key.kind | traits << 8 };
	struct c_type *wrapper = intern(source, key, type, is_new);

	if (*is_new) {
		wrapper->spelled.key.name = NULL;
		wrapper->spelled.key.target = &target->spelled;
		wrapper->spelled.key.length = type->key.length;
		wrapper->spelled.key.traits = traits;
	}
	return wrapper;
}

static struct c_type *translate_typedef(struct c_source *source, const struct dwarves_type *type,
					const struct binding *holder)
{
	struct c_type *target =
		c_translate(source, type->key.target, type->listing ? bind(source, type, holder) : holder);
	bool is_new;

	if (target->is_unspeakable || !c_is_identifier(type->key.name))
		return target;

	struct c_type *named = wrap(source, type, target, 0, &is_new);

	if (!is_new)
		return named;
	named->spelled.key.name = c_claim_name(source, C_ORDINARY, type->key.name);
	/* gcc repeats the alignment of a type on its typedefs. */
	if (type->key.alignment != target->source->key.alignment ||
	    !(kind_is_aggregate(target->spelled.key.kind) || target->spelled.key.kind == DWARVES_TYPEDEF))
		named->aligned = named->spelled.key.alignment = type->key.alignment;
	if (c_is_inline(target) && !target->alias && !named->aligned)
		target->alias = named;
	return named;
}

/* Only behind a pointer can an array go without a length everywhere. Elsewhere it gets the length 0. */
static struct c_type *translate_array(struct c_source *source, const struct dwarves_type *type,
				      const struct binding *holder, bool is_pointed_to)
{
	struct c_type *element = c_translate(source, type->key.target, holder);
	unsigned traits = type->key.traits & TRAIT_VECTOR;
	bool is_new;

	if (element->is_unspeakable)
		return element;
	if (is_pointed_to && type_has(type, TRAIT_NO_LENGTH | TRAIT_VARIABLE_LENGTH))
		traits = TRAIT_NO_LENGTH;
	else if (type_has(type, TRAIT_VARIABLE_LENGTH))
		return refuse(source, type, "has an array of variable length");

	struct c_type *array = wrap(source, type, element, traits, &is_new);

	return is_new ? silence(array, c_complete(source, array)) : array;
}

/* What cannot be mentioned is pointed to as void. */
static struct c_type *translate_pointer(struct c_source *source, const struct dwarves_type *type,
					const struct binding *holder)
{
	const struct dwarves_type *pointee = type->key.target;
	struct c_type *target = pointee->key.kind == DWARVES_ARRAY
					? translate_array(source, pointee, holder, true)
					: c_translate(source, pointee, holder);
	bool is_new;

	if (type->key.size != type->key.machine->pointer_size)
		return refuse(source, type, "has a pointer of an unusual size");
	if (target->is_unspeakable)
		target = translate_void(source, type);
	return wrap(source, type, target->alias ?: target, 0, &is_new);
}

static struct c_type *translate_qualifier(struct c_source *source, const struct dwarves_type *type,
					  const struct binding *holder)
{
	struct c_type *target = c_translate(source, type->key.target, holder);
	bool is_new;

	if (target->is_unspeakable)
		return target;

	struct c_type *qualified = wrap(source, type, target, 0, &is_new);

	if (is_new && type->key.kind == DWARVES_ATOMIC)
		silence(qualified, c_complete(source, qualified));
	return qualified;
}

/* A body inside a prototype would be a type of that prototype alone, so it goes by a name there. */
static struct c_type *named_for_prototype(struct c_source *source, struct c_type *type)
{
	unsigned kind = type->spelled.key.kind;
	bool is_new;

	if (type->is_unspeakable || type->spelled.key.name || kind == DWARVES_FUNCTION)
		return type;
	if (kind_is_aggregate(kind))
		return type->alias ?: translate_tagged(source, type->source, type->holder, "__anonymous");
	if (!type->spelled.key.target)
		return type;

	struct c_type *target = named_for_prototype(source, c_target(type));

	return wrap(source, type->source, target, type->spelled.key.traits, &is_new);
}

static struct c_type *translate_function(struct c_source *source, const struct dwarves_type *type,
					 const struct binding *holder)
{
	uint32_t count = type->key.field_count;
	struct field *parts = arena_zalloc(&source->arena, (count + (size_t)1) * sizeof(*parts));
	unsigned traits = type->key.traits & (TRAIT_VARIADIC | TRAIT_UNPROTOTYPED);
	bool is_new;

	if (!parts)
		return fail(source);
	for (uint32_t i = 0; i <= count; i++) {
		const struct dwarves_type *part = i < count ? type->fields[i].type : type->key.target;
		struct c_type *translated = named_for_prototype(source, c_translate(source, part, holder));

		if (translated->is_unspeakable)
			return translated;
		parts[i].type = &translated->spelled;
	}

	struct c_key key = { .detail = hash_bytes(parts, (count + (size_t)1) * sizeof(*parts)).low,
			     .kind = DWARVES_FUNCTION | traits << 8 };
	struct c_type *function = intern(source, key, type, &is_new);

	if (is_new) {
		function->spelled.key.target = parts[count].type;
		function->spelled.key.field_count = count;
		/* Before C23, an ellipsis needs a parameter before it. */
		function->spelled.key.traits = !count && traits ? TRAIT_UNPROTOTYPED : traits;
		function->spelled.fields = parts;
	}
	return function;
}

static struct c_type *translate(struct c_source *source, const struct dwarves_type *type,
				const struct binding *holder)
{
	if (type_is_named_tag(type)) {
		holder = bind(source, type, holder);
		type = holder->type ?: type;
	}
	/* A body without a name is translated for each holder, if that makes a difference. */
	source->guesses += type_depends_on_unit(type);
	if (type_has(type, TRAIT_FOREIGN | TRAIT_VARIANTS))
		return refuse(source, type,
			      type_has(type, TRAIT_RUST) ? "is a Rust type" : "is not of C or C++");
	if (kind_is_tagged(type->key.kind))
		return translate_tagged(source, type, holder, type->key.name);
	if (kind_is_qualifier(type->key.kind))
		return translate_qualifier(source, type, holder);
	switch (type->key.kind) {
	case DWARVES_VOID:
		return translate_void(source, type);
	case DWARVES_BASE:
		return translate_base(source, type);
	case DWARVES_POINTER:
		return translate_pointer(source, type, holder);
	case DWARVES_TYPEDEF:
		return translate_typedef(source, type, holder);
	case DWARVES_ARRAY:
		return translate_array(source, type, holder, false);
	case DWARVES_FUNCTION:
		return translate_function(source, type, holder);
	case DWARVES_REFERENCE:
	case DWARVES_RVALUE_REFERENCE:
		return refuse(source, type, "has a C++ reference");
	case DWARVES_MEMBER_POINTER:
		return refuse(source, type, "has a C++ pointer to a member");
	default:
		return refuse(source, type, "is of a kind that C does not have");
	}
}

struct c_type *c_translate(struct c_source *source, const struct dwarves_type *type,
			   const struct binding *holder)
{
	uint64_t key_here = hash_of((struct c_key){ type, holder }), guesses = source->guesses;
	struct c_type *translated = map_get(&source->translations, (uintptr_t)type);

	if (translated)
		return translated;
	if ((translated = map_get(&source->translations, key_here))) {
		source->guesses++;
		return translated;
	}
	if (source->printer.out.failure)
		return fail(source);
	if (source->depth > TYPE_DEPTH_LIMIT)
		return refuse(source, type, "is nested too deeply");
	source->depth++;
	translated = translate(source, type, holder);
	source->depth--;
	/* Only a translation that had to choose between definitions depends on its holder. */
	if (!map_put(&source->translations, guesses == source->guesses ? (uintptr_t)type : key_here,
		     translated))
		return fail(source);
	return translated;
}
