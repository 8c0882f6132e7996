/* What a unit's language and compiler mean for the way in which it describes and lays out types. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * A derived class may put its members in the tail padding of a base that is not POD. The Itanium ABI takes
 * POD from C++03, where any constructor, destructor or copy assignment ends it, and compilers have differed
 * on what `= default`, `= delete` and moves do. test_pod.py asks each of them.
 */
enum pod_rule {
	POD_UNTIL_PROVIDED,    /* clang from 16 on: only a method with a body of the user's counts */
	POD_UNTIL_EXPLICIT,    /* gcc: so does any explicit constructor */
	POD_UNTIL_CONSTRUCTOR, /* gcc before 16, from C++20 on: so does any constructor */
	POD_UNTIL_DECLARED,    /* clang before 16: every special member counts, even a move assignment */
};

struct dialect {
	uint64_t key;		/* a hash of the rest, apart from the language */
	uint64_t notes;		/* enum type_note, and enum abi_option as in notes_of_abi_options() */
	uint16_t language;	/* DW_LANG_* */
	uint16_t traits;	/* enum type_trait, for every type of the unit that depends on the language */
	uint8_t clang_version;	/* the major one, or 0 */
	uint8_t first_index;	/* of an array that does not say */
	uint8_t pod_rule;	/* enum pod_rule */
	bool records_deleted;	/* clang writes DW_AT_deleted only in DWARF 5 */
	bool records_defaulted; /* clang never writes DW_AT_defaulted */
};

struct elf_target;

/* @producer may be NULL. */
struct dialect dialect_of(unsigned language, const char *producer, unsigned dwarf_version,
			  const struct elf_target *target);

/* Equal for two dialects if the same DIEs mean the same types in both. Its low 16 bits are zero. */
static inline uint64_t dialect_key(const struct dialect *dialect)
{
	return dialect->key;
}

static inline bool dialect_equal(const struct dialect *a, const struct dialect *b)
{
	return a->key == b->key;
}

enum method_kind {
	METHOD_OTHER,
	METHOD_CONSTRUCTOR, /* also an instance of a template, which never counts as a copy or a move */
	METHOD_COPY_CONSTRUCTOR,
	METHOD_MOVE_CONSTRUCTOR,
	METHOD_DESTRUCTOR,
	METHOD_COPY_ASSIGNMENT,
	METHOD_MOVE_ASSIGNMENT,
};

/* What the DIE of a method says. */
struct method_facts {
	enum method_kind kind;
	bool is_defaulted; /* DW_DEFAULTED_in_class */
	bool is_deleted, is_artificial, is_explicit, is_template;
	bool has_own_parameters; /* a METHOD_CONSTRUCTOR that takes more than the artificial ones */
};

/* The notes that a method gives its class: whether it is POD, and how it is passed. They add up in any order.
 */
unsigned dialect_method_notes(const struct dialect *dialect, const struct method_facts *method);

/* The notes that a class gets from its DW_AT_calling_convention, which is 0 if it has none. */
unsigned dialect_class_notes(uint64_t calling_convention);
