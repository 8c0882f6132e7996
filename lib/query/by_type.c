#include "query/by_type.h"

#include "base/map.h"
#include "query/methods.h"
#include "query/namesakes.h"

#define MOST_COUNTED INT32_MAX

/* How many of the sought members an aggregate has: as a whole object, and as a base without its virtual
 * bases. */
struct member_counts {
	uint64_t whole, as_base;
};

struct dwarves_member_search {
	unsigned flags;
	struct map sought; /* the namesake_key() of each type */
	struct map counts; /* an aggregate -> its struct member_counts */
	struct arena arena;
	bool out_of_memory;
};

struct dwarves_error *member_search_new(const struct dwarves_type *const *types, size_t count, unsigned flags,
					struct dwarves_member_search **out)
{
	struct dwarves_member_search *search = calloc(1, sizeof(*search));
	bool sound = search;

	for (size_t i = 0; i < count && sound; i++)
		sound = map_put(&search->sought, namesake_key(types[i]), types[i]);
	if (!sound) {
		member_search_free(search);
		return error_no_memory();
	}
	search->flags = flags;
	*out = search;
	return NULL;
}

void member_search_free(struct dwarves_member_search *search)
{
	if (!search)
		return;
	map_free(&search->sought);
	map_free(&search->counts);
	arena_free(&search->arena);
	free(search);
}

/* What a typedef, qualifier or array holds by value; NULL for any other type. */
static const struct dwarves_type *unwrap(const struct dwarves_type *type)
{
	return kind_wraps_target(type->key.kind) ? type->key.target : NULL;
}

static bool is_sought(const struct dwarves_member_search *search, const struct dwarves_type *type)
{
	if (search->flags & DWARVES_SEARCH_POINTERS)
		type = type_pointee(type_element(type));
	for (; type; type = unwrap(type))
		if (map_get(&search->sought, namesake_key(type)))
			return true;
	return false;
}

/* The members of a type without any name count as its holder's own. */
static bool looks_inside(const struct dwarves_member_search *search, const struct dwarves_type *type)
{
	for (; type && !(search->flags & DWARVES_SEARCH_ANY_DEPTH); type = unwrap(type))
		if (type->key.name)
			return false;
	return true;
}

static struct member_counts count_in(struct dwarves_member_search *search, const struct dwarves_type *type);

static uint64_t count_inside_member(struct dwarves_member_search *search, const struct member *member)
{
	if (!looks_inside(search, member->info.type))
		return 0;

	struct member_counts counts = count_in(search, type_element(member->info.type));

	return member_has(member, DWARVES_MEMBER_BASE) ? counts.as_base : counts.whole;
}

static struct member_counts count_in(struct dwarves_member_search *search, const struct dwarves_type *type)
{
	const struct layout *layout = type->layout;
	const struct member_counts *kept = layout ? map_get(&search->counts, (uintptr_t)type) : NULL;
	struct member_counts counts = { 0 };

	if (kept || !layout || search->out_of_memory)
		return kept ? *kept : counts;
	for (uint32_t i = 0; i < layout->count; i++) {
		const struct member *member = &layout->members[i];
		uint64_t more =
			is_sought(search, member->info.type) ? 1 : count_inside_member(search, member);

		counts.whole = min_u64(counts.whole + more, MOST_COUNTED);
		if (i < layout->data_end)
			counts.as_base = counts.whole;
	}
	kept = arena_copy(&search->arena, &counts, sizeof(counts));
	search->out_of_memory |= !kept || !map_put(&search->counts, (uintptr_t)type, kept);
	return counts;
}

struct dwarves_error *member_search_count(struct dwarves_member_search *search,
					  const struct dwarves_type *holder, uint64_t *count)
{
	*count = count_in(search, type_strip(holder)).whole;
	return search->out_of_memory ? error_no_memory() : NULL;
}

static void list_paths(struct dwarves_member_search *search, struct member_position holder, size_t most,
		       struct path_list *list)
{
	for (; position_body(&holder)->key.kind == DWARVES_ARRAY; holder = position_of_element(&holder, 0))
		path_list_enter_element(list, 0);

	size_t length = list->text.length;

	for (uint32_t i = 0; i < position_member_count(&holder) && list->count < most && !list->text.failure;
	     i++) {
		struct member_position member = position_of_member(&holder, i);

		path_list_enter_member(list, member.innermost);
		if (is_sought(search, member.type))
			path_list_add(list, &member);
		else if (count_inside_member(search, member.innermost))
			list_paths(search, member, most, list);
		list->text.length = length;
	}
}

struct dwarves_error *member_search_paths(struct dwarves_member_search *search,
					  const struct dwarves_type *holder, size_t most,
					  struct dwarves_path **out)
{
	struct path_list list = { 0 };

	if (count_in(search, type_strip(holder)).whole)
		list_paths(search, position_at_start(holder), most, &list);
	return path_list_finish(&list, search->out_of_memory ? error_no_memory() : NULL, out);
}
