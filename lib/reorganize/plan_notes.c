#include "reorganize/plan_notes.h"

#include "base/out.h"
#include "layout/abi.h"
#include "layout/doubts.h"

const char construction_order_note[] =
	"Member order is also construction order: check initializers that depend on it.";

/* Move what was written to @out into the plan. NULL without memory. */
static const char *keep(struct plan *plan, struct out *out)
{
	const char *text = out_peek(out);
	const char *kept = out->failure ? NULL : arena_copy(&plan->arena, text, out->length + 1);

	error_free(out_finish(out));
	return kept;
}

static void out_member(struct out *out, const struct member *member)
{
	if (!member->info.name && !member_has(member, DWARVES_MEMBER_BASE)) {
		const struct member *inner = member;

		while (inner && !inner->info.name) {
			const struct layout *layout = layout_behind(inner->info.type);

			inner = layout && layout->count ? layout->members : NULL;
		}
		out_text(out, inner ? "the anonymous member with " : "an anonymous member");
		if (inner)
			out_member(out, inner);
		return;
	}
	out_char(out, '\'');
	if (member->info.name)
		out_name(out, member->info.name);
	else
		out_qualified_name(out, type_strip(member->info.type));
	out_char(out, '\'');
}

static void out_about(struct out *out, const char *before, const struct member *member, const char *after)
{
	out_text(out, before);
	out_member(out, member);
	out_text(out, after);
}

static void explain_missing(struct out *out, const struct dwarves_type *holder, const struct member *member)
{
	const struct dwarves_type *missing = type_element(member->info.type);

	while (missing->layout && missing->layout->culprit)
		missing = type_element(missing->layout->culprit->info.type);
	out_about(out, "the debug info does not give the whole layout of ", member, "");
	if (!type_has(missing, TRAIT_DECLARATION) || missing->definitions)
		return;
	out_text(out, ", since ");
	out_qualified_name(out, missing);
	out_text(out, " is only declared: compile with ");
	out_text(out, holder->notes & NOTE_CLANG ? "-fstandalone-debug" : "-femit-class-debug-always");
}

static void explain_verdict(struct out *out, const struct dwarves_type *type)
{
	const struct member *culprit = type->layout->culprit;

	switch (type->layout->verdict) {
	case VERDICT_REPRODUCED:
	case VERDICT_OTHER_RULES:
		break;
	case VERDICT_FOREIGN:
		out_text(out, type_has(type, TRAIT_RUST) ? "rustc chose this layout, unless the type is "
							   "repr(C), which DWARF does not tell"
							 : "it is not a C or C++ type");
		break;
	case VERDICT_UNKNOWN_ABI:
		out_format(out, "the alignment rules of ELF machine %u are not known",
			   type->key.machine->elf_machine);
		break;
	case VERDICT_INCOMPLETE:
		if (culprit)
			explain_missing(out, type, culprit);
		else
			out_text(out, "its size is computed at run time");
		break;
	case VERDICT_OVERLAP:
		if (culprit)
			out_about(out, "", culprit, " shares bytes with an earlier member");
		else
			out_text(out, "it has too many empty subobjects to place");
		break;
	case VERDICT_PACKED:
		out_text(out, "it is packed, and a packed layout is usually fixed by a format");
		break;
	case VERDICT_PACKED_MEMBER:
		if (culprit)
			out_about(out, "", culprit,
				  " is packed, or its type is, so its alignment is not known");
		else
			out_text(out, "a member is packed");
		break;
	case VERDICT_GAP:
		if (culprit)
			out_about(out, "the gap before ", culprit, " comes from");
		else
			out_text(out, "the padding at its end comes from");
		out_text(out, " an unnamed bit-field or an alignment that the debug info does not record");
		break;
	case VERDICT_VIRTUAL_BASES:
		out_text(out, "the places of its virtual bases cannot be worked out");
		break;
	}
}

bool caveats_refuse(struct plan *plan)
{
	const struct dwarves_type *type = plan->info.original;
	struct out out = { 0 };

	if (type_has(type, TRAIT_DECLARATION))
		out_text(&out, "it is only declared");
	else if (!type->layout)
		out_text(&out, "it is not a struct or class");
	else if (type->key.kind == DWARVES_UNION)
		out_text(&out, "the order of a union's members makes no difference");
	else if (abi_other_rules(type))
		out_text(&out, abi_other_rules(type));
	else if (type->layout->verdict != VERDICT_REPRODUCED)
		explain_verdict(&out, type);
	else
		return true;
	plan->info.refusal = keep(plan, &out);
	return plan->info.refusal;
}

static bool add_note(struct plan *plan, struct out *out)
{
	const char *note = keep(plan, out);

	return note && vector_push(&plan->notes, note);
}

static bool note_alignment(struct plan *plan, const struct member *member)
{
	struct out out = { 0 };

	if (member->starts_unit) {
		out_about(&out, "The gap before ", member,
			  " is taken to come from a bit-field of width 0; the bit-fields around it stay "
			  "together.");
		return add_note(plan, &out);
	}
	if (!member_alignment_is_guess(member))
		return true;
	out_about(&out, "This assumes that ", member, " is aligned to ");
	out_count(&out, member->info.alignment, "byte");
	out_text(&out, ", which the debug info does not record.");
	return add_note(plan, &out);
}

static bool note_doubtful_base(struct plan *plan)
{
	const struct dwarves_type *type = plan->info.original;
	const struct member *base = layout_doubtful_base(type);
	struct out out = { 0 };

	if (!base || (plan->info.result == type && !layout_base_may_save(type, type->key.size)))
		return true;
	out_about(&out, "This assumes that ", base,
		  " is POD, which the debug info does not tell. If it is not, small members that come first "
		  "move into its tail padding.");
	return add_note(plan, &out);
}

static bool note_last_array(struct plan *plan)
{
	const struct layout *layout = plan->info.original->layout;
	struct out out = { 0 };

	if (!plan->last_array_costs)
		return true;
	out_about(&out, "An order would be smaller if ", &layout->members[layout->data_end - 1],
		  " could move, but a last array of one element may stand for a flexible one.");
	return add_note(plan, &out);
}

/* End a sentence, with the caller's @hint if there is one. */
static void out_ending(struct out *out, const char *separator, const char *hint)
{
	if (hint)
		out_format(out, "%s%s", separator, hint);
	out_char(out, '.');
}

static bool note_fence(struct plan *plan, const char *hint)
{
	const struct member *fence = plan->crossed_fence;
	struct out out = { 0 };

	if (!fence)
		return true;
	out_about(&out, "Members cross ", fence,
		  fence->info.bit_size ? ", which starts a cacheline" : ", which looks like a marker");
	out_ending(&out, "; ", hint);
	return add_note(plan, &out);
}

bool caveats_note_inner(struct plan *plan, const struct member *member, uint64_t size, const char *hint)
{
	struct out out = { 0 };

	out_about(&out, "The unnamed type of ", member, " is moved as a whole, but could itself shrink to ");
	out_count(&out, size, "byte");
	out_ending(&out, ": ", hint);
	return add_note(plan, &out);
}

bool caveats_refuse_conflict(struct plan *plan, const struct dwarves_reorganize_opts *opts,
			     const bool *is_left_out, bool is_certain)
{
	static const char *const demands[] = { [DWARVES_PIN] = " in place",
					       [DWARVES_TOGETHER] = " together",
					       [DWARVES_SAME_CACHELINE] = " in one cacheline",
					       [DWARVES_STAY] = " unmoved",
					       [DWARVES_FENCE] = " uncrossed" };
	const char *separator = is_certain ? "no order keeps " : "no order was found that keeps ";
	struct out out = { 0 };

	for (size_t i = 0; i < opts->constraint_count; i++) {
		const struct dwarves_constraint *constraint = &opts->constraints[i];

		if (is_left_out[i])
			continue;
		for (size_t j = 0; j < constraint->count; j++)
			out_about(&out, j ? ", " : separator, (const struct member *)constraint->members[j],
				  "");
		out_text(&out, demands[constraint->kind]);
		separator = " and ";
	}
	if (opts->keep_cachelines && !is_left_out[opts->constraint_count])
		out_format(&out, "%severy member on its side of the fences", separator);
	plan->info.has_conflict = true;
	plan->info.refusal = keep(plan, &out);
	return plan->info.refusal;
}

static bool note_fixed(struct plan *plan, bool applies, const char *note)
{
	return !applies || vector_push(&plan->notes, note);
}

bool caveats_add_edit_notes(struct plan *plan, const char *fence_hint)
{
	const struct dwarves_type *type = plan->info.original;
	bool moves = false;

	for (uint32_t i = 0; i < type->layout->count; i++)
		if (!note_alignment(plan, &type->layout->members[i]))
			return false;
	if (!note_doubtful_base(plan))
		return false;
	if (plan->info.result == type)
		return true;
	for (size_t i = 0; i < plan->steps.count; i++)
		moves |= !plan->steps.items[i].new_type;
	return note_fence(plan, fence_hint) &&
	       note_fixed(plan, type->notes & NOTE_ALIGNMENT_UNRECORDED,
			  "The debug info records no alignment attributes: only those that left a gap are "
			  "taken into account.") &&
	       note_fixed(plan, moves && (type->notes & NOTE_CXX), construction_order_note);
}

bool caveats_add_notes(struct plan *plan, const char *fence_hint)
{
	if (!note_fixed(plan, !plan->info.proven,
			"This is the smallest order found; that none is smaller is not proven."))
		return false;
	if (!note_last_array(plan))
		return false;
	if (plan->info.result == plan->info.original && plan->info.proven)
		return true;
	return caveats_add_edit_notes(plan, fence_hint);
}
