#include "process/chain.h"

struct dwarves_error *chain_add(struct system *system, const struct address_space *space, uint64_t address,
				bool is_return_address, struct chain *chain)
{
	struct location frame;
	struct dwarves_error *error = system_locate(system, space, address - is_return_address, &frame);

	return error ?: vector_push(&chain->frames, frame) ? NULL : error_no_memory();
}

static struct dwarves_error *add_recorded(struct system *system, const struct address_space *space,
					  const struct perf_sample *sample, struct chain *chain,
					  bool *has_user_part)
{
	uint64_t context = sample->mode == MODE_KERNEL ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
	struct dwarves_error *error = NULL;
	bool is_caller = false;

	for (size_t at = 0; at + 8 <= sample->chain.size && !error; at += 8) {
		uint64_t word = load_unsigned(sample->chain.data + at, 8, sample->is_big_endian);

		if (word >= (uint64_t)PERF_CONTEXT_MAX) {
			context = word;
			is_caller = false;
			continue;
		}

		bool is_user = context == (uint64_t)PERF_CONTEXT_USER;

		/* A guest's frames are in no mapping that we know. */
		if (word && (is_user || context == (uint64_t)PERF_CONTEXT_KERNEL))
			error = chain_add(system, is_user ? space : NULL, word, is_caller, chain);
		*has_user_part |= is_user;
		is_caller = true;
	}
	return error;
}

struct dwarves_error *chain_walk(struct system *system, const struct address_space *space,
				 const struct perf_sample *sample, unsigned machine, struct chain *chain)
{
	bool has_user_part = false, is_in_kernel = sample->mode == MODE_KERNEL;
	struct registers registers;

	chain->frames.count = 0;
	chain->is_cut = false;

	struct dwarves_error *error = add_recorded(system, space, sample, chain, &has_user_part);

	if (!error && !chain->frames.count && is_in_kernel)
		error = chain_add(system, NULL, sample->ip, false, chain);
	if (!error && !has_user_part && sample->stack.size &&
	    registers_decode(&sample->user_registers, machine, sample->is_big_endian, &registers))
		error = chain_unwind(system, space, &registers, sample->stack, chain);
	if (!error && !chain->frames.count)
		error = chain_add(system, space, sample->ip, false, chain);
	return error;
}
