/* Writing JSON objects. */
#pragma once

#include "base/out.h"

/* Open an object with its first member, "name". */
void json_open_named(struct out *out, const char *name);

/* The members of an object, each with the comma before it. */
void json_key(struct out *out, const char *key);
void json_number(struct out *out, const char *key, uint64_t value);
void json_number_or_null(struct out *out, const char *key, uint64_t value, bool is_known);
void json_boolean(struct out *out, const char *key, bool value);
void json_string(struct out *out, const char *key, const char *value);
