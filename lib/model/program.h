/*
 * The functions, variables and symbols of a model.
 *
 * A loader adds a description for each DIE or BTF record, from any thread. Those that have the same name,
 * scope, type and source position merge. So a header's `static int f(void) {...}` in three units gives three
 * descriptions, one merged entity, and an instance for each unit that has code for it. Functions here return
 * NULL or false only when memory runs out. Each record starts with its public part, so a pointer to one is a
 * pointer to the other.
 */
#pragma once

#include "model/model.h"

/* Beside enum dwarves_linkage_flag: a C function that is defined without a prototype, as `f(x) float x; {}`.
 */
#define ENTITY_OLD_STYLE (1U << 30)

struct entity {
	struct dwarves_entity info;
	const struct scope *scope;
	struct rank rank;
};

/* Where a local is from @start up to @end. */
struct location_range {
	uint64_t start, end;
	struct dwarves_location location;
};

/* An item of a location list, with the views at which it starts and ends. It may span no instruction. */
struct viewed_expression {
	uint64_t start, end;
	uint32_t start_view, end_view;
	const struct dwarves_expression *expression;
};

/* What a local has only with DWARVES_LOAD_EXPRESSIONS. */
struct local_detail {
	const struct dwarves_expression *expressions, *frame_bases;
	const struct viewed_expression *viewed;
	uint32_t expression_count, frame_base_count, viewed_count;
	/* Of a block or an inlined call: */
	uint32_t entry_view;
	uint64_t entry_address;
	const char *call_file;
	uint32_t call_column;
	bool is_continuation;
};

struct local {
	struct dwarves_local info;
	const struct local *around; /* the block or inlined call that holds it, or NULL */
	const struct location_range *ranges;
	uint32_t range_count;
	uint32_t around_number : 31; /* among the instance's locals, counting from 1; for the loader */
	uint32_t in_inlined_call : 1;
	struct merged_entity *callee; /* of an inlined call */
	const struct local_detail *detail;
};

/* Where a function has code, or a variable its storage. */
struct placement {
	struct dwarves_place place;
	const char *symbol; /* or NULL */
	const char *unit_name;
	struct rank rank;
	struct placement *next; /* of the same entity, while loading */
	bool is_from_symbol;	/* the debug information does not tell of it */
};

/* What DWARF calls a concrete out-of-line instance of a function, and the public interface a copy. */
struct instance {
	struct dwarves_copy info;
	struct placement placement;
	struct local *locals;
	size_t local_count;
};

/* Each placement of a function is part of an instance. */
static inline struct instance *instance_of(struct placement *placement)
{
	return (struct instance *)((char *)placement - offsetof(struct instance, placement));
}

struct function {
	struct dwarves_function info;
	struct entity entity;
	struct instance **instances;
	size_t instance_count;
};

struct variable {
	struct dwarves_variable info;
	struct entity entity;
	struct dwarves_place place;
};

#define COMMON_SECTION_NAME "COMMON" /* as lib/elf calls it */

/* A section that takes up memory. */
struct input_section {
	const char *name;
	uint64_t address, size;
	bool is_executable, is_in_ram, is_in_flash;
};

/* A symbol that an `extern` declaration of its name would mean. It is small, since a kernel has 70,000. */
struct linkable {
	uint64_t key; /* linkable_key() of its name */
	struct dwarves_place place;
	uint8_t binding; /* STB_* */
	bool is_exported;
};

/* What is merely declared may be anything, such as a static call's stub: it is neither encoded nor compared.
 */
static inline bool entity_is_defined(const struct dwarves_entity *entity)
{
	return !(entity->flags & (DWARVES_UNDEFINED | DWARVES_FROM_DECLARATION));
}

/* The default version of a symbol goes by the name alone. */
uint64_t linkable_key(const char *name);

/* An ELF file, or a member of an archive, whose symbols were read. Its strings are interned. */
struct input_record {
	const char *name;
	const char *soname;    /* or NULL */
	const char *only_file; /* of an object that was made from one source file; or NULL */
	const struct input_section *sections;
	size_t section_count;
	const struct linkable *linkables; /* with DWARVES_LOAD_DECLARATIONS */
	size_t linkable_count;
	uint64_t rank;
	uint32_t elf_flags;
	unsigned abi_options; /* enum abi_option */
	uint16_t elf_machine;
	bool is_64, big_endian, is_relocatable;
	bool lacks_contents; /* a separate debug file, read by itself */
	unsigned parts;	     /* enum dwarves_load_part: what was asked of it */
};

struct symbol {
	struct dwarves_symbol info;
	struct dwarves_place place;
	const struct dwarves_place *code; /* of a function whose symbol names a descriptor; otherwise NULL */
	const struct input_record *input;
	uint64_t pure_slots; /* these two as in struct elf_symbol */
	bool is_referenced;
	bool is_imported;
};

/* Where the function or variable of @symbol is. */
static inline const struct dwarves_place *symbol_own_place(const struct symbol *symbol)
{
	return symbol->code ?: &symbol->place;
}

/* Addresses at which a compile unit has code. A unit that tells of none has an empty range. */
struct unit_range {
	const char *input, *name;
	uint64_t start, end;
	bool is_assembly;
};

/* What one DIE or BTF record says of a function or a variable. Its strings are interned. */
struct description {
	struct entity entity;
	/* Unlike the entity's linkage name, this is the same for each variant of a constructor. */
	const char *declared_linkage_name;
	const char *const *parameter_names;
	bool is_function;
	bool has_abstract_origin; /* so another DIE is its definition */
};

/* What equal descriptions add up to: a function, or all the variables that one definition made. */
struct merged_entity {
	struct identity identity;
	struct function whole; /* of a variable, only the entity and the count of definitions */
	struct placement *placements;
	struct merged_entity *merged_into;
	bool is_function;
};

struct program {
	struct shared_set set; /* of the merged entities; emptied by program_finish() */
	pthread_mutex_t lock;  /* guards every change */
	struct arena arena;
	VECTOR(struct arena *) thread_arenas;
	VECTOR(struct merged_entity *) merged;
	VECTOR(struct function *) functions;
	VECTOR(struct variable *) variables;
	VECTOR(struct symbol *) symbols;
	VECTOR(struct input_record *) inputs;  /* in order, once finished */
	VECTOR(struct unit_range) unit_ranges; /* with DWARVES_LOAD_SYMBOLS */
};

/* See dwarves_local_location(). */
const struct dwarves_location *local_location(const struct dwarves_local *local, uint64_t address);

/* Give @model an empty program. */
bool program_start(struct dwarves_model *model);

/* Accepts NULL. */
void program_free(struct program *program);

/* An arena that one thread can use without the lock, and that lasts as long as the program. */
struct arena *program_new_arena(struct program *program);

struct merged_entity *program_add_description(struct program *program, const struct description *description);

/* In place of a description that equals an earlier one. It takes no lock. */
static inline void merged_count_definition(struct merged_entity *merged)
{
	__atomic_fetch_add(&merged->whole.info.definitions, 1, __ATOMIC_RELAXED);
}

/* A copy of @placement in @arena, as part of an instance if it @is_function's. */
struct placement *placement_new(struct arena *arena, const struct placement *placement, bool is_function);

/* @placement lasts as long as the program. It takes no lock. */
void merged_add_placement(struct merged_entity *merged, struct placement *placement);

/* Add @input and its @count symbols, which all last as long as the program. */
bool program_add_input(struct program *program, struct input_record *input, struct symbol *symbols,
		       size_t count);

bool program_add_unit_range(struct program *program, const struct unit_range *range);

/* The unit that has code at @address of the interned @input, or NULL. The program must be finished. */
const struct unit_range *program_unit_at(const struct program *program, const char *input, uint64_t address);

/* Turn the merged entities into functions and variables. The types are complete by now, and the units in
 * order. */
bool program_finish(struct dwarves_model *model);

/* The functions and variables of a model, which may have been loaded without any; NULL past the last. */

static inline const struct dwarves_function *model_function(const struct dwarves_model *model, size_t index)
{
	const struct program *program = model->program;

	return program && index < program->functions.count ? &program->functions.items[index]->info : NULL;
}

static inline const struct dwarves_variable *model_variable(const struct dwarves_model *model, size_t index)
{
	const struct program *program = model->program;

	return program && index < program->variables.count ? &program->variables.items[index]->info : NULL;
}
