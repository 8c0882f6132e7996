/* Looking a name up in classes and namespaces. */
#include "dwarf/code/lookup_search.h"
#include "dwarf/types/scopes.h"

enum {
	/* Of bases and anonymous members, in one search. Damaged DWARF can make them endless. */
	MOST_CLASSES = 1024
};

static const struct scope *scope_inside(struct name_search *search, const struct origin_link *entry)
{
	struct node *node = node_at(entry->view, entry->die.offset);

	return node ? scope_inside_node(search->reader, entry->view, node) : NULL;
}

static void add_body(struct name_search *search, struct view *view, uint32_t offset,
		     const struct scope *namespace)
{
	if (!vector_push(&search->bodies,
			 (struct namespace_body){ .die = { view, offset }, .namespace = namespace }))
		reader_out_of_memory(search->reader);
}

static void add_to_views(struct name_search *search, struct view *view)
{
	for (size_t i = 0; i < search->views.count; i++)
		if (search->views.items[i] == view)
			return;
	if (!vector_push(&search->views, view))
		reader_out_of_memory(search->reader);
}

static bool refers_by_signature(const struct abbrev *abbrev)
{
	return abbrev && abbrev->places[AT_type].encoding.class == VALUE_SIGNATURE;
}

/* With -fdebug-types-section, g++ 12 may leave nothing of an enum in the unit but references to it. */
static void add_type_units(struct name_search *search, struct view *view)
{
	const struct abbrev_table *abbrevs = &view->scanner.abbrevs;
	struct origin_link entry = { .view = view }, type;
	bool has_any = false;

	for (size_t i = 0; i < abbrevs->numbered_count; i++)
		has_any |= refers_by_signature(abbrevs->numbered[i]);
	for (size_t offset = view->root.next; has_any && die_read(&view->scanner, offset, &entry.die);
	     offset = entry.die.next)
		if (refers_by_signature(entry.die.abbrev) && search_follow(search, &entry, AT_type, &type) &&
		    type.die.abbrev->tag == DW_TAG_enumeration_type)
			add_to_views(search, type.view);
}

static void list_bodies(struct name_search *search, struct view *view)
{
	struct origin_link import, imported;

	add_body(search, view, view->root.offset, NULL);
	add_type_units(search, view);
	for (size_t i = 0; i < view->node_count && !search->reader->error; i++) {
		struct node *node = &view->nodes[i];

		if (node->tag == DW_TAG_namespace)
			add_body(search, view, node->offset, scope_inside_node(search->reader, view, node));
		/* LTO imports whole compile units, whose names the source does not see. */
		else if (node->tag == DW_TAG_imported_unit &&
			 search_read(search, (struct die_ref){ view, node->offset }, &import) &&
			 search_follow(search, &import, AT_import, &imported) &&
			 imported.view->borrows_dialect)
			add_to_views(search, imported.view);
	}
}

void search_add_view(struct name_search *search, struct view *view)
{
	size_t first = search->views.count;

	add_to_views(search, view);
	for (size_t i = first; i < search->views.count; i++)
		list_bodies(search, search->views.items[i]);
}

/* What follows the function in its file is not seen. Only a variable may have been declared before, too. */
static struct condition heed_order(struct name_search *search, const struct origin_link *entry,
				   struct condition condition)
{
	const struct scanner *scanner = &entry->view->scanner;
	uint64_t line = die_number(scanner, &entry->die, AT_decl_line, 0);
	unsigned tag = entry->die.abbrev->tag;

	if (!search->file || line <= search->line || !lies_in_file(search, entry, search->file))
		return condition;
	if (tag == DW_TAG_variable || tag == DW_TAG_subprogram)
		condition.flags |= DWARVES_DECLARED_PERHAPS;
	else
		condition.first_line = max_u64(condition.first_line, line);
	return condition;
}

typedef bool entry_visitor(struct name_search *search, const struct origin_link *entry,
			   struct condition condition);

/* Returns whether @visit did for any entry. */
static bool visit_namespace(struct name_search *search, const struct scope *namespace, entry_visitor *visit,
			    struct condition condition)
{
	bool is_found = false;

	for (size_t i = 0; i < search->bodies.count; i++) {
		struct origin_link body;
		struct children children;

		if (search->bodies.items[i].namespace != namespace ||
		    !search_read(search, search->bodies.items[i].die, &body))
			continue;
		for (children_start(&children, &body.die);
		     children_next(search->reader, body.view, &children);) {
			const struct origin_link entry = { .view = body.view, .die = children.die };

			is_found |= visit(search, &entry, heed_order(search, &entry, condition));
		}
	}
	return is_found;
}

static bool is_same_condition(struct condition a, struct condition b)
{
	return a.first_line == b.first_line && a.block_number == b.block_number && a.flags == b.flags;
}

static bool visit_directive(struct name_search *search, const struct origin_link *entry,
			    struct condition condition);

/* The directives in the nominated namespace come with it. */
static void nominate(struct name_search *search, const struct scope *namespace, struct condition condition)
{
	for (size_t i = 0; i < search->directives.count; i++)
		if (search->directives.items[i].namespace == namespace &&
		    is_same_condition(search->directives.items[i].condition, condition))
			return;
	if (!namespace || !reader_descend(search->reader, search->reader->home, 0))
		return;
	if (vector_push(&search->directives,
			(struct directive){ .namespace = namespace, .condition = condition }))
		visit_namespace(search, namespace, visit_directive, condition);
	else
		reader_out_of_memory(search->reader);
	reader_ascend(search->reader);
}

/* An inline or anonymous namespace acts as if a directive followed it. */
static bool visit_directive(struct name_search *search, const struct origin_link *entry,
			    struct condition condition)
{
	const struct scope *inner =
		entry->die.abbrev->tag == DW_TAG_namespace ? scope_inside(search, entry) : NULL;

	if (inner && inner->kind == SCOPE_INLINE_NAMESPACE)
		nominate(search, inner, condition);
	else if (entry->die.abbrev->tag == DW_TAG_imported_module)
		search_add_directive(search, entry, condition);
	return false;
}

void search_add_directive(struct name_search *search, const struct origin_link *entry,
			  struct condition condition)
{
	struct origin_link target = *entry, next;

	/* It may name an alias. */
	for (unsigned hops = 0; hops < LONGEST_LINEAGE && search_follow(search, &target, AT_import, &next);
	     hops++)
		target = next;
	if (target.die.abbrev->tag == DW_TAG_namespace)
		nominate(search, scope_inside(search, &target), condition);
}

/* Compilers leave out the declarations that a unit does not use, and clang all those of another's variables.
 */
static bool search_namespace(struct name_search *search, const struct scope *namespace,
			     struct condition condition)
{
	size_t before = search->lookup->found.count;
	bool is_found = visit_namespace(search, namespace, search_consider, condition), is_hiding = false;

	for (size_t i = before; i < search->lookup->found.count; i++)
		is_hiding |= search->lookup->found.items[i].info.first_line == condition.first_line;
	if (search->file)
		condition.flags |= DWARVES_DECLARED_PERHAPS;
	if (!(is_found && (is_hiding || search_is_over(search))) && !(namespace && namespace->is_private))
		search_elsewhere(search, namespace, condition);
	return is_found;
}

static bool lies_in(const struct scope *scope, const struct scope *outer)
{
	while (scope && scope != outer)
		scope = scope->parent;
	return scope == outer;
}

/* A directive makes names appear in the nearest namespace that holds both it and them. */
static void search_nominated_in(struct name_search *search, const struct scope *namespace)
{
	for (size_t i = 0; i < search->directives.count; i++) {
		struct directive *directive = &search->directives.items[i];

		if (directive->is_searched || !lies_in(directive->namespace, namespace))
			continue;
		directive->is_searched = true;
		search_namespace(search, directive->namespace, directive->condition);
	}
}

void search_namespaces_from(struct name_search *search, const struct scope *namespace)
{
	for (; !search_is_over(search); namespace = namespace->parent) {
		search_go_out(search);
		visit_namespace(search, namespace, visit_directive, (struct condition){ 0 });
		search_namespace(search, namespace, (struct condition){ 0 });
		search_nominated_in(search, namespace);
		if (!namespace)
			break;
	}
}

/* What the type @entry stands for: past typedefs, qualifiers and stubs for type units. */
static bool strip_type(struct name_search *search, struct origin_link *entry)
{
	for (unsigned hops = 0; hops < TYPE_DEPTH_LIMIT; hops++) {
		unsigned tag = entry->die.abbrev->tag;
		bool is_wrapper = tag == DW_TAG_typedef || tag == DW_TAG_const_type ||
				  tag == DW_TAG_volatile_type || tag == DW_TAG_template_type_parameter;
		struct origin_link next;

		if (!search_follow(search, entry, is_wrapper ? AT_type : AT_signature, &next))
			return !is_wrapper && !search->reader->error;
		*entry = next;
	}
	return false;
}

/* A class that is defined outside its own has a declaration there, and refers back to that. */
static void find_definition(struct name_search *search, struct origin_link *class)
{
	struct origin_link other, declaration;

	for (size_t i = 0; die_has(&class->die, AT_declaration) && i < class->view->node_count; i++)
		if (tag_is_class(class->view->nodes[i].tag) &&
		    search_read(search, (struct die_ref){ class->view, class->view->nodes[i].offset },
				&other) &&
		    search_follow(search, &other, AT_specification, &declaration) &&
		    declaration.view == class->view && declaration.die.offset == class->die.offset)
			*class = other;
}

static bool search_members(struct name_search *search, const struct origin_link *class,
			   struct condition condition, unsigned *budget)
{
	struct children children;
	bool is_found = false;

	for (children_start(&children, &class->die); children_next(search->reader, class->view, &children);) {
		const struct origin_link entry = { .view = class->view, .die = children.die };
		struct origin_link anonymous;

		if (entry.die.abbrev->tag != DW_TAG_member || die_has(&entry.die, AT_name))
			is_found |= search_consider(search, &entry, condition);
		else if (search_follow(search, &entry, AT_type, &anonymous) &&
			 strip_type(search, &anonymous) && tag_is_class(anonymous.die.abbrev->tag) &&
			 *budget && --*budget)
			is_found |= search_members(search, &anonymous, condition, budget);
	}
	return is_found;
}

static bool is_in_template(const struct scope *scope)
{
	for (; scope; scope = scope->parent)
		if (strchr(scope->name, '<'))
			return true;
	return false;
}

static void search_hierarchy(struct name_search *search, struct origin_link class, struct condition condition,
			     unsigned *budget)
{
	struct children children;

	if (!*budget || !--*budget || !strip_type(search, &class) || !tag_is_class(class.die.abbrev->tag))
		return;
	find_definition(search, &class);
	/* A class knows its own name. With type units, a base may be named nowhere else. */
	if (search->wants_scope && search_consider(search, &class, condition))
		return;

	const struct scope *scope = scope_inside(search, &class);

	if (!scope || search_members(search, &class, condition, budget))
		return;
	if (die_has(&class.die, AT_declaration)) {
		search_lacks_class(search, scope, condition);
		return;
	}
	/* g++ 12 leaves out the static members that a unit does not use
	 * (test_names_mean_what_they_do_in_the_source). */
	if (!scope->is_local && !scope->is_private)
		search_elsewhere(search, scope, condition);
	search_go_out(search);
	/* A plain name is not sought in a base that depends on a template's parameter. DWARF does not tell
	 * which do. */
	if (search->file && is_in_template(scope))
		condition.flags |= DWARVES_DECLARED_PERHAPS;
	for (children_start(&children, &class.die); children_next(search->reader, class.view, &children);) {
		const struct origin_link entry = { .view = class.view, .die = children.die };
		struct origin_link base;

		if (entry.die.abbrev->tag == DW_TAG_inheritance &&
		    search_follow(search, &entry, AT_type, &base))
			search_hierarchy(search, base, condition, budget);
	}
}

void search_class(struct name_search *search, const struct origin_link *class, struct condition condition)
{
	unsigned budget = MOST_CLASSES;

	search_go_out(search);
	search_hierarchy(search, *class, condition, &budget);
}

void search_qualified(struct name_search *search, struct die_ref scope)
{
	const struct condition always = { 0 };
	const struct scope *namespace = NULL;
	struct origin_link entry;

	search->file = NULL;
	search->found_scope.view = NULL;
	search->directives.count = 0;
	if (scope.view && !(search_read(search, scope, &entry) && strip_type(search, &entry)))
		return;
	if (scope.view && entry.die.abbrev->tag == DW_TAG_enumeration_type) {
		search_enumerators(search, &entry, always);
	} else if (scope.view && entry.die.abbrev->tag != DW_TAG_namespace) {
		search_class(search, &entry, always);
	} else {
		namespace = scope.view ? scope_inside(search, &entry) : NULL;
		if (search_namespace(search, namespace, always))
			return;
		search_go_out(search);
		visit_namespace(search, namespace, visit_directive, always);
		search_nominated_in(search, NULL);
	}
}
