/* The units to parse: those of the debug info, and those that compile_commands.json adds from the same tree.
 */
#include "base/path.h"
#include "patch/build/build.h"

#define DATABASE "compile_commands.json"
#define CXX_SUFFIXES ".cc .cpp .cxx .c++ .cp .C .CPP"

struct gathering {
	struct dwarves_patch *patch;
	const struct dwarves_type *sample; /* tells the machine */
	struct map recorded;		   /* the source of a unit of the model -> that unit */
	struct map commanded;		   /* the sources that have a command */
	struct map known;		   /* the key of each unit so far */
	struct map wanted; /* the sources of the open subjects, and of the units that define them */
};

static bool has_database(struct pool *pool, const char *directory)
{
	return directory && path_exists(pool_join(pool, directory, DATABASE));
}

struct dwarves_error *database_find(struct dwarves_patch *patch, const char **directory)
{
	struct pool *pool = &patch->pool;
	const char *given = patch->opts.compile_commands, *root = patch->sources.root, *last = NULL;

	if (given) {
		*directory = given;
		if (strcmp(path_base(given), DATABASE) == 0)
			*directory = pool_format(pool, "%.*s.", (int)(path_base(given) - given), given);
		if (has_database(pool, *directory))
			return NULL;
		return error_in_file(
			error_with_code(DWARVES_ERROR_NOT_FOUND, "no file called " DATABASE " is there"),
			given);
	}
	for (size_t i = 0; i < patch->model->units.count; i++) {
		const char *compiled_in = patch->model->units.items[i].unit.directory;

		if (!compiled_in || compiled_in == last)
			continue;
		last = compiled_in;
		for (*directory = pool_real_path(pool, compiled_in); *directory && **directory;
		     *directory = pool_text(pool, *directory, strrchr(*directory, '/') - *directory)) {
			if (has_database(pool, *directory))
				return NULL;
			if (strcmp(*directory, root) == 0)
				break;
		}
	}

	const char *build = pool_join(pool, root, "build");

	*directory = has_database(pool, build) ? build : NULL;
	if (has_database(pool, root))
		*directory = root;
	return NULL;
}

static bool has_suffix_among(const char *path, const char *suffixes)
{
	const char *dot = strrchr(path_base(path), '.');

	return dot && token_among(&(struct token){ .start = dot, .end = strchr(dot, '\0') }, suffixes);
}

static bool is_cxx_producer(const struct dwarves_unit *unit)
{
	return unit && unit->producer && strncmp(unit->producer, "GNU C++", strlen("GNU C++")) == 0;
}

static struct source *source_of_unit(struct dwarves_patch *patch, const struct dwarves_unit *unit)
{
	struct source *source = sources_recorded(&patch->sources,
						 pool_join(&patch->pool, unit->directory ?: ".", unit->name));

	return source && source->text &&
			       (has_suffix_among(unit->name, ".c .h .hh .hpp " CXX_SUFFIXES) ||
				is_cxx_producer(unit))
		       ? source
		       : NULL;
}

static void add_unit(struct gathering *gathering, struct build_unit unit)
{
	struct dwarves_patch *patch = gathering->patch;
	uint64_t key = (uintptr_t)unit.source;

	flags_finish(patch, &unit, gathering->sample);
	for (size_t i = 0; i < unit.flags.count; i++)
		key = key_of_string(unit.flags.items[i], key);
	if (!map_get(&gathering->known, key) && pool_put(&patch->pool, &gathering->known, key, patch))
		pool_push(&patch->pool, &patch->units, unit);
}

static void add_commands(struct gathering *gathering, const char *at, const char *end)
{
	struct dwarves_patch *patch = gathering->patch;
	text_vector arguments = { 0 };

	while (at < end) {
		const char *directory = at, *file = strchr(at, '\0') + 1;

		arguments.count = 0;
		for (at = strchr(file, '\0') + 1; *at; at = strchr(at, '\0') + 1)
			pool_push(&patch->pool, &arguments, at);
		at++;

		struct source *source =
			has_suffix_among(file, ".c " CXX_SUFFIXES)
				? sources_at(&patch->sources, pool_join(&patch->pool, directory, file))
				: NULL;
		const struct dwarves_unit *recorded = map_get(&gathering->recorded, (uintptr_t)source);
		struct build_unit unit = { .source = source, .has_exact_flags = true };

		if (!source || !(source->path || recorded) || !arguments.count)
			continue;
		unit.is_cxx =
			has_suffix_among(file, CXX_SUFFIXES) || strstr(path_base(arguments.items[0]), "++");
		flags_take(patch, &unit, directory, &arguments);
		add_unit(gathering, unit);
		pool_put(&patch->pool, &gathering->commanded, (uintptr_t)source, source);
	}
}

/* gcc names the dialect, as in "GNU C++17 12.2.0", whether a flag chose it or not. */
static void add_dialect(struct pool *pool, const char *producer, text_vector *words)
{
	if (strncmp(producer, "GNU C", strlen("GNU C")) != 0)
		return;

	const char *dialect = producer + strlen("GNU C");
	int length = (int)strcspn(dialect, " ");

	if (length >= 2 && strcspn(dialect, "0123456789") < (size_t)length)
		pool_push(pool, words,
			  strncmp(dialect, "23", 2) == 0
				  ? "-std=gnu2x"
				  : pool_format(pool, "-std=gnu%.*s", length, dialect));
}

static void add_recorded(struct gathering *gathering, const struct dwarves_unit *recorded,
			 struct source *source)
{
	struct pool *pool = &gathering->patch->pool;
	struct build_unit unit = { .source = source,
				   .is_cxx = has_suffix_among(recorded->name, CXX_SUFFIXES) ||
					     is_cxx_producer(recorded) };
	text_vector words = { 0 };

	add_dialect(pool, recorded->producer ?: "", &words);
	for (const char *at = recorded->producer ?: ""; *at; at += strspn(at, " ")) {
		size_t length = strcspn(at, " ");

		pool_push(pool, &words, pool_text(pool, at, length));
		at += length;
	}
	flags_take(gathering->patch, &unit, recorded->directory ?: ".", &words);
	add_unit(gathering, unit);
}

/* A unit that defines a subject is needed wherever it takes the definition from, since that may be a copy. */
static void want_subject(struct gathering *gathering, struct subject *subject, struct source **of_model)
{
	struct dwarves_patch *patch = gathering->patch;

	gathering->sample = subject->type;
	pool_put(&patch->pool, &gathering->wanted, (uintptr_t)subject->source, subject);
	for (const struct unit_link *link = subject->named->listing->units; link; link = link->next) {
		pool_put(&patch->pool, &gathering->wanted, (uintptr_t)of_model[link->unit], subject);
		pool_put(&patch->pool, &patch->defining_units,
			 defining_unit_key(subject, of_model[link->unit]), subject);
		if (!of_model[link->unit])
			subject_close(
				subject, DWARVES_PATCH_NO_SOURCE,
				pool_format(&patch->pool,
					    "the unit %s uses it, but has no C or C++ source here to check",
					    patch->model->units.items[link->unit].unit.name));
	}
}

void units_need_includers(struct dwarves_patch *patch, const struct map *sources)
{
	struct include_search search = { .patch = patch };
	source_vector reached = { 0 };

	for (size_t i = 0; i < patch->units.count; i++) {
		struct build_unit *unit = &patch->units.items[i];

		if (unit->is_needed)
			continue;
		unit->is_needed = !includes_follow(&search, unit, &reached);
		for (size_t j = 0; j < reached.count && !unit->is_needed; j++)
			unit->is_needed = map_get(sources, (uintptr_t)reached.items[j]);
	}
	include_search_free(&search);
}

void units_gather(struct dwarves_patch *patch, const char *commands, const char *end)
{
	const struct unit_record *records = patch->model->units.items;
	size_t count = patch->model->units.count;
	struct gathering gathering = { .patch = patch };
	struct source **of_model = pool_array(&patch->pool, struct source *, count);

	patch->unit_sources = of_model;
	for (size_t i = 0; of_model && i < count; i++)
		if ((of_model[i] = source_of_unit(patch, &records[i].unit)))
			pool_put(&patch->pool, &gathering.recorded, (uintptr_t)of_model[i], &records[i].unit);
	for (size_t i = 0; of_model && i < patch->subjects.count; i++)
		if (patch->subjects.items[i]->is_open)
			want_subject(&gathering, patch->subjects.items[i], of_model);
	if (gathering.sample) {
		add_commands(&gathering, commands, end);
		for (size_t i = 0; i < count; i++)
			if (of_model[i] && !map_get(&gathering.commanded, (uintptr_t)of_model[i]))
				add_recorded(&gathering, &records[i].unit, of_model[i]);
		units_need_includers(patch, &gathering.wanted);
	}
	map_free(&gathering.recorded);
	map_free(&gathering.commanded);
	map_free(&gathering.known);
	map_free(&gathering.wanted);
}
