/* Reading no more of the files than the options need. */
#pragma once

#include "pfunct/options.h"

/* @parts is enum dwarves_load_part. Complains of the model's problems. Free it before @options. */
struct dwarves_model *load_model(struct options *options, unsigned parts);
