#include "perf/procfs.h"

#include <ctype.h>
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/kallsyms_line.h"
#include "base/notes.h"
#include "perf/format.h"

enum {
	LONGEST_LINE = PATH_MAX + 256,
	LONGEST_PROC_PATH = 128,
};

struct description {
	perf_record_sink *sink;
	void *context;
	int32_t pid;
};

static size_t read_small_file(const char *path, void *bytes, size_t size)
{
	int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = descriptor < 0 ? 0 : read(descriptor, bytes, size);

	if (descriptor >= 0)
		close(descriptor);
	return got < 0 ? 0 : got;
}

bool procfs_read_line(const char *path, char *line, size_t size)
{
	size_t got = read_small_file(path, line, size - 1);

	line[got] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return got;
}

long procfs_read_number(const char *path, long otherwise)
{
	char line[32];

	return procfs_read_line(path, line, sizeof(line)) ? strtol(line, NULL, 0) : otherwise;
}

static struct dwarves_error *failure_to_open(const char *path)
{
	if (errno == ENOENT || errno == ESRCH)
		return error_with_code(DWARVES_ERROR_NOT_FOUND, "%s: no such process", path);
	return errno == ENOMEM ? error_no_memory() : error_in_file(error_from_errno(errno), path);
}

struct dwarves_error *procfs_each_number(const char *directory,
					 struct dwarves_error *(*visit)(void *context, int32_t number),
					 void *context)
{
	DIR *entries = opendir(directory);
	struct dwarves_error *error = NULL;

	if (!entries)
		return failure_to_open(directory);
	for (const struct dirent *entry; !error && (entry = readdir(entries));)
		if (isdigit((unsigned char)entry->d_name[0]))
			error = visit(context, (int32_t)strtol(entry->d_name, NULL, 10));
	closedir(entries);
	return error;
}

static struct dwarves_error *describe_thread(void *context, int32_t tid)
{
	const struct description *description = context;
	int32_t pid = description->pid;
	char path[LONGEST_PROC_PATH], name[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", pid, tid);
	if (!procfs_read_line(path, name, sizeof(name)))
		return NULL;

	const struct perf_record record = {
		.type = PERF_RECORD_COMM, .pid = pid, .tid = tid, .cpu = -1, .comm.name = name
	};

	return description->sink(description->context, &record);
}

/* The number at *@text, which moves past it and the one character after it. */
static uint64_t take_number(char **text, int base)
{
	uint64_t number = strtoull(*text, text, base);

	*text += **text != '\0';
	return number;
}

/* 7f2c1a028000-7f2c1a17d000 r-xp 00026000 fe:01 1234   /usr/lib/libc.so.6 */
static bool parse_mapping(char *line, struct perf_mmap *mmap)
{
	*mmap = (struct perf_mmap){ .start = take_number(&line, 16), .mode = MODE_USER, .has_flags = true };
	mmap->size = take_number(&line, 16) - mmap->start;
	if (strlen(line) < sizeof("rwxp"))
		return false;
	mmap->is_writable = line[1] == 'w';
	mmap->is_executable = line[2] == 'x';
	mmap->is_shared = line[3] == 's';
	line += sizeof("rwxp");
	mmap->offset = take_number(&line, 16);
	mmap->major = take_number(&line, 16);
	mmap->minor = take_number(&line, 16);
	mmap->inode = take_number(&line, 10);
	line += strspn(line, " ");
	line[strcspn(line, "\n")] = '\0';
	mmap->path = *line ? line : "//anon";
	return true;
}

struct dwarves_error *procfs_describe_process(int32_t pid, perf_record_sink *sink, void *context)
{
	struct description description = { .sink = sink, .context = context, .pid = pid };
	char path[LONGEST_PROC_PATH], line[LONGEST_LINE];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	struct dwarves_error *error = procfs_each_number(path, describe_thread, &description);

	if (error)
		return error;
	snprintf(path, sizeof(path), "/proc/%d/maps", pid);

	FILE *maps = fopen(path, "re");
	struct perf_record record = { .type = PERF_RECORD_MMAP2, .pid = pid, .tid = pid, .cpu = -1 };

	if (!maps)
		return failure_to_open(path);
	while (!error && fgets(line, sizeof(line), maps))
		if (parse_mapping(line, &record.mmap))
			error = sink(context, &record);
	fclose(maps);
	return error;
}

static struct dwarves_error *describe_if_possible(void *context, int32_t pid)
{
	const struct description *description = context;
	struct dwarves_error *error = procfs_describe_process(pid, description->sink, description->context);

	if (!error || (error->code != DWARVES_ERROR_NOT_FOUND && error->errno_value != EACCES))
		return error;
	error_free(error);
	return NULL;
}

struct dwarves_error *procfs_describe_all(perf_record_sink *sink, void *context)
{
	return procfs_each_number("/proc", describe_if_possible,
				  &(struct description){ .sink = sink, .context = context });
}

/* Finding _etext would take the kernel a tenth of a second, so only the start is sought. */
static struct dwarves_error *find_kernel_start(struct perf_mmap *mmap)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[LONGEST_LINE];

	if (!symbols)
		return errno == ENOMEM ? error_no_memory() : NULL;
	while (fgets(line, sizeof(line), symbols)) {
		struct kallsyms_line symbol;

		if (!kallsyms_line_parse(line, &symbol))
			continue;

		bool is_stext = strcmp(symbol.name, "_stext") == 0;

		if (is_stext || strcmp(symbol.name, "_text") == 0) {
			mmap->path = is_stext ? "[kernel.kallsyms]_stext" : "[kernel.kallsyms]_text";
			mmap->start = mmap->offset = symbol.address;
			break;
		}
	}
	fclose(symbols);
	return NULL;
}

/* xfs 1970176 1 - Live 0xffffffffc0a00000 */
static struct dwarves_error *describe_modules(struct perf_record record, perf_record_sink *sink,
					      void *context)
{
	FILE *modules = fopen("/proc/modules", "re");
	struct dwarves_error *error = NULL;
	char line[LONGEST_LINE], name[LONGEST_PROC_PATH];

	if (!modules)
		return errno == ENOMEM ? error_no_memory() : NULL;
	while (!error && fgets(line, sizeof(line), modules)) {
		char *size = strchr(line, ' ');
		const char *address = strstr(line, " 0x");

		if (!size || !address)
			continue;
		record.mmap.start = strtoull(address, NULL, 16);
		record.mmap.size = strtoull(size, NULL, 10);
		record.mmap.offset = 0;
		*size = '\0';
		record.mmap.build_id = running_build_id(line);
		snprintf(name, sizeof(name), "[%.100s]", line);
		record.mmap.path = name;
		if (record.mmap.start)
			error = sink(context, &record);
	}
	fclose(modules);
	return error;
}

static struct dwarves_error *end_before_module(void *context, const struct perf_record *module)
{
	struct perf_mmap *kernel = context;

	if (module->mmap.start > kernel->start)
		kernel->size = min_u64(kernel->size, module->mmap.start - kernel->start);
	return NULL;
}

struct dwarves_error *procfs_describe_kernel(perf_record_sink *sink, void *context)
{
	struct perf_record record = { .type = PERF_RECORD_MMAP2,
				      .pid = KERNEL_PID,
				      .cpu = -1,
				      .mmap = { .path = "[kernel.kallsyms]_text",
						.mode = MODE_KERNEL,
						.is_executable = true,
						.build_id = running_build_id(NULL) } };
	struct dwarves_error *error = find_kernel_start(&record.mmap);

	/* It reaches to the next module, or to the end of memory. */
	record.mmap.size = record.mmap.start ? UINT64_MAX - record.mmap.start : 0;
	return error ?: describe_modules(record, end_before_module, &record.mmap) ?: sink(context, &record) ?: describe_modules(record, sink, context);
}

static struct build_id build_id_in_notes(struct span notes)
{
	struct span found = notes_find_build_id(notes, HOST_IS_BIG_ENDIAN);
	struct build_id id = { .size = min_u64(found.size, LONGEST_PERF_BUILD_ID) };

	if (id.size)
		memcpy(id.bytes, found.data, id.size);
	return id;
}

struct build_id running_build_id(const char *module)
{
	char path[2 * LONGEST_PROC_PATH] = "/sys/kernel/notes";
	uint8_t notes[4096];

	if (module)
		snprintf(path, sizeof(path), "/sys/module/%.100s/notes/.note.gnu.build-id", module);

	return build_id_in_notes((struct span){ notes, read_small_file(path, notes, sizeof(notes)) });
}

struct span running_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands it over as a number. */
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return (struct span){ 0 };
	return (struct span){ (const uint8_t *)header,
			      header->e_shoff + (size_t)header->e_shnum * header->e_shentsize };
}

struct build_id running_vdso_build_id(void)
{
	struct span image = running_vdso();
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)image.data;
	struct build_id id = { 0 };

	for (size_t i = 0; header && i < header->e_phnum && !id.size; i++) {
		const ElfW(Phdr) *segment = (const ElfW(Phdr) *)(image.data + header->e_phoff) + i;

		if (segment->p_type == PT_NOTE)
			id = build_id_in_notes(
				(struct span){ image.data + segment->p_offset, segment->p_filesz });
	}
	return id;
}

unsigned running_cacheline_size(void)
{
	return procfs_read_number("/sys/devices/system/cpu/cpu0/cache/index0/coherency_line_size", 0);
}
