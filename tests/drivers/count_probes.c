/*
 * count_probes [-x FILE] [-r RING_BYTES] [-p PID] [-s] [-f] [-n] SITE... [-- COMMAND...]
 *
 * Attach to entries and returns, and print for each SITE its method, its hits and returns, and the sums of
 * their first arguments and results. A SITE is SYMBOL[+OFFSET], or with -x an offset. -s: read the ring only
 * at the end. -f: load a faulty program. -n: attach to nothing, and only run the command.
 */
#include "count_probes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bpf/probes.h"
#include "bpf/ring.h"
#include "process/run.h"

#define MOST_SITES 4096

#ifdef __aarch64__
enum {
	FIRST_ARGUMENT = 0
};
#else
enum {
	FIRST_ARGUMENT = 5
};
#endif

extern const struct bpf_image count_probes_bpf_image;

static struct bpf_site sites[MOST_SITES];
static uint64_t counts[MOST_SITES][2], sums[MOST_SITES][2], told_lost;
static struct run run;
static struct bpf_tracer *tracer;

static void require(struct dwarves_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "count_probes: %s\n", dwarves_error_message(error));
	error_free(error);
	bpf_tracer_close(tracer);
	exit(run_finish(&run) ?: 1);
}

static bool count(void *context, const void *bytes, size_t size)
{
	const struct count_record *record = bytes;

	(void)context;
	if (size != sizeof(*record) || record->cookie >= MOST_SITES)
		abort();
	counts[record->cookie][record->header.kind]++;
	sums[record->cookie][record->header.kind] += record->value;
	return true;
}

static void count_lost(void *context, uint64_t lost)
{
	(void)context;
	told_lost += lost;
}

static size_t parse_sites(char **words, bool is_kernel)
{
	size_t found = 0;

	for (; words[found] && strcmp(words[found], "--") != 0 && found < MOST_SITES; found++) {
		char *offset = words[found];
		const char *symbol = is_kernel ? strsep(&offset, "+") : NULL;

		sites[found] = (struct bpf_site){ .symbol = symbol,
						  .offset = offset ? strtoull(offset, NULL, 0) : 0,
						  .cookie = found,
						  .on_hit = true,
						  .on_return = true };
	}
	return found;
}

int main(int argc, char **argv)
{
	struct count_settings settings = { .register_offsets = { bpf_register_offset(FIRST_ARGUMENT),
								 bpf_register_offset(0) } };
	const struct bpf_ring_reader reader = { .record = count, .lost = count_lost };
	struct bpf_load_opts load = { .ring_size = 1 << 20 };
	struct bpf_probes_opts probes = { 0 };
	bool is_slow = false, only_runs = false;

	for (int key; (key = getopt(argc, argv, "+x:r:p:sfn")) != -1;) {
		probes.path = key == 'x' ? optarg : probes.path;
		load.ring_size = key == 'r' ? strtoul(optarg, NULL, 0) : load.ring_size;
		load.pid = key == 'p' ? (pid_t)strtol(optarg, NULL, 0) : load.pid;
		is_slow |= key == 's';
		only_runs |= key == 'n';
		settings.is_faulty |= key == 'f';
	}

	size_t site_count = only_runs ? 0 : parse_sites(argv + optind, !probes.path);
	char **command = argv + optind + site_count;

	require(run_begin(&run));
	if (*command)
		require(run_hold_command(&run, command + !only_runs));
	else if (load.pid)
		require(run_watch_process(&run, load.pid));
	if (only_runs) {
		require(run_release(&run));
		while (run_wait(&run, -1, -1))
			continue;
		return run_finish(&run);
	}
	load.pid = run.pid;
	load.follows_children = load.starts_at_exec = run.is_command;
	require(bpf_tracer_open(&count_probes_bpf_image, &tracer));
	require(bpf_tracer_set_settings(tracer, &settings, sizeof(settings)));
	require(bpf_tracer_load(tracer, &load));
	require(bpf_probes_attach(tracer, sites, site_count, &probes));
	fputs("attached\n", stderr);
	require(run_release(&run));
	while (run_wait(&run, is_slow ? -1 : bpf_ring_descriptor(tracer), -1))
		if (!is_slow)
			bpf_ring_drain(tracer, &reader);
	require(bpf_tracer_detach(tracer));
	bpf_ring_drain(tracer, &reader);
	for (size_t i = 0; i < site_count; i++)
		printf("%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\n",
		       sites[i].method ? bpf_method_name(sites[i].method, !probes.path)
				       : bpf_refusal_text(sites[i].refusal),
		       counts[i][0], counts[i][1], sums[i][0], sums[i][1]);

	struct bpf_losses losses = bpf_tracer_losses(tracer);

	printf("lost\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\n", losses.records, told_lost,
	       losses.missed, losses.tasks);
	bpf_tracer_close(tracer);
	return run_finish(&run);
}
