/* Cutting some 30 KB out of the kernel's 4 MB of BTF. Pointers lose their targets, which are never shown. */
#pragma once

#include "syscall/tables.h"

struct btf;

/* A struct or enum with a name, or an integer. */
struct named_type {
	uint64_t key; /* the hash of its name; 0 for an integer */
	uint32_t id;
};

/* Start with a zeroed one, and free it whatever the result. */
struct kernel_types {
	struct out bytes;
	struct span types, strings;
	VECTOR(uint32_t) offsets; /* in @types, by id */
	VECTOR(struct named_type) named;
};

/* Index the raw BTF in @kernel->bytes. */
struct dwarves_error *kernel_types_index(struct kernel_types *kernel);
void kernel_types_free(struct kernel_types *kernel);

/* Append BTF with those of the @kernel's types that @tables name, and all that they hold. */
struct dwarves_error *extract_argument_types(const struct kernel_types *kernel,
					     const struct call_tables *tables, struct out *btf);

/* Likewise the structs that a BPF @program reads. libbpf would search all of the kernel's for each one. */
struct dwarves_error *extract_program_types(const struct kernel_types *kernel, const struct btf *program,
					    struct out *btf);
