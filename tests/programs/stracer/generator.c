/*
 * generator SEED ROUNDS: some 190 kinds of system calls, with arguments that the seed chooses. It works in a
 * new directory, changes nothing outside it and its own process, and is meant to run as root in a guest.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define LIST(...) (const long[]){ __VA_ARGS__ }, sizeof((const long[]){ __VA_ARGS__ }) / sizeof(long)
#define ONE(...) one(LIST(__VA_ARGS__))
#define SOME(...) some(LIST(__VA_ARGS__))
#define SIX(a, b, c, d, e, f, ...) (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)
#define CALL(name, ...) syscall(SYS_##name, SIX(__VA_ARGS__ + 0, 0, 0, 0, 0, 0, 0))
#define SIGNAL ONE(SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGWINCH, 40)

#ifdef __i386__
#define SYS_newfstatat SYS_fstatat64
#define SYS_map SYS_mmap2
#else
#define SYS_map SYS_mmap
#endif

static uint64_t state;
static char out[4096], other[4096];

static long below(long limit)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	return (long)((state >> 33) % limit);
}

static long one(const long *values, size_t count)
{
	return values[below((long)count)];
}

static long some(const long *flags, size_t count)
{
	long value = 0;

	for (size_t i = 0; i < count; i++)
		value |= below(2) ? flags[i] : 0;
	return value;
}

/* Each lasts for the next 63. */
static char *bytes(void)
{
	static char pool[64][80];
	static size_t next;
	char *text = pool[next++ % 64];

	for (size_t i = 0; i < sizeof(pool[0]); i++)
		text[i] = (char)below(256);
	return text;
}

static char *name(void)
{
	static const char letters[] = "abcxyz019 ._-\"\\\n\033<>\377";
	char *text = bytes();
	long length = 4 + below(50);

	for (long i = 0; i < length; i++)
		text[i] = letters[below(sizeof(letters) - 1)];
	text[length] = '\0';
	return text;
}

static struct iovec *vector(struct iovec *buffers)
{
	for (int i = 0; i < 3; i++)
		buffers[i] = (struct iovec){ bytes(), 1 + below(60) };
	return buffers;
}

static void files(void)
{
	char path[80], second[80];
	struct iovec buffers[3];
	struct timespec times[2] = { { below(1 << 30), below(999999) }, { below(1 << 30), below(999999) } };
	struct flock lock = { .l_type = (short)ONE(F_RDLCK, F_WRLCK),
			      .l_start = below(99),
			      .l_len = below(99) };
	long flags = SOME(O_EXCL, O_TRUNC, O_NOCTTY, O_CLOEXEC, O_NOFOLLOW, O_NONBLOCK, O_NOATIME, O_SYNC,
			  O_DSYNC);
	long fd = CALL(openat, AT_FDCWD, strcpy(path, name()), O_RDWR | O_CREAT | flags, below(01000));
	long directory = CALL(openat, AT_FDCWD, ".", O_DIRECTORY | ONE(O_RDONLY, O_NONBLOCK));

	CALL(write, fd, bytes(), below(80));
	CALL(writev, fd, vector(buffers), 3);
	CALL(pwrite64, fd, bytes(), below(80), below(100));
	CALL(pwritev, fd, vector(buffers), 2, below(100));
	CALL(lseek, fd, -below(9), ONE(SEEK_SET, SEEK_CUR, SEEK_END));
	CALL(lseek, fd, below(9), SEEK_SET);
	CALL(read, fd, out, below(60));
	CALL(readv, fd, vector(buffers), 3);
	CALL(pread64, fd, out, below(60), below(20));
	CALL(preadv, fd, vector(buffers), 3, below(20));
	CALL(fstat, fd, out);
	CALL(newfstatat, directory, path, out, SOME(AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH));
	CALL(statx, AT_FDCWD, path, SOME(AT_SYMLINK_NOFOLLOW, AT_NO_AUTOMOUNT), SOME(STATX_TYPE, STATX_BTIME),
	     out);
	CALL(statfs, path, out);
	CALL(fstatfs, fd, out);
	CALL(faccessat, directory, path, SOME(R_OK, W_OK, X_OK));
	CALL(faccessat2, AT_FDCWD, name(), F_OK, SOME(AT_EACCESS, AT_SYMLINK_NOFOLLOW));
	CALL(fchmod, fd, below(01000));
	CALL(fchmodat, directory, path, below(01000));
	CALL(fchown, fd, below(2000), below(2000));
	CALL(fchownat, directory, path, -1, below(2000), SOME(AT_SYMLINK_NOFOLLOW));
	CALL(utimensat, directory, path, times, SOME(AT_SYMLINK_NOFOLLOW));
	CALL(ftruncate, fd, 100 + below(9999));
	CALL(truncate, path, 100 + below(9999));
	CALL(fsync, fd);
	CALL(fdatasync, fd);
	CALL(syncfs, fd);
	CALL(flock, fd, ONE(LOCK_SH, LOCK_EX, LOCK_UN) | SOME(LOCK_NB));
	CALL(fcntl, fd, ONE(F_GETFD, F_GETFL));
	CALL(fcntl, fd, F_SETFD, SOME(FD_CLOEXEC));
	CALL(fcntl, fd, F_SETFL, SOME(O_APPEND, O_NONBLOCK));
	CALL(fcntl, fd, F_SETLK, &lock);
#ifdef __i386__
	long low = INT32_MIN + below(99), high = 1 + below(9);
	struct flock64 far_lock = { .l_type = F_WRLCK, .l_start = (int64_t)high << 32, .l_len = below(99) };

	CALL(fcntl64, fd, ONE(F_SETLK64, F_OFD_SETLK), &far_lock);
	CALL(pread64, fd, out, 1, low, high);
	CALL(preadv, fd, vector(buffers), 1, low, high);
	CALL(fadvise64_64, fd, low, high, high, 1, POSIX_FADV_RANDOM);
	CALL(readahead, fd, low, high, 1);
	CALL(_llseek, fd, -1, -below(9) - 1, out, SEEK_END);
#endif
	CALL(close, CALL(fcntl, fd, ONE(F_DUPFD, F_DUPFD_CLOEXEC), 50 + below(50)));
	CALL(close, CALL(dup, fd));
	CALL(dup3, fd, 200, SOME(O_CLOEXEC));
	CALL(close_range, 200, 200 + below(9));
	CALL(ioctl, fd, FIONREAD, out);
	CALL(ioctl, fd, ONE(TCGETS, TIOCGWINSZ), out);
	CALL(setxattr, path, "trusted.a", bytes(), below(30), SOME(XATTR_CREATE));
	CALL(fsetxattr, fd, "trusted.b", bytes(), below(30), SOME(XATTR_REPLACE));
	CALL(getxattr, path, "trusted.a", out, 100);
	CALL(lgetxattr, path, "trusted.c", out, 100);
	CALL(fgetxattr, fd, "trusted.a", out, 100);
	CALL(listxattr, path, out, 100);
	CALL(removexattr, path, "trusted.a");
#ifndef __i386__
	CALL(fallocate, fd, SOME(FALLOC_FL_KEEP_SIZE), below(999), 1 + below(999));
	CALL(fadvise64, fd, below(999), below(999), ONE(POSIX_FADV_NORMAL, POSIX_FADV_DONTNEED));
	CALL(readahead, fd, below(999), below(999));
#endif
	CALL(renameat2, directory, path, AT_FDCWD, strcpy(second, name()), SOME(RENAME_NOREPLACE));
	CALL(write, fd, "renamed", 7);
	CALL(linkat, AT_FDCWD, second, directory, path, SOME(AT_SYMLINK_FOLLOW));
	CALL(unlinkat, directory, path, 0);
	CALL(symlinkat, name(), directory, path);
	CALL(readlinkat, directory, path, out, 1 + below(31));
	CALL(unlinkat, AT_FDCWD, second, 0);
	CALL(write, fd, "deleted", 7);
	CALL(mknodat, directory, name(), S_IFIFO | below(01000));
	CALL(mkdirat, directory, second, below(01000));
	CALL(chdir, second);
	CALL(getcwd, out, 999);
	CALL(fchdir, directory);
	CALL(unlinkat, directory, second, AT_REMOVEDIR);
	CALL(getdents64, directory, out, 999);
	CALL(umask, below(0100));
	CALL(close,
	     CALL(openat2, directory, ".", (&(struct open_how){ O_PATH, 0, SOME(RESOLVE_BENEATH) }), 24));
#ifdef SYS_open
	CALL(close, CALL(creat, second, below(01000)));
	CALL(close, CALL(open, second, ONE(O_RDONLY, O_WRONLY, O_RDWR) | SOME(O_APPEND, O_CLOEXEC)));
	CALL(stat, second, out);
	CALL(lstat, path, out);
	CALL(access, second, SOME(R_OK, W_OK, X_OK));
	CALL(readlink, path, out, 20);
	CALL(chmod, second, below(01000));
	CALL(chown, second, below(99), below(99));
	CALL(lchown, path, below(99), below(99));
	CALL(link, second, name());
	CALL(symlink, second, name());
	CALL(rename, second, path);
	CALL(unlink, path);
	CALL(mkdir, path, below(01000));
	CALL(rmdir, path);
	CALL(close, CALL(dup2, fd, 100 + below(9)));
#endif
	CALL(close, directory);
	CALL(close, fd);
}

static void waiting(void)
{
	int ends[2];
	long memory = CALL(memfd_create, name(), SOME(MFD_CLOEXEC, MFD_ALLOW_SEALING));
	long poller = CALL(epoll_create1, SOME(EPOLL_CLOEXEC));
	long watcher = CALL(inotify_init1, SOME(IN_CLOEXEC, IN_NONBLOCK));
	long timer =
		CALL(timerfd_create, ONE(CLOCK_REALTIME, CLOCK_MONOTONIC), SOME(TFD_CLOEXEC, TFD_NONBLOCK));
	struct itimerspec setting = { { below(99), below(999) }, { 100 + below(99), below(999) } };
	struct epoll_event event = { EPOLLIN | SOME(EPOLLET, EPOLLPRI, EPOLLRDHUP), { .u64 = below(999) } };
	uint64_t mask = below(1 << 8), offset = below(5);

	CALL(pipe2, ends, SOME(O_CLOEXEC, O_NONBLOCK));
	CALL(write, memory, bytes(), 40);
	CALL(sendfile, ends[1], memory, &offset, 1 + below(9));
	CALL(splice, memory, &offset, ends[1], 0, 1 + below(9), SOME(SPLICE_F_MOVE, SPLICE_F_MORE));
	CALL(copy_file_range, memory, 0, ends[1], 0, below(9), 0);
	CALL(epoll_ctl, poller, EPOLL_CTL_ADD, ends[0], &event);
	CALL(epoll_pwait, poller, out, 1 + below(9), below(99), &mask, 8);

	struct pollfd polled[] = { { ends[0], (short)(POLLIN | SOME(POLLPRI)) }, { ends[1], POLLOUT } };
	struct timespec patience = { 1 + below(9), below(999) };
	fd_set readers = { 0 };

	FD_SET(ends[0], &readers);
	CALL(ppoll, polled, 2, &patience, &mask, 8);
	CALL(pselect6, ends[0] + 1, &readers, 0, 0, 0, 0);
#ifdef SYS_poll
	CALL(poll, polled, 2, below(99));
	CALL(epoll_wait, poller, out, 1, 0);
#endif
	CALL(epoll_ctl, poller, EPOLL_CTL_DEL, ends[0], 0);
	CALL(inotify_rm_watch, watcher,
	     CALL(inotify_add_watch, watcher, ".", IN_OPEN | SOME(IN_CREATE, IN_DELETE)));
	CALL(timerfd_settime, timer, SOME(TFD_TIMER_ABSTIME), &setting, out);
	CALL(timerfd_gettime, timer, out);
	CALL(close, CALL(eventfd2, below(99), SOME(EFD_CLOEXEC, EFD_NONBLOCK, EFD_SEMAPHORE)));
	CALL(close, CALL(signalfd4, -1, &mask, 8, SOME(O_CLOEXEC)));
	CALL(close_range, 3, 99);
}

static void sockets(void)
{
	struct sockaddr_in v4 = { AF_INET, htons(2000 + below(9999)), { htonl(INADDR_LOOPBACK + below(9)) } };
	struct sockaddr_in6 v6 = { AF_INET6, htons(2000 + below(9999)), .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	struct sockaddr_un local = { AF_UNIX };
	struct iovec buffers[3];
	int size = 99, yes = 1, pair[2];
	long server = CALL(socket, AF_INET, SOCK_STREAM | SOME(SOCK_CLOEXEC), ONE(0, IPPROTO_TCP));
	long client = CALL(socket, AF_INET, SOCK_STREAM, 0);

	CALL(setsockopt, server, SOL_SOCKET, ONE(SO_REUSEADDR, SO_KEEPALIVE, SO_REUSEPORT), &yes,
	     sizeof(yes));
	CALL(setsockopt, client, IPPROTO_TCP, ONE(1, 6), &yes, sizeof(yes));
	CALL(bind, server, &v4, sizeof(v4));
	CALL(listen, server, 1 + below(99));
	CALL(connect, client, &v4, sizeof(v4));

	long accepted = CALL(accept4, server, out, &size, SOME(SOCK_CLOEXEC));

	CALL(getsockname, accepted, out, &size);
	CALL(getpeername, accepted, out, &size);
	CALL(getsockopt, accepted, SOL_SOCKET, ONE(SO_RCVBUF, SO_SNDBUF), out, &size);
	CALL(sendto, client, bytes(), 1 + below(70), SOME(MSG_NOSIGNAL, MSG_DONTWAIT));
	CALL(recvfrom, accepted, out, 99, SOME(MSG_PEEK));
	CALL(shutdown, client, ONE(SHUT_RD, SHUT_WR, SHUT_RDWR));
#ifdef SYS_accept
	CALL(accept, client, 0, 0);
#endif
	server = CALL(socket, AF_INET6, SOCK_DGRAM | SOCK_NONBLOCK, ONE(0, IPPROTO_UDP));
	size = 99;
	CALL(bind, server, &v6, sizeof(v6));
	CALL(sendto, server, bytes(), below(70), 0, &v6, sizeof(v6));
	CALL(recvfrom, server, out, 99, 0, other, &size);

	struct mmsghdr messages[2] = { { { &v6, sizeof(v6), vector(buffers), 2 } },
				       { { &v6, sizeof(v6), buffers, 1 } } };

	CALL(sendmmsg, server, messages, 2, 0);
	CALL(recvmmsg, server, messages, 2, 0, 0);
	strcpy(local.sun_path + below(2), name());
	CALL(bind, CALL(socket, AF_UNIX, SOCK_SEQPACKET, 0), &local, 20);
	CALL(socketpair, AF_UNIX, ONE(SOCK_STREAM, SOCK_DGRAM), 0, pair);

	struct {
		struct cmsghdr header;
		int descriptors[2];
	} rights = { { sizeof(rights), SOL_SOCKET, SCM_RIGHTS }, { pair[0], pair[1] } };
	struct msghdr message = { NULL, 0, vector(buffers), 3, &rights, sizeof(rights) };

	CALL(sendmsg, pair[0], &message, SOME(MSG_NOSIGNAL));
	vector(buffers);
	CALL(recvmsg, pair[1], &message, SOME(MSG_CMSG_CLOEXEC));
	CALL(close_range, 3, 99);
}

static void memory(void)
{
	long size = 4096 * (1 + below(9)), word = 0;
	long map = CALL(map, 0, size, SOME(PROT_READ, PROT_WRITE, PROT_EXEC),
			ONE(MAP_PRIVATE, MAP_SHARED) | MAP_ANONYMOUS |
				SOME(MAP_POPULATE, MAP_NORESERVE, MAP_STACK),
			-1);

	CALL(mprotect, map, size, SOME(PROT_READ, PROT_WRITE));
	CALL(madvise, map, size, ONE(MADV_NORMAL, MADV_DONTNEED, MADV_DONTFORK, MADV_HUGEPAGE));
	CALL(msync, map, size, ONE(MS_SYNC, MS_ASYNC));
	CALL(mlock, map, size);
	CALL(munlock, map, size);
	CALL(munmap, CALL(mremap, map, size, 2 * size, MREMAP_MAYMOVE), 2 * size);
	CALL(brk, 0);
	CALL(futex, &word, ONE(FUTEX_WAKE, FUTEX_WAKE_PRIVATE), below(9));
	CALL(futex, &word, ONE(FUTEX_WAIT, FUTEX_WAIT_PRIVATE), 0, (&(struct timespec){ 0, below(999) }));
	CALL(getrandom, out, below(60), ONE(GRND_NONBLOCK, GRND_INSECURE));
}

static void signals(void)
{
	const struct {
		void (*handler)(int);
		unsigned long flags, restorer;
		uint32_t mask[2];
	} action = { SIG_IGN, SOME(SA_RESTART, SA_ONSTACK, SA_NODEFER), 0, { below(1 << 8), below(9) } };
	long signal = SIGNAL, self = CALL(getpid), thread = CALL(gettid);
	uint64_t mask = UINT64_C(1) << (signal - 1), none = 0;

	CALL(rt_sigaction, signal, &action, out, 8);
	CALL(kill, self, ONE(0, signal));
	CALL(rt_sigprocmask, ONE(SIG_BLOCK, SIG_SETMASK), &mask, out, 8);
	CALL(tgkill, self, thread, signal);
	CALL(rt_sigpending, out, 8);
	CALL(rt_sigtimedwait, &mask, out, (&(struct timespec){ below(9), below(999) }), 8);
	CALL(rt_sigprocmask, SIG_SETMASK, &none, 0, 8);
	CALL(tkill, thread, signal);
	CALL(sigaltstack, (&(stack_t){ .ss_sp = other, .ss_size = 20000 + below(999) }), out);
}

static void processes(void)
{
	char *const argv[] = { name(), name(), NULL };
	long status = below(99), mask = 1;
	struct rlimit64 limit = { below(999), RLIM64_INFINITY };

	for (int i = 0; i < 2; i++) {
		long child = CALL(clone, SIGCHLD);

		if (!child) {
			CALL(setsid);
			CALL(setgroups, 0, 0);
			CALL(setresgid, below(99), below(99), below(99));
			CALL(setgid, below(99));
			CALL(setresuid, below(99), 0, 0);
			CALL(setuid, below(99));
			CALL(execve, name(), argv, 0);
			CALL(exit_group, status);
		}
		if (i)
			CALL(wait4, child, out, SOME(WUNTRACED, __WALL), other);
		else
			CALL(waitid, P_PID, child, out, WEXITED | SOME(WCONTINUED), 0);
	}
	CALL(getppid);
	CALL(getuid);
	CALL(geteuid);
	CALL(getgid);
	CALL(getegid);
	CALL(getresuid, out, out + 8, out + 16);
	CALL(getgroups, 9, out);
	CALL(getpgid, 0);
	CALL(getsid, 0);
	CALL(setpgid, 99999 + below(99), 1);
	CALL(prctl, PR_SET_NAME, "generator");
	CALL(prctl, PR_GET_NAME, out);
	CALL(prctl, PR_CAPBSET_READ, below(30));
	CALL(prlimit64, 0, RLIMIT_CORE, &limit, out);
	CALL(getrlimit, ONE(RLIMIT_NOFILE, RLIMIT_STACK, RLIMIT_AS), out);
	CALL(getrusage, ONE(RUSAGE_SELF, RUSAGE_CHILDREN), out);
	CALL(getpriority, PRIO_PROCESS, 0);
	CALL(setpriority, PRIO_PROCESS, 0, below(3));
	CALL(sched_getaffinity, 0, 8, out);
	CALL(sched_setaffinity, 0, sizeof(mask), &mask);
	CALL(sched_getscheduler, 0);
	CALL(sched_getparam, 0, out);
	CALL(sched_get_priority_max, ONE(SCHED_FIFO, SCHED_RR, SCHED_BATCH));
	CALL(sched_yield);
	CALL(close, CALL(pidfd_open, getpid(), 0));
	CALL(unshare, SOME(CLONE_FS, CLONE_FILES));
	CALL(getcpu, out, other);
	CALL(uname, out);
	CALL(sysinfo, out);
	CALL(times, out);
}

static void clocks(void)
{
	struct timespec nap = { 0, below(99999) };

	CALL(clock_gettime, ONE(CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME), out);
	CALL(clock_getres, ONE(CLOCK_REALTIME_COARSE, CLOCK_PROCESS_CPUTIME_ID), out);
	CALL(gettimeofday, out, other);
	CALL(nanosleep, &nap, out);
	CALL(clock_nanosleep, CLOCK_MONOTONIC, SOME(TIMER_ABSTIME), &nap, 0);
	CALL(setitimer, ITIMER_VIRTUAL, (&(struct itimerval){ { 99, below(999) }, { 999, below(999) } }),
	     out);
	CALL(getitimer, ONE(ITIMER_REAL, ITIMER_VIRTUAL), out);
}

int main(int argc, char **argv)
{
	char directory[] = "generatedXXXXXX";

	if (argc != 3 || !mkdtemp(directory) || chdir(directory))
		return 1;
	state = strtoull(argv[1], NULL, 10);
	/* A tracer in the kernel cannot read pages that nobody has touched. */
	if (mlockall(MCL_CURRENT))
		return 1;
	for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
		files();
		waiting();
		sockets();
		memory();
		signals();
		processes();
		clocks();
	}
	return 0;
}
