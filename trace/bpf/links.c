/* The descriptors that keep programs attached. */
#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/util.h"
#include "base/workers.h"
#include "bpf/private.h"

/* Closing a link waits for grace periods, 80 ms in all. Threads share about half of that. */
#define CLOSING_THREADS 32

int links_add(struct bpf_tracer *tracer, int descriptor, unsigned missed_offset)
{
	if (vector_push(&tracer->links,
			(struct link){ .descriptor = descriptor, .missed_offset = missed_offset }))
		return 0;
	close(descriptor);
	return ENOMEM;
}

int links_add_event(struct bpf_tracer *tracer, int program, int event, uint64_t cookie,
		    unsigned missed_offset)
{
	LIBBPF_OPTS(bpf_link_create_opts, opts, .perf_event.bpf_cookie = cookie);
	int link = bpf_link_create(program, event, BPF_PERF_EVENT, &opts);
	int number = link < 0 ? errno : links_add(tracer, link, missed_offset);

	if (!number)
		ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
	/* The link holds the event from here on. */
	close(event);
	return number;
}

struct closing {
	const struct link *links;
	size_t next, count;
};

static void *close_some(void *context)
{
	struct closing *closing = context;

	for (size_t i; (i = __atomic_fetch_add(&closing->next, 1, __ATOMIC_RELAXED)) < closing->count;)
		close(closing->links[i].descriptor);
	return NULL;
}

void links_close(struct bpf_tracer *tracer, size_t kept)
{
	struct closing closing = { .links = tracer->links.items, .next = kept, .count = tracer->links.count };

	if (closing.count > kept + 1)
		error_free(workers_run(min_u64(closing.count - kept, CLOSING_THREADS), close_some, &closing));
	close_some(&closing);
	tracer->links.count = kept;
}

uint64_t links_missed(const struct bpf_tracer *tracer)
{
	uint64_t missed = 0;

	for (size_t i = 0; i < tracer->links.count; i++) {
		const struct link *link = &tracer->links.items[i];
		uint64_t info[8] = {
			0
		}; /* a struct bpf_link_info, whose newer members our headers may lack */
		uint32_t size = sizeof(info);

		if (link->missed_offset && bpf_obj_get_info_by_fd(link->descriptor, info, &size) == 0)
			missed += info[link->missed_offset / 8];
	}
	return missed;
}
