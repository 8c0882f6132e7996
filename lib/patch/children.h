/*
 * Running tasks in child processes.
 *
 * libclang aborts when memory runs out, prints to standard error, installs signal handlers, and now and then
 * crashes on odd code. None of that may reach a program that uses this library.
 */
#pragma once

#include "base/out.h"

struct child_tasks {
	size_t count;
	size_t jobs;
	/* In a process of its own, which has a copy of the caller's memory and stack. */
	void (*work)(void *context, size_t index, struct out *answer);
	/* In the caller, as each task ends. @answer is NULL if it crashed. */
	void (*receive)(void *context, size_t index, const char *answer, size_t size);
	void *context;
};

struct dwarves_error *children_run(const struct child_tasks *tasks);

/* For a task: end it, and make children_run() fail for lack of memory. */
_Noreturn void child_out_of_memory(void);
