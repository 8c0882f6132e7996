/*
 * The DWARF sections of one ELF object, as plain bytes: found, decompressed and relocated.
 *
 * An open file never changes, so any thread may read it. Threads may open different files at the same
 * time. Errors do not repeat the name of the source, but do name any other file that is at fault.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "elf/source.h"

enum debug_section {
	DEBUG_ABBREV,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_LINE_STR,
	DEBUG_CU_INDEX,
	DEBUG_TU_INDEX,
	/* With DEBUG_WANT_LINES: */
	DEBUG_LINE,
	/* With DEBUG_WANT_ADDRESSES: */
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	/* With DEBUG_WANT_LOCATIONS: */
	DEBUG_LOC,
	DEBUG_LOCLISTS,
	/* With DEBUG_WANT_LOOKUP: */
	DEBUG_ARANGES,
	DEBUG_FRAME,
	DEBUG_SECTION_COUNT
};

enum debug_want {
	DEBUG_WANT_LINES = 1 << 0,
	DEBUG_WANT_ADDRESSES = 1 << 1,
	DEBUG_WANT_LOCATIONS = 1 << 2,
	DEBUG_WANT_LOOKUP = 1 << 3,
};

struct debug_open_opts {
	unsigned wants; /* enum debug_want: sections that cost time, and stay empty unless asked for */
	unsigned jobs;	/* threads that decompression may use */
};

/* A .debug_info or .debug_types section. An unlinked object has one more for each type unit. */
struct unit_section {
	struct span bytes;
	uint64_t
		base; /* where it starts for DW_FORM_ref_addr, as if the sections were linked in this order */
	bool is_debug_types;
};

/* The fields of the ELF header that decide the ABI. */
struct elf_target {
	uint16_t machine;
	uint32_t flags;
	bool is_64, big_endian;
	uint32_t abi_options; /* enum abi_option, from the flags and the build attributes */
};

struct debug_file {
	const char *path; /* of the file that holds the sections, which may be a separate debug file */
	struct elf_target target;
	bool is_split; /* the sections are those named *.dwo: this is a .dwo file or a .dwp package */
	struct span sections[DEBUG_SECTION_COUNT]; /* empty if absent */
	/* In file order, except that the .debug_info outside every group comes first. */
	struct unit_section *unit_sections;
	size_t unit_section_count;
	struct debug_file *supplement; /* dwz's shared file (.gnu_debugaltlink, .debug_sup), or NULL */
	struct debug_backing *backing; /* what owns the bytes; private to lib/elf */
};

/*
 * Open @source, or the separate debug file that it leads to, and its supplement.
 *
 * A sound object that has no DWARF, and names no debug file, is an error too, but sets *@lacks_dwarf, so
 * that the caller can pass over such members of an archive.
 */
struct dwarves_error *debug_file_open(const struct source *source, const struct debug_open_opts *opts,
				      struct debug_file **out, bool *lacks_dwarf);

/* Open the .dwp package that belongs to @file. If there is none, succeed with *@out NULL. */
struct dwarves_error *debug_file_open_package(const struct debug_file *file,
					      const struct debug_open_opts *opts, struct debug_file **out);

/* Tells why a file that was found is not the one that is sought; NULL if it is. */
typedef struct dwarves_error *debug_file_check(const struct debug_file *candidate, void *context);

/* The usual answer of such a check. */
struct dwarves_error *debug_file_refuse_stale(void);

/*
 * Open the *.dwo sections that a skeleton unit of @file names. @directory is its DW_AT_comp_dir, or NULL.
 * Places are tried in turn until @check accepts one, so a stale file does not hide the right one.
 */
struct dwarves_error *debug_file_open_split(const struct debug_file *file, const char *name,
					    const char *directory, const struct debug_open_opts *opts,
					    debug_file_check *check, void *context, struct debug_file **out);

/*
 * Say that @bytes of @file will not be needed soon. They stay readable: this only gives back the memory of
 * clean, file-backed pages, and does nothing for bytes that were relocated or decompressed.
 */
void debug_file_release(const struct debug_file *file, struct span bytes);

/* Fails if someone has written to the file since it was opened, so that what was read cannot be trusted. */
struct dwarves_error *debug_file_check_unchanged(const struct debug_file *file);

/* Accepts NULL. */
void debug_file_close(struct debug_file *file);
