/*
 * One thread's state while it turns units into types.
 *
 * A view is a unit that has been opened: its abbreviations are compiled, and one walk over its DIEs has made
 * a node for each that is a type or a scope. Types are then resolved from the nodes on demand, bottom-up, and
 * each node remembers its result.
 *
 * The home view is the unit that is being loaded. Its DIEs may refer into other units: dwz's partial units,
 * type units, and with LTO other compile units. The views of those are kept, which means cached, for the
 * following units, since they tend to refer to the same ones.
 *
 * Functions that take a reader report failure by NULL, false or 0, and leave the cause in reader->error.
 */
#pragma once

#include "dwarf/format/dialect.h"
#include "dwarf/format/scanner.h"
#include "model/model.h"

/*
 * How a type is reached. In `struct a { struct b held; struct c *next; }`, b is reached by value and gets its
 * body. c is reached by name and becomes a declaration, which is what keeps the model free of cycles.
 */
enum reach {
	BY_VALUE,
	BY_NAME,
};

enum node_flag {
	NODE_BUSY = 1 << 0, /* shifted by enum reach */
	NODE_SCOPE_BUSY = 1 << 2,
	/* Its type is listed by another DIE, or not at all: a stub for a type unit, a repeat, a lost type. */
	NODE_STANDS_IN = 1 << 3,
	NODE_HAS_METHODS = 1 << 4,
	NODE_HAS_STATICS = 1 << 5,
	/* Of a repeat: the second unit to include `struct inode {...}` lists nothing, but does define it. */
	NODE_DEFINES_NAME = 1 << 6,
};

struct node {
	uint32_t offset;
	uint32_t end;	 /* past its children */
	uint32_t parent; /* the number of the enclosing node, counting from 1; 0 at the top */
	uint16_t tag;
	uint16_t flags;		       /* enum node_flag */
	struct dwarves_type *types[2]; /* by enum reach */
	const struct scope *inner_scope;
};

/* Which of 64 consecutive offsets have a node, and how many nodes come before them. */
struct node_group {
	uint64_t present;
	uint64_t before;
};

struct view {
	struct scanner scanner;
	const struct machine *machine;
	struct dialect dialect;
	struct die root;
	const struct view *skeleton; /* of a split unit; only what `line_table` needs is valid */
	bool borrows_dialect;	     /* a partial unit speaks the language of whoever uses it */
	bool has_merged_strings;
	uint64_t imported_by; /* the rank of the last unit to import it, or 0 */

	struct node *nodes;
	size_t node_count;
	struct node_group *groups;
	const struct entity_die *entities; /* its functions and variables, if those are wanted */
	size_t entity_count;

	/* Its source files, read when first needed. */
	const char *directory;
	uint64_t line_table; /* UINT64_MAX if it has none */
	struct source_file *files;
	size_t file_count;
	struct arena *arena;
};

/* A DIE, somewhere. */
struct die_ref {
	struct view *view;
	uint32_t offset;
};

struct cached_string {
	uint64_t tag;
	const char *text;
};

enum {
	STRING_CACHE_SIZE = 1 << 16
};

struct open_die;

/* See repeats.h. */
struct repeats {
	struct map by_fingerprint;
	struct arena arena;
	struct repeat *last;
	VECTOR(uint64_t) words; /* a stack of the fingerprints in the making */
};

struct reader {
	struct dwarves_model *model;
	const struct dwarves_load_opts *opts;
	struct dwarves_error *error;
	struct lost_type
		failure; /* what reader_fail() was told; without a cause if one type is not to blame */
	bool has_failed; /* since the home view was opened */
	const char *fallback_producer; /* for units that name none */

	struct view *home;
	const char *object_name; /* the file or archive member that is being loaded */
	const char *unit_name;
	struct rank rank;
	unsigned depth;

	struct arena home_arena;
	struct arena table_arena; /* the home unit's abbreviations, which the next unit may share */
	struct abbrev_table home_table;
	uint64_t home_table_key;
	struct arena kept_arena;
	struct map kept_views, kept_tables;
	struct view *last_kept;

	/* Scratch. Fields and enumerators are stacks, since one type is built while another waits. */
	VECTOR(struct node) nodes;
	VECTOR(struct open_die) open_dies;
	VECTOR(struct field) fields;
	VECTOR(struct dwarves_enumerator) enumerators;
	type_list defined;
	struct entity_reader *entities; /* NULL unless functions or variables are wanted */

	struct repeats repeats;
	const struct machine *void_machine;
	struct dwarves_type *void_type;
	uint64_t string_generation;
	struct cached_string strings[STRING_CACHE_SIZE];
};

struct reader *reader_new(struct dwarves_model *model, const struct dwarves_load_opts *opts);
void reader_free(struct reader *reader);

/* Drop all that points into debug files. Needed after one is closed, before another is read. */
void reader_forget_files(struct reader *reader);

static inline const char *reader_object_name(const struct reader *reader, const struct view *view)
{
	return reader->object_name ?: view->scanner.unit.container->file->path;
}

/* Record why the DIE at @offset cannot be used, unless a cause is known already. Returns NULL. */
void *reader_fail(struct reader *reader, const struct view *view, uint64_t offset, const char *cause)
	__attribute__((cold));
void *reader_out_of_memory(struct reader *reader) __attribute__((cold));

/*
 * If the reader's error is the fault of one DIE, record that it has cost the type @name, which may be NULL,
 * and clear it. False if it has to end the unit.
 */
bool reader_lose_type(struct reader *reader, const char *name) __attribute__((cold));

/* Make @unit the home view, with its own DIE read but no nodes yet. The previous one is gone. */
struct view *reader_open_home(struct reader *reader, const struct unit *unit);

/* Where a reference of any form, found in @view, leads. On failure the place has no view. */
struct die_ref reader_follow_far(struct reader *reader, struct view *view, const struct die *from,
				 struct value reference);

static inline struct die_ref reader_follow(struct reader *reader, struct view *view, const struct die *from,
					   struct value reference)
{
	if (likely(reference.class == VALUE_UNIT_REFERENCE &&
		   reference.number < view->scanner.unit.bytes.size))
		return (struct die_ref){ view, reference.number };
	return reader_follow_far(reader, view, from, reference);
}

/* Read the DIE at @place, which must not be an end mark. */
bool reader_die(struct reader *reader, struct die_ref place, struct die *die);

const char *reader_intern_uncached(struct reader *reader, const struct view *view, const struct die *die,
				   struct value name);

/* Tags are an address with a generation above it, so that forgetting them all costs nothing. */
static inline struct cached_string *string_cache_slot(struct reader *reader, uint64_t address)
{
	/* Neighbouring strings tend to be used together, so their slots are neighbours too. */
	return &reader->strings[(address / 4 ^ address / 4 / STRING_CACHE_SIZE) % STRING_CACHE_SIZE];
}

/* The interned name of @die. NULL if it has none, but also on failure. */
static ALWAYS_INLINE const char *reader_name(struct reader *reader, const struct view *view,
					     const struct die *die)
{
	struct value name = die_value(&view->scanner, die, AT_name);

	if (likely(name.class == VALUE_STRING_OFFSET)) {
		struct span strings = view->scanner.unit.container->file->sections[DEBUG_STR];
		uint64_t address = (uintptr_t)strings.data + name.number;
		const struct cached_string *slot = string_cache_slot(reader, address);

		if (likely(slot->tag == address + reader->string_generation && name.number < strings.size))
			return slot->text;
	}
	return name.class == VALUE_ABSENT ? NULL : reader_intern_uncached(reader, view, die, name);
}

/* Count one level of recursion, which reader_ascend() undoes. Fails past TYPE_DEPTH_LIMIT. */
bool reader_too_deep(struct reader *reader, const struct view *view, uint64_t offset) __attribute__((cold));

static inline bool reader_descend(struct reader *reader, const struct view *view, uint64_t offset)
{
	if (unlikely(reader->depth >= TYPE_DEPTH_LIMIT))
		return !reader_too_deep(reader, view, offset);
	reader->depth++;
	return true;
}

static inline void reader_ascend(struct reader *reader)
{
	reader->depth--;
}
