#include "process/recording.h"

#include <limits.h>
#include <unistd.h>

#include "base/hash.h"
#include "perf/decode.h"
#include "perf/procfs.h"
#include "process/elf_file.h"
#include "process/insides.h"

/* The process may have another root, or be gone. A file with another inode is not the one that it mapped. */
static struct dwarves_error *read_build_id(const struct perf_record *record, struct build_id *id)
{
	const struct perf_mmap *mmap = &record->mmap;
	char rooted[PATH_MAX + 32], program[32];
	const char *const paths[] = { mmap->path, rooted, program };

	snprintf(rooted, sizeof(rooted), "/proc/%d/root%s", record->pid, mmap->path);
	snprintf(program, sizeof(program), "/proc/%d/exe", record->pid);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (is_file_of_inode(paths[i], mmap->inode))
			return build_id_of_file(paths[i], id);
	return NULL;
}

static struct dwarves_error *find_build_id(struct recording *recording, const struct perf_record *record,
					   const struct build_id **out)
{
	const struct perf_mmap *mmap = &record->mmap;
	const uint64_t file[] = { mmap->major, mmap->minor, mmap->inode, mmap->generation };
	uint64_t key = XXH3_64bits_withSeed(mmap->path, strlen(mmap->path), XXH3_64bits(file, sizeof(file)));

	*out = map_get(&recording->ids_by_file, key);
	if (*out)
		return NULL;

	struct build_id *id = arena_copy(&recording->arena, &mmap->build_id, sizeof(*id));

	*out = id;
	if (!id || !map_put(&recording->ids_by_file, key, id))
		return error_no_memory();
	/* The vDSO of a 32-bit task is another. */
	if (strcmp(mmap->path, "[vdso]") == 0 && (mmap->start > UINT32_MAX || sizeof(long) == 4))
		*id = running_vdso_build_id();
	return mmap->path[0] == '/' && mmap->inode ? read_build_id(record, id) : NULL;
}

/*
 * List the binary of a mapping, whose own build ID is then cleared. The list has one ID for each path, so a
 * program that was rebuilt meanwhile keeps its ID in the mapping.
 */
static struct dwarves_error *list_binary(struct recording *recording, struct perf_record *record)
{
	struct perf_mmap *mmap = &record->mmap;
	const struct build_id *id = NULL;
	struct dwarves_error *error = mmap->is_executable ? find_build_id(recording, record, &id) : NULL;

	if (error || !id || !id->size)
		return error;

	uint64_t key = XXH3_64bits(mmap->path, strlen(mmap->path));
	const struct build_id *listed = map_get(&recording->ids_by_path, key);
	bool is_kernel = strncmp(mmap->path, KERNEL_NAME, strlen(KERNEL_NAME)) == 0;
	const struct listed_binary binary = { .path = is_kernel ? KERNEL_NAME : mmap->path,
					      .build_id = *id,
					      .mode = mmap->mode };

	mmap->build_id = listed && !build_ids_are_equal(listed, id) ? *id : (struct build_id){ 0 };
	if (listed)
		return NULL;
	writer_list_binary(&recording->writer, &binary);
	return map_put(&recording->ids_by_path, key, id) ? NULL : error_no_memory();
}

static struct dwarves_error *put_described(void *context, const struct perf_record *described)
{
	struct recording *recording = context;
	struct perf_record record = *described;
	struct dwarves_error *error =
		record.type == PERF_RECORD_MMAP2 ? list_binary(recording, &record) : NULL;

	if (record.type == PERF_RECORD_MMAP2 && record.mmap.mode == MODE_KERNEL && !record.mmap.start)
		recording->is_kernel_hidden = true;
	writer_put(&recording->writer, &record);
	return error;
}

static struct dwarves_error *put_raw(void *context, const struct raw_record *raw,
				     const struct perf_event *event)
{
	struct recording *recording = context;
	struct dwarves_error *error = NULL;
	struct perf_record record;

	recording->samples += raw->type == PERF_RECORD_SAMPLE;
	recording->throttles += raw->type == PERF_RECORD_THROTTLE;
	if (raw->type != PERF_RECORD_SAMPLE && record_is_decoded(raw->type) &&
	    record_decode(raw, event, &record)) {
		if (record.type == PERF_RECORD_LOST || record.type == PERF_RECORD_LOST_SAMPLES)
			recording->lost += record.lost;
		if (record.type == PERF_RECORD_MMAP2)
			error = list_binary(recording, &record);
		if (record.type == PERF_RECORD_MMAP2 && record.mmap.build_id.size) {
			writer_put(&recording->writer, &record);
			return error;
		}
	}
	writer_put_raw(&recording->writer, raw->whole);
	return error;
}

static void read_cpu_name(struct recording *recording)
{
	FILE *stream = fopen("/proc/cpuinfo", "re");
	char *line = recording->cpu;

	while (stream && !recording->header.cpu && fgets(line, sizeof(recording->cpu), stream)) {
		line[strcspn(line, "\n")] = '\0';
		if (strncmp(line, "model name", strlen("model name")) == 0 && strstr(line, ": "))
			recording->header.cpu = strstr(line, ": ") + strlen(": ");
	}
	if (stream)
		fclose(stream);
}

static bool describe_machine(struct recording *recording, char *const *argv)
{
	struct perf_header *header = &recording->header;
	const struct out *tracing_data = &recording->sampling->tracing_data;

	if (uname(&recording->host) == 0) {
		header->host = recording->host.nodename;
		header->kernel_release = recording->host.release;
		header->arch = recording->host.machine;
	}
	read_cpu_name(recording);
	header->recorder_version = dwarves_release();
	header->cpu_count = sysconf(_SC_NPROCESSORS_ONLN);
	header->cacheline_size = running_cacheline_size();
	header->tracing_data = (struct span){ (const uint8_t *)tracing_data->text, tracing_data->length };
	for (; *argv; argv++)
		if (!vector_push(&header->command, *argv))
			return false;
	return true;
}

struct dwarves_error *recording_start(struct recording *recording, const char *path,
				      const struct sampling *sampling, const struct session_target *target,
				      char *const *argv)
{
	*recording = (struct recording){ .sampling = sampling };

	bool has_memory = describe_machine(recording, argv);
	struct dwarves_error *error =
		writer_start(&recording->writer, path, sampling->session, &recording->header);

	if (!error && !has_memory)
		error = error_no_memory();
	error = error ?: sampling_start(sampling, target, put_described, recording);
	return error ? recording_finish(recording, error) : NULL;
}

struct dwarves_error *recording_drain(struct recording *recording)
{
	return session_drain(recording->sampling->session, put_raw, recording)
		       ?: writer_end_round(&recording->writer);
}

struct dwarves_error *recording_finish(struct recording *recording, struct dwarves_error *error)
{
	session_disable(recording->sampling->session);
	error = error ?: recording_drain(recording);
	recording->size = recording->writer.file.size;
	if (error)
		writer_discard(&recording->writer);
	else
		error = writer_finish(&recording->writer);
	vector_free(&recording->header.command);
	map_free(&recording->ids_by_path);
	map_free(&recording->ids_by_file);
	arena_free(&recording->arena);
	return error;
}
