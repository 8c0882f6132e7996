/* The first pass of a scan: the places that name a type, and the variables that they declare. */
#include "patch/scan/scan.h"

#define QUALIFIERS "const volatile restrict __restrict"

static bool contains(const struct token *token, const char *text)
{
	return token->kind == TOKEN_WORD &&
	       memmem(token->start, token->end - token->start, text, strlen(text));
}

static bool ends_with(const struct token *token, const char *text)
{
	size_t length = strlen(text);

	return token->kind == TOKEN_WORD && (size_t)(token->end - token->start) >= length &&
	       memcmp(token->end - length, text, length) == 0;
}

/* Nobody looks into the callee here, so `log_and_free` and `alloc_from_file` are not among them. */
bool scan_is_harmless_call(const struct token *open)
{
	return token_is(open, "(") && (ends_with(open - 1, "alloc") ||
				       token_among(open - 1, "free kfree kvfree vfree memset bzero"));
}

void scan_initializer(struct scanner *scanner, const struct scanned_type *type, const struct token *open,
		      bool is_array)
{
	const struct token *close = closing_bracket(open);

	if (token_is(open + 1, "0") && open + 2 == close)
		return;
	for (const struct token *at = open + 1; at < close; at++) {
		const struct token *list = enclosing_bracket(at);
		bool starts_element = list && token_is(list, "{") &&
				      (at - 1 == list || token_is(at - 1, ",")) && !token_is(at, "}");
		bool is_element_of_array = list == open && is_array && token_is(at, "{");

		if (starts_element && !is_element_of_array && !token_among(at, ". [") &&
		    !(token_is(at, "0") && at - 1 == list && token_is(at + 1, "}")))
			scan_stop(scanner, type, at, "an initializer that may be positional");
		if ((at->kind == TOKEN_WORD && token_is(at + 1, "(") && !token_is(at, "sizeof")) ||
		    (token_among(at, "+ -") && tokens_equal(at, at + 1)))
			scan_stop(scanner, type, at, "an initializer whose values may have side effects");
	}
}

token_vector scan_macro_tokens(struct scanner *scanner, const struct token *directive)
{
	struct token keyword = directive_word(directive, 0);

	if (!token_is(&keyword, "define") || scanner->skipped)
		return (token_vector){ 0 };
	return tokenize(scanner->pool, pool_text(scanner->pool, keyword.end, directive->end - keyword.end));
}

static void add_name(struct scanner *scanner, const struct token *word, struct scanned_name name)
{
	name.declaration = word;
	name.next = map_get(&scanner->names, key_of_token(word));
	pool_put(scanner->pool, &scanner->names, key_of_token(word),
		 arena_copy(&scanner->pool->arena, &name, sizeof(name)));
}

static bool is_in_function(const struct scanner *scanner, const struct token *at)
{
	const struct token *outermost = NULL;

	while ((at = enclosing_bracket(at)))
		outermost = at;
	return outermost && token_is(outermost, "{") && outermost > scanner->source->tokens.items &&
	       token_is(outermost - 1, ")");
}

/* Whether @open starts the body of a struct or union whose variables we would not know of. */
static bool opens_unknown_holder(const struct scanner *scanner, const struct token *open)
{
	if (!token_is(open, "{") || open < scanner->source->tokens.items + 1 ||
	    closing_bracket(open)->kind == TOKEN_END)
		return false;
	if (token_among(open - 1, "struct union"))
		return token_is(open - 1, "union") ||
		       !map_get(&scanner->typedefs, key_of_token(closing_bracket(open) + 1));
	return open >= scanner->source->tokens.items + 2 && token_among(open - 2, "struct union") &&
	       (token_is(open - 2, "union") || !map_get(&scanner->tags, key_of_token(open - 1)));
}

/* Whether the union that @open starts has an arm, beside that of @word, that may hold an address. */
static bool has_other_address(const struct token *open, const struct token *word)
{
	const struct token *close = closing_bracket(open);

	for (const struct token *first = open + 1, *last = first; last < close; last++) {
		if (!token_is(last, ";"))
			continue;

		const struct item arm = { .first = first, .last = last };
		bool is_small = token_among(first, "enum char short float double bool _Bool") &&
				!item_find(&arm, "*") && !item_find(&arm, "[");

		if (!is_small && (word < first || word > last))
			return true;
		first = last + 1;
	}
	return false;
}

static bool may_be_punned(const struct scanner *scanner, const struct token *word)
{
	const struct token *start = scanner->source->tokens.items;

	for (const struct token *at = word; (at = enclosing_bracket(at));) {
		bool is_union = (at > start && token_is(at - 1, "union")) ||
				(at > start + 1 && token_is(at - 2, "union"));

		if (token_is(at, "{") && is_union && has_other_address(at, word))
			return true;
	}
	return false;
}

static void declare(struct scanner *scanner, const struct scanned_type *type, const struct token *word)
{
	const struct token *around = enclosing_bracket(word);
	struct scanned_name name = { .type = type, .is_array = token_is(word + 1, "[") };

	if (around && !scanner->skipped && !token_is(word - 1, "*") && opens_unknown_holder(scanner, around))
		scan_stop(scanner, type, word, "the union or unnamed struct that holds it");
	if (!scanner->skipped && token_is(word - 1, "*") && may_be_punned(scanner, word))
		scan_stop(scanner, type, word, "the union that points to it");
	if (around && token_is(around, "(")) {
		const struct token *close = closing_bracket(around);
		const struct token *body =
			close->kind != TOKEN_END && token_is(close + 1, "{") ? close + 1 : NULL;

		name.source = scanner->source;
		name.scope_end = body ? closing_bracket(body) : close;
		if (body && around > scanner->source->tokens.items)
			add_name(scanner, around - 1,
				 (struct scanned_name){ .type = type, .takes_it = true });
	} else if (around && is_in_function(scanner, word)) {
		name.source = scanner->source;
		name.scope_end = closing_bracket(around);
	}
	add_name(scanner, word, name);
}

/* `a, *b = ..., c[2];` */
static void read_declarators(struct scanner *scanner, const struct scanned_type *type, const struct token *at)
{
	const struct token *around = enclosing_bracket(at);

	for (;; at++) {
		while (token_among(at, "* " QUALIFIERS))
			at++;
		if (at->kind != TOKEN_WORD) {
			if (!scanner->skipped)
				scan_stop(scanner, type, at, "this declaration");
			return;
		}
		if (!map_get(&scanner->typedefs, key_of_token(at)))
			declare(scanner, type, at);
		for (; !token_among(at, ", ; ) }"); at = closing_bracket(at) + 1)
			if (closing_bracket(at)->kind == TOKEN_END ||
			    (token_is(at, "{") && !token_is(at - 1, "=")))
				return;
		if (!token_is(at, ",") || (around && token_is(around, "(") && !token_is(around - 1, "for")))
			return;
	}
}

static bool is_asserted(const struct scanner *scanner, const struct token *at)
{
	while ((at = enclosing_bracket(at)) && at > scanner->source->tokens.items)
		if (contains(at - 1, "ssert") || contains(at - 1, "SSERT") || contains(at - 1, "BUILD_BUG"))
			return true;
	return false;
}

/* The type stands alone in brackets, which end at @close. */
static void judge_bare_type(struct scanner *scanner, const struct scanned_type *type,
			    const struct token *name, const struct token *close)
{
	const struct token *open = enclosing_bracket(name);
	const struct token *before = open && open > scanner->source->tokens.items ? open - 1 : NULL;
	const struct token *call = open ? enclosing_bracket(open) : NULL;

	/* Nearly any code that conditionals leave out would stop us, and it is seldom compiled. */
	if (scanner->skipped && !is_asserted(scanner, name) &&
	    !(token_is(close, ")") && token_is(close + 1, "{")))
		return;
	if (before && token_is(before, "sizeof")) {
		if (!token_is(close - 1, "*") &&
		    !(call && call > scanner->source->tokens.items && scan_is_harmless_call(call)))
			scan_stop(scanner, type, name, "this use of its size");
	} else if (before && before->kind == TOKEN_WORD && !token_is(before, "return")) {
		/* Outside all brackets, this is a prototype. Anywhere else, it is a macro such as offsetof.
		 */
		if (call || !token_is(close - 1, "*"))
			scan_stop(scanner, type, name, "a macro that is given its type");
	} else if (token_is(close, ")") && token_is(close + 1, "{")) {
		scan_initializer(scanner, type, close + 1, false);
	} else if (close[1].kind != TOKEN_WORD || !scan_is_harmless_call(close + 2)) {
		scan_stop(scanner, type, name, "a cast");
	}
}

static bool is_own_definition(const struct scanned_type *type, const struct token *open)
{
	for (size_t i = 0; i < type->subjects.count; i++)
		if (type->subjects.items[i]->named == type->type)
			return type->subjects.items[i]->body.open == open;
	return true;
}

static void judge_type_name(struct scanner *scanner, const struct scanned_type *type,
			    const struct token *name)
{
	const struct token *at = name + 1;
	bool is_typedef_of_body =
		name > scanner->source->tokens.items && token_is(name - 1, "}") && token_among(at, "; ,");

	if (token_is(at, "{") || (is_typedef_of_body && type->type->key.kind == DWARVES_TYPEDEF)) {
		if (!is_own_definition(type, is_typedef_of_body ? opening_bracket(name - 1) : at))
			scan_stop(scanner, type, name, "a second definition");
		if (is_typedef_of_body || closing_bracket(at)->kind == TOKEN_END)
			return;
		at = closing_bracket(at) + 1;
	}

	const struct token *end = at;

	while (token_among(end, "* " QUALIFIERS))
		end++;
	if (token_among(end, ") ,") && enclosing_bracket(name))
		judge_bare_type(scanner, type, name, end);
	else if (!token_among(end, "; ,"))
		read_declarators(scanner, type, at);
}

static const struct scanned_type *type_named(const struct scanner *scanner, const struct token *first,
					     const struct token *word)
{
	bool is_tag = word > first && token_among(word - 1, "struct union class");

	if (word->kind != TOKEN_WORD || (word > first && token_among(word - 1, ". ->")))
		return NULL;
	return map_get(is_tag ? &scanner->tags : &scanner->typedefs, key_of_token(word));
}

static void scan_macro(struct scanner *scanner, const struct token *directive)
{
	token_vector tokens = scan_macro_tokens(scanner, directive);

	for (size_t i = 0; i < tokens.count; i++) {
		const struct scanned_type *type = type_named(scanner, tokens.items, &tokens.items[i]);

		if (type)
			scan_stop(scanner, type, directive, "a macro that names its type");
	}
}

void scan_type_names(struct scanner *scanner)
{
	const struct token *first = source_tokens(scanner->pool, scanner->source);

	for (const struct token *at = first; at->kind != TOKEN_END; at++) {
		const struct scanned_type *type = type_named(scanner, first, at);

		if (type)
			judge_type_name(scanner, type, at);
		else if (at->kind == TOKEN_DIRECTIVE)
			scan_macro(scanner, at);
	}
}
