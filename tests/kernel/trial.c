/* A module with a kfunc, for scripts/kernel-trial. It is loaded only in the guest. */
#include <linux/bpf.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/module.h>
#include <linux/sched.h>

__bpf_kfunc_start_defs();

/* The verifier lets a task through only if the module's task_struct is the kernel's own. */
__bpf_kfunc int trial_add_pid(struct task_struct *task, int number)
{
	return task->pid + number;
}

__bpf_kfunc_end_defs();

BTF_KFUNCS_START(trial_kfuncs)
BTF_ID_FLAGS(func, trial_add_pid, KF_TRUSTED_ARGS)
BTF_KFUNCS_END(trial_kfuncs)

static const struct btf_kfunc_id_set trial_set = { .owner = THIS_MODULE, .set = &trial_kfuncs };

static int __init trial_start(void)
{
	return register_btf_kfunc_id_set(BPF_PROG_TYPE_TRACING, &trial_set);
}

module_init(trial_start);
MODULE_DESCRIPTION("A kfunc for the trial of pahole's BTF");
/* The kernel offers kfuncs only to modules whose licence is compatible with its own. */
MODULE_LICENSE("Dual MIT/GPL");
