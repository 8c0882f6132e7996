#include "print/printer.h"

#include "base/options.h"

/* The fuzz targets set a lower one: instrumented code takes minutes to reach this. */
#ifndef MOST_STEPS
#define MOST_STEPS 5000000
#endif
#define MOST_BYTES (UINT64_C(256) << 20)

void printer_start(struct printer *printer, const struct dwarves_print_opts *opts, FILE *stream)
{
	*printer = (struct printer){ .out = { .stream = stream } };
	options_read(&printer->opts, opts);
	printer->opts.cacheline_size = printer->opts.cacheline_size ?: 64;
	printer->opts.type_width = printer->opts.type_width ?: 26;
}

bool printer_step(struct printer *printer)
{
	printer->too_large |= ++printer->steps > MOST_STEPS || out_position(&printer->out) > MOST_BYTES;
	return !printer->too_large && !printer->out.failure;
}

void printer_next_layout(struct printer *printer)
{
	printer->steps = printer->out.written = 0;
	map_free(&printer->expanded);
}

struct dwarves_error *printer_finish(struct printer *printer, const struct dwarves_type *subject)
{
	struct dwarves_error *error = out_finish(&printer->out);

	map_free(&printer->expanded);
	if (!error && printer->too_large)
		return error_new("%s: too large to print: it expands to more than %d parts or %d MiB",
				 subject && subject->key.name ? subject->key.name : "a type", MOST_STEPS,
				 (int)(MOST_BYTES >> 20));
	return error;
}
