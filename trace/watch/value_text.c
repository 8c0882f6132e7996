#include "watch/value_text.h"

#include <inttypes.h>

#include "base/utf8.h"

void watch_reason_write(struct out *out, const struct watch_value *value)
{
	switch (value->status) {
	case WATCH_READ:
		break;
	case WATCH_FAULT:
		out_format(out, "fault at 0x%" PRIx64, value->fault_address);
		break;
	case WATCH_DIVISION_BY_ZERO:
		out_text(out, "division by zero");
		break;
	case WATCH_NO_ENTRY:
		out_text(out, "entry not seen");
		break;
	case WATCH_OPTIMIZED_OUT:
		out_text(out, "optimized out");
		break;
	case WATCH_REFUSED:
		out_printable(out,
			      value->fetch->refusal + (strncmp(value->fetch->refusal, "is ", 3) ? 0 : 3));
		break;
	}
}

static void write_literal(struct out *out, const char *text)
{
	out_char(out, '"');
	for (size_t length; *text; text += length ?: 1) {
		length = printable_length(text);
		if (*text == '"' || *text == '\\')
			out_char(out, '\\');
		if (length)
			out_bytes(out, text, length);
		else if (*text == '\n' || *text == '\t')
			out_text(out, *text == '\n' ? "\\n" : "\\t");
		else
			out_format(out, "\\%03o", (unsigned char)*text);
	}
	out_char(out, '"');
}

static void write_string(struct out *out, const struct watch_value *value, bool is_json)
{
	char text[WATCH_LONGEST_STRING + 1];

	snprintf(text, sizeof(text), "%.*s", (int)value->bytes.size, (const char *)value->bytes.data);
	if (is_json) {
		out_json_string(out, text);
		return;
	}
	write_literal(out, text);
	out_text(out, value->is_cut ? "..." : "");
}

static struct dwarves_error *write_symbol(struct out *out, uint64_t address, bool is_json,
					  struct watch_names *names)
{
	struct out text = { 0 };
	struct watch_frame frame;
	struct dwarves_error *error = watch_names_kernel_symbol(names, address, &frame);

	if (!error && frame.symbol)
		out_format(&text, frame.offset ? "%s+%#" PRIx64 : "%s", frame.symbol, frame.offset);
	else
		out_format(&text, "0x%" PRIx64, address);
	(is_json ? out_json_string : out_printable)(out, out_peek(&text));

	struct dwarves_error *later = out_finish(&text);

	if (error)
		error_free(later);
	return error ?: later;
}

static struct dwarves_error *write_number(struct out *out, struct span bytes, enum fetch_format format,
					  bool is_json, struct watch_names *names)
{
	unsigned size = min_u64(bytes.size, 8), unused_bits = (64 - 8 * size) % 64;
	uint64_t number = load_unsigned(bytes.data, size, false);

	if (format == FETCH_AS_SYMBOL)
		return write_symbol(out, number, is_json, names);
	if (format == FETCH_AS_SIGNED)
		out_format(out, "%" PRId64, (int64_t)(number << unused_bits) >> unused_bits);
	else if (format == FETCH_AS_HEX)
		out_format(out, is_json ? "\"0x%" PRIx64 "\"" : "0x%" PRIx64, number);
	else
		out_decimal(out, number, 0);
	return NULL;
}

static struct dwarves_error *write_numbers(struct out *out, const struct watch_value *value, bool is_json,
					   struct watch_names *names)
{
	const struct fetch_value *fetch = value->fetch;
	struct dwarves_error *error = NULL;

	if (!fetch->count)
		return write_number(out, value->bytes, fetch->format, is_json, names);

	struct span element = { .data = value->bytes.data, .size = value->bytes.size / fetch->count };

	out_char(out, '[');
	for (uint64_t i = 0; i < fetch->count && !error; i++, element.data += element.size) {
		if (i)
			out_text(out, is_json ? "," : ", ");
		error = write_number(out, element, fetch->format, is_json, names);
	}
	out_char(out, ']');
	return error;
}

struct dwarves_error *watch_value_write(struct out *out, const struct watch_value *value,
					const struct dwarves_value_opts *opts, struct watch_names *names)
{
	bool is_json = opts->style == DWARVES_VALUE_JSON;
	struct dwarves_value_opts with_gaps = *opts;

	if (value->is_unread && is_json) {
		out_text(out, "null");
	} else if (value->is_unread) {
		out_char(out, '<');
		watch_reason_write(out, value);
		out_char(out, '>');
	} else if (value->fetch->format == FETCH_AS_STRING) {
		write_string(out, value, is_json);
	} else if (value->fetch->format != FETCH_AS_TYPE) {
		return write_numbers(out, value, is_json, names);
	} else {
		with_gaps.missing = value->missing;
		return dwarves_value_append(value->fetch->type, value->bytes.data, value->bytes.size,
					    &with_gaps, &out->text, &out->length, &out->capacity);
	}
	return NULL;
}
