/* The input is a perf.data file. It is also tried as the formats of tracepoints, and as a table of symbols.
 */
#include "fuzz.h"
#include "perf/data_source.h"
#include "perf/tracing_data.h"
#include "process/chain.h"
#include "process/elf_file.h"
#include "process/profile.h"
#include "process/symbols.h"

/* A few bytes of zstd can stand for any number of records. */
#define MOST_RECORDS 20000

static void read_formats(struct span data)
{
	struct tracepoint_set set = { 0 };

	error_free(tracing_data_parse(data, &set));
	tracepoint_set_free(&set);
}

static void look_at_sample(const struct sample *sample, struct chain *chain)
{
	const struct perf_sample *recorded = sample->recorded;
	const struct mapping *mapping = sample->code.mapping;
	struct registers registers;
	struct location data;
	const char *function;

	if (mapping && (recorded->ip < mapping->start || recorded->ip >= mapping->end))
		abort();
	sample_registers(sample, &registers);
	sample_memory_identity(sample, recorded->address);
	data_source_decode(recorded->data_source);
	if (system_locate_data(sample->system, sample->space, recorded->address, &data) ||
	    location_function(&sample->code, &function, NULL) ||
	    chain_walk(sample->system, sample->space, recorded, sample->machine, chain) ||
	    !chain->frames.count)
		abort();
}

static void read_profile(const char *path)
{
	const struct search_paths paths = { .symfs = "/nonexistent",
					    .cache = "/nonexistent",
					    .kallsyms = "/nonexistent" };
	const struct perf_record *record = NULL;
	struct profile *profile = NULL;
	struct chain chain = { 0 };
	struct dwarves_error *error = profile_open(path, &paths, &profile);
	uint64_t samples = 0;

	if (error) {
		error_free(error);
		return;
	}

	const struct perf_header *header = perf_file_header(profile->file);

	for (unsigned i = 0; i < MOST_RECORDS && !(error = profile_next_record(profile, &record)) && record;
	     i++) {
		struct sample sample;

		if (record->type != PERF_RECORD_SAMPLE)
			continue;
		if (sample_locate(profile->system, &record->sample, header->machine, &sample))
			abort();
		look_at_sample(&sample, &chain);
		samples++;
	}
	for (size_t i = 0; i < header->events.count; i++)
		samples -= header->events.items[i]->samples;
	if (samples)
		abort();
	read_formats(header->tracing_data);
	error_free(error);
	vector_free(&chain.frames);
	profile_close(profile);
}

static void read_symbols(const char *path)
{
	struct symbol_table table = { 0 };
	Elf *elf = NULL;

	error_free(elf_open_path(path, &elf));
	if (elf && symbols_add_elf(&table, elf, NULL))
		symbols_add_plt(&table, elf);
	symbols_add_kallsyms(&table, path);
	symbols_add_jit_map(&table, path);
	symbols_sort(&table);
	for (size_t i = 0; i < table.symbols.count; i++) {
		const struct symbol *symbol = &table.symbols.items[i].symbol;

		symbols_at(&table, symbol->address + symbol->size);
	}
	symbols_free(&table);
	elf_end(elf);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int file = memfd_create("input", MFD_CLOEXEC);
	char path[32];

	if (file < 0 || write(file, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	if (size >= 8 && (memcmp(data, "PERF", 4) == 0 || memcmp(data, "2ELI", 4) == 0)) {
		read_profile(path);
	} else {
		read_formats((struct span){ data, size });
		read_symbols(path);
	}
	close(file);
	return 0;
}
