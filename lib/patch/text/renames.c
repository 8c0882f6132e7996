#include "patch/text/renames.h"

#include "command.h"
#include "lookup.h"

/* The struct or union that @member is, or is an array of, if that has a tag and a file. */
static const struct dwarves_type *tagged_type_of(const struct dwarves_member *member)
{
	const struct dwarves_type *type = element_of(member->type);
	const struct dwarves_position *position = dwarves_type_position(type);

	return dwarves_type_member(type, 0) && dwarves_type_name(type) && position && position->file ? type
												     : NULL;
}

static void find_in_source(const struct source *source, const char *tag, struct body *body)
{
	for (const struct token *at = source->tokens.items; at->kind != TOKEN_END; at++) {
		if (at->kind != TOKEN_DIRECTIVE)
			continue;

		struct token keyword = directive_word(at, 0);
		struct rename rename = { directive_word(at, 1), directive_word(at, 2) };

		if (token_is(&keyword, "define") && token_is(&rename.to, tag) &&
		    skip_blanks(skip_comment(skip_blanks(rename.to.end))) >= at->end)
			require_memory(vector_push(&body->renames, rename));
	}
}

void renames_find(struct sources *sources, const struct dwarves_type *type, struct body *body)
{
	const struct dwarves_member *member;
	struct out ignored = { 0 };

	for (size_t i = 0; (member = dwarves_type_member(type, i)); i++) {
		const struct dwarves_type *held = tagged_type_of(member);
		const struct source *source =
			held ? sources_open(sources, dwarves_type_position(held), &ignored) : NULL;

		if (source)
			find_in_source(source, dwarves_type_name(held), body);
	}
	exit_on(out_finish(&ignored));
}

token_vector renames_apply(const struct body *body, const struct item *item)
{
	token_vector tokens = { 0 };

	for (const struct token *at = item->first; at <= item->last; at++) {
		const struct token *meant = at;

		for (size_t i = 0; i < body->renames.count; i++)
			if (tokens_equal(at, &body->renames.items[i].from))
				meant = &body->renames.items[i].to;
		require_memory(vector_push(&tokens, *meant));
	}
	require_memory(vector_push(&tokens, (struct token){ item->last->end, item->last->end, TOKEN_END }));
	return tokens;
}
