#include "inputs.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"
#include "languages.h"
#include "running_kernel.h"

enum {
	KEY_LANG = 0x200,
	KEY_LANG_EXCLUDE,
	KEY_FIRST_OBJ_ONLY,
	KEY_KABI_PREFIX,
	KEY_BTF_BASE,
};

static const struct argp_option options[] = {
	{ "format_path", 'F', "LIST", 0, "Formats to try in each file (default: dwarf,btf)" },
	{ "btf_base", KEY_BTF_BASE, "FILE", 0, "The vmlinux that a module's split BTF rests on" },
	{ "jobs", 'j', "N", OPTION_ARG_OPTIONAL, "Use N threads (default: one per CPU)" },
	{ "lang", KEY_LANG, "LIST", 0, "Read only the units in these languages, such as c11,c++14" },
	{ "lang_exclude", KEY_LANG_EXCLUDE, "LIST", 0, "Pass over the units in these languages" },
	{ "cu_exclude", 'X', "PREFIX", 0, "Pass over the units whose name starts with PREFIX" },
	{ "first_obj_only", KEY_FIRST_OBJ_ONLY, NULL, 0, "Stop after the first compile unit" },
	{ "kabi_prefix", KEY_KABI_PREFIX, "TEXT", 0, "Cut names that start with TEXT down to TEXT" },
	{ 0 },
};

static void add_languages(struct inputs *inputs, const char *list)
{
	name_list names = { 0 };

	names_add(&names, list);
	for (size_t i = 0; i < names.count; i++)
		require_memory(vector_push(&inputs->languages, language_number(names.items[i])));
	names_free(&names);
}

static enum dwarves_formats parse_formats(struct argp_state *state, const char *list)
{
	name_list names = { 0 };
	bool has_dwarf = false, has_btf = false, btf_is_first = false;

	names_add(&names, list);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];

		has_dwarf |= strcmp(name, "dwarf") == 0;
		has_btf |= strcmp(name, "btf") == 0;
		btf_is_first |= has_btf && !has_dwarf;
		if (strcmp(name, "dwarf") != 0 && strcmp(name, "btf") != 0 && strcmp(name, "ctf") != 0)
			argp_error(state, "unknown format '%s': the formats are dwarf, btf and ctf", name);
	}
	names_free(&names);
	if (!has_dwarf && !has_btf)
		exit_on(error_new("-F %s: only DWARF and BTF can be read: add dwarf or btf to the list",
				  list));
	if (has_dwarf && has_btf)
		return btf_is_first ? DWARVES_BTF_THEN_DWARF : DWARVES_DWARF_THEN_BTF;
	return has_btf ? DWARVES_BTF_ONLY : DWARVES_DWARF_ONLY;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct inputs *inputs = state->input;
	char *copy;

	switch (key) {
	case 'F':
		inputs->load.formats = parse_formats(state, argument);
		inputs->has_formats = true;
		break;
	case KEY_BTF_BASE:
		inputs->load.btf_base = argument;
		if (!inputs->has_formats)
			inputs->load.formats = DWARVES_BTF_THEN_DWARF;
		break;
	case 'j':
		inputs->load.jobs = argument ? parse_number(state, "--jobs", argument, 0, UINT16_MAX) : 0;
		break;
	case KEY_LANG:
	case KEY_LANG_EXCLUDE:
		if (inputs->languages.count && inputs->excludes_languages != (key == KEY_LANG_EXCLUDE))
			argp_error(state, "--lang and --lang_exclude cannot be combined");
		inputs->excludes_languages = key == KEY_LANG_EXCLUDE;
		add_languages(inputs, argument);
		break;
	case 'X':
		copy = strdup(argument);
		require_memory(copy && vector_push(&inputs->excluded_units, copy));
		break;
	case KEY_FIRST_OBJ_ONLY:
		inputs->load.first_unit_only = true;
		break;
	case KEY_KABI_PREFIX:
		inputs->load.name_prefix = argument;
		break;
	case ARGP_KEY_END:
		if (!inputs->languages.count && getenv("PAHOLE_LANG_EXCLUDE")) {
			inputs->excludes_languages = true;
			add_languages(inputs, getenv("PAHOLE_LANG_EXCLUDE"));
		}
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp inputs_argp = { options, parse };

static bool keep_unit(void *context, const char *name, unsigned language)
{
	const struct inputs *inputs = context;
	bool is_listed = false;

	for (size_t i = 0; i < inputs->excluded_units.count; i++)
		if (strncmp(name, inputs->excluded_units.items[i], strlen(inputs->excluded_units.items[i])) ==
		    0)
			return false;
	for (size_t i = 0; i < inputs->languages.count; i++)
		is_listed |= inputs->languages.items[i] == language;
	return !inputs->languages.count || is_listed != inputs->excludes_languages;
}

static void show_progress(void *context, double done)
{
	progress_show(&((struct inputs *)context)->progress, done);
}

/* The file to read when none was named. */
static const char *find_running_kernel(struct inputs *inputs)
{
	const char *btf = running_kernel_btf();
	bool wants_btf = inputs->load.formats != DWARVES_DWARF_ONLY;

	if (wants_btf && access(btf, R_OK) == 0)
		return btf;
	free(inputs->running_kernel);
	inputs->running_kernel = running_kernel_vmlinux();
	if (!inputs->running_kernel)
		exit_on(error_new("no file was named, and the running kernel has %s%s%sno vmlinux installed: "
				  "name a file, or install the kernel's debug package",
				  wants_btf ? "no BTF in " : "", wants_btf ? btf : "",
				  wants_btf ? " and " : ""));
	return inputs->running_kernel;
}

struct dwarves_load_opts inputs_load_opts(struct inputs *inputs)
{
	struct dwarves_load_opts opts = inputs->load;

	opts.size = sizeof(opts);
	opts.keep_unit = keep_unit;
	opts.context = inputs;
	return opts;
}

void inputs_show_progress(struct inputs *inputs, struct dwarves_load_opts *opts)
{
	inputs->progress = (struct progress){ 0 };
	opts->progress = progress_start(&inputs->progress) ? show_progress : NULL;
}

const char *inputs_cure(const struct dwarves_error *error)
{
	switch (dwarves_error_code(error)) {
	case DWARVES_ERROR_NO_BTF:
		return ": add it with pahole -J, or read the DWARF with -F dwarf";
	case DWARVES_ERROR_NO_BTF_BASE:
		return " with --btf_base";
	case DWARVES_ERROR_BTF_NAME:
		return " with --btf_encode_force";
	case DWARVES_ERROR_BTF_NOT_IN_PLACE:
		return " with --btf_encode_detached";
	default:
		return "";
	}
}

void complain_of_problems(const struct dwarves_model *model)
{
	const struct dwarves_error *problem;
	bool lacks_memory = false;

	for (size_t i = 0; (problem = dwarves_model_error(model, i)); i++) {
		complain("%s%s", dwarves_error_message(problem), inputs_cure(problem));
		lacks_memory |= dwarves_error_code(problem) == DWARVES_ERROR_NO_MEMORY;
	}
	/* The input is sound, so "type not found" or a page with half the types would be false. */
	if (lacks_memory)
		_exit(EXIT_FAILURE);
	for (size_t i = 0; dwarves_model_remark(model, i); i++)
		remark("%s", dwarves_model_remark(model, i));
}

struct dwarves_model *inputs_load(struct inputs *inputs, const char *const *paths, size_t count,
				  unsigned parts)
{
	struct dwarves_load_opts opts = inputs_load_opts(inputs);
	struct dwarves_model *model;
	const char *kernel = count ? NULL : find_running_kernel(inputs);

	opts.parts = parts;
	inputs_show_progress(inputs, &opts);

	struct dwarves_error *error = dwarves_model_load(count ? paths : &kernel, count ?: 1, &opts, &model);

	progress_end(&inputs->progress);
	exit_on(error);
	complain_of_problems(model);
	return model;
}

/* Whether @error is NULL. Only lack of memory is told here; a whole load tells the rest. */
static bool succeeded(struct dwarves_error *error)
{
	if (error && dwarves_error_code(error) == DWARVES_ERROR_NO_MEMORY)
		give_up(error);
	dwarves_error_free(error);
	return !error;
}

/* A pipe could not be read again for a whole load. */
static bool open_only_file(struct inputs *inputs, const char *const *paths, size_t count)
{
	const struct dwarves_file_opts opts = { .size = sizeof(opts), .jobs = inputs->load.jobs };
	bool prefers_dwarf =
		inputs->load.formats == DWARVES_DWARF_THEN_BTF || inputs->load.formats == DWARVES_DWARF_ONLY;
	struct stat status;

	if (count != 1 || !prefers_dwarf || inputs->load.btf_base || stat(paths[0], &status) != 0 ||
	    !S_ISREG(status.st_mode))
		return false;
	return inputs->file || succeeded(dwarves_file_open(paths[0], &opts, &inputs->file));
}

static struct dwarves_model *if_sound(struct dwarves_model *model)
{
	if (!model || !dwarves_model_error(model, 0))
		return model;
	dwarves_model_free(model);
	return NULL;
}

struct dwarves_model *inputs_try_excerpt(struct inputs *inputs, const char *const *paths, size_t count,
					 unsigned parts, const struct dwarves_excerpt_opts *wanted)
{
	struct dwarves_load_opts opts = inputs_load_opts(inputs);
	struct dwarves_model *model = NULL;

	if (!open_only_file(inputs, paths, count))
		return NULL;
	opts.parts = parts;
	inputs_show_progress(inputs, &opts);

	struct dwarves_error *error = dwarves_file_excerpt(inputs->file, wanted, &opts, &model);

	progress_end(&inputs->progress);
	return succeeded(error) ? if_sound(model) : NULL;
}

struct dwarves_model *inputs_try_first_type(struct inputs *inputs, const char *const *paths, size_t count,
					    unsigned parts, const char *name)
{
	struct dwarves_load_opts opts = inputs_load_opts(inputs);
	struct dwarves_model *model = NULL;

	opts.parts = parts;
	if (!open_only_file(inputs, paths, count) ||
	    !succeeded(dwarves_file_excerpt_first(inputs->file, name, &opts, &model)))
		return NULL;
	return model;
}

struct dwarves_model *inputs_load_types(struct inputs *inputs, const char *const *paths, size_t count,
					unsigned parts, const name_list *names)
{
	const struct dwarves_excerpt_opts wanted = { .size = sizeof(wanted),
						     .type_names = (const char *const *)names->items,
						     .type_name_count = names->count };
	struct dwarves_model *model = inputs_try_excerpt(inputs, paths, count, parts, &wanted);
	bool has_all = model && dwarves_model_type(model, 0);

	for (size_t i = 0; has_all && i < names->count; i++)
		has_all = dwarves_model_find(model, names->items[i], NULL);
	if (has_all) {
		complain_of_problems(model);
		return model;
	}
	dwarves_model_free(model);
	dwarves_file_close(inputs->file);
	inputs->file = NULL;
	return inputs_load(inputs, paths, count, parts);
}

void inputs_free(struct inputs *inputs)
{
	dwarves_file_close(inputs->file);
	free(inputs->running_kernel);
	vector_free(&inputs->languages);
	names_free(&inputs->excluded_units);
}
