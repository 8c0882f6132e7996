#include "perf/pmu.h"

#include <limits.h>

#include "base/path.h"
#include "perf/procfs.h"

enum {
	LONGEST_TERMS = 512,
	NO_SKID = 2, /* precise_ip */
};

struct pmu {
	const char *directory, *name;
};

static bool read_entry(const struct pmu *pmu, const char *folder, const char *name, char text[LONGEST_TERMS])
{
	char path[PATH_MAX];

	return snprintf(path, sizeof(path), "%s/%s/%s%s", pmu->directory, pmu->name, folder, name) <
		       PATH_MAX &&
	       procfs_read_line(path, text, LONGEST_TERMS);
}

static __u64 *config_named(struct perf_event_attr *attr, const char *name)
{
	if (strcmp(name, "config") == 0)
		return &attr->config;
	if (strcmp(name, "config1") == 0)
		return &attr->config1;
	return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

/* Spread @value over the bits that @format lists: "config:0-7,32-35". False if it does not fit. */
static bool set_field(struct perf_event_attr *attr, char *format, uint64_t value)
{
	__u64 *config = config_named(attr, strsep(&format, ":"));

	for (char *range; config && (range = strsep(&format, ","));) {
		uint64_t bit = strtoul(range, &range, 10),
			 last = *range == '-' ? strtoul(range + 1, NULL, 10) : bit;

		for (; bit <= last && bit < 64; bit++, value >>= 1)
			*config = (*config & ~((uint64_t)1 << bit)) | (value & 1) << bit;
	}
	return config && !value;
}

static struct dwarves_error *set_terms(const struct pmu *pmu, char *terms, bool may_name_events,
				       struct perf_event_attr *attr)
{
	struct dwarves_error *error = NULL;

	for (char *number; !error && (number = strsep(&terms, ","));) {
		const char *name = strsep(&number, "=");
		char text[LONGEST_TERMS], *end = NULL;
		uint64_t value = number ? strtoull(number, &end, 0) : 1;

		if (end && (end == number || *end))
			return error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "%s takes a number", name);
		if (!*name)
			continue;
		if (config_named(attr, name))
			*config_named(attr, name) = value;
		else if (!number && may_name_events && read_entry(pmu, "events/", name, text))
			error = set_terms(pmu, text, false, attr);
		else if (!read_entry(pmu, "format/", name, text))
			error = error_with_code(DWARVES_ERROR_NOT_FOUND, "PMU %s has no event or term '%s'",
						pmu->name, name);
		else if (!set_field(attr, text, value))
			error = error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "the value of %s is too large",
						name);
	}
	return error;
}

struct dwarves_error *pmu_event(const char *directory, const char *name, const char *terms,
				struct arena *arena, struct session_event *event)
{
	const struct pmu pmu = { .directory = directory, .name = name };
	char text[LONGEST_TERMS], *copy = path_format(arena, "%s", terms);

	if (!read_entry(&pmu, "", "type", text))
		return error_with_code(DWARVES_ERROR_NOT_FOUND, "this machine has no PMU called '%s'", name);
	event->attr.type = strtoul(text, NULL, 10);
	if (!copy || (read_entry(&pmu, "", "cpus", text) && !(event->cpus = path_format(arena, "%s", text))))
		return error_no_memory();
	return set_terms(&pmu, copy, true, &event->attr);
}

static struct dwarves_error *add_event(const struct pmu *pmu, const char *terms, struct session_event event,
				       struct arena *arena, event_list *events)
{
	struct dwarves_error *error = pmu_event(pmu->directory, pmu->name, terms, arena, &event);

	event.name = path_format(arena, "%s/%s/%s", pmu->name, terms, event.attr.precise_ip ? "pp" : "");
	return error ?: event.name && vector_push(events, event) ? NULL : error_no_memory();
}

static struct dwarves_error *add_pebs(const struct pmu *pmu, struct arena *arena, event_list *events)
{
	struct session_event precise = { .attr.precise_ip = NO_SKID };
	struct dwarves_error *error = NULL;
	char text[LONGEST_TERMS];

	if (!read_entry(pmu, "events/", "mem-loads", text))
		return NULL;

	const char *loads = read_entry(pmu, "format/", "ldlat", text) ? "mem-loads,ldlat=30" : "mem-loads";

	/* Since Sapphire Rapids and Alder Lake, the kernel takes the loads only behind this leader. */
	precise.follows = read_entry(pmu, "events/", "mem-loads-aux", text);
	if (precise.follows)
		error = add_event(pmu, "mem-loads-aux", (struct session_event){ 0 }, arena, events);
	error = error ?: add_event(pmu, loads, precise, arena, events);
	precise.follows = false;
	if (!error && read_entry(pmu, "events/", "mem-stores", text))
		error = add_event(pmu, "mem-stores", precise, arena, events);
	return error;
}

struct dwarves_error *pmu_memory_events(const char *directory, struct arena *arena, event_list *events)
{
	static const char *const intel_names[] = { "cpu", "cpu_core", "cpu_atom" };
	const struct pmu ibs = { .directory = directory, .name = "ibs_op" };
	struct dwarves_error *error = NULL;
	char text[LONGEST_TERMS];

	if (read_entry(&ibs, "", "type", text))
		return add_event(&ibs, "", (struct session_event){ 0 }, arena, events);
	for (size_t i = 0; i < ARRAY_SIZE(intel_names) && !error; i++)
		error = add_pebs(&(struct pmu){ .directory = directory, .name = intel_names[i] }, arena,
				 events);
	return error;
}
