/*
 * The way from a struct down to one of its bytes. An access to `tcp_sock.inet_conn.icsk_inet.sk.sk_flags` is
 * a use of four structs, and any of them may be the one to repack.
 */
#pragma once

#include "base/out.h"
#include "heat/access.h"

#define MOST_ROUTE_STEPS 16

/* One struct, class or union on the way. Offsets count from the start of the outermost. */
struct route_step {
	const struct dwarves_type *type;  /* without typedefs and qualifiers */
	const struct dwarves_type *named; /* that, or the typedef that names it; NULL if nothing does */
	uint64_t start;
	size_t member;	       /* the index of the member that the way goes on through */
	uint64_t member_start; /* of that member */
	uint64_t member_size;
	bool is_array; /* that member is one */
};

struct route {
	struct route_step steps[MOST_ROUTE_STEPS];
	uint64_t offset;      /* of the byte */
	size_t count;	      /* 0 if the byte lies in a hole of the outermost */
	uint64_t start, size; /* of the scalar at the end, or of the byte itself if it is unused */
	bool is_unused;
	bool is_lock; /* it ends at a lock or an atomic, and not at a scalar. It has no steps if that is all.
		       */
};

/*
 * @path, which may be NULL, tells which arm of a union is meant. Without it the way ends at the union.
 *
 * It also ends at a lock. A mutex has a word that its users write and a kind that they only read, but it is
 * no use to call that false sharing.
 */
void route_find(const struct heat_type *type, uint64_t offset, const char *path, struct route *out);

/* Likewise, but it leads into @outermost even if that is a lock. */
void route_find_inside(const struct heat_type *outermost, uint64_t offset, const char *path,
		       struct route *out);

/* If @route ends at a bit-field, lead it to the next one that starts in the same bytes. False if none does.
 */
bool route_next_bitfield(struct route *route);

/*
 * The path from the struct at step @first, such as "rows[2].v". With @any_element it ends at its first array,
 * as "rows[]".
 */
void out_route(struct out *out, const struct route *route, size_t first, bool any_element);
