#include "model/type.h"

#include <dwarf.h>

#include "arch/arch.h"
#include "base/out.h"

bool type_is_signed(const struct dwarves_type *type)
{
	type = type_strip(type);
	if (type->key.kind == DWARVES_ENUM && type->key.target)
		type = type_strip(type->key.target);
	return type->key.encoding == DW_ATE_signed || type->key.encoding == DW_ATE_signed_char;
}

static uint64_t clang_atomic_size(const struct machine *machine, uint64_t size, uint64_t notes)
{
	uint64_t limit =
		arch_clang_atomic_limit(machine->arch, machine->pointer_size, notes_abi_options(notes));
	uint64_t rounded = 1;

	while (rounded < size)
		rounded *= 2;
	return rounded <= limit ? rounded : size;
}

void type_key_derive_size(struct type_key *key, uint64_t notes)
{
	const struct dwarves_type *target = key->target;
	bool known = !type_has(target, TRAIT_SIZE_UNKNOWN) && !(key->traits & TRAIT_VARIABLE_LENGTH);

	if (key->kind == DWARVES_ARRAY && (key->traits & TRAIT_VECTOR) && key->size)
		return;
	key->size = target->key.size;
	if (key->kind == DWARVES_ARRAY) {
		known |= !key->length && !(key->traits & TRAIT_VARIABLE_LENGTH);
		/* Arrays that no memory could hold do occur, behind pointers. */
		known &= !__builtin_mul_overflow(key->size, key->length, &key->size) &&
			 key->size < TYPE_SIZE_LIMIT;
	} else if (key->kind == DWARVES_ATOMIC && (notes & NOTE_CLANG)) {
		key->size = clang_atomic_size(key->machine, key->size, notes);
	}
	key->size = known ? key->size : 0;
	key->traits = known ? key->traits & ~TRAIT_SIZE_UNKNOWN : key->traits | TRAIT_SIZE_UNKNOWN;
}

/* The scopes from @scope outwards, @count of them. Halving keeps the stack small for thousands. */
static void out_scopes(struct out *out, const struct scope *scope, uint32_t count)
{
	const struct scope *outer = scope;

	if (count == 1) {
		out_name(out, scope->name);
		out_text(out, "::");
		return;
	}
	for (uint32_t i = 0; i < count / 2; i++)
		outer = outer->parent;
	out_scopes(out, outer, count - count / 2);
	out_scopes(out, scope, count / 2);
}

void out_qualified_name(struct out *out, const struct dwarves_type *type)
{
	uint32_t count = 0;

	if (!type->key.name)
		return;
	for (const struct scope *scope = type->key.scope; scope && scope->kind != SCOPE_FUNCTION;
	     scope = scope->parent)
		count++;
	if (count)
		out_scopes(out, type->key.scope, count);
	out_name(out, type->key.name);
}

const struct dwarves_enumerator *type_variant_value(const struct dwarves_type *type, const char *variant)
{
	for (uint32_t i = 0; i < type->key.enumerator_count; i++)
		if (type->enumerators[i].name == variant)
			return &type->enumerators[i];
	return NULL;
}

void out_enumerator_value(struct out *out, const struct dwarves_enumerator *enumerator)
{
	if (enumerator->is_negative)
		out_char(out, '-');
	out_decimal(out, enumerator->is_negative ? -enumerator->value : enumerator->value, 0);
}
