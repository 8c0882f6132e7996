/* The start of the log: all that a reader needs to make sense of the records. */
#include <sys/utsname.h>

#include "methods/record/recorder.h"

static void out_line(struct out *out, const char *kind, const char *text)
{
	out_format(out, "#%s:", kind);
	out_column(out, text);
	out_char(out, '\n');
}

static void describe_field(struct out *out, const struct probe_field *field)
{
	const struct dwarves_enumerator *constant;

	out_text(out, "#field:");
	out_field(out, field);
	out_char(out, '\n');
	for (size_t i = 0; field->enumeration && (constant = dwarves_type_enumerator(field->enumeration, i));
	     i++) {
		out_text(out, "#enum:");
		out_enumerator(out, constant);
		out_char(out, '\n');
	}
}

static void describe_skipped(struct out *out, const struct method *method, const char *reason)
{
	out_text(out, "#skipped:");
	out_column(out, method->label);
	out_char(out, ':');
	out_column(out, reason);
	out_char(out, '\n');
}

static void describe_methods(struct out *out, const struct recorder *recorder)
{
	const struct probe_plan *plan = recorder->plan;
	struct words root = plan->source == FROM_KERNEL_DWARF ? source_root(plan->model) : words_of("");

	for (size_t i = 0; i < plan->probed.count; i++) {
		const struct method *method = &plan->probed.items[i];
		const struct method_status *status = &recorder->sites.methods[i];

		if (status->obstacle) {
			describe_skipped(out, method, status->obstacle);
			continue;
		}
		out_text(out, "#function:");
		out_column(out, method->label);
		out_char(out, ':');
		out_method_details(out, method, root);
		out_format(out, ":0:%d\n", status->refusal);
		if (status->lacks_exits)
			out_line(out, "entries_only", method->label);
	}
	for (size_t i = 0; i < plan->skipped.count; i++)
		if (plan->skipped.items[i].is_chosen)
			describe_skipped(out, &plan->skipped.items[i], plan->skipped.items[i].reason);
}

void recorder_describe(const struct recorder *recorder, struct out *out)
{
	const struct probe_plan *plan = recorder->plan;
	const struct call_filter_opts *filter = &recorder->filter.opts;
	struct utsname system;

	out_text(out, "#ostra:2\n");
	out_line(out, "kernel", uname(&system) == 0 ? system.release : "");
	for (size_t i = 0; plan->source == FROM_PROGRAMS && i < plan->images.count; i++)
		out_line(out, "program", plan->images.items[i].path);
	out_line(out, "class", plan->name);
	if (filter->changes_only)
		out_line(out, "filter", "changes_only");
	for (size_t i = 0; i < filter->condition_count; i++)
		out_line(out, "filter", filter->conditions[i].text);
	for (size_t i = 0; i < plan->fields.count; i++)
		describe_field(out, &plan->fields.items[i]);
	describe_methods(out, recorder);
	for (size_t i = 0; i < plan->remarks.count; i++)
		out_line(out, "warning", dwarves_error_message(plan->remarks.items[i]));
}
