#include "watch/running.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "dwarves_file.h"
#include "dwarves_query.h"
#include "process/permissions.h"
#include "process/privileges.h"
#include "watch/machine.h"

struct dwarves_error *running_thread_pointer_offset(uint64_t *out)
{
	static const char *const path = "/sys/kernel/btf/vmlinux";
	struct dwarves_model *model = NULL;
	struct dwarves_path *member = NULL;
	struct dwarves_error *error =
		permission_check(NEED_KERNEL_BTF) ?: dwarves_model_load(&path, 1, NULL, &model);

	if (!error) {
		const struct dwarves_type *task = dwarves_model_find(model, "struct task_struct", NULL);

		if (task)
			error = dwarves_type_member_by_path(task, WATCH_THREAD_POINTER_PATH, &member);
		else
			error = error_new("%s", dwarves_model_problem(model, 0)
							?: "the kernel's BTF has no task_struct");
	}
	if (member)
		*out = member->bit_offset / 8;
	dwarves_path_free(member);
	dwarves_model_free(model);
	return error_prefix(error, "cannot find the thread pointer, for thread-local data");
}

static struct dwarves_error *section_address(const char *module, const char *section, uint64_t *out)
{
	char path[PATH_MAX], text[32];

	snprintf(path, sizeof(path), "/sys/module/%s/sections/%s", module, section);
	if (strchr(section, '/') || !read_small_file(path, text, sizeof(text)))
		return permission_error(NEED_KERNEL_ADDRESSES, errno, "cannot tell where a variable lies: %s",
					path);
	*out = strtoull(text, NULL, 16);
	return *out ? NULL : permission_error(NEED_KERNEL_ADDRESSES, EPERM, "%s is hidden", path);
}

struct dwarves_error *running_module_address(const struct probe_target_info *module, uint64_t address,
					     uint64_t *out)
{
	const struct dwarves_section *const *sections = NULL, *found = NULL;
	size_t count = 0;
	struct dwarves_error *error =
		module->file ? dwarves_file_sections(module->file, &sections, &count) : NULL;

	/* The end of an array may be the end of its section. */
	for (size_t i = 0; i < count && !error; i++) {
		uint64_t offset = address - sections[i]->address;

		if (sections[i]->flags & SHF_ALLOC &&
		    (offset < sections[i]->size || (offset == sections[i]->size && !found)))
			found = sections[i];
	}
	if (error)
		return error;
	if (!found)
		return error_with_code(DWARVES_ERROR_NOT_FOUND, "%#" PRIx64 " lies in no section of %s",
				       address, module->module);
	error = section_address(module->module, found->name, out);
	*out += address - found->address;
	return error;
}
