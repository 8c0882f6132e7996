/* Edits of bytes as a unified diff. The edits say what changed, so no comparison is needed. */
#include "base/bisect.h"
#include "patch/text/sources.h"

enum {
	CONTEXT_LINES = 3
};

/* Whole lines, and what becomes of them. */
struct change {
	struct range old, new;
};

typedef VECTOR(struct change) change_vector;

static const char *next_line(const char *at)
{
	at = strchrnul(at, '\n');
	return at + (*at != '\0');
}

static size_t count_lines(struct range lines)
{
	size_t count = 0;

	for (const char *at = lines.start; at < lines.end; at = next_line(at))
		count++;
	return count;
}

static bool are_equal(struct range a, struct range b)
{
	return a.end - a.start == b.end - b.start && memcmp(a.start, b.start, a.end - a.start) == 0;
}

static void trim_common_lines(struct range *old, struct range *new)
{
	while (old->start < old->end && new->start < new->end &&
	       are_equal((struct range){ old->start, next_line(old->start) },
			 (struct range){ new->start, next_line(new->start) })) {
		old->start = next_line(old->start);
		new->start = next_line(new->start);
	}
	while (old->start < old->end && new->start < new->end &&
	       are_equal((struct range){ line_start(old->start, old->end - 1), old->end },
			 (struct range){ line_start(new->start, new->end - 1), new->end })) {
		old->end = line_start(old->start, old->end - 1);
		new->end = line_start(new->start, new->end - 1);
	}
}

/* Of edits that start at one place, insertions come first, and then the outer before the inner. */
static int compare_edits(const void *left, const void *right)
{
	const struct edit *a = left, *b = right;

	bool a_replaces = a->old.end > a->old.start, b_replaces = b->old.end > b->old.start;
	int by_place = COMPARE(a->old.start, b->old.start) ?: COMPARE(a_replaces, b_replaces);

	return by_place ?: COMPARE(b->old.end, a->old.end) ?: COMPARE(a->sequence, b->sequence);
}

static bool contains(struct range outer, struct range inner)
{
	return outer.start <= inner.start && inner.end <= outer.end;
}

/* The first edit that does not start before @at. */
static const struct edit *edit_from(const struct source *source, const char *at)
{
	size_t low = BISECT(i, 0, source->edits.count, source->edits.items[i].old.start < at);

	return source->edits.items + low;
}

/* Print @range with the edits that start in it. A copy takes only those of the constructs that it has whole.
 */
static void render(const struct source *source, struct range range, bool is_copy, size_t owner_end,
		   struct out *out)
{
	const struct edit *end = source->edits.items + source->edits.count;
	const char *copied = range.start;
	struct range replaced = { .start = copied, .end = copied };

	for (const struct edit *edit = edit_from(source, range.start);
	     edit < end && edit->old.start < range.end; edit++) {
		if (edit->owner >= owner_end || contains(replaced, edit->construct) ||
		    (is_copy && !contains(range, edit->construct)))
			continue;
		if (edit->old.start > copied)
			out_bytes(out, copied, edit->old.start - copied);
		out_text(out, edit->text ?: "");
		if (edit->copied.start)
			render(source, edit->copied, true, owner_end, out);
		if (edit->old.end > copied) {
			copied = edit->old.end;
			replaced = edit->old;
		}
	}
	if (copied < range.end)
		out_bytes(out, copied, range.end - copied);
}

void source_print_edited(struct source *source, size_t owner_end, struct out *out)
{
	vector_sort(&source->edits, compare_edits);
	render(source, (struct range){ .start = source->text, .end = source->text + source->length }, false,
	       owner_end, out);
}

/* Edits that touch one line make one change. */
static change_vector list_changes(struct pool *pool, struct source *source)
{
	const struct edit *edits = source->edits.items;
	change_vector changes = { 0 };

	vector_sort(&source->edits, compare_edits);
	for (size_t i = 0; i < source->edits.count;) {
		struct change change = { .old.start = line_start(source->text, edits[i].old.start) };
		struct out text = { 0 };

		change.old.end = change.old.start;
		do {
			if (edits[i].old.end >= change.old.end)
				change.old.end = next_line(edits[i].old.end);
		} while (++i < source->edits.count && edits[i].old.start < change.old.end);
		render(source, change.old, false, SIZE_MAX, &text);
		change.new.start = pool_keep(pool, &text);
		change.new.end = strchr(change.new.start, '\0');
		trim_common_lines(&change.old, &change.new);
		if (!are_equal(change.old, change.new))
			pool_push(pool, &changes, change);
	}
	return changes;
}

static void print_lines(struct out *out, char mark, struct range lines)
{
	for (const char *at = lines.start; at < lines.end; at = next_line(at)) {
		out_char(out, mark);
		out_bytes(out, at, next_line(at) - at);
		if (next_line(at)[-1] != '\n')
			out_text(out, "\n\\ No newline at end of file\n");
	}
}

/* How far the hunks so far have come. */
struct tally {
	const char *counted; /* the start of a line */
	long line;	     /* its number */
	long added;	     /* lines */
};

static void print_hunk(const char *text, const struct change *first, const struct change *last,
		       struct tally *tally, struct out *out)
{
	struct range old = { .start = first->old.start, .end = last->old.end };
	long before = tally->added;

	for (int i = 0; i < CONTEXT_LINES; i++) {
		old.start = old.start > text ? line_start(text, old.start - 1) : text;
		old.end = next_line(old.end);
	}
	for (const struct change *change = first; change <= last; change++)
		tally->added += (long)count_lines(change->new) - (long)count_lines(change->old);
	tally->line += (long)count_lines((struct range){ .start = tally->counted, .end = old.start });
	tally->counted = old.start;

	long line = tally->line, count = (long)count_lines(old);

	out_format(out, "@@ -%ld,%ld +%ld,%ld @@\n", line, count, line + before,
		   count + tally->added - before);
	for (const struct change *change = first; change <= last; change++) {
		print_lines(out, ' ', (struct range){ old.start, change->old.start });
		print_lines(out, '-', change->old);
		print_lines(out, '+', change->new);
		old.start = change->old.end;
	}
	print_lines(out, ' ', old);
}

/* patch(1) and git both read a name in C's quotes, which keeps control characters from the terminal. */
static void print_name(struct out *out, const char *mark, char side, const char *path)
{
	bool is_plain = true;

	for (const unsigned char *at = (const unsigned char *)path; *at; at++)
		is_plain &= *at >= ' ' && *at < 0x7f && *at != '"' && *at != '\\';
	if (is_plain) {
		out_format(out, "%s %c/%s%s\n", mark, side, path, strchr(path, ' ') ? "\t" : "");
		return;
	}
	out_format(out, "%s \"%c/", mark, side);
	for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
		if (*at < ' ' || *at >= 0x7f || *at == '"' || *at == '\\')
			out_format(out, "\\%03o", *at);
		else
			out_char(out, (char)*at);
	}
	out_text(out, "\"\n");
}

void source_print_diff(struct pool *pool, struct source *source, struct out *out)
{
	change_vector changes = list_changes(pool, source);
	struct tally tally = { .counted = source->text, .line = 1 };

	if (changes.count) {
		print_name(out, "---", 'a', source->path);
		print_name(out, "+++", 'b', source->path);
	}
	for (size_t first = 0, i = 0; i < changes.count; i++) {
		if (i + 1 < changes.count &&
		    count_lines((struct range){ changes.items[i].old.end, changes.items[i + 1].old.start }) <=
			    (size_t)2 * CONTEXT_LINES)
			continue;
		print_hunk(source->text, &changes.items[first], &changes.items[i], &tally, out);
		first = i + 1;
	}
}
