/* pheat archive: the binaries that a profile needs, as a tar file in the layout of perf's build-ID cache. */
#include <inttypes.h>

#include "base/map.h"
#include "base/path.h"
#include "input.h"
#include "process/chain.h"
#include "report.h"
#include "subcommands.h"
#include "tar.h"

struct options {
	struct input input;
	const char *output;
};

struct archive {
	struct tar tar;
	struct report report;
	struct arena names;
	struct map added; /* by the start of the build ID: one file may have many paths */
	uint64_t count;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &options->input;
	else if (key == 'o')
		options->output = argument;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp archive_argp = {
	.options = (const struct argp_option[]){ { "output", 'o', "FILE", 0,
						   "Write FILE, not the profile's name with .tar.gz" },
						 { 0 } },
	.parser = parse_option,
	.doc = "Bundle the binaries of a profile, with their debug files. On another machine, unpack the "
	       "bundle "
	       "in ~/.debug, or in a directory for --buildid_dir.",
	.children = (const struct argp_child[]){ { .argp = &input_argp }, { 0 } },
};

/* Those with samples, and those that a call chain goes through, by their index. */
static struct map find_needed(struct input *input)
{
	struct map needed = { 0 };
	struct chain chain = { 0 };

	for (const struct sample *sample; (sample = input_next(input));) {
		exit_on(chain_walk(sample->system, sample->space, sample->recorded, sample->machine, &chain));
		require_memory(vector_push(&chain.frames, sample->code));
		for (size_t i = 0; i < chain.frames.count; i++) {
			const struct binary *binary = chain.frames.items[i].binary;

			require_memory(!binary || map_put(&needed, binary->index, binary));
		}
	}
	vector_free(&chain.frames);
	return needed;
}

static void add_file(struct archive *archive, const struct binary *binary, const char *role, const char *path)
{
	char id[BUILD_ID_TEXT_SIZE] = "";
	struct out *out = &archive->report.out;
	uint64_t size;

	build_id_text(&binary->build_id, id);

	const char *name = path_format(&archive->names, ".build-id/%.2s/%s/%s", id, id + 2, role);

	require_memory(name);
	exit_on(tar_add(&archive->tar, name, path, &size));
	archive->count++;
	report_item(&archive->report);
	if (!archive->report.is_json) {
		out_format(out, "%12" PRIu64 "  %-8s  ", size, role);
		out_printable(out, binary->kind == BINARY_VDSO ? binary->name : path);
		out_char(out, '\n');
		return;
	}
	json_open_named(out, name);
	json_string(out, "dso", binary->name);
	json_string(out, "build_id", id);
	json_string(out, "file", binary->kind == BINARY_VDSO ? NULL : path);
	json_number(out, "size", size);
	json_close_object(out);
}

static void add_binary(struct archive *archive, struct binary *binary)
{
	uint64_t key = load_unsigned(binary->build_id.bytes, sizeof(key), false);
	const char *debug_path, *kallsyms_path = NULL;

	if (!binary->build_id.size || map_get(&archive->added, key))
		return;
	exit_on(binary_debug_path(binary, &debug_path));
	if (binary->kind == BINARY_KERNEL)
		exit_on(binary_kallsyms_path(binary, &kallsyms_path));
	if (binary->found_path) {
		require_memory(map_put(&archive->added, key, binary));
		add_file(archive, binary, binary->kind == BINARY_VDSO ? "vdso" : "elf", binary->found_path);
	}
	if (debug_path)
		add_file(archive, binary, "debug", debug_path);
	if (kallsyms_path)
		add_file(archive, binary, "kallsyms", kallsyms_path);
}

static void tell_if_left_out(struct binary *binary)
{
	const char *name = binary->kind == BINARY_USER ? binary->path : binary->name;
	bool has_companions;

	exit_on(binary_has_companions(binary, &has_companions));
	if (binary->kind == BINARY_GENERATED)
		return;
	if (!binary->found_path)
		remark("%s is left out: %s", name, binary->problem);
	else if (!binary->build_id.size)
		remark("%s is left out: no build ID was recorded for it, so copy it and use --symfs", name);
	else if (has_companions)
		remark("%s keeps part of its debug info in other files (.dwo, .dwp or dwz), which are left "
		       "out",
		       name);
}

int pheat_archive(int argc, char **argv)
{
	struct options options = { .input.needs_no_binaries = true };
	struct archive archive = { 0 };
	struct binary *binary;

	subcommand_start(&archive_argp, argc, argv, &options);
	input_open(&options.input);

	const char *profile = strcmp(options.input.path, "-") == 0 ? "perf.data" : options.input.path;
	const char *output = options.output ?: path_format(&archive.names, "%s.tar.gz", profile);

	require_memory(output);
	exit_on(tar_check_path(output, profile));

	struct map needed = find_needed(&options.input);

	exit_on(tar_start(&archive.tar, output));
	report_start(&archive.report, options.input.is_json, "pheat", "archive");
	if (options.input.is_json)
		json_string(&archive.report.out, "output", output);
	for (size_t i = 0; (binary = system_binary(options.input.profile->system, i)); i++)
		if (map_get(&needed, i) || (binary->kind == BINARY_KERNEL && binary->was_sought))
			add_binary(&archive, binary);
	exit_on(tar_finish(&archive.tar));
	if (!options.input.is_json) {
		out_text(&archive.report.out, "wrote ");
		out_count(&archive.report.out, archive.count, "file");
		out_text(&archive.report.out, " to ");
		out_printable(&archive.report.out, output);
		out_char(&archive.report.out, '\n');
		report_flush(&archive.report);
	}
	for (size_t i = 0; (binary = system_binary(options.input.profile->system, i)); i++)
		if (map_get(&needed, i))
			tell_if_left_out(binary);
	input_tell_problems(&options.input);
	report_end(&archive.report);
	map_free(&needed);
	map_free(&archive.added);
	arena_free(&archive.names);
	input_close(&options.input);
	return command_status();
}
