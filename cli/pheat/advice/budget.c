#include "budget.h"

#include <inttypes.h>

#include "base/replacement.h"
#include "dwarves_query.h"
#include "heat_map.h"

#define NO_LINE UINT64_MAX

static bool is_budget(const char *path, struct span start)
{
	(void)path;
	return memmem(start.data, start.size, "dwarves-budget ", strlen("dwarves-budget ")) &&
	       !memchr(start.data, '\0', start.size);
}

const char *budget_file_check(struct argp_state *state, const char *path)
{
	static const struct overwrite_rule rule = { .kind = "a budget", .is_of_kind = is_budget };
	struct dwarves_error *error = replacement_check(path, &rule);

	if (error && dwarves_error_code(error) == DWARVES_ERROR_BAD_ARGUMENT)
		usage_error(state, "--budget_output would overwrite %s, which is no budget", path);
	exit_on(error_in_file(error, path));
	return path;
}

void budget_print_header(struct out *out, const struct analysis *analysis)
{
	out_format(out, "dwarves-budget 1\ncacheline_size %" PRIu64 "\n", analysis->line_size);
}

/* A budget names a whole array without brackets. */
static int path_length(const struct spot *spot)
{
	size_t length = strlen(spot->path);

	return (int)(length > 2 && strcmp(spot->path + length - 2, "[]") == 0 ? length - 2 : length);
}

/* The cacheline that has all of @spot, if a budget can name that: `_vptr.base` is not a path. */
static uint64_t line_of(const struct heat_map *map, const struct spot *spot)
{
	uint64_t start = heat_map_offset(map, spot->member, spot->offset),
		 line_size = map->analysis->line_size;
	char *name = strndup(spot->path, path_length(spot));
	struct dwarves_path *path = NULL;

	require_memory(name);

	struct dwarves_error *error = dwarves_type_member_by_path(map->usage->type, name, &path);
	bool is_named = !error && path->bit_offset / 8 == spot->offset && path->bit_size &&
			divide_up(path->bit_offset % 8 + path->bit_size, 8) <= spot->size;

	dwarves_error_free(error);
	dwarves_path_free(path);
	free(name);
	return is_named && start / line_size == (start + spot->size - 1) / line_size ? start / line_size
										     : NO_LINE;
}

static void print_same_lines(struct out *out, const struct usage *usage, const uint64_t *lines)
{
	for (size_t i = 0; i < usage->spots.count; i++) {
		size_t first = 0, count = 0;

		while (first < i && !(usage->spots.items[first]->is_hot && lines[first] == lines[i]))
			first++;
		if (first < i || lines[i] == NO_LINE || !usage->spots.items[i]->is_hot)
			continue;
		for (size_t j = i + 1; j < usage->spots.count; j++) {
			const struct spot *head = usage->spots.items[i], *spot = usage->spots.items[j];

			if (!spot->is_hot || lines[j] != lines[i])
				continue;
			if (!count++)
				out_format(out, "\tsame_cacheline %.*s", path_length(head), head->path);
			out_format(out, ", %.*s", path_length(spot), spot->path);
		}
		out_text(out, count ? "\n" : "");
	}
}

static size_t spot_at(const struct usage *usage, const struct wish_span *span)
{
	size_t index = 0;

	for (; index < usage->spots.count; index++) {
		const struct spot *spot = usage->spots.items[index];

		if (spot->member == span->member && span->offset - spot->offset < spot->size)
			break;
	}
	return index;
}

/* Hot members are bound to the others of their line, so one pair of them keeps two lines apart. */
static void print_different_lines(struct out *out, const struct usage *usage, const uint64_t *lines)
{
	struct map printed = { 0 };

	for (const struct wish *wish = usage->wishes.items;
	     wish && wish < usage->wishes.items + usage->wishes.count; wish++) {
		if (wish->kind != DWARVES_GOAL_APART && wish->kind != DWARVES_GOAL_NO_CLOSER)
			continue;

		size_t a = spot_at(usage, &wish->spans[0]), b = spot_at(usage, &wish->spans[1]);

		if (lines[a] == NO_LINE || lines[b] == NO_LINE || lines[a] == lines[b])
			continue;

		const struct spot *first = usage->spots.items[a], *second = usage->spots.items[b];
		uint64_t a_key = first->is_hot ? lines[a] : ~a, b_key = second->is_hot ? lines[b] : ~b;
		uint64_t key = key_of_pair(min_u64(a_key, b_key), max_u64(a_key, b_key));

		if (!map_get(&printed, key))
			out_format(out, "\tdifferent_cachelines %.*s, %.*s\n", path_length(first),
				   first->path, path_length(second), second->path);
		require_memory(map_put(&printed, key, wish));
	}
	map_free(&printed);
}

/* Where the hottest code's members lie across a boundary, only their offsets can keep them close. */
static void print_offsets(struct out *out, const struct heat_map *map)
{
	const struct affinity *hottest =
		map->usage->affinities.count ? map->usage->affinities.items[0] : NULL;
	uint64_t first = NO_LINE, last = 0;

	for (size_t i = 0; hottest && i < hottest->spots.count; i++) {
		uint64_t line = line_of(map, hottest->spots.items[i]);

		first = min_u64(first, line);
		last = line == NO_LINE ? last : max_u64(last, line);
	}
	for (size_t i = 0; hottest && first < last && i < hottest->spots.count; i++) {
		const struct spot *spot = hottest->spots.items[i];
		const struct dwarves_member *member = dwarves_type_member(map->usage->type, spot->member);

		if (member->name && strcmp(member->name, spot->path) == 0 &&
		    !(member->flags & DWARVES_MEMBER_BITFIELD))
			out_format(out, "\toffset %s == %" PRIu64 "\n", spot->path,
				   heat_map_offset(map, spot->member, spot->offset));
	}
}

void budget_print_rule(struct out *out, const struct analysis *analysis, const struct repack *repack)
{
	const struct usage *usage = repack->usage;
	struct heat_map map = { .analysis = analysis,
				.usage = usage,
				.plan = repack->outcome == REPACK_ADVISED ? repack->plan : NULL };
	uint64_t size = dwarves_type_size(map.plan ? map.plan->result : usage->type);
	uint64_t *lines = calloc(usage->spots.count + 1, sizeof(*lines));

	require_memory(lines);
	for (size_t i = 0; i < usage->spots.count; i++)
		lines[i] = line_of(&map, usage->spots.items[i]);
	lines[usage->spots.count] = NO_LINE;
	out_text(out, "\ntype ");
	out_name(out, usage->qualified_name);
	/* Elements of an array start cachelines only while the size is a multiple of one. */
	out_format(out, "\n\tsize %s %" PRIu64 "\n", size % analysis->line_size ? "<=" : "==", size);
	print_same_lines(out, usage, lines);
	print_offsets(out, &map);
	print_different_lines(out, usage, lines);
	free(lines);
}
