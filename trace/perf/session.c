/* Reading the ring buffers of a session. */
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "perf/decode.h"
#include "perf/session_state.h"

struct dwarves_error *session_enable(struct session *session)
{
	for (size_t i = 0; i < session->descriptors.count && !session->starts_at_exec; i++)
		if (ioctl(session->descriptors.items[i], PERF_EVENT_IOC_ENABLE, 0) != 0)
			return error_prefix(error_from_errno(errno), "cannot enable an event");
	return NULL;
}

void session_disable(struct session *session)
{
	for (size_t i = 0; i < session->descriptors.count; i++)
		ioctl(session->descriptors.items[i], PERF_EVENT_IOC_DISABLE, 0);
}

int session_descriptor(const struct session *session)
{
	return session->poller;
}

const struct perf_header *session_header(const struct session *session)
{
	return &session->header;
}

struct span session_ids(const struct session *session, size_t index)
{
	const id_list *ids = &session->ids[index];

	return (struct span){ (const uint8_t *)ids->items, ids->count * sizeof(*ids->items) };
}

bool session_has_ended(const struct session *session)
{
	for (size_t i = 0; i < session->descriptors.count; i++) {
		struct pollfd event = { .fd = session->descriptors.items[i] };

		if (poll(&event, 1, 0) <= 0 || !(event.revents & POLLHUP))
			return false;
	}
	return true;
}

static struct dwarves_error *drain_ring(struct session *session, const struct ring *ring,
					raw_record_sink *sink, void *context)
{
	size_t page_size = sysconf(_SC_PAGESIZE), size = ring->mapped_size - page_size;
	const uint8_t *data = (const uint8_t *)ring->page + page_size;
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE),
		 tail = ring->page->data_tail;
	struct dwarves_error *error = NULL;

	while (tail != head && !error) {
		size_t offset = tail & (size - 1);
		const uint8_t *bytes = data + offset;
		size_t length = raw_record_size(bytes, HOST_IS_BIG_ENDIAN);

		if (length < RECORD_HEADER_SIZE || length > head - tail)
			return error_new("the kernel's ring buffer holds a record of %zu bytes", length);
		if (length > size - offset) {
			memcpy(session->joined, bytes, size - offset);
			memcpy(session->joined + (size - offset), data, length - (size - offset));
			bytes = session->joined;
		}

		struct raw_record raw = raw_record_at(bytes, HOST_IS_BIG_ENDIAN);

		error = sink(context, &raw, event_table_find(&session->events, &raw));
		tail += length;
		__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
	}
	return error;
}

struct dwarves_error *session_drain(struct session *session, raw_record_sink *sink, void *context)
{
	struct epoll_event wakeups[64];
	struct dwarves_error *error = NULL;

	while (epoll_wait(session->poller, wakeups, ARRAY_SIZE(wakeups), 0) == ARRAY_SIZE(wakeups))
		continue;
	for (size_t i = 0; i < session->rings.count && !error; i++)
		error = drain_ring(session, &session->rings.items[i], sink, context);
	return error;
}

static struct dwarves_error *hold(void *queue, const struct raw_record *raw, const struct perf_event *event)
{
	if (!event || !record_is_decoded(raw->type))
		return NULL;
	return queue_add(queue, raw->whole, record_time(raw, event)) ? NULL : error_no_memory();
}

/* It takes a second round to be sure that nothing is earlier than the records of the first. */
struct dwarves_error *session_collect(struct session *session)
{
	struct dwarves_error *error = session_drain(session, hold, &session->queue);

	session->queue.newest_of_last_round = session->queue.newest;
	error = error ?: session_drain(session, hold, &session->queue);
	queue_end_round(&session->queue);
	return error;
}

struct dwarves_error *session_stop(struct session *session)
{
	session_disable(session);

	struct dwarves_error *error = session_drain(session, hold, &session->queue);

	queue_release_all(&session->queue);
	return error;
}

const struct perf_record *session_next(struct session *session)
{
	for (const uint8_t *bytes; (bytes = queue_take(&session->queue));) {
		struct raw_record raw = raw_record_at(bytes, HOST_IS_BIG_ENDIAN);

		if (record_decode(&raw, event_table_find(&session->events, &raw), &session->record))
			return &session->record;
	}
	return NULL;
}

bool session_holds_records(const struct session *session)
{
	return session->queue.next < session->queue.records.count;
}
