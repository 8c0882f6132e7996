/* Colour on a terminal. Only the eight basic colours are used, so that the user's theme decides the shades.
 */
#pragma once

#include "print/printer.h"

#define COLOR_NONE "\033[0m"
#define COLOR_HOLE "\033[1;31m"
#define COLOR_PADDING "\033[33m" /* also what is unused inside a member */
#define COLOR_CACHELINE "\033[36m"
#define COLOR_SAVING "\033[1;32m"

/* Escapes count in out_position(), so they do not belong on a line whose columns are still to be aligned. */
static inline void color_set(struct printer *printer, const char *color)
{
	if (printer_wants(printer, DWARVES_PRINT_COLOR))
		out_text(&printer->out, color);
}
