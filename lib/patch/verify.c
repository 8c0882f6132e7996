/*
 * The last word is the compiler's. The patched text is parsed again: it must have no error and no new warning
 * about the order of initializers, and each struct must have the size that we are about to promise.
 */
#include <inttypes.h>

#include "patch/children.h"
#include "patch/clang/tasks.h"

/*
 * Up to this many units, all are parsed again. Of more, enough to see each struct, list and assertion once.
 * After a decline, those are the units that failed, and those for the structs whose size has changed since.
 */
#define MOST_UNITS_ALL_VERIFIED 48

struct trial {
	struct build_unit *unit;
	size_t edited;	    /* it has the edits of this many subjects */
	struct use failure; /* without a text if it passed */
};

struct verification {
	struct dwarves_patch *patch;
	VECTOR(struct trial) trials;
	uint64_t *sizes; /* for each subject: one that was seen, and the promised one if that ever was */
	size_t done;
};

static bool is_edited(const struct subject *subject)
{
	return subject->is_open && subject->outcome.state == DWARVES_PATCH_EDITED;
}

static bool needs_trial(const struct subject *subject)
{
	return is_edited(subject) && subject->verified_size != subject->outcome.new_size;
}

static void run_trial(void *context, size_t index, struct out *answer)
{
	const struct verification *verification = context;
	const struct trial *trial = &verification->trials.items[index];

	task_verify(verification->patch, trial->unit, trial->edited, answer);
}

static void receive_trial(void *context, size_t index, const char *answer, size_t size)
{
	struct verification *verification = context;
	struct dwarves_patch *patch = verification->patch;
	struct trial *trial = &verification->trials.items[index];
	struct use whole_unit = { .file = trial->unit->source->real_path, .line = 1 };
	const char *end = answer ? answer + size : NULL;
	struct finding finding;

	trial->failure = whole_unit;
	if (!answer)
		trial->failure.text = "libclang crashes on the patched text";
	while (finding_read(&answer, end, &finding)) {
		if (finding.kind == FINDING_ERROR)
			trial->failure =
				(struct use){ .file = pool_format(&patch->pool, "%s", finding.file),
					      .line = finding.line,
					      .text = pool_format(&patch->pool,
								  "the patched text would not compile: %s",
								  finding.text) };
		else if (finding.kind == FINDING_WARNINGS && finding.a > trial->unit->warnings)
			trial->failure.text =
				"the patched text would get a warning about the order of initializers";
		else if (finding.kind == FINDING_SIZE && verification->sizes &&
			 verification->sizes[finding.subject] !=
				 patch->subjects.items[finding.subject]->outcome.new_size)
			verification->sizes[finding.subject] = finding.a;
	}
	if (patch->opts.progress && verification->sizes)
		patch->opts.progress(patch->opts.context,
				     SHARE_OF_FIRST_PARSE + (1 - SHARE_OF_FIRST_PARSE) *
								    (double)++verification->done /
								    (double)verification->trials.count);
}

static struct dwarves_error *run_trials(struct verification *verification)
{
	if (verification->patch->pool.has_failed)
		return error_no_memory();
	return children_run(&(struct child_tasks){ .count = verification->trials.count,
						   .jobs = patch_jobs(verification->patch),
						   .work = run_trial,
						   .receive = receive_trial,
						   .context = verification });
}

static void choose_units(struct verification *verification)
{
	struct dwarves_patch *patch = verification->patch;
	bool *is_chosen = pool_array(&patch->pool, bool, patch->units.count),
	     *is_seen = pool_array(&patch->pool, bool, patch->subjects.count);
	size_t parsed = 0;

	if (!is_chosen || !is_seen)
		return;
	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *finding = patch->findings.items[i];

		if ((finding->kind == FINDING_LIST || finding->kind == FINDING_ASSERTED) &&
		    needs_trial(patch->subjects.items[finding->subject]))
			is_chosen[finding->rank >> 32] = true;
	}
	for (size_t i = 0; i < patch->units.count; i++)
		parsed += patch->units.items[i].is_needed;
	for (size_t i = 0; i < patch->units.count; i++) {
		struct build_unit *unit = &patch->units.items[i];

		for (size_t j = 0; j < unit->defined.count && !unit->failure; j++) {
			uint32_t index = unit->defined.items[j];
			const struct subject *subject = patch->subjects.items[index];

			is_chosen[i] |= parsed <= MOST_UNITS_ALL_VERIFIED
						? is_edited(subject)
						: needs_trial(subject) && !is_seen[index];
			is_seen[index] = true;
		}
		if ((is_chosen[i] || unit->has_failed_trial) && !unit->failure)
			pool_push(&patch->pool, &verification->trials,
				  (struct trial){ .unit = unit, .edited = patch->edited.count });
	}
}

/* Find by halving the subject with whose edits @failed begins to fail, and decline it. */
static struct dwarves_error *decline_culprit(struct dwarves_patch *patch, struct trial failed)
{
	struct trial trial = failed;
	struct verification single = { .patch = patch, .trials = { .items = &trial, .count = 1 } };

	for (size_t passes = 0; passes + 1 < failed.edited;) {
		trial.edited = passes + (failed.edited - passes) / 2;

		struct dwarves_error *error = run_trials(&single);

		if (error)
			return error;
		if (trial.failure.text)
			failed = trial;
		else
			passes = trial.edited;
	}
	subject_decline(patch, patch->edited.items[failed.edited - 1], failed.failure);
	return NULL;
}

struct dwarves_error *verify_edits(struct dwarves_patch *patch, bool *has_declined)
{
	struct verification verification = {
		.patch = patch, .sizes = pool_array(&patch->pool, uint64_t, patch->subjects.count)
	};
	struct map blamed = { 0 };

	choose_units(&verification);

	struct dwarves_error *error = run_trials(&verification);

	*has_declined = false;
	for (size_t i = 0; !error && i < verification.trials.count; i++) {
		struct use failure = verification.trials.items[i].failure;
		uint64_t key =
			failure.text ? key_of_string(failure.text, key_of_string(failure.file, failure.line))
				     : 0;

		verification.trials.items[i].unit->has_failed_trial = failure.text;
		if (!failure.text || map_get(&blamed, key) || !pool_put(&patch->pool, &blamed, key, patch))
			continue;
		error = decline_culprit(patch, verification.trials.items[i]);
		*has_declined = true;
	}
	map_free(&blamed);
	for (size_t i = 0; !error && i < patch->edited.count; i++) {
		struct subject *subject = patch->edited.items[i];

		if (verification.sizes[subject->index] == subject->outcome.new_size)
			subject->verified_size = subject->outcome.new_size;
	}
	/* A wrong size spreads to the holders, so only the innermost is to blame. */
	for (size_t i = 0; !error && !*has_declined && i < patch->edited.count; i++) {
		struct subject *subject = patch->edited.items[i];
		uint64_t size = verification.sizes[subject->index];

		*has_declined = size && size != subject->outcome.new_size;
		if (*has_declined)
			subject_close(subject, DWARVES_PATCH_DECLINED,
				      pool_format(&patch->pool,
						  "libclang makes the new order %" PRIu64
						  " bytes, and not %" PRIu64,
						  size, subject->outcome.new_size));
	}
	return error;
}
