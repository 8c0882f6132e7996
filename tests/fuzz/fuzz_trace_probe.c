/* The input is a request, a range of lines, a filter and a line of tracefs, each in turn. */
#include "fuzz.h"
#include "probe/filter.h"
#include "probe/live.h"
#include "probe/spec.h"

static void require_identifier(const char *name, size_t longest)
{
	if (name && (!*name || identifier_length(name) != strlen(name) || strlen(name) > longest))
		abort();
}

/* A name goes into a definition as it is, so nothing else may hide in one. */
static void check_request(const struct probe_spec *spec)
{
	require_identifier(spec->group, LONGEST_EVENT_NAME);
	require_identifier(spec->event, LONGEST_EVENT_NAME);
	if (spec->argument_count > MOST_ARGUMENTS)
		abort();
	for (size_t i = 0; i < spec->argument_count; i++) {
		const struct cast_spec *cast = &spec->arguments[i].cast;

		require_identifier(spec->arguments[i].name, LONGEST_ARGUMENT_NAME);
		if (cast->count > LONGEST_ARRAY || cast->field_width + cast->field_shift > cast->bits)
			abort();
	}
}

static bool is_accepted(struct dwarves_error *error)
{
	bool is_none = !error;

	error_free(error);
	return is_none;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = calloc(size + 1, 1);
	struct arena arena = { 0 };
	const struct name_filter *filter;
	struct probe_spec spec;
	struct lines_spec lines;
	struct live_site site;

	if (!text)
		abort();
	memcpy(text, data, size);
	if (is_accepted(probe_spec_parse(text, &arena, &spec)))
		check_request(&spec);
	if (is_accepted(lines_spec_parse(text, &arena, &lines)) && lines.last < lines.point.number)
		abort();
	if (is_accepted(name_filter_parse(text, &arena, &filter)))
		name_filter_accepts(filter, NULL, "tcp_v4");
	require_identifier(identifier_from(&arena, text, LONGEST_ARGUMENT_NAME), LONGEST_ARGUMENT_NAME);
	live_site_parse(text, TRACEFS_KPROBES, &arena, &site);
	live_site_parse(text, TRACEFS_UPROBES, &arena, &site);
	arena_free(&arena);
	free(text);
	return 0;
}
