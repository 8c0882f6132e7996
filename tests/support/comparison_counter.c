/* Preloaded into a command, this prints how many times it compared two strings: a measure of work without a
 * clock. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static unsigned long comparisons;

#define COUNTED(function, ...)                                                                               \
	({                                                                                                   \
		static __typeof__(function) *real;                                                           \
                                                                                                             \
		if (!real)                                                                                   \
			real = dlsym(RTLD_NEXT, #function);                                                  \
		comparisons++;                                                                               \
		real(__VA_ARGS__);                                                                           \
	})

int strcmp(const char *s1, const char *s2)
{
	return COUNTED(strcmp, s1, s2);
}

int strncmp(const char *s1, const char *s2, size_t n)
{
	return COUNTED(strncmp, s1, s2, n);
}

int memcmp(const void *s1, const void *s2, size_t n)
{
	return COUNTED(memcmp, s1, s2, n);
}

int fnmatch(const char *pattern, const char *name, int flags)
{
	return COUNTED(fnmatch, pattern, name, flags);
}

__attribute__((destructor)) static void report(void)
{
	fprintf(stderr, "%lu\n", comparisons);
}
