/*
 * Reads the kernel's own description of a system call, for calls that are newer than our tables. tracefs
 * shows the same names and types, but not the number that they belong to.
 */
#include "bpf/program.bpf.h"

#include "syscall/kernel/shared.h"

/* The start of the kernel's struct, which has been so since Linux 2.6.33. CO-RE would have to parse all BTF.
 */
struct syscall_metadata {
	const char *name;
	int syscall_nr, nb_args;
	const char **types, **args;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, 4);
	__uint(value_size, sizeof(struct call_question));
} questions SEC(".maps");

uint64_t table;

static __always_inline void read_string_of(char *text, uint32_t size, const char **strings, int index)
{
	const char *string = NULL;

	bpf_probe_read_kernel(&string, sizeof(string), strings + index);
	bpf_probe_read_kernel_str(text, size, string);
}

/* Returns 0 if the kernel does not show its table to us. */
SEC("syscall") int describe_call(void *context)
{
	uint32_t zero = 0;
	struct call_question *question = bpf_map_lookup_elem(&questions, &zero);
	struct syscall_metadata *entry = NULL, metadata = { 0 };
	char symbol[] = "syscalls_metadata";
	__u64 address = 0;

	if (!table && !bpf_kallsyms_lookup_name(symbol, sizeof(symbol), 0, &address))
		bpf_probe_read_kernel(&table, sizeof(table), (void *)address);
	if (!question || !table)
		return 0;

	/* We do not know where the table ends. What lies beyond it does not lead to the number. */
	bpf_probe_read_kernel(&entry, sizeof(entry), (struct syscall_metadata **)table + question->number);
	bpf_probe_read_kernel(&metadata, sizeof(metadata), entry);
	if (metadata.syscall_nr != question->number || (uint32_t)metadata.nb_args > CALL_ARGUMENTS)
		return 1;
	bpf_probe_read_kernel_str(question->name, sizeof(question->name), metadata.name);
	question->argument_count = metadata.nb_args;
	for (int i = 0; i < CALL_ARGUMENTS && i < metadata.nb_args; i++) {
		read_string_of(question->names[i], sizeof(question->names[i]), metadata.args, i);
		read_string_of(question->types[i], sizeof(question->types[i]), metadata.types, i);
	}
	return 1;
}
