/* Reading the records that a program wrote with ring_write() or ring_submit(), in the order of writing. */
#pragma once

#include "bpf/tracer.h"

struct bpf_ring_reader {
	/*
	 * @record starts with its struct ring_header, is aligned to 8 bytes, and lasts until the return.
	 * False ends the drain; the record counts as read.
	 */
	bool (*record)(void *context, const void *record, size_t size);
	/* @count records were lost at this point. May be NULL. The counts add up to bpf_losses.records. */
	void (*lost)(void *context, uint64_t count);
	void *context;
};

/* Readable while records wait, but see bpf_load_opts.wake_size. */
int bpf_ring_descriptor(const struct bpf_tracer *tracer);

/*
 * Hand over the records that wait, but not those that arrive meanwhile, so that a busy writer cannot keep the
 * caller from its signals. Returns their number.
 */
size_t bpf_ring_drain(struct bpf_tracer *tracer, const struct bpf_ring_reader *reader);
