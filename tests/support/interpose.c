/*
 * Preloaded into a command, to make rare events happen every time.
 *
 * What is unmapped stays reserved, so a pointer into a closed file faults. Each new thread writes "thread" to
 * standard error if COUNT_THREADS is set. If ON_RELEASE is set, that shell command runs when the loader first
 * gives pages back, which is in the middle of reading a large file.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc abbreviates them */
int munmap(void *start, size_t size)
{
	return mmap(start, size, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == start ? 0 : -1;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *context)
{
	__typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");

	if (getenv("COUNT_THREADS"))
		fputs("thread\n", stderr);
	return real(thread, attributes, run, context);
}

int madvise(void *start, size_t size, int advice)
{
	__typeof__(madvise) *real = dlsym(RTLD_NEXT, "madvise");
	const char *action = getenv("ON_RELEASE");

	if (action && advice == MADV_DONTNEED) {
		unsetenv("ON_RELEASE");
		unsetenv("LD_PRELOAD");
		if (system(action) != 0)
			abort();
	}
	return real(start, size, advice);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
