/* The course of a lookup: finding the function, going out from it, and following the parts of a name. */
#include "base/cxx_name.h"
#include "dwarf/code/lookup_search.h"
#include "dwarf/types/scopes.h"
#include "dwarf/types/source_files.h"

static bool has_code_in(struct reader *reader, const struct origin_link *function, struct dwarves_range range)
{
	const struct entity_reader *entities = reader->entities;

	if (!entities->lists.has_addresses || !code_ranges_read(reader, function->view, &function->die))
		return false;
	return entities->code.count && entities->code.items[0].start >= range.start &&
	       entities->code.items[0].start < range.end;
}

/* False if this unit does not describe the copy, or describes it otherwise. */
static bool find_instance(struct name_search *search, scope_offsets *scopes, struct origin_chain *instance)
{
	const struct name_lookup *lookup = search->lookup;
	struct view *view = search->reader->home;
	struct origin_link entry;

	for (size_t i = 0; i < view->entity_count; i++) {
		if (!view->entities[i].end ||
		    !search_read(search, (struct die_ref){ view, view->entities[i].offset }, &entry) ||
		    !has_code_in(search->reader, &entry, lookup->code))
			continue;
		scopes->count = 0;
		list_scopes(search, &entry, scopes);
		if (scopes->count == lookup->scope_count)
			return search_read(search,
					   (struct die_ref){ view, scopes->items[lookup->scope_number] },
					   &entry) &&
			       origin_chain_read(search->reader, view, &entry.die, instance);
	}
	return false;
}

static void note_position(struct name_search *search, const struct origin_chain *function)
{
	const struct origin_link *filed = origin_chain_with(function, AT_decl_file);
	struct origin_link closure;

	search->line = origin_chain_number(function, AT_decl_line);
	if (origin_chain_closure(search->reader, function, &closure)) {
		filed = &closure;
		search->line = die_number(&closure.view->scanner, &closure.die, AT_decl_line, 0);
	}
	search->file =
		source_file_path(search->reader, filed->view,
				 die_number(&filed->view->scanner, &filed->die, AT_decl_file, UINT64_MAX))
			?: "";
}

/* The inlined function that starts last before @inner in its file. False if there is none, or a choice. */
static bool find_stood_for(struct name_search *search, const struct origin_link *inner,
			   struct origin_chain *out)
{
	struct view *view = inner->view;
	uint64_t last_line = die_number(&view->scanner, &inner->die, AT_decl_line, 0), best_line = 0;
	bool is_alone = false;
	struct origin_link function;
	struct origin_chain chain;

	for (size_t i = 0; i < view->entity_count; i++) {
		if (!search_read(search, (struct die_ref){ view, view->entities[i].offset }, &function) ||
		    !die_has(&function.die, AT_inline) ||
		    !origin_chain_read(search->reader, view, &function.die, &chain))
			continue;

		const struct origin_link *declaration = &chain.links[chain.count - 1];
		const struct node *class = node_around(declaration->view, declaration->die.offset);
		uint64_t line = origin_chain_number(&chain, AT_decl_line);
		bool is_of_local_class = class && tag_is_class(class->tag) &&
					 node_parent(declaration->view, class) &&
					 node_parent(declaration->view, class)->tag == DW_TAG_subprogram;

		if (line > last_line || line < best_line || is_of_local_class ||
		    !lies_in_file(search, origin_chain_with(&chain, AT_decl_file), search->file))
			continue;
		is_alone = line > best_line;
		best_line = line;
		*out = chain;
	}
	return is_alone;
}

/* @function is replaced if it is only a stand-in. */
static void search_function_around(struct name_search *search, struct origin_chain *function,
				   struct node *node, const struct origin_link *inner)
{
	struct origin_chain real;

	search_enclosing_function(search, function, inner);
	if (!function_is_stand_in(function->links))
		return;
	if (find_stood_for(search, inner, &real)) {
		*function = real;
		search_enclosing_function(search, function, inner);
	} else {
		const struct scope *scope = scope_inside_node(search->reader, function->links->view, node);

		if (scope)
			search_lacks_class(search, scope, (struct condition){ 0 });
	}
}

/*
 * A friend that is defined in a class sees that class's names, but DWARF has it in the namespace. It can be
 * called only through an argument, so its class is among those of its parameters, earlier in its file.
 */
static void search_classes_of_friend(struct name_search *search, const struct origin_link *function)
{
	struct name_lookup *lookup = search->lookup;
	size_t first = lookup->found.count, kept = first;
	struct children children;

	if (search->wants_scope || !die_has(&function->die, AT_linkage_name))
		return;
	for (children_start(&children, &function->die);
	     children_next(search->reader, function->view, &children);) {
		struct origin_link type = { .view = function->view, .die = children.die }, next;

		if (type.die.abbrev->tag != DW_TAG_formal_parameter)
			continue;
		for (unsigned hops = 0; hops < TYPE_DEPTH_LIMIT && !tag_is_class(type.die.abbrev->tag) &&
					search_follow(search, &type, AT_type, &next);
		     hops++)
			type = next;
		if (search_follow(search, &type, AT_signature, &next))
			type = next;
		if (tag_is_class(type.die.abbrev->tag) && lies_in_file(search, &type, search->file) &&
		    die_number(&type.view->scanner, &type.die, AT_decl_line, 0) <= search->line)
			search_class(search, &type, (struct condition){ .flags = DWARVES_DECLARED_PERHAPS });
	}
	/* It has no `this`. */
	for (size_t i = first; i < lookup->found.count; i++)
		if (lookup->found.items[i].info.kind == DWARVES_DECLARES_STATIC ||
		    lookup->found.items[i].info.kind == DWARVES_DECLARES_CONSTANT)
			lookup->found.items[kept++] = lookup->found.items[i];
	lookup->found.count = kept;
}

/* From the declaration of a function through the classes, functions and namespaces around it. */
static void search_outwards(struct name_search *search, const struct origin_chain *function)
{
	struct origin_link declared = function->links[function->count - 1], inner = declared, around;
	const struct scope *namespace = NULL;
	struct origin_chain chain;

	for (unsigned depth = 0; depth < TYPE_DEPTH_LIMIT && !search_is_over(search); depth++) {
		struct node *node = node_around(declared.view, declared.die.offset);

		if (!node || !search_read(search, (struct die_ref){ declared.view, node->offset }, &around) ||
		    !origin_chain_read(search->reader, around.view, &around.die, &chain))
			break;
		if (node->tag == DW_TAG_namespace) {
			namespace = scope_inside_node(search->reader, around.view, node);
			break;
		}
		if (node->tag == DW_TAG_subprogram)
			search_function_around(search, &chain, node, &inner);
		else
			search_class(search, &around, (struct condition){ 0 });
		inner = around;
		declared = chain.links[chain.count - 1];
	}
	if (declared.die.abbrev->tag == DW_TAG_subprogram && !search_is_over(search))
		search_classes_of_friend(search, &declared);
	search_namespaces_from(search, namespace);
}

/* Seek the first part of *@rest next, and remove it. */
static void take_part(struct name_search *search, struct words *rest)
{
	struct words inner = cxx_name_inner_parts(*rest);
	size_t length =
		inner.start ? (size_t)(inner.start - rest->start) - strlen("::") : words_length(*rest);

	search->name = model_string(search->reader->model, rest->start, length);
	search->wants_scope = inner.start;
	*rest = inner;
	if (!search->name)
		reader_out_of_memory(search->reader);
}

/* @instance is NULL if there is no function. */
static void search_name(struct name_search *search, const struct origin_chain *instance,
			const scope_offsets *scopes)
{
	struct words rest = words_of(search->lookup->name);
	bool is_global = words_start_with(rest, "::");

	rest.start += is_global ? strlen("::") : 0;
	take_part(search, &rest);
	if (is_global || !instance) {
		search_qualified(search, (struct die_ref){ 0 });
	} else {
		search_own_function(search, instance, scopes);
		/* Other languages have rules of their own, and DWARF does not record what they import. */
		if (origin_chain_definition(instance)->view->dialect.traits)
			search_elsewhere(search, NULL, (struct condition){ 0 });
		else
			search_outwards(search, instance);
	}
	while (rest.start && search->found_scope.view && !search->reader->error) {
		take_part(search, &rest);
		search_qualified(search, search->found_scope);
	}
}

/* Whether the first thing found is more than that the unit lacks the class that was asked about. */
static bool tells_of_class(const struct name_lookup *lookup)
{
	const struct dwarves_declaration *first = lookup->found.count ? &lookup->found.items[0].info : NULL;

	return first && first->kind != DWARVES_DECLARES_UNKNOWN;
}

bool lookup_in_home(struct reader *reader, struct name_lookup *lookup)
{
	struct name_search search = { .reader = reader, .lookup = lookup };
	scope_offsets scopes = { 0 };
	struct origin_chain instance;

	if (lookup->code.start == lookup->code.end) {
		search_add_view(&search, reader->home);
		search_name(&search, NULL, NULL);
		lookup->is_answered = tells_of_class(lookup);
	} else if (find_instance(&search, &scopes, &instance)) {
		struct view *source = origin_chain_definition(&instance)->view;

		lookup->is_answered = true;
		note_position(&search, &instance);
		if (lookup->name) {
			/* After LTO the source is that of another compile unit. */
			search_add_view(&search, source->root.abbrev->tag == DW_TAG_compile_unit
							 ? source
							 : reader->home);
			search_name(&search, &instance, &scopes);
		} else {
			search_own_function(&search, &instance, &scopes);
		}
	}
	if (!lookup->is_answered)
		lookup->found.count = 0;
	vector_free(&scopes);
	vector_free(&search.views);
	vector_free(&search.bodies);
	vector_free(&search.directives);
	return !reader->error;
}
