#include "process/privileges.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/tracefs_mount.h"

bool read_small_file(const char *path, char *text, size_t size)
{
	int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = descriptor < 0 ? -1 : read(descriptor, text, size - 1);

	text[length < 0 ? 0 : length] = '\0';
	if (descriptor >= 0)
		close(descriptor);
	return length >= 0;
}

static int read_setting(const char *path)
{
	char text[32];

	return read_small_file(path, text, sizeof(text)) ? (int)strtol(text, NULL, 10) : SETTING_UNKNOWN;
}

static uint64_t effective_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct halves[2] = { 0 };

	syscall(SYS_capget, &header, halves);
	return (uint64_t)halves[1].effective << 32 | halves[0].effective;
}

/* Only the initial namespace maps all 4294967295 users. */
static bool is_in_user_namespace(void)
{
	char map[128];

	return read_small_file("/proc/self/uid_map", map, sizeof(map)) && !strstr(map, " 4294967295");
}

/* securityfs has "none [integrity] confidentiality". Where it is not mounted, the command line may tell. */
static void read_lockdown(char *mode, size_t size)
{
	char text[4096];
	const char *mark = "[";

	if (!read_small_file("/sys/kernel/security/lockdown", text, sizeof(text))) {
		read_small_file("/proc/cmdline", text, sizeof(text));
		mark = "lockdown=";
	}

	const char *found = strstr(text, mark);

	if (found) {
		found += strlen(mark);
		snprintf(mode, size, "%.*s", (int)strcspn(found, "] \n"), found);
	}
}

static void find_tracefs(char path[PATH_MAX])
{
	static const char usual[] = "/sys/kernel/tracing", in_debugfs[] = "/sys/kernel/debug/tracing";
	char strings[2 * PATH_MAX];
	struct mntent mount;

	if (is_tracefs(usual)) {
		memcpy(path, usual, sizeof(usual));
		return;
	}

	FILE *mounts = setmntent("/proc/self/mounts", "re");

	while (mounts && !path[0] && getmntent_r(mounts, &mount, strings, sizeof(strings)))
		if (strcmp(mount.mnt_type, "tracefs") == 0 && (is_tracefs(mount.mnt_dir) || errno == EACCES))
			snprintf(path, PATH_MAX, "%s", mount.mnt_dir);
	if (mounts)
		endmntent(mounts);
	/* debugfs mounts it on first use. */
	if (!path[0] && is_tracefs(in_debugfs))
		memcpy(path, in_debugfs, sizeof(in_debugfs));
}

void privileges_read(struct privileges *privileges)
{
	char filesystems[4096];

	*privileges = (struct privileges){
		.capabilities = effective_capabilities(),
		.in_user_namespace = is_in_user_namespace(),
		.has_seccomp_filter = prctl(PR_GET_SECCOMP) == 2,
		.perf_event_paranoid = read_setting("/proc/sys/kernel/perf_event_paranoid"),
		.kptr_restrict = read_setting("/proc/sys/kernel/kptr_restrict"),
		.kernel_has_tracefs =
			!read_small_file("/proc/filesystems", filesystems, sizeof(filesystems)) ||
			strstr(filesystems, "tracefs"),
	};
	read_lockdown(privileges->lockdown, sizeof(privileges->lockdown));
	find_tracefs(privileges->tracefs);
	if (readlink("/proc/self/exe", privileges->program, sizeof(privileges->program) - 1) < 0)
		snprintf(privileges->program, sizeof(privileges->program), "PROGRAM");
}
