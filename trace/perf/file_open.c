/* Opening perf.data: its header, and in a file the sections that it points to. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "perf/header.h"
#include "perf/reader.h"

enum {
	MOST_DAMAGE = 8, /* messages */
	LARGEST_ATTR_ENTRY = 4096,
	COPIED_AT_ONCE = 32 << 10,
};

struct section {
	uint64_t offset, size;
};

struct sections {
	struct perf_file *file;
	uint64_t file_size;
	uint64_t ids_left; /* bytes; sections that overlap could make a small file hold very many */
	VECTOR(uint8_t) bytes;
};

struct dwarves_error *file_note_damage(struct perf_file *file, struct dwarves_error *error)
{
	if (!error || error->code != DWARVES_ERROR_BAD_INPUT)
		return error;
	if (file->damage.count >= MOST_DAMAGE && !file->has_ended) {
		error_free(error);
		return NULL;
	}
	error = error_in_file(error, file->path);
	if (error->code != DWARVES_ERROR_NO_MEMORY && vector_push(&file->damage, error))
		return NULL;
	error_free(error);
	return error_no_memory();
}

static struct section section_at(struct cursor *cursor)
{
	uint64_t offset = cursor_unsigned(cursor, 8);

	return (struct section){ .offset = offset, .size = cursor_unsigned(cursor, 8) };
}

static bool is_in_file(const struct sections *sections, struct section section)
{
	return section.offset <= sections->file_size && section.size <= sections->file_size - section.offset;
}

/* The bytes last until the next section is read. */
static struct dwarves_error *read_section(struct sections *sections, struct section section, const char *what,
					  struct cursor *out)
{
	if (!is_in_file(sections, section))
		return error_new("is cut short or damaged: %s would lie past its end", what);
	if (section.size >= SIZE_MAX || !vector_reserve(&sections->bytes, section.size + 1))
		return error_no_memory();
	for (size_t done = 0; done < section.size;) {
		ssize_t got = pread(sections->file->stream.descriptor, sections->bytes.items + done,
				    section.size - done, (off_t)(section.offset + done));

		if (got <= 0)
			return error_from_errno(got ? errno : EIO);
		done += got;
	}
	*out = cursor_at((struct span){ sections->bytes.items, section.size }, 0,
			 sections->file->header.is_big_endian);
	return NULL;
}

static struct dwarves_error *read_event(struct sections *sections, struct section entry)
{
	struct cursor cursor = { 0 };
	struct dwarves_error *error = read_section(sections, entry, "its events", &cursor);

	if (error)
		return error;

	struct perf_event_attr attr =
		attr_decode(cursor_items(&cursor, 1, entry.size - SECTION_ENTRY_SIZE), cursor.big_endian);
	struct section ids = section_at(&cursor);

	if (ids.size > sections->ids_left)
		return error_new("is cut short or damaged: its events have too many IDs");
	sections->ids_left -= ids.size;
	error = read_section(sections, ids, "the IDs of an event", &cursor);
	if (!error && !event_table_add(&sections->file->events, &attr, (struct span){ cursor.at, ids.size }))
		return error_no_memory();
	return error;
}

static struct dwarves_error *read_events(struct sections *sections, struct section list, uint64_t entry_size)
{
	struct dwarves_error *error = NULL;

	if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_ENTRY_SIZE || entry_size > LARGEST_ATTR_ENTRY ||
	    list.size < entry_size)
		return error_new("its header is damaged: it lists no events");
	for (uint64_t at = 0; !error && list.size - at >= entry_size; at += entry_size)
		error = read_event(sections,
				   (struct section){ .offset = list.offset + at, .size = entry_size });
	return error;
}

/* The bitmap is an array of the writer's `long`, whose width shows only in whether the host's name is there.
 */
static void read_feature_bits(struct cursor cursor, bool is_set[FEATURE_BITS])
{
	struct cursor wide = cursor, narrow = cursor;
	bool is_narrow = !(cursor_unsigned(&wide, 8) >> FEATURE_HOST & 1) &&
			 cursor_unsigned(&narrow, 4) >> FEATURE_HOST & 1;
	unsigned width = is_narrow ? 32 : 64;

	for (unsigned first = 0; first < FEATURE_BITS; first += width) {
		uint64_t word = cursor_unsigned(&cursor, width / 8);

		for (unsigned bit = 0; bit < width; bit++)
			is_set[first + bit] = word >> bit & 1;
	}
}

static struct dwarves_error *read_feature(struct sections *sections, unsigned feature, uint64_t entry_offset)
{
	const char *what = "what it says of the machine and its build IDs";
	const struct section entry = { .offset = entry_offset, .size = SECTION_ENTRY_SIZE };
	struct cursor cursor = { 0 };
	struct dwarves_error *error = read_section(sections, entry, what, &cursor);

	if (error)
		return error;

	struct section section = section_at(&cursor);

	if (!feature_is_read(feature) && is_in_file(sections, section))
		return NULL;
	error = read_section(sections, section, what, &cursor);
	if (error)
		return error;
	error = header_read_feature(&sections->file->events, feature,
				    (struct span){ cursor.at, section.size });
	return file_note_damage(sections->file, error);
}

static struct dwarves_error *read_features(struct sections *sections, const bool is_set[FEATURE_BITS],
					   uint64_t table)
{
	struct dwarves_error *error = NULL;

	for (unsigned feature = 0; feature < FEATURE_BITS && !error; feature++) {
		if (is_set[feature]) {
			error = read_feature(sections, feature, table);
			table += SECTION_ENTRY_SIZE;
		}
	}
	return file_note_damage(sections->file, error);
}

static struct dwarves_error *refuse_directory(void)
{
	return error_with_code(DWARVES_ERROR_UNSUPPORTED,
			       "is a directory, or part of one, as `perf record --threads` writes: make it "
			       "one file with `perf inject -i DIRECTORY -o FILE`");
}

static struct dwarves_error *read_sections(struct sections *sections, uint64_t header_size)
{
	struct perf_file *file = sections->file;
	const struct section whole = { .size = min_u64(header_size, FILE_HEADER_SIZE) };
	bool features[FEATURE_BITS];
	struct cursor cursor = { 0 };
	struct dwarves_error *error = read_section(sections, whole, "its header", &cursor);

	if (error)
		return error;
	cursor_skip(&cursor, PIPE_HEADER_SIZE);

	uint64_t entry_size = cursor_unsigned(&cursor, 8);
	struct section events = section_at(&cursor), data = section_at(&cursor);

	section_at(&cursor); /* unused */
	read_feature_bits(cursor, features);
	if (features[FEATURE_DIRECTORY])
		return refuse_directory();
	error = read_events(sections, events, entry_size);
	if (error)
		return error;

	file->is_cut = !data.size || !is_in_file(sections, data);
	file->stream.window.start = file->stream.window.end = 0;
	file->stream.offset = min_u64(data.offset, sections->file_size);
	file->stream.limit = file->is_cut ? sections->file_size : data.offset + data.size;
	if (lseek(file->stream.descriptor, (off_t)file->stream.offset, SEEK_SET) < 0)
		return error_from_errno(errno);
	if (!file->is_cut)
		return read_features(sections, features, file->stream.limit);
	if (!data.size)
		return file_note_damage(file,
					error_new("its recorder did not finish, so it has no build IDs: "
						  "read as far as it goes"));
	return file_note_damage(file, error_new("is cut short at byte %" PRIu64
						", so it has no build IDs: read as far as it goes",
						sections->file_size));
}

/* A file's sections come in no useful order, so one that arrives through a pipe is put on the disk. */
static struct dwarves_error *spool(struct stream *stream)
{
	FILE *copy = tmpfile();
	struct dwarves_error *error = copy ? NULL : error_from_errno(errno);
	struct span bytes = { 0 };

	while (!error && !(error = stream_peek(stream, COPIED_AT_ONCE, &bytes)) && bytes.size) {
		if (fwrite(bytes.data, 1, bytes.size, copy) != bytes.size || fflush(copy) != 0)
			error = error_from_errno(errno);
		stream_advance(stream, bytes.size);
	}
	if (!error && dup3(fileno(copy), stream->descriptor, O_CLOEXEC) < 0)
		error = error_from_errno(errno);
	if (copy)
		fclose(copy);
	return error_prefix(error, "cannot copy it to a temporary file");
}

static struct dwarves_error *read_file_header(struct perf_file *file, bool is_regular, uint64_t header_size)
{
	struct dwarves_error *error = is_regular ? NULL : spool(&file->stream);
	struct stat status;

	if (error)
		return error;
	if (fstat(file->stream.descriptor, &status) != 0)
		return error_from_errno(errno);

	struct sections sections = { .file = file, .file_size = status.st_size, .ids_left = status.st_size };

	error = read_sections(&sections, header_size);
	vector_free(&sections.bytes);
	return error;
}

static struct dwarves_error *read_header(struct perf_file *file)
{
	struct stat status;
	struct span start;

	if (file->stream.descriptor < 0 || fstat(file->stream.descriptor, &status) != 0)
		return error_from_errno(errno);
	if (S_ISDIR(status.st_mode))
		return refuse_directory();

	struct dwarves_error *error = stream_peek(&file->stream, PIPE_HEADER_SIZE, &start);

	if (error)
		return error;
	if (start.size < PIPE_HEADER_SIZE)
		return error_new(start.size ? "is too short to be a perf.data file" : "is empty");

	bool is_big_endian = load_unsigned(start.data, 8, true) == PERF_MAGIC;
	bool has_old_magic = memcmp(start.data, "PERFFILE", 8) == 0;

	/* The magic of Linux 2.6 is text, so only the size of the header shows the byte order. */
	if (has_old_magic)
		is_big_endian = load_unsigned(start.data + 8, 8, true) <= FILE_HEADER_SIZE;
	else if (load_unsigned(start.data, 8, is_big_endian) != PERF_MAGIC)
		return error_new("is not a perf.data file");

	uint64_t header_size = load_unsigned(start.data + 8, 8, is_big_endian);

	file->header.is_big_endian = is_big_endian;
	file->header.is_pipe = header_size == PIPE_HEADER_SIZE;
	if (file->header.is_pipe) {
		stream_advance(&file->stream, PIPE_HEADER_SIZE);
		return NULL;
	}
	if (header_size < OLD_FILE_HEADER_SIZE)
		return error_new("its header is damaged: it claims to have %" PRIu64 " bytes", header_size);
	return read_file_header(file, S_ISREG(status.st_mode), header_size);
}

struct dwarves_error *perf_file_open(const char *path, struct perf_file **out)
{
	bool is_standard_input = strcmp(path, "-") == 0;
	const char *name = is_standard_input ? "standard input" : path;
	struct perf_file *file = calloc(1, sizeof(*file));

	if (!file)
		return error_no_memory();
	file->events.header = &file->header;
	file->path = path_format(&file->events.arena, "%s", name);
	file->stream.limit = UINT64_MAX;
	file->stream.descriptor = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						    : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	struct dwarves_error *error = file->path ? read_header(file) : error_no_memory();

	if (error) {
		perf_file_close(file);
		return error_in_file(error, name);
	}
	*out = file;
	return NULL;
}

void perf_file_close(struct perf_file *file)
{
	if (!file)
		return;
	if (file->stream.descriptor >= 0)
		close(file->stream.descriptor);
	for (size_t i = 0; i < file->damage.count; i++)
		error_free(file->damage.items[i]);
	vector_free(&file->damage);
	queue_free(&file->queue);
	inflater_free(&file->inflater);
	stream_free(&file->stream);
	event_table_free(&file->events);
	free(file);
}
