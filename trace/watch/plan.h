/* From events and their fetch programs to the tables of watch.bpf.c. It needs no privilege. */
#pragma once

#include "base/vector.h"
#include "bpf/probes.h"
#include "probe/event.h"
#include "watch/tables.h"

enum {
	WATCH_LARGEST_VALUE = 1 << 16,
	WATCH_LONGEST_STRING = 4096,
	WATCH_KERNEL_FRAMES = 127,
	/* The user's stack is copied in aligned chunks, since the copy may reach past its end. */
	WATCH_STACK_CHUNK = 1024,
};

struct watch_plan_opts {
	size_t string_size; /* the most bytes of a string */
	size_t stack_size;  /* to copy of the user's stack for a call chain; 0 for no chains */
};

/*
 * A record has a struct watch_piece, with the bytes after it, for each piece of each value but the missing
 * ones. For a chain there follow: in the kernel, its frames; then the user's registers, and the chunks.
 */
struct planned_site {
	const struct probe_event *event;
	const struct probe_site *site;
	struct watch_range steps;
	uint32_t place;
	uint32_t entry_place; /* the one that saves registers for it, or else `place` */
};

struct watch_plan {
	const struct probe_events *events;
	struct watch_plan_opts opts;
	struct watch_settings settings;
	VECTOR(struct planned_site) sites;
	VECTOR(struct watch_step) steps;
	VECTOR(struct watch_place) places;
	VECTOR(struct bpf_site) probes; /* one for each place */
};

/* @events must outlive @plan, which is to be freed after a failure too. */
struct dwarves_error *watch_plan_make(struct watch_plan *plan, const struct probe_events *events,
				      const struct watch_plan_opts *opts);
void watch_plan_free(struct watch_plan *plan);

/* How many bytes follow the struct watch_piece of @piece. */
uint64_t watch_piece_room(const struct watch_plan *plan, const struct fetch_piece *piece);

static inline bool watch_plan_is_for_kernel(const struct watch_plan *plan)
{
	return plan->events->target->kind != PROBE_PROGRAM;
}

static inline size_t watch_stack_chunks(const struct watch_plan *plan)
{
	return plan->opts.stack_size / WATCH_STACK_CHUNK + 1;
}
