#include "methods/record/recorder.h"

#include <bpf/bpf.h>
#include <inttypes.h>

#include "base/process.h"
#include "bpf/ring.h"
#include "methods/planner.h"
#include "methods/record/instructions.h"

/* How many calls can be open at once, in all threads. */
#define MOST_OPEN_CALLS (1 << 16)

extern const struct bpf_image methods_bpf_image;

/* ---- What cannot be seen ---- */

/* The methods of which one thing is to be said. */
struct tally {
	size_t count;
	const char *first;
};

static void tally_if(struct tally *tally, bool applies, const struct method *method)
{
	if (applies && !tally->count++)
		tally->first = method->label;
}

/* "f and 2 more: WHAT". False when out of memory. */
static bool remark_on(struct probe_plan *plan, struct tally tally, const char *what)
{
	if (tally.count > 1)
		return plan_add_remark(plan, "%s and %zu more: %s", tally.first, tally.count - 1, what);
	return !tally.count || plan_add_remark(plan, "%s: %s", tally.first, what);
}

static bool remark_on_program(struct recorder *recorder)
{
	struct probe_plan *plan = recorder->plan;
	struct tally inlined = { 0 }, elsewhere = { 0 }, unusable = { 0 }, endless = { 0 }, skipped = { 0 };
	const char *obstacle = NULL;

	for (size_t i = 0; i < plan->probed.count; i++) {
		const struct method *method = &plan->probed.items[i];
		const struct method_status *status = &recorder->sites.methods[i];

		obstacle = obstacle ?: status->obstacle;
		tally_if(&unusable, status->obstacle, method);
		tally_if(&endless, status->lacks_exits, method);
		tally_if(&inlined, method->function->inlined_calls, method);
	}
	for (size_t i = 0; i < plan->skipped.count; i++) {
		const struct method *method = &plan->skipped.items[i];

		if (!method->is_chosen)
			continue;
		tally_if(&inlined, !method->copy && method->function->inlined_calls, method);
		tally_if(&skipped, method->copy && !is_cold_fragment(method), method);
		tally_if(&elsewhere, method->function->entity->flags & DWARVES_UNDEFINED, method);
	}
	return remark_on(plan, inlined, "the calls that the compiler has inlined are not seen") &&
	       remark_on(plan, elsewhere, "defined in a file that is not traced") &&
	       remark_on(plan, skipped, "not probed, for a reason that the log gives") &&
	       remark_on(plan, unusable, obstacle) &&
	       remark_on(plan, endless,
			 instructions_are_known(plan->images.items[0].machine)
				 ? "only entries are recorded, since not every way out takes a probe"
				 : "only entries are recorded, since this build has no Zydis to find the "
				   "returns");
}

static bool remark_on_kernel(struct recorder *recorder)
{
	return recorder->settings.preempt_count_place != PREEMPT_COUNT_UNKNOWN ||
	       plan_add_remark(
		       recorder->plan,
		       "interrupts cannot be told from tasks: /proc/kallsyms does not give the address of "
		       "the preempt count, which takes CAP_SYSLOG and CONFIG_KALLSYMS_ALL");
}

static size_t count_entries(const struct sites *sites)
{
	size_t count = 0;

	for (size_t i = 0; i < sites->all.count; i++)
		count += (sites->all.items[i].row.actions & SITE_ENTRY) != 0;
	return count;
}

struct dwarves_error *recorder_prepare(struct recorder *recorder, struct probe_plan *plan,
				       const struct kallsyms *kallsyms, const struct call_filter_opts *filter)
{
	struct record_settings *settings = &recorder->settings;
	struct dwarves_error *error = state_lay_out(&recorder->layout, plan, settings);

	recorder->plan = plan;
	recorder->filter =
		(struct call_filter){ .opts = *filter, .layout = &recorder->layout, .log = &recorder->log };
	recorder->sites.methods = calloc(plan->probed.count + 1, sizeof(struct method_status));
	if (error || !recorder->sites.methods)
		return error ?: error_no_memory();
	settings->is_program = plan->source == FROM_PROGRAMS;
	settings_set_registers(settings, plan->images.items[0].machine);
	if (!settings->is_program) {
		settings_find_preempt_count(settings, plan, kallsyms);
		error = sites_add_kernel(&recorder->sites, plan, kallsyms);
	}
	for (size_t i = 0; !error && settings->is_program && i < plan->images.count; i++)
		error = sites_add_program(&recorder->sites, plan, &plan->images.items[i]);
	recorder->traced = count_entries(&recorder->sites);
	if (!error && !(settings->is_program ? remark_on_program(recorder) : remark_on_kernel(recorder)))
		error = error_no_memory();
	return error;
}

/* ---- Attaching ---- */

static struct dwarves_error *load(struct recorder *recorder, const struct bpf_load_opts *opts)
{
	struct record_settings *settings = &recorder->settings;
	struct dwarves_error *error = NULL;

	for (size_t i = 0; !error && i < recorder->plan->images.count; i++)
		if (recorder->plan->images.items[i].machine != machine_of_host())
			error = error_in_file(error_new("made for another machine than this one"),
					      recorder->plan->images.items[i].path);
	error = error ?: bpf_tracer_open(&methods_bpf_image, &recorder->tracer);
	if (error)
		return error;

	struct bpf_tracer *tracer = recorder->tracer;

	settings->may_sleep = settings->is_program && bpf_uprobes_may_sleep();
	error = bpf_tracer_set_settings(tracer, settings, sizeof(*settings));
	error = error ?: bpf_tracer_size_map(tracer, "rows", recorder->sites.all.count);
	error = error
			?: bpf_tracer_size_map(tracer, settings->is_program ? "frames" : "kernel_calls",
					       MOST_OPEN_CALLS);
	error = error ?: bpf_tracer_load(tracer, opts);
	for (uint32_t i = 0; !error && i < recorder->sites.all.count; i++)
		error = bpf_tracer_update(tracer, "rows", &i, &recorder->sites.all.items[i].row);
	return error ?: bpf_tracer_attach(tracer);
}

static bool note_refusals(struct recorder *recorder, const struct bpf_site *probes)
{
	struct tally refused = { 0 };
	size_t refused_exits = 0;
	int first_refusal = 0;

	for (size_t i = 0; i < recorder->sites.all.count; i++) {
		const struct site_row *row = &recorder->sites.all.items[i].row;

		recorder->ways |= probes[i].method;
		if (probes[i].method)
			continue;
		if (!(row->actions & SITE_ENTRY)) {
			refused_exits++;
			continue;
		}
		recorder->sites.methods[row->method].refusal = probes[i].refusal;
		first_refusal = first_refusal ?: probes[i].refusal;
		tally_if(&refused, true, &recorder->plan->probed.items[row->method]);
	}
	recorder->traced = count_entries(&recorder->sites) - refused.count;
	return remark_on(recorder->plan, refused, bpf_refusal_text(first_refusal)) &&
	       (!refused_exits ||
		plan_add_remark(recorder->plan,
				"the kernel has refused %zu probes on returns and jumps: the calls "
				"that end there lack their exits",
				refused_exits));
}

struct dwarves_error *recorder_attach(struct recorder *recorder, struct bpf_load_opts loading,
				      struct bpf_probes_opts attaching)
{
	bool is_program = recorder->settings.is_program;

	if (!is_program && !sites_drop_notrace(&recorder->sites, recorder->plan))
		return error_no_memory();
	if (!recorder->sites.all.count)
		return error_new("the kernel's tracers may probe none of the functions: they are notrace");

	const struct site *sites = recorder->sites.all.items;
	size_t count = recorder->sites.all.count;
	struct bpf_site *probes = calloc(count + 1, sizeof(*probes));

	if (!probes)
		return error_no_memory();

	struct dwarves_error *error = load(recorder, &loading);

	for (size_t i = 0; !error && i < count; i++)
		probes[i] = (struct bpf_site){ .symbol = sites[i].symbol,
					       .offset = sites[i].offset,
					       .address = sites[i].running_address,
					       .cookie = i,
					       .on_hit = true,
					       .on_return = !is_program,
					       .is_inside = is_program };
	for (size_t first = 0, end = 0; !error && first < count; first = end) {
		while (end < count && (!is_program || sites[end].image == sites[first].image))
			end++;
		attaching.may_sleep = recorder->settings.may_sleep;
		attaching.path = is_program ? sites[first].image->path : NULL;
		error = bpf_probes_attach(recorder->tracer, probes + first, end - first, &attaching);
	}
	if (!error && !note_refusals(recorder, probes))
		error = error_no_memory();
	free(probes);
	return error;
}

/* ---- Recording ---- */

struct dwarves_error *recorder_start(struct recorder *recorder, int descriptor)
{
	const uint32_t key = CONTROL_IS_RECORDING;
	const uint64_t yes = true;

	recorder->log.descriptor = descriptor;
	recorder_describe(recorder, &recorder->log.text);
	recorder->missed_before = bpf_tracer_losses(recorder->tracer).missed;
	recorder->last_time = monotonic_ns();
	/* In this order, whoever sees the log appear knows that recording has begun. */
	return bpf_tracer_update(recorder->tracer, "control", &key, &yes)
		       ?: log_start(&recorder->log, &recorder->layout);
}

/* What was lost lies between the record before and @time. Two CPUs may write a little out of order. */
static void close_gap(struct recorder *recorder, uint64_t time)
{
	if (recorder->pending_loss)
		log_gap(&recorder->log, min_u64(recorder->last_time, time),
			max_u64(recorder->last_time, time), recorder->pending_loss);
	recorder->pending_loss = 0;
	recorder->last_time = time;
}

static bool take_record(void *context, const void *bytes, size_t size __attribute__((unused)))
{
	struct recorder *recorder = context;
	const struct call_record *record = bytes;

	close_gap(recorder, record->time);
	call_filter_add(&recorder->filter, record);
	return true;
}

static void take_loss(void *context, uint64_t count)
{
	((struct recorder *)context)->pending_loss += count;
}

void recorder_drain(struct recorder *recorder)
{
	const struct bpf_ring_reader reader = { .record = take_record,
						.lost = take_loss,
						.context = recorder };

	bpf_ring_drain(recorder->tracer, &reader);
	log_flush(&recorder->log);
}

struct dwarves_error *recorder_finish(struct recorder *recorder, const char *reason)
{
	const uint32_t key = CONTROL_UNTRACKED_CALLS;
	uint64_t untracked = 0;
	struct out last_lines = { 0 };

	bpf_tracer_stop(recorder->tracer);
	recorder_drain(recorder);

	uint64_t time = monotonic_ns();
	struct bpf_losses losses = bpf_tracer_losses(recorder->tracer);

	close_gap(recorder, time);
	call_filter_finish(&recorder->filter);
	bpf_map_lookup_elem(bpf_tracer_map(recorder->tracer, "control"), &key, &untracked);
	recorder->missed = losses.missed - recorder->missed_before + untracked;
	if (recorder->missed)
		out_format(&last_lines, "#missed::%" PRIu64 "\n", recorder->missed);
	if (call_filter_is_on(&recorder->filter.opts))
		out_format(&last_lines, "#filtered:%" PRIu64 "\n", recorder->filter.left_out);
	if (losses.tasks)
		out_format(&last_lines, "#warning:%" PRIu64 " child processes were not followed\n",
			   losses.tasks);
	if (recorder->filter.lacks_memory)
		out_text(&last_lines, "#warning:records are missing, since the recorder ran out of memory\n");

	struct dwarves_error *error = log_finish(&recorder->log, out_peek(&last_lines), time, reason);

	if (!error && (last_lines.failure || recorder->filter.lacks_memory))
		error = error_no_memory();
	out_discard(&last_lines);
	return error;
}

struct dwarves_error *recorder_close(struct recorder *recorder)
{
	struct dwarves_error *error = recorder->tracer ? bpf_tracer_detach(recorder->tracer) : NULL;

	bpf_tracer_close(recorder->tracer);
	log_free(&recorder->log);
	vector_free(&recorder->sites.all);
	free(recorder->sites.methods);
	return error;
}
