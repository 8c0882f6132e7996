/* The entry to the HTML pages: what each has beside the layouts of its types. */
#include "print/html/page.h"
#include "print/diff.h"
#include "print/text/text.h"

static void write_step(struct page *page, const struct dwarves_step *step)
{
	struct printer sentence;

	printer_start(&sentence, NULL, NULL);
	text_step(&sentence, step);
	out_json_string(&page->record.out, out_peek(&sentence.out));

	struct dwarves_error *error = printer_finish(&sentence, NULL);

	if (page->error)
		error_free(error);
	else
		page->error = error;
}

/* The members that move are given by their first bit and name, which tell them apart in the original. */
static void write_repacked(struct page *page, const struct dwarves_plan *plan)
{
	struct out *out = &page->record.out;
	const struct dwarves_step *step;

	out_text(out, ",\"repacked\":{\"steps\":[");
	for (size_t i = 0; (step = dwarves_plan_step(plan, i)); i++) {
		out_text(out, i ? "," : "");
		json_open_named(out, step->member->name);
		json_number(out, "start", step->member->bit_offset);
		json_boolean(out, "retyped", step->new_type);
		json_key(out, "text");
		write_step(page, step);
		out_char(out, '}');
	}
	out_text(out, "],\"notes\":[");
	for (size_t i = 0; dwarves_plan_note(plan, i); i++) {
		out_text(out, i ? "," : "");
		out_json_string(out, dwarves_plan_note(plan, i));
	}
	out_char(out, ']');
	page_layout(page, plan->result);
	out_char(out, '}');
}

static void describe_plan(struct page *page, const struct dwarves_type *type)
{
	struct dwarves_plan *plan;

	page->error = page->opts.plan ? page->opts.plan(type, page->opts.context, &plan)
				      : dwarves_reorganize(type, NULL, &plan);
	if (page->error)
		return;
	if (!plan->proven)
		json_boolean(&page->record.out, "unproven", true);
	if (plan->refusal && !plan->proven)
		json_string(&page->record.out, "refusal", plan->refusal);
	if (plan->result != plan->original) {
		if (vector_push(&page->plans, plan)) {
			write_repacked(page, plan);
			return;
		}
		page->error = error_no_memory();
	}
	dwarves_plan_free(plan);
}

struct dwarves_error *dwarves_types_print_html(const struct dwarves_model *model,
					       const struct dwarves_type *const *types, size_t count,
					       const struct dwarves_page_opts *opts, FILE *stream)
{
	struct page page;
	struct out *out = &page.record.out;

	page_start(&page, opts, stream);
	page.follows_pointers = true;
	for (size_t i = 0; i < count; i++)
		page_add_type(&page, types[i]);
	json_number(out, "listed", page.types.count);
	out_text(out, ",\"problems\":[");
	for (size_t i = 0; dwarves_model_problem(model, i); i++) {
		out_text(out, i ? "," : "");
		out_json_string(out, dwarves_model_problem(model, i));
	}
	out_char(out, ']');
	return page_finish(&page, page_types_js, describe_plan);
}

/* The aggregate to draw for one side of a change, or NULL. */
static const struct dwarves_type *drawn_type(const struct change *change, enum side side)
{
	const struct dwarves_type *type = change_type(change, side);

	if (!type || change->info.part == DWARVES_DIFF_FUNCTIONS)
		return NULL;
	return layout_behind(type) ? type : change->bodies[side];
}

/* {"change": as in --json, "drawn": [old, new], "marks": [[old, new] for each of its members]} */
static void write_change(struct page *page, const struct change *change)
{
	struct out *out = &page->record.out;

	out_text(out, "{\"change\":");
	diff_json(&page->record, change);
	out_text(out, ",\"drawn\":");
	for (enum side side = OLD; side < SIDES; side++) {
		out_char(out, side == OLD ? '[' : ',');
		out_decimal(out, page_add_type(page, drawn_type(change, side)), 0);
	}
	out_text(out, "],\"marks\":[");
	for (const struct detail *detail = change->details; detail; detail = detail->next) {
		for (enum side side = OLD; side < SIDES; side++) {
			const struct member *member = detail->parts[side].member;

			out_char(out, side == OLD ? '[' : ',');
			out_decimal(out, member ? page_mark(page, member) : 0, 0);
		}
		out_text(out, detail->next ? "]," : "]");
	}
	out_text(out, "]}");
}

struct dwarves_error *dwarves_diff_print_html(const struct dwarves_diff *diff,
					      const struct dwarves_page_opts *opts, FILE *stream)
{
	struct page page;

	page_start(&page, opts, stream);
	out_text(&page.record.out, ",\"changes\":[");
	for (size_t i = 0; i < diff->changes.count; i++) {
		out_text(&page.record.out, i ? ",\n" : "\n");
		write_change(&page, diff->changes.items[i]);
		page_commit(&page);
	}
	out_char(&page.record.out, ']');
	return page_finish(&page, page_changes_js, NULL);
}
