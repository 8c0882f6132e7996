/*
 * In `struct { int n; union { short s[2]; char c; } u; }`, byte 6 is u.s[1]. The walk goes down into every
 * member that covers the byte, and each leaf is an answer. Where no member covers it, the gap is the answer.
 */
#include "query/at_offset.h"

#include <inttypes.h>

#include "query/by_path.h"

#define MOST_ANSWERS 100000

struct offset_search {
	struct path_list list;
	uint64_t first_bit; /* of the byte that is sought */
	unsigned steps;
};

static void descend(struct offset_search *search, const struct member_position *position);

static bool is_exhausted(const struct offset_search *search)
{
	return search->steps > QUERY_STEP_LIMIT || search->list.count > MOST_ANSWERS;
}

/* An array of no length has the bytes after it only at the end: in the middle it is a marker. */
static bool reaches_past_end(const struct dwarves_type *holder, const struct member *member)
{
	const struct layout *layout = holder->layout;

	return member_is_open_ended(member) &&
	       (holder->key.kind == DWARVES_UNION || member + 1 == &layout->members[layout->data_end]);
}

static bool covers(const struct offset_search *search, const struct member_position *holder,
		   const struct member *member)
{
	uint64_t start = holder->bit_offset + member->info.bit_offset;

	if (member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN) || start >= search->first_bit + 8)
		return false;
	return start + member->info.bit_size > max_u64(start, search->first_bit) ||
	       reaches_past_end(position_body(holder), member);
}

static void add_gap(struct offset_search *search, const struct member_position *holder)
{
	const struct layout *layout = position_body(holder)->layout;
	uint64_t sought = search->first_bit - holder->bit_offset, start = 0, end = holder->bit_size;
	enum dwarves_path_kind kind = DWARVES_PATH_PADDING;
	const struct member *after = NULL;
	bool has_unplaced = false;

	for (uint32_t i = 0; i < position_member_count(holder); i++) {
		const struct member *member = &layout->members[i];

		if (member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN)) {
			has_unplaced = true;
		} else if (member->info.bit_offset > sought) {
			end = min_u64(end, member->info.bit_offset / 8 * 8);
			kind = DWARVES_PATH_HOLE;
		} else if (member->info.bit_size && member_end(member) >= start) {
			start = member_end(member);
			after = member;
		}
	}
	start = round_up(start, 8);

	struct dwarves_path *gap = path_list_add(&search->list, holder);

	if (!gap)
		return;
	gap->kind = has_unplaced ? DWARVES_PATH_UNKNOWN : kind;
	gap->after = after ? &after->info : NULL;
	gap->bit_offset = holder->bit_offset + start;
	gap->bit_size = max_u64(end, start) - start;
}

/* C++ puts members in the padding of a base, which then is no gap. @before is the answer before these. */
static void drop_filled_gaps(struct path_list *list, struct dwarves_path *before)
{
	struct dwarves_path **first = before ? (struct dwarves_path **)&before->next : &list->first;
	bool has_member = false;

	for (const struct dwarves_path *path = *first; path; path = path->next)
		has_member |= path->kind == DWARVES_PATH_MEMBER;
	for (struct dwarves_path **link = first; has_member && *link;) {
		struct dwarves_path *path = *link;

		if (path->kind == DWARVES_PATH_MEMBER) {
			list->last = path;
			link = (struct dwarves_path **)&path->next;
		} else {
			*link = (struct dwarves_path *)path->next;
			list->count--;
			free(path);
		}
	}
}

static void descend_into_members(struct offset_search *search, const struct member_position *holder)
{
	const struct dwarves_type *body = position_body(holder);
	struct dwarves_path *before = search->list.last;
	size_t length = search->list.text.length;
	uint32_t count = position_member_count(holder), covering = 0;

	for (uint32_t i = 0; i < count && !is_exhausted(search); i++, search->steps++) {
		if (!covers(search, holder, &body->layout->members[i]))
			continue;

		struct member_position member = position_of_member(holder, i);

		covering++;
		path_list_enter_member(&search->list, member.innermost);
		descend(search, &member);
		search->list.text.length = length;
	}
	if (!covering)
		add_gap(search, holder);
	else if (covering > 1 && body->key.kind != DWARVES_UNION && !type_has(body, TRAIT_VARIANTS))
		drop_filled_gaps(&search->list, before);
}

static void descend_into_element(struct offset_search *search, const struct member_position *array)
{
	const struct type_key *key = &position_body(array)->key;
	uint64_t element_bits = 8 * key->target->key.size;
	uint64_t index = (search->first_bit - array->bit_offset) / element_bits;
	struct member_position element = position_of_element(array, index);

	if (!key->length || index < key->length) {
		path_list_enter_element(&search->list, index);
		descend(search, &element);
		return;
	}

	/* A vector of three is padded to four. */
	struct dwarves_path *gap = path_list_add(&search->list, array);

	if (gap) {
		gap->kind = DWARVES_PATH_PADDING;
		gap->bit_offset += key->length * element_bits;
		gap->bit_size -= key->length * element_bits;
	}
}

static void descend(struct offset_search *search, const struct member_position *position)
{
	const struct dwarves_type *body = position_body(position);
	bool is_whole_bytes = position->bit_offset % 8 == 0 && position->bit_size % 8 == 0;
	bool has_elements = body->key.kind == DWARVES_ARRAY && body->key.target->key.size &&
			    body->key.size / body->key.target->key.size >= body->key.length;
	bool can_enter =
		is_whole_bytes && position->bit_offset <= search->first_bit && !position->is_size_unknown;

	if (can_enter && body->layout && (body->layout->count || !position->innermost))
		descend_into_members(search, position);
	else if (can_enter && has_elements)
		descend_into_element(search, position);
	else
		path_list_add(&search->list, position);
}

struct dwarves_error *members_at(const struct dwarves_type *type, uint64_t offset, struct dwarves_path **out)
{
	struct member_position whole = position_at_start(type);
	const struct dwarves_type *body = position_body(&whole);
	struct offset_search search = { .first_bit = 8 * offset };
	struct dwarves_error *error = NULL;
	bool is_open_ended = false;

	whole = position_at_start(body);
	if (whole.is_size_unknown)
		return error_with_code(DWARVES_ERROR_UNSUPPORTED, "has no known size");
	for (uint32_t i = 0; i < position_member_count(&whole); i++)
		is_open_ended |= reaches_past_end(body, &body->layout->members[i]);
	if (offset >= TYPE_SIZE_LIMIT || (offset >= body->key.size && !is_open_ended))
		return error_with_code(DWARVES_ERROR_NOT_FOUND,
				       "has no offset %#" PRIx64 ": its size is %" PRIu64 " (%#" PRIx64 ")",
				       offset, body->key.size, body->key.size);
	descend(&search, &whole);
	if (is_exhausted(&search))
		error = error_with_code(DWARVES_ERROR_LIMIT, "has too many members at offset %#" PRIx64,
					offset);
	return path_list_finish(&search.list, error, out);
}
