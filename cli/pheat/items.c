#include "items.h"

#include <inttypes.h>

#include "base/json_out.h"
#include "base/path.h"

static void print_no_member(struct out *out, const struct item_key *key)
{
	if (key->variable) {
		out_printable(out, key->variable);
		out_text(out, " (variable)");
	} else if (key->outcome == HEAT_UNKNOWN) {
		out_format(out, "(unknown: %s)", heat_reason_name(key->reason));
	} else {
		out_text(out, key->outcome == HEAT_STACK ? "(stack)" : "(no access)");
	}
}

static void print_member(struct out *out, const struct item_key *key)
{
	if (!key->member) {
		print_no_member(out, key);
		return;
	}
	out_printable(out, key->type->qualified_name);
	out_char(out, '.');
	out_printable(out, key->member->path);
}

static void print_whereabouts(struct out *out, const struct item_key *key)
{
	out_text(out, "(in ");
	out_printable(out, key->dso);
	out_char(out, ')');
}

static void print_instruction(struct out *out, const struct item *item)
{
	const struct item_key *key = &item->key;

	out_printable(out, key->dso);
	out_format(out, key->has_address ? " %#" PRIx64 : " (at %#" PRIx64 ")", key->address);
	if (key->symbol) {
		out_char(out, ' ');
		out_printable(out, key->symbol);
		out_format(out, "+%#" PRIx64, item->symbol_offset);
	}
}

void item_print_cell(struct out *out, const struct item *item, enum sort_key column)
{
	const struct item_key *key = &item->key;

	switch (column) {
	case KEY_TYPE:
		if (key->type)
			out_printable(out, key->type->qualified_name);
		else
			print_no_member(out, key);
		break;
	case KEY_MEMBER:
		print_member(out, key);
		break;
	case KEY_INSTRUCTION:
		print_instruction(out, item);
		break;
	case KEY_LINE:
		if (!key->file) {
			print_whereabouts(out, key);
			break;
		}
		out_printable(out, path_base(key->file));
		out_format(out, ":%" PRIu64, key->line);
		break;
	case KEY_SYMBOL:
		if (key->symbol)
			out_printable(out, key->symbol);
		else
			print_whereabouts(out, key);
		break;
	default:
		out_printable(out, column == KEY_DSO ? key->dso : key->comm);
		break;
	}
}

static void write_levels(struct out *out, const struct item *item)
{
	static const char *const names[HEAT_LEVEL_COUNT] = { [HEAT_LEVEL_L1] = "l1",
							     [HEAT_LEVEL_L2] = "l2",
							     [HEAT_LEVEL_L3] = "l3",
							     [HEAT_LEVEL_RAM] = "ram",
							     [HEAT_LEVEL_OTHER_CORE] = "other_core" };

	json_number_or_null(out, "latency", item->latency / (item->latency_samples ?: 1),
			    item->latency_samples);
	json_open_object(out, "levels");
	for (size_t level = 0; level < HEAT_LEVEL_COUNT; level++)
		if (item->levels[level])
			json_number(out, names[level], item->levels[level]);
	json_close_object(out);
}

static void write_access(struct out *out, const struct item *item, bool has_member)
{
	const struct item_key *key = &item->key;

	json_string(out, "outcome", heat_outcome_name(key->outcome));
	json_string(out, "reason", key->outcome == HEAT_UNKNOWN ? heat_reason_name(key->reason) : NULL);
	json_string(out, "type", key->type ? key->type->name : NULL);
	json_string(out, "qualified_type", key->type ? key->type->qualified_name : NULL);
	if (has_member) {
		json_string(out, "member", key->member ? key->member->path : NULL);
		json_number_or_null(out, "offset", item->offset, key->member);
		json_string(out, "variable", key->variable);
	}
}

void item_write_json(struct out *out, const struct tally *tally, const struct item *item)
{
	const struct item_key *key = &item->key;
	bool has_instruction = tally_has_key(tally, KEY_INSTRUCTION);
	bool has_member = has_instruction || tally_has_key(tally, KEY_MEMBER);

	json_open_object(out, NULL);
	json_string(out, "event", key->event->name);
	json_number(out, "samples", item->samples);
	json_number(out, "period", item->period);
	if (key->comm)
		json_string(out, "comm", key->comm);
	if (key->dso || tally_has_key(tally, KEY_LINE))
		json_string(out, "dso", key->dso);
	if (has_instruction || tally_has_key(tally, KEY_SYMBOL))
		json_string(out, "symbol", key->symbol);
	if (has_instruction) {
		json_number(out, "address", key->address);
		json_boolean(out, "located", key->has_address);
	}
	if (tally_has_key(tally, KEY_LINE)) {
		json_string(out, "file", key->file);
		json_number_or_null(out, "line", key->line, key->file);
	}
	if (has_member || tally_has_key(tally, KEY_TYPE))
		write_access(out, item, has_member);
	if (tally->heat) {
		json_number(out, "reads", item->reads);
		json_number(out, "writes", item->writes);
		write_levels(out, item);
	}
	if (tally->wants_callers)
		callers_write_json(out, &item->callers);
	json_close_object(out);
}
