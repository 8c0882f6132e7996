/* The search for member orders, against exhaustive searches that share nothing with it but placement. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "reorganize/search/order.h"

enum {
	MOST_MEMBERS = 20000,
	MOST_FOR_SUBSETS = 18
};

#define BYTES(size, align) ((struct shape){ 8ULL * (size), 8ULL * (align), 0 })
#define SCALAR(size) BYTES(size, size)
#define BIT_FIELD(size, width) ((struct shape){ (width), 8ULL * (size), 8ULL * (size) })

/* A struct under test, and what the library says about it. */
struct sample {
	uint64_t seed;
	struct order_problem problem;
	struct shape shapes[MOST_MEMBERS];
	uint32_t order[MOST_MEMBERS];
	bool moved[MOST_MEMBERS];
	uint64_t size;
	size_t moves;
	bool proven;
};

enum variety {
	PLAIN = 3,
	WITH_BIT_FIELDS = 5,
	ANYTHING = 9
};

static uint64_t below(struct sample *sample, uint64_t limit)
{
	sample->seed = sample->seed * 6364136223846793005 + 1442695040888963407;
	return (sample->seed >> 33) % limit;
}

static struct shape odd_shape(struct sample *sample, uint64_t size)
{
	switch (below(sample, 6)) {
	case 0: /* long long on i386 */
		return (struct shape){ 1 + below(sample, 64), 32, 64 };
	case 1: /* a packed bit-field */
		return (struct shape){ 1 + below(sample, 20), 1, 0 };
	case 2: /* a bit-field of an over-aligned type */
		return (struct shape){ 1 + below(sample, 8 * size), 16 * size, 8 * size };
	case 3:
		return BYTES(0, size << below(sample, 4));
	case 4:
		return BYTES((1ULL << 47) + size * below(sample, 9), size);
	default:
		return BYTES(size, below(sample, 4) ? 2 * size : 1 << 28);
	}
}

static struct shape random_shape(struct sample *sample, enum variety variety)
{
	uint64_t size = 1 << below(sample, 4), kind = below(sample, variety);

	if (kind < 2)
		return SCALAR(size);
	if (kind < PLAIN)
		return BYTES(size * (1 + below(sample, 20)), size);
	if (kind < WITH_BIT_FIELDS)
		return BIT_FIELD(size, 1 + below(sample, 8 * size));
	if (kind == WITH_BIT_FIELDS)
		return BYTES(size * (1 + below(sample, 12)), 8 << below(sample, 4));
	return odd_shape(sample, size);
}

static void clear(struct sample *sample)
{
	sample->problem = (struct order_problem){ .shapes = sample->shapes, .align = 8 };
}

static void add(struct sample *sample, struct shape shape)
{
	sample->shapes[sample->problem.count++] = shape;
	sample->problem.align = max_u64(sample->problem.align, shape.align);
}

static void generate(struct sample *sample, size_t count, enum variety variety)
{
	clear(sample);
	while (sample->problem.count < count)
		add(sample, random_shape(sample, variety));
	if (variety != ANYTHING)
		return;
	sample->problem.start = below(sample, 3) ? 0 : below(sample, 200);
	sample->problem.fixed_tail = below(sample, 3) ? 0 : min_u64(count, 1 + below(sample, 2));
	sample->problem.align <<= !below(sample, 8);
}

static size_t movable(const struct sample *sample)
{
	return sample->problem.count - sample->problem.fixed_tail;
}

static uint64_t extend(const struct sample *sample, size_t member, uint64_t end)
{
	return place_member(&sample->shapes[member], end) + sample->shapes[member].bits;
}

/* The struct's size if the movable members end at @end. */
static uint64_t finish(const struct sample *sample, uint64_t end)
{
	for (size_t i = movable(sample); i < sample->problem.count; i++)
		end = extend(sample, i, end);
	return round_up(end, sample->problem.align);
}

/* Check that the order is a permutation that leaves the tail alone, and return its size. */
static uint64_t checked_size(const struct sample *sample)
{
	bool seen[MOST_MEMBERS];
	uint64_t end = sample->problem.start;

	memset(seen, 0, sample->problem.count);
	for (size_t i = 0; i < movable(sample); i++) {
		assert_true(sample->order[i] < movable(sample) && !seen[sample->order[i]]);
		seen[sample->order[i]] = true;
		end = extend(sample, sample->order[i], end);
	}
	for (size_t i = movable(sample); i < sample->problem.count; i++)
		assert_int_equal(sample->order[i], i);
	assert_int_equal(order_size(&sample->problem, sample->order), finish(sample, end));
	return finish(sample, end);
}

static void minimize_moves(struct sample *sample)
{
	int64_t last_kept = -1;

	sample->size = checked_size(sample);
	assert_null(order_minimize_moves(&sample->problem, sample->order, sample->moved));
	assert_true(checked_size(sample) <= sample->size);
	sample->moves = 0;
	for (size_t i = 0; i < sample->problem.count; i++) {
		if (sample->moved[sample->order[i]]) {
			sample->moves++;
		} else {
			assert_true(sample->order[i] > last_kept);
			last_kept = sample->order[i];
		}
	}
}

static void solve(struct sample *sample)
{
	assert_null(order_find_smallest(&sample->problem, sample->order, &sample->proven));
	if (checked_size(sample) >= order_size(&sample->problem, NULL))
		for (size_t i = 0; i < sample->problem.count; i++)
			assert_int_equal(sample->order[i], i);
	minimize_moves(sample);
}

struct brute_force {
	const struct sample *sample;
	uint64_t least_size;
	size_t fewest_moves; /* of the orders no larger than sample->size */
	size_t rising[8];    /* by member placed: the longest rising subsequence that ends in it */
};

/* NOLINTNEXTLINE(misc-no-recursion) */
static void try_permutations(struct brute_force *brute, uint64_t end, size_t depth, size_t longest)
{
	size_t count = movable(brute->sample), rising = 0;

	if (depth == count) {
		brute->least_size = min_u64(brute->least_size, finish(brute->sample, end));
		if (finish(brute->sample, end) <= brute->sample->size)
			brute->fewest_moves = min_u64(brute->fewest_moves, count - longest);
	}
	for (size_t i = 0; i < count; i++) {
		rising = max_u64(rising, brute->rising[i]);
		if (brute->rising[i])
			continue;
		brute->rising[i] = rising + 1;
		try_permutations(brute, extend(brute->sample, i, end), depth + 1,
				 max_u64(longest, rising + 1));
		brute->rising[i] = 0;
	}
}

static struct brute_force brute_force(const struct sample *sample)
{
	struct brute_force brute = { sample, UINT64_MAX, SIZE_MAX };

	try_permutations(&brute, sample->problem.start, 0, 0);
	return brute;
}

/* The least size of the orders in which the members of the set @kept keep their relative order. */
static uint64_t least_size_keeping(const struct sample *sample, uint32_t kept)
{
	uint32_t all = (1U << movable(sample)) - 1, loose = all & ~kept, placed = 0;
	uint64_t *ends = malloc((all + 1) * sizeof(*ends));

	assert_non_null(ends);
	for (uint32_t newest = 0;; newest = lowest_bit(kept & ~placed), placed |= newest) {
		for (uint32_t some = 0;; some = (some - loose) & loose) {
			uint32_t set = placed | some;

			ends[set] = set ? UINT64_MAX : sample->problem.start;
			for (uint32_t last = some | newest; last; last &= last - 1)
				ends[set] = min_u64(ends[set], extend(sample, __builtin_ctz(last),
								      ends[set ^ lowest_bit(last)]));
			if (some == loose)
				break;
		}
		if (placed == kept)
			break;
	}

	uint64_t size = finish(sample, ends[all]);

	free(ends);
	return size;
}

static void small_structs_match_brute_force(void **state)
{
	struct sample *sample = *state;

	for (size_t round = 0; round < 2400; round++) {
		generate(sample, round % 8, round % 3 ? ANYTHING : WITH_BIT_FIELDS);
		solve(sample);

		struct brute_force brute = brute_force(sample);

		assert_true(sample->proven);
		assert_int_equal(sample->size, brute.least_size);
		assert_int_equal(sample->moves, brute.fewest_moves);
	}
}

static void any_given_order_is_matched_with_fewest_moves(void **state)
{
	struct sample *sample = *state;

	for (size_t round = 0; round < 600; round++) {
		generate(sample, 4 + round % 4, ANYTHING);
		for (size_t i = 0; i < sample->problem.count; i++) {
			size_t other = i < movable(sample) ? below(sample, i + 1) : i;

			sample->order[i] = sample->order[other];
			sample->order[other] = i;
		}
		minimize_moves(sample);
		assert_int_equal(sample->moves, brute_force(sample).fewest_moves);
	}
}

static void sizes_match_a_walk_over_subsets(void **state)
{
	struct sample *sample = *state;

	for (size_t round = 0; round < 200; round++) {
		generate(sample, 9 + round % (round < 50 ? MOST_FOR_SUBSETS - 8 : 6),
			 round % 3 ? ANYTHING : WITH_BIT_FIELDS);
		solve(sample);
		assert_true(sample->proven || movable(sample) > 16);
		if (sample->proven)
			assert_int_equal(sample->size, least_size_keeping(sample, 0));
	}
}

static void no_smaller_set_of_moves_reaches_the_size(void **state)
{
	struct sample *sample = *state;

	for (size_t round = 0; round < 160; round++) {
		generate(sample, 9 + round % 4, round % 3 ? ANYTHING : WITH_BIT_FIELDS);
		solve(sample);
		for (uint32_t kept = 0; kept < 1U << movable(sample); kept++)
			if (movable(sample) - __builtin_popcount(kept) + 1 == sample->moves)
				assert_true(least_size_keeping(sample, kept) > sample->size);
	}
}

static void solve_shapes(struct sample *sample, const struct shape *shapes, size_t count, size_t repeats)
{
	clear(sample);
	for (size_t i = 0; i < count * repeats; i++)
		add(sample, shapes[i % count]);
	solve(sample);
	assert_true(sample->proven);
}

static void cheese_moves_c_and_e_up(void **state)
{
	const struct shape cheese[] = { BYTES(52, 1), SCALAR(1), SCALAR(4), SCALAR(1), SCALAR(4), SCALAR(2) };
	const uint32_t order[] = { 0, 1, 3, 5, 2, 4 };
	const bool moved[] = { false, false, false, true, false, true };
	struct sample *sample = *state;

	solve_shapes(sample, cheese, ARRAY_SIZE(cheese), 1);
	assert_int_equal(sample->size, 64 * 8);
	assert_memory_equal(sample->order, order, sizeof(order));
	assert_memory_equal(sample->moved, moved, sizeof(moved));
}

static void a_marker_stays_if_another_move_will_do(void **state)
{
	const struct shape shapes[] = { SCALAR(4), BYTES(0, 8), SCALAR(4) };
	struct sample *sample = *state;

	solve_shapes(sample, shapes, ARRAY_SIZE(shapes), 1);
	assert_int_equal(sample->size, 8 * 8);
	assert_int_equal(sample->moves, 1);
	assert_false(sample->moved[1]);
}

static void a_filler_may_be_larger_than_its_gap(void **state)
{
	const struct shape shapes[] = { BYTES(28, 64), BYTES(28, 64), BYTES(100, 4), BYTES(164, 4) };
	struct sample *sample = *state;

	solve_shapes(sample, shapes, ARRAY_SIZE(shapes), 10);
	assert_int_equal(sample->size, 10 * (28 + 28 + 100 + 164) * 8);
}

/* Each hole follows a lone int among pointers, so one move closes two holes and no move closes more. */
static void a_dozen_holes_take_six_moves(void **state)
{
	struct sample *sample = *state;
	struct shape shapes[17];

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		shapes[i] = SCALAR(i == 5 ? 4 : 8);
	solve_shapes(sample, shapes, ARRAY_SIZE(shapes), 12);
	assert_int_equal(sample->size, 12 * (16 * 8 + 4) * 8);
	assert_int_equal(sample->moves, 6);
}

/* All eight must share one word, and only one of them can stay. */
static void scattered_bit_fields_are_gathered(void **state)
{
	const struct shape shapes[] = { SCALAR(8), SCALAR(8), BIT_FIELD(4, 3), SCALAR(8), SCALAR(8) };
	struct sample *sample = *state;

	solve_shapes(sample, shapes, ARRAY_SIZE(shapes), 8);
	assert_int_equal(sample->size, (32 + 1) * 64);
	assert_int_equal(sample->moves, 7);
}

/* Moving both chars behind the short packs each round of six; a sort would move four. */
static void a_huge_regular_struct_is_not_sorted(void **state)
{
	const struct shape shapes[] = { SCALAR(1), SCALAR(8), SCALAR(2), SCALAR(4), SCALAR(1), SCALAR(8) };
	const size_t rounds = MOST_MEMBERS / ARRAY_SIZE(shapes);
	struct sample *sample = *state;

	solve_shapes(sample, shapes, ARRAY_SIZE(shapes), rounds);
	assert_int_equal(sample->size, rounds * 24 * 8);
	assert_in_range(sample->moves, 1, 2 * rounds + rounds / 10);
}

static void large_random_structs_get_valid_orders(void **state)
{
	const size_t counts[] = { 25, 40, 70, 150, 400, 2000, MOST_MEMBERS };
	struct sample *sample = *state;

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		generate(sample, counts[i], PLAIN);
		solve(sample);
		assert_true(sample->proven);
		assert_in_range(sample->moves, 0, counts[i] / 3);
		generate(sample, counts[i], WITH_BIT_FIELDS);
		solve(sample);
		assert_in_range(sample->moves, 0, 2 * counts[i] / 3);
		/* More of the huge members would overflow the sum of sizes. */
		generate(sample, min_u64(counts[i], 10000), ANYTHING);
		solve(sample);
	}
}

static int create_sample(void **state)
{
	*state = calloc(1, sizeof(struct sample));
	return !*state;
}

static int free_sample(void **state)
{
	free(*state);
	return 0;
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, create_sample, free_sample)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(small_structs_match_brute_force),
		TEST(any_given_order_is_matched_with_fewest_moves),
		TEST(sizes_match_a_walk_over_subsets),
		TEST(no_smaller_set_of_moves_reaches_the_size),
		TEST(cheese_moves_c_and_e_up),
		TEST(a_marker_stays_if_another_move_will_do),
		TEST(a_filler_may_be_larger_than_its_gap),
		TEST(a_dozen_holes_take_six_moves),
		TEST(scattered_bit_fields_are_gathered),
		TEST(a_huge_regular_struct_is_not_sorted),
		TEST(large_random_structs_get_valid_orders),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
