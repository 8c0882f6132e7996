/* The places that get a probe, and what is done at each. */
#pragma once

#include "methods/plan.h"
#include "methods/record/tables.h"

struct site {
	struct site_row row;
	const struct probe_image *image;
	/* As in struct bpf_site. */
	const char *symbol;
	uint64_t offset, running_address;
};

/* What became of each of probe_plan.probed. */
struct method_status {
	const char *obstacle; /* why it has no site after all, or NULL */
	bool lacks_exits;     /* only its entries can be seen */
	int refusal;	      /* the kernel's errno value */
};

/* Start with a zeroed one. The sites of an image are neighbours. */
struct sites {
	VECTOR(struct site) all;
	struct method_status *methods;
};

/* kernel_sites.c. @kallsyms may lack addresses. */
struct dwarves_error *sites_add_kernel(struct sites *sites, struct probe_plan *plan,
				       const struct kallsyms *kallsyms);
/* Leave out what the kernel says that it will refuse, if we may ask. False when out of memory. */
bool sites_drop_notrace(struct sites *sites, const struct probe_plan *plan);
void settings_find_preempt_count(struct record_settings *settings, const struct probe_plan *plan,
				 const struct kallsyms *kallsyms);

/* exits.c */
struct dwarves_error *sites_add_program(struct sites *sites, const struct probe_plan *plan,
					const struct probe_image *image);

/* registers.c. These take DWARF's numbers and OPERAND_ values, and give what a site_row holds. */
uint32_t register_place(unsigned machine, int number);
void row_set_entry(struct site_row *row, const struct probe_plan *plan, size_t method);
void settings_set_registers(struct record_settings *settings, unsigned machine);
/* Whether the frame at @address has been taken down, as it must be for a tail call. True if that is unknown.
 */
bool frame_may_be_gone(const struct probe_image *image, uint64_t address);
unsigned machine_of_host(void);
