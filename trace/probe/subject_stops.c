#include <inttypes.h>

#include "probe/subject.h"

/* Whether an earlier instance has the same body and function. Markers are searched once for them all. */
static bool follows_namesake(const struct subject *subject, size_t index)
{
	const struct dwarves_scope *instance = subject->instances.items[index];

	while (index-- && subject->instances.items[index]->copy == instance->copy)
		if (subject->instances.items[index]->function == instance->function)
			return true;
	return false;
}

static const struct dwarves_function *find_prototype(const struct probe_target *target, const char *name)
{
	const struct dwarves_function *function = NULL;

	for (size_t i = 0; target->btf && (function = dwarves_model_function(target->btf, i)); i++)
		if (strcmp(function->entity->name ?: "", name) == 0)
			break;
	return function;
}

static const char *doubt_entry(const struct flow *flow)
{
	return flow && flow_degree(&flow->predecessors, flow->entry)
		       ? "the function jumps back to its first instruction, so that a loop may count as calls"
		       : NULL;
}

static struct stop copy_entry(struct body *body, enum stop_kind kind)
{
	const struct dwarves_scope *root = body->root;
	const struct dwarves_position *position = function_position(root->function);
	struct stop stop = { .kind = kind,
			     .address = root->entry_address,
			     .line = position ? position->line : 0,
			     .body = body,
			     .instance = root };

	/* A kernel's function starts with ftrace's call, which no loop leads back to. */
	if (body->target->info.kind == PROBE_PROGRAM)
		stop.doubt = doubt_entry(body_flow(body));
	return stop;
}

static void add_inlined_entries(const struct subject *subject, size_t index, struct body *body,
				stop_list *stops)
{
	const struct dwarves_scope *instance = subject->instances.items[index];
	bool is_first = true;

	for (size_t i = index; is_first && i-- && subject->instances.items[i]->copy == instance->copy;)
		is_first = !subject->instances.items[i]->parent ||
			   subject->instances.items[i]->function != instance->function;
	if (!has_entry_markers(body)) {
		if (!instance->is_continuation)
			arrivals_in_instance(body, instance, stops);
	} else if (is_first) {
		marked_entries(body, instance->function, stops);
	}
}

void subject_entries(struct probe_target *target, const struct subject *subject, enum stop_kind kind,
		     stop_list *stops)
{
	for (size_t i = 0; i < subject->instances.count; i++) {
		const struct dwarves_scope *instance = subject->instances.items[i];
		struct body *body = body_of(target, instance);

		if (!body)
			return;
		if (instance->parent && kind == STOP_ENTRY)
			add_inlined_entries(subject, i, body, stops);
		else if (instance->parent && !instance->is_continuation)
			stops_add(target, stops,
				  (struct stop){ .kind = kind,
						 .address = instance->entry_address,
						 .body = body,
						 .instance = instance,
						 .obstacle = "an inlined call has no return to catch" });
		/* A call has been counted where it began, before it went on in another part. */
		else if (!instance->parent &&
			 (!(instance->copy->flags & (DWARVES_COPY_PART | DWARVES_COPY_COLD)) ||
			  strcmp(instance->copy->symbol ?: "", subject->name) == 0))
			stops_add(target, stops, copy_entry(body, kind));
	}
	for (size_t i = 0; i < subject->symbols.count; i++) {
		const struct dwarves_file_symbol *symbol = subject->symbols.items[i];
		struct stop stop = { .kind = kind, .address = symbol->address, .symbol = symbol->name };

		if (strstr(symbol->name, ".cold"))
			stop.kind = STOP_INSTRUCTION;
		if (strstr(symbol->name, ".cold") && kind == STOP_RETURN)
			stop.obstacle = "a cold fragment is jumped to, and not called";
		/* BTF has one prototype for a name, and it is not that of a clone. */
		if (target_symbols(target, symbol->name).count <= 1)
			stop.prototype = find_prototype(target, symbol->name);
		stops_add(target, stops, stop);
	}
}

/* The line that opens a function stands for its entry, which has rules of its own. */
static bool opens_function(const struct stop *stop)
{
	const struct body *body = stop->body;
	size_t first = body_row_from(body, body->first_described);

	return stop->instance == body->root && stop->address <= body->first_described &&
	       stop->address >= body->root->entry_address && first < body->row_count &&
	       body->rows[first]->line == stop->line;
}

static void settle_entries(stop_list *stops, size_t first)
{
	size_t kept = first;

	for (size_t i = first; i < stops->count; i++) {
		struct stop stop = stops->items[i];

		if (opens_function(&stop) && (stop.instance->copy->flags & DWARVES_COPY_PART))
			continue;
		stops->items[kept++] = opens_function(&stop) ? copy_entry(stop.body, STOP_ENTRY) : stop;
	}
	stops->count = kept;
}

bool stop_opens_lambda(const struct stop *stop)
{
	const struct dwarves_function *function = stop->instance ? stop->instance->function : NULL;
	const struct dwarves_position *position = function_position(function);

	if (!function || !position || position->line != stop->line ||
	    strncmp(function->entity->name ?: "", "operator()", 10) != 0)
		return false;

	/* Its class has no name: g++ mangles it as "Ul...E_", and clang as that or as "$_0". */
	const char *symbol = function->entity->linkage_name;

	return !symbol || strstr(symbol, "Ul") || strstr(symbol, "$_");
}

/* A line on which a lambda starts has the code that makes it too. Hits of both would be mixed up. */
static void prefer_lambdas(stop_list *stops, size_t first)
{
	size_t kept = first;

	for (size_t i = first; i < stops->count; i++)
		if (stop_opens_lambda(&stops->items[i]))
			stops->items[kept++] = stops->items[i];
	if (kept > first)
		stops->count = kept;
}

void subject_line(struct probe_target *target, const struct subject *subject, uint64_t line, stop_list *stops)
{
	const struct dwarves_position *opening =
		subject->instances.count ? function_position(subject->instances.items[0]->function) : NULL;
	size_t first = stops->count;

	for (size_t i = 0; opening && i < subject->instances.count; i++)
		if (function_position(subject->instances.items[i]->function) &&
		    subject->instances.items[i]->function->entity->position.line != opening->line)
			opening = NULL;
	if (subject->file ? opening && opening->line == line && same_source(opening->file, subject->file)
			  : !line) {
		subject_entries(target, subject, STOP_ENTRY, stops);
		return;
	}
	for (size_t i = 0; i < subject->instances.count; i++) {
		const struct dwarves_scope *instance = subject->instances.items[i];
		const struct dwarves_position *position = function_position(instance->function);
		struct body *body = position ? body_of(target, instance) : NULL;

		if (!body)
			continue;

		const char *file = subject->file ?: position->file;
		uint64_t absolute = subject->file ? line : position->line + line;

		if (!body_marks_lines(body, instance->function))
			arrivals_at_line(body, instance, file, absolute, stops);
		else if (!follows_namesake(subject, i))
			marked_lines(body, instance->function, file, absolute, stops);
	}
	settle_entries(stops, first);
	prefer_lambdas(stops, first);
}

static void add_line(struct probe_target *target, const struct subject *subject,
		     const struct dwarves_position *position, const char *file, uint64_t line,
		     line_list *lines)
{
	if (!line || !same_source(file, subject->file ?: position->file) ||
	    (!subject->file && line < position->line))
		return;
	line -= subject->file ? 0 : position->line;
	target_has_memory(target, (lines->count && lines->items[lines->count - 1] == line) ||
					  vector_push(lines, line));
}

static void add_lines_of(const struct subject *subject, const struct body *body,
			 const struct dwarves_function *function, line_list *lines)
{
	const struct dwarves_position *position = function_position(function);
	bool has_markers = body_marks_lines(body, function);

	add_line(body->target, subject, position, position->file, position->line, lines);
	for (size_t i = 0; i < body->row_count; i++) {
		const struct dwarves_line *row = body->rows[i];

		if (!same_source(row->file, subject->file ?: position->file))
			continue;
		if (has_markers
			    ? row->is_statement && same_function_source(body_function_of(body, row), function)
			    : row->range.start < row->range.end &&
				      body_instance_at(body, row->range.start)->function == function)
			add_line(body->target, subject, position, row->file, row->line, lines);
	}
	for (size_t i = 1; !has_markers && i < body->instance_count; i++)
		if (body->instances[i]->range_count && body->instances[i]->parent->function == function)
			add_line(body->target, subject, position, body->instances[i]->call_file,
				 body->instances[i]->call_line, lines);
}

static int compare_lines(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void subject_lines(struct probe_target *target, const struct subject *subject, line_list *lines)
{
	size_t kept = 0;

	for (size_t i = 0; i < subject->instances.count; i++) {
		const struct dwarves_scope *instance = subject->instances.items[i];
		const struct body *body =
			function_position(instance->function) && !follows_namesake(subject, i)
				? body_of(target, instance)
				: NULL;

		if (body)
			add_lines_of(subject, body, instance->function, lines);
	}
	vector_sort(lines, compare_lines);
	for (size_t i = 0; i < lines->count; i++)
		if (!kept || lines->items[kept - 1] != lines->items[i])
			lines->items[kept++] = lines->items[i];
	lines->count = kept;
}

/* A probe inside an instruction would change what the program does. */
static bool starts_instruction(struct probe_target *target, const struct stop *stop)
{
	const struct dwarves_file_symbol *symbol = target_symbol_at(target, stop->address);
	const struct dwarves_line *row = stop->body ? body_row_at(stop->body, stop->address) : NULL;

	if (!symbol || (row && row->range.start == stop->address) || symbol->address == stop->address)
		return symbol || (row && row->range.start == stop->address);

	const struct dwarves_range range = { .start = symbol->address,
					     .end = symbol->address + symbol->size };
	const struct flow *flow = flow_build(target, &range, 1, range.start);

	return flow && flow_find(flow, stop->address) != FLOW_NONE;
}

struct stop stop_at_address(struct probe_target *target, uint64_t address)
{
	struct stop stop = { .kind = STOP_INSTRUCTION, .address = address };
	const struct dwarves_scope *scope = NULL;

	if (!target->no_dwarf)
		target_check(target, dwarves_file_scope_at(target->info.file, address, &scope));
	if (scope && (stop.body = body_of(target, scope))) {
		const struct dwarves_line *row = body_row_at(stop.body, address);

		if (address == stop.body->root->entry_address)
			return copy_entry(stop.body, STOP_ENTRY);
		stop.instance = scope_instance(scope);
		stop.line = row ? row->line : 0;
		stop.view = row && row->range.start == address ? row->view : 0;
	}
	if (!starts_instruction(target, &stop))
		stop.obstacle =
			target_format(target, "no instruction is known to start at %#" PRIx64, address);
	return stop;
}
