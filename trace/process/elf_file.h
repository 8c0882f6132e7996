/* Small questions to libelf. */
#pragma once

#include <gelf.h>

#include "perf/record.h"

/* A profile may name a device or a named pipe, which opening would disturb or wait for. */
bool is_regular_file(const char *path);

bool is_file_of_inode(const char *path, uint64_t inode);

/* *@out is NULL unless @path is an ELF file, which may be compressed. It holds no descriptor. */
struct dwarves_error *elf_open_path(const char *path, Elf **out);

unsigned elf_machine(Elf *elf);
struct build_id elf_build_id(Elf *elf);

/* Never NULL. */
const char *elf_section_name(Elf *elf, const GElf_Shdr *header);

/* The first such section, with its header; or NULL. */
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *elf_section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header);

/* A separate debug file has no code. */
bool elf_has_code(Elf *elf);
bool elf_has_dwarf(Elf *elf);
