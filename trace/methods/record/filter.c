#include "methods/record/filter.h"

#include <fnmatch.h>

#include "base/hash.h"

/* An exception, or a loss in the ring, leaves entries whose exit never comes. */
#define MOST_OPEN_CALLS 4096

/* Records one after another, the oldest first. */
struct record_queue {
	VECTOR(uint64_t) words;
};

struct thread {
	struct record_queue entries, provisional_exits;
	uint32_t process; /* as the log has it so far */
};

static const char is_logged, is_not_logged;

/* What ostra-cg takes for the constructors and destructors of the kernel's main structs. */
static const char *const kernel_lives[] = {
	"security_sk_alloc",  "security_sk_free",     "__build_skb_around", "kfree_skbmem",
	"__kfree_skb",	      "napi_skb_cache_put",   "__kfree_skb_defer",  "__napi_kfree_skb",
	"inode_init_always*", "arch_dup_task_struct", "free_task",	    "security_file_alloc",
	"security_file_free",
};

/* As in conn_free, destroy_conn, conn::conn and conn::~conn. */
static bool is_named_for_life(const char *name, struct words class_name)
{
	static const char *const affixes[][2] = { { "", "_free" },    { "free_", "" }, { "", "_destroy" },
						  { "destroy_", "" }, { "", "" },      { "~", "" } };
	struct words stem = cxx_name_stem(words_of(name));

	for (size_t i = 0; i < ARRAY_SIZE(affixes); i++) {
		struct words rest = { .start = stem.start + strlen(affixes[i][0]), .end = stem.end };

		if (!words_start_with(stem, affixes[i][0]) || words_length(rest) < words_length(class_name) ||
		    memcmp(rest.start, class_name.start, words_length(class_name)) != 0)
			continue;
		rest.start += words_length(class_name);
		if (words_are(rest, affixes[i][1]))
			return true;
	}
	return false;
}

static bool find_lives(struct call_filter *filter)
{
	const struct probe_plan *plan = filter->layout->plan;
	struct words class_name = cxx_name_stem(cxx_name_last_part(words_of(plan->name)));

	filter->bounds_life = calloc(plan->probed.count + 1, sizeof(bool));
	for (size_t i = 0; filter->bounds_life && i < plan->probed.count; i++) {
		const char *name = plan->probed.items[i].function->entity->name;

		filter->bounds_life[i] = is_named_for_life(name, class_name);
		for (size_t j = 0; j < ARRAY_SIZE(kernel_lives); j++)
			filter->bounds_life[i] |= fnmatch(kernel_lives[j], name, 0) == 0;
	}
	return filter->bounds_life;
}

/* ---- Queues ---- */

static size_t record_words(const struct call_filter *filter)
{
	return (sizeof(struct call_record) + filter->layout->size) / sizeof(uint64_t);
}

static size_t queue_length(const struct call_filter *filter, const struct record_queue *queue)
{
	return queue->words.count / record_words(filter);
}

static struct call_record *queue_at(const struct call_filter *filter, const struct record_queue *queue,
				    size_t index)
{
	return (struct call_record *)(queue->words.items + index * record_words(filter));
}

static void queue_add(struct call_filter *filter, struct record_queue *queue,
		      const struct call_record *record)
{
	size_t words = record_words(filter);

	if (!vector_reserve(&queue->words, queue->words.count + words) || !queue->words.items) {
		filter->lacks_memory = true;
		return;
	}
	memcpy(queue->words.items + queue->words.count, record, words * sizeof(uint64_t));
	queue->words.count += words;
}

/* Most threads of a long trace are gone, so an empty queue holds no memory. */
static void queue_remove(const struct call_filter *filter, struct record_queue *queue, size_t first,
			 size_t count)
{
	size_t later = queue_length(filter, queue) - first - count;

	memmove(queue_at(filter, queue, first), queue_at(filter, queue, first + count),
		later * record_words(filter) * sizeof(uint64_t));
	queue->words.count -= count * record_words(filter);
	if (!queue->words.count)
		vector_free(&queue->words);
}

/* NULL when out of memory. Each CPU has an idle task, and all have the number 0. */
static struct thread *thread_of(struct call_filter *filter, const struct call_record *record)
{
	uint64_t key = record->thread ?: (uint64_t)(record->cpu + 1) << 32;
	struct thread *thread = map_get(&filter->thread_index, key);

	if (thread)
		return thread;
	thread = calloc(1, sizeof(*thread));
	if (!thread || !vector_push(&filter->threads, thread)) {
		free(thread);
		return NULL;
	}
	return map_put(&filter->thread_index, key, thread) ? thread : NULL;
}

/* ---- Judging calls ---- */

static void pass_on(struct call_filter *filter, const struct call_record *record)
{
	struct thread *thread = record->process ? thread_of(filter, record) : NULL;

	if (thread && thread->process != record->process) {
		thread->process = record->process;
		log_thread(filter->log, record);
	}
	filter->ends_by_jump += (record->header.kind & RECORD_NO_RESULT) != 0;
	filter->bad_pointers += record->pointer == POINTER_BAD;
	log_record(filter->log, record);
}

static bool meets_conditions(const struct call_filter *filter, const struct call_record *record)
{
	for (size_t i = 0; i < filter->opts.condition_count; i++)
		if (record->pointer != POINTER_OK ||
		    !condition_holds(&filter->opts.conditions[i], filter->layout, record->state))
			return false;
	return true;
}

static bool has_change(const struct call_filter *filter, const struct call_record *entry,
		       const struct call_record *end)
{
	if (entry->pointer != POINTER_OK || end->pointer != POINTER_OK)
		return entry->pointer != end->pointer;
	return !states_are_equal(filter->layout, entry->state, end->state);
}

/* After a fork(), two objects have one address. */
static uint64_t object_key(const struct call_record *record)
{
	return XXH3_64bits_withSeed(&record->object, sizeof(record->object), record->process);
}

/*
 * An entry and its exit; or if one of them is lost, the other and NULL. The call that ends the life of an
 * object in the log, or starts the next at its address, is kept whatever it does: without it the report would
 * take the two objects for one.
 */
static void judge(struct call_filter *filter, const struct call_record *first,
		  const struct call_record *second)
{
	uint64_t object = object_key(first);
	bool parts_lives =
		filter->bounds_life[first->method] && map_get(&filter->objects, object) == &is_logged;
	bool is_wanted = (!filter->opts.changes_only || (second && has_change(filter, first, second))) &&
			 (meets_conditions(filter, first) || (second && meets_conditions(filter, second)));

	if (!is_wanted && !parts_lives) {
		filter->left_out += second ? 2 : 1;
		return;
	}
	filter->lacks_memory |= !map_put(&filter->objects, object, is_wanted ? &is_logged : &is_not_logged);
	pass_on(filter, first);
	if (second)
		pass_on(filter, second);
}

static void give_up_on_oldest(struct call_filter *filter, struct thread *thread, size_t count)
{
	if (!thread->entries.words.items)
		return;
	for (size_t i = 0; i < count; i++)
		judge(filter, queue_at(filter, &thread->entries, i), NULL);
	queue_remove(filter, &thread->entries, 0, count);
}

static void pair(struct call_filter *filter, struct thread *thread, const struct call_record *record)
{
	size_t open = queue_length(filter, &thread->entries);

	if (!call_filter_is_on(&filter->opts)) {
		pass_on(filter, record);
		return;
	}
	if (!(record->header.kind & RECORD_EXIT)) {
		if (open == MOST_OPEN_CALLS)
			give_up_on_oldest(filter, thread, MOST_OPEN_CALLS / 4);
		queue_add(filter, &thread->entries, record);
		return;
	}
	while (open--) {
		const struct call_record *entry = queue_at(filter, &thread->entries, open);

		if (entry->time == record->entered && entry->method == record->method) {
			judge(filter, entry, record);
			queue_remove(filter, &thread->entries, open, 1);
			return;
		}
	}
	judge(filter, record, NULL);
}

static void confirm_exits(struct call_filter *filter, struct thread *thread)
{
	for (size_t i = 0; i < queue_length(filter, &thread->provisional_exits); i++)
		pair(filter, thread, queue_at(filter, &thread->provisional_exits, i));
	vector_free(&thread->provisional_exits.words);
}

void call_filter_add(struct call_filter *filter, const struct call_record *record)
{
	struct thread *thread = thread_of(filter, record);
	unsigned flags = record->header.kind;
	bool is_provisional = flags & RECORD_PROVISIONAL;

	if (!thread || (!filter->bounds_life && !find_lives(filter))) {
		filter->lacks_memory = true;
		return;
	}
	if (flags & RECORD_RESUMES)
		vector_free(&thread->provisional_exits.words);
	if (!is_provisional || !(flags & RECORD_SAME_JUMP))
		confirm_exits(filter, thread);
	if (is_provisional)
		queue_add(filter, &thread->provisional_exits, record);
	else
		pair(filter, thread, record);
}

void call_filter_finish(struct call_filter *filter)
{
	for (size_t i = 0; i < filter->threads.count; i++) {
		struct thread *thread = filter->threads.items[i];

		confirm_exits(filter, thread);
		give_up_on_oldest(filter, thread, queue_length(filter, &thread->entries));
		free(thread);
	}
	vector_free(&filter->threads);
	map_free(&filter->thread_index);
	map_free(&filter->objects);
	free(filter->bounds_life);
	filter->bounds_life = NULL;
}
