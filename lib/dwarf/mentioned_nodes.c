#include "dwarf/mentioned_nodes.h"

#include "dwarf/types/types.h"

enum {
	CACHELINE = 64,
	FETCH_DISTANCE = 2048,
};

static bool is_node(const struct abbrev *abbrev)
{
	return abbrev->role == ROLE_NODE || abbrev->role == ROLE_LEAF_NODE;
}

/* Whether a mention inside @outer, which ends at @end, lies in the DIE of a type. Damage counts as yes. */
static bool mentions_inner_type(const struct scanner *scanner, const struct die *outer, size_t end,
				const uint32_t **mention, const uint32_t *past_mentions)
{
	struct die die;

	for (size_t offset = outer->next; *mention < past_mentions && **mention < end; offset = die.next) {
		if (!die_read(scanner, offset, &die))
			return true;
		for (; *mention < past_mentions && **mention < die.next; ++*mention)
			if (**mention >= offset && die.abbrev && is_node(die.abbrev))
				return true;
	}
	return false;
}

/* Fill reader->nodes. False if the unit has to be read whole, but also on failure. */
static bool walk_top(struct reader *reader, struct view *view, const struct chosen_unit *chosen)
{
	const uint32_t *mention = chosen->mentions, *past_mentions = mention + chosen->mention_count;
	const struct scanner scanner = view->scanner;
	size_t fetched = 0;
	struct die die;

	reader->nodes.count = 0;
	for (size_t offset = view->root.next, end; offset < scanner.unit.bytes.size; offset = end) {
		/* Each jump depends on the bytes before it, so the processor cannot fetch ahead by itself. */
		for (; fetched < offset + FETCH_DISTANCE; fetched += CACHELINE)
			__builtin_prefetch(scanner.unit.bytes.data +
					   min_u64(fetched, scanner.unit.bytes.size));
		if (unlikely(!die_read(&scanner, offset, &die)))
			return false;
		if (!die.abbrev)
			break;
		end = die.next;
		if (die.abbrev->has_children)
			end = die_sibling(&scanner, &die) ?: die_end(&scanner, &die);
		if (unlikely(!end || die.abbrev->tag == DW_TAG_imported_unit))
			return false;
		if (unlikely(mention < past_mentions && *mention < end) &&
		    mentions_inner_type(&scanner, &die, end, &mention, past_mentions))
			return false;
		if (is_node(die.abbrev) &&
		    !node_add(reader, view,
			      (struct node){ .offset = offset, .end = end, .tag = die.abbrev->tag }))
			return reader_out_of_memory(reader);
	}
	return true;
}

bool mentioned_nodes_resolve(struct reader *reader, struct view *view, const struct chosen_unit *chosen)
{
	/* clang puts a type that has no name inside the struct that uses it. */
	bool is_flat = !view->dialect.traits && !(view->dialect.notes & (NOTE_CXX | NOTE_CLANG));

	if (!chosen->mentions || !is_flat || reader->entities || !view->root.abbrev->has_children ||
	    view->scanner.unit.bytes.data != chosen->unit.bytes.data)
		return false;
	view->groups =
		arena_zalloc(view->arena, (view->scanner.unit.bytes.size / 64 + 1) * sizeof(*view->groups));
	if (!view->groups)
		return reader_out_of_memory(reader);
	if (!walk_top(reader, view, chosen))
		return false;
	view->nodes =
		arena_copy(view->arena, reader->nodes.items, reader->nodes.count * sizeof(*view->nodes));
	if (!view->nodes)
		return reader_out_of_memory(reader);
	view->node_count = reader->nodes.count;
	for (size_t i = 0; i < chosen->mention_count; i++) {
		struct node *node = node_around(view, chosen->mentions[i]);
		struct die die;

		if (node && die_read(&view->scanner, node->offset, &die) && chosen->mentions[i] < die.next &&
		    !resolve_node(reader, view, node, BY_VALUE))
			return false;
	}
	return true;
}
