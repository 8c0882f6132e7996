#include "model/sameness.h"

#include "base/hash.h"

/* How a type is reached. Small enough to lie above an address in a key of `known`. */
struct path {
	enum sameness_level level;
	bool by_value;	     /* no pointer or function lies on the way */
	unsigned qualifiers; /* those that were passed since the last pointer, as 1 << (kind - DWARVES_CONST)
			      */
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
	const uint64_t both[] = { hash, value };

	return hash_bytes(both, sizeof(both)).low;
}

static uint64_t recall(const struct sameness *sameness, uint64_t key)
{
	const uint64_t *hash = map_get(&sameness->known, key);

	return hash ? *hash : 0;
}

static uint64_t remember(struct sameness *sameness, uint64_t key, uint64_t hash)
{
	const uint64_t *copy = arena_copy(&sameness->spellings.arena, &hash, sizeof(hash));

	sameness->out_of_memory |= !copy || !map_put(&sameness->known, key, copy);
	return hash;
}

static uint64_t hash_name(struct sameness *sameness, const char *name)
{
	uint64_t key = (uintptr_t)name;

	if (!sameness->respells || !name)
		return key;
	return recall(sameness, key) ?: remember(sameness, key, spelling_key(&sameness->spellings, name));
}

static uint64_t hash_scope(struct sameness *sameness, const struct scope *scope)
{
	uint64_t hash = 0;

	if (!sameness->respells)
		return (uintptr_t)scope;
	for (; scope; scope = scope->parent)
		hash = mix(hash, hash_name(sameness, scope->name));
	return hash;
}

static uint64_t hash_full_name(struct sameness *sameness, const struct type_key *key)
{
	/* C++ lets a class be declared with either keyword. */
	unsigned kind = key->kind == DWARVES_CLASS ? DWARVES_STRUCT : key->kind;
	const uint64_t parts[] = { (uintptr_t)key->machine, kind, key->traits & TRAITS_OF_NAME,
				   hash_name(sameness, key->name), hash_scope(sameness, key->scope) };

	return hash_bytes(parts, sizeof(parts)).low;
}

uint64_t sameness_of_name(struct sameness *sameness, const struct dwarves_type *type)
{
	return hash_full_name(sameness, &type->key) +
	       (kind_is_tagged(type->key.kind) ? type->key.site.where : 0);
}

static uint64_t hash_type(struct sameness *sameness, const struct dwarves_type *type, struct path path);

static uint64_t hash_fields(struct sameness *sameness, const struct dwarves_type *type,
			    enum sameness_level level)
{
	bool is_loose = level == SAME_ACROSS_COMPILERS;
	struct path path = { .level = level, .by_value = kind_is_aggregate(type->key.kind) };
	uint64_t hash = 0;

	for (uint32_t i = 0; i < type->key.field_count; i++) {
		const struct field *field = &type->fields[i];
		/* g++ has `int (**_vptr.A)(...)` and clang++ `int (**_vptr$A)()`. */
		bool is_vtable_pointer = field->flags & DWARVES_MEMBER_VTABLE_POINTER;
		/* Only g++ keeps the const of `void f(const int)`. */
		const struct dwarves_type *held =
			is_loose && !path.by_value ? type_unqualified(field->type) : field->type;
		const uint64_t parts[] = {
			hash,
			is_vtable_pointer ? 0 : (uintptr_t)field->name,
			is_vtable_pointer ? 0 : hash_type(sameness, held, path),
			field->bit_offset,
			(uint64_t)field->bit_size << 16 | field->flags,
			is_loose ? 0 : field->alignment,
		};

		hash = hash_bytes(parts, sizeof(parts)).low;
	}
	for (uint32_t i = 0; i < type->key.enumerator_count; i++)
		hash = mix(mix(hash, (uintptr_t)type->enumerators[i].name), type->enumerators[i].value);
	return hash;
}

static uint64_t hash_typedef(struct sameness *sameness, const struct dwarves_type *type, struct path path)
{
	const struct dwarves_type *target = type->key.target, *body = type_unqualified(target);
	uint64_t name = hash_full_name(sameness, &type->key);

	if (path.level == SAME_ACROSS_COMPILERS) {
		/* Behind a pointer, clang++ only declares a struct that has no name but the typedef's. */
		bool lends_name = kind_is_tagged(body->key.kind) && !body->key.name;

		return lends_name && !path.by_value ? mix(name, path.qualifiers)
						    : hash_type(sameness, target, path);
	}
	if (path.level == SAME_TEXT && !path.by_value)
		return mix(name, path.qualifiers);
	if (path.level == SAME_TEXT)
		target = type_strip(target);
	return mix(mix(name, hash_fields(sameness, type, path.level) + type->key.alignment),
		   hash_type(sameness, target, path));
}

/* What a key says beside its name, its target and its fields. */
static uint64_t hash_details(const struct dwarves_type *type, enum sameness_level level)
{
	const struct type_key *key = &type->key;
	bool is_loose = level == SAME_ACROSS_COMPILERS;
	uint64_t length = key->length;

	/* A class in a header's anonymous namespace is another one in each unit, but reads the same in all.
	 */
	if (level == SAME_TEXT && type_has(type, TRAIT_PER_UNIT))
		length = (uint64_t)key->site.methods << 1 | !(type->notes & NOTE_NOT_POD);

	const uint64_t parts[] = {
		key->kind == DWARVES_FUNCTION ? 0 : key->size,
		length,
		is_loose ? key->traits & ~TRAIT_NO_LENGTH : key->traits,
		is_loose ? 0 : (uint64_t)key->alignment << 8 | key->kind,
		is_loose && key->kind != DWARVES_FUNCTION ? 0 : key->encoding,
	};

	return hash_bytes(parts, sizeof(parts)).low;
}

static uint64_t hash_new_type(struct sameness *sameness, const struct dwarves_type *type, struct path path)
{
	enum dwarves_kind kind = type->key.kind;
	struct path inner = { .level = path.level, .by_value = kind == DWARVES_ENUM };
	const struct dwarves_type *target = type->key.target;

	if (kind == DWARVES_TYPEDEF)
		return hash_typedef(sameness, type, path);
	/* Compilers put qualifiers in any order, and on an array, its elements, or both. */
	if (kind_is_qualifier(kind)) {
		path.qualifiers |= 1U << (kind - DWARVES_CONST);
		return hash_type(sameness, target, path);
	}
	if (kind == DWARVES_ARRAY)
		inner = path;
	if (kind == DWARVES_ARRAY || kind == DWARVES_REFERENCE || kind == DWARVES_RVALUE_REFERENCE)
		path.qualifiers = 0;
	if (kind == DWARVES_ENUM && path.level == SAME_ACROSS_COMPILERS)
		target = NULL;

	const uint64_t parts[] = {
		hash_full_name(sameness, &type->key),
		hash_details(type, path.level),
		path.qualifiers,
		target ? hash_type(sameness, target, inner) : 0,
		hash_fields(sameness, type, path.level),
	};

	return hash_bytes(parts, sizeof(parts)).low;
}

static uint64_t hash_type(struct sameness *sameness, const struct dwarves_type *type, struct path path)
{
	uint64_t how = path.qualifiers << 3 | path.level << 1 | path.by_value;
	uint64_t key = (uint64_t)(uintptr_t)type + (how << 57);

	/* Without its memory this would take exponential time. */
	if (sameness->out_of_memory)
		return 0;
	return recall(sameness, key) ?: remember(sameness, key, hash_new_type(sameness, type, path));
}

uint64_t sameness_of(struct sameness *sameness, const struct dwarves_type *type, enum sameness_level level)
{
	const struct path path = { .level = level, .by_value = true };
	uint64_t hash = hash_type(sameness, type, path);

	if (type->key.kind != DWARVES_TYPEDEF)
		return hash;
	/* A typedef that is shown itself shows both its name and its target. */
	return mix(mix(hash, hash_full_name(sameness, &type->key)),
		   hash_type(sameness, type->key.target, path));
}

uint64_t sameness_of_item(struct sameness *sameness, const struct class_item *item)
{
	uint64_t name = mix(hash_name(sameness, item->name), item->flags & ITEM_REFERENCE_QUALIFIERS);

	/* g++ gives destructors, and some constructors, parameters of its own. A class has one destructor. */
	if (item->name[0] == '~')
		return name;
	return mix(name, hash_type(sameness, item->type, (struct path){ .level = SAME_ACROSS_COMPILERS }));
}

/* Record @type under @key, unless another type is there: that is returned. */
static const struct dwarves_type *claim(struct sameness *sameness, struct map *firsts, uint64_t key,
					const struct dwarves_type *type)
{
	const struct dwarves_type *first = map_get(firsts, key);

	if (!first && !map_put(firsts, key, type))
		sameness->out_of_memory = true;
	return first == type ? NULL : first;
}

void sameness_link_alike(struct sameness *sameness, struct dwarves_model *model)
{
	struct map firsts = { 0 };

	/* Notes have changed since then. */
	map_free(&sameness->known);
	for (size_t i = 0; i < model->listed.count; i++) {
		struct dwarves_type *type = model->listed.items[i];

		if (!type->key.name)
			continue;

		/* Most types are alone with their name and size, and need not be hashed in full. */
		const struct dwarves_type *rival =
			claim(sameness, &firsts, hash_full_name(sameness, &type->key) + type->key.size, type);

		if (rival) {
			claim(sameness, &firsts, sameness_of(sameness, rival, SAME_TEXT), rival);
			type->listing->first_alike =
				claim(sameness, &firsts, sameness_of(sameness, type, SAME_TEXT), type);
		}
	}
	map_free(&firsts);
}

bool sameness_start(struct sameness *sameness, const struct dwarves_model *model)
{
	*sameness = (struct sameness){ .respells = model_has_several_compilers(model) };
	return !sameness->respells || spellings_start(&sameness->spellings, model);
}

bool sameness_finish(struct sameness *sameness)
{
	bool sound = !sameness->out_of_memory && !spellings_failed(&sameness->spellings);

	map_free(&sameness->known);
	spellings_free(&sameness->spellings);
	return sound;
}
