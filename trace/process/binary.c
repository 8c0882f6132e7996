#include <unistd.h>

#include "base/cxx_name.h"
#include "base/demangle.h"
#include "base/path.h"
#include "process/elf_file.h"
#include "process/insides.h"

static struct dwarves_error *open_found(struct found_file *found, struct dwarves_file **out)
{
	struct dwarves_error *error = NULL;

	if (found->path && !found->file && !found->cannot_be_opened)
		error = dwarves_file_open(found->path, NULL, &found->file);
	*out = found->file;
	if (!error || error->code == DWARVES_ERROR_NO_MEMORY)
		return error;
	found->cannot_be_opened = true;
	error_free(error);
	return NULL;
}

static struct dwarves_error *read_segments(struct binary_files *files)
{
	GElf_Phdr segment;

	files->segments.count = 0;
	for (int i = 0; gelf_getphdr(files->code.elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && !vector_push(&files->segments, segment))
			return error_no_memory();
	return NULL;
}

/*
 * The kernel loads a module's code sections one behind the other, in the order of the file. Those called
 * .init go elsewhere, and are freed.
 */
static struct dwarves_error *place_sections(struct binary_files *files)
{
	const uint64_t code_flags = SHF_ALLOC | SHF_EXECINSTR;
	Elf *elf = files->code.elf;
	struct dwarves_file *file;
	struct dwarves_error *error = open_found(&files->code, &file);
	uint64_t offset = 0;

	files->sections.count = 0;
	for (Elf_Scn *section = NULL; file && (section = elf_nextscn(elf, section));) {
		struct placed_section placed;
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header) || (header.sh_flags & code_flags) != code_flags)
			continue;

		const char *name = elf_section_name(elf, &header);

		if (strncmp(name, ".init", strlen(".init")) == 0 ||
		    !dwarves_file_section_address(file, name, &placed.address))
			continue;
		placed.offset =
			round_up(offset, is_power_of_two(header.sh_addralign) ? header.sh_addralign : 1);
		placed.size = header.sh_size;
		offset = placed.offset + placed.size;
		if (!vector_push(&files->sections, placed))
			return error_no_memory();
	}
	return error;
}

struct dwarves_error *binary_find(struct binary *binary)
{
	struct binary_files *files = binary->files;

	if (binary->was_sought || binary->kind == BINARY_GENERATED)
		return NULL;

	struct dwarves_error *error = search_code(binary);

	if (!error && files->code.path) {
		binary->found_path = files->code.path;
		binary->machine = elf_machine(files->code.elf);
		error = binary->kind == BINARY_MODULE ? place_sections(files) : read_segments(files);
	}
	binary->was_sought = !error;
	return error;
}

struct dwarves_error *binary_debug_path(struct binary *binary, const char **out)
{
	struct binary_files *files = binary->files;
	struct dwarves_error *error = binary_find(binary);

	if (!error && !files->was_debug_sought)
		error = search_debug(binary);
	files->was_debug_sought = !error;
	*out = files->debug.path;
	return error;
}

/* *@out is NULL if neither it nor its debug file has any. */
static struct dwarves_error *elf_with_dwarf(struct binary *binary, Elf **out)
{
	const char *debug_path;
	struct dwarves_error *error = binary_debug_path(binary, &debug_path);
	Elf *elf = debug_path ? binary->files->debug.elf : binary->files->code.elf;

	*out = elf && elf_has_dwarf(elf) ? elf : NULL;
	return error;
}

struct dwarves_error *binary_has_dwarf(struct binary *binary, bool *out)
{
	Elf *elf;
	struct dwarves_error *error = elf_with_dwarf(binary, &elf);

	*out = elf;
	return error;
}

struct dwarves_error *binary_has_companions(struct binary *binary, bool *out)
{
	Elf *elf;
	struct dwarves_error *error = elf_with_dwarf(binary, &elf);
	GElf_Shdr header;

	/* gcc and clang write the last of these whenever they split DWARF. */
	*out = elf && (elf_section_named(elf, ".gnu_debugaltlink", &header) ||
		       elf_section_named(elf, ".debug_sup", &header) ||
		       elf_section_named(elf, ".debug_gnu_pubnames", &header));
	return error;
}

struct dwarves_error *binary_code(struct binary *binary, struct dwarves_file **out)
{
	*out = NULL;
	return binary_find(binary) ?: open_found(&binary->files->code, out);
}

struct dwarves_error *binary_dwarf(struct binary *binary, struct dwarves_file **out)
{
	const char *debug_path;
	struct dwarves_error *error = binary_debug_path(binary, &debug_path);

	*out = NULL;
	return error ?: open_found(debug_path ? &binary->files->debug : &binary->files->code, out);
}

struct dwarves_error *binary_bytes(struct binary *binary, uint64_t address, struct span *out)
{
	struct dwarves_file *file;
	struct dwarves_error *error = binary_code(binary, &file);

	*out = (struct span){ 0 };
	if (file)
		out->data = dwarves_file_bytes(file, address, &out->size);
	if (!out->data)
		out->size = 0;
	return error;
}

static struct dwarves_error *find_kallsyms(struct system *system, const char **out)
{
	const struct binary *kernel = system->kernel ? system->kernel->binary : NULL;

	*out = system->paths.kallsyms;
	if (!*out && kernel && kernel->build_id.size && !system->paths.is_live) {
		const char *cached = search_cache_path(system, &system->arena, &kernel->build_id, "kallsyms");

		if (!cached)
			return error_no_memory();
		if (is_regular_file(cached))
			*out = cached;
	}
	if (!*out && search_is_of_running_kernel(system))
		*out = "/proc/kallsyms";
	return NULL;
}

struct dwarves_error *binary_kallsyms_path(struct binary *binary, const char **out)
{
	return find_kallsyms(binary->files->system, out);
}

static struct dwarves_error *read_kallsyms(struct system *system)
{
	const char *path = NULL;
	struct dwarves_error *error = system->was_kallsyms_read ? NULL : find_kallsyms(system, &path);

	if (path && !symbols_add_kallsyms(&system->kallsyms, path)) {
		symbols_free(&system->kallsyms);
		return error_no_memory();
	}
	if (path)
		symbols_sort(&system->kallsyms);
	system->was_kallsyms_read = !error;
	return error;
}

static bool add_generated_symbols(const struct binary *binary, struct symbol_table *table)
{
	const struct binary_files *files = binary->files;
	char path[sizeof("/tmp/perf-.map") + 16];

	/* A BPF program or a trampoline of the kernel, or a page such as [vsyscall]. */
	if (strncmp(binary->path, "[JIT]", strlen("[JIT]")) != 0) {
		const struct table_symbol whole = { .symbol = { .address = files->start,
								.size = files->end - files->start,
								.name = binary->path,
								.is_code = true } };

		return vector_push(&table->symbols, whole);
	}
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", files->pid);
	return symbols_add_jit_map(table, path);
}

static struct dwarves_error *add_file_symbols(struct binary *binary, struct symbol_table *table)
{
	struct binary_files *files = binary->files;
	const struct dwarves_file *placed = binary->kind == BINARY_MODULE ? files->code.file : NULL;
	Elf *source = files->code.elf;
	const char *debug_path = NULL;
	GElf_Shdr header;
	struct dwarves_error *error = elf_section_of_type(source, SHT_SYMTAB, &header)
					      ? NULL
					      : binary_debug_path(binary, &debug_path);

	if (error)
		return error;
	if (debug_path && elf_section_of_type(files->debug.elf, SHT_SYMTAB, &header))
		source = files->debug.elf;
	if (!symbols_add_elf(table, source, placed) ||
	    (binary->kind == BINARY_USER && !symbols_add_plt(table, files->code.elf)))
		return error_no_memory();
	return NULL;
}

static struct dwarves_error *load_symbols(struct binary *binary)
{
	struct binary_files *files = binary->files;
	struct symbol_table *table = &files->own_symbols;
	struct dwarves_error *error = binary_find(binary);

	if (error)
		return error;
	if (!binary->found_path && (binary->kind == BINARY_KERNEL || binary->kind == BINARY_MODULE)) {
		error = read_kallsyms(files->system);
		files->symbols = error ? NULL : &files->system->kallsyms;
		return error;
	}
	if (binary->found_path)
		error = add_file_symbols(binary, table);
	else if (binary->kind == BINARY_GENERATED && !add_generated_symbols(binary, table))
		error = error_no_memory();
	if (error) {
		symbols_free(table);
		return error;
	}
	symbols_sort(table);
	files->symbols = table;
	return NULL;
}

struct dwarves_error *binary_symbols(struct binary *binary, const struct symbol_table **out)
{
	struct dwarves_error *error = binary->files->symbols ? NULL : load_symbols(binary);

	*out = binary->files->symbols;
	return error;
}

struct dwarves_error *binary_symbol_at(struct binary *binary, uint64_t address, const struct symbol **out)
{
	const struct symbol_table *table;
	struct dwarves_error *error = binary_symbols(binary, &table);

	*out = error ? NULL : symbols_at(table, address);
	return error;
}

struct dwarves_error *binary_symbol_named(struct binary *binary, const char *name, const struct symbol **out)
{
	const struct symbol_table *table;
	struct dwarves_error *error = binary_symbols(binary, &table);

	*out = error ? NULL : symbols_named(table, name);
	return error;
}

/* `ns::f<int>` of `void ns::f<int>(int) const [clone .cold]`. */
static struct words without_signature(struct words text)
{
	struct words name = { .start = text.start, .end = text.end };
	const char *start = text.start;
	bool is_in_operator = false;

	for (const char *at = text.start; at < text.end;) {
		const struct words rest = { .start = at, .end = text.end };
		const char *next = cxx_name_skip(rest);

		/* The last parentheses: earlier ones are those of the function that holds a lambda. */
		if (*at == '(' && !words_start_with(rest, "(anonymous namespace)"))
			name = (struct words){ .start = start, .end = at };
		else if (words_start_with(rest, "operator"))
			is_in_operator = true;
		else if (*at == ' ' && !is_in_operator && name.end == text.end)
			start = next;
		at = next;
	}
	return name;
}

/* Rust's old mangling ends each name in a hash: `::h0123456789abcdef`. */
static struct words without_hash(struct words name)
{
	const size_t digits = 16, length = strlen("::h") + digits;

	if (words_length(name) > length && memcmp(name.end - length, "::h", strlen("::h")) == 0 &&
	    strspn(name.end - digits, "0123456789abcdef") >= digits)
		name.end -= length;
	return name;
}

/* The character that the escape at the start of @text stands for, or 0. */
static char rust_escape(const char *text, size_t *length)
{
	static const struct {
		const char *text;
		char character;
	} escapes[] = { { "$LT$", '<' }, { "$GT$", '>' }, { "$LP$", '(' }, { "$RP$", ')' },
			{ "$RF$", '&' }, { "$BP$", '*' }, { "$SP$", '@' }, { "$C$", ',' } };

	for (size_t i = 0; i < ARRAY_SIZE(escapes); i++)
		if (strncmp(text, escapes[i].text, *length = strlen(escapes[i].text)) == 0)
			return escapes[i].character;
	*length = strlen("$u20$");
	if (strncmp(text, "$u", 2) != 0 || strspn(text + 2, "0123456789abcdef") != 2 || text[4] != '$')
		return 0;

	unsigned long code = strtoul(text + 2, NULL, 16);

	return (char)(code >= ' ' && code <= '~' ? code : 0);
}

/* In place: `_$LT$a..B$u20$as$u20$C$GT$::f` becomes `<a::B as C>::f`. */
static void unescape_rust(char *name)
{
	char *to = name;

	for (const char *at = name; *at;) {
		size_t length;
		char escaped = rust_escape(at, &length);

		if (escaped) {
			*to++ = escaped;
			at += length;
		} else if (at[0] == '.' && at[1] == '.') {
			to = mempcpy(to, "::", 2);
			at += 2;
		} else if (at[0] == '_' && at[1] == '$' && (to == name || to[-1] == ':')) {
			at++;
		} else {
			*to++ = *at++;
		}
	}
	*to = '\0';
}

/* Without any version or suffix of LLVM's. Rust has dots in the middle of its names. */
static size_t dotted_length(const char *name)
{
	const char *suffix = strstr(name, ".llvm.");

	return suffix ? (size_t)(suffix - name) : strcspn(name, "@");
}

/* NULL when out of memory. */
static const char *make_title(struct arena *arena, const char *name)
{
	size_t length = strcspn(name, "@.");
	struct out text = { 0 };
	const char *title = name, *version = strstr(name, "@@");

	/* The default version of a symbol goes without saying. */
	if (version && !(title = name = path_format(arena, "%.*s", (int)(version - name), name)))
		return NULL;

	if (out_demangled(&text, name, length) || out_demangled(&text, name, length = dotted_length(name))) {
		struct words whole = without_signature(words_of(out_peek(&text))),
			     plain = without_hash(whole);
		char *made =
			path_format(arena, "%.*s%s", (int)words_length(plain), plain.start, name + length);

		if (made && plain.end != whole.end)
			unescape_rust(made);
		title = made;
	}
	if (text.failure)
		title = NULL;
	out_discard(&text);
	return title;
}

struct dwarves_error *binary_symbol_title(struct binary *binary, const struct symbol *symbol,
					  const char **out)
{
	struct table_symbol *entry = (struct table_symbol *)symbol;

	if (!entry->title)
		entry->title = make_title(&binary->files->system->arena, symbol->name);
	*out = entry->title;
	return *out ? NULL : error_no_memory();
}

static void close_found(struct found_file *found)
{
	dwarves_file_close(found->file);
	elf_end(found->elf);
}

void binary_free(struct binary *binary)
{
	struct binary_files *files = binary->files;

	close_found(&files->code);
	close_found(&files->debug);
	if (files->memory_file >= 0)
		close(files->memory_file);
	vector_free(&files->segments);
	vector_free(&files->sections);
	symbols_free(&files->own_symbols);
}
