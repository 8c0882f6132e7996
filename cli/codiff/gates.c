#include "codiff/gates.h"

#include "base/json_out.h"
#include "codiff/findings.h"
#include "command.h"
#include "names.h"

#define MOST_NAMED 5
#define LONGEST_NAME 120 /* a template instance may have thousands of characters */

static const char *const gate_names[] = { "any", "growth", "code", "holes", "abi", "unchecked", "size" };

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
		argp_error(state,
			   "--fail_on takes a list of size, growth, code, holes, abi, unchecked and any, not "
			   "'%s'",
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
	for (size_t i = 0; dwarves_diff_abi_finding(diff, i); i++)
		gates |= finding_counts_as(dwarves_diff_abi_finding(diff, i), DWARVES_ABI_UNCHECKED)
				 ? GATE_UNCHECKED
				 : 0;
	return gates;
}

void name_tally_add(struct name_tally *tally, const char *name)
{
	if (tally->count++ >= MOST_NAMED)
		return;
	out_text(&tally->names, tally->count > 1 ? ", " : "");

	char *start = strndup(name, LONGEST_NAME);

	require_memory(start);
	out_name(&tally->names, start);
	out_text(&tally->names, name[strlen(start)] ? "..." : "");
	free(start);
}

void name_tally_tell(struct name_tally *tally, const char *gate, const char *before, const char *after)
{
	if (tally->count > MOST_NAMED)
		out_format(&tally->names, " and %zu more", tally->count - MOST_NAMED);
	if (tally->count)
		remark("--fail_on=%s: %s%s%s", gate, before, require_text(&tally->names), after);
	exit_on(out_finish(&tally->names));
}

static void explain(const struct dwarves_diff *diff, size_t gate)
{
	const struct dwarves_abi_finding *finding;
	const struct dwarves_change *change;
	struct name_tally tally = { 0 };

	if (1U << gate == GATE_ABI) {
		for (size_t i = 0; (finding = dwarves_diff_abi_finding(diff, i)); i++)
			if (finding_counts_as(finding, DWARVES_ABI_BREAKS))
				name_tally_add(&tally, finding->name);
	} else {
		for (size_t i = 0; (change = dwarves_diff_change(diff, i)); i++)
			if (gates_of(change) & 1U << gate)
				name_tally_add(&tally, change->name);
	}
	name_tally_tell(&tally, gate_names[gate], "", "");
}

void gates_explain(const struct dwarves_diff *diff, unsigned tripped)
{
	for (size_t i = 0; i < ARRAY_SIZE(gate_names); i++)
		if (tripped & ~GATE_ANY & 1U << i)
			explain(diff, i);
}

void gates_json(struct out *out, unsigned tripped)
{
	json_open_array(out, "tripped");
	for (size_t i = 0; i < ARRAY_SIZE(gate_names); i++)
		if (tripped & 1U << i)
			json_string(out, NULL, gate_names[i]);
	json_close_array(out);
}
