#include "watch/plan.h"

#include <string.h>

#include "base/util.h"
#include "watch/machine.h"
#include "watch/steps.h"

/* A use of a place. Sorted, the uses of one place are together, and those on return after the others. */
struct use {
	const struct probe_place *place;
	struct planned_site site;
	size_t order;  /* of the site among all */
	bool is_entry; /* it saves registers for the site */
};

typedef VECTOR(struct use) use_list;

static int compare_places(const struct probe_place *a, const struct probe_place *b)
{
	/* In the kernel, one address can be counted from two symbols. */
	if (a->address || b->address)
		return COMPARE(a->address, b->address);
	return strcmp(a->symbol ?: "", b->symbol ?: "") ?: COMPARE(a->offset, b->offset);
}

static int compare_uses(const void *first, const void *second)
{
	const struct use *a = first, *b = second;

	return compare_places(a->place, b->place) ?: COMPARE(a->site.event->is_return, b->site.event->is_return) ?: COMPARE(a->order, b->order);
}

static bool site_uses(const struct probe_event *event, const struct probe_site *site, enum fetch_code code)
{
	for (size_t i = 0; i < event->argument_count; i++)
		if (!site->values[i].refusal && fetch_value_uses(&site->values[i], code))
			return true;
	return false;
}

/* The place that must save registers for @site, or NULL. Only its entry tells a return the load address. */
static const struct probe_place *entry_of(const struct watch_plan *plan, const struct probe_event *event,
					  const struct probe_site *site)
{
	bool needs_registers = site_uses(event, site, FETCH_ENTRY_REGISTER);

	if (!event->is_return)
		return needs_registers ? &site->entry : NULL;

	bool needs_bias = plan->events->target->kind != PROBE_MODULE && site_uses(event, site, FETCH_ADDRESS);

	return needs_registers || needs_bias ? &site->place : NULL;
}

static bool gather_uses(const struct watch_plan *plan, use_list *uses)
{
	size_t order = 0;

	for (size_t i = 0; i < plan->events->count; i++) {
		const struct probe_event *event = &plan->events->items[i];

		for (size_t j = 0; j < event->site_count; j++) {
			const struct probe_site *site = &event->sites[j];
			struct use use = { .place = &site->place,
					   .site = { .event = event, .site = site },
					   .order = order++ };

			if (!vector_push(uses, use))
				return false;
			use.place = entry_of(plan, event, site);
			use.is_entry = true;
			if (use.place && !vector_push(uses, use))
				return false;
		}
	}
	vector_sort(uses, compare_uses);
	return true;
}

/* kprobe.multi takes only the start of a function, and newer kernels give it few registers. */
static bool needs_all_registers(const struct watch_plan *plan, const struct use *use)
{
	const struct probe_event *event = use->site.event;
	const struct probe_site *site = use->site.site;
	uint64_t available = event->is_return ? 1 : WATCH_ARGUMENT_REGISTERS;

	if (use->is_entry || site->holder_offset || plan->opts.stack_size ||
	    site_uses(event, site, FETCH_ADDRESS))
		return true;
	for (size_t i = 0; i < event->argument_count; i++) {
		for (size_t j = 0; !site->values[i].refusal && j < site->values[i].piece_count; j++) {
			const struct fetch_program *program = &site->values[i].pieces[j].program;

			for (size_t k = 0; k < program->count; k++)
				if (program->steps[k].code == FETCH_REGISTER &&
				    !(available >> (program->steps[k].operand & 63) & 1))
					return true;
		}
	}
	return false;
}

/* The vectors have room. @entry_places is by the order of sites. */
static void add_use(struct watch_plan *plan, struct use *use, bool is_new_place, uint32_t *entry_places)
{
	if (is_new_place) {
		plan->places.items[plan->places.count++] = (struct watch_place){ 0 };
		plan->probes.items[plan->probes.count] = (struct bpf_site){ .symbol = use->place->symbol,
									    .offset = use->place->offset,
									    .cookie = plan->probes.count };
		plan->probes.count++;
	}

	uint32_t index = plan->places.count - 1;
	struct watch_place *place = &plan->places.items[index];
	struct bpf_site *probe = &plan->probes.items[index];
	bool is_return = use->site.event->is_return && !use->is_entry;

	probe->on_hit |= !is_return;
	probe->on_return |= is_return;
	probe->is_inside |= needs_all_registers(plan, use);
	if (use->is_entry) {
		place->saves_registers = true;
		entry_places[use->order] = index + 1;
		return;
	}
	if (!place->sites[is_return].count++)
		place->sites[is_return].first = plan->sites.count;
	probe->semaphore = probe->semaphore ?: use->site.site->semaphore;
	use->site.place = index;
	plan->sites.items[plan->sites.count++] = use->site;
}

static bool plan_places(struct watch_plan *plan, const use_list *uses)
{
	uint32_t *entry_places = calloc(uses->count ?: 1, sizeof(*entry_places)); /* 1 + the index */
	bool has_room = entry_places && vector_reserve(&plan->places, uses->count) &&
			vector_reserve(&plan->probes, uses->count) &&
			vector_reserve(&plan->sites, uses->count);

	for (size_t i = 0; has_room && i < uses->count; i++)
		add_use(plan, &uses->items[i],
			!i || compare_places(uses->items[i - 1].place, uses->items[i].place), entry_places);
	for (size_t i = 0, next = 0; has_room && i < uses->count; i++) {
		if (uses->items[i].is_entry)
			continue;

		struct planned_site *site = &plan->sites.items[next++];
		uint32_t entry = entry_places[uses->items[i].order];

		site->entry_place = entry ? entry - 1 : site->place;
	}
	free(entry_places);
	return has_room;
}

struct dwarves_error *watch_plan_make(struct watch_plan *plan, const struct probe_events *events,
				      const struct watch_plan_opts *opts)
{
	use_list uses = { 0 };

	*plan = (struct watch_plan){ .events = events, .opts = *opts };
	if (events->target->machine != WATCH_MACHINE)
		return error_with_code(DWARVES_ERROR_UNSUPPORTED, "%s is for another machine than this one",
				       events->target->path ?: "the kernel");

	bool has_memory = gather_uses(plan, &uses) && plan_places(plan, &uses);

	vector_free(&uses);
	return has_memory ? watch_compile_sites(plan) : error_no_memory();
}

void watch_plan_free(struct watch_plan *plan)
{
	vector_free(&plan->sites);
	vector_free(&plan->steps);
	vector_free(&plan->places);
	vector_free(&plan->probes);
}

uint64_t watch_piece_room(const struct watch_plan *plan, const struct fetch_piece *piece)
{
	if (piece->kind == FETCH_PIECE_MEMORY)
		return piece->size;
	if (piece->kind != FETCH_PIECE_STRING)
		return 0;
	/* Besides the NUL, one byte past our limit shows that a string was cut. */
	return min_u64(piece->size ?: UINT64_MAX, plan->opts.string_size + 1) + 1;
}
