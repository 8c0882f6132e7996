/*
 * Sharing out the inputs among threads.
 *
 * A thread takes the units of its object one by one. When there are none left it opens the next object, and
 * when there is none of those either it helps with another thread's. So one big file and a thousand small
 * ones both keep every thread busy, and few files are open at a time. A thread that takes an object or a
 * unit, and leaves another behind, starts the next thread, so there are never more threads than units.
 */
#include "dwarf/load.h"

#include "base/workers.h"
#include "dwarf/code/entities.h"
#include "dwarf/code/symbol_listing.h"
#include "dwarf/units.h"

/* Pages this far behind the newest unit are given back. A thread that still needs one faults it in again. */
#define RELEASE_DISTANCE (2 << 20)

struct input {
	const char *path;
	size_t first_source, source_count;
	size_t without_dwarf;		   /* members of an archive */
	struct dwarves_error *why_without; /* of the first of them */
	size_t first_without;
};

struct load_job {
	size_t number;
	struct open_dwarf dwarf;
	struct unit_context context;
	struct load_job *next; /* among those that have units left */

	struct container *walked; /* main, then the package for its type units, then NULL */
	struct unit_walk walk;
	uint64_t released;
	uint32_t units_taken, units_read;
	unsigned users;
	double done; /* the share of it that was reported as progress */

	struct dwarves_error *error; /* of the first unit that failed */
	uint64_t error_rank;
	size_t failed_units;
};

struct loader {
	struct dwarves_model *model;
	const struct dwarves_load_opts *opts;
	struct debug_open_opts open_opts;
	struct arena arena;
	source_list sources;
	struct input *inputs;
	size_t input_count;
	struct crew *crew;
	/* NULL unless the only source is open already, and stays so. */
	const struct open_dwarf *borrowed;
	struct unit_choice *choice;

	pthread_mutex_t lock; /* guards the rest, and the objects' counters */
	pthread_cond_t opened;
	size_t next_source;
	unsigned opening;
	struct load_job *busy;
	double done;
	bool stopped, out_of_memory;
};

static uint64_t rank_of(size_t source, uint32_t unit)
{
	return (uint64_t)(source + 1) << 32 | unit;
}

static void add_problem(struct loader *loader, struct dwarves_error *error, const char *name, uint64_t rank)
{
	if (!model_add_problem(loader->model, error_in_file(error, name), rank))
		__atomic_store_n(&loader->out_of_memory, true, __ATOMIC_RELAXED);
}

static void close_object(struct loader *loader, struct load_job *object)
{
	struct dwarves_error *error =
		object->dwarf.main ? debug_file_check_unchanged(object->dwarf.main->file) : NULL;

	/* A file that changed is the cause of whatever damage was seen. */
	if (error) {
		object->error_rank = rank_of(object->number, 0);
		error_free(object->error);
	} else if (object->failed_units > 1) {
		error = error_with_code(object->error->code, "%s (and %zu more units)",
					object->error->message, object->failed_units - 1);
		error_free(object->error);
	} else {
		error = object->error;
	}
	if (error)
		add_problem(loader, error, object->context.object_name, object->error_rank);
	if (loader->borrowed)
		loader->choice->units_read = object->units_read;
	else
		open_dwarf_close(&object->dwarf);
	free(object);
}

struct dwarves_error *open_dwarf_start(struct open_dwarf *dwarf, const struct source *source,
				       const struct debug_open_opts *opts, bool *lacks_dwarf)
{
	struct debug_file *file = NULL, *package = NULL;
	struct dwarves_error *error = debug_file_open(source, opts, &file, lacks_dwarf);

	if (!error)
		error = container_new(file, &dwarf->main);
	if (!error && !file->is_split)
		error = debug_file_open_package(file, opts, &package);
	if (!error && package)
		error = container_new(package, &dwarf->package);
	return error;
}

void open_dwarf_close(struct open_dwarf *dwarf)
{
	symbol_index_free(dwarf->symbol_index);
	container_free(dwarf->package);
	container_free(dwarf->main);
	*dwarf = (struct open_dwarf){ 0 };
}

static struct dwarves_error *open_or_borrow(struct loader *loader, struct load_job *object,
					    const struct source *source, bool *lacks_dwarf)
{
	struct open_dwarf *dwarf = &object->dwarf;

	if (loader->borrowed) {
		*dwarf = *loader->borrowed;
		object->context.depth = loader->choice->depth;
		object->context.callee_stem = loader->choice->callee_stem;
		object->context.filter = loader->choice->filter.count ? &loader->choice->filter : NULL;
		object->context.lookup = loader->choice->lookup;
		object->context.met_partial_unit = &loader->choice->met_partial_unit;
		return NULL;
	}

	struct dwarves_error *error = open_dwarf_start(dwarf, source, &loader->open_opts, lacks_dwarf);

	if (error || !(loader->opts->parts & PROGRAM_PARTS))
		return error;
	return symbol_index_open(loader->model, dwarf->main->file, source->name, &dwarf->symbol_index);
}

static struct dwarves_error *prepare_units(struct loader *loader, struct reader *reader,
					   struct load_job *object)
{
	struct unit_context *context = &object->context;
	unsigned parts = loader->opts->parts;

	context->package = object->dwarf.package;
	context->symbol_index = object->dwarf.symbol_index;
	if ((parts & PROGRAM_PARTS) && !symbol_index_list_symbols(context->symbol_index, loader->model, parts,
								  rank_of(object->number, 0)))
		return error_no_memory();
	return remark_hidden_units(loader->model, object->dwarf.main->file, context->object_name)
		       ?: unit_context_survey(reader, context->package ?: object->dwarf.main, context);
}

/* An archive may have members without debug information, as long as it has one with. */
static void note_member_without_dwarf(struct loader *loader, size_t number, struct dwarves_error *error)
{
	struct input *input = loader->inputs;

	while (number >= input->first_source + input->source_count)
		input++;
	pthread_mutex_lock(&loader->lock);
	if (!input->without_dwarf++ || number < input->first_without) {
		struct dwarves_error *later = input->why_without;

		input->why_without = error;
		input->first_without = number;
		error = later;
	}
	pthread_mutex_unlock(&loader->lock);
	error_free(error);
}

static struct load_job *open_object(struct loader *loader, struct reader *reader, size_t number)
{
	const struct source *source = &loader->sources.items[number];
	struct load_job *object = calloc(1, sizeof(*object));
	bool lacks_dwarf = false;

	if (!object) {
		add_problem(loader, error_no_memory(), source->name, rank_of(number, 0));
		return NULL;
	}
	object->number = number;
	object->context =
		(struct unit_context){ .object_name = source->name, .open_opts = loader->open_opts };

	struct dwarves_error *error =
		open_or_borrow(loader, object, source, &lacks_dwarf) ?: prepare_units(loader, reader, object);

	if (error) {
		reader_forget_files(reader);
		if (!object->dwarf.main)
			error = symbols_load_without_dwarf(loader->model, source, loader->opts->parts,
							   rank_of(number, 0), error, &lacks_dwarf);
		if (lacks_dwarf && source->in_archive && !(error && error->code == DWARVES_ERROR_NO_MEMORY))
			note_member_without_dwarf(loader, number, error);
		else if (error)
			add_problem(loader, error, source->name, rank_of(number, 0));
		close_object(loader, object);
		return NULL;
	}
	object->walked = object->dwarf.main;
	return object;
}

static void note_failed_unit(struct load_job *object, struct dwarves_error *error, uint64_t rank)
{
	if (!object->failed_units++ || rank < object->error_rank) {
		error_free(object->error);
		object->error = error;
		object->error_rank = rank;
	} else {
		error_free(error);
	}
}

static void advance_progress(struct loader *loader, struct load_job *object, double done)
{
	if (!loader->opts->progress || done <= object->done)
		return;
	loader->done += done - object->done;
	object->done = done;
	loader->opts->progress(loader->opts->context, loader->done / (double)loader->sources.count);
}

/* The bytes that are far enough behind @unit to be given back. */
static struct span passed_bytes(struct loader *loader, struct load_job *object, const struct unit *unit)
{
	struct span section = object->dwarf.main->file->unit_sections[0].bytes, passed = { 0 };

	if (unit->container != object->dwarf.main || unit->section)
		return passed;
	advance_progress(loader, object, (double)unit->offset / (double)section.size);
	if (unit->offset >= object->released + 2 * RELEASE_DISTANCE) {
		passed = (struct span){ section.data + object->released,
					unit->offset - RELEASE_DISTANCE - object->released };
		object->released += passed.size;
	}
	return passed;
}

static bool reads_chosen_units(const struct loader *loader)
{
	return loader->choice && !loader->choice->takes_all;
}

/* An excerpt is small beside the lists and tables that are read for it, in which each unit has a part of its
 * own. */
static void release_passed(const struct loader *loader, const struct debug_file *file, struct span passed)
{
	static const int unit_parts[] = { DEBUG_ABBREV,	  DEBUG_LINE,	DEBUG_LOC,
					  DEBUG_LOCLISTS, DEBUG_RANGES, DEBUG_RNGLISTS };

	debug_file_release(file, passed);
	for (size_t i = 0; reads_chosen_units(loader) && i < ARRAY_SIZE(unit_parts); i++)
		debug_file_release(file, file->sections[unit_parts[i]]);
}

static bool has_more_units(const struct loader *loader, const struct load_job *object)
{
	if (reads_chosen_units(loader))
		return object->units_taken < loader->choice->units.count;
	return container_has_more(object->walked, &object->walk);
}

/* Under the lock. False when the object has no units left. */
static bool take_unit(struct loader *loader, struct load_job *object, struct chosen_unit *taken,
		      uint64_t *rank)
{
	struct unit *unit = &taken->unit;

	if (reads_chosen_units(loader)) {
		if (!has_more_units(loader, object))
			return false;
		*taken = loader->choice->units.items[object->units_taken];
		*rank = rank_of(object->number, ++object->units_taken);
		return true;
	}
	while (object->walked && !loader->stopped) {
		struct dwarves_error *error = container_next_unit(object->walked, &object->walk, unit);
		bool in_main = object->walked == object->dwarf.main;

		*rank = rank_of(object->number, ++object->units_taken);
		if (error) {
			note_failed_unit(object,
					 in_main ? error : error_in_file(error, object->walked->file->path),
					 *rank);
		} else if (!unit->container) {
			object->walked = in_main ? object->context.package : NULL;
			object->walk = (struct unit_walk){ 0 };
		} else if (in_main || unit_is_type_unit(unit)) {
			return true;
		}
	}
	return false;
}

/* Called and left with the lock held. The last thread to leave closes the object. */
static void work_on(struct loader *loader, struct reader *reader, struct load_job *object)
{
	struct unit_context context = object->context;
	struct chosen_unit taken = { 0 };
	uint64_t rank;

	context.chosen = &taken;
	object->users++;
	while (take_unit(loader, object, &taken, &rank)) {
		struct span passed = passed_bytes(loader, object, &taken.unit);
		bool leaves_more = has_more_units(loader, object), is_compile_unit;

		object->units_read++;
		pthread_mutex_unlock(&loader->lock);
		if (leaves_more)
			crew_grow(loader->crew);
		if (passed.size)
			release_passed(loader, object->dwarf.main->file, passed);

		struct dwarves_error *error =
			unit_load(reader, &context, &taken.unit, rank, &is_compile_unit);

		pthread_mutex_lock(&loader->lock);
		if (error)
			note_failed_unit(object, error, rank);
		loader->stopped |= is_compile_unit && loader->opts->first_unit_only;
	}
	for (struct load_job **link = &loader->busy; *link; link = &(*link)->next) {
		if (*link == object) {
			*link = object->next;
			break;
		}
	}
	advance_progress(loader, object, 1);

	bool is_last = !--object->users;

	pthread_mutex_unlock(&loader->lock);
	reader_forget_files(reader);
	if (is_last)
		close_object(loader, object);
	pthread_mutex_lock(&loader->lock);
}

/* Called and left with the lock held. NULL when all is done. */
static struct load_job *find_work(struct loader *loader, struct reader *reader)
{
	while (loader->next_source < loader->sources.count && !loader->stopped) {
		size_t number = loader->next_source++;

		loader->opening++;
		pthread_mutex_unlock(&loader->lock);
		if (number + 1 < loader->sources.count)
			crew_grow(loader->crew);

		struct load_job *object = open_object(loader, reader, number);

		pthread_mutex_lock(&loader->lock);
		loader->opening--;
		pthread_cond_broadcast(&loader->opened);
		if (object) {
			object->next = loader->busy;
			loader->busy = object;
			return object;
		}
		loader->done += 1;
	}
	while (!loader->busy && loader->opening)
		pthread_cond_wait(&loader->opened, &loader->lock);
	return loader->busy;
}

static void *work(void *context)
{
	struct loader *loader = context;
	struct reader *reader = reader_new(loader->model, loader->opts);

	if (!reader || !entities_start(reader)) {
		__atomic_store_n(&loader->out_of_memory, true, __ATOMIC_RELAXED);
		reader_free(reader);
		return NULL;
	}
	pthread_mutex_lock(&loader->lock);
	for (struct load_job *object; (object = find_work(loader, reader));)
		work_on(loader, reader, object);
	pthread_mutex_unlock(&loader->lock);
	entities_end(reader);
	reader_free(reader);
	return NULL;
}

static void list_sources(struct loader *loader, const char *const *paths)
{
	for (size_t i = 0; i < loader->input_count; i++) {
		size_t first = loader->sources.count;
		struct dwarves_error *error = sources_list(paths[i], &loader->arena, &loader->sources);

		loader->inputs[i] = (struct input){ paths[i], first, loader->sources.count - first };
		/* After the sources so far, and after earlier inputs that had none. */
		if (error)
			add_problem(loader, error, paths[i],
				    rank_of(loader->sources.count, 0) - loader->input_count + i);
	}
}

static void report_archives_without_dwarf(struct loader *loader)
{
	for (size_t i = 0; i < loader->input_count; i++) {
		struct input *input = &loader->inputs[i];

		if (input->without_dwarf && input->without_dwarf == input->source_count)
			add_problem(loader, input->why_without, input->path, rank_of(input->first_source, 0));
		else
			error_free(input->why_without);
	}
}

unsigned dwarf_wanted_sections(unsigned parts)
{
	if (!(parts & (DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_VARIABLES)))
		return parts & DWARVES_LOAD_POSITIONS ? DEBUG_WANT_LINES : 0;
	return DEBUG_WANT_LINES | DEBUG_WANT_ADDRESSES |
	       (parts & DWARVES_LOAD_LOCATIONS ? DEBUG_WANT_LOCATIONS : 0);
}

static struct loader loader_for(struct dwarves_model *model, const struct dwarves_load_opts *opts)
{
	return (struct loader){
		.model = model,
		.opts = opts,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.opened = PTHREAD_COND_INITIALIZER,
	};
}

static struct dwarves_error *load_sources(struct loader *loader)
{
	const struct dwarves_load_opts *opts = loader->opts;
	unsigned jobs = opts->jobs ? opts->jobs : workers_available();

	if ((opts->parts & PROGRAM_PARTS) && !loader->model->program && !program_start(loader->model))
		return error_no_memory();
	loader->open_opts = (struct debug_open_opts){
		.wants = dwarf_wanted_sections(opts->parts),
		.jobs = max_u64(jobs / max_u64(loader->sources.count, 1), 1),
	};

	struct dwarves_error *error =
		workers_run_crew(opts->first_unit_only ? 1 : jobs, work, loader, &loader->crew);

	report_archives_without_dwarf(loader);
	return error || !loader->out_of_memory ? error : error_no_memory();
}

static void loader_free(struct loader *loader)
{
	free(loader->inputs);
	vector_free(&loader->sources);
	arena_free(&loader->arena);
	pthread_cond_destroy(&loader->opened);
	pthread_mutex_destroy(&loader->lock);
}

struct dwarves_error *dwarf_load(struct dwarves_model *model, const char *const *paths, size_t count,
				 const struct dwarves_load_opts *opts)
{
	struct loader loader = loader_for(model, opts);

	loader.inputs = calloc(count + 1, sizeof(*loader.inputs));
	if (!loader.inputs)
		return error_no_memory();
	loader.input_count = count;
	list_sources(&loader, paths);

	struct dwarves_error *error = load_sources(&loader);

	loader_free(&loader);
	return error;
}

struct dwarves_error *dwarf_load_chosen(struct dwarves_model *model, const struct source *source,
					const struct open_dwarf *dwarf, struct unit_choice *choice,
					const struct dwarves_load_opts *opts)
{
	struct loader loader = loader_for(model, opts);
	struct source alone = *source;

	alone.in_archive = false;
	loader.borrowed = dwarf;
	loader.choice = choice;

	struct dwarves_error *error =
		vector_push(&loader.sources, alone) ? load_sources(&loader) : error_no_memory();

	loader_free(&loader);
	return error;
}

struct dwarves_error *dwarf_load_source(struct dwarves_model *model, const struct source *source,
					const struct dwarves_load_opts *opts)
{
	return dwarf_load_chosen(model, source, NULL, NULL, opts);
}
