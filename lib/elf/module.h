/*
 * An object as a module of libdwfl, which finds its debug file, relocates it, and gives libdw's view of it.
 *
 * Each module has a session of its own, so that threads share nothing, and a symbol is never resolved in
 * another input. libdwfl reads the bytes that the object has mapped or inflated already. It asks us for the
 * address of each section, so that an object has the same made-up addresses whoever relocates it. (Its own
 * layout comes only with dwfl_report_offline*(), which in elfutils 0.188 cannot take a member of an archive
 * from a descriptor, and crashes on bytes in memory if an allocation fails: test_out_of_memory.py.)
 */
#pragma once

#include <elfutils/libdwfl.h>

#include "elf/object.h"

/* What will be written to, by us or by libdwfl. The file itself never changes. */
enum module_access {
	MODULE_READS,
	MODULE_WRITES_HEADERS,
	MODULE_WRITES_SECTIONS,
};

/* Returns the descriptor of a debug file, or -1. It may set *@name to memory from malloc(). */
typedef int module_finder(Dwfl_Module *handle, const char *link, char **name, void *context);

/* A zeroed module is closed. An open one must not be moved. */
struct module {
	const struct object *object;
	Dwfl_Callbacks callbacks;
	char *directories; /* where debug files are sought, in libdwfl's syntax; not owned */
	Dwfl *session;
	Dwfl_Module *handle;
	Elf *elf; /* not the object's own */
	bool libdwfl_owns_elf;
	struct image copy;	/* of bytes that are not mapped, if they are written to */
	bool has_written_pages; /* of the object's mapping: giving those back would undo that */
	Dwarf *dwarf;		/* NULL until module_load_dwarf() has succeeded */

	module_finder *find; /* NULL finds nothing */
	void *find_context;
};

/* False when out of memory. Close the module even then. */
bool module_open(struct module *module, const struct object *object, enum module_access access);

/* Undoes what was written. */
void module_close(struct module *module);

/* Keep libdwfl and libdw from a section. This and the next need MODULE_WRITES_HEADERS. */
bool module_hide_section(struct module *module, const struct section *section);

/* Show @bytes, which we have inflated or relocated, as the contents of @section. */
bool module_lend_section(struct module *module, const struct section *section, struct span bytes);

/*
 * Call dwfl_module_getdwarf(), which applies the relocations of the debug sections, and inflates them. If it
 * fails, dwfl_errmsg() tells why.
 */
bool module_load_dwarf(struct module *module);

/* After that: the bytes of @section. Of a relocation section, the entries that libdwfl has passed over. */
bool module_section(const struct module *module, const struct section *section, struct span *out);
