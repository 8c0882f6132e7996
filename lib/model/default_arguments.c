#include "model/default_arguments.h"

#include <stdio.h>

#include "base/util.h"

#define MOST_ARGUMENTS 5

/* In a default, 1 and 2 stand for the first two arguments, K for the first one as a constant, and # for the
 * number 1. */
#define TRAITS "char_traits<1>"
#define ALLOCATOR "allocator<1>"
#define PAIR_ALLOCATOR "allocator<pair<K,2>>"

static const struct std_template {
	const char *names; /* each between spaces */
	const char *defaults[MOST_ARGUMENTS];
} templates[] = {
	{ .names = " vector deque list forward_list ", .defaults = { NULL, ALLOCATOR } },
	{ .names =
		  " basic_string basic_stringstream basic_istringstream basic_ostringstream basic_stringbuf ",
	  .defaults = { NULL, TRAITS, ALLOCATOR } },
	{ .names = " basic_string_view basic_ios basic_istream basic_ostream basic_iostream basic_streambuf "
		   "basic_fstream"
		   " basic_ifstream basic_ofstream basic_filebuf istreambuf_iterator ostreambuf_iterator ",
	  .defaults = { NULL, TRAITS } },
	{ .names = " set multiset ", .defaults = { NULL, "less<1>", ALLOCATOR } },
	{ .names = " map multimap ", .defaults = { NULL, NULL, "less<1>", PAIR_ALLOCATOR } },
	{ .names = " unordered_set unordered_multiset ",
	  .defaults = { NULL, "hash<1>", "equal_to<1>", ALLOCATOR } },
	{ .names = " unordered_map unordered_multimap ",
	  .defaults = { NULL, NULL, "hash<1>", "equal_to<1>", PAIR_ALLOCATOR } },
	{ .names = " unique_ptr ", .defaults = { NULL, "default_delete<1>" } },
	{ .names = " stack queue ", .defaults = { NULL, "deque<1>" } },
	{ .names = " priority_queue ", .defaults = { NULL, "vector<1>", "less<1>" } },
	{ .names = " basic_regex ", .defaults = { NULL, "regex_traits<1>" } },
	{ .names = " ratio ", .defaults = { NULL, "#" } },
	{ .names = " duration ", .defaults = { NULL, "ratio<#>" } },
};

static void skip_spaces(struct words *text)
{
	while (text->start < text->end && *text->start == ' ')
		text->start++;
}

static bool take(struct words *text, struct words expected)
{
	skip_spaces(text);
	if (!expected.start || words_length(*text) < words_length(expected) ||
	    memcmp(text->start, expected.start, words_length(expected)) != 0)
		return false;
	text->start += words_length(expected);
	return true;
}

/* Take `std::`, and the namespaces in it that are inline, such as `__cxx11::` and `__1::`, or `chrono::`. */
static bool take_std(struct words *text)
{
	if (!take(text, words_of("std::")))
		return false;
	for (;;) {
		struct words word = cxx_name_token(*text), rest = { .start = word.end, .end = text->end };

		if (!(words_start_with(word, "__") || words_are(word, "chrono")) ||
		    !take(&rest, words_of("::")))
			return true;
		*text = rest;
	}
}

/* `const K` or `K const`; but `const K *` is no constant, and a constant K is only K. */
static bool take_constant(struct words *text, struct words key)
{
	struct words rest = *text;

	if (key.end[-1] != '*' && take(&rest, words_of("const ")) && take(&rest, key)) {
		*text = rest;
		return true;
	}
	if (!take(text, key))
		return false;
	return take(text, words_of("const")) || words_start_with(key, "const ");
}

/* The number 1, with any suffix. */
static bool take_one(struct words *text)
{
	if (!take(text, words_of("1")))
		return false;
	while (text->start < text->end && strchr("UL", *text->start))
		text->start++;
	return true;
}

static bool take_part(struct words *text, struct words part, const struct words *arguments)
{
	switch (*part.start) {
	case '1':
	case '2':
		return take(text, arguments[*part.start - '1']);
	case 'K':
		return take_constant(text, arguments[0]);
	case '#':
		return take_one(text);
	default:
		return (!is_word_character(*part.start) || take_std(text)) && take(text, part);
	}
}

static bool is_default(struct words text, const char *pattern, const struct words *arguments)
{
	for (struct words rest = words_of(pattern); words_length(rest);) {
		struct words part = cxx_name_token(rest);

		if (!take_part(&text, part, arguments))
			return false;
		rest.start = part.end;
	}
	return !words_length(text);
}

static const struct std_template *find_template(struct words name)
{
	char word[40] = " ";

	if (!take_std(&name) || words_length(name) > sizeof(word) - 3)
		return NULL;
	memcpy(word + 1, name.start, words_length(name));
	word[1 + words_length(name)] = ' ';
	for (size_t i = 0; i < ARRAY_SIZE(templates); i++)
		if (strstr(templates[i].names, word))
			return &templates[i];
	return NULL;
}

static struct words trimmed(struct words text)
{
	skip_spaces(&text);
	while (text.end > text.start && text.end[-1] == ' ')
		text.end--;
	return text;
}

const char *std_default_arguments(struct words name, struct words arguments)
{
	const struct std_template *template = find_template(name);
	struct words each[MOST_ARGUMENTS] = { 0 };
	size_t count = 0;

	if (!template)
		return arguments.end;
	for (struct words rest = arguments; rest.start < rest.end; count++) {
		const char *comma = cxx_name_find(rest, ",");

		if (count == MOST_ARGUMENTS)
			return arguments.end;
		each[count] = trimmed((struct words){ .start = rest.start, .end = comma });
		if (!words_length(each[count]))
			return arguments.end;
		rest.start = comma + (comma < rest.end);
	}
	while (count && template->defaults[count - 1] &&
	       is_default(each[count - 1], template->defaults[count - 1], each))
		count--;
	return count ? each[count - 1].end : arguments.end;
}

bool std_alias(struct words name, struct words arguments, char alias[STD_ALIAS_SIZE])
{
	static const char *const prefixes[][2] = { { "char", "" },
						   { "wchar_t", "w" },
						   { "char8_t", "u8" },
						   { "char16_t", "u16" },
						   { "char32_t", "u32" } };

	if (!find_template(name) || !take_std(&name) || !take(&name, words_of("basic_")))
		return false;

	/* Streams have typedefs for the first two only. */
	size_t count = words_are(name, "string") || words_are(name, "string_view") ? ARRAY_SIZE(prefixes) : 2;

	for (size_t i = 0; i < count; i++)
		if (words_are(arguments, prefixes[i][0]))
			return snprintf(alias, STD_ALIAS_SIZE, "std::%s%.*s", prefixes[i][1],
					(int)words_length(name), name.start) > 0;
	return false;
}
