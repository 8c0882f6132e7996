#include "patch/frozen.h"

#include <fnmatch.h>

#include "base/options.h"
#include "model/sameness.h"
#include "query/holders.h"

const struct dwarves_type *type_representative(const struct dwarves_type *type)
{
	while (type_strip(type)->key.kind == DWARVES_ARRAY)
		type = type_strip(type)->key.target;
	return type_first_alike(type_innermost_name(type));
}

const char *type_title(struct pool *pool, const struct dwarves_type *type)
{
	struct out name = { 0 };

	if (!type->key.name)
		return "without a name";
	out_qualified_name(&name, type);
	return pool_keep(pool, &name);
}

struct use use_at_definition(struct pool *pool, const struct dwarves_type *type, const char *text)
{
	const struct dwarves_position *position = type->listing ? &type->listing->position : NULL;

	if (!position || !position->file)
		return (struct use){ .text = text };
	return (struct use){ .file = pool_join(pool, position->directory ?: ".", position->file),
			     .line = position->line,
			     .text = text };
}

const struct use *frozen_use(const struct dwarves_frozen *frozen, const struct dwarves_type *type)
{
	return map_get(&frozen->uses, (uintptr_t)type_representative(type));
}

static bool put(struct dwarves_frozen *frozen, const struct dwarves_type *type, struct use use)
{
	return layout_behind(type_element(type)) && !frozen_use(frozen, type) &&
	       pool_put(&frozen->pool, &frozen->uses, (uintptr_t)type_representative(type),
			arena_copy(&frozen->pool.arena, &use, sizeof(use)));
}

void frozen_add(struct dwarves_frozen *frozen, const struct dwarves_type *type, struct use own,
		struct use of_parts)
{
	VECTOR(const struct dwarves_type *) pending = { 0 };

	if (own.text && !put(frozen, type, own))
		return;
	pool_require(&frozen->pool, vector_push(&pending, type));
	while (pending.count) {
		const struct layout *layout = type_element(pending.items[--pending.count])->layout;

		for (uint32_t i = 0; layout && i < layout->count; i++)
			if (put(frozen, layout->members[i].info.type, of_parts))
				pool_require(&frozen->pool,
					     vector_push(&pending, layout->members[i].info.type));
	}
	vector_free(&pending);
}

static bool matches_header(const char *pattern, const char *path)
{
	for (const char *tail = path; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
		if (fnmatch(pattern, tail, FNM_LEADING_DIR) == 0)
			return true;
	return false;
}

static void add_public(struct dwarves_frozen *frozen, const struct dwarves_frozen_opts *opts,
		       const struct dwarves_type *type)
{
	struct pool *pool = &frozen->pool;
	const struct dwarves_position *position = &type->listing->position;
	bool is_public = false;

	if (!position->file || !layout_behind(type) || type_innermost_name(type) != type)
		return;

	const char *path = pool_join(pool, position->directory ?: ".", position->file);

	for (size_t i = 0; i < opts->public_header_count; i++) {
		const char *given =
			opts->public_headers[i] + (strncmp(opts->public_headers[i], "./", 2) == 0 ? 2 : 0);
		size_t length = strlen(given);
		bool matches = matches_header(
			length > 1 && given[length - 1] == '/' ? pool_text(pool, given, length - 1) : given,
			path);

		frozen->header_matches[i] += matches;
		is_public |= matches;
	}
	if (is_public)
		frozen_add(frozen, type, (struct use){ .text = "a public header defines it" },
			   (struct use){ .text = pool_format(
						 pool,
						 "it is part of the type %s, which a public header defines",
						 type_title(pool, type)) });
}

struct dwarves_error *frozen_new(const struct dwarves_model *model, const struct dwarves_frozen_opts *given,
				 struct dwarves_frozen **out)
{
	struct dwarves_frozen *frozen = calloc(1, sizeof(*frozen));
	struct dwarves_frozen_opts opts;

	if (!frozen)
		return error_no_memory();
	options_read(&opts, given);
	frozen->header_matches = pool_array(&frozen->pool, size_t, opts.public_header_count);
	frozen->header_count = opts.public_header_count;
	for (size_t i = 0; i < opts.type_count; i++)
		frozen_add(frozen, opts.types[i], (struct use){ .text = "it is frozen" },
			   (struct use){ .text = pool_format(&frozen->pool, "it is part of the frozen %s",
							     type_title(&frozen->pool, opts.types[i])) });
	for (size_t i = 0; frozen->header_matches && opts.public_header_count && i < model->listed.count; i++)
		add_public(frozen, &opts, model->listed.items[i]);
	if (!frozen->pool.has_failed) {
		*out = frozen;
		return NULL;
	}
	frozen_clear(frozen);
	free(frozen);
	return error_no_memory();
}

void frozen_clear(struct dwarves_frozen *frozen)
{
	map_free(&frozen->uses);
	arena_free(&frozen->pool.arena);
}
