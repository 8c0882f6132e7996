/* Pairing items with the members in the debug info. Both are in order of declaration. */
#include "command.h"
#include "patch/text/renames.h"

#define STALE "the source has changed since the build, or a macro stands in the way"

struct matcher {
	struct body *body;
	const struct dwarves_model *model;
	struct out *why;
	size_t next_member; /* the first that has no item yet */
	size_t next_item;   /* the first after the last plain one */
};

/* An anonymous member goes by the first name inside it. */
static struct token name_of(const struct dwarves_member *member)
{
	while (member && !member->name)
		member = dwarves_type_member(dwarves_type_strip(member->type), 0);

	const char *name = member ? member->name : "";

	return (struct token){ name, strchr(name, '\0') };
}

/* The index of the member called @word among those that have no item yet, or their count. */
static size_t member_index(const struct matcher *matcher, const struct token *word)
{
	size_t i = matcher->next_member, count = matcher->body->members.count;

	while (i < count && !(matcher->body->members.items[i]->name &&
			      token_is(word, matcher->body->members.items[i]->name)))
		i++;
	return i;
}

static bool opens_declarator(const struct token *at)
{
	const struct token *inside = at + 1;

	while (inside->kind == TOKEN_WORD && token_is(inside + 1, "::"))
		inside += 2;
	return token_is(at, "(") && token_among(inside, "* & (") &&
	       !token_among(at - 1, "__attribute__ decltype");
}

/* The last word before any initializer or width that stands where a name can, and is that of a member. */
static const struct token *find_name(const struct matcher *matcher, const struct item *item)
{
	const struct token *name = NULL;

	for (const struct token *at = item_next(item, item->first);
	     at < item->last && !(name && token_among(at, "= : {"));
	     at = opens_declarator(at) ? at + 1 : item_next(item, at))
		if (at->kind == TOKEN_WORD && !token_among(at - 1, CLASS_KEYS " :: =") &&
		    !token_among(at + 1, "( < :: * &") &&
		    member_index(matcher, at) < matcher->body->members.count)
			name = at;
	return name;
}

static size_t find_anonymous(const struct matcher *matcher, const struct item *item)
{
	const struct body *body = matcher->body;
	size_t i = item_find(item, "{") && item_find(item, "struct union") ? matcher->next_member
									   : body->members.count;

	for (; i < body->members.count; i++) {
		struct token name = name_of(body->members.items[i]);

		if (!body->members.items[i]->name && item_mentions(item, &name))
			break;
	}
	return i;
}

static bool decline(const struct matcher *matcher, const struct item *item, const char *text)
{
	out_format(matcher->why, "line %u %s", item->first->line, text);
	return false;
}

static bool may_declare(const struct item *item)
{
	return item->kind == ITEM_OPAQUE || item->kind == ITEM_LIST;
}

/* The one item from @first to @end that mentions @member, or NULL. */
static struct item *only_mention(struct item *first, struct item *end, const struct dwarves_member *member)
{
	struct token name = name_of(member);
	struct item *found = NULL;

	for (struct item *item = first; item < end; item++) {
		if (!may_declare(item) || !item_mentions(item, &name))
			continue;
		if (found)
			return NULL;
		found = item;
	}
	return found;
}

static void give(struct item *item, size_t member)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): share_out() found an item for each member */
	if (!item->member_count++)
		item->first_member = member;
}

/* The members before @end_member come from the items before @end. If it is not plain from which, the last
 * that could be their source gets them all, so that nothing is put between them. */
static bool share_out(struct matcher *matcher, struct item *end, size_t end_member)
{
	const struct dwarves_member **members = matcher->body->members.items;
	struct item *first = matcher->body->items.items + matcher->next_item, *last = NULL, *latest = first;
	bool has_opaque = false;

	for (struct item *item = first; item < end; item++) {
		last = may_declare(item) ? item : last;
		has_opaque |= item->kind == ITEM_OPAQUE;
	}
	for (size_t i = matcher->next_member; i < end_member && latest; i++) {
		struct item *item = only_mention(first, end, members[i]);

		latest = item && item >= latest ? item : NULL;
		if (!latest && !has_opaque) {
			out_text(matcher->why, "it has no declaration of '");
			out_name(matcher->why, name_of(members[i]).start);
			out_text(matcher->why, "' in its place: " STALE);
			return false;
		}
	}
	for (size_t i = matcher->next_member; i < end_member; i++)
		give(latest ? only_mention(first, end, members[i]) : last, i);
	for (struct item *item = first; item < end && latest; item++)
		if (item->kind == ITEM_LIST && item->declarators && item->declarators != item->member_count)
			return decline(matcher, item,
				       "declares other members than the debug info has: " STALE);
	return true;
}

/* An item that names no member must be something that need not. */
static bool reclassify(const struct matcher *matcher, struct item *item)
{
	const struct token *brace = item_find(item, "{");
	bool is_type = token_among(item->first, CLASS_KEYS) && brace != item->first + 1 &&
		       (brace ? closing_bracket(brace) + 1 == item->last : item->last - item->first <= 2);

	item->kind = ITEM_OPAQUE;
	return is_type || item_find(item, "(") || item->last - item->first == 1 ||
	       token_is(item->first, "enum") ||
	       decline(matcher, item, "declares a member that is not there in the debug info: " STALE);
}

static bool match_plain(struct matcher *matcher, struct item *item)
{
	const struct body *body = matcher->body;
	token_vector tokens = renames_apply(body, item);
	const struct item meant = { .first = tokens.items,
				    .last = tokens.items + (item->last - item->first) };
	const struct token *name = find_name(matcher, &meant);
	size_t index = name ? member_index(matcher, name) : find_anonymous(matcher, &meant);
	bool has_type = !name || item_has_type(&meant, name, body->members.items[index], matcher->model);

	vector_free(&tokens);
	if (index == body->members.count)
		return reclassify(matcher, item);
	if (!has_type)
		return decline(matcher, item, "has another type than the debug info: " STALE);
	if (!share_out(matcher, item, index))
		return false;
	give(item, index);
	matcher->next_member = index + 1;
	matcher->next_item = item + 1 - body->items.items;
	return true;
}

/* The debug info shows neither of these, and a move could bring them into play. */
static bool hides_nothing(const struct matcher *matcher, const struct item *item)
{
	for (const struct token *at = item->first; at < item->last && item->kind != ITEM_DATALESS;
	     at = item_next(item, at)) {
		bool follows_type =
			at > item->first && at[-1].kind == TOKEN_WORD &&
			(at - 1 == item->first || token_is(at - 2, ";") || at[-2].kind == TOKEN_DIRECTIVE);

		if (token_is(at, ":") && at[1].kind == TOKEN_LITERAL &&
		    (follows_type || token_among(at - 1, ", char short int long signed unsigned")))
			return decline(matcher, item,
				       "has an unnamed bit-field, which the debug info does not show");
		if (token_among(at, "__packed PACKED") ||
		    (token_is(at, "__attribute__") &&
		     item_find(&(struct item){ .first = at + 3, .last = closing_bracket(at + 1) - 1 },
			       "packed __packed__")))
			return decline(matcher, item, "asks for packing, which the debug info does not show");
	}
	return true;
}

static bool keeps_comparisons(const struct matcher *matcher, const struct item *item)
{
	const struct token *at = item_find(item, "operator");

	return !at || !token_is(at + 1, "<") || !token_is(at + 2, "=") || !token_is(at + 3, ">") ||
	       !item_find(item, "default") ||
	       decline(matcher, item,
		       "has a defaulted operator<=>, which compares the members in their order");
}

bool items_match(struct body *body, const struct dwarves_model *model, const struct dwarves_type *type,
		 struct out *why)
{
	struct matcher matcher = { body, model, why };
	const struct dwarves_member *member;

	for (size_t i = 0; (member = dwarves_type_member(type, i)); i++)
		if (!(member->flags & (DWARVES_MEMBER_BASE | DWARVES_MEMBER_VTABLE_POINTER)))
			require_memory(vector_push(&body->members, member));
	for (size_t i = 0; i < body->items.count; i++) {
		struct item *item = &body->items.items[i];

		if (!hides_nothing(&matcher, item) || !keeps_comparisons(&matcher, item) ||
		    (item->kind == ITEM_PLAIN && !match_plain(&matcher, item)))
			return false;
	}
	return share_out(&matcher, body->items.items + body->items.count, body->members.count);
}
