#include "watch/hit.h"

#include "watch/machine.h"

struct decoder {
	const struct watch_plan *plan;
	struct arena *arena;
	const unsigned char *next; /* piece */
};

static const struct watch_piece *take_piece(struct decoder *decoder, uint64_t room)
{
	const struct watch_piece *piece = (const void *)decoder->next;

	decoder->next += sizeof(*piece) + round_up(room, 8);
	return piece;
}

static void note_status(struct watch_value *value, const struct watch_piece *piece)
{
	/* That a part was optimized out is the least surprising of the reasons. */
	if (piece->status && (!value->status || value->status == WATCH_OPTIMIZED_OUT)) {
		value->status = piece->status;
		value->fault_address = piece->word;
	}
}

static void decode_string(struct decoder *decoder, struct watch_value *value)
{
	const struct watch_piece *piece =
		take_piece(decoder, watch_piece_room(decoder->plan, value->fetch->pieces));
	uint64_t length = piece->length ? piece->length - 1 : 0, limit = decoder->plan->opts.string_size;

	note_status(value, piece);
	value->is_unread = piece->status;
	value->is_cut = length > limit;
	value->bytes = (struct span){ .data = (const void *)(piece + 1), .size = min_u64(length, limit) };
}

static bool decode_pieces(struct decoder *decoder, struct watch_value *value)
{
	static const struct watch_piece optimized_out = { .status = WATCH_OPTIMIZED_OUT };
	const struct fetch_value *fetch = value->fetch;
	unsigned char *bytes = arena_zalloc(decoder->arena, 2 * fetch->size + 1);

	if (!bytes)
		return false;

	unsigned char *missing = memset(bytes + fetch->size, true, fetch->size);

	for (size_t i = 0; i < fetch->piece_count; i++) {
		const struct fetch_piece *source = &fetch->pieces[i];
		const struct watch_piece *piece = &optimized_out;

		if (source->kind != FETCH_PIECE_MISSING)
			piece = take_piece(decoder, watch_piece_room(decoder->plan, source));
		note_status(value, piece);
		if (piece->status || source->offset > fetch->size)
			continue;

		bool is_word = source->kind == FETCH_PIECE_WORD;
		uint64_t size = min_u64(min_u64(source->size, is_word ? 8 : piece->length),
					fetch->size - source->offset);

		memcpy(bytes + source->offset, is_word ? (const void *)&piece->word : piece + 1, size);
		memset(missing + source->offset, false, size);
	}
	value->bytes = (struct span){ .data = bytes, .size = fetch->size };
	if (memchr(missing, true, fetch->size)) {
		value->missing = missing;
		value->status = value->status ?: WATCH_OPTIMIZED_OUT;
		/* Only an aggregate has parts that can be shown without the others. */
		value->is_unread = !memchr(missing, false, fetch->size) || fetch->format != FETCH_AS_TYPE;
	}
	return true;
}

static bool decode_value(struct decoder *decoder, struct watch_value *value)
{
	const struct fetch_value *fetch = value->fetch;

	if (fetch->refusal) {
		value->status = WATCH_REFUSED;
		value->is_unread = true;
	} else if (fetch->piece_count && fetch->pieces->kind == FETCH_PIECE_STRING) {
		decode_string(decoder, value);
	} else {
		return decode_pieces(decoder, value);
	}
	return true;
}

static void decode_registers(const struct watch_piece *piece, struct registers *registers)
{
	const uint64_t *words = (const void *)(piece + 1);

	if (piece->status)
		return;
	registers->machine = WATCH_MACHINE;
	registers->pc = words[bpf_register_offset(WATCH_PROGRAM_COUNTER) / 8];
	for (unsigned number = 0; number < WATCH_PROGRAM_COUNTER; number++) {
		registers->values[number] = words[bpf_register_offset(number) / 8];
		registers->known |= UINT64_C(1) << number;
	}
}

static bool decode_chain(struct decoder *decoder, struct watch_hit *hit)
{
	size_t chunks = watch_stack_chunks(decoder->plan), size = 0;
	unsigned char *stack = arena_alloc(decoder->arena, chunks * WATCH_STACK_CHUNK);

	if (!stack)
		return false;
	if (watch_plan_is_for_kernel(decoder->plan)) {
		const struct watch_piece *frames = take_piece(decoder, 8 * WATCH_KERNEL_FRAMES);

		hit->kernel_frames =
			(struct span){ .data = (const void *)(frames + 1), .size = frames->length };
	}
	decode_registers(take_piece(decoder, WATCH_REGISTERS_SIZE), &hit->user_registers);
	for (size_t i = 0; i < chunks; i++, size += WATCH_STACK_CHUNK) {
		const struct watch_piece *chunk = take_piece(decoder, WATCH_STACK_CHUNK);

		if (chunk->status)
			break;
		memcpy(stack + size, chunk + 1, WATCH_STACK_CHUNK);
	}

	size_t below = min_u64(hit->user_registers.values[WATCH_STACK_POINTER] % WATCH_STACK_CHUNK, size);

	hit->user_stack = (struct span){ .data = stack + below, .size = size - below };
	return true;
}

bool watch_hit_decode(const struct watch_plan *plan, const struct watch_record *record, struct arena *arena,
		      struct watch_hit *hit)
{
	const struct planned_site *site = &plan->sites.items[record->header.kind];
	struct watch_value *values = arena_zalloc(arena, (site->event->argument_count + 1) * sizeof(*values));
	struct decoder decoder = { .plan = plan, .arena = arena, .next = (const void *)(record + 1) };

	*hit = (struct watch_hit){ .event = site->event,
				   .site = site->site,
				   .time = record->time,
				   .pid = (int32_t)(record->ids >> 32),
				   .tid = (int32_t)record->ids,
				   .cpu = record->cpu,
				   .values = values };
	memcpy(hit->comm, record->comm, sizeof(hit->comm) - 1);
	for (size_t i = 0; values && i < site->event->argument_count; i++) {
		values[i].name = site->event->argument_texts[i];
		values[i].fetch = &site->site->values[i];
		if (!decode_value(&decoder, &values[i]))
			return false;
	}
	return values && (!plan->opts.stack_size || decode_chain(&decoder, hit));
}
