/* A plan as text: what to do, and the struct that results. */
#include "layout/bit_owners.h"
#include "print/declarator.h"
#include "print/text/color.h"
#include "print/text/text.h"

static void print_member_name(struct printer *printer, const struct dwarves_member *member)
{
	const char *name = member_first_name(member);
	struct out *out = &printer->out;

	if (!member->name) {
		out_text(out, "the anonymous ");
		out_text(out, type_keyword(printer, type_strip(member->type)));
		out_text(out, name ? " with " : "");
	}
	if (name) {
		out_char(out, '\'');
		out_name(out, name);
		out_char(out, '\'');
	}
}

static void print_neighbour(struct printer *printer, const struct dwarves_member *after)
{
	out_text(&printer->out, after ? "after " : "the start");
	if (after)
		print_member_name(printer, after);
}

void text_step(struct printer *printer, const struct dwarves_step *step)
{
	struct out *out = &printer->out;

	out_text(out, step->new_type ? "Demoting " : "Moving ");
	print_member_name(printer, step->member);
	out_text(out, " from ");
	if (step->new_type) {
		print_declaration(printer, &(struct declaration){ .type = step->member->type }, 0);
		out_text(out, " to ");
		print_declaration(printer, &(struct declaration){ .type = step->new_type }, 0);
	} else {
		print_neighbour(printer, step->from_after);
		out_text(out, " to ");
		print_neighbour(printer, step->to_after);
	}
}

static void print_step(struct printer *printer, const struct dwarves_step *step)
{
	out_text(&printer->out, "/* ");
	text_step(printer, step);
	out_text(&printer->out, " */\n");
}

struct replay {
	struct printer *printer;
	const struct dwarves_type *subject;
};

static void print_stage(void *context, const struct dwarves_step *step, const struct dwarves_type *type)
{
	struct replay *replay = context;

	print_step(replay->printer, step);
	text_type(replay->printer, replay->subject, type);
	out_text(&replay->printer->out, "\n\n");
}

static void print_comment(struct out *out, const char *heading, const char *text)
{
	out_text(out, "/* ");
	out_text(out, heading);
	out_text(out, text);
	out_text(out, " */\n");
}

static void print_saving(struct printer *printer, uint64_t before, uint64_t after)
{
	uint64_t cachelines = printer_cachelines(printer, before) - printer_cachelines(printer, after);
	struct out *out = &printer->out;

	if (before != after)
		out_text(out, printer_wants(printer, DWARVES_PRINT_MAP) ? "\n" : "   ");
	if (before < after) {
		out_text(out, "/* the constraints cost ");
		out_count(out, after - before, "byte");
		out_text(out, " */");
	}
	if (before <= after)
		return;
	color_set(printer, COLOR_SAVING);
	out_text(out, "/* saved ");
	out_count(out, before - after, "byte");
	if (cachelines) {
		out_text(out, " and ");
		out_count(out, cachelines, "cacheline");
	}
	out_text(out, "! */");
	color_set(printer, COLOR_NONE);
}

struct dwarves_error *text_plan(struct printer *printer, const struct plan *plan)
{
	const struct dwarves_plan *info = &plan->info;
	const struct dwarves_type *subject = plan_subject(plan);
	struct dwarves_error *error = NULL;
	struct out *out = &printer->out;

	/* A map is small enough to show beside the one that it improves on. */
	if (printer_wants(printer, DWARVES_PRINT_MAP) && info->result != info->original) {
		text_type(printer, subject, info->original);
		out_text(out, "\n\n");
	}
	if (info->refusal)
		print_comment(out, "No advice: ", info->refusal);
	if (printer_wants(printer, DWARVES_PRINT_STEPS) && plan->steps.count) {
		error = plan_replay(plan, print_stage, &(struct replay){ printer, subject });
		out_text(out, "/* Final reorganized struct: */\n");
	} else {
		/* A narrower type is more than a new order, so it is never left unsaid. */
		for (size_t i = 0; i < plan->steps.count; i++)
			if (plan->steps.items[i].new_type || printer_wants(printer, DWARVES_PRINT_MOVES))
				print_step(printer, &plan->steps.items[i]);
		if (printer_wants(printer, DWARVES_PRINT_MOVES) && plan->steps.count)
			out_char(out, '\n');
	}
	for (size_t i = 0; i < plan->notes.count; i++)
		print_comment(out, "", plan->notes.items[i]);
	text_position(printer, type_position(subject));
	text_type(printer, subject, info->result->layout ? info->result : NULL);
	print_saving(printer, info->original->key.size, info->result->key.size);
	out_char(out, '\n');
	return error;
}
