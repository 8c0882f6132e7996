/*
 * busy MILLISECONDS: spend that much CPU time in walk(), under outer() and main(). A thread and a child do
 * the same. With 0, the program says "ready", and starts them after a line on its standard input.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct node {
	long cold;
	struct node *next;
};

static struct node ring = { .next = &ring };
static long milliseconds;

__attribute__((noinline)) static struct node *walk(struct node *node)
{
	for (int i = 0; i < 100000; i++)
		node = *(struct node *volatile *)&node->next;
	return node;
}

static long milliseconds_used(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

__attribute__((noinline)) static void outer(void)
{
	struct node *volatile node = &ring;

	for (long end = milliseconds_used() + milliseconds; milliseconds_used() < end;)
		node = walk(node);
}

static void *run_named(void *name)
{
	prctl(PR_SET_NAME, name);
	outer();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	if (!milliseconds) {
		puts("ready");
		fflush(stdout);
		getchar();
		milliseconds = 60;
	}
	if (fork() == 0) {
		run_named("child");
		_exit(0);
	}
	wait(NULL);
	pthread_create(&thread, NULL, run_named, "thread");
	pthread_join(thread, NULL);
	outer();
	return 0;
}
