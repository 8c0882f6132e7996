/* Names for the addresses in hits: call chains, and symbols of the kernel. */
#pragma once

#include "watch/hit.h"

struct watch_names;

struct watch_frame {
	uint64_t address;
	const char *symbol; /* NULL if there is none */
	uint64_t offset;    /* from it */
	const char *object; /* a path, "[kernel.kallsyms]" or "[MODULE]"; NULL if it lies in none */
};

struct watch_chain {
	const struct watch_frame *frames; /* the innermost first */
	size_t count;
	bool is_cut; /* there are outer frames */
};

/* Nothing is read until it is needed. */
struct dwarves_error *watch_names_new(struct watch_names **out);
/* Accepts NULL. */
void watch_names_free(struct watch_names *names);

/*
 * For chains: from now on, have the kernel tell what the tasks of @scope map. A command may be gone before
 * its hits are read, and its /proc with it.
 */
struct dwarves_error *watch_names_follow(struct watch_names *names, const struct bpf_load_opts *scope);

/*
 * Take in what the kernel has told up to @time, before which no hit is still to come. Call it a few times a
 * second, or the kernel's buffers overflow; watch_names_lost() counts what they then drop.
 */
struct dwarves_error *watch_names_advance(struct watch_names *names, uint64_t time);
uint64_t watch_names_lost(const struct watch_names *names);

/* At most @most frames. @chain lasts until the next call. */
struct dwarves_error *watch_names_chain(struct watch_names *names, const struct watch_hit *hit, size_t most,
					struct watch_chain *chain);

struct dwarves_error *watch_names_kernel_symbol(struct watch_names *names, uint64_t address,
						struct watch_frame *frame);
