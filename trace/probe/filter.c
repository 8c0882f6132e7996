#include "probe/filter.h"

#include <fnmatch.h>
#include <string.h>

#include "base/path.h"

enum {
	MOST_NODES = 1000
};

struct name_filter {
	char operation; /* '!', '&', '|', or 0 for a glob */
	const char *glob;
	const struct name_filter *left, *right;
};

struct parser {
	const char *at;
	struct arena *arena;
	unsigned nodes;
	bool lacks_memory;
};

static bool take(struct parser *parser, char character)
{
	parser->at += strspn(parser->at, " \t");
	if (*parser->at != character)
		return false;
	parser->at++;
	return true;
}

/* These give NULL after any failure. */
static const struct name_filter *make(struct parser *parser, struct name_filter node)
{
	if (node.operation && (!node.left || (node.operation != '!' && !node.right)))
		return NULL;

	const struct name_filter *kept =
		node.operation || node.glob ? arena_copy(parser->arena, &node, sizeof(node)) : NULL;

	parser->lacks_memory |= !kept;
	return kept;
}

static const struct name_filter *parse_joined(struct parser *parser, char operation);

static const struct name_filter *parse_operand(struct parser *parser)
{
	if (++parser->nodes > MOST_NODES)
		return NULL;
	if (take(parser, '!'))
		return make(parser, (struct name_filter){ .operation = '!', .left = parse_operand(parser) });
	if (take(parser, '(')) {
		const struct name_filter *inner = parse_joined(parser, '|');

		return inner && take(parser, ')') ? inner : NULL;
	}

	const char *start = parser->at;

	/* The '!' of a class such as [!a] is the glob's own. */
	while (*parser->at &&
	       (!strchr(" \t&|()!", *parser->at) || (*parser->at == '!' && parser->at[-1] == '[')))
		parser->at += *parser->at == '\\' && parser->at[1] ? 2 : 1;
	return parser->at == start
		       ? NULL
		       : make(parser,
			      (struct name_filter){ .glob = path_format(parser->arena, "%.*s",
									(int)(parser->at - start), start) });
}

static const struct name_filter *parse_joined(struct parser *parser, char operation)
{
	const struct name_filter *left = NULL;

	do {
		const struct name_filter *right =
			operation == '|' ? parse_joined(parser, '&') : parse_operand(parser);

		left = left ? make(parser, (struct name_filter){ .operation = operation,
								 .left = left,
								 .right = right })
			    : right;
	} while (left && take(parser, operation));
	return left;
}

struct dwarves_error *name_filter_parse(const char *text, struct arena *arena, const struct name_filter **out)
{
	struct parser parser = { .at = text, .arena = arena };

	*out = parse_joined(&parser, '|');
	if (parser.lacks_memory)
		return error_no_memory();
	if (*out && !*parser.at)
		return NULL;
	return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
			       "'%s' is no filter: join at most %d globs by !, &, | and brackets", text,
			       MOST_NODES);
}

bool name_filter_accepts(const struct name_filter *filter, glob_test *test, const void *subject)
{
	switch (filter->operation) {
	case '!':
		return !name_filter_accepts(filter->left, test, subject);
	case '&':
		return name_filter_accepts(filter->left, test, subject) &&
		       name_filter_accepts(filter->right, test, subject);
	case '|':
		return name_filter_accepts(filter->left, test, subject) ||
		       name_filter_accepts(filter->right, test, subject);
	default:
		return test ? test(filter->glob, subject) : fnmatch(filter->glob, subject, 0) == 0;
	}
}
