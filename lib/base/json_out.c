#include "base/json_out.h"

/* No state is kept: strings are quoted, so the last byte tells whether a value has just ended. */
void json_key(struct out *out, const char *key)
{
	char last = out_last(out);

	if (key) {
		out_text(out, last == '{' ? "\"" : ",\"");
		out_text(out, key);
		out_text(out, "\":");
	} else if (last && last != '[' && last != ':' && last != ',' && last != '\n') {
		out_char(out, ',');
	}
}

void json_new_line(struct out *out)
{
	json_key(out, NULL);
	out_char(out, '\n');
}

void json_open_object(struct out *out, const char *key)
{
	json_key(out, key);
	out_char(out, '{');
}

void json_close_object(struct out *out)
{
	out_char(out, '}');
}

void json_open_array(struct out *out, const char *key)
{
	json_key(out, key);
	out_char(out, '[');
}

void json_close_array(struct out *out)
{
	out_char(out, ']');
}

void json_open_named(struct out *out, const char *name)
{
	json_open_object(out, NULL);
	json_string(out, "name", name);
}

void json_null(struct out *out, const char *key)
{
	json_key(out, key);
	out_text(out, "null");
}

void json_number(struct out *out, const char *key, uint64_t value)
{
	json_key(out, key);
	out_decimal(out, value, 0);
}

void json_signed(struct out *out, const char *key, int64_t value)
{
	json_key(out, key);
	if (value < 0)
		out_char(out, '-');
	out_decimal(out, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

void json_number_or_null(struct out *out, const char *key, uint64_t value, bool is_known)
{
	if (is_known)
		json_number(out, key, value);
	else
		json_null(out, key);
}

void json_boolean(struct out *out, const char *key, bool value)
{
	json_key(out, key);
	out_text(out, value ? "true" : "false");
}

void json_string(struct out *out, const char *key, const char *value)
{
	json_key(out, key);
	out_json_string(out, value);
}
