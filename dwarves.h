/*
 * libdwarves: the types of a program, as its debug information describes them.
 *
 * The library never exits, never prints unasked and has no mutable globals. A function that can fail
 * returns NULL on success, and otherwise an error that the caller frees.
 *
 * Two rules let this interface grow. An option struct starts with its own size, and zero means the default
 * for every other field; NULL stands for all the defaults. A struct that the library returns by pointer may
 * gain fields at its end, so never allocate one or step from one to the next.
 */
#ifndef DWARVES_H
#define DWARVES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DWARVES_API __attribute__((visibility("default")))

/** The release of the library that is running, such as "0.1.0". */
DWARVES_API const char *dwarves_release(void);

/* ---- Errors ---- */

struct dwarves_error;

/** One line, without a newline: the file, the cause, and the cure when it is known. */
DWARVES_API const char *dwarves_error_message(const struct dwarves_error *error);

/** What kind of failure an error is. More may be added. */
enum dwarves_error_code {
	DWARVES_ERROR_BAD_INPUT = 1, /**< damaged, or of the wrong kind */
	DWARVES_ERROR_NO_MEMORY,
	DWARVES_ERROR_SYSTEM, /**< see dwarves_error_errno() */
	DWARVES_ERROR_NO_DEBUG_INFO,
	DWARVES_ERROR_NOT_FOUND,    /**< no such type, member, function or address */
	DWARVES_ERROR_UNSUPPORTED,  /**< sound input that this release cannot use */
	DWARVES_ERROR_LIMIT,	    /**< input that is past one of the documented limits */
	DWARVES_ERROR_BAD_ARGUMENT, /**< the caller's mistake */
	DWARVES_ERROR_NO_BTF,
	DWARVES_ERROR_NO_BTF_BASE,	/**< split BTF needs dwarves_load_opts.btf_base */
	DWARVES_ERROR_BTF_NAME,		/**< a symbol's name needs DWARVES_BTF_ENCODE_FORCE */
	DWARVES_ERROR_BTF_NOT_IN_PLACE, /**< the input needs dwarves_btf_opts.detached */
};

DWARVES_API enum dwarves_error_code dwarves_error_code(const struct dwarves_error *error);
/** The errno value behind the error, or 0. */
DWARVES_API int dwarves_error_errno(const struct dwarves_error *error);
/** The file, or archive member, that the message starts with; NULL if it is about none. */
DWARVES_API const char *dwarves_error_file(const struct dwarves_error *error);
DWARVES_API void dwarves_error_free(struct dwarves_error *error);

/* ---- Loading ---- */

/** All the types of some files, each held once. It owns everything reached from it, and never changes. */
struct dwarves_model;
struct dwarves_type;

/** Parts of the debug information that take time to read, and are left out unless asked for. */
enum dwarves_load_part {
	DWARVES_LOAD_POSITIONS = 1 << 0,    /**< source files and lines */
	DWARVES_LOAD_METHODS = 1 << 1,	    /**< C++ member functions */
	DWARVES_LOAD_UNITS = 1 << 2,	    /**< which compile units define which types */
	DWARVES_LOAD_FUNCTIONS = 1 << 3,    /**< with their copies and source positions */
	DWARVES_LOAD_VARIABLES = 1 << 4,    /**< those with static storage, with their source positions */
	DWARVES_LOAD_DECLARATIONS = 1 << 5, /**< of these two, also the ones that are defined nowhere */
	DWARVES_LOAD_LOCATIONS = 1 << 6,    /**< of each copy of a function: where its parameters arrive */
	DWARVES_LOAD_BODIES = 1 << 7,	    /**< of each copy: its variables, labels and inlined calls */
	DWARVES_LOAD_SYMBOLS = 1 << 8,	    /**< the ELF symbol tables */
	DWARVES_LOAD_DECL_TAGS = 1 << 20,   /**< of functions and their parameters */
	/** With DWARVES_LOAD_SYMBOLS: an ELF file that has no DWARF gives its symbols, and is no problem. */
	DWARVES_LOAD_WITHOUT_DWARF = 1 << 21,
	DWARVES_LOAD_EXPRESSIONS =
		1 << 26, /**< with DWARVES_LOAD_LOCATIONS: see dwarves_local_expression() */
	/**
	 * Name C++ types as people do: `std::string`, no default template arguments, no inline namespaces. It
	 * is for showing them; such a model is unfit for diffs, budgets and patches.
	 */
	DWARVES_LOAD_SHORT_NAMES = 1 << 24,
};

/** The formats of type information to try in each file, and their order. */
enum dwarves_formats {
	DWARVES_DWARF_THEN_BTF,
	DWARVES_BTF_THEN_DWARF,
	DWARVES_DWARF_ONLY,
	DWARVES_BTF_ONLY,
};

struct dwarves_load_opts {
	size_t size;
	unsigned jobs;	/**< threads; 0 for one per CPU. The result never depends on it. */
	unsigned parts; /**< enum dwarves_load_part */
	/** Return false to pass over a unit. @language is a DW_LANG_ value. Any thread may call it. */
	bool (*keep_unit)(void *context, const char *name, unsigned language);
	/** Told the share of the work that is done, from 0 to 1. One thread at a time calls it. */
	void (*progress)(void *context, double done);
	void *context;
	const char *name_prefix; /**< names that start with this are cut down to it */
	bool first_unit_only;
	/**
	 * Return false to pass over a function. Any thread may call it, and many times for one function. Of a
	 * type, only the kind, name, target and parameters may be read this early.
	 */
	bool (*keep_function)(void *context, const char *name, const struct dwarves_type *prototype);
	/** Files that are read as BTF come after the others in the model, and are one unit each. */
	enum dwarves_formats formats;
	/** What split BTF rests on, raw or ELF. Its types come last in the model. */
	const char *btf_base;
	/** 4 or 8: lay the types out as on the sibling machine whose long and pointers have that size. */
	unsigned word_size;
	unsigned unused; /**< never read: for the first callers this was padding, and may hold anything */
};

/**
 * Load the types of @count files into one model, merging those that repeat.
 *
 * A file that cannot be read does not make this fail: the others are loaded, as are the sound units of a
 * damaged file, and the cause becomes one of the model's problems. Always look at dwarves_model_problem().
 */
DWARVES_API struct dwarves_error *dwarves_model_load(const char *const *paths, size_t count,
						     const struct dwarves_load_opts *opts,
						     struct dwarves_model **out);
DWARVES_API void dwarves_model_free(struct dwarves_model *model);

/** What could not be loaded, in the order of the files; NULL past the last. */
DWARVES_API const char *dwarves_model_problem(const struct dwarves_model *model, size_t index);
/** The same problems, with their codes and files. The model owns them. */
DWARVES_API const struct dwarves_error *dwarves_model_error(const struct dwarves_model *model, size_t index);

/**
 * What the user should know although everything was loaded, such as that a machine's alignment rules had to
 * be guessed. A line each, sorted; NULL past the last.
 */
DWARVES_API const char *dwarves_model_remark(const struct dwarves_model *model, size_t index);

/** The structs, classes, unions, enums, typedefs and base types, in order of appearance; NULL past the last.
 */
DWARVES_API const struct dwarves_type *dwarves_model_type(const struct dwarves_model *model, size_t index);

/**
 * The next type called @name after @previous (NULL for the first), or NULL.
 *
 * @name may be bare or qualified, may start with a keyword such as "struct", and may leave out template
 * arguments. Spacing makes no difference. A type that is declared, but defined nowhere, is found as well.
 */
DWARVES_API const struct dwarves_type *dwarves_model_find(const struct dwarves_model *model, const char *name,
							  const struct dwarves_type *previous);

/** Store up to @most names that resemble @name, nearest first, and return how many. */
DWARVES_API size_t dwarves_model_suggest(const struct dwarves_model *model, const char *name,
					 const char **names, size_t most);

struct dwarves_unit {
	const char *name;
	const struct dwarves_type *const *types; /**< the named types that it defines */
	size_t type_count;
	const char *directory; /**< in which the compiler ran, or NULL */
	const char *producer;  /**< the compiler, with the flags that it recorded, or NULL */
};

/** The compile units, in order; NULL past the last. Needs DWARVES_LOAD_UNITS. */
DWARVES_API const struct dwarves_unit *dwarves_model_unit(const struct dwarves_model *model, size_t index);

/* ---- Types ---- */

enum dwarves_kind {
	DWARVES_VOID,
	DWARVES_BASE,
	DWARVES_POINTER,
	DWARVES_REFERENCE,
	DWARVES_RVALUE_REFERENCE,
	DWARVES_MEMBER_POINTER,
	DWARVES_CONST,
	DWARVES_VOLATILE,
	DWARVES_RESTRICT,
	DWARVES_ATOMIC,
	DWARVES_TYPEDEF,
	DWARVES_ARRAY, /**< one dimension; its target may be another array */
	DWARVES_FUNCTION,
	DWARVES_STRUCT,
	DWARVES_CLASS,
	DWARVES_UNION,
	DWARVES_ENUM,
	DWARVES_OTHER, /**< one that C has no word for, such as a Fortran string */
};

enum dwarves_type_flag {
	DWARVES_TYPE_DECLARATION = 1 << 0, /**< a name without a body; see dwarves_type_definition() */
	DWARVES_TYPE_SIZE_UNKNOWN = 1 << 1,
	DWARVES_TYPE_LOCAL = 1 << 2,	       /**< defined inside a function */
	DWARVES_TYPE_TYPEDEFED = 1 << 3,       /**< has no name of its own, but a typedef gives it one */
	DWARVES_TYPE_NESTED = 1 << 4,	       /**< has no name, and is the type of a member */
	DWARVES_TYPE_PACKED = 1 << 5,	       /**< its layout is tighter than the ABI would make it */
	DWARVES_TYPE_FLEXIBLE = 1 << 6,	       /**< its last member is an array of no length */
	DWARVES_TYPE_EMBEDS_FLEXIBLE = 1 << 7, /**< holds such a type by value, at any depth */
	DWARVES_TYPE_FROM_BTF = 1 << 8, /**< BTF has no alignments, _Atomic, vectors or array dimensions */
};

DWARVES_API enum dwarves_kind dwarves_type_kind(const struct dwarves_type *type);
/** enum dwarves_type_flag */
DWARVES_API unsigned dwarves_type_flags(const struct dwarves_type *type);
/** The name without its scope, or NULL. */
DWARVES_API const char *dwarves_type_name(const struct dwarves_type *type);
/** The name with its namespaces and classes, to be freed; "" if it has none, NULL if memory ran out. */
DWARVES_API char *dwarves_type_qualified_name(const struct dwarves_type *type);
/** sizeof, or 0 if it is not known. */
DWARVES_API uint64_t dwarves_type_size(const struct dwarves_type *type);
/** The alignment in bytes that the type has as a member. */
DWARVES_API uint64_t dwarves_type_alignment(const struct dwarves_type *type);
/** The EM_ value of the machine that @type is laid out for; *@word_size becomes the size of its pointers. */
DWARVES_API unsigned dwarves_type_machine(const struct dwarves_type *type, unsigned *word_size);
/** What is pointed to, qualified, named, returned or held in an array; an enum's integer type; or NULL. */
DWARVES_API const struct dwarves_type *dwarves_type_target(const struct dwarves_type *type);
/** @type without typedefs and qualifiers. */
DWARVES_API const struct dwarves_type *dwarves_type_strip(const struct dwarves_type *type);
/** Whether @type is a signed integer or enum, behind any typedefs and qualifiers. */
DWARVES_API bool dwarves_type_is_signed(const struct dwarves_type *type);

/**
 * The definition that a declaration stands for, or NULL. Any other type stands for itself.
 *
 * A named struct, class, union or enum behind a pointer or in a prototype is always a declaration. It binds
 * to the only definition of that name. If there are several, it binds to the one that shares a compile
 * unit with @holder, which may be NULL; that needs DWARVES_LOAD_UNITS.
 */
DWARVES_API const struct dwarves_type *dwarves_type_definition(const struct dwarves_type *type,
							       const struct dwarves_type *holder);

/** Likewise, for a type that is used in the compile unit at index @unit of dwarves_model_unit(). */
DWARVES_API const struct dwarves_type *dwarves_type_definition_in(const struct dwarves_type *type,
								  size_t unit);

/** The types of the parameters of a DWARVES_FUNCTION, `this` included; NULL past the last. */
DWARVES_API const struct dwarves_type *dwarves_type_parameter(const struct dwarves_type *type, size_t index);

/**
 * The first listed type that has the same layout and text as @type, which is mostly @type itself. Two such
 * types differ only in what a typedef's name hides behind a pointer.
 */
DWARVES_API const struct dwarves_type *dwarves_type_first_alike(const struct dwarves_type *type);

/** Where a type, function or variable first appears. */
struct dwarves_position {
	const char *unit;
	const char *file; /**< NULL if unknown, or without DWARVES_LOAD_POSITIONS */
	uint64_t line;
	uint64_t entry_offset; /**< in its section of the debug information */
	const char *directory; /**< in which the compiler ran; of types only, and NULL like `file` */
};

/** NULL for types that dwarves_model_type() does not list. */
DWARVES_API const struct dwarves_position *dwarves_type_position(const struct dwarves_type *type);

struct dwarves_enumerator {
	const char *name;
	uint64_t value; /**< to be read as int64_t if is_negative */
	bool is_negative;
};

/** The constants of an enum, or the discriminant values of a type's variants; NULL past the last. */
DWARVES_API const struct dwarves_enumerator *dwarves_type_enumerator(const struct dwarves_type *type,
								     size_t index);

/* ---- Layouts ---- */

enum dwarves_member_flag {
	DWARVES_MEMBER_BITFIELD = 1 << 0,
	DWARVES_MEMBER_BASE = 1 << 1,
	DWARVES_MEMBER_VIRTUAL = 1 << 2,
	DWARVES_MEMBER_VTABLE_POINTER = 1 << 3,
	DWARVES_MEMBER_DISCRIMINANT = 1 << 4,
	DWARVES_MEMBER_VARIANT = 1 << 5, /**< one of several alternatives; it spans the bytes of its fields */
	DWARVES_MEMBER_PRIVATE = 1 << 6,
	DWARVES_MEMBER_PROTECTED = 1 << 7,
	DWARVES_MEMBER_OFFSET_UNKNOWN = 1 << 8,
	DWARVES_MEMBER_SIZE_UNKNOWN = 1 << 9, /**< bit_size reaches to whatever comes next */
	DWARVES_MEMBER_FORCED_ALIGNMENT = 1 << 10,
	DWARVES_MEMBER_ASSUMED_ALIGNMENT = 1 << 11, /**< not recorded, but it would explain the offset */
	DWARVES_MEMBER_NO_UNIQUE_ADDRESS = 1 << 12,
};

struct dwarves_member {
	const char *name; /**< NULL for a base or an anonymous member */
	const struct dwarves_type *type;
	uint64_t bit_offset;  /**< from the start of its holder, in memory order on either byte order */
	uint64_t bit_size;    /**< a bit-field's width; for a base, the part that it occupies here */
	uint64_t shared_bits; /**< how many of those another member has too, and is counted for */
	uint64_t hole_bytes;  /**< unused bytes just before it */
	uint32_t hole_bits;   /**< unused bits just before those, in a bit-field's storage unit */
	uint32_t alignment;   /**< in bytes */
	uint32_t flags;	      /**< enum dwarves_member_flag */
};

/** The data members and bases of a struct, class or union; NULL past the last. */
DWARVES_API const struct dwarves_member *dwarves_type_member(const struct dwarves_type *type, size_t index);

/** Where the bits of a type go. In a struct or class, the sizes here add up to the whole. */
struct dwarves_summary {
	uint64_t members;
	uint64_t member_bytes; /**< outside bit-fields, counting shared bytes once */
	uint64_t bitfield_bits;
	uint64_t holes, hole_bytes;
	uint64_t bit_holes, hole_bits;
	uint64_t padding, bit_padding; /**< bytes and bits after the last member */
	uint64_t unknown_bytes;	       /**< may belong to members of unknown size or offset */
};

/** NULL unless @type is a defined struct, class or union. */
DWARVES_API const struct dwarves_summary *dwarves_type_summary(const struct dwarves_type *type);

/* ---- Functions, variables and symbols ---- */

enum dwarves_place_flag {
	DWARVES_PLACE_UNLINKED = 1 << 0, /**< in an object or a kernel module: the address is made up */
	DWARVES_PLACE_WRITABLE = 1 << 1,
	DWARVES_PLACE_THREAD_LOCAL = 1 << 2, /**< the address counts from the start of a thread's block */
	DWARVES_PLACE_PER_CPU = 1 << 3,
};

/** Where code or data lies. */
struct dwarves_place {
	const char *input;   /**< the file, or archive member; equal names are one pointer */
	const char *section; /**< NULL if it lies in none */
	uint64_t address;    /**< at link time */
	uint64_t offset;     /**< in the section */
	uint64_t size;
	unsigned flags; /**< enum dwarves_place_flag */
};

/** What is known of a function or a variable. */
enum dwarves_linkage_flag {
	DWARVES_EXTERNAL = 1 << 0, /**< not static */
	/** In .dynsym, or named by the kernel's EXPORT_SYMBOL(); in a plain object, global and not hidden. */
	DWARVES_EXPORTED = 1 << 1,
	DWARVES_UNDEFINED = 1 << 2, /**< only declared; needs DWARVES_LOAD_DECLARATIONS */
	DWARVES_WEAK = 1 << 3,
	DWARVES_ARTIFICIAL = 1 << 4,	  /**< made by the compiler */
	DWARVES_IN_FUNCTION = 1 << 5,	  /**< defined inside a function */
	DWARVES_DECLARED_INLINE = 1 << 6, /**< only gcc records this */
	DWARVES_INLINED = 1 << 7,	  /**< somewhere, or at least cloned */
	DWARVES_EXPORT_UNKNOWN = 1 << 8,  /**< read from a separate debug file, which lacks .dynsym */
	DWARVES_ASSEMBLY = 1 << 9,	  /**< its prototype is that of a declaration, if one was loaded */
	/** Only its symbol and a declaration tell of it: assembly, the linker or a unit without -g defines
	 * it. */
	DWARVES_FROM_DECLARATION = 1 << 10,
	DWARVES_UNTYPED = 1 << 11, /**< its unit has no types, as with -g1: its own type means nothing */
};

/** What functions and variables have in common. */
struct dwarves_entity {
	const char *name;
	const char *qualified_name;	 /**< with its namespaces, classes and enclosing function */
	const char *linkage_name;	 /**< NULL unless it differs from the name */
	const char *input;		 /**< the first file that has it */
	const struct dwarves_type *type; /**< of a function, its prototype */
	struct dwarves_position position;
	size_t unit;	       /**< for dwarves_model_unit(); SIZE_MAX without DWARVES_LOAD_UNITS */
	uint32_t declarations; /**< how many others there are; needs DWARVES_LOAD_DECLARATIONS */
	uint32_t flags;	       /**< enum dwarves_linkage_flag */
};

struct dwarves_variable {
	const struct dwarves_entity *entity;
	const struct dwarves_place *place; /**< NULL if it is undefined or was optimized out */
	const char *symbol;		   /**< its name in the symbol table, or NULL */
};

/** A function of the source. One in a header is held once, however many units have it. */
struct dwarves_function {
	const struct dwarves_entity *entity;
	const char *const *parameter_names; /**< one for each parameter; NULL where it has none */
	size_t parameter_count;
	uint64_t code_size;	/**< of all its copies */
	uint64_t definitions;	/**< how many units define it */
	uint64_t inlined_calls; /**< where it was inlined; these two need DWARVES_LOAD_BODIES */
	uint64_t inlined_bytes;
	unsigned calling_convention; /**< a DW_CC_ value, or 0 for the usual one. gcc records none. */
};

/**
 * The text of each btf_decl_tag of @function; NULL past the last. *@parameter becomes the index of the
 * parameter that has it, or -1 for the function itself. Needs DWARVES_LOAD_DECL_TAGS.
 */
DWARVES_API const char *dwarves_function_tag(const struct dwarves_function *function, size_t index,
					     int *parameter);

/** These three are in order of appearance, and give NULL past the last. */
DWARVES_API const struct dwarves_function *dwarves_model_function(const struct dwarves_model *model,
								  size_t index);
DWARVES_API const struct dwarves_variable *dwarves_model_variable(const struct dwarves_model *model,
								  size_t index);
DWARVES_API const struct dwarves_symbol *dwarves_model_symbol(const struct dwarves_model *model,
							      size_t index);

/** What describes a symbol, or why nothing does. More may be added. */
enum dwarves_symbol_status {
	DWARVES_SYMBOL_UNJUDGED, /**< code needs DWARVES_LOAD_FUNCTIONS, and data DWARVES_LOAD_VARIABLES */
	/* These four have a function or a variable. */
	DWARVES_SYMBOL_DESCRIBED,
	DWARVES_SYMBOL_ALIAS,	      /**< another name for it */
	DWARVES_SYMBOL_DECLARED,      /**< see DWARVES_FROM_DECLARATION; needs DWARVES_LOAD_DECLARATIONS */
	DWARVES_SYMBOL_INSIDE,	      /**< a part of it */
	DWARVES_SYMBOL_IMPORTED,      /**< a program's copy of a variable that a shared library defines */
	DWARVES_SYMBOL_INDIRECT,      /**< an ifunc: its code is chosen at run time */
	DWARVES_SYMBOL_GENERATED,     /**< made up by a compiler or linker: a vtable, a thunk, a literal, a
					 version */
	DWARVES_SYMBOL_LABEL,	      /**< an address or a number, without a type and a size */
	DWARVES_SYMBOL_ASSEMBLY,      /**< in a unit of assembly, which does not describe it */
	DWARVES_SYMBOL_OMITTED,	      /**< its unit has debug information, but none for it */
	DWARVES_SYMBOL_NO_DEBUG_INFO, /**< no unit that was read tells of it */
};

/** One word for @status, such as "alias" or "no_debug_info". */
DWARVES_API const char *dwarves_symbol_status_name(enum dwarves_symbol_status status);

/** A defined ELF symbol that has a name. */
struct dwarves_symbol {
	const char *name;
	const struct dwarves_place *place;
	uint32_t index;	       /**< in its table */
	uint8_t type, binding; /**< STT_ and STB_ values */
	bool is_exported;
	const char *version;	 /**< such as "GLIBC_2.2.5", or NULL. The name may end in it as well. */
	bool is_default_version; /**< name@@VERSION, and not name@VERSION */
	bool is_code;		 /**< a function, or a label in an executable section */
	enum dwarves_symbol_status status;
	const struct dwarves_function *function; /**< at most one of these two is not NULL */
	const struct dwarves_variable *variable;
	const char *source; /**< its compile unit, or else the file that the symbol table names; or NULL */
};

enum dwarves_copy_flag {
	DWARVES_COPY_CLONE = 1 << 0, /**< .isra, .constprop and the like: its parameters may differ */
	DWARVES_COPY_PART = 1 << 1,  /**< .part: the rest of a function whose start was inlined */
	DWARVES_COPY_COLD = 1 << 2,  /**< a fragment of another copy: it is jumped to, never called */
	/* These need DWARVES_LOAD_LOCATIONS. */
	DWARVES_COPY_PARAMETER_MOVED = 1
				       << 3, /**< one is said to arrive in another register than the ABI's */
	DWARVES_COPY_PARAMETER_MISSING =
		1 << 4,		      /**< one that the ABI puts in a register is gone, or constant */
	DWARVES_COPY_NOCALL = 1 << 5, /**< the compiler says that it no longer follows its prototype */
};

/** A run of machine code that was made from a function, and not inlined. */
struct dwarves_copy {
	const struct dwarves_function *function;
	const struct dwarves_place *place; /**< starts at the entry */
	const char *symbol;		   /**< the ELF symbol there, or NULL */
	const char *unit_name;
	size_t unit;	/**< as in struct dwarves_entity */
	unsigned flags; /**< enum dwarves_copy_flag */
};

/** In order of appearance, each followed by its cold fragments; NULL past the last. */
DWARVES_API const struct dwarves_copy *dwarves_function_copy(const struct dwarves_function *function,
							     size_t index);

enum dwarves_location_kind {
	DWARVES_OPTIMIZED_OUT,
	DWARVES_IN_REGISTER,
	DWARVES_AT_REGISTER, /**< in memory, at the register plus `value` */
	DWARVES_ON_STACK,    /**< in memory, at the canonical frame address plus `value` */
	DWARVES_AT_ADDRESS,  /**< in memory, at `value` */
	DWARVES_AT_THREAD_OFFSET,
	DWARVES_CONSTANT,    /**< it is `value` */
	DWARVES_ENTRY_VALUE, /**< it is what the register held when the function was entered */
	DWARVES_COMPUTED,    /**< by a longer expression */
	DWARVES_IN_PIECES,
};

struct dwarves_location {
	enum dwarves_location_kind kind;
	unsigned register_number;  /**< as DWARF counts them */
	const char *register_name; /**< NULL if there is none, or the machine is not known */
	int64_t value;
	uint64_t piece_bits;			   /**< of a piece: its size */
	const struct dwarves_location *next_piece; /**< of DWARVES_IN_PIECES, the first */
};

enum dwarves_local_kind {
	DWARVES_LOCAL_PARAMETER,
	DWARVES_LOCAL_VARIABLE,
	DWARVES_LOCAL_LABEL,
	DWARVES_LOCAL_BLOCK,
	DWARVES_LOCAL_INLINED_CALL,
};

/** Something inside a copy of a function. */
struct dwarves_local {
	enum dwarves_local_kind kind;
	unsigned depth; /**< how many blocks and inlined calls enclose it */
	const char *name;
	const struct dwarves_type *type; /**< of a parameter or variable */
	uint64_t line;			 /**< of its declaration, or of the call */
	uint64_t code_size;		 /**< of a block or an inlined call */
	int abi_register; /**< in which the ABI passes a parameter of the copy; -1 if none, or not known */
};

/**
 * First the parameters, one for each in the prototype, with DWARVES_LOAD_LOCATIONS or DWARVES_LOAD_BODIES.
 * With the latter the rest follows, each block and inlined call before what it holds. NULL past the last.
 * There are none for assembly, or for code that only the symbol table tells of.
 */
DWARVES_API const struct dwarves_local *dwarves_copy_local(const struct dwarves_copy *copy, size_t index);

/**
 * Where a parameter or variable is just before the instruction at @address; NULL if it is out of scope.
 * Needs DWARVES_LOAD_LOCATIONS, and for any address but the copy's entry DWARVES_LOAD_BODIES as well.
 * Of a block or an inlined call, it tells only whether that holds the address.
 */
DWARVES_API const struct dwarves_location *dwarves_local_location(const struct dwarves_local *local,
								  uint64_t address);

/* ---- Reorganizing ---- */

enum dwarves_constraint_kind {
	DWARVES_PIN,		/**< each keeps its offset */
	DWARVES_TOGETHER,	/**< no other member comes between them */
	DWARVES_SAME_CACHELINE, /**< they lie in one cacheline, if the struct starts one */
	DWARVES_STAY,		/**< none is moved, and those that are neighbours remain so */
	DWARVES_FENCE,		/**< none is moved, and no other member crosses one of them */
};

/** This struct does not grow. */
struct dwarves_constraint {
	enum dwarves_constraint_kind kind;
	const struct dwarves_member *const *members; /**< of the struct that is reorganized */
	size_t count;
};

struct dwarves_reorganize_opts {
	size_t size;
	bool any_order;	 /**< only the size matters: do not spend time on keeping the edit small */
	bool keep_types; /**< never narrow a bit-field's type; constraints and keep_cachelines imply it */
	/** No member crosses one that has no size, or one that is aligned to a cacheline. */
	bool keep_cachelines;
	unsigned cacheline_size; /**< 0 for 64 */
	/** If the present order breaks these, the result keeps them even if it is larger. */
	const struct dwarves_constraint *constraints;
	size_t constraint_count;
	/**
	 * Clauses, or NULL, that end two of the notes and tell the caller's own user what to do: how to ask
	 * for keep_cachelines, and how to get advice for the unnamed type of a member.
	 */
	const char *keep_cachelines_hint, *unnamed_type_hint;
};

/** A member that moves, or a bit-field that gets a narrower type. */
struct dwarves_step {
	const struct dwarves_member *member;	 /**< these three are members of the original type */
	const struct dwarves_member *from_after; /**< NULL: the start */
	const struct dwarves_member *to_after;
	const struct dwarves_type *new_type; /**< NULL for a move */
};

struct dwarves_plan {
	const struct dwarves_type *original;
	const struct dwarves_type *result; /**< the original itself if nothing is gained */
	const char *refusal;		   /**< why there is no advice, or NULL */
	bool proven;			   /**< no order that is allowed is smaller */
	bool has_conflict;		   /**< the refusal names constraints that cannot all be kept */
};

/**
 * Find the smallest edit that makes @type, or the struct that it is a typedef of, as small as it can be.
 * The plan must not outlive the model.
 */
DWARVES_API struct dwarves_error *dwarves_reorganize(const struct dwarves_type *type,
						     const struct dwarves_reorganize_opts *opts,
						     struct dwarves_plan **out);
/** The steps that lead to the result, in order; NULL past the last. */
DWARVES_API const struct dwarves_step *dwarves_plan_step(const struct dwarves_plan *plan, size_t index);
/** What to know before following the plan, a sentence each; NULL past the last. */
DWARVES_API const char *dwarves_plan_note(const struct dwarves_plan *plan, size_t index);
/**
 * The size that any type would have once the plan is followed, with its own members in their present order;
 * 0 if its layout cannot be worked out. The plan keeps the answers, so one thread at a time may ask.
 */
DWARVES_API struct dwarves_error *dwarves_plan_holder_size(struct dwarves_plan *plan,
							   const struct dwarves_type *holder, uint64_t *size);
DWARVES_API void dwarves_plan_free(struct dwarves_plan *plan);

/**
 * Pack @count integers into as small a struct as the reorganizer can, and store its size in *@size.
 *
 * Member i is @widths[i] bits wide, from 1 to 64. Its type is the narrowest integer of 1, 2, 4 or 8 bytes
 * that holds it, aligned to its size, and it is a bit-field unless it fills that. Declared in the order of
 * the @bit_offsets that this stores, the members get those offsets from a System V compiler.
 */
DWARVES_API struct dwarves_error *dwarves_compose(const unsigned *widths, size_t count, uint64_t *bit_offsets,
						  uint64_t *size);

/* ---- Compilable C ---- */

enum dwarves_emit_flag {
	/** For BPF programs: an include guard and preserve_access_index, and no offsets in comments. */
	DWARVES_EMIT_VMLINUX_H = 1 << 0,
	DWARVES_EMIT_NO_ATOMIC_TYPEDEFS = 1 << 1, /**< use those of <stdatomic.h> without defining them */
};

struct dwarves_emit_opts {
	size_t size;
	unsigned flags;	      /**< enum dwarves_emit_flag */
	unsigned print_flags; /**< DWARVES_PRINT_QUIET, _HEX, _POSITION and _FLAT_ARRAYS */
	const struct dwarves_type *const *types;
	size_t type_count;
	const struct dwarves_function *const *functions; /**< written as stubs, after what they point to */
	size_t function_count;
	/** Told in one line of each that C cannot express. If NULL, the first of them is an error. */
	void (*left_out)(void *context, const char *message);
	void *context;
};

/**
 * Print the types and functions as C, each after all that it needs. Compiled for their target by gcc or
 * clang, every type has the size and offsets that it has in the model. Of things that share a name, the
 * second gets the suffix ___2, and so on. With DWARVES_LOAD_UNITS, a pointer leads to the right one of them.
 */
DWARVES_API struct dwarves_error *dwarves_emit(const struct dwarves_emit_opts *opts, FILE *stream);

/* ---- Writing BTF ---- */

/** What the BTF holds beyond what the oldest kernels know. */
enum dwarves_btf_feature {
	DWARVES_BTF_ENCODE_FORCE = 1 << 0, /**< a symbol whose name is not valid is left out, not an error */
	DWARVES_BTF_VAR = 1 << 1,	   /**< per-CPU variables */
	DWARVES_BTF_FLOAT = 1 << 2,
	DWARVES_BTF_DECL_TAG = 1 << 3,
	DWARVES_BTF_TYPE_TAG = 1 << 4,
	DWARVES_BTF_ENUM64 = 1 << 5,
	DWARVES_BTF_OPTIMIZED_FUNC = 1 << 6,  /**< functions that exist only as clones, such as f.isra.0 */
	DWARVES_BTF_CONSISTENT_FUNC = 1 << 7, /**< only functions whose prototype describes their code */
	DWARVES_BTF_DECL_TAG_KFUNCS = 1 << 8,
	DWARVES_BTF_DISTILLED_BASE = 1 << 9, /**< .BTF.base, so that a module fits other builds of its base */
	DWARVES_BTF_GLOBAL_VAR = 1 << 10,    /**< every variable that has storage */
	DWARVES_BTF_ATTRIBUTES = 1 << 11,    /**< the address space of a kfunc's arena pointers */
	DWARVES_BTF_LAYOUT = 1 << 12,	     /**< a table of the size of each kind of record */
};

enum dwarves_btf_subject {
	DWARVES_BTF_FUNCTION,
	DWARVES_BTF_VARIABLE,
	DWARVES_BTF_TYPE,
};

/** More may be added. */
enum dwarves_btf_outcome {
	DWARVES_BTF_DESCRIBED,
	DWARVES_BTF_EXCLUDED, /**< by the features, or as an alias, clone or piece of something else */
	DWARVES_BTF_NO_DEBUG_INFO,
	DWARVES_BTF_INEXPRESSIBLE, /**< left out, or of a type: written in a plainer form */
};

/** What became of a function or data symbol; or one thing that a type has lost. */
struct dwarves_btf_item {
	const char *name;   /**< for a type without one, that of something which uses it */
	const char *reason; /**< NULL if it is described */
	uint64_t size;	    /**< of a symbol */
	enum dwarves_btf_subject subject;
	enum dwarves_btf_outcome outcome;
};

/** The callbacks run on the caller's thread, once the BTF is stored. Their strings last for the call. */
struct dwarves_btf_opts {
	size_t size;
	unsigned features;    /**< enum dwarves_btf_feature */
	const char *detached; /**< write raw BTF to this file, and leave the input as it is */
	/** Told of each function or variable that has a symbol but is left out. May be NULL. */
	void (*left_out)(void *context, const char *name, const char *reason);
	void *context;
	/** Told of each loss in a type, and then of every function and data symbol. May be NULL. */
	void (*account)(void *context, const struct dwarves_btf_item *item);
	/** Told of each line that dwarves_model_remark() would give. May be NULL. */
	void (*remark)(void *context, const char *text);
};

/**
 * Turn the DWARF of the ELF file @path into BTF, and store that as its .BTF section.
 *
 * With load_opts->btf_base the result is split BTF. The parts and formats of @load_opts are not used.
 * What BTF cannot express is left out, so that the kernel takes the rest.
 * The same input always gives the same bytes. The file is replaced whole or not at all.
 */
DWARVES_API struct dwarves_error *dwarves_btf_encode(const char *path,
						     const struct dwarves_load_opts *load_opts,
						     const struct dwarves_btf_opts *opts);

/* ---- Binary data ---- */

/** The strings are those of the options of pahole(1) that have the same names, and may be NULL. */
struct dwarves_prettify_opts {
	size_t size;
	unsigned print_flags;	  /**< DWARVES_PRINT_HEX; DWARVES_PRINT_POSITION for each record's offset */
	const char *const *types; /**< one for each run of records, with any modifiers: "hdr(sizeof)" */
	size_t type_count;
	const char *header_type;
	const char *seek_bytes, *size_bytes;
	const char *range;     /**< in place of those two */
	uint64_t skip, count;  /**< of each run; a count of 0 sets no limit */
	const char *data_name; /**< for errors */
};

/**
 * Print the bytes of @data, which may be a pipe, as records in the byte order of their types' machine.
 * Offsets count from where @data stands. The records before a damaged one are printed.
 */
DWARVES_API struct dwarves_error *dwarves_prettify(const struct dwarves_model *model,
						   const struct dwarves_prettify_opts *opts, FILE *data,
						   FILE *stream);

/* ---- Printing ---- */

enum dwarves_print_flag {
	DWARVES_PRINT_JSON = 1 << 0,  /**< one JSON object, without a newline, in place of text */
	DWARVES_PRINT_QUIET = 1 << 1, /**< declarations only */
	DWARVES_PRINT_HEX = 1 << 2,
	DWARVES_PRINT_POSITION = 1 << 3,
	DWARVES_PRINT_EXPAND_TYPES = 1 << 4,
	DWARVES_PRINT_EXPAND_POINTERS = 1 << 5,
	DWARVES_PRINT_RELATIVE_OFFSETS = 1 << 6,
	DWARVES_PRINT_FLAT_ARRAYS = 1 << 7,
	DWARVES_PRINT_NO_ALIGNED = 1 << 8,
	DWARVES_PRINT_NO_PACKED = 1 << 9,
	DWARVES_PRINT_NO_FILLERS = 1 << 10, /**< no unnamed bit-fields for gaps that nothing else explains */
	DWARVES_PRINT_CLASSES_AS_STRUCTS = 1 << 11,
	DWARVES_PRINT_PLAIN_FULL_BITFIELDS = 1
					     << 12, /**< a bit-field that fills its type is a plain member */
	DWARVES_PRINT_WIDEST_SCALAR = 1 << 13,
	DWARVES_PRINT_MOVES = 1 << 14, /**< of a plan: a comment for each move */
	DWARVES_PRINT_STEPS = 1 << 15, /**< of a plan: the layout after each step */
	DWARVES_PRINT_NO_PARAMETER_NAMES = 1 << 16,
	DWARVES_PRINT_COLOR = 1 << 17, /**< a terminal's escapes around holes, padding and cachelines */
	DWARVES_PRINT_MAP = 1 << 18,   /**< a character for each byte, in place of a definition */
};

struct dwarves_print_opts {
	size_t size;
	unsigned flags;		 /**< enum dwarves_print_flag */
	unsigned cacheline_size; /**< 0 for 64 */
	unsigned type_width;	 /**< columns for the type of a member; 0 for 26 */
	unsigned unused; /**< never read: for the first callers this was padding, and may hold anything */
};

/** Print the definition of @type with its layout. Fails if @stream does. */
DWARVES_API struct dwarves_error *dwarves_type_print(const struct dwarves_type *type,
						     const struct dwarves_print_opts *opts, FILE *stream);
DWARVES_API struct dwarves_error *dwarves_plan_print(const struct dwarves_plan *plan,
						     const struct dwarves_print_opts *opts, FILE *stream);

/**
 * Store in *@out, to be freed, a declaration of @name, which may be NULL, without the semicolon. An unnamed
 * struct, union or enum is spelled out over several lines; with DWARVES_PRINT_QUIET it becomes "{...}".
 */
DWARVES_API struct dwarves_error *dwarves_type_declaration(const struct dwarves_type *type, const char *name,
							   const struct dwarves_print_opts *opts, char **out);
/** Likewise the prototype of a function, on one line. `this` is shown as a parameter. */
DWARVES_API struct dwarves_error *dwarves_function_declaration(const struct dwarves_function *function,
							       const struct dwarves_print_opts *opts,
							       char **out);

/* ---- Comparing two builds ---- */

/** The changes from one model to another. It must not outlive either. */
struct dwarves_diff;

enum dwarves_diff_part {
	DWARVES_DIFF_TYPES = 1 << 0,
	DWARVES_DIFF_FUNCTIONS = 1 << 1,
	DWARVES_DIFF_VARIABLES = 1 << 2,
};

struct dwarves_waivers;

struct dwarves_diff_opts {
	size_t size;
	unsigned parts; /**< enum dwarves_diff_part; 0 for all */
	bool check_abi; /**< find the changes that break callers of exported symbols */
	/**
	 * With check_abi: whether callers can see what the source file @path defines. A struct that they
	 * cannot see, and reach only through pointers, may change freely. NULL: they see everything.
	 */
	bool (*is_public)(void *context, const char *path);
	void *context;
	/**
	 * With check_abi: called once for each thing that callers reach, but that the debug information does
	 * not describe: a C++ class outside `std` that is only declared, or an indirect function. May be
	 * NULL.
	 */
	void (*unchecked)(void *context, const char *name);
	/** With check_abi: the breaks to accept, or NULL. See dwarves_abi.h. They must outlive the diff. */
	const struct dwarves_waivers *waivers;
};

enum dwarves_change_flag {
	DWARVES_CHANGE_ADDED = 1 << 0,
	DWARVES_CHANGE_REMOVED = 1 << 1,
	DWARVES_CHANGE_EFFECT = 1 << 2, /**< it changed only because a type that it holds did */
	DWARVES_CHANGE_GREW = 1 << 3,	/**< it is in both builds, and is larger in the new one */
	DWARVES_CHANGE_MORE_HOLES = 1 << 4,
	DWARVES_CHANGE_BREAKS_ABI = 1 << 5,
};

struct dwarves_change {
	enum dwarves_diff_part part;
	unsigned flags;	  /**< enum dwarves_change_flag */
	const char *name; /**< qualified */
	const char *unit; /**< in the new build, unless it was removed; "" if there is none */
	/** The type itself, a variable's type or a function's prototype; NULL where there is none. */
	const struct dwarves_type *old_type, *new_type;
	uint64_t old_size, new_size; /**< of a function, its code; 0 where absent or not known */
};

/** What both models must be loaded with for these options: enum dwarves_load_part. */
DWARVES_API unsigned dwarves_diff_needs(const struct dwarves_diff_opts *opts);

DWARVES_API struct dwarves_error *dwarves_diff_models(const struct dwarves_model *old_model,
						      const struct dwarves_model *new_model,
						      const struct dwarves_diff_opts *opts,
						      struct dwarves_diff **out);
DWARVES_API void dwarves_diff_free(struct dwarves_diff *diff);

/** Each change once, by unit and name, with the additions last; NULL past the last. */
DWARVES_API const struct dwarves_change *dwarves_diff_change(const struct dwarves_diff *diff, size_t index);

/**
 * By how much the allocated bytes grew that no function or variable has, such as literals and code without
 * debug information. 0 unless both of those parts were compared, from DWARF.
 */
DWARVES_API int64_t dwarves_diff_uncounted_bytes(const struct dwarves_diff *diff);

enum dwarves_diff_print_flag {
	DWARVES_DIFF_PRINT_DETAILS = 1 << 0,
	DWARVES_DIFF_PRINT_TERSE = 1 << 1, /**< for each type, a line that names the kinds of change */
	DWARVES_DIFF_PRINT_NO_UNITS = 1 << 2,
};

struct dwarves_diff_print_opts {
	size_t size;
	unsigned flags;		 /**< enum dwarves_diff_print_flag */
	unsigned cacheline_size; /**< 0 for 64 */
	const char *title;	 /**< heads the totals over all units; NULL for none */
};

/** Print every change as text. Fails if @stream does. */
DWARVES_API struct dwarves_error *
dwarves_diff_print(const struct dwarves_diff *diff, const struct dwarves_diff_print_opts *opts, FILE *stream);

/** Print one change, with all its details, as a JSON object without a newline. */
DWARVES_API struct dwarves_error *dwarves_change_print_json(const struct dwarves_change *change,
							    const struct dwarves_diff_print_opts *opts,
							    FILE *stream);

/* ---- Pages: HTML that needs no other file ---- */

struct dwarves_page_opts {
	size_t size;
	unsigned cacheline_size; /**< 0 for 64 */
	const char *title;
	/** Makes the plan to draw beside a type, which the page then owns. NULL repacks without constraints.
	 */
	struct dwarves_error *(*plan)(const struct dwarves_type *type, void *context,
				      struct dwarves_plan **out);
	void *context;
};

/**
 * Print a page that lists the structs, classes and unions among @types, which are of @model. It draws them
 * and all that they hold or point to, each beside its repacked layout, and names the model's problems.
 */
DWARVES_API struct dwarves_error *dwarves_types_print_html(const struct dwarves_model *model,
							   const struct dwarves_type *const *types,
							   size_t count, const struct dwarves_page_opts *opts,
							   FILE *stream);

/** Print a page that lists every change, with old and new layouts side by side. */
DWARVES_API struct dwarves_error *dwarves_diff_print_html(const struct dwarves_diff *diff,
							  const struct dwarves_page_opts *opts, FILE *stream);

#ifdef __cplusplus
}
#endif

#endif
