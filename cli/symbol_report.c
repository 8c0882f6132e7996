#include "symbol_report.h"

#include <inttypes.h>

#include "base/json_out.h"
#include "command.h"
#include "entities.h"
#include "report.h"

enum {
	STATUS_COUNT = DWARVES_SYMBOL_NO_DEBUG_INFO + 1,
	PLACE_WIDTH = 32,
};

static const struct dwarves_entity *entity_of(const struct dwarves_symbol *symbol)
{
	if (symbol->function)
		return symbol->function->entity;
	return symbol->variable ? symbol->variable->entity : NULL;
}

void out_symbol_reason(struct out *out, const struct dwarves_symbol *symbol)
{
	static const char *const reasons[STATUS_COUNT] = {
		[DWARVES_SYMBOL_UNJUDGED] = "not looked for in the debug info",
		[DWARVES_SYMBOL_DESCRIBED] = "described as ",
		[DWARVES_SYMBOL_ALIAS] = "an alias of ",
		[DWARVES_SYMBOL_DECLARED] = "defined without debug info, but declared as ",
		[DWARVES_SYMBOL_INSIDE] = "a part of ",
		[DWARVES_SYMBOL_IMPORTED] = "a copy of a shared library's variable",
		[DWARVES_SYMBOL_INDIRECT] = "an ifunc, whose code is chosen at run time",
		[DWARVES_SYMBOL_GENERATED] = "made by the compiler or the linker",
		[DWARVES_SYMBOL_LABEL] = "a label without a type or a size",
		[DWARVES_SYMBOL_ASSEMBLY] = "defined in assembly",
		[DWARVES_SYMBOL_OMITTED] = "left out of its unit's debug info",
		[DWARVES_SYMBOL_NO_DEBUG_INFO] = "not covered by any debug info",
	};

	out_text(out, reasons[symbol->status]);
	if (entity_of(symbol))
		out_name(out, entity_of(symbol)->qualified_name);
}

static void text_symbol(struct out *out, const struct dwarves_symbol *symbol, bool names_input)
{
	uint64_t start = out_position(out);

	if (symbol->place->section)
		out_place(out, symbol->place);
	else
		out_format(out, "(no section) 0x%" PRIx64, symbol->place->address);
	out_repeat(out, ' ', PLACE_WIDTH - min_u64(out_position(out) - start, PLACE_WIDTH));
	out_format(out, " %7" PRIu64 " %-13s ", symbol->place->size,
		   dwarves_symbol_status_name(symbol->status));
	out_name(out, symbol->name);
	out_text(out, " /* ");
	out_symbol_reason(out, symbol);
	if (symbol->source) {
		out_text(out, "; from ");
		out_name(out, symbol->source);
	}
	if (names_input) {
		out_text(out, "; in ");
		out_name(out, symbol->place->input);
	}
	out_text(out, " */\n");
}

static void json_symbol(struct out *out, const struct dwarves_symbol *symbol)
{
	const struct dwarves_entity *entity = entity_of(symbol);

	json_open_named(out, symbol->name);
	json_string(out, "kind", symbol->is_code ? "code" : "data");
	json_string(out, "status", dwarves_symbol_status_name(symbol->status));
	json_string(out, "described_by", entity ? entity->qualified_name : NULL);
	json_string(out, "source", symbol->source);
	json_number(out, "index", symbol->index);
	json_string(out, "input", symbol->place->input);
	json_place(out, symbol->place);
	json_boolean(out, "exported", symbol->is_exported);
	json_string(out, "version", symbol->version);
	json_boolean(out, "default_version", symbol->is_default_version);
	json_close_object(out);
}

static void text_counts(struct out *out, const uint64_t *counts)
{
	const char *separator = ": ";
	uint64_t total = 0;

	for (unsigned status = 0; status < STATUS_COUNT; status++)
		total += counts[status];
	out_text(out, "/* ");
	out_count(out, total, "symbol");
	for (unsigned status = 0; status < STATUS_COUNT; status++) {
		if (!counts[status])
			continue;
		out_format(out, "%s%" PRIu64 " %s", separator, counts[status],
			   dwarves_symbol_status_name(status));
		separator = ", ";
	}
	out_text(out, " */\n");
}

static void json_counts(struct out *out, const uint64_t *counts)
{
	json_open_object(out, "counts");
	for (unsigned status = DWARVES_SYMBOL_DESCRIBED; status < STATUS_COUNT; status++)
		json_number(out, dwarves_symbol_status_name(status), counts[status]);
	json_close_object(out);
}

void remark_filtered_units(const struct inputs *inputs)
{
	if (inputs_are_filtered(inputs))
		remark("the symbols of compile units that are passed over count as having no debug info");
}

void report_symbols(const struct symbol_report *request, const struct dwarves_model *model)
{
	const struct dwarves_symbol *first = dwarves_model_symbol(model, 0), *symbol;
	uint64_t counts[STATUS_COUNT] = { 0 };
	bool has_several_inputs = false;
	struct report report;

	for (size_t i = 0; (symbol = dwarves_model_symbol(model, i)); i++) {
		counts[symbol->status] += request->is_wanted(request->options, symbol);
		has_several_inputs |= symbol->place->input != first->place->input;
	}
	report_start(&report, request->is_json, request->command, "symbols");
	if (request->is_json)
		json_counts(&report.out, counts);
	for (size_t i = 0; (symbol = dwarves_model_symbol(model, i)); i++) {
		if (!request->is_wanted(request->options, symbol) ||
		    (request->only_undescribed && symbol->status == DWARVES_SYMBOL_DESCRIBED))
			continue;
		report_item(&report);
		if (request->is_json)
			json_symbol(&report.out, symbol);
		else
			text_symbol(&report.out, symbol, has_several_inputs);
	}
	if (!request->is_json)
		text_counts(&report.out, counts);
	report_end(&report);
}

void json_total_sizes(struct out *out, const struct dwarves_total *row)
{
	json_number(out, "size", row->size);
	json_number(out, "ram", row->ram);
	json_number(out, "flash", row->flash);
	json_number(out, "described", row->described);
	json_number(out, "undescribed", row->undescribed);
	json_number(out, "remainder", row->remainder);
}
