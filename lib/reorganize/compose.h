/* Packing members that the caller makes up. See dwarves_compose(). */
#pragma once

#include "dwarves.h"

struct dwarves_error *compose_integers(const unsigned *widths, size_t count, uint64_t *bit_offsets,
				       uint64_t *size);
