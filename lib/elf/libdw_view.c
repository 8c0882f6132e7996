/* Letting libdw read the sections that we have inflated or relocated ourselves. */
#include <errno.h>

#include "elf/dwarf_sections.h"
#include "elf/relocate.h"

static bool is_debug_section(const struct section *section)
{
	return strstr(section->name, "debug_") || !strcmp(section->name, ".gdb_index");
}

bool dwarf_sections_lend(const struct debug_backing *backing, struct module *module)
{
	const struct object *object = &backing->object;
	bool sound = module_open(module, object, MODULE_WRITES_HEADERS);

	for (size_t i = 1; sound && i < object->section_count; i++) {
		const struct section *section = &object->sections[i];
		struct span loaded = backing->contents ? backing->contents[i].bytes : (struct span){ 0 };

		if (loaded.size && !section->address)
			sound = module_lend_section(module, section, loaded);
		else if (is_debug_section(section) || section_is_relocations(section))
			sound = module_hide_section(module, section);
	}
	return sound;
}

struct dwarves_error *debug_file_libdw(const struct debug_file *file, Dwarf **out)
{
	struct module *module = &file->backing->module;

	errno = 0;
	if (module->dwarf || (dwarf_sections_lend(file->backing, module) && module_load_dwarf(module))) {
		*out = module->dwarf;
		return NULL;
	}

	struct dwarves_error *error =
		errno == ENOMEM ? error_no_memory() : error_new("libdw cannot read it: %s", dwfl_errmsg(-1));

	module_close(module);
	return error;
}
