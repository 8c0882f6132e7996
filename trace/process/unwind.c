/*
 * Unwinding a copy of a stack with libdw. A Dwfl knows one address space, and takes milliseconds to fill, so
 * a few are kept. A process shares one with those that it forked, and a binary is reported to it when the
 * first frame lies there.
 */
#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include "process/chain.h"
#include "process/insides.h"

enum {
	KEPT_UNWINDERS = 16,
	MOST_FRAMES = 1024,
};

struct unwinder {
	Dwfl *session;
	uint64_t lineage, last_use;
	struct map reported; /* by the address of the mapping */
	bool is_attached, is_big_endian;
	unsigned word_size;

	/* Of the stack that is being unwound. */
	struct system *system;
	const struct address_space *space;
	const struct registers *registers;
	struct span stack;
	uint64_t stack_pointer;
	struct chain *chain;
	size_t first_frame;
	bool is_stale; /* another binary lies where one was reported */
	bool has_read_past_copy;
	struct dwarves_error *error;
};

struct unwinders {
	struct unwinder kept[KEPT_UNWINDERS];
	uint64_t uses;
};

static void reset(struct unwinder *unwinder)
{
	dwfl_end(unwinder->session);
	map_free(&unwinder->reported);
	unwinder->session = NULL;
	unwinder->is_attached = unwinder->is_stale = false;
}

void unwinders_free(struct unwinders *unwinders)
{
	for (size_t i = 0; unwinders && i < KEPT_UNWINDERS; i++)
		reset(&unwinders->kept[i]);
	free(unwinders);
}

static struct unwinder *unwinder_for(struct unwinders *all, uint64_t lineage)
{
	struct unwinder *chosen = &all->kept[0];

	for (struct unwinder *each = all->kept;
	     each < all->kept + KEPT_UNWINDERS && chosen->lineage != lineage; each++)
		if (each->lineage == lineage || each->last_use < chosen->last_use)
			chosen = each;
	if (chosen->lineage != lineage)
		reset(chosen);
	chosen->lineage = lineage;
	chosen->last_use = ++all->uses;
	return chosen;
}

/* libdwfl asks for this where .eh_frame has no rule, to look in .debug_frame. */
static int find_debug_file(Dwfl_Module *module __attribute__((unused)), void **binary,
			   const char *name __attribute__((unused)), Dwarf_Addr base __attribute__((unused)),
			   const char *path __attribute__((unused)), const char *link __attribute__((unused)),
			   GElf_Word crc __attribute__((unused)), char **found __attribute__((unused)))
{
	const char *debug_path = NULL;

	if (*binary)
		error_free(binary_debug_path(*binary, &debug_path));
	return debug_path ? open(debug_path, O_RDONLY | O_CLOEXEC) : -1;
}

static void report(struct unwinder *unwinder, const struct mapping_state *state, uint64_t address)
{
	struct binary *binary = state->mapping.binary;
	Dwfl_Module *module = dwfl_addrmodule(unwinder->session, address);
	Dwarf_Addr bias = 0, start = 0, end = 0;
	void **owner = NULL;

	if (module)
		dwfl_module_info(module, &owner, &start, &end, NULL, NULL, NULL, NULL);
	if (module && address >= start && address < end) {
		unwinder->is_stale =
			*owner != binary || !dwfl_module_getelf(module, &bias) || bias != state->bias;
		return;
	}
	dwfl_report_begin_add(unwinder->session);
	module = dwfl_report_elf(unwinder->session, binary->name, binary->found_path, -1, state->bias, true);
	dwfl_report_end(unwinder->session, NULL, NULL);
	if (!module)
		return;
	dwfl_module_info(module, &owner, NULL, NULL, NULL, NULL, NULL, NULL);
	*owner = binary;
	unwinder->word_size = gelf_getclass(binary->files->code.elf) == ELFCLASS64 ? 8 : 4;
	unwinder->is_big_endian = elf_getident(binary->files->code.elf, NULL)[EI_DATA] == ELFDATA2MSB;
}

/* Whether a frame at @address can be unwound. Code that has no file may still keep a frame pointer. */
static bool prepare(struct unwinder *unwinder, uint64_t address)
{
	const struct mapping *mapping = system_mapping_at(unwinder->system, unwinder->space, address);
	const struct mapping_state *state;

	if (!mapping || !mapping->binary)
		return false;
	if (mapping->binary->kind == BINARY_GENERATED || map_get(&unwinder->reported, (uintptr_t)mapping))
		return true;
	unwinder->error = mapping_place(unwinder->system, mapping, &state);
	if (unwinder->error || !state->has_bias || !mapping->binary->found_path)
		return false;
	report(unwinder, state, address);
	if (!map_put(&unwinder->reported, (uintptr_t)mapping, mapping))
		unwinder->error = error_no_memory();
	return !unwinder->error && !unwinder->is_stale;
}

static pid_t next_thread(Dwfl *session __attribute__((unused)), void *unwinder, void **thread)
{
	bool is_first = !*thread;

	*thread = unwinder;
	return is_first;
}

static bool read_memory(Dwfl *session __attribute__((unused)), Dwarf_Addr address, Dwarf_Word *value,
			void *context)
{
	struct unwinder *unwinder = context;
	struct cursor cursor =
		cursor_at(unwinder->stack, address - unwinder->stack_pointer, unwinder->is_big_endian);

	*value = cursor_unsigned(&cursor, unwinder->word_size);
	/* An epilogue has rules for what it has popped already, which lies below the copy. */
	unwinder->has_read_past_copy |= cursor.overrun && address >= unwinder->stack_pointer;
	return !cursor.overrun;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const struct registers *registers = ((const struct unwinder *)context)->registers;

	/* It refuses those that its unwinder has no use for. */
	for (int number = 0; number < MOST_REGISTERS; number++) {
		uint64_t value;

		if (registers_get(registers, number, &value))
			dwfl_thread_state_registers(thread, number, 1, &(Dwarf_Word){ value });
	}
	dwfl_thread_state_register_pc(thread, registers->pc);
	return true;
}

static int take_frame(Dwfl_Frame *frame, void *context)
{
	struct unwinder *unwinder = context;
	size_t depth = unwinder->chain->frames.count - unwinder->first_frame;
	bool is_interrupted = !depth;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(frame, &pc, NULL) || !pc)
		return DWARF_CB_ABORT;

	/* Asking whether a signal interrupted this frame unwinds it, so its binary must be known by then. */
	bool can_go_on = prepare(unwinder, pc - !is_interrupted);

	if (can_go_on)
		dwfl_frame_pc(frame, &pc, &is_interrupted);
	if (!unwinder->error)
		unwinder->error =
			chain_add(unwinder->system, unwinder->space, pc, !is_interrupted, unwinder->chain);
	return can_go_on && !unwinder->error && depth < MOST_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* libdwfl learns the machine from a binary, which generated code has not: any other of the space will do. */
static bool attach(struct unwinder *unwinder)
{
	static const Dwfl_Thread_Callbacks callbacks = { .next_thread = next_thread,
							 .memory_read = read_memory,
							 .set_initial_registers = set_registers };
	const struct range_list *list = unwinder->space->ranges;

	if (!prepare(unwinder, unwinder->registers->pc))
		return false;
	for (size_t i = 0; !unwinder->reported.count && !unwinder->error && list && i < list->sorted.count;
	     i++)
		prepare(unwinder, list->sorted.items[i].start);
	if (!unwinder->is_attached && unwinder->reported.count)
		unwinder->is_attached = dwfl_attach_state(unwinder->session, NULL, 1, &callbacks, unwinder);
	return unwinder->is_attached && !unwinder->error;
}

/* Whether the outermost frame was reached. */
static bool unwind(struct unwinder *unwinder)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_debug_file };

	unwinder->chain->frames.count = unwinder->first_frame;
	unwinder->has_read_past_copy = false;
	if (!unwinder->session && !(unwinder->session = dwfl_begin(&callbacks))) {
		unwinder->error = error_no_memory();
		return false;
	}
	return attach(unwinder) && dwfl_getthread_frames(unwinder->session, 1, take_frame, unwinder) == 0 &&
	       !unwinder->has_read_past_copy;
}

struct dwarves_error *chain_unwind(struct system *system, const struct address_space *space,
				   const struct registers *registers, struct span stack, struct chain *chain)
{
	if (!system->unwinders && !(system->unwinders = calloc(1, sizeof(*system->unwinders))))
		return error_no_memory();

	struct unwinder *unwinder = unwinder_for(system->unwinders, space->lineage);
	bool is_whole = false;

	unwinder->system = system;
	unwinder->space = space;
	unwinder->registers = registers;
	unwinder->stack = stack;
	unwinder->chain = chain;
	unwinder->first_frame = chain->frames.count;
	unwinder->error = NULL;
	if (registers_get(registers, registers_stack_pointer(registers->machine), &unwinder->stack_pointer))
		is_whole = unwind(unwinder);
	if (unwinder->is_stale && !unwinder->error) {
		reset(unwinder);
		is_whole = unwind(unwinder);
	}
	if (unwinder->is_stale)
		reset(unwinder);
	chain->is_cut = !is_whole;
	if (!unwinder->error && chain->frames.count == unwinder->first_frame && registers->pc)
		return chain_add(system, space, registers->pc, false, chain);
	return unwinder->error;
}
