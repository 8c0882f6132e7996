#include "file/discarded.h"

#include "elf/backing.h"
#include "file/bytes.h"
#include "file/code.h"

static const struct debug_file *sections_of(const struct dwarves_file *file)
{
	return file->for_code.dwarf.main->file;
}

bool address_is_tombstone(uint64_t address, unsigned size)
{
	return address >= (UINT64_MAX >> (64 - 8 * size)) - 1;
}

/* False when out of memory. */
static bool overwrite(const struct debug_file *sections, const uint8_t *at, unsigned size, uint64_t number)
{
	const struct image *image = &sections->backing->object.image;
	bool is_mapped = (uintptr_t)at - (uintptr_t)image->mapping < image->mapping_size;

	if (is_mapped && !image_allow_writing(image, (struct span){ at, size }))
		return false;
	for (unsigned i = 0; i < size; i++)
		((uint8_t *)at)[sections->target.big_endian ? size - 1 - i : i] = number >> 8 * i;
	return true;
}

struct cursor take_initial_length(struct cursor *cursor, unsigned *offset_size)
{
	uint64_t length = cursor_unsigned(cursor, 4);

	*offset_size = length == UINT32_MAX ? 8 : 4;
	if (*offset_size == 8)
		length = cursor_unsigned(cursor, 8);

	struct cursor entry = *cursor;

	cursor_skip(cursor, length);
	entry.end = cursor->at;
	return entry;
}

struct dwarves_error *discarded_empty_frames(struct dwarves_file *file)
{
	const struct debug_file *sections = sections_of(file);
	struct cursor cursor = cursor_at(sections->sections[DEBUG_FRAME], 0, sections->target.big_endian);
	unsigned size = sections->target.is_64 ? 8 : 4, offset_size;
	struct answer found = { 0 };
	struct dwarves_error *error =
		bytes_are_code(&sections->backing->object, 0)
			? memo_ask_locked(file, &(struct question){ .answer = code_copy_at }, &found)
			: NULL;
	const struct dwarves_copy *at_zero = found.items;

	while (!error && cursor_left(&cursor)) {
		struct cursor entry = take_initial_length(&cursor, &offset_size);
		bool is_cie = cursor_unsigned(&entry, offset_size) == UINT64_MAX >> (64 - 8 * offset_size);
		uint64_t start = cursor_unsigned(&entry, size);
		const uint8_t *length_field = entry.at;
		uint64_t length = cursor_unsigned(&entry, size);
		bool is_discarded = start ? address_is_tombstone(start, size)
					  : !at_zero || at_zero->place->size != length;

		if (!is_cie && !entry.overrun && is_discarded && !overwrite(sections, length_field, size, 0))
			error = error_no_memory();
	}
	return error;
}
