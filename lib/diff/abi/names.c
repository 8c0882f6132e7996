#include "diff/abi/names.h"

#include "base/demangle.h"
#include "base/out.h"

const char *readable_symbol(struct differ *differ, const char *symbol)
{
	size_t length = strcspn(symbol, "@");
	struct out out = { 0 };

	if (!out_demangled(&out, symbol, length)) {
		error_free(out_finish(&out));
		return symbol;
	}
	out_text(&out, symbol + length);
	return differ_keep_text(differ, &out);
}

/* The bracket in @text that opens what @end closes, or NULL. */
static const char *opening_of(const char *text, const char *end, char opening)
{
	int depth = 0;

	for (const char *at = end + 1; at-- > text;) {
		depth += (*at == *end) - (*at == opening);
		if (!depth)
			return at;
	}
	return NULL;
}

const char *without_parameters(struct differ *differ, const char *readable)
{
	const char *closing = strrchr(readable, ')');
	const char *end = closing && !strchr(closing, ':') ? opening_of(readable, closing, '(') : NULL;
	const char *start = readable, *tag;
	struct out out = { 0 };

	if (!end || end == readable)
		return readable;
	/* Only a template has its result in front, up to the last space outside brackets. */
	if (end[-1] == '>' && !strstr(readable, "operator")) {
		start = end;
		while (start > readable && start[-1] != ' ')
			start = start[-1] == '>' ? opening_of(readable, start - 1, '<') ?: readable
						 : start - 1;
	}
	/* A function that returns a std::string is called name[abi:cxx11]. */
	if (end[-1] == ']' && (tag = opening_of(start, end - 1, '[')) && strncmp(tag, "[abi:", 5) == 0)
		end = tag;
	out_bytes(&out, start, end - start);
	return differ_keep_text(differ, &out);
}

/* g++ records no linkage name for a static function. NULL if the function is not from C++. */
static const char *mangled_name(const struct dwarves_function *info)
{
	const struct function *function = (const struct function *)info;
	const char *name = info->entity->linkage_name;

	if (!name && function->instance_count)
		name = function->instances[0]->info.symbol;
	return name && name_is_mangled(name) ? name : NULL;
}

/* Add to @overloaded the keys of the names that functions with different prototypes have in @model. */
static void find_overloads(struct differ *differ, const struct dwarves_model *model, struct map *overloaded)
{
	struct map prototypes = { 0 };

	for (size_t i = 0; model->program && i < model->program->functions.count; i++) {
		const struct dwarves_function *function = &model->program->functions.items[i]->info;

		if (!entity_is_defined(function->entity) || !mangled_name(function))
			continue;

		uint64_t key = key_of_name(differ->names, function->entity->qualified_name);
		const struct dwarves_type *first = map_get(&prototypes, key), *own = function->entity->type;

		if (!first)
			differ_check(differ, map_put(&prototypes, key, own));
		else if (written_key(differ, first) != written_key(differ, own))
			differ_check(differ, map_put(overloaded, key, own));
	}
	map_free(&prototypes);
}

void changes_label(struct differ *differ)
{
	struct map overloaded = { 0 };

	for (enum side side = OLD; side < SIDES && differ->diff->changes.count; side++)
		find_overloads(differ, differ->models[side], &overloaded);
	for (size_t i = 0; i < differ->diff->changes.count; i++) {
		struct change *change = differ->diff->changes.items[i];
		const struct dwarves_function *function = change->functions[OLD] ?: change->functions[NEW];
		const char *symbol = strcmp(change->keyword, "symbol") == 0 ? change->info.name : NULL;

		if (function && map_get(&overloaded, key_of_name(differ->names, change->info.name)))
			symbol = mangled_name(function);

		const char *readable = symbol ? readable_symbol(differ, symbol) : NULL;

		change->label = readable != symbol ? readable : NULL;
	}
	map_free(&overloaded);
}
