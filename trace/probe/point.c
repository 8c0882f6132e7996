#include "probe/point.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "probe/kernel_rules.h"
#include "probe/kernel_text.h"
#include "probe/source.h"

void point_stops_free(struct point_stops *found)
{
	subject_free(&found->subject);
	vector_free(&found->stops);
}

static const char *marker_title(struct probe_target *target, const struct sdt_marker *marker)
{
	return target_format(target, "%s:%s", marker->provider, marker->name);
}

static void marker_names(struct probe_target *target, const struct point_spec *point, text_list *names)
{
	marker_list markers = { 0 };

	sdt_markers(target, &markers);
	for (size_t i = 0; i < markers.count; i++) {
		const struct sdt_marker *marker = &markers.items[i];
		const char *title = marker_title(target, marker);
		bool is_new = fnmatch(point->source, marker->provider, 0) == 0 &&
			      fnmatch(point->function, marker->name, 0) == 0;

		for (size_t j = 0; is_new && j < names->count; j++)
			is_new = strcmp(names->items[j], title) != 0;
		target_has_memory(target, !is_new || vector_push(names, title));
	}
	vector_free(&markers);
}

void point_names(struct probe_target *target, const struct point_spec *point, text_list *names)
{
	if (point->kind == POINT_MARKER)
		marker_names(target, point, names);
	else if (point->is_glob)
		functions_matching(target, point->function, names);
	else
		target_has_memory(target, vector_push(names, point->function));
}

static void find_markers(struct probe_target *target, const char *title, struct point_stops *out)
{
	marker_list markers = { 0 };

	out->title = target_format(target, "%%%s", title);
	sdt_markers(target, &markers);
	for (size_t i = 0; i < markers.count; i++) {
		const struct sdt_marker *marker = &markers.items[i];

		if (strcmp(marker_title(target, marker), title) != 0)
			continue;

		struct stop stop = stop_at_address(target, marker->address);

		out->subject.name = marker->name;
		out->group = target_format(target, "sdt_%s", marker->provider);
		stop.kind = STOP_MARKER;
		stop.obstacle = stop.doubt = NULL;
		stop.marker_arguments = marker->arguments;
		stop.semaphore = marker->semaphore;
		stops_add(target, &out->stops, stop);
	}
	vector_free(&markers);
}

static void add_offset(struct probe_target *target, const char *symbol, uint64_t start, uint64_t size,
		       uint64_t offset, struct point_stops *out)
{
	/* The running kernel checks for itself that an instruction starts there. */
	if (!target->info.file)
		stops_add(target, &out->stops,
			  (struct stop){ .kind = STOP_INSTRUCTION,
					 .address = start ? start + offset : 0,
					 .symbol = symbol,
					 .symbol_offset = offset });
	else if (offset < size)
		stops_add(target, &out->stops, stop_at_address(target, start + offset));
	else
		out->refusal = target_format(target, "%s has only %" PRIu64 " bytes", symbol, size);
}

/* An offset means something in one piece of code only. */
static void find_offset(struct probe_target *target, uint64_t offset, struct point_stops *out)
{
	const struct subject *subject = &out->subject;
	const struct dwarves_copy *chosen = NULL;
	size_t copies = 0, exact = 0;

	for (size_t i = 0; i < subject->instances.count; i++) {
		const struct dwarves_copy *copy = subject->instances.items[i]->copy;
		bool is_exact = !(copy->flags & (DWARVES_COPY_CLONE | DWARVES_COPY_PART));

		chosen = is_exact || !chosen ? copy : chosen;
		exact += is_exact;
		copies++;
	}

	struct symbols named = target_symbols(target, subject->name);

	if (named.count == 1 && symbol_is_code(named.items[0]))
		add_offset(target, subject->name, named.items[0]->address, named.items[0]->size, offset, out);
	else if ((exact ?: copies) + subject->symbols.count > 1)
		out->refusal = target_format(
			target,
			"%s has several copies, which differ: name one by its symbol or its source file",
			subject->name);
	else if (chosen)
		add_offset(target, subject->name, chosen->place->address, chosen->place->size, offset, out);
	else
		add_offset(target, subject->symbols.items[0]->name, subject->symbols.items[0]->address,
			   subject->symbols.items[0]->size, offset, out);
}

/* NULL when out of memory. */
static const char *without_blanks(struct probe_target *target, const char *text)
{
	char *copy = target_alloc(target, strlen(text) + 1, 1);

	for (char *to = copy; copy && *text; text++)
		if (!strchr(" \t\r", *text))
			*to++ = *text;
	return copy;
}

static void add_matching_lines(struct probe_target *target, const char *pattern,
			       const struct subject *subject, struct point_stops *out)
{
	const struct dwarves_position *position = function_position(subject->instances.items[0]->function);
	struct source_text source =
		position ? source_read(target, position->file) : (struct source_text){ 0 };
	line_list lines = { 0 };

	if (position && !source.path)
		out->refusal = target_format(target, "the source file %s was not found", position->file);
	if (source.path)
		subject_lines(target, subject, &lines);
	for (size_t i = 0; position && i < lines.count; i++) {
		uint64_t line = lines.items[i] + (subject->file ? 0 : position->line);
		const char *text =
			line <= source.count ? without_blanks(target, source.lines[line - 1]) : NULL;

		if (text && fnmatch(pattern, text, 0) == 0)
			subject_line(target, subject, lines.items[i], &out->stops);
	}
	vector_free(&lines);
}

static void find_pattern(struct probe_target *target, const struct point_spec *point, struct point_stops *out)
{
	const char *pattern = without_blanks(target, point->pattern);
	struct subject part;

	for (size_t next = 0; pattern && subject_next_function(target, &out->subject, &next, &part);
	     subject_free(&part))
		add_matching_lines(target, pattern, &part, out);
	if (out->stops.count)
		out->refusal = NULL;
	else if (!out->refusal)
		out->refusal = "no line that can be probed matches the pattern";
}

static const char *title_of(struct probe_target *target, const struct point_spec *point, const char *name)
{
	if (!point->is_glob)
		return point->text;
	return target_format(target, "%s%s", name,
			     point->kind == POINT_LINE ? strrchr(point->text, ':')
						       : point->text + strcspn(point->text, "@+%;"));
}

void point_find(struct probe_target *target, const struct point_spec *point, const char *name,
		bool with_inlined, struct point_stops *out)
{
	*out = (struct point_stops){ .title = title_of(target, point, name) };
	if (point->kind == POINT_MARKER) {
		find_markers(target, name, out);
		return;
	}
	if (point->kind == POINT_ADDRESS) {
		const struct dwarves_file_symbol *symbol = target_symbol_at(target, point->number);

		out->subject.name = symbol ? symbol->name : point->text;
		out->refusal =
			target->info.file ? NULL : "an address needs an ELF file to be checked against";
		if (!out->refusal)
			stops_add(target, &out->stops, stop_at_address(target, point->number));
		return;
	}
	if (name)
		out->refusal = subject_of_function(
			target, point, name, with_inlined && point->kind != POINT_OFFSET, &out->subject);
	else
		out->refusal = subject_of_lines(
			target, point->source, point->kind == POINT_LINE ? point->number : 1,
			point->kind == POINT_LINE ? point->number : UINT64_MAX, with_inlined, &out->subject);
	if (out->refusal)
		return;
	if (point->kind == POINT_ENTRY || point->kind == POINT_RETURN)
		subject_entries(target, &out->subject, point->kind == POINT_ENTRY ? STOP_ENTRY : STOP_RETURN,
				&out->stops);
	else if (point->kind == POINT_OFFSET)
		find_offset(target, point->number, out);
	else if (!out->subject.instances.count)
		out->refusal = target_format(target, "lines need DWARF: %s",
					     target->no_dwarf ?: "none describes that function");
	else if (point->kind == POINT_LINE)
		subject_line(target, &out->subject, point->number, &out->stops);
	else
		find_pattern(target, point, out);
}

static const char *instruction_objection(struct probe_target *target, uint64_t address)
{
	struct instruction instruction;
	struct span code = { 0 };

	code.data = dwarves_file_bytes(target->info.file, address, &code.size);
	if (!code.data || !target->machine->decode || !target->machine->decode(code, address, &instruction))
		return NULL;
	return (target->info.kind == PROBE_PROGRAM ? instruction.bars_uprobe : instruction.bars_kprobe)
		       ? "an instruction that the kernel cannot step over"
		       : NULL;
}

const char *stop_objection(struct probe_target *target, const struct stop *stop)
{
	if (!target->info.file)
		return kernel_symbol_objection(stop->symbol);
	if (target->info.kind != PROBE_PROGRAM)
		return kernel_text_objection(target, stop->address)
			       ?: instruction_objection(target, stop->address);
	if (stop->kind == STOP_RETURN &&
	    (target_section(target, ".go.buildinfo") || target_section(target, ".gopclntab")))
		return "a program in Go, which a probe on a return would crash as it moves its stacks";
	return instruction_objection(target, stop->address);
}

const char *point_at_line(struct probe_target *target, const struct point_spec *point,
			  const struct subject *subject, uint64_t line)
{
	if (subject->file)
		return target_format(target, "%s:%" PRIu64, subject->file, line);

	const char *parameters = point->parameters ? target_format(target, "(%s)", point->parameters) : "";
	const char *function = target_format(target, "%s%s%s%s", subject->name, parameters,
					     point->source ? "@" : "", point->source ?: "");

	return line ? target_format(target, "%s:%" PRIu64, function, line) : function;
}
