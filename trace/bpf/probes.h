/*
 * Attaching the handler of PROBE_PROGRAMS() to many kprobes or uprobes. Each site gets the first method that
 * the kernel has and that takes it; the handler cannot tell which.
 *
 * Only shared events can outlive us, after a SIGKILL. Each bpf_probes_attach() first deletes those of
 * tracers that are gone.
 */
#pragma once

#include "bpf/tracer.h"

enum probe_method {
	PROBE_SESSION = 1 << 0, /* kprobe.session: one link for entries and returns; Linux 6.10 */
	PROBE_MULTI = 1 << 1,	/* kprobe.multi, with CONFIG_FPROBE; uprobe.multi, Linux 6.6 */
	PROBE_SHARED = 1 << 2,	/* a few events in tracefs, each with many sites */
	PROBE_SINGLE = 1 << 3,	/* perf_event_open() for each site */
};

struct bpf_site {
	/*
	 * In the kernel: @offset bytes after @symbol, which is "NAME" or "MODULE:NAME". "_text" reaches
	 * static functions whose name is not unique. In a file: @offset is a file offset, and @symbol is not
	 * used.
	 */
	const char *symbol;
	uint64_t offset;
	uint64_t address;   /* in the running kernel, if the caller knows it: saves reading /proc/kallsyms */
	uint64_t semaphore; /* the file offset of an SDT probe's counter, or 0 */
	uint64_t cookie;    /* what the handler is given */
	bool on_hit;	    /* run the handler when the instruction is reached */
	bool on_return;	    /* and when the function returns that starts here */
	/* It may lie inside a function, or the handler reads registers other than those of the arguments. */
	bool is_inside;

	/* Results */
	enum probe_method method; /* 0 if it was not attached */
	int refusal;		  /* then the kernel's errno value; ECANCELED if it was never tried */
};

struct bpf_probes_opts {
	const char *path; /* of a program or library; NULL for the kernel */
	/* Those of enum probe_method that may be used; 0 for all. DWARVES_BPF_ATTACH=shared,single narrows
	 * it. */
	unsigned methods;
	/* Of uprobes: let the handler call bpf_copy_from_user(). Ask bpf_uprobes_may_sleep() first. */
	bool may_sleep;
	/* Told how many sites are done. False gives up on the rest, without an error. May be NULL. */
	bool (*progress)(void *context, size_t done, size_t count);
	void *context;
};

/*
 * Attach to @sites, no two of which are at one place. A site that the kernel refuses is only marked so; it is
 * an error if that happens to all. The handler first runs when all are attached. A later call may
 * add those of another file.
 *
 * Uprobes are limited to bpf_load_opts.pid where the method can. The handler still has to ask is_followed().
 */
struct dwarves_error *bpf_probes_attach(struct bpf_tracer *tracer, struct bpf_site *sites, size_t count,
					const struct bpf_probes_opts *opts);

/* Whether the handler of a uprobe can wait for a page to be read in, as from Linux 6.0 on. */
bool bpf_uprobes_may_sleep(void);

/* "kprobe.session", "uprobe.multi", "shared events" or "perf_event_open". */
const char *bpf_method_name(enum probe_method method, bool is_kernel);

/* What a bpf_site.refusal means, such as "it is not at the start of an instruction". */
const char *bpf_refusal_text(int refusal);

/* Delete the shared events of tracers that were killed, and return how many there were. */
size_t bpf_probes_sweep(void);
