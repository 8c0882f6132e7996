/*
 * random_fetches SEED COUNT
 *
 * Watch a function of this process with random fetch programs, which use more operators than compilers do.
 * Each value must equal what C computes for the same expression. Prints how many were read, and how many were
 * not.
 */
#include <inttypes.h>
#include <link.h>
#include <unistd.h>

#include "bpf/ring.h"
#include "watch/hit.h"
#include "watch/machine.h"
#include "watch/session.h"

#define MOST_VALUES 2000
#define FIRST_ARGUMENT (WATCH_MACHINE == EM_X86_64 ? 5 : 0)
#define ARGUMENT UINT64_C(0xfedcba9876543210)

struct expected {
	uint64_t word;
	enum watch_status status;
};

static const uint64_t memory[2] = { 0x8877665544332211, 0xf0e0d0c0b0a09080 };
static uint64_t load_bias, random_state;
static struct fetch_step steps[MOST_VALUES][FETCH_MOST_STEPS];
static struct fetch_piece pieces[MOST_VALUES];
static struct fetch_value values[MOST_VALUES];
static struct expected expected[MOST_VALUES];
static const char *names[MOST_VALUES];
static size_t read_count, unread_count;

static void probed(uint64_t argument)
{
	__asm__ volatile("nop" : : "r"(argument));
}

static uint64_t random_below(uint64_t limit)
{
	random_state = random_state * 6364136223846793005 + 1442695040888963407;
	return (random_state >> 24) % limit;
}

static void add(size_t value, enum fetch_code code, uint8_t size, uint64_t operand)
{
	steps[value][pieces[value].program.count++] =
		(struct fetch_step){ .code = code, .size = size, .operand = operand };
}

static struct expected make_leaf(size_t value)
{
	static const uint64_t constants[] = { 0, 1, 2, 7, 63, 64, -1, -7, INT64_MAX, INT64_MIN, 0x123456789 };
	uint64_t word = 0, offset = random_below(9), size = 1 << random_below(4);

	switch (random_below(12)) {
	case 0:
	case 1:
		add(value, FETCH_REGISTER, 0, FIRST_ARGUMENT);
		return (struct expected){ .word = ARGUMENT };
	case 2:
		add(value, FETCH_ENTRY_REGISTER, 0, FIRST_ARGUMENT);
		return (struct expected){ .word = ARGUMENT };
	case 3:
	case 4:
		add(value, FETCH_ADDRESS, 0, (uintptr_t)memory - load_bias);
		add(value, FETCH_LOAD, size, offset);
		memcpy(&word, (const char *)memory + offset, size);
		return (struct expected){ .word = word };
	case 5:
		add(value, FETCH_CONSTANT, 0, 8);
		add(value, FETCH_LOAD, size, offset);
		return (struct expected){ .word = 8 + offset, .status = WATCH_FAULT };
	default:
		word = constants[random_below(ARRAY_SIZE(constants))];
		add(value, FETCH_CONSTANT, 0, word);
		return (struct expected){ .word = word };
	}
}

static uint64_t calculate(enum fetch_code code, uint64_t a, uint64_t b)
{
	const uint64_t results[] = {
		[FETCH_ADD] = a + b,
		[FETCH_SUBTRACT] = a - b,
		[FETCH_MULTIPLY] = a * b,
		[FETCH_DIVIDE] = (uint64_t)((__int128)(int64_t)a / (int64_t)(b ?: 1)),
		[FETCH_DIVIDE_UNSIGNED] = a / (b ?: 1),
		[FETCH_MODULO] = a % (b ?: 1),
		[FETCH_AND] = a & b,
		[FETCH_OR] = a | b,
		[FETCH_XOR] = a ^ b,
		[FETCH_SHIFT_LEFT] = a << b % 64,
		[FETCH_SHIFT_RIGHT] = a >> b % 64,
		[FETCH_SHIFT_RIGHT_SIGNED] = (int64_t)a >> b % 64,
		[FETCH_EQUAL] = a == b,
		[FETCH_LESS] = (int64_t)a < (int64_t)b,
	};

	return results[code];
}

static struct expected make_bits(size_t value, enum fetch_code code, struct expected whole)
{
	unsigned size = 1 + random_below(64), first = random_below(65 - size);
	uint64_t word = 0;

	add(value, code, size, first);
	for (unsigned bit = 0; bit < (code == FETCH_BITS ? size : 64); bit++)
		word |= (whole.word >> (first + min_u64(bit, size - 1)) & 1) << bit;
	return whole.status ? whole : (struct expected){ .word = word };
}

static struct expected make_expression(size_t value, unsigned depth)
{
	if (!depth)
		return make_leaf(value);

	enum fetch_code code = FETCH_BITS + random_below(FETCH_SELECT - FETCH_BITS + 1);
	struct expected a = make_expression(value, depth - 1);

	if (code == FETCH_BITS || code == FETCH_SIGNED_BITS)
		return make_bits(value, code, a);

	struct expected b = make_expression(value, depth - 1);

	if (code == FETCH_SELECT) {
		struct expected c = make_expression(value, depth - 1), chosen = a.word ? b : c;

		add(value, code, 0, 0);
		return a.status ? a : chosen;
	}
	add(value, code, 0, 0);
	if (a.status || b.status)
		return a.status ? a : b;
	if (!b.word && (code == FETCH_DIVIDE || code == FETCH_DIVIDE_UNSIGNED || code == FETCH_MODULO))
		return (struct expected){ .status = WATCH_DIVISION_BY_ZERO };
	return (struct expected){ .word = calculate(code, a.word, b.word) };
}

static bool judge(void *plan, const void *record, size_t size)
{
	struct arena arena = { 0 };
	struct watch_hit hit;

	(void)size;
	if (!watch_hit_decode(plan, record, &arena, &hit))
		abort();
	for (size_t i = 0; i < hit.event->argument_count; i++) {
		const struct watch_value *value = &hit.values[i];
		uint64_t word =
			value->status ? value->fault_address : load_unsigned(value->bytes.data, 8, false);

		if (value->status != expected[i].status || word != expected[i].word)
			printf("value %zu: %#" PRIx64 " with status %d, and not %#" PRIx64 " with %d\n", i,
			       word, value->status, expected[i].word, expected[i].status);
		*(value->status ? &unread_count : &read_count) += 1;
	}
	arena_free(&arena);
	return true;
}

/* The program itself comes first. */
static int find_place(struct dl_phdr_info *program, size_t size, void *result)
{
	struct probe_place *place = result;

	(void)size;
	load_bias = program->dlpi_addr;
	place->address = (uintptr_t)probed - load_bias;
	for (size_t i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD && place->address - segment->p_vaddr < segment->p_filesz)
			place->offset = place->address - segment->p_vaddr + segment->p_offset;
	}
	return 1;
}

int main(int argc, char **argv)
{
	const struct fetch_step stack_pointer = { .code = FETCH_REGISTER, .operand = WATCH_STACK_POINTER };
	const struct probe_target_info target = { .kind = PROBE_PROGRAM,
						  .path = "/proc/self/exe",
						  .machine = WATCH_MACHINE };
	struct probe_site site = { .values = values, .entry_stack = { .steps = &stack_pointer, .count = 1 } };
	struct probe_event event = {
		.point = "probed", .argument_texts = names, .sites = &site, .site_count = 1
	};
	const struct probe_events events = { .target = &target, .items = &event, .count = 1 };
	void (*volatile call)(uint64_t) = probed;
	struct bpf_tracer *tracer = NULL;
	struct watch_plan plan;

	if (argc != 3)
		return 64;
	random_state = strtoull(argv[1], NULL, 0);
	event.argument_count = min_u64(strtoul(argv[2], NULL, 0), MOST_VALUES);
	dl_iterate_phdr(find_place, &site.place);
	site.entry = site.place;
	for (size_t i = 0; i < event.argument_count; i++) {
		names[i] = "value";
		pieces[i] = (struct fetch_piece){ .kind = FETCH_PIECE_WORD,
						  .size = 8,
						  .program.steps = steps[i] };
		values[i] = (struct fetch_value){
			.format = FETCH_AS_HEX, .size = 8, .pieces = &pieces[i], .piece_count = 1
		};
		expected[i] = make_expression(i, 1 + i % 2);
	}

	struct dwarves_error *error = watch_plan_make(&plan, &events, &(struct watch_plan_opts){ 0 });

	if (!error)
		error = watch_start(&plan, (struct bpf_load_opts){ .pid = getpid() },
				    (struct bpf_probes_opts){ 0 }, &tracer);
	if (!error) {
		call(ARGUMENT);
		bpf_ring_drain(tracer, &(struct bpf_ring_reader){ .record = judge, .context = &plan });
	}
	printf("%s%zu %zu\n", error ? dwarves_error_message(error) : "", read_count, unread_count);
	error_free(error);
	bpf_tracer_close(tracer);
	watch_plan_free(&plan);
	return 0;
}
