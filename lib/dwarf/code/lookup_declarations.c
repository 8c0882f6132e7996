/* From one DIE to what it declares. */
#include "base/out.h"
#include "dwarf/code/lookup_search.h"
#include "dwarf/format/expression.h"
#include "dwarf/types/types.h"

bool search_read(struct name_search *search, struct die_ref place, struct origin_link *out)
{
	out->view = place.view;
	return reader_die(search->reader, place, &out->die);
}

bool search_follow(struct name_search *search, const struct origin_link *from, enum attribute attribute,
		   struct origin_link *out)
{
	struct value reference = die_value(&from->view->scanner, &from->die, attribute);

	return reference.class != VALUE_ABSENT &&
	       search_read(search, reader_follow(search->reader, from->view, &from->die, reference), out);
}

bool tag_is_class(unsigned tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool has_fixed_address(const struct origin_link *entry)
{
	struct value location = die_value(&entry->view->scanner, &entry->die, AT_location);

	return location.class == VALUE_BLOCK && location.bytes && location.number &&
	       expression_may_be_static(*location.bytes);
}

bool search_is_over(const struct name_search *search)
{
	for (size_t i = 0; i < search->lookup->found.count; i++)
		if (declaration_is_sure(&search->lookup->found.items[i].info))
			return true;
	return search->found_scope.view || search->reader->error;
}

void search_go_out(struct name_search *search)
{
	search->level_start = search->lookup->found.count;
}

static void out_scope(struct out *out, const struct scope *scope)
{
	if (scope->parent) {
		out_scope(out, scope->parent);
		out_text(out, "::");
	}
	out_text(out, scope->name);
}

/* As struct dwarves_entity has it. Either may be NULL. */
static const char *qualify(struct reader *reader, const struct scope *scope, const char *name)
{
	struct out out = { 0 };

	if (!scope)
		return name;
	out_scope(&out, scope);
	if (name)
		out_format(&out, "::%s", name);

	const char *text = out_peek(&out);

	text = out.failure ? NULL : model_string(reader->model, text, out.length);
	out_discard(&out);
	return text ?: reader_out_of_memory(reader);
}

static void add(struct name_search *search, struct dwarves_declaration info, struct condition condition)
{
	struct name_lookup *lookup = search->lookup;

	if (search->wants_scope || search->reader->error)
		return;
	info.first_line = condition.first_line;
	info.end_line = condition.end_line;
	info.flags |=
		condition.flags | (lookup->found.count > search->level_start ? DWARVES_DECLARED_BESIDE : 0);
	/* A function has overloads, and a variable may be both declared and defined. */
	for (size_t i = search->level_start; search->name && i < lookup->found.count; i++) {
		const struct dwarves_declaration *known = &lookup->found.items[i].info;

		if (known->qualified_name == info.qualified_name && known->kind == info.kind &&
		    declaration_is_sure(known))
			return;
	}
	if (!vector_push(&lookup->found,
			 (struct found_declaration){ .info = info, .block_number = condition.block_number }))
		reader_out_of_memory(search->reader);
}

void search_elsewhere(struct name_search *search, const struct scope *scope, struct condition condition)
{
	add(search,
	    (struct dwarves_declaration){ .kind = DWARVES_DECLARES_STATIC,
					  .name = search->name,
					  .qualified_name = qualify(search->reader, scope, search->name),
					  .flags = DWARVES_DECLARED_ELSEWHERE },
	    condition);
}

void search_lacks_class(struct name_search *search, const struct scope *scope, struct condition condition)
{
	add(search,
	    (struct dwarves_declaration){ .kind = DWARVES_DECLARES_UNKNOWN,
					  .name = search->name,
					  .qualified_name = qualify(search->reader, scope, NULL) },
	    condition);
}

/* False if it has no constant value that fits in a word. */
static bool read_constant(const struct origin_chain *chain, uint64_t *out)
{
	const struct origin_link *link = origin_chain_with(chain, AT_const_value);
	struct value value = die_value(&link->view->scanner, &link->die, AT_const_value);
	bool is_small_block = value.class == VALUE_BLOCK && value.number && value.number <= sizeof(*out);

	*out = value.number;
	if (is_small_block) {
		struct cursor cursor = cursor_at((struct span){ value.bytes, value.number }, 0,
						 link->view->scanner.unit.format.big_endian);

		*out = cursor_unsigned(&cursor, value.number);
	}
	return is_small_block || value_is_number(value);
}

static enum dwarves_declaration_kind kind_of(const struct origin_chain *chain,
					     const struct dwarves_entity *entity)
{
	unsigned tag = chain->links->die.abbrev->tag;

	if (tag == DW_TAG_subprogram)
		return DWARVES_DECLARES_FUNCTION;
	if (origin_chain_has(chain, AT_declaration) || (entity->flags & DWARVES_EXTERNAL))
		return DWARVES_DECLARES_STATIC;
	if (tag == DW_TAG_member)
		return DWARVES_DECLARES_MEMBER;
	if (has_fixed_address(origin_chain_with(chain, AT_location)))
		return DWARVES_DECLARES_STATIC;
	return entity->flags & DWARVES_IN_FUNCTION ? DWARVES_DECLARES_AUTOMATIC : DWARVES_DECLARES_STATIC;
}

/* @enumeration is that of an enumerator, and otherwise NULL. */
static void add_entry(struct name_search *search, const struct origin_link *entry, struct node *enumeration,
		      struct condition condition)
{
	struct reader *reader = search->reader;
	struct description description;
	const struct dwarves_entity *entity = &description.entity.info;
	struct origin_chain chain;

	if (search->wants_scope || !origin_chain_read(reader, entry->view, &entry->die, &chain) ||
	    !origin_chain_describe(reader, &chain, &description))
		return;
	/* An import with a name of its own may lead to a DIE that has none. */
	if (!entity->name)
		return;

	struct dwarves_declaration info = {
		.kind = kind_of(&chain, entity),
		.name = entity->name,
		.qualified_name = qualify(reader, description.entity.scope, entity->name),
		.unit_name = entity->flags & DWARVES_EXTERNAL ? NULL : entity->position.unit,
		.line = entity->position.line
	};

	/* In a copy, a parameter has a constant value too if that is all that it was ever given. */
	if (entry->die.abbrev->tag != DW_TAG_formal_parameter && read_constant(&chain, &info.value))
		info.kind = DWARVES_DECLARES_CONSTANT;
	if (info.kind == DWARVES_DECLARES_CONSTANT && search->name)
		info.type = enumeration ? resolve_node(reader, entry->view, enumeration, BY_VALUE)
					: origin_chain_type(reader, &chain, BY_VALUE);
	add(search, info, condition);
}

static bool has_name(struct name_search *search, const struct origin_link *entry)
{
	const char *name = die_string(&entry->view->scanner, &entry->die, AT_name);
	struct origin_link defined;

	/* clang's stub for a type unit has no name. */
	if (!name && search->wants_scope && search_follow(search, entry, AT_signature, &defined))
		name = die_string(&defined.view->scanner, &defined.die, AT_name);
	return name && (!search->name || strcmp(name, search->name) == 0);
}

bool search_enumerators(struct name_search *search, const struct origin_link *type,
			struct condition condition)
{
	struct origin_link defined;
	struct children children;
	bool is_found = false;

	if (!search_follow(search, type, AT_signature, &defined))
		defined = *type;

	struct node *node = node_at(defined.view, defined.die.offset);

	for (children_start(&children, &defined.die);
	     node && children_next(search->reader, defined.view, &children);) {
		const struct origin_link entry = { .view = defined.view, .die = children.die };

		if (entry.die.abbrev->tag == DW_TAG_enumerator && has_name(search, &entry)) {
			add_entry(search, &entry, node, condition);
			is_found = true;
		}
	}
	return is_found;
}

static bool is_scoped_enum(struct name_search *search, const struct origin_link *type)
{
	struct origin_link defined;

	if (!search_follow(search, type, AT_signature, &defined))
		defined = *type;
	return die_flag(&defined.view->scanner, &defined.die, AT_enum_class);
}

static bool take(struct name_search *search, const struct origin_link *entry, struct condition condition)
{
	unsigned tag = entry->die.abbrev->tag;
	bool is_scope = tag_is_class(tag) || tag == DW_TAG_namespace || tag == DW_TAG_enumeration_type ||
			tag == DW_TAG_typedef || tag == DW_TAG_template_type_parameter;
	bool is_value = tag == DW_TAG_variable || tag == DW_TAG_constant || tag == DW_TAG_member ||
			tag == DW_TAG_formal_parameter || tag == DW_TAG_template_value_parameter ||
			tag == DW_TAG_subprogram || tag == DW_TAG_enumerator;

	if (search->wants_scope && is_scope && !search->found_scope.view)
		search->found_scope = (struct die_ref){ entry->view, entry->die.offset };
	if (is_value)
		add_entry(search, entry,
			  tag == DW_TAG_enumerator ? node_around(entry->view, entry->die.offset) : NULL,
			  condition);
	return search->wants_scope ? is_scope : is_value;
}

/* `using a::n`, `namespace b = a` or `using enum`. One may lead to another. */
static bool consider_import(struct name_search *search, const struct origin_link *import,
			    struct condition condition)
{
	struct origin_link target = *import, next;
	struct origin_chain chain;
	bool is_renamed = die_has(&import->die, AT_name);

	if (is_renamed && !has_name(search, import))
		return false;
	for (unsigned hops = 0; target.die.abbrev->tag == DW_TAG_imported_declaration; hops++) {
		if (hops == LONGEST_LINEAGE || !search_follow(search, &target, AT_import, &next))
			return false;
		target = next;
	}
	if (!is_renamed && (!origin_chain_read(search->reader, target.view, &target.die, &chain) ||
			    !has_name(search, origin_chain_with(&chain, AT_name))))
		return false;
	return take(search, &target, condition);
}

bool search_consider(struct name_search *search, const struct origin_link *entry, struct condition condition)
{
	unsigned tag = entry->die.abbrev->tag;

	if (tag == DW_TAG_imported_declaration)
		return consider_import(search, entry, condition);
	/* It belongs to the scope of its declaration. */
	if (die_has(&entry->die, AT_specification))
		return false;
	if (tag == DW_TAG_enumeration_type && !search->wants_scope)
		return !is_scoped_enum(search, entry) && search_enumerators(search, entry, condition);
	return has_name(search, entry) && take(search, entry, condition);
}
