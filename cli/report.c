#include "report.h"

#include "command.h"

/* Raised only by a change that could break a reader. New members and new values are not such changes. */
#define JSON_VERSION 1

void report_start(struct report *report, bool is_json, const char *command, const char *name)
{
	*report = (struct report){ .out = { .stream = stdout }, .is_json = is_json };
	if (!is_json)
		return;

	char schema[64];

	snprintf(schema, sizeof(schema), "dwarves/%s", command);
	json_open_object(&report->out, NULL);
	json_string(&report->out, "schema", schema);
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
	if (report->is_json && !report->has_items)
		json_open_array(&report->out, "items");
	/* The library writes some items to the stream itself, so the writer cannot know of the one before. */
	if (report->is_json)
		out_text(&report->out, report->has_items ? ",\n" : "\n");
	report->has_items = true;
	report_flush(report);
}

void json_problems(struct out *out)
{
	json_open_array(out, "problems");
	for (size_t i = 0; complaint(i); i++)
		json_string(out, NULL, complaint(i));
	json_close_array(out);
}

void report_end(struct report *report)
{
	struct out *out = &report->out;

	if (report->is_json) {
		if (report->has_items)
			out_char(out, '\n');
		else
			json_open_array(out, "items");
		json_close_array(out);
		json_problems(out);
		json_close_object(out);
		out_char(out, '\n');
	}
	exit_on(out_finish(out));
}
