#include "model/short_names.h"

/* Names change only when all are worked out, so that none depends on the order of the work. */
struct renaming {
	const char **name;
	const char *shortened;
};

struct shortener {
	struct dwarves_model *model;
	struct spellings *spellings;
	struct out text;
	struct map seen; /* scopes */
	VECTOR(struct scope *) scopes;
	VECTOR(struct renaming) renamings;
};

/* A class that leaves some of its template arguments to their defaults. */
struct instance {
	const struct dwarves_type *type;
	size_t length; /* of its qualified name */
};

static struct words qualified(struct shortener *shortener, const struct scope *scope, const char *name)
{
	shortener->text.length = 0;
	out_qualified_name(&shortener->text,
			   &(struct dwarves_type){ .key = { .name = name, .scope = scope } });
	return words_of(out_peek(&shortener->text));
}

static bool collect_scopes(struct shortener *shortener, const struct scope *scope)
{
	for (; scope && !map_get(&shortener->seen, (uintptr_t)scope); scope = scope->parent) {
		bool is_inline =
			scope->kind == SCOPE_INLINE_NAMESPACE && !scope_is_anonymous_namespace(scope);

		if (!map_put(&shortener->seen, (uintptr_t)scope, scope) ||
		    !vector_push(&shortener->scopes, (struct scope *)scope) ||
		    (is_inline && !spellings_learn_inline_namespace(shortener->spellings, scope)))
			return false;
	}
	return true;
}

static int compare_instances(const void *left, const void *right)
{
	const struct instance *a = left, *b = right;

	return COMPARE(a->length, b->length) ?: COMPARE(a->type->given_arguments, b->type->given_arguments);
}

/* A name is learnt as its arguments are spelled, and so after them. They are shorter. */
static bool learn(struct shortener *shortener)
{
	const type_list *all = &shortener->model->all;
	VECTOR(struct instance) instances = { 0 };
	bool sound = true;

	for (size_t i = 0; sound && i < all->count; i++) {
		const struct dwarves_type *type = all->items[i];

		if (type->notes & NOTE_CXX)
			sound = collect_scopes(shortener, type->key.scope);
		if (sound && type->given_arguments) {
			size_t length = words_length(qualified(shortener, type->key.scope, type->key.name));

			sound = vector_push(&instances, (struct instance){ .type = type, .length = length });
		}
	}
	vector_sort(&instances, compare_instances);
	for (size_t i = 0; sound && i < instances.count; i++) {
		const struct dwarves_type *type = instances.items[i].type;

		sound = spellings_learn_defaults(shortener->spellings,
						 qualified(shortener, type->key.scope, type->key.name),
						 type->given_arguments - 1);
	}
	vector_free(&instances);
	return sound;
}

static bool shorten(struct shortener *shortener, const struct scope *scope, const char **name)
{
	if (!*name || !(name_flags(*name) & NAME_HAS_ARGUMENTS))
		return true;

	struct words last = cxx_name_last_part(
		words_of(spelling_of(shortener->spellings, qualified(shortener, scope, *name))));
	const char *shortened = model_string(shortener->model, last.start, words_length(last));

	return shortened &&
	       vector_push(&shortener->renamings, (struct renaming){ .name = name, .shortened = shortened });
}

static bool shorten_type(struct shortener *shortener, struct dwarves_type *type)
{
	if (!(type->notes & NOTE_CXX))
		return true;
	for (struct class_item *item = type->listing ? type->listing->items : NULL; item; item = item->next)
		if (!shorten(shortener, NULL, &item->name))
			return false;
	return shorten(shortener, type->key.scope, &type->key.name);
}

static const struct scope *without_inline(const struct shortener *shortener, const struct scope *scope)
{
	while (scope && spellings_leave_out_scope(shortener->spellings, scope))
		scope = scope->parent;
	return scope;
}

static bool shorten_all(struct shortener *shortener)
{
	const type_list *all = &shortener->model->all;

	for (size_t i = 0; i < all->count; i++)
		if (!shorten_type(shortener, all->items[i]))
			return false;
	for (size_t i = 0; i < shortener->scopes.count; i++) {
		struct scope *scope = shortener->scopes.items[i];

		if (scope->kind == SCOPE_TYPE && !shorten(shortener, scope->parent, &scope->name))
			return false;
	}
	if (shortener->text.failure || spellings_failed(shortener->spellings))
		return false;
	for (size_t i = 0; i < shortener->renamings.count; i++)
		*shortener->renamings.items[i].name = shortener->renamings.items[i].shortened;
	for (size_t i = 0; i < all->count; i++)
		if (all->items[i]->notes & NOTE_CXX)
			all->items[i]->key.scope = without_inline(shortener, all->items[i]->key.scope);
	for (size_t i = 0; i < shortener->scopes.count; i++)
		shortener->scopes.items[i]->parent =
			without_inline(shortener, shortener->scopes.items[i]->parent);
	return true;
}

bool short_names_apply(struct dwarves_model *model)
{
	struct shortener shortener = { .model = model, .spellings = calloc(1, sizeof(struct spellings)) };

	if (!shortener.spellings)
		return false;
	model->short_names = shortener.spellings;
	shortener.spellings->for_people = true;

	bool sound = learn(&shortener) && shorten_all(&shortener);

	error_free(out_finish(&shortener.text));
	map_free(&shortener.seen);
	vector_free(&shortener.scopes);
	vector_free(&shortener.renamings);
	return sound;
}
