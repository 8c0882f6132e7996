/* From the binary log to colon-separated text. It needs nothing but libc, and runs on either byte order. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "ctracer_convert.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "ctracer_log.h"

#define TEXT_VERSION 1
#define USAGE_STATUS 64

/* The member @name of a `struct ctracer_@kind` that lies at @bytes. */
#define GET(log, bytes, kind, name)                                                                          \
	ctracer_extract(bytes, 8 * offsetof(struct ctracer_##kind, name),                                    \
			8 * sizeof(((struct ctracer_##kind *)0)->name), (log)->big_endian)

struct chunk {
	const uint8_t *header;
	const uint8_t *next, *end; /* the records that are yet to be written */
	uint64_t cpu, first_record;
	uint64_t time; /* of the next record */
};

struct log {
	const struct ctracer_description *description;
	const char *path;
	uint8_t *bytes;
	size_t size, record_size;
	bool is_mapped, big_endian;
	struct chunk *chunks;
	size_t chunk_count;
	uint64_t cuts, lost; /* chunks that end early, and records that were written but are not here */
};

__attribute__((format(printf, 2, 0))) static void say(const struct log *log, const char *format, va_list list)
{
	fprintf(stderr, "ctracer2ostra: %s: ", log->path);
	vfprintf(stderr, format, list);
	fputc('\n', stderr);
}

__attribute__((format(printf, 2, 3), noreturn)) static void fail(const struct log *log, const char *format,
								 ...)
{
	va_list list;

	va_start(list, format);
	say(log, format, list);
	va_end(list);
	_Exit(EXIT_FAILURE);
}

/* Warnings go into the text as well, so that they reach the report. They have no colon or percent sign. */
__attribute__((format(printf, 2, 3))) static void warn(const struct log *log, const char *format, ...)
{
	char message[256];
	va_list list;

	va_start(list, format);
	vsnprintf(message, sizeof(message), format, list);
	va_end(list);
	fprintf(stderr, "ctracer2ostra: %s: warning: %s\n", log->path, message);
	printf("#warning:%s\n", message);
}

static void *resize(const struct log *log, void *block, size_t size)
{
	void *resized = realloc(block, size);

	if (!resized)
		fail(log, "out of memory");
	return resized;
}

static void read_log(struct log *log, FILE *file)
{
	struct stat status;

	if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
		void *mapping = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fileno(file), 0);

		if (mapping != MAP_FAILED) {
			log->bytes = mapping;
			log->size = status.st_size;
			log->is_mapped = true;
			return;
		}
	}
	for (size_t capacity = 1 << 20; !feof(file); capacity *= 2) {
		log->bytes = resize(log, log->bytes, capacity);
		log->size += fread(log->bytes + log->size, 1, capacity - log->size, file);
		if (ferror(file))
			fail(log, "%s", strerror(errno));
	}
}

/* ---- Finding the chunks ---- */

static void check_header(struct log *log, const uint8_t *header)
{
	const struct ctracer_description *description = log->description;

	if (header == log->bytes)
		log->big_endian = GET(log, header, header, byte_order) != CTRACER_BYTE_ORDER;
	if (memcmp(header, CTRACER_MAGIC, sizeof(CTRACER_MAGIC)) != 0 ||
	    GET(log, header, header, byte_order) != CTRACER_BYTE_ORDER)
		fail(log, "no ctracer header at byte %td", header - log->bytes);
	if (GET(log, header, header, version) != CTRACER_LOG_VERSION)
		fail(log,
		     "a log of version %" PRIu64 ", and only version %d can be read: use a newer ctracer",
		     GET(log, header, header, version), CTRACER_LOG_VERSION);
	if (GET(log, header, header, layout) != description->layout ||
	    GET(log, header, header, record_size) != log->record_size ||
	    GET(log, header, header, probe_count) != description->function_count)
		fail(log,
		     "written by another build of ctracer.ko (layout %016" PRIx64 ", not %016" PRIx64
		     "): run make with the settings of that build",
		     GET(log, header, header, layout), description->layout);
	if (GET(log, header, header, session) != GET(log, log->bytes, header, session))
		fail(log, "holds traces from two loads of ctracer.ko: keep each in a file of its own");
}

static size_t prologue_size(const struct log *log)
{
	return sizeof(struct ctracer_header) +
	       log->description->function_count * sizeof(struct ctracer_probe_status);
}

/*
 * The size of the chunk at @start. One that was cut may have another right behind it, which shows by
 * starting with the same magic, byte order, version, layout and session.
 */
static size_t measure_chunk(const struct log *log, const uint8_t *start, size_t left)
{
	const size_t signature = offsetof(struct ctracer_header, first_record);
	const uint8_t *next = left > signature ? memmem(start + 1, left - 1, log->bytes, signature) : NULL;

	return next ? (size_t)(next - start) : left;
}

/* Returns the size of the chunk. */
static size_t add_chunk(struct log *log, const uint8_t *start, size_t size)
{
	if (size >= sizeof(struct ctracer_header))
		check_header(log, start);
	if (size < prologue_size(log)) {
		log->cuts++;
		return size;
	}

	uint64_t count = GET(log, start, header, record_count);
	uint64_t present = (size - prologue_size(log)) / log->record_size;
	const uint8_t *records = start + prologue_size(log);

	if (present < count) {
		log->cuts++;
		count = present;
	} else {
		size = prologue_size(log) + count * log->record_size;
	}
	if (!(log->chunk_count & (log->chunk_count + 1)))
		log->chunks = resize(log, log->chunks, 2 * (log->chunk_count + 1) * sizeof(*log->chunks));
	log->chunks[log->chunk_count++] = (struct chunk){ start,
							  records,
							  records + count * log->record_size,
							  GET(log, start, header, cpu),
							  GET(log, start, header, first_record),
							  0 };
	return size;
}

static int compare_chunks(const void *one, const void *other)
{
	const struct chunk *a = one, *b = other;

	if (a->cpu != b->cpu)
		return a->cpu < b->cpu ? -1 : 1;
	if (a->first_record != b->first_record)
		return a->first_record < b->first_record ? -1 : 1;
	return (a->end - a->next > b->end - b->next) - (a->end - a->next < b->end - b->next);
}

static void find_chunks(struct log *log)
{
	if (!log->size)
		fail(log,
		     "empty: as root, with ctracer.ko loaded: cat /sys/kernel/debug/ctracer[0-9]* > LOG");
	if (memcmp(log->bytes, CTRACER_MAGIC,
		   log->size < sizeof(CTRACER_MAGIC) ? log->size : sizeof(CTRACER_MAGIC)) != 0)
		fail(log, "not a ctracer log");
	for (size_t at = 0; at < log->size;)
		at += add_chunk(log, log->bytes + at, measure_chunk(log, log->bytes + at, log->size - at));
	if (!log->chunk_count)
		fail(log, "cut short before its first record");
	qsort(log->chunks, log->chunk_count, sizeof(*log->chunks), compare_chunks);
}

/* Records are numbered on each CPU, which shows those that are missing and those that are here twice. */
static void check_sequence(struct log *log)
{
	uint64_t expected = 0;

	for (size_t i = 0; i < log->chunk_count; i++) {
		const struct chunk *chunk = &log->chunks[i];

		if (i && chunk->cpu == chunk[-1].cpu) {
			if (chunk->first_record < expected)
				fail(log, "holds the same records of CPU %" PRIu64 " twice", chunk->cpu);
			log->lost += chunk->first_record - expected;
		}
		expected = chunk->first_record + (chunk->end - chunk->next) / log->record_size;
	}
}

/* ---- Writing ---- */

static char *put_text(char *to, const char *text)
{
	*to++ = ':';
	return stpcpy(to, text);
}

static char *put_escaped(char *to, const uint8_t *text, size_t most)
{
	*to++ = ':';
	for (size_t i = 0; i < most && text[i]; i++)
		if (text[i] < ' ' || text[i] > '~' || text[i] == ':' || text[i] == '%')
			to += sprintf(to, "%%%02X", text[i]);
		else
			*to++ = (char)text[i];
	return to;
}

/* The low @bits of @value. This is where the time goes, so it does without printf(). */
static char *put_number(char *to, uint64_t value, unsigned bits, enum ctracer_format format)
{
	uint64_t mask = bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
	char digits[20];
	size_t count = 0;

	*to++ = ':';
	value &= mask;
	if (format == CTRACER_NOTHING)
		return to;
	if (format == CTRACER_HEX)
		return to + sprintf(to, "0x%" PRIx64, value);
	if (format == CTRACER_SIGNED && value > mask / 2) {
		*to++ = '-';
		value = -value & mask;
	}
	do
		digits[count++] = (char)('0' + value % 10);
	while (value /= 10);
	while (count)
		*to++ = digits[--count];
	return to;
}

/* Counters only grow, so the greatest reading of each is the last. */
static void write_functions(const struct log *log)
{
	for (size_t i = 0; i < log->description->function_count; i++) {
		const struct ctracer_function *function = &log->description->functions[i];
		uint64_t missed = 0, error = 0;

		for (size_t j = 0; j < log->chunk_count; j++) {
			const uint8_t *status = log->chunks[j].header + sizeof(struct ctracer_header) +
						i * sizeof(struct ctracer_probe_status);

			if (GET(log, status, probe_status, missed) > missed)
				missed = GET(log, status, probe_status, missed);
			error = error ? error : GET(log, status, probe_status, error);
		}
		printf("#function:%s:%s:%" PRIu64 ":%" PRIu64 "\n", function->name, function->details, missed,
		       error);
	}
}

static void write_cpus(const struct log *log)
{
	uint64_t dropped = 0, all_dropped = 0, present = 0, expected = 0;

	for (size_t i = 0; i < log->chunk_count; i++) {
		const struct chunk *chunk = &log->chunks[i];

		if (GET(log, chunk->header, header, dropped) > dropped)
			dropped = GET(log, chunk->header, header, dropped);
		if (GET(log, chunk->header, header, cpu_count) > expected)
			expected = GET(log, chunk->header, header, cpu_count);
		if (i + 1 < log->chunk_count && chunk[1].cpu == chunk->cpu)
			continue;
		printf("#cpu:%" PRIu64 ":%" PRIu64 "\n", chunk->cpu, dropped);
		all_dropped += dropped;
		dropped = 0;
		present++;
	}
	if (present < expected)
		warn(log, "the log holds the files of only %" PRIu64 " of %" PRIu64 " CPUs", present,
		     expected);
	if (all_dropped)
		fprintf(stderr,
			"ctracer2ostra: %s: warning: %" PRIu64
			" records were dropped: load ctracer.ko with a "
			"larger buffer_mb=, or narrow FIELDS= or FUNCTIONS=\n",
			log->path, all_dropped);
}

/* A full buffer stays full until it is read, so what a CPU drops comes after the last record of a chunk. */
static void write_gaps(const struct log *log)
{
	uint64_t records = 0, counted = 0;

	for (size_t i = 0; i < log->chunk_count; i++) {
		const struct chunk *chunk = &log->chunks[i];
		uint64_t dropped = GET(log, chunk->header, header, dropped);
		bool is_last = i + 1 == log->chunk_count || chunk[1].cpu != chunk->cpu;

		records += (chunk->end - chunk->next) / log->record_size;
		if (dropped > counted && chunk->next < chunk->end) {
			printf("#gap:%" PRIu64 ":", GET(log, chunk->end - log->record_size, record, time));
			if (!is_last && chunk[1].next < chunk[1].end)
				printf("%" PRIu64, GET(log, chunk[1].next, record, time));
			printf(":%" PRIu64 ":%" PRIu64 "\n", dropped - counted, chunk->cpu);
			counted = dropped;
		}
		if (is_last)
			counted = 0;
	}
	printf("#records:%" PRIu64 "\n", records);
}

static void write_preamble(const struct log *log)
{
	char release[4 * sizeof(((struct ctracer_header *)0)->release)];

	*put_escaped(release, log->chunks[0].header + offsetof(struct ctracer_header, release),
		     sizeof(release) / 4) = '\0';
	printf("#ostra:%d\n#kernel%s\n#layout:%016" PRIx64 "\n", TEXT_VERSION, release,
	       log->description->layout);
	for (const char *const *line = log->description->preamble; *line; line++)
		puts(*line);
	write_functions(log);
	write_cpus(log);
	write_gaps(log);
	if (log->cuts)
		warn(log, "the log is cut short; it is converted up to the cut");
	if (log->lost)
		warn(log, "%" PRIu64 " records are missing between two readings of a CPU's file", log->lost);
}

static void write_record(const struct log *log, const struct chunk *chunk, char *line)
{
	static const char *const contexts[] = { "task", "softirq", "hardirq" };
	static const char *const pointers[] = { "ok", "null", "bad" };
	const struct ctracer_description *description = log->description;
	const uint8_t *record = chunk->next, *state = record + sizeof(struct ctracer_record);
	uint64_t probe = GET(log, record, record, probe), event = GET(log, record, record, event);
	uint64_t context = GET(log, record, record, context), pointer = GET(log, record, record, pointer);

	if (probe >= description->function_count || event > CTRACER_EXIT || context > CTRACER_IN_HARDIRQ ||
	    pointer > CTRACER_POINTER_BAD)
		fail(log, "the record at byte %td is damaged", record - log->bytes);

	const struct ctracer_function *function = &description->functions[probe];
	char *to = put_number(line, chunk->time, 64, CTRACER_UNSIGNED);

	to = put_number(to, chunk->cpu, 64, CTRACER_UNSIGNED);
	to = put_number(to, GET(log, record, record, pid), 64, CTRACER_UNSIGNED);
	to = put_escaped(to, record + offsetof(struct ctracer_record, comm), 16);
	to = put_text(to, contexts[context]);
	to = put_text(to, event == CTRACER_EXIT ? "exit" : "entry");
	to = put_text(to, function->name);
	to = put_number(to, GET(log, record, record, object), 64, CTRACER_HEX);
	to = put_number(to, GET(log, record, record, entered), 64, CTRACER_UNSIGNED);
	to = put_number(to, GET(log, record, record, result), function->result_bits,
			event == CTRACER_EXIT ? function->result_format : CTRACER_NOTHING);
	to = put_text(to, pointers[pointer]);
	for (size_t i = 0; pointer == CTRACER_POINTER_OK && i < description->field_count; i++) {
		const struct ctracer_field *field = &description->fields[i];

		to = put_number(to, ctracer_extract(state, field->bit_offset, field->bits, log->big_endian),
				field->bits, field->format);
	}
	*to++ = '\n';
	fwrite(line + 1, 1, to - line - 1, stdout);
}

/* ---- Merging by time, through a heap of the chunks ---- */

static bool comes_first(const struct chunk *a, const struct chunk *b)
{
	return a->time != b->time ? a->time < b->time : compare_chunks(a, b) < 0;
}

static void sift_down(struct chunk *heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		struct chunk parent = heap[at];

		child += child + 1 < count && comes_first(&heap[child + 1], &heap[child]);
		if (!comes_first(&heap[child], &parent))
			break;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

static size_t longest_line(const struct ctracer_description *description)
{
	size_t name = 0;

	for (size_t i = 0; i < description->function_count; i++)
		if (strlen(description->functions[i].name) > name)
			name = strlen(description->functions[i].name);
	return 256 + name + 22 * description->field_count;
}

static void write_records(struct log *log)
{
	char *line = resize(log, NULL, longest_line(log->description));
	struct chunk *heap = log->chunks;
	size_t count = 0;

	for (size_t i = 0; i < log->chunk_count; i++)
		if (heap[i].next < heap[i].end) {
			heap[i].time = GET(log, heap[i].next, record, time);
			heap[count++] = heap[i];
		}
	for (size_t i = count; i--;)
		sift_down(heap, count, i);
	while (count && !ferror(stdout)) {
		write_record(log, heap, line);
		heap->next += log->record_size;
		if (heap->next < heap->end)
			heap->time = GET(log, heap->next, record, time);
		else
			heap[0] = heap[--count];
		sift_down(heap, count, 0);
	}
	free(line);
}

int ctracer_convert(const struct ctracer_description *description, int argc, char **argv)
{
	struct log log = { .description = description,
			   .path = argc > 1 ? argv[1] : "standard input",
			   .record_size = CTRACER_RECORD_SIZE(description->state_size) };

	if (argc > 2 || log.path[0] == '-') {
		bool is_wanted = strcmp(log.path, "--help") == 0;

		fputs("usage: ctracer2ostra [LOG] > TEXT\n", is_wanted ? stdout : stderr);
		return is_wanted ? EXIT_SUCCESS : USAGE_STATUS;
	}

	FILE *file = argc > 1 ? fopen(log.path, "rb") : stdin;

	if (!file)
		fail(&log, "%s%s", strerror(errno), errno == EACCES ? ": sudo chown \"$USER\" LOG" : "");
	read_log(&log, file);
	fclose(file);
	find_chunks(&log);
	check_sequence(&log);
	write_preamble(&log);
	write_records(&log);
	if (fflush(stdout) != 0 || ferror(stdout))
		fail(&log, "write error: %s", strerror(errno));
	free(log.chunks);
	if (!log.is_mapped)
		free(log.bytes);
	return EXIT_SUCCESS;
}
