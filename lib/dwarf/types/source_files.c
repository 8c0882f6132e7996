/* libdw would decode the whole line program for this, under no lock, and does not read .dwp or zstd. */
#include "dwarf/types/source_files.h"

#include "base/out.h"

struct source_file {
	const char *directory, *name;
	const char *path; /* once asked for */
};

typedef VECTOR(struct source_file) file_list;

struct header {
	struct cursor cursor;
	struct unit_format format;
	const struct scanner *scanner; /* for strings */
	file_list directories, files;
	bool out_of_memory;
};

static void add(struct header *header, file_list *list, const char *name, uint64_t directory)
{
	bool has_directory = list == &header->files && directory < header->directories.count;
	struct source_file file = { has_directory ? header->directories.items[directory].name : NULL, name };

	header->out_of_memory |= !vector_push(list, file);
	header->cursor.overrun |= header->out_of_memory;
}

static void read_list_v5(struct header *header, file_list *list)
{
	struct cursor *cursor = &header->cursor;
	unsigned field_count = cursor_unsigned(cursor, 1);
	struct cursor formats = *cursor;

	for (unsigned i = 0; i < 2 * field_count; i++)
		cursor_uleb(cursor);

	uint64_t count = cursor_uleb(cursor);

	cursor->overrun |= count > cursor_left(cursor);
	for (; count && !cursor->overrun; count--) {
		struct cursor format = formats;
		const char *name = NULL;
		uint64_t directory = 0;

		for (unsigned i = 0; i < field_count; i++) {
			uint64_t content = cursor_uleb(&format), form = cursor_uleb(&format);
			struct value value =
				value_read(cursor, form_encoding(form, header->format), header->format);

			if (content == DW_LNCT_path)
				name = scanner_string(header->scanner, value);
			else if (content == DW_LNCT_directory_index)
				directory = value.number;
		}
		add(header, list, name, directory);
	}
}

/* Before DWARF 5 both lists count from 1, and directory 0 is that of the compilation. */
static void read_lists_v2(struct header *header)
{
	struct cursor *cursor = &header->cursor;
	const char *name;

	add(header, &header->directories, NULL, 0);
	add(header, &header->files, NULL, 0);
	while (*(name = cursor_string(cursor)) && !cursor->overrun)
		add(header, &header->directories, name, 0);
	while (*(name = cursor_string(cursor)) && !cursor->overrun) {
		add(header, &header->files, name, cursor_uleb(cursor));
		cursor_uleb(cursor); /* time */
		cursor_uleb(cursor); /* size */
	}
}

static void read_header(struct header *header)
{
	struct cursor *cursor = &header->cursor;

	header->format.offset_size = cursor_unsigned(cursor, 4) == UINT32_MAX ? 8 : 4;
	cursor_skip(cursor, header->format.offset_size == 8 ? 8 : 0);

	unsigned version = cursor_unsigned(cursor, 2);

	/* Address and segment sizes, the header's length, and the parameters of the line program. */
	cursor_skip(cursor, (version >= 5 ? 2 : 0) + header->format.offset_size + (version >= 4 ? 5 : 4));
	cursor_skip(cursor, max_u64(cursor_unsigned(cursor, 1), 1) - 1);
	if (version >= 5) {
		read_list_v5(header, &header->directories);
		read_list_v5(header, &header->files);
	} else {
		read_lists_v2(header);
	}
}

static bool read_files(struct reader *reader, struct view *view, const struct view *owner)
{
	const struct unit *unit = &owner->scanner.unit;
	struct span section = unit->container->file->sections[DEBUG_LINE];
	struct header header = {
		.cursor = cursor_at(section, owner->line_table + unit->contributions[DEBUG_LINE],
				    unit->format.big_endian),
		.format = unit->format,
		.scanner = &owner->scanner,
	};

	read_header(&header);
	view->files = arena_copy(view->arena, header.files.items, header.files.count * sizeof(*view->files));
	view->file_count = view->files && !header.cursor.overrun ? header.files.count : 0;
	vector_free(&header.directories);
	vector_free(&header.files);
	if (header.out_of_memory || !view->files)
		return reader_out_of_memory(reader);
	/* A line table that was stripped costs only the positions. */
	return !header.cursor.overrun || !section.size ||
	       reader_fail(reader, view, view->root.offset, "its line table is damaged");
}

static const char *join_path(struct reader *reader, const char *const parts[3])
{
	struct out out = { 0 };
	size_t first = 2;

	while (first && !(parts[first] && parts[first][0] == '/'))
		first--;
	for (size_t i = first; i < 3; i++) {
		/* DWARF 5 repeats the directory of the compilation as its first one. */
		if (!parts[i] || !*parts[i] ||
		    (i == 1 && !first && parts[0] && strcmp(parts[0], parts[1]) == 0))
			continue;
		if (out.length)
			out_char(&out, '/');
		out_text(&out, parts[i] + (out.length && strncmp(parts[i], "./", 2) == 0 ? 2 : 0));
	}

	const char *text = out_peek(&out);
	const char *path = out.failure ? NULL : model_string(reader->model, text, out.length);

	error_free(out_finish(&out));
	return path ? path : reader_out_of_memory(reader);
}

const char *source_file_path(struct reader *reader, struct view *view, uint64_t number)
{
	/* A split compile unit uses the line table of its skeleton. In a lone .dwo file it may have its own.
	 */
	const struct view *owner = view->skeleton ? view->skeleton : view;

	if (owner->line_table == UINT64_MAX || (!view->files && !read_files(reader, view, owner)))
		return NULL;

	struct source_file *file = number < view->file_count ? &view->files[number] : NULL;

	if (file && file->name && !file->path)
		file->path =
			join_path(reader, (const char *[]){ owner->directory, file->directory, file->name });
	return file ? file->path : NULL;
}
