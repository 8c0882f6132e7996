/* What the files of trace/process share. */
#pragma once

#include "base/map.h"
#include "process/ranges.h"
#include "process/symbols.h"

/* One of the two files of a binary. */
struct found_file {
	const char *path; /* NULL if there is none */
	Elf *elf;
	struct dwarves_file *file; /* opened on first use */
	bool cannot_be_opened;
};

/* Where a section of a module's code lies, from the start of its mapping and in its dwarves_file. */
struct placed_section {
	uint64_t offset, size, address;
};

struct binary_files {
	struct system *system;
	int32_t pid;	     /* of the first process that mapped it */
	uint64_t start, end; /* of that mapping */
	uint64_t inode;	     /* or 0 */
	struct found_file code, debug;
	int memory_file; /* holds a copy of the vDSO; or -1 */
	bool was_debug_sought, lacks_dwarf;
	VECTOR(GElf_Phdr) segments; /* those that are loaded */
	VECTOR(struct placed_section) sections;
	struct symbol_table own_symbols;
	const struct symbol_table *symbols; /* NULL until needed; it may be the system's kallsyms */
};

struct mapping_state {
	struct mapping mapping; /* first, so that either pointer gives the other */
	bool was_placed, has_bias;
	uint64_t bias;			    /* what is added to an ELF address */
	bool was_heap_judged, is_mere_heap; /* no binary lies in it */
};

struct system {
	struct search_paths paths;
	unsigned machine;
	const char *release;
	struct arena arena;
	struct map strings;	     /* by their hash */
	struct map tasks, processes; /* by tid and by pid */
	struct map binaries_by_key, listed_ids, files;
	VECTOR(struct binary *) binaries;
	VECTOR(struct address_space *) spaces;
	uint64_t task_count, file_count;

	const struct mapping *kernel; /* its offset is the address of the symbol that its path ends in */
	struct range_list *modules;   /* and BPF programs */
	struct symbol_table kallsyms;
	bool was_kallsyms_read;
	struct unwinders *unwinders;
};

#define KERNEL_NAME "[kernel.kallsyms]"

/* The one copy of @text; NULL when out of memory. */
const char *system_string(struct system *system, const char *text);

/* ---- mappings.c ---- */

/* @space is NULL for the kernel. */
struct dwarves_error *mappings_add(struct system *system, struct address_space *space, int32_t pid,
				   const struct perf_mmap *mmap);
struct dwarves_error *mappings_add_kernel_symbol(struct system *system, const struct perf_record *record);

/* ---- search.c. These set files->code and files->debug. ---- */

struct dwarves_error *search_code(struct binary *binary);
struct dwarves_error *search_debug(struct binary *binary);

/* Where perf's cache has the file called @name of a binary with this ID. NULL when out of memory. */
const char *search_cache_path(struct system *system, struct arena *arena, const struct build_id *id,
			      const char *name);

/* Whether the recording is of the kernel that runs here, if perhaps from another boot. */
bool search_is_of_running_kernel(const struct system *system);

bool build_ids_are_equal(const struct build_id *a, const struct build_id *b);

/* ---- binary.c ---- */

struct dwarves_error *binary_symbols(struct binary *binary, const struct symbol_table **out);
void binary_free(struct binary *binary);

/* ---- locate.c ---- */

/* Work out has_bias and bias. */
struct dwarves_error *mapping_place(struct system *system, const struct mapping *mapping,
				    const struct mapping_state **out);

/* ---- unwind.c ---- */

/* Accepts NULL. */
void unwinders_free(struct unwinders *unwinders);
