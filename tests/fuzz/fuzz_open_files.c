/* Any bytes as an open file, which is asked each kind of question. */
#include "dwarves_file.h"
#include "fuzz.h"

static void ask_about_address(struct dwarves_file *file, uint64_t address)
{
	static const char *const names[] = { NULL, "x", "std::x" };
	const struct dwarves_declaration *const *declarations;
	const struct dwarves_frame_rule *rule;
	const struct dwarves_variable *variable;
	const struct dwarves_scope *scope;
	const struct dwarves_line *row, *const *rows;
	size_t count;

	dwarves_file_bytes(file, address, &count);
	dwarves_file_address_of_offset(file, address, &(uint64_t){ 0 });
	dwarves_error_free(dwarves_file_variable_at(file, address, &variable));
	dwarves_error_free(dwarves_file_frame_rule(file, address, &rule));
	dwarves_error_free(dwarves_file_scope_at(file, address, &scope));
	for (size_t i = 0; scope && i < sizeof(names) / sizeof(*names); i++)
		dwarves_error_free(dwarves_file_declarations(file, scope, names[i], &declarations, &count));
	for (; scope; scope = scope->parent)
		for (size_t i = 0; i < scope->local_count; i++)
			dwarves_local_expression_at(scope->locals[i], address);
	dwarves_error_free(dwarves_file_line_at(file, address, &row));
	if (row && row->file)
		dwarves_error_free(dwarves_file_line_addresses(file, row->file, row->line, &rows, &count));
}

static void ask_about_name(struct dwarves_file *file, const char *name)
{
	const struct dwarves_function *const *functions;
	const struct dwarves_scope *const *instances;
	const struct dwarves_type *const *types, *definition;
	size_t count;

	dwarves_error_free(dwarves_file_functions(file, name, &functions, &count));
	dwarves_error_free(dwarves_file_inlined_instances(file, name, &instances, &count));
	dwarves_error_free(dwarves_file_types(file, name, &types, &count));
	if (count)
		dwarves_error_free(dwarves_file_definition(file, types[0], name, &definition));
}

static void ask(struct dwarves_file *file, const struct dwarves_model *model)
{
	const struct dwarves_function *function = model ? dwarves_model_function(model, 0) : NULL;
	const struct dwarves_type *type = model ? dwarves_model_type(model, 0) : NULL;
	uint64_t address = 0;

	dwarves_file_section_address(file, ".text", &address);
	ask_about_address(file, address);
	dwarves_file_section_address(file, ".bss", &address);
	ask_about_address(file, address);
	ask_about_name(file, function ? function->entity->name : "main");
	if (type && dwarves_type_name(type))
		ask_about_name(file, dwarves_type_name(type));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct dwarves_load_opts opts = { .size = sizeof(opts),
						.jobs = 1,
						.parts = DWARVES_LOAD_FUNCTIONS };
	struct dwarves_model *model = fuzz_load(data, size, &opts);
	int descriptor = memfd_create("input", MFD_CLOEXEC);
	struct dwarves_file *file = NULL;
	char path[32];

	if (descriptor < 0 || write(descriptor, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
	dwarves_error_free(dwarves_file_open(path, NULL, &file));
	if (file)
		ask(file, model);
	dwarves_file_close(file);
	dwarves_model_free(model);
	close(descriptor);
	return 0;
}
