#include "process/run.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"

/* How often to look for a watched process, on a kernel that has no pidfd_open(). */
#define PROCESS_POLL_MILLISECONDS 100

struct dwarves_error *run_begin(struct run *run)
{
	static const int taken[] = { SIGINT, SIGTERM, SIGQUIT, SIGCHLD, SIGPIPE, SIGXFSZ };
	struct sigaction hangup;
	sigset_t mask;

	*run = (struct run){ .gate = -1, .process = -1 };
	sigemptyset(&mask);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		sigaddset(&mask, taken[i]);
	/* A blocked signal arrives even if it is ignored, as nohup leaves this one. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&mask, SIGHUP);
	run->signals = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
	if (run->signals < 0)
		return error_prefix(error_from_errno(errno), "cannot wait for signals");
	sigprocmask(SIG_BLOCK, &mask, &run->old_mask);
	run->has_begun = true;
	return NULL;
}

/* The gate carries a byte that releases the child, and back the errno value of a failed execve(). */
__attribute__((noreturn)) static void be_the_command(const struct run *run, int gate, const char *file,
						     char *const *argv)
{
	char go;

	/* Our commands ignore this one from their start, and that would be inherited. */
	signal(SIGXFSZ, SIG_DFL);
	sigprocmask(SIG_SETMASK, &run->old_mask, NULL);
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(125);
	execvp(file, argv);

	int number = errno;

	send(gate, &number, sizeof(number), MSG_NOSIGNAL);
	_exit(number == ENOENT ? 127 : 126);
}

struct dwarves_error *run_hold_command(struct run *run, char *const *argv)
{
	return run_hold_program(run, argv[0], argv);
}

struct dwarves_error *run_hold_program(struct run *run, const char *file, char *const *argv)
{
	int gate[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return error_prefix(error_from_errno(errno), "cannot start %s", argv[0]);

	/* While SIGCHLD is ignored, the kernel throws exit statuses away. */
	sighandler_t old_handler = signal(SIGCHLD, SIG_DFL);
	pid_t pid = fork();
	int number = errno;

	if (pid == 0) {
		signal(SIGCHLD, old_handler);
		close(gate[0]);
		be_the_command(run, gate[1], file, argv);
	}
	close(gate[1]);
	if (pid < 0) {
		close(gate[0]);
		return error_prefix(error_from_errno(number), "cannot start %s", argv[0]);
	}
	run->pid = pid;
	run->is_command = true;
	run->gate = gate[0];
	run->program = argv[0];
	return NULL;
}

static bool process_exists(pid_t pid)
{
	return pid > 0 && (kill(pid, 0) == 0 || errno != ESRCH);
}

struct dwarves_error *run_watch_process(struct run *run, pid_t pid)
{
	if (!process_exists(pid))
		return error_with_code(DWARVES_ERROR_NOT_FOUND, "there is no process %d", pid);
	run->pid = pid;
	run->process = (int)syscall(SYS_pidfd_open, pid, 0);
	return NULL;
}

static void reap(struct run *run, int flags)
{
	int status;

	if (run->has_ended || TEMP_FAILURE_RETRY(waitpid(run->pid, &status, flags)) != run->pid)
		return;
	run->has_ended = true;
	run->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

struct dwarves_error *run_release(struct run *run)
{
	int number = 0;

	if (!run->is_command || run->gate < 0)
		return NULL;

	/* A child that was killed while it waited takes no byte, and is reaped like any other. */
	bool has_failed = send(run->gate, "", 1, MSG_NOSIGNAL) == 1 &&
			  TEMP_FAILURE_RETRY(read(run->gate, &number, sizeof(number))) == sizeof(number);

	close(run->gate);
	run->gate = -1;
	if (!has_failed)
		return NULL;
	reap(run, 0);
	return error_prefix(error_from_errno(number), "cannot run %s", run->program);
}

/* The next signal that asks us to stop, or 0. */
static int take_signal(struct run *run, bool *is_from_terminal)
{
	struct signalfd_siginfo info;

	while (read(run->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD || info.ssi_signo == SIGPIPE || info.ssi_signo == SIGXFSZ)
			continue;
		*is_from_terminal = info.ssi_code == SI_KERNEL;
		return (int)info.ssi_signo;
	}
	return 0;
}

static void notice_signal(struct run *run)
{
	bool is_from_terminal;

	run->stop_signal = take_signal(run, &is_from_terminal);
	if (!run->stop_signal || !run->is_command || run->has_ended)
		return;

	/* A hangup goes to the session's leader alone, and the terminal's keys to our process group. */
	bool has_reached_it =
		is_from_terminal && run->stop_signal != SIGHUP && getpgid(run->pid) == getpgrp();

	if (!has_reached_it)
		kill(run->pid, run->stop_signal);
}

bool run_wait(struct run *run, int descriptor, int milliseconds)
{
	struct pollfd sources[] = { { .fd = run->process, .events = POLLIN },
				    { .fd = run->signals, .events = POLLIN },
				    { .fd = descriptor, .events = POLLIN } };
	bool must_look = run->pid && !run->is_command && run->process < 0;

	if (run->stop_signal || run->has_ended)
		return false;
	if (must_look && (milliseconds < 0 || milliseconds > PROCESS_POLL_MILLISECONDS))
		milliseconds = PROCESS_POLL_MILLISECONDS;
	poll(sources, ARRAY_SIZE(sources), milliseconds);
	if (sources[1].revents) {
		notice_signal(run);
		if (run->is_command)
			reap(run, WNOHANG);
	}
	if (sources[0].revents || (must_look && !process_exists(run->pid)))
		run->has_ended = true;
	return !run->stop_signal && !run->has_ended;
}

static void await_command(struct run *run)
{
	struct pollfd source = { .fd = run->signals, .events = POLLIN };
	bool is_from_terminal;

	reap(run, WNOHANG);
	if (!run->has_ended && !run->stop_signal)
		kill(run->pid, SIGTERM);
	/* A command that is stopped would never see the signal. */
	if (!run->has_ended)
		kill(run->pid, SIGCONT);
	while (!run->has_ended && process_exists(run->pid)) {
		poll(&source, 1, -1);
		if (take_signal(run, &is_from_terminal))
			kill(run->pid, SIGKILL);
		reap(run, WNOHANG);
	}
}

int run_finish(struct run *run)
{
	bool is_from_terminal;

	if (!run->has_begun)
		return 0;
	if (run->gate >= 0) {
		close(run->gate);
		if (!run->has_ended)
			kill(run->pid, SIGKILL);
		reap(run, 0);
		run->status = 0;
	} else if (run->is_command) {
		await_command(run);
	}
	while (take_signal(run, &is_from_terminal))
		continue;
	if (run->process >= 0)
		close(run->process);
	close(run->signals);
	sigprocmask(SIG_SETMASK, &run->old_mask, NULL);
	run->has_begun = false;
	return run->status;
}
