/*
 * Many sites under a few events of tracefs. Detaching waits for grace periods once for each event and not for
 * each site: 1,000 uprobes take 0.1 s and not 72 s. struct shared_key tells how the program finds the site.
 */
#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"
#include "bpf/private.h"
#include "process/privileges.h"

/* How many calls of one kernel function may await their return. Each takes some 100 bytes, in advance. */
#define PENDING_RETURNS_IN_ALL 131072
#define FEWEST_PENDING_RETURNS 64
#define MOST_PENDING_RETURNS 4096

struct sharing {
	struct attachment *attachment;
	struct shared_group *group;
	bool is_kernel;
	/* Event numbers. Hits go to @first_hits and those that follow it. */
	unsigned returns, first_hits;
	bool has_returns;
	unsigned hit_events;
	unsigned pending_returns;
	/* For uprobes: how many events have a site at each offset in a page. */
	unsigned taken[SHARED_PAGE_MASK + 1];
};

/* Anything else could end the definition, and start another. */
static bool is_safe_symbol(const char *symbol)
{
	return symbol[0] &&
	       !symbol[strspn(symbol, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:$")];
}

static int define(const struct sharing *sharing, const struct bpf_site *site, unsigned event)
{
	char name[SHARED_NAME_SIZE], kind[16] = "p", semaphore[24] = "";

	shared_event_name(sharing->group, event, name);
	if (event == sharing->returns)
		snprintf(kind, sizeof(kind), "r%.0u", sharing->pending_returns);
	if (sharing->is_kernel)
		return shared_group_write(sharing->group, "%s:%s %s+%" PRIu64 "\n", kind, name, site->symbol,
					  site->offset);
	if (site->semaphore)
		snprintf(semaphore, sizeof(semaphore), "(%#" PRIx64 ")", site->semaphore);
	return shared_group_write(sharing->group, "%s:%s %s:%#" PRIx64 "%s\n", kind, name,
				  sharing->attachment->file_path, site->offset, semaphore);
}

/* Returns 0 or an errno value. A probe that stays behind after a failure is not in the map, and so is mute.
 */
static int add_site(struct sharing *sharing, const struct bpf_site *site)
{
	struct shared_site value = { .cookie = site->cookie,
				     .on_hit = site->on_hit,
				     .on_return = site->on_return };
	struct shared_key key = { .event = SHARED_KERNEL_EVENT, .address = site->address };
	unsigned index = 0;
	int number = 0;

	if (!sharing->is_kernel) {
		key.address = site->offset & SHARED_PAGE_MASK;
		index = sharing->taken[key.address];
		key.event = sharing->first_hits + index;
	}
	if (site->on_hit || !sharing->is_kernel) {
		sharing->group->event_count =
			max_u64(sharing->group->event_count, sharing->first_hits + index);
		number = define(sharing, site, sharing->first_hits + index);
		if (number)
			return number;
		sharing->hit_events = max_u64(sharing->hit_events, index + 1);
		sharing->taken[key.address & SHARED_PAGE_MASK]++;
	}
	if (site->on_return) {
		number = define(sharing, site, sharing->returns);
		if (number)
			return number;
		sharing->has_returns = true;
	}
	return -bpf_map_update_elem(bpf_tracer_map(sharing->attachment->tracer, "shared_sites"), &key, &value,
				    BPF_ANY);
}

/* Returns a descriptor, or -1 with errno. A @pid of -1 is everybody, and 0 ourselves. */
static int open_event(const struct sharing *sharing, unsigned event, pid_t pid)
{
	const struct bpf_tracer *tracer = sharing->attachment->tracer;
	char name[SHARED_NAME_SIZE], path[PATH_MAX + 2 * SHARED_NAME_SIZE], id[24];

	shared_event_name(sharing->group, event, name);
	snprintf(path, sizeof(path), "%s/events/%s/id", tracer->tracefs, name);
	if (!read_small_file(path, id, sizeof(id)))
		return -1;

	struct perf_event_attr attributes = { .size = sizeof(attributes),
					      .type = PERF_TYPE_TRACEPOINT,
					      .config = strtoull(id, NULL, 10) };

	return (int)syscall(SYS_perf_event_open, &attributes, pid, pid < 0 ? 0 : -1, -1,
			    PERF_FLAG_FD_CLOEXEC);
}

static int arm_event(const struct sharing *sharing, unsigned event, int program)
{
	/* Inherited events cannot follow children: on Linux 6.12 their returns go missing (trials_bpf.py). */
	pid_t scope = attachment_only_process(sharing->attachment) ?: -1;
	int descriptor = open_event(sharing, event, scope);

	if (descriptor < 0)
		return errno;

	int number = links_add_event(sharing->attachment->tracer, program, descriptor,
				     sharing->is_kernel ? SHARED_KERNEL_EVENT : event, 0);

	/* The target may not have mapped the file yet. We have, so this has the instructions checked. */
	if (!number && scope > 0 && event != sharing->returns) {
		descriptor = open_event(sharing, event, 0);
		if (descriptor < 0)
			return errno;
		close(descriptor);
	}
	return number;
}

/* Store 0 or an errno value in *@number. */
static struct dwarves_error *arm_events(const struct sharing *sharing, int *number)
{
	struct dwarves_error *error = NULL;
	int program = -1;

	if (sharing->hit_events)
		error = variant_load(sharing->attachment, "probe_shared_hit", 0, &program);
	for (unsigned i = 0; i < sharing->hit_events && !error && !*number; i++)
		*number = arm_event(sharing, sharing->first_hits + i, program);
	if (error || *number || !sharing->has_returns)
		return error;
	error = variant_load(sharing->attachment, "probe_shared_return", 0, &program);
	if (!error)
		*number = arm_event(sharing, sharing->returns, program);
	return error;
}

static struct dwarves_error *share(struct sharing *sharing)
{
	struct attachment *attachment = sharing->attachment;
	size_t old_links = attachment->tracer->links.count;
	site_list added = { 0 };
	int number = 0;

	if (!vector_reserve(&added, attachment->count))
		return error_no_memory();
	for (size_t i = 0; i < attachment->count && !attachment->is_cancelled; i++) {
		struct bpf_site *site = &attachment->sites[i];

		if (site->method || (sharing->is_kernel && (!site->address || !is_safe_symbol(site->symbol))))
			continue;
		site->refusal = add_site(sharing, site);
		if (!site->refusal)
			added.items[added.count++] = site;
		attachment_advance(attachment, 1);
	}

	struct dwarves_error *error = NULL;

	if (attachment->is_cancelled)
		number = ECANCELED;
	else
		error = arm_events(sharing, &number);
	if (error || number)
		links_close(attachment->tracer, old_links);
	for (size_t i = 0; i < added.count; i++) {
		added.items[i]->method = error || number ? 0 : PROBE_SHARED;
		added.items[i]->refusal = number;
	}
	vector_free(&added);
	return error;
}

struct dwarves_error *attach_shared(struct attachment *attachment)
{
	struct bpf_tracer *tracer = attachment->tracer;
	struct sharing sharing = { .attachment = attachment, .is_kernel = !attachment->opts->path };

	if (!shared_group_open(tracer, sharing.is_kernel))
		return NULL;
	sharing.group = sharing.is_kernel ? &tracer->kprobe_group : &tracer->uprobe_group;
	sharing.returns = ++sharing.group->event_count;
	sharing.first_hits = sharing.returns + 1;
	if (!sharing.is_kernel)
		return share(&sharing);

	uint64_t fewest = max_u64(FEWEST_PENDING_RETURNS, 2 * sysconf(_SC_NPROCESSORS_CONF));

	sharing.pending_returns =
		min_u64(max_u64(PENDING_RETURNS_IN_ALL / attachment->count, fewest), MOST_PENDING_RETURNS);
	return sites_find_addresses(attachment->sites, attachment->count) ?: share(&sharing);
}
