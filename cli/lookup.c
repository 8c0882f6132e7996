#include "lookup.h"

#include "base/out.h"
#include "command.h"

/* Suggestions take a pass over all types. Who misses more names than this has a list, and made no typo. */
#define MOST_NAMES_ADVISED 10

char *qualified_name(const struct dwarves_type *type)
{
	char *name = dwarves_type_qualified_name(type);

	require_memory(name);
	return name;
}

const struct dwarves_type *type_body(const struct dwarves_type *type)
{
	type = dwarves_type_strip(type);
	return dwarves_type_definition(type, NULL) ?: type;
}

const struct dwarves_type *element_of(const struct dwarves_type *type)
{
	for (type = dwarves_type_strip(type); dwarves_type_kind(type) == DWARVES_ARRAY;)
		type = dwarves_type_strip(dwarves_type_target(type));
	return type;
}

static bool have_one_qualified_name(const struct dwarves_type *a, const struct dwarves_type *b)
{
	if (!dwarves_type_name(a) || !dwarves_type_name(b) ||
	    strcmp(dwarves_type_name(a), dwarves_type_name(b)) != 0)
		return false;

	char *one = qualified_name(a), *other = qualified_name(b);
	bool same = strcmp(one, other) == 0;

	free(one);
	free(other);
	return same;
}

static enum dwarves_kind kind_for_naming(const struct dwarves_type *type)
{
	return dwarves_type_kind(type) == DWARVES_CLASS ? DWARVES_STRUCT : dwarves_type_kind(type);
}

static void report_missing(const struct dwarves_model *model, const char *name, bool is_optional)
{
	static unsigned reported;
	const char *near[4];
	size_t count = reported++ < MOST_NAMES_ADVISED
			       ? dwarves_model_suggest(model, name, near, ARRAY_SIZE(near))
			       : 0;
	struct out advice = { 0 };

	for (size_t i = 0; i < count; i++)
		out_format(&advice, "%s'%s'%s",
			   !i		   ? "; did you mean "
			   : i + 1 < count ? ", "
					   : " or ",
			   near[i], i + 1 < count ? "" : "?");
	(is_optional ? remark : complain)("type '%s' not found%s", name, require_text(&advice));
	exit_on(out_finish(&advice));
}

/* `typedef struct x x` tells nothing beside struct x. */
static bool is_redundant_typedef(const struct dwarves_model *model, const char *name,
				 const struct dwarves_type *type)
{
	const struct dwarves_type *target = dwarves_type_strip(type);

	if (dwarves_type_kind(type) != DWARVES_TYPEDEF || !have_one_qualified_name(type, target))
		return false;
	for (const struct dwarves_type *other = NULL; (other = dwarves_model_find(model, name, other));)
		if (kind_for_naming(other) == kind_for_naming(target) &&
		    have_one_qualified_name(other, target))
			return true;
	return false;
}

bool lookup_types(const struct dwarves_model *model, const char *name, bool is_optional, type_vector *found)
{
	size_t before = found->count;

	for (const struct dwarves_type *type = NULL; (type = dwarves_model_find(model, name, type));)
		if (!is_redundant_typedef(model, name, type))
			require_memory(vector_push(found, type));
	/* When nothing could be read, that has been said, and is the real cause. */
	if (found->count == before && (dwarves_model_type(model, 0) || !dwarves_model_problem(model, 0)))
		report_missing(model, name, is_optional);
	return found->count > before;
}
