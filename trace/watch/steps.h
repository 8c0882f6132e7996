/* Compiling the fetch programs of sites into steps. */
#pragma once

#include "watch/plan.h"

/* Append the steps of every site of @plan, whose places are known, and complete its settings. */
struct dwarves_error *watch_compile_sites(struct watch_plan *plan);
