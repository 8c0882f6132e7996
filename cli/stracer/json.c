/* An item for each call when it ends, for each event, and for each loss. */
#include "command.h"
#include "printer.h"

void json_open_item(struct printer *printer, const char *kind, const struct traced_thread *thread)
{
	struct report *report = &printer->report;
	struct out *out = &report->out;

	/* Not report_item(), which exits when a write fails. A live trace must first take its probes away. */
	if (!report->has_items)
		json_open_array(out, "items");
	out_text(out, report->has_items ? ",\n{" : "\n{");
	report->has_items = true;
	json_string(out, "kind", kind);
	if (thread) {
		json_number(out, "pid", thread->pid);
		json_number(out, "tid", thread->tid);
		json_string(out, "comm", thread->comm);
	}
}

static void json_chain(struct printer *printer, const struct traced_chain *chain)
{
	struct out *out = &printer->report.out;

	if (!chain->count && !chain->is_cut)
		return;
	json_open_array(out, "frames");
	for (size_t i = 0; i < printer_depth(printer, chain); i++) {
		const struct traced_frame *frame = &chain->frames[i];

		json_open_object(out, NULL);
		json_string(out, "address", frame->address);
		json_string(out, "symbol", *frame->symbol ? frame->symbol : NULL);
		json_string(out, "object", *frame->object ? frame->object : NULL);
		json_close_object(out);
	}
	json_close_array(out);
	json_boolean(out, "frames_are_cut", chain->is_cut);
}

static void json_arguments(struct out *out, const struct traced_call *call)
{
	struct out text = { 0 };

	json_open_array(out, "arguments");
	for (size_t i = 0; i < call->signature->argument_count; i++) {
		const struct argument *argument = &call->signature->arguments[i];

		if (call->absent & 1 << i)
			continue;
		text.length = 0;
		out_bytes(&text, argument->name, argument->name_length);
		json_open_named(out, require_text(&text));
		json_number(out, "register", call->arguments.values[i]);
		text.length = 0;
		out_bytes(&text, call->text.text + call->texts[i].start, call->texts[i].length);
		json_string(out, "text", require_text(&text));
		json_close_object(out);
	}
	json_close_array(out);
	out_discard(&text);
}

void json_call(struct printer *printer, struct traced_call *call)
{
	static const char *const outcomes[] = {
		[CALL_IS_OPEN] = "unfinished",
		[CALL_RETURNED] = "returned",
		[CALL_ENDED_THREAD] = "ended_thread",
		[CALL_LOST_RESULT] = "result_lost",
	};
	const struct values *values = decoder_values(printer->decoder);
	struct out *out = &printer->report.out;
	bool has_returned = call->outcome == CALL_RETURNED;
	char buffer[32];

	json_open_item(printer, "call", call->thread);
	json_number(out, "time_ns", call->entry_time);
	json_number_or_null(out, "duration_ns", call->exit_time - call->entry_time,
			    has_returned && !call->is_late);
	json_number_or_null(out, "cpu", call->cpu, call->cpu < SOURCE_EVENTS);
	json_string(out, "name", call_name(call->call, call->is_compat, call->number, buffer));
	json_string(out, "abi", values->tables->abis[call->is_compat]);
	json_signed(out, "number", call->number);
	json_arguments(out, call);
	json_string(out, "outcome", outcomes[call->outcome]);
	if (has_returned)
		json_signed(out, "result", call->result);
	else
		json_null(out, "result");
	json_string(out, "error", is_error_result(call->result) ? error_name(values, -call->result) : NULL);
	json_chain(printer, &call->chain);
	json_close_object(out);
}

void json_event(struct printer *printer, const struct traced_event *event)
{
	struct out *out = &printer->report.out;

	json_open_item(printer, "event", event->thread);
	json_number(out, "time_ns", event->time);
	json_number(out, "cpu", event->cpu);
	json_string(out, "name", event->name);
	json_string(out, "text", event->text);
	json_open_array(out, "fields");
	for (size_t i = 0; i < event->field_count; i++) {
		json_open_named(out, event->fields[i].name);
		json_string(out, "text", event->fields[i].value);
		json_close_object(out);
	}
	json_close_array(out);
	json_chain(printer, &event->chain);
	json_close_object(out);
}

void json_loss(struct printer *printer, uint64_t time, const struct trace_losses *losses)
{
	struct out *out = &printer->report.out;

	json_open_item(printer, "loss", NULL);
	json_number(out, "time_ns", time);
	json_number(out, "calls", losses->calls);
	json_number(out, "results", losses->results);
	json_number(out, "events", losses->events);
	json_close_object(out);
}
