#include "records/render.h"

#include "base/utf8.h"
#include "records/scalars.h"

struct rendering {
	struct out *out;
	struct record record;
	const struct dwarves_value_opts *opts;
	bool is_first; /* nothing has been printed yet inside the innermost open bracket */
};

/* What is not a name, a string, or made of parts. */
static void out_plain(const struct rendering *rendering, const struct dwarves_value *value)
{
	struct slot slot = slot_of_value(value);

	out_scalar(rendering->out, &slot, &rendering->record, rendering->opts->flags & DWARVES_VALUE_HEX);
}

static bool is_true_or_false(const struct dwarves_value *value)
{
	return value->kind == DWARVES_VALUE_BOOLEAN && value->low <= 1 && !value->high;
}

/* ---- On one line ---- */

static void line_enter(struct rendering *rendering, const struct dwarves_value *value, const char *text)
{
	struct out *out = rendering->out;

	if (!rendering->is_first)
		out_text(out, ", ");
	if (value->name) {
		out_printable(out, value->name);
		out_text(out, ": ");
	}
	if (text || value->enumerator)
		out_printable(out, text ?: value->enumerator);
	else if (value_has_parts(value))
		out_char(out, value->kind == DWARVES_VALUE_ARRAY ? '[' : '{');
	else if (value->kind == DWARVES_VALUE_MISSING)
		out_char(out, '?');
	else if (value->kind == DWARVES_VALUE_TEXT)
		out_string_literal(out, value->bytes, value->length);
	else if (is_true_or_false(value))
		out_text(out, value->low ? "true" : "false");
	else
		out_plain(rendering, value);
}

static void close_bracket(struct rendering *rendering, const struct dwarves_value *value)
{
	out_char(rendering->out, value->kind == DWARVES_VALUE_ARRAY ? ']' : '}');
}

/* ---- As a C initializer ---- */

/* An array takes a line for each element if those are, or hold, aggregates. */
static bool has_line_for_each_part(const struct dwarves_value *value)
{
	return value && type_element(value->type)->layout;
}

static void initializer_end_part(struct rendering *rendering, const struct dwarves_value *value)
{
	if (has_line_for_each_part(value->parent))
		out_char(rendering->out, ',');
}

static void initializer_enter(struct rendering *rendering, const struct dwarves_value *value,
			      const char *text)
{
	struct out *out = rendering->out;
	bool is_unplaced = member_is_unplaced(value->member) && !text;

	if (has_line_for_each_part(value->parent)) {
		out_char(out, '\n');
		out_repeat(out, '\t', value->depth);
	} else if (value->parent) {
		out_text(out, rendering->is_first ? " " : ", ");
	}
	if (value->name) {
		out_text(out, is_unplaced ? "/* " : ".");
		out_name(out, value->name);
		out_text(out, is_unplaced ? ": its place or size is not known */" : " = ");
	}
	if (is_unplaced)
		return;
	if (value_has_parts(value) && !text) {
		out_char(out, '{');
		return;
	}
	if (text || value->enumerator)
		out_name(out, text ?: value->enumerator);
	else if (value->kind == DWARVES_VALUE_MISSING)
		out_char(out, '?');
	else if (value->kind == DWARVES_VALUE_TEXT)
		out_string_literal(out, value->bytes, value->length);
	else
		out_plain(rendering, value);
	initializer_end_part(rendering, value);
}

static void initializer_leave(struct rendering *rendering, const struct dwarves_value *value)
{
	bool is_empty_array = value->kind == DWARVES_VALUE_ARRAY && rendering->is_first;

	if (has_line_for_each_part(value) && !is_empty_array) {
		out_char(rendering->out, '\n');
		out_repeat(rendering->out, '\t', value->depth);
	} else {
		out_char(rendering->out, ' ');
	}
	out_char(rendering->out, '}');
	initializer_end_part(rendering, value);
}

/* ---- As JSON ---- */

/* Unlike out_json_string(), this takes NULs, and reads nothing past @length. */
static void out_json_text(struct out *out, const unsigned char *bytes, uint64_t length)
{
	out_char(out, '"');
	for (uint64_t at = 0, step; at < length; at += step ?: 1) {
		char character[5] = { 0 };

		memcpy(character, bytes + at, min_u64(length - at, 4));
		step = printable_length(character);
		if (bytes[at] == '"' || bytes[at] == '\\')
			out_char(out, '\\');
		if (step)
			out_bytes(out, character, step);
		else
			out_format(out, "\\u%04x", bytes[at] < 0x80 ? bytes[at] : 0xfffd);
	}
	out_char(out, '"');
}

/* JSON has no word for what is not finite, and no hexadecimal, in which the widest formats are printed. */
static void out_json_real(const struct rendering *rendering, const struct slot *slot)
{
	char text[REAL_TEXT_SIZE] = "";

	slot_real_text(slot, &rendering->record, text);
	out_format(rendering->out, strpbrk(text, "nx") ? "\"%s\"" : "%s", text);
}

static void out_json_scalar(const struct rendering *rendering, const struct dwarves_value *value)
{
	struct slot slot = slot_of_value(value), real = slot_half(&slot, 0), imaginary = slot_half(&slot, 1);
	struct out *out = rendering->out;

	if (value->kind == DWARVES_VALUE_FLOAT) {
		out_json_real(rendering, &slot);
	} else if (value->kind == DWARVES_VALUE_COMPLEX) {
		out_char(out, '[');
		out_json_real(rendering, &real);
		out_char(out, ',');
		out_json_real(rendering, &imaginary);
		out_char(out, ']');
	} else if (value->kind == DWARVES_VALUE_POINTER && !value->low) {
		out_text(out, "\"0x0\"");
	} else if (value->kind == DWARVES_VALUE_POINTER || value->kind == DWARVES_VALUE_BYTES) {
		out_char(out, '"');
		out_scalar(out, &slot, &rendering->record, false);
		out_char(out, '"');
	} else {
		out_scalar(out, &slot, &rendering->record, false);
	}
}

static void json_enter(struct rendering *rendering, const struct dwarves_value *value, const char *text)
{
	struct out *out = rendering->out;

	if (!rendering->is_first)
		out_char(out, ',');
	if (value->name) {
		out_json_string(out, value->name);
		out_char(out, ':');
	}
	if (text || value->enumerator)
		out_json_string(out, text ?: value->enumerator);
	else if (value_has_parts(value))
		out_char(out, value->kind == DWARVES_VALUE_ARRAY ? '[' : '{');
	else if (value->kind == DWARVES_VALUE_MISSING)
		out_text(out, "null");
	else if (value->kind == DWARVES_VALUE_TEXT)
		out_json_text(out, value->bytes, value->length);
	else if (is_true_or_false(value))
		out_text(out, value->low ? "true" : "false");
	else
		out_json_scalar(rendering, value);
}

/* ---- All three ---- */

static const struct style {
	/* @text, unless NULL, stands for the value with all its parts. */
	void (*enter)(struct rendering *rendering, const struct dwarves_value *value, const char *text);
	void (*leave)(struct rendering *rendering, const struct dwarves_value *value);
} styles[] = {
	[DWARVES_VALUE_ONE_LINE] = { .enter = line_enter, .leave = close_bracket },
	[DWARVES_VALUE_INITIALIZER] = { .enter = initializer_enter, .leave = initializer_leave },
	[DWARVES_VALUE_JSON] = { .enter = json_enter, .leave = close_bracket },
};

static enum dwarves_value_step enter(void *context, const struct dwarves_value *value)
{
	struct rendering *rendering = context;
	const struct dwarves_value_opts *opts = rendering->opts;
	const char *text = NULL;

	if (opts->show && !opts->show(opts->context, value, &text))
		return DWARVES_VALUE_PASS_OVER;
	styles[opts->style].enter(rendering, value, text);
	rendering->is_first = value_has_parts(value) && !text;
	return text ? DWARVES_VALUE_PASS_OVER : DWARVES_VALUE_GO_ON;
}

static void leave(void *context, const struct dwarves_value *value)
{
	struct rendering *rendering = context;

	styles[rendering->opts->style].leave(rendering, value);
	rendering->is_first = false;
}

void render_value(struct printer *printer, const struct dwarves_type *type, struct record record,
		  const struct dwarves_value_opts *opts)
{
	struct rendering rendering = {
		.out = &printer->out, .record = record, .opts = opts, .is_first = true
	};
	struct walk walk = { .printer = printer,
			     .record = record,
			     .missing = opts->missing,
			     .flags = opts->flags,
			     .enter = enter,
			     .leave = leave,
			     .context = &rendering };

	walk_value(&walk, type);
}
