#include "reorganize/compose.h"

#include <stdlib.h>

#include "model/type.h"
#include "reorganize/search/order.h"

static struct shape integer_shape(unsigned width)
{
	uint64_t unit = 8;

	while (unit < width)
		unit *= 2;
	return (struct shape){ .bits = width, .align = unit, .unit = width < unit ? unit : 0 };
}

static struct dwarves_error *pack(const struct order_problem *problem, uint32_t *order, uint64_t *bit_offsets,
				  uint64_t *size)
{
	bool proven;
	struct dwarves_error *error = order_find_smallest(problem, order, &proven);
	uint64_t first_free = 0;

	if (error)
		return error;
	for (size_t i = 0; i < problem->count; i++) {
		const struct shape *shape = &problem->shapes[order[i]];

		bit_offsets[order[i]] = place_member(shape, first_free);
		first_free = bit_offsets[order[i]] + shape->bits;
	}
	*size = order_size(problem, order) / 8;
	return NULL;
}

struct dwarves_error *compose_integers(const unsigned *widths, size_t count, uint64_t *bit_offsets,
				       uint64_t *size)
{
	for (size_t i = 0; i < count; i++)
		if (!widths[i] || widths[i] > 64)
			return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
					       "member %zu is %u bits wide, and not from 1 to 64", i,
					       widths[i]);

	struct shape *shapes = calloc(count + 1, sizeof(*shapes));
	uint32_t *order = calloc(count + 1, sizeof(*order));
	struct order_problem problem = { .shapes = shapes, .count = count, .align = 8 };

	for (size_t i = 0; shapes && i < count; i++) {
		shapes[i] = integer_shape(widths[i]);
		problem.align = max_u64(problem.align, shapes[i].align);
	}

	struct dwarves_error *error =
		shapes && order ? pack(&problem, order, bit_offsets, size) : error_no_memory();

	free(shapes);
	free(order);
	return error;
}
