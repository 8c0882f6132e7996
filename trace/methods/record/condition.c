#include "methods/record/condition.h"

#include <arpa/inet.h>
#include <math.h>

#include "base/cxx_name.h"
#include "base/path.h"

#define SPACES " \t"

/* One that starts another comes after it. */
static const char *const operators[] = {
	[IS_EQUAL] = "==", [IS_UNEQUAL] = "!=", [IS_AT_MOST] = "<=", [IS_AT_LEAST] = ">=",
	[IS_LESS] = "<",   [IS_GREATER] = ">",	[HAS_BITS] = "&",
};

static bool take(const char **next, const char *token)
{
	*next += strspn(*next, SPACES);
	if (strncmp(*next, token, strlen(token)) != 0)
		return false;
	*next += strlen(token);
	return true;
}

static struct dwarves_error *expected(const char *what, const char *rest)
{
	return error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "expected %s %s%s%s", what,
			       *rest ? "at '" : "at the end", rest, *rest ? "'" : "");
}

static struct dwarves_error *take_word(struct condition *condition, const char **next, const char *what,
				       const char **word)
{
	const char *start = *next + strspn(*next, SPACES), *end = start;

	while (*end && (is_word_character(*end) || strchr(".+-", *end)))
		end++;
	if (end == start)
		return expected(what, start);
	*next = end;
	*word = path_format(&condition->arena, "%.*s", (int)(end - start), start);
	return *word ? NULL : error_no_memory();
}

static struct dwarves_error *take_comparison(struct condition *condition, const char **next, bool follows_or)
{
	struct comparison comparison = { .follows_or = follows_or };
	struct dwarves_error *error = take_word(condition, next, "a member", &comparison.member);
	size_t relation = 0;

	if (error)
		return error;
	while (relation < ARRAY_SIZE(operators) && !take(next, operators[relation]))
		relation++;
	if (relation == ARRAY_SIZE(operators))
		return expected("one of == != < <= > >= &", *next);
	comparison.relation = relation;
	error = take_word(condition, next, "a value", &comparison.value);
	if (!error && !vector_push(&condition->comparisons, comparison))
		return error_no_memory();
	return error;
}

struct dwarves_error *condition_parse(struct condition *condition, const char *text)
{
	const char *next = condition->text = text;
	struct dwarves_error *error = take_comparison(condition, &next, false);

	while (!error && next[strspn(next, SPACES)]) {
		bool is_or = take(&next, "||");

		if (!is_or && !take(&next, "&&"))
			return expected("&& or ||", next);
		error = take_comparison(condition, &next, is_or);
	}
	return error;
}

/* The outer structs may be left out, as long as one member is meant. */
static struct dwarves_error *find_field(const struct probe_plan *plan, struct comparison *comparison)
{
	const struct probe_field *found = NULL, *rival = NULL;
	size_t length = strlen(comparison->member);

	for (size_t i = 0; i < plan->fields.count; i++) {
		const struct probe_field *field = &plan->fields.items[i];
		size_t whole = strlen(field->name);

		if (whole < length || strcmp(field->name + whole - length, comparison->member) != 0)
			continue;
		if (whole == length) {
			comparison->field = i;
			return NULL;
		}
		if (field->name[whole - length - 1] != '.')
			continue;
		rival = found;
		found = field;
	}
	if (!found)
		return error_with_code(DWARVES_ERROR_NOT_FOUND, "'%s' is no member of %s that is recorded",
				       comparison->member, plan->name);
	if (rival)
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "'%s' may be %s or %s: write it in full",
				       comparison->member, rival->name, found->name);
	comparison->field = found - plan->fields.items;
	return NULL;
}

static bool find_constant(const struct probe_field *field, const char *name, long double *quantity)
{
	const struct dwarves_enumerator *constant;

	for (size_t i = 0; field->enumeration && (constant = dwarves_type_enumerator(field->enumeration, i));
	     i++)
		if (strcmp(constant->name, name) == 0) {
			*quantity = constant->is_negative ? (long double)(int64_t)constant->value
							  : (long double)constant->value;
			return true;
		}
	if (strcmp(name, "true") != 0 && strcmp(name, "false") != 0)
		return false;
	*quantity = *name == 't';
	return true;
}

static bool parse_value(const struct probe_field *field, const char *text, long double *quantity)
{
	struct in_addr address;
	char *end;

	if (find_constant(field, text, quantity))
		return true;
	if (inet_pton(AF_INET, text, &address) == 1) {
		*quantity = field->reducer == REDUCE_BIG_ENDIAN ? ntohl(address.s_addr) : address.s_addr;
		return true;
	}
	/* 0.1 is to equal the member that was given 0.1, so it is rounded in the same way. */
	if (field->reducer == REDUCE_FLOAT)
		*quantity = field->bits == 32 ? strtof(text, &end) : strtod(text, &end);
	else if (text[0] == '0' && text[strspn(text, "0123456789")] == '\0')
		*quantity = strtoull(text, &end, 8);
	else
		*quantity = strtold(text, &end);
	return !*end && !isnan(*quantity);
}

static bool fits(const struct probe_field *field, const struct comparison *comparison)
{
	long double half = UINT64_C(1) << (field->bits - 1), quantity = comparison->quantity;

	if (comparison->relation == HAS_BITS)
		return field->reducer != REDUCE_FLOAT && quantity >= 0 && quantity < 2 * half;
	if (field->reducer == REDUCE_FLOAT)
		return true;
	return field->is_signed ? quantity >= -half && quantity < half : quantity >= 0 && quantity < 2 * half;
}

struct dwarves_error *condition_bind(struct condition *condition, const struct probe_plan *plan)
{
	for (size_t i = 0; i < condition->comparisons.count; i++) {
		struct comparison *comparison = &condition->comparisons.items[i];
		struct dwarves_error *error = find_field(plan, comparison);

		if (error)
			return error;

		const struct probe_field *field = &plan->fields.items[comparison->field];

		if (!parse_value(field, comparison->value, &comparison->quantity))
			return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
					       "'%s' is neither a number nor a constant of %s",
					       comparison->value, field->name);
		if (!fits(field, comparison))
			return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
					       "%s cannot hold %s: it has %u bits, %s", field->name,
					       comparison->value, field->bits,
					       field->is_signed ? "signed" : "unsigned");
	}
	return NULL;
}

static bool comparison_holds(const struct comparison *comparison, const struct state_layout *layout,
			     const uint8_t *state)
{
	long double left = state_quantity(layout, state, comparison->field), right = comparison->quantity;

	switch (comparison->relation) {
	case IS_EQUAL:
		return left == right;
	case IS_UNEQUAL:
		return left != right;
	case IS_AT_MOST:
		return left <= right;
	case IS_AT_LEAST:
		return left >= right;
	case IS_LESS:
		return left < right;
	case IS_GREATER:
		return left > right;
	default:
		return state_value(layout, state, comparison->field) & (uint64_t)right;
	}
}

bool condition_holds(const struct condition *condition, const struct state_layout *layout,
		     const uint8_t *state)
{
	bool holds = true;

	for (size_t i = 0; i < condition->comparisons.count; i++) {
		const struct comparison *comparison = &condition->comparisons.items[i];

		if (comparison->follows_or && holds)
			return true;
		holds = (holds || comparison->follows_or) && comparison_holds(comparison, layout, state);
	}
	return holds;
}

void condition_free(struct condition *condition)
{
	vector_free(&condition->comparisons);
	arena_free(&condition->arena);
}
