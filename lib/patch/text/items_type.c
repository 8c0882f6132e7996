/* Whether a declaration still spells the type in the debug info, as far as that shows without macros. */
#include "model/names.h"
#include "patch/text/items.h"

/* The words that decide the size of a base type, as a sum in which each has a digit of its own. */
static unsigned weight_of(const struct token *word)
{
	static const char *const words[] = { "long",   "short",	     "char",	"float",
					     "double", "bool _Bool", "__int128" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (token_among(word, words[i]))
			return 1U << 2 * i;
	return 0;
}

static bool spells_base_type(struct pool *pool, const struct item *item, const char *name)
{
	token_vector words = tokenize(pool, name);
	unsigned difference = 0;
	bool has_keyword = item_find(item, "int signed unsigned");

	for (size_t i = 0; i < words.count; i++)
		difference += weight_of(&words.items[i]);
	for (const struct token *at = item->first; at < item->last; at = item_next(item, at)) {
		difference -= weight_of(at);
		has_keyword |= weight_of(at) != 0;
	}
	return has_keyword && !difference;
}

/* Compilers leave some typedefs out, so any name of a type that is laid out the same will do. */
static bool names_type(struct pool *pool, const struct item *item, const struct token *name,
		       const struct dwarves_type *type, const struct dwarves_model *model)
{
	const char *own = type->key.name;
	bool found = own && item_mentions(item, &(struct token){ own, strchrnul(own, '<') });

	for (const struct token *at = item->first; at < name && !found; at = item_next(item, at)) {
		const char *word = pool_text(pool, at->start, at->end - at->start);

		for (const struct dwarves_type *other = NULL;
		     at->kind == TOKEN_WORD && !found && (other = names_find(model, word, other));)
			found = other->key.kind != DWARVES_BASE && other->key.size == type->key.size &&
				other->alignment == type->alignment;
	}
	return found;
}

/* True too if @number is not a plain number that ends at one of @closers. */
static bool may_equal(const struct token *number, const char *closers, uint64_t value)
{
	char *end;
	uint64_t written = strtoull(number->start, &end, 0);

	return number->kind != TOKEN_LITERAL || end != number->end || !token_among(number + 1, closers) ||
	       written == value;
}

static bool has_width(const struct item *item, const struct token *name, const struct dwarves_member *member)
{
	const struct token *colon = item_find(&(struct item){ .first = name, .last = item->last }, ": =");

	/* clang describes a bit-field that fills its type as a plain member. */
	return colon && token_is(colon, ":") ? may_equal(colon + 1, "; =", member->bit_size)
					     : !(member->flags & DWARVES_MEMBER_BITFIELD);
}

bool item_has_type(struct pool *pool, const struct item *item, const struct token *name,
		   const struct dwarves_member *member, const struct dwarves_model *model)
{
	const struct dwarves_type *type = member->type;

	if (!has_width(item, name, member))
		return false;
	for (const struct token *at = name + 1; token_is(at, "[") && !token_is(at + 1, "[");
	     at = closing_bracket(at) + 1) {
		const struct dwarves_type *array = type_strip(type);

		if (array->key.kind != DWARVES_ARRAY)
			return false;
		type = array->key.target;
		if (type->key.size && !may_equal(at + 1, "]", array->key.size / type->key.size))
			return false;
	}
	type = type_unqualified(type);

	/* What a pointer points to has no say in the layout. */
	const struct item specifiers = { .first = item->first, .last = name };
	enum dwarves_kind kind = type_strip(type)->key.kind;

	if (item_find(&specifiers, "(") && !token_is(name - 1, "*"))
		return true;
	if (token_is(name - 1, "*") || item_find(&specifiers, "* &"))
		return kind >= DWARVES_POINTER && kind <= DWARVES_MEMBER_POINTER;
	if (item_find(&specifiers, "{"))
		return type->key.kind >= DWARVES_STRUCT;
	if (type->key.kind == DWARVES_ARRAY && item_find(item, "__attribute__")) /* a vector */
		return true;
	return (type->key.kind == DWARVES_BASE &&
		spells_base_type(pool, &specifiers, type->key.name ?: "")) ||
	       (names_type(pool, &specifiers, name, type, model) &&
		(type->key.kind != DWARVES_BASE || !item_find(&specifiers, "int long short char double")));
}
