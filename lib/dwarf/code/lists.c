#include "dwarf/code/lists.h"

/* gcc's -gvariable-location-views=incompat5; older elfutils do not name it. */
#define VIEW_PAIR 9

enum step {
	STEP_END,
	STEP_ITEM,
	STEP_OTHER, /* something that only affects later items */
};

static struct span span_from(struct span span, uint64_t offset)
{
	return offset < span.size ? (struct span){ span.data + offset, span.size - offset }
				  : (struct span){ 0 };
}

static uint64_t root_number(const struct view *view, enum attribute attribute)
{
	return die_value(&view->scanner, &view->root, attribute).number;
}

static struct span own_section(const struct unit *unit, enum debug_section old, enum debug_section new)
{
	enum debug_section section = unit->format.version >= 5 ? new : old;

	return span_from(unit->container->file->sections[section], unit->contributions[section]);
}

static void borrow_from_skeleton(struct unit_lists *lists, const struct unit_lists *skeleton)
{
	lists->addresses = skeleton->addresses;
	lists->base_address = skeleton->base_address;
	/* A split unit does not say where its tables are: they follow the header. */
	lists->range_index = lists->location_index = lists->format.offset_size == 8 ? 20 : 12;
	/* Before DWARF 5, and before gcc 11, its ranges stay with the skeleton. */
	if (!lists->ranges.size) {
		lists->ranges = skeleton->split_ranges;
		lists->range_index = skeleton->range_index;
	}
}

void lists_open(struct unit_lists *lists, const struct view *view, const struct unit_lists *skeleton)
{
	const struct unit *unit = &view->scanner.unit;
	const struct debug_file *file = unit->container->file;

	*lists = (struct unit_lists){
		.format = unit->format,
		.is_split = file->is_split,
		.has_addresses = !file->is_split || skeleton,
		.addresses =
			span_from(file->sections[DEBUG_ADDR],
				  root_number(view, AT_addr_base) ?: root_number(view, AT_GNU_addr_base)),
		.ranges = own_section(unit, DEBUG_RANGES, DEBUG_RNGLISTS),
		.locations = own_section(unit, DEBUG_LOC, DEBUG_LOCLISTS),
		.range_index = root_number(view, AT_rnglists_base),
		.location_index = root_number(view, AT_loclists_base),
	};
	lists->split_ranges = span_from(lists->ranges, root_number(view, AT_GNU_ranges_base));
	if (skeleton)
		borrow_from_skeleton(lists, skeleton);
	else
		lists_address(lists, die_value(&view->scanner, &view->root, AT_low_pc), &lists->base_address);
}

/* Item @index of the table at @start. The cursor tells whether there is one. */
static struct cursor table_item(struct span bytes, uint64_t start, uint64_t index, unsigned size,
				bool big_endian)
{
	struct cursor cursor = cursor_at(bytes, start, big_endian);

	cursor_skip(&cursor, min_u64(index, UINT64_MAX / 8) * size);
	return cursor;
}

bool lists_address(const struct unit_lists *lists, struct value value, uint64_t *address)
{
	if (value.class != VALUE_ADDRESS_INDEX) {
		*address = value.number;
		return value.class == VALUE_ADDRESS;
	}

	struct cursor cursor = table_item(lists->addresses, 0, value.number, lists->format.address_size,
					  lists->format.big_endian);

	*address = cursor_unsigned(&cursor, lists->format.address_size);
	return !cursor.overrun;
}

static struct list_walk start_walk(const struct unit_lists *lists, struct span bytes, uint64_t index_start,
				   struct value list)
{
	const struct unit_format format = lists->format;
	uint64_t offset = list.number;

	if (list.class == VALUE_LIST_INDEX) {
		struct cursor cursor =
			table_item(bytes, index_start, list.number, format.offset_size, format.big_endian);

		offset = index_start + cursor_unsigned(&cursor, format.offset_size);
		offset = cursor.overrun ? UINT64_MAX : offset;
	}
	return (struct list_walk){ lists, cursor_at(bytes, offset, format.big_endian),
				   .base = lists->base_address };
}

struct list_walk lists_walk_ranges(const struct unit_lists *lists, struct value list)
{
	return start_walk(lists, lists->ranges, lists->range_index, list);
}

struct list_walk lists_walk_locations(const struct unit_lists *lists, struct value list)
{
	struct list_walk walk = start_walk(lists, lists->locations, lists->location_index, list);

	walk.has_expressions = true;
	return walk;
}

void list_walk_add_views(struct list_walk *walk, struct value views)
{
	walk->has_views = views.class != VALUE_ABSENT;
	if (walk->has_views)
		walk->views = cursor_at(walk->lists->locations, views.number, walk->lists->format.big_endian);
}

static void read_views(struct list_walk *walk, struct cursor *cursor)
{
	walk->has_views = true;
	walk->start_view = cursor_uleb(cursor);
	walk->end_view = cursor_uleb(cursor);
}

static uint64_t read_address(struct list_walk *walk)
{
	return cursor_unsigned(&walk->cursor, walk->lists->format.address_size);
}

static uint64_t read_indexed_address(struct list_walk *walk)
{
	struct value index = { VALUE_ADDRESS_INDEX, cursor_uleb(&walk->cursor) };
	uint64_t address;

	if (!lists_address(walk->lists, index, &address))
		walk->cursor.overrun = true;
	return address;
}

static enum step read_pair(struct list_walk *walk)
{
	uint64_t first = read_address(walk), second = read_address(walk);
	unsigned size = walk->lists->format.address_size;

	if (first == (size < 8 ? (UINT64_C(1) << 8 * size) - 1 : UINT64_MAX)) {
		walk->base = second;
		return STEP_OTHER;
	}
	walk->start = walk->base + first;
	walk->end = walk->base + second;
	return first || second ? STEP_ITEM : STEP_END;
}

/* The split location lists that GNU added to DWARF 4 have the first four kinds of DWARF 5. */
static enum step read_tagged(struct list_walk *walk)
{
	struct cursor *cursor = &walk->cursor;
	unsigned kind = cursor_unsigned(cursor, 1);

	/* Range lists number their kinds alike, but have no default. */
	switch (kind + (!walk->has_expressions && kind >= DW_LLE_default_location)) {
	case DW_LLE_end_of_list:
		return STEP_END;
	case DW_LLE_base_addressx:
		walk->base = read_indexed_address(walk);
		return STEP_OTHER;
	case DW_LLE_base_address:
		walk->base = read_address(walk);
		return STEP_OTHER;
	case DW_LLE_startx_endx:
		walk->start = read_indexed_address(walk);
		walk->end = read_indexed_address(walk);
		return STEP_ITEM;
	case DW_LLE_startx_length:
		walk->start = read_indexed_address(walk);
		walk->end = walk->start + (walk->lists->format.version >= 5 ? cursor_uleb(cursor)
									    : cursor_unsigned(cursor, 4));
		return STEP_ITEM;
	case DW_LLE_offset_pair:
		walk->start = walk->base + cursor_uleb(cursor);
		walk->end = walk->base + cursor_uleb(cursor);
		return STEP_ITEM;
	case DW_LLE_default_location:
		walk->start = 0;
		walk->end = UINT64_MAX;
		return STEP_ITEM;
	case DW_LLE_start_end:
		walk->start = read_address(walk);
		walk->end = read_address(walk);
		return STEP_ITEM;
	case DW_LLE_start_length:
		walk->start = read_address(walk);
		walk->end = walk->start + cursor_uleb(cursor);
		return STEP_ITEM;
	case VIEW_PAIR:
		read_views(walk, cursor);
		return STEP_OTHER;
	default:
		cursor->overrun = true;
		return STEP_END;
	}
}

bool list_next(struct list_walk *walk)
{
	struct cursor *cursor = &walk->cursor;
	bool is_dwarf5 = walk->lists->format.version >= 5;
	bool is_tagged = is_dwarf5 || (walk->lists->is_split && walk->has_expressions);
	enum step step = STEP_OTHER;

	walk->start_view = walk->end_view = 0;
	while (step == STEP_OTHER && !cursor->overrun)
		step = is_tagged ? read_tagged(walk) : read_pair(walk);
	if (step == STEP_ITEM && walk->has_expressions) {
		walk->expression.size = is_dwarf5 ? cursor_uleb(cursor) : cursor_unsigned(cursor, 2);
		walk->expression.data = cursor->at;
		cursor_skip(cursor, walk->expression.size);
		if (walk->views.at)
			read_views(walk, &walk->views);
	}
	return step == STEP_ITEM && !cursor->overrun;
}
