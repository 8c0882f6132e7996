#include "watch/session.h"

#include "base/util.h"

/* Calls whose registers are remembered at one time. The oldest are forgotten first. */
#define MOST_ENTRIES 16384
#define SMALLEST_DEFAULT_RING ((uint64_t)4 << 20)
#define LARGEST_DEFAULT_RING ((uint64_t)64 << 20)
#define RECORDS_IN_DEFAULT_RING 16384

extern const struct bpf_image watch_bpf_image;

static struct dwarves_error *size_tables(struct bpf_tracer *tracer, const struct watch_plan *plan)
{
	bool saves_registers = false;

	for (size_t i = 0; i < plan->places.count; i++)
		saves_registers |= plan->places.items[i].saves_registers;

	struct dwarves_error *error = bpf_tracer_size_map(tracer, "places", plan->places.count);

	if (!error)
		error = bpf_tracer_size_map(tracer, "sites", plan->sites.count);
	if (!error)
		error = bpf_tracer_size_map(tracer, "steps", plan->steps.count);
	return error ?: bpf_tracer_size_map(tracer, "entries", saves_registers ? MOST_ENTRIES : 1);
}

static struct dwarves_error *fill_tables(struct bpf_tracer *tracer, const struct watch_plan *plan)
{
	struct dwarves_error *error = NULL;

	for (uint32_t i = 0; i < plan->places.count && !error; i++)
		error = bpf_tracer_update(tracer, "places", &i, &plan->places.items[i]);
	for (uint32_t i = 0; i < plan->sites.count && !error; i++)
		error = bpf_tracer_update(tracer, "sites", &i, &plan->sites.items[i].steps);
	for (uint32_t i = 0; i < plan->steps.count && !error; i++)
		error = bpf_tracer_update(tracer, "steps", &i, &plan->steps.items[i]);
	return error;
}

static size_t ring_size(const struct watch_plan *plan, size_t asked)
{
	uint64_t record_size = plan->settings.record_size;
	uint64_t usual = max_u64(RECORDS_IN_DEFAULT_RING * record_size, SMALLEST_DEFAULT_RING);

	return max_u64(asked ?: min_u64(usual, LARGEST_DEFAULT_RING), 2 * record_size);
}

struct dwarves_error *watch_start(struct watch_plan *plan, struct bpf_load_opts load,
				  struct bpf_probes_opts probes, struct bpf_tracer **out)
{
	struct dwarves_error *error = bpf_tracer_open(&watch_bpf_image, out);

	if (error)
		return error;
	if (!watch_plan_is_for_kernel(plan)) {
		probes.path = plan->events->target->path;
		probes.may_sleep = bpf_uprobes_may_sleep();
		plan->settings.may_sleep = probes.may_sleep;
	}
	load.ring_size = ring_size(plan, load.ring_size);
	error = bpf_tracer_set_settings(*out, &plan->settings, sizeof(plan->settings));
	if (!error)
		error = size_tables(*out, plan);
	if (!error)
		error = bpf_tracer_load(*out, &load);
	if (!error)
		error = fill_tables(*out, plan);
	return error ?: bpf_probes_attach(*out, plan->probes.items, plan->probes.count, &probes);
}
