/*
 * Attributing the pending accesses of a binary. Threads share out the functions, each with a deputy of the
 * image. What they find is then put in the image's own types, in the order of the code, so that nothing
 * depends on which thread took which function.
 */
#include <string.h>

#include "base/workers.h"
#include "heat/code.h"
#include "heat/flow/meaning.h"
#include "heat/image/deputy.h"

enum {
	MOST_ROUNDS = 6,	     /* each follows one more pointer from a global or a callee to the next */
	BYTES_PER_THREAD = 16 << 10, /* of code, for which another is worth starting */
	MOST_THREADS = 8,
};

struct question {
	struct function_code *function;
	struct heat_access *access;
	struct pointer record; /* that it lands in, in the types of whoever analysed it; or without a shape */
	bool is_indexed;
};

/* The questions about one function. */
struct chore {
	struct question *questions;
	size_t count;
	uint64_t size; /* of its code */
	bool is_done;
};

struct resolver {
	struct heat_code *code;
	VECTOR(struct question) questions; /* in the order of the code */
	VECTOR(struct chore) chores;	   /* the largest first */
	struct image deputies[MOST_THREADS];
	unsigned deputy_count;
	size_t next_deputy, next_chore; /* atomic */
};

static bool has_types(const struct flow_graph *flow)
{
	return flow->copy && !(flow->copy->function->entity->flags & DWARVES_UNTYPED);
}

/* Fill in the access as if it had no member. */
static void analyse(struct flow_graph *flow, uint32_t index, struct question *question)
{
	const struct step *step = &flow->steps.items[index];
	struct heat_access *access = question->access;
	struct choice choice;

	solve(flow, step->memory);
	choose(flow, point_before(flow, index), step->memory, step->width, &choice);
	*access = (struct heat_access){ .address = step->address,
					.flags = step->access | choice.meaning.flags,
					.width = step->width };
	if (choice.global) {
		access->variable = choice.global->name;
		access->flags |= choice.global->is_per_cpu ? HEAT_PER_CPU : 0;
	}
	if (!choice.failure && (step->traits & TRAIT_REPEATS))
		choice.failure = HEAT_VARIABLE_OFFSET;
	question->record = choice.failure ? (struct pointer){ .shape = NULL } : choice.record;
	question->is_indexed = choice.is_indexed;
	if (choice.meaning.kind == MEANS_FRAME) {
		access->flags |= HEAT_IN_FRAME;
		access->outcome = HEAT_STACK;
	} else if (choice.failure == HEAT_UNTYPED_POINTER && !has_types(flow)) {
		access->reason = HEAT_NO_DEBUG_INFO;
	} else {
		access->reason = choice.failure ?: HEAT_OUTSIDE_TYPE;
	}
}

static void name_member(struct image *image, const struct question *question)
{
	struct heat_access *access = question->access;
	struct pointer record = question->record;

	if (!record.shape)
		return;
	image->types->unit_name = function_unit_name(question->function);
	record.shape = image_shape(image, image->types->unit_name, record.shape->namer);
	access->member = member_at(image->types, record, access->width);
	if (!access->member)
		return;
	access->outcome = HEAT_MEMBER;
	access->reason = HEAT_NO_REASON;
	access->offset = record.offset;
	access->flags |= question->is_indexed ? HEAT_INDEXED : 0;
}

static bool defines_malloc(struct heat_code *code)
{
	const struct symbol *symbol = NULL;

	if (!code->has_sought_malloc)
		code->defines_malloc =
			types_absorb(code->image.types,
				     binary_symbol_named(code->image.binary, "malloc", &symbol)) &&
			symbol;
	code->has_sought_malloc = true;
	return code->defines_malloc;
}

/*
 * Allocators keep their lists and sizes in the words of freed objects. Their functions are known by name; in
 * a stripped C library, the inner ones have none.
 */
static bool may_be_free_memory(struct heat_code *code, const struct heat_access *access)
{
	static const char *const words[] = { "alloc", "free", "memalign", "tcache", "unlink_chunk",
					     "_Znw",  "_Zna", "_Zdl",	  "_Zda" };

	if (access->outcome != HEAT_UNKNOWN || access->width != code->image.set->word_size ||
	    (access->flags & HEAT_ATOMIC))
		return false;

	const struct symbol *symbol = image_symbol_at(&code->image, access->address);

	if (!symbol)
		return defines_malloc(code);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcasestr(symbol->name, words[i]))
			return true;
	return false;
}

/* The chore is not done if it meets a global or a callee that is yet to be read. Its flow then stays. */
static void do_chore(struct image *image, struct chore *chore, bool is_last_round)
{
	struct function_code *function = chore->questions->function;
	struct flow_graph *flow = function_flow(image, function);
	uint64_t misses = flow ? flow->image->own.misses : 0;

	for (size_t i = 0; i < chore->count; i++) {
		uint32_t step = flow ? flow_step_at(flow, chore->questions[i].access->address) : NO_INDEX;

		if (step == NO_INDEX)
			chore->questions[i].access->reason = HEAT_UNDECODED;
		else
			analyse(flow, step, &chore->questions[i]);
	}

	bool has_missed = flow && misses != flow->image->own.misses;

	if (has_missed)
		forget_meanings(flow);
	chore->is_done = !has_missed || is_last_round;
	if (chore->is_done && !function->keeps_flow) {
		flow_free(flow);
		function->flow = NULL;
	}
}

static void *do_chores_as_deputy(void *context)
{
	struct resolver *resolver = context;
	struct image *deputy =
		&resolver->deputies[__atomic_fetch_add(&resolver->next_deputy, 1, __ATOMIC_RELAXED)];

	for (size_t i;
	     (i = __atomic_fetch_add(&resolver->next_chore, 1, __ATOMIC_RELAXED)) < resolver->chores.count;)
		if (!resolver->chores.items[i].questions->function->keeps_flow)
			do_chore(deputy, &resolver->chores.items[i], false);
	return NULL;
}

static void report_all(struct resolver *resolver)
{
	for (unsigned i = 0; i < resolver->deputy_count; i++)
		if (resolver->deputies[i].types)
			deputy_report(&resolver->deputies[i]);
}

static void load_wanted(struct resolver *resolver)
{
	report_all(resolver);
	image_load_wanted(&resolver->code->image);
	for (unsigned i = 0; i < resolver->deputy_count; i++)
		deputy_catch_up(&resolver->deputies[i]);
}

/* The first round, if it is worth threads. What they leave is done like any later one. */
static void share_out(struct resolver *resolver)
{
	uint64_t size = 0;

	for (size_t i = 0; i < resolver->chores.count; i++)
		size += resolver->chores.items[i].size;

	unsigned count = min_u64(min_u64(size / BYTES_PER_THREAD, resolver->chores.count), MOST_THREADS);

	if (count < 2 || (count = min_u64(count, workers_available())) < 2)
		return;
	while (resolver->deputy_count < count)
		if (!deputy_open(&resolver->deputies[resolver->deputy_count++], &resolver->code->image))
			return;
	error_free(workers_run(count, do_chores_as_deputy, resolver));
	load_wanted(resolver);
}

/* Returns whether all are done. */
static bool run_round(struct resolver *resolver, bool is_last_round)
{
	bool are_done = true;

	for (size_t i = 0; i < resolver->chores.count; i++) {
		if (!resolver->chores.items[i].is_done)
			do_chore(&resolver->code->image, &resolver->chores.items[i], is_last_round);
		are_done &= resolver->chores.items[i].is_done;
	}
	return are_done;
}

static int compare_questions(const void *left, const void *right)
{
	const struct question *a = left, *b = right;

	return COMPARE(a->function->entry, b->function->entry) ?: COMPARE(!a->function->copy, !b->function->copy)
		       ?: COMPARE(a->access->address, b->access->address);
}

static bool list_questions(struct resolver *resolver)
{
	struct heat_code *code = resolver->code;
	bool is_whole = true;

	for (size_t i = 0; i < code->pending.count; i++)
		described_function_at(&code->image, code->pending.items[i]->address);
	image_load_wanted(&code->image);
	for (size_t i = 0; is_whole && i < code->pending.count; i++) {
		struct heat_access *access = code->pending.items[i];
		struct function_code *function = code_function_at(code, access->address);

		is_whole =
			!function || vector_push(&resolver->questions,
						 (struct question){ .function = function, .access = access });
	}
	code->pending.count = 0;
	vector_sort(&resolver->questions, compare_questions);
	return is_whole;
}

static int compare_sizes(const void *left, const void *right)
{
	const struct chore *a = left, *b = right;

	return COMPARE(b->size, a->size) ?: COMPARE(a->questions, b->questions);
}

static bool list_chores(struct resolver *resolver)
{
	struct question *questions = resolver->questions.items;

	for (size_t first = 0, end = 0; first < resolver->questions.count; first = end) {
		const struct function_code *function = questions[first].function;
		uint64_t size = 0;

		while (end < resolver->questions.count && questions[end].function == function)
			end++;
		for (size_t i = 0; i < function->range_count; i++)
			size += (uint32_t)(function->ranges[i].end - function->ranges[i].start);
		if (!vector_push(&resolver->chores, (struct chore){ .questions = questions + first,
								    .count = end - first,
								    .size = size }))
			return false;
	}
	vector_sort(&resolver->chores, compare_sizes);
	return true;
}

void code_resolve(struct heat_code *code)
{
	struct resolver resolver = { .code = code };

	if (types_check(code->image.types, list_questions(&resolver) && list_chores(&resolver))) {
		share_out(&resolver);
		for (unsigned round = 1 + (resolver.deputy_count > 0);
		     !run_round(&resolver, round == MOST_ROUNDS); round++)
			load_wanted(&resolver);
		report_all(&resolver);
		for (size_t i = 0; i < resolver.questions.count; i++) {
			const struct question *question = &resolver.questions.items[i];

			name_member(&code->image, question);
			question->access->may_be_free_memory = may_be_free_memory(code, question->access);
		}
	}
	for (unsigned i = 0; i < resolver.deputy_count; i++)
		deputy_close(&resolver.deputies[i]);
	vector_free(&resolver.chores);
	vector_free(&resolver.questions);
}
