#include "codiff/page.h"

#include "base/out.h"
#include "command.h"
#include "page_file.h"

void write_page(const struct options *options, const struct dwarves_diff *diff)
{
	struct out title = { 0 };
	struct page_file file;

	out_format(&title, "%s \u2192 %s", options->paths[0], options->paths[1]);

	const struct dwarves_page_opts opts = { sizeof(opts), options->print.cacheline_size,
						require_text(&title) };

	exit_on(dwarves_diff_print_html(diff, &opts, page_file_start(&file)));
	page_file_finish(&file, options->page_path);
	exit_on(out_finish(&title));
}
