/* The printers' entry. */
#include "base/deep_stack.h"
#include "print/declarator.h"
#include "print/html/pages.h"
#include "print/json/json.h"
#include "print/text/text.h"
#include "records/decoder.h"

static struct dwarves_error *print_type(const struct dwarves_type *type,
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

DEEP_STACK_WRAPPER(print_type, const struct dwarves_type *, const struct dwarves_print_opts *, FILE *)

struct dwarves_error *dwarves_type_print(const struct dwarves_type *type,
					 const struct dwarves_print_opts *opts, FILE *stream)
{
	return (printing_is_deep(type, opts) ? print_type_on_deep_stack : print_type)(type, opts, stream);
}

static struct dwarves_error *print_plan(const struct dwarves_plan *info,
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

DEEP_STACK_WRAPPER(print_plan, const struct dwarves_plan *, const struct dwarves_print_opts *, FILE *)

struct dwarves_error *dwarves_plan_print(const struct dwarves_plan *info,
					 const struct dwarves_print_opts *opts, FILE *stream)
{
	return (printing_is_deep(info->original, opts) ? print_plan_on_deep_stack : print_plan)(info, opts,
												stream);
}

DEEP_STACK_WRAPPER(records_print, const struct dwarves_model *, const struct dwarves_prettify_opts *, FILE *,
		   FILE *)

struct dwarves_error *dwarves_prettify(const struct dwarves_model *model,
				       const struct dwarves_prettify_opts *opts, FILE *data, FILE *stream)
{
	return records_print_on_deep_stack(model, opts, data, stream);
}

DEEP_STACK_WRAPPER(page_of_types, const struct dwarves_model *, const struct dwarves_type *const *, size_t,
		   const struct dwarves_page_opts *, FILE *)

struct dwarves_error *dwarves_types_print_html(const struct dwarves_model *model,
					       const struct dwarves_type *const *types, size_t count,
					       const struct dwarves_page_opts *opts, FILE *stream)
{
	return page_of_types_on_deep_stack(model, types, count, opts, stream);
}

DEEP_STACK_WRAPPER(page_of_changes, const struct dwarves_diff *, const struct dwarves_page_opts *, FILE *)

struct dwarves_error *dwarves_diff_print_html(const struct dwarves_diff *diff,
					      const struct dwarves_page_opts *opts, FILE *stream)
{
	return page_of_changes_on_deep_stack(diff, opts, stream);
}
