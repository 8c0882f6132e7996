/*
 * Open files: asking a program, a kernel or a module one question at a time.
 *
 * dwarves_model_load() reads everything and closes its files. A dwarves_file stays open, and reads only the
 * compile units that bear on each question. An answer is what a whole model would give, whatever was asked
 * before. Any number of threads may ask at once.
 *
 * Addresses are those of the link. In an object or a kernel module they are made up, and struct dwarves_place
 * tells their section and offset.
 *
 * The file is mapped. It may be removed or renamed over while it is open, but if it is cut short, the process
 * gets SIGBUS.
 */
#ifndef DWARVES_FILE_H
#define DWARVES_FILE_H

#include "dwarves.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Opening ---- */

struct dwarves_file;

struct dwarves_file_opts {
	size_t size;
	size_t jobs; /**< threads that one question may use; 0 for one per CPU */
};

/**
 * Open an ELF file, which may be compressed or a pipe, but not an archive. Its DWARF, or its separate debug
 * file, is sought by the first question that needs it, which fails with DWARVES_ERROR_NO_DEBUG_INFO if there
 * is none.
 */
DWARVES_API struct dwarves_error *dwarves_file_open(const char *path, const struct dwarves_file_opts *opts,
						    struct dwarves_file **out);

/** Frees every answer too. Accepts NULL. */
DWARVES_API void dwarves_file_close(struct dwarves_file *file);

/** What the ELF header and the notes say. */
struct dwarves_file_info {
	const char *path;
	const uint8_t *build_id; /**< NULL if it has none */
	size_t build_id_size;
	unsigned machine;   /**< an EM_ value */
	unsigned word_size; /**< 4 or 8 */
	bool is_big_endian;
	bool is_unlinked; /**< an object or a kernel module */
};

DWARVES_API const struct dwarves_file_info *dwarves_file_info(const struct dwarves_file *file);

/** How many times a compile unit has been read so far: a measure of the work that does not depend on time. */
DWARVES_API uint64_t dwarves_file_units_read(const struct dwarves_file *file);

/* ---- Excerpts: models of part of a file ---- */

/** What an excerpt must hold. */
struct dwarves_excerpt_opts {
	size_t size;
	/** As dwarves_model_find() takes them. What they only point to need not be defined in the excerpt. */
	const char *const *type_names;
	size_t type_name_count;
	/** Plain, qualified or mangled names, or the symbols of copies. Each comes with all its copies. */
	const char *const *function_names;
	size_t function_name_count;
	/** Of code. A function comes with the copies that the unit of that address has. */
	const uint64_t *addresses;
	size_t address_count;
	/** Plain or qualified names. */
	const char *const *variable_names;
	size_t variable_name_count;
};

/**
 * Like dwarves_model_load(), but read only what @wanted needs. The model tells of those things as a whole
 * model would. Whatever else it holds may be incomplete, and so are its counts of inlined calls. Damage in
 * other units goes unnoticed. The formats of @opts make no difference: only DWARF is read.
 *
 * Free the model with dwarves_model_free(), before the file is closed.
 */
DWARVES_API struct dwarves_error *dwarves_file_excerpt(struct dwarves_file *file,
						       const struct dwarves_excerpt_opts *wanted,
						       const struct dwarves_load_opts *opts,
						       struct dwarves_model **out);

/**
 * Likewise for only the first type that dwarves_model_find() gives for @name, so that it can be shown while
 * the others are sought. *@out becomes NULL if it cannot be known early, as in C++, where later units add to
 * a class.
 */
DWARVES_API struct dwarves_error *dwarves_file_excerpt_first(struct dwarves_file *file, const char *name,
							     const struct dwarves_load_opts *opts,
							     struct dwarves_model **out);

#ifdef __cplusplus
}
#endif

#endif
