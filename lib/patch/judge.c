/* Having libclang parse the units that need it, and gathering what it finds. */
#include "base/workers.h"
#include "patch/build/build.h"
#include "patch/children.h"
#include "patch/clang/tasks.h"

struct judging {
	struct dwarves_patch *patch;
	VECTOR(struct build_unit *) units;
	size_t started, done;
	struct map known; /* the key of each finding -> the one that was kept */
	const char *probed, *probed_end;
};

size_t patch_jobs(const struct dwarves_patch *patch)
{
	return patch->opts.jobs ?: workers_available();
}

static void run_probe(void *context, size_t index, struct out *answer)
{
	(void)index;
	task_probe(((struct judging *)context)->patch, answer);
}

static void receive_probe(void *context, size_t index, const char *answer, size_t size)
{
	struct judging *judging = context;
	struct dwarves_patch *patch = judging->patch;
	const char *kept = answer ? pool_text(&patch->pool, answer, size) : NULL;

	(void)index;
	patch->libclang_fault = "libclang crashed as it was loaded";
	if (!kept || patch->pool.has_failed)
		return;

	const char *second = strchr(kept, '\0') + 1;

	if (!*kept) {
		patch->libclang_fault = second;
		return;
	}
	patch->libclang = kept;
	patch->libclang_version = second;
	judging->probed = strchr(second, '\0') + 1;
	judging->probed_end = kept + size;
}

static void run_judge(void *context, size_t index, struct out *answer)
{
	struct judging *judging = context;

	task_judge(judging->patch, judging->units.items[index], answer);
}

/* Most findings are in headers, and come from every unit. Each counts once, with its earliest place. */
static void keep(struct judging *judging, struct finding *finding)
{
	struct dwarves_patch *patch = judging->patch;
	struct finding essence = *finding;

	essence.line = 0;

	uint64_t key = key_of_memory(&essence, offsetof(struct finding, file), 0);

	key = key_of_memory(finding->numbers, finding->number_count * sizeof(*finding->numbers), key);
	if (finding->kind == FINDING_LIST || finding->kind == FINDING_SKIPPED)
		key = key_of_memory(&(const void *){ sources_at(&patch->sources, finding->file) },
				    sizeof(void *), key);

	struct finding *known = map_get(&judging->known, key);
	struct finding *kept =
		known && known->rank < finding->rank ? NULL : finding_keep(&patch->pool, finding);

	if (kept && known)
		*known = *kept;
	else if (kept && pool_put(&patch->pool, &judging->known, key, kept))
		pool_push(&patch->pool, &patch->findings, kept);
}

static const char *describe_error(struct dwarves_patch *patch, const struct finding *error)
{
	if (!*error->file)
		return pool_format(&patch->pool, "%s", error->text);
	return pool_format(&patch->pool, "%s:%u: %s", patch_short_path(patch, error->file), error->line,
			   error->text);
}

static void receive_findings(void *context, size_t index, const char *answer, size_t size)
{
	struct judging *judging = context;
	struct dwarves_patch *patch = judging->patch;
	struct build_unit *unit = judging->units.items[index];
	const char *end = answer ? answer + size : NULL;
	struct finding finding;

	if (!answer)
		unit->failure = "libclang crashed";
	for (uint32_t i = 0; finding_read(&answer, end, &finding); i++) {
		finding.rank = (uint64_t)(unit - patch->units.items) << 32 | i;
		if (finding.kind == FINDING_DEFINITION)
			pool_push(&patch->pool, &unit->defined, finding.subject);
		if (finding.kind == FINDING_ERROR)
			unit->failure = describe_error(patch, &finding);
		else if (finding.kind == FINDING_WARNINGS)
			unit->warnings = finding.a;
		else
			keep(judging, &finding);
	}
	if (patch->opts.progress)
		patch->opts.progress(patch->opts.context, SHARE_OF_FIRST_PARSE * (double)++judging->done /
								  (double)judging->started);
}

static int compare_ranks(const void *left, const void *right)
{
	return COMPARE((*(struct finding *const *)left)->rank, (*(struct finding *const *)right)->rank);
}

static void drop_unfounded(struct dwarves_patch *patch)
{
	struct map stored = { 0 };
	size_t count = patch->findings.count;

	for (size_t i = 0; i < count; i++)
		if (patch->findings.items[i]->kind == FINDING_SLOT_STORED)
			pool_put(&patch->pool, &stored, patch->findings.items[i]->a, patch);
	patch->findings.count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct premise *premise = &patch->findings.items[i]->premise;

		if (!premise->stored ||
		    (map_get(&stored, premise->stored) && !map_get(&stored, premise->not_stored)))
			patch->findings.items[patch->findings.count++] = patch->findings.items[i];
	}
	map_free(&stored);
}

static void hand_to_subjects(struct dwarves_patch *patch)
{
	drop_unfounded(patch);
	vector_sort(&patch->findings, compare_ranks);
	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *finding = patch->findings.items[i];

		if (!finding_is_about_subject(finding))
			continue;

		struct subject *subject = patch->subjects.items[finding->subject];

		if (finding->kind == FINDING_FROZEN)
			subject_decline(patch, subject, use_of_finding(finding));
		else if (finding->kind == FINDING_DEFINITION && subject->definition)
			subject_close(subject, DWARVES_PATCH_DECLINED,
				      "the units of the build take its members from different lines");
		else if (finding->kind == FINDING_DEFINITION)
			subject->definition = finding;
		else
			pool_push(&patch->pool, &subject->findings, finding);
	}
}

static struct dwarves_error *probe(struct judging *judging)
{
	struct dwarves_patch *patch = judging->patch;
	struct dwarves_error *error = database_find(patch, &patch->database);

	patch->libclang_fault = "libclang was not to be used";
	if (error || (patch->opts.libclang && !*patch->opts.libclang))
		return error;
	error = children_run(&(struct child_tasks){
		.count = 1, .work = run_probe, .receive = receive_probe, .context = judging });
	if (error || patch->pool.has_failed)
		return error;
	if (patch->opts.libclang && !patch->libclang)
		return error_with_code(DWARVES_ERROR_NOT_FOUND, "cannot load libclang: %s",
				       patch->libclang_fault);
	if (!patch->libclang || !patch->database || judging->probed < judging->probed_end)
		return NULL;

	const char *path = pool_join(&patch->pool, patch->database, "compile_commands.json");

	if (patch->opts.compile_commands)
		return error_in_file(error_new("it has no commands that can be read"), path);
	pool_push(&patch->pool, &patch->remarks,
		  pool_format(&patch->pool, "%s has no commands that can be read", path));
	return NULL;
}

/* Choose the units that are needed and have not been parsed. False if there are none. */
static bool start_round(struct judging *judging)
{
	struct dwarves_patch *patch = judging->patch;

	judging->units.count = 0;
	for (size_t i = 0; i < patch->units.count; i++) {
		struct build_unit *unit = &patch->units.items[i];

		if (!unit->is_needed || unit->is_started)
			continue;
		unit->is_started = true;
		if (patch->libclang)
			pool_push(&patch->pool, &judging->units, unit);
		else
			unit->failure = patch->libclang_fault;
	}
	judging->started += judging->units.count;
	return judging->units.count && !patch->pool.has_failed;
}

struct dwarves_error *judge_uses(struct dwarves_patch *patch)
{
	struct judging judging = { .patch = patch };
	struct dwarves_error *error = probe(&judging);

	if (!error)
		units_gather(patch, judging.probed, judging.probed_end);
	while (!error && start_round(&judging)) {
		error = children_run(&(struct child_tasks){ .count = judging.units.count,
							    .jobs = patch_jobs(patch),
							    .work = run_judge,
							    .receive = receive_findings,
							    .context = &judging });
		if (!error)
			flows_need_units(patch);
	}
	map_free(&judging.known);
	if (!error)
		hand_to_subjects(patch);
	return error;
}
