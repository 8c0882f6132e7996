/* A CO-RE program for scripts/kernel-trial. It is loaded only in the guest. */
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "results.h"

extern struct task_struct *bpf_task_from_pid(s32 pid) __ksym;
extern void bpf_task_release(struct task_struct *task) __ksym;
extern int trial_add_pid(struct task_struct *task, int number) __ksym;
extern const struct rq runqueues __ksym;

/* Not a global variable: libbpf can tell that a kernel has those only if it has networking too. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, int);
	__type(value, struct results);
} results_map SEC(".maps");

SEC("fentry/__set_task_comm")
int BPF_PROG(on_rename, struct task_struct *renamed)
{
	struct results *results = bpf_map_lookup_elem(&results_map, &(int){ 0 });

	if (!results)
		return 0;

	const struct rq *queue = bpf_this_cpu_ptr(&runqueues);
	struct task_struct *task = bpf_task_from_pid(renamed->pid);

	if (!task)
		return 0;
	results->calls++;
	results->sum = trial_add_pid(task, ADDEND);
	results->running_pid = queue->curr->pid;
	bpf_task_release(task);
	return 0;
}

char licence[] SEC("license") = "Dual MIT/GPL";
