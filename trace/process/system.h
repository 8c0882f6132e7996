/*
 * The tasks, address spaces and binaries of one machine, as records tell of them or as /proc does.
 *
 * Whatever is reached from a system lasts until it is freed, so pointers serve as keys. Not thread-safe.
 * To name the call chains of a live process:
 *
 *	system_new(&(struct search_paths){ .is_live = true }, &system);
 *	system_read_kernel(system);
 *	system_read_process(system, pid);	and again after an exec or an mmap, or use system_apply()
 *	system_task(system, pid, tid, &task);
 *	chain_walk(...), of process/chain.h; or system_locate() and binary_symbol_at()
 */
#pragma once

#include "process/binary.h"

/* Where binaries are sought. The strings may be NULL, and must outlive the system. */
struct search_paths {
	const char *symfs;    /* a directory that stands for the root of the recording machine */
	const char *cache;    /* perf's build-ID cache, or an unpacked archive; NULL for ~/.debug */
	const char *vmlinux;  /* tried first for the kernel */
	const char *kallsyms; /* a copy of /proc/kallsyms, for a kernel without its vmlinux */
	bool is_live;	      /* the tasks run on this machine, now */
};

/* One mmap(), which never changes. Later ones may have covered parts of it. */
struct mapping {
	uint64_t start, end, offset;
	const char *path;
	struct binary *binary; /* NULL unless it is executable */
	bool is_executable, is_writable, is_shared;
	bool has_flags;	      /* is_writable and is_shared are known */
	uint64_t file_number; /* the same for the same device and inode, and never 0; 0 if not known */
};

/* A process from its fork or exec to its next exec. */
struct address_space {
	uint64_t number; /* from 1, in order of appearance */
	int32_t pid;
	struct range_list *ranges; /* private to trace/process, like the next */
	uint64_t lineage; /* the number of the space that an exec made, and that this one was forked from */
};

/* A thread. One whose tid is used again is another. */
struct task {
	uint64_t number; /* from 0, in order of appearance */
	int32_t pid, tid;
	const char *comm;	     /* now; equal names are the same pointer. ":TID" if not known. */
	struct address_space *space; /* now; never NULL */
	bool has_comm;
};

/* Where an address of a running task lies. */
struct location {
	uint64_t runtime_address;
	const struct mapping *mapping; /* NULL if none is known there */
	struct binary *binary;	       /* NULL if there is none */
	bool has_address;	       /* the binary was found, or at least its symbols */
	uint64_t address;	       /* in the binary; without has_address, the offset in its file */
};

/*
 * Two accesses touch the same memory if these are equal. A library's .data in two processes differs, and
 * MAP_SHARED at two addresses does not. Round `offset` down for the identity of a cacheline.
 */
struct memory_identity {
	uint64_t owner; /* the kernel, an address space, or a shared file */
	uint64_t offset;
};

struct system;

struct dwarves_error *system_new(const struct search_paths *paths, struct system **out);

/* Accepts NULL. */
void system_free(struct system *system);

/* Follow a mapping, fork, exec, new name or exit. Other records are passed over. */
struct dwarves_error *system_apply(struct system *system, const struct perf_record *record);

/* Take the threads and mappings of a live process from /proc. DWARVES_ERROR_NOT_FOUND if it is gone. */
struct dwarves_error *system_read_process(struct system *system, int32_t pid);

/* Likewise the running kernel and its modules. If their addresses are hidden, they get no symbols. */
struct dwarves_error *system_read_kernel(struct system *system);

/* The thread, which is made if it is new. */
struct dwarves_error *system_task(struct system *system, int32_t pid, int32_t tid, struct task **out);

/* The mapping that has @address now, or NULL. A @space of NULL is the kernel's; the upper half of 64-bit
 * addresses is found with any. */
const struct mapping *system_mapping_at(const struct system *system, const struct address_space *space,
					uint64_t address);

/* Locate an address of code. This seeks the binary. */
struct dwarves_error *system_locate(struct system *system, const struct address_space *space,
				    uint64_t address, struct location *out);

/* Likewise, in a mapping that is at hand. @mapping may be NULL. */
struct dwarves_error *system_locate_in(struct system *system, const struct mapping *mapping, uint64_t address,
				       struct location *out);

/*
 * Locate an address of data. It has a binary only if it lies in the .data, .bss or .rodata of one, whether
 * or not data mappings were recorded.
 */
struct dwarves_error *system_locate_data(struct system *system, const struct address_space *space,
					 uint64_t address, struct location *out);

/* Likewise, with what system_mapping_at() gives at hand. */
struct dwarves_error *system_locate_data_in(struct system *system, const struct address_space *space,
					    const struct mapping *mapping, uint64_t address,
					    struct location *out);

/* The title of the symbol at @location, or NULL; and unless @offset is NULL, how far into it that is. */
struct dwarves_error *location_function(const struct location *location, const char **title,
					uint64_t *offset);

/* Its row of the line table; NULL if there is none, or no sound debug info. */
struct dwarves_error *location_line(const struct location *location, const struct dwarves_line **out);

/* @mapping is what system_mapping_at() gives. Memory in no known mapping counts as private to @space. */
struct memory_identity memory_identity_in(const struct address_space *space, const struct mapping *mapping,
					  uint64_t address);

/* What a recording says of its machine, which helps to find and to check binaries. @release may be NULL. */
void system_describe_machine(struct system *system, unsigned machine, const char *release);

/* Say which build ID the binary at a path has, for those whose mappings do not. */
struct dwarves_error *system_list_binary(struct system *system, const char *path, enum cpu_mode mode,
					 const struct build_id *build_id);

/* In order of appearance; NULL past the last. */
struct binary *system_binary(const struct system *system, size_t index);
