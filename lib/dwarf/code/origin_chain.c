#include "dwarf/code/origin_chain.h"

#include "base/bisect.h"
#include "dwarf/types/scopes.h"
#include "dwarf/types/source_files.h"
#include "dwarf/types/template_names.h"
#include "dwarf/types/types.h"

bool origin_chain_read(struct reader *reader, struct view *view, const struct die *die,
		       struct origin_chain *chain)
{
	struct origin_link *last = chain->links;

	last->view = view;
	last->die = *die;
	for (chain->count = 1;; chain->count++, last++) {
		enum attribute link =
			die_has(&last->die, AT_abstract_origin) ? AT_abstract_origin : AT_specification;

		if (!die_has(&last->die, link))
			return true;
		if (chain->count == LONGEST_LINEAGE)
			return reader_fail(reader, view, die->offset, "is its own origin");

		struct die_ref next = reader_follow(reader, last->view, &last->die,
						    die_value(&last->view->scanner, &last->die, link));

		last[1].view = next.view;
		if (!reader_die(reader, next, &last[1].die))
			return false;
	}
}

const struct origin_link *origin_chain_with(const struct origin_chain *chain, enum attribute attribute)
{
	unsigned i = 0;

	while (i + 1 < chain->count && !die_has(&chain->links[i].die, attribute))
		i++;
	return &chain->links[i];
}

const struct origin_link *origin_chain_definition(const struct origin_chain *chain)
{
	const struct origin_link *link = chain->links;

	while (die_has(&link->die, AT_abstract_origin))
		link++;
	return link;
}

uint64_t origin_chain_number(const struct origin_chain *chain, enum attribute attribute)
{
	const struct origin_link *link = origin_chain_with(chain, attribute);

	return die_number(&link->view->scanner, &link->die, attribute, 0);
}

const char *origin_chain_name(struct reader *reader, const struct origin_chain *chain)
{
	const struct origin_link *link = origin_chain_with(chain, AT_name);

	return reader_instance_name(reader, link->view, &link->die);
}

struct dwarves_type *origin_chain_type(struct reader *reader, const struct origin_chain *chain,
				       enum reach reach)
{
	const struct origin_link *link = origin_chain_with(chain, AT_type);

	return resolve_type_of(reader, link->view, &link->die, reach);
}

static const char *own_linkage_name(const struct origin_link *link)
{
	const struct die *die = &link->die;
	enum attribute attribute = die_has(die, AT_linkage_name) ? AT_linkage_name : AT_MIPS_linkage_name;

	return die_has(die, attribute) ? die_string(&link->view->scanner, die, attribute) : NULL;
}

const char *origin_chain_linkage_name(const struct origin_chain *chain)
{
	const char *name = NULL;

	for (unsigned i = 0; i < chain->count && !name; i++)
		name = own_linkage_name(&chain->links[i]);
	return name;
}

static const char *intern(struct reader *reader, const char *text)
{
	return text && *text ? model_string(reader->model, text, strlen(text)) ?: reader_out_of_memory(reader)
			     : NULL;
}

/* Drop each "." of @path, and each ".." with the directory before it. */
static void simplify_path(char *path)
{
	char *start = path + (*path == '/'), *to = start;
	size_t depth = 0;

	for (const char *part = start, *end; *part; part = end + (*end == '/')) {
		end = strchrnul(part, '/');

		size_t length = end - part;
		bool is_up = length == 2 && memcmp(part, "..", 2) == 0;

		if (is_up && depth) {
			to = memrchr(start, '/', to - start) ?: start;
			depth--;
		} else if (length > 1 || (length && *part != '.')) {
			if (to != start)
				*to++ = '/';
			to = (char *)memmove(to, part, length) + length;
			depth += !is_up;
		}
	}
	*to = '\0';
}

/* Units reach one header by many paths. */
static const char *plain_path(struct reader *reader, const char *path)
{
	const char *plain = path ? map_get(&reader->entities->plain_paths, (uintptr_t)path) : NULL;

	if (plain || !path)
		return plain;

	char *copy = strdup(path);

	if (copy) {
		simplify_path(copy);
		plain = model_string(reader->model, copy, strlen(copy));
	}
	free(copy);
	return plain && map_put(&reader->entities->plain_paths, (uintptr_t)path, plain)
		       ? plain
		       : reader_out_of_memory(reader);
}

/* The offset of the function around @link, or 0. */
static uint32_t owner_of(const struct origin_link *link)
{
	const struct entity_die *dies = link->view->entities;
	size_t low = BISECT(i, 0, link->view->entity_count, dies[i].offset < link->die.offset);

	while (low && dies[low - 1].end <= link->die.offset)
		low = dies[low - 1].owner;
	return low ? dies[low - 1].offset : 0;
}

/* A function is a scope to scoped_name_of() only if it holds a type. */
static const struct scope *scope_of(struct reader *reader, const struct origin_link *root, bool is_external)
{
	/* A declaration inside a function means something outside it. */
	uint32_t owner = is_external && die_has(&root->die, AT_declaration) ? 0 : owner_of(root);
	struct scoped_name named = { 0 };
	struct die function;

	if (!scoped_name_of(reader, root->view, &root->die, &named))
		return NULL;
	while (!owner && named.scope && named.scope->kind == SCOPE_FUNCTION)
		named.scope = named.scope->parent;
	if (!owner || (named.scope && named.scope->is_local))
		return named.scope;
	if (!reader_die(reader, (struct die_ref){ root->view, owner }, &function) ||
	    !scoped_name_of(reader, root->view, &function, &named))
		return NULL;
	named.name = named.name ?: intern(reader, "(anonymous)");
	return (named.name ? model_scope(reader->model, named.scope, named.name, SCOPE_FUNCTION) : NULL)
		       ?: reader_out_of_memory(reader);
}

bool origin_chain_closure(struct reader *reader, const struct origin_chain *chain, struct origin_link *out)
{
	const struct origin_link *root = &chain->links[chain->count - 1];

	if (likely(origin_chain_has(chain, AT_decl_line) || !die_has(&root->die, AT_artificial)))
		return false;

	const char *name = die_string(&root->view->scanner, &root->die, AT_name);
	const struct node *class = name && strncmp(name, "operator()", strlen("operator()")) == 0
					   ? node_around(root->view, root->die.offset)
					   : NULL;

	out->view = root->view;
	return class && reader_die(reader, (struct die_ref){ root->view, class->offset }, &out->die);
}

static struct dwarves_position position_of(struct reader *reader, const struct origin_chain *chain)
{
	const struct origin_link *filed = origin_chain_with(chain, AT_decl_file),
				 *definition = origin_chain_definition(chain);
	const struct view *view = definition->view;
	struct dwarves_position position = { .unit = reader->unit_name,
					     .line = origin_chain_number(chain, AT_decl_line),
					     .entry_offset =
						     view->scanner.unit.offset + definition->die.offset };
	struct origin_link closure;

	if (origin_chain_closure(reader, chain, &closure)) {
		filed = &closure;
		position.line = die_number(&closure.view->scanner, &closure.die, AT_decl_line, 0);
	}
	if (die_has(&filed->die, AT_decl_file))
		position.file = plain_path(
			reader,
			source_file_path(reader, filed->view,
					 die_number(&filed->view->scanner, &filed->die, AT_decl_file, 0)));
	/* With LTO the code is in a unit that has no source file of its own. */
	if (view != reader->home && view->root.abbrev->tag == DW_TAG_compile_unit)
		position.unit = reader_name(reader, view, &view->root) ?: position.unit;
	return position;
}

bool origin_chain_describe(struct reader *reader, const struct origin_chain *chain,
			   struct description *description)
{
	const struct origin_link *self = chain->links, *root = &chain->links[chain->count - 1];
	const char *nearest = origin_chain_linkage_name(chain), *first = own_linkage_name(root);
	struct entity *entity = &description->entity;
	struct dwarves_entity *info = &entity->info;
	bool is_external = origin_chain_number(chain, AT_external);
	uint64_t inlining = origin_chain_number(chain, AT_inline);

	*description = (struct description){ .has_abstract_origin = die_has(&self->die, AT_abstract_origin) };
	info->linkage_name = intern(reader, nearest);
	description->declared_linkage_name = first == nearest ? info->linkage_name : intern(reader, first);
	info->name = origin_chain_name(reader, chain) ?: info->linkage_name;
	if (!info->name)
		return false;
	if (info->linkage_name == info->name)
		info->linkage_name = description->declared_linkage_name = NULL;
	entity->scope = scope_of(reader, root, is_external);
	entity->rank = (struct rank){ reader->rank.unit, ++reader->rank.sequence };
	info->input = symbol_index_input(reader->entities->symbol_index);
	info->position = position_of(reader, chain);
	info->flags =
		(is_external ? DWARVES_EXTERNAL : 0) |
		(die_flag(&self->view->scanner, &self->die, AT_declaration) ? DWARVES_UNDEFINED : 0) |
		(origin_chain_number(chain, AT_artificial) ? DWARVES_ARTIFICIAL : 0) |
		(entity->scope && entity->scope->is_local ? DWARVES_IN_FUNCTION : 0) |
		(inlining == DW_INL_declared_not_inlined || inlining == DW_INL_declared_inlined
			 ? DWARVES_DECLARED_INLINE
			 : 0) |
		(inlining == DW_INL_inlined || inlining == DW_INL_declared_inlined ? DWARVES_INLINED : 0);
	return !reader->error;
}
