#include "base/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"

enum {
	NEW_FILE_MODE = 0666,
	NAMES_TO_TRY = 100,
};

static void check(struct replacement *replacement, bool succeeded)
{
	if (!succeeded && !replacement->failure)
		replacement->failure = errno ?: EIO;
}

/* Give the open file a name beside the old one; if none is open, create it there. */
static void take_temporary_name(struct replacement *replacement)
{
	struct arena *paths = &replacement->paths;
	const char *link = path_format(paths, "/proc/self/fd/%d", replacement->descriptor);

	for (unsigned attempt = 0; attempt < NAMES_TO_TRY; attempt++) {
		const char *name = path_beside(paths, replacement->path,
					       path_format(paths, ".btf-%d-%u", getpid(), attempt));

		if (!name || !link)
			break;
		if (replacement->descriptor >= 0
			    ? linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0
			    : (replacement->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
							      NEW_FILE_MODE)) >= 0) {
			replacement->temporary = name;
			return;
		}
		if (errno != EEXIST)
			break;
	}
	check(replacement, false);
}

void replacement_start(struct replacement *replacement, const char *path)
{
	struct stat old;

	*replacement = (struct replacement){ .descriptor = -1 };
	if (stat(path, &old) == 0 && !S_ISREG(old.st_mode)) {
		replacement->is_direct = true;
		replacement->descriptor = open(path, O_WRONLY | O_CLOEXEC);
		check(replacement, replacement->descriptor >= 0);
		return;
	}
	replacement->path = path_resolve(&replacement->paths, path);

	const char *directory =
		replacement->path ? path_beside(&replacement->paths, replacement->path, ".") : NULL;

	check(replacement, directory);
	if (directory && path_exists("/proc/self/fd"))
		replacement->descriptor = open(directory, O_WRONLY | O_TMPFILE | O_CLOEXEC, NEW_FILE_MODE);
	if (directory && replacement->descriptor < 0)
		take_temporary_name(replacement);
}

void replacement_write(struct replacement *replacement, struct span bytes)
{
	while (bytes.size && !replacement->failure) {
		ssize_t written = write(replacement->descriptor, bytes.data, bytes.size);

		if (written > 0)
			bytes = (struct span){ bytes.data + written, bytes.size - written };
		else
			check(replacement, written < 0 && errno == EINTR);
	}
}

void replacement_keep(struct replacement *replacement, struct span bytes)
{
	int old = replacement->failure ? -1 : open(replacement->path, O_RDONLY | O_CLOEXEC);
	ssize_t copied;

	while (old >= 0 && bytes.size &&
	       (copied = copy_file_range(old, NULL, replacement->descriptor, NULL, bytes.size, 0)) > 0)
		bytes = (struct span){ bytes.data + copied, bytes.size - copied };
	if (old >= 0)
		close(old);
	/* Not every file system can do that. If the cause is another, it shows again here. */
	replacement_write(replacement, bytes);
}

void replacement_patch(struct replacement *replacement, struct span bytes, uint64_t offset)
{
	if (!replacement->failure)
		check(replacement, pwrite(replacement->descriptor, bytes.data, bytes.size, (off_t)offset) ==
					   (ssize_t)bytes.size);
}

/* After the writing, which would clear a set-user-ID bit. */
static void take_over_mode(struct replacement *replacement)
{
	struct stat old;

	if (stat(replacement->path, &old) != 0)
		return;
	if (fchown(replacement->descriptor, old.st_uid, old.st_gid) != 0)
		old.st_mode &= ~(S_ISUID | S_ISGID);
	check(replacement, fchmod(replacement->descriptor, old.st_mode & ALLPERMS) == 0);
}

struct dwarves_error *replacement_finish(struct replacement *replacement)
{
	if (!replacement->failure && !replacement->is_direct)
		take_over_mode(replacement);
	if (!replacement->failure && !replacement->is_direct && !replacement->temporary)
		take_temporary_name(replacement);
	if (replacement->descriptor >= 0)
		check(replacement, close(replacement->descriptor) == 0);
	if (replacement->temporary && !replacement->failure)
		check(replacement, rename(replacement->temporary, replacement->path) == 0);
	if (replacement->temporary && replacement->failure)
		unlink(replacement->temporary);
	arena_free(&replacement->paths);
	return replacement->failure ? error_from_errno(replacement->failure) : NULL;
}
