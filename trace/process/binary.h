/*
 * A program, library, kernel or module that some task had mapped. Its files are sought when first needed, by
 * build ID, and one whose ID differs is refused.
 *
 * Addresses here are ELF addresses: those of the link, and for a module those that dwarves_file makes up.
 * The only errors are for lack of memory. That a file is missing is told by `problem`.
 */
#pragma once

#include "dwarves_file.h"
#include "perf/record.h"

enum binary_kind {
	BINARY_USER,
	BINARY_KERNEL,
	BINARY_MODULE,
	BINARY_VDSO,
	BINARY_GENERATED, /* code without a file: a JIT's, or a BPF program */
};

struct symbol {
	uint64_t address, size; /* one that the file gives no size reaches to the next, in its section */
	const char *name;	/* as in the file; "puts@plt" for a stub */
	bool is_code;
};

struct binary {
	enum binary_kind kind;
	size_t index;	  /* from 0, in order of appearance */
	const char *path; /* as recorded */
	const char *name; /* as perf shows it: "libc.so.6", "[kernel.kallsyms]", "[xfs]" */
	struct build_id build_id;
	uint64_t samples; /* whose ip it has, so far */

	/* These are set by binary_find(). */
	bool was_sought;
	const char *found_path; /* the file with its code; NULL if there is none */
	const char *problem;	/* why there is none, as a phrase; NULL if there is, or none is expected */
	unsigned machine;	/* EM_NONE without a file */
	bool is_unverified;	/* the file was taken by its name, since no build ID was recorded */

	struct binary_files *files; /* private to trace/process */
};

/* All the functions below call this. */
struct dwarves_error *binary_find(struct binary *binary);

/*
 * The file to ask about types, scopes and lines, which the binary owns. NULL if none was found; and its
 * questions may still fail with DWARVES_ERROR_NO_DEBUG_INFO. It may be a debug file, so do not ask it for
 * bytes.
 */
struct dwarves_error *binary_dwarf(struct binary *binary, struct dwarves_file **out);

/* The file that has its code, or NULL. It is the same one if that has the DWARF too. */
struct dwarves_error *binary_code(struct binary *binary, struct dwarves_file **out);

/* The bytes from @address to the end of its section; empty if there are none. */
struct dwarves_error *binary_bytes(struct binary *binary, uint64_t address, struct span *out);

/* The function or object that has @address, or NULL. Assembly labels and PLT stubs count. */
struct dwarves_error *binary_symbol_at(struct binary *binary, uint64_t address, const struct symbol **out);

/* The first symbol called @name, or NULL. It searches them all. */
struct dwarves_error *binary_symbol_named(struct binary *binary, const char *name, const struct symbol **out);

/* The name of @symbol as people write it: demangled, and without parameters. The binary owns it. */
struct dwarves_error *binary_symbol_title(struct binary *binary, const struct symbol *symbol,
					  const char **out);

/* The separate file that has its DWARF, or NULL. */
struct dwarves_error *binary_debug_path(struct binary *binary, const char **out);

/* In itself or in its debug file. */
struct dwarves_error *binary_has_dwarf(struct binary *binary, bool *out);

/* Whether its DWARF is split, or shares a part with other binaries through dwz. */
struct dwarves_error *binary_has_companions(struct binary *binary, bool *out);

/* The copy of /proc/kallsyms that suits a kernel, or NULL. */
struct dwarves_error *binary_kallsyms_path(struct binary *binary, const char **out);

enum {
	BUILD_ID_TEXT_SIZE = 2 * LONGEST_PERF_BUILD_ID + 1
};

/* In hexadecimal; "" if it is not known. Returns @text. */
const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE]);

/* That of the ELF file at @path. Its size is 0 if there is none, or no such file. */
struct dwarves_error *build_id_of_file(const char *path, struct build_id *out);
