#include "dwarf/code/origin_chain.h"

#include "dwarf/types/scopes.h"
#include "dwarf/types/source_files.h"
#include "dwarf/types/types.h"

bool lineage_read(struct reader *reader, struct view *view, const struct entry *entry,
		  struct lineage *lineage)
{
	struct ancestor *last = lineage->ancestors;

	last->view = view;
	last->entry = *entry;
	for (lineage->count = 1;; lineage->count++, last++) {
		enum attribute link =
			entry_has(&last->entry, AT_abstract_origin) ? AT_abstract_origin : AT_specification;

		if (!entry_has(&last->entry, link))
			return true;
		if (lineage->count == LONGEST_LINEAGE)
			return reader_fail(reader, view, entry->offset, "is its own origin");

		struct place next = reader_follow(reader, last->view, &last->entry,
						  entry_value(&last->view->scanner, &last->entry, link));

		last[1].view = next.view;
		if (!reader_entry(reader, next, &last[1].entry))
			return false;
	}
}

const struct ancestor *lineage_with(const struct lineage *lineage, enum attribute attribute)
{
	unsigned i = 0;

	while (i + 1 < lineage->count && !entry_has(&lineage->ancestors[i].entry, attribute))
		i++;
	return &lineage->ancestors[i];
}

const struct ancestor *lineage_definition(const struct lineage *lineage)
{
	const struct ancestor *ancestor = lineage->ancestors;

	while (entry_has(&ancestor->entry, AT_abstract_origin))
		ancestor++;
	return ancestor;
}

uint64_t lineage_number(const struct lineage *lineage, enum attribute attribute)
{
	const struct ancestor *ancestor = lineage_with(lineage, attribute);

	return entry_number(&ancestor->view->scanner, &ancestor->entry, attribute, 0);
}

const char *lineage_name(struct reader *reader, const struct lineage *lineage)
{
	const struct ancestor *ancestor = lineage_with(lineage, AT_name);

	return reader_name(reader, ancestor->view, &ancestor->entry);
}

struct dwarves_type *lineage_type(struct reader *reader, const struct lineage *lineage, enum reach reach)
{
	const struct ancestor *ancestor = lineage_with(lineage, AT_type);

	return resolve_type_of(reader, ancestor->view, &ancestor->entry, reach);
}

static const char *own_linkage_name(const struct ancestor *ancestor)
{
	const struct entry *entry = &ancestor->entry;
	enum attribute attribute = entry_has(entry, AT_linkage_name) ? AT_linkage_name : AT_MIPS_linkage_name;

	return entry_has(entry, attribute) ? entry_string(&ancestor->view->scanner, entry, attribute) : NULL;
}

const char *lineage_linkage_name(const struct lineage *lineage)
{
	const char *name = NULL;

	for (unsigned i = 0; i < lineage->count && !name; i++)
		name = own_linkage_name(&lineage->ancestors[i]);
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

/* The offset of the function around @ancestor, or 0. */
static uint32_t owner_of(const struct ancestor *ancestor)
{
	const struct entity_entry *entries = ancestor->view->entities;
	size_t low = 0, high = ancestor->view->entity_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (entries[middle].offset < ancestor->entry.offset)
			low = middle + 1;
		else
			high = middle;
	}
	while (low && entries[low - 1].end <= ancestor->entry.offset)
		low = entries[low - 1].owner;
	return low ? entries[low - 1].offset : 0;
}

/* A function is a scope to scoped_name_of() only if it holds a type. */
static const struct scope *scope_of(struct reader *reader, const struct ancestor *root, bool is_external)
{
	/* A declaration inside a function means something outside it. */
	uint32_t owner = is_external && entry_has(&root->entry, AT_declaration) ? 0 : owner_of(root);
	struct scoped_name named = { 0 };
	struct entry function;

	if (!scoped_name_of(reader, root->view, &root->entry, &named))
		return NULL;
	while (!owner && named.scope && named.scope->kind == SCOPE_FUNCTION)
		named.scope = named.scope->parent;
	if (!owner || (named.scope && named.scope->is_local))
		return named.scope;
	if (!reader_entry(reader, (struct place){ root->view, owner }, &function) ||
	    !scoped_name_of(reader, root->view, &function, &named))
		return NULL;
	named.name = named.name ?: intern(reader, "(anonymous)");
	return (named.name ? model_scope(reader->model, named.scope, named.name, SCOPE_FUNCTION) : NULL)
		       ?: reader_out_of_memory(reader);
}

static struct dwarves_position position_of(struct reader *reader, const struct lineage *lineage)
{
	const struct ancestor *filed = lineage_with(lineage, AT_decl_file),
			      *definition = lineage_definition(lineage);
	const struct view *view = definition->view;
	struct dwarves_position position = { .unit = reader->unit_name,
					     .line = lineage_number(lineage, AT_decl_line),
					     .entry_offset =
						     view->scanner.unit.offset + definition->entry.offset };

	if (entry_has(&filed->entry, AT_decl_file))
		position.file = plain_path(
			reader, source_file_path(reader, filed->view, lineage_number(lineage, AT_decl_file)));
	/* With LTO the code is in a unit that has no source file of its own. */
	if (view != reader->home && view->root.abbrev->tag == DW_TAG_compile_unit)
		position.unit = reader_name(reader, view, &view->root) ?: position.unit;
	return position;
}

bool lineage_describe(struct reader *reader, const struct lineage *lineage, struct sighting *sighting)
{
	const struct ancestor *self = lineage->ancestors, *root = &lineage->ancestors[lineage->count - 1];
	const char *nearest = lineage_linkage_name(lineage), *first = own_linkage_name(root);
	struct entity *entity = &sighting->entity;
	struct dwarves_entity *info = &entity->info;
	bool is_external = lineage_number(lineage, AT_external);
	uint64_t inlining = lineage_number(lineage, AT_inline);

	*sighting = (struct sighting){ .is_copy = entry_has(&self->entry, AT_abstract_origin) };
	info->linkage_name = intern(reader, nearest);
	sighting->declared_linkage_name = first == nearest ? info->linkage_name : intern(reader, first);
	info->name = lineage_name(reader, lineage) ?: info->linkage_name;
	if (!info->name)
		return false;
	if (info->linkage_name == info->name)
		info->linkage_name = sighting->declared_linkage_name = NULL;
	entity->scope = scope_of(reader, root, is_external);
	entity->rank = (struct rank){ reader->rank.unit, ++reader->rank.sequence };
	info->input = atlas_input(reader->entities->atlas);
	info->position = position_of(reader, lineage);
	info->flags =
		(is_external ? DWARVES_EXTERNAL : 0) |
		(entry_flag(&self->view->scanner, &self->entry, AT_declaration) ? DWARVES_UNDEFINED : 0) |
		(lineage_number(lineage, AT_artificial) ? DWARVES_ARTIFICIAL : 0) |
		(entity->scope && entity->scope->is_local ? DWARVES_IN_FUNCTION : 0) |
		(inlining == DW_INL_declared_not_inlined || inlining == DW_INL_declared_inlined
			 ? DWARVES_DECLARED_INLINE
			 : 0) |
		(inlining == DW_INL_inlined || inlining == DW_INL_declared_inlined ? DWARVES_INLINED : 0);
	return !reader->error;
}
