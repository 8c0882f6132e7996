/* The text of numbers and strings. Each place lies inside its record. */
#pragma once

#include "base/out.h"
#include "records/value.h"

/* Any value that has no members or elements. One of an unknown format is shown as its bytes. */
void out_scalar(struct out *out, const struct slot *slot, const struct record *record, bool is_hex);

#define REAL_TEXT_SIZE 64

/* A floating-point number, exactly as text, or rounded. Both are false if its format is not known. */
bool slot_real_text(const struct slot *slot, const struct record *record, char text[REAL_TEXT_SIZE]);
bool slot_read_real(const struct slot *slot, const struct record *record, double *out);

/* A C string literal. */
void out_string_literal(struct out *out, const unsigned char *bytes, size_t length);
