/*
 * Conditions on the recorded members, such as `skc_dport == 8080 && skc_state != TCP_CLOSE`.
 *
 * A comparison is MEMBER OPERATOR VALUE, with one of == != < <= > >= and & (has any of these bits). A value
 * is a number, a constant of the member's enum, or an IPv4 address. && binds more tightly than ||.
 */
#pragma once

#include "methods/record/state.h"

enum comparison_operator {
	IS_EQUAL,
	IS_UNEQUAL,
	IS_AT_MOST,
	IS_AT_LEAST,
	IS_LESS,
	IS_GREATER,
	HAS_BITS,
};

struct comparison {
	const char *member, *value; /* as written */
	enum comparison_operator relation;
	bool follows_or;
	/* Set by condition_bind(). */
	size_t field;
	long double quantity;
};

/* Start with a zeroed one. */
struct condition {
	const char *text;
	VECTOR(struct comparison) comparisons;
	struct arena arena;
};

/* @text must outlive the condition. */
struct dwarves_error *condition_parse(struct condition *condition, const char *text);

/* Find the members among the plan's fields. DWARVES_ERROR_NOT_FOUND if one is not there. */
struct dwarves_error *condition_bind(struct condition *condition, const struct probe_plan *plan);

bool condition_holds(const struct condition *condition, const struct state_layout *layout,
		     const uint8_t *state);

void condition_free(struct condition *condition);
