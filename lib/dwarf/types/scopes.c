#include "dwarf/types/scopes.h"

#include "dwarf/types/nodes.h"
#include "dwarf/types/template_names.h"

static const struct scope *make_scope(struct reader *reader, struct view *view, const struct node *node)
{
	struct scoped_name named;
	struct die die;

	if (!reader_die(reader, (struct die_ref){ view, node->offset }, &die) ||
	    !scoped_name_of(reader, view, &die, &named))
		return NULL;

	enum scope_kind kind = node->tag == DW_TAG_subprogram ? SCOPE_FUNCTION : SCOPE_TYPE;

	if (node->tag == DW_TAG_namespace || node->tag == DW_TAG_module)
		kind = !named.name || die_flag(&view->scanner, &die, AT_export_symbols)
			       ? SCOPE_INLINE_NAMESPACE
			       : SCOPE_NAMESPACE;
	if (!named.name) {
		const char *stand_in = kind == SCOPE_INLINE_NAMESPACE ? ANONYMOUS_NAMESPACE : "(anonymous)";

		named.name = model_string(reader->model, stand_in, strlen(stand_in));
	}
	if (named.scope && named.scope->depth >= TYPE_DEPTH_LIMIT &&
	    reader_too_deep(reader, view, node->offset))
		return NULL;
	return (named.name ? model_scope(reader->model, named.scope, named.name, kind) : NULL)
		       ?: reader_out_of_memory(reader);
}

const struct scope *scope_inside_node(struct reader *reader, struct view *view, struct node *node)
{
	if (node->inner_scope)
		return node->inner_scope;
	if (node->flags & NODE_SCOPE_BUSY)
		return reader_fail(reader, view, node->offset, "lies inside itself");
	if (!reader_descend(reader, view, node->offset))
		return NULL;
	node->flags |= NODE_SCOPE_BUSY;
	node->inner_scope = make_scope(reader, view, node);
	node->flags &= ~NODE_SCOPE_BUSY;
	reader_ascend(reader);
	return node->inner_scope;
}

static bool name_from_origin(struct reader *reader, struct view *view, const struct die *die,
			     enum attribute link, struct scoped_name *out)
{
	struct die_ref origin = reader_follow(reader, view, die, die_value(&view->scanner, die, link));
	struct die declaration;

	if (!reader_die(reader, origin, &declaration) || !reader_descend(reader, view, die->offset))
		return false;

	bool found = scoped_name_of(reader, origin.view, &declaration, out);

	reader_ascend(reader);
	return found;
}

/*
 * Of a named stand-in for a type unit. g++ 12 puts some at the top of the unit, whatever their namespace
 * (test_type_units_change_nothing).
 */
static bool is_in_its_scope(struct view *view, const struct die *die)
{
	const struct node *node = node_at(view, die->offset);

	return !node || node_parent(view, node);
}

bool scoped_name_of(struct reader *reader, struct view *view, const struct die *die, struct scoped_name *out)
{
	static const enum attribute links[] = { AT_specification, AT_abstract_origin, AT_signature };
	const char *name = reader_instance_name(reader, view, die);

	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		if (likely(!die_has(die, links[i])) ||
		    (links[i] == AT_signature && name && is_in_its_scope(view, die)))
			continue;
		if (!name_from_origin(reader, view, die, links[i], out))
			return false;
		out->name = name ? name : out->name;
		return true;
	}

	const struct node *node = node_at(view, die->offset);
	struct node *around = node ? node_parent(view, node) : node_around(view, die->offset);

	*out = (struct scoped_name){ name, around ? scope_inside_node(reader, view, around) : NULL };
	return !reader->error;
}
