/*
 * Types, as a graph without cycles in which equal things are one object.
 *
 * Strings, scopes, machines and types are interned, so pointers to them can be compared and hashed in place
 * of their content. What would close a cycle is cut: a named struct, class, union or enum behind a pointer,
 * a reference or a prototype is a declaration, bound to its definition once everything is loaded.
 */
#pragma once

#include "base/shared_set.h"
#include "dwarves.h"

/* Limits on the input, also stated in the manual. Recursion over a type relies on the first. */
#define TYPE_DEPTH_LIMIT 10000
#define TYPE_SIZE_LIMIT (UINT64_C(1) << 56)
#define TYPE_ALIGNMENT_LIMIT (UINT64_C(1) << 28)

/* What a type was compiled for. Types of different machines never merge. */
struct machine {
	struct identity identity;
	const struct arch *arch;
	uint16_t elf_machine;
	uint8_t pointer_size;
	bool big_endian;
};

enum scope_kind {
	SCOPE_NAMESPACE,
	SCOPE_INLINE_NAMESPACE, /* anonymous ones too: lookup sees through both */
	SCOPE_TYPE,
	SCOPE_FUNCTION,
};

struct scope {
	struct identity identity;
	const struct scope *parent;
	const char *name;
	uint32_t kind; /* enum scope_kind */
	uint32_t depth;
	bool is_local;	  /* is a function, or lies in one */
	bool is_private;  /* is an anonymous namespace, or lies in one */
	bool is_per_unit; /* its name, or that of one around it, is NAME_PER_UNIT */
};

#define ANONYMOUS_NAMESPACE "(anonymous namespace)"

static inline bool scope_is_anonymous_namespace(const struct scope *scope)
{
	return scope->kind == SCOPE_INLINE_NAMESPACE && scope->name[0] == ANONYMOUS_NAMESPACE[0];
}

/* A member of an aggregate as the debug information has it, or a parameter. Hashed whole: no padding. */
struct field {
	const char *name;
	const struct dwarves_type *type;
	uint64_t bit_offset;
	uint16_t bit_size;  /* of a bit-field */
	uint16_t flags;	    /* enum dwarves_member_flag, and those below */
	uint32_t alignment; /* as recorded, or 0 */
};

/* Of a parameter: it is `this`. */
#define FIELD_ARTIFICIAL (1 << 15)
/* Of a bit-field in a reorganized struct: an unnamed one of width 0 comes before it. */
#define FIELD_STARTS_UNIT (1 << 14)

/* Properties that tell types apart. */
enum type_trait {
	TRAIT_DECLARATION = 1 << 0,
	TRAIT_SIZE_UNKNOWN = 1 << 1,
	TRAIT_LOCAL = 1 << 2,
	TRAIT_VECTOR = 1 << 3,
	TRAIT_NO_LENGTH = 1 << 4,	/* array: [] */
	TRAIT_VARIABLE_LENGTH = 1 << 5, /* array: its length is computed at run time */
	TRAIT_VARIADIC = 1 << 6,
	TRAIT_UNPROTOTYPED = 1 << 7,
	TRAIT_ENUM_CLASS = 1 << 8,
	TRAIT_RUST = 1 << 9,
	TRAIT_FOREIGN = 1 << 10, /* of a language that is not laid out like C, Rust included */
	TRAIT_VARIANTS = 1 << 11,
	TRAIT_REVERSED = 1 << 12, /* a scalar that is stored in the other byte order than its machine's */
	TRAIT_PER_UNIT = 1 << 13, /* its site is its unit: see struct class_site */
	/* Those that a declaration shares with its definition. */
	TRAITS_OF_NAME = TRAIT_LOCAL | TRAIT_RUST | TRAIT_FOREIGN | TRAIT_PER_UNIT,
};

/*
 * Notes are flags that any copy of a type may add, and that do not tell types apart: a struct that both a C
 * and a C++ unit define is one type, with NOTE_CXX. They are only ever set, so the order of the copies cannot
 * matter.
 */
enum type_note {
	NOTE_CXX = 1 << 0,
	NOTE_CLANG = 1 << 1,
	NOTE_ATOMIC_UNRECORDED = 1 << 2,    /* gcc leaves _Atomic out before DWARF 5 */
	NOTE_ALIGNMENT_UNRECORDED = 1 << 3, /* so do old compilers and -gstrict-dwarf with alignments */
	NOTE_CLASS_KEYWORD = 1 << 4,	    /* a declaration that was written `class` */
	NOTE_NOT_POD = 1 << 5, /* its special member functions let a derived class use its padding */
	NOTE_TYPEDEFED = 1 << 6,
	NOTE_NESTED = 1 << 7,
	NOTE_VARIANT_PAYLOAD = 1 << 8, /* holds the fields of a variant, and means nothing alone */
	NOTE_HOLDS_DECLARATION = 1 << 9,
	NOTE_DEPENDS_ON_UNIT = 1 << 10, /* see binding.h */
	NOTE_FROM_BTF = 1 << 15,
	/* Of a C++ class, from dialect_method_notes() and dialect_class_notes(). lib/layout draws the
	 * conclusions. */
	NOTE_PASSED_BY_REFERENCE = 1 << 16,
	NOTE_PASSED_BY_VALUE = 1 << 17,
	NOTE_COPY_DELETED = 1 << 18, /* a copy or move constructor is */
	NOTE_COPY_DEFAULTED = 1 << 19,
	NOTE_MAY_PROVIDE_COPY =
		1 << 20, /* it declares such a constructor, or a destructor, perhaps as defaulted */
	NOTE_NOT_POD_BY_RULE = 1 << 21, /* for its compiler, and perhaps not for others */
	NOTE_FIRST_POD_RULE = 1 << 22,	/* shifted by each enum pod_rule under which it was compiled */
	NOTE_POD_RULES = 0xf << 22,
	NOTE_MAY_NOT_BE_POD = 1 << 26, /* a special member of it may be defaulted or deleted, or not */
};

/* The upper half of the notes is enum abi_option. */
static inline uint64_t notes_of_abi_options(unsigned options)
{
	return (uint64_t)options << 32;
}

static inline unsigned notes_abi_options(uint64_t notes)
{
	return notes >> 32;
}

/* These tell how to read one compiler's description of a type, and do not hold for another's. */
#define NOTES_OF_DESCRIPTION                                                                                 \
	(NOTE_CLANG | NOTE_ATOMIC_UNRECORDED | NOTE_ALIGNMENT_UNRECORDED | NOTE_HOLDS_DECLARATION)

/*
 * What tells C++ classes and enums apart where a name need not be unique in a program: in an anonymous
 * namespace, in a function, or without any name. It is zero for all other types. Two files may each have
 *
 *	namespace { struct Base { long id; }; }
 *
 * and only one of them a constructor.
 */
struct class_site {
	/*
	 * The declarations for a definition have this too. In an anonymous namespace, and for the likes of
	 * `List<(anonymous namespace)::Node>`, it is a hash of the unit. A function may be inline, and so
	 * have the same class in many units: there it is the line of the definition.
	 */
	uint32_t where;
	uint32_t methods; /* of a definition: a hash of its line, its methods and its static members */
};

/* The identity of a type, apart from its fields and enumerators. Hashed whole: no padding. */
struct type_key {
	const struct machine *machine;
	const char *name;
	const struct scope *scope;
	const struct dwarves_type *target;
	uint64_t size;
	union {
		uint64_t length;	/* of an array */
		struct class_site site; /* of a struct, class, union or enum */
	};
	uint32_t field_count; /* a member pointer has one field: its class */
	uint32_t enumerator_count;
	uint32_t alignment; /* as recorded, or 0 */
	uint16_t traits;    /* enum type_trait */
	uint8_t kind;	    /* enum dwarves_kind */
	uint8_t encoding; /* of a base type or enum, DW_ATE_*; of a function, DW_CC_* or 0 for the normal one
			   */
};

/*
 * A position in the order of the input, such as "the 7th type of the 3rd unit". Threads read units in any
 * order; whatever has the lowest rank wins and comes first, which makes the output the same for any number of
 * them.
 */
struct rank {
	uint64_t unit; /* the object's number, then the unit's; counts from 1, so that 0 means "never seen" */
	uint64_t sequence;
};

static inline int rank_compare(struct rank a, struct rank b)
{
	return COMPARE(a.unit, b.unit) ?: COMPARE(a.sequence, b.sequence);
}

enum class_item_flag {
	ITEM_STATIC_DATA = 1 << 0, /* otherwise a method */
	ITEM_VIRTUAL = 1 << 1,
	ITEM_PURE = 1 << 2,
	ITEM_HAS_SLOT = 1 << 3,
	ITEM_DEFAULTED = 1 << 4, /* inside its class */
	ITEM_DELETED = 1 << 5,
	ITEM_ARTIFICIAL = 1 << 6,
	/* `f() &` and `f() &&` are overloads with one prototype. */
	ITEM_FOR_LVALUES = 1 << 7,
	ITEM_FOR_RVALUES = 1 << 8,
	ITEM_REFERENCE_QUALIFIERS = ITEM_FOR_LVALUES | ITEM_FOR_RVALUES,
};

/* A method or static member. Units list different subsets, so these are outside a class's identity. */
struct class_item {
	struct identity identity;
	const char *name;
	const struct dwarves_type *type;
	struct class_item *next;
	struct rank rank;
	uint32_t fields_before;
	uint32_t vtable_slot;
	uint16_t flags;	 /* enum class_item_flag */
	uint16_t access; /* DWARVES_MEMBER_PRIVATE, DWARVES_MEMBER_PROTECTED or 0 */
};

/*
 * A type is listed if a unit declares it in its own right: a struct, a typedef or `int`, but no pointer or
 * array. dwarves_model_type() steps through those, and this is what only they have.
 */
struct listing {
	struct dwarves_position position;
	uint64_t sequence; /* with the type's first_unit, its rank */
	struct class_item *items;
	const struct dwarves_type *first_alike; /* NULL if this is it */
	struct dwarves_type *next_namesake;	/* in the index of names */
	const struct unit_link *units;		/* those that define it, in order; with DWARVES_LOAD_UNITS */
	struct bindings *bindings;		/* see binding.h */
};

struct unit_link {
	const struct unit_link *next;
	uint64_t unit;
};

struct dwarves_type {
	/* A type that is met again costs one cache line: all that merging reads is at the start. */
	struct identity identity;
	uint64_t first_unit;
	uint64_t notes; /* enum type_note */
	uint16_t depth; /* the longest chain of types below it */
	/* With DWARVES_LOAD_SHORT_NAMES, if it has default template arguments: 1 + the number of those before
	 * them. */
	uint16_t given_arguments;
	uint32_t alignment; /* set by lib/layout, as is `layout` */
	struct type_key key;
	const struct field *fields;
	const struct dwarves_enumerator *enumerators;
	const struct layout *layout;
	struct listing *listing;
	/* Of a declaration, the definitions of its name; of a definition, the next one. */
	struct dwarves_type *definitions;
	struct dwarves_type *completed; /* what replaces it: see complete.h */
};

static inline unsigned type_abi_options(const struct dwarves_type *type)
{
	return notes_abi_options(type->notes);
}

static inline bool kind_is_aggregate(unsigned kind)
{
	return kind == DWARVES_STRUCT || kind == DWARVES_CLASS || kind == DWARVES_UNION;
}

static inline bool kind_is_tagged(unsigned kind)
{
	return kind_is_aggregate(kind) || kind == DWARVES_ENUM;
}

static inline bool kind_is_qualifier(unsigned kind)
{
	return kind >= DWARVES_CONST && kind <= DWARVES_ATOMIC;
}

static inline bool kind_is_pointer(unsigned kind)
{
	return kind >= DWARVES_POINTER && kind <= DWARVES_MEMBER_POINTER;
}

/* Whether a type of this kind holds its target by value. */
static inline bool kind_wraps_target(unsigned kind)
{
	return kind_is_qualifier(kind) || kind == DWARVES_TYPEDEF || kind == DWARVES_ARRAY;
}

static inline bool type_has(const struct dwarves_type *type, enum type_trait traits)
{
	return type->key.traits & traits;
}

/* A named struct, class, union or enum, or a declaration of one. References stop at these. */
static inline bool type_is_named_tag(const struct dwarves_type *type)
{
	return kind_is_tagged(type->key.kind) && type->key.name;
}

static inline const struct dwarves_type *type_unqualified(const struct dwarves_type *type)
{
	while (kind_is_qualifier(type->key.kind))
		type = type->key.target;
	return type;
}

static inline const struct dwarves_type *type_strip(const struct dwarves_type *type)
{
	while (kind_is_qualifier(type->key.kind) || type->key.kind == DWARVES_TYPEDEF)
		type = type->key.target;
	return type;
}

/* What is left without typedefs, qualifiers and array dimensions. */
static inline const struct dwarves_type *type_element(const struct dwarves_type *type)
{
	while (kind_wraps_target(type->key.kind))
		type = type->key.target;
	return type;
}

static inline bool class_item_is_static(const struct class_item *item)
{
	return (item->flags & ITEM_STATIC_DATA) || !item->type->key.field_count ||
	       !(item->type->fields[0].flags & FIELD_ARTIFICIAL);
}

/* Whether a walk over @type needs base/deep_stack.h. Entries that run once for each type spare the others
 * that. */
static inline bool type_is_deep(const struct dwarves_type *type)
{
	return type->depth > 100;
}

/* NULL unless @type is listed. */
static inline const struct dwarves_position *type_position(const struct dwarves_type *type)
{
	return type->listing ? &type->listing->position : NULL;
}

/* Whether an integer or enum type is signed. */
bool type_is_signed(const struct dwarves_type *type);

/* The definition that a declaration means in the units that define @holder: see binding.h. */
const struct dwarves_type *type_definition(const struct dwarves_type *type,
					   const struct dwarves_type *holder);

/*
 * Give a typedef, qualifier or array the size that follows from its target. Its @notes matter for _Atomic,
 * which clang pads. A vector keeps a size that it has.
 */
void type_key_derive_size(struct type_key *key, uint64_t notes);

struct out;

/* Write the name of @type with its namespaces and classes. A function ends the chain. */
void out_qualified_name(struct out *out, const struct dwarves_type *type);

/* The discriminant value of the variant with this interned name; NULL for the one that takes all other
 * values. */
const struct dwarves_enumerator *type_variant_value(const struct dwarves_type *type, const char *variant);

void out_enumerator_value(struct out *out, const struct dwarves_enumerator *enumerator);
