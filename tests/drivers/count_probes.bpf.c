/* Reports each hit with its cookie and first argument, for count_probes.c. */
#include "bpf/probes.bpf.h"

#include "count_probes.h"

SETTINGS(struct count_settings);

static __noinline int on_probe(void *registers, uint64_t cookie, bool is_return)
{
	if (!is_followed())
		return 0;

	struct count_record record = { .header.kind = is_return,
				       .cookie = cookie,
				       .value = probe_register(registers,
							       settings.register_offsets[is_return]) };

	/* No verifier allows this. */
	if (settings.is_faulty)
		record.value = *(uint64_t *)record.value;
	ring_write(&record, sizeof(record));
	return 0;
}

PROBE_PROGRAMS(on_probe)
