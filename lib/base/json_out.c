#include "base/json_out.h"

void json_key(struct out *out, const char *key)
{
	out_text(out, ",\"");
	out_text(out, key);
	out_text(out, "\":");
}

void json_number_or_null(struct out *out, const char *key, uint64_t value, bool is_known)
{
	json_key(out, key);
	if (is_known)
		out_decimal(out, value, 0);
	else
		out_text(out, "null");
}

void json_number(struct out *out, const char *key, uint64_t value)
{
	json_number_or_null(out, key, value, true);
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

void json_open_named(struct out *out, const char *name)
{
	out_text(out, "{\"name\":");
	out_json_string(out, name);
}
