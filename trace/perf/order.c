#include "perf/order.h"

enum {
	FETCHED_AHEAD = 8,	 /* records */
	USUAL_RECORD_SIZE = 256, /* so much is fetched ahead of each, and is allocated behind the last */
	CACHELINE_SIZE = 64,
};

static void start_round(struct record_queue *queue)
{
	queue->records.count -= queue->next;
	if (queue->records.count)
		memmove(queue->records.items, queue->records.items + queue->next,
			queue->records.count * sizeof(*queue->records.items));
	queue->next = queue->released = 0;
	queue->turn = !queue->turn;
	queue->bytes[queue->turn].count = 0;
	queue->has_round_ended = false;
}

bool queue_add(struct record_queue *queue, struct span record, uint64_t time)
{
	if (queue->has_round_ended)
		start_round(queue);

	__auto_type bytes = &queue->bytes[queue->turn];

	if (!vector_reserve(bytes, bytes->count + record.size + USUAL_RECORD_SIZE) ||
	    !vector_push(&queue->records,
			 (struct keyed){ .key = time, .value = 2 * (uint64_t)bytes->count + queue->turn }))
		return false;
	memcpy(bytes->items + bytes->count, record.data, record.size);
	bytes->count += record.size;
	queue->newest = max_u64(queue->newest, time);
	queue->late += time < queue->last_taken;
	return true;
}

/* Slow, but it needs no memory. */
static void sort_by_insertion(struct keyed *records, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct keyed record = records[i];
		size_t place = i;

		for (; place && records[place - 1].key > record.key; place--)
			records[place] = records[place - 1];
		records[place] = record;
	}
}

static void release(struct record_queue *queue, uint64_t limit)
{
	size_t count = queue->records.count;

	queue->has_round_ended = true;
	if (queue->released == count)
		return;
	if (!radix_sort(queue->records.items + queue->released, count - queue->released,
			sizeof(struct keyed)))
		sort_by_insertion(queue->records.items + queue->released, count - queue->released);
	while (queue->released < count && queue->records.items[queue->released].key <= limit)
		queue->released++;
}

void queue_end_round(struct record_queue *queue)
{
	release(queue, queue->newest_of_last_round);
	queue->newest_of_last_round = queue->newest;
}

void queue_release_all(struct record_queue *queue)
{
	release(queue, UINT64_MAX);
}

static const uint8_t *bytes_of(const struct record_queue *queue, const struct keyed *record)
{
	return queue->bytes[record->value % 2].items + record->value / 2;
}

const uint8_t *queue_take(struct record_queue *queue)
{
	if (queue->next == queue->released)
		return NULL;

	const struct keyed *record = &queue->records.items[queue->next++];

	/* A round is larger than the caches, and its records do not lie in the order of time. */
	if (queue->released - queue->next > FETCHED_AHEAD)
		for (size_t offset = 0; offset < USUAL_RECORD_SIZE; offset += CACHELINE_SIZE)
			__builtin_prefetch(bytes_of(queue, record + FETCHED_AHEAD) + offset, 0, 0);
	queue->last_taken = max_u64(queue->last_taken, record->key);
	return bytes_of(queue, record);
}

void queue_free(struct record_queue *queue)
{
	vector_free(&queue->bytes[0]);
	vector_free(&queue->bytes[1]);
	vector_free(&queue->records);
}
