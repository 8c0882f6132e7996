/* Small situations for stracer. The first argument chooses one. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
	THREADS = 200,
	FCHMODAT2 = 452, /* on every machine, since Linux 6.6 */
};

static long calls_each;
static pthread_barrier_t start;

static void *call_often(void *unused)
{
	pthread_barrier_wait(&start);
	for (long i = 0; i < calls_each; i++)
		syscall(SYS_getpgid, 5000000 + i);
	return unused;
}

static void flood(void)
{
	pthread_t threads[THREADS];
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	pthread_barrier_init(&start, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], &small, call_often, NULL))
			exit(1);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* A call that says who made it. */
static void *mark(void *number)
{
	syscall(SYS_getpgid, 5000000 + (long)number);
	return NULL;
}

static void *first_thread(void *unused)
{
	pthread_t second;

	printf("%d\n", gettid());
	fflush(stdout);
	pthread_barrier_wait(&start);
	mark((void *)1);
	pthread_create(&second, NULL, mark, (void *)2);
	pthread_join(second, NULL);
	if (fork() == 0)
		_exit(!!mark((void *)3));
	wait(NULL);
	return unused;
}

/* After a byte or the end of its input, thread 1 starts thread 2 and process 3. The main thread is 0. */
static void family(void)
{
	pthread_t first;

	pthread_barrier_init(&start, NULL, 2);
	pthread_create(&first, NULL, first_thread, NULL);
	getchar();
	pthread_barrier_wait(&start);
	pthread_join(first, NULL);
	mark(0);
}

/* Failures with descriptors that were seen before, in another place, and for another file. */
static void failures(void)
{
	int first = open("/etc/passwd", O_RDONLY), second = open("/etc/group", O_RDONLY);

	for (int i = 0; i < 2; i++) {
		lseek(first, 0, SEEK_SET);
		write(first, "x", 1);
		syscall(SYS_sendfile, second, first, NULL, 1);
		dup2(second, first);
	}
}

/* Run a command on a terminal, and press Ctrl-C once it has printed @awaited. Returns its status. */
static int interrupt(const char *awaited, char **argv)
{
	static char text[1 << 20];
	int terminal, status, is_pressed = 0;
	ssize_t length = 0, got;

	if (forkpty(&terminal, NULL, NULL, NULL) == 0)
		_exit(execvp(argv[0], argv));
	while ((got = read(terminal, text + length, sizeof(text) - 1 - length)) > 0) {
		length += got;
		if (!is_pressed && strstr(text, awaited))
			is_pressed = write(terminal, "\3", 1);
	}
	fputs(text, stdout);
	wait(&status);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 255;
}

/* As setcap does. @high has a bit for each capability from 32. */
static int set_capabilities(const char *path, unsigned high)
{
	struct vfs_cap_data data = { VFS_CAP_REVISION_2 | VFS_CAP_FLAGS_EFFECTIVE, { { 0 }, { high } } };

	return setxattr(path, "security.capability", &data, sizeof(data), 0);
}

static void controls(void)
{
	char name[] = "\033[2J\a\302\233\r\n", *argv[] = { name, NULL };
	struct sockaddr_un address = { AF_UNIX, "\0\033[2J" };
	int fd = open(name, O_RDWR | O_CREAT, 0600), local = socket(AF_UNIX, SOCK_DGRAM, 0);

	prctl(PR_SET_NAME, name);
	write(fd, name, sizeof(name));
	if (bind(local, (struct sockaddr *)&address, 8) == 0)
		close(local);
	fchmod(fd, 0700);
	close(fd);
	execv(name, argv);
}

static void names(void)
{
	struct sockaddr_in address = { AF_INET, htons(4242), { htonl(INADDR_LOOPBACK) } };
	int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);

	if (bind(server, (struct sockaddr *)&address, sizeof(address)) || listen(server, 1) ||
	    connect(client, (struct sockaddr *)&address, sizeof(address)) || mkdir("/tmp/old", 0700))
		exit(1);
	fsync(server);
	fsync(client);

	int fd = open("/tmp/old/file", O_RDWR | O_CREAT, 0600);

	fsync(fd);
	if (fork() == 0)
		_exit(rename("/tmp/old", "/tmp/new"));
	wait(NULL);
	fsync(fd);
}

/* The pause lets the kernel free the old struct file, which the new one then often takes. */
static int reopen(void *path)
{
	close(0);
	usleep(25000);
	return open(path, O_RDONLY | O_CREAT, 0600);
}

/* Another process with our table of descriptors replaces one. Each call has the true path for its name. */
static void share_table(void)
{
	static _Alignas(16) char stack[1 << 16];
	char path[32];

	for (int i = 0; i < 8; i++) {
		snprintf(path, sizeof(path), "/tmp/shared%d", i);
		waitpid(clone(reopen, stack + sizeof(stack), CLONE_FILES | CLONE_VM | SIGCHLD, path), NULL,
			0);
		fremovexattr(0, path);
	}
}

/* What lies in or behind these structs, and is not the call's, is full of 0x55. */
static void values(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	uint32_t words[64];
	struct rusage usage;
	int tcp = socket(AF_INET, SOCK_STREAM, 0), ends[2];

	syscall(SYS_capget, &header, words);
	header.version = _LINUX_CAPABILITY_VERSION_1;
	memset(words, 0x55, sizeof(words));
	syscall(SYS_capget, &header, words);
	memset(words, 0, 48);
	words[0] = 48;
	syscall(SYS_sched_setattr, 0, words, 0);

	pid_t child = fork();

	if (!child)
		_exit(pause());
	memset(words, 0x55, sizeof(words));
	memset(&usage, 0x55, sizeof(usage));
	syscall(SYS_waitid, P_PID, child, words, WEXITED | WNOHANG, &usage);
	kill(child, SIGKILL);
	syscall(SYS_waitid, P_PID, child, words, WEXITED, NULL);

	setsockopt(tcp, SOL_TCP, TCP_CONGESTION, "reno", 4);
	setsockopt(tcp, SOL_IP, IP_MULTICAST_IF, &(struct in_addr){ htonl(INADDR_LOOPBACK) }, 4);
	setsockopt(tcp, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 1, 2 }, sizeof(struct timeval));
	poll(&(struct pollfd){ -1, POLLIN, 0x55 }, 1, 0);
	if (pipe(ends) == 0 && write(ends[1], "pipe", 4) == 4)
		vmsplice(ends[0], &(struct iovec){ words + 32, 4 }, 1, 0);
}

/* Neither the set nor the vector is mapped in at the entry. The exit has other things in their places. */
static void cold_values(const char *script)
{
	static const struct {
		char before[1 << 17], *vector[3], after[1 << 17];
	} far = { "x", { "name", "argument" }, "x" };
	static uint64_t sets[1 << 16];

	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){ 1 << (SIGURG - 1) }, NULL, 8);
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, sets + (1 << 15), sets + (1 << 15), 8);
	if (fork() == 0)
		execv(script, far.vector);
	wait(NULL);
}

static void descend(void)
{
	for (int depth = 1; depth <= 70; depth++)
		if (mkdir("d", 0700) == 0 && chdir("d") == 0 && depth % 10 == 0)
			fsync(open(".", O_RDONLY));
}

/* fork() does not copy the page tables of constants, so the child cannot show these before it executes. */
static void cold_exec(const char *script)
{
	static const struct {
		char before[1 << 17], path[32], argument[32], after[1 << 17];
	} far = { "x", "/bin/true", "a cold argument", "x" };

	if (fork() == 0)
		execl(script ?: far.path, script ?: far.path, far.argument, (char *)NULL);
	wait(NULL);
}

__attribute__((noinline)) static long innermost(void)
{
	return syscall(SYS_getsid, 0) + 1;
}

__attribute__((noinline)) static long outer(void)
{
	return innermost() + 1;
}

/* Run a command as root, with no capability but the two for tracing, or with none. */
static int run_limited(int may_trace, char **argv)
{
	for (int capability = 0; capability < 64; capability++)
		if (!may_trace || (capability != CAP_BPF && capability != CAP_PERFMON))
			prctl(PR_CAPBSET_DROP, capability);
	execvp(argv[0], argv);
	return 127;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	calls_each = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	if (strcmp(mode, "flood") == 0)
		flood();
	else if (strcmp(mode, "mark") == 0)
		mark((void *)calls_each);
	else if (strcmp(mode, "family") == 0)
		family();
	else if (strcmp(mode, "failures") == 0)
		failures();
	else if (strcmp(mode, "interrupt") == 0)
		return interrupt(argv[2], argv + 3);
	else if (strcmp(mode, "setcap") == 0)
		return set_capabilities(argv[3], calls_each);
	else if (strcmp(mode, "controls") == 0)
		controls();
	else if (strcmp(mode, "names") == 0)
		names();
	else if (strcmp(mode, "deep") == 0)
		descend();
	else if (strcmp(mode, "cold") == 0)
		cold_exec(argv[2]);
	else if (strcmp(mode, "cold_values") == 0)
		cold_values(argv[2]);
	else if (strcmp(mode, "values") == 0)
		values();
	else if (strcmp(mode, "share") == 0)
		share_table();
	else if (strcmp(mode, "chain") == 0)
		return outer() < 0;
	else if (strcmp(mode, "privileged") == 0 || strcmp(mode, "unprivileged") == 0)
		return run_limited(*mode == 'p', argv + 2);
	else if (strcmp(mode, "statx") == 0)
		return statx(AT_FDCWD, "/etc/passwd", AT_SYMLINK_NOFOLLOW, STATX_BTIME, &(struct statx){ 0 });
	else if (strcmp(mode, "new") == 0)
		syscall(FCHMODAT2, AT_FDCWD, "/no/such", 0640, AT_SYMLINK_NOFOLLOW);
	else
		return 64;
	return 0;
}
