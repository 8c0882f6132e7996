/* What the files of trace/bpf share. */
#pragma once

#include <limits.h>

#include "base/vector.h"
#include "bpf/probes.h"

/* A descriptor whose closing detaches a program. */
struct link {
	int descriptor;
	/* Where struct bpf_link_info counts its missed hits, or 0. */
	unsigned missed_offset;
};

/* A program of PROBE_PROGRAMS(), loaded for one type of attachment from an object of its own. */
struct variant {
	const char *name;
	unsigned attach_type;
	bool may_sleep;
	struct bpf_object *object;
	int descriptor;
};

/* Our part of kprobe_events or of uprobe_events. */
struct shared_group {
	int file;	/* open for appending, with the lock that shows us alive; -1 until it is needed */
	unsigned owner; /* the number in the names, and the byte that is locked */
	unsigned event_count; /* they are numbered from 1 */
};

struct ring {
	int descriptor;
	size_t size, page_size;
	unsigned long *consumed;
	const unsigned long *produced; /* the data follows a page later, twice in a row */
	uint64_t told_lost;
};

struct bpf_tracer {
	const struct bpf_image *image;
	const char *types; /* or NULL */
	struct bpf_object *object;
	struct bpf_load_opts opts;
	char *log;
	volatile struct tracer_state *state; /* once loaded */
	struct ring ring;
	VECTOR(struct bpf_link *) libbpf_links;
	VECTOR(struct link) links;
	VECTOR(struct variant) variants;
	char tracefs[PATH_MAX];
	struct shared_group kprobe_group, uprobe_group;
	bool has_probes;
	uint64_t final_missed; /* once stopped */
};

/* One call of bpf_probes_attach(). */
struct attachment {
	struct bpf_tracer *tracer;
	const struct bpf_probes_opts *opts;
	struct bpf_site *sites;
	size_t count, done;
	int file; /* of the uprobes, or -1 */
	char file_path[32];
	bool is_cancelled;
};

typedef VECTOR(struct bpf_site *) site_list;

/* ---- objects.c ---- */

struct dwarves_error *object_open(struct bpf_tracer *tracer, struct bpf_object **out);
struct dwarves_error *object_load(struct bpf_tracer *tracer, struct bpf_object *object);
bool is_probe_program(const char *name);

/* The descriptor of a program of PROBE_PROGRAMS(). It is loaded on first use, with the tracer's maps. */
struct dwarves_error *variant_load(struct attachment *attachment, const char *name, unsigned attach_type,
				   int *out);

/* A program for probes that does nothing, to ask the kernel what it has. Returns a descriptor, or below 0. */
int load_empty_program(unsigned attach_type, unsigned flags);

/* ---- links.c ---- */

/* Takes @descriptor. Returns 0 or ENOMEM. */
int links_add(struct bpf_tracer *tracer, int descriptor, unsigned missed_offset);

/* Takes @event. Returns 0 or an errno value. */
int links_add_event(struct bpf_tracer *tracer, int program, int event, uint64_t cookie,
		    unsigned missed_offset);

/* Close all but the first @kept. */
void links_close(struct bpf_tracer *tracer, size_t kept);

uint64_t links_missed(const struct bpf_tracer *tracer);

/* ---- ring.c ---- */

struct dwarves_error *ring_map(struct ring *ring, int descriptor, size_t size);
void ring_unmap(struct ring *ring);

/* ---- machine.c ---- */

/* False on a machine whose registers we do not know. */
bool machine_describe(volatile struct tracer_state *state);

/* ---- Methods. Each marks the sites that it attaches, and leaves a refusal in those that it fails. ---- */

struct dwarves_error *attach_multi(struct attachment *attachment, enum probe_method method);
struct dwarves_error *attach_shared(struct attachment *attachment);
struct dwarves_error *attach_single(struct attachment *attachment);

/* Count @more sites as done, and ask whether to go on. */
bool attachment_advance(struct attachment *attachment, size_t more);

/* The process to which uprobes can be limited by a method that cannot follow children, or 0. */
pid_t attachment_only_process(const struct attachment *attachment);

/* Fill in the addresses of sites in the kernel, as far as /proc/kallsyms shows them. */
struct dwarves_error *sites_find_addresses(struct bpf_site *sites, size_t count);

/* ---- shared_groups.c ---- */

/* Find tracefs and claim a group in it. False if we may not. */
bool shared_group_open(struct bpf_tracer *tracer, bool is_kernel);

/* "GROUP/EVENT" for the event with this @number. */
#define SHARED_NAME_SIZE 64
void shared_event_name(const struct shared_group *group, unsigned number, char name[SHARED_NAME_SIZE]);

/* Write one line to the group's file. Returns 0 or an errno value. */
int shared_group_write(const struct shared_group *group, const char *format, ...) PRINTF_LIKE(2, 3);

uint64_t shared_groups_missed(const struct bpf_tracer *tracer);
struct dwarves_error *shared_groups_delete(struct bpf_tracer *tracer);
