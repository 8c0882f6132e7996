#include "dwarf/code/prototypes.h"

#include "base/out.h"
#include "dwarf/types/types.h"

/* Other languages name their pointers, and a type that is reached by name would be nothing but that name. */
static const struct dwarves_type *prototype_part(struct reader *reader, const struct origin_chain *chain)
{
	const struct dwarves_type *whole =
		chain->links->view->dialect.traits ? origin_chain_type(reader, chain, BY_VALUE) : NULL;

	return whole && kind_is_pointer(whole->key.kind) ? whole : origin_chain_type(reader, chain, BY_NAME);
}

static void read_parameters(struct reader *reader, struct view *view, const struct die *parent,
			    struct draft *draft)
{
	struct entity_reader *entities = reader->entities;
	struct children children;

	for (children_start(&children, parent); children_next(reader, view, &children);) {
		unsigned tag = children.die.abbrev->tag;
		struct origin_chain chain;

		if (tag == DW_TAG_unspecified_parameters) {
			draft->key.traits |= TRAIT_VARIADIC;
		} else if (tag == DW_TAG_GNU_formal_parameter_pack &&
			   reader_descend(reader, view, children.die.offset)) {
			read_parameters(reader, view, &children.die, draft);
			reader_ascend(reader);
		} else if (tag == DW_TAG_formal_parameter &&
			   origin_chain_read(reader, view, &children.die, &chain) &&
			   !origin_chain_is_result(&chain)) {
			struct field field = { .type = prototype_part(reader, &chain),
					       .flags = origin_chain_number(&chain, AT_artificial)
								? FIELD_ARTIFICIAL
								: 0 };
			struct die_ref place = { view, children.die.offset };
			const char *name = origin_chain_name(reader, &chain);

			if (!vector_push(&reader->fields, field) ||
			    !vector_push(&entities->parameter_names, name) ||
			    !vector_push(&entities->parameter_dies, place))
				reader_out_of_memory(reader);
		}
	}
}

static bool view_has_types(struct entity_reader *entities, const struct view *view)
{
	if (entities->surveyed_view != view) {
		entities->surveyed_view = view;
		entities->surveyed_view_has_types = false;
		for (size_t i = 0; i < view->node_count && !entities->surveyed_view_has_types; i++)
			entities->surveyed_view_has_types = view->nodes[i].tag != DW_TAG_namespace;
	}
	return entities->surveyed_view_has_types;
}

/* The level of the last -g option in gcc's @producer, such as "GNU C17 12.2.0 -g -g1"; 0 if it has none. */
static unsigned recorded_debug_level(const char *producer)
{
	unsigned level = 0;

	for (const char *option = producer; (option = strstr(option, " -g")); option++) {
		const char *rest = option + (strncmp(option, " -ggdb", 6) == 0 ? 6 : 3);

		if (*rest >= '1' && *rest <= '3')
			level = *rest - '0';
		else if (!*rest || *rest == ' ' || (!level && strncmp(rest, "dwarf", 5) == 0))
			level = 2;
	}
	return level;
}

/*
 * gcc's -g1 and clang's -gline-tables-only describe every function as if it were `void f()`, in a unit that
 * has no types. A unit that really has nothing else is told from those by its options, or clang's by its
 * lines.
 */
static bool is_untyped(struct reader *reader, const struct origin_chain *chain)
{
	const struct view *view = origin_chain_definition(chain)->view;

	if (origin_chain_has(chain, AT_type) || origin_chain_has(chain, AT_prototyped) ||
	    view_has_types(reader->entities, view))
		return false;
	if (view->dialect.traits & TRAIT_RUST)
		return true;
	if (view->dialect.notes & NOTE_CLANG)
		return !origin_chain_has(chain, AT_decl_line) && !origin_chain_has(chain, AT_artificial);

	/* Go keeps all its types in one unit, and a partial unit, which has no producer, may need none. */
	const char *producer = die_string(&view->scanner, &view->root, AT_producer);

	return producer && strncmp(producer, "GNU ", strlen("GNU ")) == 0 &&
	       recorded_debug_level(producer) < 2;
}

/* The one result of a Go function, or a type such as "(int, error)" for several. NULL if it has none. */
static const struct dwarves_type *read_results(struct reader *reader, const struct origin_link *function)
{
	const struct dwarves_type *type = NULL;
	struct children children;
	struct out name = { 0 };
	size_t count = 0;

	for (children_start(&children, &function->die); children_next(reader, function->view, &children);) {
		struct origin_chain chain;

		if (children.die.abbrev->tag != DW_TAG_formal_parameter ||
		    !origin_chain_read(reader, function->view, &children.die, &chain) ||
		    !origin_chain_is_result(&chain) || !(type = prototype_part(reader, &chain)))
			continue;
		out_text(&name, count++ ? ", " : "(");
		out_text(&name, type->key.name ?: "?");
	}
	if (count > 1) {
		struct draft tuple = draft_start(reader, function->view, DWARVES_OTHER);

		out_char(&name, ')');
		tuple.key.traits = TRAIT_SIZE_UNKNOWN | TRAIT_FOREIGN;
		tuple.key.name =
			name.failure ? NULL : model_string(reader->model, out_peek(&name), name.length);
		type = tuple.key.name ? draft_finish(reader, function->view, &function->die, &tuple)
				      : reader_out_of_memory(reader);
	}
	error_free(out_finish(&name));
	return type;
}

/*
 * Whether an empty list of parameters says nothing. In C that is so for the declaration `int f();`, while the
 * definition `int f() {...}` takes none, just as if it said `void`.
 */
static bool hides_parameters(const struct origin_chain *chain)
{
	const struct origin_link *definition = origin_chain_definition(chain);
	const struct dialect *dialect = &definition->view->dialect;

	return !dialect->traits && !(dialect->notes & NOTE_CXX) &&
	       !origin_chain_number(chain, AT_prototyped) &&
	       die_flag(&definition->view->scanner, &definition->die, AT_declaration);
}

bool prototype_is_borrowed(const struct origin_chain *chain)
{
	const struct origin_link *declaration = &chain->links[chain->count - 1];

	return !origin_chain_definition(chain)->die.abbrev->has_children &&
	       declaration->die.abbrev->has_children;
}

const struct dwarves_type *prototype_read(struct reader *reader, const struct origin_chain *chain,
					  unsigned *flags)
{
	const struct origin_link *definition = origin_chain_definition(chain);
	const struct origin_link *listing =
		prototype_is_borrowed(chain) ? &chain->links[chain->count - 1] : definition;
	struct view *view = definition->view;
	const struct dwarves_type *results =
		view->dialect.language == DW_LANG_Go ? read_results(reader, chain->links) : NULL;
	struct draft draft = draft_start(reader, view, DWARVES_FUNCTION);
	uint64_t convention = origin_chain_number(chain, AT_calling_convention);

	reader->entities->parameter_names.count = reader->entities->parameter_dies.count = 0;
	draft.key.traits = TRAIT_SIZE_UNKNOWN;
	draft.key.target = results ?: prototype_part(reader, chain);
	/* The lower values say who may call a function, and not how. */
	if (convention > DW_CC_nocall)
		draft.key.encoding = convention;
	read_parameters(reader, listing->view, &listing->die, &draft);

	bool is_empty = reader->fields.count == draft.first_field;

	if (view->dialect.language == DW_LANG_Mips_Assembler)
		*flags |= DWARVES_ASSEMBLY;
	else if (is_empty && is_untyped(reader, chain))
		*flags |= DWARVES_UNTYPED;
	if (!is_empty && !(view->dialect.notes & NOTE_CXX) && !view->dialect.traits &&
	    !origin_chain_number(chain, AT_prototyped))
		*flags |= ENTITY_OLD_STYLE;
	if ((*flags & (DWARVES_ASSEMBLY | DWARVES_UNTYPED)) || (is_empty && hides_parameters(chain)))
		draft.key.traits = TRAIT_SIZE_UNKNOWN | TRAIT_UNPROTOTYPED;
	return draft_finish(reader, view, &definition->die, &draft);
}
