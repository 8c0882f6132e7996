/* Subjects that are repacked for the cache: the caller's goals, and the text of an alignment. */
#include <inttypes.h>

#include "base/options.h"
#include "patch/patch.h"
#include "reorganize/locality.h"
#include "reorganize/reorganize.h"

#define BEFORE_C11                                                                                           \
	"-ansi -std=c89 -std=c90 -std=gnu89 -std=gnu90 -std=c99 -std=gnu99 -std=c9x -std=gnu9x "             \
	"-std=iso9899:1990 -std=iso9899:1999 -std=c++98 -std=gnu++98 -std=c++03 -std=gnu++03"

/* A copy of the goals of @opts, which are about @from, with the same members of @to. */
static const struct dwarves_goal *carry_goals(struct pool *pool, const struct dwarves_locality_opts *opts,
					      const struct dwarves_type *from, const struct dwarves_type *to)
{
	struct dwarves_goal *goals = pool_array(pool, struct dwarves_goal, opts->goal_count);

	for (size_t i = 0; goals && i < opts->goal_count; i++) {
		struct dwarves_span *spans = pool_array(pool, struct dwarves_span, opts->goals[i].count);

		goals[i] = opts->goals[i];
		for (size_t j = 0; spans && j < goals[i].count; j++) {
			ptrdiff_t index =
				(const struct member *)goals[i].spans[j].member - from->layout->members;

			spans[j] = goals[i].spans[j];
			spans[j].member = &to->layout->members[index].info;
		}
		goals[i].spans = spans;
	}
	return goals;
}

struct dwarves_error *patch_add_goals(struct dwarves_patch *patch, const struct dwarves_type *type,
				      const struct dwarves_locality_opts *given)
{
	struct dwarves_locality_opts opts;

	options_read(&opts, given);

	struct dwarves_error *error =
		locality_check(type, &opts) ?: patch_add(patch, type, opts.reorganize, NULL, 0);

	if (error)
		return error;

	struct subject *subject = patch->subjects.items[patch->subjects.count - 1];

	subject->has_goals = true;
	subject->locality = opts;
	subject->locality.size = sizeof(opts);
	subject->locality.goals = carry_goals(&patch->pool, &opts, type_strip(type), subject->type);
	return patch->pool.has_failed ? error_no_memory() : NULL;
}

/*
 * Before a list it would align every declarator, and before a macro who knows what. Nor may it open a gap in
 * members that are taken for an array, or before a fence, which may be part of a start that two structs
 * share.
 */
static const bool *find_alignable(struct pool *pool, const struct subject *subject)
{
	bool *is_alignable = pool_array(pool, bool, subject->body.member_count);

	for (size_t i = 0; is_alignable && i < subject->body.member_count; i++)
		is_alignable[i] = subject->body.item_of[i]->kind == ITEM_PLAIN;
	for (size_t i = 0; is_alignable && i < subject->demands.count; i++) {
		const struct demand *demand = &subject->demands.items[i];

		for (uint32_t j = demand->kind != DWARVES_FENCE; j < demand->count; j++)
			is_alignable[demand->first + j] = false;
	}
	return is_alignable;
}

static uint64_t malloc_alignment(const struct subject *subject)
{
	return UINT64_C(2) * subject->type->key.machine->pointer_size;
}

struct dwarves_error *subject_reorganize(struct dwarves_patch *patch, const struct subject *subject,
					 const struct dwarves_type *type,
					 const struct dwarves_reorganize_opts *opts,
					 struct dwarves_plan **out)
{
	if (!subject->has_goals)
		return reorganize_to_order(type, opts, subject->order, out);

	struct dwarves_locality_opts locality = subject->locality;
	bool is_read = subject->is_open && subject->body.item_of;
	const bool *is_alignable = is_read ? find_alignable(&patch->pool, subject) : NULL;

	locality.reorganize = opts;
	locality.goals = carry_goals(&patch->pool, &subject->locality, subject->type, type_strip(type));
	if (subject->against_growth.text)
		locality.flags |= DWARVES_LOCALITY_NO_GROWTH;
	if (subject->allocation.text && !locality.allocator_alignment)
		locality.allocator_alignment = malloc_alignment(subject);
	return patch->pool.has_failed ? error_no_memory()
				      : reorganize_for_cache(type, &locality, is_alignable, out);
}

void goals_warn_of_allocation(struct dwarves_patch *patch, const struct subject *subject,
			      const struct plan *plan, struct out *message)
{
	if (!plan->line_alignment || !subject->allocation.text)
		return;
	out_format(message,
		   "%sWarning: %s:%u: %s, which promises an alignment of %" PRIu64
		   " bytes and not %u. Use aligned_alloc() there, and wherever else it is allocated.",
		   message->length ? " " : "", patch_short_path(patch, subject->allocation.file),
		   subject->allocation.line, subject->allocation.text, malloc_alignment(subject),
		   plan->line_alignment);
}

enum spelling {
	SPELLING_C11,
	SPELLING_CXX11,
	SPELLING_GNU, /* which gcc and clang take in every language and mode */
};

static bool is_before_c11(const struct build_unit *unit)
{
	for (size_t i = 0; i < unit->flags.count; i++) {
		const char *flag = unit->flags.items[i];

		if (token_among(&(struct token){ .start = flag, .end = strchr(flag, '\0') }, BEFORE_C11))
			return true;
	}
	return false;
}

/* The standard's word, unless the file is also read in the other language or an older one. */
static enum spelling choose_spelling(const struct dwarves_patch *patch, const struct subject *subject)
{
	bool has_c = false, has_cxx = false, has_old = false;

	for (size_t i = 0; i < patch->units.count; i++) {
		const struct build_unit *unit = &patch->units.items[i];

		if (!unit->is_needed)
			continue;
		has_c |= !unit->is_cxx;
		has_cxx |= unit->is_cxx;
		has_old |= is_before_c11(unit);
	}
	if (has_old || has_c == has_cxx || strstr(subject->source->text, "__cplusplus"))
		return SPELLING_GNU;
	return has_c ? SPELLING_C11 : SPELLING_CXX11;
}

static const char *spell(struct pool *pool, enum spelling spelling, uint32_t alignment)
{
	if (spelling == SPELLING_GNU)
		return pool_format(pool, "__attribute__((aligned(%u)))", alignment);
	return pool_format(pool, "%s(%u)", spelling == SPELLING_C11 ? "_Alignas" : "alignas", alignment);
}

/* Its construct is the token, so that it goes along when the member moves, and is not left behind. */
static void replace_token(struct pool *pool, const struct subject *subject, const struct token *token,
			  const char *text)
{
	struct range range = { .start = token->start, .end = token->end };

	source_add_edit(
		pool, subject->source,
		(struct edit){ .old = range, .text = text, .construct = range, .owner = subject->rank });
}

static const char *text_of(struct pool *pool, const struct token *token)
{
	return pool_text(pool, token->start, token->end - token->start);
}

void goals_edit_alignments(struct dwarves_patch *patch, const struct subject *subject)
{
	const struct plan *plan = (const struct plan *)subject->plan;
	struct pool *pool = &patch->pool;

	if (!plan->line_alignment)
		return;

	enum spelling spelling = choose_spelling(patch, subject);

	for (size_t i = 0; i < plan->aligned.count; i++) {
		const struct item *item =
			subject->body.item_of[data_index(plan->info.original, plan->aligned.items[i])];
		const struct token *first = item->first + token_is(item->first, "__extension__");

		/* Standard attributes must come before those of GNU. */
		while (token_is(first, "[") && token_is(first + 1, "["))
			first = closing_bracket(first) + 1;
		replace_token(pool, subject, first,
			      pool_format(pool, "%s %s", spell(pool, spelling, plan->line_alignment),
					  text_of(pool, first)));
	}
	/* C has no standard way to align a struct as a whole. */
	if (!plan->aligned.count)
		replace_token(pool, subject, subject->key,
			      pool_format(pool, "%s %s", text_of(pool, subject->key),
					  spell(pool, spelling == SPELLING_C11 ? SPELLING_GNU : spelling,
						plan->line_alignment)));
}
