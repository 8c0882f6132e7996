#include "syscall/live/viewers.h"

#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "perf/procfs.h"

enum {
	PTY_MAJOR = 136,
	LONGEST_PIPELINE = 8,
};

struct search {
	struct stat output;
	id_list *viewers;
	int32_t process;
};

static bool is_terminal(const struct stat *file)
{
	return S_ISCHR(file->st_mode) && major(file->st_rdev) == PTY_MAJOR;
}

/* The number after @label in /proc/PID/fdinfo/N, or -1. */
static long descriptor_info(int32_t process, int32_t descriptor, const char *label, int base)
{
	char path[64], line[128];
	long number = -1;

	snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", process, descriptor);

	FILE *info = fopen(path, "re");

	while (info && number < 0 && fgets(line, sizeof(line), info))
		if (strncmp(line, label, strlen(label)) == 0)
			number = strtol(line + strlen(label), NULL, base);
	if (info)
		fclose(info);
	return number;
}

/* By the link's text. stat() would wait for the server of any remote file that somebody has open. */
static bool is_other_end(const struct search *search, int32_t descriptor)
{
	char path[64], target[64] = "", pipe[32];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", search->process, descriptor);
	if (readlink(path, target, sizeof(target) - 1) < 0)
		return false;
	if (is_terminal(&search->output))
		return strstr(target, "/ptmx") &&
		       descriptor_info(search->process, descriptor, "tty-index:", 10) ==
			       minor(search->output.st_rdev);
	snprintf(pipe, sizeof(pipe), "pipe:[%llu]", (unsigned long long)search->output.st_ino);
	return strcmp(target, pipe) == 0 &&
	       (descriptor_info(search->process, descriptor, "flags:", 8) & O_ACCMODE) == O_RDONLY;
}

static struct dwarves_error *try_descriptor(void *context, int32_t descriptor)
{
	const struct search *search = context;

	for (size_t i = 0; i < search->viewers->count; i++)
		if (search->viewers->items[i] == (uint32_t)search->process)
			return NULL;
	if (is_other_end(search, descriptor) && !vector_push(search->viewers, search->process))
		return error_no_memory();
	return NULL;
}

/* Processes come and go, and not all are ours to look at. */
static struct dwarves_error *only_lack_of_memory(struct dwarves_error *error)
{
	if (error && dwarves_error_code(error) == DWARVES_ERROR_NO_MEMORY)
		return error;
	error_free(error);
	return NULL;
}

static struct dwarves_error *try_process(void *context, int32_t process)
{
	struct search *search = context;
	char directory[32];

	search->process = process;
	snprintf(directory, sizeof(directory), "/proc/%d/fd", process);
	return only_lack_of_memory(procfs_each_number(directory, try_descriptor, search));
}

static struct dwarves_error *follow_output(int32_t process, int descriptor, unsigned depth, id_list *viewers)
{
	struct search search = { .viewers = viewers };
	size_t first = viewers->count;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", process, descriptor);
	if (stat(path, &search.output) != 0 ||
	    !(S_ISFIFO(search.output.st_mode) || is_terminal(&search.output)))
		return NULL;

	struct dwarves_error *error = only_lack_of_memory(procfs_each_number("/proc", try_process, &search));

	if (is_terminal(&search.output) || depth == LONGEST_PIPELINE)
		return error;
	for (size_t i = first, end = viewers->count; i < end && !error; i++)
		error = follow_output((int32_t)viewers->items[i], STDOUT_FILENO, depth + 1, viewers);
	return error;
}

struct dwarves_error *find_viewers(int descriptor, id_list *viewers)
{
	return follow_output(getpid(), descriptor, 0, viewers);
}
