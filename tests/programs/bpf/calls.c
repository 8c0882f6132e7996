/*
 * Calls with known counts and values, for tests/test_bpf.py.
 *
 *	calls N		step_K(K) for K from 100 to 199; leaf() directly and by a tail call; and
 *getpriority(), each N times in the process, in a thread and in a child
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* clang-format off */
#define FIVE(each, n, a, b, c, d, e) each(n##a) each(n##b) each(n##c) each(n##d) each(n##e)
#define TEN(each, n) FIVE(each, n, 0, 1, 2, 3, 4) FIVE(each, n, 5, 6, 7, 8, 9)
#define FIFTY(each, n, a, b, c, d, e) TEN(each, n##a) TEN(each, n##b) TEN(each, n##c) TEN(each, n##d) TEN(each, n##e)
#define STEPS(each) FIFTY(each, 1, 0, 1, 2, 3, 4) FIFTY(each, 1, 5, 6, 7, 8, 9)
/* clang-format on */

/* The alignment makes many of them agree in their offset within a page. */
#define DEFINE(n)                                                                                            \
	__attribute__((aligned(128))) long step_##n(long value)                                              \
	{                                                                                                    \
		return value + n;                                                                            \
	}
#define ADDRESS(n) step_##n,

STEPS(DEFINE)

static long (*volatile steps[])(long) = { STEPS(ADDRESS) };

long leaf(long value)
{
	return 2 * value;
}

static long (*volatile call_leaf)(long) = leaf;

long jumps_to_leaf(long value)
{
	return call_leaf(value + 1);
}

static long (*volatile call_jumper)(long) = jumps_to_leaf;

static void *work(void *rounds)
{
	for (long round = 0; round < (long)rounds; round++) {
		for (long i = 0; i < 100; i++)
			steps[i](100 + i);
		call_leaf(3);
		call_jumper(10);
		getpriority(PRIO_PROCESS, 0);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	void *rounds = (void *)atol(argv[argc - 1]);
	pthread_t thread;

	pthread_create(&thread, NULL, work, rounds);
	if (fork() == 0)
		_exit(work(rounds) != NULL);
	work(rounds);
	pthread_join(thread, NULL);
	wait(NULL);
	return 7;
}
