#include "elf/module.h"

#include "base/pages.h"

static int hand_over_elf(Dwfl_Module *handle __attribute__((unused)), void **user_data,
			 const char *name __attribute__((unused)), Dwarf_Addr base __attribute__((unused)),
			 char **file_name __attribute__((unused)), Elf **elf)
{
	struct module *module = *user_data;

	module->libdwfl_owns_elf = true;
	*elf = module->elf;
	return -1;
}

static int find_debug_file(Dwfl_Module *handle, void **user_data, const char *name __attribute__((unused)),
			   Dwarf_Addr base __attribute__((unused)),
			   const char *file_name __attribute__((unused)), const char *link,
			   GElf_Word crc __attribute__((unused)), char **found_name)
{
	const struct module *module = *user_data;

	return module->find ? module->find(handle, link, found_name, module->find_context) : -1;
}

static int place_section(Dwfl_Module *handle __attribute__((unused)), void **user_data,
			 const char *name __attribute__((unused)), Dwarf_Addr base __attribute__((unused)),
			 const char *section_name __attribute__((unused)), GElf_Word index,
			 const GElf_Shdr *header __attribute__((unused)), Dwarf_Addr *address)
{
	const struct object *object = ((const struct module *)*user_data)->object;

	if (index >= object->section_count)
		return -1;
	*address = object->sections[index].address;
	return 0;
}

/* libelf 0.188 writes section headers in place. */
static struct span header_table(const struct object *object)
{
	struct span file = object->image.bytes;
	GElf_Ehdr header;

	if (!gelf_getehdr(object->elf, &header) || header.e_shoff >= file.size)
		return (struct span){ file.data, 0 };
	return (struct span){ file.data + header.e_shoff, min_u64(object->section_count * sizeof(Elf64_Shdr),
								  file.size - header.e_shoff) };
}

/* Empty when out of memory. */
static struct span bytes_with_access(struct module *module, enum module_access access)
{
	const struct image *image = &module->object->image;

	if (access == MODULE_READS)
		return image->bytes;
	if (image->mapping) {
		struct span written =
			access == MODULE_WRITES_SECTIONS ? image->bytes : header_table(module->object);

		module->has_written_pages = access == MODULE_WRITES_SECTIONS;
		return image_allow_writing(image, written) ? image->bytes : (struct span){ 0 };
	}
	module->copy.heap = pages_alloc(image->bytes.size);
	if (module->copy.heap)
		module->copy.bytes =
			(struct span){ memcpy(module->copy.heap, image->bytes.data, image->bytes.size),
				       image->bytes.size };
	return module->copy.bytes;
}

static Elf_Scn *section_in(const struct module *module, const struct section *section)
{
	return elf_getscn(module->elf, section - module->object->sections);
}

/* libdwfl asks only for the sections that are at 0. */
static bool clear_addresses(struct module *module)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header))
			return false;
		header.sh_addr = 0;
		if (!gelf_update_shdr(section, &header))
			return false;
	}
	return true;
}

bool module_open(struct module *module, const struct object *object, enum module_access access)
{
	*module = (struct module){
		.object = object,
		.callbacks = { .find_elf = hand_over_elf,
			       .find_debuginfo = find_debug_file,
			       .section_address = place_section,
			       .debuginfo_path = &module->directories },
	};

	struct span bytes = bytes_with_access(module, access);
	void **user_data;

	module->elf = bytes.data ? elf_memory((char *)bytes.data, bytes.size) : NULL;
	if (!module->elf || (object->is_relocatable && !clear_addresses(module)))
		return false;
	module->session = dwfl_begin(&module->callbacks);
	module->handle = module->session ? dwfl_report_module(module->session, "", 0, UINT64_MAX) : NULL;
	if (!module->handle || dwfl_report_end(module->session, NULL, NULL))
		return false;
	dwfl_module_info(module->handle, &user_data, NULL, NULL, NULL, NULL, NULL, NULL);
	*user_data = module;
	return true;
}

void module_close(struct module *module)
{
	dwfl_end(module->session);
	if (!module->libdwfl_owns_elf)
		elf_end(module->elf);
	if (module->has_written_pages)
		image_undo_writing(&module->object->image);
	image_close(&module->copy);
	*module = (struct module){ 0 };
}

bool module_hide_section(struct module *module, const struct section *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section_in(module, section), &header))
		return false;
	header.sh_type = SHT_NOBITS;
	return gelf_update_shdr(section_in(module, section), &header);
}

bool module_lend_section(struct module *module, const struct section *section, struct span bytes)
{
	Elf_Scn *handle = section_in(module, section);
	GElf_Shdr header;

	if (!gelf_getshdr(handle, &header))
		return false;
	header.sh_type = SHT_PROGBITS;
	header.sh_flags &= ~(GElf_Xword)(SHF_COMPRESSED | SHF_GROUP);
	if (!gelf_update_shdr(handle, &header))
		return false;

	/* Some releases of libdw read the one, and some the other. libelf frees neither through these fields.
	 */
	Elf_Data *views[] = { elf_getdata(handle, NULL), elf_rawdata(handle, NULL) };

	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		if (!views[i])
			return false;
		views[i]->d_buf = (void *)bytes.data;
		views[i]->d_size = bytes.size;
	}
	return true;
}

bool module_load_dwarf(struct module *module)
{
	Dwarf_Addr bias;

	module->dwarf = dwfl_module_getdwarf(module->handle, &bias);
	return module->dwarf;
}

bool module_section(const struct module *module, const struct section *section, struct span *out)
{
	Elf_Scn *handle = elf_getscn(dwarf_getelf(module->dwarf), section - module->object->sections);
	const Elf_Data *data =
		section->type == SHT_RELA ? elf_getdata(handle, NULL) : elf_rawdata(handle, NULL);

	if (data)
		*out = (struct span){ data->d_buf, data->d_size };
	return data;
}
