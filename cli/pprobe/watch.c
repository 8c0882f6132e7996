/* The course of a watch. Nothing here exits while probes are attached. */
#include "watch.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "base/process.h"
#include "base/replacement.h"
#include "bpf/ring.h"
#include "command.h"
#include "process/permissions.h"
#include "process/run.h"
#include "progress.h"
#include "watch/session.h"
#include "watch_report.h"

#define DEFAULT_STRING_SIZE 256
#define DEFAULT_STACK_SIZE 16384
#define KEEP_UP_MILLISECONDS 100
#define LONGEST_HIT_NANOSECONDS 100000000 /* from its time until its record can be read */
#define MOST_NAMED_REFUSALS 5

struct watcher {
	const struct watch_options *options;
	struct watch_plan plan;
	struct run run;
	struct bpf_tracer *tracer;
	struct watch_report report;
	struct progress progress;
	bool shows_progress;
	struct arena arena;
	uint64_t told_lost;
	struct dwarves_error *error; /* the first while hits are read */
};

static bool has_enough(const struct watcher *watcher)
{
	uint64_t most = watcher->options->most_hits;

	return watcher->error || watcher->report.out.failure || (most && watcher->report.hits >= most);
}

static bool on_record(void *context, const void *record, size_t size)
{
	struct watcher *watcher = context;
	struct watch_hit hit;

	(void)size;
	arena_reset(&watcher->arena);
	if (watch_hit_decode(&watcher->plan, record, &watcher->arena, &hit))
		watcher->error = watch_report_hit(&watcher->report, &hit);
	else
		watcher->error = error_no_memory();
	/* Whole lines only, since the command may write to the same file. */
	if (watcher->report.out.length > PIPE_BUF / 2)
		out_flush(&watcher->report.out);
	return !has_enough(watcher);
}

static void on_lost(void *context, uint64_t count)
{
	struct watcher *watcher = context;

	if (has_enough(watcher))
		return;
	watcher->told_lost += count;
	watch_report_lost(&watcher->report, count);
}

static void drain(struct watcher *watcher)
{
	const struct bpf_ring_reader reader = { .record = on_record, .lost = on_lost, .context = watcher };
	uint64_t start = monotonic_ns();

	if (!has_enough(watcher))
		bpf_ring_drain(watcher->tracer, &reader);
	if (!watcher->error)
		watcher->error = watch_names_advance(watcher->report.names, start - LONGEST_HIT_NANOSECONDS);
	out_flush(&watcher->report.out);
}

static bool on_progress(void *context, size_t done, size_t count)
{
	struct watcher *watcher = context;

	if (watcher->shows_progress)
		progress_show(&watcher->progress, (double)done / (double)count);
	return run_goes_on(&watcher->run);
}

/* Returns how many sites are attached. The others would make a silent gap in the hits. */
static size_t complain_of_refused_sites(const struct watch_plan *plan)
{
	size_t refused = 0;

	for (size_t i = 0; i < plan->sites.count; i++) {
		const struct planned_site *site = &plan->sites.items[i];
		int refusal = plan->probes.items[site->place].refusal;

		if (refusal && refused++ < MOST_NAMED_REFUSALS)
			complain("%s: %s+%" PRIu64 " is not watched: %s", site->event->point,
				 site->site->holder, site->site->holder_offset, bpf_refusal_text(refusal));
	}
	if (refused > MOST_NAMED_REFUSALS)
		complain("in all, %zu of %zu sites are not watched", refused, plan->sites.count);
	return plan->sites.count - refused;
}

/*
 * A return probe in a program replaces the return address, which aborts a process that throws through it. The
 * kernel can limit a probe to one process, but not soundly to its children too. So that others come to no
 * harm, children are left out unless the user asks for them.
 */
static bool spares_other_processes(const struct watcher *watcher)
{
	const struct watch_options *options = watcher->options;
	const struct probe_events *events = watcher->plan.events;
	bool names_process = (options->command || options->pid) && !options->is_system_wide,
	     has_return = false;

	for (size_t i = 0; i < events->count; i++)
		has_return |= events->items[i].is_return;
	return has_return && names_process && !watch_plan_is_for_kernel(&watcher->plan) &&
	       !options->skips_children && !options->wants_children;
}

static struct dwarves_error *attach(struct watcher *watcher)
{
	const struct watch_options *options = watcher->options;
	const struct bpf_probes_opts probes = { .progress = on_progress, .context = watcher };
	struct dwarves_error *error = run_begin(&watcher->run);

	if (!error && options->command)
		error = run_hold_command(&watcher->run, options->command);
	else if (!error && options->pid)
		error = run_watch_process(&watcher->run, options->pid);

	const struct bpf_load_opts load = { .ring_size = options->buffer_size,
					    .pid = options->is_system_wide ? 0 : watcher->run.pid,
					    .follows_children = !options->skips_children &&
								!spares_other_processes(watcher),
					    .starts_at_exec = watcher->run.is_command };

	if (!error && options->most_frames)
		error = permission_check(NEED_BPF) ?: watch_names_follow(watcher->report.names, &load);
	if (error)
		return error;
	watcher->shows_progress = progress_start(&watcher->progress);
	watcher->progress.activity = "attaching";
	error = watch_start(&watcher->plan, load, probes, &watcher->tracer);
	progress_end(&watcher->progress);
	return error;
}

static void print_hits(struct watcher *watcher)
{
	int patience = watcher->options->most_frames ? KEEP_UP_MILLISECONDS : -1;
	size_t attached = complain_of_refused_sites(&watcher->plan);

	if (!watcher->run.is_command)
		remark("watching %zu %s; press Ctrl-C to stop", attached, attached == 1 ? "site" : "sites");
	if (spares_other_processes(watcher))
		remark("children are not followed, so that %%return is caught in no other process; --inherit "
		       "follows them, and sets it in every process that maps %s",
		       watcher->plan.events->target->path);
	watch_report_start(&watcher->report);
	out_flush(&watcher->report.out);
	watcher->error = run_release(&watcher->run);
	while (!has_enough(watcher) &&
	       run_wait(&watcher->run, bpf_ring_descriptor(watcher->tracer), patience))
		drain(watcher);
	bpf_tracer_stop(watcher->tracer);
	drain(watcher);
}

/* Text starts with a time and JSON with our schema. */
static bool is_watch_output(const char *path, struct span start)
{
	static const char json[] = "{\"schema\":\"dwarves/pprobe\"";
	char text[32];
	int matched = 0;

	(void)path;
	snprintf(text, sizeof(text), "%.*s", (int)min_u64(start.size, sizeof(text) - 1),
		 (const char *)start.data);
	sscanf(text, " %*[0-9].%*3[0-9]%*[ ]%n", &matched);
	return matched || strncmp(text, json, strlen(json)) == 0 || strncmp(text, "LOST ", 5) == 0;
}

/* Hits are written as they come, so the file is not replaced whole. */
static struct dwarves_error *open_output(const char *path, FILE **stream)
{
	*stream = path ? fopen(path, "we") : stdout;
	if (!*stream)
		return error_in_file(error_from_errno(errno), path);
	/* We write in pieces that end with a line. */
	setvbuf(*stream, NULL, _IONBF, 0);
	return NULL;
}

static void close_output(struct watch_report *report, const char *path)
{
	FILE *stream = report->out.stream;
	bool reader_has_left = report->out.failure == EPIPE;
	struct dwarves_error *error = out_finish(&report->out);

	if (path && fclose(stream) && !error)
		error = error_from_errno(errno);
	if (!path)
		clearerr(stdout);
	if (reader_has_left)
		error_free(error);
	else
		complain_on(error_in_file(error, path ?: "standard output"));
}

static void watch_attached(struct watcher *watcher)
{
	struct dwarves_error *error = open_output(watcher->options->output, &watcher->report.out.stream);

	if (error) {
		complain_on(error);
		return;
	}
	print_hits(watcher);
	complain_on(watcher->error);

	struct bpf_losses losses = bpf_tracer_losses(watcher->tracer);

	/* What was lost after the last hit that we wanted does not count. */
	losses.records = watcher->told_lost;
	watch_report_end(&watcher->report, &losses);
	close_output(&watcher->report, watcher->options->output);
}

int watch_run(const struct probe_events *events, const struct watch_options *options)
{
	const struct overwrite_rule rule = { .kind = "a list of hits", .is_of_kind = is_watch_output };
	const struct watch_plan_opts plan_opts = {
		.string_size = options->string_size ?: DEFAULT_STRING_SIZE,
		.stack_size = options->most_frames ? options->stack_size ?: DEFAULT_STACK_SIZE : 0,
	};
	struct watcher watcher = { .options = options, .report.options = options };

	if (options->output)
		exit_on(error_in_file(replacement_check(options->output, &rule), options->output));
	exit_on(watch_plan_make(&watcher.plan, events, &plan_opts));
	exit_on(watch_names_new(&watcher.report.names));

	struct dwarves_error *error = attach(&watcher);

	if (!error && run_goes_on(&watcher.run))
		watch_attached(&watcher);
	complain_on(error);
	if (watcher.tracer)
		complain_on(bpf_tracer_detach(watcher.tracer));
	bpf_tracer_close(watcher.tracer);
	watch_names_free(watcher.report.names);
	watch_plan_free(&watcher.plan);
	arena_free(&watcher.arena);

	/* A command that we end after enough hits has not failed. */
	bool ends_by_us = !watcher.run.has_ended && !watcher.run.stop_signal;
	int status = run_finish(&watcher.run);

	return ends_by_us ? 0 : status;
}
