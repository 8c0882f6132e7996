/*
 * Lines of text:
 *
 *	     0.028 ( 0.011 ms): cat/562 openat(dfd: CWD, filename: "a", flags: RDONLY) = 3
 *	     0.051 (         ): cat/562 read(fd: 3</tmp/a>, count: 4096) ...
 *	     0.051 (12.000 ms): cat/562  ... [continued]: read(buf: "hi")) = 2
 *
 * Formatting is most of what a traced call costs, so the common path does without printf().
 */
#include "printer.h"

#define LITERAL(out, text) out_bytes(out, text, sizeof(text) - 1)

enum {
	TIME_WIDTH = 10,
	DURATION_WIDTH = 6,
	FRAME_INDENT = 39,
};

static void print_milliseconds(struct out *out, int64_t nanoseconds, size_t width)
{
	char digits[64], *end = digits + sizeof(digits) / 2, *start = end - 4;
	uint64_t microseconds = (nanoseconds < 0 ? -(uint64_t)nanoseconds : (uint64_t)nanoseconds) / 1000;
	unsigned fraction = microseconds % 1000;
	uint64_t whole = microseconds / 1000;
	char *room = out_make_room(out, sizeof(digits) / 2);

	if (!room)
		return;
	memset(digits, ' ', sizeof(digits));
	start[0] = '.';
	start[1] = (char)('0' + fraction / 100);
	start[2] = (char)('0' + fraction / 10 % 10);
	start[3] = (char)('0' + fraction % 10);
	do
		*--start = (char)('0' + whole % 10);
	while (whole /= 10);
	if (nanoseconds < 0)
		*--start = '-';

	/* A copy of a fixed size is a few moves. */
	size_t length = max_u64(end - start, width);

	memcpy(room, end - length, sizeof(digits) / 2);
	out->length += length;
}

static void print_label(struct out *out, const struct traced_thread *thread)
{
	out_bytes(out, thread->label, thread->label_length);
	out_char(out, ' ');
}

static void print_start(struct printer *printer, const struct traced_call *call, bool has_duration)
{
	struct out *out = &printer->report.out;

	print_milliseconds(out, printer_time(printer, call->entry_time), TIME_WIDTH);
	if (has_duration) {
		LITERAL(out, " (");
		print_milliseconds(out, (int64_t)(call->exit_time - call->entry_time), DURATION_WIDTH);
		LITERAL(out, " ms): ");
	} else {
		LITERAL(out, " (         ): ");
	}
	print_label(out, call->thread);
}

/* Most pieces of a line have a few bytes, where calling memcpy() costs more than the copy. */
static ALWAYS_INLINE char *put(char *at, const char *text, size_t length)
{
	if (length > 16) {
		memcpy(at, text, length);
	} else if (length >= 8) {
		memcpy(at, text, 8);
		memcpy(at + length - 8, text + length - 8, 8);
	} else if (length >= 4) {
		memcpy(at, text, 4);
		memcpy(at + length - 4, text + length - 4, 4);
	} else if (length) {
		at[0] = text[0];
		at[length / 2] = text[length / 2];
		at[length - 1] = text[length - 1];
	}
	return at + length;
}

/* @wanted has a bit for each argument. */
static void print_invocation(struct printer *printer, const struct traced_call *call, unsigned wanted)
{
	struct out *out = &printer->report.out;
	char buffer[32];
	const char *name = call_name(call->call, call->is_compat, call->number, buffer);
	char *start = out_make_room(out, call->text.length + (CALL_ARGUMENTS + 1) * (LONGEST_WORD + 4));

	if (!start)
		return;

	char *at = put(start, name, call->call ? call->call->name_length : strlen(name));

	*at++ = '(';
	wanted &= ~call->absent & (printer->options->shows_zeros ? UINT8_MAX : ~call->zeros);
	while (wanted) {
		unsigned index = __builtin_ctz(wanted);
		const struct argument *argument = &call->signature->arguments[index];

		at = put(put(at, argument->name, argument->name_length), ": ", 2);
		at = put(at, call->text.text + call->texts[index].start, call->texts[index].length);
		wanted &= wanted - 1;
		if (wanted)
			at = put(at, ", ", 2);
	}
	*at++ = ')';
	out->length += at - start;
}

static void print_chain(struct printer *printer, const struct traced_chain *chain)
{
	struct out *out = &printer->report.out;
	size_t depth = printer_depth(printer, chain);

	for (size_t i = 0; i < depth; i++) {
		const struct traced_frame *frame = &chain->frames[i];

		out_repeat(out, ' ', FRAME_INDENT);
		out_text(out, *frame->symbol ? "" : "[");
		out_printable(out, *frame->symbol ? frame->symbol : frame->address);
		out_text(out, *frame->symbol ? " (" : "] (");
		out_printable(out, *frame->object ? frame->object : "[unknown]");
		LITERAL(out, ")\n");
	}
	if (chain->is_cut && depth == chain->count) {
		out_repeat(out, ' ', FRAME_INDENT);
		LITERAL(out, "... (cannot unwind further)\n");
	}
}

void text_open_call(struct printer *printer, struct traced_call *call)
{
	print_start(printer, call, false);
	print_invocation(printer, call, UINT8_MAX);
	out_text(&printer->report.out, call->signature->result.form == FORM_NEVER ? " = ?\n" : " ...\n");
	call->was_shown = true;
}

void text_call(struct printer *printer, struct traced_call *call)
{
	struct out *out = &printer->report.out;

	if (call->outcome == CALL_IS_OPEN || call->outcome == CALL_ENDED_THREAD) {
		if (!call->was_shown)
			text_open_call(printer, call);
		print_chain(printer, &call->chain);
		return;
	}
	print_start(printer, call, call->outcome == CALL_RETURNED && !call->is_late);
	if (call->was_shown || call->is_late) {
		LITERAL(out, " ... [continued]: ");
		print_invocation(printer, call, call->was_shown ? call->from_exit : UINT8_MAX);
		out_char(out, ')');
	} else {
		print_invocation(printer, call, UINT8_MAX);
	}
	LITERAL(out, " = ");
	if (call->outcome == CALL_RETURNED)
		print_result(decoder_values(printer->decoder), out, &call->signature->result, call->result);
	else
		LITERAL(out, "? (the result was lost)");
	out_char(out, '\n');
	if (call->chain.count || call->chain.is_cut)
		print_chain(printer, &call->chain);
}

void text_event(struct printer *printer, const struct traced_event *event)
{
	struct out *out = &printer->report.out;

	print_milliseconds(out, printer_time(printer, event->time), TIME_WIDTH);
	out_text(out, decoder_totals(printer->decoder)->has_calls ? " (         ): " : " ");
	print_label(out, event->thread);
	out_printable(out, event->name);
	out_char(out, '(');
	if (printer->options->uses_print_formats)
		out_printable(out, event->text);
	for (size_t i = 0; i < event->field_count && !printer->options->uses_print_formats; i++) {
		out_text(out, i ? ", " : "");
		out_printable(out, event->fields[i].name);
		LITERAL(out, ": ");
		out_printable(out, event->fields[i].value);
	}
	LITERAL(out, ")\n");
	print_chain(printer, &event->chain);
}

void describe_losses(struct out *out, const struct trace_losses *losses)
{
	const uint64_t counts[] = { losses->calls, losses->results, losses->events };
	const char *const nouns[] = { "call", "result", "event" }, *separator = "";

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		if (counts[i]) {
			out_text(out, separator);
			out_count(out, counts[i], nouns[i]);
			separator = ", ";
		}
	}
}

void text_loss(struct printer *printer, uint64_t time, const struct trace_losses *losses)
{
	struct out *out = &printer->report.out;

	print_milliseconds(out, printer_time(printer, time), TIME_WIDTH);
	LITERAL(out, " LOST ");
	describe_losses(out, losses);
	out_char(out, '\n');
}
