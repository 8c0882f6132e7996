#include "dwarf/types/nodes.h"

#include "base/bisect.h"
#include "dwarf/code/entities.h"
#include "dwarf/format/expression.h"

enum die_role node_role(unsigned tag)
{
	switch (tag) {
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
	case DW_TAG_interface_type:
	case DW_TAG_enumeration_type: /* Rust puts an enum's methods, and their types, inside it */
	case DW_TAG_subroutine_type:  /* gcc puts types among the parameters */
	case DW_TAG_namespace:
	case DW_TAG_module:
		return ROLE_NODE;
	case DW_TAG_array_type:
	case DW_TAG_atomic_type:
	case DW_TAG_base_type:
	case DW_TAG_const_type:
	case DW_TAG_file_type:
	case DW_TAG_immutable_type:
	case DW_TAG_packed_type:
	case DW_TAG_pointer_type:
	case DW_TAG_ptr_to_member_type:
	case DW_TAG_reference_type:
	case DW_TAG_restrict_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_set_type:
	case DW_TAG_shared_type:
	case DW_TAG_string_type:
	case DW_TAG_subrange_type:
	case DW_TAG_template_alias:
	case DW_TAG_typedef:
	case DW_TAG_unspecified_type:
	case DW_TAG_volatile_type:
	case DW_TAG_imported_unit:
		return ROLE_LEAF_NODE;
	case DW_TAG_subprogram:
		return ROLE_SCOPE;
	case DW_TAG_call_site:
	case DW_TAG_GNU_call_site:
		return ROLE_LEAF;
	default:
		return ROLE_NONE;
	}
}

/* Give nodes to the open functions, now that one of them turns out to hold a type. */
static bool settle_open_dies(struct reader *reader, struct view *view)
{
	struct open_die *open = reader->open_dies.items;
	size_t first = reader->open_dies.count;

	while (!open[first - 1].settled)
		first--;
	for (size_t i = first; i < reader->open_dies.count; i++) {
		open[i].settled = true;
		open[i].inner_node = open[i - 1].inner_node;
		if (open[i].role != ROLE_SCOPE)
			continue;
		if (!node_add(reader, view,
			      (struct node){ open[i].offset, UINT32_MAX, open[i].inner_node, open[i].tag }))
			return false;
		open[i].node = open[i].inner_node = reader->nodes.count;
	}
	return true;
}

/*
 * An inlined call holds only copies of what its function's definition has, so if that is in this unit, there
 * is no type or static variable to find in it. Only a local's type may be there, as an array of variable
 * length.
 */
static ALWAYS_INLINE bool is_mere_call(const struct reader *reader, const struct abbrev *abbrev)
{
	return abbrev->tag == DW_TAG_inlined_subroutine && !(reader->opts->parts & DWARVES_LOAD_BODIES) &&
	       abbrev->places[AT_abstract_origin].encoding.class == VALUE_UNIT_REFERENCE;
}

/* Deal with a DIE that has children or a role. Returns where to go on, or 0 on failure. */
static ALWAYS_INLINE size_t visit(struct reader *reader, struct view *view, const struct die *die)
{
	const struct abbrev *abbrev = die->abbrev;
	struct open_die opened = { .offset = die->offset, .tag = abbrev->tag, .role = abbrev->role };
	size_t end = abbrev->has_children ? 0 : die->next;

	if (!end && (abbrev->role >= ROLE_LEAF_NODE ||
		     (abbrev->tag == DW_TAG_enumeration_type && !view->dialect.traits)))
		end = die_sibling(&view->scanner, die) ?: die_end(&view->scanner, die);
	else if (!end && is_mere_call(reader, abbrev))
		end = die_sibling(&view->scanner, die);
	if (abbrev->role == ROLE_NODE || abbrev->role == ROLE_LEAF_NODE) {
		const struct open_die *around = &reader->open_dies.items[reader->open_dies.count - 1];

		if ((unlikely(!around->settled) && !settle_open_dies(reader, view)) ||
		    !node_add(
			    reader, view,
			    (struct node){ die->offset, end ?: UINT32_MAX, around->inner_node, abbrev->tag }))
			return (size_t)reader_out_of_memory(reader);
		opened.node = reader->nodes.count;
		opened.inner_node = abbrev->tag == DW_TAG_subroutine_type ? around->inner_node : opened.node;
		opened.settled = true;
	}
	if (end)
		return end;
	return vector_push(&reader->open_dies, opened) ? die->next : (size_t)reader_out_of_memory(reader);
}

/* Whether @die may be a function or a variable of its own; a class only declares those that it holds. */
static ALWAYS_INLINE bool is_entity(const struct reader *reader, const struct scanner *scanner,
				    const struct die *die, bool in_function)
{
	unsigned tag = die->abbrev->tag, parts = reader->opts->parts;

	if (tag != DW_TAG_subprogram && (tag != DW_TAG_variable || !(parts & DWARVES_LOAD_VARIABLES)))
		return false;
	if (die_has(die, AT_declaration) && die_flag(scanner, die, AT_declaration)) {
		const struct open_die *around = &reader->open_dies.items[reader->open_dies.count - 1];

		return (parts & DWARVES_LOAD_DECLARATIONS) && die_has(die, AT_external) &&
		       (around->role != ROLE_NODE || around->tag == DW_TAG_namespace);
	}
	if (tag == DW_TAG_subprogram || !in_function)
		return true;

	struct value location = die_value(scanner, die, AT_location);

	return location.class == VALUE_BLOCK && location.number && expression_may_be_static(*location.bytes);
}

/* *@owner is the number of the innermost function that is open. */
static bool add_entity(struct reader *reader, const struct die *die, uint32_t *owner)
{
	bool is_function = die->abbrev->tag == DW_TAG_subprogram,
	     opens = is_function && die->abbrev->has_children;
	uint32_t end = opens ? UINT32_MAX : is_function ? die->next : 0;

	if (!vector_push(&reader->entities->dies, (struct entity_die){ die->offset, end, *owner }))
		return reader_out_of_memory(reader);
	*owner = opens ? reader->entities->dies.count : *owner;
	return true;
}

static void close_function(struct reader *reader, const struct open_die *closed, size_t end, uint32_t *owner)
{
	struct entity_die *function = &reader->entities->dies.items[*owner - 1];

	if (function->offset == closed->offset) {
		function->end = end;
		*owner = function->owner;
	}
}

/* Compiled twice, so that reading types alone pays nothing for @finds_entities. */
static ALWAYS_INLINE bool walk(struct reader *reader, struct view *view, bool finds_entities)
{
	uint32_t owner = 0;
	const struct scanner scanner = view->scanner;
	size_t offset = view->root.next;

	/* Some producers leave out the end marks at the end of a unit. */
	while (offset < scanner.unit.bytes.size) {
		struct die die;

		if (unlikely(!die_read(&scanner, offset, &die)))
			return reader_fail(reader, view, offset, "damaged");
		offset = die.next;
		if (finds_entities && die.abbrev && is_entity(reader, &scanner, &die, owner) &&
		    !add_entity(reader, &die, &owner))
			return false;
		if (!die.abbrev) {
			const struct open_die *closed = &reader->open_dies.items[--reader->open_dies.count];

			if (closed->node)
				reader->nodes.items[closed->node - 1].end = offset;
			if (finds_entities && owner)
				close_function(reader, closed, offset, &owner);
			if (!reader->open_dies.count)
				break;
		} else if (die.abbrev->role != ROLE_NONE || die.abbrev->has_children) {
			offset = visit(reader, view, &die);
			if (unlikely(!offset))
				return false;
		}
	}
	/* Zeroed bytes read as end marks; passing over what follows them would hide the damage. */
	for (; offset < scanner.unit.bytes.size; offset++)
		if (scanner.unit.bytes.data[offset])
			return reader_fail(reader, view, offset, "lies past the end of its unit");
	return true;
}

static bool walk_with_entities(struct reader *reader, struct view *view)
{
	struct entity_reader *entities = reader->entities;

	entities->dies.count = 0;
	if (!walk(reader, view, true))
		return false;
	view->entities =
		arena_copy(view->arena, entities->dies.items, entities->dies.count * sizeof(*view->entities));
	view->entity_count = view->entities ? entities->dies.count : 0;
	return view->entities || reader_out_of_memory(reader);
}

bool nodes_make(struct reader *reader, struct view *view)
{
	reader->nodes.count = reader->open_dies.count = 0;
	view->groups =
		arena_zalloc(view->arena, (view->scanner.unit.bytes.size / 64 + 1) * sizeof(*view->groups));
	if (!view->groups || !vector_push(&reader->open_dies, (struct open_die){ .settled = true }))
		return reader_out_of_memory(reader);
	if (view->root.abbrev->has_children &&
	    !(reader->entities ? walk_with_entities(reader, view) : walk(reader, view, false)))
		return false;
	view->nodes =
		arena_copy(view->arena, reader->nodes.items, reader->nodes.count * sizeof(*view->nodes));
	view->node_count = view->nodes ? reader->nodes.count : 0;
	return view->nodes || reader_out_of_memory(reader);
}

struct node *node_around(const struct view *view, uint32_t offset)
{
	size_t low = BISECT(i, 0, view->node_count, view->nodes[i].offset < offset);
	struct node *node = low ? &view->nodes[low - 1] : NULL;

	while (node && node->end <= offset)
		node = node_parent(view, node);
	return node;
}

size_t child_end(const struct view *view, const struct die *child)
{
	const struct node *node = node_at(view, child->offset);

	if (node)
		return min_u64(node->end, view->scanner.unit.bytes.size);
	return die_sibling(&view->scanner, child) ?: die_end(&view->scanner, child);
}
