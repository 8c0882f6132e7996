#include "pahole/selection.h"

#include <string.h>

#include "base/cxx_name.h"
#include "base/map.h"
#include "base/util.h"
#include "command.h"

enum {
	KEY_SKIP_MISSING = 0x500,
	KEY_STRUCTS,
	KEY_UNIONS,
	KEY_PRIVATE,
	KEY_PACKED,
	KEY_FLEXIBLE,
	KEY_EMBEDS_FLEXIBLE,
	KEY_PADDING,
	KEY_SORT,
	KEY_NO_SYSTEM_TYPES,
};

#define DECLARED_ONLY_CURE                                                                                   \
	"add a file that defines it (for C++, compile with clang's -fstandalone-debug or gcc's "             \
	"-femit-class-debug-always)"

static const struct argp_option options[] = {
	{ "class_name", 'C', "LIST", 0, "These types: names or globs separated by commas, or file://PATH" },
	{ "skip_missing", KEY_SKIP_MISSING, NULL, 0, "A name that is not found is no failure" },
	{ "prefix_filter", 'y', "PREFIX", 0,
	  "Those whose name starts with PREFIX, or matches it as a glob; may be repeated" },
	{ "exclude", 'x', "PREFIX", 0,
	  "Not those whose name starts with PREFIX, or matches it as a glob; may be repeated" },
	{ "decl_exclude", 'D', "PREFIX", 0, "Not those from source files with such a path" },
	{ "no_system_types", KEY_NO_SYSTEM_TYPES, NULL, 0, "Not those from system headers or namespace std" },
	{ "structs", KEY_STRUCTS, NULL, 0, "Structs and classes" },
	{ "unions", KEY_UNIONS, NULL, 0, "Unions" },
	{ "anon_include", 'a', NULL, 0, "Also those that have no name at all" },
	{ "nested_anon_include", 'A', NULL, 0, "Also the unnamed types of members" },
	{ "show_private_classes", KEY_PRIVATE, NULL, 0, "Also those defined inside functions" },
	{ "holes", 'H', "N", 0, "Those with N or more holes" },
	{ "bit_holes", 'B', "N", 0, "Those with N or more bit holes" },
	{ "hole_size_ge", 'z', "N", 0, "Those with a hole of N or more bytes" },
	{ "padding_ge", KEY_PADDING, "N", 0, "Those with N or more bytes of padding at the end" },
	{ "packed", KEY_PACKED, NULL, 0, "Those that are packed" },
	{ "with_flexible_array", KEY_FLEXIBLE, NULL, 0, "Those that end in a flexible array" },
	{ "with_embedded_flexible_array", KEY_EMBEDS_FLEXIBLE, NULL, 0,
	  "Those that hold a struct with a flexible array" },
	{ "sort", KEY_SORT, NULL, 0, "In the order of their names" },
	{ 0 },
};

static bool *switch_for(struct selection *selection, int key)
{
	switch (key) {
	case KEY_SKIP_MISSING:
		return &selection->skip_missing;
	case KEY_STRUCTS:
		return &selection->structs;
	case KEY_UNIONS:
		return &selection->unions;
	case 'a':
		return &selection->anonymous;
	case 'A':
		return &selection->nested_anonymous;
	case KEY_PRIVATE:
		return &selection->local;
	case KEY_PACKED:
		return &selection->packed;
	case KEY_FLEXIBLE:
		return &selection->flexible;
	case KEY_EMBEDS_FLEXIBLE:
		return &selection->embeds_flexible;
	case KEY_NO_SYSTEM_TYPES:
		return &selection->no_system_types;
	case KEY_SORT:
		return &selection->sorted;
	default:
		return NULL;
	}
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct selection *selection = &((struct options *)state->input)->selection;

	switch (key) {
	case 'C':
		names_add(&selection->names, argument);
		selection->by_name = true;
		if (!*argument)
			argp_error(state, "--class_name takes a name");
		break;
	case 'y':
		require_memory(vector_push(&selection->included, argument));
		break;
	case 'x':
		require_memory(vector_push(&selection->excluded, argument));
		break;
	case 'D':
		require_memory(vector_push(&selection->excluded_files, argument));
		break;
	case 'H':
		selection->holes = parse_number(state, "--holes", argument, 0, UINT32_MAX);
		break;
	case 'B':
		selection->bit_holes = parse_number(state, "--bit_holes", argument, 0, UINT32_MAX);
		break;
	case 'z':
		selection->hole_size = parse_number(state, "--hole_size_ge", argument, 0, UINT32_MAX);
		break;
	case KEY_PADDING:
		selection->padding = parse_number(state, "--padding_ge", argument, 0, UINT32_MAX);
		break;
	default:
		if (!switch_for(selection, key))
			return ARGP_ERR_UNKNOWN;
		*switch_for(selection, key) = true;
	}
	return 0;
}

const struct argp selection_argp = { options, parse };

static bool name_matches(const struct dwarves_type *type, const pattern_list *patterns)
{
	char *name = qualified_name(type);
	bool matches = patterns_match(patterns, name) || patterns_match(patterns, dwarves_type_name(type));

	free(name);
	return matches;
}

static bool is_system_type(const struct dwarves_type *type, const char *file)
{
	static const char *directories[] = {
		"/usr/include/",      "/usr/local/include/",	 "/usr/lib/*/include/*",
		"/usr/*-*/include/*", "*/sysroot/usr/include/*", "*/include/c++/*",
		"*/lib/gcc/*",	      "*/lib/clang/*",		 "/rustc/",
		"*<built-in>",
	};
	static const char *namespaces[] = { "std::", "__gnu_cxx::", "__cxxabiv1::", "__va_list" };
	/* Rust gives its types no source file. In C++, these would be anybody's namespaces. */
	static const char *crates[] = { "core::", "alloc::", "hashbrown::" };

	return patterns_match(&(pattern_list){ .items = directories, .count = ARRAY_SIZE(directories) },
			      file) ||
	       name_matches(type, &(pattern_list){ .items = namespaces, .count = ARRAY_SIZE(namespaces) }) ||
	       (!file && name_matches(type, &(pattern_list){ .items = crates, .count = ARRAY_SIZE(crates) }));
}

static bool passes_names(const struct selection *selection, const struct dwarves_type *type)
{
	const struct dwarves_position *position = dwarves_type_position(type);
	const char *file = position ? position->file : NULL;

	if (selection->included.count && !name_matches(type, &selection->included))
		return false;
	if (selection->excluded.count && name_matches(type, &selection->excluded))
		return false;
	return !patterns_match(&selection->excluded_files, file) &&
	       !(selection->no_system_types && is_system_type(type, file));
}

static bool has_hole_of(const struct dwarves_type *type, uint64_t size)
{
	const struct dwarves_member *member;

	for (size_t i = 0; size && (member = dwarves_type_member(type, i)); i++)
		if (member->hole_bytes >= size)
			return true;
	return !size;
}

static bool passes_layout(const struct selection *selection, const struct dwarves_type *body)
{
	static const struct dwarves_summary nothing;
	const struct dwarves_summary *summary = dwarves_type_summary(body) ?: &nothing;
	bool is_union = dwarves_type_kind(body) == DWARVES_UNION,
	     is_struct = summary != &nothing && !is_union;
	unsigned wanted = (selection->packed ? DWARVES_TYPE_PACKED : 0) |
			  (selection->flexible ? DWARVES_TYPE_FLEXIBLE : 0) |
			  (selection->embeds_flexible ? DWARVES_TYPE_EMBEDS_FLEXIBLE : 0);

	if ((selection->structs || selection->unions) && !(selection->structs && is_struct) &&
	    !(selection->unions && is_union))
		return false;
	return (dwarves_type_flags(body) & wanted) == wanted && summary->holes >= selection->holes &&
	       summary->bit_holes >= selection->bit_holes && summary->padding >= selection->padding &&
	       has_hole_of(body, selection->hole_size);
}

static void keep_packable(const struct repacking *repacking, type_vector *types)
{
	size_t count = types->count, unjudged = 0, without_machine = 0;
	unsigned word_size;

	types->count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct dwarves_type *type = types->items[i], *body = dwarves_type_strip(type);
		const struct dwarves_summary *summary = dwarves_type_summary(body);

		if (!summary || dwarves_type_kind(body) == DWARVES_UNION)
			continue;
		unjudged += summary->unknown_bytes != 0;
		without_machine += !dwarves_type_machine(body, &word_size);
		if ((summary->holes || summary->bit_holes || summary->padding || summary->bit_padding) &&
		    packed_size(repacking, type) < dwarves_type_size(body))
			types->items[types->count++] = type;
	}
	if (without_machine)
		remark("%zu %s not judged, since raw BTF does not name its machine: give the ELF file",
		       without_machine, without_machine == 1 ? "type was" : "types were");
	if (unjudged)
		remark("%zu %s not judged, since a member's type is only declared: " DECLARED_ONLY_CURE,
		       unjudged, unjudged == 1 ? "type was" : "types were");
}

static bool passes_filters(const struct selection *selection, const struct dwarves_type *type)
{
	return passes_names(selection, type) && passes_layout(selection, dwarves_type_strip(type));
}

bool selection_lists(const struct selection *selection, const struct dwarves_type *type)
{
	unsigned flags = dwarves_type_flags(type);

	if (((flags & DWARVES_TYPE_LOCAL) && !selection->local) || dwarves_type_first_alike(type) != type)
		return false;
	if (selection->extra_types && map_get(selection->extra_types, (uintptr_t)type))
		return true;
	if (dwarves_type_kind(type) == DWARVES_TYPEDEF) {
		const struct dwarves_type *body = dwarves_type_strip(type);

		for (type = dwarves_type_target(type); type != body; type = dwarves_type_target(type))
			if (dwarves_type_kind(type) == DWARVES_TYPEDEF)
				return false;
		return dwarves_type_summary(body) && !dwarves_type_name(body);
	}
	if (!dwarves_type_summary(type) || (flags & DWARVES_TYPE_TYPEDEFED))
		return false;
	return dwarves_type_name(type) || selection->nested_anonymous ||
	       (selection->anonymous && !(flags & DWARVES_TYPE_NESTED));
}

/* Append the listed types that the glob @name matches. False if it is no glob, or matches none. */
static bool find_by_glob(const struct selection *selection, const struct dwarves_model *model,
			 const char *name, type_vector *found)
{
	const struct dwarves_type *type;

	if (!*cxx_name_find(words_of(name), "*?") || dwarves_model_find(model, name, NULL))
		return false;
	for (size_t i = 0; (type = dwarves_model_type(model, i)); i++)
		if (selection_lists(selection, type) &&
		    name_matches(type, &(pattern_list){ .items = &name, .count = 1 }))
			require_memory(vector_push(found, type));
	return found->count;
}

static void select_named(const struct selection *selection, const struct dwarves_model *model,
			 const char *name, struct map *seen, type_vector *selected)
{
	type_vector found = { 0 };
	size_t defined = 0;

	if (!find_by_glob(selection, model, name, &found) &&
	    !lookup_types(model, name, selection->skip_missing, &found))
		return;
	for (size_t i = 0; i < found.count; i++) {
		const struct dwarves_type *type = dwarves_type_first_alike(found.items[i]);

		if (dwarves_type_flags(type) & DWARVES_TYPE_DECLARATION)
			continue;
		defined++;
		if (!map_get(seen, (uintptr_t)type) && passes_filters(selection, type))
			require_memory(map_put(seen, (uintptr_t)type, type) && vector_push(selected, type));
	}
	if (!defined)
		(selection->skip_missing ? remark
					 : complain)("type '%s' is only declared: " DECLARED_ONLY_CURE, name);
	vector_free(&found);
}

struct named_type {
	char *name;
	size_t place;
	const struct dwarves_type *type;
};

static int compare_names(const void *left, const void *right)
{
	const struct named_type *a = left, *b = right;

	return strcmp(a->name, b->name) ?: COMPARE(dwarves_type_size(a->type), dwarves_type_size(b->type)) ?: COMPARE(a->place, b->place);
}

static void sort_by_name(type_vector *types)
{
	VECTOR(struct named_type) named = { 0 };

	for (size_t i = 0; i < types->count; i++)
		require_memory(vector_push(
			&named, (struct named_type){ qualified_name(types->items[i]), i, types->items[i] }));
	vector_sort(&named, compare_names);
	for (size_t i = 0; i < named.count; i++) {
		types->items[i] = named.items[i].type;
		free(named.items[i].name);
	}
	vector_free(&named);
}

type_vector selection_apply(const struct selection *selection, const struct dwarves_model *model)
{
	const struct dwarves_type *type;
	type_vector selected = { 0 };
	struct map seen = { 0 };

	for (size_t i = 0; i < selection->names.count; i++)
		select_named(selection, model, selection->names.items[i], &seen, &selected);
	for (size_t i = 0; !selection->by_name && (type = dwarves_model_type(model, i)); i++)
		if (selection_lists(selection, type) && passes_filters(selection, type))
			require_memory(vector_push(&selected, type));
	repacking_check_names(&selection->repacking, &selected);
	if (selection->packable)
		keep_packable(&selection->repacking, &selected);
	if (selection->sorted)
		sort_by_name(&selected);
	map_free(&seen);
	return selected;
}

bool selection_takes_all(const struct selection *selection)
{
	bool filters_names = selection->by_name || selection->included.count || selection->excluded.count ||
			     selection_needs_positions(selection);
	bool filters_kinds = selection->structs || selection->unions || selection->packable ||
			     selection->packed || selection->flexible || selection->embeds_flexible;
	bool filters_holes =
		selection->holes || selection->bit_holes || selection->hole_size || selection->padding;

	return !filters_names && !filters_kinds && !filters_holes;
}

bool selection_needs_positions(const struct selection *selection)
{
	return selection->excluded_files.count || selection->no_system_types;
}

void selection_free(struct selection *selection)
{
	names_free(&selection->names);
	vector_free(&selection->included);
	vector_free(&selection->excluded);
	vector_free(&selection->excluded_files);
	repacking_free(&selection->repacking);
}
