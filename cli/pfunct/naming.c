#include "pfunct/naming.h"

#include <fnmatch.h>
#include <string.h>

#include "base/util.h"

bool is_glob(const char *name)
{
	return strpbrk(name, "*?[");
}

bool symbol_is_called(const char *symbol, const char *wanted)
{
	size_t length = strlen(wanted);

	return (strncmp(symbol, wanted, length) == 0 && strchr("@", symbol[length])) ||
	       (is_glob(wanted) && fnmatch(wanted, symbol, 0) == 0);
}

bool copy_holds(const struct dwarves_copy *copy, const struct address *wanted, uint64_t *address)
{
	const struct dwarves_place *place = copy->place;
	uint64_t start = place->flags & DWARVES_PLACE_UNLINKED ? place->offset : place->address;
	uint64_t offset = wanted->symbol ? wanted->number : wanted->number - start;

	*address = place->address + offset;
	if (offset >= place->size)
		return false;
	return !wanted->symbol || (copy->symbol && strcmp(copy->symbol, wanted->symbol) == 0) ||
	       (wanted->alias && wanted->alias->input == place->input &&
		wanted->alias->address == place->address);
}

bool function_holds(const struct dwarves_function *function, const struct address *wanted)
{
	uint64_t address;

	for (size_t i = 0; dwarves_function_copy(function, i); i++)
		if (copy_holds(dwarves_function_copy(function, i), wanted, &address))
			return true;
	return false;
}

bool function_has_definition(const struct dwarves_function *function)
{
	return !(function->entity->flags & (DWARVES_UNDEFINED | DWARVES_FROM_DECLARATION));
}

const struct dwarves_symbol *symbol_named(const struct dwarves_model *model, const char *name)
{
	const struct dwarves_symbol *symbol;

	for (size_t i = 0; (symbol = dwarves_model_symbol(model, i)); i++)
		if (symbol->is_code && symbol_is_called(symbol->name, name))
			return symbol;
	return NULL;
}

const struct dwarves_symbol *symbol_at(const struct dwarves_model *model, const struct address *address)
{
	const struct dwarves_symbol *symbol;

	if (address->symbol) {
		symbol = symbol_named(model, address->symbol);
		return symbol && address->number < max_u64(symbol->place->size, 1) ? symbol : NULL;
	}
	for (size_t i = 0; (symbol = dwarves_model_symbol(model, i)); i++) {
		const struct dwarves_place *place = symbol->place;
		uint64_t start = place->flags & DWARVES_PLACE_UNLINKED ? place->offset : place->address;

		if (symbol->is_code && address->number - start < place->size)
			return symbol;
	}
	return NULL;
}
