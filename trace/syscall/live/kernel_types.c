/* Cutting some 30 KB out of the kernel's 4 MB of BTF. Pointers lose their targets, which are never shown. */
#include <bpf/btf.h>
#include <errno.h>

#include "base/hash.h"
#include "syscall/live/own_tables.h"

struct extraction {
	const struct btf *kernel;
	struct btf *part;
	struct map copies; /* the new id for each old one */
	int failure;	   /* a negative errno value */
};

static struct btf_type *writable(const struct extraction *extraction, uint32_t id)
{
	return (struct btf_type *)btf__type_by_id(extraction->part, id);
}

/* Returns the new id. Adding a type moves the others, so no pointer to one is kept across a copy. */
static uint32_t copy_type(struct extraction *extraction, uint32_t old_id)
{
	uintptr_t known = (uintptr_t)map_get(&extraction->copies, old_id);

	if (known || !old_id || extraction->failure)
		return known;

	const struct btf_type *old = btf__type_by_id(extraction->kernel, old_id);
	int id = old ? btf__add_type(extraction->part, extraction->kernel, old) : -EINVAL;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds numbers */
	if (id < 0 || !map_put(&extraction->copies, old_id, (void *)(uintptr_t)id)) {
		extraction->failure = id < 0 ? id : -ENOMEM;
		return 0;
	}
	if (btf_is_composite(old)) {
		for (unsigned i = 0; i < btf_vlen(old); i++) {
			uint32_t type = copy_type(extraction, btf_members(old)[i].type);

			btf_members(writable(extraction, id))[i].type = type;
		}
	} else if (btf_is_array(old)) {
		struct btf_array array = *btf_array(old);

		array.type = copy_type(extraction, array.type);
		array.index_type = copy_type(extraction, array.index_type);
		*btf_array(writable(extraction, id)) = array;
	} else if (btf_is_ptr(old) || btf_is_mod(old) || btf_is_typedef(old)) {
		uint32_t target = btf_is_ptr(old) ? 0 : copy_type(extraction, old->type);

		writable(extraction, id)->type = target;
	}
	return id;
}

/* Of a name without its flavour: libbpf takes pt_regs___x86 for pt_regs. */
static uint64_t key_of(const char *name)
{
	const char *flavour = strstr(name, "___");

	return XXH3_64bits(name, flavour ? (size_t)(flavour - name) : strlen(name));
}

/* @wanted has the key of each name. */
static void copy_wanted_types(struct extraction *extraction, const struct map *wanted)
{
	const uint32_t count = btf__type_cnt(extraction->kernel);

	for (uint32_t id = 1; id < count; id++) {
		const struct btf_type *type = btf__type_by_id(extraction->kernel, id);

		/* BTF does not state the size of a pointer. Its readers take that of `long`. */
		if (btf_is_int(type)) {
			copy_type(extraction, id);
		} else if ((btf_is_struct(type) || btf_is_any_enum(type)) && type->name_off) {
			const char *name = btf__name_by_offset(extraction->kernel, type->name_off);

			if (map_get(wanted, XXH3_64bits(name, strlen(name))))
				copy_type(extraction, id);
		}
	}
}

/* Frees @wanted. */
static struct dwarves_error *extract(const struct btf *kernel, struct map *wanted, bool has_memory,
				     struct out *btf)
{
	struct extraction extraction = { kernel, has_memory ? btf__new_empty() : NULL };
	const void *bytes = NULL;
	uint32_t size = 0;

	if (extraction.part)
		copy_wanted_types(&extraction, wanted);
	if (extraction.part && !extraction.failure)
		bytes = btf__raw_data(extraction.part, &size);
	if (bytes)
		out_bytes(btf, bytes, size);
	btf__free(extraction.part);
	map_free(&extraction.copies);
	map_free(wanted);
	if (extraction.failure && extraction.failure != -ENOMEM)
		return error_prefix(error_from_errno(-extraction.failure), "the kernel's BTF");
	return bytes && !btf->failure ? NULL : error_no_memory();
}

struct dwarves_error *extract_argument_types(const struct btf *kernel, const struct call_tables *tables,
					     struct out *btf)
{
	struct map wanted = { 0 };
	bool has_memory = true;

	for (size_t i = 0; i < tables->types.count; i++)
		has_memory &= map_put(&wanted, key_of(tables->types.items[i]->name), tables);
	return extract(kernel, &wanted, has_memory, btf);
}

struct dwarves_error *extract_program_types(const struct btf *kernel, const struct btf *program,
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
