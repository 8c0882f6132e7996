/* libdwarves in a few lines: find the struct that reordering shrinks most, and show how. */
#include <dwarves.h>
#include <stdlib.h>

static void exit_on(struct dwarves_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "most_wasteful: %s\n", dwarves_error_message(error));
	exit(EXIT_FAILURE);
}

static uint64_t saving(const struct dwarves_plan *plan)
{
	return plan ? dwarves_type_size(plan->original) - dwarves_type_size(plan->result) : 0;
}

int main(int argc, char **argv)
{
	const struct dwarves_print_opts with_moves = { .size = sizeof(with_moves),
						       .flags = DWARVES_PRINT_MOVES };
	const struct dwarves_type *type;
	struct dwarves_plan *best = NULL;
	struct dwarves_model *model;
	size_t problems = 0;

	if (argc < 2) {
		fputs("usage: most_wasteful FILE...\n", stderr);
		return EXIT_FAILURE;
	}
	exit_on(dwarves_model_load((const char *const *)argv + 1, argc - 1, NULL, &model));
	for (; dwarves_model_problem(model, problems); problems++)
		fprintf(stderr, "most_wasteful: %s\n", dwarves_model_problem(model, problems));

	for (size_t i = 0; (type = dwarves_model_type(model, i)); i++) {
		struct dwarves_plan *plan;

		exit_on(dwarves_reorganize(type, NULL, &plan));
		if (saving(plan) > saving(best)) {
			dwarves_plan_free(best);
			best = plan;
		} else {
			dwarves_plan_free(plan);
		}
	}
	if (best)
		exit_on(dwarves_plan_print(best, &with_moves, stdout));
	dwarves_plan_free(best);
	dwarves_model_free(model);
	return problems ? EXIT_FAILURE : EXIT_SUCCESS;
}
