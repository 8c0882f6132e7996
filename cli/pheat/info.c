/* pheat info: what a profile holds, what it lost, and which binaries it needs. */
#include <inttypes.h>

#include "input.h"
#include "report.h"
#include "subcommands.h"

#define NANOSECONDS_PER_SECOND 1e9

static const struct {
	uint64_t bits;
	const char *name;
} sample_fields[] = {
	{ PERF_SAMPLE_IP, "ip" },
	{ PERF_SAMPLE_TID, "tid" },
	{ PERF_SAMPLE_TIME, "time" },
	{ PERF_SAMPLE_CPU, "cpu" },
	{ PERF_SAMPLE_ADDR, "address" },
	{ PERF_SAMPLE_PHYS_ADDR, "physical_address" },
	{ PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR, "registers" },
	{ PERF_SAMPLE_CALLCHAIN, "call_chain" },
	{ PERF_SAMPLE_STACK_USER, "stack" },
	{ PERF_SAMPLE_BRANCH_STACK, "branches" },
	{ PERF_SAMPLE_RAW, "raw" },
	{ PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, "weight" },
	{ PERF_SAMPLE_DATA_SRC, "data_source" },
};

static const char *binary_status(const struct binary *binary)
{
	if (binary->kind == BINARY_GENERATED)
		return "generated";
	if (!binary->found_path)
		return "missing";
	return binary->is_unverified ? "unchecked" : "found";
}

static const char *binary_title(const struct binary *binary)
{
	return binary->kind == BINARY_KERNEL ? binary->name : binary->path;
}

static void print_line(struct out *out, const char *label, const char *text)
{
	if (!text || !*text)
		return;
	out_format(out, "%-12s", label);
	out_printable(out, text);
	out_char(out, '\n');
}

static void print_origin(struct out *out, const struct profile *profile)
{
	const struct perf_header *header = perf_file_header(profile->file);
	const struct perf_totals *totals = perf_file_totals(profile->file);
	struct out command = { 0 };

	for (size_t i = 0; i < header->command.count; i++)
		out_format(&command, "%s%s", i ? " " : "", header->command.items[i]);
	print_line(out, "command:", require_text(&command));
	out_discard(&command);
	print_line(out, "host:", header->host);
	print_line(out, "kernel:", header->kernel_release);
	print_line(out, "machine:", header->arch);
	print_line(out, "cpu:", header->cpu);
	out_format(out, "%-12s%u bytes%s\n", "cacheline:", profile_cacheline_size(profile),
		   header->cacheline_size ? "" : " (assumed)");
	out_format(out, "%-12s%s, %s-endian%s\n", "format:", header->is_pipe ? "pipe" : "file",
		   header->is_big_endian ? "big" : "little", header->is_compressed ? ", compressed" : "");
	out_format(out, "%-12s%.3f s\n",
		   "duration:", (double)(totals->last_time - totals->first_time) / NANOSECONDS_PER_SECOND);
	out_format(out, "%-12s%" PRIu64 " records, %" PRIu64 " samples; throttled %" PRIu64 " times\n",
		   "lost:", totals->lost_records, totals->lost_samples, totals->throttles);
}

static void print_event(struct out *out, const struct perf_event *event)
{
	out_decimal(out, event->samples, 10);
	out_text(out, "  ");
	out_printable(out, event->name);
	out_format(out, event->attr.freq ? "  (%" PRIu64 " Hz" : "  (period %" PRIu64,
		   (uint64_t)event->attr.sample_period);
	if (event->attr.precise_ip)
		out_text(out, ", precise");
	out_char(out, ';');
	for (size_t i = 0; i < ARRAY_SIZE(sample_fields); i++)
		if (event->attr.sample_type & sample_fields[i].bits)
			out_format(out, " %s", sample_fields[i].name);
	out_text(out, ")\n");
}

static void print_binary(struct out *out, struct binary *binary)
{
	char id[BUILD_ID_TEXT_SIZE];

	out_decimal(out, binary->samples, 10);
	out_format(out, "  %-40s  %-9s  %-5s  ",
		   binary->build_id.size ? build_id_text(&binary->build_id, id) : "-", binary_status(binary),
		   has_debug_info(binary) ? "yes" : "no");
	out_printable(out, binary_title(binary));
	out_char(out, '\n');
}

static void print_text(struct out *out, const struct input *input)
{
	const struct perf_header *header = perf_file_header(input->profile->file);
	struct binary *binary;

	print_origin(out, input->profile);
	out_text(out, "\n   Samples  Event\n");
	for (size_t i = 0; i < header->events.count; i++)
		if (input_takes_event(input, header->events.items[i]))
			print_event(out, header->events.items[i]);
	out_format(out, "\n   Samples  %-40s  %-9s  DWARF  Binary\n", "Build ID", "File");
	for (size_t i = 0; (binary = system_binary(input->profile->system, i)); i++)
		if (binary->samples)
			print_binary(out, binary);
}

static void write_origin(struct out *out, const struct profile *profile)
{
	const struct perf_header *header = perf_file_header(profile->file);
	const struct perf_totals *totals = perf_file_totals(profile->file);

	json_open_array(out, "command");
	for (size_t i = 0; i < header->command.count; i++)
		json_string(out, NULL, header->command.items[i]);
	json_close_array(out);
	json_string(out, "host", header->host);
	json_string(out, "kernel", header->kernel_release);
	json_string(out, "machine", header->arch);
	json_string(out, "cpu", header->cpu);
	json_number(out, "cacheline_size", profile_cacheline_size(profile));
	json_boolean(out, "big_endian", header->is_big_endian);
	json_boolean(out, "pipe", header->is_pipe);
	json_boolean(out, "compressed", header->is_compressed);
	json_number(out, "nanoseconds", totals->last_time - totals->first_time);
	json_number(out, "samples", totals->samples);
	json_number(out, "unreadable_samples", totals->orphan_samples);
	json_number(out, "lost_records", totals->lost_records);
	json_number(out, "lost_samples", totals->lost_samples);
	json_number(out, "throttles", totals->throttles);
}

static void write_binary(struct out *out, struct binary *binary)
{
	char id[BUILD_ID_TEXT_SIZE];

	json_new_line(out);
	json_open_object(out, NULL);
	json_string(out, "dso", binary->name);
	json_string(out, "path", binary_title(binary));
	json_string(out, "build_id", binary->build_id.size ? build_id_text(&binary->build_id, id) : NULL);
	json_number(out, "samples", binary->samples);
	json_string(out, "status", binary_status(binary));
	json_string(out, "file", binary->kind == BINARY_VDSO ? NULL : binary->found_path);
	json_boolean(out, "debug_info", has_debug_info(binary));
	json_string(out, "problem", binary->problem);
	json_close_object(out);
}

static void write_event(struct out *out, const struct perf_event *event)
{
	json_open_named(out, event->name);
	json_number(out, "samples", event->samples);
	json_number(out, "period", event->period);
	json_number(out, "lost_samples", event->lost);
	json_number_or_null(out, "frequency", event->attr.sample_freq, event->attr.freq);
	json_boolean(out, "precise", event->attr.precise_ip);
	json_open_array(out, "fields");
	for (size_t i = 0; i < ARRAY_SIZE(sample_fields); i++)
		if (event->attr.sample_type & sample_fields[i].bits)
			json_string(out, NULL, sample_fields[i].name);
	json_close_array(out);
	json_close_object(out);
}

static void write_json(struct report *report, const struct input *input)
{
	const struct perf_header *header = perf_file_header(input->profile->file);
	struct binary *binary;

	write_origin(&report->out, input->profile);
	json_open_array(&report->out, "binaries");
	for (size_t i = 0; (binary = system_binary(input->profile->system, i)); i++)
		if (binary->samples)
			write_binary(&report->out, binary);
	json_close_array(&report->out);
	for (size_t i = 0; i < header->events.count; i++) {
		if (input_takes_event(input, header->events.items[i])) {
			report_item(report);
			write_event(&report->out, header->events.items[i]);
		}
	}
}

int pheat_info(int argc, char **argv)
{
	const struct argp argp = { .doc = "Show a profile's events, losses and build IDs.",
				   .children =
					   (const struct argp_child[]){ { .argp = &input_argp }, { 0 } } };
	struct input input = { .needs_no_binaries = true };
	struct report report;

	subcommand_start(&argp, argc, argv, &input);
	input_open(&input);
	while (input_next(&input))
		continue;
	report_start(&report, input.is_json, "pheat", "info");
	if (input.is_json)
		write_json(&report, &input);
	else
		print_text(&report.out, &input);
	if (!input.is_json)
		report_flush(&report);
	input_tell_problems(&input);
	report_end(&report);
	input_close(&input);
	return command_status();
}
