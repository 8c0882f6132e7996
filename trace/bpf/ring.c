/* libbpf's reader cannot stop while a writer keeps up, so this one maps the ring itself. */
#include "bpf/ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "bpf/private.h"

struct dwarves_error *ring_map(struct ring *ring, int descriptor, size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE);

	*ring = (struct ring){ .descriptor = descriptor, .size = size, .page_size = page };

	void *consumed = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);

	if (consumed != MAP_FAILED) {
		ring->consumed = consumed;

		void *produced = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, descriptor, (off_t)page);

		if (produced != MAP_FAILED) {
			ring->produced = produced;
			return NULL;
		}
	}
	return error_prefix(error_from_errno(errno), "cannot map a ring of %zu bytes", size);
}

void ring_unmap(struct ring *ring)
{
	if (ring->consumed)
		munmap(ring->consumed, ring->page_size);
	if (ring->produced)
		munmap((void *)ring->produced, ring->page_size + 2 * ring->size);
}

int bpf_ring_descriptor(const struct bpf_tracer *tracer)
{
	return tracer->ring.descriptor;
}

static void tell_lost(struct ring *ring, const struct bpf_ring_reader *reader, int64_t count)
{
	/* Writers on two CPUs may read the counter in one order, and get their places in the other. */
	if (count <= 0)
		return;
	ring->told_lost += count;
	if (reader->lost)
		reader->lost(reader->context, count);
}

size_t bpf_ring_drain(struct bpf_tracer *tracer, const struct bpf_ring_reader *reader)
{
	struct ring *ring = &tracer->ring;
	const unsigned char *data = (const unsigned char *)ring->produced + ring->page_size;
	/* Read in this order, these losses all came before any record that lies past the end. */
	uint64_t lost = __atomic_load_n(&tracer->state->lost_records, __ATOMIC_ACQUIRE);
	unsigned long end = __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE), at = *ring->consumed;
	size_t count = 0;

	for (bool goes_on = true; at != end && goes_on;) {
		const unsigned char *slot = data + (at & (ring->size - 1));
		const struct ring_header *header = (const void *)(slot + BPF_RINGBUF_HDR_SZ);
		uint32_t word = __atomic_load_n((const uint32_t *)slot, __ATOMIC_ACQUIRE);
		uint32_t size = word & ~(BPF_RINGBUF_BUSY_BIT | BPF_RINGBUF_DISCARD_BIT);

		if (word & BPF_RINGBUF_BUSY_BIT)
			break;
		if (!(word & BPF_RINGBUF_DISCARD_BIT) && size >= sizeof(*header)) {
			tell_lost(ring, reader, (int32_t)(header->lost - (uint32_t)ring->told_lost));
			goes_on = reader->record(reader->context, header, size);
			count++;
		}
		at += round_up(BPF_RINGBUF_HDR_SZ + size, 8);
		__atomic_store_n(ring->consumed, at, __ATOMIC_RELEASE);
	}
	if (at == end)
		tell_lost(ring, reader, (int64_t)(lost - ring->told_lost));
	return count;
}
