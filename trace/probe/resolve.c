#include "probe/resolve.h"

#include <inttypes.h>

#include "probe/arguments.h"
#include "probe/definition.h"

enum {
	LONGEST_DEFINITION = 4094,
	MOST_REASONS = 3, /* that one note spells out */
};

/* One function, marker or line of a request. */
struct resolver {
	struct probe_target *target;
	const struct probe_spec *spec;
	const struct resolve_opts *opts;
	struct resolution *resolution;
	struct point_stops found;
	struct event_arguments arguments;
	struct trial trial;
	VECTOR(struct attempt) attempts; /* one for each stop */
	size_t site_count;
};

void resolution_free(struct resolution *resolution)
{
	vector_free(&resolution->events);
	vector_free(&resolution->notes);
}

const char *numbered_name(struct probe_target *target, const char *name, unsigned number, size_t longest)
{
	const char *suffix = target_format(target, "_%u", number);

	return target_format(target, "%.*s%s", (int)(longest - strlen(suffix)), name, suffix);
}

static void add_note(struct resolver *resolver, bool is_loss, const char *text)
{
	const struct probe_note note = { .is_loss = is_loss,
					 .text = target_format(resolver->target, "%s: %s",
							       resolver->found.title, text) };

	target_has_memory(resolver->target, vector_push(&resolver->resolution->notes, note));
}

static const char *identifier(struct probe_target *target, const char *text, size_t longest)
{
	const char *name = identifier_from(&target->arena, text, longest);

	return target_has_memory(target, name) ? name : "";
}

static const char *group_name(const struct resolver *resolver)
{
	struct probe_target *target = resolver->target;
	const char *base = path_base(target->info.path);

	if (resolver->spec->group || target->info.kind != PROBE_PROGRAM)
		return resolver->spec->group ?: "probe";
	return identifier(target,
			  resolver->found.group
				  ?: target_format(target, "probe_%.*s", (int)strcspn(base, ".-"), base),
			  LONGEST_EVENT_NAME);
}

static bool has_event(const struct resolution *resolution, const char *group, const char *name)
{
	for (size_t i = 0; i < resolution->events.count; i++)
		if (strcmp(resolution->events.items[i].name, name) == 0 &&
		    strcmp(resolution->events.items[i].group, group) == 0)
			return true;
	return false;
}

static const char *event_name(const struct resolver *resolver, const char *group)
{
	struct probe_target *target = resolver->target;
	const struct point_spec *point = &resolver->spec->point;
	const char *suffix = point->kind == POINT_RETURN ? "__return" : "", *wanted = resolver->spec->event;

	if (point->kind == POINT_LINE)
		suffix = target_format(target, "_L%" PRIu64, point->number);
	if (!wanted) {
		const char *function = resolver->found.subject.name ?: "probe";

		wanted = target_format(target, "%s%s",
				       identifier(target, function, LONGEST_EVENT_NAME - strlen(suffix)),
				       suffix);
	}

	const char *name = wanted;

	for (unsigned number = 1; !target->error && has_event(resolver->resolution, group, name); number++)
		name = numbered_name(target, wanted, number, LONGEST_EVENT_NAME);
	return name;
}

static struct probe_event empty_event(const struct resolver *resolver)
{
	const char *group = group_name(resolver);

	return (struct probe_event){ .group = group,
				     .name = event_name(resolver, group),
				     .point = resolver->found.title,
				     .is_return = resolver->spec->point.kind == POINT_RETURN,
				     .argument_names = resolver->arguments.names,
				     .argument_texts = resolver->arguments.texts,
				     .argument_count = resolver->arguments.specs.count };
}

static bool is_site(const struct resolver *resolver, const struct attempt *attempt)
{
	return !attempt->shortfall ||
	       (resolver->opts->is_for_bpf && attempt->shortfall == SHORTFALL_NO_VALUE);
}

/* The kernel takes no line twice for one event, nor one that is longer than its buffer. */
static void check_definitions(struct resolver *resolver)
{
	const struct probe_event event = empty_event(resolver);
	struct attempt *attempts = resolver->attempts.items;

	for (size_t i = 0; !resolver->target->error && i < resolver->attempts.count; i++) {
		const char *line = attempts[i].shortfall ? NULL
							 : definition_line(resolver->target, &event,
									   &attempts[i].site, false);

		if (line && strlen(line) > LONGEST_DEFINITION)
			attempts[i] = (struct attempt){
				.shortfall = SHORTFALL_NO_SITE,
				.reason = "its definition is longer than the 4,094 bytes that tracefs allows"
			};
		for (size_t j = 0; line && j < i && !attempts[i].shortfall; j++)
			if (!attempts[j].shortfall &&
			    attempts[j].site.place.offset == attempts[i].site.place.offset &&
			    strcmp(definition_line(resolver->target, &event, &attempts[j].site, false),
				   line) == 0)
				attempts[i] =
					(struct attempt){ .shortfall = SHORTFALL_NO_SITE,
							  .reason = "it shares its instruction with another, "
								    "and tracefs fires once for both" };
	}
}

/* The reason why an attempt falls short, or NULL if it does not in this way. For values, @argument chooses.
 */
static const char *reason_of(const struct attempt *attempt, enum shortfall shortfall, size_t argument)
{
	if (attempt->shortfall != shortfall)
		return NULL;
	return shortfall == SHORTFALL_NO_VALUE ? attempt->site.values[argument].refusal : attempt->reason;
}

struct tally {
	size_t count;
	const char *first; /* reason */
	const char *text;  /* "at 3 it is optimized out; at 1 it ..." */
};

static struct tally tally_reasons(const struct resolver *resolver, enum shortfall shortfall, size_t argument)
{
	struct probe_target *target = resolver->target;
	const char *reasons[MOST_REASONS + 1] = { 0 };
	size_t counts[MOST_REASONS + 1] = { 0 };
	struct tally tally = { .text = "" };

	for (size_t i = 0; i < resolver->attempts.count; i++) {
		const char *reason = reason_of(&resolver->attempts.items[i], shortfall, argument);
		size_t slot = 0;

		if (!reason)
			continue;
		while (slot < MOST_REASONS && reasons[slot] && strcmp(reasons[slot], reason) != 0)
			slot++;
		reasons[slot] = reason;
		counts[slot]++;
		tally.count++;
	}
	tally.first = reasons[0];
	for (size_t i = 0; i <= MOST_REASONS && counts[i]; i++) {
		const char *count =
			counts[i] == tally.count ? "" : target_format(target, "at %zu, ", counts[i]);

		tally.text = target_format(target, "%s%s%s%s%s", tally.text, i ? "; " : "", count,
					   shortfall == SHORTFALL_NO_VALUE && i < MOST_REASONS ? "it " : "",
					   i < MOST_REASONS ? reasons[i] : "for other reasons");
	}
	return tally;
}

static bool bpf_would_do(const struct resolver *resolver)
{
	struct trial trial = resolver->trial;
	bool is_better = false;

	trial.is_for_bpf = true;
	for (size_t i = 0;
	     resolver->opts->bpf_hint && !resolver->opts->is_for_bpf && i < resolver->attempts.count; i++) {
		if (resolver->attempts.items[i].shortfall != SHORTFALL_NO_VALUE)
			continue;
		if (trial_attempt(&trial, &resolver->found.stops.items[i]).shortfall)
			return false;
		is_better = true;
	}
	return is_better;
}

/* What the user can do instead, starting with "; ", or "". */
static const char *advice(const struct resolver *resolver)
{
	struct probe_target *target = resolver->target;
	const struct point_spec *point = &resolver->spec->point;
	const char *text =
		bpf_would_do(resolver) ? target_format(target, "; %s", resolver->opts->bpf_hint) : "";
	uint64_t origin = point->kind == POINT_LINE ? point->number : 0, line;

	if (!point->is_glob && point->kind != POINT_MARKER &&
	    trial_nearest_line(&resolver->trial, &resolver->found.subject, origin,
			       point->kind == POINT_LINE || point->kind == POINT_ENTRY, &line))
		text = target_format(target, "%s; the nearest line that works is %s", text,
				     point_at_line(target, point, &resolver->found.subject, line));
	return text;
}

static size_t count_of(const struct resolver *resolver, enum shortfall shortfall)
{
	size_t count = 0;

	for (size_t i = 0; i < resolver->attempts.count; i++)
		count += resolver->attempts.items[i].shortfall == shortfall;
	return count;
}

/* Why there is no event, or NULL. */
static const char *find_refusal(const struct resolver *resolver)
{
	struct probe_target *target = resolver->target;
	size_t placed = count_of(resolver, SHORTFALL_NONE) + count_of(resolver, SHORTFALL_NO_VALUE);

	if (!resolver->attempts.count)
		return resolver->spec->point.kind == POINT_LINE ? "no statement starts on that line"
								: "none of its calls has left any code";
	if (!placed)
		return target_format(target, "cannot be probed: %s",
				     tally_reasons(resolver,
						   count_of(resolver, SHORTFALL_NO_SITE)
							   ? SHORTFALL_NO_SITE
							   : SHORTFALL_FORBIDDEN,
						   0)
					     .text);
	for (size_t i = 0; i < resolver->trial.argument_count; i++) {
		struct tally missing = tally_reasons(resolver, SHORTFALL_NO_VALUE, i);

		if (missing.count == placed)
			return target_format(target, "'%s' %s", resolver->trial.arguments[i].text,
					     missing.first);
	}
	return resolver->site_count
		       ? NULL
		       : target_format(target, "none of its %zu sites has all the values at once", placed);
}

static void note_missing_values(struct resolver *resolver)
{
	size_t placed = count_of(resolver, SHORTFALL_NONE) + count_of(resolver, SHORTFALL_NO_VALUE);
	const char *tail = count_of(resolver, SHORTFALL_NO_VALUE) ? advice(resolver) : "";

	for (size_t i = 0; i < resolver->trial.argument_count; i++) {
		struct tally missing = tally_reasons(resolver, SHORTFALL_NO_VALUE, i);

		/* With BPF the hit is still shown, and its value is marked as missing. */
		if (missing.count)
			add_note(resolver, !resolver->opts->is_for_bpf,
				 target_format(
					 resolver->target,
					 "'%s' has a value at only %zu of %zu sites%s: %s%s",
					 resolver->trial.arguments[i].text, placed - missing.count, placed,
					 resolver->opts->is_for_bpf ? "" : ", and the others are left out",
					 missing.text, tail));
	}
}

static void note_shortfalls(struct resolver *resolver)
{
	struct probe_target *target = resolver->target;
	size_t doubts = 0, total = resolver->attempts.count;
	const char *doubt = NULL;

	for (enum shortfall shortfall = SHORTFALL_FORBIDDEN; shortfall <= SHORTFALL_NO_SITE; shortfall++) {
		struct tally lost = tally_reasons(resolver, shortfall, 0);

		if (lost.count)
			add_note(resolver, shortfall == SHORTFALL_NO_SITE,
				 target_format(target, "%zu of %zu sites cannot be probed: %s", lost.count,
					       total, lost.text));
	}
	note_missing_values(resolver);
	for (size_t i = 0; i < total; i++) {
		if (is_site(resolver, &resolver->attempts.items[i]) && resolver->attempts.items[i].doubt) {
			doubt = resolver->attempts.items[i].doubt;
			doubts++;
		}
	}
	if (doubts)
		add_note(resolver, true,
			 target_format(target, "%zu of %zu sites may not fire exactly once each time: %s",
				       doubts, resolver->site_count, doubt));
	if (resolver->arguments.left_out)
		add_note(resolver, false,
			 target_format(target, "left out: %s", resolver->arguments.left_out));
}

static void note_hazards(struct resolver *resolver)
{
	struct probe_target *target = resolver->target;
	const struct stop *first = resolver->found.stops.items;

	if (resolver->found.subject.file && stop_opens_lambda(first))
		add_note(resolver, false,
			 "a lambda starts on that line, so its calls are probed; FUNC:LINE gives the "
			 "statement that makes it");
	if (stop_heads_loop(first))
		add_note(resolver, false,
			 "the line heads a loop, so it fires once for the loop or at each turn, as the "
			 "compiler has it; a line of the body counts the turns");
	if (first->kind == STOP_RETURN && target_section(target, ".gcc_except_table") && first->instance &&
	    first->instance->function->entity->linkage_name)
		add_note(resolver, false,
			 "the program will abort if it throws an exception through this function while it is "
			 "probed");
	if (first->kind == STOP_RETURN && resolver->trial.argument_count && first->instance &&
	    first->body->is_from_clang && !(first->instance->function->entity->flags & DWARVES_EXTERNAL) &&
	    !body_is_unoptimized(first->body))
		add_note(resolver, false,
			 "clang drops the result of a static function if no caller needs it, and does not "
			 "record that");
}

static void add_events(struct resolver *resolver)
{
	struct probe_target *target = resolver->target;
	struct attempt *attempts = resolver->attempts.items;
	struct probe_site *sites = target_alloc(target, resolver->site_count, sizeof(*sites));
	size_t event_count = 0;

	for (size_t i = 0; !target->error && i < resolver->attempts.count; i++) {
		const char *types = attempts[i].types;

		if (!types || !is_site(resolver, &attempts[i]))
			continue;

		struct probe_event event = empty_event(resolver);

		event.sites = sites;
		for (size_t j = i; j < resolver->attempts.count; j++) {
			if (attempts[j].types && is_site(resolver, &attempts[j]) &&
			    strcmp(attempts[j].types, types) == 0) {
				sites[event.site_count++] = attempts[j].site;
				attempts[j].types = NULL;
			}
		}
		sites += event.site_count;
		event_count++;
		target_has_memory(target, vector_push(&resolver->resolution->events, event));
	}
	if (event_count > 1)
		add_note(resolver, false,
			 target_format(
				 target,
				 "the types of the values differ between sites, so tracefs needs %zu events",
				 event_count));
}

/* Returns the refusal, or NULL. */
static const char *resolve_stops(struct resolver *resolver)
{
	struct probe_target *target = resolver->target;
	const stop_list *stops = &resolver->found.stops;

	resolver->trial = (struct trial){ .target = target,
					  .is_for_bpf = resolver->opts->is_for_bpf,
					  .arguments = resolver->spec->arguments,
					  .argument_count = resolver->spec->argument_count };
	resolver->arguments = event_arguments_make(&resolver->trial, stops);
	resolver->trial.arguments = resolver->arguments.specs.items;
	resolver->trial.argument_count = resolver->arguments.specs.count;
	for (size_t i = 0; !target->error && i < stops->count; i++)
		target_has_memory(target, vector_push(&resolver->attempts,
						      trial_attempt(&resolver->trial, &stops->items[i])));
	if (!resolver->opts->is_for_bpf)
		check_definitions(resolver);
	if (target->error)
		return NULL;
	for (size_t i = 0; i < resolver->attempts.count; i++)
		resolver->site_count += is_site(resolver, &resolver->attempts.items[i]);

	const char *refusal = find_refusal(resolver);

	if (refusal)
		return target_format(target, "%s%s", refusal, advice(resolver));
	note_shortfalls(resolver);
	note_hazards(resolver);
	add_events(resolver);
	return NULL;
}

struct outcome {
	size_t sites, refused, forbidden;
	const char *refusal; /* the first, with its point */
};

static void resolve_name(struct resolver resolver, const char *name, struct outcome *outcome)
{
	point_find(resolver.target, &resolver.spec->point, name, !resolver.opts->skips_inlined,
		   &resolver.found);

	const char *refusal = resolver.found.refusal ?: resolve_stops(&resolver);
	bool is_forbidden = !resolver.found.refusal &&
			    count_of(&resolver, SHORTFALL_FORBIDDEN) == resolver.attempts.count;

	if (refusal && (!outcome->refusal || (!is_forbidden && outcome->refused == outcome->forbidden)))
		outcome->refusal = target_format(resolver.target, "%s: %s", resolver.found.title, refusal);
	outcome->refused += refusal != NULL;
	outcome->forbidden += refusal && is_forbidden;
	outcome->sites += refusal ? 0 : resolver.site_count;
	point_stops_free(&resolver.found);
	vector_free(&resolver.arguments.specs);
	vector_free(&resolver.attempts);
}

struct dwarves_error *probe_resolve(struct probe_target *target, const struct probe_spec *spec,
				    const struct resolve_opts *opts, struct resolution *resolution)
{
	struct resolver resolver = { .target = target,
				     .spec = spec,
				     .opts = opts,
				     .resolution = resolution,
				     .found.title = spec->point.text };
	size_t events_before = resolution->events.count, notes_before = resolution->notes.count;
	struct outcome outcome = { 0 };
	text_list names = { 0 };

	point_names(target, &spec->point, &names);
	for (size_t i = 0; !target->error && i < names.count; i++)
		resolve_name(resolver, names.items[i], &outcome);
	if (outcome.sites && outcome.refused)
		add_note(&resolver, outcome.refused > outcome.forbidden,
			 target_format(target, "%zu of the %zu that match are left out, such as %s",
				       outcome.refused, names.count, outcome.refusal));
	vector_free(&names);

	struct dwarves_error *error = target_take_error(target);

	if (!error && !outcome.sites && outcome.refusal)
		error = error_with_code(DWARVES_ERROR_NOT_FOUND, "%s", outcome.refusal);
	else if (!error && !outcome.sites)
		error = error_with_code(DWARVES_ERROR_NOT_FOUND, "%s: nothing in %s matches",
					spec->point.text, target->info.path);
	else if (!error && opts->most_sites && outcome.sites > opts->most_sites)
		error = error_with_code(DWARVES_ERROR_LIMIT,
					"%s: has %zu sites, which is more than the limit of %zu",
					spec->point.text, outcome.sites, opts->most_sites);
	if (error) {
		resolution->events.count = events_before;
		resolution->notes.count = notes_before;
	}
	return error;
}
