/* The second pass of a scan: what is done with the variables that the first one found. */
#include "patch/scan/scan.h"

/* An expression such as `&a->b[1]`, whose last name is that of a variable. */
struct mention {
	const struct scanned_name *name;
	const struct token *word, *first, *after;
	bool takes_address;
};

static bool is_in_scope(const struct scanner *scanner, const struct scanned_name *name,
			const struct token *word)
{
	return !name->source ||
	       (name->source == scanner->source && name->declaration <= word && word <= name->scope_end);
}

static bool is_known_as(const struct scanner *scanner, const struct token *word,
			const struct scanned_type *type, bool takes_it)
{
	for (const struct scanned_name *name = map_get(&scanner->names, key_of_token(word)); name;
	     name = name->next)
		if (name->type->type == type->type && name->takes_it == takes_it &&
		    is_in_scope(scanner, name, word))
			return true;
	return false;
}

static const struct token *past_brackets(const struct token *at)
{
	while (token_among(at, "[ (") && closing_bracket(at)->kind != TOKEN_END)
		at = closing_bracket(at) + 1;
	return at;
}

/* The name that ends at or before @at, past any subscripts; the source's first token at the earliest. */
static const struct token *name_before(const struct scanner *scanner, const struct token *at)
{
	while (token_is(at, "]") && opening_bracket(at) != at &&
	       opening_bracket(at) > scanner->source->tokens.items)
		at = opening_bracket(at) - 1;
	return at;
}

static struct mention read_mention(const struct scanner *scanner, const struct scanned_name *name,
				   const struct token *word)
{
	const struct token *start = scanner->source->tokens.items;
	struct mention mention = {
		.name = name, .word = word, .first = word, .after = past_brackets(word + 1)
	};

	while (mention.first > start + 2 && token_among(mention.first - 1, ". ->") &&
	       !token_among(mention.first - 2, "{ ,"))
		mention.first = name_before(scanner, mention.first - 2);
	if (mention.first > start + 1 && token_among(mention.first - 1, "& *") &&
	    !tokens_equal(mention.first - 1, mention.first - 2))
		mention.takes_address = token_is(--mention.first, "&");
	return mention;
}

/* Whether the expression at @at gives the same type, new memory or null. */
static bool is_harmless_value(const struct scanner *scanner, const struct scanned_type *type,
			      const struct token *at)
{
	/* The first pass has judged a cast to the type, and a compound literal. */
	if (token_is(at, "(") &&
	    (token_is(at + 1, "struct") || map_get(&scanner->typedefs, key_of_token(at + 1))))
		return true;
	at += token_among(at, "& *");
	if (at->kind != TOKEN_WORD || token_is(at, "NULL"))
		return token_among(at, "0 NULL");
	if (scan_is_harmless_call(at + 1))
		return true;
	while (token_among(past_brackets(at + 1), ". ->") && past_brackets(at + 1)[1].kind == TOKEN_WORD)
		at = past_brackets(at + 1) + 1;
	return is_known_as(scanner, at, type, false) && token_among(past_brackets(at + 1), "; , ) }");
}

static bool starts_with_array(const struct scanned_type *type, const struct token *name)
{
	const struct dwarves_type *body = type_strip(type->type);
	const struct field *first = body->key.field_count ? &body->fields[0] : NULL;

	return first && first->name && token_is(name, first->name) &&
	       type_strip(first->type)->key.kind == DWARVES_ARRAY;
}

/* `peek(&p->inner)`, where peek() is declared with the type of that member. */
static bool keeps_its_type(const struct scanner *scanner, const struct token *open,
			   const struct token *member)
{
	for (const struct scanned_name *name = map_get(&scanner->names, key_of_token(member)); name;
	     name = name->next)
		if (!name->takes_it && is_known_as(scanner, open - 1, name->type, true))
			return true;
	return false;
}

static bool is_called(const struct token *open, const char *prefix)
{
	return strncmp(open[-1].start, prefix, strlen(prefix)) == 0;
}

/* Nobody follows the address of a member here, so it may only go where no more than that member is reached.
 */
static void judge_member(struct scanner *scanner, const struct mention *mention)
{
	const struct token *open = enclosing_bracket(mention->first), *end = mention->after;

	while (token_among(end, ". ->") && end[1].kind == TOKEN_WORD)
		end = past_brackets(end + 2);

	bool is_argument = open && open > scanner->source->tokens.items && token_is(open, "(") &&
			   token_among(mention->first - 1, "( ,") && token_among(end, ", )");
	bool is_for_bytes =
		is_argument && (is_called(open, "mem") ||
				token_among(open - 1, "bzero bcopy read write fread fwrite send recv"));
	bool is_for_one =
		is_argument && !token_is(end + 1, "[") &&
		(keeps_its_type(scanner, open, name_before(scanner, end - 1)) ||
		 is_called(open, "pthread_") || is_called(open, "atomic_") || is_called(open, "__atomic_") ||
		 is_called(open, "__sync_") || is_called(open, "str") ||
		 token_among(open - 1, "printf fprintf puts fputs scanf sscanf fscanf sizeof"));
	bool is_address = mention->takes_address ||
			  (end == mention->after + 2 && starts_with_array(mention->name->type, end - 1));

	if (is_for_bytes || (is_address && !is_for_one))
		scan_stop(scanner, mention->name->type, mention->word, "this use of a member's address");
}

static bool is_tested(const struct mention *mention)
{
	const struct token *before = mention->first - 1, *after = mention->after;

	if (token_is(before, "!") || (token_is(before, "=") && token_among(before - 1, "= !")))
		return true;
	if (token_is(before, "(") && token_is(after, ")") && token_among(before - 1, "if while"))
		return true;
	if (token_is(before, ")"))
		return false;
	return (token_among(after, "= !") && token_is(after + 1, "=")) ||
	       (token_among(after, "& |") && tokens_equal(after, after + 1)) || token_is(after, "?") ||
	       (token_is(before, ";") && token_is(after, ";"));
}

static bool is_handed_on(const struct scanner *scanner, const struct mention *mention)
{
	const struct token *start = scanner->source->tokens.items, *before = mention->first - 1;
	const struct token *open = enclosing_bracket(mention->first);
	const struct scanned_type *type = mention->name->type;

	if (token_is(before, "=") && token_among(mention->after, "; , ) }"))
		return is_known_as(scanner, name_before(scanner, before - 1), type, false);
	if (token_is(before, "return") && open) {
		while (enclosing_bracket(open))
			open = enclosing_bracket(open);
		return open > start && opening_bracket(open - 1) > start &&
		       is_known_as(scanner, opening_bracket(open - 1) - 1, type, false);
	}
	if (!open || open == start || !token_is(open, "("))
		return token_among(before, "; { }") && token_is(mention->after, ";");
	if (token_is(before, "sizeof"))
		return scan_is_harmless_call(open);
	if (!token_among(before, "( ,") || !token_among(mention->after, ", )"))
		return false;
	if (token_is(open - 1, "sizeof"))
		return enclosing_bracket(open) > start && scan_is_harmless_call(enclosing_bracket(open));
	if (token_among(open - 1, "memset bzero"))
		return item_find(&(struct item){ .first = open + 1, .last = closing_bracket(open) },
				 "sizeof");
	/* It comes out again, and must keep its type. */
	if (token_among(open - 1, "realloc reallocarray") && before == open)
		return open > start + 2 && token_is(open - 2, "=") &&
		       is_known_as(scanner, name_before(scanner, open - 3), type, false);
	return scan_is_harmless_call(open) || is_known_as(scanner, open - 1, type, true);
}

static void judge_mention(struct scanner *scanner, const struct scanned_name *name, const struct token *word)
{
	struct mention mention = read_mention(scanner, name, word);
	const struct token *after = mention.after;

	if (token_is(after, "=") && token_is(after + 1, "{")) {
		scan_initializer(scanner, name->type, after + 1, name->is_array);
	} else if (word == name->declaration && token_is(after, "=") && after[1].kind == TOKEN_WORD &&
		   token_is(after + 2, ";") && !token_is(word - 1, "*") &&
		   !is_known_as(scanner, after + 1, name->type, false)) {
		scan_stop(scanner, name->type, word, "an initializer that may be positional");
	} else if (scanner->skipped) {
		/* See judge_bare_type(): in such code, only initializers and assertions count. */
	} else if (token_is(after, "=") && !token_is(after + 1, "=")) {
		if (!is_harmless_value(scanner, name->type, after + 1))
			scan_stop(scanner, name->type, word, "where this value comes from");
	} else if (token_among(after, ". ->")) {
		judge_member(scanner, &mention);
	} else if (mention.first > scanner->source->tokens.items + 1 && !is_tested(&mention) &&
		   !is_handed_on(scanner, &mention)) {
		scan_stop(scanner, name->type, word,
			  pool_format(scanner->pool, "what is done with '%.*s'",
				      (int)(word->end - word->start), word->start));
	}
}

/* A macro can use a variable that it does not get as an argument. */
static void scan_macro(struct scanner *scanner, const struct token *directive)
{
	token_vector tokens = scan_macro_tokens(scanner, directive);

	for (const struct token *at = tokens.items; at && at->kind != TOKEN_END; at++)
		for (const struct scanned_name *name = map_get(&scanner->names, key_of_token(at)); name;
		     name = name->next)
			if (!name->source && !name->takes_it && !token_among(past_brackets(at + 1), ". ->"))
				scan_stop(scanner, name->type, directive,
					  "a macro that uses one of its variables");
}

static bool is_declared_here(const struct scanned_name *name, const struct token *word)
{
	for (; name; name = name->next)
		if (name->declaration == word && !name->takes_it)
			return true;
	return false;
}

void scan_variables(struct scanner *scanner)
{
	const struct token *first = source_tokens(scanner->pool, scanner->source);

	for (const struct token *at = first; at->kind != TOKEN_END; at++) {
		const struct scanned_name *names =
			at->kind == TOKEN_WORD ? map_get(&scanner->names, key_of_token(at)) : NULL;
		bool is_declaration = is_declared_here(names, at);

		if (at->kind == TOKEN_DIRECTIVE)
			scan_macro(scanner, at);
		if (!names || (at > first && token_among(at - 1, "struct union")) ||
		    (is_declaration && !token_is(past_brackets(at + 1), "=")))
			continue;
		for (const struct scanned_name *name = names; name; name = name->next)
			if (!name->takes_it &&
			    (is_declaration ? name->declaration == at : is_in_scope(scanner, name, at)))
				judge_mention(scanner, name, at);
	}
}
