/*
 * How a profile uses each struct: the samples of its members, and which of them the same code touches.
 *
 * A timer measures stalls, not accesses. Of `s += p->key; p = p->next` only one takes the miss, and moving
 * the other away would slow the program. So every member that hot code touches is hot, and samples only rank.
 *
 * A branch of a hot loop that has next to no samples is either rare, or so cheap that the timer never lands
 * in it. Its members are warm: they stay near the hot ones, but give way to them.
 */
#pragma once

#include "advice/activity.h"
#include "advice/route.h"
#include "dwarves_locality.h"
#include "heat/heat.h"

typedef VECTOR(uint32_t) tid_vector;

/* They stay sorted, and each is there once. */
void threads_add(struct store *store, tid_vector *threads, uint32_t tid);

/* An instruction that uses some bytes. */
struct user_code {
	struct binary *binary; /* NULL if it is not known */
	uint64_t address;
	unsigned flags;	  /* enum heat_access_flag */
	uint64_t samples; /* 0 if only its neighbours had any */
};

typedef VECTOR(struct user_code) user_code_vector;

void user_code_add(struct store *store, user_code_vector *list, struct user_code code);
/* The most samples first. */
void user_code_sort(user_code_vector *list);

/* Some bytes of a struct that are used: a scalar at any depth, or an array of which any element may be. */
struct spot {
	const char *path;
	size_t member;	       /* the index of the struct's own member that has them */
	uint64_t offset, size; /* in the struct */
	/* Samples. One that reads and writes is a write. An access of several spots counts for the first. */
	uint64_t reads, writes, other_core_samples;
	unsigned flags;	      /* enum heat_access_flag, of all the code */
	bool is_hot, is_warm; /* never both */
	tid_vector threads;   /* that had samples here, or in code that touches it */
	user_code_vector code;
};

/* The spots that one loop or block touches. A loop with warm ones has a second, lighter one that has all. */
struct affinity {
	uint64_t weight;
	VECTOR(struct spot *) spots;
};

/* A goal of the reorganizer in terms of offsets, so that it fits any copy of the type. */
struct wish {
	enum dwarves_goal_kind kind;
	struct wish_span {
		size_t member;
		uint64_t offset, size; /* in the struct */
	} spans[2];
};

struct usage {
	const struct dwarves_type *type;
	const char *name, *qualified_name;
	struct dwarves_file *file;
	uint64_t samples;
	VECTOR(struct spot *) spots;	      /* by offset */
	VECTOR(struct affinity *) affinities; /* the hot ones, heaviest first; then those with warm spots */
	VECTOR(struct usage *) parts;	      /* the structs inside it that were used */

	/* What the addresses show. */
	uint64_t addressed_samples, objects;
	uint64_t address_bits;	    /* of all objects, joined by OR */
	uint64_t heap_address_bits; /* likewise of the outermost objects around them that are on the heap */

	/* From wishes.c. */
	VECTOR(struct wish) wishes;
	bool has_more_wishes;				 /* which were left out */
	VECTOR(const struct contended_line *) contended; /* the lines that lie in it, or that it is to cure */
	size_t false_lines, true_lines;			 /* of those */
};

/* Start with `{ .store = ... }`. */
struct usages {
	struct store *store;
	VECTOR(struct usage *) all; /* the most samples first */
	uint64_t samples;	    /* of the whole profile */
	struct map by_type, by_layout, spots;
};

struct dwarves_error *usages_gather(struct usages *usages, const struct heat *heat,
				    const struct activity *activity);
void usages_free(struct usages *usages);

/* That of the struct at @index of a route through @outermost; NULL if it has no name, or on failure. */
struct usage *usage_on_route(struct usages *usages, const struct heat_type *outermost,
			     const struct route *route, size_t index);

/* Equal for types that have the same members at the same offsets, in whichever model. */
uint64_t layout_key(const struct dwarves_type *type);

/* The power of two, up to @line_size, that every object was seen at a multiple of; 0 without addresses. */
uint64_t usage_object_alignment(const struct usage *usage, uint64_t line_size);
