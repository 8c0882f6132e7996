/* Which instructions a kernel lets us probe, from the tables that it consults itself. */
#pragma once

#include "probe/target.h"

/* Why a kprobe at @address would be refused or do harm, or NULL. */
const char *kernel_text_objection(struct probe_target *target, uint64_t address);

/* Where the instruction at @address jumps once its static key is flipped; 0 if it is no jump label. */
uint64_t kernel_jump_label(struct probe_target *target, uint64_t address);

/* Accepts NULL. */
void kernel_tables_free(struct kernel_tables *tables);
