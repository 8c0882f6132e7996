/* The entry to the writer of compilable C. */
#include "base/deep_stack.h"
#include "base/options.h"
#include "print/c/source.h"

/* Names go to those who ask first: what was asked for before what it needs, and local types last. */
static void claim_names(struct c_source *source)
{
	for (int pass = 0; pass < 3; pass++) {
		for (size_t i = 0; i < source->opts.type_count; i++) {
			const struct dwarves_type *type = source->opts.types[i];
			bool has_tag = kind_is_tagged(type->key.kind) && type->key.name;

			if (pass == (type_has(type, TRAIT_LOCAL) ? 2
				     : has_tag			 ? 0
								 : 1) &&
			    (type->key.name || type->key.kind == DWARVES_ENUM))
				c_translate(source, type, c_holder(source, type));
		}
	}
}

static struct dwarves_error *leave_out(struct c_source *source, const char *subject, const char *refusal)
{
	size_t length = strlen(subject);

	if (source->printer.out.failure)
		return NULL;

	bool is_own = strncmp(refusal, subject, length) == 0 && refusal[length] == ' ';
	struct dwarves_error *error = error_new("%s cannot be written in C: %s%s", subject,
						is_own ? "it" : "", refusal + (is_own ? length : 0));

	if (!source->opts.left_out)
		return error;
	source->opts.left_out(source->opts.context, error->message);
	error_free(error);
	return NULL;
}

static struct dwarves_error *order_all(struct c_source *source)
{
	struct dwarves_error *error = NULL;

	claim_names(source);
	for (size_t i = 0; i < source->opts.type_count && !error; i++) {
		const struct dwarves_type *type = source->opts.types[i];
		const char *refusal = NULL;

		for (const struct binding *each = c_holder(source, type); each && !refusal; each = each->next)
			refusal = c_order_type(source, c_translate(source, type, each));
		error = refusal ? leave_out(source, c_describe(source, type), refusal) : NULL;
		printer_next_layout(&source->printer);
	}
	for (size_t i = 0; i < source->opts.function_count && !error; i++) {
		const struct dwarves_function *function = source->opts.functions[i];
		const struct dwarves_type named = { .key.name = function->entity->qualified_name };
		const char *refusal = c_order_function(source, function);

		error = refusal ? leave_out(source, c_describe(source, &named), refusal) : NULL;
		printer_next_layout(&source->printer);
	}
	return error;
}

static struct dwarves_error *emit(const struct dwarves_emit_opts *opts, FILE *stream)
{
	struct dwarves_print_opts print = { .size = sizeof(print) };
	struct c_source source = { 0 };

	options_read(&source.opts, opts);
	print.flags = source.opts.print_flags & (DWARVES_PRINT_QUIET | DWARVES_PRINT_HEX |
						 DWARVES_PRINT_POSITION | DWARVES_PRINT_FLAT_ARRAYS);
	print.flags |= source.opts.flags & DWARVES_EMIT_VMLINUX_H ? DWARVES_PRINT_QUIET : 0;
	printer_start(&source.printer, &print, stream);

	struct dwarves_error *error = order_all(&source);

	if (!error && printer_step(&source.printer))
		c_print(&source);

	struct dwarves_error *write_error = printer_finish(&source.printer, NULL);

	map_free(&source.translations);
	map_free(&source.interned);
	map_free(&source.names);
	map_free(&source.holders);
	vector_free(&source.steps);
	arena_free(&source.arena);
	if (error)
		error_free(write_error);
	return error ?: write_error;
}

DEEP_STACK_WRAPPER(emit, const struct dwarves_emit_opts *, FILE *)

struct dwarves_error *dwarves_emit(const struct dwarves_emit_opts *opts, FILE *stream)
{
	return emit_on_deep_stack(opts, stream);
}
