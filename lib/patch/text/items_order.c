/* Items that must keep their order: one uses a name that another brings in. */
#include "command.h"
#include "patch/text/items.h"

#define EVALUATORS "sizeof typeof __typeof __typeof__ decltype alignof _Alignof alignas offsetof"

static void add(token_vector *names, const struct token *name)
{
	if (name->kind == TOKEN_WORD)
		require_memory(vector_push(names, *name));
}

/* The macros, tags and enumerators that @item defines, at any depth. */
static void add_inner_names(const struct item *item, token_vector *names)
{
	for (const struct token *at = item->first; at <= item->last; at++) {
		if (at->kind == TOKEN_DIRECTIVE) {
			struct token directive = directive_word(at, 0), macro = directive_word(at, 1);

			if (token_among(&directive, "define undef"))
				add(names, &macro);
		}
		if (!token_among(at, CLASS_KEYS))
			continue;

		const struct token *open =
			item_find(&(struct item){ .first = at, .last = item->last }, "{ ; * , = )");

		if (!open || !(token_is(open, "{") || (token_is(open, ";") && open == at + 2)))
			continue;
		for (const struct token *word = at + 1; word < open && !token_is(word, ":");
		     word = item_next(item, word))
			if (!token_among(word, CLASS_KEYS " __attribute__"))
				add(names, word);
		for (const struct token *word = open + 1;
		     token_is(at, "enum") && word < closing_bracket(open); word++)
			if (token_among(word - 1, "{ ,") || word[-1].kind == TOKEN_DIRECTIVE)
				add(names, word);
	}
}

/* Typedefs, aliases and constants. Members are among them if @item is a conditional, which does no harm. */
static void add_declared_names(const struct item *item, token_vector *names)
{
	for (const struct token *at = item->first; at < item->last;
	     at = token_is(at, "(") && token_is(at + 1, "*") ? at + 1 : item_next(item, at))
		if (token_among(at + 1, "; = [ { , )") &&
		    !token_among(at, "const override noexcept final default delete"))
			add(names, at);
}

/* Whether @item reads the member @name: in a length, an initializer, or an operator such as sizeof. */
static bool reads_member(const struct item *item, const char *name)
{
	const struct token word = { name, strchr(name, '\0') };
	bool is_data = item->member_count;

	for (const struct token *at = item->first; at < item->last; at++) {
		struct item span = { .first = at, .last = closing_bracket(at) };

		if (token_is(at, "{") && !is_data) {
			at = span.last;
			continue;
		}
		if (token_is(at, "=") && is_data)
			span.last = item_find(&(struct item){ .first = at, .last = item->last }, ";")
					    ?: item->last;
		else if (!token_is(at, "[") && !(token_is(at, "(") && token_among(at - 1, EVALUATORS)) &&
			 !(token_is(at, "{") && token_is(span.last + 1, ";") && !item_find(item, CLASS_KEYS)))
			continue;
		if (item_mentions(&span, &word))
			return true;
	}
	return false;
}

static bool is_used_by(const struct body *body, const struct item *item, const token_vector *names,
		       const struct item *other)
{
	for (size_t i = 0; i < names->count; i++)
		if (item_mentions(other, &names->items[i]))
			return true;
	for (size_t i = 0; i < item->member_count; i++) {
		const char *name = body->members.items[item->first_member + i]->name;

		if (name && reads_member(other, name))
			return true;
	}
	return false;
}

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

		next->stays |= item->kind == ITEM_DIRECTIVE && are_adjacent(item, next);
		for (; item->member_count && next < body->items.items + body->items.count &&
		       next->kind == ITEM_DIRECTIVE && are_adjacent(item, next);
		     next++) {
			item->stays = true;
			item->end = next->end;
		}
	}
}

void items_mark_dependent(struct body *body)
{
	struct item *items = body->items.items;
	token_vector names = { 0 };
	bool follows_data = false;

	join_definitions(body);
	for (size_t i = 0; i < body->items.count; i++) {
		items[i].stays |= items[i].kind != ITEM_PLAIN;
		/* No member moves up past what comes before them all. */
		follows_data |= items[i].member_count != 0;
		names.count = 0;
		if (follows_data)
			add_inner_names(&items[i], &names);
		if (follows_data && (items[i].kind == ITEM_DATALESS || items[i].kind == ITEM_OPAQUE))
			add_declared_names(&items[i], &names);
		for (size_t j = 0; j < body->items.count && (names.count || items[i].member_count); j++)
			if (j != i && is_used_by(body, &items[i], &names, &items[j]))
				items[i].stays = items[j].stays = true;
	}
	vector_free(&names);
}
