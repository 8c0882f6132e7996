/* Giving each argument of a call its text: the inputs at the entry, while the outputs wait for the exit. */
#include <linux/capability.h>

#include "syscall/decode/private.h"

static bool is_output(const struct argument *argument)
{
	return argument->direction != BY_VALUE && argument->direction != POINTS_IN;
}

static bool is_input(const struct argument *argument)
{
	return !is_output(argument) || argument->direction == POINTS_IN_AND_OUT;
}

static unsigned word_size(const struct traced_call *call)
{
	return call->is_compat ? 4 : 8;
}

/*
 * Find the items of each argument, which follow the first @offset bytes of @record. Returns a bit for each
 * argument that has some, or -1. Where the memory was read twice, the second reading counts.
 */
static int find_runs(const struct record *record, size_t offset, const struct signature *signature,
		     struct item_run runs[ITEM_ARGUMENTS])
{
	const struct item *item = (const struct item *)((const uint8_t *)record + offset);
	const struct item *end = (const struct item *)((const uint8_t *)record + record->size);
	int found = 0;

	for (unsigned last = ITEM_ARGUMENTS; item < end; last = item->argument, item = item_after(item)) {
		unsigned index = item->argument;

		if (index >= ITEM_ARGUMENTS || item->size > (size_t)(end - item - 1) * sizeof(*item))
			return -1;

		bool has_many =
			index < CALL_ARGUMENTS && signature->arguments[index].kind.form == FORM_MESSAGES;

		if (index != last || (item->type == ITEM_DATA && !has_many))
			runs[index].start = item;
		runs[index].end = item_after(item);
		found |= 1 << index;
	}
	return found;
}

static bool has_fault(struct item_run run)
{
	for (const struct item *item = run.start; item < run.end; item = item_after(item))
		if (item->flags & ITEM_IS_FAULT)
			return true;
	return false;
}

static void set_text(struct traced_call *call, size_t index, size_t start)
{
	call->texts[index] = (struct text_range){ start, call->text.length - start };
	call->absent &= ~(1 << index);
}

/* Append what @item says of a descriptor to @out, if there is one, and keep it for later calls. */
static void note_descriptor(struct decoder *decoder, struct source *source, const struct item *item,
			    struct out *out)
{
	struct out *slot = &source->descriptors[item->slot % DESCRIPTOR_SLOTS];

	if (item->type == ITEM_DESCRIPTOR && !(item->flags & ITEM_HAS_SLOT)) {
		if (out)
			print_open_file(&decoder->values, out, item);
		return;
	}
	if (item->type == ITEM_DESCRIPTOR) {
		slot->length = 0;
		print_open_file(&decoder->values, slot, item);
	} else if (item->type != ITEM_SAME_DESCRIPTOR) {
		return;
	}
	if (out && slot->failure)
		out->failure = slot->failure;
	else if (out && slot->length)
		out_bytes(out, slot->text, slot->length);
}

/* The argument before @index names the option, and its family is that of the level. */
static const struct kind *option_kind(const struct call_tables *tables, const struct traced_call *call,
				      size_t index)
{
	for (size_t i = 0; index && i < tables->option_kinds.count; i++) {
		const struct option_kind *option = &tables->option_kinds.items[i];

		if (option->level == call->signature->arguments[index - 1].kind.family &&
		    option->number == (uint32_t)call->arguments.values[index - 1])
			return &option->kinds[call->is_compat];
	}
	return NULL;
}

static void print_memory(struct decoder *decoder, struct thread *thread, size_t index, struct item_run run)
{
	struct traced_call *call = &thread->call;
	const struct argument *argument = &call->signature->arguments[index];
	struct pointee pointee = { argument, run, word_size(call), .address_room = UINT64_MAX };

	if (argument->count_source == COUNT_IS_ARGUMENT)
		pointee.count = (uint32_t)call->arguments.values[argument->count];
	if (argument->is_up_to_result)
		pointee.count = min_u64(pointee.count, call->result);
	/* The kernel tells an address's whole length, even if it had to cut it. */
	if (argument->count_source == COUNT_IS_POINTED_TO)
		pointee.address_room = thread->address_rooms[argument->count];
	else if (argument->kind.form == FORM_MESSAGE && is_output(argument))
		pointee.address_room = thread->address_rooms[index];
	if (argument->kind.form == FORM_OPTION)
		pointee.option = option_kind(decoder->values.tables, call, index);
	else if (argument->kind.form == FORM_CAPABILITIES &&
		 thread->address_rooms[0] == _LINUX_CAPABILITY_VERSION_1)
		pointee.address_room = argument->kind.size;
	print_pointee(&decoder->values, &call->text, &pointee);
}

static void note_address_room(struct thread *thread, size_t index, const struct item *item)
{
	bool is_message = thread->call.signature->arguments[index].kind.form == FORM_MESSAGE;
	size_t offset = is_message ? MSG_NAMELEN * word_size(&thread->call) : 0;
	bool is_known = item && !(item->flags & ITEM_IS_FAULT) && item->size >= offset + sizeof(uint32_t);

	thread->address_rooms[index] =
		is_known ? load_unsigned(item_bytes(item).data + offset, sizeof(uint32_t), false)
			 : UINT32_MAX;
}

/* @run is NULL if nothing was copied. */
static void decode_pointer(struct decoder *decoder, struct thread *thread, size_t index,
			   const struct item_run *run, bool may_have_faults)
{
	struct traced_call *call = &thread->call;
	const struct argument *argument = &call->signature->arguments[index];
	uint64_t address = call->arguments.values[index];
	size_t start = call->text.length;

	if (is_output(argument))
		note_address_room(thread, index, run ? run->start : NULL);
	if (!address) {
		call->zeros |= 1 << index;
		out_text(&call->text, "NULL");
	} else if (!is_input(argument)) {
		return;
	} else if (run) {
		decoder->values.is_before_call = true;
		print_memory(decoder, thread, index, *run);
		decoder->values.is_before_call = false;
	} else {
		print_hex(&call->text, address);
	}
	set_text(call, index, start);
	if (!run || !may_have_faults || !has_fault(*run))
		return;
	thread->faults |= 1 << index;
	if (argument->kind.form == FORM_STRINGS)
		out_bytes(&thread->strings, (const char *)run->start,
			  (run->end - run->start) * sizeof(struct item));
}

static void decode_halves(struct traced_call *call, size_t index)
{
	uint64_t high = call->arguments.values[call->signature->arguments[index].count % CALL_ARGUMENTS];
	uint64_t whole = high << 32 | (uint32_t)call->arguments.values[index];
	size_t start = call->text.length;

	print_signed(&call->text, (int64_t)whole);
	set_text(call, index, start);
	if (!whole)
		call->zeros |= 1 << index;
}

bool decode_entry(struct decoder *decoder, struct source *source, struct thread *thread,
		  const struct entry_record *entry)
{
	struct traced_call *call = &thread->call;
	const struct signature *signature = call->signature;
	struct item_run runs[ITEM_ARGUMENTS];

	if (decoder->opts.omits_arguments)
		return true;

	int found = find_runs(&entry->head, entry_size(entry->head.type), signature, runs);

	for (size_t i = 0; found >= 0 && i < signature->argument_count; i++) {
		const struct argument *argument = &signature->arguments[i];
		const struct item_run *run = found & 1 << i ? &runs[i] : NULL;
		size_t start = call->text.length;

		if (!thread->is_call_wanted) {
			if (run)
				note_descriptor(decoder, source, run->start, NULL);
		} else if (argument->direction != BY_VALUE) {
			decode_pointer(decoder, thread, i, run, entry->head.flags & RECORD_HAS_FAULTS);
		} else if (argument->kind.form == FORM_LOW_HALF) {
			decode_halves(call, i);
		} else if (argument->kind.form != FORM_UNUSED) {
			print_scalar(&decoder->values, &call->text, &argument->kind,
				     call->arguments.values[i]);
			if (run)
				note_descriptor(decoder, source, run->start, &call->text);
			else if (is_plain_zero(&argument->kind, call->arguments.values[i]))
				call->zeros |= 1 << i;
			set_text(call, i, start);
		}
	}
	return found >= 0;
}

/* `before => after`, unless the call changed nothing. Returns whether it did. */
static bool decode_change(struct decoder *decoder, struct thread *thread, size_t index, struct item_run run)
{
	struct out *text = &thread->call.text;
	struct text_range before = thread->call.texts[index];
	char *room = out_make_room(text, before.length);

	if (!room)
		return false;
	memcpy(room, text->text + before.start, before.length);
	text->length += before.length;
	out_text(text, " => ");

	size_t after = text->length;

	print_memory(decoder, thread, index, run);
	return text->length - after != before.length ||
	       memcmp(text->text + after, text->text + before.start, before.length) != 0;
}

/* As in nanosleep(&time, &time), where the exit has an output in the place of input @index. */
static bool is_overwritten(const struct traced_call *call, size_t index, int found)
{
	for (size_t i = 0; i < call->signature->argument_count; i++)
		if ((found & 1 << i) && is_output(&call->signature->arguments[i]) &&
		    call->arguments.values[i] == call->arguments.values[index])
			return true;
	return false;
}

/* An input that could not be read at the entry. Returns whether there is a new text. */
static bool decode_retry(struct decoder *decoder, struct thread *thread, size_t index,
			 const struct item_run *runs, int found)
{
	struct traced_call *call = &thread->call;
	bool is_vector = call->signature->arguments[index].kind.form == FORM_STRINGS;
	/* For execveat() with a directory, the kernel makes up a path in /dev/fd. */
	bool is_program = index == 0 && (found & 1 << ARGUMENT_NEW_PROGRAM);
	bool is_whole;

	if (is_vector && (found & 1 << ARGUMENT_NEW_VECTOR) && thread->strings.length) {
		const struct item *start = (const struct item *)thread->strings.text;
		struct item_run old = { start, start + thread->strings.length / sizeof(*start) };
		const struct item *program =
			found & 1 << ARGUMENT_NEW_PROGRAM ? runs[ARGUMENT_NEW_PROGRAM].start : NULL;

		is_whole = print_strings(&call->text, old, program, runs[ARGUMENT_NEW_VECTOR].start);
	} else if (is_program || ((found & 1 << index) && !is_overwritten(call, index, found))) {
		struct item_run run = runs[is_program ? ARGUMENT_NEW_PROGRAM : index];

		print_memory(decoder, thread, index, run);
		is_whole = !has_fault(run);
	} else {
		return false;
	}
	if (is_whole)
		thread->faults &= ~(1 << index);
	return true;
}

bool decode_exit(struct decoder *decoder, struct thread *thread, const struct exit_record *exit)
{
	struct traced_call *call = &thread->call;
	const struct signature *signature = call->signature;
	struct item_run runs[ITEM_ARGUMENTS];

	if (decoder->opts.omits_arguments || call->is_child)
		return true;

	int found = exit ? find_runs(&exit->head, sizeof(*exit), signature, runs) : 0;

	for (size_t i = 0; found >= 0 && i < signature->argument_count; i++) {
		const struct argument *argument = &signature->arguments[i];
		size_t start = call->text.length;
		bool has_items = found & 1 << i, is_new = true;

		if (argument->direction == BY_VALUE || (call->zeros & 1 << i))
			continue;
		if (argument->direction == POINTS_IN)
			is_new = (thread->faults & 1 << i) && decode_retry(decoder, thread, i, runs, found);
		else if (argument->direction == POINTS_IN_AND_OUT)
			is_new = has_items && decode_change(decoder, thread, i, runs[i]);
		else if (has_items && (call->result >= 0 || argument->direction == POINTS_OUT_IF_INTERRUPTED))
			print_memory(decoder, thread, i, runs[i]);
		else
			print_hex(&call->text, call->arguments.values[i]);
		if (is_new) {
			set_text(call, i, start);
			call->from_exit |= 1 << i;
		}
	}
	if (thread->faults)
		decoder->totals.unread_arguments += __builtin_popcount(thread->faults);
	return found >= 0;
}
