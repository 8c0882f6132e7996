/* --compile: the chosen functions as C that compiles. */
#pragma once

#include "pfunct/selection.h"

void compile_functions(const struct options *options, const struct selection *selection);
