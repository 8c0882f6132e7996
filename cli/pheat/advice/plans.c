#include "plans.h"

#include <inttypes.h>

#include "heat_map.h"

struct repack plan_make(const struct analysis *analysis, const struct usage *usage,
			const struct repack_opts *opts)
{
	struct goals *goals = goals_make(&analysis->advice->store, usage, usage->type, opts);
	struct dwarves_plan *plan;

	require_memory(goals);
	exit_on(dwarves_reorganize_for_cache(usage->type, &goals->locality, &plan));
	return repack_weigh(usage, goals, plan);
}

void plan_free(struct repack *repack)
{
	dwarves_plan_free((struct dwarves_plan *)repack->plan);
	repack->plan = NULL;
}

const char *plan_refusal(const struct repack *repack)
{
	switch (repack->outcome) {
	case REPACK_ADVISED:
		break;
	case REPACK_REFUSED:
		return repack->plan->refusal;
	case REPACK_NOT_HOT:
		return "it has too few samples to tell which members are hot";
	case REPACK_NO_GAIN:
		return "no order was found that puts its hot members on fewer cachelines";
	case REPACK_TRUE_SHARING:
		return "its threads use the same bytes, which is true sharing: parting them would cost more";
	case REPACK_NO_CURE:
		return repack->false_pairs ? "no order that is allowed ends its false sharing"
					   : "its false sharing is inside one member: see `pheat sharing`";
	}
	return NULL;
}

static size_t count_moves(const struct dwarves_plan *plan)
{
	size_t count = 0;

	while (dwarves_plan_step(plan, count))
		count++;
	return count;
}

static int64_t growth_of(const struct dwarves_plan *plan)
{
	return (int64_t)(dwarves_type_size(plan->result) - dwarves_type_size(plan->original));
}

void out_plan_summary(struct out *out, const struct repack *repack)
{
	const struct dwarves_plan *plan = repack->plan;
	const struct dwarves_goal_outcome *use = &repack->lines_per_use, *hot = &repack->hot_lines;

	if (repack->parted_pairs)
		out_text(out, repack->parted_pairs < repack->false_pairs ? "Ends some of the false sharing"
									 : "Ends the false sharing");
	else if (use->after < use->before)
		out_format(out, "Hot code takes %.1f cachelines of it in place of %.1f", use->after,
			   use->before);
	else
		out_format(out, "Its hot members take %.1f cachelines in place of %.1f", hot->after,
			   hot->before);
	out_text(out, ", with ");
	out_count(out, count_moves(plan), "move");
	if (dwarves_type_alignment(plan->result) > dwarves_type_alignment(plan->original))
		out_format(out, " and an alignment of %" PRIu64, dwarves_type_alignment(plan->result));
	if (!growth_of(plan)) {
		out_format(out, ". It keeps its %" PRIu64 " bytes.", dwarves_type_size(plan->result));
		return;
	}
	out_text(out, growth_of(plan) > 0 ? ". It grows by " : ". It shrinks by ");
	out_count(out, imaxabs(growth_of(plan)), "byte");
	out_format(out, ", from %" PRIu64 " to %" PRIu64 ".", dwarves_type_size(plan->original),
		   dwarves_type_size(plan->result));
}

static void note_allocation(struct out *out, const struct repack *repack)
{
	uint64_t alignment = dwarves_type_alignment(repack->plan->result);

	if (repack->defeating_alignment)
		out_format(out,
			   "Warning: objects on the heap lay at multiples of only %" PRIu64
			   " bytes, as with malloc(), which would defeat the alignment. Allocate them with "
			   "aligned_alloc(%" PRIu64 ", ...), or the new of C++17.",
			   repack->defeating_alignment, alignment);
	else if (alignment > dwarves_type_alignment(repack->plan->original) &&
		 repack->usage->heap_address_bits)
		out_format(
			out,
			"malloc() would defeat the alignment: objects on the heap need aligned_alloc(%" PRIu64
			", ...), or the new of C++17.",
			alignment);
}

static void keep_note(struct store *store, note_vector *notes, struct out *text)
{
	if (text->length || text->failure)
		store_push(store, notes, store_keep(store, text));
	*text = (struct out){ 0 };
}

note_vector plan_notes(const struct analysis *analysis, const struct repack *repack)
{
	const struct usage *usage = repack->usage;
	struct store *store = &analysis->advice->store;
	note_vector notes = { 0 };
	struct out text = { 0 };

	if (repack->outcome != REPACK_ADVISED)
		return notes;
	note_allocation(&text, repack);
	keep_note(store, &notes, &text);
	if (repack->has_few_objects && !repack->parted_pairs) {
		out_text(&text, "The samples were in only ");
		out_count(&text, usage->objects, "object");
		out_text(&text, ". So few stay in the cache, and the gain may be nil.");
		keep_note(store, &notes, &text);
	}
	if (!usage->objects && dwarves_type_alignment(usage->type) < analysis->line_size)
		store_push(store, &notes,
			   "No address of an object is known, so cachelines are the mean over the places "
			   "where one may lie.");
	if (usage->has_more_wishes)
		store_push(store, &notes,
			   "Too many of its members are shared to keep them all apart: record again "
			   "afterwards.");
	require_memory(!store->has_failed);
	return notes;
}

static void out_member(struct out *out, const char *before, const struct dwarves_member *member)
{
	char *title = member_title(member);

	out_text(out, before);
	out_quoted_name(out, title);
	free(title);
}

static void out_step(struct out *out, const struct dwarves_step *step)
{
	out_member(out, "Moving ", step->member);
	if (step->to_after)
		out_member(out, " to after ", step->to_after);
	else
		out_text(out, " to the start");
}

static void print_steps(struct out *out, const struct dwarves_plan *plan)
{
	for (size_t i = 0; dwarves_plan_step(plan, i); i++) {
		out_text(out, "/* ");
		out_step(out, dwarves_plan_step(plan, i));
		out_text(out, " */\n");
	}
	for (size_t i = 0; dwarves_plan_aligned_member(plan, i); i++) {
		out_member(out, "/* Aligning ", dwarves_plan_aligned_member(plan, i));
		out_text(out, " to a cacheline */\n");
	}
}

void plan_print(struct out *out, const struct analysis *analysis, const struct repack *repack)
{
	const struct usage *usage = repack->usage;
	note_vector notes = plan_notes(analysis, repack);

	out_text(out, "/* ");
	out_type_title(out, usage->type, usage->qualified_name);
	out_format(out, " (%.1f%% of the samples): ",
		   percent_of(usage->samples, analysis->advice->usages.samples));
	if (plan_refusal(repack)) {
		out_format(out, "No advice: %s. */\n", plan_refusal(repack));
		return;
	}
	out_plan_summary(out, repack);
	out_text(out, " */\n");
	for (size_t i = 0; i < notes.count; i++)
		out_format(out, "/* %s */\n", notes.items[i]);
	for (size_t i = 0; dwarves_plan_note(repack->plan, i); i++)
		out_format(out, "/* %s */\n", dwarves_plan_note(repack->plan, i));
	print_steps(out, repack->plan);
	heat_map_print(out, &(struct heat_map){ .analysis = analysis, .usage = usage, .plan = repack->plan });
}

static void json_member(struct out *out, const char *key, const struct dwarves_type *type,
			const struct dwarves_member *member)
{
	size_t index = 0;

	if (!member) {
		json_null(out, key);
		return;
	}
	while (dwarves_type_member(type, index) != member)
		index++;
	json_open_object(out, key);
	json_string(out, "name", member->name);
	json_number(out, "index", index);
	json_close_object(out);
}

static void json_steps(struct out *out, const struct dwarves_plan *plan)
{
	const struct dwarves_step *step;

	for (size_t i = 0; (step = dwarves_plan_step(plan, i)); i++) {
		json_open_object(out, NULL);
		json_string(out, "action", "move");
		json_member(out, "member", plan->original, step->member);
		json_member(out, "from_after", plan->original, step->from_after);
		json_member(out, "to_after", plan->original, step->to_after);
		json_close_object(out);
	}
	if (dwarves_type_alignment(plan->result) == dwarves_type_alignment(plan->original) &&
	    !dwarves_plan_aligned_member(plan, 0))
		return;
	for (size_t i = 0; !i || dwarves_plan_aligned_member(plan, i); i++) {
		json_open_object(out, NULL);
		json_string(out, "action", "align");
		json_member(out, "member", plan->original, dwarves_plan_aligned_member(plan, i));
		json_close_object(out);
	}
}

static void json_gain(struct out *out, const struct repack *repack, bool is_advised)
{
	const struct dwarves_goal_outcome *use = &repack->lines_per_use, *hot = &repack->hot_lines;
	uint64_t size = dwarves_type_size(repack->usage->type);

	json_number(out, "size", size);
	json_number(out, "new_size", is_advised ? dwarves_type_size(repack->plan->result) : size);
	json_signed(out, "growth", is_advised ? growth_of(repack->plan) : 0);
	json_decimal(out, "cachelines_per_use", use->before);
	json_decimal(out, "new_cachelines_per_use", is_advised ? use->after : use->before);
	json_decimal(out, "hot_cachelines", hot->before);
	json_decimal(out, "new_hot_cachelines", is_advised ? hot->after : hot->before);
	json_number(out, "false_pairs", repack->false_pairs);
	json_number(out, "new_false_pairs", repack->false_pairs - (is_advised ? repack->parted_pairs : 0));
}

void plan_json(struct out *out, const struct analysis *analysis, const struct repack *repack,
	       bool is_for_page)
{
	const struct usage *usage = repack->usage;
	bool is_advised = repack->outcome == REPACK_ADVISED;
	note_vector notes = plan_notes(analysis, repack);
	struct out summary = { 0 };

	json_string(out, "type", usage->name);
	json_string(out, "name", usage->qualified_name);
	json_number(out, "samples", usage->samples);
	json_string(out, "refusal", plan_refusal(repack));
	if (is_advised)
		out_plan_summary(&summary, repack);
	json_string(out, "summary", is_advised ? require_text(&summary) : NULL);
	out_discard(&summary);
	json_gain(out, repack, is_advised);
	json_open_array(out, "notes");
	for (size_t i = 0; i < notes.count; i++)
		json_string(out, NULL, notes.items[i]);
	for (size_t i = 0; is_advised && dwarves_plan_note(repack->plan, i); i++)
		json_string(out, NULL, dwarves_plan_note(repack->plan, i));
	json_close_array(out);
	json_open_array(out, "steps");
	if (is_advised)
		json_steps(out, repack->plan);
	json_close_array(out);
	if (is_advised)
		heat_map_json(out, "layout",
			      &(struct heat_map){ .analysis = analysis,
						  .usage = usage,
						  .plan = repack->plan,
						  .is_for_page = is_for_page });
	else
		json_null(out, "layout");
}
