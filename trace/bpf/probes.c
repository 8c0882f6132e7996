/* Choosing the method for each site. */
#include "bpf/probes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "bpf/private.h"
#include "process/permissions.h"

#define ALL_METHODS (PROBE_SESSION | PROBE_MULTI | PROBE_SHARED | PROBE_SINGLE)
/* Up to here, single events cost under a second, and they cannot outlive us. */
#define FEW_SITES 8
#define KERNEL_ENOTSUPP 524

const char *bpf_method_name(enum probe_method method, bool is_kernel)
{
	switch (method) {
	case PROBE_SESSION:
		return "kprobe.session";
	case PROBE_MULTI:
		return is_kernel ? "kprobe.multi" : "uprobe.multi";
	case PROBE_SHARED:
		return "shared events";
	case PROBE_SINGLE:
		return "perf_event_open";
	}
	return "none";
}

const char *bpf_refusal_text(int refusal)
{
	switch (refusal) {
	case ENOENT:
	case ESRCH:
		return "the running kernel has no such symbol";
	case EADDRNOTAVAIL:
		return "several functions have its name";
	case EILSEQ:
		return "it is not at the start of an instruction";
	case EINVAL:
	case ERANGE:
		return "the kernel allows no probe there";
	case EOPNOTSUPP:
	case KERNEL_ENOTSUPP:
	case ENOEXEC:
		return "the kernel cannot probe that instruction";
	case ECANCELED:
		return "it was not tried";
	default:
		return strerror(refusal);
	}
}

bool attachment_advance(struct attachment *attachment, size_t more)
{
	const struct bpf_probes_opts *opts = attachment->opts;

	attachment->done = min_u64(attachment->done + more, attachment->count);
	if (opts->progress && !attachment->is_cancelled)
		attachment->is_cancelled =
			!opts->progress(opts->context, attachment->done, attachment->count);
	return !attachment->is_cancelled;
}

pid_t attachment_only_process(const struct attachment *attachment)
{
	const struct bpf_load_opts *opts = &attachment->tracer->opts;

	return attachment->opts->path && !opts->follows_children ? opts->pid : 0;
}

static unsigned allowed_methods(const struct bpf_probes_opts *opts)
{
	static const char *const names[] = { "session", "multi", "shared", "single" };
	const char *list = getenv("DWARVES_BPF_ATTACH");
	unsigned listed = 0, asked = opts->methods ?: ALL_METHODS;

	for (size_t i = 0; list && i < ARRAY_SIZE(names); i++)
		listed |= strstr(list, names[i]) ? 1U << i : 0;
	return asked & listed ?: asked;
}

static size_t count_waiting(const struct attachment *attachment, bool *has_returns)
{
	size_t waiting = 0;

	for (size_t i = 0; i < attachment->count; i++) {
		waiting += !attachment->sites[i].method;
		*has_returns |= !attachment->sites[i].method && attachment->sites[i].on_return;
	}
	return waiting;
}

/* Besides being faster, a shared kretprobe can have many pending returns, and counts those that it misses. */
static bool should_share(const struct attachment *attachment)
{
	bool has_returns = false;

	return count_waiting(attachment, &has_returns) > FEW_SITES ||
	       (has_returns && !attachment->opts->path);
}

static struct dwarves_error *try_methods(struct attachment *attachment)
{
	unsigned allowed = allowed_methods(attachment->opts);
	struct dwarves_error *error = NULL;
	bool has_returns = false;

	for (enum probe_method method = PROBE_SESSION; method <= PROBE_SINGLE && !error; method *= 2) {
		size_t waiting = count_waiting(attachment, &has_returns);

		attachment->done = attachment->count - waiting;
		if (!(allowed & method) || !waiting || !attachment_advance(attachment, 0))
			continue;
		if (method == PROBE_SINGLE)
			error = attach_single(attachment);
		else if (method != PROBE_SHARED)
			error = attach_multi(attachment, method);
		else if (!(allowed & PROBE_SINGLE) || should_share(attachment))
			error = attach_shared(attachment);
	}
	return error;
}

static struct dwarves_error *refusal_of_all(const struct attachment *attachment)
{
	const struct bpf_site *first = &attachment->sites[0];
	const char *path = attachment->opts->path;
	unsigned needs = NEED_BPF | NEED_PERF_PROBES | (path ? NEED_UPROBES : NEED_KPROBES);

	if (first->refusal == EPERM || first->refusal == EACCES || first->refusal == ENOSYS)
		return permission_error(needs, first->refusal, "cannot attach %s",
					path ? "uprobes" : "kprobes");
	return error_with_code(DWARVES_ERROR_UNSUPPORTED, "cannot probe %s%s%#" PRIx64 ": %s%s",
			       path ?: first->symbol, path ? ":" : "+", first->offset,
			       bpf_refusal_text(first->refusal),
			       attachment->count > 1 ? "; nor any other site" : "");
}

/*
 * The kernel looks at a uprobe's instruction only once a process has it mapped, and from then on passes over
 * one that it cannot probe in silence. So the file is mapped here while we attach, to be told.
 */
static struct dwarves_error *attach_in_file(struct attachment *attachment)
{
	struct stat status;

	attachment->file = open(attachment->opts->path, O_RDONLY | O_CLOEXEC);
	if (attachment->file < 0)
		return error_in_file(error_from_errno(errno), attachment->opts->path);
	/* Every method then means the same file, and tracefs gets a name without blanks. */
	snprintf(attachment->file_path, sizeof(attachment->file_path), "/proc/self/fd/%d", attachment->file);

	size_t size = fstat(attachment->file, &status) ? 0 : status.st_size;
	void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, attachment->file, 0);
	struct dwarves_error *error = try_methods(attachment);

	if (mapping != MAP_FAILED)
		munmap(mapping, size);
	close(attachment->file);
	return error;
}

struct dwarves_error *bpf_probes_attach(struct bpf_tracer *tracer, struct bpf_site *sites, size_t count,
					const struct bpf_probes_opts *opts)
{
	struct attachment attachment = {
		.tracer = tracer, .opts = opts, .sites = sites, .count = count, .file = -1
	};
	bool has_returns = false;

	for (size_t i = 0; i < count; i++) {
		sites[i].method = 0;
		sites[i].refusal = ECANCELED;
	}
	if (!tracer->has_probes) {
		bpf_probes_sweep();
		tracer->state->probes_are_silent = true;
	}

	struct dwarves_error *error = opts->path ? attach_in_file(&attachment) : try_methods(&attachment);

	tracer->has_probes = true;
	tracer->state->probes_are_silent = tracer->state->is_stopped;
	for (size_t i = 0; i < count; i++)
		if (sites[i].method)
			sites[i].refusal = 0;
	if (!error && count && !attachment.is_cancelled && count_waiting(&attachment, &has_returns) == count)
		error = refusal_of_all(&attachment);
	return error;
}
