/*
 * Which exported symbols callers depend on.
 *
 * A C++ library exports a weak copy of each inline function and template instance that it uses and does not
 * inline. Which those are depends on the compiler and on -O, and a caller that needs one makes its own. But
 * an explicit instantiation is weak too, and with `extern template` callers do depend on it:
 *
 *	int count(Box<int> &box) { return box.size(); }		Box<int>::size may come and go
 *	template class Box<long>;				Box<long>::size must stay
 *
 * No file records which is which. The sign that we go by is that nothing in the library uses the second, so
 * it can only be there for others. Where the signs do not decide, the symbol is named as unchecked.
 */
#include <elf.h>

#include "base/demangle.h"
#include "base/path.h"
#include "diff/abi/walk.h"

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !starts_with(text, *prefixes))
		prefixes++;
	return *prefixes;
}

static bool is_weak(const struct exported *exported)
{
	unsigned binding = exported->symbol ? exported->symbol->info.binding : STB_GLOBAL;

	return binding == STB_WEAK || binding == STB_GNU_UNIQUE;
}

/* Vtables, type information, thunks, guard variables and the like. */
static bool is_special(const char *name)
{
	return starts_with(name, "_ZT") || starts_with(name, "_ZG");
}

/* Whether a mangled name is of the standard library: _ZNKSt6vectorIiE4sizeEv, _ZTVSt9exception. */
static bool is_standard(const char *name)
{
	static const char *const namespaces[] = {
		"St",	   "Sa", "Sb", "Ss", "Si", "So", "Sd", "9__gnu_cxx", "10__cxxabiv1", "11__gnu_debug",
		"6__pstl", NULL
	};

	if (!name_is_mangled(name))
		return false;
	name += is_special(name) && name[3] ? 4 : 2;
	name += strspn(name, "Z"); /* inside a function */
	if (*name == 'N')
		name += 1 + strspn(name + 1, "rVKRO"); /* the qualifiers of a method */
	return starts_with_any(name, namespaces);
}

static bool is_from_linker(const struct exported *exported)
{
	static const char *const names[] = { "_init",	   "_fini",	 "_edata",	"_end",
					     "_etext",	   "__end__",	 "__bss_start", "__bss_start__",
					     "_bss_end__", "__bss_end__" };
	const char *version = exported->symbol ? exported->symbol->info.version : NULL;

	for (size_t i = 0; i < ARRAY_SIZE(names) && !exported->entity; i++)
		if (strcmp(exported->name, names[i]) == 0)
			return true;
	return version && strcmp(exported->name, version) == 0;
}

enum dwarves_abi_cause symbol_is_foreign(const struct walk *walk, const struct exported *old)
{
	/* clang++ 14 exports construction vtables and g++ 12 does not. Only their class's VTT points to them.
	 */
	if (is_from_linker(old) || starts_with(old->name, "_ZTC"))
		return DWARVES_ABI_NEVER_USED;
	/* Of a function with target_clones. */
	if (is_weak(old) && strcmp(strrchr(old->name, '.') ?: "", ".resolver") == 0)
		return DWARVES_ABI_CALLERS_OWN;
	/* The standard library's own instances are another matter. It is the one that has std::terminate().
	 */
	if (is_weak(old) && is_standard(old->name) && !exports_find(&walk->exports[OLD], "_ZSt9terminatev"))
		return DWARVES_ABI_CALLERS_OWN;
	return DWARVES_ABI_NO_CAUSE;
}

/*
 * For an abstract class, g++ 12 emits a complete-object constructor (C1) that nobody can call, and clang++ 14
 * only the one for bases (C2). See test_one_source_passes_however_it_is_built.
 */
static bool is_abstract_constructor(struct walk *walk, const struct exported *old)
{
	char *twin = name_is_mangled(old->name) && strstr(old->name, "C1")
			     ? differ_scratch(walk->differ, old->name, strlen(old->name) + 1)
			     : NULL;

	for (char *at = twin; at && (at = strstr(at, "C1")); at++) {
		at[1] = '2';

		const struct exported *before = exports_find(&walk->exports[OLD], twin);
		const struct exported *after = exports_find(&walk->exports[NEW], twin);

		if (before && after && before->entity == old->entity && !exported_is_data(old) &&
		    (!after->entity || (after->entity->type->notes & NOTE_CLANG)))
			return true;
		at[1] = '1';
	}
	return false;
}

static bool is_template(const struct dwarves_entity *entity)
{
	return *cxx_name_find(words_of(entity->qualified_name), "<");
}

static bool is_in_header(const struct dwarves_entity *entity)
{
	const struct dwarves_position *position = &entity->position;

	return position->file && position->unit &&
	       strcmp(path_base(position->file), path_base(position->unit)) != 0;
}

static bool is_method(const struct dwarves_entity *entity)
{
	const struct scope *scope = ((const struct entity *)entity)->scope;

	return scope && scope->kind == SCOPE_TYPE;
}

static bool is_plainly_inline(const struct dwarves_entity *entity)
{
	if (entity->flags & (DWARVES_ARTIFICIAL | DWARVES_IN_FUNCTION))
		return true;
	return !is_template(entity) && (is_in_header(entity) || (entity->flags & DWARVES_DECLARED_INLINE));
}

/*
 * Note which functions and variables the old build uses through any of their symbols. A library that was
 * linked with -Bsymbolic has no relocations for them, which shows in that its inline functions seem unused.
 */
static void find_uses(struct walk *walk)
{
	const struct exports *exports = &walk->exports[OLD];
	bool has_inline = false, has_used_function = false;

	for (size_t i = 0; i < exports->all.count; i++) {
		const struct exported *each = &exports->all.items[i];

		if (!is_weak(each) || !each->entity)
			continue;
		if (each->symbol->is_referenced)
			differ_check(walk->differ,
				     map_put(&walk->used_entities, (uintptr_t)each->entity, each));
		has_used_function |= each->function && each->symbol->is_referenced;
		has_inline |= is_plainly_inline(each->entity) || is_standard(each->name);
	}
	walk->uses = has_used_function || !has_inline ? USES_KNOWN : USES_HIDDEN;
}

static bool is_unused(struct walk *walk, const struct dwarves_entity *entity)
{
	if (walk->uses == USES_NOT_SOUGHT)
		find_uses(walk);
	return walk->uses == USES_KNOWN && !map_get(&walk->used_entities, (uintptr_t)entity);
}

/*
 * Whether an instance that nothing refers to can only be explicit. If it was inlined and several units have
 * it, the linker may have dropped its one caller for another unit's copy. If only the new build inlines it,
 * the old one may have been linked with -Bsymbolic.
 */
static bool is_explicit(const struct exported *old, bool is_now_inlined)
{
	if (old->function && (old->entity->flags & DWARVES_INLINED))
		return old->function->info.definitions == 1;
	return !is_now_inlined;
}

/* An inline function has a section of its own, for the linker to drop. One that is only marked weak has not.
 */
static bool shares_its_section(const struct walk *walk, const struct exported *old)
{
	const struct dwarves_place *place = symbol_own_place(old->symbol);
	const struct unit_range *range =
		program_unit_at(walk->differ->models[OLD]->program, place->input, place->address);

	return old->function && old->symbol->info.status == DWARVES_SYMBOL_DESCRIBED && range &&
	       range->end - range->start > place->size;
}

/* Whether the new build defines @name and keeps it to itself. */
static bool is_now_hidden(struct walk *walk, const char *name)
{
	const struct program *program = walk->differ->models[NEW]->program;

	for (size_t i = walk->special_symbols.count ? program->symbols.count : 0; i < program->symbols.count;
	     i++) {
		const char *each = program->symbols.items[i]->info.name;

		if (!i || is_special(each))
			differ_check(walk->differ,
				     map_put(&walk->special_symbols, key_of_bytes(each, strlen(each)), each));
	}
	return map_get(&walk->special_symbols, key_of_bytes(name, strlen(name)));
}

enum dwarves_abi_cause symbol_may_go(struct walk *walk, const struct exported *old)
{
	const struct dwarves_entity *entity = old->entity;

	if (is_abstract_constructor(walk, old))
		return DWARVES_ABI_NEVER_USED;
	if (!is_weak(old))
		return DWARVES_ABI_NO_CAUSE;
	/* If a class has a key function, which makes callers need its vtable, that function is a strong
	 * symbol. */
	if (is_special(old->name)) {
		bool is_table = starts_with(old->name, "_ZTV") || starts_with(old->name, "_ZTI");
		bool is_shared = is_table && old->name[strlen("_ZTV")] != 'Z'; /* not of a local class */

		return is_shared && is_now_hidden(walk, old->name) ? DWARVES_ABI_NO_CAUSE
								   : DWARVES_ABI_CALLERS_OWN;
	}
	if (!name_is_mangled(old->name)) {
		/* `extern "C" inline` or an inline variable, as opposed to __attribute__((weak)). */
		bool is_inline = entity && (entity->type->notes & NOTE_CXX) && is_plainly_inline(entity);

		return is_inline ? DWARVES_ABI_CALLERS_OWN : DWARVES_ABI_NO_CAUSE;
	}
	if (!entity || (entity->flags & DWARVES_UNTYPED))
		return DWARVES_ABI_MAYBE_INLINE;

	const struct dwarves_entity *successor =
		exports_entity(&walk->exports[NEW], entity->linkage_name ?: old->name);
	bool is_now_inlined = successor && (successor->flags & DWARVES_INLINED);

	if (is_plainly_inline(entity))
		return DWARVES_ABI_CALLERS_OWN;
	if (is_template(entity))
		return is_unused(walk, entity) && is_explicit(old, is_now_inlined) ? DWARVES_ABI_NO_CAUSE
										   : DWARVES_ABI_MAYBE_INLINE;
	/* It is defined in a source file. What is only marked weak is never inlined. */
	if (is_now_inlined || (entity->flags & DWARVES_INLINED))
		return DWARVES_ABI_CALLERS_OWN;
	if (is_unused(walk, entity) || shares_its_section(walk, old))
		return DWARVES_ABI_NO_CAUSE;
	return is_method(entity) ? DWARVES_ABI_CALLERS_OWN : DWARVES_ABI_MAYBE_INLINE;
}
