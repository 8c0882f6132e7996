#include "syscall/live/own_tables.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/text_file.h"
#include "process/permissions.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

static struct span text_from(const struct out *out, size_t start)
{
	return (struct span){ (const uint8_t *)out->text + start, out->length - start };
}

static struct dwarves_error *read_kernel_types(struct kernel_types *kernel)
{
	struct stat file;

	/* Growing by steps would copy it, and touch twice as many pages. */
	if (stat(KERNEL_BTF, &file) == 0 && !out_make_room(&kernel->bytes, file.st_size + file.st_size / 8))
		return error_no_memory();

	struct dwarves_error *error = text_file_read_bytes(KERNEL_BTF, &kernel->bytes);
	int number = error ? dwarves_error_errno(error) : 0;

	if (!number || number == ENOMEM)
		return error ?: kernel_types_index(kernel);
	error_free(error);
	return permission_error(NEED_KERNEL_BTF, number, "cannot read " KERNEL_BTF);
}

struct dwarves_error *own_tables_make(struct own_tables *own)
{
	tables_write_own(&own->text);
	if (own->text.failure)
		return error_no_memory();

	size_t built_in = own->text.length;
	struct dwarves_error *error = tables_parse(text_from(&own->text, 0), &own->tables);

	if (!error)
		error = describe_new_calls(own->tables, &own->text);
	if (!error)
		error = own->text.failure ? error_no_memory()
					  : tables_add(own->tables, text_from(&own->text, built_in));
	if (error)
		return error;
	error = read_kernel_types(&own->kernel)
			?: extract_argument_types(&own->kernel, own->tables, &own->btf);
	return error ?: tables_read_types(own->tables, text_from(&own->btf, 0));
}

void own_tables_free(struct own_tables *own)
{
	tables_free(own->tables);
	kernel_types_free(&own->kernel);
	out_discard(&own->text);
	out_discard(&own->btf);
}

struct dwarves_error *own_tables_write(const struct own_tables *own, const struct block_sink *sink)
{
	struct dwarves_error *error = sink_put(sink, BLOCK_TABLES, 0, own->text.text, own->text.length);

	return error || !own->btf.length ? error
					 : sink_put(sink, BLOCK_TYPES, 0, own->btf.text, own->btf.length);
}
