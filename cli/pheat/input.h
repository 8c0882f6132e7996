/* The profile that a subcommand reads, and the options that all of them have for it. */
#pragma once

#include "command.h"
#include "process/profile.h"

/* Start with a zeroed one. */
struct input {
	const char *path;
	struct search_paths paths;
	const char *event_name;
	bool is_json;

	bool needs_no_binaries; /* so those that are missing are not worth a remark */
	bool needs_debug_info;

	struct profile *profile;
};

/* -i, --symfs, --buildid_dir, -k, --kallsyms, -e and --json. A child whose input is a struct input. */
extern const struct argp input_argp;

/* These exit on failure. */
void input_open(struct input *input);

/* The next sample, of the event that -e names or else of any; NULL at the end. */
const struct sample *input_next(struct input *input);

/* Whether @binary was found, and its debug info too. */
bool has_debug_info(struct binary *binary);

/* After the last sample and before report_end(): tell of damage, losses and binaries that are missing. */
void input_tell_problems(struct input *input);

void input_close(struct input *input);

/* Whether -e lets @event in. "cycles" stands for "cycles:u" too. */
bool input_takes_event(const struct input *input, const struct perf_event *event);
