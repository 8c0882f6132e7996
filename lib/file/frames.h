/* The question of dwarves_file_frame_rule(). */
#pragma once

#include "file/memo.h"

answerer frames_rule_at; /* the address `number` */

/* See dwarves_frame_register(). */
const struct dwarves_expression *frames_register(const struct dwarves_frame_rule *rule, unsigned number);

/* Accepts NULL. */
void frame_answers_free(struct frame_answers *answers);
