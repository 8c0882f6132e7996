#include "btf/write/account.h"

#include <elf.h>

#include "base/path.h"
#include "btf/format/numbers.h"
#include "model/program.h"

static uint64_t symbol_key(uint64_t name_hash, uint64_t address)
{
	return name_hash + address;
}

bool account_settle(struct account *account, const char *symbol, uint64_t address, struct verdict verdict)
{
	return vector_push(&account->settled,
			   (struct settlement){ .symbol = symbol, .address = address, .verdict = verdict });
}

/* This waits for account_close(), which runs beside other work. */
static bool index_settled(struct account *account)
{
	for (size_t i = 0; i < account->settled.count; i++) {
		const struct settlement *each = &account->settled.items[i];
		uint64_t key = symbol_key(name_key(each->symbol, strlen(each->symbol)), each->address);
		const struct verdict *known = map_get(&account->by_symbol, key);

		/* Several units may describe one symbol, as they do a common variable. */
		if ((!known || known->outcome != DWARVES_BTF_DESCRIBED) &&
		    !map_put(&account->by_symbol, key, &each->verdict))
			return false;
	}
	return true;
}

bool account_note(struct account *account, const char *name, struct verdict verdict)
{
	size_t length = strlen(verdict.reason);
	uint64_t key = name_key(verdict.reason, length) + (uintptr_t)name;

	if (map_get(&account->noted, key))
		return true;

	struct dwarves_btf_item item = { .name = name ?: "(anonymous)",
					 .reason = arena_copy(&account->arena, verdict.reason, length + 1),
					 .subject = DWARVES_BTF_TYPE,
					 .outcome = verdict.outcome };

	return item.reason && map_put(&account->noted, key, item.reason) &&
	       vector_push(&account->items, item);
}

/* Of a symbol that the encoder did not meet. */
static struct verdict verdict_by_status(struct account *account, const struct dwarves_symbol *symbol)
{
	const struct dwarves_entity *entity = symbol->variable ? symbol->variable->entity : NULL;

	if (symbol->function)
		entity = symbol->function->entity;
	if (symbol->status == DWARVES_SYMBOL_DECLARED)
		return undescribed("the debug information only declares it");
	if (entity && symbol->status == DWARVES_SYMBOL_INSIDE)
		return excluded(path_format(&account->arena, "it is a piece of %s", entity->name));
	if (entity)
		return excluded(path_format(&account->arena, "it is another name for %s", entity->name));
	switch (symbol->status) {
	case DWARVES_SYMBOL_IMPORTED:
		return excluded("a shared library defines it");
	case DWARVES_SYMBOL_INDIRECT:
		return excluded("its code is chosen at run time");
	case DWARVES_SYMBOL_GENERATED:
		return excluded("the compiler or the linker made it up");
	case DWARVES_SYMBOL_ASSEMBLY:
		return undescribed("it is written in assembly, and has no debug information");
	default:
		return undescribed("no debug information that was read describes it");
	}
}

/* Its reason is NULL, although it is not described, if memory ran out. */
static struct verdict verdict_on(struct account *account, const struct dwarves_symbol *symbol,
				 bool is_function)
{
	uint64_t hash = name_key(symbol->name, strlen(symbol->name)), address = symbol->place->address;
	const struct verdict *settled = map_get(&account->by_symbol, symbol_key(hash, address));

	if (!settled && is_function)
		settled = map_get(&account->by_symbol, symbol_key(hash, ANY_ADDRESS));
	return settled ? *settled : verdict_by_status(account, symbol);
}

bool account_close(struct account *account, const struct dwarves_model *model)
{
	if (!index_settled(account))
		return false;
	for (size_t i = 0; i < model->program->symbols.count; i++) {
		const struct dwarves_symbol *symbol = &model->program->symbols.items[i]->info;
		bool is_function = symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;

		if (!is_function && symbol->type != STT_OBJECT && symbol->type != STT_TLS &&
		    symbol->type != STT_COMMON)
			continue;

		struct verdict verdict = verdict_on(account, symbol, is_function);
		struct dwarves_btf_item item = { .name = symbol->name,
						 .reason = verdict.reason,
						 .size = symbol->place->size,
						 .subject = is_function ? DWARVES_BTF_FUNCTION
									: DWARVES_BTF_VARIABLE,
						 .outcome = verdict.outcome };

		if ((!item.reason && item.outcome != DWARVES_BTF_DESCRIBED) ||
		    !vector_push(&account->items, item))
			return false;
	}
	return true;
}

void account_free(struct account *account)
{
	vector_free(&account->items);
	vector_free(&account->settled);
	arena_free(&account->arena);
	map_free(&account->by_symbol);
	map_free(&account->noted);
}
