#include "file/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/workers.h"
#include "dwarf/code/symbol_index.h"
#include "layout/layout.h"
#include "layout/word_size.h"

static struct dwarves_error *find_source(struct dwarves_file *file, const char *path)
{
	source_list sources = { 0 };
	struct dwarves_error *error = sources_list(path, &file->arena, &sources);

	if (sources.count && sources.items[0].in_archive) {
		error_free(error);
		error = error_with_code(DWARVES_ERROR_UNSUPPORTED,
					"is an archive, whose members cannot be kept open: extract one");
	} else if (!error && sources.count) {
		file->source = sources.items[0];
	}
	vector_free(&sources);
	return error;
}

/* The descriptor keeps the file, should it be removed or replaced before its DWARF is first needed. */
static struct dwarves_error *open_object(struct dwarves_file *file)
{
	if (!file->source.bytes) {
		file->descriptor = open(file->source.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (file->descriptor < 0)
			return error_from_errno(errno);
		file->source.descriptor = &file->descriptor;
	}

	struct dwarves_error *error = object_open_source(&file->source, &file->object);
	const struct object *object = &file->object;
	GElf_Ehdr header;

	file->info = (struct dwarves_file_info){
		.path = file->source.name,
		.build_id = object->build_id.data,
		.build_id_size = object->build_id.size,
		.machine = object->target.machine,
		.word_size = object->target.is_64 ? 8 : 4,
		.is_big_endian = object->target.big_endian,
		.is_unlinked = object->is_relocatable,
		.is_position_independent =
			!error && gelf_getehdr(object->elf, &header) && header.e_type == ET_DYN,
	};
	return error;
}

struct dwarves_error *file_open(const char *path, unsigned jobs, struct dwarves_file **out)
{
	struct dwarves_file *file = calloc(1, sizeof(*file));

	if (!file)
		return error_no_memory();
	file->descriptor = -1;
	file->jobs = jobs ?: workers_available();
	file->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	file->strings = model_new();

	struct dwarves_error *error =
		file->strings ? find_source(file, path) ?: open_object(file) : error_no_memory();

	if (error)
		file_close(file);
	else
		*out = file;
	return error_in_file(error, path);
}

void file_close(struct dwarves_file *file)
{
	if (!file)
		return;
	for (size_t i = 0; i < file->excerpts.count; i++)
		model_free(file->excerpts.items[i]);
	vector_free(&file->excerpts);
	shared_set_free(&file->memos);
	open_dwarf_close(&file->for_types.dwarf);
	open_dwarf_close(&file->for_code.dwarf);
	model_free(file->strings);
	object_close(&file->object);
	if (file->descriptor >= 0)
		close(file->descriptor);
	arena_free(&file->arena);
	deep_stack_free(&file->stack);
	pthread_mutex_destroy(&file->lock);
	free(file);
}

static struct dwarves_error *start_opening(struct dwarves_file *file, unsigned wants, struct opening *opening)
{
	const struct debug_open_opts opts = { .wants = wants, .jobs = file->jobs };
	struct open_dwarf *dwarf = &opening->dwarf;
	bool lacks_dwarf;
	struct dwarves_error *error = image_check_unchanged(&file->object.image, file->source.path)
					      ?: open_dwarf_start(dwarf, &file->source, &opts, &lacks_dwarf);

	if (!error && dwarf->main && (wants & DEBUG_WANT_ADDRESSES))
		error = symbol_index_open(file->strings, dwarf->main->file, file->source.name,
					  &dwarf->symbol_index);
	if (error)
		open_dwarf_close(dwarf);
	opening->wants = wants;
	return error;
}

struct dwarves_error *file_dwarf(struct dwarves_file *file, unsigned wants, const struct open_dwarf **out)
{
	struct opening *opening = &file->for_types;
	bool is_for_types =
		!(wants & ~DEBUG_WANT_LINES) && !(opening->dwarf.main && (wants & ~opening->wants));

	if (file->for_code.dwarf.main || !is_for_types) {
		opening = &file->for_code;
		wants = WANT_EVERY_SECTION;
	}
	*out = &opening->dwarf;
	return opening->dwarf.main ? NULL : start_opening(file, wants, opening);
}

struct dwarves_error *file_load(struct dwarves_file *file, const struct open_dwarf *dwarf,
				struct unit_choice *choice, const struct dwarves_load_opts *opts,
				struct dwarves_model **out)
{
	struct dwarves_model *model = model_new();
	struct dwarves_load_opts options = *opts;

	if (!model)
		return error_no_memory();
	options.jobs = options.jobs ?: file->jobs;
	choice->units_read = 0;

	struct dwarves_error *error =
		dwarf_load_chosen(model, &file->source, dwarf, choice, &options) ?: model_finish(model);

	if (!error && !layout_analyze_model(model))
		error = error_no_memory();
	if (!error && options.word_size)
		error = word_size_simulate(model, options.word_size);
	__atomic_fetch_add(&file->units_read, choice->units_read, __ATOMIC_RELAXED);
	if (error)
		model_free(model);
	else
		*out = model;
	return error;
}

struct dwarves_error *file_keep(struct dwarves_file *file, struct dwarves_model *model)
{
	struct dwarves_error *error = NULL;

	if (model->problems.count) {
		error = model->problems.items[0].error;
		model->problems.items[0].error = NULL;
	} else if (!vector_push(&file->excerpts, model)) {
		error = error_no_memory();
	}
	if (error)
		model_free(model);
	return error;
}
