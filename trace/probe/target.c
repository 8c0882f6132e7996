#include "probe/target.h"

#include <elf.h>

#include "base/kallsyms_line.h"
#include "probe/kernel_text.h"
#include "probe/relocations.h"

unsigned probe_host_machine(void)
{
#if defined(__x86_64__)
	return EM_X86_64;
#elif defined(__AARCH64EL__)
	return EM_AARCH64;
#else
	return EM_NONE;
#endif
}

bool target_check(struct probe_target *target, struct dwarves_error *error)
{
	if (target->error)
		error_free(error);
	else
		target->error = error;
	return !target->error;
}

bool target_has_memory(struct probe_target *target, bool succeeded)
{
	if (!succeeded)
		target_check(target, error_no_memory());
	return succeeded;
}

struct dwarves_error *target_take_error(struct probe_target *target)
{
	struct dwarves_error *error = target->error;

	target->error = NULL;
	return error;
}

void *target_alloc(struct probe_target *target, size_t count, size_t size)
{
	void *items = arena_zalloc(&target->arena, max_u64(count, 1) * size);

	target_has_memory(target, items);
	return items;
}

void *target_keep(struct probe_target *target, const void *items, size_t count, size_t size)
{
	void *copy = target_alloc(target, count, size);

	return copy && count ? memcpy(copy, items, count * size) : copy;
}

const char *target_format(struct probe_target *target, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);

	int length = vasprintf(&text, format, arguments);

	va_end(arguments);
	if (!target_has_memory(target, length >= 0))
		return "";

	const char *kept = target_keep(target, text, length + 1, 1);

	free(text);
	return kept ?: "";
}

const char *target_type_name(struct probe_target *target, const struct dwarves_type *type)
{
	const struct dwarves_print_opts opts = { .size = sizeof(opts), .flags = DWARVES_PRINT_QUIET };
	char *text = NULL;
	const char *kept = target_check(target, dwarves_type_declaration(type, NULL, &opts, &text))
				   ? target_format(target, "%s", text)
				   : "";

	free(text);
	return kept;
}

const struct dwarves_section *target_section(const struct probe_target *target, const char *name)
{
	for (size_t i = 0; i < target->section_count; i++)
		if (strcmp(target->sections[i]->name, name) == 0)
			return target->sections[i];
	return NULL;
}

const struct dwarves_section *target_section_at(const struct probe_target *target, uint64_t address)
{
	for (size_t i = 0; i < target->section_count; i++) {
		const struct dwarves_section *section = target->sections[i];

		if ((section->flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
		    address - section->address < section->size)
			return section;
	}
	return NULL;
}

static const char *without_dots(const char *path)
{
	while (strncmp(path, "./", 2) == 0 || strncmp(path, "../", 3) == 0)
		path = strchr(path, '/') + 1;
	return path;
}

bool same_source(const char *path, const char *other)
{
	if (!path || !other || path == other)
		return path && other;
	path = without_dots(path);
	other = without_dots(other);

	const char *a = path + strlen(path), *b = other + strlen(other);

	while (a > path && b > other) {
		if (*--a != *--b)
			return false;
		/* "a/./b" is "a/b". */
		a -= *a == '/' && a - path >= 2 && strncmp(a - 2, "/.", 2) == 0 ? 2 : 0;
		b -= *b == '/' && b - other >= 2 && strncmp(b - 2, "/.", 2) == 0 ? 2 : 0;
	}
	return (a == path || a[-1] == '/') && (b == other || b[-1] == '/');
}

static struct dwarves_error *choose_machine(struct probe_target *target, unsigned machine, unsigned word_size)
{
	static const struct probe_machine *const machines[] = { &probe_x86_64, &probe_arm64 };

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (machines[i]->elf_machine == machine && word_size == 8)
			target->machine = machines[i];
	target->info.machine = machine;
	return target->machine
		       ? NULL
		       : error_in_file(error_with_code(
					       DWARVES_ERROR_UNSUPPORTED,
					       "only code for x86-64 and little-endian arm64 can be probed"),
				       target->info.path);
}

/* A file without BTF is no error here, unless it is nothing else either. */
static struct dwarves_error *load_btf(struct probe_target *target)
{
	const struct dwarves_load_opts opts = { .size = sizeof(opts),
						.parts = DWARVES_LOAD_FUNCTIONS,
						.formats = DWARVES_BTF_ONLY,
						.btf_base = target->opts.btf_base };
	struct dwarves_error *error = dwarves_model_load(&target->info.path, 1, &opts, &target->btf);
	const struct dwarves_error *problem = error ? NULL : dwarves_model_error(target->btf, 0);

	if (!problem)
		return error;
	if (problem->code == DWARVES_ERROR_NO_MEMORY || !target->info.file)
		error = error_with_code(problem->code, "%s", problem->message);
	dwarves_model_free(target->btf);
	target->btf = NULL;
	return error;
}

static struct dwarves_error *open_raw_btf(struct probe_target *target)
{
	struct dwarves_error *error = load_btf(target);
	const struct dwarves_type *type = error ? NULL : dwarves_model_type(target->btf, 0);
	unsigned word_size = 0, machine = type ? dwarves_type_machine(type, &word_size) : EM_NONE;

	target->no_dwarf = target_format(
		target, "%s is BTF, which tells only of functions and their parameters", target->info.path);
	target->info.module = target->opts.module;
	return error ?: choose_machine(target, machine, word_size);
}

/* The name that the module gives itself, which is its file's unless that was renamed. */
static const char *module_name(struct probe_target *target)
{
	const struct dwarves_section *section = target_section(target, ".modinfo");
	struct span text = section && section->bytes ? (struct span){ section->bytes, section->size }
						     : (struct span){ 0 };
	const char *name = path_base(target->info.path);

	for (struct cursor cursor = cursor_at(text, 0, false); cursor_left(&cursor);) {
		const char *entry = cursor_string(&cursor);

		if (strncmp(entry, "name=", 5) == 0)
			name = entry + 5;
	}

	char *copy = path_format(&target->arena, "%.*s", (int)strcspn(name, ". \t\n:"), name);

	for (char *dash = copy; dash && (dash = strchr(dash, '-'));)
		*dash = '_';
	return target_has_memory(target, copy) ? copy : "";
}

static const char *kind_objection(struct probe_target *target, const struct dwarves_file_info *info)
{
	if (target->info.kind == PROBE_MODULE)
		return info->is_unlinked ? NULL : "not a kernel module";
	if (info->is_unlinked)
		return "a module, or an object that is not linked";
	if (target->info.kind == PROBE_KERNEL && !target_symbols(target, "linux_banner").count &&
	    !target_section(target, ".BTF"))
		return "not a Linux kernel";
	return NULL;
}

static struct dwarves_error *study_elf(struct probe_target *target)
{
	struct dwarves_file *file = target->info.file;
	const struct dwarves_file_info *info = dwarves_file_info(file);
	const struct dwarves_excerpt_opts nothing = { .size = sizeof(nothing) };
	const struct dwarves_load_opts with_code = { .size = sizeof(with_code),
						     .parts = DWARVES_LOAD_FUNCTIONS };
	struct dwarves_model *empty = NULL;
	struct dwarves_error *error = choose_machine(target, info->is_big_endian ? EM_NONE : info->machine, info->word_size)
		?: dwarves_file_sections(file, &target->sections, &target->section_count)
		?: dwarves_file_excerpt(file, &nothing, &with_code, &empty);

	dwarves_model_free(empty);
	if (error && error->code == DWARVES_ERROR_NO_DEBUG_INFO) {
		target->no_dwarf = target_format(target, "%s", error->message);
		error_free(error);
		error = target_section(target, ".BTF") ? load_btf(target) : NULL;
	}
	if (error)
		return error;
	if (target->info.kind == PROBE_MODULE)
		target->info.module = module_name(target);

	const char *objection = kind_objection(target, info);

	return objection ? error_in_file(error_new("%s", objection), target->info.path) : NULL;
}

static bool is_raw_btf(const char *path)
{
	FILE *stream = fopen(path, "rbe");
	uint8_t magic[2] = { 0 };
	bool has_magic = stream && fread(magic, 1, 2, stream) == 2 && magic[0] == 0x9f && magic[1] == 0xeb;

	if (stream)
		fclose(stream);
	return has_magic;
}

static int compare_names(const void *left, const void *right)
{
	const struct dwarves_file_symbol *const *a = left, *const *b = right;

	return strcmp((*a)->name, (*b)->name) ?: COMPARE((*a)->address, (*b)->address);
}

static void read_kallsyms(struct probe_target *target)
{
	FILE *stream = fopen("/proc/kallsyms", "re");
	char line[1024];

	while (stream && !target->error && fgets(line, sizeof(line), stream)) {
		struct kallsyms_line found;

		if (!kallsyms_line_parse(line, &found) ||
		    strcmp(found.module ?: "", target->info.module ?: "") != 0)
			continue;

		const struct dwarves_file_symbol symbol = {
			.name = target_keep(target, found.name, strlen(found.name) + 1, 1),
			.section = "",
			.address = found.address,
			.type = found.is_code ? STT_FUNC : STT_OBJECT,
		};
		const struct dwarves_file_symbol *kept = target_keep(target, &symbol, 1, sizeof(symbol));

		target_has_memory(target, !target->error && vector_push(&target->kallsyms, kept));
	}
	if (stream)
		fclose(stream);
	vector_sort(&target->kallsyms, compare_names);
}

struct dwarves_error *probe_target_open(const struct probe_target_opts *opts, struct probe_target **out)
{
	struct probe_target *target = calloc(1, sizeof(*target));

	if (!target)
		return error_no_memory();
	target->opts = *opts;
	target->info = (struct probe_target_info){ .kind = opts->kind, .path = opts->path };
	if (!opts->path) {
		target->info.path = "/proc/kallsyms";
		target->info.module = opts->module;
		target->no_dwarf = "neither debug information nor BTF was found for the running kernel";
		if (target_check(target, choose_machine(target, probe_host_machine(), sizeof(long))))
			read_kallsyms(target);
	} else if (opts->kind != PROBE_PROGRAM && is_raw_btf(opts->path)) {
		if (target_check(target, open_raw_btf(target)) && opts->is_running)
			read_kallsyms(target);
	} else {
		target_check(target,
			     dwarves_file_open(opts->path, NULL, &target->info.file) ?: study_elf(target));
	}

	struct dwarves_error *error = target_take_error(target);

	if (error)
		probe_target_close(target);
	else
		*out = target;
	return error;
}

void probe_target_close(struct probe_target *target)
{
	if (!target)
		return;
	kernel_tables_free(target->tables);
	relocation_table_free(target->relocations);
	for (size_t i = 0; i < target->excerpts.count; i++)
		dwarves_model_free(target->excerpts.items[i]);
	vector_free(&target->excerpts);
	map_free(&target->bodies);
	map_free(&target->units);
	map_free(&target->globals);
	map_free(&target->anchors);
	map_free(&target->matched);
	map_free(&target->first_instances);
	map_free(&target->sources);
	vector_free(&target->kallsyms);
	dwarves_model_free(target->btf);
	dwarves_file_close(target->info.file);
	error_free(target->error);
	arena_free(&target->arena);
	free(target);
}
