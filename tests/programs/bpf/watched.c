/* What only pprobe --watch can show. tests/test_watch.py knows the values, and finds lines by their @marks.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

enum state {
	IDLE,
	BUSY = 7
};

struct job {
	enum state state;
	int priority : 5;
	double load;
	float shares[2];
	char name[8];
	struct {
		short low, high;
	} range;
	const char *note;
	struct job *next;
};

struct span {
	long first, last;
};

volatile long sink;
long jobs_done = 40;
__thread long own_number;

OPAQUE void consume(long value)
{
	sink = value;
}

OPAQUE enum state run_job(struct job *job)
{
	jobs_done++;
	return job->state;
}

/* At the mark, only each call's own entry has `depth`. */
OPAQUE void descend(long depth)
{
	if (depth)
		descend(depth - 1);
	consume(0);
	consume(1); /* @dead */
	sink++;
}

OPAQUE long compute(long a, long b)
{
	long quotient = a / b, mixed = ((a << 3) ^ b) - (a >> 1) * 5, larger = a > b ? a : b;
	unsigned long rest = (unsigned long)b % 7;
	struct span span = { .first = a | 1, .last = b & 6 };

	consume(0); /* @computed */
	consume(a);
	return b + sink;
}

OPAQUE void report(void)
{
	sink++;
}

static void *in_thread(void *number)
{
	own_number = (long)number;
	report();
	return NULL;
}

OPAQUE int inner(int who)
{
	return getpriority(PRIO_PROCESS, who) + 1;
}

OPAQUE int outer(int who)
{
	return inner(who) + 1;
}

OPAQUE void tick(long count)
{
	sink = count;
}

/* A page that was never read is not mapped yet, and a probe has to wait for it. */
static const char *untouched(const char *text)
{
	int file = open("/tmp/untouched", O_RDWR | O_CREAT | O_TRUNC, 0666);

	sink = write(file, text, strlen(text) + 1);
	return mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, file, 0);
}

int main(int argc, char **argv)
{
	struct job last = { .state = 3, .note = "a note that is longer than the limit" };
	struct job first = { BUSY, -3, 0.1, { 1.5f, -2 }, "a\033b", { -1, 2 }, untouched("caf\303\251\n"),
			     &last };
	pthread_t thread;

	if (argc > 1) {
		for (long count = 0; count < atol(argv[1]); count++)
			tick(count);
		return 0;
	}
	run_job(&first);
	run_job(&last);
	descend(3);
	compute(-100, 9);
	compute(64, -5);
	pthread_create(&thread, NULL, in_thread, (void *)11);
	pthread_join(thread, NULL);
	in_thread((void *)22);
	outer(0);
	return 5;
}
