/*
 * Preloaded into a command, this runs it any number of times with one request for memory failing.
 *
 * Before main() it waits for a number N on standard input, and forks. The child runs the command with its
 * output in the files "stdout" and "stderr" of FAILING_ALLOCATOR_DIRECTORY, and its Nth request fails. The
 * parent answers with the child's wait status and how many requests it made. Forking saves loading the
 * libraries each time. The file "stack" gets the callers of the request that failed.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	HANG_SECONDS = 120,
	MOST_FRAMES = 12,
};

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static long *requests; /* shared with the parent */
static long doomed;
static bool is_child;
static int directory;
static int (*real_pthread_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

static int create(const char *name)
{
	return openat(directory, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
}

static bool fails(void)
{
	void *frames[MOST_FRAMES];

	if (!is_child || __atomic_add_fetch(requests, 1, __ATOMIC_RELAXED) != doomed)
		return false;
	backtrace_symbols_fd(frames, backtrace(frames, MOST_FRAMES), create("stack"));
	errno = ENOMEM;
	return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc abbreviates them */
void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
	return size && fails() ? NULL : __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return fails() ? NULL : __libc_memalign(alignment, size);
}

int posix_memalign(void **memory, size_t alignment, size_t size)
{
	void *aligned = aligned_alloc(alignment, size);

	if (!aligned)
		return ENOMEM;
	*memory = aligned;
	return 0;
}

void *mmap64(void *address, size_t size, int protection, int flags, int descriptor, off64_t offset)
{
	if (fails())
		return MAP_FAILED;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return (void *)syscall(SYS_mmap, address, size, protection, flags, descriptor, offset);
}

void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset)
{
	return mmap64(address, size, protection, flags, descriptor, offset);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *), void *argument)
{
	return fails() ? EAGAIN : real_pthread_create(thread, attributes, work, argument);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void become_child(void)
{
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(create("stdout"), STDOUT_FILENO);
	dup2(create("stderr"), STDERR_FILENO);
	alarm(HANG_SECONDS);
	is_child = true;
}

__attribute__((constructor)) static void serve(void)
{
	const char *path = getenv("FAILING_ALLOCATOR_DIRECTORY");
	void *frame;

	directory = path ? open(path, O_DIRECTORY | O_CLOEXEC) : -1;
	requests = mmap(NULL, sizeof(*requests), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	real_pthread_create = dlsym(RTLD_NEXT, "pthread_create");
	unsetenv("LD_PRELOAD");
	backtrace(&frame, 1); /* The first call allocates. */
	while (read(STDIN_FILENO, &doomed, sizeof(doomed)) == sizeof(doomed)) {
		int status = 0;

		*requests = 0;
		if (!fork()) {
			become_child();
			return;
		}
		wait(&status);

		const long answer[] = { status, *requests };

		if (write(STDOUT_FILENO, answer, sizeof(answer)) < 0)
			break;
	}
	_exit(EXIT_SUCCESS);
}
