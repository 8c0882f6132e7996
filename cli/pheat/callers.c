#include "callers.h"

#include "base/hash.h"
#include "base/json_out.h"
#include "command.h"

enum {
	TREE_INDENT = 20,
	DEEPEST_INDENT = 60, /* a deep recursion that forks at each level would run off the screen */
};

static const struct call_path *extend(struct call_paths *paths, struct call_path value)
{
	const uintptr_t parts[] = { (uintptr_t)value.callee, (uintptr_t)value.function,
				    (uintptr_t)value.binary, value.is_cut };
	uint64_t key = XXH3_64bits(parts, sizeof(parts));
	const struct call_path *path = map_get(&paths->by_key, key);

	if (path)
		return path;
	value.depth = value.callee ? value.callee->depth + 1 : 1;
	value.number = paths->by_key.count;
	path = arena_copy(&paths->arena, &value, sizeof(value));
	require_memory(path && map_put(&paths->by_key, key, path));
	return path;
}

const struct call_path *call_path_of(struct call_paths *paths, const struct sample *sample)
{
	const struct call_path *path = NULL;

	exit_on(chain_walk(sample->system, sample->space, sample->recorded, sample->machine, &paths->chain));
	for (size_t i = 0; i < paths->chain.frames.count; i++) {
		const struct location *frame = &paths->chain.frames.items[i];
		const char *function;

		exit_on(location_function(frame, &function, NULL));
		path = extend(paths, (struct call_path){
					     .callee = path, .function = function, .binary = frame->binary });
	}
	paths->cut_samples += paths->chain.is_cut;
	return paths->chain.is_cut ? extend(paths, (struct call_path){ .callee = path, .is_cut = true })
				   : path;
}

void call_paths_free(struct call_paths *paths)
{
	vector_free(&paths->chain.frames);
	map_free(&paths->by_key);
	arena_free(&paths->arena);
}

static int by_path(const void *left, const void *right)
{
	const struct weighted_path *a = left, *b = right;

	return COMPARE(a->path->number, b->path->number);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct weighted_path *a = left, *b = right;

	return COMPARE(b->period, a->period) ?: by_path(left, right);
}

void path_list_merge(path_list *list)
{
	size_t kept = 0;

	vector_sort(list, by_path);
	for (size_t i = 0; i < list->count; i++) {
		struct weighted_path *last = kept ? &list->items[kept - 1] : NULL;

		if (last && last->path == list->items[i].path) {
			last->samples += list->items[i].samples;
			last->period += list->items[i].period;
		} else {
			list->items[kept++] = list->items[i];
		}
	}
	list->count = kept;
	vector_sort(list, heaviest_first);
}

/* ---- The tree ---- */

struct branch {
	struct weighted_path weight; /* of all the chains that go through it */
	struct branch *first_caller, *sibling;
};

struct tree {
	struct arena arena;
	struct map branches; /* by their path */
	struct branch root;
	struct out *out;
	double whole, least_period;
};

static struct branch *branch_of(struct tree *tree, const struct call_path *path)
{
	struct branch *branch = path ? map_get(&tree->branches, path->number) : &tree->root;

	if (branch)
		return branch;
	branch = arena_zalloc(&tree->arena, sizeof(*branch));
	require_memory(branch && map_put(&tree->branches, path->number, branch));
	return branch;
}

static void add_to_tree(struct tree *tree, const struct weighted_path *chain)
{
	for (const struct call_path *path = chain->path; path; path = path->callee) {
		struct branch *branch = branch_of(tree, path);

		if (!branch->weight.path) {
			struct branch *callee = branch_of(tree, path->callee);

			branch->weight.path = path;
			branch->sibling = callee->first_caller;
			callee->first_caller = branch;
		}
		branch->weight.samples += chain->samples;
		branch->weight.period += chain->period;
	}
}

static void print_frame(struct out *out, const struct call_path *path)
{
	if (path->is_cut) {
		out_text(out, "(cannot unwind further)");
	} else if (path->function) {
		out_printable(out, path->function);
	} else if (path->binary) {
		out_text(out, "(in ");
		out_printable(out, path->binary->name);
		out_char(out, ')');
	} else {
		out_text(out, "(unknown)");
	}
	out_char(out, '\n');
}

static void print_callers(struct tree *tree, const struct branch *callee, unsigned indent);

/* As long as all its chains go one way, they are listed without a share and without more indentation. */
static void print_branch(struct tree *tree, const struct branch *branch, unsigned indent)
{
	const unsigned share_width = strlen("100.00% ");

	out_format(tree->out, "%*s%6.2f%% ", indent, "", 100 * (double)branch->weight.period / tree->whole);
	print_frame(tree->out, branch->weight.path);
	while (branch->first_caller && branch->first_caller->weight.samples == branch->weight.samples) {
		branch = branch->first_caller;
		out_repeat(tree->out, ' ', indent + share_width);
		print_frame(tree->out, branch->weight.path);
	}
	print_callers(tree, branch, min_u64(indent + share_width / 2, DEEPEST_INDENT));
}

static void print_callers(struct tree *tree, const struct branch *callee, unsigned indent)
{
	path_list callers = { 0 };
	uint64_t minor_period = 0, minor_count = 0;

	for (const struct branch *caller = callee->first_caller; caller; caller = caller->sibling)
		require_memory(vector_push(&callers, caller->weight));
	vector_sort(&callers, heaviest_first);
	for (size_t i = 0; i < callers.count; i++) {
		if ((double)callers.items[i].period >= tree->least_period) {
			print_branch(tree, map_get(&tree->branches, callers.items[i].path->number), indent);
		} else {
			minor_period += callers.items[i].period;
			minor_count++;
		}
	}
	if (minor_count) {
		out_format(tree->out, "%*s%6.2f%% (", indent, "", 100 * (double)minor_period / tree->whole);
		out_count(tree->out, minor_count, "minor caller");
		out_text(tree->out, ")\n");
	}
	vector_free(&callers);
}

void callers_print(struct out *out, const path_list *list, uint64_t whole, double least_share)
{
	struct tree tree = { .out = out,
			     .whole = (double)(whole ?: 1),
			     .least_period = least_share * (double)whole };

	for (size_t i = 0; i < list->count; i++)
		add_to_tree(&tree, &list->items[i]);
	print_callers(&tree, &tree.root, TREE_INDENT);
	map_free(&tree.branches);
	arena_free(&tree.arena);
}

static void write_chain(struct out *out, const struct weighted_path *chain)
{
	const struct call_path *last = chain->path->is_cut ? chain->path->callee : chain->path;
	size_t depth = last ? last->depth : 0;
	const struct call_path **frames = calloc(depth + 1, sizeof(const struct call_path *));

	require_memory(frames);
	for (const struct call_path *path = last; path; path = path->callee)
		frames[path->depth - 1] = path;
	json_open_object(out, NULL);
	json_number(out, "samples", chain->samples);
	json_number(out, "period", chain->period);
	json_boolean(out, "cut", chain->path->is_cut);
	json_open_array(out, "frames");
	for (size_t i = 0; frames[i]; i++) {
		json_open_object(out, NULL);
		json_string(out, "symbol", frames[i]->function);
		json_string(out, "dso", frames[i]->binary ? frames[i]->binary->name : NULL);
		json_close_object(out);
	}
	json_close_array(out);
	json_close_object(out);
	free((void *)frames);
}

void callers_write_json(struct out *out, const path_list *list)
{
	json_open_array(out, "callers");
	for (size_t i = 0; i < list->count; i++)
		write_chain(out, &list->items[i]);
	json_close_array(out);
}
