/*
 * Writing JSON. Each function writes one value, with the comma that it needs: a member of the open object
 * if @key is given, and otherwise an element of the open array, or a whole document.
 *
 *	json_open_object(out, NULL);			{
 *	json_open_array(out, "holes");			"holes":[
 *	json_number(out, NULL, 3);			3
 *	json_number(out, NULL, 4);			,4
 *	json_close_array(out);				]
 *	json_boolean(out, "packed", false);		,"packed":false
 *	json_close_object(out);				}
 */
#pragma once

#include "base/out.h"

/* What comes before a value that the caller writes itself. After it, the next value needs no key. */
void json_key(struct out *out, const char *key);

/* Start the next element of an array on a line of its own. */
void json_new_line(struct out *out);

void json_open_object(struct out *out, const char *key);
void json_close_object(struct out *out);
void json_open_array(struct out *out, const char *key);
void json_close_array(struct out *out);

/* Open an object without a key, and write its first member, "name". */
void json_open_named(struct out *out, const char *name);

void json_null(struct out *out, const char *key);
void json_number(struct out *out, const char *key, uint64_t value);
void json_signed(struct out *out, const char *key, int64_t value);
void json_number_or_null(struct out *out, const char *key, uint64_t value, bool is_known);
void json_boolean(struct out *out, const char *key, bool value);
/* NULL becomes null. */
void json_string(struct out *out, const char *key, const char *value);
