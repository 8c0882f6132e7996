/*
 * The kernel, module or program that is asked about.
 *
 * A target remembers its first failure, such as a damaged unit or a lack of memory. The helpers here then
 * give nothing, and the caller checks once, with target_take_error(). That a value cannot be fetched is no
 * failure: it is a refusal, which is a text.
 */
#pragma once

#include "base/map.h"
#include "base/path.h"
#include "base/vector.h"
#include "dwarves_file.h"
#include "probe/event.h"
#include "probe/machine.h"

struct probe_target_opts {
	enum probe_target_kind kind;
	const char *path;	      /* ELF. For the kernel, raw BTF will do, or NULL for /proc/kallsyms. */
	const char *btf_base;	      /* for a module that has only BTF; or NULL */
	const char *module;	      /* the name of a module whose `path` is raw BTF */
	const char *source_directory; /* where sources are sought first; or NULL */
	const char *root;	      /* what the absolute paths of sources count from; or NULL */
	bool is_running;	      /* /proc/kallsyms may stand in for a missing symbol table */
};

typedef VECTOR(const struct dwarves_file_symbol *) symbol_vector;

struct probe_target {
	struct probe_target_info info;
	struct probe_target_opts opts;
	const struct probe_machine *machine;
	const char *no_dwarf;	   /* why there is none, or NULL */
	struct dwarves_model *btf; /* only if there is no DWARF; may be NULL */
	const struct dwarves_section *const *sections;
	size_t section_count;
	symbol_vector kallsyms; /* by name */

	struct arena arena; /* holds every answer */
	struct dwarves_error *error;

	/* These are filled on demand. */
	VECTOR(struct dwarves_model *) excerpts;
	struct map bodies, units, globals, anchors, matched, first_instances, sources;
	struct relocation_table *relocations;
	struct kernel_tables *tables;
};

/* Errors name the file. */
struct dwarves_error *probe_target_open(const struct probe_target_opts *opts, struct probe_target **out);
/* Frees every answer too. Accepts NULL. */
void probe_target_close(struct probe_target *target);

/* The EM_ value of the machine that we run on; EM_NONE if it is none that can be probed. */
unsigned probe_host_machine(void);

/* Take over @error, which may be NULL. True if it is, and nothing failed before. */
bool target_check(struct probe_target *target, struct dwarves_error *error);
/* Note a lack of memory unless @succeeded, and return that. */
bool target_has_memory(struct probe_target *target, bool succeeded);
struct dwarves_error *target_take_error(struct probe_target *target);

/* Zeroed memory, or NULL. */
void *target_alloc(struct probe_target *target, size_t count, size_t size);
/* A copy, or NULL. */
void *target_keep(struct probe_target *target, const void *items, size_t count, size_t size);
/* Never NULL: "" after a failure. */
const char *target_format(struct probe_target *target, const char *format, ...) PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull));
/* The name of @type as C writes it. Never NULL. */
const char *target_type_name(struct probe_target *target, const struct dwarves_type *type);

/* These give NULL if there is none. */
const struct dwarves_section *target_section(const struct probe_target *target, const char *name);
const struct dwarves_section *target_section_at(const struct probe_target *target, uint64_t address);
const struct dwarves_file_symbol *target_symbol_at(struct probe_target *target, uint64_t address);

struct symbols {
	const struct dwarves_file_symbol *const *items;
	size_t count;
};

/* Those called @name, or all for NULL. From /proc/kallsyms, addresses are 0 without privilege. */
struct symbols target_symbols(struct probe_target *target, const char *name);
/* Whether target_symbols() can tell anything: raw BTF of a kernel that is not running has no symbols. */
bool target_has_symbols(const struct probe_target *target);

bool symbol_is_code(const struct dwarves_file_symbol *symbol);

/* How the kernel is told of the code at @address. Returns why that cannot be done, or NULL. */
const char *target_place(struct probe_target *target, uint64_t address, struct probe_place *place);
/* Likewise, counting from the kernel's anchor, which no module can be a namesake of. False if it has none. */
bool target_anchored_place(struct probe_target *target, uint64_t address, struct probe_place *place);

/* Whether two paths may mean one source file: one ends in the other. Either may be NULL. */
bool same_source(const char *path, const char *other);
