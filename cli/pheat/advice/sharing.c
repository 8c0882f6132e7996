/* pheat sharing. */
#include <inttypes.h>

#include "lines.h"
#include "page.h"
#include "pheat/subcommands.h"

static const struct argp argp = {
	.args_doc = "[TYPE]",
	.doc = "Show the cachelines that threads contend for, and whether they share them truly or falsely.",
	.children = (const struct argp_child[]){ { .argp = &analysis_argp }, { 0 } },
};

static bool concerns_any(const struct contended_line *line, const usage_vector *usages)
{
	for (size_t i = 0; i < usages->count; i++)
		if (line_concerns(line, usages->items[i]))
			return true;
	return false;
}

static void print_totals(struct out *out, const struct advice *advice, size_t lines)
{
	if (advice->activity.threads.count > 1 && !advice->sharing.addressed_samples) {
		out_text(out, "No verdict. ");
	} else if (!lines && !advice->sharing.lines.count && advice->sharing.unexplained_samples) {
		out_text(out, "No verdict, though some samples came from another core's cache. ");
	} else if (!lines && advice->sharing.lines_in_turns) {
		out_text(out, "Threads shared cachelines, but never at the same time. ");
	} else if (!lines) {
		out_text(out, "No contended cacheline was found. ");
	}
	out_format(out, "The profile has ");
	out_count(out, advice->activity.threads.count, "thread");
	out_format(out, ", and the data addresses of %" PRIu64 " of its %" PRIu64 " samples.\n",
		   advice->sharing.addressed_samples, advice->usages.samples);
}

static void print_lines(struct analysis *analysis)
{
	const struct sharing *sharing = &analysis->advice->sharing;
	usage_vector usages = analysis_usages(analysis);
	struct report report;
	size_t count = 0;

	analysis_start_report(analysis, &report, "sharing");
	if (report.is_json) {
		json_number(&report.out, "addressed_samples", sharing->addressed_samples);
		json_number(&report.out, "cachelines_in_turns", sharing->lines_in_turns);
		json_number(&report.out, "unexplained_other_core_samples", sharing->unexplained_samples);
	}
	for (size_t i = 0; i < sharing->lines.count; i++) {
		const struct contended_line *line = sharing->lines.items[i];

		if (analysis->type_name && !concerns_any(line, &usages))
			continue;
		count++;
		report_item(&report);
		if (report.is_json) {
			line_json(&report.out, line, false);
		} else {
			line_print(&report.out, analysis, line);
			out_char(&report.out, '\n');
		}
	}
	if (!report.is_json)
		print_totals(&report.out, analysis->advice, count);
	report_flush(&report);
	analysis_tell_of_sharing(analysis);
	analysis_tell_problems(analysis);
	report_end(&report);
	vector_free(&usages);
}

int pheat_sharing(int argc, char **argv)
{
	return show_as_page_or_text(&argp, argc, argv, print_lines);
}
