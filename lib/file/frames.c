/* libdw runs the call frame instructions up to an address, and the rules that result are copied. */
#include "file/frames.h"

#include <errno.h>

#include "elf/dwarf_sections.h"
#include "file/discarded.h"
#include "file/libdw_calls.h"

enum {
	/* On every machine that we know, the registers that a callee saves have lower numbers. */
	REGISTER_COUNT = 128,
	X86_64_RAX = 0,
	X86_64_RBX = 3,
};

struct frame_answers {
	bool has_emptied_discarded;
	Dwarf_CFI *eh_frame; /* of the file that was named; NULL if it has none, or until it is needed */
	bool lacked_memory;  /* libdw then goes on for ever without the machine's default rules, and says
				nothing */
};

struct saved_register {
	unsigned number;
	struct dwarves_expression expression;
};

struct frame_rule {
	struct dwarves_frame_rule info;
	struct dwarves_expression cfa;
	const struct saved_register *registers; /* those that are not lost */
	size_t register_count;
};

struct lookup {
	struct dwarves_file *file;
	Dwarf *dwarf; /* NULL for .eh_frame */
	uint64_t address;
	Dwarf_Frame *frame;
	struct frame_rule *rule;
};

void frame_answers_free(struct frame_answers *answers)
{
	if (answers && answers->eh_frame)
		dwarf_cfi_end(answers->eh_frame);
	free(answers);
}

const struct dwarves_expression *frames_register(const struct dwarves_frame_rule *rule, unsigned number)
{
	const struct frame_rule *whole = (const struct frame_rule *)rule;

	for (size_t i = 0; i < whole->register_count; i++)
		if (whole->registers[i].number == number)
			return &whole->registers[i].expression;
	return NULL;
}

/* False when out of memory. */
static bool copy_expression(const struct lookup *lookup, const Dwarf_Op *from, size_t count,
			    struct dwarves_expression *expression)
{
	struct dwarves_operation *operations = arena_alloc(&lookup->file->arena, count * sizeof(*operations));

	for (size_t i = 0; operations && i < count; i++)
		operations[i] = (struct dwarves_operation){ .code = from[i].atom,
							    .offset = from[i].offset,
							    .operands = { from[i].number, from[i].number2 } };
	*expression = (struct dwarves_expression){ .range = { .start = lookup->address,
							      .end = lookup->address + 1 },
						   .operations = operations,
						   .count = count };
	return operations;
}

/*
 * Whether a register that has no operations keeps its value. libdw 0.188 has rax in place of rbx among those
 * that an x86-64 callee preserves: see test_registers_that_a_callee_preserves().
 */
static bool keeps_value(const struct lookup *lookup, unsigned number, bool libdw_says_so)
{
	if (lookup->file->info.machine == EM_X86_64 && (number == X86_64_RAX || number == X86_64_RBX))
		return number == X86_64_RBX;
	return libdw_says_so;
}

static struct dwarves_error *copy_registers(const struct lookup *lookup, struct frame_rule *rule)
{
	struct saved_register saved[REGISTER_COUNT];
	size_t count = 0;

	for (unsigned number = 0; number < REGISTER_COUNT; number++) {
		Dwarf_Op room[3], *operations;
		size_t operation_count;

		if (dwarf_frame_register(lookup->frame, (int)number, room, &operations, &operation_count))
			return libdw_error("the call frame information");
		if (!operation_count) {
			if (!keeps_value(lookup, number, !operations))
				continue;
			room[0] = (Dwarf_Op){ .atom = DW_OP_regx, .number = number };
			operations = room;
			operation_count = 1;
		}
		saved[count].number = number;
		if (!copy_expression(lookup, operations, operation_count, &saved[count++].expression))
			return error_no_memory();
	}
	rule->registers = arena_copy(&lookup->file->arena, saved, count * sizeof(*saved));
	rule->register_count = count;
	return rule->registers ? NULL : error_no_memory();
}

static struct dwarves_error *copy_rule(struct lookup *lookup)
{
	struct frame_rule *rule = lookup->rule = arena_zalloc(&lookup->file->arena, sizeof(*rule));
	Dwarf_Op *operations;
	size_t count;

	if (!rule)
		return error_no_memory();

	int return_address = dwarf_frame_info(lookup->frame, NULL, NULL, &rule->info.is_signal_frame);

	if (return_address < 0 || dwarf_frame_cfa(lookup->frame, &operations, &count))
		return libdw_error("the call frame information");
	rule->info.return_address_register = return_address;
	rule->info.cfa = &rule->cfa;
	return copy_expression(lookup, operations, count, &rule->cfa) ? copy_registers(lookup, rule)
								      : error_no_memory();
}

static struct dwarves_error *look_up(void *context)
{
	struct lookup *lookup = context;
	struct frame_answers *answers = lookup->file->frames;

	if (!lookup->dwarf && !answers->eh_frame)
		answers->eh_frame = dwarf_getcfi_elf(lookup->file->object.elf);

	Dwarf_CFI *table = lookup->dwarf ? dwarf_getcfi(lookup->dwarf) : answers->eh_frame;

	if (!table)
		return errno == ENOMEM ? error_no_memory() : NULL;

	bool is_found = dwarf_cfi_addrframe(table, lookup->address, &lookup->frame) == 0;

	answers->lacked_memory |= errno == ENOMEM;
	if (answers->lacked_memory)
		return error_no_memory();
	if (is_found)
		return copy_rule(lookup);

	/* libdw has no public names for its error numbers. */
	bool is_uncovered = strcmp(dwarf_errmsg(-1), "no matching address range") == 0;

	/* So it fails for a machine whose default rules it lacks, as 0.188 does those of MIPS. */
	if (strcmp(dwarf_errmsg(-1), "unknown error") == 0)
		return error_with_code(DWARVES_ERROR_UNSUPPORTED,
				       "libdw cannot read the call frame information of this machine");
	return is_uncovered ? NULL : libdw_error("the call frame information");
}

static struct dwarves_error *look_in(struct dwarves_file *file, Dwarf *dwarf, uint64_t address,
				     struct answer *answer)
{
	struct lookup lookup = { .file = file, .dwarf = dwarf, .address = address };
	struct dwarves_error *error = libdw_call(dwarf, look_up, &lookup);

	free(lookup.frame);
	answer->items = lookup.rule;
	return error;
}

static struct dwarves_error *look_in_debug_frame(struct dwarves_file *file, uint64_t address,
						 struct answer *answer)
{
	const struct open_dwarf *opened;
	struct dwarves_error *error = file_dwarf(file, WANT_EVERY_SECTION, &opened);
	Dwarf *dwarf;

	if (error && error->code == DWARVES_ERROR_NO_DEBUG_INFO) {
		error_free(error);
		return NULL;
	}
	if (error || !opened->main->file->sections[DEBUG_FRAME].size)
		return error;
	if (!file->frames->has_emptied_discarded && (error = discarded_empty_frames(file)))
		return error;
	file->frames->has_emptied_discarded = true;
	return debug_file_libdw(opened->main->file, &dwarf) ?: look_in(file, dwarf, address, answer);
}

struct dwarves_error *frames_rule_at(struct dwarves_file *file, const struct question *question,
				     struct answer *answer)
{
	const struct object *object = &file->object;
	struct dwarves_error *error = NULL;

	if (!file->frames && !(file->frames = calloc(1, sizeof(*file->frames))))
		return error_no_memory();
	if (!object->is_relocatable)
		error = look_in(file, NULL, question->number, answer);
	if (!error && !answer->items)
		error = look_in_debug_frame(file, question->number, answer);
	if (!error && !answer->items && object->is_relocatable && object_section_named(object, ".eh_frame"))
		return error_with_code(DWARVES_ERROR_UNSUPPORTED,
				       "the .eh_frame of an object is not read: link it, or compile with "
				       "-fno-asynchronous-unwind-tables");
	return error;
}
