#include "diff/keys.h"

#include <string.h>

#include "model/model.h"

/* The words of an integer type, which compilers write in any order. Each `long` adds WORD_LONG. */
enum {
	WORD_INT = 1 << 0,
	WORD_SIGNED = 1 << 1,
	WORD_UNSIGNED = 1 << 2,
	WORD_CHAR = 1 << 3,
	WORD_SHORT = 1 << 4,
	WORD_INT128 = 1 << 5,
	WORD_LONG = 1 << 6,
};

struct word {
	const char *text;
	size_t length;
};

struct reading {
	uint64_t key;
	uint64_t integer;    /* the words of the integer type that is being read */
	uint64_t qualifiers; /* not yet mixed in: two bits for each level of template arguments */
};

uint64_t key_of_bytes(const char *bytes, size_t size)
{
	return identity_of(bytes, size, 0).low;
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static bool is_word_character(unsigned char character)
{
	return is_digit((char)character) || ((character | 0x20) >= 'a' && (character | 0x20) <= 'z') ||
	       character == '_' || character == '$' || character >= 0x80;
}

static struct word word_at(const char *text)
{
	struct word word = { text, 0 };

	while (is_word_character(text[word.length]))
		word.length++;
	return word;
}

static bool starts_with(const char *text, const char *prefix)
{
	return *text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool word_is(struct word word, const char *text)
{
	return starts_with(word.text, text) && word.length == strlen(text);
}

static unsigned integer_word(struct word word)
{
	static const char *const words[] = {
		"int", "signed", "unsigned", "char", "short", "__int128", "long"
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (word_is(word, words[i]))
			return 1U << i;
	return 0;
}

static void end_integer(struct reading *reading)
{
	uint64_t implied = WORD_INT | (reading->integer & WORD_CHAR ? 0 : WORD_SIGNED);

	if (reading->integer)
		reading->key = key_mix(reading->key, reading->integer | implied);
	reading->integer = 0;
}

static void end_qualifiers(struct reading *reading)
{
	if (reading->qualifiers & 3)
		reading->key = key_mix(reading->key, reading->qualifiers & 3);
	reading->qualifiers &= ~UINT64_C(3);
}

/* The kernel's initcalls have a counter and a line number in the middle, and their level at the end. */
static uint64_t key_of_initcall(struct word word)
{
	uint64_t key = 0;

	for (size_t i = 0; i < word.length; i++)
		if (!is_digit(word.text[i]) || i + 1 == word.length)
			key = key_mix(key, (unsigned char)word.text[i]);
	return key;
}

static uint64_t key_of_word(struct word word)
{
	static const char *const numbered[] = { "__UNIQUE_ID_", "__compiletime_assert_", "$_", "_note_" };

	if (starts_with(word.text, "__initcall_"))
		return key_of_initcall(word);
	if (word_is(word, "_Bool"))
		word = word_at("bool");
	else if (word_is(word, "__float128"))
		word = word_at("_Float128");
	for (size_t i = 0; i < ARRAY_SIZE(numbered); i++)
		while (starts_with(word.text, numbered[i]) && is_digit(word.text[word.length - 1]))
			word.length--;
	/* As a template argument, 3UL is 3. */
	while (is_digit(*word.text) && strchr("uUlL", word.text[word.length - 1]))
		word.length--;
	return key_of_bytes(word.text, word.length);
}

static void read_word(struct reading *reading, struct word word)
{
	unsigned integer = integer_word(word);

	if (integer) {
		reading->integer += integer;
	} else if (word_is(word, "const") || word_is(word, "volatile")) {
		reading->qualifiers |= *word.text == 'c' ? 1 : 2;
	} else {
		end_integer(reading);
		reading->key = key_mix(reading->key, key_of_word(word));
	}
}

static void read_mark(struct reading *reading, char mark)
{
	end_integer(reading);
	if (mark != '<' && mark != ':')
		end_qualifiers(reading);
	if (mark == '<')
		reading->qualifiers <<= 2;
	else if (mark == '>')
		reading->qualifiers >>= 2;
	reading->key = key_mix(reading->key, (unsigned char)mark);
}

/* The length of what a compiler made up at @text: ".12", ".isra", "#2", "(lambda at a.cc:1:2)"; or 0. */
static size_t invention_length(const char *text)
{
	static const char *const suffixes[] = { "constprop", "isra", "part", "cold", "lto_priv", "llvm" };

	if (starts_with(text, "(lambda at ") || starts_with(text, "(unnamed ") ||
	    (starts_with(text, "(anonymous ") && !starts_with(text, "(anonymous namespace"))) {
		const char *end = strchr(text, ')');

		/* The path may have parentheses too, but the last one follows the column. */
		while (end && !is_digit(end[-1]))
			end = strchr(end + 1, ')');
		return end ? end - text : 0;
	}
	if (*text != '.' && *text != '#')
		return 0;

	struct word word = word_at(text + 1);
	bool is_invented = is_digit(*word.text) || starts_with(word.text, "_anon_") ||
			   (*word.text == '_' && is_digit(word.text[1]));

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		is_invented |= word_is(word, suffixes[i]);
	return is_invented ? 1 + word.length : 0;
}

uint64_t key_of_name(const char *name)
{
	struct reading reading = { 0 };

	if (!name)
		return 0;
	/* A unit's initializer is named after its file, or after the first thing in it. */
	if (starts_with(name, "_GLOBAL__sub_I_"))
		name = "_GLOBAL__sub_I_";
	while (*name) {
		struct word word = word_at(name);
		size_t length = word.length ?: invention_length(name);

		if (word.length)
			read_word(&reading, word);
		else if (!length && *name != ' ')
			read_mark(&reading, *name);
		name += length ?: 1;
	}
	end_integer(&reading);
	end_qualifiers(&reading);
	return reading.key;
}
