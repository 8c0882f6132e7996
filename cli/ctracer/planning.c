#include <errno.h>
#include <unistd.h>

#include "command.h"
#include "inputs.h"
#include "lookup.h"
#include "tracer.h"

static void show_progress(void *progress, double done)
{
	progress_show(progress, done);
}

static void require_permission(const name_list *files)
{
	for (size_t i = 0; i < files->count; i++)
		if (access(files->items[i], R_OK) != 0 && errno == EACCES)
			give_up(error_new("%s: permission denied: sudo chmod a+r %s", files->items[i],
					  files->items[i]));
}

static bool has_code(const struct dwarves_error *error, enum dwarves_error_code code)
{
	return error && dwarves_error_code(error) == code;
}

static const char *cure_for_problems(const struct options *options)
{
	if (options->source == FROM_PROGRAMS)
		return "nothing was recorded: it takes a program that was built with -g, or its debug "
		       "package";
	if (options->source == FROM_KERNEL_BTF)
		return "nothing was recorded: name the kernel's debug file in place of its BTF";
	if (uses_bpf(options))
		return "nothing was recorded: use --btf, or name no file";
	return "nothing was generated: it takes a kernel with debug information, such as that of: "
	       "sudo apt install linux-image-$(uname -r)-dbg";
}

static _Noreturn void give_up_on_class(const struct probe_plan *plan, const struct options *options)
{
	const char *file = options->files.items[0];

	if (options->source == FROM_PROGRAMS)
		give_up(error_new("to list the structs: pahole --sizes %s; for a library's, name it with -x",
				  file));
	if (uses_bpf(options))
		give_up(error_new(
			"to list the structs: pahole --sizes %s; for a module's, load the module first",
			file));
	give_up(error_new("to list the structs: pahole --sizes %s; for a module's, add its file, or: "
			  "make CLASS=%s MODULES=NAME",
			  file, plan->name));
}

static void load(struct probe_plan *plan, const struct options *options, const struct kallsyms *kallsyms)
{
	struct progress progress = { 0 };
	const struct probe_request request = {
		.source = options->source,
		.kallsyms = kallsyms,
		.paths = (const char *const *)options->files.items,
		.path_count = options->files.count,
		.class_name = options->class_name,
		.progress = progress_start(&progress) ? show_progress : NULL,
		.context = &progress,
	};
	struct dwarves_error *error = probe_plan_load(plan, &request);
	type_vector none = { 0 };

	progress_end(&progress);
	if (has_code(error, DWARVES_ERROR_BAD_ARGUMENT))
		give_up(error_new("%s, which comes after the files", dwarves_error_message(error)));
	if (plan->model)
		complain_of_problems(plan->model);
	if (complaint(0))
		give_up(error_new("%s", cure_for_problems(options)));
	if (has_code(error, DWARVES_ERROR_NOT_FOUND) && plan->model && !dwarves_model_type(plan->model, 0))
		give_up(error_new("%s: the debug info has no types: compile with -g, not -g1",
				  options->files.items[0]));
	/* The lookup says so itself, with the names that are near. */
	if (has_code(error, DWARVES_ERROR_NOT_FOUND) &&
	    !lookup_types(plan->model, options->class_name, false, &none))
		give_up_on_class(plan, options);
	exit_on(error);
}

/* @list is the suffix of the file that has all there is to choose from. */
static void exit_on_choice(struct dwarves_error *error, const struct options *options,
			   const struct probe_plan *plan, const char *list)
{
	if (has_code(error, DWARVES_ERROR_NOT_FOUND) && uses_bpf(options))
		give_up(error_new("%s: --dry_run without this list shows them all",
				  dwarves_error_message(error)));
	if (has_code(error, DWARVES_ERROR_NOT_FOUND))
		give_up(error_new("%s: run without this list, and see %s.%s", dwarves_error_message(error),
				  plan->name, list));
	if (has_code(error, DWARVES_ERROR_LIMIT))
		give_up(error_new("%s: choose some with --%s", dwarves_error_message(error), list));
	exit_on(error);
}

/* @request is MEMBER=NAME. */
static void name_values(struct probe_plan *plan, const char *request)
{
	int length = (int)strcspn(request, "=");
	char *pattern = text_format("%.*s", length, request);

	exit_on(error_prefix(probe_plan_name_values(plan, pattern, request + length + 1), "--enums"));
	free(pattern);
}

void plan_probes(struct probe_plan *plan, const struct options *options, const struct kallsyms *kallsyms)
{
	if (options->source == FROM_KERNEL_BTF && options->blacklist.count)
		give_up(error_new("BTF names no compile units, so -C cannot keep probes out of them: use "
				  "--functions, or name the kernel's debug file"));
	require_permission(&options->files);
	load(plan, options, kallsyms);
	exit_on_choice(probe_plan_choose_fields(plan, &options->fields), options, plan, "fields");
	for (size_t i = 0; i < options->enums.count; i++)
		name_values(plan, options->enums.items[i]);
	exit_on_choice(probe_plan_choose_methods(plan, &options->functions, &options->blacklist), options,
		       plan, "functions");
	for (size_t i = 0; i < plan->remarks.count; i++)
		remark("%s", dwarves_error_message(plan->remarks.items[i]));
}
