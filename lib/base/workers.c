#include "base/workers.h"

#include <sched.h>
#include <sys/resource.h>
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

/* glibc's malloc reserves 64 MiB of addresses for each thread, and twice that while it aligns them. */
#define HEAP_RESERVATION (128 << 20)

struct crew {
	void *(*work)(void *);
	void *context;
	pthread_attr_t attributes;

	pthread_mutex_t lock; /* guards the rest */
	unsigned most, started;
	int failure;
	pthread_t threads[MOST_WORKERS];
};

unsigned workers_available(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		return CPU_COUNT(&allowed);

	long online = sysconf(_SC_NPROCESSORS_ONLN);

	return online > 0 ? online : 1;
}

/* How many threads of this cost fit in a quarter of what the process may have of @resource. */
static uint64_t affordable(int resource, uint64_t cost)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) == 0 ? limit.rlim_cur / 4 / cost : MOST_WORKERS;
}

static unsigned limit_count(unsigned wanted)
{
	uint64_t fitting = min_u64(affordable(RLIMIT_AS, STACK_SIZE + HEAP_RESERVATION),
				   affordable(RLIMIT_DATA, STACK_SIZE));

	return max_u64(min_u64(min_u64(wanted, MOST_WORKERS), fitting), 1);
}

void crew_grow(struct crew *crew)
{
	pthread_mutex_lock(&crew->lock);
	if (crew->started < crew->most && !crew->failure) {
		crew->failure = pthread_create(&crew->threads[crew->started], &crew->attributes, crew->work,
					       crew->context);
		crew->started += !crew->failure;
	}
	pthread_mutex_unlock(&crew->lock);
}

/* Only a running thread starts another, so when all that were counted have ended, no more can come. */
static void join_all(struct crew *crew)
{
	pthread_mutex_lock(&crew->lock);
	for (unsigned i = 0; i < crew->started; i++) {
		pthread_mutex_unlock(&crew->lock);
		pthread_join(crew->threads[i], NULL);
		pthread_mutex_lock(&crew->lock);
	}
	pthread_mutex_unlock(&crew->lock);
}

static struct dwarves_error *run_crew(struct crew *crew, unsigned first_count)
{
	int failure = pthread_attr_init(&crew->attributes);

	if (failure)
		return error_from_errno(failure);
	crew->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	crew->failure = pthread_attr_setstacksize(&crew->attributes, STACK_SIZE);
	for (unsigned i = 0; i < first_count; i++)
		crew_grow(crew);
	join_all(crew);
	pthread_attr_destroy(&crew->attributes);
	pthread_mutex_destroy(&crew->lock);
	return crew->started ? NULL : error_prefix(error_from_errno(crew->failure), "cannot start a thread");
}

struct dwarves_error *workers_run(unsigned count, void *(*work)(void *), void *context)
{
	struct crew crew = { .work = work, .context = context, .most = limit_count(count) };

	return run_crew(&crew, crew.most);
}

struct dwarves_error *workers_run_crew(unsigned most, void *(*work)(void *), void *context,
				       struct crew **crew)
{
	struct crew own = { .work = work, .context = context, .most = limit_count(most) };

	*crew = &own;

	struct dwarves_error *error = run_crew(&own, 1);

	*crew = NULL;
	return error;
}

void errand_start(struct errand *errand, void *(*work)(void *), void *context)
{
	pthread_attr_t attributes;

	if (limit_count(workers_available()) > 1 && pthread_attr_init(&attributes) == 0) {
		errand->has_thread = pthread_attr_setstacksize(&attributes, STACK_SIZE) == 0 &&
				     pthread_create(&errand->thread, &attributes, work, context) == 0;
		pthread_attr_destroy(&attributes);
	}
	if (!errand->has_thread)
		work(context);
}

void errand_wait(struct errand *errand)
{
	if (errand->has_thread)
		pthread_join(errand->thread, NULL);
	errand->has_thread = false;
}

bool errand_is_idle(struct errand *errand)
{
	errand->has_thread = errand->has_thread && pthread_tryjoin_np(errand->thread, NULL) != 0;
	return !errand->has_thread;
}
