/* What the fixed and the generated parts of ctracer.ko know of each other. */
#pragma once

#undef pr_fmt
#define pr_fmt(format) "ctracer: " format

#include <linux/kernel.h>
#include <linux/types.h>

#include "ctracer_log.h"

/* ---- Generated: ctracer_methods.c ---- */

/* The kernel, or one of its modules. */
struct ctracer_image {
	const char *module; /* NULL for the kernel */
	const char *build_id;
	unsigned int build_id_size;
};

/* A name cannot tell static functions apart, so a probe goes by its distance from a name that is unique. */
struct ctracer_method {
	const char *anchor;
	unsigned int offset;
	unsigned int argument; /* where the pointer is, for regs_get_kernel_argument() */
};

extern const struct ctracer_image ctracer_images[];
extern const struct ctracer_method ctracer_methods[];
extern const unsigned int ctracer_image_count, ctracer_method_count;
extern const u64 ctracer_layout;

/* ---- Generated: ctracer_collector.c ---- */

struct ctracer_source {
	unsigned long object;
	bool faulted;
};

extern const unsigned int ctracer_state_size;

/* Fill in the mini struct at @state, which is zeroed. */
void ctracer_collect(struct ctracer_source *source, void *state);

/* ---- ctracer_reducers.c: each reads at @offset bytes into the object, and sets `faulted` if it cannot ----
 */

u64 ctracer_integer(struct ctracer_source *source, unsigned long offset, unsigned int size);
u64 ctracer_big_endian(struct ctracer_source *source, unsigned long offset, unsigned int size);
u64 ctracer_bits(struct ctracer_source *source, unsigned long offset, unsigned int first, unsigned int width);
bool ctracer_is_locked(struct ctracer_source *source, unsigned long offset);
int ctracer_list_length(struct ctracer_source *source, unsigned long offset);
int ctracer_hlist_length(struct ctracer_source *source, unsigned long offset);

/* ---- ctracer_relay.c ---- */

int ctracer_relay_open(void);
void ctracer_relay_close(void);

/* With interrupts off: room for one zeroed record, to be committed; or NULL, which counts as a drop. */
struct ctracer_record *ctracer_reserve(void);
void ctracer_commit(void);

/* ---- ctracer_probes.c ---- */

void ctracer_get_status(unsigned int probe, struct ctracer_probe_status *status);
