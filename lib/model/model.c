#include "model/model.h"

#include <string.h>

#include "arch/arch.h"
#include "base/hash.h"

#include "model/binding.h"
#include "model/name_index.h"
#include "model/program.h"
#include "model/spelling.h"

struct interned_string {
	struct identity identity;
	uint8_t flags; /* enum name_flag; name_flags() finds it just before the text */
	char text[];
};

struct dwarves_model *model_new(void)
{
	struct dwarves_model *model = calloc(1, sizeof(*model));

	if (model)
		model->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	return model;
}

void model_free(struct dwarves_model *model)
{
	if (!model)
		return;
	for (size_t i = 0; i < model->problems.count; i++)
		error_free(model->problems.items[i].error);
	for (size_t i = 0; i < model->remarks.count; i++)
		error_free(model->remarks.items[i]);
	vector_free(&model->remarks);
	vector_free(&model->lost);
	bindings_free(model);
	if (model->short_names)
		spellings_free(model->short_names);
	free(model->short_names);
	name_index_free(model->name_index);
	program_free(model->program);
	vector_free(&model->problems);
	vector_free(&model->units);
	vector_free(&model->listed);
	vector_free(&model->all);
	map_free(&model->names);
	shared_set_free(&model->strings);
	shared_set_free(&model->types);
	shared_set_free(&model->others);
	arena_free(&model->arena);
	pthread_mutex_destroy(&model->lock);
	free(model);
}

struct identity identity_of(const void *content, size_t size, uint64_t seed)
{
	XXH128_hash_t value = XXH3_128bits_withSeed(content, size, seed);

	return (struct identity){ value.low64, value.high64 };
}

/* Seeds that keep the kinds of object in `others` apart. */
enum {
	SEED_MACHINE = 1,
	SEED_SCOPE,
	SEED_ITEM,
};

/* The object in @model->others that has the identity of @object, which is copied if there is none. */
static void *intern_other(struct dwarves_model *model, const struct identity *object, size_t size)
{
	struct identity *found = shared_set_find(&model->others, *object);

	if (found)
		return found;
	pthread_mutex_lock(&model->lock);
	found = shared_set_find(&model->others, *object);
	if (!found) {
		found = arena_copy(&model->arena, object, size);
		if (found && !shared_set_insert(&model->others, found))
			found = NULL;
	}
	pthread_mutex_unlock(&model->lock);
	return found;
}

static unsigned flags_of_name(const char *text, size_t length)
{
	const char *arguments = memchr(text, '<', length);

	if (!arguments)
		return 0;

	const char *bracket = memchr(arguments, '(', text + length - arguments);
	bool is_per_unit = bracket && memmem(bracket, text + length - bracket, ANONYMOUS_NAMESPACE,
					     strlen(ANONYMOUS_NAMESPACE));

	return NAME_HAS_ARGUMENTS | (is_per_unit ? NAME_PER_UNIT : 0);
}

static struct interned_string *add_string(struct dwarves_model *model, struct identity identity,
					  const char *text, size_t length)
{
	struct interned_string *string = shared_set_find(&model->strings, identity);

	if (string)
		return string;
	string = arena_alloc(&model->arena, offsetof(struct interned_string, text) + length + 1);
	if (!string)
		return NULL;
	string->identity = identity;
	string->flags = flags_of_name(text, length);
	memcpy(string->text, text, length);
	string->text[length] = '\0';
	return shared_set_insert(&model->strings, &string->identity) ? string : NULL;
}

const char *model_string(struct dwarves_model *model, const char *text, size_t length)
{
	struct identity identity = hash_bytes(text, length);
	struct interned_string *string = shared_set_find(&model->strings, identity);

	if (unlikely(!string)) {
		pthread_mutex_lock(&model->lock);
		string = add_string(model, identity, text, length);
		pthread_mutex_unlock(&model->lock);
	}
	return string ? string->text : NULL;
}

const struct machine *model_machine(struct dwarves_model *model, uint16_t elf_machine, uint8_t pointer_size,
				    bool big_endian)
{
	const uint32_t content[] = { elf_machine, pointer_size, big_endian };
	struct machine machine = {
		.identity = identity_of(content, sizeof(content), SEED_MACHINE),
		.arch = arch_of(elf_machine),
		.elf_machine = elf_machine,
		.pointer_size = pointer_size,
		.big_endian = big_endian,
	};

	return intern_other(model, &machine.identity, sizeof(machine));
}

const struct scope *model_scope(struct dwarves_model *model, const struct scope *parent, const char *name,
				enum scope_kind kind)
{
	const uintptr_t content[] = { (uintptr_t)parent, (uintptr_t)name, kind };
	struct scope scope = {
		.identity = identity_of(content, sizeof(content), SEED_SCOPE),
		.parent = parent,
		.name = name,
		.kind = kind,
		.depth = parent ? parent->depth + 1 : 1,
		.is_local = kind == SCOPE_FUNCTION || (parent && parent->is_local),
		.is_private = (kind == SCOPE_INLINE_NAMESPACE && strcmp(name, ANONYMOUS_NAMESPACE) == 0) ||
			      (parent && parent->is_private),
		.is_per_unit = (name_flags(name) & NAME_PER_UNIT) || (parent && parent->is_per_unit),
	};

	return intern_other(model, &scope.identity, sizeof(scope));
}

static ALWAYS_INLINE struct identity type_identity(const struct type_key *key, const struct field *fields,
						   const struct dwarves_enumerator *enumerators)
{
	struct identity parts[3] = { hash_bytes(key, sizeof(*key)) };

	if (!key->field_count && !key->enumerator_count)
		return parts[0];
	if (key->field_count)
		parts[1] = hash_bytes(fields, key->field_count * sizeof(*fields));
	if (key->enumerator_count)
		parts[2] = hash_bytes(enumerators, key->enumerator_count * sizeof(*enumerators));
	return hash_bytes(parts, sizeof(parts));
}

static void take_in(struct dwarves_type *type, const struct dwarves_type *part, bool by_value)
{
	type->depth = max_u64(type->depth, min_u64(part->depth + 1, UINT16_MAX));
	if (by_value)
		type->notes |= __atomic_load_n(&part->notes, __ATOMIC_RELAXED) & NOTE_HOLDS_DECLARATION;
}

static struct dwarves_type *add_type(struct dwarves_model *model, struct identity identity,
				     const struct type_key *key, const struct field *fields,
				     const struct dwarves_enumerator *enumerators)
{
	struct dwarves_type *type = shared_set_find(&model->types, identity);

	if (type)
		return type;
	type = arena_alloc(&model->arena, sizeof(*type));
	if (!type)
		return NULL;
	*type = (struct dwarves_type){
		.identity = identity,
		.key = *key,
		.notes = key->traits & TRAIT_DECLARATION ? NOTE_HOLDS_DECLARATION : 0,
		.fields = arena_copy(&model->arena, fields, key->field_count * sizeof(*fields)),
		.enumerators =
			arena_copy(&model->arena, enumerators, key->enumerator_count * sizeof(*enumerators)),
	};
	if (key->target)
		take_in(type, key->target, kind_wraps_target(key->kind));
	for (uint32_t i = 0; i < key->field_count; i++)
		take_in(type, fields[i].type, kind_is_aggregate(key->kind));
	if (!type->fields || !type->enumerators || !vector_push(&model->all, type))
		return NULL;
	return shared_set_insert(&model->types, &type->identity) ? type : NULL;
}

struct dwarves_type *model_type(struct dwarves_model *model, const struct type_key *key,
				const struct field *fields, const struct dwarves_enumerator *enumerators)
{
	struct identity identity = type_identity(key, fields, enumerators);
	struct dwarves_type *type = shared_set_find(&model->types, identity);

	if (unlikely(!type)) {
		pthread_mutex_lock(&model->lock);
		type = add_type(model, identity, key, fields, enumerators);
		pthread_mutex_unlock(&model->lock);
	}
	return type;
}

struct type_key declaration_key(const struct type_key *key)
{
	return (struct type_key){
		.machine = key->machine,
		.name = key->name,
		.scope = key->scope,
		.site = { .where = key->site.where },
		/* C++ lets a class be declared with either keyword. */
		.kind = key->kind == DWARVES_CLASS ? DWARVES_STRUCT : key->kind,
		.traits = (key->traits & TRAITS_OF_NAME) | TRAIT_DECLARATION | TRAIT_SIZE_UNKNOWN,
	};
}

struct dwarves_type *model_lookup(const struct dwarves_model *model, const struct type_key *key)
{
	return shared_set_find(&model->types, hash_bytes(key, sizeof(*key)));
}

static bool comes_before(struct rank a, struct rank b)
{
	return rank_compare(a, b) < 0;
}

bool model_list(struct dwarves_model *model, struct dwarves_type *type, struct rank rank,
		const struct dwarves_position *position)
{
	pthread_mutex_lock(&model->lock);
	if (!type->listing)
		type->listing = arena_zalloc(&model->arena, sizeof(*type->listing));

	struct listing *listing = type->listing;

	if (listing &&
	    (!type->first_unit || comes_before(rank, (struct rank){ type->first_unit, listing->sequence }))) {
		listing->position = *position;
		listing->sequence = rank.sequence;
		__atomic_store_n(&type->first_unit, rank.unit, __ATOMIC_RELAXED);
	}
	pthread_mutex_unlock(&model->lock);
	return listing;
}

static bool add_item(struct dwarves_model *model, struct dwarves_type *holder, struct identity identity,
		     const struct class_item *item)
{
	struct class_item *kept = shared_set_find(&model->others, identity);

	if (!kept) {
		kept = arena_copy(&model->arena, item, sizeof(*item));
		if (!kept)
			return false;
		kept->identity = identity;
		kept->next = holder->listing->items;
		holder->listing->items = kept;
		return shared_set_insert(&model->others, &kept->identity);
	}
	if (comes_before(item->rank, kept->rank)) {
		__atomic_store_n(&kept->rank.unit, item->rank.unit, __ATOMIC_RELAXED);
		kept->rank.sequence = item->rank.sequence;
		kept->fields_before = item->fields_before;
		kept->vtable_slot = item->vtable_slot;
		kept->flags = item->flags;
		kept->access = item->access;
	}
	return true;
}

bool model_add_item(struct dwarves_model *model, struct dwarves_type *holder, const struct class_item *item)
{
	const void *content[] = { holder, item->name, item->type };
	struct identity identity =
		identity_of(content, sizeof(content),
			    SEED_ITEM + ((uint64_t)(item->flags & ITEM_REFERENCE_QUALIFIERS) << 32));
	const struct class_item *kept = shared_set_find(&model->others, identity);

	if (kept && __atomic_load_n(&kept->rank.unit, __ATOMIC_RELAXED) < item->rank.unit)
		return true;
	pthread_mutex_lock(&model->lock);

	bool added = add_item(model, holder, identity, item);

	pthread_mutex_unlock(&model->lock);
	return added;
}

bool model_add_unit(struct dwarves_model *model, struct dwarves_unit unit, uint64_t rank,
		    const type_list *types)
{
	pthread_mutex_lock(&model->lock);
	unit.types = arena_copy(&model->arena, types->items, types->count * sizeof(void *));
	unit.type_count = types->count;

	bool added = unit.types && vector_push(&model->units, (struct unit_record){ unit, rank });

	pthread_mutex_unlock(&model->lock);
	return added;
}

bool model_add_problem(struct dwarves_model *model, struct dwarves_error *error, uint64_t rank)
{
	pthread_mutex_lock(&model->lock);

	bool added = vector_push(&model->problems, (struct problem){ error, rank });

	pthread_mutex_unlock(&model->lock);
	if (!added)
		error_free(error);
	return added;
}

bool model_add_lost_type(struct dwarves_model *model, const struct lost_type *lost)
{
	pthread_mutex_lock(&model->lock);

	bool added = vector_push(&model->lost, *lost);

	pthread_mutex_unlock(&model->lock);
	return added;
}

bool model_add_remark(struct dwarves_model *model, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct dwarves_error *remark = error_format(format, arguments);
	va_end(arguments);
	if (remark->code == DWARVES_ERROR_NO_MEMORY)
		return false;
	pthread_mutex_lock(&model->lock);

	size_t count = model->remarks.count, at = count;

	while (at && strcmp(model->remarks.items[at - 1]->message, remark->message) > 0)
		at--;

	bool is_repeat = at && strcmp(model->remarks.items[at - 1]->message, remark->message) == 0;
	bool added = !is_repeat && vector_push(&model->remarks, remark);

	if (added) {
		memmove(&model->remarks.items[at + 1], &model->remarks.items[at],
			(count - at) * sizeof(void *));
		model->remarks.items[at] = remark;
	} else {
		error_free(remark);
	}
	pthread_mutex_unlock(&model->lock);
	return added || is_repeat;
}
