/*
 * A process that displays a trace of the whole system makes calls for each line, which make more lines. So
 * find those that our output passes through: the readers of a pipe and of their own outputs, and the terminal
 * emulator or sshd that holds the other end of a terminal.
 */
#pragma once

#include "syscall/decoder.h"

/* Add the processes that get what is written to @descriptor, as far as /proc shows them to us. */
struct dwarves_error *find_viewers(int descriptor, id_list *viewers);
