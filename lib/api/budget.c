/* The entries of dwarves_budget.h. */
#include "base/deep_stack.h"
#include "base/options.h"
#include "base/text_file.h"
#include "budget/check.h"
#include "budget/match.h"
#include "budget/write.h"
#include "dwarves_totals.h"

enum {
	USUAL_CACHELINE_SIZE = 64
};

struct dwarves_error *dwarves_budget_read(const char *path, struct dwarves_budget **out)
{
	char *text = NULL;
	struct dwarves_error *error = text_file_read(path, &text);

	return error ?: budget_parse(path, text, out);
}

struct dwarves_error *dwarves_budget_parse(const char *name, const void *text, size_t size,
					   struct dwarves_budget **out)
{
	char *normalized = NULL;
	struct dwarves_error *error = error_in_file(text_normalize(text, size, &normalized), name);

	return error ?: budget_parse(name, normalized, out);
}

void dwarves_budget_free(struct dwarves_budget *budget)
{
	budget_free(budget);
}

size_t dwarves_budget_mistake_count(const struct dwarves_budget *budget)
{
	return budget->mistakes.count;
}

const struct dwarves_budget_mistake *dwarves_budget_mistake(const struct dwarves_budget *budget, size_t index)
{
	return index < budget->mistakes.count ? &budget->mistakes.items[index] : NULL;
}

unsigned dwarves_budget_needs(const struct dwarves_budget *budget)
{
	return DWARVES_LOAD_POSITIONS |
	       (budget_has_totals(budget) ? DWARVES_TOTALS_PARTS | DWARVES_LOAD_WITHOUT_DWARF : 0);
}

uint64_t dwarves_budget_cacheline_size(const struct dwarves_budget *budget)
{
	return budget->cacheline_size;
}

size_t dwarves_limit_kind_count(void)
{
	return LIMIT_KINDS;
}

const struct dwarves_limit_kind *dwarves_limit_kind(size_t index)
{
	return index < LIMIT_KINDS ? &limit_syntax[index].kind : NULL;
}

static bool sets_unknown_option(const struct dwarves_budget_opts *given)
{
	for (size_t i = sizeof(*given); i < given->size; i++)
		if (((const char *)given)[i])
			return true;
	return given->flags & ~(uint64_t)(DWARVES_BUDGET_OFFSETS | DWARVES_BUDGET_TOTALS);
}

/* Copy @given to *@opts, and fill in the defaults. Its types may then lie in *@defaults. */
static struct dwarves_error *complete_opts(const struct dwarves_model *model,
					   const struct dwarves_budget_opts *given,
					   struct dwarves_budget_opts *opts, matched_types *defaults)
{
	options_read(opts, given);
	/* A gate must not pass because its options were dropped. Every release has them up to `flags`. */
	if (given && given->size < offsetof(struct dwarves_budget_opts, flags) + sizeof(given->flags))
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
				       "the options do not start with their size");
	if (given && sets_unknown_option(given))
		return error_with_code(DWARVES_ERROR_UNSUPPORTED, "an option is newer than this library");
	if (opts->cacheline_size > LARGEST_CACHELINE_SIZE)
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "the cacheline size is absurd");
	if (!opts->cacheline_size)
		opts->cacheline_size = USUAL_CACHELINE_SIZE;
	if (opts->types)
		return NULL;
	if (!candidates_by_default(model, defaults))
		return error_no_memory();
	opts->types = defaults->items;
	opts->type_count = defaults->count;
	return NULL;
}

static struct dwarves_error *check(const struct dwarves_budget *budget, const struct dwarves_model *model,
				   const struct dwarves_budget_opts *opts, struct dwarves_verdict **out)
{
	struct dwarves_budget_opts options;
	matched_types defaults = { 0 };
	struct dwarves_error *error = complete_opts(model, opts, &options, &defaults);

	if (!error)
		error = budget_check(budget, model, &options, out);
	vector_free(&defaults);
	return error;
}

DEEP_STACK_WRAPPER(check, const struct dwarves_budget *, const struct dwarves_model *,
		   const struct dwarves_budget_opts *, struct dwarves_verdict **)

struct dwarves_error *dwarves_budget_check(const struct dwarves_budget *budget,
					   const struct dwarves_model *model,
					   const struct dwarves_budget_opts *opts,
					   struct dwarves_verdict **out)
{
	return check_on_deep_stack(budget, model, opts, out);
}

void dwarves_verdict_free(struct dwarves_verdict *verdict)
{
	verdict_free(verdict);
}

size_t dwarves_verdict_type_count(const struct dwarves_verdict *verdict)
{
	return verdict->type_count;
}

size_t dwarves_verdict_total_count(const struct dwarves_verdict *verdict)
{
	return verdict->total_count;
}

const char *dwarves_verdict_remark(const struct dwarves_verdict *verdict, size_t index)
{
	return index < verdict->remarks.count ? verdict->remarks.items[index] : NULL;
}

size_t dwarves_verdict_violation_count(const struct dwarves_verdict *verdict)
{
	return verdict->violations.count;
}

const struct dwarves_violation *dwarves_verdict_violation(const struct dwarves_verdict *verdict, size_t index)
{
	return index < verdict->violations.count ? &verdict->violations.items[index] : NULL;
}

static struct dwarves_error *write_budget(const struct dwarves_model *model,
					  const struct dwarves_budget_opts *opts, char **text)
{
	struct dwarves_budget_opts options;
	matched_types defaults = { 0 };
	struct dwarves_error *error = complete_opts(model, opts, &options, &defaults);

	if (!error)
		error = budget_write(model, &options, text);
	vector_free(&defaults);
	return error;
}

DEEP_STACK_WRAPPER(write_budget, const struct dwarves_model *, const struct dwarves_budget_opts *, char **)

struct dwarves_error *dwarves_budget_write(const struct dwarves_model *model,
					   const struct dwarves_budget_opts *opts, char **text)
{
	return write_budget_on_deep_stack(model, opts, text);
}
