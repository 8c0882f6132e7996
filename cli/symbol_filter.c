#include "symbol_filter.h"

#include "command.h"

static const struct argp_option options[] = {
	{ "prefix_filter", 'y', "PATTERN", 0,
	  "Only names that start with PATTERN, or match it as a glob; may be repeated" },
	{ "exclude", 'x', "PATTERN", 0,
	  "Leave out names that start with PATTERN, or match it as a glob; may be repeated" },
	{ 0 },
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct name_filter *filter = state->input;

	if (key != 'y' && key != 'x')
		return ARGP_ERR_UNKNOWN;

	pattern_list *patterns = key == 'y' ? &filter->wanted : &filter->excluded;

	require_memory(vector_push(patterns, argument));
	return 0;
}

const struct argp name_filter_argp = { .options = options, .parser = parse };

/* @entity or @symbol may be NULL. */
static bool matches(const pattern_list *patterns, const struct dwarves_entity *entity, const char *symbol)
{
	return patterns_match(patterns, symbol) ||
	       (entity &&
		(patterns_match(patterns, entity->qualified_name) || patterns_match(patterns, entity->name)));
}

static bool keeps(const struct name_filter *filter, const struct dwarves_entity *entity, const char *symbol)
{
	return (!filter->wanted.count || matches(&filter->wanted, entity, symbol)) &&
	       !matches(&filter->excluded, entity, symbol);
}

bool filter_keeps_entity(const struct name_filter *filter, const struct dwarves_entity *entity)
{
	return keeps(filter, entity, NULL);
}

bool filter_keeps_symbol(const struct name_filter *filter, const struct dwarves_symbol *symbol)
{
	const struct dwarves_entity *entity = NULL;

	if (symbol->status == DWARVES_SYMBOL_DESCRIBED)
		entity = symbol->function ? symbol->function->entity : symbol->variable->entity;
	return keeps(filter, entity, symbol->name);
}

void name_filter_free(struct name_filter *filter)
{
	vector_free(&filter->wanted);
	vector_free(&filter->excluded);
}
