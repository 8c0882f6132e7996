/* Cutting some 30 KB out of the kernel's 4 MB of BTF. Pointers lose their targets, which are never shown. */
#include <bpf/btf.h>
#include <errno.h>

#include "process/permissions.h"
#include "syscall/live/own_tables.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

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

static void copy_wanted_types(struct extraction *extraction, const struct call_tables *tables)
{
	for (uint32_t id = 1, count = btf__type_cnt(extraction->kernel); id < count; id++) {
		const struct btf_type *type = btf__type_by_id(extraction->kernel, id);

		/* BTF does not state the size of a pointer. Its readers take that of `long`. */
		if (btf_is_int(type))
			copy_type(extraction, id);
		else if ((btf_is_struct(type) || btf_is_any_enum(type)) && type->name_off &&
			 tables_type(tables, btf__name_by_offset(extraction->kernel, type->name_off)))
			copy_type(extraction, id);
	}
}

struct dwarves_error *extract_kernel_types(const struct call_tables *tables, struct out *btf)
{
	struct btf *kernel = btf__parse_raw(KERNEL_BTF);

	if (!kernel)
		return permission_error(NEED_KERNEL_BTF, errno, "cannot read " KERNEL_BTF);

	struct extraction extraction = { kernel, btf__new_empty() };
	const void *bytes = NULL;
	uint32_t size = 0;

	if (extraction.part)
		copy_wanted_types(&extraction, tables);
	if (extraction.part && !extraction.failure)
		bytes = btf__raw_data(extraction.part, &size);
	if (bytes)
		out_bytes(btf, bytes, size);
	btf__free(extraction.part);
	btf__free(kernel);
	map_free(&extraction.copies);
	if (extraction.failure && extraction.failure != -ENOMEM)
		return error_in_file(error_from_errno(-extraction.failure), KERNEL_BTF);
	return bytes && !btf->failure ? NULL : error_no_memory();
}
