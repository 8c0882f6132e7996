/* The search for the cache, against a count of bytes in each line and against all orders of small structs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "reorganize/search/locality_cost.h"

#define MOST_SHAPES 200
#define MOST_GOALS 4
#define MOST_SPANS 6
#define LINE 64

struct trial {
	struct shape shapes[MOST_SHAPES];
	struct member_rule member_rules[MOST_SHAPES];
	bool is_alignable[MOST_SHAPES];
	struct locality_span spans[MOST_GOALS][MOST_SPANS];
	struct locality_goal goals[MOST_GOALS];
	struct order_problem placing;
	struct rules rules;
	struct locality_problem problem;

	uint32_t order[MOST_SHAPES];
	bool moved[MOST_SHAPES], aligned[MOST_SHAPES];
	struct locality_layout layout;
	struct dwarves_goal_outcome outcomes[MOST_GOALS];
	uint64_t cost;
};

static uint32_t random_below(uint64_t *state, uint32_t limit)
{
	*state = *state * UINT64_C(6364136223846793005) + 1;
	return (*state >> 33) % limit;
}

static void trial_start(struct trial *trial, size_t count, uint64_t *random)
{
	static const unsigned sizes[] = { 1, 2, 4, 4, 8, 8, 8, 24, 40, 56 };

	memset(trial, 0, sizeof(*trial));
	for (uint32_t i = 0; i < count; i++) {
		uint64_t size = sizes[random_below(random, ARRAY_SIZE(sizes))];

		trial->shapes[i] = (struct shape){ .bits = 8 * size, .align = 8 * min_u64(size, 8) };
		trial->is_alignable[i] = true;
		trial->order[i] = i;
	}
	trial->placing = (struct order_problem){ .shapes = trial->shapes, .count = count, .align = 64 };
	trial->rules = (struct rules){ .problem = &trial->placing,
				       .members = trial->member_rules,
				       .line_bits = UINT64_C(8) * LINE };
	trial->problem = (struct locality_problem){ .rules = &trial->rules,
						    .goals = trial->goals,
						    .is_alignable = trial->is_alignable,
						    .object_align = UINT64_C(64) << random_below(random, 4) };
	trial->layout = (struct locality_layout){ .order = trial->order,
						  .moved = trial->moved,
						  .aligned = trial->aligned };
}

/* On @count different shapes. It uses the first word of each. */
static void add_goal(struct trial *trial, enum dwarves_goal_kind kind, size_t count, uint64_t *random)
{
	uint32_t index = trial->problem.goal_count++;
	bool is_taken[MOST_SHAPES] = { false };

	for (size_t i = 0; i < count;) {
		uint32_t shape = random_below(random, trial->placing.count);

		if (!is_taken[shape])
			trial->spans[index][i++] = (struct locality_span){
				.shape = shape, .goal = index, .bits = min_u64(trial->shapes[shape].bits, 64)
			};
		is_taken[shape] = true;
	}
	trial->goals[index] = (struct locality_goal){ .kind = kind,
						      .weight = 1 + random_below(random, 9),
						      .spans = trial->spans[index],
						      .count = count };
	trial->problem.may_grow |= kind == DWARVES_GOAL_APART;
}

static void search(struct trial *trial)
{
	assert_null(locality_search(&trial->problem, &trial->layout, trial->outcomes, &trial->cost));
}

/* The lines that @goal takes in an object at the address @start. */
static unsigned count_lines(const struct trial *trial, const struct locality_goal *goal, uint64_t start)
{
	bool is_touched[MOST_SHAPES * 2] = { false };
	uint64_t end = 0;
	unsigned lines = 0;

	for (size_t i = 0; i < trial->placing.count; i++) {
		uint32_t shape = trial->order[i];
		uint64_t offset =
			round_up(end, trial->aligned[shape] ? LINE : trial->shapes[shape].align / 8);

		end = offset + trial->shapes[shape].bits / 8;
		for (size_t j = 0; j < goal->count; j++) {
			for (uint64_t byte = 0;
			     goal->spans[j].shape == shape && byte < goal->spans[j].bits / 8; byte++) {
				lines += !is_touched[(start + offset + byte) / LINE];
				is_touched[(start + offset + byte) / LINE] = true;
			}
		}
	}
	return lines;
}

static void the_mean_is_that_over_all_places(void **state)
{
	uint64_t random = 1;
	struct trial trial;

	(void)state;
	for (int round = 0; round < 12; round++) {
		trial_start(&trial, 8, &random);
		add_goal(&trial, DWARVES_GOAL_NEAR, 4, &random);

		uint64_t step = trial.problem.object_align / 8;
		double lines = 0;

		for (uint64_t start = 0; start < LINE; start += step)
			lines += count_lines(&trial, &trial.goals[0], start);
		search(&trial);
		assert_true(trial.outcomes[0].before * LINE == lines * (double)step);
		assert_true(trial.outcomes[0].after <= trial.outcomes[0].before);
		assert_true(order_size(&trial.placing, trial.order) <= order_size(&trial.placing, NULL));
	}
}

/* All but a longest rising subsequence move. Which ones makes no difference to the cost. */
static void mark_moves(struct trial *trial)
{
	size_t lengths[MOST_SHAPES], longest = 0;

	for (size_t i = 0; i < trial->placing.count; i++) {
		lengths[i] = 1;
		for (size_t j = 0; j < i; j++)
			if (trial->order[j] < trial->order[i])
				lengths[i] = max_u64(lengths[i], lengths[j] + 1);
		longest = max_u64(longest, lengths[i]);
	}
	for (size_t i = 0; i < trial->placing.count; i++)
		trial->moved[i] = i >= longest;
}

static int64_t least_cost(struct trial *trial, struct locality_meter *meter, size_t placed)
{
	int64_t least = INT64_MAX;

	if (placed == trial->placing.count) {
		mark_moves(trial);

		struct locality_cost cost = locality_measure(meter, &trial->layout);

		return cost.violation ? least : cost.lines;
	}
	for (size_t i = placed; i < trial->placing.count; i++) {
		uint32_t first = trial->order[placed], other = trial->order[i];

		trial->order[placed] = other;
		trial->order[i] = first;
		least = (int64_t)min_u64(least, least_cost(trial, meter, placed + 1));
		trial->order[placed] = first;
		trial->order[i] = other;
	}
	return least;
}

static void small_structs_get_the_best_order(void **state)
{
	uint64_t random = 2;
	struct trial trial;

	(void)state;
	for (int round = 0; round < 30; round++) {
		struct arena arena = { 0 };
		struct locality_meter meter;

		trial_start(&trial, 7, &random);
		add_goal(&trial, DWARVES_GOAL_NEAR, 3, &random);
		add_goal(&trial, DWARVES_GOAL_NEAR, 2, &random);
		search(&trial);
		assert_true(locality_meter_start(&meter, &trial.problem, &arena));
		/* The rest is for how well the order reads. */
		assert_in_range(trial.cost - least_cost(&trial, &meter, 0), 0, MOVE_COST / 4);
		arena_free(&arena);
	}
}

static void large_structs_gather_their_hot_members(void **state)
{
	uint64_t random = 3;
	struct trial trial;

	(void)state;
	for (int round = 0; round < 2; round++) {
		size_t moves = 0;

		trial_start(&trial, MOST_SHAPES, &random);
		trial.problem.object_align = UINT64_C(8) * LINE;
		add_goal(&trial, DWARVES_GOAL_NEAR, 2, &random);
		add_goal(&trial, DWARVES_GOAL_NEAR, 4, &random);
		for (size_t goal = 0; goal < 2; goal++) {
			for (size_t i = 0; i < trial.goals[goal].count; i++) {
				struct shape *shape = &trial.shapes[trial.spans[goal][i].shape];

				shape->bits = trial.spans[goal][i].bits;
			}
		}
		search(&trial);
		for (size_t i = 0; i < MOST_SHAPES; i++)
			moves += trial.moved[i];
		assert_true(trial.outcomes[0].after == 1 && trial.outcomes[1].after == 1);
		assert_in_range(moves, 1, 6);
	}
}

static void members_that_are_apart_are_so_wherever_the_object_lies(void **state)
{
	uint64_t random = 4;
	struct trial trial;

	(void)state;
	for (int round = 0; round < 20; round++) {
		bool is_aligned = false;

		trial_start(&trial, 3 + random_below(&random, 8), &random);
		add_goal(&trial, DWARVES_GOAL_APART, 2, &random);
		add_goal(&trial, DWARVES_GOAL_APART, 2, &random);
		add_goal(&trial, DWARVES_GOAL_NEAR, 3, &random);
		search(&trial);
		for (size_t i = 0; i < trial.placing.count; i++)
			is_aligned |= trial.aligned[i] || trial.layout.is_struct_aligned;
		for (uint64_t start = 0; start < LINE; start += is_aligned ? LINE : 8) {
			assert_int_equal(count_lines(&trial, &trial.goals[0], start), 2);
			assert_int_equal(count_lines(&trial, &trial.goals[1], start), 2);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_mean_is_that_over_all_places),
		cmocka_unit_test(small_structs_get_the_best_order),
		cmocka_unit_test(large_structs_gather_their_hot_members),
		cmocka_unit_test(members_that_are_apart_are_so_wherever_the_object_lies),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
