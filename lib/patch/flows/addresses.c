/* Addresses inside a struct: how far the uses of a member's reach, and whether two of them are subtracted. */
#include "patch/flows/graph.h"

static void start_walk(struct flows *flows)
{
	flows->walks++;
	flows->reached.count = 0;
}

/* A container mixes the addresses of all kinds of things, so it is entered only if all of them are bytes. */
static void reach(struct flows *flows, struct carrier *carrier)
{
	if (!carrier || carrier->walk == flows->walks ||
	    (carrier_is_container(carrier) && !carrier->marks[MARK_BYTES_USED]))
		return;
	if (pool_push(&flows->patch->pool, &flows->reached, carrier))
		carrier->walk = flows->walks;
	carrier->is_followed = true;
}

static void finish_walk(struct flows *flows)
{
	for (size_t i = 0; i < flows->reached.count; i++) {
		const struct carrier *carrier = flows->reached.items[i];

		for (const struct link *link = carrier->targets; link; link = link->next)
			if (!link->is_release)
				reach(flows, link->carrier);
		for (size_t j = 0; j < carrier->events.count; j++)
			if (carrier->events.items[j]->kind == FINDING_MEMBER_FLOW)
				reach(flows, carrier_of(flows, carrier->events.items[j]->b));
	}
}

void addresses_follow_member(struct flows *flows, const struct finding *entry)
{
	start_walk(flows);
	reach(flows, carrier_of(flows, entry->a));
	finish_walk(flows);
}

static bool goes_beyond(const struct flows *flows, const struct finding *use, const struct finding *entry)
{
	if (use->kind == FINDING_REACH && use->b != EXTENT_UNKNOWN)
		return use->b > entry->b && (entry->member == BOUNDS_NONE || use->b != UINT64_MAX);
	if (entry->member != BOUNDS_NONE)
		return false;
	return use->kind == FINDING_REACH ||
	       (use->kind == FINDING_EXTERNAL_BUFFER && !map_get(&flows->functions, use->b));
}

void addresses_judge_member(struct flows *flows, struct subject *subject, const struct finding *entry)
{
	addresses_follow_member(flows, entry);
	for (size_t i = 0; i < flows->reached.count; i++) {
		const struct carrier *carrier = flows->reached.items[i];

		/* An array is handed to all that takes strings, and what that does says nothing of this one.
		 */
		if (entry->member == BOUNDS_OF_ARRAY && (carrier->key & POINTER_KIND_BITS))
			return;
		for (size_t j = 0; j < carrier->events.count && subject->is_open; j++)
			if (goes_beyond(flows, carrier->events.items[j], entry))
				flows_decline(flows, subject, entry,
					      "and may be read or written as bytes past its end",
					      carrier->events.items[j]);
	}
}

static bool is_reached(const struct flows *flows, uint64_t key)
{
	const struct carrier *carrier = map_get(&flows->carriers, key);

	return carrier && carrier->walk == flows->walks;
}

void addresses_judge_distances(struct flows *flows, struct subject *subject)
{
	struct dwarves_patch *patch = flows->patch;

	start_walk(flows);
	for (size_t i = 0; i < subject->findings.count; i++) {
		const struct finding *entry = subject->findings.items[i];

		if (entry->kind == FINDING_ENTERS || entry->kind == FINDING_END_ENTERS ||
		    (entry->kind == FINDING_MEMBER_ENTERS && entry->member != BOUNDS_OF_ARRAY))
			reach(flows, carrier_of(flows, entry->a));
	}
	finish_walk(flows);
	for (size_t i = 0; i < subject->findings.count && subject->is_open; i++) {
		const struct finding *distance = subject->findings.items[i];

		if (distance->kind == FINDING_DISTANCE_TO && is_reached(flows, distance->a))
			subject_decline(patch, subject, use_of_finding(distance));
	}
	for (size_t i = 0; i < flows->reached.count; i++) {
		const struct carrier *carrier = flows->reached.items[i];

		for (size_t j = 0; j < carrier->events.count && subject->is_open; j++) {
			const struct finding *distance = carrier->events.items[j];
			struct use use = use_of_finding(distance);

			use.text = "the distance between two addresses in it, or in an array of it, is "
				   "measured in bytes";
			if (distance->kind == FINDING_DISTANCE && is_reached(flows, distance->b))
				subject_decline(patch, subject, use);
		}
	}
}
