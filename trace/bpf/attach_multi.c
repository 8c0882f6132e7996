/* kprobe.session, kprobe.multi and uprobe.multi. libbpf 1.1 knows only the second, so we call bpf(). */
#include <errno.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"
#include "bpf/private.h"

/* Values of enum bpf_attach_type, and the flag for returns, as <linux/bpf.h> of Linux 6.10 has them. */
enum {
	KPROBE_MULTI = 42,
	UPROBE_MULTI = 48,
	KPROBE_SESSION = 56,
	MULTI_RETURN = 1
};

#define KPROBE_MULTI_MISSED_OFFSET 32

/* The part of union bpf_attr for BPF_LINK_CREATE. */
struct link_request {
	uint32_t program, target, attach_type, flags;
	union {
		struct {
			uint32_t flags, count;
			uint64_t names, addresses, cookies;
		} kprobes;
		struct {
			uint64_t path, offsets, semaphores, cookies;
			uint32_t count, flags, pid, unused;
		} uprobes;
	};
};

struct batch {
	struct attachment *attachment;
	enum probe_method method;
	unsigned attach_type;
	int hit_program, return_program;
	bool is_by_name;
	uint64_t *places, *cookies, *semaphores; /* room for all sites */
};

static int create_link(const struct link_request *request)
{
	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, request, sizeof(*request));
}

/* Only a kernel that has the type gets as far as to read our lists, and so to fault on a bad address. */
static bool kernel_has(unsigned attach_type)
{
	int program = load_empty_program(attach_type, 0);
	struct link_request request = { .program = program, .attach_type = attach_type, .uprobes = { 0 } };

	if (program < 0)
		return false;
	if (attach_type == UPROBE_MULTI) {
		request.uprobes.count = request.uprobes.path = request.uprobes.offsets = 1;
	} else {
		request.kprobes.count = 1;
		request.kprobes.addresses = 1;
	}

	bool has_it = create_link(&request) < 0 && errno == EFAULT;

	close(program);
	return has_it;
}

/* One link for the hits or the returns of @sites. Returns 0 or an errno value. */
static int link_sites(struct batch *batch, struct bpf_site *const *sites, size_t count, bool for_returns)
{
	const struct attachment *attachment = batch->attachment;
	bool is_kernel = batch->attach_type != UPROBE_MULTI;
	struct link_request request = { .program = for_returns ? batch->return_program : batch->hit_program,
					.attach_type = batch->attach_type,
					.uprobes = { 0 } };
	uint32_t used = 0, flags = for_returns ? MULTI_RETURN : 0;

	for (size_t i = 0; i < count; i++) {
		const struct bpf_site *site = sites[i];

		if (!(for_returns ? site->on_return : site->on_hit))
			continue;
		if (is_kernel)
			batch->places[used] = batch->is_by_name ? (uintptr_t)site->symbol : site->address;
		else
			batch->places[used] = site->offset;
		batch->semaphores[used] = site->semaphore;
		batch->cookies[used++] = site->cookie;
	}
	if (!used)
		return 0;
	if (is_kernel) {
		request.kprobes.flags = flags;
		request.kprobes.count = used;
		request.kprobes.cookies = (uintptr_t)batch->cookies;
		*(batch->is_by_name ? &request.kprobes.names : &request.kprobes.addresses) =
			(uintptr_t)batch->places;
	} else {
		request.uprobes.flags = flags;
		request.uprobes.count = used;
		request.uprobes.cookies = (uintptr_t)batch->cookies;
		request.uprobes.path = (uintptr_t)attachment->file_path;
		request.uprobes.offsets = (uintptr_t)batch->places;
		request.uprobes.semaphores = (uintptr_t)batch->semaphores;
		request.uprobes.pid = attachment_only_process(attachment);
	}

	int link = create_link(&request);

	return link < 0 ? errno
			: links_add(attachment->tracer, link, is_kernel ? KPROBE_MULTI_MISSED_OFFSET : 0);
}

/* A link takes all its sites or none, and does not say which it minds. Halving finds out. */
static void attach_or_halve(struct batch *batch, struct bpf_site *const *sites, size_t count)
{
	struct bpf_tracer *tracer = batch->attachment->tracer;
	size_t old_links = tracer->links.count;

	if (!count || batch->attachment->is_cancelled)
		return;

	int number = link_sites(batch, sites, count, false);

	if (!number && batch->method != PROBE_SESSION)
		number = link_sites(batch, sites, count, true);
	if (number)
		links_close(tracer, old_links);

	bool is_about_a_site =
		number && number != EPERM && number != EACCES && number != ENOMEM && number != EMFILE;

	if (is_about_a_site && count > 1) {
		attach_or_halve(batch, sites, count / 2);
		attach_or_halve(batch, sites + count / 2, count - count / 2);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		sites[i]->method = number ? 0 : batch->method;
		sites[i]->refusal = number;
	}
	attachment_advance(batch->attachment, count);
}

static bool is_plain_name(const struct bpf_site *site)
{
	return !site->offset && !strchr(site->symbol, ':');
}

static bool suits(const struct batch *batch, const struct bpf_site *site)
{
	if (site->method)
		return false;
	if (batch->attach_type == UPROBE_MULTI)
		return true;
	return !site->is_inside && (batch->method != PROBE_SESSION || (site->on_hit && site->on_return));
}

static struct dwarves_error *load_programs(struct batch *batch, const site_list *sites)
{
	bool has_hits = false, has_returns = false;
	struct dwarves_error *error = NULL;

	if (batch->method == PROBE_SESSION)
		return variant_load(batch->attachment, "probe_session", batch->attach_type,
				    &batch->hit_program);
	for (size_t i = 0; i < sites->count; i++) {
		has_hits |= sites->items[i]->on_hit;
		has_returns |= sites->items[i]->on_return;
	}
	if (has_hits)
		error = variant_load(batch->attachment, "probe_hit", batch->attach_type, &batch->hit_program);
	if (has_returns && !error)
		error = variant_load(batch->attachment, "probe_return", batch->attach_type,
				     &batch->return_program);
	return error;
}

/* A link takes names or addresses, not both. Names work where the kernel hides its addresses. */
static struct dwarves_error *attach_in_kernel(struct batch *batch, site_list *sites)
{
	size_t with_address = 0, usable = 0;
	bool lacks_address = false;

	for (size_t i = 0; i < sites->count; i++)
		lacks_address |= !sites->items[i]->address && !is_plain_name(sites->items[i]);
	if (lacks_address) {
		struct dwarves_error *error =
			sites_find_addresses(batch->attachment->sites, batch->attachment->count);

		if (error)
			return error;
	}
	for (size_t i = 0; i < sites->count; i++) {
		struct bpf_site *site = sites->items[i];

		if (site->address) {
			sites->items[usable++] = sites->items[with_address];
			sites->items[with_address++] = site;
		} else if (is_plain_name(site)) {
			sites->items[usable++] = site;
		}
	}
	attach_or_halve(batch, sites->items, with_address);
	batch->is_by_name = true;
	attach_or_halve(batch, sites->items + with_address, usable - with_address);
	return NULL;
}

static struct dwarves_error *attach_list(struct batch *batch, site_list *sites)
{
	struct dwarves_error *error = load_programs(batch, sites);

	/* A session calls a function of the kernel, which needs its BTF and may change. The next method does
	 * not. */
	if (error && batch->method == PROBE_SESSION && error->code != DWARVES_ERROR_NO_MEMORY) {
		error_free(error);
		return NULL;
	}
	if (error)
		return error;
	batch->places = calloc(sites->count, 3 * sizeof(uint64_t));
	if (!batch->places)
		return error_no_memory();
	batch->cookies = batch->places + sites->count;
	batch->semaphores = batch->cookies + sites->count;
	if (batch->attach_type == UPROBE_MULTI)
		attach_or_halve(batch, sites->items, sites->count);
	else
		error = attach_in_kernel(batch, sites);
	free(batch->places);
	return error;
}

struct dwarves_error *attach_multi(struct attachment *attachment, enum probe_method method)
{
	struct batch batch = { .attachment = attachment, .method = method };
	struct dwarves_error *error = NULL;
	site_list sites = { 0 };

	if (attachment->opts->path && method == PROBE_SESSION)
		return NULL;
	if (attachment->opts->path)
		batch.attach_type = UPROBE_MULTI;
	else
		batch.attach_type = method == PROBE_SESSION ? KPROBE_SESSION : KPROBE_MULTI;
	for (size_t i = 0; i < attachment->count && !error; i++)
		if (suits(&batch, &attachment->sites[i]) && !vector_push(&sites, &attachment->sites[i]))
			error = error_no_memory();
	if (!error && sites.count && kernel_has(batch.attach_type))
		error = attach_list(&batch, &sites);
	vector_free(&sites);
	return error;
}
