/* -i and -f: who holds a type, and who points to it. */
#include "pahole/uses.h"

#include "command.h"
#include "pahole/members.h"
#include "pahole/selection.h"

/* Through nested types, a holder can have billions. */
#define MOST_PATHS_SHOWN 1000
#define MOST_POINTERS 1000000

typedef void holder_printer(struct run *run, struct dwarves_member_search *search,
			    const struct dwarves_type *holder);

static void search_selected(struct run *run, unsigned flags, holder_printer *show)
{
	const struct options *options = run->options;
	type_vector selected = selection_apply(&options->selection, run->model), sought = { 0 };
	struct dwarves_member_search *search;

	lookup_types(run->model, options->report_argument, options->selection.skip_missing, &sought);
	exit_on(dwarves_member_search_new(sought.items, sought.count, flags, &search));
	for (size_t i = 0; i < selected.count; i++)
		show(run, search, selected.items[i]);
	dwarves_member_search_free(search);
	vector_free(&sought);
	vector_free(&selected);
}

static void show_paths(struct run *run, struct dwarves_member_search *search,
		       const struct dwarves_type *holder, uint64_t count)
{
	struct out *out = &run->report.out;
	struct dwarves_path *paths;

	exit_on(dwarves_member_search_paths(search, holder, MOST_PATHS_SHOWN, &paths));
	if (run->report.is_json)
		json_open_array(out, "paths");
	for (const struct dwarves_path *path = paths; path; path = path->next) {
		if (run->report.is_json) {
			json_open_object(out, NULL);
			json_path(run, path);
			json_close_object(out);
		} else {
			out_text(out, "\n\t");
			out_name(out, path->text);
			out_text(out, ": ");
			text_path_offset(run, path);
		}
	}
	if (run->report.is_json) {
		json_close_array(out);
	} else if (count > MOST_PATHS_SHOWN) {
		out_text(out, "\n\tand ");
		out_count(out, count - MOST_PATHS_SHOWN, "other");
	}
	dwarves_path_free(paths);
}

static void show_holder(struct run *run, struct dwarves_member_search *search,
			const struct dwarves_type *holder)
{
	uint64_t count;

	exit_on(dwarves_member_search_count(search, holder, &count));
	if (!count)
		return;
	row_start(run, holder);
	if (run->report.is_json) {
		json_number(&run->report.out, "members", count);
	} else if (run->options->verbose) {
		out_text(&run->report.out, ": ");
		out_decimal(&run->report.out, count, 0);
	}
	if (run->options->verbose)
		show_paths(run, search, holder, count);
	row_end(run);
}

void uses_show_holders(struct run *run)
{
	search_selected(run, run->options->recursive ? DWARVES_SEARCH_ANY_DEPTH : 0, show_holder);
}

/* -f names members, not elements: "slots[0].next" is shown as "slots.next". To be freed. */
static char *without_indexes(const char *path)
{
	char *names = strdup(path), *index;

	require_memory(names);
	while ((index = strstr(names, "[0]")))
		memmove(index, index + strlen("[0]"), strlen(index + strlen("[0]")) + 1);
	return names;
}

static void show_pointers(struct run *run, struct dwarves_member_search *search,
			  const struct dwarves_type *holder)
{
	struct out *out = &run->report.out;
	struct dwarves_path *paths;

	exit_on(dwarves_member_search_paths(search, holder, MOST_POINTERS + 1, &paths));

	const struct dwarves_path *path = paths;

	for (size_t shown = 0; path && shown < MOST_POINTERS; path = path->next, shown++) {
		char *member = without_indexes(path->text);

		row_start(run, holder);
		if (run->report.is_json) {
			json_string(out, "member", member);
		} else {
			out_text(out, ": ");
			out_name(out, member);
		}
		row_end(run);
		free(member);
	}
	if (path)
		complain("a type has more than %d such pointers, and the rest are not shown", MOST_POINTERS);
	dwarves_path_free(paths);
}

void uses_show_pointers(struct run *run)
{
	search_selected(run, DWARVES_SEARCH_POINTERS, show_pointers);
}
