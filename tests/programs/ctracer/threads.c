/* THREADS threads, each of which sends COUNT times on a connection of its own. With a third argument, it
 * aborts. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "conn.h"

static long count;

APART long conn_send(struct conn *conn, long size)
{
	return conn->sent += size;
}

static void *work(void *id)
{
	struct conn conn = { .id = (int)(long)id };

	for (long i = 0; i < count; i++)
		conn_send(&conn, conn.id);
	return (void *)conn.sent;
}

int main(int argc, char **argv)
{
	pthread_t threads[16];
	long thread_count = atol(argv[1]), sum = 0;

	count = atol(argv[2]);
	for (long i = 0; i < thread_count; i++)
		pthread_create(&threads[i], NULL, work, (void *)(i + 1));
	for (long i = 0; i < thread_count; i++) {
		void *sent;

		pthread_join(threads[i], &sent);
		sum += (long)sent;
	}
	if (argc > 3)
		abort();
	printf("%ld\n", sum);
	return 0;
}
