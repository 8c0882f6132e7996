/* pheat report: where the samples fell, by member or by other keys. */
#include "report.h"

#include <inttypes.h>

#include "base/name_list.h"
#include "items.h"
#include "subcommands.h"

enum {
	KEY_PERCENT_LIMIT = 0x100,
	WIDEST_PADDED_CELL = 48, /* a longer one pushes the rest of its row aside */
};

/* A caller that has less of the profile than this is not worth a line, unless --percent_limit says so. */
#define LEAST_PERCENT_OF_CALLER 0.5

static const struct {
	const char *name, *alias, *heading;
} sort_keys[SORT_KEY_COUNT] = {
	[KEY_TYPE] = { "type", "type", "Type" },
	[KEY_MEMBER] = { "member", "typeoff", "Member" },
	[KEY_INSTRUCTION] = { "instruction", "symoff", "Instruction" },
	[KEY_LINE] = { "line", "srcline", "Line" },
	[KEY_SYMBOL] = { "symbol", "sym", "Symbol" },
	[KEY_DSO] = { "dso", "dso", "Binary" },
	[KEY_COMM] = { "comm", "comm", "Command" },
};

struct options {
	struct input input;
	struct tally tally;
	enum sort_key columns[SORT_KEY_COUNT];
	size_t column_count;
	double percent_limit;
	bool has_percent_limit;
};

/* The items of one event. */
struct table {
	const struct options *options;
	const struct perf_event *event;
	struct item *const *items;
	size_t count, shown;
	size_t widths[SORT_KEY_COUNT];
	bool has_latency;
};

static void add_column(struct options *options, enum sort_key key)
{
	if (!tally_has_key(&options->tally, key))
		options->columns[options->column_count++] = key;
	options->tally.keys |= 1U << key;
}

static void parse_sort(struct argp_state *state, struct options *options, const char *text)
{
	name_list names = { 0 };

	require_memory(names_split(&names, text));
	for (size_t i = 0; i < names.count || !i; i++) {
		const char *name = names.count ? names.items[i] : "";
		enum sort_key key = 0;

		while (key < SORT_KEY_COUNT && strcmp(name, sort_keys[key].name) != 0 &&
		       strcmp(name, sort_keys[key].alias) != 0)
			key++;
		if (key == SORT_KEY_COUNT)
			usage_error(state,
				    "--sort takes type, member, instruction, line, symbol, dso and comm, not "
				    "'%s'",
				    name);
		add_column(options, key);
	}
	names_free(&names);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	char *end;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->input;
		break;
	case 's':
		parse_sort(state, options, argument);
		break;
	case 'g':
		options->tally.wants_callers = true;
		break;
	case KEY_PERCENT_LIMIT:
		options->percent_limit = strtod(argument, &end);
		options->has_percent_limit = true;
		if (end == argument || *end ||
		    !(options->percent_limit >= 0 && options->percent_limit <= 100))
			usage_error(state, "--percent_limit takes a number from 0 to 100, not '%s'",
				    argument);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp report_argp = {
	.options =
		(const struct argp_option[]){
			{ "sort", 's', "KEYS", 0,
			  "Add up by these: type, member (the default), instruction, line, symbol, dso, "
			  "comm" },
			{ "callers", 'g', NULL, 0, "Show the callers of each row" },
			{ "percent_limit", KEY_PERCENT_LIMIT, "PERCENT", 0,
			  "Only count the rows and callers that have less" },
			{ 0 },
		},
	.parser = parse_option,
	.doc = "Show where the samples of a profile fell, by member or by other keys.",
	.children = (const struct argp_child[]){ { .argp = &input_argp }, { 0 } },
};

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

static struct table table_of(const struct options *options, const struct perf_event *event)
{
	const struct tally *tally = &options->tally;
	struct table table = { .options = options, .event = event };

	for (size_t i = 0; i < tally->items.count; i++) {
		const struct item *item = tally->items.items[i];

		if (item->key.event != event)
			continue;
		if (!table.count++)
			table.items = &tally->items.items[i];
		table.shown += percent(item->period, event->period) >= options->percent_limit;
		table.has_latency |= item->latency_samples != 0;
	}
	return table;
}

static uint64_t hidden_samples(const struct table *table)
{
	uint64_t samples = 0;

	for (size_t i = table->shown; i < table->count; i++)
		samples += table->items[i]->samples;
	return samples;
}

static void measure_columns(struct table *table)
{
	struct out cell = { 0 };

	for (size_t column = 0; column + 1 < table->options->column_count; column++) {
		enum sort_key key = table->options->columns[column];

		table->widths[column] = strlen(sort_keys[key].heading);
		for (size_t i = 0; i < table->shown; i++) {
			cell.length = 0;
			item_print_cell(&cell, table->items[i], key);
			table->widths[column] =
				max_u64(table->widths[column], min_u64(cell.length, WIDEST_PADDED_CELL));
		}
	}
	require_memory(!cell.failure);
	out_discard(&cell);
}

/* Without an @item, the headings. */
static void print_cells(struct out *out, const struct table *table, const struct item *item)
{
	for (size_t column = 0; column < table->options->column_count; column++) {
		enum sort_key key = table->options->columns[column];

		out_text(out, "  ");

		uint64_t end = out_position(out) + table->widths[column];

		if (item)
			item_print_cell(out, item, key);
		else
			out_text(out, sort_keys[key].heading);
		out_repeat(out, ' ', end - min_u64(end, out_position(out)));
	}
	out_char(out, '\n');
}

static void print_row(struct out *out, const struct table *table, const struct item *item)
{
	const struct options *options = table->options;
	double share = percent(item->period, table->event->period);
	double least_of_caller =
		options->has_percent_limit ? options->percent_limit : LEAST_PERCENT_OF_CALLER;

	out_format(out, "%6.2f%%", share);
	out_decimal(out, item->samples, 9);
	if (options->tally.heat) {
		out_decimal(out, item->reads, 9);
		out_decimal(out, item->writes, 9);
	}
	if (item->latency_samples)
		out_decimal(out, item->latency / item->latency_samples, 9);
	else if (table->has_latency)
		out_format(out, "%9s", "-");
	print_cells(out, table, item);
	if (options->tally.wants_callers && share >= least_of_caller)
		callers_print(out, &item->callers, table->event->period, least_of_caller / 100);
}

static void print_account(struct out *out, const struct account *account, uint64_t samples)
{
	const uint64_t *outcomes = account->outcomes;

	out_format(out,
		   "\nOf the samples, %.1f%% have a member, %.1f%% the stack, %.1f%% no access, and %.1f%% "
		   "are unknown%c\n",
		   percent(outcomes[HEAT_MEMBER], samples), percent(outcomes[HEAT_STACK], samples),
		   percent(outcomes[HEAT_NO_ACCESS], samples), percent(outcomes[HEAT_UNKNOWN], samples),
		   outcomes[HEAT_UNKNOWN] ? ':' : '.');
	for (enum heat_reason reason = 0; reason < HEAT_REASON_COUNT; reason++)
		if (account->reasons[reason])
			out_format(out, "%6.2f%%%9" PRIu64 "  %s: %s\n",
				   percent(account->reasons[reason], samples), account->reasons[reason],
				   heat_reason_name(reason), heat_reason_text(reason));
}

static void print_table(struct out *out, struct table *table)
{
	const struct tally *tally = &table->options->tally;

	out_text(out, out_position(out) ? "\n" : "");
	out_count(out, table->event->samples, "sample");
	out_text(out, " of ");
	out_printable(out, table->event->name);
	out_format(out, "\n\n%7s%9s", "Share", "Samples");
	if (tally->heat)
		out_format(out, "%9s%9s", "Reads", "Writes");
	if (table->has_latency)
		out_format(out, "%9s", "Latency");
	measure_columns(table);
	print_cells(out, table, NULL);
	for (size_t i = 0; i < table->shown; i++)
		print_row(out, table, table->items[i]);
	if (table->shown < table->count) {
		out_format(out, "%7s%9" PRIu64 "  in ", "", hidden_samples(table));
		out_count(out, table->count - table->shown, "smaller row");
		out_char(out, '\n');
	}
	if (tally->heat)
		print_account(out, &tally->accounts[table->event->index], table->event->samples);
}

static void write_event(struct out *out, const struct table *table)
{
	const struct tally *tally = &table->options->tally;
	const struct account *account = &tally->accounts[table->event->index];

	json_open_named(out, table->event->name);
	json_number(out, "samples", table->event->samples);
	json_number(out, "period", table->event->period);
	json_number(out, "samples_below_limit", hidden_samples(table));
	if (tally->heat) {
		json_open_object(out, "outcomes");
		for (enum heat_outcome outcome = 0; outcome < ARRAY_SIZE(account->outcomes); outcome++)
			json_number(out, heat_outcome_name(outcome), account->outcomes[outcome]);
		json_close_object(out);
		json_open_object(out, "reasons");
		for (enum heat_reason reason = 0; reason < HEAT_REASON_COUNT; reason++)
			if (account->reasons[reason])
				json_number(out, heat_reason_name(reason), account->reasons[reason]);
		json_close_object(out);
	}
	json_close_object(out);
}

static void write_json(struct report *report, const struct options *options, const struct table *tables,
		       size_t count)
{
	struct out *out = &report->out;

	json_open_array(out, "sort");
	for (size_t i = 0; i < options->column_count; i++)
		json_string(out, NULL, sort_keys[options->columns[i]].name);
	json_close_array(out);
	json_open_array(out, "events");
	for (size_t i = 0; i < count; i++)
		write_event(out, &tables[i]);
	json_close_array(out);
	for (const struct table *table = tables; table < tables + count; table++) {
		for (size_t i = 0; i < table->shown; i++) {
			report_item(report);
			item_write_json(out, &options->tally, table->items[i]);
		}
	}
}

static void tell_problems(struct options *options, const struct table *tables, size_t count)
{
	const uint64_t fields_of_callers = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER;
	const struct tally *tally = &options->tally;
	const char *text;

	if (!count)
		remark("%s has no samples%s", options->input.path,
		       options->input.event_name ? " of that event" : "");
	for (size_t i = 0; i < count && tally->wants_callers; i++)
		if (!(tables[i].event->attr.sample_type & fields_of_callers))
			remark("%s was recorded without callers: record with -g", tables[i].event->name);
	if (tally->paths.cut_samples)
		remark("%" PRIu64
		       " stacks could not be unwound to the end: a binary is missing, or the copy too short",
		       tally->paths.cut_samples);
	for (size_t i = 0; tally->heat && (text = heat_remark(tally->heat, i)); i++)
		remark("%s", text);
	options->input.needs_no_binaries =
		!tally->wants_callers && !(tally->keys & ~(1U << KEY_DSO | 1U << KEY_COMM));
	input_tell_problems(&options->input);
}

int pheat_report(int argc, char **argv)
{
	struct options options = { 0 };
	VECTOR(struct table) tables = { 0 };
	struct report report;

	subcommand_start(&report_argp, argc, argv, &options);
	if (!options.column_count)
		add_column(&options, KEY_MEMBER);
	/* An instruction's row is always that of one member. */
	if (tally_has_key(&options.tally, KEY_INSTRUCTION) && !options.input.is_json)
		add_column(&options, KEY_MEMBER);
	input_open(&options.input);
	tally_read(&options.tally, &options.input);

	const struct perf_header *header = perf_file_header(options.input.profile->file);

	for (size_t i = 0; i < header->events.count; i++)
		if (header->events.items[i]->samples &&
		    input_takes_event(&options.input, header->events.items[i]))
			require_memory(vector_push(&tables, table_of(&options, header->events.items[i])));
	report_start(&report, options.input.is_json, "pheat", "report");
	if (options.input.is_json) {
		write_json(&report, &options, tables.items, tables.count);
	} else {
		for (size_t i = 0; i < tables.count; i++)
			print_table(&report.out, &tables.items[i]);
		report_flush(&report);
	}
	tell_problems(&options, tables.items, tables.count);
	report_end(&report);
	vector_free(&tables);
	tally_free(&options.tally);
	input_close(&options.input);
	return command_status();
}
