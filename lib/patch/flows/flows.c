/* What the flows of graph.h mean for each subject, and for the units that have to be parsed. */
#include "patch/build/build.h"
#include "patch/flows/graph.h"

void flows_decline(struct flows *flows, struct subject *subject, const struct finding *finding,
		   const char *what, const struct finding *cause)
{
	struct dwarves_patch *patch = flows->patch;
	struct use use = use_of_finding(finding);
	bool is_elsewhere = cause->line != finding->line || strcmp(cause->file, finding->file) != 0;

	use.text = pool_format(&patch->pool, "%s %s", finding->text, what);
	if (is_elsewhere)
		use.text = pool_format(&patch->pool, "%s (%s:%u)", use.text,
				       patch_short_path(patch, cause->file), cause->line);
	subject_decline(patch, subject, use);
}

static bool has_finding(const struct subject *subject, enum finding_kind kind)
{
	for (size_t i = 0; i < subject->findings.count; i++)
		if (subject->findings.items[i]->kind == kind)
			return true;
	return false;
}

/* General code can take a struct for bytes only if it is told how many, so a mixed container counts only
 * then. */
static void judge_untyped(struct flows *flows, struct subject *subject, const struct finding *finding,
			  const struct finding *const *marks)
{
	const struct finding *used = marks[MARK_BYTES_USED] ?: marks[MARK_CONTENT_USED];
	const struct finding *bytes = marks[MARK_OUTSIDE_BYTES] ?: marks[MARK_PROGRAM_BYTES];

	if (used)
		flows_decline(flows, subject, finding, "that is read or written as bytes", used);
	else if (finding->kind == FINDING_LEAVES && bytes)
		flows_decline(flows, subject, finding, "that leads to bytes, whose format may be fixed",
			      bytes);
	else if (finding->kind == FINDING_LEAVES && marks[MARK_FILE_BYTES])
		flows_decline(flows, subject, finding,
			      "that leads to a file's bytes, whose format may be fixed",
			      marks[MARK_FILE_BYTES]);
	else if (marks[MARK_INDEXED] && !has_finding(subject, FINDING_OFFSET_TABLE))
		flows_decline(flows, subject, finding, "that gets offsets which no offsetof gives",
			      marks[MARK_INDEXED]);
	else if (marks[MARK_BYTES_MAYBE_USED] && has_finding(subject, FINDING_SIZE_STORED))
		flows_decline(flows, subject, finding,
			      "into a container, and its size is handed on, so it may be read as bytes",
			      marks[MARK_BYTES_MAYBE_USED]);
}

static void judge_finding(struct flows *flows, struct subject *subject, const struct finding *finding)
{
	const struct carrier *carrier = map_get(&flows->carriers, finding->a);

	switch (finding->kind) {
	case FINDING_PASSED:
		if (!map_get(&flows->functions, finding->a) && !map_get(&flows->function_names, finding->b))
			subject_decline(flows->patch, subject, use_of_finding(finding));
		break;
	case FINDING_VARIABLE_OFFSET:
		if (!has_finding(subject, FINDING_OFFSET_TABLE))
			subject_decline(flows->patch, subject, use_of_finding(finding));
		break;
	case FINDING_ENTERS:
	case FINDING_LEAVES:
		if (carrier)
			judge_untyped(flows, subject, finding, carrier->marks);
		break;
	case FINDING_RELEASED:
		if (carrier && carrier->marks[MARK_CONTENT_USED])
			flows_decline(flows, subject, finding, "that reads or writes it as bytes",
				      carrier->marks[MARK_CONTENT_USED]);
		break;
	case FINDING_ALLOCATED:
		if (carrier && carrier->marks[MARK_FILE_BYTES])
			flows_decline(flows, subject, finding,
				      "that returns a file's bytes, whose format may be fixed",
				      carrier->marks[MARK_FILE_BYTES]);
		break;
	case FINDING_SIZE_TAKEN:
		if (carrier)
			sizes_judge(flows, subject, finding);
		break;
	case FINDING_MEMBER_ENTERS:
		addresses_judge_member(flows, subject, finding);
		break;
	default:
		break;
	}
}

void flows_need_units(struct dwarves_patch *patch)
{
	size_t needed = 0;

	for (size_t i = 0; i < patch->units.count; i++)
		needed += patch->units.items[i].is_needed;
	if (needed == patch->units.count)
		return;

	struct flows flows = flows_follow(patch);
	struct map wanted = { 0 };

	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *finding = patch->findings.items[i];

		if (finding->kind == FINDING_SIZE_TAKEN)
			sizes_follow(&flows, finding);
		else if (finding->kind == FINDING_MEMBER_ENTERS)
			addresses_follow_member(&flows, finding);
	}
	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *finding = patch->findings.items[i];
		bool is_elsewhere = finding->kind == FINDING_ELSEWHERE;
		const struct carrier *carrier = is_elsewhere || finding->kind == FINDING_SHARED
							? map_get(&flows.carriers, finding->a)
							: NULL;

		if (!carrier || (!carrier->marks[MARK_FROM_SUBJECT] && !carrier->marks[MARK_TO_SUBJECT] &&
				 !carrier->is_followed))
			continue;

		const struct dwarves_entity *function =
			is_elsewhere ? map_get(&flows.function_names, finding->b) : NULL;
		const struct source *source =
			is_elsewhere ? NULL : sources_at(&patch->sources, finding->file);

		if (function && function->unit < patch->model->units.count)
			source = patch->unit_sources[function->unit];
		if (source)
			pool_put(&patch->pool, &wanted, (uintptr_t)source, finding);
	}
	if (wanted.count)
		units_need_includers(patch, &wanted);
	map_free(&wanted);
	flows_free(&flows);
}

void flows_resolve(struct dwarves_patch *patch)
{
	struct flows flows = flows_follow(patch);

	for (size_t i = 0; i < patch->inner_first.count; i++) {
		struct subject *subject = patch->inner_first.items[i];

		for (size_t j = 0; j < subject->findings.count && subject->is_open; j++)
			judge_finding(&flows, subject, subject->findings.items[j]);
		if (subject->is_open)
			addresses_judge_distances(&flows, subject);
	}
	views_judge(&flows);
	flows_free(&flows);
}
