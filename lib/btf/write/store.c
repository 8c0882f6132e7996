/*
 * No section moves or changes its number. What is new goes at the end of the file: the BTF, the names of the
 * sections and their headers. Where the old ones were at the end too, they make room.
 */
#include "btf/write/store.h"

#include <errno.h>
#include <stddef.h>

#include "base/replacement.h"
#include "btf/format/blob.h"

enum {
	ALIGNMENT = 8
};

struct rewrite {
	const struct object *object;
	const struct stat *as_read;
	GElf_Ehdr header;
	size_t names_index;
	bool *is_rewritten; /* by section */
	byte_list names, headers;
	struct replacement file;
	uint64_t size; /* written so far */
};

/* Set a field of the struct @type, Ehdr or Shdr, that lies at @bytes in the object's class and byte order. */
#define SET_FIELD(object, bytes, type, field, value)                                                         \
	store_unsigned((bytes) + ((object)->target.is_64 ? offsetof(Elf64_##type, field)                     \
							 : offsetof(Elf32_##type, field)),                   \
		       (object)->target.is_64 ? sizeof((Elf64_##type){ 0 }.field)                            \
					      : sizeof((Elf32_##type){ 0 }.field),                           \
		       (object)->target.big_endian, value)

struct dwarves_error *store_check_object(const struct object *object)
{
	if (!object->image.mapping)
		return error_with_code(DWARVES_ERROR_BTF_NOT_IN_PLACE,
				       "is compressed: unpack it, or write the BTF to another file");
	if (object_section_named(object, ".BTF.ext") || object_section_named(object, ".rel.BTF") ||
	    object_section_named(object, ".rela.BTF"))
		return error_with_code(DWARVES_ERROR_BTF_NOT_IN_PLACE,
				       "has BTF from its compiler, on which other sections depend: "
				       "write the BTF to another file");
	return NULL;
}

static size_t header_size(const struct object *object)
{
	return object->target.is_64 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

static uint8_t *section_header(const struct rewrite *rewrite, size_t index)
{
	return rewrite->headers.items + index * header_size(rewrite->object);
}

static struct dwarves_error *copy_tables(struct rewrite *rewrite)
{
	const struct object *object = rewrite->object;
	size_t table_size = object->section_count * header_size(object);
	struct packed_section names;

	if (!gelf_getehdr(object->elf, &rewrite->header) ||
	    elf_getshdrstrndx(object->elf, &rewrite->names_index) || !rewrite->names_index ||
	    rewrite->header.e_shentsize != header_size(object))
		return error_new("the ELF header is damaged");

	struct cursor table = cursor_at(object->image.bytes, rewrite->header.e_shoff, false);
	struct dwarves_error *error =
		object_locate_section(object, &object->sections[rewrite->names_index], &names);

	if (error || cursor_left(&table) < table_size)
		return error ?: error_new("the section headers are damaged");
	rewrite->is_rewritten = calloc(object->section_count + 2, sizeof(bool));
	if (!rewrite->is_rewritten || !bytes_add(&rewrite->headers, table.at, table_size) ||
	    !bytes_add(&rewrite->names, names.bytes.data, names.bytes.size))
		return error_no_memory();
	rewrite->is_rewritten[rewrite->names_index] = true;
	return NULL;
}

static bool name_section(struct rewrite *rewrite, size_t index, const char *name)
{
	SET_FIELD(rewrite->object, section_header(rewrite, index), Shdr, sh_name, rewrite->names.count);
	return bytes_add(&rewrite->names, name, strlen(name) + 1);
}

/* The index of the section @name, which is added if need be. 0 when memory runs out. */
static size_t claim_section(struct rewrite *rewrite, const char *name)
{
	static const uint8_t blank[sizeof(Elf64_Shdr)];
	const struct object *object = rewrite->object;
	size_t index = 1;

	while (index < object->section_count && strcmp(object->sections[index].name, name) != 0)
		index++;
	/* A linked kernel refers to the BTF in its image by address and by number, so that stays. */
	if (index < object->section_count && (object->sections[index].flags & SHF_ALLOC) &&
	    object->sections[index].size) {
		if (!name_section(rewrite, index, ".BTF.loaded"))
			return 0;
		index = object->section_count;
	}
	if (index == object->section_count) {
		index = rewrite->headers.count / header_size(object);
		if (!bytes_add(&rewrite->headers, blank, header_size(object)) ||
		    !name_section(rewrite, index, name))
			return 0;
	}

	uint8_t *header = section_header(rewrite, index);

	memset(header + sizeof(uint32_t), 0, header_size(object) - sizeof(uint32_t)); /* all but the name */
	SET_FIELD(object, header, Shdr, sh_type, SHT_PROGBITS);
	SET_FIELD(object, header, Shdr, sh_addralign, 4);
	rewrite->is_rewritten[index] = true;
	return index;
}

/* How much of the old file stays. Bytes after all that the headers describe are someone's, and are kept. */
static uint64_t kept_size(const struct rewrite *rewrite)
{
	const struct object *object = rewrite->object;
	uint64_t described = rewrite->header.e_shoff + object->section_count * header_size(object);
	uint64_t needed = rewrite->header.e_ehsize;
	size_t segment_count = 0;
	GElf_Phdr segment;

	elf_getphdrnum(object->elf, &segment_count);
	needed = max_u64(needed, rewrite->header.e_phoff + segment_count * rewrite->header.e_phentsize);
	for (int i = 0; (size_t)i < segment_count && gelf_getphdr(object->elf, i, &segment); i++)
		needed = max_u64(needed, segment.p_offset + segment.p_filesz);
	for (size_t i = 1; i < object->section_count; i++) {
		const struct section *section = &object->sections[i];
		uint64_t end = section->type == SHT_NOBITS ? 0 : section->offset + section->size;

		described = max_u64(described, end);
		needed = max_u64(needed, rewrite->is_rewritten[i] ? 0 : end);
	}
	return described < object->image.bytes.size ? object->image.bytes.size
						    : min_u64(needed, object->image.bytes.size);
}

/* Returns the offset of @bytes. */
static uint64_t append(struct rewrite *rewrite, struct span bytes)
{
	static const uint8_t padding[ALIGNMENT];
	uint64_t offset = round_up(rewrite->size, ALIGNMENT);

	replacement_write(&rewrite->file, (struct span){ padding, offset - rewrite->size });
	replacement_write(&rewrite->file, bytes);
	rewrite->size = offset + bytes.size;
	return offset;
}

static void append_section(struct rewrite *rewrite, size_t index, struct span bytes)
{
	uint64_t offset = append(rewrite, bytes);

	SET_FIELD(rewrite->object, section_header(rewrite, index), Shdr, sh_offset, offset);
	SET_FIELD(rewrite->object, section_header(rewrite, index), Shdr, sh_size, bytes.size);
}

static void append_headers(struct rewrite *rewrite)
{
	const struct object *object = rewrite->object;
	size_t count = rewrite->headers.count / header_size(object);
	size_t size = object->target.is_64 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	uint8_t header[sizeof(Elf64_Ehdr)];

	memcpy(header, object->image.bytes.data, size);
	/* A count that is too large for the ELF header goes in the first section's. */
	SET_FIELD(object, header, Ehdr, e_shnum, count < SHN_LORESERVE ? count : 0);
	SET_FIELD(object, section_header(rewrite, 0), Shdr, sh_size, count < SHN_LORESERVE ? 0 : count);

	uint64_t offset = append(rewrite, (struct span){ rewrite->headers.items, rewrite->headers.count });

	SET_FIELD(object, header, Ehdr, e_shoff, offset);
	replacement_patch(&rewrite->file, (struct span){ header, size }, 0);
	if (!object->target.is_64 && rewrite->size > UINT32_MAX)
		rewrite->file.failure = EFBIG;
}

static struct dwarves_error *write_file(struct rewrite *rewrite, const char *path, struct span btf,
					struct span outline)
{
	const struct object *object = rewrite->object;
	bool touches_outline = outline.size || object_section_named(object, ".BTF.base");
	size_t btf_index = claim_section(rewrite, ".BTF");
	size_t outline_index = touches_outline ? claim_section(rewrite, ".BTF.base") : 0;

	if (!btf_index || (touches_outline && !outline_index))
		return error_no_memory();
	rewrite->size = kept_size(rewrite);
	replacement_start_rewrite(&rewrite->file, path, rewrite->as_read);
	replacement_keep(&rewrite->file, (struct span){ object->image.bytes.data, rewrite->size });
	append_section(rewrite, btf_index, btf);
	if (outline.size)
		append_section(rewrite, outline_index, outline);
	else if (touches_outline) /* An old outline would be taken for the base of the new BTF. */
		memset(section_header(rewrite, outline_index), 0, header_size(object));
	append_section(rewrite, rewrite->names_index,
		       (struct span){ rewrite->names.items, rewrite->names.count });
	append_headers(rewrite);
	return replacement_finish(&rewrite->file);
}

struct dwarves_error *store_sections(const char *path, const struct stat *as_read,
				     const struct object *object, struct span btf, struct span outline)
{
	struct rewrite rewrite = { .object = object, .as_read = as_read };
	struct dwarves_error *error = copy_tables(&rewrite) ?: write_file(&rewrite, path, btf, outline);

	free(rewrite.is_rewritten);
	vector_free(&rewrite.names);
	vector_free(&rewrite.headers);
	return error;
}
