/* Growable arrays. A zeroed vector is empty. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#define VECTOR(type)                                                                                         \
	struct {                                                                                             \
		type *items;                                                                                 \
		size_t count, capacity;                                                                      \
	}

/* Make room for @wanted items in all. False when out of memory, with the vector unchanged. */
#define vector_reserve(vector, wanted)                                                                       \
	((wanted) <= (vector)->capacity ||                                                                   \
	 vector_grow(&(vector)->items, &(vector)->capacity, (wanted), sizeof(__typeof__(*(vector)->items))))

/* Append a value. False when out of memory. */
#define vector_push(vector, ...)                                                                             \
	(vector_reserve(vector, (vector)->count + 1) &&                                                      \
	 ((vector)->items[(vector)->count++] = (__VA_ARGS__), true))

#define vector_sort(vector, compare)                                                                         \
	((vector)->count                                                                                     \
		 ? qsort((vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items)), compare)    \
		 : (void)0)

#define vector_free(vector)                                                                                  \
	(free((void *)(vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

bool vector_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size);
