/* The words of a plan: why there is no advice, or what to know before taking it. */
#pragma once

#include "reorganize/plan.h"

/* The note for a C++ class whose members move. The patcher, which checks that order, leaves it out. */
extern const char construction_order_note[];

/* Set the refusal of @plan if its original cannot be advised on. False without memory. */
bool caveats_refuse(struct plan *plan);

/* Add the notes for a plan that has its result and steps. False without memory. */
bool caveats_add_notes(struct plan *plan, const char *fence_hint);

/* Likewise only those that do not speak of the smallest size. */
bool caveats_add_edit_notes(struct plan *plan, const char *fence_hint);

/* Note that the unnamed type of @member could shrink to @size. False without memory. */
bool caveats_note_inner(struct plan *plan, const struct member *member, uint64_t size, const char *hint);

/* Refuse, naming the constraints that are not left out; the flag after theirs is for the fences. */
bool caveats_refuse_conflict(struct plan *plan, const struct dwarves_reorganize_opts *opts,
			     const bool *is_left_out, bool is_certain);
