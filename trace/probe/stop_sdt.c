/* SDT markers: the notes that <sys/sdt.h> leaves in .note.stapsdt. */
#include "probe/stop.h"

enum {
	NOTE_MARKER = 3
};

/* A note holds the address that .stapsdt.base had at the link. Prelinking may have moved everything since. */
static bool read_marker(struct cursor content, const struct dwarves_section *base, struct sdt_marker *marker)
{
	marker->address = cursor_unsigned(&content, 8);

	uint64_t linked_base = cursor_unsigned(&content, 8),
		 shift = base && linked_base ? base->address - linked_base : 0;

	marker->address += shift;
	marker->semaphore = cursor_unsigned(&content, 8);
	marker->semaphore += marker->semaphore ? shift : 0;
	marker->provider = cursor_string(&content);
	marker->name = cursor_string(&content);
	marker->arguments = cursor_string(&content);
	return !content.overrun;
}

void sdt_markers(struct probe_target *target, marker_list *markers)
{
	const struct dwarves_section *notes = target_section(target, ".note.stapsdt");

	if (!notes || !notes->bytes)
		return;
	for (struct cursor cursor = cursor_at((struct span){ notes->bytes, notes->size }, 0, false);
	     cursor_left(&cursor) && !target->error;) {
		uint64_t name_size = cursor_unsigned(&cursor, 4), size = cursor_unsigned(&cursor, 4),
			 type = cursor_unsigned(&cursor, 4);
		struct sdt_marker marker;

		cursor_skip(&cursor, round_up(name_size, 4));

		const struct span content = { cursor.at, size };

		if (!cursor_skip(&cursor, round_up(size, 4)) || cursor.overrun ||
		    (type == NOTE_MARKER && !read_marker(cursor_at(content, 0, false),
							 target_section(target, ".stapsdt.base"), &marker)))
			target_check(target, error_in_file(error_new("its SDT notes are damaged"),
							   target->info.path));
		/* The marker of a function that the linker has discarded stays, at 0. */
		else if (type == NOTE_MARKER && target_section_at(target, marker.address))
			target_has_memory(target, vector_push(markers, marker));
	}
}
