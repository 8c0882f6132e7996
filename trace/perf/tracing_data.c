#include "perf/tracing_data.h"

#include <limits.h>
#include <unistd.h>

#include "base/text_file.h"
#include "perf/format.h"

static const char magic[10] = "\027\010\104tracing";

static struct span sized_bytes(struct cursor *cursor)
{
	return cursor_items(cursor, cursor_unsigned(cursor, 8), 1);
}

static struct dwarves_error *parse_group(struct cursor *cursor, const char *group, struct tracepoint_set *set)
{
	for (uint64_t count = cursor_unsigned(cursor, 4); count; count--) {
		struct span format = sized_bytes(cursor);
		struct tracepoint *tracepoint;

		if (cursor->overrun)
			return NULL;
		if (!vector_reserve(&set->all, set->all.count + 1))
			return error_no_memory();

		struct dwarves_error *error = tracepoint_parse(group, format, &tracepoint);

		if (error)
			return error;
		set->all.items[set->all.count++] = tracepoint;
		if (!map_put(&set->by_id, tracepoint->id, tracepoint))
			return error_no_memory();
	}
	return NULL;
}

struct dwarves_error *tracing_data_parse(struct span data, struct tracepoint_set *set)
{
	struct cursor cursor = cursor_at(data, sizeof(magic), false);

	if (cursor.overrun || memcmp(data.data, magic, sizeof(magic)) != 0)
		return error_new("the formats of its tracepoints are damaged");
	cursor_string(&cursor); /* the version */
	if (cursor_unsigned(&cursor, 1))
		return error_with_code(DWARVES_ERROR_UNSUPPORTED,
				       "the fields of big-endian tracepoints cannot be read");
	cursor_skip(&cursor, 1 + 4); /* the sizes of a long and of a page */
	for (int header = 0; header < 2; header++) {
		cursor_string(&cursor);
		sized_bytes(&cursor);
	}

	struct dwarves_error *error = parse_group(&cursor, "ftrace", set);

	for (uint64_t count = cursor_unsigned(&cursor, 4); count && !error && !cursor.overrun; count--)
		error = parse_group(&cursor, cursor_string(&cursor), set);
	return error ?: cursor.overrun ? error_new("the formats of its tracepoints are cut short") : NULL;
}

void tracepoint_set_free(struct tracepoint_set *set)
{
	for (size_t i = 0; i < set->all.count; i++)
		tracepoint_free(set->all.items[i]);
	vector_free(&set->all);
	map_free(&set->by_id);
}

static void put_string(struct out *data, const char *text, size_t length)
{
	out_bytes(data, text, length);
	out_char(data, '\0');
}

static struct dwarves_error *put_file(struct out *data, const char *path)
{
	struct out text = { 0 };
	struct dwarves_error *error = text_file_read_bytes(path, &text);

	out_u64(data, text.length);
	if (text.length)
		out_bytes(data, text.text, text.length);
	out_discard(&text);
	return error;
}

static struct dwarves_error *put_header(struct out *data, const char *root, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/events/%s", root, name);
	put_string(data, name, strlen(name));
	return put_file(data, path);
}

/* A group may be listed many times, so each event is one of its own. */
static struct dwarves_error *put_event(struct out *data, const char *root, const char *name)
{
	int group_length = (int)strcspn(name, ":");
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/events/%.*s/%s/format", root, group_length, name,
		 name + group_length + 1);
	put_string(data, name, group_length);
	out_u32(data, 1);
	return put_file(data, path);
}

struct dwarves_error *tracing_data_build(const char *root, const char *const *names, size_t count,
					 struct out *data)
{
	out_bytes(data, magic, sizeof(magic));
	put_string(data, "0.6", strlen("0.6"));
	out_char(data, HOST_IS_BIG_ENDIAN);
	out_char(data, sizeof(long));
	out_u32(data, sysconf(_SC_PAGESIZE));

	struct dwarves_error *error =
		put_header(data, root, "header_page") ?: put_header(data, root, "header_event");

	out_u32(data, 0); /* ftrace's own events */
	out_u32(data, count);
	for (size_t i = 0; i < count && !error; i++)
		error = put_event(data, root, names[i]);
	out_u32(data, 0); /* kallsyms */
	out_u32(data, 0); /* the formats of trace_printk() */
	out_u64(data, 0); /* the names of tasks */
	return error ?: data->failure ? error_no_memory() : NULL;
}
