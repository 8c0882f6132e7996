/* Base types and enums in C. */
#include <dwarf.h>

#include "arch/arch.h"
#include "print/c/source.h"

static uint64_t int_size(const struct machine *machine)
{
	return machine->pointer_size < 4 ? 2 : 4;
}

/* Whether @name consists of @words, which has a space on both sides of each. */
static bool is_made_of(const char *name, const char *words)
{
	for (const char *end; *name; name = end + (*end != '\0')) {
		char word[24];

		end = strchrnul(name, ' ');
		if (end - name > 16)
			return false;
		snprintf(word, sizeof(word), " %.*s ", (int)(end - name), name);
		if (!strstr(words, word))
			return false;
	}
	return true;
}

/* The size that the integer type called @name has on @machine; 0 if C has no such type. */
static uint64_t integer_size(const struct machine *machine, const char *name)
{
	const char *first_long = strstr(name, "long");

	if (!*name || !is_made_of(name, " signed unsigned char short int long __int128 __int24 _Bool "))
		return 0;
	if (strstr(name, "char") || strstr(name, "_Bool"))
		return 1;
	if (strstr(name, "__int"))
		return strstr(name, "128") ? 16 : 3;
	if (first_long)
		return strstr(first_long + 1, "long") ? 8 : max_u64(machine->pointer_size, 4);
	return strstr(name, "short") ? 2 : int_size(machine);
}

static const char *integer_name(const struct type_key *key)
{
	static const char *const names[][2] = {
		{ "unsigned char", "signed char" },
		{ "unsigned short", "short" },
		{ "unsigned int", "int" },
		{ "unsigned long", "long" },
		{ "unsigned long long", "long long" },
		{ "unsigned __int128", "__int128" },
	};
	bool is_signed = key->encoding == DW_ATE_signed || key->encoding == DW_ATE_signed_char;

	if (key->encoding == DW_ATE_boolean && key->size == 1)
		return "_Bool";
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (integer_size(key->machine, names[i][0]) == key->size)
			return names[i][is_signed];
	return NULL;
}

static const char *float_name(const struct type_key *key, const char *name)
{
	bool is_x86 = key->machine->arch->long_double_format == LONG_DOUBLE_X87;

	/* Of the two names that gcc has for it, clang knows one. */
	if (is_x86 && strcmp(name, "_Float128") == 0)
		return "__float128";
	if (*name && is_made_of(name, " _Complex float double long _Float16 _Float64x _Float128 __float128 "
				      "__ibm128 __fp16 __bf16 _Decimal32 _Decimal64 _Decimal128 "))
		return name;
	if (key->encoding == DW_ATE_complex_float && key->size >= 8)
		return key->size == 8 ? "_Complex float" : key->size == 16 ? "_Complex double" : NULL;
	if (key->encoding == DW_ATE_float)
		return key->size == 4 ? "float" : key->size == 8 ? "double" : NULL;
	return NULL;
}

/* Such as "unsigned _BitInt(200)". Before version 22, clang leaves the width out. */
static bool names_bit_int(const char *name)
{
	int length = 0;

	if (strncmp(name, "unsigned ", strlen("unsigned ")) == 0)
		name += strlen("unsigned ");
	return sscanf(name, "_BitInt(%*[0-9])%n", &length) == 0 && length && !name[length];
}

const char *c_spell_base(struct type_key *key)
{
	const char *name = key->name ?: "";

	switch (key->encoding) {
	case DW_ATE_float:
	case DW_ATE_complex_float:
	case DW_ATE_decimal_float:
		key->name = float_name(key, name);
		break;
	case DW_ATE_lo_user: /* a complex integer */
		if (!*name || !is_made_of(name, " _Complex signed unsigned char short int long "))
			key->name = NULL;
		break;
	default:
		/* A narrower one is spelled as a plain integer, which compilers before C23 know too. */
		if (key->size > 8 && names_bit_int(name))
			break;
		if (!key->size || integer_size(key->machine, name) != key->size)
			key->name = integer_name(key);
	}
	return key->name ? NULL : "is a base type that C does not have";
}

/* The fewest bytes that hold every constant of an enum; 16 if no type does. */
static uint64_t least_size(const struct dwarves_enumerator *enumerators, uint32_t count)
{
	uint64_t magnitudes = 1, size = 1;
	bool is_signed = false;

	for (uint32_t i = 0; i < count; i++) {
		is_signed |= enumerators[i].is_negative;
		magnitudes |= enumerators[i].is_negative ? ~enumerators[i].value : enumerators[i].value;
	}
	while (8 * size < UINT64_C(64) - __builtin_clzll(magnitudes) + is_signed)
		size *= 2;
	return size;
}

/* Older BTF has 32 bits for a constant and no sign, so that -1 in an enum of one byte reads as 2^32 - 1. */
static void restore_signs(struct dwarves_enumerator *enumerators, uint32_t count, uint64_t size)
{
	for (uint32_t i = 0; i < count && size <= 4; i++) {
		if (enumerators[i].value >> 31 == 1) {
			enumerators[i].value |= UINT64_MAX << 32;
			enumerators[i].is_negative = true;
		}
	}
}

const char *c_spell_enum(struct c_source *source, struct c_type *type)
{
	static const char *const modes[] = { [2] = "HI", [4] = "SI", [8] = "DI" };
	uint32_t count = type->source->key.enumerator_count;
	uint64_t size = type->source->key.size, plain_size = int_size(type->source->key.machine);
	struct dwarves_enumerator *enumerators =
		arena_copy(&source->arena, type->source->enumerators, count * sizeof(*enumerators));

	if (!enumerators) {
		c_out_of_memory(source);
		return "";
	}
	if (least_size(enumerators, count) > size)
		restore_signs(enumerators, count, size);

	uint64_t least = least_size(enumerators, count);

	if (!is_power_of_two(size) || size > 8 || least > size)
		return "has a size that no enum of its constants can have in C";
	for (uint32_t i = 0; i < count; i++)
		if (!c_is_identifier(enumerators[i].name))
			return "has a constant whose name is not a C identifier";
	for (uint32_t i = 0; i < count; i++)
		enumerators[i].name = c_claim_name(source, C_ORDINARY, enumerators[i].name);
	type->spelled.enumerators = enumerators;
	type->spelled.key.enumerator_count = count;
	type->packed = size == least && size < plain_size;
	if (size > least && size != plain_size)
		type->mode = modes[size];
	return NULL;
}
