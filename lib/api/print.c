/* The printers' entry. */
#include "print/json/json.h"
#include "print/text/text.h"

struct dwarves_error *dwarves_type_print(const struct dwarves_type *type,
					 const struct dwarves_print_opts *opts, FILE *stream)
{
	struct printer printer;

	printer_start(&printer, opts, stream);
	if (printer_wants(&printer, DWARVES_PRINT_JSON)) {
		json_type(&printer, type, NULL);
	} else {
		text_position(&printer, dwarves_type_position(type));
		text_type(&printer, type, NULL);
		out_char(&printer.out, '\n');
	}
	return printer_finish(&printer, type);
}

struct dwarves_error *dwarves_plan_print(const struct dwarves_plan *info,
					 const struct dwarves_print_opts *opts, FILE *stream)
{
	const struct plan *plan = (const struct plan *)info;
	struct printer printer;

	printer_start(&printer, opts, stream);

	struct dwarves_error *error = printer_wants(&printer, DWARVES_PRINT_JSON) ? json_plan(&printer, plan)
										  : text_plan(&printer, plan);
	struct dwarves_error *write_error = printer_finish(&printer, plan->named_by);

	if (error)
		error_free(write_error);
	return error ? error : write_error;
}
