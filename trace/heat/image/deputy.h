/*
 * A stand-in for an image on another thread. It shares what its principal has read, and has types of its own,
 * so that nothing needs a lock. The principal must not change while a deputy works.
 */
#pragma once

#include "heat/image/image.h"

/* False when out of memory. Close it either way. */
bool deputy_open(struct image *deputy, struct image *principal);

/* Pass on what it has asked for, what it has to remark, and whether memory ran out. */
void deputy_report(struct image *deputy);

/* After the principal's image_load_wanted(). */
void deputy_catch_up(struct image *deputy);

void deputy_close(struct image *deputy);
