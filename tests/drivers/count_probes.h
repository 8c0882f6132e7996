#pragma once

#include "bpf/shared.h"

struct count_settings {
	uint32_t register_offsets[2]; /* of the first argument, and of the result */
	uint32_t is_faulty;
};

struct count_record {
	struct ring_header header;
	uint64_t cookie, value;
};
