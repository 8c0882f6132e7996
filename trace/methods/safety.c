/* Where no probe may go. The kernel refuses some of these places itself, but by no means all. */
#include <fnmatch.h>

#include "methods/patterns.h"
#include "methods/planner.h"

#define INIT "init or exit code, which is freed"
#define TRAMPOLINE "a trampoline, which the kernel patches"
#define FORBIDDEN "code that the kernel keeps probes out of"
#define HANDLERS "the probe handlers run it"
#define SWITCHES "switches stacks, so its return cannot be caught"

struct rule {
	const char *pattern, *reason;
};

static const struct rule sections[] = {
	{ "*init.text*", INIT },
	{ "*exit.text*", INIT },
	{ ".head.text", INIT },
	{ ".noinstr.text", FORBIDDEN },
	{ ".kprobes.text", FORBIDDEN },
	{ ".entry.text", FORBIDDEN },
	{ ".static_call.text", TRAMPOLINE },
	{ ".hyp.*", FORBIDDEN },
	{ 0 },
};

/* The linker folds these sections into the kernel's .text, between __NAME_text_start and __NAME_text_end. */
static const struct rule ranges[] = {
	{ "noinstr", FORBIDDEN },  { "kprobes", FORBIDDEN }, { "entry", FORBIDDEN },
	{ "irqentry", FORBIDDEN }, { "cpuidle", FORBIDDEN }, { "static_call", TRAMPOLINE },
	{ "hyp", FORBIDDEN },	   { "idmap", FORBIDDEN },   { 0 },
};

static const struct rule symbols[] = {
	{ "__SCT__*", TRAMPOLINE },    { "__switch_to", SWITCHES },	{ "cpu_switch_to", SWITCHES },
	{ "notify_die", HANDLERS },    { "*kprobe*", HANDLERS },	{ "*kretprobe*", HANDLERS },
	{ "*ftrace_ops*", HANDLERS },  { "*rethook*", HANDLERS },	{ "*call_rcu*", HANDLERS },
	{ "*sched_clock*", HANDLERS }, { "*kfence_handle*", HANDLERS }, { 0 },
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

/* @end is "start" or "end". */
static const struct dwarves_symbol *find_boundary(const struct probe_image *image, const struct rule *range,
						  const char *end)
{
	char name[64];

	snprintf(name, sizeof(name), "__%s_text_%s", range->pattern, end);
	return image_symbol(image, name);
}

bool safety_prepare(struct probe_image *image)
{
	for (const struct rule *rule = ranges; rule->pattern && !image->module; rule++) {
		const struct dwarves_symbol *start = find_boundary(image, rule, "start");
		const struct dwarves_symbol *end = find_boundary(image, rule, "end");

		if (!start || !end)
			continue;

		struct forbidden_range range = { .start = start->place->address,
						 .end = end->place->address,
						 .reason = rule->reason };

		if (!vector_push(&image->forbidden, range))
			return false;
	}
	return true;
}

static const char *apply(const struct rule *rule, const char *name)
{
	while (rule->pattern && fnmatch(rule->pattern, name, 0) != 0)
		rule++;
	return rule->reason;
}

const char *safety_objection(const struct probe_method *method)
{
	const struct dwarves_copy *copy = method->copy;
	const char *reason = apply(symbols, method->symbol);

	if (reason || !copy)
		return reason;
	if (copy->flags & DWARVES_COPY_COLD)
		return "a cold fragment, which is jumped to and not called";
	if (copy->place->section && (reason = apply(sections, copy->place->section)))
		return reason;
	for (size_t i = 0; method->image && i < method->image->forbidden.count; i++) {
		const struct forbidden_range *range = &method->image->forbidden.items[i];

		if (copy->place->address >= range->start && copy->place->address < range->end)
			return range->reason;
	}
	for (const char *const *pattern = handler_units; *pattern; pattern++)
		if (tail_matches(*pattern, copy->unit_name, '/'))
			return HANDLERS;
	return NULL;
}
