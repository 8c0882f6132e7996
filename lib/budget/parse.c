/* Reading a budget: a word starts each line, and says what follows. A mistake costs only its own line. */
#include <ctype.h>
#include <errno.h>

#include "base/out.h"
#include "base/path.h"
#include "budget/budget.h"

#define SPACES " \t\v\f"

struct parser {
	struct dwarves_budget *budget;
	size_t line;
	const char *text; /* of the line, without its comment and outer spaces */
	const char *at;
	size_t mistakes_before_rule;
	bool lacks_memory;
};

static bool require(struct parser *parser, bool has_memory)
{
	parser->lacks_memory |= !has_memory;
	return has_memory;
}

PRINTF_LIKE(3, 4) static void mistake_at(struct parser *parser, size_t line, const char *format, ...)
{
	struct dwarves_budget *budget = parser->budget;
	va_list arguments;

	va_start(arguments, format);

	struct dwarves_error *error = error_format(format, arguments);
	struct dwarves_budget_mistake mistake = {
		.message = arena_copy(&budget->strings, error->message, strlen(error->message) + 1),
		.line = line,
	};

	va_end(arguments);
	require(parser,
		error != error_no_memory() && mistake.message && vector_push(&budget->mistakes, mistake));
	error_free(error);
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
	/* Not K or kB, by which some mean 1000. */
	static const struct {
		const char *word;
		uint64_t bytes;
	} units[] = { { "", 1 }, { "KiB", 1 << 10 }, { "MiB", 1 << 20 } };
	char *end;

	errno = 0;
	*number = strtoull(parser->at, &end, strncasecmp(parser->at, "0x", 2) == 0 ? 16 : 10);

	const char *unit = end + strspn(end, SPACES);

	for (size_t i = 0; i < ARRAY_SIZE(units) && isdigit((unsigned char)*parser->at) && !errno; i++)
		if (strcasecmp(unit, units[i].word) == 0)
			return !__builtin_mul_overflow(*number, units[i].bytes, number);
	return false;
}

static bool take_members(struct parser *parser, struct limit *limit)
{
	enum limit_members wanted = limit_syntax[limit->kind].members;

	for (size_t length; (length = word_length(parser));) {
		require(parser, names_add_trimmed(&limit->members, parser->at, parser->at + length));
		advance(parser, length);
		take_sign(parser, ",");
	}
	return min_u64(limit->members.count, SEVERAL_MEMBERS) == wanted;
}

static bool take_bound(struct parser *parser, struct limit *limit)
{
	if (!limit_syntax[limit->kind].has_number)
		return !*parser->at;
	limit->is_exact = take_sign(parser, "==") || take_sign(parser, "=");
	return (limit->is_exact || take_sign(parser, "<=")) && take_number(parser, &limit->number);
}

static struct budget_rule *current_rule(struct parser *parser)
{
	struct dwarves_budget *budget = parser->budget;

	if (budget->rules.count)
		return &budget->rules.items[budget->rules.count - 1];
	mistake_at(parser, parser->line,
		   "'%.100s' is about nothing: put a line 'type NAME' or 'program' before it", parser->text);
	return NULL;
}

static void read_limit(struct parser *parser, enum limit_kind kind)
{
	struct limit limit = { .kind = kind, .line = parser->line, .text = parser->text };
	struct budget_rule *rule = current_rule(parser);

	if (!rule)
		return;
	if (!limit_suits(kind, rule->subject))
		mistake_at(parser, parser->line, "%s is no limit on a %s: put it below a line such as '%s'",
			   limit_word(kind), subject_syntax[rule->subject].word,
			   subject_syntax[rule->subject == SUBJECT_TYPE ? SUBJECT_PROGRAM : SUBJECT_TYPE]
				   .example);
	else if (!take_members(parser, &limit) || !take_bound(parser, &limit))
		expected(parser, limit_syntax[kind].example);
	if (!require(parser, vector_push(&rule->limits, limit)))
		names_free(&limit.members);
}

static void read_names(struct parser *parser, name_list *names, const char *example)
{
	size_t before = names->count;

	/* A budget is whole in itself, so that a review of it shows every change. */
	if (!strstr(parser->at, "file://"))
		require(parser, names_split(names, parser->at));
	if (names->count == before)
		expected(parser, example);
}

static void end_rule(struct parser *parser)
{
	const struct budget_rule *rule = parser->budget->rules.count ? current_rule(parser) : NULL;

	if (rule && !rule->limits.count && parser->budget->mistakes.count == parser->mistakes_before_rule)
		mistake_at(parser, rule->line,
			   "no limit follows this line; names that share limits go on one line, with commas");
	parser->mistakes_before_rule = parser->budget->mistakes.count;
}

static void read_rule(struct parser *parser, enum subject subject)
{
	struct budget_rule rule = { .subject = subject, .line = parser->line, .text = parser->text };

	end_rule(parser);
	if (subject != SUBJECT_PROGRAM) {
		rule.names_text = parser->at;
		read_names(parser, &rule.patterns, subject_syntax[subject].example);
	} else if (*parser->at) {
		expected(parser, subject_syntax[subject].example);
	}
	if (!require(parser, vector_push(&parser->budget->rules, rule)))
		names_free(&rule.patterns);
}

/* The rule that except, optional or each is about; NULL after a mistake. */
static struct budget_rule *rule_with_names(struct parser *parser)
{
	struct budget_rule *rule = current_rule(parser);

	if (!rule || rule->subject != SUBJECT_PROGRAM)
		return rule;
	mistake_at(parser, parser->line, "'%.100s' needs a rule with names, such as 'section *'",
		   parser->text);
	return NULL;
}

static void read_cacheline_size(struct parser *parser)
{
	uint64_t *size = &parser->budget->cacheline_size;

	if (*size || parser->budget->rules.count)
		mistake_at(parser, parser->line, "cacheline_size comes once, before the first rule");
	else if (!take_number(parser, size) || !*size || *size > LARGEST_CACHELINE_SIZE)
		expected(parser, "cacheline_size 64");
}

static void unknown_word(struct parser *parser)
{
	struct out words = { 0 };

	for (size_t i = 0; i < SUBJECT_KINDS; i++)
		out_format(&words, ", %s", subject_syntax[i].word);
	out_text(&words, ", except, optional, each");
	for (size_t i = 0; i < LIMIT_UNMATCHED; i++)
		out_format(&words, ", %s", limit_word(i));
	mistake_at(parser, parser->line, "cannot read '%.100s': a line starts with one of cacheline_size%s",
		   parser->text, out_peek(&words));
	require(parser, !words.failure);
	out_discard(&words);
}

static void read_line(struct parser *parser)
{
	struct budget_rule *rule;

	for (size_t i = 0; i < LIMIT_UNMATCHED; i++) {
		if (take_word(parser, limit_word(i))) {
			read_limit(parser, i);
			return;
		}
	}
	for (size_t i = 0; i < SUBJECT_KINDS; i++) {
		if (take_word(parser, subject_syntax[i].word)) {
			read_rule(parser, i);
			return;
		}
	}
	if (take_word(parser, "cacheline_size")) {
		read_cacheline_size(parser);
	} else if (take_word(parser, "except")) {
		if ((rule = rule_with_names(parser)))
			read_names(parser, &rule->exceptions, "except ioctl_old");
	} else if (strcmp(parser->at, "optional") == 0) {
		if ((rule = rule_with_names(parser)))
			rule->is_optional = true;
	} else if (strcmp(parser->at, "each") == 0) {
		if ((rule = rule_with_names(parser)))
			rule->is_for_each = true;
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
		mistake_at(parser, parser->line, "this release reads budgets of version %d, not %s",
			   BUDGET_VERSION, parser->at);
	return !parser->budget->mistakes.count;
}

static char *trim(char *line)
{
	char *end = line + (budget_comment(line) - line);

	while (end > line && isspace((unsigned char)end[-1]))
		end--;
	*end = '\0';
	return line + strspn(line, SPACES);
}

static void read_lines(struct parser *parser)
{
	struct dwarves_budget *budget = parser->budget;
	bool has_heading = false;

	for (char *rest = budget->text; rest && !parser->lacks_memory;) {
		parser->line++;
		parser->text = parser->at = trim(strsep(&rest, "\n"));
		if (!*parser->text)
			continue;
		if (has_heading)
			read_line(parser);
		else if (!read_heading(parser))
			return;
		has_heading = true;
	}
	end_rule(parser);
	if (!budget->rules.count && !budget->mistakes.count)
		mistake_at(parser, 1,
			   "the budget names no type: add a line 'type NAME', and limits below it");
}

struct dwarves_error *budget_parse(const char *name, char *text, struct dwarves_budget **out)
{
	struct parser parser = { .budget = calloc(1, sizeof(*parser.budget)) };

	if (!parser.budget) {
		free(text);
		return error_no_memory();
	}
	parser.budget->text = text;
	parser.budget->name = path_format(&parser.budget->strings, "%s", name);
	if (require(&parser, parser.budget->name))
		read_lines(&parser);
	if (parser.lacks_memory) {
		budget_free(parser.budget);
		return error_no_memory();
	}
	*out = parser.budget;
	return NULL;
}
