/* Telling the user of the types that could not be read. */
#pragma once

#include "model/model.h"

/* Turn model->lost into problems, one for each file and cause. False when memory runs out. */
bool lost_types_report(struct dwarves_model *model);
