/*
 * One embedded BPF object, from loading to closing.
 *
 * In CMake, `add_bpf_program(trace_watch trace/watch/watch.bpf.c)` compiles a source that includes
 * "bpf/program.bpf.h", and gives the target `const struct bpf_image watch_bpf_image`.
 *
 *	bpf_tracer_open(&watch_bpf_image, &tracer);
 *	bpf_tracer_size_map(tracer, "rows", count);	and other choices
 *	bpf_tracer_load(tracer, &opts);
 *	bpf_tracer_update(tracer, "rows", &index, &row);
 *	bpf_tracer_attach(tracer);			tracepoints; for probes see bpf/probes.h
 *	run_release(&run);
 *	while (run_wait(&run, bpf_ring_descriptor(tracer), 50))
 *		bpf_ring_drain(tracer, &reader);
 *	bpf_tracer_detach(tracer);
 *	bpf_ring_drain(tracer, &reader);
 *	bpf_tracer_close(tracer);
 *
 * A refusal for lack of permission names its cause and cure. One by the verifier gives the verifier's reason;
 * with DWARVES_BPF_LOG=1 in the environment, libbpf prints the whole log. Use a tracer from one thread.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "bpf/shared.h"

struct bpf_image {
	const char *name;
	const unsigned char *start, *end; /* equal if the build had no clang */
};

struct bpf_tracer;
struct bpf_object;

/* Needs no privilege. If the build had no clang, the error says so. */
struct dwarves_error *bpf_tracer_open(const struct bpf_image *image, struct bpf_tracer **out);

/* The same, with a file of BTF that stands for the kernel's in relocations. @types must last until loading.
 */
struct dwarves_error *bpf_tracer_open_with_types(const struct bpf_image *image, const char *types,
						 struct bpf_tracer **out);

/* Detaches too. Accepts NULL. */
void bpf_tracer_close(struct bpf_tracer *tracer);

/* For whatever else libbpf can do. */
struct bpf_object *bpf_tracer_object(struct bpf_tracer *tracer);

/* ---- Before loading ---- */

/* The value of the program's SETTINGS(). The verifier knows it, and drops the code that it turns off. */
struct dwarves_error *bpf_tracer_set_settings(struct bpf_tracer *tracer, const void *settings, size_t size);

struct dwarves_error *bpf_tracer_size_map(struct bpf_tracer *tracer, const char *map, uint32_t entries);

/* Neither load nor attach the program whose function has this name. */
struct dwarves_error *bpf_tracer_omit(struct bpf_tracer *tracer, const char *program);

struct bpf_load_opts {
	size_t ring_size; /* bytes, rounded up to a power of two and to a page; 0 for 16 MiB */
	/* The reader is woken when this many bytes wait, and must otherwise come by itself. 0: at once. */
	size_t wake_size;

	/* Whom is_followed() accepts in the program. With a @pid of 0, everybody but ourselves. */
	pid_t pid;	       /* a process, with all its threads */
	bool follows_children; /* and those that it starts from now on */
	bool starts_at_exec;   /* nothing until its next execve() has succeeded: for a held command */
};

/* Create the maps, and load all programs but those of PROBE_PROGRAMS(), which are loaded when attached. */
struct dwarves_error *bpf_tracer_load(struct bpf_tracer *tracer, const struct bpf_load_opts *opts);

/* ---- After loading ---- */

/* For bpf_map_lookup_elem() and the like; -1 if there is no such map. */
int bpf_tracer_map(const struct bpf_tracer *tracer, const char *map);

struct dwarves_error *bpf_tracer_update(struct bpf_tracer *tracer, const char *map, const void *key,
					const void *value);

/* Attach each program whose section names its place, such as "tp_btf/sys_enter", in the source's order. */
struct dwarves_error *bpf_tracer_attach(struct bpf_tracer *tracer);

/* Run a "perf_event" or "tracepoint" program on an event, and enable it. The tracer takes @event. */
struct dwarves_error *bpf_tracer_attach_event(struct bpf_tracer *tracer, const char *program, int event,
					      uint64_t cookie);

/*
 * Make is_followed() false and the probes silent, at once. Detaching can take a minute on a kernel without
 * kprobe.multi, so a reader may want to stop, drain and report first.
 */
void bpf_tracer_stop(struct bpf_tracer *tracer);

/* Stop, and remove every link, probe and event. The error names what could not be removed. */
struct dwarves_error *bpf_tracer_detach(struct bpf_tracer *tracer);

struct bpf_losses {
	uint64_t records; /* found the ring full */
	/*
	 * Hits for which the program did not run: it was running already on that CPU, or too many returns
	 * were pending. They may be of any process. Kernels before 6.7 do not count all of them.
	 */
	uint64_t missed;
	uint64_t tasks; /* children that could not be followed, since their table was full */
};

/* So far; after bpf_tracer_stop(), in all. */
struct bpf_losses bpf_tracer_losses(struct bpf_tracer *tracer);

/* ---- The machine that we run on ---- */

/* Where the register with a DWARF @number lies in a probe's context, for probe_register(); or -1. */
int bpf_register_offset(unsigned number);
