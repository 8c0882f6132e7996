/*
 * Finding the changes that break callers.
 *
 * From each exported symbol, the old and the new types are walked side by side, breadth first, so that the
 * path to a break is a shortest one. What counts is how the bytes are laid out and read: typedefs, qualifiers
 * and the names of members do not. A finding is charged to the last named type on the path, or else to the
 * symbol. So with
 *
 *	struct limits { int most; };			long in the new build
 *	struct config { struct limits *limits; };
 *	int db_open(struct config *config);
 *
 * the walk goes db_open -> struct config -> struct limits, and only the last breaks.
 *
 *	symbols.c	what became of each exported symbol; starts the walk
 *	weak.c		which weak symbols callers depend on
 *	exceptions.c	classes that reach callers only by being thrown
 *	walk.c		the queue, and types without members
 *	pointers.c	which definitions a pointer may mean
 *	calls.c		prototypes, and how values are passed
 *	conventions.c	calling conventions that are not recorded
 *	bodies.c	members, enumerators and vtables
 *	bytes.c		members that are declared in another way, over the same bytes
 *	findings.c	verdicts and waivers
 */
#pragma once

#include "diff/abi/exports.h"
#include "diff/parts.h"
#include "diff/waivers.h"

/* How a type is reached from the last step: through a member, a parameter, or with only `role`. */
struct via {
	const char *role;
	const char *name;
	uint32_t number;
};

/* Two types that callers need to be alike. */
struct job {
	const struct dwarves_type *types[SIDES];
	const struct abi_step *step;
	struct via via;
	bool behind_pointer;
	enum use {
		USE_IN_MEMORY,
		USE_PARAMETER,
		USE_RESULT
	} use;
};

/*
 * The symbols that no waiver matches are walked first. Those of each waiver then get a round of their own, so
 * that it accepts only what cannot be reached in another way.
 */
struct round {
	const struct waiver *waiver; /* NULL in the first */
	struct map visited;
};

struct walk {
	struct differ *differ;
	struct exports exports[SIDES];
	VECTOR(struct job) queue;
	struct round first, later, *round;
	struct map unchecked_types; /* by their spelling */
	struct map symbol_changes;  /* by the name's address */
	struct map used_waivers;
	bool omits_structs; /* a unit was compiled with -femit-struct-debug-baseonly or the like */

	/* weak.c fills these when it first needs them. */
	enum {
		USES_NOT_SOUGHT,
		USES_KNOWN,
		USES_HIDDEN
	} uses;
	struct map used_entities;   /* of the old build */
	struct map special_symbols; /* of the new one */
};

/* walk.c */

/* Queue two types that are part of those of @from. */
void walk_enqueue(struct walk *walk, const struct job *from, const struct dwarves_type *old,
		  const struct dwarves_type *new, struct via via);

/* Work until the queue is empty. */
void walk_drain(struct walk *walk);

bool job_has_namesakes(const struct differ *differ, const struct job *job);

/* Make the named types of @job the next step of its path. */
void walk_take_step(struct walk *walk, struct job *job);

/* Check two defined structs, unions or enums. */
void walk_definitions(struct walk *walk, struct job job);

/* pointers.c */

/* The one definition that a type of @job stands for, or NULL. */
const struct dwarves_type *job_definition(struct walk *walk, const struct job *job, enum side side);

/* Check two structs, unions or enums, of which either may be a declaration. */
void check_tagged(struct walk *walk, const struct job *job);

/* calls.c */

void check_prototypes(struct walk *walk, const struct job *job);

/* Check that a parameter or a result, without its typedefs, travels as it did. */
void check_passing(struct walk *walk, struct job job);

/* conventions.c */

/* Whether the code of two functions is known to follow different calling conventions. */
bool conventions_differ(const struct exported *old, const struct exported *new);

/* bodies.c */

void check_bodies(struct walk *walk, const struct job *job);

/* bytes.c */

/*
 * Whether the members without a partner in @lists, taken apart, are the same scalars in the same places on
 * both sides. If so, these are queued, and the members have the verdict.
 */
bool members_keep_bytes(struct walk *walk, const struct job *job, const part_list lists[SIDES]);

/* The same for the two types of @job, which have different shapes. */
bool types_keep_bytes(struct walk *walk, const struct job *job);

/* exceptions.c */

/*
 * If @root is the type information of a class that may be thrown, queue the class. False if a build does not
 * describe it.
 */
bool check_thrown(struct walk *walk, const struct abi_step *root);

/* weak.c */

/* Why no caller depends on the library for @old, whatever became of it; or DWARVES_ABI_NO_CAUSE. */
enum dwarves_abi_cause symbol_is_foreign(const struct walk *walk, const struct exported *old);

/* Why it may not matter that @old is no longer exported; or DWARVES_ABI_NO_CAUSE if it does. */
enum dwarves_abi_cause symbol_may_go(struct walk *walk, const struct exported *old);

/* findings.c */

/* "member next moved" from its parts. */
const char *via_describe(struct differ *differ, struct via via, const char *event);

/* The change of a symbol's function or variable; or, if that shows none, a change of the symbol's own. */
struct change *symbol_change(struct walk *walk, const struct abi_step *root, bool is_data);

/* Give @change, which may be NULL, a verdict, unless it has one that weighs as much. */
void charge(struct walk *walk, struct change *change, const struct abi_step *step,
	    enum dwarves_abi_verdict verdict, struct via via, const char *event);

/* Charge the last type on the path to @step, or its symbol. */
void report_break(struct walk *walk, const struct abi_step *step, struct via via, const char *event);
void report_same_bytes(struct walk *walk, const struct abi_step *step, struct via via, const char *event);

/* Account for a symbol that is not checked. @side is the build that lacks what a check would need. */
void report_symbol(struct walk *walk, const struct exported *old, enum dwarves_abi_cause cause,
		   enum side side);

/* The same for the type of @job on @side. */
void report_type(struct walk *walk, const struct job *job, enum dwarves_abi_cause cause, enum side side);

/* The first waiver for @exported, or NULL. */
const struct waiver *symbol_waiver(struct walk *walk, const struct exported *exported);

/* List the findings and the unused waivers in the diff. */
void findings_finish(struct walk *walk);
