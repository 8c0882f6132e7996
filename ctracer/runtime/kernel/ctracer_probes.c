/* The life of ctracer.ko: check that this is the right kernel, plant the probes, record, remove them. */
#include "ctracer_module.h"

#include <linux/fs.h>
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/version.h>

#if !defined(CONFIG_KRETPROBES) || !defined(CONFIG_RELAY) || !defined(CONFIG_DEBUG_FS)
#error "ctracer needs a kernel with: scripts/config -e KPROBES -e RELAY -e DEBUG_FS"
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 11, 0)
#define get_kretprobe(instance) ((instance)->rp)
#endif

#define NOTES_SIZE 4096

static unsigned int maxactive = 64;
module_param(maxactive, uint, 0444);
MODULE_PARM_DESC(maxactive, "Calls of one function that can be open at once, besides two for each CPU");

struct probe {
	struct kretprobe kretprobe;
	int error;
};

/* What an entry leaves for its exit. */
struct call {
	u64 entered;
	unsigned long object;
};

static struct probe *probes;
static struct kretprobe **planted;
static unsigned int planted_count;
/* Only while all probes are in place, so that no tree of calls has gaps. */
static bool is_recording;

/* A probe that is a breakpoint runs its handler as an NMI, so that level says nothing of the function. */
static enum ctracer_context current_context(void)
{
	unsigned long hardirqs = hardirq_count() >> HARDIRQ_SHIFT;

	if (hardirqs > (preempt_count() & NMI_MASK) >> NMI_SHIFT)
		return CTRACER_IN_HARDIRQ;
	return in_serving_softirq() ? CTRACER_IN_SOFTIRQ : CTRACER_IN_TASK;
}

static enum ctracer_pointer collect(unsigned long object, void *state)
{
	struct ctracer_source source = { .object = object };

	if (!object)
		return CTRACER_POINTER_NULL;
	if (IS_ERR_VALUE(object))
		return CTRACER_POINTER_BAD;
	ctracer_collect(&source, state);
	return source.faulted ? CTRACER_POINTER_BAD : CTRACER_POINTER_OK;
}

static void record_event(enum ctracer_event event, unsigned int probe, struct call *call, u64 result)
{
	struct ctracer_record *record;
	unsigned long flags;
	u64 now;

	local_irq_save(flags);
	now = ktime_get_mono_fast_ns();
	if (event == CTRACER_ENTRY)
		call->entered = now;
	record = ctracer_reserve();
	if (record) {
		record->time = now;
		record->entered = call->entered;
		record->object = call->object;
		record->result = result;
		record->pid = current->pid;
		record->probe = probe;
		memcpy(record->comm, current->comm, sizeof(record->comm));
		record->event = event;
		record->context = current_context();
		record->pointer = collect(call->object, record + 1);
		ctracer_commit();
	}
	local_irq_restore(flags);
}

/* The number of the probe that fired, or -1 if nothing is to be recorded. */
static int probe_to_record(struct kretprobe_instance *instance)
{
	struct kretprobe *kretprobe = get_kretprobe(instance);

	if (!kretprobe || !READ_ONCE(is_recording))
		return -1;
	return container_of(kretprobe, struct probe, kretprobe) - probes;
}

/* Returns nonzero to do without the exit. */
static int on_entry(struct kretprobe_instance *instance, struct pt_regs *registers)
{
	struct call *call = (void *)instance->data;
	int probe = probe_to_record(instance);

	if (probe < 0)
		return 1;
	call->object = regs_get_kernel_argument(registers, ctracer_methods[probe].argument);
	record_event(CTRACER_ENTRY, probe, call, 0);
	return 0;
}

static int on_exit(struct kretprobe_instance *instance, struct pt_regs *registers)
{
	int probe = probe_to_record(instance);

	if (probe >= 0)
		record_event(CTRACER_EXIT, probe, (void *)instance->data, regs_return_value(registers));
	return 0;
}

void ctracer_get_status(unsigned int probe, struct ctracer_probe_status *status)
{
	const struct kretprobe *kretprobe = &probes[probe].kretprobe;

	status->missed = READ_ONCE(kretprobe->nmissed) + READ_ONCE(kretprobe->kp.nmissed);
	status->error = -probes[probe].error;
}

/* Whether the notes in the sysfs file at @path hold the build ID of @image: 0, -ENOEXEC or another error. */
static int find_build_id(const char *path, const struct ctracer_image *image)
{
	struct file *file = filp_open(path, O_RDONLY, 0);
	loff_t position = 0;
	ssize_t size, i;
	char *notes;
	int error;

	if (IS_ERR(file))
		return PTR_ERR(file);
	notes = kmalloc(NOTES_SIZE, GFP_KERNEL);
	size = notes ? kernel_read(file, notes, NOTES_SIZE, &position) : -ENOMEM;
	error = size < 0 ? size : -ENOEXEC;
	for (i = 0; error && i + (ssize_t)image->build_id_size <= size; i += 4)
		if (memcmp(notes + i, image->build_id, image->build_id_size) == 0)
			error = 0;
	kfree(notes);
	filp_close(file, NULL);
	return error;
}

/* Offsets into another build would put probes anywhere. A version cannot tell builds apart; a build ID can.
 */
static int check_image(const struct ctracer_image *image)
{
	char path[128] = "/sys/kernel/notes";
	int error;

	if (image->module)
		snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", image->module);
	error = find_build_id(path, image);
	if (error == -ENOEXEC)
		pr_err("generated for another build of %s (%*phN): run make again with the running one's "
		       "%s\n",
		       image->module ?: "the kernel", image->build_id_size, image->build_id,
		       image->module ? "MODULES=" : "VMLINUX=");
	else if (error == -ENOENT && image->module)
		pr_err("%s is not loaded: modprobe %s\n", image->module, image->module);
	else if (error)
		pr_err("cannot read %s (error %d): mount -t sysfs none /sys\n", path, error);
	return error;
}

/* One by one, since register_kretprobes() gives up all of them for one that is refused. */
static void plant_probes(void)
{
	unsigned int i;

	for (i = 0; i < ctracer_method_count; i++) {
		struct kretprobe *kretprobe = &probes[i].kretprobe;

		kretprobe->kp.symbol_name = ctracer_methods[i].anchor;
		kretprobe->kp.offset = ctracer_methods[i].offset;
		kretprobe->entry_handler = on_entry;
		kretprobe->handler = on_exit;
		kretprobe->data_size = sizeof(struct call);
		kretprobe->maxactive = min(maxactive, 4096U) + 2 * num_possible_cpus();
		probes[i].error = register_kretprobe(kretprobe);
		if (!probes[i].error)
			planted[planted_count++] = kretprobe;
		cond_resched();
	}
}

static void advise_on_debugfs(void)
{
	struct file *directory = filp_open("/sys/kernel/debug/kprobes", O_RDONLY, 0);

	if (!IS_ERR(directory))
		filp_close(directory, NULL);
	else if (PTR_ERR(directory) == -ENOENT)
		pr_warn("to read the log: mount -t debugfs none /sys/kernel/debug\n");
}

static int start(void)
{
	int error = ctracer_relay_open();

	if (error)
		return error;
	plant_probes();
	if (!planted_count) {
		pr_err("the kernel refused every probe, the first with error %d\n", probes[0].error);
		ctracer_relay_close();
		return probes[0].error;
	}
	pr_info("%u probes planted, %u refused\n", planted_count, ctracer_method_count - planted_count);
	advise_on_debugfs();
	WRITE_ONCE(is_recording, true);
	return 0;
}

static void free_probes(void)
{
	kvfree(planted);
	kvfree(probes);
}

static int __init ctracer_init(void)
{
	unsigned int i;
	int error = 0;

	for (i = 0; i < ctracer_image_count && !error; i++)
		error = check_image(&ctracer_images[i]);
	if (error)
		return error;
	probes = kvcalloc(ctracer_method_count, sizeof(*probes), GFP_KERNEL);
	planted = kvcalloc(ctracer_method_count, sizeof(*planted), GFP_KERNEL);
	error = probes && planted ? start() : -ENOMEM;
	if (error)
		free_probes();
	return error;
}

static void __exit ctracer_exit(void)
{
	WRITE_ONCE(is_recording, false);
	unregister_kretprobes(planted, planted_count);
	ctracer_relay_close();
	free_probes();
}

module_init(ctracer_init);
module_exit(ctracer_exit);
MODULE_DESCRIPTION("Traces the functions that take a pointer to one struct");
/* Kprobes and relay are exported only to modules that may be used under the GPL. */
MODULE_LICENSE("Dual MIT/GPL");
