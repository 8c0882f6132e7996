#include "base/workers.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "base/util.h"

enum {
	MOST_WORKERS = 256
};

/* AddressSanitizer's guard zones make each frame several times larger. */
#ifdef __SANITIZE_ADDRESS__
#define STACK_SIZE (128 << 20)
#else
#define STACK_SIZE (32 << 20)
#endif

unsigned workers_available(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		return CPU_COUNT(&allowed);

	long online = sysconf(_SC_NPROCESSORS_ONLN);

	return online > 0 ? online : 1;
}

struct dwarves_error *workers_run(unsigned count, void *(*work)(void *), void *context)
{
	pthread_t threads[MOST_WORKERS];
	pthread_attr_t attributes;
	unsigned started = 0;
	int failure = pthread_attr_init(&attributes);

	if (failure)
		return error_from_errno(failure);
	failure = pthread_attr_setstacksize(&attributes, STACK_SIZE);
	while (!failure && started < min_u64(max_u64(count, 1), MOST_WORKERS)) {
		failure = pthread_create(&threads[started], &attributes, work, context);
		started += !failure;
	}
	pthread_attr_destroy(&attributes);
	for (unsigned i = 0; i < started; i++)
		pthread_join(threads[i], NULL);
	return started ? NULL : error_prefix(error_from_errno(failure), "cannot start a thread");
}
