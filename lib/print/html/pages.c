/* What each of the two pages has beside the layouts of its types. */
#include "print/html/pages.h"

#include "model/model.h"
#include "print/diff.h"
#include "print/html/page.h"
#include "print/json/json.h"
#include "print/text/text.h"
#include "reorganize/reorganize.h"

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
static void write_repacked(struct page *page, const struct plan *plan)
{
	struct out *out = &page->record.out;

	json_open_object(out, "repacked");
	json_open_array(out, "steps");
	for (size_t i = 0; i < plan->steps.count; i++) {
		const struct dwarves_step *step = &plan->steps.items[i];

		json_open_named(out, step->member->name);
		json_number(out, "start", step->member->bit_offset);
		json_boolean(out, "retyped", step->new_type);
		json_key(out, "text");
		write_step(page, step);
		json_close_object(out);
	}
	json_close_array(out);
	json_open_array(out, "notes");
	for (size_t i = 0; i < plan->notes.count; i++)
		json_string(out, NULL, plan->notes.items[i]);
	json_close_array(out);
	page_layout(page, plan->info.result);
	json_close_object(out);
}

static void describe_plan(struct page *page, const struct dwarves_type *type)
{
	struct dwarves_plan *plan;

	page->error = page->opts.plan ? page->opts.plan(type, page->opts.context, &plan)
				      : reorganize(type, NULL, &plan);
	if (page->error)
		return;
	if (!plan->proven)
		json_boolean(&page->record.out, "unproven", true);
	if (plan->refusal && !plan->proven)
		json_string(&page->record.out, "refusal", plan->refusal);
	if (plan->result != plan->original) {
		if (vector_push(&page->plans, plan)) {
			write_repacked(page, (const struct plan *)plan);
			return;
		}
		page->error = error_no_memory();
	}
	plan_free(plan);
}

/* A typedef in a class or function, such as value_type, is no name to look a type up by. */
static bool is_alias(const struct dwarves_type *type)
{
	const struct scope *scope = type->key.scope;

	return type->key.kind == DWARVES_TYPEDEF && type_strip(type)->layout &&
	       (!scope || (scope->kind != SCOPE_TYPE && !scope->is_local));
}

/* The other names of the types on the page: spinlock_t for struct spinlock. */
static void write_aliases(struct page *page, const struct dwarves_model *model)
{
	struct out *out = &page->record.out;

	json_open_array(out, "aliases");
	for (size_t i = 0; i < model->listed.count; i++) {
		const struct dwarves_type *type = model->listed.items[i];
		uint64_t number = is_alias(type) ? page_type_number(page, type) : 0;

		if (number && page->types.items[number - 1] != type) {
			json_new_line(out);
			json_open_type(out, type);
			json_number(out, "of", number);
			json_close_object(out);
			page_commit(page);
		}
	}
	json_close_array(out);
}

struct dwarves_error *page_of_types(const struct dwarves_model *model,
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
	json_open_array(out, "problems");
	for (size_t i = 0; i < model->problems.count; i++)
		json_string(out, NULL, model->problems.items[i].error->message);
	json_close_array(out);
	return page_finish(&page, &(struct page_parts){ .script = page_types_js,
							.describe = describe_plan,
							.append = write_aliases,
							.model = model });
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

	json_open_object(out, NULL);
	json_key(out, "change");
	diff_json(&page->record, change);
	json_open_array(out, "drawn");
	for (enum side side = OLD; side < SIDES; side++)
		json_number(out, NULL, page_add_type(page, drawn_type(change, side)));
	json_close_array(out);
	json_open_array(out, "marks");
	for (const struct detail *detail = change->details; detail; detail = detail->next) {
		json_open_array(out, NULL);
		for (enum side side = OLD; side < SIDES; side++) {
			const struct member *member = detail->parts[side].member;

			json_number(out, NULL, member ? page_mark(page, member) : 0);
		}
		json_close_array(out);
	}
	json_close_array(out);
	json_close_object(out);
}

struct dwarves_error *page_of_changes(const struct dwarves_diff *diff, const struct dwarves_page_opts *opts,
				      FILE *stream)
{
	struct page page;

	page_start(&page, opts, stream);
	json_open_array(&page.record.out, "changes");
	for (size_t i = 0; i < diff->changes.count; i++) {
		json_new_line(&page.record.out);
		write_change(&page, diff->changes.items[i]);
		page_commit(&page);
	}
	json_close_array(&page.record.out);
	return page_finish(&page, &(struct page_parts){ .script = page_changes_js });
}
