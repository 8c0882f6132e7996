/* ctracer --record: from the plan to the log, and what the user is told on the way. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/process.h"
#include "base/replacement.h"
#include "bpf/ring.h"
#include "command.h"
#include "methods/kallsyms.h"
#include "methods/record/recorder.h"
#include "process/run.h"
#include "progress.h"
#include "tracer.h"

#define MILLISECONDS_BETWEEN_DRAINS 100
#define CLEAR_LINE "\r\033[K"

struct session {
	struct options *options;
	VECTOR(struct condition) conditions;
	struct kallsyms kallsyms;
	struct probe_plan plan;
	size_t remarks_shown;
	struct recorder recorder;
	struct run run;
	struct progress progress;
	bool shows_progress;
	int descriptor;
	bool is_new_file;
};

static double seconds_since(uint64_t time)
{
	return (double)(monotonic_ns() - time) / 1e9;
}

static void show_new_remarks(struct session *session)
{
	for (; session->remarks_shown < session->plan.remarks.count; session->remarks_shown++)
		remark("%s", dwarves_error_message(session->plan.remarks.items[session->remarks_shown]));
}

/* ---- Planning ---- */

/* A list of members is made to hold those that the conditions ask about. */
static void parse_conditions(struct session *session)
{
	struct options *options = session->options;

	for (size_t i = 0; i < options->conditions.count; i++) {
		require_memory(vector_push(&session->conditions, (struct condition){ 0 }));

		struct condition *condition = &session->conditions.items[i];
		struct dwarves_error *error = condition_parse(condition, options->conditions.items[i]);

		exit_on(error_prefix(error, "--where '%s'", condition->text));
		for (size_t j = 0; options->fields.count && j < condition->comparisons.count; j++)
			names_add(&options->fields, condition->comparisons.items[j].member);
	}
}

static void bind_conditions(struct session *session)
{
	for (size_t i = 0; i < session->conditions.count; i++) {
		struct condition *condition = &session->conditions.items[i];
		struct dwarves_error *error = condition_bind(condition, &session->plan);

		if (error && dwarves_error_code(error) == DWARVES_ERROR_NOT_FOUND)
			give_up(error_new("--where: %s: --dry_run lists those, and a pointer needs --fields",
					  dwarves_error_message(error)));
		exit_on(error_prefix(error, "--where"));
	}
}

static void prepare(struct session *session)
{
	struct options *options = session->options;
	struct probe_plan *plan = &session->plan;

	parse_conditions(session);
	if (options->command)
		require_command(options->command[0]);
	targets_find(options);
	if (options->source != FROM_PROGRAMS)
		exit_on(kallsyms_read(&session->kallsyms, "/proc/kallsyms"));
	/* The report tells a request socket from a full one by its state. */
	if (options->source != FROM_PROGRAMS && options->fields.count &&
	    strcmp(options->class_name, "sock") == 0)
		names_add(&options->fields, "skc_state");
	plan_probes(plan, options, &session->kallsyms);
	session->remarks_shown = plan->remarks.count;
	bind_conditions(session);

	const struct call_filter_opts filter = { .changes_only = options->changes_only,
						 .conditions = session->conditions.items,
						 .condition_count = session->conditions.count };
	struct dwarves_error *error = recorder_prepare(&session->recorder, plan, &session->kallsyms, &filter);

	if (error && dwarves_error_code(error) == DWARVES_ERROR_LIMIT)
		give_up(error_new("%s: choose some with --fields", dwarves_error_message(error)));
	exit_on(error);
	show_new_remarks(session);
	if (!plan->probed.count && !plan->skipped.count)
		give_up(error_new("no function takes a pointer to %s", plan->name));
	if (!session->recorder.traced && !options->is_dry_run)
		give_up(error_new("no function that takes %s can be probed: --dry_run says why", plan->name));
}

/* ---- The log's file ---- */

static bool is_log(const char *path __attribute__((unused)), struct span start)
{
	return start.size >= strlen("#ostra:") && memcmp(start.data, "#ostra:", strlen("#ostra:")) == 0;
}

/* So that the report can be made without sudo. */
static void give_to_sudo_user(int descriptor, const char *path)
{
	const char *user = geteuid() == 0 ? getenv("SUDO_UID") : NULL;

	if (user && fchown(descriptor, (uid_t)strtoul(user, NULL, 10), (gid_t)-1) != 0)
		remark("%s stays root's: %s", path, strerror(errno));
}

/* An earlier log stays as it is until the probes are in place. */
static struct dwarves_error *open_log(struct session *session)
{
	const struct options *options = session->options;
	const struct overwrite_rule rule = { .kind = "a log of ctracer", .is_of_kind = is_log };
	struct dwarves_error *error = replacement_check(options->log, &rule);

	if (error)
		return error;

	const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;

	/* A log is full of addresses and of other users' doings, so it is for its owner alone. */
	session->descriptor = open(options->log, flags | O_EXCL, 0600);
	session->is_new_file = session->descriptor >= 0;
	if (session->is_new_file)
		give_to_sudo_user(session->descriptor, options->log);
	else if (errno == EEXIST)
		session->descriptor = open(options->log, flags, 0600);
	return session->descriptor < 0 ? error_from_errno(errno) : NULL;
}

static struct dwarves_error *start_log(struct session *session)
{
	struct stat status;

	if (fstat(session->descriptor, &status) != 0 ||
	    (S_ISREG(status.st_mode) && ftruncate(session->descriptor, 0) != 0))
		return error_from_errno(errno);
	return recorder_start(&session->recorder, session->descriptor);
}

/* ---- Recording ---- */

static bool show_attaching(void *context, size_t done, size_t count)
{
	struct session *session = context;

	if (session->shows_progress)
		progress_show(&session->progress, (double)done / (double)count);
	return run_goes_on(&session->run);
}

static void announce(const struct session *session, double seconds)
{
	const struct recorder *recorder = &session->recorder;
	const struct probe_plan *plan = &session->plan;
	const char *way = bpf_method_name(lowest_bit(recorder->ways), plan->source != FROM_PROGRAMS);
	size_t chosen = plan->probed.count;

	for (size_t i = 0; i < plan->skipped.count; i++)
		chosen += plan->skipped.items[i].is_chosen && !is_cold_fragment(&plan->skipped.items[i]);
	remark("tracing %zu of %zu methods of %s, from %s; attached by %s in %.2f s%s", recorder->traced,
	       chosen, plan->name, plan->source == FROM_KERNEL_BTF ? "BTF" : "DWARF", way, seconds,
	       session->run.is_command ? "" : "; Ctrl-C ends it");
}

static struct dwarves_error *attach(struct session *session)
{
	const struct options *options = session->options;
	struct run *run = &session->run;
	struct dwarves_error *error = run_begin(run);
	uint64_t start = monotonic_ns();

	if (!error && options->command)
		error = run_hold_command(run, options->command);
	if (!error && options->pid)
		error = run_watch_process(run, options->pid);
	if (error)
		return error;

	/* An object of the kernel is also worked on in interrupts and by other tasks, so all are traced. */
	const struct bpf_load_opts loading = { .ring_size = options->buffer_size,
					       .wake_size = options->buffer_size / 8,
					       .pid = options->source == FROM_PROGRAMS ? run->pid : 0,
					       .follows_children =
						       options->source == FROM_PROGRAMS && run->pid };

	session->shows_progress = progress_start(&session->progress);
	session->progress.activity = "attaching";
	error = recorder_attach(&session->recorder, loading,
				(struct bpf_probes_opts){ .progress = show_attaching, .context = session });
	progress_end(&session->progress);
	if (!run_goes_on(run)) {
		error_free(error);
		return error_new("%s before the probes were in place: nothing was recorded",
				 run->stop_signal ? "interrupted" : "the process ended");
	}
	show_new_remarks(session);
	if (!error)
		announce(session, seconds_since(start));
	return error;
}

/* The cursor goes back to the start of the line, where the command may write. */
static void show_counts(const struct session *session, uint64_t start)
{
	const struct recorder *recorder = &session->recorder;

	fprintf(stderr, CLEAR_LINE "ctracer: %.0f s, %" PRIu64 " records, %" PRIu64 " lost\r",
		seconds_since(start), recorder->log.records, recorder->log.lost + recorder->pending_loss);
}

/* A command runs to its end even if the disk is full, and what it does from then on is counted as lost. */
static void record_until_the_end(struct session *session)
{
	struct recorder *recorder = &session->recorder;
	int ring = bpf_ring_descriptor(recorder->tracer);
	uint64_t start = monotonic_ns(), shown = start;
	bool has_failed = false;

	while (run_wait(&session->run, ring, MILLISECONDS_BETWEEN_DRAINS)) {
		recorder_drain(recorder);
		if (recorder->log.failure && !session->run.is_command)
			break;
		if (recorder->log.failure && !has_failed)
			remark("%s: %s: from now on, records are only counted", session->options->log,
			       strerror(recorder->log.failure));
		has_failed = recorder->log.failure;
		if (session->shows_progress && seconds_since(shown) >= 1) {
			show_counts(session, start);
			shown = monotonic_ns();
		}
	}
	if (shown != start)
		fputs(CLEAR_LINE, stderr);
}

static void summarize(const struct session *session)
{
	const struct recorder *recorder = &session->recorder;
	const struct call_filter *filter = &recorder->filter;
	struct out text = { 0 };

	out_count(&text, recorder->log.records, "record");
	if (call_filter_is_on(&filter->opts))
		out_format(&text, ", %" PRIu64 " filtered out", filter->left_out);
	out_format(&text, ", %" PRIu64 " lost, %" PRIu64 " missed", recorder->log.lost, recorder->missed);
	remark("%s: %s; for the report: ostra-cg %s", session->options->log, require_text(&text),
	       session->options->log);
	out_discard(&text);
	if (recorder->log.lost && !recorder->log.failure)
		remark("the buffer overflowed: raise --buffer_mb, or narrow --fields or --functions");
	if (filter->ends_by_jump)
		remark("calls that end without a result, in a jump to code that is not traced: %" PRIu64,
		       filter->ends_by_jump);
	if (filter->bad_pointers)
		remark("records without members, since the object could not be read: %" PRIu64,
		       filter->bad_pointers);
	if (!recorder->log.records && !recorder->log.lost && !filter->left_out &&
	    session->options->programs.count)
		remark("no method was called: if one should have been, see that -x names the very file that "
		       "runs");
}

/* Nothing in here exits, so that the probes are always removed. Returns the command's status. */
static int trace(struct session *session)
{
	const char *path = session->options->log;
	struct dwarves_error *error = error_in_file(open_log(session), path);

	error = error ?: attach(session);
	error = error ?: error_in_file(start_log(session), path);
	error = error ?: run_release(&session->run);

	bool has_started = !error;

	if (has_started) {
		record_until_the_end(session);

		const char *reason = session->run.stop_signal ? "interrupted" : "the process ended";

		error = error_in_file(recorder_finish(&session->recorder, reason), path);
	}
	if (session->descriptor >= 0 && close(session->descriptor) != 0 && !error)
		error = error_in_file(error_from_errno(errno), path);
	if (!has_started && session->is_new_file)
		unlink(path);
	complain_on(error);

	uint64_t start = monotonic_ns();

	if (has_started && session->shows_progress)
		fputs("ctracer: the log is complete; detaching", stderr);
	error = recorder_close(&session->recorder);
	if (has_started && session->shows_progress)
		fputs(CLEAR_LINE, stderr);
	if (has_started && !error)
		remark("detached in %.2f s", seconds_since(start));
	complain_on(error);
	if (has_started)
		summarize(session);
	return run_finish(&session->run);
}

static void print_description(struct session *session)
{
	struct out out = { .stream = stdout };

	recorder_describe(&session->recorder, &out);
	exit_on(out_finish(&out));
	exit_on(recorder_close(&session->recorder));
}

int record(struct options *options)
{
	struct session session = { .options = options, .descriptor = -1 };
	int status = 0;

	prepare(&session);
	if (options->is_dry_run)
		print_description(&session);
	else
		status = trace(&session);
	for (size_t i = 0; i < session.conditions.count; i++)
		condition_free(&session.conditions.items[i]);
	vector_free(&session.conditions);
	probe_plan_free(&session.plan);
	kallsyms_free(&session.kallsyms);
	return status;
}
