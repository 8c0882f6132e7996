/* Where no probe may go. The kernel refuses some of these places itself, but by no means all. */
#include "methods/kallsyms.h"
#include "methods/patterns.h"
#include "methods/planner.h"
#include "probe/kernel_rules.h"

#define HANDLERS "the probe handlers run it"
#define SWITCHES "switches stacks, so its return cannot be caught"

/* Besides the kernel's rules for any probe, these are for our handlers and return probes. */
static const struct text_rule symbols[] = {
	{ "__switch_to", SWITCHES },
	{ "cpu_switch_to", SWITCHES },
	{ "notify_die", HANDLERS },
	{ "*kprobe*", HANDLERS },
	{ "*kretprobe*", HANDLERS },
	{ "*ftrace_ops*", HANDLERS },
	{ "*rethook*", HANDLERS },
	{ "*call_rcu*", HANDLERS },
	{ "*sched_clock*", HANDLERS },
	{ "*kfence_handle*", HANDLERS },
	{ 0 },
};

/* Probing itself, the clock, relay, and a fault-safe copy with the fault that it may take. */
static const char *const handler_units[] = {
	"kernel/kprobes.c",
	"arch/*/kprobes/*",
	"arch/*/probes/*",
	"*/rethook.c",
	"*/ftrace.c",
	"lib/objpool.c",
	"arch/*/alternative.c",
	"arch/*/traps.c",
	"arch/*/debug-monitors.c",
	"kernel/time/timekeeping.c",
	"drivers/clocksource/*",
	"arch/*/tsc.c",
	"arch/*/hpet.c",
	"arch/*/*clock.c",
	"arch/*/xen/time.c",
	"kernel/time/jiffies.c",
	"kernel/relay.c",
	"kernel/irq_work.c",
	"*/maccess.c",
	"*/extable.c",
	"arch/*/mm/fault.c",
	"lib/string.c",
	"kernel/locking/lockdep.c",
	NULL,
};

/* With BTF it is that of the running kernel, and otherwise that of the link. 0 if it is not known. */
static uint64_t address_of(const struct probe_plan *plan, const struct probe_image *image, const char *name)
{
	if (plan->source == FROM_KERNEL_BTF) {
		const struct kallsym *running = kallsyms_find(plan->kallsyms, image->module, name, NULL);

		return running ? running->address : 0;
	}

	const struct dwarves_symbol *linked = image_symbol(image, name);

	return linked ? linked->place->address : 0;
}

static bool forbid(const struct probe_plan *plan, struct probe_image *image, const char *start,
		   const char *end, const char *reason)
{
	struct forbidden_range range = { .start = address_of(plan, image, start),
					 .end = address_of(plan, image, end),
					 .reason = reason };

	return !range.start || !range.end || vector_push(&image->forbidden, range);
}

bool safety_prepare(const struct probe_plan *plan, struct probe_image *image)
{
	if (image->module)
		return true;
	for (const struct text_rule *rule = kernel_text_ranges; rule->pattern; rule++) {
		char start[64], end[64];

		snprintf(start, sizeof(start), "__%s_text_start", rule->pattern);
		snprintf(end, sizeof(end), "__%s_text_end", rule->pattern);
		if (!forbid(plan, image, start, end, rule->reason))
			return false;
	}
	/* BTF names no sections. */
	return plan->source != FROM_KERNEL_BTF ||
	       forbid(plan, image, "_sinittext", "_einittext", kernel_freed_code);
}

static const char *objection_to_symbol(const char *name)
{
	return kernel_symbol_objection(name) ?: text_rules_apply(symbols, name);
}

static const char *objection_to_address(const struct probe_image *image, uint64_t address)
{
	for (size_t i = 0; image && i < image->forbidden.count; i++) {
		const struct forbidden_range *range = &image->forbidden.items[i];

		if (address >= range->start && address < range->end)
			return range->reason;
	}
	return NULL;
}

const char *safety_objection(const struct probe_plan *plan, const struct method *method)
{
	const struct dwarves_copy *copy = method->copy;
	const char *reason = plan->source == FROM_PROGRAMS ? NULL : objection_to_symbol(method->symbol);

	if (!reason && plan->source == FROM_KERNEL_BTF && method->image)
		return objection_to_address(method->image, address_of(plan, method->image, method->symbol));
	if (reason || !copy)
		return reason;
	if (copy->flags & DWARVES_COPY_COLD)
		return "a cold fragment, which is jumped to and not called";
	if (plan->source == FROM_PROGRAMS)
		return NULL;
	if (copy->place->section && (reason = kernel_section_objection(copy->place->section)))
		return reason;
	if ((reason = objection_to_address(method->image, copy->place->address)))
		return reason;
	for (const char *const *pattern = handler_units; *pattern; pattern++)
		if (tail_matches(*pattern, copy->unit_name, '/'))
			return HANDLERS;
	return NULL;
}
