#include "watch/steps.h"

#include <inttypes.h>

#include "base/util.h"
#include "watch/machine.h"
#include "watch/running.h"

#define SMALLEST_PAGE 4096

_Static_assert(WATCH_LESS - WATCH_ADD == FETCH_LESS - FETCH_ADD, "the operators are mapped by their order");
_Static_assert(WATCH_SLOTS >= 2 * FETCH_DEEPEST_STACK, "an entry's frame is computed on top of a value");

struct compiler {
	struct watch_plan *plan;
	const struct planned_site *site;
	unsigned depth;
	uint64_t next_piece; /* its offset in the record */
	uint64_t thread_pointer_offset;
	struct dwarves_error *error; /* the first */
};

static void fail(struct compiler *compiler, struct dwarves_error *error)
{
	if (compiler->error)
		error_free(error);
	else
		compiler->error = error;
}

/* Append a @step that takes @inputs words off the stack, and leaves one. */
static void emit(struct compiler *compiler, unsigned inputs, struct watch_step step)
{
	if (compiler->depth < inputs || compiler->depth - inputs >= WATCH_SLOTS) {
		fail(compiler, error_with_code(DWARVES_ERROR_LIMIT, "is computed by too deep an expression"));
		return;
	}
	step.slot = compiler->depth - inputs;
	compiler->depth = step.slot + 1;
	if (!vector_push(&compiler->plan->steps, step))
		fail(compiler, error_no_memory());
}

static void emit_constant(struct compiler *compiler, uint64_t value)
{
	emit(compiler, 0, (struct watch_step){ .code = WATCH_CONSTANT, .operand = value });
}

static void emit_with_constant(struct compiler *compiler, enum watch_code code, uint64_t value)
{
	emit_constant(compiler, value);
	emit(compiler, 2, (struct watch_step){ .code = code });
}

static uint32_t register_offset(struct compiler *compiler, uint64_t number)
{
	int offset = bpf_register_offset(min_u64(number, UINT32_MAX));

	if (offset < 0)
		fail(compiler,
		     error_with_code(DWARVES_ERROR_UNSUPPORTED,
				     "is in register %" PRIu64 ", which a probe cannot read", number));
	return offset;
}

static void emit_register(struct compiler *compiler, uint64_t number)
{
	emit(compiler, 0,
	     (struct watch_step){ .code = WATCH_REGISTER, .offset = register_offset(compiler, number) });
}

static void emit_program(struct compiler *compiler, const struct fetch_program *program, bool may_use_entry);

static void emit_entry_register(struct compiler *compiler, uint64_t number)
{
	const struct planned_site *site = compiler->site;

	if (site->event->is_return)
		emit(compiler, 0, (struct watch_step){ .code = WATCH_FRAME });
	else
		emit_program(compiler, &site->site->entry_stack, false);
	emit(compiler, 1,
	     (struct watch_step){ .code = WATCH_ENTRY_REGISTER,
				  .offset = register_offset(compiler, number),
				  .operand = site->entry_place });
}

/*
 * A program or the kernel is moved as a whole, by some pages. So the distance is that of the probe itself
 * from its link address, rounded: a kprobe sees the address after its breakpoint, or after an endbr64.
 */
static void emit_address(struct compiler *compiler, uint64_t address)
{
	const struct probe_target_info *target = compiler->plan->events->target;
	uint64_t link_address = compiler->site->site->place.address;

	if (target->kind == PROBE_MODULE) {
		fail(compiler, running_module_address(target, address, &address));
		emit_constant(compiler, address);
		return;
	}
	if (!link_address)
		fail(compiler,
		     error_with_code(DWARVES_ERROR_NO_DEBUG_INFO, "has an address that BTF does not give"));
	if (compiler->site->event->is_return)
		emit_entry_register(compiler, WATCH_PROGRAM_COUNTER);
	else
		emit_register(compiler, WATCH_PROGRAM_COUNTER);
	emit_with_constant(compiler, WATCH_ADD, SMALLEST_PAGE / 2 - link_address);
	emit_with_constant(compiler, WATCH_AND, -(uint64_t)SMALLEST_PAGE);
	emit_with_constant(compiler, WATCH_ADD, address);
}

static void emit_thread_pointer(struct compiler *compiler)
{
	if (!compiler->thread_pointer_offset && !compiler->error)
		fail(compiler, running_thread_pointer_offset(&compiler->thread_pointer_offset));
	emit(compiler, 0, (struct watch_step){ .code = WATCH_TASK });
	emit(compiler, 1,
	     (struct watch_step){
		     .code = WATCH_LOAD, .size = 8, .operand = compiler->thread_pointer_offset });
}

static void emit_step(struct compiler *compiler, const struct fetch_step *fetch)
{
	struct watch_step step = { .size = fetch->size,
				   .is_user = fetch->is_user || !watch_plan_is_for_kernel(compiler->plan),
				   .operand = fetch->operand };

	switch (fetch->code) {
	case FETCH_CONSTANT:
		emit_constant(compiler, fetch->operand);
		return;
	case FETCH_REGISTER:
		emit_register(compiler, fetch->operand);
		return;
	case FETCH_ENTRY_REGISTER:
		emit_entry_register(compiler, fetch->operand);
		return;
	case FETCH_ADDRESS:
		emit_address(compiler, fetch->operand);
		return;
	case FETCH_THREAD_POINTER:
		emit_thread_pointer(compiler);
		return;
	case FETCH_LOAD:
		step.code = WATCH_LOAD;
		emit(compiler, 1, step);
		return;
	case FETCH_BITS:
	case FETCH_SIGNED_BITS:
		step.code = fetch->code == FETCH_BITS ? WATCH_BITS : WATCH_SIGNED_BITS;
		emit(compiler, 1, step);
		return;
	case FETCH_ADD ... FETCH_LESS:
		step.code = WATCH_ADD + (fetch->code - FETCH_ADD);
		emit(compiler, 2, step);
		return;
	case FETCH_SELECT:
		step.code = WATCH_SELECT;
		emit(compiler, 3, step);
		return;
	}
}

static void emit_program(struct compiler *compiler, const struct fetch_program *program, bool may_use_entry)
{
	unsigned depth = compiler->depth;

	for (size_t i = 0;
	     i < program->count && (may_use_entry || program->steps[i].code != FETCH_ENTRY_REGISTER); i++)
		emit_step(compiler, &program->steps[i]);
	if (compiler->depth != depth + 1)
		fail(compiler,
		     error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "has a fetch program that leaves no word"));
}

/* Take the word off the stack, and write the next piece from it. */
static void emit_put(struct compiler *compiler, enum watch_code code, uint64_t room, bool is_user)
{
	struct watch_settings *settings = &compiler->plan->settings;

	emit(compiler, 1,
	     (struct watch_step){
		     .code = code, .is_user = is_user, .offset = compiler->next_piece, .operand = room });
	compiler->depth = 0;
	settings->last_piece = max_u64(settings->last_piece, compiler->next_piece);
	settings->largest_piece = max_u64(settings->largest_piece, room);
	compiler->next_piece += sizeof(struct watch_piece) + round_up(room, 8);
}

static void emit_value(struct compiler *compiler, const struct fetch_value *value)
{
	static const enum watch_code codes[] = { [FETCH_PIECE_WORD] = WATCH_PUT_WORD,
						 [FETCH_PIECE_MEMORY] = WATCH_PUT_MEMORY,
						 [FETCH_PIECE_STRING] = WATCH_PUT_STRING };

	if (value->format != FETCH_AS_STRING && value->size > WATCH_LARGEST_VALUE) {
		fail(compiler,
		     error_with_code(DWARVES_ERROR_LIMIT,
				     "has %" PRIu64 " bytes, and the limit is %d; name a part of it",
				     value->size, WATCH_LARGEST_VALUE));
		return;
	}
	for (size_t i = 0; i < value->piece_count; i++) {
		const struct fetch_piece *piece = &value->pieces[i];

		if (piece->kind == FETCH_PIECE_MISSING)
			continue;
		emit_program(compiler, &piece->program, true);
		emit_put(compiler, codes[piece->kind], watch_piece_room(compiler->plan, piece),
			 piece->is_user || !watch_plan_is_for_kernel(compiler->plan));
	}
}

static void emit_chain(struct compiler *compiler)
{
	const struct watch_step user_registers = { .code = WATCH_USER_REGISTERS };
	const struct watch_step stack_pointer = { .code = WATCH_LOAD,
						  .size = 8,
						  .operand = register_offset(compiler, WATCH_STACK_POINTER) };

	if (watch_plan_is_for_kernel(compiler->plan)) {
		emit_constant(compiler, 0);
		emit_put(compiler, WATCH_PUT_KERNEL_CHAIN, 8 * WATCH_KERNEL_FRAMES, false);
	}
	emit(compiler, 0, user_registers);
	emit_put(compiler, WATCH_PUT_MEMORY, WATCH_REGISTERS_SIZE, false);
	for (size_t i = 0; i < watch_stack_chunks(compiler->plan); i++) {
		emit(compiler, 0, user_registers);
		emit(compiler, 1, stack_pointer);
		emit_with_constant(compiler, WATCH_AND, -(uint64_t)WATCH_STACK_CHUNK);
		emit_with_constant(compiler, WATCH_ADD, i * WATCH_STACK_CHUNK);
		emit_put(compiler, WATCH_PUT_MEMORY, WATCH_STACK_CHUNK, true);
	}
}

static struct dwarves_error *compile_site(struct compiler *compiler, struct planned_site *site)
{
	const struct probe_event *event = site->event;

	compiler->site = site;
	compiler->next_piece = sizeof(struct watch_record);
	site->steps.first = compiler->plan->steps.count;
	for (size_t i = 0; i < event->argument_count; i++) {
		if (!site->site->values[i].refusal)
			emit_value(compiler, &site->site->values[i]);
		if (compiler->error)
			return error_prefix(compiler->error, "%s: '%s'", event->point,
					    event->argument_texts[i]);
	}
	if (compiler->plan->opts.stack_size)
		emit_chain(compiler);
	site->steps.count = compiler->plan->steps.count - site->steps.first;
	return compiler->error;
}

struct dwarves_error *watch_compile_sites(struct watch_plan *plan)
{
	struct watch_settings *settings = &plan->settings;
	struct compiler compiler = { .plan = plan };
	struct dwarves_error *error = NULL;

	/* The verifier minds a range that is empty, even in a step that never runs. */
	settings->last_piece = sizeof(struct watch_record);
	settings->largest_piece = 8;
	for (size_t i = 0; i < plan->sites.count && !error; i++)
		error = compile_site(&compiler, &plan->sites.items[i]);
	settings->record_size =
		settings->last_piece + sizeof(struct watch_piece) + round_up(settings->largest_piece, 8);
	settings->registers_size = WATCH_REGISTERS_SIZE;
	settings->reads_user_registers = plan->opts.stack_size != 0;
	return error;
}
