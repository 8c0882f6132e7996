#include "spellings.h"

#include <string.h>

#include "base/arena.h"
#include "command.h"

static struct arena copies;

static void *allocate(size_t size)
{
	void *memory = arena_zalloc(&copies, size);

	require_memory(memory);
	return memory;
}

/* NULL if @name has no @from. */
static const char *respelled(const char *name, char from, char to)
{
	if (!strchr(name, from))
		return NULL;

	char *other = allocate(strlen(name) + 1);

	for (size_t i = 0; name[i]; i++)
		other[i] = (char)(name[i] == from ? to : name[i]);
	return other;
}

static bool is_end(const struct argp_option *option)
{
	return !option->name && !option->key && !option->doc && !option->group;
}

static const struct argp_option *with_aliases(const struct argp_option *options)
{
	size_t count = 0;

	while (!is_end(&options[count]))
		count++;

	struct argp_option *copy = allocate((3 * count + 1) * sizeof(*copy)), *next = copy;

	for (const struct argp_option *each = options; !is_end(each); each++) {
		*next++ = *each;
		if (!each->name || each->flags & OPTION_DOC)
			continue;

		const char *others[] = { respelled(each->name, '_', '-'), respelled(each->name, '-', '_') };

		for (size_t i = 0; i < 2; i++)
			if (others[i])
				*next++ = (struct argp_option){ .name = others[i],
								.key = each->key,
								.flags = OPTION_ALIAS | OPTION_HIDDEN };
	}
	return copy;
}

const struct argp *argp_with_both_spellings(const struct argp *argp)
{
	struct argp *copy = allocate(sizeof(*copy));
	size_t count = 0;

	*copy = *argp;
	if (argp->options)
		copy->options = with_aliases(argp->options);
	while (argp->children && argp->children[count].argp)
		count++;
	if (!count)
		return copy;

	struct argp_child *children = allocate((count + 1) * sizeof(*children));

	for (size_t i = 0; i < count; i++) {
		children[i] = argp->children[i];
		children[i].argp = argp_with_both_spellings(children[i].argp);
	}
	copy->children = children;
	return copy;
}
