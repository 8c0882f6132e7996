/*
 * How long a trace lasts: until a command that we started ends, or a process that we watch, or a signal.
 *
 *	run_begin(&run);			from here on, signals wait for us
 *	run_hold_command(&run, argv);		run.pid exists, and has not called execve() yet
 *	... attach to run.pid ...
 *	run_release(&run);
 *	while (run_wait(&run, descriptor, 100))
 *		... drain ...
 *	... detach, and drain once more ...
 *	return run_finish(&run);
 *
 * There is no signal handler, so nothing is interrupted, and the clean-up after the loop always runs.
 */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/error.h"

struct run {
	pid_t pid;	 /* of the command or the watched process; 0 if there is neither */
	int stop_signal; /* the first that told us to stop, or 0 */
	bool is_command;
	bool has_ended; /* @pid has */

	/* The rest is private. */
	bool has_begun;
	int status, signals, gate, process;
	const char *program;
	sigset_t old_mask;
};

/*
 * Call this before starting any thread. SIGINT, SIGTERM, SIGQUIT and SIGHUP now end the run. A closed pipe
 * or a limit on file sizes makes a write fail, and does not kill us.
 */
struct dwarves_error *run_begin(struct run *run);

/*
 * Fork a process for @argv, which ends with NULL and is looked up in PATH. It waits for run_release(), and
 * exits without running the command if we finish or die first.
 */
struct dwarves_error *run_hold_command(struct run *run, char *const *argv);

/* The same for a program whose @file is not its argv[0]. */
struct dwarves_error *run_hold_program(struct run *run, const char *file, char *const *argv);

/* Instead: end the run when a process ends that is not ours. It is never sent a signal. */
struct dwarves_error *run_watch_process(struct run *run, pid_t pid);

/* Let a held command go, if there is one, and wait until its execve() has succeeded or failed. */
struct dwarves_error *run_release(struct run *run);

/*
 * Sleep until @descriptor (-1 for none) is readable, something happens to the run, or @milliseconds have
 * passed (-1 for no limit). False once the run is over. A signal that was sent to us alone is passed on to
 * the command; one from the terminal has reached it already.
 */
bool run_wait(struct run *run, int descriptor, int milliseconds);

/* The same without sleeping, for long work such as attaching. */
static inline bool run_goes_on(struct run *run)
{
	return run_wait(run, -1, 0);
}

/*
 * Wait for the command, and give signals their old meaning. A command that no signal has reached is sent
 * SIGTERM, and one more signal to us kills it. Returns its exit status as a shell gives it: 128 + N after
 * signal N, 127 if it was not found, 126 if it could not be run. 0 if no command was released.
 * A zeroed run is accepted.
 */
int run_finish(struct run *run);
