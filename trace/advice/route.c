#include "advice/route.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/util.h"
#include "dwarves_types.h"

static bool path_has_name(const char *path, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = path; length && (at = strstr(at, name)); at += length)
		if ((at == path || strchr(".|", at[-1])) && (!at[length] || strchr(".[|", at[length])))
			return true;
	return false;
}

/* Whether @path goes through @member. One without a name is known by what it holds. */
static bool is_on_path(const struct dwarves_member *member, const char *path, unsigned depth)
{
	const struct dwarves_member *inner;

	if (member->name)
		return path_has_name(path, member->name);
	for (size_t i = 0; depth && (inner = dwarves_type_member(dwarves_type_strip(member->type), i)); i++)
		if (is_on_path(inner, path, depth - 1))
			return true;
	return false;
}

static uint64_t end_byte(const struct dwarves_member *member)
{
	return divide_up(member->bit_offset + member->bit_size, 8);
}

static bool is_array(const struct dwarves_type *type)
{
	return dwarves_type_kind(dwarves_type_strip(type)) == DWARVES_ARRAY;
}

/* The index of the member with the byte at @offset, or SIZE_MAX. Of bit-fields, the one that @path names. */
static size_t member_at(const struct dwarves_type *type, uint64_t offset, const char *path)
{
	size_t count = dwarves_type_member_count(type), found = SIZE_MAX;

	for (size_t i = 0; i < count; i++) {
		const struct dwarves_member *member = dwarves_type_member(type, i);
		bool is_flexible = i + 1 == count && !member->bit_size && is_array(member->type);

		if ((member->flags & DWARVES_MEMBER_OFFSET_UNKNOWN) || offset < member->bit_offset / 8 ||
		    (offset >= end_byte(member) && !is_flexible))
			continue;
		if (path && is_on_path(member, path, 4))
			return i;
		if (found == SIZE_MAX && dwarves_type_kind(type) != DWARVES_UNION)
			found = i;
	}
	return found;
}

/* The innermost typedef of a struct that has no name. */
static const struct dwarves_type *naming_type(const struct dwarves_type *type)
{
	const struct dwarves_type *stripped = dwarves_type_strip(type), *named = NULL;

	if (dwarves_type_name(stripped))
		return stripped;
	for (; type != stripped; type = dwarves_type_target(type))
		named = dwarves_type_kind(type) == DWARVES_TYPEDEF ? type : named;
	return named;
}

static bool is_lock_name(const char *name)
{
	static const char *const patterns[] = { "pthread_*_t",	   "sem_t",
						"mtx_t",	   "cnd_t",
						"spinlock_t",	   "raw_spinlock_t",
						"rwlock_t",	   "atomic*_t",
						"atomic<*>",	   "atomic_flag",
						"mutex",	   "shared_mutex",
						"recursive_mutex", "condition_variable" };

	for (size_t i = 0; name && i < ARRAY_SIZE(patterns); i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

static bool is_lock(const struct dwarves_type *type)
{
	const struct dwarves_type *stripped = dwarves_type_strip(type);

	while (type != stripped && !is_lock_name(dwarves_type_name(type)))
		type = dwarves_type_target(type);
	return is_lock_name(dwarves_type_name(type));
}

void route_find_inside(const struct heat_type *outermost, uint64_t offset, const char *path,
		       struct route *out)
{
	const struct dwarves_type *type = outermost->type;

	out->offset = offset;
	out->count = out->start = 0;
	out->size = outermost->size;
	out->is_unused = out->is_lock = false;
	while (dwarves_type_summary(dwarves_type_strip(type)) && out->count < MOST_ROUTE_STEPS) {
		out->is_lock = out->count && is_lock(type);
		if (out->is_lock)
			break;

		const struct dwarves_type *holder = dwarves_type_strip(type);
		size_t index = member_at(holder, offset - out->start, path);
		const struct dwarves_member *member = dwarves_type_member(holder, index);

		if (!member) {
			out->is_unused = dwarves_type_kind(holder) != DWARVES_UNION;
			break;
		}

		uint64_t start = out->start + member->bit_offset / 8;

		out->size = end_byte(member) - member->bit_offset / 8;
		out->steps[out->count++] = (struct route_step){ .type = holder,
								.named = naming_type(type),
								.start = out->start,
								.member = index,
								.member_start = start,
								.member_size = out->size,
								.is_array = is_array(member->type) };
		out->start = start;
		for (type = member->type; is_array(type);) {
			type = dwarves_type_target(dwarves_type_strip(type));
			out->size = max_u64(dwarves_type_size(type), 1);
			out->start += (offset - out->start) / out->size * out->size;
		}
	}
	if (out->is_unused || offset - out->start >= out->size) {
		out->start = offset;
		out->size = 1;
	}
}

void route_find(const struct heat_type *type, uint64_t offset, const char *path, struct route *out)
{
	if (offset < type->size && is_lock_name(type->name))
		*out = (struct route){ .offset = offset, .size = type->size, .is_lock = true };
	else
		route_find_inside(type, offset, path, out);
}

bool route_next_bitfield(struct route *route)
{
	if (!route->count || route->is_unused)
		return false;

	struct route_step *step = &route->steps[route->count - 1];
	const struct dwarves_member *last = dwarves_type_member(step->type, step->member);
	const struct dwarves_member *next = dwarves_type_member(step->type, step->member + 1);

	if (!next || !(last->flags & next->flags & DWARVES_MEMBER_BITFIELD) ||
	    step->start + next->bit_offset / 8 > route->offset)
		return false;
	step->member++;
	route->start = step->member_start = step->start + next->bit_offset / 8;
	route->size = step->member_size = end_byte(next) - next->bit_offset / 8;
	return true;
}

void out_route(struct out *out, const struct route *route, size_t first, bool any_element)
{
	const char *separator = "";

	for (const struct route_step *step = route->steps + first; step < route->steps + route->count;
	     step++) {
		const struct dwarves_member *member = dwarves_type_member(step->type, step->member);
		uint64_t rest = route->offset - step->member_start;

		if (!member->name)
			continue;
		out_format(out, "%s%s", separator, member->name);
		separator = ".";
		if (any_element && step->is_array) {
			out_text(out, "[]");
			return;
		}
		for (const struct dwarves_type *type = member->type; is_array(type);) {
			type = dwarves_type_target(dwarves_type_strip(type));

			uint64_t size = max_u64(dwarves_type_size(type), 1);

			out_format(out, "[%" PRIu64 "]", rest / size);
			rest %= size;
		}
	}
}
