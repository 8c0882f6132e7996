#include "pahole/members.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "base/cxx_name.h"
#include "command.h"
#include "pahole/selection.h"

/* The '.' or '+' after the name of the type, or the end. */
static const char *end_of_type(const char *operand)
{
	return cxx_name_find(words_of(operand), ".+");
}

bool operand_is_question(const char *operand)
{
	const char *end = end_of_type(operand);

	if (end == operand || !*end || *cxx_name_find(words_of(operand), "/"))
		return false;
	return *end == '+' ? isdigit((unsigned char)end[1]) : end[1] && !isdigit((unsigned char)end[1]);
}

void questions_add(struct argp_state *state, question_list *questions, const char *operand)
{
	const char *end = end_of_type(operand);
	struct question question = { .operand = operand, .type_name = strndup(operand, end - operand) };

	if (*end == '+')
		question.offset = parse_number(state, "TYPE+OFFSET", end + 1, 0, UINT64_MAX);
	else
		question.path = end + 1;
	require_memory(question.type_name && vector_push(questions, question));
}

void questions_free(question_list *questions)
{
	for (size_t i = 0; i < questions->count; i++)
		free(questions->items[i].type_name);
	vector_free(questions);
}

bool question_may_be_file(const struct question *question)
{
	static const char *const extensions[] = { ".o",	    ".a",   ".so",  ".ko", ".elf", ".out", ".btf",
						  ".debug", ".dwo", ".dwp", ".gz", ".xz",  ".zst" };

	for (size_t i = 0; question->path && i < ARRAY_SIZE(extensions); i++)
		if (strcmp(strrchr(question->operand, '.'), extensions[i]) == 0)
			return true;
	return false;
}

static bool has_answer(const struct question *question, const struct dwarves_model *model)
{
	for (const struct dwarves_type *type = NULL;
	     (type = dwarves_model_find(model, question->type_name, type));) {
		struct dwarves_path *path = NULL;
		struct dwarves_error *error = dwarves_type_member_by_path(type, question->path, &path);

		require_memory(!error || dwarves_error_code(error) != DWARVES_ERROR_NO_MEMORY);
		dwarves_error_free(error);
		dwarves_path_free(path);
		if (!error)
			return true;
	}
	return false;
}

void questions_drop_missing_files(question_list *questions, const struct dwarves_model *model)
{
	size_t kept = 0;

	for (size_t i = 0; i < questions->count; i++) {
		struct question question = questions->items[i];

		if (!question_may_be_file(&question) || has_answer(&question, model)) {
			questions->items[kept++] = question;
			continue;
		}
		complain("%s: %s", question.operand, strerror(ENOENT));
		free(question.type_name);
	}
	questions->count = kept;
}

static bool is_bitfield(const struct dwarves_path *path)
{
	return path->kind == DWARVES_PATH_MEMBER && path->innermost &&
	       (path->innermost->flags & DWARVES_MEMBER_BITFIELD);
}

/* The debug info may fail to place a member. It always places unused bytes. */
static bool has_offset(const struct dwarves_path *path)
{
	return path->kind != DWARVES_PATH_UNKNOWN || !path->innermost ||
	       !(path->outermost->flags & DWARVES_MEMBER_OFFSET_UNKNOWN ||
		 path->innermost->flags & DWARVES_MEMBER_OFFSET_UNKNOWN);
}

static uint64_t first_cacheline(const struct run *run, const struct dwarves_path *path)
{
	return path->bit_offset / 8 / run->options->print.cacheline_size;
}

static uint64_t last_cacheline(const struct run *run, const struct dwarves_path *path)
{
	return (path->bit_offset + max_u64(path->bit_size, 1) - 1) / 8 / run->options->print.cacheline_size;
}

void text_path_offset(struct run *run, const struct dwarves_path *path)
{
	struct out *out = &run->report.out;
	uint64_t offset = path->bit_offset / 8;

	if (!has_offset(path))
		out_text(out, "offset unknown");
	else if (run->options->print.flags & DWARVES_PRINT_HEX)
		out_format(out, "offset %#" PRIx64, offset);
	else
		out_format(out, "offset %" PRIu64 " (%#" PRIx64 ")", offset, offset);
	if (is_bitfield(path))
		out_format(out, ", bit %u", (unsigned)(path->bit_offset % 8));
}

void json_path(struct run *run, const struct dwarves_path *path)
{
	struct out *out = &run->report.out;

	json_string(out, "path", path->text);
	json_number_or_null(out, "offset", path->bit_offset / 8, has_offset(path));
	json_number_or_null(out, "bit_offset", path->bit_offset, has_offset(path));
	json_number_or_null(out, "size", path->bit_size / 8, !path->is_size_unknown && !is_bitfield(path));
	json_number_or_null(out, "bit_size", path->bit_size, !path->is_size_unknown);
}

/* To be freed. */
static char *spelling_of(const struct run *run, const struct dwarves_type *type)
{
	struct dwarves_print_opts opts = run->options->print;
	char *spelling;

	opts.flags &= ~(DWARVES_PRINT_JSON | DWARVES_PRINT_COLOR);
	opts.flags |= DWARVES_PRINT_QUIET;
	exit_on(dwarves_type_declaration(type, NULL, &opts, &spelling));
	return spelling;
}

static void json_answer(struct run *run, const struct question *question, const struct dwarves_path *path)
{
	static const char *const kinds[] = { [DWARVES_PATH_MEMBER] = "member",
					     [DWARVES_PATH_HOLE] = "hole",
					     [DWARVES_PATH_PADDING] = "padding",
					     [DWARVES_PATH_UNKNOWN] = "unknown" };
	struct out *out = &run->report.out;
	char *spelling = spelling_of(run, path->type);

	json_string(out, "question", question->operand);
	json_string(out, "kind", kinds[path->kind]);
	json_path(run, path);
	json_string(out, "type", spelling);
	json_boolean(out, "bitfield", is_bitfield(path));
	json_string(out, "after", path->after ? path->after->name : NULL);
	json_number(out, "cacheline", first_cacheline(run, path));
	json_number(out, "last_cacheline", last_cacheline(run, path));
	free(spelling);
}

static void text_what(struct run *run, const struct dwarves_path *path)
{
	static const char *const gaps[] = { [DWARVES_PATH_HOLE] = "a hole",
					    [DWARVES_PATH_PADDING] = "padding",
					    [DWARVES_PATH_UNKNOWN] =
						    "bytes that the debug info does not explain" };
	struct out *out = &run->report.out;

	if (path->kind == DWARVES_PATH_MEMBER) {
		char *spelling = spelling_of(run, path->type);

		out_text(out, spelling);
		free(spelling);
		return;
	}
	out_text(out, gaps[path->kind]);
	if (path->after && path->after->name) {
		out_text(out, " after ");
		out_name(out, path->after->name);
	}
}

/* task_struct.se.vruntime+4: u64, offset 208 (0xd0), size 8, cacheline 3 */
static void text_answer(struct run *run, const struct question *question, const struct dwarves_path *path)
{
	struct out *out = &run->report.out;
	uint64_t first = first_cacheline(run, path), last = last_cacheline(run, path);

	out_text(out, *path->text && *path->text != '[' ? "." : "");
	out_name(out, path->text);
	if (!question->path && path->kind == DWARVES_PATH_MEMBER && !is_bitfield(path) &&
	    question->offset > path->bit_offset / 8)
		out_format(out, "+%" PRIu64, question->offset - path->bit_offset / 8);
	out_text(out, ": ");
	text_what(run, path);
	out_text(out, ", ");
	text_path_offset(run, path);
	if (path->is_size_unknown)
		out_text(out, ", size unknown");
	else if (is_bitfield(path))
		out_format(out, ", width %" PRIu64, path->bit_size);
	else
		out_format(out, ", size %" PRIu64, path->bit_size / 8);
	if (first == last)
		out_format(out, ", cacheline %" PRIu64, first);
	else
		out_format(out, ", cachelines %" PRIu64 " to %" PRIu64, first, last);
}

static struct dwarves_error *answer_for(struct run *run, const struct question *question,
					const struct dwarves_type *type)
{
	struct dwarves_path *paths;
	struct dwarves_error *error = question->path
					      ? dwarves_type_member_by_path(type, question->path, &paths)
					      : dwarves_type_members_at(type, question->offset, &paths);

	if (error)
		return error;
	for (const struct dwarves_path *path = paths; path; path = path->next) {
		row_start(run, type);
		(run->report.is_json ? json_answer : text_answer)(run, question, path);
		row_end(run);
	}
	dwarves_path_free(paths);
	return NULL;
}

/* Of several types with one name, it is enough that one has the member. The user hears of the others. */
static void answer_for_all(struct run *run, const struct question *question, const type_vector *types)
{
	VECTOR(struct dwarves_error *) failures = { 0 };

	if (types->count > 1)
		remark("%zu different types are called '%s', and each is asked in turn", types->count,
		       question->type_name);
	for (size_t i = 0; i < types->count; i++) {
		struct dwarves_error *error = answer_for(run, question, types->items[i]);

		require_memory(!error || (dwarves_error_code(error) != DWARVES_ERROR_NO_MEMORY &&
					  vector_push(&failures, error)));
	}
	report_flush(&run->report);
	for (size_t i = 0; i < failures.count; i++) {
		(failures.count == types->count ? complain : remark)(
			"%s'%s' %s", types->count > 1 ? "one " : "", question->type_name,
			dwarves_error_message(failures.items[i]));
		dwarves_error_free(failures.items[i]);
	}
	vector_free(&failures);
}

static void answer(struct run *run, const struct question *question)
{
	struct selection selection = run->options->selection;
	char *name = question->type_name;

	/* A file that is missing looks just like a question. */
	if (question->path && !dwarves_model_find(run->model, name, NULL)) {
		complain("%s: no such file, and no type '%s'", question->operand, name);
		return;
	}
	selection.names = (name_list){ .items = &name, .count = 1 };
	selection.by_name = true;

	type_vector types = selection_apply(&selection, run->model);

	answer_for_all(run, question, &types);
	vector_free(&types);
}

static void answer_all(struct run *run)
{
	for (size_t i = 0; i < run->options->questions.count; i++)
		answer(run, &run->options->questions.items[i]);
}

const struct report_kind members_report = { .name = "members", .prepare = answer_all };
