/* Each way in which an optimized function is entered and left, with known counts and values. */
#include <execinfo.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "conn.h"

static jmp_buf escape;
static struct conn untouched[100];

APART void conn_open(struct conn *conn, int id)
{
	static struct list_head nodes[2];

	conn->id = id;
	conn->state = OPEN;
	conn->credit = -7;
	conn->load = 0.1;
	conn->ratio = 2.5F;
	nodes[0] = (struct list_head){ .next = &nodes[1], .prev = &conn->queue };
	nodes[1] = (struct list_head){ .next = &conn->queue, .prev = &nodes[0] };
	conn->queue = (struct list_head){ .next = &nodes[0], .prev = &nodes[1] };
}

APART long conn_send(struct conn *conn, long size)
{
	return conn->sent += size;
}

APART int conn_peek(const struct conn *conn)
{
	return conn ? -conn->id : 0;
}

APART long conn_forward(long size, struct conn *conn)
{
	return conn_send(conn, size + 1);
}

APART long add_to(long *counter, long size)
{
	return *counter += size;
}

APART long conn_through_helper(struct conn *conn)
{
	return add_to(&conn->sent, 1000);
}

APART long conn_dispatch(struct conn *conn, long (*method)(struct conn *, long))
{
	return method(conn, 5);
}

APART size_t conn_through_libc(struct conn *conn)
{
	return strlen(conn->buffer);
}

APART long conn_maybe(struct conn *conn, long size)
{
	return size ? conn_send(conn, size) : -1;
}

APART int conn_switch(struct conn *conn, int what)
{
	switch (what) {
	case 0:
		return conn->id;
	case 1:
		return conn->credit;
	case 2:
		return conn->id * 3;
	case 3:
		return conn->state;
	case 4:
		return conn->id << 4;
	case 5:
		return conn->buffer[1];
	default:
		return -1;
	}
}

/* With -Os, the loop jumps to the function's first instruction. */
APART int conn_last(struct conn *conn)
{
	while (conn->next)
		conn = conn->next;
	return conn->id;
}

APART int conn_depth(struct conn *conn, int depth)
{
	volatile int below = depth ? conn_depth(conn, depth - 1) : 0;

	return below + 1;
}

APART long conn_on_stack(long a, long b, long c, long d, long e, long f, struct conn *conn)
{
	return a + b + c + d + e + f + conn->id;
}

APART void conn_fail(struct conn *conn)
{
	conn->state = FAILED;
	longjmp(escape, 1);
}

APART int conn_frames(struct conn *conn)
{
	void *frames[32];

	return backtrace(frames, 32) * conn->id;
}

APART void conn_free(struct conn *conn)
{
	conn->state = CLOSED;
}

int main(void)
{
	struct conn conn = { .buffer = "42" }, last = { .id = 9 }, middle = { .id = 8, .next = &last };
	long sum = 0;

	conn_open(&conn, 1);
	for (int i = 1; i <= 10; i++)
		sum += conn_send(&conn, i);
	sum += conn_peek(&conn);
	sum += conn_peek(NULL);
	sum += conn_peek(&untouched[50]);
	sum += conn_forward(44, &conn);
	sum += conn_through_helper(&conn);
	sum += conn_dispatch(&conn, conn_send);
	sum += (long)conn_through_libc(&conn);
	sum += conn_maybe(&conn, 0);
	sum += conn_maybe(&conn, 2);
	for (int i = 0; i < 7; i++)
		sum += conn_switch(&conn, i);
	conn.next = &middle;
	sum += conn_last(&conn);
	sum += conn_depth(&conn, 99);
	sum += conn_on_stack(1, 2, 3, 4, 5, 6, &conn);
	printf("%ld %d\n", sum, conn_frames(&conn));
	if (!setjmp(escape))
		conn_fail(&conn);
	conn_free(&conn);
	conn_open(&conn, 2);
	fflush(stdout);
	if (fork() == 0)
		_exit(conn_peek(&conn) != -2);
	wait(NULL);
	return 3;
}
