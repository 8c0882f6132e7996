/*
 * Calls the entries that walk types from a thread with 256 KiB of stack, and names each before it does.
 * Usage: small_stack_client OLD NEW TYPE INNERMOST. An overflow kills it; a refusal for a limit is in order.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "dwarves_abi.h"
#include "dwarves_budget.h"
#include "dwarves_file.h"
#include "dwarves_patch.h"
#include "dwarves_query.h"

static const char **arguments;
static FILE *sink;

static bool succeeded(const char *call, struct dwarves_error *error)
{
	if (error)
		printf("refused %s: %.200s\n", call, dwarves_error_message(error));
	dwarves_error_free(error);
	return !error;
}

#define CALL(function, ...) (puts(#function), fflush(stdout), succeeded(#function, function(__VA_ARGS__)))

static void print(const struct dwarves_model *model, const struct dwarves_type *type)
{
	static const unsigned flags[] = { 0, DWARVES_PRINT_EXPAND_TYPES, DWARVES_PRINT_EXPAND_POINTERS,
					  DWARVES_PRINT_MAP,
					  DWARVES_PRINT_JSON | DWARVES_PRINT_EXPAND_TYPES };
	const struct dwarves_emit_opts emit = { .size = sizeof(emit), .types = &type, .type_count = 1 };
	const struct dwarves_prettify_opts records = {
		.size = sizeof(records), .types = &arguments[3], .type_count = 1, .count = 1
	};
	FILE *zeros = fopen("/dev/zero", "r");
	char *text;

	for (size_t i = 0; i < sizeof(flags) / sizeof(*flags); i++)
		CALL(dwarves_type_print, type,
		     &(struct dwarves_print_opts){ .size = sizeof(struct dwarves_print_opts),
						   .flags = flags[i] | DWARVES_PRINT_QUIET },
		     sink);
	if (CALL(dwarves_type_declaration, dwarves_type_member(type, 1)->type, "x", NULL, &text))
		free(text);
	if (CALL(dwarves_function_declaration, dwarves_model_function(model, 0), NULL, &text))
		free(text);
	free(dwarves_type_qualified_name(type));
	CALL(dwarves_emit, &emit, sink);
	CALL(dwarves_types_print_html, model, &type, 1, NULL, sink);
	CALL(dwarves_prettify, model, &records, zeros, sink);
	fclose(zeros);
}

static void query(const struct dwarves_model *model, const struct dwarves_type *type,
		  const struct dwarves_type *innermost)
{
	struct dwarves_member_search *search;
	struct dwarves_path *path;
	uint64_t count;

	if (CALL(dwarves_type_members_at, type, dwarves_type_size(type) / 2, &path))
		dwarves_path_free(path);
	if (CALL(dwarves_type_member_by_path, type, "deepest", &path))
		dwarves_path_free(path);
	CALL(dwarves_model_count_methods, model, &type, 1, &count);
	if (!CALL(dwarves_member_search_new, &innermost, 1, ~0U, &search))
		return;
	CALL(dwarves_member_search_count, search, type, &count);
	if (CALL(dwarves_member_search_paths, search, type, 1, &path))
		dwarves_path_free(path);
	dwarves_member_search_free(search);
}

static void reorganize(const struct dwarves_model *model, const struct dwarves_type *type,
		       const struct dwarves_type *holder)
{
	const struct dwarves_print_opts expanded = { .size = sizeof(expanded),
						     .flags = DWARVES_PRINT_EXPAND_TYPES |
							      DWARVES_PRINT_EXPAND_POINTERS |
							      DWARVES_PRINT_QUIET };
	const struct dwarves_holder *holders;
	struct dwarves_holder_index *index;
	struct dwarves_plan *plan;
	uint64_t size;

	if (!CALL(dwarves_reorganize, type, NULL, &plan))
		return;
	CALL(dwarves_plan_print, plan, &expanded, sink);
	CALL(dwarves_plan_holder_size, plan, holder, &size);
	if (CALL(dwarves_holder_index_new, model, &index)) {
		CALL(dwarves_holders_of, index, type, plan, &holders);
		dwarves_holder_index_free(index);
	}
	dwarves_plan_free(plan);
}

static void patch(const struct dwarves_model *model, const struct dwarves_type *type)
{
	const struct dwarves_frozen_opts frozen_opts = { .size = sizeof(frozen_opts),
							 .types = &type,
							 .type_count = 1 };
	struct dwarves_frozen *frozen;
	struct dwarves_patch *patch;

	if (CALL(dwarves_frozen_new, model, &frozen_opts, &frozen))
		dwarves_frozen_free(frozen);
	if (!CALL(dwarves_patch_new, model, NULL, &patch))
		return;
	CALL(dwarves_patch_add_type, patch, type, NULL);
	CALL(dwarves_patch_make, patch);
	dwarves_patch_free(patch);
}

static void budget(const struct dwarves_model *model, const struct dwarves_type *type)
{
	const struct dwarves_budget_opts opts = { .size = sizeof(opts), .types = &type, .type_count = 1 };
	struct dwarves_verdict *verdict;
	struct dwarves_budget *budget;
	char *text;

	if (!CALL(dwarves_budget_write, model, &opts, &text))
		return;
	if (CALL(dwarves_budget_parse, "budget", text, strlen(text), &budget)) {
		if (CALL(dwarves_budget_check, budget, model, &opts, &verdict))
			dwarves_verdict_free(verdict);
		dwarves_budget_free(budget);
	}
	free(text);
}

static void compare(struct dwarves_model *const models[2], const struct dwarves_diff_opts *opts)
{
	struct dwarves_diff *diff;

	if (!CALL(dwarves_diff_models, models[0], models[1], opts, &diff))
		return;
	CALL(dwarves_diff_print, diff, NULL, sink);
	CALL(dwarves_diff_print_html, diff, NULL, sink);
	CALL(dwarves_diff_print_abi_json, diff, sink);
	CALL(dwarves_change_print_json, dwarves_diff_change(diff, 0), NULL, sink);
	if (dwarves_diff_abi_finding(diff, 0))
		CALL(dwarves_abi_finding_print, dwarves_diff_abi_finding(diff, 0), NULL, sink);
	dwarves_diff_free(diff);
}

static void read_again(void)
{
	const struct dwarves_btf_opts btf = { .size = sizeof(btf), .detached = "deep.btf" };
	const struct dwarves_load_opts narrow = { .size = sizeof(narrow), .word_size = 4 };
	const struct dwarves_excerpt_opts wanted = { .size = sizeof(wanted),
						     .type_names = &arguments[3],
						     .type_name_count = 1 };
	struct dwarves_model *model;
	struct dwarves_file *file;

	if (CALL(dwarves_btf_encode, arguments[1], NULL, &btf) &&
	    CALL(dwarves_model_load, &btf.detached, 1, NULL, &model))
		dwarves_model_free(model);
	if (CALL(dwarves_model_load, &arguments[1], 1, &narrow, &model))
		dwarves_model_free(model);
	if (!CALL(dwarves_file_open, arguments[1], NULL, &file))
		return;
	if (CALL(dwarves_file_excerpt, file, &wanted, NULL, &model))
		dwarves_model_free(model);
	if (CALL(dwarves_file_excerpt_first, file, arguments[3], NULL, &model))
		dwarves_model_free(model);
	dwarves_file_close(file);
}

static void *call_all(void *unused)
{
	const struct dwarves_diff_opts diff = { .size = sizeof(diff), .check_abi = true };
	const struct dwarves_load_opts load = { .size = sizeof(load),
						.parts = dwarves_diff_needs(&diff) | DWARVES_LOAD_POSITIONS };
	struct dwarves_model *models[2];

	for (int i = 0; i < 2; i++)
		if (!CALL(dwarves_model_load, &arguments[1 + i], 1, &load, &models[i]))
			exit(1);

	const struct dwarves_type *type = dwarves_model_find(models[0], arguments[3], NULL);
	const struct dwarves_type *innermost = dwarves_model_find(models[0], arguments[4], NULL);

	print(models[0], type);
	query(models[0], type, innermost);
	reorganize(models[0], type, type);
	reorganize(models[0], innermost, type);
	patch(models[0], type);
	budget(models[0], type);
	compare(models, &diff);
	read_again();
	dwarves_model_free(models[0]);
	dwarves_model_free(models[1]);
	return unused;
}

int main(int argc, const char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;

	arguments = argv;
	sink = fopen("/dev/null", "w");
	if (argc != 5 || pthread_attr_init(&attributes) ||
	    pthread_attr_setstacksize(&attributes, 256 << 10) ||
	    pthread_create(&thread, &attributes, call_all, NULL) || pthread_join(thread, NULL))
		return 1;
	puts("done");
	return 0;
}
