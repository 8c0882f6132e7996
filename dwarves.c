/* The library's entry: loading a model, and reading it. */
#include "dwarves.h"

#include "base/deep_stack.h"
#include "base/options.h"
#include "base/out.h"
#include "btf/format/file.h"
#include "btf/read/load.h"
#include "dwarf/code/symbol_listing.h"
#include "dwarf/load.h"
#include "layout/layout.h"
#include "layout/word_size.h"
#include "model/annotation.h"
#include "model/names.h"
#include "model/sameness.h"

const char *dwarves_release(void)
{
	return DWARVES_RELEASE;
}

const char *dwarves_error_message(const struct dwarves_error *error)
{
	return error->message;
}

enum dwarves_error_code dwarves_error_code(const struct dwarves_error *error)
{
	return error->code;
}

int dwarves_error_errno(const struct dwarves_error *error)
{
	return error->errno_value;
}

const char *dwarves_error_file(const struct dwarves_error *error)
{
	return error->file;
}

void dwarves_error_free(struct dwarves_error *error)
{
	error_free(error);
}

/* Hand each file to the loader of its format. */
static struct dwarves_error *load_files(struct dwarves_model *model, const char *const *paths, size_t count,
					const struct dwarves_load_opts *opts)
{
	const char **dwarf_paths = calloc(2 * count + 1, sizeof(*paths));
	size_t dwarf_count = 0, btf_count = 0;

	if (!dwarf_paths)
		return error_no_memory();

	const char **btf_paths = dwarf_paths + count;

	for (size_t i = 0; i < count; i++) {
		if (!btf_file_is_preferred(paths[i], opts->formats))
			dwarf_paths[dwarf_count++] = paths[i];
		else if (!opts->first_unit_only || !i)
			btf_paths[btf_count++] = paths[i];
	}
	if (opts->first_unit_only && btf_count)
		dwarf_count = 0;

	struct dwarves_error *error = dwarf_count ? dwarf_load(model, dwarf_paths, dwarf_count, opts) : NULL;

	if (!error)
		error = btf_load(model, btf_paths, btf_count, opts)
				?: symbols_load_beside_btf(model, btf_paths, btf_count, opts->parts);
	free((void *)dwarf_paths);
	return error;
}

static struct dwarves_error *load_model(const char *const *paths, size_t count,
					const struct dwarves_load_opts *opts, struct dwarves_model **out)
{
	struct dwarves_model *model = model_new();
	struct dwarves_load_opts options;

	if (!model)
		return error_no_memory();
	options_read(&options, opts);
	options.parts &= ~LOAD_ANNOTATIONS;

	struct dwarves_error *error = load_files(model, paths, count, &options);

	if (!error)
		error = model_finish(model);
	if (!error && !layout_analyze_model(model))
		error = error_no_memory();
	if (!error && options.word_size)
		error = word_size_simulate(model, options.word_size);
	if (error)
		model_free(model);
	else
		*out = model;
	return error;
}

DEEP_STACK_WRAPPER(load_model, const char *const *, size_t, const struct dwarves_load_opts *,
		   struct dwarves_model **)

struct dwarves_error *dwarves_model_load(const char *const *paths, size_t count,
					 const struct dwarves_load_opts *opts, struct dwarves_model **out)
{
	return load_model_on_deep_stack(paths, count, opts, out);
}

void dwarves_model_free(struct dwarves_model *model)
{
	model_free(model);
}

const char *dwarves_model_problem(const struct dwarves_model *model, size_t index)
{
	return index < model->problems.count ? dwarves_error_message(model->problems.items[index].error)
					     : NULL;
}

const struct dwarves_error *dwarves_model_error(const struct dwarves_model *model, size_t index)
{
	return index < model->problems.count ? model->problems.items[index].error : NULL;
}

const char *dwarves_model_remark(const struct dwarves_model *model, size_t index)
{
	return index < model->remarks.count ? model->remarks.items[index]->message : NULL;
}

const struct dwarves_type *dwarves_model_type(const struct dwarves_model *model, size_t index)
{
	return index < model->listed.count ? model->listed.items[index] : NULL;
}

const struct dwarves_type *dwarves_model_find(const struct dwarves_model *model, const char *name,
					      const struct dwarves_type *previous)
{
	return names_find(model, name, previous);
}

size_t dwarves_model_suggest(const struct dwarves_model *model, const char *name, const char **names,
			     size_t most)
{
	return names_suggest(model, name, names, most);
}

const struct dwarves_unit *dwarves_model_unit(const struct dwarves_model *model, size_t index)
{
	return index < model->units.count ? &model->units.items[index].unit : NULL;
}

enum dwarves_kind dwarves_type_kind(const struct dwarves_type *type)
{
	return type->key.kind;
}

unsigned dwarves_type_flags(const struct dwarves_type *type)
{
	const struct layout *layout = type->layout;

	return (type_has(type, TRAIT_DECLARATION) ? DWARVES_TYPE_DECLARATION : 0) |
	       (type_has(type, TRAIT_SIZE_UNKNOWN) ? DWARVES_TYPE_SIZE_UNKNOWN : 0) |
	       (type_has(type, TRAIT_LOCAL) ? DWARVES_TYPE_LOCAL : 0) |
	       (type->notes & NOTE_TYPEDEFED ? DWARVES_TYPE_TYPEDEFED : 0) |
	       (type->notes & NOTE_FROM_BTF ? DWARVES_TYPE_FROM_BTF : 0) |
	       (type->notes & NOTE_NESTED ? DWARVES_TYPE_NESTED : 0) |
	       (layout && layout->verdict == VERDICT_PACKED ? DWARVES_TYPE_PACKED : 0) |
	       (layout && layout->is_flexible && type->key.kind != DWARVES_UNION ? DWARVES_TYPE_FLEXIBLE
										 : 0) |
	       (layout && layout->embeds_flexible ? DWARVES_TYPE_EMBEDS_FLEXIBLE : 0);
}

const char *dwarves_type_name(const struct dwarves_type *type)
{
	return type->key.name;
}

char *dwarves_type_qualified_name(const struct dwarves_type *type)
{
	struct out out = { 0 };

	out_qualified_name(&out, type);

	const char *text = out_peek(&out);
	char *name = out.failure ? NULL : strdup(text);

	dwarves_error_free(out_finish(&out));
	return name;
}

uint64_t dwarves_type_size(const struct dwarves_type *type)
{
	return type->key.size;
}

uint64_t dwarves_type_alignment(const struct dwarves_type *type)
{
	return type->alignment;
}

unsigned dwarves_type_machine(const struct dwarves_type *type, unsigned *word_size)
{
	*word_size = type->key.machine->pointer_size;
	return type->key.machine->elf_machine;
}

const struct dwarves_type *dwarves_type_target(const struct dwarves_type *type)
{
	return type->key.target;
}

const struct dwarves_type *dwarves_type_strip(const struct dwarves_type *type)
{
	return type_strip(type);
}

bool dwarves_type_is_signed(const struct dwarves_type *type)
{
	return type_is_signed(type_strip(type));
}

const struct dwarves_type *dwarves_type_definition(const struct dwarves_type *type,
						   const struct dwarves_type *holder)
{
	return type_definition(type, holder);
}

const struct dwarves_type *dwarves_type_first_alike(const struct dwarves_type *type)
{
	return type_first_alike(type);
}

const struct dwarves_position *dwarves_type_position(const struct dwarves_type *type)
{
	return type->listing ? &type->listing->position : NULL;
}

const struct dwarves_enumerator *dwarves_type_enumerator(const struct dwarves_type *type, size_t index)
{
	return index < type->key.enumerator_count ? &type->enumerators[index] : NULL;
}

const struct dwarves_member *dwarves_type_member(const struct dwarves_type *type, size_t index)
{
	return type->layout && index < type->layout->count ? &type->layout->members[index].info : NULL;
}

const struct dwarves_summary *dwarves_type_summary(const struct dwarves_type *type)
{
	return type->layout ? &type->layout->summary : NULL;
}
