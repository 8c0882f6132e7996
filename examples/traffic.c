/*
 * False sharing. One thread counts what comes in and another what goes out. They have no counter in common,
 * yet each write takes the cacheline away from the other thread.
 *
 *	cc -O2 -g -pthread -o traffic traffic.c
 *	pheat record -- ./traffic
 *	pheat sharing
 *	pheat repack --patch | patch -p1
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

struct traffic {
	atomic_long packets_in;
	atomic_long packets_out;
	atomic_long bytes_in;
	atomic_long bytes_out;
};

static struct traffic traffic;

static void *receive(void *count)
{
	for (long left = *(const long *)count; left > 0; left--) {
		traffic.packets_in++;
		traffic.bytes_in += left % 1500;
	}
	return NULL;
}

static void *transmit(void *count)
{
	for (long left = *(const long *)count; left > 0; left--) {
		traffic.packets_out++;
		traffic.bytes_out += left % 9000;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 0) : 30000000;
	pthread_t receiver, transmitter;

	if (pthread_create(&receiver, NULL, receive, &count) ||
	    pthread_create(&transmitter, NULL, transmit, &count))
		return EXIT_FAILURE;
	pthread_join(receiver, NULL);
	pthread_join(transmitter, NULL);
	printf("%ld packets, %ld bytes\n", traffic.packets_in + traffic.packets_out,
	       traffic.bytes_in + traffic.bytes_out);
	return EXIT_SUCCESS;
}
