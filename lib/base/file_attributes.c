#include "base/file_attributes.h"

#include <errno.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL "system.posix_acl_access"

struct attribute_buffers {
	char names[XATTR_LIST_MAX];
	char value[XATTR_SIZE_MAX];
};

/* These vouch for the old bytes, and would get the new ones rejected. */
static bool is_signature(const char *name)
{
	return strcmp(name, "security.ima") == 0 || strcmp(name, "security.evm") == 0;
}

static int copy_attribute(const char *old_path, int descriptor, const char *name, char *value)
{
	ssize_t size = getxattr(old_path, name, value, XATTR_SIZE_MAX);

	if (size >= 0 && fsetxattr(descriptor, name, value, size, 0) == 0)
		return 0;

	/* A capability or a security label is for the system to give. A plain write drops the first too. */
	bool is_withheld = strncmp(name, "security.", strlen("security.")) == 0 &&
			   (errno == EPERM || errno == EACCES || errno == ENOTSUP);

	return is_withheld || errno == ENODATA ? 0 : errno;
}

static int copy_listed(const char *old_path, int descriptor, struct attribute_buffers *buffers)
{
	ssize_t size = listxattr(old_path, buffers->names, sizeof(buffers->names));
	bool has_acl = false;
	int failure = 0;

	if (size < 0)
		return errno == ENOTSUP || errno == ENOSYS ? 0 : errno;
	for (const char *name = buffers->names; !failure && name < buffers->names + size;
	     name += strlen(name) + 1) {
		if (strcmp(name, ACL) == 0)
			has_acl = true;
		else if (!is_signature(name))
			failure = copy_attribute(old_path, descriptor, name, buffers->value);
	}
	if (failure)
		return failure;
	/* Last, since it may take away the permission to write that the others need. */
	if (has_acl)
		return copy_attribute(old_path, descriptor, ACL, buffers->value);
	/* The new file may have inherited one from its directory. */
	if (fgetxattr(descriptor, ACL, NULL, 0) > 0 && fremovexattr(descriptor, ACL) != 0)
		return errno;
	return 0;
}

static int copy_extended(const char *old_path, int descriptor)
{
	struct attribute_buffers *buffers = malloc(sizeof(*buffers));
	int failure = buffers ? copy_listed(old_path, descriptor, buffers) : ENOMEM;

	free(buffers);
	return failure;
}

/* Returns the mode that is safe with the owner and group that the new file could be given. */
static mode_t copy_owner(const struct stat *old, int descriptor)
{
	mode_t mode = old->st_mode & ALLPERMS;

	if (fchown(descriptor, old->st_uid, old->st_gid) == 0)
		return mode;
	if (old->st_uid != geteuid())
		mode &= ~S_ISUID;
	if (fchown(descriptor, -1, old->st_gid) == 0)
		return mode;

	/* Our own group gets no more than it had as one of the others. */
	mode_t group_access = mode & (mode & S_IRWXO) << 3;

	return (mode & ~(S_ISGID | S_IRWXG)) | group_access;
}

int file_attributes_copy(const char *old_path, int descriptor)
{
	struct stat old;

	if (stat(old_path, &old) != 0)
		return errno == ENOENT ? 0 : errno;

	mode_t mode = copy_owner(&old, descriptor);
	int failure = copy_extended(old_path, descriptor);

	if (!failure && fchmod(descriptor, mode) != 0)
		return errno;
	return failure;
}
