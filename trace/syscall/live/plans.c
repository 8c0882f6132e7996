#include "syscall/live/plans.h"

enum {
	MOST_ELEMENTS = 32,
	SOCKADDR_LIMIT = 128,
	OPTION_LIMIT = 256,
};

struct planner {
	const struct plan_opts *opts;
	struct tracer_settings *settings;
	size_t last_step, variant_count;
	uint16_t *link; /* where the next step of the present run is noted */
	bool copies_descriptors, is_full;
};

static void add_step(struct planner *planner, struct step step)
{
	if (planner->last_step == STEP_LIMIT - 1) {
		planner->is_full = true;
		return;
	}
	*planner->link = ++planner->last_step;
	planner->settings->steps[planner->last_step] = step;
	planner->link = &planner->settings->steps[planner->last_step].next;
}

static void choose_count(const struct signature *signature, const struct argument *argument,
			 struct step *step)
{
	bool is_fixed = argument->count_source == COUNT_IS_ONE || argument->count_source == COUNT_IS_FIXED ||
			argument->count_source == COUNT_IS_FIXED_SIZE;

	step->count = argument->count_source == COUNT_IS_ONE ? 1 : argument->count;
	if (is_fixed)
		step->flags |= STEP_COUNT_IS_FIXED;
	else if (argument->count_source == COUNT_IS_POINTED_TO)
		step->flags |= STEP_COUNT_IS_POINTED_TO;
	else if (signature->arguments[argument->count].kind.size == sizeof(uint32_t))
		step->flags |= STEP_COUNT_IS_INT;
	if (argument->is_up_to_result)
		step->flags |= STEP_COUNT_UP_TO_RESULT;
}

/* False if there is nothing to copy, as for a struct that this kernel does not have. */
static bool choose_action(const struct planner *planner, const struct argument *argument, struct step *step)
{
	static const uint8_t actions[FORM_STRUCT + 1] = {
		[FORM_STRING] = STEP_STRING,	 [FORM_STRINGS] = STEP_STRINGS,
		[FORM_IOVEC] = STEP_IOVEC,	 [FORM_MESSAGE] = STEP_MESSAGE,
		[FORM_MESSAGES] = STEP_MESSAGES, [FORM_DESCRIPTOR_SET] = STEP_BITS,
	};
	const struct kind *kind = &argument->kind;

	step->action = actions[kind->form]; /* STEP_ARRAY for all others */
	step->unit = kind->form == FORM_STRUCT ? kind->type->size : kind->size;
	switch (kind->form) {
	case FORM_BUFFER:
	case FORM_IOVEC:
	case FORM_MESSAGE:
	case FORM_MESSAGES:
		step->limit = planner->opts->buffer_limit;
		break;
	case FORM_TEXT:
	case FORM_DESCRIPTOR_SET:
	case FORM_CPU_SET:
		step->limit = ITEM_LIMIT;
		break;
	case FORM_SOCKADDR:
		step->limit = SOCKADDR_LIMIT;
		break;
	case FORM_OPTION:
		step->limit = OPTION_LIMIT;
		break;
	default:
		step->limit = step->unit ? min_u64(MOST_ELEMENTS, ITEM_LIMIT / step->unit) * step->unit : 0;
	}
	if (argument->count_source == COUNT_IS_SIZE || argument->count_source == COUNT_IS_FIXED_SIZE) {
		step->limit = step->unit;
		step->unit = 1;
	}
	return step->unit && (step->limit || kind->form != FORM_STRUCT);
}

static void add_memory_step(struct planner *planner, const struct signature *signature, size_t index,
			    uint8_t condition)
{
	const struct argument *argument = &signature->arguments[index];
	struct step step = { .argument = index, .flags = condition };

	choose_count(signature, argument, &step);
	if (argument->kind.form == FORM_MESSAGE && condition)
		step.flags |= STEP_COUNT_UP_TO_RESULT;
	if (choose_action(planner, argument, &step))
		add_step(planner, step);
}

static void add_entry_step(struct planner *planner, const struct signature *signature, size_t index,
			   struct plan_runs *runs)
{
	const struct argument *argument = &signature->arguments[index];
	const struct kind *kind = &argument->kind;

	if (argument->direction == POINTS_IN || argument->direction == POINTS_IN_AND_OUT) {
		add_memory_step(planner, signature, index, 0);
	} else if (argument->direction == BY_VALUE &&
		   (kind->form == FORM_DESCRIPTOR || kind->form == FORM_DIRECTORY)) {
		runs->descriptors = runs->descriptors << DESCRIPTOR_BITS | DESCRIPTOR_MARK | index;
		planner->copies_descriptors = true;
	} else if (kind->form == FORM_MESSAGE) {
		/* The start of a header that is to be filled tells how much room its address has. */
		add_step(planner, (struct step){ STEP_ARRAY, STEP_COUNT_IS_FIXED, index, MSG_NAMELEN + 1,
						 kind->size, ITEM_LIMIT });
	}
}

static uint8_t exit_condition(enum direction direction)
{
	switch (direction) {
	case POINTS_OUT:
	case POINTS_IN_AND_OUT:
		return STEP_IF_SUCCEEDED;
	case POINTS_OUT_IF_POSITIVE:
		return STEP_IF_POSITIVE;
	case POINTS_OUT_IF_INTERRUPTED:
		return STEP_IF_INTERRUPTED;
	default:
		return 0;
	}
}

static void add_steps(struct planner *planner, const struct signature *signature, struct plan_runs *runs)
{
	planner->link = &runs->entry;
	for (size_t i = 0; i < signature->argument_count; i++)
		add_entry_step(planner, signature, i, runs);
	planner->link = &runs->exit;
	for (size_t i = 0; i < signature->argument_count; i++)
		if (exit_condition(signature->arguments[i].direction))
			add_memory_step(planner, signature, i,
					exit_condition(signature->arguments[i].direction));
}

/* Whether a run is of one step, for bytes that the second argument points to and the third counts. */
static bool is_plain_buffer(const struct planner *planner, uint16_t run, uint8_t flags)
{
	const struct step plain = { STEP_ARRAY, flags,	   .argument = 1,
				    .count = 2, .unit = 1, .limit = planner->opts->buffer_limit };

	return run && memcmp(&planner->settings->steps[run], &plain, sizeof(plain)) == 0;
}

static void choose_shortcuts(const struct planner *planner, struct plan *plan)
{
	if (is_plain_buffer(planner, plan->runs.entry, 0))
		plan->flags |= PLAN_TAKES_BUFFER;
	if (is_plain_buffer(planner, plan->runs.exit, STEP_IF_SUCCEEDED | STEP_COUNT_UP_TO_RESULT))
		plan->flags |= PLAN_FILLS_BUFFER;
}

static void plan_call(struct planner *planner, const struct call *call, struct plan *plan)
{
	add_steps(planner, &call->signature, &plan->runs);
	if (plan->runs.exit || call->variants)
		plan->flags |= PLAN_HAS_OUTPUTS;
	if (!call->variants && !call->is_compat)
		choose_shortcuts(planner, plan);
	plan->selector = call->selector;
	plan->first_variant = planner->variant_count;
	for (const struct variant *variant = call->variants; variant; variant = variant->next) {
		size_t index = planner->variant_count++;

		if (index >= VARIANT_LIMIT) {
			planner->is_full = true;
			return;
		}
		planner->settings->variants[index] = (struct variant_key){ variant->mask, variant->value };
		add_steps(planner, variant->signature, &planner->settings->variant_runs[index]);
		plan->variant_count++;
	}
}

static uint8_t changes_of(const struct planner *planner, const struct call *call)
{
	const char *letters = call && call->classes ? call->classes : "";
	uint8_t changes = 0;

	if (planner->copies_descriptors && strchr(letters, 'd'))
		changes |= PLAN_CHANGES_DESCRIPTORS;
	if (planner->copies_descriptors && strchr(letters, 'p'))
		changes |= PLAN_CHANGES_PATHS;
	if (strchr(letters, 't'))
		changes |= PLAN_CHANGES_THREAD;
	if (strchr(letters, 'x'))
		changes |= PLAN_EXECUTES;
	return changes;
}

struct dwarves_error *plans_make(const struct call_tables *tables, const struct plan_opts *opts,
				 struct tracer_settings *settings)
{
	struct planner planner = { opts, settings };

	settings->buffer_limit = opts->buffer_limit;
	for (size_t i = 0; i < 2 * NUMBER_LIMIT; i++) {
		const struct call *call = tables->calls[i / NUMBER_LIMIT][i % NUMBER_LIMIT];

		if (!opts->selection->has[i / NUMBER_LIMIT][i % NUMBER_LIMIT])
			continue;
		settings->plans[i].flags = PLAN_IS_SELECTED;
		settings->plans[i].entry_type = call && call->signature.argument_count <= FEW_ARGUMENTS
							? RECORD_SHORT_ENTRY
							: RECORD_ENTRY;
		settings->plans[i].entry_size = entry_size(settings->plans[i].entry_type);
		if (call && !opts->omits_arguments)
			plan_call(&planner, call, &settings->plans[i]);
	}
	for (size_t i = 0; i < 2 * NUMBER_LIMIT; i++) {
		settings->plans[i].flags |=
			changes_of(&planner, tables->calls[i / NUMBER_LIMIT][i % NUMBER_LIMIT]);
		settings->is_wanted[i % NUMBER_LIMIT] |= settings->plans[i].flags != 0;
	}
	return planner.is_full ? error_with_code(DWARVES_ERROR_LIMIT, "the tables have too many arguments")
			       : NULL;
}
