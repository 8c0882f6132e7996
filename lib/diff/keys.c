#include "diff/keys.h"

#define SHORTEST_REMEMBERED 48 /* it pays for template instances, and not for names from C */

uint64_t key_of_bytes(const char *bytes, size_t size)
{
	return identity_of(bytes, size, 0).low;
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static struct words word_at(const char *text)
{
	struct words word = { .start = text, .end = text };

	while (is_word_character(*word.end))
		word.end++;
	return word;
}

static bool starts_with(const char *text, const char *prefix)
{
	return *text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Write @word without the counter that a macro or a compiler gave it. */
static void out_word(struct out *out, struct words word)
{
	static const char *const numbered[] = { "__UNIQUE_ID_", "__compiletime_assert_", "$_", "_note_" };

	/* The kernel's initcalls have a counter and a line number in the middle, and their level at the end.
	 */
	if (starts_with(word.start, "__initcall_")) {
		for (const char *at = word.start; at < word.end; at++)
			if (!is_digit(*at) || at + 1 == word.end)
				out_char(out, *at);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(numbered); i++)
		while (starts_with(word.start, numbered[i]) && is_digit(word.end[-1]))
			word.end--;
	out_bytes(out, word.start, words_length(word));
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

	struct words word = word_at(text + 1);
	bool is_invented = is_digit(*word.start) || starts_with(word.start, "_anon_") ||
			   (*word.start == '_' && is_digit(word.start[1]));

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		is_invented |= words_are(word, suffixes[i]);
	return is_invented ? 1 + words_length(word) : 0;
}

static uint64_t read_name(struct name_reader *reader, const char *name)
{
	struct out *out = &reader->text;

	/* A unit's initializer is named after its file, or after the first thing in it. */
	if (starts_with(name, "_GLOBAL__sub_I_"))
		name = "_GLOBAL__sub_I_";
	out->length = 0;
	while (*name) {
		struct words word = word_at(name);
		size_t length = words_length(word) ?: invention_length(name);

		if (words_length(word))
			out_word(out, word);
		else if (!length)
			out_char(out, *name);
		name += length ?: 1;
	}
	return spelling_key(&reader->spellings, out_peek(out));
}

uint64_t key_of_name(struct name_reader *reader, const char *name)
{
	if (!name)
		return 0;
	if (strnlen(name, SHORTEST_REMEMBERED) < SHORTEST_REMEMBERED)
		return read_name(reader, name);

	const uint64_t *known = map_get(&reader->known, (uintptr_t)name);
	uint64_t key = known ? *known : read_name(reader, name);

	if (!known) {
		known = arena_copy(&reader->arena, &key, sizeof(key));
		reader->out_of_memory |= !known || !map_put(&reader->known, (uintptr_t)name, known);
	}
	return key;
}

bool name_reader_finish(struct name_reader *reader)
{
	bool is_sound =
		!reader->out_of_memory && !reader->text.failure && !spellings_failed(&reader->spellings);

	map_free(&reader->known);
	arena_free(&reader->arena);
	spellings_free(&reader->spellings);
	error_free(out_finish(&reader->text));
	return is_sound;
}
