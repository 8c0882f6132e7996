/*
 * print_samples PERF_DATA	a line of JSON for each sample, with what no report shows
 * print_samples --pmus DIRECTORY	a line for each memory event of a stand-in for sysfs
 */
#include <stdlib.h>

#include "base/json_out.h"
#include "perf/data_source.h"
#include "perf/pmu.h"
#include "process/profile.h"

static void check(struct dwarves_error *error)
{
	if (error) {
		fprintf(stderr, "%s\n", dwarves_error_message(error));
		exit(EXIT_FAILURE);
	}
}

static void print_source(struct out *out, struct data_source source)
{
	static const char *const levels[] = { "", "L1", "LFB", "L2", "L3", "RAM", "other" };
	char text[128];

	snprintf(text, sizeof(text), "%s%s%s%s%s%s%s", levels[source.level], source.is_load ? " load" : "",
		 source.is_store ? " store" : "", source.is_locked ? " locked" : "",
		 source.is_miss ? " miss" : "", source.is_remote ? " remote" : "",
		 source.is_contended ? " contended" : "");
	json_string(out, "source", text);
}

static void print_sample(struct out *out, const struct sample *sample)
{
	const struct perf_sample *recorded = sample->recorded;
	struct memory_identity identity = sample_memory_identity(sample, recorded->address);
	struct registers registers;
	struct location data;
	uint64_t value = 0;

	check(system_locate_data(sample->system, sample->space, recorded->address, &data));
	sample_registers(sample, &registers);
	json_open_object(out, NULL);
	json_number(out, "time", recorded->time);
	json_number(out, "weight", recorded->weight);
	json_number(out, "physical", recorded->physical_address);
	json_number(out, "precise", recorded->event->attr.precise_ip);
	json_boolean(out, "exact", recorded->is_exact);
	json_number(out, "owner", identity.owner);
	json_number(out, "offset", identity.offset);
	json_number_or_null(out, "global", data.address, data.binary);
	print_source(out, data_source_decode(recorded->data_source));
	json_number(out, "pc", registers.pc);
	json_open_array(out, "registers");
	for (unsigned number = 0; registers_get(&registers, number, &value); number++)
		json_number(out, NULL, value);
	json_close_array(out);
	json_close_object(out);
}

static void print_samples(const char *path)
{
	struct profile *profile = NULL;
	const struct sample *sample = NULL;

	check(profile_open(path, NULL, &profile));
	for (check(profile_next(profile, &sample)); sample; check(profile_next(profile, &sample))) {
		struct out out = { .stream = stdout };

		print_sample(&out, sample);
		out_char(&out, '\n');
		check(out_finish(&out));
	}
	profile_close(profile);
}

static void print_memory_events(const char *directory)
{
	struct arena arena = { 0 };
	event_list events = { 0 };

	check(pmu_memory_events(directory, &arena, &events));
	for (size_t i = 0; i < events.count; i++) {
		const struct session_event *event = &events.items[i];

		printf("%s type=%u config=%#llx config1=%llu cpus=%s%s\n", event->name, event->attr.type,
		       (unsigned long long)event->attr.config, (unsigned long long)event->attr.config1,
		       event->cpus ?: "all", event->follows ? " follows" : "");
	}
	vector_free(&events);
	arena_free(&arena);
}

int main(int argc, char **argv)
{
	if (argc == 2)
		print_samples(argv[1]);
	else if (argc == 3)
		print_memory_events(argv[2]);
	return argc == 2 || argc == 3 ? EXIT_SUCCESS : EXIT_FAILURE;
}
