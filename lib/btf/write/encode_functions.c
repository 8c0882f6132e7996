/*
 * The kernel looks a function up by name, first in the BTF and then among its symbols. So BTF has one record
 * for each name that has a symbol, and the prototype in it should be true of the code at that symbol.
 */
#include "btf/write/kfuncs.h"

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
	const char *flaw; /* why the prototype may not describe the code, or NULL */
};

struct chooser {
	struct encoder *encoder;
	struct map symbols; /* name_key() -> a function symbol */
	struct map by_name; /* interned name -> 1 + its index among the candidates */
	VECTOR(struct candidate) candidates;
};

static bool index_symbols(struct chooser *chooser)
{
	const struct dwarves_symbol *symbol;

	for (size_t i = 0; (symbol = dwarves_model_symbol(chooser->encoder->model, i)); i++)
		if (symbol->type == STT_FUNC &&
		    !map_put(&chooser->symbols, name_key(symbol->name, strlen(symbol->name)), symbol))
			return false;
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

/*
 * gcc renames a function whose parameters it changes, and clang may change a static one in place. Any other
 * follows the ABI, although its debug information may say where a parameter is only after the prologue.
 */
static const char *flaw_of(const struct dwarves_copy *copy, enum claim claim)
{
	const struct dwarves_entity *entity = copy->function->entity;
	bool may_differ = claim == CLAIM_CLONE ||
			  (!(entity->flags & DWARVES_EXTERNAL) && (entity->type->notes & NOTE_CLANG));

	if (may_differ && (copy->flags & DWARVES_COPY_PARAMETER_MOVED))
		return "a parameter is not in the register that the ABI gives it";
	if (claim == CLAIM_CLONE && (copy->flags & DWARVES_COPY_PARAMETER_MISSING))
		return "a parameter was optimized out";
	return NULL;
}

static void consider(struct chooser *chooser, const struct dwarves_function *function)
{
	const struct dwarves_entity *entity = function->entity;
	const struct dwarves_copy *copy;
	bool has_code = false;

	for (size_t i = 0; (copy = dwarves_function_copy(function, i)); i++) {
		if ((copy->flags & (DWARVES_COPY_PART | DWARVES_COPY_COLD)) ||
		    !symbol_has_stem(copy->symbol, entity->name))
			continue;

		enum claim claim = copy->symbol[strlen(entity->name)] ? CLAIM_CLONE : CLAIM_CODE;

		has_code |= claim == CLAIM_CODE;
		if (claim == CLAIM_CODE || encoder_has(chooser->encoder, DWARVES_BTF_OPTIMIZED_FUNC))
			stake_claim(chooser,
				    (struct candidate){ function, copy->unit, claim, flaw_of(copy, claim) });
	}

	const struct dwarves_symbol *symbol =
		has_code ? NULL : map_get(&chooser->symbols, name_key(entity->name, strlen(entity->name)));

	/* The linker makes hidden symbols local, but never a static one global. */
	if (symbol && (symbol->binding == STB_LOCAL || (entity->flags & DWARVES_EXTERNAL)))
		stake_claim(chooser, (struct candidate){ function, entity->unit, CLAIM_NAME });
}

static void encode_function(struct encoder *encoder, const struct candidate *candidate,
			    const struct map *kfuncs)
{
	const struct dwarves_entity *entity = candidate->function->entity;
	uint32_t flags =
		kfuncs->count ? map_get_number(kfuncs, name_key(entity->name, strlen(entity->name))) : 0;
	struct signature signature = { true, candidate->function->parameter_names };

	if (candidate->flaw && encoder_has(encoder, DWARVES_BTF_CONSISTENT_FUNC)) {
		encoder_leave_out(encoder, entity->name, candidate->flaw);
		return;
	}
	if (!encoder_accepts_name(encoder, entity->name))
		return;
	if (encoder_has(encoder, DWARVES_BTF_ATTRIBUTES))
		signature.in_arena = flags >> KFUNC_ARENA_SHIFT;

	uint32_t prototype =
		encode_prototype(encoder, entity->type, encoder_unit(encoder, candidate->unit), &signature);
	/* Kernels before 5.6 know no other linkage, and later ones do not look. */
	uint32_t id = encode_head(encoder, entity->name, RECORD_INFO(BTF_KIND_FUNC, BTF_FUNC_STATIC, false),
				  prototype);

	encode_decl_tags(encoder, entity->type, id);
	if (!(flags & KFUNC_LISTED) || !encoder_has(encoder, DWARVES_BTF_DECL_TAG_KFUNCS))
		return;
	encode_decl_tag(encoder, "bpf_kfunc", id, ANNOTATES_WHOLE);
	if (flags & KFUNC_FASTCALL)
		encode_decl_tag(encoder, "bpf_fastcall", id, ANNOTATES_WHOLE);
}

void encode_functions(struct encoder *encoder, const struct blob *base)
{
	struct chooser chooser = { encoder };
	struct map kfuncs = { 0 };
	const struct dwarves_function *function;

	if (encoder_has(encoder, DWARVES_BTF_DECL_TAG_KFUNCS | DWARVES_BTF_ATTRIBUTES))
		encoder_fail(encoder, kfuncs_find(encoder->model, encoder->object, base, &kfuncs));
	encoder_check_memory(encoder, index_symbols(&chooser));
	for (size_t i = 0; !encoder->error && (function = dwarves_model_function(encoder->model, i)); i++)
		consider(&chooser, function);
	for (size_t i = 0; !encoder->error && i < chooser.candidates.count; i++) {
		const struct candidate *candidate = &chooser.candidates.items[i];

		encoder->subject = candidate->function->entity->name;
		encode_function(encoder, candidate, &kfuncs);
	}
	map_free(&kfuncs);
	map_free(&chooser.symbols);
	map_free(&chooser.by_name);
	vector_free(&chooser.candidates);
}
