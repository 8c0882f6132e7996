/* The library's entries for values. */
#include "dwarves_value.h"

#include "base/deep_stack.h"
#include "base/options.h"
#include "records/render.h"

struct call {
	struct printer printer;
	const struct dwarves_type *type;
	struct dwarves_value_opts opts;
	struct walk walk; /* without `enter`, the value is printed */
};

static struct dwarves_error *work(void *context)
{
	struct call *call = context;

	if (call->walk.enter)
		walk_value(&call->walk, call->type);
	else
		render_value(&call->printer, call->type, call->walk.record, &call->opts);
	return NULL;
}

static struct dwarves_error *run(struct call *call, const struct dwarves_type *type, const void *bytes,
				 size_t size, const struct dwarves_value_opts *opts)
{
	const struct dwarves_type *stripped = type_strip(type);

	options_read(&call->opts, opts);
	if (!call->walk.enter && (unsigned)call->opts.style > DWARVES_VALUE_JSON)
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "there is no style %d for values",
				       call->opts.style);
	if (size > TYPE_SIZE_LIMIT)
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "no value has %zu bytes", size);
	call->type = type_has(stripped, TRAIT_DECLARATION) ? type_definition(stripped, NULL) : type;
	if (!call->type)
		return error_with_code(DWARVES_ERROR_NOT_FOUND, "%s has no definition, or several",
				       stripped->key.name ?: "the type");
	call->walk.printer = &call->printer;
	call->walk.record = (struct record){ .bytes = bytes ?: "", .size = size };
	call->walk.missing = call->opts.missing;
	call->walk.flags = call->opts.flags;
	call->walk.context = call->opts.context;
	return type_is_deep(call->type) ? deep_stack_call(work, call) : work(call);
}

static struct dwarves_error *finish(struct call *call, struct dwarves_error *error)
{
	struct dwarves_error *later = printer_finish(&call->printer, call->type);

	if (error)
		error_free(later);
	return error ?: later;
}

struct dwarves_error *dwarves_value_print(const struct dwarves_type *type, const void *bytes, size_t size,
					  const struct dwarves_value_opts *opts, FILE *stream)
{
	struct call call = { .printer.out.stream = stream };

	return finish(&call, run(&call, type, bytes, size, opts));
}

struct dwarves_error *dwarves_value_append(const struct dwarves_type *type, const void *bytes, size_t size,
					   const struct dwarves_value_opts *opts, char **text, size_t *length,
					   size_t *capacity)
{
	/* The limit on the size of the output is for this value, so the position starts at 0. */
	struct call call = { .printer.out = { .text = *text,
					      .length = *length,
					      .capacity = *text ? *capacity : 0,
					      .written = -*length } };
	struct out *out = &call.printer.out;
	struct dwarves_error *error = run(&call, type, bytes, size, opts);

	out_peek(out);
	if (error || out->failure || call.printer.too_large)
		out->length = *length;
	if (out->length < out->capacity)
		out->text[out->length] = '\0';
	*text = out->text;
	*length = out->length;
	*capacity = out->capacity;
	*out = (struct out){ .failure = out->failure };
	return finish(&call, error);
}

struct dwarves_error *dwarves_value_walk(const struct dwarves_type *type, const void *bytes, size_t size,
					 const struct dwarves_value_opts *opts,
					 enum dwarves_value_step (*enter)(void *context,
									  const struct dwarves_value *value),
					 void (*leave)(void *context, const struct dwarves_value *value))
{
	struct call call = { .walk = { .enter = enter, .leave = leave } };

	return finish(&call, run(&call, type, bytes, size, opts));
}
