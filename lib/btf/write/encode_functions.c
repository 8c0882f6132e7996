/*
 * The kernel looks a function up by name, first in the BTF and then among its symbols. So BTF has one record
 * for each name that has a symbol, and the prototype in it should be true of the code at that symbol.
 */
#include <dwarf.h>

#include "btf/write/kfuncs.h"
#include "model/program.h"

enum {
	MOST_MEMBERS_VISITED = 10000, /* of a struct that is passed by value; a larger one is in doubt */
};

/* How surely a function of the source is the one behind the symbol of its name. */
enum claim {
	CLAIM_NONE,
	CLAIM_CLONE, /* its code has a symbol with a suffix, such as .isra.0 */
	CLAIM_NAME,  /* no code of its own has the symbol: it was merged with its like, or overridden */
	CLAIM_CODE,
};

struct candidate {
	const struct dwarves_function *function; /* the first of those with the best claim */
	size_t unit;
	enum claim claim;
	const char *flaw;	/* why the prototype may not describe the code, or NULL */
	struct verdict verdict; /* once it is encoded, or left out */
};

struct chooser {
	struct encoder *encoder;
	struct map symbols; /* name_key() -> a function symbol */
	struct map by_name; /* interned name -> 1 + its index among the candidates */
	VECTOR(struct candidate) candidates;
};

static bool index_symbols(struct chooser *chooser)
{
	const struct program *program = chooser->encoder->model->program;

	for (size_t i = 0; i < program->symbols.count; i++) {
		const struct dwarves_symbol *symbol = &program->symbols.items[i]->info;

		if (symbol->type == STT_FUNC &&
		    !map_put(&chooser->symbols, name_key(symbol->name, strlen(symbol->name)), symbol))
			return false;
	}
	return true;
}

/* A qualifier on a parameter itself is nothing to the caller, and neither is the name of a typedef. */
static bool are_alike(const struct dwarves_type *one, const struct dwarves_type *other)
{
	one = type_strip(one);
	other = type_strip(other);
	if (one == other)
		return true;
	if (one->key.kind != other->key.kind || one->key.field_count != other->key.field_count ||
	    type_has(one, TRAIT_VARIADIC) != type_has(other, TRAIT_VARIADIC) ||
	    (one->key.kind != DWARVES_POINTER && one->key.kind != DWARVES_FUNCTION))
		return false;
	for (uint32_t i = 0; i < one->key.field_count; i++)
		if (!are_alike(one->fields[i].type, other->fields[i].type))
			return false;
	return are_alike(one->key.target, other->key.target);
}

static void stake_claim(struct chooser *chooser, struct candidate candidate)
{
	uint64_t key = (uintptr_t)candidate.function->entity->name;
	uint32_t number = map_get_number(&chooser->by_name, key);

	if (!number) {
		encoder_check_memory(chooser->encoder, vector_push(&chooser->candidates, candidate) &&
							       map_put_number(&chooser->by_name, key,
									      chooser->candidates.count));
		return;
	}

	struct candidate *known = &chooser->candidates.items[number - 1];

	if (candidate.claim > known->claim)
		*known = candidate;
	else if (candidate.claim == known->claim && !known->flaw)
		known->flaw = are_alike(known->function->entity->type, candidate.function->entity->type)
				      ? candidate.flaw
				      : "functions of this name have different prototypes";
}

/* The alignment that BTF lets a reader expect of @type; 0 if it is packed or has one of its own. */
static uint64_t plain_alignment(const struct dwarves_type *type, unsigned *visits_left)
{
	unsigned word = type->key.machine->pointer_size;
	uint64_t most = 1;

	if (!*visits_left)
		return 0;
	--*visits_left;
	type = type_element(type);
	type = type_definition(type, NULL) ?: type;
	if (!kind_is_aggregate(type->key.kind))
		return min_u64(lowest_bit(type->key.size) ?: 1, word);
	for (uint32_t i = 0; i < type->key.field_count; i++) {
		const struct field *field = &type->fields[i];
		uint64_t alignment = plain_alignment(field->type, visits_left);

		if (!alignment || (!field->bit_size && field->bit_offset / 8 % alignment))
			return 0;
		most = max_u64(most, alignment);
	}
	return type->key.size % most || type->key.alignment > word ? 0 : most;
}

/* A packed struct may lie on the stack where a plain one of its size would be in registers, or further up. */
static bool has_parameter_in_doubt(const struct instance *copy)
{
	const struct dwarves_type *prototype = copy->info.function->entity->type;

	for (uint32_t i = 0; i < prototype->key.field_count && i < copy->local_count; i++) {
		const struct dwarves_type *type = type_strip(prototype->fields[i].type);

		if (kind_is_aggregate(type->key.kind) && copy->locals[i].info.abi_register < 0 &&
		    !plain_alignment(type, &(unsigned){ MOST_MEMBERS_VISITED }))
			return true;
	}
	return false;
}

/*
 * gcc renames a function whose parameters it changes, and clang may change a static one in place. Any other
 * follows the ABI, although its debug information may say where a parameter is only after the prologue.
 */
static const char *flaw_of(const struct instance *whole, enum claim claim)
{
	const struct dwarves_copy *copy = &whole->info;
	const struct dwarves_entity *entity = copy->function->entity;
	bool may_differ = claim == CLAIM_CLONE ||
			  (!(entity->flags & DWARVES_EXTERNAL) && (entity->type->notes & NOTE_CLANG));

	if (copy->flags & DWARVES_COPY_NOCALL)
		return "the compiler has changed its parameters or its result";
	if (may_differ && (copy->flags & DWARVES_COPY_PARAMETER_MOVED))
		return "a parameter is not in the register that the ABI gives it";
	if (claim == CLAIM_CLONE && (copy->flags & DWARVES_COPY_PARAMETER_MISSING))
		return "a parameter was optimized out";
	if (has_parameter_in_doubt(whole))
		return "it takes a packed or aligned struct on the stack, where BTF cannot place it";
	return NULL;
}

static enum claim claim_of(const struct dwarves_copy *copy, const char *name)
{
	if ((copy->flags & (DWARVES_COPY_PART | DWARVES_COPY_COLD)) || !symbol_has_stem(copy->symbol, name))
		return CLAIM_NONE;
	return copy->symbol[strlen(name)] ? CLAIM_CLONE : CLAIM_CODE;
}

static void consider(struct chooser *chooser, const struct function *whole)
{
	const struct dwarves_function *function = &whole->info;
	const struct dwarves_entity *entity = function->entity;
	bool has_code = false;

	for (size_t i = 0; i < whole->instance_count; i++) {
		const struct dwarves_copy *copy = &whole->instances[i]->info;
		enum claim claim = claim_of(copy, entity->name);

		if (claim == CLAIM_NONE)
			continue;
		has_code |= claim == CLAIM_CODE;
		if (claim == CLAIM_CODE || encoder_has(chooser->encoder, DWARVES_BTF_OPTIMIZED_FUNC))
			stake_claim(chooser,
				    (struct candidate){ .function = function,
							.unit = copy->unit,
							.claim = claim,
							.flaw = flaw_of(whole->instances[i], claim) });
	}

	const struct dwarves_symbol *symbol =
		has_code ? NULL : map_get(&chooser->symbols, name_key(entity->name, strlen(entity->name)));

	/* The linker makes hidden symbols local, but never a static one global. */
	if (symbol && (symbol->binding == STB_LOCAL || (entity->flags & DWARVES_EXTERNAL)))
		stake_claim(chooser, (struct candidate){ .function = function,
							 .unit = entity->unit,
							 .claim = CLAIM_NAME });
}

/* Whether the record of @type is an array that only stands for it. No array is passed by value. */
static bool is_opaque(struct encoder *encoder, const struct dwarves_type *type, const struct unit_link *units)
{
	const struct type_key *key = &type_strip(type)->key;
	bool may_be = key->kind == DWARVES_OTHER || key->kind == DWARVES_MEMBER_POINTER ||
		      key->kind == DWARVES_ENUM ||
		      (key->kind == DWARVES_BASE && key->encoding != DW_ATE_complex_float) ||
		      (key->kind == DWARVES_POINTER && key->size != encoder->pointer_size);

	return may_be && btf_is_array(encoded_bare(encoder, encode_type(encoder, type, units)));
}

static bool passes_opaque(struct encoder *encoder, const struct dwarves_type *prototype,
			  const struct unit_link *units)
{
	for (uint32_t i = 0; i < prototype->key.field_count; i++)
		if (is_opaque(encoder, prototype->fields[i].type, units))
			return true;
	return is_opaque(encoder, prototype->key.target, units);
}

static struct verdict encode_function(struct encoder *encoder, const struct candidate *candidate,
				      const struct map *kfuncs)
{
	const struct dwarves_entity *entity = candidate->function->entity;
	const struct unit_link *units = encoder_unit(encoder, candidate->unit);
	uint32_t flags =
		kfuncs->count ? map_get_number(kfuncs, name_key(entity->name, strlen(entity->name))) : 0;
	struct signature signature = { .is_definition = true, .names = candidate->function->parameter_names };

	if (entity->flags & DWARVES_UNTYPED)
		return undescribed("its unit's debug information has no types");
	if (candidate->flaw && encoder_has(encoder, DWARVES_BTF_CONSISTENT_FUNC))
		return excluded(candidate->flaw);
	if (!encoder_accepts_name(encoder, entity->name))
		return excluded(INVALID_NAME);
	if (encoder_has(encoder, DWARVES_BTF_ATTRIBUTES))
		signature.in_arena = flags >> KFUNC_ARENA_SHIFT;

	uint32_t prototype = encode_prototype(encoder, entity->type, units, &signature);

	if (!prototype)
		return inexpressible(BAD_PROTOTYPE);
	if (passes_opaque(encoder, entity->type, units))
		return inexpressible("it passes a type that BTF has no kind for");

	/* It gets a record all the same, by which the kernel's lists of functions can name it. */
	if ((entity->flags & DWARVES_ASSEMBLY) && type_has(entity->type, TRAIT_UNPROTOTYPED))
		encoder_note(encoder,
			     "its prototype is not known, as it is assembly, and is written as void(void)");

	/* Kernels before 5.6 know no other linkage, and later ones do not look. */
	uint32_t id = encode_head(encoder, entity->name, RECORD_INFO(BTF_KIND_FUNC, BTF_FUNC_STATIC, false),
				  prototype);

	encode_decl_tags(encoder, entity->type, id);
	if ((flags & KFUNC_LISTED) && encoder_has(encoder, DWARVES_BTF_DECL_TAG_KFUNCS)) {
		encode_decl_tag(encoder, "bpf_kfunc", id, ANNOTATES_WHOLE);
		if (flags & KFUNC_FASTCALL)
			encode_decl_tag(encoder, "bpf_fastcall", id, ANNOTATES_WHOLE);
	}
	return (struct verdict){ .outcome = DWARVES_BTF_DESCRIBED };
}

/* Of the symbol of @copy, given the function that was @chosen for its name, which may be NULL. */
static struct verdict verdict_on_copy(const struct dwarves_copy *copy, const struct candidate *chosen)
{
	const struct dwarves_entity *entity = copy->function->entity;
	enum claim claim = claim_of(copy, entity->name);

	if (copy->flags & (DWARVES_COPY_PART | DWARVES_COPY_COLD))
		return excluded("it is a piece of another function");
	if (claim == CLAIM_NONE && entity->linkage_name &&
	    symbol_has_stem(copy->symbol, entity->linkage_name))
		return inexpressible("its name in the source is not that of its symbol");
	if (claim == CLAIM_NONE)
		return excluded("its name in the source is another");
	if (!chosen)
		return excluded("it is a clone, and those were not asked for");
	if (claim < chosen->claim)
		return excluded("it is a clone, and its name stands for the original");
	if (chosen->verdict.outcome == DWARVES_BTF_DESCRIBED &&
	    !are_alike(chosen->function->entity->type, entity->type))
		return excluded("its name stands for a function with another prototype");
	return chosen->verdict;
}

static void settle_copies(struct chooser *chooser, const struct function *function)
{
	uint32_t number = function->instance_count
				  ? map_get_number(&chooser->by_name, (uintptr_t)function->info.entity->name)
				  : 0;
	const struct candidate *chosen = number ? &chooser->candidates.items[number - 1] : NULL;

	for (size_t i = 0; i < function->instance_count; i++) {
		const struct dwarves_copy *copy = &function->instances[i]->info;

		encoder_settle(chooser->encoder, copy->symbol, copy->place->address,
			       verdict_on_copy(copy, chosen));
	}
}

void encode_functions(struct encoder *encoder)
{
	const struct program *program = encoder->model->program;
	struct chooser chooser = { .encoder = encoder };
	struct map kfuncs = { 0 };

	if (encoder_has(encoder, DWARVES_BTF_DECL_TAG_KFUNCS | DWARVES_BTF_ATTRIBUTES))
		encoder_fail(encoder, kfuncs_find(encoder->model, encoder->object, encoder->base, &kfuncs));
	encoder_check_memory(encoder, index_symbols(&chooser));
	for (size_t i = 0; !encoder->error && i < program->functions.count; i++)
		if (entity_is_defined(program->functions.items[i]->info.entity))
			consider(&chooser, program->functions.items[i]);
	for (size_t i = 0; !encoder->error && i < chooser.candidates.count; i++) {
		struct candidate *candidate = &chooser.candidates.items[i];

		encoder->subject = candidate->function->entity->name;
		candidate->verdict = encode_function(encoder, candidate, &kfuncs);
		if (candidate->claim == CLAIM_NAME)
			encoder_settle(encoder, encoder->subject, ANY_ADDRESS, candidate->verdict);
	}
	for (size_t i = 0; !encoder->error && i < program->functions.count; i++)
		if (entity_is_defined(program->functions.items[i]->info.entity))
			settle_copies(&chooser, program->functions.items[i]);
	map_free(&kfuncs);
	map_free(&chooser.symbols);
	map_free(&chooser.by_name);
	vector_free(&chooser.candidates);
}
