/*
 * print_value FILE TYPE STYLE FLAGS HEX
 *
 * Print bytes as a type. STYLE is an enum dwarves_value_style, or "walk". In HEX, "??" is a missing byte.
 * Members called "secret" are left out, and those called "mode" get a text of our own. A walk passes over the
 * parts of "secret", and stops at "mode".
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "dwarves_value.h"

static void require(struct dwarves_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", dwarves_error_message(error));
	_Exit(1);
}

static bool is_called(const struct dwarves_value *value, const char *name)
{
	return value->name && strcmp(value->name, name) == 0;
}

static bool show(void *context, const struct dwarves_value *value, const char **text)
{
	if (is_called(value, "mode")) {
		sprintf(context, "0%" PRIo64 "\033", value->low);
		*text = context;
	}
	return !is_called(value, "secret");
}

static enum dwarves_value_step enter(void *context, const struct dwarves_value *value)
{
	(void)context;
	printf("%u %d %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %#" PRIx64 " %#" PRIx64 " %s %.17g\n",
	       value->depth, value->kind, value->name ?: "-", value->index, value->bit_offset,
	       value->bit_size, value->high, value->low, value->enumerator ?: "-", value->real);
	if (is_called(value, "mode"))
		return DWARVES_VALUE_STOP;
	return is_called(value, "secret") ? DWARVES_VALUE_PASS_OVER : DWARVES_VALUE_GO_ON;
}

static void leave(void *context, const struct dwarves_value *value)
{
	(void)context;
	printf("%u end\n", value->depth);
}

static void print_twice(const struct dwarves_type *type, const unsigned char *bytes, size_t size,
			const struct dwarves_value_opts *opts)
{
	char *text = strdup("\n");
	size_t length = 1, capacity = 2;

	require(dwarves_value_print(type, bytes, size, opts, stdout));
	require(dwarves_value_append(type, bytes, size, opts, &text, &length, &capacity));
	puts(text);
	free(text);
}

int main(int argc, char **argv)
{
	if (argc != 6)
		return 64;

	size_t size = strlen(argv[5]) / 2;
	unsigned char *bytes = malloc(size ?: 1), *missing = malloc(size ?: 1);
	char own_text[32];
	struct dwarves_value_opts opts = { .size = sizeof(opts),
					   .style = strtoul(argv[3], NULL, 0),
					   .flags = strtoul(argv[4], NULL, 0),
					   .missing = missing,
					   .show = show,
					   .context = own_text };
	struct dwarves_model *model;

	for (size_t i = 0; i < size; i++) {
		bytes[i] = strtoul((char[]){ argv[5][2 * i], argv[5][2 * i + 1], 0 }, NULL, 16);
		missing[i] = argv[5][2 * i] == '?';
	}
	require(dwarves_model_load((const char *const *)&argv[1], 1, NULL, &model));

	const struct dwarves_type *type = dwarves_model_find(model, argv[2], NULL);

	if (strcmp(argv[3], "walk") == 0)
		require(dwarves_value_walk(type, bytes, size, &opts, enter, leave));
	else
		print_twice(type, bytes, size, &opts);
	dwarves_model_free(model);
	free(bytes);
	free(missing);
	return 0;
}
