/*
 * Looking a name up in the blocks of a function.
 *
 * A function that is inlined or cloned has two trees. The abstract one has every declaration. The concrete
 * one has the addresses of the blocks, but only some of the variables, and no enum or `using`. So the
 * concrete one is walked first, which tells for most abstract blocks where their code is.
 */
#include "dwarf/code/lookup_search.h"
#include "dwarf/types/source_files.h"

/* Until the declarations of a function are sorted. */
#define LINE_NOT_KNOWN UINT64_MAX

static bool is_block(unsigned tag)
{
	return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static bool is_variable(const struct die *die)
{
	return (die->abbrev->tag == DW_TAG_variable || die->abbrev->tag == DW_TAG_formal_parameter) &&
	       !die_has(die, AT_declaration);
}

void list_scopes(struct name_search *search, const struct origin_link *function, scope_offsets *scopes)
{
	const struct die *die = &function->die;
	struct children children;

	if ((!is_block(die->abbrev->tag) || die_has(die, AT_low_pc) || die_has(die, AT_ranges)) &&
	    !vector_push(scopes, die->offset))
		reader_out_of_memory(search->reader);
	if (!reader_descend(search->reader, function->view, die->offset))
		return;
	for (children_start(&children, die); children_next(search->reader, function->view, &children);)
		if (is_block(children.die.abbrev->tag) ||
		    children.die.abbrev->tag == DW_TAG_inlined_subroutine)
			list_scopes(search,
				    &(struct origin_link){ .view = function->view, .die = children.die },
				    scopes);
	reader_ascend(search->reader);
}

struct function_walk {
	struct name_search *search;
	const struct origin_link *function; /* whose tree is walked */

	/* In the function of the lookup: */
	const scope_offsets *scopes;
	bool is_concrete;
	struct map numbers; /* an abstract variable or block -> its place in `scopes`, or that of its block */

	/* In a function around it: */
	const struct origin_link *inner_class;
};

static uint64_t key_of(const struct origin_link *entry)
{
	return (uintptr_t)entry->view->scanner.unit.bytes.data + entry->die.offset;
}

static uint64_t line_of(const struct origin_link *entry)
{
	return die_number(&entry->view->scanner, &entry->die, AT_decl_line, 0);
}

static void note_origin(struct function_walk *walk, const struct origin_link *entry, size_t number)
{
	struct reader *reader = walk->search->reader;
	struct origin_chain chain;

	if (die_has(&entry->die, AT_abstract_origin) &&
	    origin_chain_read(reader, entry->view, &entry->die, &chain) &&
	    !map_put(&walk->numbers, key_of(origin_chain_definition(&chain)), &walk->scopes->items[number]))
		reader_out_of_memory(reader);
}

/* NULL if it has no code that is known. clang 14 gives an origin only to the variables of a block. */
static const uint32_t *scope_of_block(struct function_walk *walk, const struct origin_link *block)
{
	const uint32_t *scope = map_get(&walk->numbers, key_of(block));
	struct children children;

	for (size_t i = 0; walk->is_concrete && i < walk->scopes->count; i++)
		if (walk->scopes->items[i] == block->die.offset)
			return &walk->scopes->items[i];
	for (children_start(&children, &block->die);
	     !scope && block->view->dialect.clang_version &&
	     children_next(walk->search->reader, block->view, &children);)
		if (is_variable(&children.die))
			scope = map_get(&walk->numbers, key_of(&(struct origin_link){ .view = block->view,
										      .die = children.die }));
	return scope;
}

/* The first line after @line on which a variable is declared outside @block, in what @around holds; or @best.
 */
static uint64_t line_past(struct function_walk *walk, const struct origin_link *around,
			  const struct origin_link *block, uint64_t line, uint64_t best)
{
	struct reader *reader = walk->search->reader;
	struct children children;

	if (around->die.offset == block->die.offset ||
	    !reader_descend(reader, around->view, around->die.offset))
		return best;
	for (children_start(&children, &around->die); children_next(reader, around->view, &children);) {
		const struct origin_link entry = { .view = around->view, .die = children.die };

		if (is_block(entry.die.abbrev->tag))
			best = line_past(walk, &entry, block, line, best);
		else if (is_variable(&entry.die) && line_of(&entry) > line &&
			 (!best || line_of(&entry) < best))
			best = line_of(&entry);
	}
	reader_ascend(reader);
	return best;
}

static bool has_blocks(struct function_walk *walk)
{
	struct children children;

	for (children_start(&children, &walk->function->die);
	     children_next(walk->search->reader, walk->function->view, &children);)
		if (is_block(children.die.abbrev->tag))
			return true;
	return false;
}

/*
 * g++ 12 and clang 14 put an enum directly in its function, whatever its block, and clang a static variable
 * too. clang then leaves the block out (test_names_mean_what_they_do_in_the_source).
 */
static bool may_have_left_block(struct function_walk *walk, const struct origin_link *entry)
{
	bool is_enum = entry->die.abbrev->tag == DW_TAG_enumeration_type;

	return entry->view->dialect.clang_version ? is_enum || has_fixed_address(entry)
						  : is_enum && has_blocks(walk);
}

/* g++ 12 gives a `using` the line on which its function ends (the same test). */
static bool has_true_line(const struct origin_link *entry)
{
	unsigned tag = entry->die.abbrev->tag;

	return entry->view->dialect.clang_version ||
	       (tag != DW_TAG_imported_declaration && tag != DW_TAG_imported_module);
}

/* @entry lies directly in @block. */
static void consider(struct function_walk *walk, const struct origin_link *block,
		     const struct origin_link *entry, struct condition condition)
{
	unsigned tag = entry->die.abbrev->tag;

	if (!has_true_line(entry) || (block == walk->function && may_have_left_block(walk, entry)))
		condition.flags |= DWARVES_DECLARED_PERHAPS;
	/* Neither can hide a local. */
	if (tag == DW_TAG_imported_module || tag == DW_TAG_template_value_parameter)
		condition.flags &= ~DWARVES_DECLARED_IN_FUNCTION;
	search_go_out(walk->search);
	if (tag == DW_TAG_imported_module) {
		condition.first_line = has_true_line(entry) && !walk->inner_class ? line_of(entry) : 0;
		search_add_directive(walk->search, entry, condition);
	} else {
		condition.first_line = has_true_line(entry) ? line_of(entry) : LINE_NOT_KNOWN;
		search_consider(walk->search, entry, condition);
	}
}

bool function_is_stand_in(const struct origin_link *function)
{
	const struct die *die = &function->die;

	return !die_has(die, AT_name) && !die_has(die, AT_abstract_origin) &&
	       !die_has(die, AT_specification) && !die_has(die, AT_linkage_name);
}

bool lies_in_file(struct name_search *search, const struct origin_link *entry, const char *file)
{
	uint64_t number = die_number(&entry->view->scanner, &entry->die, AT_decl_file, UINT64_MAX);

	return number != UINT64_MAX && source_file_path(search->reader, entry->view, number) == file;
}

/* What the stand-ins of the unit declare from the function's first line on. Later functions start past the
 * stop. */
static void walk_stand_ins(struct function_walk *walk, struct view *view)
{
	const struct condition condition = { .flags = DWARVES_DECLARED_IN_FUNCTION };
	struct name_search *search = walk->search;
	struct origin_link function;
	struct children children;

	walk->function = &function;
	for (size_t i = 0; i < view->entity_count; i++) {
		if (!view->entities[i].end ||
		    !search_read(search, (struct die_ref){ view, view->entities[i].offset }, &function) ||
		    !function_is_stand_in(&function))
			continue;
		for (children_start(&children, &function.die);
		     children_next(search->reader, view, &children);) {
			const struct origin_link entry = { .view = view, .die = children.die };

			if (line_of(&entry) >= search->line && lies_in_file(search, &entry, search->file))
				consider(walk, &function, &entry, condition);
		}
	}
	walk->function = NULL;
}

static void walk_own(struct function_walk *walk, const struct origin_link *block, struct condition condition)
{
	struct name_search *search = walk->search;
	struct children children;

	if (!reader_descend(search->reader, block->view, block->die.offset))
		return;
	for (children_start(&children, &block->die); children_next(search->reader, block->view, &children);) {
		const struct origin_link entry = { .view = block->view, .die = children.die };
		struct condition inner = condition;

		if (is_block(entry.die.abbrev->tag)) {
			const uint32_t *scope = scope_of_block(walk, &entry);

			inner.block_number =
				scope ? (size_t)(scope - walk->scopes->items) : condition.block_number;
			inner.flags =
				DWARVES_DECLARED_IN_FUNCTION | (scope ? 0 : DWARVES_DECLARED_IN_SOME_BLOCK);
			if (walk->is_concrete && scope)
				note_origin(walk, &entry, inner.block_number);
			walk_own(walk, &entry, inner);
			continue;
		}
		/* After LTO, gcc 12 lists a static variable outside its block, so its origin has to tell. */
		bool is_moved_by_lto = entry.die.abbrev->places[AT_abstract_origin].encoding.class ==
					       VALUE_SECTION_REFERENCE &&
				       block == walk->function && has_fixed_address(&entry);

		if (walk->is_concrete && is_variable(&entry.die) && !is_moved_by_lto)
			note_origin(walk, &entry, condition.block_number);

		bool is_listed = is_variable(&entry.die) &&
				 (walk->is_concrete || map_get(&walk->numbers, key_of(&entry)));

		if (is_listed && search->name)
			continue;
		if (search->name && (inner.flags & DWARVES_DECLARED_IN_SOME_BLOCK))
			inner.end_line = line_past(walk, walk->function, block, line_of(&entry), 0);
		consider(walk, block, &entry, inner);
	}
	reader_ascend(search->reader);
}

/* Of two that are in scope, the later one hides the other. They are few. */
static void put_latest_first(struct name_search *search, size_t first)
{
	struct found_declaration *found = search->lookup->found.items;

	for (size_t i = first + 1; search->name && i < search->lookup->found.count; i++) {
		struct found_declaration moved = found[i];
		size_t to = i;

		for (; to > first && found[to - 1].info.first_line <= moved.info.first_line; to--)
			found[to] = found[to - 1];
		found[to] = moved;
	}
}

void search_own_function(struct name_search *search, const struct origin_chain *instance,
			 const scope_offsets *scopes)
{
	const struct condition outermost = { .flags = DWARVES_DECLARED_IN_FUNCTION };
	const struct origin_link *abstract = origin_chain_definition(instance);
	struct function_walk walk = {
		.search = search, .function = instance->links, .scopes = scopes, .is_concrete = true
	};

	walk_own(&walk, walk.function, outermost);
	walk.function = abstract;
	walk.is_concrete = false;
	if (abstract != instance->links)
		walk_own(&walk, walk.function, outermost);
	if (abstract != instance->links && abstract->view->dialect.clang_version)
		walk_stand_ins(&walk, abstract->view);
	map_free(&walk.numbers);
	put_latest_first(search, 0);
	for (size_t i = 0; i < search->lookup->found.count; i++)
		if (search->lookup->found.items[i].info.first_line == LINE_NOT_KNOWN)
			search->lookup->found.items[i].info.first_line = 0;
}

static bool holds(const struct origin_link *block, const struct origin_link *entry)
{
	return block->view == entry->view && block->die.offset < entry->die.offset &&
	       entry->die.offset < child_end(block->view, &block->die);
}

static void walk_enclosing(struct function_walk *walk, const struct origin_link *block,
			   struct condition condition)
{
	struct reader *reader = walk->search->reader;
	uint64_t class_line = line_of(walk->inner_class);
	/* Then the class may be in any block. */
	bool is_class_misplaced =
		block->view->dialect.clang_version || !holds(walk->function, walk->inner_class);
	struct children children;

	if (!reader_descend(reader, block->view, block->die.offset))
		return;
	for (children_start(&children, &block->die); children_next(reader, block->view, &children);) {
		const struct origin_link entry = { .view = block->view, .die = children.die };
		struct condition inner = condition;

		if (is_block(entry.die.abbrev->tag)) {
			inner.flags |= is_class_misplaced ? DWARVES_DECLARED_PERHAPS : 0;
			if (is_class_misplaced || holds(&entry, walk->inner_class))
				walk_enclosing(walk, &entry, inner);
		} else if (!class_line || line_of(&entry) <= class_line || !has_true_line(&entry)) {
			consider(walk, block, &entry, inner);
		}
	}
	reader_ascend(reader);
}

void search_enclosing_function(struct name_search *search, const struct origin_chain *function,
			       const struct origin_link *inner)
{
	const struct origin_link *abstract = origin_chain_definition(function);
	struct function_walk walk = { .search = search, .function = abstract, .inner_class = inner };
	size_t first = search->lookup->found.count;

	walk_enclosing(&walk, abstract, (struct condition){ 0 });
	put_latest_first(search, first);
	/* All these come before the inner function. */
	for (size_t i = first; i < search->lookup->found.count; i++)
		search->lookup->found.items[i].info.first_line = 0;
}
