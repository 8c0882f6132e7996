#include "probe/subject.h"

#include <elf.h>
#include <fnmatch.h>

#include "base/cxx_name.h"
#include "base/demangle.h"
#include "base/hash.h"

void subject_free(struct subject *subject)
{
	vector_free(&subject->instances);
	vector_free(&subject->symbols);
}

bool subject_next_function(struct probe_target *target, const struct subject *whole, size_t *next,
			   struct subject *part)
{
	const struct dwarves_scope *const *instances = whole->instances.items;

	*part = (struct subject){ .name = whole->name, .file = whole->file };
	for (; !part->instances.count && !target->error && *next < whole->instances.count; ++*next) {
		size_t first = 0;

		while (!same_function_source(instances[first]->function, instances[*next]->function))
			first++;
		for (size_t i = first; first == *next && i < whole->instances.count; i++)
			if (same_function_source(instances[i]->function, instances[first]->function))
				target_has_memory(target, vector_push(&part->instances, instances[i]));
	}
	return part->instances.count;
}

/* `long shop::twice<long>(long) const` becomes `shop::twice<long>`. */
static struct words without_signature(struct words title)
{
	const char *open = cxx_name_find(cxx_name_last_part(title), "(");

	title.end = open > title.start ? open : title.end;
	for (const char *blank; (blank = cxx_name_find(title, " ")) < title.end &&
				!memmem(title.start, blank - title.start, "operator", 8);)
		title.start = blank + 1;
	return title;
}

const char *symbol_title(struct probe_target *target, const char *symbol, bool with_parameters)
{
	struct out text = { 0 };
	const char *title = symbol;

	if (out_demangled(&text, symbol, strcspn(symbol, ".@"))) {
		struct words words = words_of(out_peek(&text));

		words = with_parameters ? words : without_signature(words);
		title = target_format(target, "%.*s", (int)words_length(words), words.start);
	}
	target_has_memory(target, !text.failure);
	out_discard(&text);
	return title;
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void text_list_sort(text_list *names)
{
	size_t kept = 0;

	vector_sort(names, compare_texts);
	for (size_t i = 0; i < names->count; i++)
		if (!kept || strcmp(names->items[kept - 1], names->items[i]) != 0)
			names->items[kept++] = names->items[i];
	names->count = kept;
}

static uint64_t key_of(const char *name)
{
	return hash_bytes(name, strlen(name)).low;
}

/* Remember the scopes of each name, which saves a search for it. @described gets the addresses of the copies.
 */
static void add_described(struct probe_target *target, const char *glob, text_list *names,
			  struct map *described)
{
	struct scopes all = { 0 };

	if (!target->no_dwarf && !strchr(glob, '.'))
		target_check(target,
			     dwarves_file_matching_scopes(target->info.file, glob, &all.items, &all.count));

	struct scopes *groups = target_alloc(target, all.count, sizeof(*groups));
	struct map by_name = { 0 };

	for (size_t i = 0; groups && i < all.count; i++) {
		const struct dwarves_scope *scope = all.items[i];
		const char *name = scope->function->entity->qualified_name;
		struct scopes *group = map_get(&by_name, key_of(name)) ?: &groups[i];

		target_has_memory(target,
				  (group->count++ ||
				   (map_put(&by_name, key_of(name), group) && vector_push(names, name))) &&
					  (scope->parent || map_put(described, scope->entry_address, scope)));
	}
	for (size_t i = 0; !target->error && i < all.count; i++) {
		uint64_t key = key_of(all.items[i]->function->entity->qualified_name);
		struct scopes *group = map_get(&by_name, key);

		if (!group->items) {
			*group = (struct scopes){ .items = target_alloc(target, group->count,
									sizeof(void *)) };
			target_has_memory(target, group->items && map_put(&target->matched, key, group));
		}
		if (!target->error)
			((const struct dwarves_scope **)group->items)[group->count++] = all.items[i];
	}
	map_free(&by_name);
}

void functions_matching(struct probe_target *target, const char *glob, text_list *names)
{
	struct symbols all = target_symbols(target, NULL);
	const struct dwarves_function *function;
	struct map described = { 0 };

	add_described(target, glob, names, &described);
	for (size_t i = 0; i < all.count; i++) {
		const char *name = all.items[i]->name;

		if (!symbol_is_code(all.items[i]) || map_get(&described, all.items[i]->address))
			continue;
		if (name_is_mangled(name))
			name = symbol_title(target, name, false);
		else if (strchr(name, '@') || (!strchr(glob, '.') && strchr(name, '.')))
			name = target_format(target, "%.*s",
					     (int)strcspn(name, strchr(glob, '.') ? "@" : ".@"), name);
		if (*name && fnmatch(glob, name, 0) == 0)
			target_has_memory(target, vector_push(names, name));
	}
	for (size_t i = 0; !target_has_symbols(target) && (function = dwarves_model_function(target->btf, i));
	     i++)
		if (function->entity->name && fnmatch(glob, function->entity->name, 0) == 0)
			target_has_memory(target, vector_push(names, function->entity->name));
	map_free(&described);
	text_list_sort(names);
}

struct scopes scopes_called(struct probe_target *target, const char *name)
{
	const struct scopes *matched = name ? map_get(&target->matched, key_of(name)) : NULL;
	struct scopes found = { 0 };

	if (matched)
		return *matched;
	if (!target->no_dwarf && name)
		target_check(target, dwarves_file_function_scopes(target->info.file, name, &found.items,
								  &found.count));
	return found;
}

const struct dwarves_scope *root_at(struct probe_target *target, uint64_t address)
{
	const struct dwarves_scope *scope = NULL;

	if (!target->no_dwarf)
		target_check(target, dwarves_file_scope_at(target->info.file, address, &scope));
	while (scope && scope->parent)
		scope = scope->parent;
	return scope;
}

struct choice {
	struct probe_target *target;
	const struct point_spec *point;
	struct subject *subject;
	bool with_inlined;
	size_t passed_over; /* for their source, their parameters, or being inlined */
};

static bool is_in_source(const struct dwarves_scope *instance, const char *source)
{
	const struct dwarves_position *position = function_position(instance->function);

	return !source || (position && same_source(position->file, source)) ||
	       same_source(instance->copy->unit_name, source);
}

static bool has_copy_at(const struct subject *subject, uint64_t address)
{
	for (size_t i = 0; i < subject->instances.count; i++)
		if (!subject->instances.items[i]->parent && scope_holds(subject->instances.items[i], address))
			return true;
	for (size_t i = 0; address && i < subject->symbols.count; i++)
		if (subject->symbols.items[i]->address == address)
			return true;
	return false;
}

/* Each unit that uses an inline function of C++ describes the one copy that the linker has kept. */
static bool is_repeated(const struct subject *subject, const struct dwarves_scope *instance)
{
	for (size_t i = subject->instances.count; i--;) {
		const struct dwarves_copy *other = subject->instances.items[i]->copy;

		if (other->place->address != instance->copy->place->address)
			return false;
		if (other != instance->copy)
			return true;
	}
	return false;
}

static void consider(struct choice *choice, const struct dwarves_scope *instance)
{
	const struct point_spec *point = choice->point;

	if ((instance->parent && !choice->with_inlined) || !is_in_source(instance, point->source) ||
	    (point->parameters && !function_takes(choice->target, instance->function, point->parameters)))
		choice->passed_over++;
	else if (!is_repeated(choice->subject, instance))
		target_has_memory(choice->target, vector_push(&choice->subject->instances, instance));
}

/* A name such as f.isra.0 or f.part.0 asks for that copy alone. */
static bool names_copy(const char *name)
{
	static const char *const suffixes[] = { ".isra",     ".constprop", ".part",	  ".cold",
						".lto_priv", ".llvm",	   ".specialized" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (strstr(name, suffixes[i]))
			return true;
	return false;
}

/* glibc's malloc is only a symbol: the function is called __libc_malloc. Inlined calls of that count too. */
static void consider_alias(struct choice *choice, const struct dwarves_scope *root)
{
	struct scopes namesakes = scopes_called(choice->target, root->function->entity->name);
	const struct dwarves_function *function = NULL;

	for (size_t i = 0; i < namesakes.count; i++)
		if (!namesakes.items[i]->parent && namesakes.items[i]->entry_address == root->entry_address)
			function = namesakes.items[i]->function;
	for (size_t i = 0; i < namesakes.count; i++)
		if (namesakes.items[i]->function == function)
			consider(choice, namesakes.items[i]);
	if (!function)
		consider(choice, root);
}

static void consider_symbol(struct choice *choice, const struct dwarves_file_symbol *symbol, const char *name)
{
	struct probe_target *target = choice->target;
	const struct point_spec *point = choice->point;

	if (has_copy_at(choice->subject, symbol->address) ||
	    (strchr(name, '@') && strcmp(symbol->name, name) != 0))
		return;

	const struct dwarves_scope *root = root_at(target, symbol->address);

	if (root && root->entry_address == symbol->address && names_copy(name))
		consider(choice, root);
	else if (root && root->entry_address == symbol->address)
		consider_alias(choice, root);
	else if (point->source ||
		 (point->parameters && !symbol_takes(target, symbol->name, point->parameters)))
		choice->passed_over++;
	else
		target_has_memory(target, vector_push(&choice->subject->symbols, symbol));
}

static bool symbol_is_called(struct probe_target *target, const char *symbol, const char *name)
{
	size_t length = strlen(name);

	if (!name_is_mangled(symbol) || name_is_mangled(name))
		return strncmp(symbol, name, length) == 0 && symbol[length] == '.' &&
		       !strstr(symbol, ".part") && !strstr(symbol, ".cold");

	struct words stem = cxx_name_stem(cxx_name_last_part(words_of(name)));

	if (strstr(symbol, ".cold") || strstr(symbol, ".part") ||
	    (identifier_length(stem.start) >= words_length(stem) &&
	     !memmem(symbol, strlen(symbol), stem.start, words_length(stem))))
		return false;
	for (struct words tail = words_of(symbol_title(target, symbol, false)); tail.start;
	     tail = cxx_name_inner_parts(tail))
		if (cxx_name_reads_as(tail, words_of(name)))
			return true;
	return false;
}

/* The address of an indirect function is that of its resolver, which runs once. */
static const char *refuse_indirect(struct probe_target *target, const char *name)
{
	return target_format(target,
			     "%s is an indirect function, whose code is chosen as the program starts: probe "
			     "its variants, as in '__%s_*'",
			     name, name);
}

static const char *consider_symbols(struct choice *choice, const char *name)
{
	struct probe_target *target = choice->target;
	struct symbols named = target_symbols(target, name);

	for (size_t i = 0; i < named.count; i++) {
		const struct dwarves_section *section = target_section_at(target, named.items[i]->address);

		if (named.items[i]->type == STT_GNU_IFUNC)
			return refuse_indirect(target, name);
		if (symbol_is_code(named.items[i]) ||
		    (section && (section->flags & SHF_EXECINSTR) && named.items[i]->type == STT_NOTYPE))
			consider_symbol(choice, named.items[i], name);
	}

	/* Clones and C++ functions that no DWARF describes. */
	struct symbols all = choice->subject->instances.count || choice->passed_over
				     ? (struct symbols){ 0 }
				     : target_symbols(target, NULL);

	for (size_t i = 0; i < all.count; i++)
		if (all.items[i]->type == STT_FUNC && symbol_is_called(target, all.items[i]->name, name))
			consider_symbol(choice, all.items[i], name);
	return NULL;
}

/* Raw BTF of another kernel: its functions are taken to have symbols. */
static void consider_prototypes(struct probe_target *target, const char *name, struct subject *subject)
{
	const struct dwarves_function *function;

	for (size_t i = 0; !subject->symbols.count && (function = dwarves_model_function(target->btf, i));
	     i++) {
		const struct dwarves_file_symbol symbol = { .name = function->entity->name,
							    .section = "",
							    .type = STT_FUNC };
		const struct dwarves_file_symbol *kept =
			strcmp(symbol.name ?: "", name) == 0 ? target_keep(target, &symbol, 1, sizeof(symbol))
							     : NULL;

		target_has_memory(target, !kept || vector_push(&subject->symbols, kept));
	}
}

const char *subject_of_function(struct probe_target *target, const struct point_spec *point, const char *name,
				bool with_inlined, struct subject *subject)
{
	struct choice choice = {
		.target = target, .point = point, .subject = subject, .with_inlined = with_inlined
	};
	struct scopes called =
		names_copy(name) || strchr(name, '@') ? (struct scopes){ 0 } : scopes_called(target, name);

	*subject = (struct subject){ .name = name };
	for (size_t i = 0; i < called.count; i++)
		consider(&choice, called.items[i]);
	if (!target_has_symbols(target))
		consider_prototypes(target, name, subject);

	const char *refusal = consider_symbols(&choice, name);

	if (refusal || subject->instances.count || subject->symbols.count)
		return refusal;
	if (choice.passed_over && point->source)
		return target_format(target, "no function %s is in %s%s%s", name, point->source,
				     target->no_dwarf ? ": " : "", target->no_dwarf ?: "");
	if (choice.passed_over && point->parameters)
		return target_format(target, "no function %s takes (%s)", name, point->parameters);
	if (choice.passed_over)
		return target_format(target, "%s is inlined everywhere", name);
	return target_format(target, "%s has no code of a function %s%s", target->info.path, name,
			     target->no_dwarf ? ", unless it was inlined" : "");
}
