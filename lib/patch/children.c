#include "patch/children.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	MOST_CHILDREN = 256,
	BLOCK_SIZE = 64 << 10,
	ANSWER_DESCRIPTOR = 3,
};

/* An answer ends with its status. That of the process would be lost if the caller ignores SIGCHLD. */
static const char whole[8] = "whole", no_memory[8] = "memory";

struct child {
	pid_t id;
	size_t index;
	struct out answer;
};

static void send(const char *bytes, size_t size)
{
	while (size) {
		ssize_t sent = write(ANSWER_DESCRIPTOR, bytes, size);

		if (sent < 0 && errno != EINTR)
			_exit(EXIT_FAILURE);
		bytes += sent < 0 ? 0 : sent;
		size -= sent < 0 ? 0 : sent;
	}
}

void child_out_of_memory(void)
{
	send(no_memory, sizeof(no_memory));
	_exit(EXIT_FAILURE);
}

static void end_by_signal(int number)
{
	(void)number;
	/* NOLINTNEXTLINE(bugprone-signal-handler): reading errno is safe */
	if (errno == ENOMEM)
		child_out_of_memory();
	_exit(EXIT_FAILURE);
}

static _Noreturn void be_child(const struct child_tasks *tasks, size_t index, int descriptor)
{
	static const int fatal_signals[] = { SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP };
	struct out answer = { 0 };

	dup2(descriptor, ANSWER_DESCRIPTOR);

	int nowhere = open("/dev/null", O_RDWR);

	for (int i = 0; i < ANSWER_DESCRIPTOR; i++)
		dup2(nowhere, i);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		signal(fatal_signals[i], end_by_signal);
	tasks->work(tasks->context, index, &answer);
	if (answer.failure)
		child_out_of_memory();
	send(answer.text, answer.length);
	send(whole, sizeof(whole));
	_exit(EXIT_SUCCESS);
}

static struct dwarves_error *start(const struct child_tasks *tasks, size_t index, struct child *child,
				   struct pollfd *watch)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_prefix(error_from_errno(errno), "cannot start a process");
	*child = (struct child){ .id = fork(), .index = index };
	if (!child->id) {
		close(ends[0]);
		be_child(tasks, index, ends[1]);
	}

	struct dwarves_error *error =
		child->id < 0 ? error_prefix(error_from_errno(errno), "cannot start a process") : NULL;

	close(ends[1]);
	if (error)
		close(ends[0]);
	*watch = (struct pollfd){ .fd = ends[0], .events = POLLIN };
	return error;
}

/* False at the end of the answer. */
static bool listen_to(struct child *child, int descriptor)
{
	char *room = out_make_room(&child->answer, BLOCK_SIZE);
	ssize_t size = room ? read(descriptor, room, BLOCK_SIZE) : 0;

	child->answer.length += size < 0 ? 0 : size;
	return size > 0 || (size < 0 && errno == EINTR);
}

static bool ends_with(const struct out *answer, const char status[sizeof(whole)])
{
	return answer->length >= sizeof(whole) &&
	       memcmp(answer->text + answer->length - sizeof(whole), status, sizeof(whole)) == 0;
}

static struct dwarves_error *hand_over(const struct child_tasks *tasks, const struct child *child)
{
	const struct out *answer = &child->answer;

	if (answer->failure || ends_with(answer, no_memory))
		return error_no_memory();
	if (ends_with(answer, whole))
		tasks->receive(tasks->context, child->index, answer->text, answer->length - sizeof(whole));
	else
		tasks->receive(tasks->context, child->index, NULL, 0);
	return NULL;
}

static void reap(struct child *child, int descriptor, bool is_running)
{
	if (is_running)
		kill(child->id, SIGKILL);
	close(descriptor);
	while (waitpid(child->id, NULL, 0) < 0 && errno == EINTR)
		;
	out_discard(&child->answer);
}

struct dwarves_error *children_run(const struct child_tasks *tasks)
{
	struct child children[MOST_CHILDREN] = { 0 };
	struct pollfd watches[MOST_CHILDREN] = { 0 };
	struct dwarves_error *error = NULL;
	size_t running = 0, started = 0, jobs = min_u64(max_u64(tasks->jobs, 1), MOST_CHILDREN);

	while (!error && (running || started < tasks->count)) {
		if (running < jobs && started < tasks->count) {
			error = start(tasks, started++, &children[running], &watches[running]);
			running += !error;
			continue;
		}
		if (poll(watches, running, -1) < 0) {
			error = errno == EINTR ? NULL : error_from_errno(errno);
			continue;
		}
		for (size_t i = running; i-- && !error;) {
			if (!watches[i].revents || listen_to(&children[i], watches[i].fd))
				continue;
			error = hand_over(tasks, &children[i]);
			reap(&children[i], watches[i].fd, children[i].answer.failure);
			children[i] = children[--running];
			watches[i] = watches[running];
		}
	}
	while (running--)
		reap(&children[running], watches[running].fd, true);
	return error;
}
