/* -l and -d: the events that the kernel has. */
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "command.h"
#include "pprobe/actions.h"
#include "probe/filter.h"
#include "probe/live.h"
#include "process/permissions.h"
#include "report.h"

typedef VECTOR(struct live_site) site_list;

const char *require_tracefs(struct targets *targets, bool to_write)
{
	char root[PATH_MAX];

	exit_on(permission_find_tracefs(to_write, root));

	const char *kept = path_format(&targets->arena, "%s", root);

	require_memory(kept);
	return kept;
}

struct dwarves_error *with_cure(struct dwarves_error *error, bool is_kprobe)
{
	if (!error || (error->errno_value != EPERM && error->errno_value != EACCES &&
		       !(error->errno_value == ENOENT && error->file)))
		return error;

	struct dwarves_error *cured = permission_error(
		NEED_TRACEFS_WRITE | (is_kprobe ? NEED_KPROBES : NEED_UPROBES), error->errno_value,
		"cannot change the %s", is_kprobe ? "kprobes" : "uprobes");

	error_free(error);
	return cured;
}

void print_event_line(struct out *out, const char *group, const char *event, const char *point,
		      const char *file, const char *names)
{
	const char *const parts[][2] = { { " (on ", point }, { " in ", file }, { " with ", names } };
	size_t width = strlen(group) + 1 + strlen(event);

	out_text(out, "  ");
	out_printable(out, group);
	out_char(out, ':');
	out_printable(out, event);
	out_repeat(out, ' ', 20 - min_u64(width, 20));
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (parts[i][1] && *parts[i][1]) {
			out_text(out, parts[i][0]);
			out_printable(out, parts[i][1]);
		}
	}
	out_text(out, ")\n");
}

static site_list read_sites(struct targets *targets, const char *root)
{
	site_list sites = { 0 };

	for (enum tracefs_list list = TRACEFS_KPROBES; list <= TRACEFS_UPROBES; list++) {
		name_list lines = { 0 };
		struct live_site site;

		exit_on(with_cure(tracefs_definitions(root, list, &lines), list == TRACEFS_KPROBES));
		for (size_t i = 0; i < lines.count; i++) {
			bool is_understood = live_site_parse(lines.items[i], list, &targets->arena, &site);

			require_memory(site.definition && (!is_understood || vector_push(&sites, site)));
			if (!is_understood)
				remark("a definition is not understood, and is left alone: %s",
				       lines.items[i]);
		}
		names_free(&lines);
	}
	return sites;
}

static bool is_same_event(const struct live_site *a, const struct live_site *b)
{
	return strcmp(a->event, b->event) == 0 && strcmp(a->group, b->group) == 0;
}

/* The kernel lists the sites of an event in the order in which they came, so others may lie between. */
static bool is_first_of_event(const site_list *sites, size_t index)
{
	for (size_t i = index; i--;)
		if (is_same_event(&sites->items[i], &sites->items[index]))
			return false;
	return true;
}

static bool event_matches(const char *glob, const void *subject)
{
	const struct live_site *site = subject;
	char name[2 * TRACEFS_NAME_SIZE + 2];

	snprintf(name, sizeof(name), "%s%c%s", site->group, strchr(glob, '/') ? '/' : ':', site->event);
	return fnmatch(glob, strpbrk(glob, ":/") ? name : site->event, 0) == 0;
}

/* Other tracers have groups of their own. One of those must be spelt out, at least how it starts. */
static bool may_delete(const struct live_site *site, const char *filter)
{
	const char *group = site->group;

	if (strcmp(group, "probe") == 0 || strncmp(group, "probe_", 6) == 0 || strncmp(group, "sdt_", 4) == 0)
		return true;
	for (const char *word = filter; *(word += strspn(word, " \t&|()"));
	     word += strcspn(word, " \t&|()")) {
		size_t literal = strcspn(word, "*?[:/ \t&|()"), length = strcspn(word, " \t&|()");

		if (literal && strncmp(word, group, literal) == 0 && strcspn(word, ":/") < length)
			return true;
	}
	return false;
}

static void delete_event(const struct options *options, const char *root, const struct live_site *site,
			 struct report *report)
{
	struct dwarves_error *error =
		options->is_dry_run ? NULL : tracefs_delete(root, site->list, site->group, site->event);

	if (error && error->errno_value == EBUSY) {
		complain("%s:%s is in use: stop what records it, or write 0 to %s/events/%s/%s/enable",
			 site->group, site->event, root, site->group, site->event);
		error_free(error);
	} else if (!succeeded(with_cure(error, site->list == TRACEFS_KPROBES))) {
		return;
	} else if (options->is_json && report) {
		report_item(report);
		json_open_named(&report->out, site->event);
		json_string(&report->out, "group", site->group);
		json_close_object(&report->out);
	} else if (!options->is_json && !options->is_quiet) {
		printf("%s event: %s:%s\n", options->is_dry_run ? "Would remove" : "Removed", site->group,
		       site->event);
	}
}

void delete_matching(struct targets *targets, const char *root, struct report *report)
{
	const struct options *options = targets->options;

	for (size_t i = 0; i < options->deletions.count; i++) {
		const char *text = options->deletions.items[i];
		const struct name_filter *filter;
		size_t matched = 0, spared = 0;

		require_syntax(name_filter_parse(text, &targets->arena, &filter));

		site_list sites = read_sites(targets, root);

		for (size_t j = 0; j < sites.count; j++) {
			const struct live_site *site = &sites.items[j];

			if (!name_filter_accepts(filter, event_matches, site) ||
			    !is_first_of_event(&sites, j))
				continue;
			spared += !may_delete(site, text);
			matched += may_delete(site, text);
			if (may_delete(site, text))
				delete_event(options, root, site, report);
		}
		if (spared && !options->is_quiet)
			remark("'%s': %zu in other groups than probe, probe_* and sdt_* %s left alone: name "
			       "the group to delete one",
			       text, spared, spared > 1 ? "are" : "is");
		/* To clear up, or to make room for a new event, is no mistake if there was nothing. */
		if (!matched && options->action == ACTION_DELETE && !strpbrk(text, "*?["))
			complain("'%s': no such event was deleted", text);
		vector_free(&sites);
	}
}

int delete_events(struct targets *targets)
{
	const char *root = require_tracefs(targets, !targets->options->is_dry_run);
	struct report report;

	report_start(&report, targets->options->is_json, "pprobe", "deleted");
	delete_matching(targets, root, &report);
	report_end(&report);
	return 0;
}

static struct probe_target *target_of(struct targets *targets, const struct live_site *site)
{
	if (site->path)
		return targets_try(targets,
				   (struct target_name){ .kind = PROBE_PROGRAM, .name = site->path });

	struct probe_target *target =
		targets_try(targets, (struct target_name){ .kind = site->module ? PROBE_MODULE : PROBE_KERNEL,
							   .name = site->module });
	struct dwarves_error *error = target ? live_check_build(target) : NULL;

	error_free(error);
	return error ? NULL : target;
}

static const char *point_of(struct targets *targets, const struct live_site *site)
{
	struct probe_target *target = target_of(targets, site);
	const char *point = target ? live_site_point(target, site) : NULL,
		   *ending = site->is_return ? "%return" : "";
	struct dwarves_error *error = target ? target_take_error(target) : NULL;

	if (error)
		remark("%s", error->message);
	if (error || !point)
		point = site->symbol ? path_format(&targets->arena, "%s%s%.0" PRIu64 "%s", site->symbol,
						   site->offset ? "+" : "", site->offset, ending)
				     : path_format(&targets->arena, "%#" PRIx64 "%s", site->offset, ending);
	error_free(error);
	require_memory(point);
	return point;
}

static void print_listed(struct targets *targets, const site_list *sites, size_t first, struct out *out)
{
	const struct live_site *site = &sites->items[first];
	size_t count = 0;

	for (size_t i = first; i < sites->count; i++)
		count += is_same_event(site, &sites->items[i]);

	const char *point = point_of(targets, site);

	if (count > 1)
		point = path_format(&targets->arena, "%s and %zu more site%s", point, count - 1,
				    count > 2 ? "s" : "");
	require_memory(point);
	print_event_line(out, site->group, site->event, point, site->path ?: site->module,
			 site->argument_names);
}

static void print_listed_json(struct targets *targets, const site_list *sites, size_t first, struct out *out)
{
	const struct live_site *event = &sites->items[first];

	json_open_named(out, event->event);
	json_string(out, "group", event->group);
	json_boolean(out, "return", event->is_return);
	json_open_array(out, "sites");
	for (const struct live_site *site = event; site < sites->items + sites->count; site++) {
		if (!is_same_event(site, event))
			continue;
		json_open_object(out, NULL);
		json_string(out, "point", point_of(targets, site));
		json_string(out, "file", site->path ?: site->module);
		json_string(out, "definition", site->definition);
		json_close_object(out);
	}
	json_close_array(out);
	json_close_object(out);
}

int list_events(struct targets *targets)
{
	const struct options *options = targets->options;
	const struct name_filter *filter;
	struct report report;

	require_syntax(name_filter_parse(options->filter ?: "*", &targets->arena, &filter));

	site_list sites = read_sites(targets, require_tracefs(targets, false));

	report_start(&report, options->is_json, "pprobe", "events");
	for (size_t i = 0; i < sites.count; i++) {
		if (!name_filter_accepts(filter, event_matches, &sites.items[i]) ||
		    !is_first_of_event(&sites, i))
			continue;
		report_item(&report);
		if (options->is_json)
			print_listed_json(targets, &sites, i, &report.out);
		else
			print_listed(targets, &sites, i, &report.out);
	}
	report_end(&report);
	vector_free(&sites);
	return 0;
}
