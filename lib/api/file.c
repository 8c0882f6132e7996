/* The library's entries for open files. Each takes the file's lock if it has to, and names the file in
 * errors. */
#include "base/deep_stack.h"
#include "base/options.h"
#include "file/bytes.h"
#include "file/code.h"
#include "file/declarations.h"
#include "file/excerpt.h"
#include "file/frames.h"
#include "file/lines.h"
#include "file/memo.h"
#include "file/named.h"
#include "file/symbols.h"
#include "file/unit_table.h"
#include "model/annotation.h"

struct dwarves_error *dwarves_file_open(const char *path, const struct dwarves_file_opts *opts,
					struct dwarves_file **out)
{
	struct dwarves_file_opts options;

	options_read(&options, opts);
	return file_open(path, min_u64(options.jobs, UINT16_MAX), out);
}

void dwarves_file_close(struct dwarves_file *file)
{
	if (!file)
		return;
	symbol_answers_free(file->symbols);
	frame_answers_free(file->frames);
	line_answers_free(file->lines);
	code_answers_free(file->code);
	named_answers_free(file->named);
	unit_table_free(file->unit_table);
	file_close(file);
}

const struct dwarves_file_info *dwarves_file_info(const struct dwarves_file *file)
{
	return &file->info;
}

uint64_t dwarves_file_units_read(const struct dwarves_file *file)
{
	return __atomic_load_n(&file->units_read, __ATOMIC_RELAXED);
}

static struct dwarves_error *named(const struct dwarves_file *file, struct dwarves_error *error)
{
	bool starts_with_file = error && error->file && strcmp(error->file, file->info.path) == 0;

	return starts_with_file ? error : error_in_file(error, file->info.path);
}

/* Run @call, which gives an error or NULL, under the lock of @file. */
#define LOCKED(file, call) (pthread_mutex_lock(&(file)->lock), unlock(file, call))

static struct dwarves_error *unlock(struct dwarves_file *file, struct dwarves_error *error)
{
	pthread_mutex_unlock(&file->lock);
	return named(file, error);
}

static struct dwarves_load_opts read_load_opts(const struct dwarves_load_opts *opts)
{
	struct dwarves_load_opts options;

	options_read(&options, opts);
	options.parts &= ~LOAD_ANNOTATIONS;
	return options;
}

static struct dwarves_error *load_excerpt(struct dwarves_file *file,
					  const struct dwarves_excerpt_opts *wanted,
					  const struct dwarves_load_opts *opts, struct dwarves_model **out)
{
	struct dwarves_load_opts options = read_load_opts(opts);
	struct dwarves_excerpt_opts contents;

	options_read(&contents, wanted);
	return LOCKED(file, excerpt_load(file, &contents, &options, out));
}

DEEP_STACK_WRAPPER(load_excerpt, struct dwarves_file *, const struct dwarves_excerpt_opts *,
		   const struct dwarves_load_opts *, struct dwarves_model **)

struct dwarves_error *dwarves_file_excerpt(struct dwarves_file *file,
					   const struct dwarves_excerpt_opts *wanted,
					   const struct dwarves_load_opts *opts, struct dwarves_model **out)
{
	return load_excerpt_on_deep_stack(file, wanted, opts, out);
}

static struct dwarves_error *load_first_excerpt(struct dwarves_file *file, const char *name,
						const struct dwarves_load_opts *opts,
						struct dwarves_model **out)
{
	struct dwarves_load_opts options = read_load_opts(opts);

	return LOCKED(file, excerpt_load_first(file, name, &options, out));
}

DEEP_STACK_WRAPPER(load_first_excerpt, struct dwarves_file *, const char *, const struct dwarves_load_opts *,
		   struct dwarves_model **)

struct dwarves_error *dwarves_file_excerpt_first(struct dwarves_file *file, const char *name,
						 const struct dwarves_load_opts *opts,
						 struct dwarves_model **out)
{
	return load_first_excerpt_on_deep_stack(file, name, opts, out);
}

const uint8_t *dwarves_file_bytes(const struct dwarves_file *file, uint64_t address, size_t *size)
{
	struct span bytes = bytes_at(&file->object, address);

	*size = bytes.size;
	return bytes.data;
}

bool dwarves_file_address_of_offset(const struct dwarves_file *file, uint64_t offset, uint64_t *address)
{
	return bytes_address_of_offset(&file->object, offset, address);
}

bool dwarves_file_offset_of_address(const struct dwarves_file *file, uint64_t address, uint64_t *offset)
{
	return bytes_offset_of_address(&file->object, address, offset);
}

bool dwarves_file_section_address(const struct dwarves_file *file, const char *name, uint64_t *address)
{
	return bytes_section_address(&file->object, name, address);
}

static struct dwarves_error *ask(struct dwarves_file *file, struct question question, struct answer *answer)
{
	return named(file, memo_ask(file, &question, answer));
}

struct dwarves_error *dwarves_file_sections(struct dwarves_file *file,
					    const struct dwarves_section *const **sections, size_t *count)
{
	struct answer answer;
	struct dwarves_error *error = ask(file, (struct question){ .answer = symbols_sections }, &answer);

	*sections = answer.items;
	*count = answer.count;
	return error;
}

struct dwarves_error *dwarves_file_symbols(struct dwarves_file *file, const char *name,
					   const struct dwarves_file_symbol *const **symbols, size_t *count)
{
	const struct question question = { .answer = name ? symbols_named : symbols_all, .text = name };
	struct answer answer;
	struct dwarves_error *error = ask(file, question, &answer);

	*symbols = answer.items;
	*count = answer.count;
	return error;
}

struct dwarves_error *dwarves_file_symbol_at(struct dwarves_file *file, uint64_t address,
					     const struct dwarves_file_symbol **out)
{
	struct answer answer;
	struct dwarves_error *error =
		ask(file, (struct question){ .answer = symbols_at, .number = address }, &answer);

	*out = answer.items;
	return error;
}

struct dwarves_error *dwarves_file_types(struct dwarves_file *file, const char *name,
					 const struct dwarves_type *const **types, size_t *count)
{
	struct answer answer;
	struct dwarves_error *error =
		ask(file, (struct question){ .answer = named_types, .text = name }, &answer);

	*types = answer.items;
	*count = answer.count;
	return error;
}

struct dwarves_error *dwarves_file_definition(struct dwarves_file *file, const struct dwarves_type *type,
					      const char *unit_name, const struct dwarves_type **out)
{
	const struct question question = { .answer = named_definition, .type = type, .text = unit_name };
	struct answer answer = { .items = type };
	struct dwarves_error *error = type_is_named_tag(type) ? ask(file, question, &answer) : NULL;

	*out = answer.items;
	return error;
}

bool dwarves_function_is_called(const struct dwarves_function *function, const char *name)
{
	return function_is_called((const struct function *)function, name);
}

struct dwarves_error *dwarves_file_functions(struct dwarves_file *file, const char *name,
					     const struct dwarves_function *const **functions, size_t *count)
{
	struct answer answer;
	struct dwarves_error *error =
		ask(file, (struct question){ .answer = named_functions, .text = name }, &answer);

	*functions = answer.items;
	*count = answer.count;
	return error;
}

struct dwarves_error *dwarves_file_function_at(struct dwarves_file *file, uint64_t address,
					       const struct dwarves_copy **out)
{
	struct answer answer;
	struct dwarves_error *error =
		ask(file, (struct question){ .answer = code_copy_at, .number = address }, &answer);

	*out = answer.items;
	return error;
}

struct dwarves_error *dwarves_file_variable_at(struct dwarves_file *file, uint64_t address,
					       const struct dwarves_variable **out)
{
	struct answer answer;
	struct dwarves_error *error =
		ask(file, (struct question){ .answer = named_variable_at, .number = address }, &answer);

	*out = answer.items;
	return error;
}

struct dwarves_error *dwarves_file_scope_at(struct dwarves_file *file, uint64_t address,
					    const struct dwarves_scope **out)
{
	struct answer answer;
	struct dwarves_error *error =
		ask(file, (struct question){ .answer = code_scope_at, .number = address }, &answer);

	*out = answer.items;
	return error;
}

struct dwarves_error *dwarves_file_line_at(struct dwarves_file *file, uint64_t address,
					   const struct dwarves_line **out)
{
	struct answer answer;
	struct dwarves_error *error =
		ask(file, (struct question){ .answer = lines_row_at, .number = address }, &answer);

	*out = answer.items;
	return error;
}

struct dwarves_error *dwarves_file_frame_rule(struct dwarves_file *file, uint64_t address,
					      const struct dwarves_frame_rule **out)
{
	struct answer answer;
	struct dwarves_error *error =
		ask(file, (struct question){ .answer = frames_rule_at, .number = address }, &answer);

	*out = answer.items;
	return error;
}

const struct dwarves_expression *dwarves_frame_register(const struct dwarves_frame_rule *rule,
							unsigned number)
{
	return frames_register(rule, number);
}

struct dwarves_error *dwarves_file_inlined_instances(struct dwarves_file *file, const char *name,
						     const struct dwarves_scope *const **instances,
						     size_t *count)
{
	struct answer answer;
	struct dwarves_error *error =
		ask(file, (struct question){ .answer = code_inlined_instances, .text = name }, &answer);

	*instances = answer.items;
	*count = answer.count;
	return error;
}

struct dwarves_error *dwarves_file_function_scopes(struct dwarves_file *file, const char *name,
						   const struct dwarves_scope *const **scopes, size_t *count)
{
	struct answer answer;
	struct dwarves_error *error =
		ask(file, (struct question){ .answer = code_function_scopes, .text = name }, &answer);

	*scopes = answer.items;
	*count = answer.count;
	return error;
}

struct dwarves_error *dwarves_file_declarations(struct dwarves_file *file, const struct dwarves_scope *scope,
						const char *name,
						const struct dwarves_declaration *const **declarations,
						size_t *count)
{
	struct answer answer;
	struct dwarves_error *error =
		ask(file, (struct question){ .answer = declarations_of_name, .scope = scope, .text = name },
		    &answer);

	*declarations = answer.items;
	*count = answer.count;
	return error;
}

struct dwarves_error *dwarves_file_matching_scopes(struct dwarves_file *file, const char *glob,
						   const struct dwarves_scope *const **scopes, size_t *count)
{
	struct answer answer;
	struct dwarves_error *error =
		ask(file, (struct question){ .answer = code_function_scopes, .text = glob, .number = true },
		    &answer);

	*scopes = answer.items;
	*count = answer.count;
	return error;
}

struct dwarves_error *dwarves_file_lines_in(struct dwarves_file *file, struct dwarves_range range,
					    const struct dwarves_line *const **lines, size_t *count)
{
	const struct question question = { .answer = lines_rows_in, .number = range.start, .end = range.end };
	struct answer answer;
	struct dwarves_error *error = ask(file, question, &answer);

	*lines = answer.items;
	*count = answer.count;
	return error;
}

struct dwarves_error *dwarves_file_line_addresses(struct dwarves_file *file, const char *path, uint64_t line,
						  const struct dwarves_line *const **lines, size_t *count)
{
	const struct question question = { .answer = lines_rows_of, .text = path, .number = line };
	struct answer answer;
	struct dwarves_error *error = ask(file, question, &answer);

	*lines = answer.items;
	*count = answer.count;
	return error;
}

bool dwarves_local_range(const struct dwarves_local *local, size_t index, struct dwarves_range *out)
{
	const struct local *whole = (const struct local *)local;

	if (local->kind < DWARVES_LOCAL_BLOCK || index >= whole->range_count)
		return false;
	*out = (struct dwarves_range){ .start = whole->ranges[index].start, .end = whole->ranges[index].end };
	return true;
}

static const struct dwarves_expression *expression_at(const struct dwarves_expression *expressions,
						      size_t count, uint64_t address)
{
	for (size_t i = 0; i < count; i++)
		if (address >= expressions[i].range.start && address < expressions[i].range.end)
			return &expressions[i];
	return NULL;
}

const struct dwarves_expression *dwarves_local_expression_at(const struct dwarves_local *local,
							     uint64_t address)
{
	const struct local_detail *detail = ((const struct local *)local)->detail;

	/* An expression without a range of its own holds throughout the scope, and no further. */
	if (!detail || !local_location(local, address))
		return NULL;
	return expression_at(detail->expressions, detail->expression_count, address);
}

static int compare_moments(uint64_t address, uint32_t view, uint64_t other_address, uint32_t other_view)
{
	return COMPARE(address, other_address) ?: COMPARE(view, other_view);
}

const struct dwarves_expression *dwarves_local_expression_at_view(const struct dwarves_local *local,
								  uint64_t address, uint32_t view)
{
	const struct local_detail *detail = ((const struct local *)local)->detail;

	if (!detail || !detail->viewed_count)
		return detail ? expression_at(detail->expressions, detail->expression_count, address) : NULL;
	for (const struct viewed_expression *each = detail->viewed;
	     each < detail->viewed + detail->viewed_count; each++)
		if (compare_moments(address, view, each->start, each->start_view) >= 0 &&
		    compare_moments(address, view, each->end, each->end_view) < 0)
			return each->expression;
	return NULL;
}

const struct dwarves_expression *dwarves_local_expression(const struct dwarves_local *local, size_t index)
{
	const struct local_detail *detail = ((const struct local *)local)->detail;

	return detail && index < detail->expression_count ? &detail->expressions[index] : NULL;
}

const struct dwarves_expression *dwarves_local_frame_base(const struct dwarves_local *local, uint64_t address)
{
	const struct local_detail *detail = ((const struct local *)local)->detail;

	return detail ? expression_at(detail->frame_bases, detail->frame_base_count, address) : NULL;
}
