/*
 * Open files: asking a program, a kernel or a module one question at a time.
 *
 * dwarves_model_load() reads everything and closes its files. A dwarves_file stays open, and reads only the
 * compile units that bear on each question. An answer is what a whole model would give, whatever was asked
 * before. Any number of threads may ask at once; new answers are worked out one at a time.
 *
 * Addresses are those of the link. In an object or a kernel module they are made up, and struct dwarves_place
 * tells their section and offset.
 *
 * The file is mapped. It may be removed or renamed over while it is open, but if it is cut short, the process
 * gets SIGBUS.
 */
#ifndef DWARVES_FILE_H
#define DWARVES_FILE_H

#include "dwarves.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Opening ---- */

struct dwarves_file;

struct dwarves_file_opts {
	size_t size;
	size_t jobs; /**< threads that one question may use; 0 for one per CPU */
};

/**
 * Open an ELF file, which may be compressed or a pipe, but not an archive. Its DWARF, or its separate debug
 * file, is sought by the first question that needs it, which fails with DWARVES_ERROR_NO_DEBUG_INFO if there
 * is none.
 */
DWARVES_API struct dwarves_error *dwarves_file_open(const char *path, const struct dwarves_file_opts *opts,
						    struct dwarves_file **out);

/** Frees every answer too. Accepts NULL. */
DWARVES_API void dwarves_file_close(struct dwarves_file *file);

/** What the ELF header and the notes say. */
struct dwarves_file_info {
	const char *path;
	const uint8_t *build_id; /**< NULL if it has none */
	size_t build_id_size;
	unsigned machine;   /**< an EM_ value */
	unsigned word_size; /**< 4 or 8 */
	bool is_big_endian;
	bool is_unlinked;	      /**< an object or a kernel module */
	bool is_position_independent; /**< a shared library, or a program that is linked like one */
};

DWARVES_API const struct dwarves_file_info *dwarves_file_info(const struct dwarves_file *file);

/** How many times a compile unit has been read so far: a measure of the work that does not depend on time. */
DWARVES_API uint64_t dwarves_file_units_read(const struct dwarves_file *file);

/* ---- Excerpts: models of part of a file ---- */

/** What an excerpt must hold. */
struct dwarves_excerpt_opts {
	size_t size;
	/** As dwarves_model_find() takes them. What they only point to need not be defined in the excerpt. */
	const char *const *type_names;
	size_t type_name_count;
	/** Plain, qualified or mangled names, or the symbols of copies. Each comes with all its copies. */
	const char *const *function_names;
	size_t function_name_count;
	/** Of code. A function comes with the copies that the unit of that address has. */
	const uint64_t *addresses;
	size_t address_count;
	/** Plain or qualified names. */
	const char *const *variable_names;
	size_t variable_name_count;
	/**
	 * In ascending order. If there are any, a function is read only if its code has one of these
	 * addresses, and a variable only if it starts at one. That spares most of each unit.
	 */
	const uint64_t *only_at;
	size_t only_at_count;
};

/**
 * Like dwarves_model_load(), but read only what @wanted needs. The model tells of those things as a whole
 * model would. Whatever else it holds may be incomplete, and so are its counts of inlined calls. Damage in
 * other units goes unnoticed. The formats of @opts make no difference: only DWARF is read.
 *
 * Free the model with dwarves_model_free(), before the file is closed.
 */
DWARVES_API struct dwarves_error *dwarves_file_excerpt(struct dwarves_file *file,
						       const struct dwarves_excerpt_opts *wanted,
						       const struct dwarves_load_opts *opts,
						       struct dwarves_model **out);

/**
 * Likewise for only the first type that dwarves_model_find() gives for @name, so that it can be shown while
 * the others are sought. *@out becomes NULL if it cannot be known early, as in C++, where later units add to
 * a class.
 */
DWARVES_API struct dwarves_error *dwarves_file_excerpt_first(struct dwarves_file *file, const char *name,
							     const struct dwarves_load_opts *opts,
							     struct dwarves_model **out);

/*
 * ---- Questions ----
 *
 * The file owns each answer, which never changes, and gives the same one when it is asked again. That takes
 * no lock and no search for a question by address. Where there is nothing to tell, the answer is NULL or has
 * a count of 0, and that is no error. If a unit that bears on the question is damaged, that is one.
 *
 * Two answers do not share their types: dwarves_file_definition() leads from either to one and the same.
 */

/* ---- Bytes and sections. These need no DWARF. ---- */

/**
 * The bytes from @address to the end of its section, and in *@size their number. NULL if the file has none
 * there, as a separate debug file does not. In an object or a module, no relocation is applied to them.
 */
DWARVES_API const uint8_t *dwarves_file_bytes(const struct dwarves_file *file, uint64_t address,
					      size_t *size);

/** The address that the byte at @offset of the file is loaded to. False if it is not loaded. */
DWARVES_API bool dwarves_file_address_of_offset(const struct dwarves_file *file, uint64_t offset,
						uint64_t *address);

/** The address of the first section called @name that takes up memory. False if there is none. */
DWARVES_API bool dwarves_file_section_address(const struct dwarves_file *file, const char *name,
					      uint64_t *address);

/** The other way round. False if the byte at @address does not come from the file. */
DWARVES_API bool dwarves_file_offset_of_address(const struct dwarves_file *file, uint64_t address,
						uint64_t *offset);

struct dwarves_section {
	const char *name;
	const uint8_t *bytes; /**< as they are stored, perhaps compressed; NULL if the file has none */
	uint64_t address;     /**< 0 unless it takes up memory */
	uint64_t offset, size, alignment;
	uint64_t flags;		   /**< SHF_ values */
	uint32_t type, link, info; /**< as in its ELF header */
};

/** By ELF index, so the first is the null section. They are those of the named file, not of its debug file.
 */
DWARVES_API struct dwarves_error *dwarves_file_sections(struct dwarves_file *file,
							const struct dwarves_section *const **sections,
							size_t *count);

/* ---- Symbols. They come from the separate debug file if there is one, but need no DWARF. ---- */

/** A symbol that has a name, and is defined in a section. */
struct dwarves_file_symbol {
	const char *name; /**< may end in @VERSION or @@VERSION */
	const char *section;
	uint64_t address, size;
	uint8_t type, binding; /**< STT_ and STB_ values */
};

/** Those called @name, whatever their version, or all if it is NULL; in the order of the table. */
DWARVES_API struct dwarves_error *dwarves_file_symbols(struct dwarves_file *file, const char *name,
						       const struct dwarves_file_symbol *const **symbols,
						       size_t *count);

/** The innermost symbol that has the byte at @address within its size. Of aliases, one that is not local. */
DWARVES_API struct dwarves_error *dwarves_file_symbol_at(struct dwarves_file *file, uint64_t address,
							 const struct dwarves_file_symbol **out);

/* ---- Types, functions and variables ---- */

/**
 * What dwarves_model_find() gives for @name, with positions and methods. After a few names the file reads all
 * its types once, which is quicker than to search again for each.
 */
DWARVES_API struct dwarves_error *dwarves_file_types(struct dwarves_file *file, const char *name,
						     const struct dwarves_type *const **types, size_t *count);

/**
 * The one definition that the file keeps for a named struct, class, union or enum of any of its answers, or
 * for a declaration of one, such as a pointer has. Any other type stands for itself. If several definitions
 * have the name, @unit_name tells which compile unit uses @type; it may be NULL. *@out is NULL for a
 * declaration that has no definition, or a choice of them.
 */
DWARVES_API struct dwarves_error *dwarves_file_definition(struct dwarves_file *file,
							  const struct dwarves_type *type,
							  const char *unit_name,
							  const struct dwarves_type **out);

/**
 * Whether @name is the plain, qualified or mangled name of @function, of a model or a file, or the symbol of
 * one of its copies. Template arguments and inline namespaces may be left out, and so may outer scopes unless
 * @name starts with "::".
 */
DWARVES_API bool dwarves_function_is_called(const struct dwarves_function *function, const char *name);

/**
 * The functions that are called @name, in order of appearance, and then those for which it is an alias in the
 * symbol table. Each has all its copies, but no locals: ask for the scope at a copy's address.
 */
DWARVES_API struct dwarves_error *dwarves_file_functions(struct dwarves_file *file, const char *name,
							 const struct dwarves_function *const **functions,
							 size_t *count);

/**
 * The copy of a function, or its cold fragment, that holds @address, with all its locals. Its function tells
 * of this unit only: dwarves_file_functions() has the copies in the others.
 */
DWARVES_API struct dwarves_error *dwarves_file_function_at(struct dwarves_file *file, uint64_t address,
							   const struct dwarves_copy **out);

/** The variable that has the byte at @address. Thread-local ones have no address. */
DWARVES_API struct dwarves_error *dwarves_file_variable_at(struct dwarves_file *file, uint64_t address,
							   const struct dwarves_variable **out);

/* ---- Scopes and locations ---- */

/** Addresses from `start` up to `end`. This struct does not grow. */
struct dwarves_range {
	uint64_t start, end;
};

/** A copy of a function, a block in it, or an inlined instance of a function. */
struct dwarves_scope {
	const struct dwarves_scope *parent; /**< NULL for the copy itself */
	const struct dwarves_local *local;  /**< the block or the inlined call; NULL for the copy itself */
	const struct dwarves_copy *copy;    /**< that holds the code */
	/** Whose source it is: in an inlined instance, the callee. NULL if that has no name. */
	const struct dwarves_function *function;
	const struct dwarves_range *ranges;
	size_t range_count;
	uint64_t entry_address; /**< where it is entered; 0 if it has no code and does not say */
	/** Its own parameters, variables and labels, in order. */
	const struct dwarves_local *const *locals;
	size_t local_count;
	const char *call_file; /**< of an inlined instance; otherwise, or if not known, NULL */
	uint64_t call_line, call_column;
	/** The next scope of the same copy, or NULL. Each comes before those that it holds. */
	const struct dwarves_scope *next;
	uint32_t entry_view; /**< see struct dwarves_line */
	/** No call, but the rest of one: gcc has split the function, and then inlined the second part. */
	bool is_continuation;
};

/** The innermost scope that holds @address. Its parents lead out to the function. */
DWARVES_API struct dwarves_error *dwarves_file_scope_at(struct dwarves_file *file, uint64_t address,
							const struct dwarves_scope **out);

/** Every place where a function called @name was inlined, those that came to no code included. */
DWARVES_API struct dwarves_error *
dwarves_file_inlined_instances(struct dwarves_file *file, const char *name,
			       const struct dwarves_scope *const **instances, size_t *count);

/**
 * Those, and the outermost scope of each copy of such a function, found by one search. The inlined calls of
 * other functions, around and inside them, may have no locals.
 */
DWARVES_API struct dwarves_error *dwarves_file_function_scopes(struct dwarves_file *file, const char *name,
							       const struct dwarves_scope *const **scopes,
							       size_t *count);

/** Likewise for the functions whose plain or qualified name matches @glob. It reads every unit. */
DWARVES_API struct dwarves_error *dwarves_file_matching_scopes(struct dwarves_file *file, const char *glob,
							       const struct dwarves_scope *const **scopes,
							       size_t *count);

/** The code of a block or an inlined call of dwarves_copy_local(). A range may be empty. False past the last.
 */
DWARVES_API bool dwarves_local_range(const struct dwarves_local *local, size_t index,
				     struct dwarves_range *out);

/** One step of a DWARF expression. This struct does not grow. */
struct dwarves_operation {
	/** A DW_OP_ value. An index of .debug_addr is looked up, and gives DW_OP_addr or DW_OP_constu. */
	uint32_t code;
	uint32_t offset;      /**< in the bytes of the expression: DW_OP_skip and DW_OP_bra jump by those */
	uint64_t operands[2]; /**< signed ones are extended */
	/** The value of DW_OP_implicit_value, of operands[0] bytes, or of DW_OP_const_type, of operands[1].
	 */
	const uint8_t *bytes;
	const struct dwarves_type *type; /**< of DW_OP_convert and its like; NULL for the generic type */
	const struct dwarves_expression *inner; /**< of DW_OP_entry_value */
};

/** Where a value is, or how to compute it, while the program is within `range`. */
struct dwarves_expression {
	struct dwarves_range range;
	const struct dwarves_operation *operations; /**< none if the value was optimized out */
	size_t count;
	bool is_unknown; /**< it is damaged, or has an operation that this release does not know; none is
			    given */
};

/**
 * The whole expression for a parameter or variable just before the instruction at @address, or NULL if it has
 * none there. A constant comes as an expression too. A local of a model needs DWARVES_LOAD_EXPRESSIONS.
 */
DWARVES_API const struct dwarves_expression *dwarves_local_expression_at(const struct dwarves_local *local,
									 uint64_t address);

/**
 * Likewise at one @view of @address, which tells apart the statements that have no instruction between them.
 * gcc's scopes have no views, so the caller must judge whether @local is in scope: an expression whose range
 * is all addresses holds only there.
 */
DWARVES_API const struct dwarves_expression *
dwarves_local_expression_at_view(const struct dwarves_local *local, uint64_t address, uint32_t view);

/** All that hold at some address, in the order of its location list; NULL past the last. */
DWARVES_API const struct dwarves_expression *dwarves_local_expression(const struct dwarves_local *local,
								      size_t index);

/** What DW_OP_fbreg counts from in the expressions of @local, at @address; NULL if that is not known. */
DWARVES_API const struct dwarves_expression *dwarves_local_frame_base(const struct dwarves_local *local,
								      uint64_t address);

/* ---- Names ---- */

enum dwarves_declaration_kind {
	DWARVES_DECLARES_STATIC,   /**< a variable with static storage */
	DWARVES_DECLARES_CONSTANT, /**< an enumerator, a template's argument, or a variable with a known value
				    */
	DWARVES_DECLARES_MEMBER,   /**< a member that each object has */
	DWARVES_DECLARES_AUTOMATIC, /**< a local that the scope does not list, or one of a function around it
				     */
	DWARVES_DECLARES_FUNCTION,
	DWARVES_DECLARES_UNKNOWN, /**< no unit defines the class `qualified_name`, which may have the name */
};

enum dwarves_declaration_flag {
	DWARVES_DECLARED_IN_FUNCTION = 1 << 0, /**< it, or the `using` for it, is in the function itself */
	DWARVES_DECLARED_IN_SOME_BLOCK =
		1 << 1, /**< there in a block, inside any `block`, whose code is not known */
	DWARVES_DECLARED_PERHAPS = 1 << 2,   /**< DWARF does not tell whether the function sees it */
	DWARVES_DECLARED_ELSEWHERE = 1 << 3, /**< it counts only if some unit has such an external variable */
	DWARVES_DECLARED_BESIDE = 1 << 4,    /**< as near as the one before it, which does not hide it */
};

/** Something that a name may mean. */
struct dwarves_declaration {
	enum dwarves_declaration_kind kind;
	uint32_t flags; /**< enum dwarves_declaration_flag */
	const char *name;
	const char *qualified_name;	 /**< as in struct dwarves_entity */
	const char *unit_name;		 /**< NULL if it is external */
	uint64_t line;			 /**< 0 if it is not known */
	const struct dwarves_type *type; /**< of a constant */
	uint64_t value;			 /**< likewise, in as many low bytes as the type has */
	/** In the function's file it counts from `first_line` up to `end_line`. Either is 0 for no limit. */
	uint64_t first_line, end_line;
	const struct dwarves_scope *block; /**< outside of which it does not count, or NULL */
};

/**
 * What the plain or qualified @name may mean in the function of @scope, which is an answer of @file, by the
 * rules of C and C++. The nearest comes first, and hides the others wherever it counts. The locals that the
 * scopes of that copy or inlined call list are left out, but for a static one that is listed outside its
 * block. If @name is NULL, the answer has all that the function itself declares, those locals too, in any
 * order and without types.
 */
DWARVES_API struct dwarves_error *
dwarves_file_declarations(struct dwarves_file *file, const struct dwarves_scope *scope, const char *name,
			  const struct dwarves_declaration *const **declarations, size_t *count);

/* ---- Lines ---- */

/** A row of a line table. Its path is relative if the compiler was told to record a relative directory. */
struct dwarves_line {
	struct dwarves_range range; /**< empty if the next row has the same address */
	const char *file;	    /**< with the directory of the compilation; NULL if not known */
	uint64_t line, column;	    /**< 0 if there is none */
	bool is_statement;	    /**< a place that the compiler recommends for a breakpoint */
	bool ends_prologue;
	uint32_t view; /**< how many rows come before it at the same address */
};

DWARVES_API struct dwarves_error *dwarves_file_line_at(struct dwarves_file *file, uint64_t address,
						       const struct dwarves_line **out);

/** The rows for @range, which lies in one function, by address. */
DWARVES_API struct dwarves_error *dwarves_file_lines_in(struct dwarves_file *file, struct dwarves_range range,
							const struct dwarves_line *const **lines,
							size_t *count);

/**
 * The rows for a @line of the source files whose paths are @path or end in "/@path", unit by unit and then by
 * address. A @line of 0 stands for all.
 */
DWARVES_API struct dwarves_error *dwarves_file_line_addresses(struct dwarves_file *file, const char *path,
							      uint64_t line,
							      const struct dwarves_line *const **lines,
							      size_t *count);

/* ---- Frames ---- */

/** How to find the frame of the caller, just before one instruction. It tells nothing of the next one. */
struct dwarves_frame_rule {
	/** Computes the canonical frame address. Mostly it is one DW_OP_bregx: a register and an offset. */
	const struct dwarves_expression *cfa;
	unsigned return_address_register;
	bool is_signal_frame;
};

/**
 * From .eh_frame, which needs no DWARF, or else from .debug_frame. DWARVES_ERROR_UNSUPPORTED comes for the
 * .eh_frame of an object that is not linked, and for a machine that libdw cannot unwind, such as MIPS or AVR.
 */
DWARVES_API struct dwarves_error *dwarves_file_frame_rule(struct dwarves_file *file, uint64_t address,
							  const struct dwarves_frame_rule **out);

/**
 * The location of the value that the caller had in the register with this DWARF @number; NULL if it is lost.
 * One that is unchanged has DW_OP_regx of itself. One on the stack has DW_OP_call_frame_cfa, and then any
 * DW_OP_plus_uconst, whose operand is to be read as signed.
 */
DWARVES_API const struct dwarves_expression *dwarves_frame_register(const struct dwarves_frame_rule *rule,
								    unsigned number);

#ifdef __cplusplus
}
#endif

#endif
