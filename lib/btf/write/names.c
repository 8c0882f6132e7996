/* Names. The kernel takes only C identifiers, which may have dots, for all but numbers and tags. */
#include <inttypes.h>

#include "btf/write/encoder.h"

enum {
	LONGEST_NAME = 511,
	ESCAPE_LENGTH = sizeof("_24_") - 1,
	HASH_LENGTH = sizeof("_0123456789abcdef") - 1,
};

static bool is_name_character(char character, bool is_first)
{
	char lower = (char)(character | 0x20);

	return (lower >= 'a' && lower <= 'z') || character == '_' || character == '.' ||
	       (!is_first && character >= '0' && character <= '9');
}

static bool name_is_valid(const char *name)
{
	size_t length = 0;

	while (is_name_character(name[length], !length))
		length++;
	return length && !name[length] && length <= LONGEST_NAME;
}

/* `Slot<int>` becomes Slot_3C_int_3E_. A name that is too long is cut, and ends in a hash of the whole. */
static void escape(const char *name, char escaped[LONGEST_NAME + 1])
{
	const char *next = name;
	size_t length = 0;

	for (; *next && length + ESCAPE_LENGTH + HASH_LENGTH <= LONGEST_NAME; next++) {
		if (is_name_character(*next, !length))
			escaped[length++] = *next;
		else
			length += snprintf(escaped + length, ESCAPE_LENGTH + 1, "_%02X_", (uint8_t)*next);
	}
	escaped[length] = '\0';
	if (*next)
		snprintf(escaped + length, HASH_LENGTH + 1, "_%016" PRIx64, name_key(name, strlen(name)));
}

/* The one copy of @text, which lasts as long as the encoder. NULL on failure. */
static const char *keep_name(struct encoder *encoder, const char *text)
{
	size_t length = strlen(text);
	uint64_t key = name_key(text, length);
	const char *kept = map_get(&encoder->made_names, key);

	if (kept)
		return kept;
	kept = arena_copy(&encoder->arena, text, length + 1);
	encoder_check_memory(encoder, kept && map_put(&encoder->made_names, key, kept));
	return kept;
}

const char *valid_name(struct encoder *encoder, const char *name)
{
	char escaped[LONGEST_NAME + 1];

	if (!name || !*name || likely(name_is_valid(name)))
		return name;
	escape(name, escaped);
	encoder_note(encoder, "the name '%s' is not valid in BTF, and is written as %s", name, escaped);
	return keep_name(encoder, escaped);
}

const char *parameter_name(struct encoder *encoder, const char *name, uint32_t index)
{
	char made[sizeof("arg4294967295")];

	if (name && *name)
		return valid_name(encoder, name);
	snprintf(made, sizeof(made), "arg%" PRIu32, index + 1);
	return keep_name(encoder, made);
}

bool encoder_accepts_name(struct encoder *encoder, const char *name)
{
	if (name_is_valid(name))
		return true;
	if (!encoder_has(encoder, DWARVES_BTF_ENCODE_FORCE))
		encoder_fail(encoder,
			     error_with_code(DWARVES_ERROR_BTF_NAME,
					     "the name '%s' is not valid in BTF: leave such symbols out",
					     name));
	return false;
}

bool symbol_has_stem(const char *symbol, const char *name)
{
	size_t length = strlen(name);

	return symbol && strncmp(symbol, name, length) == 0 && (!symbol[length] || symbol[length] == '.');
}
