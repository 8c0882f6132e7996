#include "report.h"

#include "command.h"

/* Raised only by a change that could break a reader. New members and new values are not such changes. */
#define JSON_VERSION 1

void report_start(struct report *report, bool is_json, const char *command, const char *name)
{
	*report = (struct report){ .out = { .stream = stdout }, .is_json = is_json };
	if (!is_json)
		return;
	out_format(&report->out, "{\"schema\":\"dwarves/%s\"", command);
	json_number(&report->out, "version", JSON_VERSION);
	json_string(&report->out, "report", name);
}

void report_flush(struct report *report)
{
	out_flush(&report->out);
	if (report->out.failure)
		exit_on(out_finish(&report->out));
}

void report_item(struct report *report)
{
	if (report->is_json)
		out_text(&report->out, report->has_items ? ",\n" : ",\"items\":[\n");
	report->has_items = true;
	report_flush(report);
}

void report_end(struct report *report)
{
	struct out *out = &report->out;

	if (report->is_json) {
		out_text(out, report->has_items ? "\n],\"problems\":[" : ",\"items\":[],\"problems\":[");
		for (size_t i = 0; complaint(i); i++) {
			out_text(out, i ? "," : "");
			out_json_string(out, complaint(i));
		}
		out_text(out, "]}\n");
	}
	exit_on(out_finish(out));
}
