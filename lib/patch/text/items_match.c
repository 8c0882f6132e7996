/* Pairing items with the members in the debug info. Both are in order of declaration. */
#include "base/bisect.h"
#include "patch/text/items.h"

#define STALE SOURCE_IS_STALE ", or a macro stands in the way"

static bool decline(struct body *body, const struct item *item, const char *text)
{
	body->fault = pool_format(body->pool, "line %u %s", item->first->line, text);
	return false;
}

struct item *item_at(const struct body *body, const char *at)
{
	size_t low = BISECT(i, 0, body->items.count, body->items.items[i].last->end <= at);

	return low < body->items.count && body->items.items[low].first->start <= at ? &body->items.items[low]
										    : NULL;
}

/* The debug info shows neither of these, and a move could bring them into play. */
static bool hides_nothing(struct body *body, const struct item *item)
{
	for (const struct token *at = item->first; at < item->last && item->kind != ITEM_DATALESS;
	     at = item_next(item, at)) {
		bool follows_type =
			at > item->first && at[-1].kind == TOKEN_WORD &&
			(at - 1 == item->first || token_is(at - 2, ";") || at[-2].kind == TOKEN_DIRECTIVE);

		if (token_is(at, ":") && at[1].kind == TOKEN_LITERAL &&
		    (follows_type || token_among(at - 1, ", char short int long signed unsigned")))
			return decline(body, item,
				       "has an unnamed bit-field, which the debug info does not show");
		if (token_among(at, "__packed PACKED") ||
		    (token_is(at, "__attribute__") && token_is(at + 1, "(") && token_is(at + 2, "(") &&
		     item_find(&(struct item){ .first = at + 3, .last = closing_bracket(at + 1) - 1 },
			       "packed __packed__")))
			return decline(body, item, "asks for packing, which the debug info does not show");
	}
	return true;
}

bool items_match(struct body *body, const uint32_t *offsets)
{
	body->item_of = pool_array(body->pool, struct item *, body->member_count);
	body->fault = "a member is declared outside its body";
	for (size_t i = 0; i < body->member_count; i++) {
		bool is_inside = offsets[i] < (size_t)(body->close->start - body->text);
		struct item *item = is_inside ? item_at(body, body->text + offsets[i]) : NULL;

		if (!item || !body->item_of || (i && item < body->item_of[i - 1]))
			return false;
		if (!item->member_count++)
			item->first_member = i;
		body->item_of[i] = item;
	}
	for (struct item *item = body->items.items; item < body->items.items + body->items.count; item++) {
		/* A macro's expansion is placed at its name, where no declarator can be. */
		bool is_macro = item->member_count &&
				item->first->start == body->text + offsets[item->first_member] &&
				!token_among(item->first, CLASS_KEYS);

		if (!hides_nothing(body, item))
			return false;
		if (item->kind == ITEM_PLAIN && (item->member_count != 1 || is_macro))
			item->kind = ITEM_OPAQUE;
	}
	return true;
}

/* An anonymous member goes by the first name inside it. */
static struct token name_of(const struct member *member)
{
	while (member && !member->info.name) {
		const struct layout *layout = layout_behind(member->info.type);

		member = layout && layout->count ? layout->members : NULL;
	}

	const char *name = member ? member->info.name : "";

	return (struct token){ .start = name, .end = strchr(name, '\0') };
}

/* Where @item declares @member, from the token @from on; NULL if it does not. */
static const struct token *find_declarator(const struct item *item, const struct token *from,
					   const struct member *member)
{
	struct token name = name_of(member);

	for (const struct token *at = from; at < item->last && item->kind != ITEM_DATALESS;) {
		bool enters = (token_is(at, "(") && token_among(at + 1, "* (")) ||
			      (token_is(at, "{") && !member->info.name);

		if (at > item->first && tokens_equal(at, &name) && !token_among(at - 1, CLASS_KEYS) &&
		    token_among(at + 1, "; , [ : ) __attribute__"))
			return at;
		at = enters ? at + 1 : item_next(item, at);
	}
	return NULL;
}

bool items_match_by_name(struct body *body, const struct dwarves_model *model)
{
	uint32_t *offsets = pool_array(body->pool, uint32_t, body->member_count);
	size_t next = 0;

	for (struct item *item = body->items.items; offsets && item < body->items.items + body->items.count;
	     item++) {
		const struct token *name = item->first;
		size_t first = next;

		if (!hides_nothing(body, item))
			return false;
		while (next < body->member_count &&
		       (name = find_declarator(item, name, &body->members[next]))) {
			const struct dwarves_member *member = &body->members[next].info;

			if (item->kind == ITEM_PLAIN && member->name &&
			    !item_has_type(body->pool, item, name, member, model))
				return decline(body, item, "has another type than the debug info: " STALE);
			offsets[next++] = name++->start - body->text;
		}
		if ((item->kind == ITEM_PLAIN || item->kind == ITEM_LIST) && item->declarators &&
		    item->declarators != next - first)
			return decline(body, item, "declares other members than the debug info has: " STALE);
		/* Only a compiler can tell who uses the type or the constants that it defines. */
		item->stays |= item_find(item, "{") != NULL;
	}
	if (next < body->member_count) {
		body->fault = pool_format(body->pool, "it has no declaration of '%s' in its place: " STALE,
					  name_of(&body->members[next]).start);
		return false;
	}
	for (size_t i = 0, defines = 0; i < body->items.count; i++) {
		defines |= body->items.items[i].stays;
		body->items.items[i].stays |= defines;
	}
	return offsets && items_match(body, offsets);
}
