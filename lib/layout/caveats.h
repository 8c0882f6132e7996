/* The words of a plan: why there is no advice, or what to know before taking it. */
#pragma once

#include "layout/plan.h"

/* Set the refusal of @plan if its original cannot be advised on. False without memory. */
bool caveats_refuse(struct plan *plan);

/* Add the notes for a plan that has its result and steps. False without memory. */
bool caveats_add_notes(struct plan *plan);
