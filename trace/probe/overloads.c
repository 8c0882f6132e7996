/* Comparing parameter lists, however they are spelt: `const Cart &` is `shop::Cart const&`. */
#include "base/cxx_name.h"
#include "base/hash.h"
#include "probe/subject.h"

static bool is_among(struct words token, const char *const *words)
{
	while (*words && !words_are(token, *words))
		words++;
	return *words;
}

/* A hash of the words of one type, in any order, without scopes and without words that may be left out. */
static uint64_t type_key(struct words type)
{
	static const char *const idle[] = {
		" ", "::", "struct", "class", "union", "enum", "int", "void", NULL
	};
	uint64_t key = 0;

	while (type.start < type.end) {
		struct words token = cxx_name_token(type);

		type.start = token.end;
		if (!is_among(token, idle) && !words_start_with(type, "::"))
			key += hash_bytes(token.start, words_length(token)).low;
		key += words_are(token, "void");
	}
	return key;
}

static bool lists_match(struct words one, struct words other)
{
	one.start = words_are(one, "void") ? one.end : one.start;
	other.start = words_are(other, "void") ? other.end : other.start;
	while (one.start < one.end && other.start < other.end) {
		const char *comma = cxx_name_find(one, ","), *other_comma = cxx_name_find(other, ",");

		if (type_key((struct words){ one.start, comma }) !=
		    type_key((struct words){ other.start, other_comma }))
			return false;
		one.start = comma + (comma < one.end);
		other.start = other_comma + (other_comma < other.end);
	}
	return one.start == one.end && other.start == other.end;
}

bool symbol_takes(struct probe_target *target, const char *symbol, const char *parameters)
{
	const char *title = symbol_title(target, symbol, true), *close = strrchr(title, ')'), *open = close;

	for (int depth = 0; open && open > title && (depth += (*open == ')') - (*open == '('));)
		open--;
	return close && open < close && lists_match((struct words){ open + 1, close }, words_of(parameters));
}

bool function_takes(struct probe_target *target, const struct dwarves_function *function,
		    const char *parameters)
{
	const struct dwarves_copy *copy = dwarves_function_copy(function, 0);
	const char *symbol = function->entity->linkage_name, *list = "";
	const struct dwarves_type *type;

	if (!symbol && copy)
		symbol = copy->symbol;
	if (symbol && symbol_takes(target, symbol, parameters))
		return true;
	for (size_t i = 0; (type = dwarves_type_parameter(function->entity->type, i)); i++)
		if (i || !function->parameter_count ||
		    strcmp(function->parameter_names[0] ?: "", "this") != 0)
			list = target_format(target, "%s%s%s", list, *list ? "," : "",
					     target_type_name(target, type));
	return lists_match(words_of(list), words_of(parameters));
}
