#include "process/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_regular_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool is_file_of_inode(const char *path, uint64_t inode)
{
	struct stat status;

	return stat(path, &status) == 0 && status.st_ino == inode;
}

struct dwarves_error *elf_open_path(const char *path, Elf **out)
{
	int descriptor = is_regular_file(path) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;

	*out = NULL;
	if (descriptor < 0)
		return NULL;
	elf_version(EV_CURRENT);
	errno = 0;

	Elf *elf = dwelf_elf_begin(descriptor);
	GElf_Shdr header;

	/* libelf reads the table of sections on first use. After this, it needs neither file nor memory for
	 * it. */
	if (elf && elf_kind(elf) == ELF_K_ELF) {
		elf_cntl(elf, ELF_C_FDREAD); /* fails for one that was inflated, which has no descriptor */
		elf_section_named(elf, "", &header);
		*out = errno == ENOMEM ? NULL : elf;
	}

	bool lacks_memory = errno == ENOMEM;

	if (!*out)
		elf_end(elf);
	close(descriptor);
	return lacks_memory ? error_no_memory() : NULL;
}

unsigned elf_machine(Elf *elf)
{
	GElf_Ehdr header;

	return gelf_getehdr(elf, &header) ? header.e_machine : EM_NONE;
}

struct build_id elf_build_id(Elf *elf)
{
	struct build_id id = { 0 };
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	if (size > 0) {
		id.size = min_u64(size, sizeof(id.bytes));
		memcpy(id.bytes, bytes, id.size);
	}
	return id;
}

const char *elf_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;

	return (elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL) ?: "";
}

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && strcmp(elf_section_name(elf, header), name) == 0)
			return section;
	return NULL;
}

Elf_Scn *elf_section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

bool elf_has_code(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
		    header.sh_type != SHT_NOBITS)
			return true;
	return !elf_nextscn(elf, NULL);
}

bool elf_has_dwarf(Elf *elf)
{
	GElf_Shdr header;

	return (elf_section_named(elf, ".debug_info", &header) ||
		elf_section_named(elf, ".zdebug_info", &header)) &&
	       header.sh_type != SHT_NOBITS;
}
