/*
 * Reading a few types of a C unit without walking all of it.
 *
 * gcc puts the types of a C file at the top of its unit, and tells where each DIE's sibling is. So nodes for
 * the top are enough, and are made in a quarter of the steps: members, bodies and inlined calls are jumped
 * over. Should a type refer to one further down after all, it is lost, and the caller reads whole units.
 */
#pragma once

#include "dwarf/units.h"

/*
 * Make those nodes for the home @view, and resolve the types whose DIEs hold one of the mentions of @chosen.
 * False on failure; but also if the unit has to be read whole, and then nothing has been done.
 */
bool mentioned_nodes_resolve(struct reader *reader, struct view *view, const struct chosen_unit *chosen);
