/* The text of numbers and strings. Each place lies inside its record. */
#pragma once

#include "base/out.h"
#include "records/value.h"

/* Any value that has no members or elements. One of an unknown format is shown as its bytes. */
void out_scalar(struct out *out, const struct slot *slot, const struct record *record, bool is_hex);

/* A C string literal. */
void out_string_literal(struct out *out, const unsigned char *bytes, size_t length);
