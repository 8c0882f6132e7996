/*
 * argp hands each option to the parser of its own group, and keeps no record. So the command line is parsed
 * once more, with all the groups in one and a parser that only takes notes.
 */
#include "unused_options.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/vector.h"
#include "command.h"

/* Groups may use the same key for options that have no letter, so those get this plus their index. */
#define FIRST_LONG_KEY 0x100

typedef VECTOR(struct argp_option) option_list;

static VECTOR(const char *) given;

static void gather(const struct argp *argp, option_list *all)
{
	const struct argp_option *main = NULL;

	for (const struct argp_option *each = argp->options; each && (each->name || each->key || each->doc);
	     each++) {
		main = each->flags & OPTION_ALIAS && main ? main : each;

		bool has_letter = each->key > 0 && each->key <= UCHAR_MAX && isprint(each->key);
		/* An alias goes by the name of its option, which is kept in `doc`. */
		struct argp_option copy = { .name = each->name,
					    .key = has_letter ? each->key : FIRST_LONG_KEY + (int)all->count,
					    .arg = main->arg,
					    .flags = main->flags & OPTION_ARG_OPTIONAL,
					    .doc = main->name };

		if (each->key && !(each->flags & OPTION_DOC))
			require_memory(vector_push(all, copy));
	}
	for (const struct argp_child *child = argp->children; child && child->argp; child++)
		gather(child->argp, all);
}

static error_t take_note(int key, char *argument __attribute__((unused)), struct argp_state *state)
{
	const option_list *all = state->input;

	for (const struct argp_option *option = all->items; option->key; option++) {
		if (option->key != key)
			continue;
		if (option->doc && !option_was_given(option->doc))
			require_memory(vector_push(&given, option->doc));
		return 0;
	}
	return key == ARGP_KEY_ARG ? 0 : ARGP_ERR_UNKNOWN;
}

void options_note_given(const struct argp *argp, int argc, char **argv)
{
	option_list all = { 0 };

	gather(argp, &all);
	require_memory(vector_push(&all, (struct argp_option){ 0 }));

	const struct argp noting = { .options = all.items, .parser = take_note };

	/* Mistakes are for the real parse to report. In order, argv is left as it is. */
	require_memory(argp_parse(&noting, argc, argv, ARGP_SILENT | ARGP_IN_ORDER, NULL, &all) != ENOMEM);
	vector_free(&all);
}

bool option_was_given(const char *name)
{
	for (size_t i = 0; i < given.count; i++)
		if (strcmp(given.items[i], name) == 0)
			return true;
	return false;
}

bool has_word(const char *list, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = list; (at = strstr(at, word)); at++)
		if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

void remark_unused_options(const struct option_scope *scopes, size_t count, const char *mode,
			   const char *what)
{
	for (size_t i = 0; i < given.count; i++) {
		bool is_scoped = false, is_used = false;

		for (const struct option_scope *scope = scopes; scope < scopes + count; scope++) {
			if (has_word(scope->options, given.items[i])) {
				is_scoped = true;
				is_used |= has_word(scope->modes, mode);
			}
		}
		if (is_scoped && !is_used)
			remark("--%s has no effect on %s", given.items[i], what);
	}
}
