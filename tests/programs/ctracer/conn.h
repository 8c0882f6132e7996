/* What the C subjects of ctracer --record share. */
#pragma once

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

enum conn_state {
	CLOSED,
	OPEN,
	FAILED = -3,
};

struct list_head {
	struct list_head *next, *prev;
};

struct conn {
	int id;
	enum conn_state state;
	char buffer[300];
	long sent;
	int credit : 5;
	unsigned is_busy : 1;
	double load;
	float ratio;
	struct list_head queue;
	struct conn *next;
};

/* library.c */
long library_send(struct conn *conn, long size);
long library_send_twice(struct conn *conn, long size);
