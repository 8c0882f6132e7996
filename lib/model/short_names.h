/*
 * Giving C++ types the names that people write: `std::map<std::string, int>` for one of 300 characters.
 * spelling.h does the writing.
 */
#pragma once

#include "model/spelling.h"

/*
 * A step of model_finish(): rename the types, their scopes and their methods in place, and leave what was
 * learnt in model->short_names. Types are merged and bound by now. False when memory runs out.
 */
bool short_names_apply(struct dwarves_model *model);
