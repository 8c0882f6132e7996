#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "syscall/tables.h"

/* libdwarves loads files, so the BTF is put in one that has no name. */
static struct dwarves_error *load_model(struct span btf, struct dwarves_model **model)
{
	const struct dwarves_load_opts opts = { .size = sizeof(opts),
						.jobs = 1,
						.formats = DWARVES_BTF_ONLY };
	int descriptor = memfd_create("types", MFD_CLOEXEC);
	struct dwarves_error *error = NULL;
	char path[32];

	if (descriptor < 0)
		return error_from_errno(errno);
	errno = ENOSPC;
	if (write(descriptor, btf.data, btf.size) != (ssize_t)btf.size)
		error = error_from_errno(errno);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
	if (!error)
		error = dwarves_model_load((const char *[]){ path }, 1, &opts, model);
	close(descriptor);

	const struct dwarves_error *problem = error ? NULL : dwarves_model_error(*model, 0);

	return problem ? error_with_code(dwarves_error_code(problem), "%s", dwarves_error_message(problem))
		       : error;
}

static bool is_usable(const struct dwarves_type *type)
{
	enum dwarves_kind kind = dwarves_type_kind(type);
	uint64_t size = dwarves_type_size(type);

	return (kind == DWARVES_STRUCT || kind == DWARVES_ENUM) && size && size <= ITEM_LIMIT;
}

struct dwarves_error *tables_read_types(struct call_tables *tables, struct span btf)
{
	if (tables->model)
		return error_new("the kernel's types are given twice");

	struct dwarves_error *error = load_model(btf, &tables->model);
	const struct dwarves_type *type;

	if (error)
		return error_prefix(error, "the kernel's types");
	for (size_t i = 0; (type = dwarves_model_type(tables->model, i)); i++) {
		const char *name = dwarves_type_name(type);
		struct kernel_type *wanted = name ? (struct kernel_type *)tables_type(tables, name) : NULL;

		if (wanted && !wanted->type && is_usable(type)) {
			wanted->type = type;
			wanted->size = dwarves_type_size(type);
		}
	}
	return NULL;
}
