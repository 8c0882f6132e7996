/* The interpreter of the steps in watch/tables.h. bpf_loop() lets the verifier check one step for all. */
#include "bpf/probes.bpf.h"

#include "watch/tables.h"

#define SMALLEST_PAGE 4096

SETTINGS(struct watch_settings);

#define TABLE(name, item)                                                                                    \
	struct {                                                                                             \
		__uint(type, BPF_MAP_TYPE_ARRAY);                                                            \
		__uint(max_entries, 1);                                                                      \
		__type(key, uint32_t);                                                                       \
		__type(value, item);                                                                         \
	} name SEC(".maps")

TABLE(places, struct watch_place);
TABLE(sites, struct watch_range); /* of steps */
TABLE(steps, struct watch_step);

/* A tail call keeps the frame, so the place is part of the key. The next call replaces an entry. */
struct entry_key {
	uint64_t ids, frame, place;
};

struct entry {
	uint64_t registers[WATCH_SAVED_REGISTERS];
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, struct entry_key);
	__type(value, struct entry);
} entries SEC(".maps");

static const struct entry empty_entry;

struct hit {
	void *registers;
	struct watch_record *record;
	uint32_t first_site, first_step;
};

struct result {
	uint64_t word, status;
};

static __noinline int save_registers(void *registers, uint64_t place)
{
	struct entry_key key = { .ids = bpf_get_current_pid_tgid(),
				 .frame = probe_frame(registers, false),
				 .place = place };
	struct entry *entry = bpf_map_lookup_elem(&entries, &key);

	if (!entry) {
		bpf_map_update_elem(&entries, &key, &empty_entry, BPF_NOEXIST);
		entry = bpf_map_lookup_elem(&entries, &key);
	}
	if (entry)
		bpf_probe_read_kernel(entry, settings.registers_size, registers);
	return 0;
}

static __always_inline struct result entry_register(const struct watch_step *step, uint64_t frame)
{
	struct entry_key key = { .ids = bpf_get_current_pid_tgid(), .frame = frame, .place = step->operand };
	struct entry *entry = bpf_map_lookup_elem(&entries, &key);
	uint64_t index = step->offset / 8;

	OPAQUE(index);
	if (!entry || index >= WATCH_SAVED_REGISTERS)
		return (struct result){ .status = WATCH_NO_ENTRY };
	return (struct result){ .word = entry->registers[index] };
}

/* These return less than 0 for a fault. Only a program that may sleep can wait for a page to be read in. */
static __always_inline long read_memory(void *to, uint64_t size, uint64_t address, bool is_user)
{
	if (!is_user)
		return bpf_probe_read_kernel(to, size, (void *)address);
	if (settings.may_sleep)
		return bpf_copy_from_user(to, size, (void *)address);
	return bpf_probe_read_user(to, size, (void *)address);
}

static __always_inline long read_string(void *to, uint64_t size, uint64_t address, bool is_user)
{
	if (!is_user)
		return bpf_probe_read_kernel_str(to, size, (void *)address);

	long length = bpf_probe_read_user_str(to, size, (void *)address);
	char byte;

	/* No helper for strings waits, so we touch their pages. Three hold the longest that is allowed. */
	for (int page = 0; page < 3 && length < 0 && settings.may_sleep; page++) {
		if (bpf_copy_from_user(&byte, 1, (void *)(address + page * SMALLEST_PAGE)))
			break;
		length = bpf_probe_read_user_str(to, size, (void *)address);
	}
	return length;
}

static __always_inline struct result load(const struct watch_step *step, uint64_t base)
{
	uint64_t address = base + step->operand, size = step->size, word = 0;

	OPAQUE(size);
	if (size > sizeof(word) || read_memory(&word, size, address, step->is_user) < 0)
		return (struct result){ .word = address, .status = WATCH_FAULT };
	return (struct result){ .word = word };
}

static __always_inline uint64_t take_bits(const struct watch_step *step, uint64_t word)
{
	uint64_t at_top = word >> (step->operand & 63) << (-step->size & 63);

	if (step->code == WATCH_SIGNED_BITS)
		return (int64_t)at_top >> (-step->size & 63);
	return at_top >> (-step->size & 63);
}

/* BPF has no signed division before Linux 6.6. */
static __always_inline uint64_t divide_signed(uint64_t a, uint64_t b)
{
	uint64_t a_sign = (int64_t)a >> 63, b_sign = (int64_t)b >> 63, sign = a_sign ^ b_sign;
	uint64_t magnitude = ((a ^ a_sign) - a_sign) / ((b ^ b_sign) - b_sign);

	return (magnitude ^ sign) - sign;
}

static __always_inline uint64_t calculate(uint8_t code, uint64_t a, uint64_t b)
{
	switch (code) {
	case WATCH_ADD:
		return a + b;
	case WATCH_SUBTRACT:
		return a - b;
	case WATCH_MULTIPLY:
		return a * b;
	case WATCH_DIVIDE:
		return divide_signed(a, b);
	case WATCH_DIVIDE_UNSIGNED:
		return a / b;
	case WATCH_MODULO:
		return a % b;
	case WATCH_AND:
		return a & b;
	case WATCH_OR:
		return a | b;
	case WATCH_XOR:
		return a ^ b;
	case WATCH_SHIFT_LEFT:
		return a << (b & 63);
	case WATCH_SHIFT_RIGHT:
		return a >> (b & 63);
	case WATCH_SHIFT_RIGHT_SIGNED:
		return (int64_t)a >> (b & 63);
	case WATCH_EQUAL:
		return a == b;
	default:
		return (int64_t)a < (int64_t)b;
	}
}

static __always_inline uint64_t slot_index(uint64_t slot)
{
	OPAQUE(slot);
	return slot % WATCH_SLOTS;
}

static __always_inline struct result slot_at(const struct watch_record *record, uint64_t slot)
{
	uint64_t index = slot_index(slot);

	return (struct result){ .word = record->slots[index], .status = record->statuses[index] };
}

static __always_inline struct result make_word(const struct hit *hit, const struct watch_step *step)
{
	uint64_t word = step->operand;

	if (step->code == WATCH_REGISTER) {
		word = probe_register(hit->registers, step->offset);
	} else if (step->code == WATCH_FRAME) {
		word = probe_frame(hit->registers, true);
	} else if (step->code == WATCH_TASK) {
		word = bpf_get_current_task();
	} else if (step->code == WATCH_USER_REGISTERS && settings.reads_user_registers) {
		word = bpf_task_pt_regs(bpf_get_current_task_btf());
	}
	return (struct result){ .word = word };
}

static __always_inline struct result change_word(const struct watch_record *record,
						 const struct watch_step *step)
{
	struct result a = slot_at(record, step->slot), b = slot_at(record, step->slot + 1);
	uint8_t code = step->code;

	if (a.status)
		return a;
	if (code == WATCH_ENTRY_REGISTER)
		return entry_register(step, a.word);
	if (code == WATCH_LOAD)
		return load(step, a.word);
	if (code == WATCH_BITS || code == WATCH_SIGNED_BITS)
		return (struct result){ .word = take_bits(step, a.word) };
	/* A fault in the branch that is not taken does not count. */
	if (code == WATCH_SELECT)
		return a.word ? b : slot_at(record, step->slot + 2);
	if (b.status)
		return b;
	if (!b.word && code >= WATCH_DIVIDE && code <= WATCH_MODULO)
		return (struct result){ .status = WATCH_DIVISION_BY_ZERO };
	return (struct result){ .word = calculate(code, a.word, b.word) };
}

static __always_inline void put_piece(const struct hit *hit, const struct watch_step *step)
{
	struct result source = slot_at(hit->record, step->slot);
	uint64_t offset = step->offset, size = step->operand;
	long length = 0;

	OPAQUE(offset);
	OPAQUE(size);
	if (offset > settings.last_piece || size > settings.largest_piece)
		return;

	struct watch_piece *piece = (void *)hit->record + offset;

	if (step->code == WATCH_PUT_KERNEL_CHAIN && !settings.may_sleep)
		length = bpf_get_stack(hit->registers, piece + 1, size, 0);
	else if (step->code == WATCH_PUT_STRING && !source.status)
		length = read_string(piece + 1, size, source.word, step->is_user);
	else if (step->code == WATCH_PUT_MEMORY && !source.status)
		length = read_memory(piece + 1, size, source.word, step->is_user) ?: size;
	piece->word = source.word;
	piece->status = length < 0 ? WATCH_FAULT : source.status;
	piece->length = length < 0 ? 0 : length;
}

static long run_step(uint32_t index, struct hit *hit)
{
	uint32_t key = hit->first_step + index;
	const struct watch_step *step = bpf_map_lookup_elem(&steps, &key);
	struct watch_record *record = hit->record;

	if (!step)
		return 1;
	if (step->code >= WATCH_PUT_WORD) {
		put_piece(hit, step);
		return 0;
	}

	struct result result =
		step->code < WATCH_ENTRY_REGISTER ? make_word(hit, step) : change_word(record, step);
	uint64_t slot = slot_index(step->slot);

	record->slots[slot] = result.word;
	record->statuses[slot] = result.status;
	return 0;
}

static long run_site(uint32_t index, const struct hit *place)
{
	uint32_t site = place->first_site + index;
	const struct watch_range *range = bpf_map_lookup_elem(&sites, &site);
	struct watch_record *record = range ? ring_reserve(settings.record_size) : NULL;

	if (!record)
		return 0;

	struct hit hit = { .registers = place->registers, .record = record, .first_step = range->first };

	record->header.kind = site;
	record->time = bpf_ktime_get_ns();
	record->ids = current_ids();
	record->cpu = bpf_get_smp_processor_id();
	bpf_get_current_comm(record->comm, sizeof(record->comm));
	bpf_loop(range->count, run_step, &hit, 0);
	ring_submit(record);
	return 0;
}

static __noinline int on_probe(void *registers, uint64_t cookie, bool is_return)
{
	uint32_t key = cookie;
	const struct watch_place *place = bpf_map_lookup_elem(&places, &key);

	if (!place || !is_followed())
		return 0;
	if (place->saves_registers && !is_return)
		save_registers(registers, cookie);

	struct watch_range range = place->sites[is_return];
	struct hit hit = { .registers = registers, .first_site = range.first };

	bpf_loop(range.count, run_site, &hit, 0);
	return 0;
}

PROBE_PROGRAMS(on_probe)
