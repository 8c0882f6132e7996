/* pglobal --totals. */
#include <inttypes.h>

#include "base/util.h"
#include "command.h"
#include "dwarves_totals.h"
#include "pglobal/reports.h"
#include "report.h"
#include "symbol_report.h"

static const struct table {
	const char *kind, *unnamed;
} tables[] = {
	[DWARVES_BY_SECTION] = { "section", "" },
	[DWARVES_BY_FILE] = { "file", "(no source file)" },
	[DWARVES_BY_SYMBOL] = { "symbol", "(remainder)" },
};

/* Why the row of a symbol has no debug info; NULL if it has, or is no symbol's. */
static const char *reason_of(const struct dwarves_total *row)
{
	return row->symbol && !row->entity ? dwarves_symbol_status_name(row->symbol->status) : NULL;
}

static void text_heading(struct out *out, enum dwarves_totals_key key)
{
	out_format(out, "%10s %10s %10s ", "size", "RAM", "flash");
	if (key == DWARVES_BY_SYMBOL)
		out_format(out, " %-16s symbol\n", "section");
	else
		out_format(out, "%10s %11s %10s  %s\n", "described", "undescribed", "remainder",
			   tables[key].kind);
}

static void text_row(struct out *out, const struct dwarves_total *row, const char *unnamed)
{
	out_format(out, "%10" PRIu64 " %10" PRIu64 " %10" PRIu64 " ", row->size, row->ram, row->flash);
	if (row->section) {
		uint64_t start = out_position(out);

		out_char(out, ' ');
		out_name(out, row->section);
		out_repeat(out, ' ', 18 - min_u64(out_position(out) - start, 17));
	} else {
		out_format(out, "%10" PRIu64 " %11" PRIu64 " %10" PRIu64 "  ", row->described,
			   row->undescribed, row->remainder);
	}
	out_name(out, row->entity ? row->entity->qualified_name : row->name ?: unnamed);
	if (row->file || reason_of(row)) {
		out_text(out, " /* ");
		out_text(out, reason_of(row) ?: "");
		out_text(out, reason_of(row) && row->file ? ", " : "");
		out_name(out, row->file ?: "");
		out_text(out, " */");
	}
	out_char(out, '\n');
}

static void json_row(struct out *out, const struct dwarves_total *row, enum dwarves_totals_key key)
{
	json_open_named(out, row->name);
	json_string(out, "kind", tables[key].kind);
	json_total_sizes(out, row);
	if (key == DWARVES_BY_SYMBOL) {
		json_string(out, "input", row->input);
		json_string(out, "section", row->section);
		json_string(out, "file", row->file);
		json_string(out, "described_by", row->entity ? row->entity->qualified_name : NULL);
		json_string(out, "reason", reason_of(row));
	}
	json_close_object(out);
}

static void report_table(struct report *report, const struct dwarves_totals *totals,
			 enum dwarves_totals_key key)
{
	const struct dwarves_total *row;

	if (!report->is_json)
		text_heading(&report->out, key);
	for (size_t i = 0; (row = dwarves_totals_row(totals, key, i)); i++) {
		report_item(report);
		if (report->is_json)
			json_row(&report->out, row, key);
		else
			text_row(&report->out, row, tables[key].unnamed);
	}
	if (!report->is_json)
		out_char(&report->out, '\n');
}

static void text_sum(struct out *out, const struct dwarves_total *sum)
{
	out_format(out, "/* RAM: %" PRIu64 ", flash: %" PRIu64 " */\n", sum->ram, sum->flash);
	out_format(out,
		   "/* size: %" PRIu64 ", described: %" PRIu64 ", undescribed: %" PRIu64
		   ", remainder: %" PRIu64 " */\n",
		   sum->size, sum->described, sum->undescribed, sum->remainder);
}

void report_totals(const struct options *options, const struct dwarves_model *model)
{
	struct dwarves_totals *totals;
	struct report report;

	exit_on(dwarves_totals_new(model, &totals));
	for (size_t i = 0; dwarves_totals_remark(totals, i); i++)
		remark("%s", dwarves_totals_remark(totals, i));
	remark_filtered_units(&options->inputs);
	report_start(&report, options->json, "pglobal", "totals");
	if (options->json) {
		json_open_object(&report.out, "total");
		json_total_sizes(&report.out, dwarves_totals_sum(totals));
		json_close_object(&report.out);
	}
	for (unsigned key = 0; key < ARRAY_SIZE(tables); key++)
		if (options->tables & 1U << key)
			report_table(&report, totals, key);
	if (!options->json)
		text_sum(&report.out, dwarves_totals_sum(totals));
	report_end(&report);
	dwarves_totals_free(totals);
}
