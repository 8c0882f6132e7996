#include <errno.h>

#include "command.h"
#include "modes.h"
#include "printer.h"

void print_file(struct options *options)
{
	FILE *stream = strcmp(options->input, "-") == 0 ? stdin : fopen(options->input, "rbe");
	struct printer printer;

	if (!stream)
		give_up(error_in_file(error_from_errno(errno), options->input));
	for (size_t i = 0; i < options->events.count; i++) {
		const char *pattern = options->events.items[i].pattern;

		require_memory(
			names_add_trimmed(&options->filter.events, pattern, pattern + strlen(pattern)));
	}
	/* Who asks for some calls, and for no event, does not want them all. */
	options->filter.omits_events = options->filter.calls.count;
	printer_start(&printer, options, &options->filter, NULL);

	const struct block_sink sink = decoder_sink(printer.decoder);
	struct dwarves_error *error = blocks_read(stream, &sink);

	printer_finish(&printer, printer.report.out.failure ? error : error_in_file(error, options->input));
	if (stream != stdin)
		fclose(stream);
}
