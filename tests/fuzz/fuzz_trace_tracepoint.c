/* The input is the format of a tracepoint, and after its first NUL a record. */
#include "base/utf8.h"
#include "fuzz.h"
#include "perf/tracepoint.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t format_size = size ? strnlen((const char *)data, size) : 0;
	size_t record_start = min_u64(format_size + 1, size);
	struct tracepoint *tracepoint;
	struct dwarves_error *error =
		tracepoint_parse("group", (struct span){ data, format_size }, &tracepoint);
	struct out text = { 0 };

	if (error) {
		error_free(error);
		return 0;
	}
	tracepoint_print_fields(&text, tracepoint, (struct span){ data + record_start, size - record_start });
	for (const char *at = out_peek(&text); *at; at += printable_length(at))
		if (!printable_length(at))
			abort();
	out_discard(&text);
	tracepoint_free(tracepoint);
	return 0;
}
