#include "base/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/file_attributes.h"
#include "base/path.h"

enum {
	NEW_FILE_MODE = 0666,
	PRIVATE_MODE = 0600,
	NAMES_TO_TRY = 100,
	MOST_LINKS = 40,
	RECOGNIZED_BYTES = 4096,
};

static void check(struct replacement *replacement, bool succeeded)
{
	if (!succeeded && !replacement->failure)
		replacement->failure = errno ?: EIO;
}

static bool are_same_file(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* ---- Where the bytes go ---- */

static bool is_in_procfs(struct replacement *replacement)
{
	const char *directory = path_beside(&replacement->paths, replacement->path, ".");
	struct statfs system;

	check(replacement, directory);
	return directory && statfs(directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/*
 * Follow symbolic links, also to a file that does not exist yet. Returns true if that stopped at a link that
 * stands for an open descriptor: /dev/stdout leads to /proc/self/fd/1, and from there to the shell's log.
 */
static bool follow_links(struct replacement *replacement, bool stops_at_descriptor)
{
	char target[PATH_MAX];

	for (unsigned links = 0; !replacement->failure; links++) {
		ssize_t length = readlink(replacement->path, target, sizeof(target) - 1);

		if (length < 0)
			return false;
		if (stops_at_descriptor && is_in_procfs(replacement))
			return true;
		target[length] = '\0';
		replacement->path = path_beside(&replacement->paths, replacement->path, target);
		check(replacement, replacement->path);
		if (links == MOST_LINKS)
			replacement->failure = ELOOP;
	}
	return false;
}

/* Opening the link would start at offset 0 again. A duplicate writes where the shell's next line would. */
static int open_descriptor(const char *link, const struct stat *target)
{
	int number = (int)strtol(path_base(link), NULL, 10);
	struct stat ours;

	if (!S_ISFIFO(target->st_mode) && fstat(number, &ours) == 0 && are_same_file(&ours, target))
		return fcntl(number, F_DUPFD_CLOEXEC, 0);
	return open(link, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
}

/* Until it has the old file's permissions, the new one is for us alone. */
static mode_t first_mode(const struct replacement *replacement)
{
	return path_exists(replacement->path) ? PRIVATE_MODE : NEW_FILE_MODE;
}

static bool try_name(struct replacement *replacement, const char *name)
{
	char link[sizeof("/proc/self/fd/2147483647")];

	if (replacement->descriptor < 0) {
		replacement->descriptor =
			open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, first_mode(replacement));
		return replacement->descriptor >= 0;
	}
	snprintf(link, sizeof(link), "/proc/self/fd/%d", replacement->descriptor);
	return linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

/* Give the open file a name beside the old one; if none is open, create it there. */
static void take_temporary_name(struct replacement *replacement)
{
	struct arena *paths = &replacement->paths;

	for (unsigned attempt = 0; attempt < NAMES_TO_TRY; attempt++) {
		const char *name = path_beside(paths, replacement->path,
					       path_format(paths, ".dwarves-%d-%u", getpid(), attempt));

		if (name && try_name(replacement, name)) {
			replacement->temporary = name;
			return;
		}
		if (!name || errno != EEXIST)
			break;
	}
	check(replacement, false);
}

static void create_beside(struct replacement *replacement)
{
	const char *directory = path_beside(&replacement->paths, replacement->path, ".");
	struct rlimit limit;

	check(replacement, directory);
	if (!directory || replacement->failure)
		return;
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0)
		replacement->size_limit = limit.rlim_cur;
	if (path_exists("/proc/self/fd"))
		replacement->descriptor =
			open(directory, O_WRONLY | O_TMPFILE | O_CLOEXEC, first_mode(replacement));
	if (replacement->descriptor < 0)
		take_temporary_name(replacement);
}

static struct replacement unopened(const char *path)
{
	return (struct replacement){ .path = path, .descriptor = -1, .size_limit = UINT64_MAX };
}

void replacement_start(struct replacement *replacement, const char *path)
{
	*replacement = unopened(path);

	struct stat old;
	bool exists = stat(path, &old) == 0;
	bool is_descriptor = follow_links(replacement, exists);

	replacement->is_direct = is_descriptor || (exists && !S_ISREG(old.st_mode));
	if (replacement->failure)
		return;
	if (is_descriptor)
		replacement->descriptor = open_descriptor(replacement->path, &old);
	else if (replacement->is_direct)
		replacement->descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	else
		create_beside(replacement);
	check(replacement, replacement->descriptor >= 0);
}

static void check_unchanged(struct replacement *replacement)
{
	const struct stat *then = replacement->as_read;
	struct stat now;

	if (!then || replacement->failure)
		return;
	if (stat(replacement->path, &now) != 0 || !are_same_file(&now, then) ||
	    now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
	    now.st_mtim.tv_nsec != then->st_mtim.tv_nsec) {
		replacement->has_changed = true;
		replacement->failure = ESTALE;
	}
}

void replacement_start_rewrite(struct replacement *replacement, const char *path, const struct stat *as_read)
{
	*replacement = unopened(path);
	replacement->as_read = as_read;
	if (!S_ISREG(as_read->st_mode))
		replacement->failure = ESPIPE;
	follow_links(replacement, false);
	check_unchanged(replacement);
	if (!replacement->failure)
		create_beside(replacement);
}

/* ---- What must not be written over ---- */

static struct dwarves_error *check_kind(const char *path, const struct overwrite_rule *rule)
{
	uint8_t start[RECOGNIZED_BYTES];
	int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = descriptor < 0 ? -1 : read(descriptor, start, sizeof(start));
	int failure = errno;

	if (descriptor >= 0)
		close(descriptor);
	if (size < 0)
		return error_from_errno(failure);
	if (!size || rule->is_of_kind(path, (struct span){ start, size }))
		return NULL;
	return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
			       "exists and is not %s: name another output, or remove it first", rule->kind);
}

struct dwarves_error *replacement_check(const char *path, const struct overwrite_rule *rule)
{
	struct stat old, input;

	if (stat(path, &old) != 0 || !S_ISREG(old.st_mode))
		return NULL;
	for (size_t i = 0; i < rule->input_count; i++)
		if (rule->inputs[i] && stat(rule->inputs[i], &input) == 0 && are_same_file(&old, &input))
			return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
					       "the output would replace its input: name another file");

	struct replacement trial = unopened(path);
	bool is_descriptor = follow_links(&trial, true);

	arena_free(&trial.paths);
	if (trial.failure)
		return error_from_errno(trial.failure);
	return is_descriptor ? NULL : check_kind(path, rule);
}

/* ---- Writing ---- */

/* A write past the limit on the size of files would raise SIGXFSZ, which kills the library's caller. */
static void check_room(struct replacement *replacement, uint64_t size)
{
	if (!replacement->failure && size > replacement->size_limit - replacement->size)
		replacement->failure = EFBIG;
}

static struct span advance(struct replacement *replacement, struct span bytes, size_t written)
{
	replacement->size += written;
	return (struct span){ bytes.data + written, bytes.size - written };
}

void replacement_write(struct replacement *replacement, struct span bytes)
{
	check_room(replacement, bytes.size);
	while (bytes.size && !replacement->failure) {
		ssize_t written = write(replacement->descriptor, bytes.data, bytes.size);

		if (written > 0)
			bytes = advance(replacement, bytes, written);
		else
			check(replacement, written < 0 && errno == EINTR);
	}
}

void replacement_keep(struct replacement *replacement, struct span bytes)
{
	check_room(replacement, bytes.size);

	int old = replacement->failure ? -1 : open(replacement->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t copied;

	while (old >= 0 && bytes.size &&
	       (copied = copy_file_range(old, NULL, replacement->descriptor, NULL, bytes.size, 0)) > 0)
		bytes = advance(replacement, bytes, copied);
	if (old >= 0)
		close(old);
	check_unchanged(replacement);
	/* Not every file system can do that. If the cause is another, it shows again here. */
	replacement_write(replacement, bytes);
}

void replacement_patch(struct replacement *replacement, struct span bytes, uint64_t offset)
{
	if (!replacement->failure)
		check(replacement, pwrite(replacement->descriptor, bytes.data, bytes.size, (off_t)offset) ==
					   (ssize_t)bytes.size);
}

/* ---- Ending ---- */

bool replacement_seal(struct replacement *replacement)
{
	if (replacement->failure || replacement->is_direct || replacement->is_sealed)
		return !replacement->failure;
	replacement->is_sealed = true;
	replacement->failure = file_attributes_copy(replacement->path, replacement->descriptor);
	/* Or a crash could leave the new name without its bytes. EINVAL: the file system cannot sync. */
	if (!replacement->failure)
		check(replacement, fsync(replacement->descriptor) == 0 || errno == EINVAL);
	if (!replacement->failure && !replacement->temporary)
		take_temporary_name(replacement);
	return !replacement->failure;
}

void replacement_discard(struct replacement *replacement)
{
	if (replacement->descriptor >= 0)
		close(replacement->descriptor);
	if (replacement->temporary)
		unlink(replacement->temporary);
	arena_free(&replacement->paths);
}

struct dwarves_error *replacement_finish(struct replacement *replacement)
{
	if (replacement_seal(replacement)) {
		check(replacement, close(replacement->descriptor) == 0);
		replacement->descriptor = -1;
	}
	check_unchanged(replacement);
	if (replacement->temporary && !replacement->failure)
		check(replacement, rename(replacement->temporary, replacement->path) == 0);
	if (!replacement->failure)
		replacement->temporary = NULL;
	replacement_discard(replacement);
	if (replacement->has_changed)
		return error_new("the file was changed or replaced while it was being read: run again");
	return replacement->failure ? error_from_errno(replacement->failure) : NULL;
}

struct dwarves_error *replacement_save(const char *path, struct span bytes)
{
	struct replacement replacement;

	replacement_start(&replacement, path);
	replacement_write(&replacement, bytes);
	return replacement_finish(&replacement);
}
