/* From a point as it was written to its stops. */
#pragma once

#include "probe/subject.h"

struct point_stops {
	struct subject subject;
	stop_list stops;
	const char *title;   /* for people: the point, with the function's name in place of a glob */
	const char *group;   /* of a marker */
	const char *refusal; /* why there is no such point, or NULL */
};

/* The functions or markers that @point names: many for a glob, and one NULL if it names none by itself. */
void point_names(struct probe_target *target, const struct point_spec *point, text_list *names);

/* @name is one of those. Free @out in any case. There may be no stops although there is no refusal. */
void point_find(struct probe_target *target, const struct point_spec *point, const char *name,
		bool with_inlined, struct point_stops *out);
void point_stops_free(struct point_stops *found);

/* Why the kernel would not, or should not, put a probe at @stop; or NULL. The stop's own obstacle is left
 * aside. */
const char *stop_objection(struct probe_target *target, const struct stop *stop);

/* The point for another @line of the same subject. */
const char *point_at_line(struct probe_target *target, const struct point_spec *point,
			  const struct subject *subject, uint64_t line);
