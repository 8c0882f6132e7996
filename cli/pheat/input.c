#include "input.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/process.h"

enum {
	KEY_SYMFS = 0x200,
	KEY_BUILDID_DIR,
	KEY_KALLSYMS,
	KEY_JSON,
	MOST_NAMED_BINARIES = 8,
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct input *input = state->input;

	switch (key) {
	case 'i':
		input->path = argument;
		return 0;
	case 'e':
		input->event_name = argument;
		return 0;
	case 'k':
		input->paths.vmlinux = argument;
		return 0;
	case KEY_SYMFS:
		input->paths.symfs = argument;
		return 0;
	case KEY_BUILDID_DIR:
		input->paths.cache = argument;
		return 0;
	case KEY_KALLSYMS:
		input->paths.kallsyms = argument;
		return 0;
	case KEY_JSON:
		input->is_json = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp input_argp = {
	.options =
		(const struct argp_option[]){
			{ "input", 'i', "FILE", 0, "Read FILE, not perf.data; - is standard input" },
			{ "event", 'e', "NAME", 0, "Take only the samples of this event" },
			{ "symfs", KEY_SYMFS, "DIR", 0, "Seek binaries under DIR, as if it were the root" },
			{ "buildid_dir", KEY_BUILDID_DIR, "DIR", 0,
			  "Seek binaries by build ID in DIR, not in ~/.debug" },
			{ "vmlinux", 'k', "FILE", 0, "The recorded kernel, with its debug info" },
			{ "kallsyms", KEY_KALLSYMS, "FILE", 0, "The recorded kernel's /proc/kallsyms" },
			{ "json", KEY_JSON, NULL, 0, "Print JSON" },
			{ 0 },
		},
	.parser = parse_option,
};

/* A search passes over what is not there, but a path that the user gave is meant to be. */
static void require_path(const char *path)
{
	struct stat status;

	if (path && stat(path, &status) != 0)
		give_up(error_in_file(error_from_errno(errno), path));
}

void input_open(struct input *input)
{
	require_path(input->paths.symfs);
	require_path(input->paths.cache);
	require_path(input->paths.vmlinux);
	require_path(input->paths.kallsyms);
	raise_descriptor_limit();
	input->path = input->path ?: "perf.data";
	exit_on(profile_open(input->path, &input->paths, &input->profile));
}

bool input_takes_event(const struct input *input, const struct perf_event *event)
{
	if (!input->event_name)
		return true;

	size_t length = strlen(input->event_name);

	if (strncmp(event->name, input->event_name, length) != 0)
		return false;

	const char *rest = event->name + length;

	return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "ukhIGHpPSDWeb")]);
}

static void require_event(const struct input *input)
{
	const struct perf_header *header = perf_file_header(input->profile->file);
	struct out names = { 0 };

	for (size_t i = 0; i < header->events.count; i++) {
		if (input_takes_event(input, header->events.items[i])) {
			out_discard(&names);
			return;
		}
		out_format(&names, "%s%s", i ? ", " : "", header->events.items[i]->name);
	}
	give_up(error_in_file(error_with_code(DWARVES_ERROR_NOT_FOUND, "has no event '%s', only %s",
					      input->event_name, require_text(&names)),
			      input->path));
}

const struct sample *input_next(struct input *input)
{
	for (;;) {
		const struct sample *sample;

		exit_on(profile_next(input->profile, &sample));
		if (!sample && input->event_name)
			require_event(input);
		if (!sample || input_takes_event(input, sample->recorded->event))
			return sample;
	}
}

static void tell_of_losses(const struct input *input)
{
	const struct perf_totals *totals = perf_file_totals(input->profile->file);

	if (totals->lost_records || totals->lost_samples)
		remark("%s: the kernel lost %" PRIu64 " records and %" PRIu64
		       " samples while it was recorded",
		       input->path, totals->lost_records, totals->lost_samples);
	if (totals->throttles)
		remark("%s: the kernel throttled sampling %" PRIu64 " times", input->path, totals->throttles);
	if (totals->late_records)
		remark("%s: %" PRIu64
		       " records are out of order, so some samples may have the wrong mapping or command",
		       input->path, totals->late_records);
	if (totals->orphan_samples)
		remark("%s: %" PRIu64 " samples could not be read", input->path, totals->orphan_samples);
	if (totals->auxtrace_bytes)
		remark("%s: %" PRIu64 " bytes of hardware trace are not decoded: `perf inject --itrace` "
		       "makes samples of them",
		       input->path, totals->auxtrace_bytes);
}

static int most_samples_first(const void *left, const void *right)
{
	const struct binary *a = *(const struct binary *const *)left,
			    *b = *(const struct binary *const *)right;

	return COMPARE(b->samples, a->samples) ?: COMPARE(a->index, b->index);
}

static void tell_of_binary(const struct binary *binary)
{
	char id[BUILD_ID_TEXT_SIZE];
	const char *name = binary->kind == BINARY_USER ? binary->path : binary->name;

	if (binary->problem)
		remark("%s (%" PRIu64 " samples%s%s): %s", name, binary->samples,
		       binary->build_id.size ? ", build ID " : "", build_id_text(&binary->build_id, id),
		       binary->problem);
	else
		remark("%s (%" PRIu64 " samples): no build ID was recorded, so %s is taken on trust", name,
		       binary->samples, binary->found_path);
}

static void tell_of_binaries(const struct input *input)
{
	VECTOR(const struct binary *) doubtful = { 0 };
	const struct binary *binary;
	bool is_any_missing = false;

	for (size_t i = 0; (binary = system_binary(input->profile->system, i)); i++) {
		if (binary->samples && (binary->problem || binary->is_unverified)) {
			require_memory(vector_push(&doubtful, binary));
			is_any_missing |= !binary->found_path;
		}
	}
	vector_sort(&doubtful, most_samples_first);
	for (size_t i = 0; i < doubtful.count && i < MOST_NAMED_BINARIES; i++)
		tell_of_binary(doubtful.items[i]);
	if (doubtful.count > MOST_NAMED_BINARIES)
		remark("`pheat info` names %zu more binaries that are missing or unchecked",
		       doubtful.count - MOST_NAMED_BINARIES);
	if (is_any_missing)
		remark("to supply binaries, use --symfs, --vmlinux, `pheat archive` or DEBUGINFOD_URLS");
	vector_free(&doubtful);
}

bool has_debug_info(struct binary *binary)
{
	bool has_dwarf = false;

	if (binary->found_path)
		exit_on(binary_has_dwarf(binary, &has_dwarf));
	return has_dwarf;
}

/* The summary counts all such samples. This names the binaries that have a hundredth of the profile. */
static void tell_of_missing_debug_info(const struct input *input)
{
	uint64_t least = perf_file_totals(input->profile->file)->samples / 100;
	struct binary *binary;

	for (size_t i = 0; (binary = system_binary(input->profile->system, i)); i++)
		if (binary->samples > least && binary->found_path && binary->kind != BINARY_VDSO &&
		    !has_debug_info(binary))
			remark("%s (%" PRIu64
			       " samples) has no debug info: build it with -g, or install its debug package",
			       binary->found_path, binary->samples);
}

void input_tell_problems(struct input *input)
{
	const struct dwarves_error *damage;

	for (size_t i = 0; (damage = perf_file_damage(input->profile->file, i)); i++)
		complain("%s", dwarves_error_message(damage));
	tell_of_losses(input);
	if (!input->needs_no_binaries)
		tell_of_binaries(input);
	if (input->needs_debug_info)
		tell_of_missing_debug_info(input);
}

void input_close(struct input *input)
{
	profile_close(input->profile);
	input->profile = NULL;
}
