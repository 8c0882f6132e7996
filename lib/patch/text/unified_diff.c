/* Edits of bytes as a unified diff. The edits say what changed, so no comparison is needed. */
#include "command.h"
#include "patch/text/sources.h"

enum {
	CONTEXT_LINES = 3
};

struct lines {
	const char *start, *end;
};

/* Whole lines, and what becomes of them. */
struct change {
	struct lines old, new;
	struct out text; /* holds `new` */
};

typedef VECTOR(struct change) change_vector;

static const char *next_line(const char *at)
{
	at = strchrnul(at, '\n');
	return at + (*at != '\0');
}

static size_t count_lines(struct lines lines)
{
	size_t count = 0;

	for (const char *at = lines.start; at < lines.end; at = next_line(at))
		count++;
	return count;
}

static bool are_equal(struct lines a, struct lines b)
{
	return a.end - a.start == b.end - b.start && memcmp(a.start, b.start, a.end - a.start) == 0;
}

static void trim_common_lines(struct lines *old, struct lines *new)
{
	while (old->start < old->end && new->start < new->end &&
	       are_equal((struct lines){ old->start, next_line(old->start) },
			 (struct lines){ new->start, next_line(new->start) })) {
		old->start = next_line(old->start);
		new->start = next_line(new->start);
	}
	while (old->start < old->end && new->start < new->end &&
	       are_equal((struct lines){ line_start(old->start, old->end - 1), old->end },
			 (struct lines){ line_start(new->start, new->end - 1), new->end })) {
		old->end = line_start(old->start, old->end - 1);
		new->end = line_start(new->start, new->end - 1);
	}
}

/* An insertion comes before a deletion that starts at the same place. */
static int compare_edits(const void *left, const void *right)
{
	const struct edit *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->end, b->end);
}

/* Edits that touch one line make one change. */
static change_vector list_changes(struct source *source)
{
	change_vector changes = { 0 };

	vector_sort(&source->edits, compare_edits);
	for (size_t i = 0; i < source->edits.count;) {
		const struct edit *edits = source->edits.items;
		struct change change = { .old.start = line_start(source->text, edits[i].start) };
		const char *copied = change.old.start;

		do {
			if (edits[i].start > copied)
				out_bytes(&change.text, copied, edits[i].start - copied);
			out_text(&change.text, edits[i].replacement ? edits[i].replacement : "");
			copied = edits[i].end > copied ? edits[i].end : copied;
			change.old.end = next_line(copied);
		} while (++i < source->edits.count && edits[i].start < change.old.end);
		out_bytes(&change.text, copied, change.old.end - copied);
		change.new.start = out_peek(&change.text);
		change.new.end = change.new.start + change.text.length;
		trim_common_lines(&change.old, &change.new);
		require_memory(!change.text.failure && vector_push(&changes, change));
	}
	return changes;
}

static void print_lines(struct out *out, char mark, struct lines lines)
{
	for (const char *at = lines.start; at < lines.end; at = next_line(at)) {
		out_char(out, mark);
		out_bytes(out, at, next_line(at) - at);
		if (next_line(at)[-1] != '\n')
			out_text(out, "\n\\ No newline at end of file\n");
	}
}

/* @added counts the lines that earlier hunks brought. */
static void print_hunk(const char *text, const struct change *first, const struct change *last, long *added,
		       struct out *out)
{
	struct lines old = { first->old.start, last->old.end };
	long before = *added;

	for (int i = 0; i < CONTEXT_LINES; i++) {
		old.start = old.start > text ? line_start(text, old.start - 1) : text;
		old.end = next_line(old.end);
	}
	for (const struct change *change = first; change <= last; change++)
		*added += (long)count_lines(change->new) - (long)count_lines(change->old);

	long line = (long)count_lines((struct lines){ text, old.start }) + 1, count = (long)count_lines(old);

	out_format(out, "@@ -%ld,%ld +%ld,%ld @@\n", line, count, line + before, count + *added - before);
	for (const struct change *change = first; change <= last; change++) {
		print_lines(out, ' ', (struct lines){ old.start, change->old.start });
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

void source_print_diff(struct source *source, struct out *out)
{
	change_vector changes = list_changes(source);
	long added = 0;

	if (changes.count) {
		print_name(out, "---", 'a', source->path);
		print_name(out, "+++", 'b', source->path);
	}
	for (size_t first = 0, i = 0; i < changes.count; i++) {
		if (i + 1 < changes.count &&
		    count_lines((struct lines){ changes.items[i].old.end, changes.items[i + 1].old.start }) <=
			    (size_t)2 * CONTEXT_LINES)
			continue;
		print_hunk(source->text, &changes.items[first], &changes.items[i], &added, out);
		first = i + 1;
	}
	for (size_t i = 0; i < changes.count; i++)
		exit_on(out_finish(&changes.items[i].text));
	vector_free(&changes);
}
