#include "pahole/budget.h"

#include <ctype.h>
#include <errno.h>

#include "command.h"

#define SPACES " \t\v\f"

const struct limit_syntax limit_syntax[LIMIT_KINDS] = {
	[LIMIT_SIZE] = { "size", 0, true, "size <= 64", "The size of a type" },
	[LIMIT_CACHELINES] = { "cachelines", 0, true, "cachelines <= 2", "The cachelines that a type takes" },
	[LIMIT_HOLES] = { "holes", 0, true, "holes <= 1", "The number of holes in a type" },
	[LIMIT_HOLE_BYTES] = { "hole_bytes", 0, true, "hole_bytes <= 4", "The bytes in the holes of a type" },
	[LIMIT_BIT_HOLES] = { "bit_holes", 0, true, "bit_holes <= 1", "The number of bit holes in a type" },
	[LIMIT_PADDING] = { "padding", 0, true, "padding <= 4", "The bytes after the last member" },
	[LIMIT_OFFSET] = { "offset", 1, true, "offset lock == 16", "The offset of a member" },
	[LIMIT_BIT_OFFSET] = { "bit_offset", 1, true, "bit_offset flag == 35", "The first bit of a member" },
	[LIMIT_NO_PADDING] = { "no_padding", 0, false, "no_padding", "Every bit belongs to a member" },
	[LIMIT_SAME_CACHELINE] = { "same_cacheline", 2, false, "same_cacheline lock, count",
				   "Members lie within one cacheline" },
	[LIMIT_DIFFERENT_CACHELINES] = { "different_cachelines", 2, false, "different_cachelines head, tail",
					 "No two of some members share a cacheline" },
};

struct parser {
	struct budget *budget;
	size_t line;
	const char *text; /* of the line, without its comment and outer spaces */
	const char *at;
	size_t mistakes, mistakes_before_rule;
};

PRINTF_LIKE(3, 4) static void mistake_at(struct parser *parser, size_t line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	struct dwarves_error *error = error_format(format, arguments);

	va_end(arguments);
	complain("%s:%zu: %s", parser->budget->path, line, dwarves_error_message(error));
	dwarves_error_free(error);
	parser->mistakes++;
}

static void expected(struct parser *parser, const char *example)
{
	mistake_at(parser, parser->line, "cannot read '%.100s': write it like '%s'", parser->text, example);
}

static void advance(struct parser *parser, size_t length)
{
	parser->at += length + strspn(parser->at + length, SPACES);
}

static bool take_sign(struct parser *parser, const char *sign)
{
	bool is_there = strncmp(parser->at, sign, strlen(sign)) == 0;

	advance(parser, is_there ? strlen(sign) : 0);
	return is_there;
}

static size_t word_length(const struct parser *parser)
{
	return strcspn(parser->at, SPACES ",<>=!");
}

static bool take_word(struct parser *parser, const char *word)
{
	return word_length(parser) == strlen(word) && take_sign(parser, word);
}

/* A number is always the last thing on its line. */
static bool take_number(struct parser *parser, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(parser->at, &end, strncasecmp(parser->at, "0x", 2) == 0 ? 16 : 10);
	return isdigit((unsigned char)*parser->at) && !*end && !errno;
}

static bool take_members(struct parser *parser, struct limit *limit)
{
	unsigned wanted = limit_syntax[limit->kind].members;

	for (size_t length; (length = word_length(parser));) {
		char *name = strndup(parser->at, length);

		require_memory(name && vector_push(&limit->members, name));
		advance(parser, length);
		take_sign(parser, ",");
	}
	return wanted < 2 ? limit->members.count == wanted : limit->members.count >= wanted;
}

static bool take_bound(struct parser *parser, struct limit *limit)
{
	if (!limit_syntax[limit->kind].has_number)
		return !*parser->at;
	limit->is_exact = take_sign(parser, "==") || take_sign(parser, "=");
	return (limit->is_exact || take_sign(parser, "<=")) && take_number(parser, &limit->number);
}

static struct rule *current_rule(struct parser *parser)
{
	struct budget *budget = parser->budget;

	if (budget->rules.count)
		return &budget->rules.items[budget->rules.count - 1];
	mistake_at(parser, parser->line, "'%.100s' is about no type: put a line 'type NAME' before it",
		   parser->text);
	return NULL;
}

static void read_limit(struct parser *parser, enum limit_kind kind)
{
	struct limit limit = { .kind = kind, .line = parser->line, .text = parser->text };
	struct rule *rule = current_rule(parser);

	if (!rule)
		return;
	if (!take_members(parser, &limit) || !take_bound(parser, &limit))
		expected(parser, limit_syntax[kind].example);
	require_memory(vector_push(&rule->limits, limit));
}

static void read_names(struct parser *parser, name_list *names, const char *example)
{
	size_t before = names->count;

	/* A budget is whole in itself, so that a review of it shows every change. */
	if (!strstr(parser->at, "file://"))
		names_add(names, parser->at);
	if (names->count == before)
		expected(parser, example);
}

static void end_rule(struct parser *parser)
{
	const struct rule *rule = parser->budget->rules.count ? current_rule(parser) : NULL;

	if (rule && !rule->limits.count && parser->mistakes == parser->mistakes_before_rule)
		mistake_at(parser, rule->line,
			   "no limit follows this line; types that share limits go on one line, with commas");
	parser->mistakes_before_rule = parser->mistakes;
}

static void read_type(struct parser *parser)
{
	struct rule rule = { .line = parser->line };

	end_rule(parser);
	read_names(parser, &rule.patterns, "type sock, ioctl_*");
	require_memory(vector_push(&parser->budget->rules, rule));
}

static void read_cacheline_size(struct parser *parser)
{
	uint64_t *size = &parser->budget->cacheline_size;

	if (*size || parser->budget->rules.count)
		mistake_at(parser, parser->line, "cacheline_size comes once, before the first type");
	else if (!take_number(parser, size) || !*size || *size > 1 << 30)
		expected(parser, "cacheline_size 64");
}

static void unknown_word(struct parser *parser)
{
	struct out words = { 0 };

	for (size_t i = 0; i < LIMIT_KINDS; i++)
		out_format(&words, ", %s", limit_syntax[i].word);
	mistake_at(parser, parser->line,
		   "cannot read '%.100s': a line starts with one of cacheline_size, type, except, optional%s",
		   parser->text, out_peek(&words));
	exit_on(out_finish(&words));
}

static void read_line(struct parser *parser)
{
	struct rule *rule;

	for (size_t i = 0; i < LIMIT_KINDS; i++) {
		if (take_word(parser, limit_syntax[i].word)) {
			read_limit(parser, i);
			return;
		}
	}
	if (take_word(parser, "type")) {
		read_type(parser);
	} else if (take_word(parser, "cacheline_size")) {
		read_cacheline_size(parser);
	} else if (take_word(parser, "except")) {
		if ((rule = current_rule(parser)))
			read_names(parser, &rule->exceptions, "except ioctl_old");
	} else if (strcmp(parser->at, "optional") == 0) {
		if ((rule = current_rule(parser)))
			rule->is_optional = true;
	} else {
		unknown_word(parser);
	}
}

static bool read_heading(struct parser *parser)
{
	uint64_t version;

	if (!take_word(parser, BUDGET_HEADING) || !take_number(parser, &version))
		mistake_at(parser, parser->line, "not a budget: its first line must be '%s %d'",
			   BUDGET_HEADING, BUDGET_VERSION);
	else if (version != BUDGET_VERSION)
		mistake_at(parser, parser->line, "this pahole reads budgets of version %d, not %s",
			   BUDGET_VERSION, parser->at);
	return !parser->mistakes;
}

const char *budget_comment(const char *line)
{
	const char *at = line;

	/* The one in a name such as {closure#2} starts none. */
	while (*at && (*at != '#' ||
		       (at != line && isgraph((unsigned char)at[-1]) && isdigit((unsigned char)at[1]))))
		at++;
	return at;
}

static char *trim(char *line)
{
	char *end = line + (budget_comment(line) - line);

	while (end > line && isspace((unsigned char)end[-1]))
		end--;
	*end = '\0';
	return line + strspn(line, SPACES);
}

bool budget_read(struct budget *budget, const char *path)
{
	struct parser parser = { .budget = budget };
	bool has_heading = false;

	*budget = (struct budget){ .path = path, .text = read_text_file(path) };
	for (char *rest = budget->text; rest;) {
		parser.line++;
		parser.text = parser.at = trim(strsep(&rest, "\n"));
		if (!*parser.text)
			continue;
		if (has_heading)
			read_line(&parser);
		else if (!read_heading(&parser))
			return false;
		has_heading = true;
	}
	end_rule(&parser);
	if (!budget->rules.count && !parser.mistakes)
		mistake_at(&parser, 1, "the budget names no type; --write_budget makes one to start from");
	return !parser.mistakes;
}

void budget_free(struct budget *budget)
{
	for (size_t i = 0; i < budget->rules.count; i++) {
		struct rule *rule = &budget->rules.items[i];

		for (size_t j = 0; j < rule->limits.count; j++)
			names_free(&rule->limits.items[j].members);
		vector_free(&rule->limits);
		names_free(&rule->patterns);
		names_free(&rule->exceptions);
	}
	vector_free(&budget->rules);
	free(budget->text);
}
