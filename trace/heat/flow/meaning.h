/* What the values of a function point to. See flow.h. */
#pragma once

#include "heat/flow/flow.h"
#include "heat/image/globals.h"

enum meaning_kind {
	MEANS_NOTHING, /* so far: no path that gives it a value has been followed */
	MEANS_NUMBER,  /* with a stride of 1, anything at all */
	MEANS_POINTER,
	MEANS_GLOBAL,	   /* the offset is an ELF address */
	MEANS_FRAME,	   /* it counts from the node `frame` */
	MEANS_THREAD_DATA, /* it counts from the start of the thread-local block */
	/* What one of the others is added to. */
	MEANS_THREAD_BASE,
	MEANS_CPU_BASE,
};

/* Each kind has the offset and the stride of `pointer`. Only MEANS_POINTER has its shape. */
struct meaning {
	struct pointer pointer;
	uint32_t frame; /* NODE_ZERO if it may be anywhere in the frame */
	uint8_t kind;
	uint8_t flags;	  /* HEAT_THREAD_LOCAL and HEAT_PER_CPU */
	bool is_conflict; /* it is a number only because several types met */
};

/* Where a value is used: just before a step, or at the end of a block. */
struct point {
	uint32_t block; /* NO_INDEX for the way into the function */
	uint32_t step;	/* NO_INDEX if the block has none */
};

static inline struct point point_before(const struct flow_graph *flow, uint32_t step)
{
	return (struct point){ .block = flow->steps.items[step].block, .step = step };
}

/* ---- meaning.c ---- */

/* Work out the atoms that @value depends on. What follows needs that. */
void solve(struct flow_graph *flow, struct value value);

/* Undo every solve(), since more is known now. */
void forget_meanings(struct flow_graph *flow);

/* By arithmetic alone, without the facts about the sum itself. */
struct meaning meaning_of_terms(struct flow_graph *flow, const struct terms *terms, int64_t constant);
struct meaning meaning_of(struct flow_graph *flow, struct value value);

/* ---- merge.c ---- */

/* What is true of both. With @is_step, @b is what a loop has made of @a. */
struct meaning merge(struct flow_graph *flow, struct point point, struct meaning a, struct meaning b,
		     bool is_step);

/* ---- choice.c ---- */

/* The variable or type that @meaning points into. *@global may become NULL. False if there is none. */
bool pointer_of(struct flow_graph *flow, struct point point, struct meaning meaning, struct pointer *out,
		const struct global **global);

struct choice {
	struct meaning meaning;
	enum heat_reason failure; /* HEAT_NO_REASON if `record` is set */
	struct pointer record;	  /* the outermost that is known to have the byte */
	bool is_indexed;
	const struct shape *loaded; /* the pointer that is there, or NULL */
	const struct global *global;
};

/* What an access of @width bytes at @address is to. */
void choose(struct flow_graph *flow, struct point point, struct value address, unsigned width,
	    struct choice *out);

/* The one meaning that serves best for whatever @value is used for later. */
struct meaning best_meaning(struct flow_graph *flow, struct point point, struct value value);
