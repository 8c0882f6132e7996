#include "probe/trial.h"

#include "probe/definition.h"

enum {
	/* The search for a better line ends after so many stops. */
	MOST_TRIED_STOPS = 5000
};

static const char *place_stop(struct probe_target *target, const struct stop *stop, struct probe_site *site)
{
	const struct dwarves_file_symbol *holder = target_symbol_at(target, stop->address);

	site->holder = holder ? holder->name : stop->symbol ?: "?";
	site->holder_offset = holder ? stop->address - holder->address : stop->symbol_offset;
	if (stop->semaphore &&
	    !dwarves_file_offset_of_address(target->info.file, stop->semaphore, &site->semaphore))
		return "the marker's semaphore is not in the file";
	if (target->info.file)
		return target_place(target, stop->address, &site->place);
	site->place = (struct probe_place){ .symbol = stop->symbol, .offset = stop->symbol_offset };
	if (target_symbols(target, stop->symbol).count <= 1)
		return NULL;
	if (!target_anchored_place(target, stop->address, &site->place))
		return "several functions have that name, and their addresses are hidden";
	site->place.address = 0;
	return NULL;
}

/* Where the registers of this call are to be saved, and by what they are found again. */
static const char *prepare_entry_values(struct evaluation *evaluation, struct probe_site *site)
{
	struct probe_target *target = evaluation->target;
	const struct stop *stop = evaluation->stop;
	const struct term *frame = term_leaf(&target->arena, FETCH_REGISTER, target->machine->stack_pointer);

	/* After a return, the stack pointer is the frame's address. */
	site->entry = site->place;
	if (stop->kind != STOP_RETURN) {
		const struct stop entry = { .kind = STOP_ENTRY, .address = stop->body->root->entry_address };

		if (locate_frame(evaluation, stop->address, &frame) || stop_objection(target, &entry) ||
		    target_place(target, entry.address, &site->entry))
			return "is known only at the function's entry, which cannot be tied to this place";
	}
	frame = term_with(&target->arena, FETCH_SUBTRACT, frame, target->machine->return_address_size);

	enum term_outcome outcome = term_compile(&target->arena, frame, &site->entry_stack);

	target_has_memory(target, outcome != TERM_NO_MEMORY);
	return outcome == TERM_COMPILED ? NULL : evaluation_failed;
}

static const char *check_value(const struct trial *trial, struct evaluation *evaluation,
			       const struct fetch_value *value, struct attempt *attempt)
{
	if (value->refusal)
		return value->refusal;
	if (trial->is_for_bpf && value->verbatim)
		return "is shown with every hit anyway";
	if (trial->is_for_bpf)
		return fetch_value_uses(value, FETCH_ENTRY_REGISTER)
			       ? prepare_entry_values(evaluation, &attempt->site)
			       : NULL;

	struct fetch_text text = definition_fetch(trial->target, value, evaluation->stop->address);

	if (!text.refusal)
		attempt->types = target_format(trial->target, "%s %s", attempt->types,
					       *text.type == 'b' ? strchr(text.type, '/') : text.type);
	return text.refusal;
}

static struct attempt attempt_once(const struct trial *trial, struct evaluation *evaluation)
{
	struct probe_target *target = trial->target;
	const struct stop *stop = evaluation->stop;
	struct attempt attempt = { .doubt = stop->doubt, .types = "" };
	const char *objection = stop_objection(target, stop);

	if (objection) {
		attempt.shortfall =
			target->info.kind == PROBE_PROGRAM ? SHORTFALL_NO_SITE : SHORTFALL_FORBIDDEN;
		attempt.reason = target_format(target, "it is %s", objection);
		return attempt;
	}
	attempt.reason = stop->obstacle ?: place_stop(target, stop, &attempt.site);

	struct fetch_value *values =
		attempt.reason ? NULL : target_alloc(target, trial->argument_count, sizeof(*values));

	if (!values)
		return (struct attempt){ .shortfall = SHORTFALL_NO_SITE,
					 .reason = attempt.reason ?: evaluation_failed };
	attempt.site.values = values;
	for (size_t i = 0; i < trial->argument_count; i++) {
		values[i] = evaluate_argument(evaluation, &trial->arguments[i]);

		const char *refusal = check_value(trial, evaluation, &values[i], &attempt);

		if (refusal)
			values[i] = (struct fetch_value){ .refusal = refusal };
		if (refusal && !attempt.shortfall) {
			attempt.shortfall = SHORTFALL_NO_VALUE;
			attempt.reason = refusal;
			attempt.argument = i;
		}
	}
	return attempt;
}

/* Without optimization, every parameter is in its place in the frame once the prologue has run. */
static bool can_skip_prologue(const struct stop *stop)
{
	struct body *body = stop->body;

	if (stop->kind != STOP_ENTRY || !body || !stop_is_call(stop) ||
	    body->prologue_end <= body->first_described || !body_is_unoptimized(body))
		return false;

	const struct flow *flow = body_flow(body);
	uint32_t first = flow ? flow_find(flow, body->prologue_end) : FLOW_NONE;

	return first != FLOW_NONE && !flow_is_join(flow, first);
}

struct attempt trial_attempt(const struct trial *trial, const struct stop *stop)
{
	struct evaluation evaluation = { .target = trial->target, .stop = stop };
	struct attempt attempt = attempt_once(trial, &evaluation);

	if (!evaluation.wants_prologue || !can_skip_prologue(stop))
		return attempt;

	struct stop later = *stop;

	later.kind = STOP_INSTRUCTION;
	later.address = stop->body->prologue_end;
	evaluation.stop = &later;
	return attempt_once(trial, &evaluation);
}

static bool works_at(const struct trial *trial, const struct subject *subject, uint64_t line, size_t *budget)
{
	stop_list stops = { 0 };
	bool has_site = false, falls_short = false;

	subject_line(trial->target, subject, line, &stops);
	for (size_t i = 0; !falls_short && i < stops.count; i++) {
		struct attempt attempt = trial_attempt(trial, &stops.items[i]);

		has_site |= !attempt.shortfall;
		falls_short =
			attempt.shortfall > SHORTFALL_FORBIDDEN || (!attempt.shortfall && attempt.doubt);
	}
	*budget -= min_u64(*budget, stops.count + 1);
	vector_free(&stops);
	return has_site && !falls_short;
}

bool trial_nearest_line(const struct trial *trial, const struct subject *subject, uint64_t origin,
			bool skips_origin, uint64_t *line)
{
	line_list lines = { 0 };
	size_t budget = MOST_TRIED_STOPS, above = 0;
	bool is_found = false;

	subject_lines(trial->target, subject, &lines);
	while (above < lines.count && lines.items[above] < origin)
		above++;
	for (size_t below = above;
	     !is_found && budget && !trial->target->error && (below || above < lines.count);) {
		bool goes_up = above < lines.count &&
			       (!below || lines.items[above] - origin <= origin - lines.items[below - 1]);

		*line = goes_up ? lines.items[above++] : lines.items[--below];
		is_found = !(skips_origin && *line == origin) && works_at(trial, subject, *line, &budget);
	}
	vector_free(&lines);
	return is_found;
}
