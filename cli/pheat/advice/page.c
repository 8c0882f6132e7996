/* The page is heat.css, heat.js and the data that those draw, which is the JSON of the three reports. */
#include "page.h"

#include "base/path.h"
#include "heat_map.h"
#include "lines.h"
#include "page_file.h"
#include "pheat/subcommands.h"
#include "plans.h"

#define MOST_TYPES 100

/* cmake/trace_advice.cmake builds these in. */
extern const unsigned char heat_page_css[], heat_page_js[];

static void json_type(struct out *out, const struct analysis *analysis, const struct usage *usage,
		      const struct repack_opts *opts)
{
	const struct sharing *sharing = &analysis->advice->sharing;
	struct out title = { 0 };

	json_open_object(out, NULL);
	out_type_title(&title, usage->type, usage->qualified_name);
	json_string(out, "title", require_text(&title));
	out_discard(&title);
	heat_map_json(out, "layout",
		      &(struct heat_map){ .analysis = analysis, .usage = usage, .is_for_page = true });
	json_open_array(out, "lines");
	for (size_t i = 0; i < sharing->lines.count; i++)
		if (line_concerns(sharing->lines.items[i], usage))
			json_number(out, NULL, i);
	json_close_array(out);
	if (analysis->type_name || usage->true_lines ||
	    repack_is_worth_trying(usage, analysis->advice->usages.samples)) {
		struct repack repack = plan_make(analysis, usage, opts);

		if (analysis->type_name || repack.outcome != REPACK_ADVISED ||
		    repack_is_worth_telling(&repack)) {
			json_open_object(out, "repack");
			plan_json(out, analysis, &repack, true);
			json_close_object(out);
		}
		plan_free(&repack);
	}
	json_close_object(out);
}

static void json_data(struct out *out, struct analysis *analysis, const usage_vector *usages,
		      const struct repack_opts *opts)
{
	const struct advice *advice = analysis->advice;
	size_t left_out = 0;

	json_open_object(out, NULL);
	json_string(out, "title", path_base(analysis->input.path));
	json_number(out, "cacheline", analysis->line_size);
	json_number(out, "samples", advice->usages.samples);
	json_number(out, "addressed_samples", advice->sharing.addressed_samples);
	json_boolean(out, "is_selection", analysis->type_name);
	json_open_array(out, "types");
	for (size_t i = 0; i < usages->count; i++) {
		if (i < MOST_TYPES || usages->items[i]->contended.count)
			json_type(out, analysis, usages->items[i], opts);
		else
			left_out++;
	}
	json_close_array(out);
	json_number(out, "left_out", left_out);
	json_open_array(out, "lines");
	for (size_t i = 0; i < advice->sharing.lines.count; i++)
		line_json(out, advice->sharing.lines.items[i], true);
	json_close_array(out);
	analysis_tell_of_sharing(analysis);
	analysis_tell_problems(analysis);
	json_problems(out);
	json_close_object(out);
}

static void print_page(FILE *stream, const char *data)
{
	fprintf(stream,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
		"<title>Heat</title>\n<style>\n%s</style>\n<body>\n"
		"<noscript>This page is drawn by the JavaScript that it contains.</noscript>\n"
		"<script type=\"application/json\" id=\"data\">\n",
		(const char *)heat_page_css);
	/* Source text may hold "</script>". */
	for (; *data; data++) {
		if (*data == '<')
			fputs("\\u003c", stream);
		else
			putc(*data, stream);
	}
	fprintf(stream, "\n</script>\n<script>\n\"use strict\";\n%s</script>\n</html>\n",
		(const char *)heat_page_js);
}

void page_write(struct analysis *analysis, const struct repack_opts *opts)
{
	usage_vector usages = analysis_usages(analysis);
	struct out data = { 0 };
	struct page_file file;

	if (analysis->type_name && !usages.count) {
		analysis_tell_problems(analysis);
		return;
	}
	json_data(&data, analysis, &usages, opts);
	print_page(page_file_start(&file), require_text(&data));
	page_file_finish(&file, analysis->html_path);
	out_discard(&data);
	vector_free(&usages);
}

int show_as_page_or_text(const struct argp *argp, int argc, char **argv, void (*print)(struct analysis *))
{
	struct analysis analysis = { 0 };

	subcommand_start(argp, argc, argv, &analysis);
	analysis_run(&analysis);
	if (analysis.html_path)
		page_write(&analysis, &(struct repack_opts){ .line_size = analysis.line_size });
	else
		print(&analysis);
	analysis_end(&analysis);
	return command_status();
}
