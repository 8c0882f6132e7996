#include "process/permissions.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "process/privileges.h"

#define NEED_ANY_TRACEFS (NEED_TRACEFS | NEED_TRACEFS_WRITE)
#define NEED_ANY_PERF (NEED_PERF_USER | NEED_PERF_KERNEL | NEED_PERF_SYSTEM | NEED_PERF_PROBES)
#define STOPPED_BY_LOCKDOWN (NEED_BPF | NEED_KPROBES | NEED_ANY_TRACEFS)

/* Each rule returns the obstacle that it sees, or NULL. */
typedef struct dwarves_error *rule(const struct privileges *have, unsigned needs);

#define obstacle(...) error_with_code(DWARVES_ERROR_SYSTEM, __VA_ARGS__)

/* CAP_SYS_ADMIN includes CAP_BPF and CAP_PERFMON, which were split off it. */
static bool may(const struct privileges *have, unsigned capability)
{
	return privileges_have(have, capability) || privileges_have(have, CAP_SYS_ADMIN);
}

static struct dwarves_error *lacking(const struct privileges *have, const char *names, const char *for_setcap)
{
	if (have->in_user_namespace)
		return obstacle(
			"this needs %s on the host, and the process is in a user namespace; run it as root "
			"outside the container",
			names);
	if (geteuid() == 0)
		return obstacle(
			"this process is root but lacks %s (CapEff is %#llx); start its container with "
			"--cap-add, or its service with AmbientCapabilities=",
			names, (unsigned long long)have->capabilities);
	return obstacle("this process lacks %s (CapEff is %#llx); run it with sudo, or: sudo setcap %s+ep %s",
			names, (unsigned long long)have->capabilities, for_setcap, have->program);
}

static struct dwarves_error *check_lockdown(const struct privileges *have, unsigned needs)
{
	if (!(needs & STOPPED_BY_LOCKDOWN) || strcmp(have->lockdown, "confidentiality") != 0)
		return NULL;
	return obstacle("the kernel is locked down (/sys/kernel/security/lockdown is confidentiality), which "
			"forbids tracing even to root; boot with lockdown=integrity");
}

static struct dwarves_error *check_bpf(const struct privileges *have, unsigned needs)
{
	if (!(needs & NEED_BPF) || (may(have, CAP_BPF) && may(have, CAP_PERFMON)))
		return NULL;

	const char *names = "CAP_BPF and CAP_PERFMON";

	if (may(have, CAP_BPF))
		names = "CAP_PERFMON";
	else if (may(have, CAP_PERFMON))
		names = "CAP_BPF";
	return lacking(have, names, "cap_bpf,cap_perfmon");
}

static bool exists(const char *path)
{
	return access(path, F_OK) == 0 || errno != ENOENT;
}

static struct dwarves_error *check_kernel_features(const struct privileges *have, unsigned needs)
{
	static const struct {
		unsigned need;
		const char *file, *feature, *option;
	} features[] = {
		{ NEED_ANY_PERF, "/sys/bus/event_source", "perf events", "CONFIG_PERF_EVENTS" },
		{ NEED_KPROBES, "/sys/bus/event_source/devices/kprobe", "kprobes", "CONFIG_KPROBE_EVENTS" },
		{ NEED_UPROBES, "/sys/bus/event_source/devices/uprobe", "uprobes", "CONFIG_UPROBE_EVENTS" },
		{ NEED_KERNEL_BTF, "/sys/kernel/btf/vmlinux", "BTF", "CONFIG_DEBUG_INFO_BTF" },
	};

	(void)have;
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		if (!(needs & features[i].need) || exists(features[i].file))
			continue;
		if (!exists("/sys/kernel"))
			return obstacle("sysfs is not mounted; run: sudo mount -t sysfs sysfs /sys");
		return obstacle("the kernel has no %s (there is no %s); boot one that was built with %s=y",
				features[i].feature, features[i].file, features[i].option);
	}
	return NULL;
}

static struct dwarves_error *tracefs_refusal(const struct privileges *have, const char *path, bool to_write)
{
	struct stat status;
	struct statvfs filesystem;

	if (to_write && statvfs(have->tracefs, &filesystem) == 0 && filesystem.f_flag & ST_RDONLY)
		return obstacle("%s is mounted read-only; run: sudo mount -o remount,rw %s", have->tracefs,
				have->tracefs);
	if (stat(path, &status) && stat(path = have->tracefs, &status))
		return obstacle("%s is inside a directory that user %u may not enter; run with sudo", path,
				geteuid());
	if (to_write)
		return obstacle("%s has mode %03o and owner %u, so user %u may not add or delete probes; run "
				"with sudo",
				path, status.st_mode & 0777, status.st_uid, geteuid());
	return obstacle(
		"%s has mode %03o and owner %u, so user %u may not read it; run with sudo, or: sudo mount "
		"-o remount,mode=750,gid=%u %s",
		path, status.st_mode & 0777, status.st_uid, geteuid(), getegid(), have->tracefs);
}

/* Whether we may open a file of tracefs. One that this kernel lacks is no obstacle. */
static struct dwarves_error *check_tracefs_file(const struct privileges *have, const char *name,
						bool to_write)
{
	char path[PATH_MAX + 32];

	snprintf(path, sizeof(path), "%s/%s", have->tracefs, name);

	/* access() would ignore the capabilities of a user who is not root. */
	int descriptor = open(path, O_CLOEXEC | (to_write ? O_WRONLY | O_APPEND : O_RDONLY));

	if (descriptor >= 0)
		close(descriptor);
	else if (errno == EACCES || errno == EROFS)
		return tracefs_refusal(have, path, to_write);
	else if (errno == EPERM)
		return obstacle("the kernel refuses to open %s, as it does when it is locked down; see "
				"/sys/kernel/security/lockdown, and boot with lockdown=integrity",
				path);
	return NULL;
}

static struct dwarves_error *check_tracefs(const struct privileges *have, unsigned needs)
{
	if (!(needs & NEED_ANY_TRACEFS))
		return NULL;
	if (!have->tracefs[0] && !have->kernel_has_tracefs)
		return obstacle(
			"the kernel has no tracefs (see /proc/filesystems); boot one that was built with "
			"CONFIG_FTRACE=y");
	if (!have->tracefs[0])
		return obstacle(
			"tracefs is not mounted; run: sudo mount -t tracefs tracefs /sys/kernel/tracing");
	if (needs & NEED_TRACEFS_WRITE)
		return check_tracefs_file(have, "kprobe_events", true)
			       ?: check_tracefs_file(have, "uprobe_events", true);
	return check_tracefs_file(have, "events/header_page", false);
}

static struct dwarves_error *check_perf(const struct privileges *have, unsigned needs)
{
	int paranoid = have->perf_event_paranoid, most = 2;

	if (!(needs & NEED_ANY_PERF) || privileges_have(have, CAP_SYS_ADMIN))
		return NULL;
	if ((needs & NEED_PERF_PROBES) && (needs & NEED_UPROBES))
		return lacking(have, "CAP_SYS_ADMIN", "cap_sys_admin");
	if ((needs & NEED_PERF_PROBES) && !may(have, CAP_PERFMON))
		return lacking(have, "CAP_PERFMON", "cap_bpf,cap_perfmon");
	/* Above 2 is an addition of Debian and Ubuntu, which CAP_PERFMON does not lift. */
	if (!may(have, CAP_PERFMON) && (needs & NEED_PERF_KERNEL))
		most = 1;
	if (!may(have, CAP_PERFMON) && (needs & NEED_PERF_SYSTEM))
		most = 0;
	if (paranoid <= most)
		return NULL;
	return obstacle(
		"kernel.perf_event_paranoid is %d, and this needs %d or less; run with sudo, or: sudo sysctl "
		"kernel.perf_event_paranoid=%d",
		paranoid, most, most);
}

static struct dwarves_error *check_kernel_addresses(const struct privileges *have, unsigned needs)
{
	if (!(needs & NEED_KERNEL_ADDRESSES))
		return NULL;
	if (have->kptr_restrict >= 2)
		return obstacle(
			"kernel.kptr_restrict is %d, which hides the kernel's addresses even from root; run: "
			"sudo sysctl kernel.kptr_restrict=1",
			have->kptr_restrict);
	if (privileges_have(have, CAP_SYSLOG) || (have->kptr_restrict <= 0 && have->perf_event_paranoid <= 1))
		return NULL;
	return obstacle(
		"/proc/kallsyms hides the kernel's addresses: this process lacks CAP_SYSLOG, "
		"kernel.kptr_restrict is %d and kernel.perf_event_paranoid is %d; run with sudo, or: sudo "
		"sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1",
		have->kptr_restrict, have->perf_event_paranoid);
}

static struct dwarves_error *check_others_process(const struct privileges *have, unsigned needs)
{
	if (!(needs & NEED_OTHERS_PROCESS) || privileges_have(have, CAP_SYS_PTRACE))
		return NULL;
	return lacking(have, "CAP_SYS_PTRACE, for a process of another user", "cap_perfmon,cap_sys_ptrace");
}

static struct dwarves_error *first_obstacle(const struct privileges *have, unsigned needs)
{
	/* What sudo cannot cure comes first. */
	static rule *const rules[] = { check_lockdown,	    check_kernel_features,
				       check_bpf,	    check_tracefs,
				       check_perf,	    check_kernel_addresses,
				       check_others_process };
	struct dwarves_error *error = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(rules) && !error; i++)
		error = rules[i](have, needs);
	return error;
}

struct dwarves_error *permission_check(unsigned needs)
{
	struct privileges have;

	privileges_read(&have);
	return first_obstacle(&have, needs);
}

/* For a refusal that no rule explains. */
static struct dwarves_error *suspicion(const struct privileges *have, unsigned needs, int number)
{
	struct dwarves_error *refusal = error_from_errno(number), *error;
	const char *text = refusal->message;

	if (have->has_seccomp_filter)
		error = obstacle(
			"%s, perhaps by the seccomp filter that this process is under; start its container "
			"with --security-opt seccomp=unconfined",
			text);
	else if (!have->lockdown[0] && (needs & STOPPED_BY_LOCKDOWN))
		error = obstacle(
			"%s, perhaps since the kernel is locked down; to see, run: sudo mount -t securityfs "
			"none /sys/kernel/security; cat /sys/kernel/security/lockdown",
			text);
	else
		error = obstacle(
			"%s, although no capability or setting is amiss; a security module may forbid it, "
			"see: sudo dmesg",
			text);
	error_free(refusal);
	return error;
}

struct dwarves_error *permission_error(unsigned needs, int number, const char *what, ...)
{
	struct privileges have;
	va_list arguments;

	privileges_read(&have);

	/* Lockdown takes helpers away from BPF, which the verifier reports as an invalid program. */
	bool is_refusal = number == EPERM || number == EACCES;
	bool is_absence = number == ENOENT || number == ENOSYS || number == EROFS || number == ESRCH;
	struct dwarves_error *error =
		is_refusal || is_absence ? first_obstacle(&have, needs) : check_lockdown(&have, needs);

	if (!error)
		error = is_refusal ? suspicion(&have, needs, number) : error_from_errno(number);
	if (!error->is_static)
		error->errno_value = number;

	va_start(arguments, what);
	struct dwarves_error *context = error_format(what, arguments);
	va_end(arguments);

	error = error_prefix(error, "%s", context->message);
	error_free(context);
	return error ?: error_no_memory();
}

struct dwarves_error *permission_find_tracefs(bool to_write, char path[PATH_MAX])
{
	struct privileges have;

	privileges_read(&have);
	memcpy(path, have.tracefs, PATH_MAX);
	return first_obstacle(&have, to_write ? NEED_TRACEFS_WRITE : NEED_TRACEFS);
}
