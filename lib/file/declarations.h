/* What a name means in a function. See memo.h for what an answerer is. */
#pragma once

#include "file/memo.h"

answerer declarations_of_name; /* `text`, seen from `scope` */
