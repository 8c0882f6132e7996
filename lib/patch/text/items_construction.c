/* C++ members that must keep their order: they are built in it, and one's initializer may read another. */
#include "patch/text/items.h"

/* The item of the member that @word names, unless that is another object's. NULL if there is none. */
static struct item *item_named(const struct body *body, const struct token *word)
{
	if (word->kind != TOKEN_WORD || (token_among(word - 1, ". ->") && !token_is(word - 2, "this")))
		return NULL;
	for (struct item *item = body->items.items; item < body->items.items + body->items.count; item++)
		for (size_t i = 0; i < item->member_count; i++)
			if (token_is(word, body->members.items[item->first_member + i]->name ?: ""))
				return item;
	return NULL;
}

static bool calls_method(const struct body *body, const struct token *word)
{
	if (word->kind != TOKEN_WORD || !token_is(word + 1, "(") || token_among(word - 1, ". -> ::"))
		return false;
	for (size_t i = 0; i < body->items.count; i++) {
		const struct item *item = &body->items.items[i];
		const struct token *open = item->kind == ITEM_OPAQUE ? item_find(item, "(") : NULL;

		if (open && tokens_equal(open - 1, word) && !item_find(item, "static friend"))
			return true;
	}
	return false;
}

/* The tokens from @first up to @end initialize @target. A method, or whoever gets `this`, may read anything.
 */
static void mark_sources(struct body *body, struct item *target, const struct token *first,
			 const struct token *end)
{
	for (const struct token *at = first; at < end; at++) {
		struct item *source = item_named(body, at);

		if (source && source != target)
			source->stays = target->stays = true;
		if ((token_is(at, "this") && !(token_is(at + 1, "->") && item_named(body, at + 2))) ||
		    calls_method(body, at))
			for (source = body->items.items; source <= target; source++)
				source->stays = true;
	}
}

void items_mark_construction(struct body *body)
{
	for (size_t i = 0; i < body->items.count; i++) {
		struct item *item = &body->items.items[i];
		const struct token *start = item_find(item, item_find(item, CLASS_KEYS) ? "=" : "= {");

		if (item->kind == ITEM_PLAIN && start)
			mark_sources(body, item, start, item->last);
		/* Outside all brackets, `: name(` and `, name{` only occur in a constructor's list. */
		for (const struct token *at = item->first; item->kind != ITEM_PLAIN && at + 2 < item->last;
		     at = item_next(item, at)) {
			struct item *target = token_among(at, ": ,") && token_among(at + 2, "( {")
						      ? item_named(body, at + 1)
						      : NULL;

			if (target)
				mark_sources(body, target, at + 2, closing_bracket(at + 2));
		}
	}
}
