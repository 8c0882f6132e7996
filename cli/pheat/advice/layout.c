/* pheat layout. */
#include "heat_map.h"
#include "page.h"
#include "pheat/subcommands.h"

#define MOST_TYPES_UNASKED 10

static const struct argp argp = {
	.args_doc = "[TYPE]",
	.doc = "Show the layout of TYPE with the samples of each member. Without TYPE, show the hottest.",
	.children = (const struct argp_child[]){ { .argp = &analysis_argp }, { 0 } },
};

static size_t count_hottest(const usage_vector *usages)
{
	size_t count = 0;

	while (count < min_u64(usages->count, MOST_TYPES_UNASKED) &&
	       100 * usages->items[count]->samples >= usages->items[0]->samples)
		count++;
	return count;
}

static void print_layouts(struct analysis *analysis)
{
	usage_vector usages = analysis_usages(analysis);
	bool shows_all = analysis->type_name || analysis->input.is_json;
	size_t count = shows_all ? usages.count : count_hottest(&usages);
	struct report report;

	analysis_start_report(analysis, &report, "layout");
	for (size_t i = 0; i < count; i++) {
		struct heat_map map = { .analysis = analysis, .usage = usages.items[i] };

		report_item(&report);
		if (report.is_json) {
			heat_map_json(&report.out, NULL, &map);
		} else {
			out_text(&report.out, i ? "\n" : "");
			heat_map_print(&report.out, &map);
		}
	}
	report_flush(&report);
	if (count < usages.count)
		remark("colder types that are left out: %zu; name one to see it", usages.count - count);
	if (!count && !analysis->type_name)
		remark("%s: no sample is in a struct: `pheat report` tells why", analysis->input.path);
	analysis_tell_problems(analysis);
	report_end(&report);
	vector_free(&usages);
}

int pheat_layout(int argc, char **argv)
{
	return show_as_page_or_text(&argp, argc, argv, print_layouts);
}
