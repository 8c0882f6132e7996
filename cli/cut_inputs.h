/*
 * Inputs are mapped, and reading a mapped page that its file no longer has raises SIGBUS, as when cp or a
 * linker writes over the file. A library cannot take that signal for itself, so the commands do.
 */
#pragma once

/* From now on, end with status 1 and a line that names the file. Any other SIGBUS stays a crash. */
void cut_inputs_watch(void);
