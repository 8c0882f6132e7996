#include "pfunct/body.h"

#include <inttypes.h>
#include <limits.h>

#include "entities.h"

enum {
	COMMENT_COLUMN = 56
};

/* A walk over the locals of a copy, which can pass over what a block or an inlined call holds. */
struct walk {
	const struct dwarves_copy *copy;
	size_t next;
	const struct dwarves_local *local;
};

static bool walk_next(struct walk *walk)
{
	walk->local = walk->copy ? dwarves_copy_local(walk->copy, walk->next++) : NULL;
	return walk->local;
}

static void walk_skip_inside(struct walk *walk)
{
	const struct dwarves_local *inner;

	while ((inner = dwarves_copy_local(walk->copy, walk->next)) && inner->depth > walk->local->depth)
		walk->next++;
}

/* Step to the next local of the function itself. */
static bool walk_next_own(struct walk *walk)
{
	if (walk->local && walk->local->kind == DWARVES_LOCAL_INLINED_CALL)
		walk_skip_inside(walk);
	return walk_next(walk);
}

/* Step to the next parameter, variable or inlined call that is in scope at @address. */
static bool walk_next_at(struct walk *walk, uint64_t address)
{
	while (walk_next(walk)) {
		if (!dwarves_local_location(walk->local, address))
			walk_skip_inside(walk);
		else if (walk->local->kind != DWARVES_LOCAL_BLOCK)
			return true;
	}
	return false;
}

/* The copy that stands for the function: the largest. */
static const struct dwarves_copy *main_copy(const struct dwarves_function *function)
{
	const struct dwarves_copy *chosen = dwarves_function_copy(function, 0), *copy;

	for (size_t i = 1; (copy = dwarves_function_copy(function, i)); i++)
		if (!(copy->flags & DWARVES_COPY_COLD) && copy->place->size > chosen->place->size)
			chosen = copy;
	return chosen;
}

struct tally body_tally(const struct dwarves_function *function)
{
	const struct dwarves_copy *chosen = main_copy(function), *copy;
	struct tally tally = { 0 };

	for (size_t i = 0; (copy = dwarves_function_copy(function, i)); i++) {
		for (struct walk walk = { copy };
		     !(copy->flags & DWARVES_COPY_COLD) && walk_next_own(&walk);) {
			bool is_call = walk.local->kind == DWARVES_LOCAL_INLINED_CALL;

			tally.variables += copy == chosen && walk.local->kind == DWARVES_LOCAL_VARIABLE;
			tally.labels += copy == chosen && walk.local->kind == DWARVES_LOCAL_LABEL;
			tally.inlined_calls += is_call;
			tally.inlined_bytes += is_call ? walk.local->code_size : 0;
		}
	}
	return tally;
}

static bool is_outlined(const struct dwarves_local *local, bool with_inlined_calls)
{
	return local->kind == DWARVES_LOCAL_INLINED_CALL
		       ? with_inlined_calls
		       : local->kind != DWARVES_LOCAL_PARAMETER && local->kind != DWARVES_LOCAL_BLOCK;
}

/* Indent, write what @local is, and move on to the column for remarks. */
static void out_local(struct out *out, const struct dwarves_local *local, const char *end)
{
	out_char(out, '\t');

	uint64_t start = out_position(out);

	out_repeat(out, ' ', (size_t)2 * local->depth);
	if (local->type) {
		char *text = declaration_line(local->type, local->name);

		out_text(out, text);
		free(text);
	} else {
		out_name(out, local->name ? local->name : "<unnamed>");
		out_text(out, local->kind == DWARVES_LOCAL_LABEL ? "" : "()");
	}
	out_text(out, end);
	out_repeat(out, ' ', COMMENT_COLUMN - min_u64(out_position(out) - start, COMMENT_COLUMN - 1));
}

void text_body(struct out *out, const struct dwarves_function *function, bool with_inlined_calls)
{
	struct tally tally = body_tally(function);

	out_text(out, "{\n");
	for (struct walk walk = { main_copy(function) }; walk_next_own(&walk);) {
		if (!is_outlined(walk.local, with_inlined_calls))
			continue;
		out_local(out, walk.local, walk.local->kind == DWARVES_LOCAL_LABEL ? ":" : ";");
		out_format(out, "// %5" PRIu64, walk.local->line);
		if (walk.local->kind == DWARVES_LOCAL_INLINED_CALL)
			out_format(out, ", size=%" PRIu64, walk.local->code_size);
		out_char(out, '\n');
	}
	out_format(out, "}/* size: %" PRIu64, function->code_size);
	if (tally.variables)
		out_format(out, ", variables: %" PRIu64, tally.variables);
	if (tally.labels)
		out_format(out, ", goto labels: %" PRIu64, tally.labels);
	if (tally.inlined_calls)
		out_format(out, ", inline expansions: %" PRIu64 " (%" PRIu64 " bytes)", tally.inlined_calls,
			   tally.inlined_bytes);
	out_text(out, " */\n");
}

static void json_open_local(struct out *out, const struct dwarves_local *local)
{
	static const char *const kinds[] = { "parameter", "variable", "label", "block", "inlined_call" };
	char *type = local->type ? declaration_line(local->type, NULL) : NULL;

	json_open_named(out, local->name);
	json_string(out, "kind", kinds[local->kind]);
	json_number(out, "depth", local->depth);
	json_number_or_null(out, "line", local->line, local->line);
	if (type)
		json_string(out, "type", type);
	if (local->kind == DWARVES_LOCAL_INLINED_CALL)
		json_number(out, "size", local->code_size);
	free(type);
}

void json_body(struct out *out, const struct dwarves_function *function, bool with_inlined_calls)
{
	json_open_array(out, "locals");
	for (struct walk walk = { main_copy(function) }; walk_next_own(&walk);) {
		if (!is_outlined(walk.local, with_inlined_calls))
			continue;
		json_open_local(out, walk.local);
		json_close_object(out);
	}
	json_close_array(out);
}

static void out_register(struct out *out, const struct dwarves_location *location)
{
	if (location->register_name)
		out_text(out, location->register_name);
	else
		out_format(out, "#%u", location->register_number);
}

static const struct location_kind {
	const char *key, *words;
	bool has_register;
	enum {
		NO_VALUE,
		OFFSET,
		ADDRESS,
		NUMBER
	} value;
} location_kinds[] = {
	[DWARVES_OPTIMIZED_OUT] = { "optimized_out", "optimized out" },
	[DWARVES_IN_REGISTER] = { "register", "register ", true },
	[DWARVES_AT_REGISTER] = { "memory", "memory at ", true, OFFSET },
	[DWARVES_ON_STACK] = { "stack", "stack at cfa", false, OFFSET },
	[DWARVES_AT_ADDRESS] = { "address", "address ", false, ADDRESS },
	[DWARVES_AT_THREAD_OFFSET] = { "thread_local", "thread-local at ", false, ADDRESS },
	[DWARVES_CONSTANT] = { "constant", "constant ", false, NUMBER },
	[DWARVES_ENTRY_VALUE] = { "entry_value", "entry value of ", true },
	[DWARVES_COMPUTED] = { "computed", "computed" },
	[DWARVES_IN_PIECES] = { "pieces", "pieces: " },
};

/* The addresses of an unlinked file are made up. */
static bool has_value(const struct dwarves_copy *copy, const struct dwarves_location *location)
{
	unsigned value = location_kinds[location->kind].value;

	return value != NO_VALUE && (value != ADDRESS || !(copy->place->flags & DWARVES_PLACE_UNLINKED));
}

static void out_location(struct out *out, const struct dwarves_copy *copy,
			 const struct dwarves_location *location)
{
	const struct location_kind *kind = &location_kinds[location->kind];

	out_text(out, kind->words);
	if (kind->has_register)
		out_register(out, location);
	if (kind->value == ADDRESS && !has_value(copy, location))
		out_text(out, "(set when linked)");
	else if (kind->value == ADDRESS ||
		 (kind->value == NUMBER && (location->value > INT_MAX || location->value < INT_MIN)))
		out_format(out, "0x%" PRIx64, (uint64_t)location->value);
	else if (kind->value != NO_VALUE)
		out_format(out, kind->value == OFFSET ? "%+" PRId64 : "%" PRId64, location->value);
	for (const struct dwarves_location *piece = location->kind == DWARVES_IN_PIECES ? location->next_piece
											: NULL;
	     piece; piece = piece->next_piece) {
		out_location(out, copy, piece);
		out_text(out, " (");
		out_count(out, piece->piece_bits % 8 ? piece->piece_bits : piece->piece_bits / 8,
			  piece->piece_bits % 8 ? "bit" : "byte");
		out_text(out, piece->next_piece ? "), " : ")");
	}
}

static void json_location(struct out *out, const char *key, const struct dwarves_copy *copy,
			  const struct dwarves_location *location)
{
	const struct location_kind *kind = &location_kinds[location->kind];

	json_open_object(out, key);
	json_string(out, "kind", kind->key);
	if (kind->has_register) {
		json_string(out, "register", location->register_name);
		json_number(out, "register_number", location->register_number);
	}
	if (kind->value == ADDRESS)
		json_number_or_null(out, "address", location->value, has_value(copy, location));
	else if (kind->value != NO_VALUE)
		json_signed(out, kind->value == OFFSET ? "offset" : "value", location->value);
	if (location->piece_bits)
		json_number(out, "bit_size", location->piece_bits);
	if (location->kind == DWARVES_IN_PIECES && location->next_piece) {
		json_open_array(out, "pieces");
		for (const struct dwarves_location *piece = location->next_piece; piece;
		     piece = piece->next_piece)
			json_location(out, NULL, copy, piece);
		json_close_array(out);
	}
	json_close_object(out);
}

void text_locations(struct out *out, const struct dwarves_copy *copy, uint64_t address)
{
	for (struct walk walk = { copy }; walk_next_at(&walk, address);) {
		out_local(out, walk.local, "");
		if (walk.local->kind == DWARVES_LOCAL_INLINED_CALL)
			out_format(out, "inlined at line %" PRIu64, walk.local->line);
		else
			out_location(out, copy, dwarves_local_location(walk.local, address));
		out_char(out, '\n');
	}
}

void json_locations(struct out *out, const struct dwarves_copy *copy, uint64_t address)
{
	json_open_array(out, "locals");
	for (struct walk walk = { copy }; walk_next_at(&walk, address);) {
		json_open_local(out, walk.local);
		if (walk.local->kind != DWARVES_LOCAL_INLINED_CALL)
			json_location(out, "location", copy, dwarves_local_location(walk.local, address));
		json_close_object(out);
	}
	json_close_array(out);
}
