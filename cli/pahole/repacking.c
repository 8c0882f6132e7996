#include "pahole/repacking.h"

#include <string.h>

#include "command.h"
#include "dwarves_query.h"
#include "pahole/options.h"

/* The key of a constraint's option is its kind, shifted up. */
enum {
	KEY_CONSTRAINT = 0x1100,
	KEY_KEEP_CACHELINES = 0x1110
};

static const struct argp_option options[] = {
	{ "pin", KEY_CONSTRAINT + DWARVES_PIN, "MEMBERS", 0, "These keep their offsets" },
	{ "together", KEY_CONSTRAINT + DWARVES_TOGETHER, "MEMBERS", 0, "Nothing comes between these" },
	{ "same_cacheline", KEY_CONSTRAINT + DWARVES_SAME_CACHELINE, "MEMBERS", 0,
	  "These share a cacheline" },
	{ "keep_cachelines", KEY_KEEP_CACHELINES, NULL, 0,
	  "Nothing crosses a cacheline-aligned member or a marker of no size" },
	{ 0 },
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *parsed = state->input;
	struct repacking *repacking = &parsed->selection.repacking;

	if (key == ARGP_KEY_END) {
		repacking->opts.size = sizeof(repacking->opts);
		repacking->opts.keep_cachelines_hint = "--keep_cachelines prevents that";
		repacking->opts.unnamed_type_hint = "-kA shows how";
		repacking->opts.cacheline_size = parsed->print.cacheline_size;
	} else if (key == KEY_KEEP_CACHELINES) {
		repacking->opts.keep_cachelines = true;
	} else if (key >= KEY_CONSTRAINT && key <= KEY_CONSTRAINT + DWARVES_SAME_CACHELINE) {
		struct named_constraint constraint = { .kind = key - KEY_CONSTRAINT };

		names_add(&constraint.members, argument);
		require_memory(vector_push(&repacking->constraints, constraint));
		if (!constraint.members.count)
			argp_error(state, "a constraint takes the names of members");
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp repacking_argp = { options, parse };

/* The member called @name, or the anonymous one that holds it. */
static const struct dwarves_member *member_called(const struct dwarves_type *type, const char *name)
{
	struct dwarves_path *path;
	struct dwarves_error *error = dwarves_type_member_by_path(type, name, &path);

	if (error) {
		require_memory(dwarves_error_code(error) != DWARVES_ERROR_NO_MEMORY);
		dwarves_error_free(error);
		return NULL;
	}

	const struct dwarves_member *member = path->outermost;

	dwarves_path_free(path);
	return member && !(member->flags & DWARVES_MEMBER_BASE) ? member : NULL;
}

static bool is_spelled(const char *name, const char *text, size_t length)
{
	return name && strlen(name) == length && memcmp(name, text, length) == 0;
}

static const struct dwarves_member *find_member(const struct dwarves_type *type, const char *path)
{
	const char *dot = strrchr(path, '.');

	if (!dot)
		return member_called(type, path);

	char *name = qualified_name(type);
	bool is_meant =
		is_spelled(name, path, dot - path) || is_spelled(dwarves_type_name(type), path, dot - path);

	free(name);
	return is_meant ? member_called(type, dot + 1) : NULL;
}

void repacking_check_names(const struct repacking *repacking, const type_vector *types)
{
	for (size_t i = 0; i < repacking->constraints.count && types->count; i++) {
		const name_list *members = &repacking->constraints.items[i].members;

		for (size_t j = 0; j < members->count; j++) {
			size_t at = 0;

			while (at < types->count && !find_member(types->items[at], members->items[j]))
				at++;
			if (at == types->count)
				give_up(error_new("no selected type has a member '%s'", members->items[j]));
		}
	}
}

struct typed_constraints repacking_constraints(const struct repacking *repacking,
					       const struct dwarves_type *type)
{
	struct typed_constraints typed = { .opts = repacking->opts };
	size_t names = 1;

	if (!repacking->constraints.count)
		return typed;
	for (size_t i = 0; i < repacking->constraints.count; i++)
		names += repacking->constraints.items[i].members.count;

	const struct dwarves_member **unused = typed.members = calloc(names, sizeof(*typed.members));

	require_memory(unused);
	for (size_t i = 0; i < repacking->constraints.count; i++) {
		const struct named_constraint *named = &repacking->constraints.items[i];
		struct dwarves_constraint constraint = { .kind = named->kind, .members = unused };

		for (size_t j = 0; j < named->members.count; j++)
			if ((unused[constraint.count] = find_member(type, named->members.items[j])))
				constraint.count++;
		unused += constraint.count;
		require_memory(!constraint.count || vector_push(&typed.constraints, constraint));
	}
	typed.opts.constraints = typed.constraints.items;
	typed.opts.constraint_count = typed.constraints.count;
	return typed;
}

void typed_constraints_free(struct typed_constraints *typed)
{
	vector_free(&typed->constraints);
	free(typed->members);
}

static struct dwarves_plan *make_plan(const struct repacking *repacking, const struct dwarves_type *type,
				      bool any_order)
{
	struct typed_constraints typed = repacking_constraints(repacking, type);
	struct dwarves_plan *plan;

	typed.opts.any_order = any_order;
	exit_on(dwarves_reorganize(type, &typed.opts, &plan));
	typed_constraints_free(&typed);
	if (plan->has_conflict) {
		char *name = qualified_name(type);

		complain("%s: %s", name, plan->refusal);
		free(name);
	}
	return plan;
}

struct dwarves_plan *repacking_plan(const struct repacking *repacking, const struct dwarves_type *type)
{
	return make_plan(repacking, type, false);
}

uint64_t packed_size(const struct repacking *repacking, const struct dwarves_type *type)
{
	struct dwarves_plan *plan = make_plan(repacking, type, true);
	uint64_t size = dwarves_type_size(plan->result);

	dwarves_plan_free(plan);
	return size;
}

void repacking_free(struct repacking *repacking)
{
	for (size_t i = 0; i < repacking->constraints.count; i++)
		names_free(&repacking->constraints.items[i].members);
	vector_free(&repacking->constraints);
}
