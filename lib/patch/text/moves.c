#include "patch/text/moves.h"

#include "reorganize/plan.h"

#define ACCESS_FLAGS (DWARVES_MEMBER_PRIVATE | DWARVES_MEMBER_PROTECTED)

/* Text that goes in at one place. */
struct insertion {
	const struct body *body;
	const struct item *anchor; /* it goes after this item, or before it if is_before */
	bool is_before;
	unsigned access; /* in force at the end of the text */
	bool needs_line_end;
	bool is_empty;
	struct out text; /* since the last item that went in */
	struct source *source;
	struct edit edit; /* with all that its pieces have in common */
};

static const struct item *item_of(const struct body *body, const struct dwarves_plan *plan,
				  const struct dwarves_member *member)
{
	return body->item_of[data_index(plan->original, member)];
}

static unsigned access_of(const struct body *body, const struct item *item)
{
	return body->members[item->first_member + item->member_count - 1].info.flags & ACCESS_FLAGS;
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

/* Make an edit of the text so far, followed by a copy of @copied. */
static void flush(struct insertion *insertion, struct range copied)
{
	struct pool *pool = insertion->body->pool;
	const char *at = insertion->is_before ? insertion->anchor->start : insertion->anchor->end;
	const char *text = pool_keep(pool, &insertion->text);
	struct edit edit = insertion->edit;

	/* Before an item, the text takes over the white space that is there. */
	edit.text = insertion->is_before && insertion->is_empty ? text + strspn(text, " \t\r\n") : text;
	edit.old = (struct range){ .start = at, .end = at };
	edit.copied = copied;
	source_add_edit(pool, insertion->source, edit);
	insertion->is_empty = false;
}

static void insert(struct insertion *insertion, const struct item *item)
{
	set_access(insertion, access_of(insertion->body, item));
	separate(insertion, item->start);
	flush(insertion, (struct range){ .start = item->start, .end = item->end });
	insertion->needs_line_end = memmem(item->last->end, item->end - item->last->end, "//", 2);
}

static void finish(struct insertion *insertion)
{
	const struct body *body = insertion->body;
	const struct item *anchor = insertion->anchor;
	const char *at = insertion->is_before ? anchor->start : anchor->end;

	set_access(insertion, access_of(body, anchor));
	if (insertion->is_before || (insertion->needs_line_end && !line_end_length(at)))
		separate(insertion, anchor->start);
	flush(insertion, (struct range){ 0 });
}

/* The line end before the line of @at, which is not the first. */
static const char *line_end_before(const struct body *body, const char *at)
{
	at = line_start(body->text, at) - 1;
	return at - (at[-1] == '\r');
}

/* Take out the items from @first to @last, and leave neither an empty line nor two blank ones in a row. */
static void cut_out(const struct body *body, const struct item *first, const struct item *last,
		    struct source *source, struct edit cut)
{
	struct range gone = { .start = first->start, .end = last->end };

	if (!starts_line(body, gone.start)) {
		while (gone.start[-1] == ' ' || gone.start[-1] == '\t')
			gone.start--;
	} else if (!line_end_length(gone.end)) {
		gone.end = skip_blanks(gone.end);
	} else {
		const char *next = skip_blanks(gone.end + line_end_length(gone.end));

		gone.start = line_end_before(body, gone.start);
		if (starts_line(body, gone.start) && (line_end_length(next) || next == body->close->start))
			gone.start = line_end_before(body, gone.start);
		else if (first == body->items.items && line_end_length(next))
			gone.end = next;
	}
	cut.old = gone;
	source_add_edit(body->pool, source, cut);
}

/* Whether only white space, without a blank line, parts @item from the next, and they may go as one. */
static bool runs_on(const struct body *body, const struct item *item)
{
	const char *next = skip_blanks(item->end + line_end_length(item->end));

	return next == item[1].start &&
	       (!line_end_length(item->end) || (has_own_lines(body, item + 1) && has_own_lines(body, item)));
}

void moves_to_edits(const struct body *body, const struct dwarves_plan *plan, struct source *source,
		    size_t owner)
{
	const struct edit edit = { .construct = { .start = body->open->start, .end = body->close->end },
				   .owner = owner };
	const struct dwarves_step *steps = ((const struct plan *)plan)->steps.items;
	const size_t count = ((const struct plan *)plan)->steps.count;
	const struct item *items = body->items.items;
	struct insertion insertion = { 0 };
	bool *moves = pool_array(body->pool, bool, body->items.count);

	if (!moves)
		return;
	for (const struct dwarves_step *step = steps; step < steps + count; step++)
		moves[item_of(body, plan, step->member) - items] = true;
	/* Steps are in the new order, so those that end up side by side follow one another. */
	for (const struct dwarves_step *step = steps; step < steps + count; step++) {
		const struct dwarves_step *next = step + 1 < steps + count ? step + 1 : NULL;

		if (!insertion.anchor) {
			const struct item *anchor =
				step->to_after ? item_of(body, plan, step->to_after) : items;

			while (!step->to_after && (!anchor->member_count || moves[anchor - items]))
				anchor++;
			insertion = (struct insertion){ .body = body,
							.anchor = anchor,
							.is_before = !step->to_after,
							.access = access_of(body, anchor),
							.is_empty = true,
							.source = source,
							.edit = edit };
		}
		insert(&insertion, item_of(body, plan, step->member));
		if (!next || next->to_after != step->member) {
			finish(&insertion);
			insertion.anchor = NULL;
		}
	}
	for (size_t i = 0, first = 0; i < body->items.count; i++) {
		if (moves[i] && moves[i + 1] && runs_on(body, &items[i]))
			continue;
		if (moves[i])
			cut_out(body, &items[first], &items[i], source, edit);
		first = i + 1;
	}
}
