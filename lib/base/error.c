#include "base/error.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const struct dwarves_error no_memory = { .message = "out of memory", .is_static = true };

struct dwarves_error *error_no_memory(void)
{
	return (struct dwarves_error *)&no_memory;
}

/* Messages quote names from the input, which must neither break the line nor steer a terminal. */
static void blank_control_characters(char *text)
{
	for (; *text; text++)
		if ((unsigned char)*text < ' ' || *text == '\x7f')
			*text = '?';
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
	*error = (struct dwarves_error){ .message = message };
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

struct dwarves_error *error_prefix(struct dwarves_error *error, const char *format, ...)
{
	va_list arguments;

	if (!error)
		return NULL;
	va_start(arguments, format);
	struct dwarves_error *context = error_format(format, arguments);
	va_end(arguments);

	struct dwarves_error *whole = error_new("%s: %s", context->message, error->message);

	dwarves_error_free(context);
	dwarves_error_free(error);
	return whole;
}

struct dwarves_error *error_from_errno(int number)
{
	char buffer[128];

	return error_new("%s", strerror_r(number, buffer, sizeof(buffer)));
}
