#include "probe/kernel_rules.h"

#include <fnmatch.h>
#include <stddef.h>

#define TRAMPOLINE "a trampoline, which the kernel patches"
#define FORBIDDEN "code that the kernel keeps probes out of"

const char kernel_freed_code[] = "init or exit code, which is freed";

static const struct text_rule sections[] = {
	{ "*init.text*", kernel_freed_code },
	{ "*exit.text*", kernel_freed_code },
	{ ".head.text", kernel_freed_code },
	{ ".noinstr.text", FORBIDDEN },
	{ ".kprobes.text", FORBIDDEN },
	{ ".entry.text", FORBIDDEN },
	{ ".static_call.text", TRAMPOLINE },
	{ ".altinstr_*", FORBIDDEN },
	{ ".hyp.*", FORBIDDEN },
	{ 0 },
};

const struct text_rule kernel_text_ranges[] = {
	{ "noinstr", FORBIDDEN },  { "kprobes", FORBIDDEN }, { "entry", FORBIDDEN },
	{ "irqentry", FORBIDDEN }, { "cpuidle", FORBIDDEN }, { "static_call", TRAMPOLINE },
	{ "hyp", FORBIDDEN },	   { "idmap", FORBIDDEN },   { 0 },
};

/* The kernel accepts a probe on a trampoline, and panics when it next patches that. */
static const struct text_rule symbols[] = {
	{ "__SCT__*", TRAMPOLINE },
	{ "__pfx_*", FORBIDDEN },
	{ "__cfi_*", FORBIDDEN },
	{ 0 },
};

const char *text_rules_apply(const struct text_rule *rules, const char *name)
{
	while (rules->pattern && fnmatch(rules->pattern, name, 0) != 0)
		rules++;
	return rules->reason;
}

const char *kernel_section_objection(const char *name)
{
	return text_rules_apply(sections, name);
}

const char *kernel_symbol_objection(const char *name)
{
	return text_rules_apply(symbols, name);
}
