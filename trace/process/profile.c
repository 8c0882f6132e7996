#include "process/profile.h"

#include <elf.h>

#include "process/ranges.h"

bool sample_registers(const struct sample *sample, struct registers *out)
{
	return registers_decode(sample_register_dump(sample), sample->machine,
				sample->recorded->is_big_endian, out);
}

struct dwarves_error *sample_locate(struct system *system, const struct perf_sample *recorded,
				    unsigned machine, struct sample *out)
{
	enum cpu_mode mode = recorded->mode;
	struct task *task = NULL;
	struct dwarves_error *error = system_task(system, recorded->pid, recorded->tid, &task);

	if (error)
		return error;
	*out = (struct sample){ .recorded = recorded,
				.system = system,
				.task = task,
				.space = task->space,
				.code = { .runtime_address = recorded->ip, .address = recorded->ip },
				.machine = machine };
	if (mode == MODE_KERNEL || mode == MODE_UNKNOWN)
		error = system_locate(system, mode == MODE_KERNEL ? NULL : task->space, recorded->ip,
				      &out->code);
	/* With skid, a sample may have the user's mode and the kernel's ip. Then one of them is wrong. */
	else if (mode == MODE_USER)
		error = system_locate_in(system, ranges_mapping_at(task->space->ranges, recorded->ip),
					 recorded->ip, &out->code);
	if (out->code.binary) {
		out->code.binary->samples++;
		out->machine = machine ?: out->code.binary->machine;
	}
	return error;
}

struct dwarves_error *profile_open(const char *path, const struct search_paths *paths, struct profile **out)
{
	struct profile *profile = calloc(1, sizeof(*profile));

	if (!profile)
		return error_no_memory();

	struct dwarves_error *error =
		perf_file_open(path, &profile->file) ?: system_new(paths, &profile->system);

	if (error) {
		profile_close(profile);
		return error;
	}
	profile->header = perf_file_header(profile->file);
	*out = profile;
	return NULL;
}

void profile_close(struct profile *profile)
{
	if (!profile)
		return;
	system_free(profile->system);
	perf_file_close(profile->file);
	free(profile);
}

static struct dwarves_error *learn_from_header(struct profile *profile, const struct perf_header *header)
{
	struct dwarves_error *error = NULL;

	profile->known_machine = header->machine;
	profile->known_release = header->kernel_release;
	system_describe_machine(profile->system, header->machine, header->kernel_release);
	while (!error && profile->binaries_known < header->binaries.count) {
		const struct listed_binary *listed = &header->binaries.items[profile->binaries_known++];

		error = system_list_binary(profile->system, listed->path, listed->mode, &listed->build_id);
	}
	return error;
}

struct dwarves_error *profile_next_record(struct profile *profile, const struct perf_record **out)
{
	const struct perf_header *header = profile->header;
	struct dwarves_error *error = perf_file_next(profile->file, out);
	bool is_sample = !error && *out && (*out)->type == PERF_RECORD_SAMPLE;

	if (!error &&
	    (profile->binaries_known < header->binaries.count ||
	     profile->known_release != header->kernel_release || profile->known_machine != header->machine))
		error = learn_from_header(profile, header);
	return error || !*out || is_sample ? error : system_apply(profile->system, *out);
}

struct dwarves_error *profile_next(struct profile *profile, const struct sample **out)
{
	const struct perf_record *record;
	struct dwarves_error *error;

	*out = NULL;
	do
		error = profile_next_record(profile, &record);
	while (!error && record && record->type != PERF_RECORD_SAMPLE);
	if (error || !record)
		return error;
	error = sample_locate(profile->system, &record->sample, profile->header->machine, &profile->sample);
	*out = error ? NULL : &profile->sample;
	return error;
}

unsigned profile_cacheline_size(const struct profile *profile)
{
	const struct perf_header *header = perf_file_header(profile->file);

	if (header->cacheline_size)
		return header->cacheline_size;
	if (header->machine == EM_S390)
		return 256;
	return header->machine == EM_PPC64 ? 128 : 64;
}

bool profile_has_data_mappings(const struct profile *profile)
{
	const struct perf_header *header = perf_file_header(profile->file);

	for (size_t i = 0; i < header->events.count; i++)
		if (header->events.items[i]->attr.mmap_data)
			return true;
	return false;
}
