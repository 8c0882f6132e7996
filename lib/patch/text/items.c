/* Cutting a body into items, by punctuation alone. */
#include "patch/text/items.h"

#define DATALESS_WORDS                                                                                       \
	"static typedef using friend template static_assert _Static_assert operator virtual explicit"
#define ATTRIBUTE_WORDS "__attribute__ __attribute alignas _Alignas"
#define TYPE_WORDS "void char short int long float double signed unsigned const volatile mutable"

const struct token *definition_brace(const struct token *key, const char *name)
{
	const struct token *at = key + 1;
	bool has_name = !name;

	if (!token_among(key, "struct class"))
		return NULL;
	for (; at->kind != TOKEN_END && !token_among(at, "{ ; * ) } ="); at = closing_bracket(at) + 1) {
		if (closing_bracket(at)->kind == TOKEN_END)
			return NULL;
		has_name |= name && token_is(at, name) && token_among(at + 1, "{ : final");
	}
	return has_name && token_is(at, "{") && token_is(closing_bracket(at), "}") ? at : NULL;
}

const struct token *item_next(const struct item *item, const struct token *at)
{
	if (token_is(at, "<") && at[-1].kind == TOKEN_WORD) {
		long depth = 0;

		for (const struct token *end = at; end <= item->last; end = closing_bracket(end) + 1) {
			depth += token_is(end, "<") - token_is(end, ">");
			if (!depth)
				return end + 1;
		}
	}
	return closing_bracket(at) + 1;
}

const struct token *item_find(const struct item *item, const char *words)
{
	for (const struct token *at = item->first; at <= item->last; at = item_next(item, at))
		if (token_among(at, words))
			return at;
	return NULL;
}

bool item_mentions(const struct item *item, const struct token *word)
{
	for (const struct token *at = item->first; at <= item->last; at++)
		if (tokens_equal(at, word))
			return true;
	return false;
}

/* How much @token changes the depth of conditionals. */
static int nesting_of(const struct token *token)
{
	if (token->kind != TOKEN_DIRECTIVE)
		return 0;

	struct token word = directive_word(token, 0);

	return token_among(&word, "if ifdef ifndef") - token_is(&word, "endif");
}

static bool is_label(const struct token *at)
{
	return token_among(at, "public private protected") && token_is(at + 1, ":");
}

/* Whether the brace @open, in a declaration that starts at @first, is that of a function's body. */
static bool opens_function(const struct token *first, const struct token *open)
{
	bool has_parameters = false;

	for (const struct token *at = first; at < open; at = closing_bracket(at) + 1) {
		if (token_among(at, CLASS_KEYS))
			has_parameters = false;
		has_parameters |= token_is(at, "(") && at > first && !token_among(at - 1, ATTRIBUTE_WORDS) &&
				  !(at > first + 1 && token_among(at - 2, CLASS_KEYS));
	}
	return has_parameters && !token_among(closing_bracket(open) + 1, "; , {");
}

/* An item that starts or ends inside a conditional takes in all of it. */
static const struct token *find_last(const struct token *first, const struct token *close)
{
	const struct token *statement = first;
	long depth = 0;

	if (is_label(first))
		return first + 1;
	for (const struct token *at = first; at < close; at = closing_bracket(at) + 1) {
		const struct token *end = closing_bracket(at);

		if (!depth && is_label(at))
			return at - 1;
		depth += nesting_of(at);
		if (at->kind == TOKEN_DIRECTIVE
			    ? at == statement
			    : token_is(at, ";") || (token_is(at, "{") && opens_function(statement, at))) {
			statement = end + 1;
			if (!depth)
				return end;
		}
	}
	return close - 1;
}

/* A word, with any arguments, on a line of its own may be a macro that brings its own semicolon. */
static bool starts_with_macro(const struct item *item)
{
	const struct token *first = item->first,
			   *end = token_is(first + 1, "(") ? closing_bracket(first + 1) : first;

	return end < item->last && end[1].line > end->line && end[1].kind == TOKEN_WORD &&
	       !token_among(first, CLASS_KEYS " " ATTRIBUTE_WORDS " " TYPE_WORDS);
}

static void classify(struct item *item)
{
	bool is_opaque = !token_is(item->last, ";") || starts_with_macro(item);

	for (const struct token *at = item->first; at <= item->last; at = item_next(item, at)) {
		is_opaque |= at->kind == TOKEN_DIRECTIVE;
		item->declarators += token_among(at, ", ;");
	}
	if (item->first == item->last && item->first->kind == TOKEN_DIRECTIVE)
		item->kind = ITEM_DIRECTIVE;
	else if (is_opaque && !is_label(item->first))
		item->kind = ITEM_OPAQUE;
	else if (is_label(item->first) || token_is(item->first, ";") || item_find(item, DATALESS_WORDS))
		item->kind = ITEM_DATALESS;
	else
		item->kind = item->declarators > 1 ? ITEM_LIST : ITEM_PLAIN;
	if (item->kind == ITEM_LIST && item_find(item, "( ="))
		item->declarators = 0;
}

static size_t column_of(const char *text, const char *at)
{
	size_t column = 0;

	for (const char *each = line_start(text, at); each < at; each++)
		column = *each == '\t' ? (column | 7) + 1 : column + 1;
	return column;
}

/* A comment on the next line belongs to @item if it points back, or goes on under the one at @remark. */
static bool continues(const char *text, const struct item *item, const char *remark, const char *comment)
{
	if (skip_comment(comment) == comment)
		return false;
	return (comment[2] && strchr("/*!", comment[2]) && comment[3] == '<') ||
	       (remark && column_of(text, comment) >
				  column_of(text, skip_blanks(line_start(text, item->last->start))) + 1);
}

static void take_trailing_comments(const char *text, struct item *item)
{
	const char *remark = NULL;

	item->end = item->last->end;
	for (;;) {
		const char *next = skip_blanks(item->end);

		if (line_end_length(next)) {
			item->end = next;
			next = skip_blanks(next + line_end_length(next));
			if (!continues(text, item, remark, next))
				return;
		} else if (skip_comment(next) == next) {
			return;
		}
		remark = next;
		item->end = skip_comment(next);
	}
}

/* Those after @from with no blank line between them and the item. */
static void take_leading_comments(const char *from, struct item *item)
{
	unsigned line_ends = 0;

	item->start = NULL;
	for (const char *at = from; at < item->first->start;) {
		if (skip_comment(at) != at) {
			item->start = item->start ? item->start : at;
			at = skip_comment(at);
			line_ends = 0;
		} else if (*at++ == '\n' && ++line_ends > 1) {
			item->start = NULL;
		}
	}
	item->start = item->start ? item->start : item->first->start;
}

/* Brackets must pair up within each branch of a conditional, or the items would depend on the branch. */
static bool is_regular(struct body *body)
{
	VECTOR(long) depths = { 0 }; /* of brackets, at the start of each open conditional */
	const char *fault = NULL;
	const struct token *at = body->open;

	for (long depth = 0; !fault && at < body->close;) {
		at++;
		depth += token_among(at, "( [ {") - token_among(at, ") ] }");
		if (is_label(at) && depths.count && !depth)
			fault = "an access label in a conditional";
		if (at->kind != TOKEN_DIRECTIVE)
			continue;

		struct token word = directive_word(at, 0);

		if (nesting_of(at) > 0)
			pool_push(body->pool, &depths, depth);
		else if (token_among(&word, "include include_next import pragma line"))
			fault = "a directive that may change the members after it";
		else if (token_among(&word, "else elif elifdef elifndef endif") &&
			 (!depths.count || depths.items[depths.count - 1] != depth))
			fault = "a conditional that cuts across brackets";
		else if (nesting_of(at) < 0 && depths.count)
			depths.count--;
	}
	if (!fault && depths.count)
		fault = "a conditional that cuts across brackets";
	if (fault)
		body->fault = pool_format(body->pool, "line %u has %s", at->line, fault);
	return !fault;
}

bool items_cut(struct body *body)
{
	struct item before = { .first = body->open, .last = body->open };

	if (!is_regular(body))
		return false;
	take_trailing_comments(body->text, &before);
	while (before.last + 1 < body->close) {
		struct item item = { .first = before.last + 1,
				     .last = find_last(before.last + 1, body->close) };

		classify(&item);
		take_leading_comments(before.end, &item);
		take_trailing_comments(body->text, &item);
		if (!pool_push(body->pool, &body->items, item))
			return false;
		before = item;
	}
	return true;
}
