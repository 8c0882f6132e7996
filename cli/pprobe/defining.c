/* -D, adding, and the way into --watch. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "command.h"
#include "pprobe/actions.h"
#include "probe/definition.h"
#include "probe/live.h"
#include "probe/resolve.h"
#include "report.h"

struct plan {
	struct resolution resolution;
	VECTOR(struct probe_target *) targets; /* one for each event */
	bool has_refusal;
};

static void plan_free(struct plan *plan)
{
	resolution_free(&plan->resolution);
	vector_free(&plan->targets);
}

static void require_same_build(struct probe_target *target, bool is_forced)
{
	struct dwarves_error *error = live_check_build(target);

	if (error && error->code == DWARVES_ERROR_UNSUPPORTED && is_forced)
		remark("%s", error->message);
	else if (error && error->code == DWARVES_ERROR_UNSUPPORTED)
		give_up(error_new("%s; --force goes on without the check", error->message));
	else
		exit_on(error);
	error_free(error);
}

static void tell_notes(const struct options *options, struct resolution *resolution)
{
	for (size_t i = 0; i < resolution->notes.count; i++) {
		const struct probe_note *note = &resolution->notes.items[i];

		if (note->is_loss)
			complain("%s", note->text);
		else if (!options->is_quiet)
			remark("%s", note->text);
	}
	resolution->notes.count = 0;
}

static struct probe_target *prepare_target(struct targets *targets, struct target_name name)
{
	const struct options *options = targets->options;
	size_t known = targets->opened.count;
	struct probe_target *target = targets_require(targets, name);

	if (targets->opened.count == known)
		return target;
	if (options->action != ACTION_DEFINE && !options->is_dry_run)
		require_same_build(target, options->is_forced);
	if (options->action != ACTION_WATCH && name.kind == PROBE_PROGRAM &&
	    strpbrk(target->info.path, " \t\n#"))
		give_up(error_in_file(error_new("tracefs takes no path with a blank or a '#': name a "
						"symbolic link to it, by its absolute path"),
				      target->info.path));
	if (target->no_dwarf && !options->is_quiet)
		remark("calls that were inlined are not covered: %s", target->no_dwarf);
	return target;
}

static struct plan make_plan(struct targets *targets)
{
	const struct options *options = targets->options;
	const struct resolve_opts opts = { .is_for_bpf = options->action == ACTION_WATCH,
					   .skips_inlined = options->skips_inlined,
					   .most_sites = options->most_sites,
					   .bpf_hint = "--watch can fetch it" };
	struct probe_spec *specs = arena_alloc(&targets->arena, options->requests.count * sizeof(*specs));
	struct plan plan = { 0 };

	require_memory(specs);
	for (size_t i = 0; i < options->requests.count; i++)
		require_syntax(probe_spec_parse(options->requests.items[i].text, &targets->arena, &specs[i]));
	if (options->action == ACTION_ADD && !options->is_dry_run)
		require_tracefs(targets, true);
	for (size_t i = 0; i < options->requests.count; i++) {
		struct probe_target *target = prepare_target(targets, options->requests.items[i].target);

		plan.has_refusal |= !succeeded(probe_resolve(target, &specs[i], &opts, &plan.resolution));
		tell_notes(options, &plan.resolution);
		while (plan.targets.count < plan.resolution.events.count)
			require_memory(vector_push(&plan.targets, target));
	}
	return plan;
}

static const char *line_of(struct probe_target *target, const struct probe_event *event, size_t site)
{
	const char *line = definition_line(target, event, &event->sites[site], false);

	exit_on(target_take_error(target));
	return line;
}

static void print_event_json(struct out *out, struct probe_target *target, const struct probe_event *event)
{
	json_open_named(out, event->name);
	json_string(out, "group", event->group);
	json_string(out, "point", event->point);
	json_string(out, "file", target->info.path);
	json_boolean(out, "return", event->is_return);
	json_open_array(out, "arguments");
	for (size_t i = 0; i < event->argument_count; i++) {
		json_open_named(out, event->argument_names[i]);
		json_string(out, "expression", event->argument_texts[i]);
		json_close_object(out);
	}
	json_close_array(out);
	json_open_array(out, "sites");
	for (size_t i = 0; i < event->site_count; i++) {
		json_open_object(out, NULL);
		json_string(out, "function", event->sites[i].holder);
		json_number(out, "offset", event->sites[i].holder_offset);
		json_string(out, "definition", line_of(target, event, i));
		json_close_object(out);
	}
	json_close_array(out);
	json_close_object(out);
}

#define LONGEST_BOOT_DEFINITION 255

/* ftrace.event.kprobes.NAME.probes += 'PLACE ARGUMENTS' */
static void print_bootconfig(struct out *out, const struct probe_event *event, const char *line)
{
	const char *place = strchr(line, ' ') + 1;
	int length = (int)strcspn(place, " ");
	size_t size = strlen("p:kprobes/ ") + strlen(event->name) + strlen(place) +
		      (event->is_return ? strlen("%return") : 0);

	if (size > LONGEST_BOOT_DEFINITION) {
		complain(
			"%s: a definition has %zu bytes, and the kernel takes %d at boot: fetch fewer values",
			event->point, size, LONGEST_BOOT_DEFINITION);
		return;
	}
	out_format(out, "ftrace.event.kprobes.%s.probes += '%.*s%s%s'\n", event->name, length, place,
		   event->is_return ? "%return" : "", place + length);
}

int show_definitions(struct targets *targets)
{
	const struct options *options = targets->options;
	struct report report;

	for (size_t i = 0; options->as_bootconfig && i < options->requests.count; i++)
		if (options->requests.items[i].target.kind == PROBE_PROGRAM || options->is_json)
			require_syntax(
				error_new("--bootconfig is for probes in the kernel, and has no JSON"));

	struct plan plan = make_plan(targets);

	report_start(&report, options->is_json, "pprobe", "definitions");
	for (size_t i = 0; i < plan.targets.count; i++) {
		const struct probe_event *event = &plan.resolution.events.items[i];

		report_item(&report);
		if (options->as_bootconfig && strcmp(event->group, "probe") != 0 &&
		    strcmp(event->group, "kprobes") != 0)
			remark("%s:%s becomes kprobes:%s: an event of the boot has no other group",
			       event->group, event->name, event->name);
		if (options->is_json)
			print_event_json(&report.out, plan.targets.items[i], event);
		for (size_t j = 0; !options->is_json && j < event->site_count; j++) {
			if (options->as_bootconfig) {
				print_bootconfig(&report.out, event,
						 line_of(plan.targets.items[i], event, j));
			} else {
				out_printable(&report.out, line_of(plan.targets.items[i], event, j));
				out_char(&report.out, '\n');
			}
		}
	}
	report_end(&report);
	plan_free(&plan);
	return 0;
}

static enum tracefs_list list_of(const struct probe_target *target)
{
	return target->info.kind == PROBE_PROGRAM ? TRACEFS_UPROBES : TRACEFS_KPROBES;
}

static struct dwarves_error *claim_name(const struct options *options, const char *root,
					struct probe_target *target, struct probe_event *event)
{
	const char *wanted = event->name;

	for (unsigned number = 1; options->is_forced && live_has_event(root, event->group, event->name);
	     number++) {
		event->name = numbered_name(target, wanted, number, LONGEST_EVENT_NAME);
		exit_on(target_take_error(target));
	}
	if (live_has_event(root, event->group, event->name))
		return error_new("the event %s:%s exists already: delete it with -d, name this one as "
				 "NAME=%s, or have it numbered with -f",
				 event->group, event->name, event->point);
	return NULL;
}

static struct dwarves_error *add_event(const struct options *options, const char *root,
				       struct probe_target *target, struct probe_event *event)
{
	return claim_name(options, root, target, event)
		       ?: with_cure(live_add(target, root, event), list_of(target) == TRACEFS_KPROBES);
}

/* A dry run needs no tracefs. Where it can see one, it tells of names that are taken. */
static void rehearse_names(const struct options *options, struct plan *plan)
{
	char *root = NULL;

	error_free(tracefs_find(&root));
	for (size_t i = 0; root && i < plan->targets.count; i++)
		if (!succeeded(claim_name(options, root, plan->targets.items[i],
					  &plan->resolution.events.items[i])))
			plan->targets.count = 0;
	free(root);
}

/* All of the events or none, whatever signal comes meanwhile. */
static void add_all(const struct options *options, const char *root, struct plan *plan)
{
	struct probe_event *events = plan->resolution.events.items;
	struct dwarves_error *error = NULL;
	sigset_t all, before;
	size_t added = 0;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	while (!error && added < plan->targets.count)
		added += !(error = add_event(options, root, plan->targets.items[added], &events[added]));
	while (error && added--)
		succeeded(tracefs_delete(root, list_of(plan->targets.items[added]), events[added].group,
					 events[added].name));
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (!succeeded(error))
		plan->targets.count = 0;
}

static void print_added(struct out *out, const struct plan *plan, bool is_dry_run)
{
	const struct probe_event *event = NULL;

	out_format(out, "%s new event%s:\n", is_dry_run ? "Would add" : "Added",
		   plan->targets.count > 1 ? "s" : "");
	for (size_t i = 0; i < plan->targets.count; i++) {
		const struct probe_target_info *info = &plan->targets.items[i]->info;
		struct out names = { 0 };

		event = &plan->resolution.events.items[i];
		for (size_t j = 0; j < event->argument_count; j++)
			out_format(&names, "%s%s", j ? " " : "", event->argument_texts[j]);
		print_event_line(out, event->group, event->name, event->point,
				 info->kind == PROBE_PROGRAM ? info->path : info->module,
				 require_text(&names));
		out_discard(&names);
	}
	if (event && !is_dry_run)
		out_format(out,
			   "\nYou can now use it in all perf tools, such as:\n\n\tperf record -e %s:%s -aR "
			   "sleep 1\n\n",
			   event->group, event->name);
}

int add_events(struct targets *targets)
{
	const struct options *options = targets->options;
	struct plan plan = make_plan(targets);
	const char *root = options->is_dry_run && !options->deletions.count
				   ? NULL
				   : require_tracefs(targets, !options->is_dry_run);
	struct report report;

	if (plan.has_refusal)
		plan.targets.count = 0;
	else if (options->deletions.count)
		delete_matching(targets, root, NULL);
	if (!options->is_dry_run)
		add_all(options, root, &plan);
	else if (!options->deletions.count)
		rehearse_names(options, &plan);
	for (size_t i = 0; options->is_verbose && i < plan.targets.count; i++)
		for (size_t j = 0; j < plan.resolution.events.items[i].site_count; j++)
			remark("%s", line_of(plan.targets.items[i], &plan.resolution.events.items[i], j));
	report_start(&report, options->is_json, "pprobe", "added");
	for (size_t i = 0; options->is_json && i < plan.targets.count; i++) {
		report_item(&report);
		print_event_json(&report.out, plan.targets.items[i], &plan.resolution.events.items[i]);
	}
	if (!options->is_json && !options->is_quiet && plan.targets.count)
		print_added(&report.out, &plan, options->is_dry_run);
	report_end(&report);
	plan_free(&plan);
	return 0;
}

int watch_events(struct targets *targets)
{
	struct plan plan = make_plan(targets);
	int status = 0;

	if (targets->opened.count > 1)
		require_syntax(error_new("--watch takes points in one file at a time"));
	if (!plan.has_refusal) {
		const struct probe_events events = { .target = &targets->opened.items[0].target->info,
						     .items = plan.resolution.events.items,
						     .count = plan.resolution.events.count };

		status = watch_run(&events, &targets->options->watch);
	}
	plan_free(&plan);
	return status;
}
