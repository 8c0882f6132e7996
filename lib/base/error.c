#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

static const struct dwarves_error no_memory = {
	.message = "out of memory", .code = DWARVES_ERROR_NO_MEMORY, .errno_value = ENOMEM, .is_static = true
};

struct dwarves_error *error_no_memory(void)
{
	return (struct dwarves_error *)&no_memory;
}

/* Messages quote names from the input, which must neither break the line nor steer a terminal. */
static void blank_control_characters(char *text)
{
	char *to = text;

	while (*text) {
		size_t length = printable_length(text);

		if (length) {
			memmove(to, text, length);
			to += length;
			text += length;
			continue;
		}

		bool is_c1_control = *text == '\xc2' && (text[1] & 0xe0) == 0x80;

		text += is_c1_control ? 2 : 1;
		*to++ = '?';
	}
	*to = '\0';
}

struct dwarves_error *error_format(const char *format, va_list arguments)
{
	struct dwarves_error *error = malloc(sizeof(*error));
	char *message;

	if (!error || vasprintf(&message, format, arguments) < 0) {
		free(error);
		return error_no_memory();
	}
	blank_control_characters(message);
	*error = (struct dwarves_error){ .message = message, .code = DWARVES_ERROR_BAD_INPUT };
	return error;
}

struct dwarves_error *error_new(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct dwarves_error *error = error_format(format, arguments);
	va_end(arguments);
	return error;
}

struct dwarves_error *error_with_code(enum dwarves_error_code code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct dwarves_error *error = error_format(format, arguments);
	va_end(arguments);
	if (!error->is_static)
		error->code = code;
	return error;
}

void error_free(struct dwarves_error *error)
{
	if (!error || error->is_static)
		return;
	free((char *)error->message);
	free((char *)error->file);
	free(error);
}

struct dwarves_error *error_prefix(struct dwarves_error *error, const char *format, ...)
{
	va_list arguments;

	if (!error)
		return NULL;
	va_start(arguments, format);
	struct dwarves_error *context = error_format(format, arguments);
	va_end(arguments);

	struct dwarves_error *whole = error_no_memory();

	if (!context->is_static)
		whole = error_with_code(error->code, "%s: %s", context->message, error->message);
	if (!whole->is_static)
		whole->errno_value = error->errno_value;
	error_free(context);
	error_free(error);
	return whole;
}

struct dwarves_error *error_in_file(struct dwarves_error *error, const char *path)
{
	error = error_prefix(error, "%s", path);
	if (!error || error->is_static)
		return error;
	error->file = strdup(path);
	if (error->file)
		return error;
	error_free(error);
	return error_no_memory();
}

struct dwarves_error *error_from_errno(int number)
{
	char buffer[128];

	if (number == ENOMEM)
		return error_no_memory();

	struct dwarves_error *error =
		error_with_code(DWARVES_ERROR_SYSTEM, "%s", strerror_r(number, buffer, sizeof(buffer)));

	if (!error->is_static)
		error->errno_value = number;
	return error;
}
