#include "advice/advice.h"

struct dwarves_error *advice_new(const struct advice_opts *opts, struct advice **out)
{
	struct advice *advice = calloc(1, sizeof(*advice));

	if (!advice)
		return error_no_memory();
	advice->activity = (struct activity){ .store = &advice->store, .line_size = opts->line_size };
	advice->usages = (struct usages){ .store = &advice->store };
	advice->sharing = (struct sharing){ .store = &advice->store,
					    .activity = &advice->activity,
					    .usages = &advice->usages,
					    .counts_turns = opts->counts_turns };

	struct dwarves_error *error =
		heat_new(&(struct heat_opts){ .wants_companions = true }, &advice->heat);

	if (error)
		free(advice);
	else
		*out = advice;
	return error;
}

void advice_free(struct advice *advice)
{
	if (!advice)
		return;
	sharing_free(&advice->sharing);
	usages_free(&advice->usages);
	activity_free(&advice->activity);
	heat_free(advice->heat);
	arena_free(&advice->store.arena);
	free(advice);
}

struct dwarves_error *advice_add(struct advice *advice, const struct sample *sample)
{
	struct heat_charge charge;
	struct dwarves_error *error = heat_add(advice->heat, sample, NULL, &charge);

	if (error)
		return error;
	activity_add_sample(&advice->activity, sample);
	sharing_add(&advice->sharing, sample, &charge);
	return advice->store.has_failed ? error_no_memory() : NULL;
}

struct dwarves_error *advice_finish(struct advice *advice)
{
	struct dwarves_error *error =
		heat_finish(advice->heat) ?: usages_gather(&advice->usages, advice->heat, &advice->activity);

	if (!error && !advice->store.has_failed)
		sharing_judge(&advice->sharing, advice->heat);
	return error ?: advice->store.has_failed ? error_no_memory() : NULL;
}
