#include "elf/source.h"

#include "base/path.h"
#include "elf/archive.h"
#include "elf/format.h"
#include "elf/image.h"

enum {
	DEEPEST_NESTING = 8
};

struct listing {
	struct arena *arena;
	source_list *list;
	struct dwarves_error *error; /* the first */
	bool abandoned;
};

/* A file, or a member of an archive. */
struct item {
	struct source source;
	struct span bytes;
	const char *label; /* for errors: NULL for the file that the user named, otherwise "b.a(c.o)" */
	unsigned depth;
};

static void add_item(struct listing *listing, const struct item *item);

static void note_error(struct listing *listing, const struct item *item, struct dwarves_error *error)
{
	if (listing->error)
		error_free(error);
	else
		listing->error = item->label ? error_prefix(error, "member %s", item->label) : error;
}

static void abandon(struct listing *listing, struct dwarves_error *error)
{
	error_free(listing->error);
	listing->error = error;
	listing->abandoned = true;
}

/* Start @child as a member of @parent, still without its bytes. */
static bool name_member(struct listing *listing, const struct item *parent, struct span name,
			struct item *child)
{
	struct arena *arena = listing->arena;
	const char *text = path_format(arena, "%.*s", (int)name.size, (const char *)name.data);

	*child = (struct item){ .source.in_archive = true, .label = text, .depth = parent->depth + 1 };
	if (text) {
		child->source.name = path_format(arena, "%s(%s)", parent->source.name, text);
		if (parent->label)
			child->label = path_format(arena, "%s(%s)", parent->label, text);
	}
	if (!child->source.name || !child->label)
		abandon(listing, error_no_memory());
	return !listing->abandoned;
}

static void add_stored_member(struct listing *listing, const struct item *parent,
			      const struct archive_member *member)
{
	struct item child;

	if (!name_member(listing, parent, member->name, &child))
		return;
	child.bytes = member->bytes;
	child.source.path = parent->source.path;
	child.source.offset = parent->source.offset + (member->bytes.data - parent->bytes.data);
	child.source.size = member->bytes.size;
	child.source.bytes = parent->source.bytes ? member->bytes.data : NULL;
	add_item(listing, &child);
}

static void add_nested_member(struct listing *listing, const struct item *holder, uint64_t offset)
{
	struct archive archive = archive_start(holder->bytes);
	struct archive_member member = { 0 };
	struct dwarves_error *error = format_of(holder->bytes) == FORMAT_ARCHIVE
					      ? archive_member_at(&archive, offset, &member)
					      : error_new("is no longer an archive: rebuild the thin one");

	if (error)
		note_error(listing, holder, error);
	else
		add_stored_member(listing, holder, &member);
}

static void add_thin_member(struct listing *listing, const struct item *parent,
			    const struct archive_member *member)
{
	struct image image = { 0 };
	struct item child;

	if (!name_member(listing, parent, member->name, &child))
		return;
	child.source.path =
		path_beside(listing->arena, parent->source.path,
			    path_format(listing->arena, "%.*s", (int)member->name.size, member->name.data));

	struct dwarves_error *error =
		child.source.path ? image_map(child.source.path, 0, 0, &image) : error_no_memory();

	child.bytes = image.bytes;
	if (error)
		note_error(listing, &child, error_prefix(error, "a thin archive needs its members in place"));
	else if (member->nested_offset)
		add_nested_member(listing, &child, member->nested_offset);
	else
		add_item(listing, &child);
	image_close(&image);
}

static void add_members(struct listing *listing, const struct item *item)
{
	struct archive archive = archive_start(item->bytes);

	/* Give up altogether: an archive that names itself twice would double the work at each level. */
	if (item->depth > DEEPEST_NESTING)
		abandon(listing, error_with_code(DWARVES_ERROR_LIMIT,
						 "archives are nested over %d deep, or hold each other",
						 DEEPEST_NESTING));
	while (!listing->abandoned && archive_has_more(&archive)) {
		struct archive_member member;
		struct dwarves_error *error = archive_next(&archive, &member);

		if (error) {
			note_error(listing, item, error);
			return;
		}
		if (member.name.data)
			(archive.is_thin ? add_thin_member : add_stored_member)(listing, item, &member);
	}
}

/* Members that are not code at all are passed over. Foreign objects have types that we would miss. */
static void add_item(struct listing *listing, const struct item *item)
{
	enum format format = format_of(item->bytes);

	if (format_is_archive(format)) {
		add_members(listing, item);
	} else if (format == FORMAT_ELF || (format_is_compressed(format) && !item->depth)) {
		if (!vector_push(listing->list, item->source))
			abandon(listing, error_no_memory());
	} else if (format_is_foreign_object(format) || !item->depth) {
		note_error(listing, item, format_refuse(format));
	}
}

static struct dwarves_error *list_image(const char *path, const struct image *image, struct listing *listing)
{
	struct item item = { .bytes = image->bytes };
	size_t count_before = listing->list->count;

	item.source.name = item.source.path = path_format(listing->arena, "%s", path);
	if (!image->mapping) {
		item.source.bytes = item.bytes.data =
			arena_copy(listing->arena, image->bytes.data, image->bytes.size);
		item.source.size = image->bytes.size;
	}
	if (!item.source.path || !item.bytes.data)
		return error_no_memory();
	add_item(listing, &item);
	if (listing->abandoned)
		listing->list->count = count_before;
	if (!listing->error && listing->list->count == count_before)
		return error_new("the archive %s", item.bytes.size > archive_start(item.bytes).next
							   ? "holds no ELF object"
							   : "is empty");
	return listing->error;
}

struct dwarves_error *sources_list(const char *path, struct arena *arena, source_list *list)
{
	struct listing listing = { arena, list };
	struct image image = { 0 };
	struct dwarves_error *error = image_map_or_read(path, &image);

	if (!error)
		error = list_image(path, &image, &listing);
	image_close(&image);
	return error;
}
