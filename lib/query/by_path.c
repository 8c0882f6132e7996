#include "query/by_path.h"

#include <ctype.h>
#include <inttypes.h>

struct name_search {
	struct member_index *index; /* may be NULL */
	const char *text;	    /* the rest of the path, which starts with the name */
	struct member_position found;
	size_t length;	  /* of the name that was found */
	unsigned matches; /* more than one if several bases have it */
	unsigned steps;
};

static bool ends_name(char character)
{
	return !character || character == '.' || character == '[';
}

/*
 * How much of @text is the name of @member; 0 if it starts with another. Names are matched, not cut out
 * first, since they may hold dots themselves: g++ has `_vptr.Shape`.
 */
static size_t match_name(const struct member *member, const char *text)
{
	const char *name = member_path_name(member);

	if (!name)
		return 0;

	size_t whole = strlen(name),
	       stem = member_has(member, DWARVES_MEMBER_BASE) ? strcspn(name, "<") : whole;

	if (strncmp(text, name, whole) == 0 && ends_name(text[whole]))
		return whole;
	return strncmp(text, name, stem) == 0 && ends_name(text[stem]) ? stem : 0;
}

/* @text after `scope::`, or NULL if it starts with something else. A leading `::` may be left out. */
static const char *after_scope(const struct scope *scope, const char *text)
{
	if (!scope || scope->kind == SCOPE_FUNCTION)
		return text + (strncmp(text, "::", 2) == 0 ? 2 : 0);
	text = after_scope(scope->parent, text);

	size_t length = strlen(scope->name);
	bool is_next =
		text && strncmp(text, scope->name, length) == 0 && strncmp(text + length, "::", 2) == 0;

	return is_next ? text + length + 2 : NULL;
}

/* Likewise for the qualified name of a base, which tells `a::Base` from `b::Base`. */
static size_t match_full_name(const struct member *base, const char *text)
{
	const char *name = strstr(text, "::") ? after_scope(base->info.type->key.scope, text) : NULL;
	size_t length = name ? match_name(base, name) : 0;

	return length ? name - text + length : 0;
}

static void search_members(const struct member_position *holder, struct name_search *search);

static void search_some_members(const struct member_position *holder, bool wants_bases,
				struct name_search *search)
{
	uint32_t count = position_member_count(holder);
	const struct layout *layout = position_body(holder)->layout;
	uint32_t start = wants_bases ? 0 : member_index_start(search->index, layout, search->text);
	unsigned before = search->matches;

	for (uint32_t i = start; i < count && search->steps++ < QUERY_STEP_LIMIT; i++) {
		const struct member *member = &layout->members[i];

		if (member_has(member, DWARVES_MEMBER_BASE) != wants_bases)
			continue;

		size_t length = match_name(member, search->text);

		if (!length && wants_bases)
			length = match_full_name(member, search->text);
		if (length) {
			search->found = position_of_member(holder, i);
			search->length = length;
			search->matches++;
		} else if (!member->info.name) {
			struct member_position inner = position_of_member(holder, i);

			search_members(&inner, search);
		}
		/* Only bases can repeat a name. */
		if (search->matches > before && !wants_bases)
			return;
	}
}

/* A member of the holder itself hides those of its bases. */
static void search_members(const struct member_position *holder, struct name_search *search)
{
	unsigned before = search->matches;

	search_some_members(holder, false, search);
	if (search->matches == before)
		search_some_members(holder, true, search);
}

/* These two take one step along @path, from *@rest on, and move *@position and *@rest. */
static struct dwarves_error *follow_name(struct member_index *index, const char *path, const char **rest,
					 struct member_position *position)
{
	struct name_search search = { .index = index, .text = *rest };

	search_members(position, &search);
	if (search.steps > QUERY_STEP_LIMIT)
		return error_with_code(DWARVES_ERROR_LIMIT, "has too many members to search for '%s'", path);
	if (search.matches > 1)
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
				       "has several bases with a member '%s': write BASE.MEMBER", path);
	if (search.matches) {
		*position = search.found;
		*rest += search.length;
		return NULL;
	}

	unsigned kind = position_body(position)->key.kind;
	int known = (int)(*rest - path) - 1;

	if (known > 0 && (kind_is_pointer(kind) || kind == DWARVES_ARRAY))
		return error_with_code(
			DWARVES_ERROR_NOT_FOUND, "has no member '%s': '%.*s' is %s", path, known, path,
			kind == DWARVES_ARRAY ? "an array, which takes an index" : "a pointer");
	return error_with_code(DWARVES_ERROR_NOT_FOUND, "has no member '%s'", path);
}

static struct dwarves_error *follow_index(const char *path, const char **rest,
					  struct member_position *position)
{
	const struct dwarves_type *array = position_body(position);
	const char *digits = *rest + 1;
	int known = (int)(*rest - path);
	char *end;
	uint64_t index = strtoull(digits, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10), bytes;

	if (!isdigit((unsigned char)*digits) || *end != ']' || !ends_name(end[1]))
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
				       "has no member '%s': an index is a number in brackets", path);
	if (array->key.kind != DWARVES_ARRAY)
		return error_with_code(DWARVES_ERROR_NOT_FOUND, "has no member '%s': '%.*s' is no array",
				       path, known, path);
	if (array->key.length && index >= array->key.length)
		return error_with_code(DWARVES_ERROR_NOT_FOUND,
				       "has no member '%s': the last index of '%.*s' is %" PRIu64, path,
				       known, path, array->key.length - 1);
	if (__builtin_mul_overflow(index, array->key.target->key.size, &bytes) || bytes >= TYPE_SIZE_LIMIT ||
	    position->bit_offset / 8 + bytes >= TYPE_SIZE_LIMIT)
		return error_with_code(DWARVES_ERROR_NOT_FOUND, "has no member '%s': the index is absurd",
				       path);
	*position = position_of_element(position, index);
	*rest = end + 1;
	return NULL;
}

struct dwarves_error *member_by_path(const struct dwarves_type *type, const char *path,
				     struct member_position *out)
{
	return member_by_path_indexed(NULL, type, path, out);
}

struct dwarves_error *member_by_path_indexed(struct member_index *index, const struct dwarves_type *type,
					     const char *path, struct member_position *out)
{
	struct member_position position = position_at_start(type);
	const char *rest = path;

	do {
		bool is_index = *rest == '[';

		rest += !is_index && rest != path;

		struct dwarves_error *error = is_index ? follow_index(path, &rest, &position)
						       : follow_name(index, path, &rest, &position);

		if (error)
			return error;
	} while (*rest);
	if (position.is_offset_unknown)
		return error_with_code(DWARVES_ERROR_UNSUPPORTED, "has debug info that does not place '%s'",
				       path);
	*out = position;
	return NULL;
}
