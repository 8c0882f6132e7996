#include "analysis.h"

#include <inttypes.h>

#include "lookup.h"
#include "page_file.h"

enum {
	KEY_HTML = 0x300,
	KEY_IN_TURNS,
	LARGEST_CACHELINE = 4096,
	MOST_TYPES_SUGGESTED = 5,
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct analysis *analysis = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &analysis->input;
		return 0;
	case 'c':
		analysis->line_size = parse_number(state, "--cacheline_size", argument, 8, LARGEST_CACHELINE);
		if (!is_power_of_two(analysis->line_size))
			usage_error(state, "--cacheline_size must be a power of two");
		return 0;
	case KEY_HTML:
		analysis->html_path = page_file_check(state, argument);
		return 0;
	case KEY_IN_TURNS:
		analysis->counts_turns = true;
		return 0;
	case ARGP_KEY_ARG:
		if (analysis->type_name)
			usage_error(state, "name one type only; a profile is named with -i");
		analysis->type_name = argument;
		return 0;
	case ARGP_KEY_END:
		if (analysis->html_path && analysis->input.is_json)
			usage_error(state, "choose one of --html and --json");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp analysis_argp = {
	.options =
		(const struct argp_option[]){
			{ "cacheline_size", 'c', "BYTES", 0, "In place of that of the recording machine" },
			{ "in_turns", KEY_IN_TURNS, NULL, 0,
			  "Count cachelines as contended that threads only took turns at" },
			{ "html", KEY_HTML, "FILE", 0, "Write a page with layouts, sharing and advice" },
			{ 0 },
		},
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &input_argp }, { 0 } },
};

void analysis_run(struct analysis *analysis)
{
	input_open(&analysis->input);

	/* A pipe tells of its machine in its first records. */
	const struct sample *sample = input_next(&analysis->input);
	uint64_t recorded = profile_cacheline_size(analysis->input.profile);

	if (!analysis->line_size)
		analysis->line_size =
			is_power_of_two(recorded) && recorded >= 8 && recorded <= LARGEST_CACHELINE ? recorded
												    : 64;
	analysis->input.needs_debug_info = true;
	exit_on(advice_new(&(struct advice_opts){ .line_size = analysis->line_size,
						  .counts_turns = analysis->counts_turns },
			   &analysis->advice));
	for (; sample; sample = input_next(&analysis->input))
		exit_on(advice_add(analysis->advice, sample));
	exit_on(advice_finish(analysis->advice));
}

void analysis_start_report(const struct analysis *analysis, struct report *report, const char *name)
{
	report_start(report, analysis->input.is_json, "pheat", name);
	if (!report->is_json)
		return;
	json_number(&report->out, "cacheline_size", analysis->line_size);
	json_number(&report->out, "samples", analysis->advice->usages.samples);
}

#define LEAST_UNTYPED_PERCENT 5

/* Without this, a stripped program would seem to have nothing to gain. */
static void tell_of_debug_info(const struct advice *advice)
{
	VECTOR(struct lack {
		const struct binary *binary;
		uint64_t samples;
	})
	lacks = { 0 };
	const struct heat_row *row;

	for (size_t i = 0; (row = heat_row(advice->heat, i)); i++) {
		const struct binary *binary = row->site->binary;

		if (!binary || row->outcome != HEAT_UNKNOWN || row->reason != HEAT_NO_DEBUG_INFO)
			continue;
		while (lacks.count <= binary->index)
			require_memory(vector_push(&lacks, (struct lack){ .binary = NULL }));
		lacks.items[binary->index].binary = binary;
		lacks.items[binary->index].samples += row->samples;
	}
	for (size_t i = 0; i < lacks.count; i++) {
		double share = percent_of(lacks.items[i].samples, advice->usages.samples);

		if (share >= LEAST_UNTYPED_PERCENT)
			remark("%s: %.0f%% of the samples are in its code that has no debug info, and name "
			       "no member; "
			       "build it with -g, or install its debug package",
			       lacks.items[i].binary->path, share);
	}
	vector_free(&lacks);
}

void analysis_tell_problems(struct analysis *analysis)
{
	tell_of_debug_info(analysis->advice);
	for (size_t i = 0; heat_remark(analysis->advice->heat, i); i++)
		remark("%s", heat_remark(analysis->advice->heat, i));
	input_tell_problems(&analysis->input);
}

void analysis_tell_of_sharing(const struct analysis *analysis)
{
	const struct advice *advice = analysis->advice;
	const char *path = analysis->input.path;

	if (advice->sharing.unexplained_samples)
		remark("%s: samples that another core's cache served, in cachelines that have no verdict: "
		       "%" PRIu64 "; a verdict needs samples of two threads, and of the writes",
		       path, advice->sharing.unexplained_samples);
	if (advice->activity.threads.count < 2)
		return;
	if (!advice->sharing.addressed_samples) {
		remark("%s: no sample has a data address, so there is no verdict on sharing: record with "
		       "`pheat record`, or with `perf record -d --user-regs`",
		       path);
		return;
	}
	if (advice->activity.has_several_processes && !profile_has_data_mappings(analysis->input.profile))
		remark("%s: mappings of data were not recorded, so memory that processes share looks private",
		       path);
	if (!advice->activity.has_times)
		remark("%s: the samples have no times, so memory that one thread freed and another reused "
		       "looks shared",
		       path);
	if (advice->sharing.lines_in_turns)
		remark("cachelines that threads only took turns at, and that are left out: %" PRIu64
		       "; --in_turns counts them",
		       advice->sharing.lines_in_turns);
}

void analysis_end(struct analysis *analysis)
{
	advice_free(analysis->advice);
	input_close(&analysis->input);
}

/* Whether @text is @wanted, perhaps with template arguments. */
static bool is_instance(const char *text, const char *wanted)
{
	size_t length = strlen(wanted);

	return strncmp(text, wanted, length) == 0 &&
	       (!text[length] ||
		(text[length] == '<' && text[strlen(text) - 1] == '>' && !strstr(text + length, ">::")));
}

static bool selects(const struct analysis *analysis, const char *name, const char *qualified_name)
{
	static const char *const keywords[] = { "struct ", "class ", "union " };
	const char *wanted = analysis->type_name;

	for (size_t i = 0; wanted && i < ARRAY_SIZE(keywords); i++)
		if (strncmp(wanted, keywords[i], strlen(keywords[i])) == 0)
			wanted += strlen(keywords[i]);
	if (!wanted || is_instance(name, wanted))
		return true;
	if (strncmp(wanted, "::", 2) == 0)
		return is_instance(qualified_name, wanted + 2);
	return is_instance(qualified_name, wanted);
}

/* `client_t` may be a typedef of `struct client`, which is the name that samples know. */
static bool is_named_by_typedef(const struct usage *usage, const char *name)
{
	const struct dwarves_type *const *types = NULL;
	size_t count = 0;

	dwarves_error_free(dwarves_file_types(usage->file, name, &types, &count));
	for (size_t i = 0; i < count; i++)
		if (layout_key(type_body(types[i])) == layout_key(usage->type))
			return true;
	return false;
}

static void complain_of_type(const struct analysis *analysis)
{
	const struct usages *usages = &analysis->advice->usages;
	struct out others = { 0 };

	for (size_t i = 0; i < usages->all.count && i < MOST_TYPES_SUGGESTED && usages->all.items[i]->samples;
	     i++)
		out_format(&others, "%s%s", i ? ", " : "; those with the most are ",
			   usages->all.items[i]->qualified_name);
	complain("%s: no sample is in a type called '%s'%s", analysis->input.path, analysis->type_name,
		 others.length ? require_text(&others) : ", nor in any other: `pheat report` tells why");
	out_discard(&others);
}

usage_vector analysis_usages(const struct analysis *analysis)
{
	const struct usages *usages = &analysis->advice->usages;
	usage_vector found = { 0 };

	for (size_t i = 0; i < usages->all.count; i++) {
		const struct usage *usage = usages->all.items[i];

		if ((usage->samples || usage->false_lines || analysis->type_name) &&
		    selects(analysis, usage->name, usage->qualified_name))
			require_memory(vector_push(&found, usage));
	}
	if (found.count || !analysis->type_name)
		return found;
	for (size_t i = 0; i < usages->all.count; i++)
		if (is_named_by_typedef(usages->all.items[i], analysis->type_name))
			require_memory(vector_push(&found, usages->all.items[i]));
	if (!found.count)
		complain_of_type(analysis);
	return found;
}

double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

static const char *keyword_of(const struct dwarves_type *type)
{
	switch (dwarves_type_kind(dwarves_type_strip(type))) {
	case DWARVES_CLASS:
		return "class";
	case DWARVES_UNION:
		return "union";
	default:
		return "struct";
	}
}

void out_type_title(struct out *out, const struct dwarves_type *type, const char *qualified_name)
{
	if (dwarves_type_name(dwarves_type_strip(type)))
		out_format(out, "%s ", keyword_of(type));
	out_name(out, qualified_name);
}

char *member_title(const struct dwarves_member *member)
{
	char *title = NULL;
	int length;

	if (member->name)
		length = asprintf(&title, "%s", member->name);
	else if (member->flags & DWARVES_MEMBER_BASE)
		length = asprintf(&title, "(base %s)",
				  dwarves_type_name(dwarves_type_strip(member->type)) ?: "class");
	else
		length = asprintf(&title, "(anonymous %s)", keyword_of(member->type));
	require_memory(length >= 0);
	return title;
}

void out_pad(struct out *out, uint64_t position)
{
	out_repeat(out, ' ', max_u64(position, out_position(out) + 1) - out_position(out));
}

void json_decimal(struct out *out, const char *key, double value)
{
	json_key(out, key);
	out_format(out, "%.2f", value);
}
