/* What the fuzz targets share. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dwarves.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The model of a file that holds @data, or NULL. */
static inline struct dwarves_model *fuzz_load(const uint8_t *data, size_t size,
					      const struct dwarves_load_opts *opts)
{
	struct dwarves_model *model = NULL;
	int file = memfd_create("input", MFD_CLOEXEC);
	char path[32];

	if (file < 0 || write(file, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	dwarves_error_free(dwarves_model_load((const char *[]){ path }, 1, opts, &model));
	close(file);
	return model;
}

static inline bool fuzz_is_unit(void *wanted, const char *name, unsigned language __attribute__((unused)))
{
	return strstr(name, wanted);
}

/* The types of the fuzz target's own source file, which is called @unit. */
static inline const struct dwarves_model *fuzz_own_types(const char *unit)
{
	const struct dwarves_load_opts opts = {
		.size = sizeof(opts), .jobs = 1, .keep_unit = fuzz_is_unit, .context = (void *)unit
	};
	static struct dwarves_model *model;

	if (!model && (dwarves_model_load((const char *[]){ "/proc/self/exe" }, 1, &opts, &model) ||
		       !dwarves_model_type(model, 0)))
		abort();
	return model;
}

/* A stream that takes anything. */
static inline FILE *fuzz_sink(void)
{
	static FILE *sink;

	if (!sink && !(sink = fopen("/dev/null", "we")))
		abort();
	return sink;
}

/* Print and reorganize every type, and check what must hold of any plan. */
static inline void fuzz_print_all(const struct dwarves_model *model)
{
	static const unsigned styles[] = {
		DWARVES_PRINT_POSITION | DWARVES_PRINT_MOVES | DWARVES_PRINT_WIDEST_SCALAR,
		DWARVES_PRINT_EXPAND_TYPES | DWARVES_PRINT_EXPAND_POINTERS | DWARVES_PRINT_FLAT_ARRAYS |
			DWARVES_PRINT_HEX,
		DWARVES_PRINT_JSON | DWARVES_PRINT_EXPAND_TYPES | DWARVES_PRINT_STEPS,
	};
	const struct dwarves_type *type;

	for (size_t i = 0; (type = dwarves_model_type(model, i)); i++) {
		struct dwarves_plan *plan = NULL;
		const char *near;

		if (dwarves_type_name(type) && !dwarves_model_find(model, dwarves_type_name(type), NULL))
			dwarves_model_suggest(model, dwarves_type_name(type), &near, 1);
		dwarves_error_free(dwarves_reorganize(type, NULL, &plan));
		if (plan && dwarves_type_size(plan->result) > dwarves_type_size(plan->original))
			abort();
		for (size_t j = 0; j < sizeof(styles) / sizeof(*styles); j++) {
			const struct dwarves_print_opts opts = { .size = sizeof(opts), .flags = styles[j] };

			dwarves_error_free(dwarves_type_print(type, &opts, fuzz_sink()));
			if (plan && (plan->refusal ? !j : plan->result != plan->original))
				dwarves_error_free(dwarves_plan_print(plan, &opts, fuzz_sink()));
		}
		dwarves_plan_free(plan);
	}
}
