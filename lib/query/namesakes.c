#include "query/namesakes.h"

#include <string.h>

#include "model/model.h"

uint64_t namesake_key(const struct dwarves_type *type)
{
	/* Its definition may be another compiler's, and spelled another way. */
	if (type_has(type, TRAIT_DECLARATION) && type->definitions)
		type = type->definitions;
	if (!type->key.name)
		return (uintptr_t)type;

	unsigned kind = type->key.kind == DWARVES_CLASS ? DWARVES_STRUCT : type->key.kind;
	uint64_t key = identity_of(type->key.name, strlen(type->key.name), kind).low;

	for (const struct scope *scope = type->key.scope; scope && scope->kind != SCOPE_FUNCTION;
	     scope = scope->parent)
		key = identity_of(scope->name, strlen(scope->name), key).low;
	return key;
}
