/*
 * Patches: new orders of members as a diff of the program's source.
 *
 * A patch builds, and the program behaves as before. To that end libclang, which is loaded on demand and in
 * child processes, judges each use of a struct. One whose uses depend on its layout is declined, and the
 * outcome names the use. No source file is ever written.
 *
 *	dwarves_patch_new(model, NULL, &patch);
 *	dwarves_patch_add_type(patch, type, NULL);
 *	dwarves_patch_make(patch);
 *	fputs(dwarves_patch_diff(patch), stdout);
 */
#ifndef DWARVES_PATCH_H
#define DWARVES_PATCH_H

#include "dwarves_locality.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Types whose layout is an ABI ---- */

/** A set of types that must keep their layouts. It must not outlive the model. */
struct dwarves_frozen;

struct dwarves_frozen_opts {
	size_t size;
	/**
	 * Globs for the files that users of the program include. Each may match the whole path, what follows
	 * any slash, or a directory. Needs DWARVES_LOAD_POSITIONS.
	 */
	const char *const *public_headers;
	size_t public_header_count;
	const struct dwarves_type *const *types;
	size_t type_count;
};

/** The set has the types that @opts name, those that a public header defines, and all they hold by value. */
DWARVES_API struct dwarves_error *dwarves_frozen_new(const struct dwarves_model *model,
						     const struct dwarves_frozen_opts *opts,
						     struct dwarves_frozen **out);
/** Why @type is frozen, as a clause that the set owns; NULL if it is not. */
DWARVES_API const char *dwarves_frozen_reason(const struct dwarves_frozen *frozen,
					      const struct dwarves_type *type);
/** How many types the public header at @index defines. None suggests a mistake in the glob. */
DWARVES_API size_t dwarves_frozen_header_matches(const struct dwarves_frozen *frozen, size_t index);
DWARVES_API void dwarves_frozen_free(struct dwarves_frozen *frozen);

/* ---- Patches ---- */

/** It must not outlive the model. One thread at a time may use it. */
struct dwarves_patch;

/** What the model must be loaded with. */
#define DWARVES_PATCH_NEEDS (DWARVES_LOAD_POSITIONS | DWARVES_LOAD_UNITS | DWARVES_LOAD_FUNCTIONS)

/** Whatever these point to must last until dwarves_patch_make() has returned. */
struct dwarves_patch_opts {
	size_t size;
	/** The top of the source tree. NULL: the directory of the compilation, or else the current one. */
	const char *source_directory;
	/** A compile_commands.json, or its directory. NULL: look for one where the compiler ran, and above.
	 */
	const char *compile_commands;
	/** The library to load. NULL: the newest that is installed. "": none, which leaves a scan of the
	 * text. */
	const char *libclang;
	const struct dwarves_frozen *frozen; /**< may be NULL */
	/** Told the share of the work that is done, from 0 to 1, by a thread other than the caller's. */
	void (*progress)(void *context, double done);
	void *context;
	size_t jobs; /**< units to parse at once; 0 for one per CPU. The result never depends on it. */
};

DWARVES_API struct dwarves_error *dwarves_patch_new(const struct dwarves_model *model,
						    const struct dwarves_patch_opts *opts,
						    struct dwarves_patch **out);
DWARVES_API void dwarves_patch_free(struct dwarves_patch *patch);

/*
 * These four ask for a change of one struct, or of the struct behind a typedef. They copy their arguments.
 * Asking twice for one struct is an error. Whatever a struct holds is changed first, in the same patch.
 */

/**
 * The smallest order that @opts, which may be NULL, and the uses of @type allow. It is larger than the
 * present one only if that breaks a constraint. Bit-fields keep their types.
 */
DWARVES_API struct dwarves_error *dwarves_patch_add_type(struct dwarves_patch *patch,
							 const struct dwarves_type *type,
							 const struct dwarves_reorganize_opts *opts);
/** Exactly this order, even if it is larger, or none. @members has each data member of @type once. */
DWARVES_API struct dwarves_error *dwarves_patch_add_order(struct dwarves_patch *patch,
							  const struct dwarves_type *type,
							  const struct dwarves_member *const *members,
							  size_t count);
/** Likewise the order that the moves of @plan lead to. Its alignments are not taken over. */
DWARVES_API struct dwarves_error *dwarves_patch_add_plan(struct dwarves_patch *patch,
							 const struct dwarves_plan *plan);
/**
 * What dwarves_reorganize_for_cache() gives, as far as the text and the uses of @type allow. Alignments are
 * written in the language of the source. The outcome warns if malloc() or its like allocates the struct.
 */
DWARVES_API struct dwarves_error *dwarves_patch_add_goals(struct dwarves_patch *patch,
							  const struct dwarves_type *type,
							  const struct dwarves_locality_opts *opts);

/** Judge the uses, and make the edits. A declined struct is no error. Call it once, after all additions. */
DWARVES_API struct dwarves_error *dwarves_patch_make(struct dwarves_patch *patch);

/* The patch owns all that the following return. They need a successful dwarves_patch_make(). */

enum dwarves_patch_state {
	DWARVES_PATCH_UNCHANGED, /**< no other order is smaller, or the order asked for is the present one */
	DWARVES_PATCH_EDITED,
	DWARVES_PATCH_NO_ADVICE, /**< the reorganizer refuses, as it does for a packed struct */
	DWARVES_PATCH_CONFLICT,	 /**< the caller's constraints contradict each other */
	DWARVES_PATCH_FROZEN,
	DWARVES_PATCH_NO_SOURCE, /**< its file is gone, or lies outside the tree */
	DWARVES_PATCH_DECLINED,	 /**< because of its text, or of a use */
};

struct dwarves_patch_outcome {
	const struct dwarves_type *type; /**< as it was asked for */
	const char *name;		 /**< qualified; "" if it has none */
	enum dwarves_patch_state state;
	bool is_compiler_checked; /**< libclang parsed every unit that can see it */
	uint64_t old_size, new_size;
	uint64_t least_size; /**< what the order would give if no text or use stood in its way */
	/** Of an edit, sentences on what to know, or "". Otherwise a clause that tells why there is none. */
	const char *message;
	/** The use that the message names, if any. The path counts from the root where it can. */
	const char *use_file;
	uint64_t use_line;
};

/** One for each addition, in their order; NULL past the last. */
DWARVES_API const struct dwarves_patch_outcome *dwarves_patch_outcome(const struct dwarves_patch *patch,
								      size_t index);
DWARVES_API size_t dwarves_patch_outcome_count(const struct dwarves_patch *patch);
/** The plan that the edits for the outcome at @index follow; NULL if there are none. */
DWARVES_API const struct dwarves_plan *dwarves_patch_plan(const struct dwarves_patch *patch, size_t index);

/** The unified diff, for `patch -p1` in dwarves_patch_root(); "" if nothing changes. */
DWARVES_API const char *dwarves_patch_diff(const struct dwarves_patch *patch);
/** The top of the source tree; NULL if no source was found. */
DWARVES_API const char *dwarves_patch_root(const struct dwarves_patch *patch);
/** What was checked, guessed or left unchecked, a line each; NULL past the last. */
DWARVES_API const char *dwarves_patch_remark(const struct dwarves_patch *patch, size_t index);

#ifdef __cplusplus
}
#endif

#endif
