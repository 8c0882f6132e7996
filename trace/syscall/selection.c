#include "syscall/selection.h"

#include <fnmatch.h>
#include <regex.h>

/* strace's classes: by a letter of calls.txt, or by an extended glob. */
static const struct call_class {
	const char *name;
	char letter;
	const char *glob;
} classes[] = {
	{ "%file", 'F' },
	{ "%desc", 'D' },
	{ "%process", 'P' },
	{ "%network", 'N' },
	{ "%net", 'N' },
	{ "%signal", 'S' },
	{ "%ipc", 'I' },
	{ "%memory", 'M' },
	{ "%creds", 'C' },
	{ "%clock", 'K' },
	{ "%pure", 'U' },
	{ "%stat", .glob = "?(old)stat?(64)" },
	{ "%lstat", .glob = "?(old)lstat?(64)" },
	{ "%fstat", .glob = "@(?(old|new)fstat?(at)?(64)|statx)" },
	{ "%%stat", .glob = "?(old|new)?(f|l)stat?(at|x)?(64)" },
	{ "%statfs", .glob = "statfs?(64)" },
	{ "%fstatfs", .glob = "fstatfs?(64)" },
	{ "%%statfs", .glob = "@(?(f)statfs?(64)|ustat)" },
};

struct matcher {
	const char *glob;
	const regex_t *expression;
	char letter;
};

static bool matches(const struct matcher *matcher, const struct call *call, size_t number)
{
	char unnamed[32];

	if (matcher->letter)
		return call && call->classes && strchr(call->classes, matcher->letter);
	if (matcher->expression)
		return call && regexec(matcher->expression, call->name, 0, NULL, 0) == 0;
	if (call)
		return fnmatch(matcher->glob, call->name, FNM_EXTMATCH) == 0;
	/* As it is shown. Other globs, such as `s*`, are not meant for these. */
	if (strncmp(matcher->glob, "syscall_", strlen("syscall_")) != 0)
		return strcmp(matcher->glob, "*") == 0;
	snprintf(unnamed, sizeof(unnamed), "syscall_%zu", number);
	return fnmatch(matcher->glob, unnamed, 0) == 0;
}

static size_t mark(const struct call_tables *tables, const struct matcher *matcher, bool value,
		   struct call_selection *selection)
{
	size_t count = 0;

	for (int is_compat = 0; is_compat < 2; is_compat++) {
		for (size_t number = 0; number < NUMBER_LIMIT; number++) {
			if (matches(matcher, tables->calls[is_compat][number], number)) {
				selection->has[is_compat][number] = value;
				count++;
			}
		}
	}
	return count;
}

static struct dwarves_error *apply_item(const struct call_tables *tables, const char *item, bool value,
					struct call_selection *selection)
{
	bool is_optional = *item == '?';
	regex_t expression;

	item += is_optional;

	struct matcher matcher = { .glob = strcmp(item, "all") == 0 ? "*" : item };

	if (*item == '%') {
		const struct call_class *row = classes;

		while (row < classes + ARRAY_SIZE(classes) && strcmp(row->name, item) != 0)
			row++;
		if (row == classes + ARRAY_SIZE(classes))
			return error_with_code(
				DWARVES_ERROR_NOT_FOUND,
				"there is no class '%s'; try %%file, %%desc, %%process, %%network, "
				"%%signal, %%ipc, %%memory, %%creds, %%clock or %%%%stat",
				item);
		matcher = (struct matcher){ .glob = row->glob, .letter = row->letter };
	} else if (*item == '/') {
		if (regcomp(&expression, item + 1, REG_EXTENDED | REG_NOSUB) != 0)
			return error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "'%s' is no regular expression",
					       item + 1);
		matcher.expression = &expression;
	}

	size_t count = mark(tables, &matcher, value, selection);

	if (matcher.expression)
		regfree(&expression);
	if (count || is_optional || *item == '%' || strcmp(item, "none") == 0)
		return NULL;
	return error_with_code(DWARVES_ERROR_NOT_FOUND, "no system call of %s matches '%s'", tables->abis[0],
			       item);
}

static struct dwarves_error *apply_list(const struct call_tables *tables, const char *list, bool value,
					struct call_selection *selection)
{
	char *copy = strdup(list), *rest = copy;
	struct dwarves_error *error = copy ? NULL : error_no_memory();

	/* In `%file,!openat` the sign is for one item. */
	for (const char *item; !error && (item = strsep(&rest, ","));)
		error = apply_item(tables, item + (*item == '!'), value && *item != '!', selection);
	free(copy);
	return error;
}

struct dwarves_error *selection_parse(const struct call_tables *tables, const name_list *lists,
				      struct call_selection *selection)
{
	struct dwarves_error *error = NULL;
	bool starts_full = true;

	for (size_t i = 0; i < lists->count; i++)
		starts_full &= *lists->items[i] == '!';
	memset(selection, starts_full, sizeof(*selection));
	for (int is_negated = 0; is_negated < 2; is_negated++)
		for (size_t i = 0; i < lists->count && !error; i++)
			if ((*lists->items[i] == '!') == is_negated)
				error = apply_list(tables, lists->items[i], !is_negated, selection);
	return error;
}
