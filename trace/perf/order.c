#include "perf/order.h"

#include "perf/format.h"

static int compare_times(const void *left, const void *right)
{
	const struct queued_record *a = left, *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->offset, b->offset);
}

static int compare_offsets(const void *left, const void *right)
{
	const struct queued_record *a = left, *b = right;

	return COMPARE(a->offset, b->offset);
}

/* The records of one thread are mostly in order already. */
static void sort(struct queued_record *records, size_t count, int (*compare)(const void *, const void *))
{
	for (size_t i = 1; i < count; i++) {
		if (compare(&records[i - 1], &records[i]) > 0) {
			qsort(records, count, sizeof(*records), compare);
			return;
		}
	}
}

static void drop_taken(struct record_queue *queue)
{
	struct queued_record *left = queue->records.items + queue->next;
	size_t count = queue->records.count - queue->next, size = 0;

	sort(left, count, compare_offsets);
	for (size_t i = 0; i < count; i++) {
		const uint8_t *record = queue->bytes.items + left[i].offset;
		size_t length = raw_record_size(record, queue->is_big_endian);

		memmove(queue->bytes.items + size, record, length);
		queue->records.items[i] = (struct queued_record){ .time = left[i].time, .offset = size };
		size += length;
	}
	queue->records.count = count;
	queue->bytes.count = size;
	queue->next = queue->released = 0;
}

bool queue_add(struct record_queue *queue, struct span record, uint64_t time)
{
	if (queue->next)
		drop_taken(queue);
	if (!vector_reserve(&queue->bytes, queue->bytes.count + record.size) ||
	    !vector_push(&queue->records,
			 (struct queued_record){ .time = time, .offset = queue->bytes.count }))
		return false;
	memcpy(queue->bytes.items + queue->bytes.count, record.data, record.size);
	queue->bytes.count += record.size;
	queue->newest = max_u64(queue->newest, time);
	queue->late += time < queue->last_taken;
	return true;
}

static void release(struct record_queue *queue, uint64_t limit)
{
	if (queue->released == queue->records.count)
		return;
	sort(queue->records.items + queue->released, queue->records.count - queue->released, compare_times);
	while (queue->released < queue->records.count && queue->records.items[queue->released].time <= limit)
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

const uint8_t *queue_take(struct record_queue *queue)
{
	if (queue->next == queue->released)
		return NULL;

	const struct queued_record *record = &queue->records.items[queue->next++];

	queue->last_taken = max_u64(queue->last_taken, record->time);
	return queue->bytes.items + record->offset;
}

void queue_free(struct record_queue *queue)
{
	vector_free(&queue->bytes);
	vector_free(&queue->records);
}
