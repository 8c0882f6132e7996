/* More of what a type is: counts, array lengths, encodings, scopes, methods and static members. */
#ifndef DWARVES_TYPES_H
#define DWARVES_TYPES_H

#include "dwarves.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Counts. Each is the first index for which the function of the same name gives NULL. ---- */

DWARVES_API size_t dwarves_model_type_count(const struct dwarves_model *model);
DWARVES_API size_t dwarves_model_unit_count(const struct dwarves_model *model);
DWARVES_API size_t dwarves_model_problem_count(const struct dwarves_model *model);
DWARVES_API size_t dwarves_model_remark_count(const struct dwarves_model *model);
DWARVES_API size_t dwarves_model_function_count(const struct dwarves_model *model);
DWARVES_API size_t dwarves_model_variable_count(const struct dwarves_model *model);
DWARVES_API size_t dwarves_model_symbol_count(const struct dwarves_model *model);
DWARVES_API size_t dwarves_type_member_count(const struct dwarves_type *type);
DWARVES_API size_t dwarves_type_enumerator_count(const struct dwarves_type *type);
DWARVES_API size_t dwarves_type_parameter_count(const struct dwarves_type *type);

/* ---- Properties. None of these looks through typedefs or qualifiers: see dwarves_type_strip(). ---- */

/** More may be added. */
enum dwarves_type_trait {
	DWARVES_TRAIT_VARIADIC = 1 << 0,	/**< a function whose parameters end in `...` */
	DWARVES_TRAIT_UNPROTOTYPED = 1 << 1,	/**< a function of C that was declared as `f()` */
	DWARVES_TRAIT_VECTOR = 1 << 2,		/**< an array that is a SIMD vector */
	DWARVES_TRAIT_NO_LENGTH = 1 << 3,	/**< an array that was declared as `[]` */
	DWARVES_TRAIT_VARIABLE_LENGTH = 1 << 4, /**< an array whose length is computed at run time */
	DWARVES_TRAIT_ENUM_CLASS = 1 << 5,
	DWARVES_TRAIT_VARIANTS = 1 << 6,   /**< a struct with alternatives, such as a Rust enum */
	DWARVES_TRAIT_BIG_ENDIAN = 1 << 7, /**< a base type or enum with its most significant byte first */
};

/** enum dwarves_type_trait */
DWARVES_API unsigned dwarves_type_traits(const struct dwarves_type *type);

/** False if @type has no size, or holds something that is only declared. */
DWARVES_API bool dwarves_type_alignment_is_known(const struct dwarves_type *type);

/** The number of elements in a DWARVES_ARRAY. 0 for other kinds, and where a trait says that it has none. */
DWARVES_API uint64_t dwarves_type_array_length(const struct dwarves_type *type);

/**
 * How a base type or an enum holds its value, as a DW_ATE_ constant of <dwarf.h>: DW_ATE_float,
 * DW_ATE_signed, DW_ATE_boolean and so on. 0 for other kinds, and for an enum that does not say.
 */
DWARVES_API unsigned dwarves_type_encoding(const struct dwarves_type *type);

/** Of a DWARVES_FUNCTION: the compiler's DW_CC_ constant, or 0 for the usual one. gcc records none. */
DWARVES_API unsigned dwarves_type_calling_convention(const struct dwarves_type *type);

/** The class of a DWARVES_MEMBER_POINTER: `A` in `int A::*`. NULL for other kinds. */
DWARVES_API const struct dwarves_type *dwarves_type_containing_class(const struct dwarves_type *type);

/**
 * Each definition that @declaration may stand for: the next after @previous (NULL for the first), or NULL.
 * There are several where compile units define one name differently.
 */
DWARVES_API const struct dwarves_type *dwarves_type_next_definition(const struct dwarves_type *declaration,
								    const struct dwarves_type *previous);

/* ---- Members, as the JSON tells of them ---- */

/** "field", "base", "virtual_base", "vtable_pointer", "discriminant" or "variant". */
DWARVES_API const char *dwarves_member_role(const struct dwarves_member *member);
/** In bytes. Of a bit-field, these two give those of its storage unit. Its flags tell if they are known. */
DWARVES_API uint64_t dwarves_member_offset(const struct dwarves_member *member);
DWARVES_API uint64_t dwarves_member_size(const struct dwarves_member *member);

/* ---- Scopes ---- */

/** A namespace, class or function that types lie in. The model owns it. */
struct dwarves_scope;

/** More may be added. */
enum dwarves_scope_kind {
	DWARVES_SCOPE_NAMESPACE, /**< also a module of Rust or Fortran */
	DWARVES_SCOPE_INLINE_NAMESPACE,
	DWARVES_SCOPE_ANONYMOUS_NAMESPACE,
	DWARVES_SCOPE_TYPE,
	DWARVES_SCOPE_FUNCTION,
};

/** The innermost scope of a type. NULL at file scope, and for a type without a name. */
DWARVES_API const struct dwarves_scope *dwarves_type_scope(const struct dwarves_type *type);
/** NULL for an outermost scope. */
DWARVES_API const struct dwarves_scope *dwarves_scope_parent(const struct dwarves_scope *scope);
DWARVES_API enum dwarves_scope_kind dwarves_scope_kind(const struct dwarves_scope *scope);
/** Never NULL: one that has no name is called "(anonymous namespace)" or "(anonymous)". */
DWARVES_API const char *dwarves_scope_name(const struct dwarves_scope *scope);

/* ---- Methods and static members ---- */

/** A method or a static data member of a C++ class. The model owns it. */
struct dwarves_class_item;

/** More may be added. */
enum dwarves_class_item_flag {
	DWARVES_ITEM_METHOD = 1 << 0, /**< otherwise data */
	DWARVES_ITEM_STATIC = 1 << 1,
	DWARVES_ITEM_PRIVATE = 1 << 2,
	DWARVES_ITEM_PROTECTED = 1 << 3,
	DWARVES_ITEM_VIRTUAL = 1 << 4,
	DWARVES_ITEM_PURE = 1 << 5,	  /**< only clang records this */
	DWARVES_ITEM_DEFAULTED = 1 << 6,  /**< `= default` inside the class; only gcc records this */
	DWARVES_ITEM_DELETED = 1 << 7,	  /**< clang records this in DWARF 5, of special members */
	DWARVES_ITEM_ARTIFICIAL = 1 << 8, /**< declared by the compiler */
};

/**
 * The method or static member of @type after @previous (NULL for the first), or NULL. Methods need
 * DWARVES_LOAD_METHODS. They are gathered from all units, since each lists only the implicit methods and the
 * instances of templates that it uses.
 */
DWARVES_API const struct dwarves_class_item *
dwarves_type_next_item(const struct dwarves_type *type, const struct dwarves_class_item *previous);
DWARVES_API size_t dwarves_type_item_count(const struct dwarves_type *type);

DWARVES_API const char *dwarves_class_item_name(const struct dwarves_class_item *item);
/** Of a method, a DWARVES_FUNCTION whose first parameter is `this`, unless it is static. */
DWARVES_API const struct dwarves_type *dwarves_class_item_type(const struct dwarves_class_item *item);
/** enum dwarves_class_item_flag */
DWARVES_API unsigned dwarves_class_item_flags(const struct dwarves_class_item *item);
/** Store the index of a virtual method in its vtable. False if it has none; a destructor's is not recorded.
 */
DWARVES_API bool dwarves_class_item_vtable_slot(const struct dwarves_class_item *item, uint64_t *slot);

#ifdef __cplusplus
}
#endif

#endif
