/*
 * A patch in the making. dwarves_patch_make() takes these steps:
 *
 *	subjects.c	which structs can change at all, as far as the debug info tells
 *	build/		the units of the build, their flags, and which of them can see such a struct
 *	judge.c		has clang/ parse those units in child processes, and gathers their findings
 *	flows/		joins what the units found about `void *` and `char *`
 *	demands.c	reads the text of each struct, and turns that and the findings into constraints
 *	scan/		stands in, more timidly, where there is no compiler
 *	orders.c	plans each struct after those that it holds, and edits
 *	goals.c		does its part for structs that are repacked for the cache, and may get alignments
 *	verify.c	has the patched text parsed again, and takes back what fails
 */
#pragma once

#include "dwarves_patch.h"
#include "model/model.h"
#include "patch/findings.h"
#include "patch/text/items.h"
#include "patch/text/lists.h"
#include "reorganize/plan.h"

/* A place in the source, and a clause on what it does to a struct. */
struct use {
	const char *file; /* may be NULL */
	uint32_t line;
	const char *text;
};

/* A constraint on a run of data members, which are known by their indexes. */
struct demand {
	enum dwarves_constraint_kind kind;
	uint32_t first, count;
	struct use use; /* without a text if the struct's own text or the caller makes it */
};

typedef VECTOR(struct demand) demand_vector;

/* A struct that the caller has asked for. */
struct subject {
	struct dwarves_patch_outcome outcome;
	uint32_t index;
	const struct dwarves_type *named; /* the struct, or the typedef that gives it its name */
	const struct dwarves_type *type;
	const char *name; /* of `named`, without its scope; "" if it has none */
	VECTOR(const struct dwarves_type *)
	twins; /* `named`, and the types that only differ behind a pointer */
	struct subject *next_namesake;
	struct dwarves_reorganize_opts opts; /* with copies of the caller's constraints */
	const uint32_t *order;		     /* NULL to find the best */
	bool has_goals;			     /* the best is that for `locality`, and not the smallest */
	struct dwarves_locality_opts locality;

	bool is_open;	 /* it may still be edited; otherwise the outcome tells why not */
	bool is_wanted;	 /* it would change even if nothing inside it did */
	bool needs_scan; /* a unit that can see it was not parsed */
	struct source *source;
	const struct finding *definition;
	VECTOR(const struct finding *) findings;
	const struct token *key; /* `struct` or `class` */
	struct body body;
	demand_vector text_demands;
	demand_vector demands;			/* those of its uses */
	demand_vector destructors, group_heads; /* these are kept only where they cost nothing */
	VECTOR(struct list) lists;
	struct use against_growth;
	struct use allocation; /* by a function that ignores its alignment */

	bool gains_nothing; /* once what it holds is patched */
	struct dwarves_plan *plan;
	size_t rank;		/* among patch->edited */
	uint64_t verified_size; /* that a parse of the patched text gave it, or 0 */
};

/* A source file with the flags that it is compiled with. */
struct build_unit {
	struct source *source;
	text_vector flags; /* for libclang */
	text_vector include_directories;
	text_vector forced_includes;
	bool is_cxx;
	bool is_c89;
	bool has_exact_flags; /* they are not only those in the debug info */
	bool is_needed, is_started, has_failed_trial;
	const char *failure;	  /* why it was not parsed, or NULL */
	VECTOR(uint32_t) defined; /* the subjects whose definitions it has */
	uint64_t warnings;
};

struct dwarves_patch {
	struct pool pool;
	const struct dwarves_model *model;
	struct dwarves_patch_opts opts;
	bool is_made;
	struct dwarves_error *error; /* on its way from the thread that makes the patch */

	VECTOR(struct subject *) subjects;
	struct map subject_of; /* `named` -> its subject */
	struct map namesakes;  /* the key of a name -> the first subject that has it */
	VECTOR(struct subject *) inner_first;
	VECTOR(struct subject *) edited;     /* in that order */
	struct plan *changes;		     /* what the edits so far make of each type */
	VECTOR(struct dwarves_plan *) plans; /* all that were kept, since later ones refer to their types */

	struct sources sources;
	size_t visits; /* walks over files so far */
	VECTOR(struct build_unit) units;
	struct source *
		*unit_sources; /* for each unit of the model; NULL where it has no C or C++ source here */
	const char *libclang;  /* the name that it loads by, or NULL */
	const char *libclang_version, *libclang_fault;
	const char *database;		   /* the directory of compile_commands.json, or NULL */
	VECTOR(struct finding *) findings; /* each once, in the order of the units */
	struct map lists_at; /* the key of a place -> the finding of the list there, or the patch if there are
				several */
	size_t rewritten_lists;
	struct map defining_units;	  /* see defining_unit_key() */
	VECTOR(struct source *) unparsed; /* all that the units which were not parsed can include */

	const char *diff;
	text_vector remarks;
};

/* Of the progress. The rest is for the second parse, of the patched text. */
#define SHARE_OF_FIRST_PARSE 0.8

/* It is in patch->defining_units if the debug info of the unit with the file @source defines @subject. */
static inline uint64_t defining_unit_key(const struct subject *subject, const struct source *source)
{
	return key_of_memory(&subject->index, sizeof(subject->index), (uintptr_t)source);
}

static inline struct use use_of_finding(const struct finding *finding)
{
	return (struct use){ .file = finding->file, .line = finding->line, .text = finding->text };
}

static inline uint32_t subject_member_count(const struct subject *subject)
{
	return subject->type->layout->data_end - subject->type->layout->first_data;
}

static inline const struct member *subject_members(const struct subject *subject)
{
	return subject->type->layout->members + subject->type->layout->first_data;
}

/* In patch.c. See the public functions of the same names. @members is NULL to find the best order. */
struct dwarves_error *patch_new(const struct dwarves_model *model, const struct dwarves_patch_opts *opts,
				struct dwarves_patch **out);
void patch_free(struct dwarves_patch *patch);
struct dwarves_error *patch_add(struct dwarves_patch *patch, const struct dwarves_type *type,
				const struct dwarves_reorganize_opts *opts,
				const struct dwarves_member *const *members, size_t count);
struct dwarves_error *patch_add_plan(struct dwarves_patch *patch, const struct plan *plan);
struct dwarves_error *patch_make(struct dwarves_patch *patch);

/* @path as the user knows it: from the root, if it lies there. */
const char *patch_short_path(struct dwarves_patch *patch, const char *path);

/* In subjects.c. */
void subjects_screen(struct dwarves_patch *patch);
/* Give up on @subject, unless that has been done: the first reason stands. */
void subject_close(struct subject *subject, enum dwarves_patch_state state, const char *message);
void subject_decline(struct dwarves_patch *patch, struct subject *subject, struct use use);

/* In judge.c. */
struct dwarves_error *judge_uses(struct dwarves_patch *patch);
size_t patch_jobs(const struct dwarves_patch *patch);

/* In flows/: also need the units of the functions that get the address of a subject as an untyped pointer.
 */
void flows_need_units(struct dwarves_patch *patch);
/* In flows/. It declines subjects, and adds to their demands. */
void flows_resolve(struct dwarves_patch *patch);

/* In scan/: find the subjects that a unit which was not parsed can see. */
void scan_mark_subjects(struct dwarves_patch *patch);
/* Judge those, and the code that libclang skipped under flags that are not exact. Bodies have been read. */
void scan_uses(struct dwarves_patch *patch);

/* In demands.c: read the body of each subject, and turn its text and its findings into demands and lists. */
void demands_gather(struct dwarves_patch *patch);
void demand_add(struct dwarves_patch *patch, struct subject *subject, enum dwarves_constraint_kind kind,
		uint32_t member, struct use use);

/* In orders.c: plan every open subject, and make all edits anew. */
void orders_make(struct dwarves_patch *patch);

/* In goals.c. */
struct dwarves_error *patch_add_goals(struct dwarves_patch *patch, const struct dwarves_type *type,
				      const struct dwarves_locality_opts *given);
/* The plan that the caller asks for under @opts. @type is that of @subject, perhaps with changed parts. */
struct dwarves_error *subject_reorganize(struct dwarves_patch *patch, const struct subject *subject,
					 const struct dwarves_type *type,
					 const struct dwarves_reorganize_opts *opts,
					 struct dwarves_plan **out);
void goals_warn_of_allocation(struct dwarves_patch *patch, const struct subject *subject,
			      const struct plan *plan, struct out *message);
void goals_edit_alignments(struct dwarves_patch *patch, const struct subject *subject);

/* In verify.c: decline the subjects whose edits a compiler rejects. */
struct dwarves_error *verify_edits(struct dwarves_patch *patch, bool *has_declined);
