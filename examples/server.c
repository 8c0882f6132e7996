/*
 * The server of docs/tutorial.md. Each line of its input is a request: the number of a session. After every
 * thousand requests, it closes the sessions that have been idle for too long.
 *
 *	cc -O2 -g -o server server.c
 *	seq 1000000 | ./server
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_SESSIONS 50000
#define REQUESTS_PER_SWEEP 1000

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): finding that is the lesson */
struct session {
	bool is_open;
	uint64_t id;
	char peer[46];
	uint32_t requests;
	uint64_t last_seen;
	char user[64];
	bool is_admin;
	uint64_t opened;
	uint32_t timeout;
};

static struct session sessions[MOST_SESSIONS];
static struct session *used[MOST_SESSIONS];
static size_t used_count;

static void serve(uint64_t id, uint64_t now)
{
	struct session *session = &sessions[id * 7919 % MOST_SESSIONS];

	if (!session->opened)
		used[used_count++] = session;
	if (!session->is_open || session->id != id)
		*session = (struct session){ .is_open = true, .id = id, .opened = now, .timeout = 45000 };
	session->requests++;
	session->last_seen = now;
}

static unsigned close_idle(uint64_t now)
{
	unsigned closed = 0;

	for (size_t i = 0; i < used_count; i++) {
		struct session *session = used[i];

		if (session->is_open && session->last_seen + session->timeout < now) {
			session->is_open = false;
			closed++;
		}
	}
	return closed;
}

int main(void)
{
	uint64_t now = 0, closed = 0;
	char line[32];

	while (fgets(line, sizeof(line), stdin)) {
		serve(strtoull(line, NULL, 10), ++now);
		if (now % REQUESTS_PER_SWEEP == 0)
			closed += close_idle(now);
	}
	printf("%" PRIu64 " requests, %" PRIu64 " sessions closed\n", now, closed);
	return EXIT_SUCCESS;
}
