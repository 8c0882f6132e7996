/* -L, -V and -F. */
#include <inttypes.h>

#include "command.h"
#include "pprobe/actions.h"
#include "probe/filter.h"
#include "probe/source.h"
#include "probe/variables.h"
#include "report.h"

/* A source line keeps its tabs. */
static void print_source_line(struct out *out, const char *text, struct arena *arena)
{
	for (size_t length; *text; text += length) {
		length = strcspn(text, "\t");

		const char *run = path_format(arena, "%.*s", (int)length, text);

		require_memory(run);
		out_printable(out, run);
		for (; text[length] == '\t'; length++)
			out_char(out, '\t');
	}
}

static void print_listing(struct out *out, const struct listing *listing, struct arena *arena)
{
	out_char(out, '<');
	if (listing->function) {
		out_printable(out, listing->function);
		out_char(out, '@');
	}
	out_printable(out, listing->source.path ?: listing->recorded_path);
	out_format(out, ":%" PRIu64 ">\n", listing->first);
	for (const struct listed_line *line = listing->lines; line < listing->lines + listing->line_count;
	     line++) {
		if (line->can_be_probed)
			out_format(out, "%7" PRIu64 "  ", line->number);
		else
			out_repeat(out, ' ', 9);
		print_source_line(out, line->text ?: "", arena);
		out_char(out, '\n');
	}
}

static void print_listing_json(struct out *out, const struct listing *listing)
{
	json_open_object(out, NULL);
	json_string(out, "function", listing->function);
	json_string(out, "file", listing->recorded_path);
	json_string(out, "source", listing->source.path);
	json_open_array(out, "lines");
	for (const struct listed_line *line = listing->lines; line < listing->lines + listing->line_count;
	     line++) {
		json_open_object(out, NULL);
		json_number(out, "number", line->number);
		json_number(out, "file_line", listing->origin + line->number);
		json_boolean(out, "probeable", line->can_be_probed);
		json_string(out, "text", line->text);
		json_close_object(out);
	}
	json_close_array(out);
	json_close_object(out);
}

int show_lines(struct targets *targets)
{
	const struct options *options = targets->options;
	listing_list listings = { 0 };
	struct report report;

	for (size_t i = 0; i < options->requests.count; i++) {
		const struct request *request = &options->requests.items[i];
		struct lines_spec spec;

		require_syntax(lines_spec_parse(request->text, &targets->arena, &spec));
		succeeded(probe_list_lines(targets_require(targets, request->target), &spec,
					   !options->skips_inlined, &listings));
	}
	for (size_t i = 0; i < listings.count; i++) {
		const struct listing *listing = &listings.items[i];

		if (!listing->source.path)
			complain("%s was not found, so only the numbers of the lines are shown: name the top "
				 "of the sources with -s",
				 listing->recorded_path);
		else if (listing->source.is_newer)
			remark("%s is newer than what was built from it, so its lines may have moved",
			       listing->source.path);
	}
	report_start(&report, options->is_json, "pprobe", "lines");
	for (size_t i = 0; i < listings.count; i++) {
		report_item(&report);
		if (options->is_json)
			print_listing_json(&report.out, &listings.items[i]);
		else
			print_listing(&report.out, &listings.items[i], &targets->arena);
	}
	report_end(&report);
	vector_free(&listings);
	return 0;
}

struct variable_printer {
	const struct options *options;
	struct probe_target *target;
	const struct name_filter *filter;
	struct report report;
	struct out others[UNAVAILABLE +
			  1]; /* the names of those that the text leaves out, each between blanks */
};

static void print_type(struct out *out, const char *type, struct probe_target *target)
{
	const char *star = strstr(type, " *");

	out_printable(out, star ? target_format(target, "%.*s%s", (int)(star - type), type, star + 1) : type);
}

static void print_variable(struct variable_printer *printer, const char *holder,
			   const struct listed_variable *variable)
{
	struct out *out = &printer->report.out;

	out_text(out, "\t\t");
	if (printer->options->with_ranges)
		out_text(out, variable->is_global		    ? "[EXT]\t"
			      : variable->availability == AVAILABLE ? "[VAL]\t"
								    : "[INV]\t");
	print_type(out, variable->type, printer->target);
	out_char(out, '\t');
	out_printable(out, variable->name);
	if (printer->options->with_ranges && variable->range_count) {
		out_text(out, "\t@<");
		out_printable(out, holder);
		for (size_t i = 0; i < variable->range_count; i++)
			out_format(out, "%s%" PRIu64 "-%" PRIu64, i ? "," : "+[", variable->ranges[i].start,
				   variable->ranges[i].end);
		out_text(out, "]>");
	}
	out_char(out, '\n');
}

static void print_site(struct variable_printer *printer, const char *holder,
		       const struct site_variables *site)
{
	struct out *out = &printer->report.out;
	size_t shown = 0;

	out_text(out, "\t@<");
	out_printable(out, holder);
	out_format(out, "+%" PRIu64 ">\n", site->offset);
	for (const struct listed_variable *variable = site->variables;
	     variable < site->variables + site->count; variable++) {
		struct out *others = &printer->others[variable->availability];

		if (!name_filter_accepts(printer->filter, NULL, variable->name))
			continue;
		if (variable->availability == AVAILABLE || printer->options->with_ranges) {
			print_variable(printer, holder, variable);
			shown++;
		}
		if (variable->availability != AVAILABLE &&
		    !strstr(require_text(others), target_format(printer->target, " %s ", variable->name)))
			out_format(others, "%s%s ", others->length ? "" : " ", variable->name);
	}
	if (!shown)
		out_text(out, "\t\t(No matched variables)\n");
}

static void print_site_json(struct variable_printer *printer, const char *point, const char *holder,
			    const struct site_variables *site)
{
	static const char *const ways[] = {
		[AVAILABLE] = "tracefs", [AVAILABLE_TO_BPF] = "watch", [UNAVAILABLE] = NULL
	};
	struct out *out = &printer->report.out;

	json_open_object(out, NULL);
	json_string(out, "point", point);
	json_string(out, "function", holder);
	json_number(out, "offset", site->offset);
	json_open_array(out, "variables");
	for (const struct listed_variable *variable = site->variables;
	     variable < site->variables + site->count; variable++) {
		if (!name_filter_accepts(printer->filter, NULL, variable->name))
			continue;
		json_open_named(out, variable->name);
		json_string(out, "type", variable->type);
		json_boolean(out, "global", variable->is_global);
		json_string(out, "fetched_by", ways[variable->availability]);
		json_string(out, "reason", variable->reason);
		json_open_array(out, "ranges");
		for (size_t i = 0; i < variable->range_count; i++) {
			json_open_array(out, NULL);
			json_number(out, NULL, variable->ranges[i].start);
			json_number(out, NULL, variable->ranges[i].end);
			json_close_array(out);
		}
		json_close_array(out);
		json_close_object(out);
	}
	json_close_array(out);
	json_close_object(out);
}

static void print_variables(struct variable_printer *printer, const char *point,
			    const struct variable_listing *listing)
{
	static const char *const remarks[] = {
		[AVAILABLE_TO_BPF] = "only --watch can fetch", [UNAVAILABLE] = "in scope, but without a value"
	};

	if (!printer->options->is_json) {
		out_text(&printer->report.out, "Available variables at ");
		out_printable(&printer->report.out, point);
		out_char(&printer->report.out, '\n');
	}
	for (const struct site_variables *site = listing->sites.items;
	     site < listing->sites.items + listing->sites.count; site++) {
		const char *holder = printer->options->keeps_mangling
					     ? site->holder
					     : symbol_title(printer->target, site->holder, false);

		report_item(&printer->report);
		if (printer->options->is_json)
			print_site_json(printer, point, holder, site);
		else
			print_site(printer, holder, site);
	}
	report_flush(&printer->report);
	for (int i = AVAILABLE_TO_BPF; i <= UNAVAILABLE; i++) {
		struct out *names = &printer->others[i];

		if (names->length)
			remark("%s: %s%s:%.*s", point, remarks[i],
			       listing->sites.count > 1 ? " at some sites" : "", (int)names->length - 1,
			       require_text(names));
		out_discard(names);
		*names = (struct out){ 0 };
	}
	if (listing->unprobeable)
		remark("%s: %zu of %zu sites cannot be probed, and are not shown", point,
		       listing->unprobeable, listing->unprobeable + listing->sites.count);
	exit_on(target_take_error(printer->target));
}

int show_variables(struct targets *targets)
{
	const struct options *options = targets->options;
	const struct variable_opts opts = { .skips_inlined = options->skips_inlined,
					    .with_globals = options->with_globals };
	struct variable_printer printer = { .options = options };

	require_syntax(name_filter_parse(options->filter ?: "!__k???tab_* & !__crc_*", &targets->arena,
					 &printer.filter));
	report_start(&printer.report, options->is_json, "pprobe", "variables");
	for (size_t i = 0; i < options->requests.count; i++) {
		const struct request *request = &options->requests.items[i];
		struct variable_listing listing = { 0 };
		struct probe_spec spec;

		require_syntax(probe_spec_parse(request->text, &targets->arena, &spec));
		if (spec.argument_count)
			require_syntax(
				error_new("'%s': --vars takes a point without arguments", request->text));
		printer.target = targets_require(targets, request->target);
		if (succeeded(probe_list_variables(printer.target, &spec.point, &opts, &listing)))
			print_variables(&printer, spec.point.text, &listing);
		vector_free(&listing.sites);
	}
	report_end(&printer.report);
	return 0;
}

static void add_if_accepted(text_list *names, const struct name_filter *filter, const char *name)
{
	require_memory(!name || !name_filter_accepts(filter, NULL, name) || vector_push(names, name));
}

static void find_functions(struct probe_target *target, const struct options *options,
			   const struct name_filter *filter, text_list *names)
{
	struct symbols symbols = target_symbols(target, NULL);
	const struct dwarves_function *function;
	marker_list markers = { 0 };

	for (size_t i = 0; i < symbols.count; i++)
		if (symbol_is_code(symbols.items[i]))
			add_if_accepted(names, filter,
					options->keeps_mangling
						? symbols.items[i]->name
						: symbol_title(target, symbols.items[i]->name, false));
	for (size_t i = 0; !target_has_symbols(target) && (function = dwarves_model_function(target->btf, i));
	     i++)
		add_if_accepted(names, filter, function->entity->name);
	if (options->filter && strchr(options->filter, '%'))
		sdt_markers(target, &markers);
	for (size_t i = 0; i < markers.count; i++)
		add_if_accepted(
			names, filter,
			target_format(target, "%%%s:%s", markers.items[i].provider, markers.items[i].name));
	vector_free(&markers);
	exit_on(target_take_error(target));
}

int show_functions(struct targets *targets)
{
	const struct options *options = targets->options;
	const struct name_filter *filter;
	text_list names = { 0 };
	struct report report;

	require_syntax(name_filter_parse(options->filter ?: (options->keeps_mangling ? "!_* | _Z*" : "!_*"),
					 &targets->arena, &filter));
	find_functions(targets_require(targets, options->target), options, filter, &names);
	text_list_sort(&names);
	report_start(&report, options->is_json, "pprobe", "functions");
	for (size_t i = 0; i < names.count; i++) {
		if (options->is_json) {
			report_item(&report);
			json_open_named(&report.out, names.items[i]);
			json_close_object(&report.out);
		} else {
			out_printable(&report.out, names.items[i]);
			out_char(&report.out, '\n');
		}
	}
	report_end(&report);
	vector_free(&names);
	return 0;
}
