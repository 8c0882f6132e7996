#include "patch/text/lists.h"

#include <ctype.h>

#include "layout/layout.h"

static bool has_comment(struct range gap)
{
	return memchr(gap.start, '/', gap.end - gap.start);
}

/* The rest of the line after @token; empty with a NULL start if another token, or a long comment, is on it.
 */
static struct range remark_after(const struct token *token)
{
	const char *at = skip_blanks(token->end);

	while (skip_comment(at) != at)
		at = skip_blanks(skip_comment(at));
	if (!line_end_length(at) || memchr(token->end, '\n', at - token->end))
		return (struct range){ 0 };
	return (struct range){ .start = token->end, .end = at };
}

/* The last token of the element that starts at @first. The next element is at @next, or NULL at the end. */
static const struct token *find_last(enum list_kind kind, const struct token *first,
				     const struct token *close, const char *next)
{
	if (kind == LIST_CONSTRUCTOR)
		return first->kind == TOKEN_WORD && token_among(first + 1, "( {") ? closing_bracket(first + 1)
										  : NULL;

	const struct token *last = NULL;

	/* The commas of template arguments are not in brackets, so the compiler's offset tells where it ends.
	 */
	for (const struct token *at = first; at < close && (!next || at->start < next);
	     at = closing_bracket(at) + 1)
		if (!token_is(at, ","))
			last = closing_bracket(at);
	return last;
}

/* A line comment cannot be copied into the middle of a line, so remarks move only if each ends its line. */
static bool settle_remarks(struct list *list)
{
	bool has_remarks = false, all_end_lines = true;

	for (size_t i = 0; i < list->count; i++) {
		struct range remark = list->elements[i].remark;

		all_end_lines &= remark.start != NULL;
		has_remarks |= remark.start && has_comment(remark);
	}
	list->moves_remarks = has_remarks;
	return !has_remarks || all_end_lines || list->kind == LIST_C_POSITIONAL;
}

bool list_read(struct pool *pool, struct list *list, uint64_t offset, const uint32_t *numbers, size_t count)
{
	const struct token *start = source_token_at(pool, list->source, offset);
	bool has_braces = list->kind != LIST_CONSTRUCTOR;

	list->count = count;
	list->elements = pool_array(pool, struct list_element, count);
	if (!start || !list->elements || start == list->source->tokens.items ||
	    (has_braces && !token_is(start, "{")))
		return false;

	const char *text = list->source->text;
	const struct token *close = has_braces ? closing_bracket(start) : NULL, *first = start + has_braces,
			   *last = start;

	for (size_t i = 0; i < count; i++, numbers += LIST_NUMBERS) {
		const char *next = i + 1 < count ? text + numbers[LIST_NUMBERS + LIST_OFFSET] : NULL;
		const char *from = remark_after(first - 1).end ?: first[-1].end;

		last = first->start == text + numbers[LIST_OFFSET] ? find_last(list->kind, first, close, next)
								   : NULL;
		if (!last || last->kind == TOKEN_END || (next && !token_is(last + 1, ",")))
			return false;
		while (isspace((unsigned char)*from))
			from++;
		list->elements[i] = (struct list_element){
			.member = numbers[LIST_MEMBER],
			.is_designated = numbers[LIST_IS_DESIGNATED],
			.text = { .start = from, .end = last->end },
			.remark = remark_after(last + token_is(last + 1, ",")),
			.first_token = first->start,
		};
		first = last + 2;
	}
	close = close ?: last + 1;
	for (const struct token *at = start - !has_braces; at <= close; at++)
		if (at->kind == TOKEN_DIRECTIVE)
			return false;
	list->construct = (struct range){ .start = start[-!has_braces].start, .end = close->end };
	return settle_remarks(list);
}

static bool add_designators(struct pool *pool, const struct list *list, const struct member *members,
			    const uint32_t *places, struct edit edit)
{
	bool is_needed = false;

	for (size_t i = 0; i < list->count; i++) {
		uint32_t expected = i ? places[list->elements[i - 1].member] + 1 : 0;

		is_needed |= !list->elements[i].is_designated && places[list->elements[i].member] != expected;
	}
	for (size_t i = 0; is_needed && i < list->count; i++) {
		const struct list_element *element = &list->elements[i];

		if (element->is_designated)
			continue;
		edit.old = (struct range){ .start = element->first_token, .end = element->first_token };
		edit.text = pool_format(pool, ".%s = ", members[element->member].info.name);
		source_add_edit(pool, list->source, edit);
	}
	return is_needed;
}

bool list_to_edits(struct pool *pool, const struct list *list, const struct member *members,
		   const uint32_t *places, size_t owner)
{
	const struct list_element *elements = list->elements;
	struct edit edit = { .construct = list->construct, .owner = owner };
	bool has_edits = false;

	if (list->kind == LIST_C_POSITIONAL)
		return add_designators(pool, list, members, places, edit);
	for (size_t i = 0; i < list->count; i++) {
		size_t slot = 0;

		for (size_t j = 0; j < list->count; j++)
			slot += (COMPARE(places[elements[j].member], places[elements[i].member])
					 ?: COMPARE(j, i)) < 0;
		if (slot == i)
			continue;
		has_edits = true;
		edit.old = elements[slot].text;
		edit.copied = elements[i].text;
		source_add_edit(pool, list->source, edit);
		edit.old = elements[slot].remark;
		edit.copied = elements[i].remark;
		if (list->moves_remarks)
			source_add_edit(pool, list->source, edit);
	}
	return has_edits;
}
