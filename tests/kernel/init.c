/* The only process of the guest that scripts/kernel-trial boots. */
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#include "results.h"

static void finish(const char *verdict)
{
	printf("trial: %s\n", verdict);
	tcdrain(STDOUT_FILENO);
	reboot(RB_AUTOBOOT);
	exit(EXIT_FAILURE);
}

static void step(const char *what, bool succeeded)
{
	printf("trial: %s: %s\n", what, succeeded ? "yes" : "NO");
	if (!succeeded)
		finish("failed");
}

int main(void)
{
	struct results results = { 0 };
	const int key = 0;

	if (getpid() != 1) {
		fputs("init: this runs only as the first process of a guest\n", stderr);
		return EXIT_FAILURE;
	}
	step("the kernel boots",
	     !mount("proc", "/proc", "proc", 0, NULL) && !mount("sysfs", "/sys", "sysfs", 0, NULL));
	step("the module loads",
	     syscall(SYS_finit_module, open("/trial.ko", O_RDONLY | O_CLOEXEC), "", 0) == 0);
	step("the kernel takes its BTF", access("/sys/kernel/btf/trial", R_OK) == 0);

	struct bpf_object *object = bpf_object__open("/probe.bpf.o");

	step("the program passes the verifier", object && bpf_object__load(object) == 0);
	step("it attaches", bpf_program__attach(bpf_object__find_program_by_name(object, "on_rename")));
	prctl(PR_SET_NAME, "renamed");
	bpf_map__lookup_elem(bpf_object__find_map_by_name(object, "results_map"), &key, sizeof(key), &results,
			     sizeof(results), 0);
	step("it fires once", results.calls == 1);
	step("the kfuncs answer", results.sum == getpid() + ADDEND);
	step("the per-CPU variable is right", results.running_pid == getpid());
	finish("passed");
}
