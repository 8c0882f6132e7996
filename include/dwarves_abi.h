/*
 * libdwarves: what a comparison with `check_abi` found, and the waivers that accept known breaks.
 *
 * The rules of dwarves.h hold here too. What a diff returns lasts as long as the diff, its models and its
 * waivers.
 */
#ifndef DWARVES_ABI_H
#define DWARVES_ABI_H

#include "dwarves.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Waivers ---- */

/** The waivers of any number of files, for dwarves_diff_opts. */
struct dwarves_waivers;

struct dwarves_waiver {
	const char *file;
	uint64_t line;
	const char *kind; /**< "type" or "symbol" */
	const char *pattern;
	const char *reason;
};

DWARVES_API struct dwarves_error *dwarves_waivers_new(struct dwarves_waivers **out);

/**
 * Add the waivers in @text, which is UTF-8 in the format of codiff(1). @file names it in messages.
 * After an error, @waivers has what it had before.
 */
DWARVES_API struct dwarves_error *dwarves_waivers_add(struct dwarves_waivers *waivers, const char *file,
						      const char *text);
DWARVES_API void dwarves_waivers_free(struct dwarves_waivers *waivers);

/** The waivers that accepted nothing in this comparison, in the order of the files; NULL past the last. */
DWARVES_API const struct dwarves_waiver *dwarves_diff_unused_waiver(const struct dwarves_diff *diff,
								    size_t index);

/* ---- Findings ---- */

enum dwarves_abi_verdict {
	DWARVES_ABI_BREAKS = 1,
	DWARVES_ABI_SAME_BYTES, /**< declared in another way, but every byte keeps its place and meaning */
	DWARVES_ABI_UNCHECKED, /**< callers may depend on it, and the builds do not tell whether it changed */
	DWARVES_ABI_LEFT_OUT,  /**< exported, but callers do not depend on the library for it */
};

/** Why something is unchecked or left out. More may be added. */
enum dwarves_abi_cause {
	DWARVES_ABI_NO_CAUSE,
	DWARVES_ABI_CLASS_DECLARED,  /**< a C++ class that a build only declares */
	DWARVES_ABI_INDIRECT,	     /**< an indirect function, of which only the resolver is described */
	DWARVES_ABI_NO_DEBUG_INFO,   /**< from assembly, or from a unit that was compiled without it */
	DWARVES_ABI_NO_TYPES,	     /**< from a unit with line tables only */
	DWARVES_ABI_MAYBE_INLINE,    /**< a weak symbol is gone, and callers may or may not have their own */
	DWARVES_ABI_PASSING_UNKNOWN, /**< a changed type is passed by value, by rules that we do not know */
	DWARVES_ABI_CALLERS_OWN,     /**< callers make their own copy, as of an inline function */
	DWARVES_ABI_NEVER_USED,	     /**< made by the compiler or the linker, and no caller refers to it */
};

struct dwarves_abi_finding {
	enum dwarves_abi_verdict verdict;
	enum dwarves_abi_cause cause;
	const char *kind;   /**< "struct", "function", "symbol" and so on */
	const char *name;   /**< demangled, and with its parameters if it is an overload */
	const char *reason; /**< such as "member next moved" */
	const char *symbol; /**< the exported symbol that it is, or is reached from; may be NULL */
	const struct dwarves_change *change; /**< NULL if it is unchecked or left out */
	/** What accepts it, or NULL. The change of a waived break lacks DWARVES_CHANGE_BREAKS_ABI. */
	const struct dwarves_waiver *waiver;
};

/** By verdict, and then by name; NULL past the last. */
DWARVES_API const struct dwarves_abi_finding *dwarves_diff_abi_finding(const struct dwarves_diff *diff,
								       size_t index);

/** The symbols that the old build exports. The last three add up to the first. */
struct dwarves_abi_symbols {
	uint64_t exported;
	uint64_t checked, unchecked, left_out;
};

/** NULL without `check_abi`. */
DWARVES_API const struct dwarves_abi_symbols *dwarves_diff_abi_symbols(const struct dwarves_diff *diff);

/** Print a finding as lines of text. Of the flags, DWARVES_DIFF_PRINT_DETAILS counts. */
DWARVES_API struct dwarves_error *dwarves_abi_finding_print(const struct dwarves_abi_finding *finding,
							    const struct dwarves_diff_print_opts *opts,
							    FILE *stream);

/** Print the counts of symbols, the findings and the unused waivers as one JSON object, or null. */
DWARVES_API struct dwarves_error *dwarves_diff_print_abi_json(const struct dwarves_diff *diff, FILE *stream);

#ifdef __cplusplus
}
#endif

#endif
