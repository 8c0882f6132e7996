#include "diff/abi/exports.h"

#include <elf.h>

#include "base/out.h"
#include "base/path.h"

#define ANY_VERSION "*"

struct lister {
	struct differ *differ;
	struct exports *exports;
	bool lists_entities; /* there are no symbols to go by */
	bool is_btf;	     /* which calls every function static */
};

static uint64_t text_key(const char *text)
{
	return text ? key_of_bytes(text, strlen(text)) : 0;
}

static uint64_t stem_key(const char *name)
{
	return key_of_bytes(name, strcspn(name, "."));
}

static uint64_t symbol_key(const char *name, const char *version)
{
	return key_mix(text_key(name), text_key(version));
}

static const char *version_of(const struct exported *exported)
{
	return exported->symbol ? exported->symbol->info.version : NULL;
}

/* Plugins in one directory all export the same names. Equal for lib/x.so.1 and x.so.2.0. */
static uint64_t file_key(const struct exported *exported)
{
	const char *base = exported->symbol ? path_base(exported->symbol->place.input) : "";

	return exported->symbol && !exported->symbol->input->is_relocatable
		       ? key_of_bytes(base, strcspn(base, "."))
		       : 0;
}

bool exported_is_data(const struct exported *exported)
{
	if (exported->symbol)
		return exported->symbol->info.type == STT_OBJECT || exported->symbol->info.type == STT_TLS;
	return !exported->function;
}

static void note_entity(struct lister *lister, struct exported exported, bool has_place)
{
	struct differ *differ = lister->differ;
	struct map *entities = &lister->exports->entities;

	exported.name = exported.versioned_name = exported.entity->linkage_name ?: exported.entity->name;
	if (!((exported.entity->flags & DWARVES_EXTERNAL) || lister->is_btf) || !exported.name ||
	    !entity_is_defined(exported.entity) || map_get(entities, text_key(exported.name)))
		return;

	const struct exported *kept = differ_scratch(differ, &exported, sizeof(exported));

	differ_check(differ, kept && map_put(entities, text_key(exported.name), kept));
	/* clang describes a function with target_clones only as its clones, such as f.default.1. */
	if (kept && strstr(exported.name, ".default"))
		differ_check(differ, map_put(entities, stem_key(exported.name), kept));
	if (lister->lists_entities && (has_place || differ->has_btf))
		differ_check(differ, vector_push(&lister->exports->all, exported));
}

/* Of namesakes, one that has code or storage comes first. */
static void note_entities(struct lister *lister, const struct program *program, bool has_place)
{
	for (size_t i = 0; i < program->functions.count; i++) {
		const struct function *function = program->functions.items[i];

		if ((function->instance_count != 0) == has_place)
			note_entity(
				lister,
				(struct exported){ .entity = &function->entity.info, .function = function },
				has_place);
	}
	for (size_t i = 0; i < program->variables.count; i++) {
		const struct dwarves_variable *variable = &program->variables.items[i]->info;

		if ((variable->place != NULL) == has_place)
			note_entity(lister, (struct exported){ .entity = variable->entity }, has_place);
	}
}

/* Whether a symbol is in a file that is yet to be linked, which may hide it. */
static bool is_provisional(const struct symbol *symbol)
{
	return !input_is_linked(symbol->input);
}

static struct exported describe(struct lister *lister, const struct symbol *symbol)
{
	const struct dwarves_symbol *info = &symbol->info;
	const char *at = strchr(info->name, '@');
	struct exported exported = { .name = info->name, .versioned_name = info->name, .symbol = symbol };

	if (at) {
		struct out out = { 0 };

		out_bytes(&out, info->name, at - info->name);
		exported.name = differ_keep_text(lister->differ, &out);
	}
	if (info->status != DWARVES_SYMBOL_INSIDE && info->status != DWARVES_SYMBOL_DECLARED &&
	    (info->function || info->variable)) {
		exported.function = (const struct function *)info->function;
		exported.entity = info->function ? info->function->entity : info->variable->entity;
	}

	/* Equal code may have been folded into another function's, and an ifunc's address is its resolver's.
	 */
	uint64_t key = info->type == STT_GNU_IFUNC ? stem_key(info->name) : text_key(info->name);
	const struct exported *named = map_get(&lister->exports->entities, key);

	if (info->status != DWARVES_SYMBOL_DESCRIBED && (named || info->type == STT_GNU_IFUNC)) {
		exported.entity = named ? named->entity : NULL;
		exported.function = named ? named->function : NULL;
	}
	return exported;
}

static void list_symbols(struct lister *lister, const struct program *program)
{
	bool has_finished = false;

	for (size_t i = 0; i < program->symbols.count; i++)
		has_finished |= program->symbols.items[i]->info.is_exported &&
				!is_provisional(program->symbols.items[i]);
	for (size_t i = 0; i < program->symbols.count; i++) {
		const struct symbol *symbol = program->symbols.items[i];

		if (symbol->info.is_exported && !symbol->is_imported &&
		    !(has_finished && is_provisional(symbol)))
			differ_check(lister->differ,
				     vector_push(&lister->exports->all, describe(lister, symbol)));
	}
}

static bool knows_exports(const struct program *program)
{
	unsigned flags = program->functions.count ? program->functions.items[0]->entity.info.flags : 0;

	flags |= program->variables.count ? program->variables.items[0]->entity.info.flags : 0;
	return !(flags & DWARVES_EXPORT_UNKNOWN);
}

static void offer(struct differ *differ, struct exports *exports, const struct exported *exported,
		  const char *version)
{
	uint64_t key = symbol_key(exported->name, version),
		 keys[] = { key, key_mix(key, file_key(exported)) };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (!map_get(&exports->by_name, keys[i]))
			differ_check(differ, map_put(&exports->by_name, keys[i], exported));
}

static void index_export(struct differ *differ, struct exports *exports, const struct exported *exported)
{
	const char *version = version_of(exported);

	offer(differ, exports, exported, version);
	if (!version || exported->symbol->info.is_default_version)
		offer(differ, exports, exported, ANY_VERSION);
	if (!version)
		return;
	differ_check(differ, map_put(&exports->versions, text_key(version), version));
	if (!exports->oldest_version || strverscmp(version, exports->oldest_version) < 0)
		exports->oldest_version = version;
}

void exports_list(struct differ *differ, enum side side, struct exports *exports)
{
	const struct program *old = differ->models[OLD]->program, *new = differ->models[NEW]->program;
	struct lister lister = { .differ = differ, .exports = exports, .is_btf = differ->is_btf[side] };

	if (!old || !new)
		return;
	lister.lists_entities = differ->has_btf || !knows_exports(old) || !knows_exports(new);
	note_entities(&lister, differ->models[side]->program, true);
	note_entities(&lister, differ->models[side]->program, false);
	if (!lister.lists_entities)
		list_symbols(&lister, differ->models[side]->program);
	for (size_t i = 0; i < exports->all.count; i++)
		index_export(differ, exports, &exports->all.items[i]);
}

static const struct exported *look_up(const struct exports *exports, const struct exported *wanted,
				      const char *version)
{
	uint64_t key = symbol_key(wanted->name, version);

	return map_get(&exports->by_name, key_mix(key, file_key(wanted))) ?: map_get(&exports->by_name, key);
}

/*
 * These are the rules of glibc's dynamic linker. A program from before a library had versions gets the
 * oldest version of the library if the symbol has it, and the default only otherwise. One that asks for a
 * version accepts a symbol without any, as long as the library still defines that version.
 */
const struct exported *exports_bind(const struct exports *exports, const struct exported *wanted)
{
	const char *version = version_of(wanted);
	const struct exported *found = look_up(exports, wanted, version);

	if (found)
		return found;
	if (version)
		return map_get(&exports->versions, text_key(version)) ? look_up(exports, wanted, NULL) : NULL;
	return look_up(exports, wanted, exports->oldest_version) ?: look_up(exports, wanted, ANY_VERSION);
}

const struct exported *exports_find(const struct exports *exports, const char *name)
{
	return map_get(&exports->by_name, symbol_key(name, ANY_VERSION));
}

const struct dwarves_entity *exports_entity(const struct exports *exports, const char *name)
{
	const struct exported *named = map_get(&exports->entities, text_key(name));

	return named ? named->entity : NULL;
}

void exports_free(struct exports *exports)
{
	vector_free(&exports->all);
	map_free(&exports->by_name);
	map_free(&exports->entities);
	map_free(&exports->versions);
}
