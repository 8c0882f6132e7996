/* --patch: the advice of -k as a diff of the user's source. What is said about it goes to standard error. */
#include <inttypes.h>

#include "command.h"
#include "pahole/holders.h"
#include "pahole/reports.h"
#include "pahole/selection.h"
#include "patch/text/moves.h"
#include "patch/text/renames.h"

enum {
	KEY_PATCH = 0x1120,
	KEY_SOURCE_DIR
};

/* What is known of a type, as the run's count of it. */
enum state {
	UNSEEN,
	SELECTED,
	UNCHANGED,
	CHANGED
};

struct patcher {
	struct run *run;
	struct sources sources;
	struct holder_index holders;
	VECTOR(struct item) edited; /* the spans of the bodies so far */
	size_t declined;
};

/* Why the source of @type serves more layouts than its own, or NULL. */
static const char *find_other_use(const struct dwarves_model *model, const struct dwarves_type *type,
				  const char *name)
{
	const struct dwarves_position *own = dwarves_type_position(type);
	const struct dwarves_type *other;

	if (strchr(name, '<'))
		return "it comes from a template, whose other instances could grow";
	for (size_t i = 0; (other = dwarves_model_type(model, i)); i++) {
		const struct dwarves_position *position = dwarves_type_position(other);

		if (position->line == own->line && position->file && strcmp(position->file, own->file) == 0 &&
		    dwarves_type_name(type) && types_are_namesakes(type, other) &&
		    dwarves_type_first_alike(other) != dwarves_type_first_alike(type))
			return "the build has several layouts for this one definition";
	}
	return NULL;
}

/* The opening brace, if the definition of @type starts at @key. Compilers give any line of its head. */
static const struct token *find_brace(const struct token *key, const struct dwarves_type *type)
{
	const char *name = dwarves_type_name(type);
	const struct token *at = key + 1;
	bool has_name = !name;

	for (; at->kind != TOKEN_END && !token_among(at, "{ ; * ) } ="); at = closing_bracket(at) + 1)
		has_name |= name && token_is(at, name) && (token_among(at + 1, "{ : final"));
	return has_name && token_is(at, "{") && token_is(closing_bracket(at), "}") &&
			       at->line >= dwarves_type_position(type)->line
		       ? at
		       : NULL;
}

/* The body of @type in @source, matched with its members. */
static bool read_body(struct patcher *patcher, const struct source *source, const struct dwarves_type *type,
		      struct body *body, struct out *why)
{
	uint64_t line = dwarves_type_position(type)->line;

	for (const struct token *key = source->tokens.items; key->kind != TOKEN_END && key->line <= line;
	     key++) {
		const struct token *open = token_among(key, "struct class") ? find_brace(key, type) : NULL;

		if (!open)
			continue;
		body_free(body);
		*body = (struct body){ source->text, open, closing_bracket(open) };
		renames_find(&patcher->sources, type, body);
		why->length = 0;
		if (items_cut(body, why) && items_match(body, patcher->run->model, type, why)) {
			items_mark_dependent(body);
			items_mark_construction(body);
			return true;
		}
	}
	if (!why->length)
		out_text(why, "no definition of it starts on that line: the source has changed since the "
			      "build, or a macro makes it");
	return false;
}

static bool overlaps_edit(const struct patcher *patcher, const struct body *body, struct out *why)
{
	for (size_t i = 0; i < patcher->edited.count; i++) {
		const struct item *span = &patcher->edited.items[i];

		if (span->start == body->text && span->first <= body->close && span->last >= body->open) {
			out_text(why, "this patch edits that text already: rebuild, and run pahole again");
			return true;
		}
	}
	return false;
}

/* The plan that leaves in place what cannot move as text. Counts those members in @fixed. */
static struct dwarves_plan *plan_for(const struct patcher *patcher, const struct dwarves_type *type,
				     const struct body *body, size_t *fixed)
{
	struct repacking repacking = patcher->run->options->selection.repacking;
	VECTOR(struct dwarves_constraint) constraints = { 0 };

	for (size_t i = 0; i < body->items.count; i++) {
		const struct item *item = &body->items.items[i];
		struct dwarves_constraint stay = { DWARVES_STAY, body->members.items + item->first_member,
						   item->member_count };

		if (!item->stays || !item->member_count)
			continue;
		*fixed += item->member_count;
		require_memory(vector_push(&constraints, stay));
		/* A macro at the start, such as PyObject_HEAD, is mostly there to be first. */
		if (item->kind == ITEM_OPAQUE && !item->first_member)
			require_memory(vector_push(
				&constraints, (struct dwarves_constraint){ DWARVES_PIN, stay.members, 1 }));
	}
	repacking.opts.keep_types = true;

	struct dwarves_plan *plan = repacking_plan(&repacking, type, constraints.items, constraints.count);

	vector_free(&constraints);
	return plan;
}

/* C programs derive one struct from another by putting that first. */
static void note_lost_start(const struct dwarves_type *type, const struct dwarves_plan *plan,
			    struct out *news)
{
	const struct dwarves_member *first = dwarves_type_member(type, 0),
				    *now = dwarves_type_member(plan->result, 0);

	if (!first->name || first->name == now->name ||
	    !dwarves_type_summary(dwarves_type_strip(first->type)))
		return;
	out_text(news, " '");
	out_name(news, first->name);
	out_text(news, "' is no longer first: check casts to it, or use --pin.");
}

/* Add the edits that shrink @type, and say in @news what they do, or why there are none. */
static bool edit_body(struct patcher *patcher, const struct dwarves_type *type, struct source *source,
		      const struct body *body, struct out *news)
{
	size_t fixed = 0;
	struct dwarves_plan *plan = plan_for(patcher, type, body, &fixed);
	bool has_moves = dwarves_plan_step(plan, 0);

	if (has_moves) {
		moves_to_edits(body, plan, source);
		require_memory(vector_push(
			&patcher->edited,
			(struct item){ .first = body->open, .last = body->close, .start = body->text }));
		out_format(news, "%" PRIu64 " -> %" PRIu64 " bytes.", dwarves_type_size(type),
			   dwarves_type_size(plan->result));
		for (size_t i = 0; dwarves_plan_note(plan, i); i++)
			out_format(news, " %s", dwarves_plan_note(plan, i));
		note_lost_start(type, plan, news);
		if (dwarves_type_size(plan->result) >
		    packed_size(&patcher->run->options->selection.repacking, type))
			out_text(news, " An edit by hand can save more: see -k.");
	} else if (plan->refusal) {
		out_text(news, plan->refusal);
	} else {
		out_text(news, fixed ? "no saving was found without moving members that are in conditionals, "
				       "macros or lists, or that others depend on"
				     : "the saving needs narrower bit-fields: see -k");
	}
	dwarves_plan_free(plan);
	return has_moves;
}

static bool edit_type(struct patcher *patcher, const struct dwarves_type *type, const char *name,
		      struct out *news)
{
	const struct dwarves_position *position = dwarves_type_position(type);
	const char *obstacle = position && position->file
				       ? find_other_use(patcher->run->model, type, name)
				       : "the debug info does not tell where its source is";
	struct source *source = obstacle ? NULL : sources_open(&patcher->sources, position, news);
	struct body body = { 0 };
	bool is_edited = source && read_body(patcher, source, type, &body, news) &&
			 !overlaps_edit(patcher, &body, news) &&
			 edit_body(patcher, type, source, &body, news);

	out_text(news, obstacle ? obstacle : "");
	body_free(&body);
	return is_edited;
}

static void tell(struct patcher *patcher, const struct dwarves_type *type, const char *name, bool is_declined,
		 const char *news)
{
	const struct dwarves_position *position = dwarves_type_position(dwarves_type_strip(type));
	bool is_failure = is_declined && patcher->run->options->selection.by_name;
	struct out head = { 0 };

	if (position && position->file) {
		out_name(&head, position->file);
		out_format(&head, ":%" PRIu64 ": ", position->line);
	}
	out_name(&head, *name ? name : "an unnamed struct");
	(is_failure ? complain : remark)("%s: %s%s", out_peek(&head), is_declined ? "no patch: " : "", news);
	patcher->declined += is_declined;
	exit_on(out_finish(&head));
}

static bool is_changed(struct patcher *patcher, const struct dwarves_type *type);

static bool holds_changed(struct patcher *patcher, const struct dwarves_type *type)
{
	const struct dwarves_member *member;
	bool holds = false;

	for (size_t i = 0; (member = dwarves_type_member(type, i)); i++)
		holds |= is_changed(patcher, element_of(member->type));
	return holds;
}

/* What fixes the layout of a packed struct fixes that of its parts. Says so in @why. */
static bool has_packed_holder(const struct patcher *patcher, const struct dwarves_type *type, struct out *why)
{
	holder_list holders = holders_of(&patcher->holders, type);
	char *name = NULL;

	for (size_t i = 0; i < holders.count && !name; i++)
		if (dwarves_type_flags(dwarves_type_strip(holders.items[i].type)) & DWARVES_TYPE_PACKED)
			name = qualified_name(holders.items[i].type);
	vector_free(&holders);
	if (!name)
		return false;
	out_text(why, "it is part of the packed ");
	out_name(why, name);
	out_text(why, ", whose layout a format may fix");
	free(name);
	return true;
}

static bool offer(struct patcher *patcher, const struct dwarves_type *named, bool holds_change)
{
	const struct dwarves_type *type = dwarves_type_strip(named);
	struct dwarves_plan *plan =
		repacking_plan(&patcher->run->options->selection.repacking, named, NULL, 0);
	bool has_advice = plan->result != type, is_edited = false;
	char *name = qualified_name(named);
	struct out news = { 0 };

	if (!has_advice)
		out_text(&news, plan->refusal ? plan->refusal : "no other order is smaller");
	else if (holds_change)
		out_text(&news, "it holds a type that this patch changes: rebuild, and run pahole again");
	else if (!has_packed_holder(patcher, type, &news))
		is_edited = edit_type(patcher, type, name, &news);
	if (!plan->has_conflict)
		tell(patcher, named, name, !is_edited && (has_advice || !plan->proven), out_peek(&news));
	exit_on(out_finish(&news));
	free(name);
	dwarves_plan_free(plan);
	return is_edited;
}

/* Whether the patch changes the layout of @type. What it holds is decided first, since it builds on that. */
static bool is_changed(struct patcher *patcher, const struct dwarves_type *type)
{
	struct run *run = patcher->run;

	type = dwarves_type_first_alike(type);

	uint64_t state = count_of(run, type);

	if (state < UNCHANGED) {
		bool changes = holds_changed(patcher, type);

		for (size_t i = 0; state == SELECTED && i < run->subjects.count; i++)
			if (dwarves_type_first_alike(dwarves_type_strip(run->subjects.items[i])) == type) {
				changes |= offer(patcher, run->subjects.items[i], changes);
				break;
			}
		set_count(run, type, changes ? CHANGED : UNCHANGED);
	}
	return count_of(run, type) == CHANGED;
}

static void print_patch(struct run *run)
{
	struct patcher patcher = { run };

	sources_start(&patcher.sources, run->options->source_directory);
	holder_index_build(&patcher.holders, run->model);
	run->subjects = selection_apply(&run->options->selection, run->model);
	for (size_t i = 0; i < run->subjects.count; i++)
		set_count(run, dwarves_type_first_alike(dwarves_type_strip(run->subjects.items[i])),
			  SELECTED);
	for (size_t i = 0; i < run->subjects.count; i++)
		is_changed(&patcher, dwarves_type_strip(run->subjects.items[i]));
	for (size_t i = 0; i < patcher.sources.files.count; i++)
		source_print_diff(patcher.sources.files.items[i], &run->report.out);
	report_flush(&run->report);
	if (patcher.edited.count)
		remark("%zu patched, %zu declined. Apply with `patch -p1` in %s. Then check positional "
		       "initializers (in C++, designated ones too), comments on groups of members, and "
		       "whatever outside this build relies on the layouts: an ABI, a file, a device.",
		       patcher.edited.count, patcher.declined, patcher.sources.root);
	else if (!run->subjects.count && !complaint(0))
		remark("no struct can shrink");
	vector_free(&patcher.edited);
	holder_index_free(&patcher.holders);
	sources_free(&patcher.sources);
}

static const struct report_kind patch_report = { 'k', DWARVES_LOAD_POSITIONS, "patch", print_patch };

static const struct argp_option options[] = {
	{ "patch", KEY_PATCH, NULL, 0, "The advice of -k as a diff of the source" },
	{ "source_dir", KEY_SOURCE_DIR, "DIR", 0, "With --patch, the top of the source tree" },
	{ 0 },
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *parsed = state->input;

	switch (key) {
	case KEY_PATCH:
		parsed->patch = true;
		return 0;
	case KEY_SOURCE_DIR:
		parsed->source_directory = argument;
		return 0;
	case ARGP_KEY_END:
		if (parsed->source_directory && !parsed->patch)
			argp_error(state, "--source_dir goes with --patch");
		if (!parsed->patch)
			return 0;
		if (parsed->print.flags & DWARVES_PRINT_JSON)
			argp_error(state, "--patch prints a diff, not JSON");
		if (parsed->report && parsed->report->key == 'k')
			parsed->report = NULL;
		report_select(state, &patch_report, NULL);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp patch_argp = { options, parse };
