/* An input that has types gets a budget written and checked. Any other is a budget for this file. */
#include <string.h>

#include "dwarves_budget.h"
#include "fuzz.h"

__attribute__((used)) static struct ring {
	int lock, head;
	unsigned urgent : 1;
	union {
		struct range {
			char start;
			long length;
		} range, rows[2][3];
		void *pointer;
	};
	_Alignas(64) int tail;
	char rest[];
} ring;

static const struct dwarves_model *own_model(void)
{
	static struct dwarves_model *model;
	const struct dwarves_load_opts opts = {
		.size = sizeof(opts), .jobs = 1, .parts = DWARVES_LOAD_SYMBOLS, .first_unit_only = true
	};

	if (!model && dwarves_model_load((const char *[]){ "/proc/self/exe" }, 1, &opts, &model))
		abort();
	return model;
}

static void check(const void *text, size_t size, const struct dwarves_model *model)
{
	struct dwarves_budget *budget = NULL;
	struct dwarves_verdict *verdict = NULL;

	dwarves_error_free(dwarves_budget_parse("input", text, size, &budget));
	if (!budget)
		return;
	dwarves_error_free(dwarves_budget_check(budget, model, NULL, &verdict));
	if (!verdict != !!dwarves_budget_mistake_count(budget))
		abort();
	for (size_t i = 0; verdict && i < dwarves_verdict_violation_count(verdict); i++)
		if (strchr(dwarves_verdict_violation(verdict, i)->message, '\n'))
			abort();
	dwarves_verdict_free(verdict);
	dwarves_budget_free(budget);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct dwarves_load_opts load_opts = { .size = sizeof(load_opts), .jobs = 1 };
	const struct dwarves_budget_opts opts = { .size = sizeof(opts), .flags = DWARVES_BUDGET_OFFSETS };
	bool is_elf = size > 4 && memcmp(data, "\177ELF", 4) == 0;
	struct dwarves_model *model = is_elf ? fuzz_load(data, size, &load_opts) : NULL;
	char *text = NULL;

	if (!model) {
		check(data, size, own_model());
		return 0;
	}
	dwarves_error_free(dwarves_budget_write(model, &opts, &text));
	if (text)
		check(text, strlen(text), model);
	free(text);
	dwarves_model_free(model);
	return 0;
}
