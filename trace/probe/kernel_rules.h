/* The parts of a kernel that no probe may go in, by name. ctracer's planner reads these too. */
#pragma once

struct text_rule {
	const char *pattern, *reason;
};

/* The linker folds these sections into the kernel's .text, between __NAME_text_start and __NAME_text_end. */
extern const struct text_rule kernel_text_ranges[];

/* The reason of the first of @rules, which end with a zeroed one, whose glob matches @name; or NULL. */
const char *text_rules_apply(const struct text_rule *rules, const char *name);

/* Why no probe may go in the section or the function with this @name, or NULL. */
const char *kernel_section_objection(const char *name);
const char *kernel_symbol_objection(const char *name);

/* The reason that these give for code that never runs once the kernel or the module has started. */
extern const char kernel_freed_code[];
