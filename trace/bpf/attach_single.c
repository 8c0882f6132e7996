/* A perf event for each probe. The kernel removes it when its descriptor is closed, however we end. */
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/process.h"
#include "bpf/private.h"
#include "process/permissions.h"
#include "process/privileges.h"

/* The bits of perf_event_attr.config, as the PMUs' format files give them. */
#define CONFIG_RETURN 1
#define CONFIG_SEMAPHORE_SHIFT 32

#define KPROBE_EVENT_MISSED_OFFSET 48

/* Returns 0 or an errno value. */
static int attach_one(struct attachment *attachment, uint32_t pmu, const struct bpf_site *site, int program,
		      bool is_return)
{
	bool is_kernel = !attachment->opts->path;
	pid_t process = attachment_only_process(attachment);
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = pmu,
		.config = (is_return ? CONFIG_RETURN : 0) | site->semaphore << CONFIG_SEMAPHORE_SHIFT,
		.config1 = (uintptr_t)(is_kernel ? site->symbol : attachment->file_path),
		.config2 = site->offset,
	};
	/* An event on one CPU runs its program on all. */
	int event = (int)syscall(SYS_perf_event_open, &attributes, process ?: -1, process ? -1 : 0, -1,
				 PERF_FLAG_FD_CLOEXEC);

	if (event < 0)
		return errno;
	return links_add_event(attachment->tracer, program, event, site->cookie,
			       is_kernel ? KPROBE_EVENT_MISSED_OFFSET : 0);
}

static struct dwarves_error *attach_site(struct attachment *attachment, uint32_t pmu, struct bpf_site *site)
{
	struct bpf_tracer *tracer = attachment->tracer;
	size_t old_links = tracer->links.count;
	int number = 0, program;

	for (int is_return = 0; is_return <= 1 && !number; is_return++) {
		if (!(is_return ? site->on_return : site->on_hit))
			continue;

		struct dwarves_error *error =
			variant_load(attachment, is_return ? "probe_return" : "probe_hit", 0, &program);

		if (error)
			return error;
		number = attach_one(attachment, pmu, site, program, is_return);
	}
	if (number)
		links_close(tracer, old_links);
	site->method = number ? 0 : PROBE_SINGLE;
	site->refusal = number;
	return NULL;
}

struct dwarves_error *attach_single(struct attachment *attachment)
{
	bool is_kernel = !attachment->opts->path;
	struct dwarves_error *error = NULL;
	char type[16];

	if (!read_small_file(is_kernel ? "/sys/bus/event_source/devices/kprobe/type"
				       : "/sys/bus/event_source/devices/uprobe/type",
			     type, sizeof(type)))
		return permission_error(is_kernel ? NEED_KPROBES : NEED_UPROBES, errno,
					"cannot attach probes");
	raise_descriptor_limit();
	for (size_t i = 0; i < attachment->count && !error && !attachment->is_cancelled; i++) {
		if (attachment->sites[i].method)
			continue;
		error = attach_site(attachment, strtoul(type, NULL, 10), &attachment->sites[i]);
		attachment_advance(attachment, 1);
	}
	return error;
}
