#include "process/sampling.h"

#include <errno.h>
#include <glob.h>

#include "base/path.h"
#include "perf/events.h"
#include "perf/pmu.h"
#include "perf/procfs.h"
#include "perf/registers.h"
#include "perf/tracing_data.h"
#include "process/permissions.h"

enum {
	USUAL_FREQUENCY = 2500, /* in a virtual machine, perf's 4000 slows a program by about 5% */
	FREQUENCY_WITH_STACKS = 1000,
	USUAL_STACK_SIZE = 8 << 10,
	RING_PAGES_WITH_STACKS = 1024,
	MOST_PRECISE = 3,
};

struct plan {
	const struct sampling_request *request;
	struct sampling *sampling;
	struct arena arena;
	event_list named; /* as the user gave them */
	char tracefs[PATH_MAX];
};

static bool are_modifiers(const char *text)
{
	return *text && !text[strspn(text, "ukp")];
}

static void apply_modifiers(struct perf_event_attr *attr, const char *modifiers)
{
	bool has_user = strchr(modifiers, 'u'), has_kernel = strchr(modifiers, 'k');

	attr->exclude_user = has_kernel && !has_user;
	attr->exclude_kernel = has_user && !has_kernel;
	attr->exclude_hv = has_user || has_kernel;
	for (; *modifiers; modifiers++)
		attr->precise_ip += *modifiers == 'p' && attr->precise_ip < MOST_PRECISE;
}

/* @path is TRACEFS/events/GROUP/EVENT/id. */
static bool add_tracepoint(struct plan *plan, const char *path)
{
	char *name = path_format(&plan->arena, "%s", path + strlen(plan->tracefs) + strlen("/events/"));
	const struct session_event event = {
		.attr = { .type = PERF_TYPE_TRACEPOINT, .config = procfs_read_number(path, 0) }, .name = name
	};

	if (!name)
		return false;
	*strrchr(name, '/') = '\0';
	name[strcspn(name, "/")] = ':';
	return vector_push(&plan->named, event);
}

static struct dwarves_error *add_tracepoints(struct plan *plan, const char *group, const char *name)
{
	struct dwarves_error *error = *plan->tracefs ? NULL : permission_find_tracefs(false, plan->tracefs);

	if (error)
		return error;

	const char *pattern = path_format(&plan->arena, "%s/events/%s/%s/id", plan->tracefs, group, name);
	glob_t found = { 0 };
	int failure = pattern ? glob(pattern, 0, NULL, &found) : GLOB_NOSPACE;

	for (size_t i = 0; !failure && i < found.gl_pathc; i++)
		failure = add_tracepoint(plan, found.gl_pathv[i]) ? 0 : GLOB_NOSPACE;
	globfree(&found);
	if (failure == GLOB_NOSPACE)
		return error_no_memory();
	return failure ? error_with_code(DWARVES_ERROR_NOT_FOUND,
					 "there is no such tracepoint or probe in %s/events", plan->tracefs)
		       : NULL;
}

static bool is_raw_event(const char *name)
{
	return name[0] == 'r' && name[1] && !name[1 + strspn(name + 1, "0123456789abcdefABCDEF")];
}

static struct dwarves_error *add_named(struct plan *plan, const char *text)
{
	struct session_event event = { .name = text };
	char *rest = path_format(&plan->arena, "%s", text);
	struct dwarves_error *error = NULL;
	uint64_t config;

	if (!rest)
		return error_no_memory();

	bool has_pmu = strchr(rest, '/');
	const char *name = strsep(&rest, has_pmu ? "/" : ":");

	if (has_pmu) {
		error = pmu_event(PMU_DIRECTORY, name, strsep(&rest, "/"), &plan->arena, &event);
	} else if (rest && !are_modifiers(rest)) {
		return add_tracepoints(plan, name, rest);
	} else if (generic_event_named(name, &event.attr.type, &config)) {
		event.attr.config = config;
	} else if (is_raw_event(name)) {
		event.attr.type = PERF_TYPE_RAW;
		event.attr.config = strtoull(name + 1, NULL, 16);
	} else {
		error = error_with_code(
			DWARVES_ERROR_NOT_FOUND,
			"there is no such event: name one like cpu-clock, page-faults, cycles:pp, "
			"PMU/TERMS/ or GROUP:TRACEPOINT");
	}
	if (!error && rest && *rest && !are_modifiers(rest))
		error = error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "the modifiers are u, k and p");
	apply_modifiers(&event.attr, rest ?: "");
	return error ?: vector_push(&plan->named, event) ? NULL : error_no_memory();
}

static bool is_timer(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static void set_rate(struct plan *plan, struct perf_event_attr *attr)
{
	const struct sampling_request *request = plan->request;
	bool is_discrete =
		attr->type == PERF_TYPE_TRACEPOINT || (attr->type == PERF_TYPE_SOFTWARE && !is_timer(attr));

	if (request->period || (is_discrete && !request->frequency)) {
		attr->sample_period = request->period ?: 1;
		return;
	}

	uint64_t usual = request->chains == CHAINS_BY_STACK_COPY ? FREQUENCY_WITH_STACKS : USUAL_FREQUENCY;
	uint64_t limit = procfs_read_number("/proc/sys/kernel/perf_event_max_sample_rate", LONG_MAX);

	attr->freq = 1;
	attr->sample_freq = min_u64(request->frequency ?: usual, limit);
	/* Not with a fixed period: the kernel would then sample every software event, whatever that is. */
	attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (request->frequency > limit)
		plan->sampling->lowered_frequency = limit;
}

static void set_fields(const struct sampling_request *request, struct perf_event_attr *attr)
{
	uint64_t registers = registers_sample_mask(host_machine());
	bool copies_stack = request->chains == CHAINS_BY_STACK_COPY && registers;
	bool is_tracepoint = attr->type == PERF_TYPE_TRACEPOINT;

	attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_CPU | (request->chains ? PERF_SAMPLE_CALLCHAIN : 0);
	if (is_tracepoint)
		attr->sample_type |= PERF_SAMPLE_RAW;
	else if (!is_timer(attr))
		attr->sample_type |= PERF_SAMPLE_ADDR;
	if (attr->precise_ip || attr->type >= PERF_TYPE_MAX)
		attr->sample_type |= PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;

	bool wants_registers = registers && !is_tracepoint;
	bool are_users_enough = attr->exclude_kernel && !attr->precise_ip;

	if (wants_registers && !are_users_enough) {
		attr->sample_type |= PERF_SAMPLE_REGS_INTR;
		attr->sample_regs_intr = registers;
	}
	if (copies_stack || (wants_registers && are_users_enough)) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = registers;
	}
	if (copies_stack) {
		attr->sample_type |= PERF_SAMPLE_STACK_USER;
		attr->sample_stack_user = request->stack_size ?: USUAL_STACK_SIZE;
		attr->exclude_callchain_user = 1;
	}
}

static void set_side_band(unsigned side_band, struct perf_event_attr *attr)
{
	attr->task = attr->comm = attr->comm_exec = !!(side_band & SIDE_BAND_TASKS);
	attr->mmap = attr->mmap2 = attr->mmap_data = !!(side_band & SIDE_BAND_MAPPINGS);
	attr->ksymbol = attr->mmap && !attr->exclude_kernel;
}

/* False when out of memory. */
static bool complete_events(struct plan *plan, bool without_kernel, event_list *events)
{
	const struct sampling_request *request = plan->request;
	const struct session_event dummy = { .attr = { .type = PERF_TYPE_SOFTWARE,
						       .config = PERF_COUNT_SW_DUMMY,
						       .sample_period = 1,
						       .sample_type = PERF_SAMPLE_CPU,
						       .exclude_kernel = 1,
						       .exclude_hv = 1 } };

	/* The first event carries the side band, which must come from every CPU. */
	if ((!plan->named.count || plan->named.items[0].cpus) && !vector_push(events, dummy))
		return false;
	for (size_t i = 0; i < plan->named.count; i++) {
		struct session_event event = plan->named.items[i];
		bool only_leads = i + 1 < plan->named.count && plan->named.items[i + 1].follows;

		if (without_kernel && !event.attr.exclude_hv) {
			event.attr.exclude_kernel = event.attr.exclude_hv = 1;
			event.name = path_format(&plan->arena, strpbrk(event.name, ":/") ? "%su" : "%s:u",
						 event.name);
		}
		if (!only_leads) {
			set_rate(plan, &event.attr);
			set_fields(request, &event.attr);
		}
		if (!event.name || !vector_push(events, event))
			return false;
	}
	set_side_band(request->side_band, &events->items[0].attr);
	for (size_t i = 0; i < events->count && request->is_urgent; i++) {
		events->items[i].attr.watermark = 1;
		events->items[i].attr.wakeup_watermark = 1;
	}
	return true;
}

static struct dwarves_error *explain_refusal(const struct plan *plan, const struct session_event *event,
					     int number)
{
	const struct session_target *target = &plan->request->target;
	const char *name = event->name ?: "tasks";
	unsigned needs = NEED_PERF_USER | (event->attr.exclude_kernel ? 0 : NEED_PERF_KERNEL);
	bool is_hardware = event->attr.type != PERF_TYPE_SOFTWARE && event->attr.type != PERF_TYPE_TRACEPOINT;

	if (!target->pid_count && !target->tid_count)
		needs |= NEED_PERF_SYSTEM;
	else if (!target->starts_at_exec)
		needs |= NEED_OTHERS_PROCESS;
	if (is_hardware && (number == ENOENT || number == EOPNOTSUPP || number == ENODEV || number == EINVAL))
		return error_with_code(
			DWARVES_ERROR_UNSUPPORTED,
			"cannot record %s: this machine cannot sample it so (%s); a virtual machine "
			"mostly has only cpu-clock and page-faults",
			name, strerror(number));
	if (number == EMFILE)
		return error_prefix(error_from_errno(number),
				    "cannot record %s, which takes a descriptor for each thread on each CPU: "
				    "raise `ulimit -n`",
				    name);
	return permission_error(needs, number, "cannot record %s", name);
}

static struct dwarves_error *try_events(struct plan *plan, bool without_kernel)
{
	struct sampling *sampling = plan->sampling;
	struct session_target target = plan->request->target;
	const struct session_event *refused = NULL;
	event_list events = { 0 };

	if (!target.ring_pages && plan->request->chains == CHAINS_BY_STACK_COPY)
		target.ring_pages = RING_PAGES_WITH_STACKS;

	struct dwarves_error *error =
		complete_events(plan, without_kernel, &events)
			? session_open(events.items, events.count, &target, &sampling->session, &refused)
			: error_no_memory();

	if (error && refused) {
		int number = error->errno_value;

		error_free(error);
		error = explain_refusal(plan, refused, number);
	}
	for (size_t i = 0; i < events.count && !error; i++)
		sampling->includes_kernel |= !events.items[i].attr.exclude_kernel;
	vector_free(&events);
	return error;
}

static bool has_tracepoints(const struct plan *plan)
{
	return *plan->tracefs;
}

/* Most users may sample their own code, but not the kernel's. */
static struct dwarves_error *open_events(struct plan *plan)
{
	struct dwarves_error *error = try_events(plan, false);

	if (!error || error->errno_value != EACCES || has_tracepoints(plan))
		return error;

	struct dwarves_error *second = try_events(plan, true);

	if (second)
		error_free(error);
	else
		plan->sampling->why_no_kernel = error;
	return second;
}

static struct dwarves_error *open_default_events(struct plan *plan)
{
	struct dwarves_error *error = pmu_memory_events(PMU_DIRECTORY, &plan->arena, &plan->named);

	if (!error && plan->named.count)
		error = open_events(plan);
	if (plan->sampling->session || (error && error->code == DWARVES_ERROR_NO_MEMORY))
		return error;
	plan->sampling->why_no_memory_events = error;
	plan->named.count = 0;
	return add_named(plan, "cpu-clock") ?: open_events(plan);
}

static struct dwarves_error *describe_tracepoints(struct plan *plan)
{
	const char **names = arena_alloc(&plan->arena, plan->named.count * sizeof(*names));
	size_t count = 0;

	if (!names)
		return error_no_memory();
	for (size_t i = 0; i < plan->named.count; i++)
		if (plan->named.items[i].attr.type == PERF_TYPE_TRACEPOINT &&
		    !strchr(plan->named.items[i].name, '/'))
			names[count++] = plan->named.items[i].name;
	return tracing_data_build(plan->tracefs, names, count, &plan->sampling->tracing_data);
}

struct dwarves_error *sampling_open(const struct sampling_request *request, struct sampling *out)
{
	struct plan plan = { .request = request, .sampling = out };
	struct dwarves_error *error = NULL;

	*out = (struct sampling){ 0 };
	for (size_t i = 0; i < request->event_count && !error; i++)
		error = error_prefix(add_named(&plan, request->events[i]), "event '%s'", request->events[i]);
	if (!error && has_tracepoints(&plan))
		error = describe_tracepoints(&plan);
	if (!error)
		error = request->event_count || request->wants_no_samples ? open_events(&plan)
									  : open_default_events(&plan);
	vector_free(&plan.named);
	arena_free(&plan.arena);
	return error;
}

void sampling_close(struct sampling *sampling)
{
	session_close(sampling->session);
	out_discard(&sampling->tracing_data);
	error_free(sampling->why_no_kernel);
	error_free(sampling->why_no_memory_events);
	*sampling = (struct sampling){ 0 };
}

struct dwarves_error *sampling_start(const struct sampling *sampling, const struct session_target *target,
				     perf_record_sink *sink, void *context)
{
	struct dwarves_error *error =
		sampling->includes_kernel ? procfs_describe_kernel(sink, context) : NULL;

	/* In this order, a mapping that is made meanwhile is told twice, and not never. */
	error = error ?: session_enable(sampling->session);
	if (!error && !target->pid_count && !target->tid_count)
		return procfs_describe_all(sink, context);
	for (size_t i = 0; i < target->pid_count && !error && !target->starts_at_exec; i++)
		error = procfs_describe_process(target->pids[i], sink, context);
	return error;
}
