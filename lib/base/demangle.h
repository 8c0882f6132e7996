/* Turning C++ symbols into the names that people wrote, with the demangler of GCC's C++ runtime. */
#pragma once

#include "base/out.h"

static inline bool name_is_mangled(const char *name)
{
	return name[0] == '_' && name[1] == 'Z';
}

/*
 * Write what the first @length bytes of @name stand for to @out, which is in memory. False, with nothing
 * written, if they are no mangled name, if the result is far too long, or if we were built without the
 * runtime.
 */
bool out_demangled(struct out *out, const char *name, size_t length);
