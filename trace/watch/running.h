/* What steps must know of the running kernel. */
#pragma once

#include "base/error.h"
#include "probe/event.h"

/* Where a task_struct has its thread pointer. */
struct dwarves_error *running_thread_pointer_offset(uint64_t *out);

/* Where the made-up @address of a loaded module lies. Each of its sections was placed by itself. */
struct dwarves_error *running_module_address(const struct probe_target_info *module, uint64_t address,
					     uint64_t *out);
