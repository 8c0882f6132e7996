#include "patch/flows/graph.h"

#include "model/program.h"

struct carrier *carrier_of(struct flows *flows, uint64_t key)
{
	struct carrier *carrier = map_get(&flows->carriers, key);

	if (!carrier && (carrier = pool_alloc(&flows->patch->pool, sizeof(*carrier)))) {
		carrier->key = key;
		pool_put(&flows->patch->pool, &flows->carriers, key, carrier);
	}
	return carrier;
}

static void add_link(struct flows *flows, const struct link **list, struct carrier *carrier, bool is_release)
{
	struct link *link = pool_alloc(&flows->patch->pool, sizeof(*link));

	if (link) {
		*link = (struct link){ .carrier = carrier, .next = *list, .is_release = is_release };
		*list = link;
	}
}

static bool is_event(const struct finding *finding)
{
	switch (finding->kind) {
	case FINDING_ENTERS:
	case FINDING_MEMBER_ENTERS:
	case FINDING_EXTERNAL_BUFFER:
	case FINDING_MEMBER_FLOW:
	case FINDING_REACH:
	case FINDING_DISTANCE:
	case FINDING_NUMBER_FLOW:
	case FINDING_NUMBER_TESTED:
	case FINDING_NUMBER_MATCHED:
	case FINDING_NUMBER_AS_LENGTH:
		return true;
	default:
		return false;
	}
}

static void add_finding(struct flows *flows, const struct finding *finding)
{
	struct pool *pool = &flows->patch->pool;

	if (finding->kind == FINDING_FUNCTION) {
		pool_put(pool, &flows->functions, finding->a, finding);
	} else if (finding->kind == FINDING_NUMBER_MADE) {
		struct carrier *carrier = carrier_of(flows, finding->a);

		if (carrier)
			carrier->is_made = true;
	} else if (is_event(finding)) {
		struct carrier *carrier = carrier_of(flows, finding->a);
		struct carrier *target =
			finding->kind == FINDING_NUMBER_FLOW ? carrier_of(flows, finding->b) : NULL;

		if (carrier)
			pool_push(pool, &carrier->events, finding);
		if (carrier && target)
			add_link(flows, &target->sources, carrier, false);
	} else if (finding->kind == FINDING_FLOW || finding->kind == FINDING_RELEASE) {
		struct carrier *from = carrier_of(flows, finding->a), *to = carrier_of(flows, finding->b);

		if (from && to) {
			add_link(flows, &from->targets, to, finding->kind == FINDING_RELEASE);
			add_link(flows, &to->sources, from, finding->kind == FINDING_RELEASE);
		}
	}
}

static void add_function_names(struct flows *flows)
{
	const struct program *program = flows->patch->model->program;

	for (size_t i = 0; program && i < program->functions.count; i++) {
		const struct dwarves_entity *entity = program->functions.items[i]->info.entity;

		if (entity->name && (entity->flags & DWARVES_EXTERNAL) &&
		    !(entity->flags & (DWARVES_UNDEFINED | DWARVES_ASSEMBLY)))
			pool_put(&flows->patch->pool, &flows->function_names, key_of_string(entity->name, 0),
				 entity);
	}
}

void flows_walk(struct flows *flows, uint64_t key, bool is_forward)
{
	struct carrier *start = carrier_of(flows, key);

	flows->walks++;
	flows->reached.count = 0;
	if (start && pool_push(&flows->patch->pool, &flows->reached, start))
		start->walk = flows->walks;
	for (size_t i = 0; i < flows->reached.count; i++) {
		const struct carrier *carrier = flows->reached.items[i];

		for (const struct link *link = is_forward ? carrier->targets : carrier->sources; link;
		     link = link->next)
			if (!link->is_release && link->carrier->walk != flows->walks &&
			    pool_push(&flows->patch->pool, &flows->reached, link->carrier))
				link->carrier->walk = flows->walks;
	}
}

/* Whatever flows into a pointer that is converted to a struct holds structs too. */
static void spread_structs(struct flows *flows, struct carrier *start)
{
	flows->reached.count = 0;
	if (start && !start->leads_to_structs && pool_push(&flows->patch->pool, &flows->reached, start))
		start->leads_to_structs = true;
	for (size_t i = 0; i < flows->reached.count; i++)
		for (const struct link *link = flows->reached.items[i]->sources; link; link = link->next)
			if (!link->is_release && !link->carrier->leads_to_structs &&
			    pool_push(&flows->patch->pool, &flows->reached, link->carrier))
				link->carrier->leads_to_structs = true;
}

bool carrier_is_container(const struct carrier *carrier)
{
	return (carrier->key & (POINTER_IS_SHARED | POINTER_IS_RESULT)) && carrier->leads_to_structs;
}

static bool takes_mark(const struct carrier *carrier, enum mark mark)
{
	bool is_shared = carrier->key & POINTER_IS_SHARED, is_result = carrier->key & POINTER_IS_RESULT;
	bool is_container = carrier_is_container(carrier);

	if (carrier->marks[mark])
		return false;
	switch (mark) {
	case MARK_TO_SUBJECT:
		return !is_shared || !is_container;
	case MARK_BYTES_USED:
		return !is_container || !carrier->marks[MARK_ANY_BYTES];
	case MARK_CONTENT_USED:
	case MARK_FILE_BYTES:
		return !is_shared;
	case MARK_INDEXED:
		return !is_container;
	case MARK_PROGRAM_BYTES: /* A function that returns part of an array of its own is an allocator. */
		return !is_container && !is_result;
	default:
		return true;
	}
}

static void spread(struct flows *flows, uint64_t key, const struct finding *finding, enum mark mark)
{
	struct carrier *start = carrier_of(flows, key);
	bool passes_releases = mark == MARK_CONTENT_USED || mark == MARK_FILE_BYTES ||
			       mark == MARK_FROM_SUBJECT || mark == MARK_TO_SUBJECT;

	flows->reached.count = 0;
	if (start && takes_mark(start, mark) && pool_push(&flows->patch->pool, &flows->reached, start))
		start->marks[mark] = finding;
	for (size_t i = 0; i < flows->reached.count; i++) {
		const struct carrier *carrier = flows->reached.items[i];

		for (const struct link *link = mark < FIRST_FORWARD_MARK ? carrier->sources
									 : carrier->targets;
		     link; link = link->next)
			if ((passes_releases || !link->is_release) && takes_mark(link->carrier, mark) &&
			    pool_push(&flows->patch->pool, &flows->reached, link->carrier))
				link->carrier->marks[mark] = finding;
	}
}

static void spread_finding(struct flows *flows, const struct finding *finding)
{
	bool is_buffer = finding->kind == FINDING_EXTERNAL_BUFFER && !map_get(&flows->functions, finding->b);

	if (is_buffer || finding->kind == FINDING_BYTES_USED) {
		spread(flows, finding->a, finding, MARK_BYTES_USED);
		spread(flows, finding->a, finding, MARK_BYTES_MAYBE_USED);
		if (is_buffer || finding->b == BYTES_AT_START)
			spread(flows, finding->a, finding, MARK_CONTENT_USED);
	} else if (finding->kind == FINDING_ENTERS || finding->kind == FINDING_RELEASED) {
		spread(flows, finding->a, finding, MARK_FROM_SUBJECT);
	} else if (finding->kind == FINDING_LEAVES || finding->kind == FINDING_ALLOCATED) {
		spread(flows, finding->a, finding, MARK_TO_SUBJECT);
	} else if (finding->kind == FINDING_INDEXED) {
		spread(flows, finding->a, finding, MARK_INDEXED);
	} else if (finding->kind == FINDING_BYTES_ARRIVE) {
		spread(flows, finding->a, finding,
		       finding->b == BYTES_OF_PROGRAM ? MARK_PROGRAM_BYTES : MARK_OUTSIDE_BYTES);
		if (finding->b == BYTES_OF_FILE)
			spread(flows, finding->a, finding, MARK_FILE_BYTES);
	}
}

/* What is copied to or from an array of characters is used as bytes. */
static void spread_copy(struct flows *flows, const struct finding *copy)
{
	const uint64_t keys[] = { copy->a, copy->b };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const struct carrier *other = map_get(&flows->carriers, keys[!i]);

		if (other && other->marks[MARK_PROGRAM_BYTES])
			spread(flows, keys[i], copy, MARK_BYTES_USED);
	}
}

struct flows flows_follow(struct dwarves_patch *patch)
{
	struct flows flows = { .patch = patch };

	add_function_names(&flows);
	for (size_t i = 0; i < patch->findings.count; i++)
		add_finding(&flows, patch->findings.items[i]);
	/* takes_mark() goes by these two. */
	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *finding = patch->findings.items[i];

		if (finding->kind == FINDING_TAKEN_FOR_STRUCT)
			spread_structs(&flows, carrier_of(&flows, finding->a));
		else if (finding->kind == FINDING_BYTES_ARRIVE)
			spread(&flows, finding->a, finding, MARK_ANY_BYTES);
	}
	for (size_t i = 0; i < patch->findings.count; i++)
		spread_finding(&flows, patch->findings.items[i]);
	for (size_t i = 0; i < patch->findings.count; i++)
		if (patch->findings.items[i]->kind == FINDING_COPIED)
			spread_copy(&flows, patch->findings.items[i]);
	return flows;
}

void flows_free(struct flows *flows)
{
	map_free(&flows->carriers);
	map_free(&flows->functions);
	map_free(&flows->function_names);
}
