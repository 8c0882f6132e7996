/* Rendering a record by its print format, which is a C expression that libtraceevent interprets. */
#include "perf/tracepoint_private.h"

#ifdef HAVE_LIBTRACEEVENT
#include <event-parse.h>

struct tracepoint_renderer {
	struct tep_handle *handle;
	struct tep_event *event; /* NULL if libtraceevent cannot print this format */
	tracepoint_symbolizer *symbolize;
	void *context;
};

static char *resolve_function(void *context, unsigned long long *address, char **module)
{
	const struct tracepoint_renderer *renderer = context;
	uint64_t start = *address;
	const char *name = renderer->symbolize ? renderer->symbolize(renderer->context, start, &start) : NULL;

	*address = start;
	*module = NULL;
	return (char *)name;
}

static struct tracepoint_renderer *renderer_new(const struct parsed_tracepoint *parsed)
{
	struct tracepoint_renderer *renderer = calloc(1, sizeof(*renderer));

	if (!renderer)
		return NULL;
	renderer->handle = tep_alloc();
	if (!renderer->handle)
		return renderer;
	tep_set_long_size(renderer->handle, 8);
	tep_set_file_bigendian(renderer->handle, TEP_LITTLE_ENDIAN);
	tep_set_function_resolver(renderer->handle, resolve_function, renderer);
	if (tep_parse_format(renderer->handle, &renderer->event, (const char *)parsed->format.data,
			     parsed->format.size, parsed->public.system) != 0)
		renderer->event = NULL;
	return renderer;
}

void tracepoint_renderer_free(struct tracepoint_renderer *renderer)
{
	if (renderer && renderer->handle)
		tep_free(renderer->handle);
	free(renderer);
}

/* libtraceevent does not check its reads, and finds the format by the number that the record starts with. */
static bool is_sound(const struct tracepoint *tracepoint, struct span record)
{
	for (size_t i = 0; i < tracepoint->field_count; i++) {
		struct span bytes;

		if (!tracepoint_bytes(&tracepoint->fields[i], record, &bytes))
			return false;
	}
	return record.size >= 2 && load_unsigned(record.data, 2, false) == tracepoint->id;
}

static bool render(struct out *out, struct parsed_tracepoint *parsed, struct span record,
		   tracepoint_symbolizer *symbolize, void *context)
{
	if (!parsed->renderer)
		parsed->renderer = renderer_new(parsed);

	struct tracepoint_renderer *renderer = parsed->renderer;

	if (!renderer || !renderer->event || (renderer->event->flags & TEP_EVENT_FL_FAILED) ||
	    !is_sound(&parsed->public, record))
		return false;

	/* Zeros after the record end a string that lacks its terminator. */
	struct tep_record copy = { .data = calloc(record.size + 8, 1), .size = (int)record.size };
	struct trace_seq text;

	if (!copy.data)
		return false;
	memcpy(copy.data, record.data, record.size);
	renderer->symbolize = symbolize;
	renderer->context = context;
	trace_seq_init(&text);
	tep_print_event(renderer->handle, &text, &copy, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&text);

	bool is_rendered = text.state == TRACE_SEQ__GOOD && !(renderer->event->flags & TEP_EVENT_FL_FAILED);

	if (is_rendered)
		out_printable(out, text.buffer);
	trace_seq_destroy(&text);
	free(copy.data);
	return is_rendered;
}
#else
void tracepoint_renderer_free(struct tracepoint_renderer *renderer)
{
	(void)renderer;
}

static bool render(struct out *out, struct parsed_tracepoint *parsed, struct span record,
		   tracepoint_symbolizer *symbolize, void *context)
{
	(void)out, (void)parsed, (void)record, (void)symbolize, (void)context;
	return false;
}
#endif

bool tracepoint_render(struct out *out, struct tracepoint *tracepoint, struct span record,
		       tracepoint_symbolizer *symbolize, void *context)
{
	if (render(out, (struct parsed_tracepoint *)tracepoint, record, symbolize, context))
		return true;
	tracepoint_print_fields(out, tracepoint, record);
	return false;
}
