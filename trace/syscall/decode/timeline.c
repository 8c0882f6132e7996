#include "syscall/decode/timeline.h"

struct source_queue {
	VECTOR(uint8_t) bytes;
	size_t taken;
	uint64_t next_time;
	uint32_t source;
};

bool timeline_add(struct timeline *timeline, uint32_t source, struct span records)
{
	while (timeline->queues.count <= source)
		if (!vector_push(&timeline->queues, NULL))
			return false;
	if (!timeline->queues.items[source])
		timeline->queues.items[source] = calloc(1, sizeof(struct source_queue));

	struct source_queue *queue = timeline->queues.items[source];

	if (!queue || !records.size)
		return queue;
	if (queue->taken > queue->bytes.count / 2) {
		queue->bytes.count -= queue->taken;
		memmove(queue->bytes.items, queue->bytes.items + queue->taken, queue->bytes.count);
		queue->taken = 0;
	}
	if (!queue->bytes.count && !vector_push(&timeline->heap, queue))
		return false;
	if (!vector_reserve(&queue->bytes, queue->bytes.count + records.size))
		return false;
	memcpy(queue->bytes.items + queue->bytes.count, records.data, records.size);
	queue->bytes.count += records.size;
	queue->source = source;
	return true;
}

static const struct record *next_record(const struct source_queue *queue)
{
	return (const struct record *)(queue->bytes.items + queue->taken);
}

/* False if the next record is damaged. */
static bool look_ahead(struct source_queue *queue)
{
	size_t left = queue->bytes.count - queue->taken;

	if (left < sizeof(struct record))
		return false;

	const struct record *record = next_record(queue);

	queue->next_time = record->time;
	return record->size >= sizeof(*record) && record->size % 8 == 0 && record->size <= left;
}

static bool comes_before(const struct source_queue *a, const struct source_queue *b)
{
	return a->next_time != b->next_time ? a->next_time < b->next_time : a->source < b->source;
}

static void sift_down(struct timeline *timeline, size_t at)
{
	struct source_queue **heap = timeline->heap.items;

	for (size_t child; (child = 2 * at + 1) < timeline->heap.count; at = child) {
		struct source_queue *parent = heap[at];

		if (child + 1 < timeline->heap.count && comes_before(heap[child + 1], heap[child]))
			child++;
		if (!comes_before(heap[child], parent))
			return;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

/* What follows a damaged record cannot be found. The other sources stay usable. */
static void drop_queue(struct timeline *timeline, size_t at)
{
	struct source_queue *queue = timeline->heap.items[at];

	queue->bytes.count = queue->taken = 0;
	timeline->heap.items[at] = timeline->heap.items[--timeline->heap.count];
}

struct dwarves_error *timeline_release(struct timeline *timeline, uint64_t time, record_handler *handle,
				       void *context)
{
	struct dwarves_error *error = NULL;
	bool is_damaged = false;

	for (size_t i = timeline->heap.count; i--;) {
		if (!look_ahead(timeline->heap.items[i])) {
			drop_queue(timeline, i);
			is_damaged = true;
		}
	}
	for (size_t i = timeline->heap.count / 2; i--;)
		sift_down(timeline, i);
	while (!error && timeline->heap.count && timeline->heap.items[0]->next_time < time) {
		struct source_queue *queue = timeline->heap.items[0];
		const struct record *record = next_record(queue);

		queue->taken += record->size;
		error = handle(context, queue->source, record);
		if (!look_ahead(queue)) {
			is_damaged |= queue->taken != queue->bytes.count;
			drop_queue(timeline, 0);
		}
		if (timeline->heap.count > 1)
			sift_down(timeline, 0);
	}
	return !error && is_damaged ? error_new("the size of a record is damaged") : error;
}

void timeline_free(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->queues.count; i++) {
		if (timeline->queues.items[i])
			vector_free(&timeline->queues.items[i]->bytes);
		free(timeline->queues.items[i]);
	}
	vector_free(&timeline->queues);
	vector_free(&timeline->heap);
}
