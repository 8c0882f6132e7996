/* What the text of a body says about its order: macros that it defines, and comments that head groups. */
#include "patch/text/items.h"

static bool are_adjacent(const struct item *item, const struct item *next)
{
	const char *line_end = memchr(item->end, '\n', next->start - item->end);

	return !line_end || !memchr(line_end + 1, '\n', next->start - line_end - 1);
}

/* Definitions right beside a member, such as its flags, belong with it. Nothing is put between them. */
static void join_definitions(struct body *body)
{
	for (size_t i = 0; i + 1 < body->items.count; i++) {
		struct item *item = &body->items.items[i], *next = item + 1;

		if (item->end > next->start)
			continue;
		next->stays |= item->kind == ITEM_DIRECTIVE && are_adjacent(item, next);
		for (; item->member_count && next < body->items.items + body->items.count &&
		       next->kind == ITEM_DIRECTIVE && are_adjacent(item, next);
		     next++) {
			item->stays = true;
			item->end = next->end;
		}
	}
}

/* A macro that the body defines means something else on the other side of that line. */
static void keep_users_of_macros(struct body *body)
{
	struct item *items = body->items.items;

	for (const struct token *at = body->open; at < body->close; at++) {
		if (at->kind != TOKEN_DIRECTIVE)
			continue;

		struct token directive = directive_word(at, 0), macro = directive_word(at, 1);
		struct item *definer = item_at(body, at->start);

		for (size_t i = 0;
		     definer && token_among(&directive, "define undef") && i < body->items.count; i++)
			if (item_mentions(&items[i], &macro))
				items[i].stays = definer->stays = true;
	}
}

void items_mark_fixed(struct body *body)
{
	join_definitions(body);
	keep_users_of_macros(body);
	for (size_t i = 0; i < body->items.count; i++)
		body->items.items[i].stays |= body->items.items[i].kind != ITEM_PLAIN;
}

static bool has_comment_above(const struct item *item)
{
	return memchr(item->start, '\n', item->first->start - item->start);
}

bool item_heads_group(const struct body *body, const struct item *item)
{
	const struct item *next = item + 1;
	const char *gap = item > body->items.items ? item[-1].end : item->start;

	/* With a blank line below it, the comment is no part of the item. */
	if (gap < item->start && memchr(gap, '/', item->start - gap))
		return true;
	/* One with comments on both sides, in the middle of a paragraph, is merely well described. */
	if (item > body->items.items && gap <= item->start && are_adjacent(item - 1, item) &&
	    memchr(item->last->end, '/', item->end - item->last->end))
		return false;
	return has_comment_above(item) && next < body->items.items + body->items.count &&
	       next->member_count && item->end <= next->start && are_adjacent(item, next) &&
	       !has_comment_above(next);
}
