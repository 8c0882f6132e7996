/* Changes as text: a block for each unit, with a line for each change, in the established suite's form. */
#include <inttypes.h>

#include "print/diff.h"

/* One long template name should not push a whole block's numbers out of sight. */
#define WIDEST_PADDING 80

struct tally {
	uint64_t count, added, removed;
};

struct text {
	struct printer *printer;
	unsigned flags;
	uint64_t width; /* of the names in this block */
	struct tally functions, variables;
};

static bool is_function(const struct change *change)
{
	return strcmp(change->keyword, "function") == 0;
}

static void print_label(struct out *out, const struct change *change)
{
	if (is_function(change))
		out_name(out, change_label(change));
	else
		out_change_name(out, change);
}

static void count(struct tally *tally, const struct dwarves_change *change)
{
	tally->count++;
	if (change->new_size > change->old_size)
		tally->added += change->new_size - change->old_size;
	else
		tally->removed += change->old_size - change->new_size;
}

static void print_tally(struct out *out, const struct tally *tally, const char *noun, bool with_bytes)
{
	if (!tally->count)
		return;
	out_char(out, ' ');
	if (strcmp(noun, "class") == 0 && tally->count > 1)
		out_format(out, "%" PRIu64 " classes", tally->count);
	else
		out_count(out, tally->count, noun);
	out_text(out, " changed");
	if (with_bytes && tally->added)
		out_format(out, ", %" PRIu64 " bytes added", tally->added);
	if (with_bytes && tally->removed)
		out_format(out, ", %" PRIu64 " bytes removed", tally->removed);
	if (with_bytes)
		out_format(out, ", diff: %+" PRId64, (int64_t)(tally->added - tally->removed));
	out_char(out, '\n');
}

static void print_declared_type(struct printer *printer, const struct change *change, enum side side)
{
	const struct dwarves_function *function = change->functions[side];
	struct declaration declaration;

	if (!change_declaration(change, side, &declaration))
		return;

	uint32_t count = function ? declaration.type->key.field_count : 0;
	struct field *parameters = count ? calloc(count, sizeof(*parameters)) : NULL;

	for (uint32_t i = 0; parameters && i < count; i++) {
		parameters[i] = declaration.type->fields[i];
		parameters[i].name = i < function->parameter_count ? function->parameter_names[i] : NULL;
	}
	declaration.name = function ? "()" : NULL;
	declaration.parameters = parameters;
	print_declaration(printer, &declaration, 0);
	free(parameters);
}

/* The sizes, and the old and the new type of what is declared with one. */
static void print_comparison(struct printer *printer, const struct change *change)
{
	struct out *out = &printer->out;

	if (change->info.part == DWARVES_DIFF_TYPES && !change->is_retyped)
		return;
	out_format(out, " # %" PRIu64 " -> %" PRIu64, change->info.old_size, change->info.new_size);
	if (change->is_retyped) {
		out_text(out, is_function(change) ? ", prototype: " : ", type: ");
		print_declared_type(printer, change, OLD);
		out_text(out, " -> ");
		print_declared_type(printer, change, NEW);
	}
	if (change->aspects & ASPECT_LINKAGE)
		out_format(out, ", linkage: %s -> %s", change->linkages[OLD], change->linkages[NEW]);
}

static void print_causes(struct out *out, const struct change *change)
{
	for (unsigned i = 0; i < change->cause_count; i++) {
		if (i)
			out_text(out, ", ");
		else
			out_text(out, change->info.flags & DWARVES_CHANGE_EFFECT ? " (only because of "
										 : " (partly because of ");
		out_change_name(out, change->causes[i]);
	}
	out_text(out, change->cause_count ? ")" : "");
}

static void print_path(struct out *out, const struct change *change)
{
	const struct abi_step *steps[MOST_STEPS_SHOWN];
	size_t count = change_abi_steps(change, steps);

	if (!change->abi_path)
		return;
	out_text(out, "   path: ");
	out_name(out, change->readable_symbol);
	out_text(out, count && steps[0]->previous->previous ? " -> ..." : "");
	for (size_t i = 0; i < count; i++) {
		out_text(out, " -> ");
		if (steps[i]->via) {
			out_name(out, steps[i]->via);
			out_text(out, ": ");
		}
		out_format(out, "%s ", type_kind_word(steps[i]->types[OLD]));
		out_name(out, steps[i]->name);
	}
	out_char(out, '\n');
}

static void print_waiver(struct out *out, const struct dwarves_waiver *waiver)
{
	if (!waiver)
		return;
	out_text(out, "   waived by ");
	out_name(out, waiver->file);
	out_format(out, ":%" PRIu64 ": ", waiver->line);
	out_name(out, waiver->reason);
	out_char(out, '\n');
}

static void print_verdict(struct out *out, const struct change *change)
{
	if (!change->abi.verdict)
		return;
	if (change->abi.verdict == DWARVES_ABI_SAME_BYTES)
		out_text(out, "   same bytes: ");
	else
		out_text(out, change->abi.waiver ? "   waived break: " : "   breaks ABI: ");
	out_name(out, change->abi.reason);
	out_char(out, '\n');
	print_path(out, change);
	print_waiver(out, change->abi.waiver);
}

void finding_text(struct printer *printer, const struct dwarves_abi_finding *finding, unsigned flags)
{
	const struct change *change = (const struct change *)finding->change;
	struct out *out = &printer->out;

	out_format(out, "%s ", finding->kind);
	out_name(out, finding->name);
	out_text(out, ": ");
	out_name(out, finding->reason);
	out_char(out, '\n');
	/* A path that ends where it starts says nothing new, unless it starts at an alias or an overload. */
	if (change && change->abi_path &&
	    (change->abi_path->previous || strcmp(change->readable_symbol, finding->name) != 0))
		print_path(out, change);
	print_waiver(out, finding->waiver);
	if (change && (flags & DWARVES_DIFF_PRINT_DETAILS))
		diff_text_details(printer, change);
}

static const char *presence(const struct change *change)
{
	return change->info.flags & DWARVES_CHANGE_ADDED     ? "added"
	       : change->info.flags & DWARVES_CHANGE_REMOVED ? "removed"
							     : NULL;
}

static void print_change(struct text *text, const struct change *change)
{
	struct out *out = &text->printer->out;
	bool is_verbose = text->flags & DWARVES_DIFF_PRINT_DETAILS;

	out_text(out, "  ");

	uint64_t end = out_position(out) + text->width;

	print_label(out, change);
	out_repeat(out, ' ', end - min_u64(out_position(out), end));
	out_format(out, " | %+4" PRId64, (int64_t)(change->info.new_size - change->info.old_size));
	if (presence(change) && is_function(change) && !change->lacks_sizes &&
	    change->info.old_size == change->info.new_size)
		out_format(out, " (%s, no code of its own)", presence(change));
	else if (presence(change) && (is_verbose || !is_function(change) || change->lacks_sizes))
		out_format(out, " (%s)", presence(change));
	else if (is_verbose)
		print_comparison(text->printer, change);
	print_causes(out, change);
	out_char(out, '\n');
	print_verdict(out, change);
	if (is_verbose)
		diff_text_details(text->printer, change);
}

static void print_terse(struct out *out, const struct change *change)
{
	out_change_name(out, change);
	out_text(out, ": ");
	out_text(out, presence(change) ?: "");
	for (unsigned left = change->aspects; left; left &= left - 1) {
		out_text(out, left == change->aspects ? "" : ", ");
		out_text(out, aspect_name(lowest_bit(left)));
	}
	out_char(out, '\n');
	print_verdict(out, change);
}

static void print_block(struct text *text, struct change *const *changes, size_t length)
{
	struct out *out = &text->printer->out;
	struct tally tally = { 0 };

	text->width = 0;
	for (size_t i = 0; i < length; i++) {
		size_t keyword = is_function(changes[i]) ? 0 : strlen(changes[i]->keyword) + 1;
		size_t width = keyword + strlen(change_label(changes[i]));

		text->width = max_u64(text->width, width <= WIDEST_PADDING ? width : 0);
	}
	for (size_t i = 0; i < length; i++) {
		const struct change *change = changes[i];

		printer_next_layout(text->printer);
		if (text->flags & DWARVES_DIFF_PRINT_TERSE) {
			print_terse(out, change);
			continue;
		}
		print_change(text, change);
		count(&tally, &change->info);
		if (change->entities[OLD] || change->entities[NEW])
			count(is_function(change) ? &text->functions : &text->variables, &change->info);
		if (i + 1 == length || strcmp(change->keyword, changes[i + 1]->keyword) != 0) {
			print_tally(out, &tally, change->keyword, change->info.part != DWARVES_DIFF_TYPES);
			tally = (struct tally){ 0 };
		}
	}
}

static bool share_a_block(const struct dwarves_change *a, const struct dwarves_change *b)
{
	return !((a->flags ^ b->flags) & DWARVES_CHANGE_ADDED) && strcmp(a->unit, b->unit) == 0;
}

static void print_heading(struct out *out, const char *name, bool is_first)
{
	out_text(out, is_first ? "" : "\n");
	out_name(out, name);
	out_text(out, ":\n");
}

void diff_text(struct printer *printer, const struct dwarves_diff *diff,
	       const struct dwarves_diff_print_opts *opts)
{
	struct text text = { printer, opts->flags };
	struct change *const *changes = diff->changes.items;

	for (size_t start = 0, end = 0; start < diff->changes.count && !printer->too_large; start = end) {
		const char *unit = changes[start]->info.unit;

		while (end < diff->changes.count && share_a_block(&changes[start]->info, &changes[end]->info))
			end++;
		if (!(opts->flags & DWARVES_DIFF_PRINT_NO_UNITS))
			print_heading(&printer->out, *unit ? unit : opts->title ?: "", start == 0);
		print_block(&text, changes + start, end - start);
	}
	if (opts->title && diff->has_many_units && (text.functions.count || text.variables.count)) {
		print_heading(&printer->out, opts->title, false);
		print_tally(&printer->out, &text.functions, "function", true);
		print_tally(&printer->out, &text.variables, "variable", true);
	}
}
