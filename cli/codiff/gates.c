#include "codiff/gates.h"

#include "base/json_out.h"
#include "command.h"
#include "names.h"

#define MOST_NAMED 5

static const char *const gate_names[] = { "any", "growth", "code", "holes", "abi" };

unsigned gates_parse(struct argp_state *state, const char *list)
{
	name_list names = { 0 };
	unsigned gates = 0;
	bool are_known = true;

	names_add(&names, list);
	for (size_t i = 0; i < names.count; i++) {
		unsigned gate = 0;

		for (size_t j = 0; j < ARRAY_SIZE(gate_names); j++)
			gate |= strcmp(names.items[i], gate_names[j]) == 0 ? 1U << j : 0;
		are_known &= gate != 0;
		gates |= gate;
	}
	names_free(&names);
	if (!gates || !are_known)
		argp_error(state, "--fail_on takes a list of growth, code, holes, abi and any, not '%s'",
			   list);
	return gates;
}

static unsigned gates_of(const struct dwarves_change *change)
{
	unsigned gates = GATE_ANY;

	if (change->flags & DWARVES_CHANGE_GREW)
		gates |= change->part == DWARVES_DIFF_FUNCTIONS ? GATE_CODE : GATE_GROWTH;
	return gates | (change->flags & DWARVES_CHANGE_MORE_HOLES ? GATE_HOLES : 0) |
	       (change->flags & DWARVES_CHANGE_BREAKS_ABI ? GATE_ABI : 0);
}

unsigned gates_tripped(const struct dwarves_diff *diff)
{
	unsigned gates = 0;

	for (size_t i = 0; dwarves_diff_change(diff, i); i++)
		gates |= gates_of(dwarves_diff_change(diff, i));
	return gates;
}

static void explain(const struct dwarves_diff *diff, size_t gate)
{
	const struct dwarves_change *change;
	struct out names = { 0 };
	size_t count = 0;

	for (size_t i = 0; (change = dwarves_diff_change(diff, i)); i++) {
		if (!(gates_of(change) & 1U << gate) || count++ >= MOST_NAMED)
			continue;
		out_text(&names, count > 1 ? ", " : "");
		out_name(&names, change->name);
	}
	if (count > MOST_NAMED)
		out_format(&names, " and %zu more", count - MOST_NAMED);
	remark("--fail_on=%s: %s", gate_names[gate], out_peek(&names));
	exit_on(out_finish(&names));
}

void gates_explain(const struct dwarves_diff *diff, unsigned tripped)
{
	for (size_t i = 0; i < ARRAY_SIZE(gate_names); i++)
		if (tripped & ~GATE_ANY & 1U << i)
			explain(diff, i);
}

void gates_json(struct out *out, unsigned tripped)
{
	json_key(out, "tripped");
	out_char(out, '[');
	for (size_t i = 0; i < ARRAY_SIZE(gate_names); i++) {
		if (tripped & 1U << i) {
			out_json_string(out, gate_names[i]);
			out_text(out, tripped >> i > 1 ? "," : "");
		}
	}
	out_char(out, ']');
}
