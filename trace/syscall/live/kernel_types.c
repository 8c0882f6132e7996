/* libbpf takes 14 million instructions to parse and search the kernel's BTF, a seventh of our start-up. */
#include "syscall/live/kernel_types.h"

#include <bpf/btf.h>

#include "base/hash.h"

/* What follows a struct btf_type: so many bytes, and so many for each of its vlen. */
static const struct {
	uint8_t fixed, each;
} tail_sizes[BTF_KIND_ENUM64 + 1] = {
	[BTF_KIND_INT] = { .fixed = sizeof(uint32_t) },
	[BTF_KIND_ARRAY] = { .fixed = sizeof(struct btf_array) },
	[BTF_KIND_STRUCT] = { .each = sizeof(struct btf_member) },
	[BTF_KIND_UNION] = { .each = sizeof(struct btf_member) },
	[BTF_KIND_ENUM] = { .each = sizeof(struct btf_enum) },
	[BTF_KIND_FUNC_PROTO] = { .each = sizeof(struct btf_param) },
	[BTF_KIND_VAR] = { .fixed = sizeof(struct btf_var) },
	[BTF_KIND_DATASEC] = { .each = sizeof(struct btf_var_secinfo) },
	[BTF_KIND_DECL_TAG] = { .fixed = sizeof(uint32_t) },
	[BTF_KIND_ENUM64] = { .each = 3 * sizeof(uint32_t) },
};

static size_t size_of_entry(const struct btf_type *type)
{
	return sizeof(*type) + tail_sizes[btf_kind(type)].fixed +
	       (size_t)tail_sizes[btf_kind(type)].each * btf_vlen(type);
}

static struct dwarves_error *damaged(void)
{
	return error_new("the kernel's BTF is damaged, or of a kind that this release does not know");
}

static const char *name_at(const struct kernel_types *kernel, uint32_t offset)
{
	return offset < kernel->strings.size ? (const char *)kernel->strings.data + offset : "";
}

static bool find_sections(struct kernel_types *kernel)
{
	const struct btf_header *header = (const struct btf_header *)kernel->bytes.text;
	size_t size = kernel->bytes.length;

	if (size < sizeof(*header) || header->magic != BTF_MAGIC || header->hdr_len > size)
		return false;

	const uint8_t *start = (const uint8_t *)header + header->hdr_len;

	size -= header->hdr_len;
	if ((header->hdr_len | header->type_off) % 4 ||
	    (uint64_t)header->type_off + header->type_len > size ||
	    (uint64_t)header->str_off + header->str_len > size)
		return false;
	kernel->types = (struct span){ start + header->type_off, header->type_len };
	kernel->strings = (struct span){ start + header->str_off, header->str_len };
	return kernel->strings.size && !kernel->strings.data[kernel->strings.size - 1];
}

static bool add_named(struct kernel_types *kernel, const struct btf_type *type, uint32_t id)
{
	const char *name = name_at(kernel, type->name_off);
	const struct named_type named = { btf_is_int(type) ? 0 : XXH3_64bits(name, strlen(name)), id };

	return vector_push(&kernel->named, named);
}

struct dwarves_error *kernel_types_index(struct kernel_types *kernel)
{
	const unsigned named_kinds =
		1 << BTF_KIND_INT | 1 << BTF_KIND_STRUCT | 1 << BTF_KIND_ENUM | 1 << BTF_KIND_ENUM64;

	if (!find_sections(kernel))
		return damaged();
	if (!vector_reserve(&kernel->offsets, kernel->types.size / sizeof(struct btf_type) + 1))
		return error_no_memory();

	const struct span types = kernel->types;
	uint32_t *offsets = kernel->offsets.items, id = 1;
	size_t at = 0;

	for (; at + sizeof(struct btf_type) <= types.size; id++) {
		const struct btf_type *type = (const struct btf_type *)(types.data + at);

		if (btf_kind(type) >= ARRAY_SIZE(tail_sizes))
			return damaged();
		if ((named_kinds >> btf_kind(type) & 1) && type->name_off && !add_named(kernel, type, id))
			return error_no_memory();
		offsets[id] = at;
		at += size_of_entry(type);
	}
	kernel->offsets.count = id;
	return at == types.size ? NULL : damaged();
}

void kernel_types_free(struct kernel_types *kernel)
{
	out_discard(&kernel->bytes);
	vector_free(&kernel->offsets);
	vector_free(&kernel->named);
}

/* ---- Extracting ---- */

struct extraction {
	const struct kernel_types *kernel;
	VECTOR(uint32_t) old_ids; /* of the copies, in order */
	struct map new_ids;
	struct out types, strings;
	bool is_damaged, lacks_memory;
};

/* The id that the copy of a type has, or will have. */
static uint32_t want_type(struct extraction *extraction, uint32_t old_id)
{
	uintptr_t id = (uintptr_t)map_get(&extraction->new_ids, old_id);

	extraction->is_damaged |= old_id >= extraction->kernel->offsets.count;
	if (id || !old_id || extraction->is_damaged)
		return id;
	id = extraction->old_ids.count + 1;
	extraction->lacks_memory |= !vector_push(&extraction->old_ids, old_id);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds numbers */
	extraction->lacks_memory |= !map_put(&extraction->new_ids, old_id, (void *)id);
	return id;
}

static void copy_name(struct extraction *extraction, uint32_t *offset)
{
	const char *name = name_at(extraction->kernel, *offset);

	*offset = *name ? extraction->strings.length : 0;
	if (*name)
		out_bytes(&extraction->strings, name, strlen(name) + 1);
}

static void copy_type(struct extraction *extraction, uint32_t old_id)
{
	const struct kernel_types *kernel = extraction->kernel;
	const struct btf_type *old =
		(const struct btf_type *)(kernel->types.data + kernel->offsets.items[old_id]);
	struct btf_type *type = (struct btf_type *)out_make_room(&extraction->types, size_of_entry(old));

	if (!type)
		return;
	memcpy(type, old, size_of_entry(old));
	extraction->types.length += size_of_entry(old);
	copy_name(extraction, &type->name_off);
	if (btf_is_composite(type)) {
		for (struct btf_member *member = btf_members(type);
		     member < btf_members(type) + btf_vlen(type); member++) {
			copy_name(extraction, &member->name_off);
			member->type = want_type(extraction, member->type);
		}
	} else if (btf_is_any_enum(type)) {
		size_t words = tail_sizes[btf_kind(type)].each / sizeof(uint32_t);

		for (size_t i = 0; i < btf_vlen(type); i++)
			copy_name(extraction, (uint32_t *)(type + 1) + i * words);
	} else if (btf_is_array(type)) {
		btf_array(type)->type = want_type(extraction, btf_array(type)->type);
		btf_array(type)->index_type = want_type(extraction, btf_array(type)->index_type);
	} else if (btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type)) {
		type->type = btf_is_ptr(type) ? 0 : want_type(extraction, type->type);
	}
}

/* Of a name without its flavour: libbpf takes pt_regs___x86 for pt_regs. */
static uint64_t key_of(const char *name)
{
	const char *flavour = strstr(name, "___");

	return XXH3_64bits(name, flavour ? (size_t)(flavour - name) : strlen(name));
}

/* @wanted has the key of each name, and is freed. */
static struct dwarves_error *extract(const struct kernel_types *kernel, struct map *wanted, bool has_memory,
				     struct out *btf)
{
	struct extraction extraction = { kernel, .lacks_memory = !has_memory };

	out_char(&extraction.strings, '\0');
	/* BTF does not state the size of a pointer. Its readers take that of `long`, so all integers go too.
	 */
	for (size_t i = 0; i < kernel->named.count; i++)
		if (!kernel->named.items[i].key || map_get(wanted, kernel->named.items[i].key))
			want_type(&extraction, kernel->named.items[i].id);
	for (size_t i = 0; i < extraction.old_ids.count && !extraction.lacks_memory; i++)
		copy_type(&extraction, extraction.old_ids.items[i]);

	const struct btf_header header = {
		.magic = BTF_MAGIC,
		.version = BTF_VERSION,
		.hdr_len = sizeof(header),
		.type_len = extraction.types.length,
		.str_off = extraction.types.length,
		.str_len = extraction.strings.length,
	};

	has_memory = !extraction.lacks_memory && !extraction.types.failure && !extraction.strings.failure;
	if (has_memory) {
		out_bytes(btf, (const char *)&header, sizeof(header));
		out_bytes(btf, out_peek(&extraction.types), header.type_len);
		out_bytes(btf, extraction.strings.text, header.str_len);
	}
	has_memory &= !extraction.types.failure && !btf->failure;
	out_discard(&extraction.types);
	out_discard(&extraction.strings);
	vector_free(&extraction.old_ids);
	map_free(&extraction.new_ids);
	map_free(wanted);
	if (!has_memory)
		return error_no_memory();
	return extraction.is_damaged ? damaged() : NULL;
}

struct dwarves_error *extract_argument_types(const struct kernel_types *kernel,
					     const struct call_tables *tables, struct out *btf)
{
	struct map wanted = { 0 };
	bool has_memory = true;

	for (size_t i = 0; i < tables->types.count; i++)
		has_memory &= map_put(&wanted, key_of(tables->types.items[i]->name), tables);
	return extract(kernel, &wanted, has_memory, btf);
}

struct dwarves_error *extract_program_types(const struct kernel_types *kernel, const struct btf *program,
					    struct out *btf)
{
	struct map wanted = { 0 };
	bool has_memory = true;

	for (uint32_t id = 1; id < btf__type_cnt(program); id++) {
		const struct btf_type *type = btf__type_by_id(program, id);

		if (btf_is_struct(type))
			has_memory &=
				map_put(&wanted, key_of(btf__name_by_offset(program, type->name_off)), type);
	}
	return extract(kernel, &wanted, has_memory, btf);
}
