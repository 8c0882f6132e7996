#include "patch/text/moves.h"

#include "command.h"

#define ACCESS_FLAGS (DWARVES_MEMBER_PRIVATE | DWARVES_MEMBER_PROTECTED)

/* Text that goes in at one place. */
struct insertion {
	const struct body *body;
	const struct item *anchor; /* it goes after this item, or before it if is_before */
	bool is_before;
	unsigned access; /* in force at the end of the text */
	bool needs_line_end;
	struct out text;
};

static const struct item *item_of(const struct body *body, const struct dwarves_member *member)
{
	const struct item *item = body->items.items;

	for (size_t i = 0; body->members.items[i] != member || !item->member_count;)
		if (!item->member_count || ++i == item->first_member + item->member_count)
			item++;
	return item;
}

static unsigned access_of(const struct body *body, const struct item *item)
{
	return body->members.items[item->first_member + item->member_count - 1]->flags & ACCESS_FLAGS;
}

static bool starts_line(const struct body *body, const char *at)
{
	return skip_blanks(line_start(body->text, at)) == at;
}

static bool has_own_lines(const struct body *body, const struct item *item)
{
	return starts_line(body, item->start) && line_end_length(item->end);
}

/* A line end as the file has them, and the indentation of the line of @model. */
static void start_line(struct insertion *insertion, const char *model)
{
	const char *text = insertion->body->text, *line = line_start(text, model),
		   *line_end = strchr(model, '\n');

	out_text(&insertion->text, line_end && line_end > text && line_end[-1] == '\r' ? "\r\n" : "\n");
	out_bytes(&insertion->text, line, skip_blanks(line) - line);
}

static void separate(struct insertion *insertion, const char *model)
{
	const struct item *anchor = insertion->anchor;
	bool is_at_line_end = insertion->is_before ? starts_line(insertion->body, anchor->start)
						   : line_end_length(anchor->end);

	if (is_at_line_end || insertion->needs_line_end)
		start_line(insertion, starts_line(insertion->body, model) ? model : anchor->start);
	else
		out_char(&insertion->text, ' ');
}

static void set_access(struct insertion *insertion, unsigned access)
{
	const struct body *body = insertion->body;
	const char *model = body->close->start;

	if (access == insertion->access)
		return;
	for (size_t i = 0; i < body->items.count; i++)
		if (token_is(body->items.items[i].last, ":"))
			model = body->items.items[i].first->start;
	separate(insertion, model);
	out_text(&insertion->text, !access			     ? "public:"
				   : access & DWARVES_MEMBER_PRIVATE ? "private:"
								     : "protected:");
	insertion->access = access;
	insertion->needs_line_end = false;
}

static void insert(struct insertion *insertion, const struct item *item)
{
	set_access(insertion, access_of(insertion->body, item));
	separate(insertion, item->start);
	out_bytes(&insertion->text, item->start, item->end - item->start);
	insertion->needs_line_end = memmem(item->last->end, item->end - item->last->end, "//", 2);
}

static void finish(struct insertion *insertion, struct source *source)
{
	const struct body *body = insertion->body;
	const struct item *anchor = insertion->anchor;
	const char *at = insertion->is_before ? anchor->start : anchor->end;

	set_access(insertion, access_of(body, anchor));
	if (insertion->is_before || (insertion->needs_line_end && !line_end_length(at)))
		separate(insertion, anchor->start);

	/* Before an item, the text takes over the white space that is there. */
	const char *text = out_peek(&insertion->text);
	char *copy = strdup(text + (insertion->is_before ? strspn(text, " \t\r\n") : 0));

	require_memory(copy && vector_push(&source->edits, (struct edit){ at, at, copy }));
	exit_on(out_finish(&insertion->text));
}

/* The line end before the line of @at, which is not the first. */
static const char *line_end_before(const struct body *body, const char *at)
{
	at = line_start(body->text, at) - 1;
	return at - (at[-1] == '\r');
}

/* Take out the items from @first to @last, and leave neither an empty line nor two blank ones in a row. */
static void cut_out(const struct body *body, const struct item *first, const struct item *last,
		    struct source *source)
{
	struct edit edit = { first->start, last->end };

	if (!starts_line(body, edit.start)) {
		while (edit.start[-1] == ' ' || edit.start[-1] == '\t')
			edit.start--;
	} else if (!line_end_length(edit.end)) {
		edit.end = skip_blanks(edit.end);
	} else {
		const char *next = skip_blanks(edit.end + line_end_length(edit.end));

		edit.start = line_end_before(body, edit.start);
		if (starts_line(body, edit.start) && (line_end_length(next) || next == body->close->start))
			edit.start = line_end_before(body, edit.start);
		else if (first == body->items.items && line_end_length(next))
			edit.end = next;
	}
	require_memory(vector_push(&source->edits, edit));
}

/* Whether only white space, without a blank line, parts @item from the next, and they may go as one. */
static bool runs_on(const struct body *body, const struct item *item)
{
	const char *next = skip_blanks(item->end + line_end_length(item->end));

	return next == item[1].start &&
	       (!line_end_length(item->end) || (has_own_lines(body, item + 1) && has_own_lines(body, item)));
}

void moves_to_edits(const struct body *body, const struct dwarves_plan *plan, struct source *source)
{
	const struct item *items = body->items.items;
	const struct dwarves_step *step;
	struct insertion insertion = { 0 };
	bool *moves = calloc(body->items.count + 1, sizeof(*moves));

	require_memory(moves);
	for (size_t i = 0; (step = dwarves_plan_step(plan, i)); i++)
		moves[item_of(body, step->member) - items] = true;
	/* Steps are in the new order, so those that end up side by side follow one another. */
	for (size_t i = 0; (step = dwarves_plan_step(plan, i)); i++) {
		const struct dwarves_step *next = dwarves_plan_step(plan, i + 1);

		if (!insertion.anchor) {
			const struct item *anchor = step->to_after ? item_of(body, step->to_after) : items;

			while (!step->to_after && (!anchor->member_count || moves[anchor - items]))
				anchor++;
			insertion =
				(struct insertion){ body, anchor, !step->to_after, access_of(body, anchor) };
		}
		insert(&insertion, item_of(body, step->member));
		if (!next || next->to_after != step->member) {
			finish(&insertion, source);
			insertion.anchor = NULL;
		}
	}
	for (size_t i = 0, first = 0; i < body->items.count; i++) {
		if (moves[i] && moves[i + 1] && runs_on(body, &items[i]))
			continue;
		if (moves[i])
			cut_out(body, &items[first], &items[i], source);
		first = i + 1;
	}
	free(moves);
}
