#include "elf/object.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "arch/arch.h"
#include "base/pages.h"
#include "elf/inflate.h"

enum {
	COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older <elf.h> lacks */
	/* Low and dense, because AVR and MSP430 have 16-bit addresses. */
	FIRST_INVENTED_ADDRESS = 0x100,
};

const char *string_in_table(struct span table, uint64_t offset)
{
	struct cursor cursor = cursor_at(table, offset, false);
	const char *string = cursor_string(&cursor);

	return cursor.overrun ? NULL : string;
}

static struct dwarves_error *refuse_header(void)
{
	return error_new("the ELF header is damaged or truncated");
}

static struct dwarves_error *read_compression_header(const struct object *object, struct packed_section *out)
{
	struct cursor cursor = cursor_at(out->bytes, 0, object->target.big_endian);
	unsigned word = object->target.is_64 ? 8 : 4;
	uint32_t type = cursor_unsigned(&cursor, 4);

	cursor_skip(&cursor, word - 4);
	out->size = cursor_unsigned(&cursor, word);
	if (!cursor_skip(&cursor, word))
		return error_new("the compression header is truncated");
	if (type != ELFCOMPRESS_ZLIB && type != COMPRESSION_ZSTD)
		return error_with_code(DWARVES_ERROR_UNSUPPORTED, "compression type %" PRIu32 " is not known",
				       type);
	out->format = type == ELFCOMPRESS_ZLIB ? FORMAT_ZLIB : FORMAT_ZSTD;
	out->bytes = (struct span){ cursor.at, cursor_left(&cursor) };
	return NULL;
}

/* The older GNU form: "ZLIB" and a big-endian size. A section that would not shrink is left without. */
static void read_gnu_compression_header(struct packed_section *out)
{
	enum {
		HEADER_SIZE = 12
	};

	if (out->bytes.size < HEADER_SIZE || memcmp(out->bytes.data, "ZLIB", 4) != 0)
		return;
	out->format = FORMAT_ZLIB;
	out->size = load_unsigned(out->bytes.data + 4, 8, true);
	out->bytes = (struct span){ out->bytes.data + HEADER_SIZE, out->bytes.size - HEADER_SIZE };
}

static struct dwarves_error *locate(const struct object *object, const struct section *section,
				    struct packed_section *out)
{
	struct span file = object->image.bytes;
	struct dwarves_error *error = NULL;

	*out = (struct packed_section){ 0 };
	if (section->type == SHT_NOBITS || !section->size)
		return NULL;
	if (section->offset > file.size || section->size > file.size - section->offset)
		return error_new("lies past the end of the file, which is truncated or damaged");
	out->bytes = (struct span){ file.data + section->offset, section->size };
	out->size = section->size;
	if (section->flags & SHF_COMPRESSED)
		error = read_compression_header(object, out);
	else if (strstr(section->name, ".zdebug_"))
		read_gnu_compression_header(out);
	return !error && out->size > object->size_limit ? inflate_refuse_size() : error;
}

static struct dwarves_error *blame_section(struct dwarves_error *error, const struct object *object,
					   const struct section *section)
{
	if (!*section->name)
		return error_prefix(error, "section %td", section - object->sections);
	return error_prefix(error, "section %s", section->name);
}

struct dwarves_error *object_locate_section(const struct object *object, const struct section *section,
					    struct packed_section *out)
{
	return blame_section(locate(object, section, out), object, section);
}

static struct dwarves_error *unpack(const struct object *object, const struct packed_section *packed,
				    struct image *out)
{
	uint8_t *copy = pages_alloc(packed->size);
	struct dwarves_error *error = NULL;

	if (!copy)
		return error_no_memory();
	if (packed->format)
		error = inflate_exactly(packed->format, packed->bytes, copy, packed->size);
	else
		memcpy(copy, packed->bytes.data, packed->size);
	image_release(&object->image, packed->bytes);
	if (error)
		free(copy);
	else
		*out = (struct image){ { copy, packed->size }, .heap = copy };
	return error;
}

struct dwarves_error *object_read_section(const struct object *object, const struct section *section,
					  bool writable, struct image *out)
{
	struct packed_section packed;
	struct dwarves_error *error = object_locate_section(object, section, &packed);

	*out = (struct image){ 0 };
	if (error || !packed.size)
		return error;
	if (packed.format || writable)
		return blame_section(unpack(object, &packed, out), object, section);
	out->bytes = packed.bytes;
	return NULL;
}

/* A gap follows each section, so that the address of its end is in no other. */
static void invent_addresses(struct object *object)
{
	uint64_t next = FIRST_INVENTED_ADDRESS;

	for (size_t i = 0; i < object->section_count; i++) {
		struct section *section = &object->sections[i];

		section->address = section->flags & SHF_ALLOC ? next : 0;
		if (section->flags & SHF_ALLOC)
			next = round_up(next + section->size + 1, 8);
	}
	object->end_address = next;
}

static struct dwarves_error *name_sections(struct object *object)
{
	struct packed_section names;
	size_t index;

	if (elf_getshdrstrndx(object->elf, &index) || index >= object->section_count)
		return refuse_header();

	struct dwarves_error *error = object_locate_section(object, &object->sections[index], &names);

	for (size_t i = 1; !error && i < object->section_count; i++) {
		GElf_Shdr header;
		const char *name = NULL;

		if (!names.format && gelf_getshdr(elf_getscn(object->elf, i), &header))
			name = string_in_table(names.bytes, header.sh_name);
		if (!name)
			return error_new("the table of section names is damaged");
		object->sections[i].name = name;
	}
	return error;
}

static struct dwarves_error *read_section_headers(struct object *object, size_t count)
{
	object->sections = calloc(count, sizeof(*object->sections));
	if (!object->sections)
		return error_no_memory();
	object->section_count = count;
	object->sections[0].name = "";
	for (size_t i = 1; i < count; i++) {
		GElf_Shdr header;

		if (!gelf_getshdr(elf_getscn(object->elf, i), &header))
			return error_new("the section headers are damaged: %s", elf_errmsg(-1));
		object->sections[i] = (struct section){ .name = "",
							.type = header.sh_type,
							.link = header.sh_link,
							.info = header.sh_info,
							.flags = header.sh_flags,
							.offset = header.sh_offset,
							.size = header.sh_size,
							.address = header.sh_addr };
	}
	if (object->is_relocatable)
		invent_addresses(object);
	return name_sections(object);
}

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

static void read_abi_options(struct object *object)
{
	const struct arch *arch = arch_of(object->target.machine);
	const struct section *section =
		arch->attributes_section ? object_section_named(object, arch->attributes_section) : NULL;
	struct abi_marks marks = { .elf_flags = object->target.flags,
				   .big_endian = object->target.big_endian };
	struct cursor cursor = cursor_at(object->image.bytes, section ? section->offset : 0, false);

	if (section && section->size <= cursor_left(&cursor))
		marks.attributes = (struct span){ cursor.at, section->size };
	object->target.abi_options = arch->options_of_file ? arch->options_of_file(&marks) : 0;
}

static struct dwarves_error *read_headers(struct object *object)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	GElf_Ehdr header;
	size_t count;

	pthread_once(&once, start_libelf);
	errno = 0;
	object->elf = elf_memory((char *)object->image.bytes.data, object->image.bytes.size);
	if (!object->elf && errno == ENOMEM)
		return error_no_memory();
	if (!object->elf || !gelf_getehdr(object->elf, &header) || elf_getshdrnum(object->elf, &count))
		return refuse_header();
	object->target =
		(struct elf_target){ header.e_machine, header.e_flags, header.e_ident[EI_CLASS] == ELFCLASS64,
				     header.e_ident[EI_DATA] == ELFDATA2MSB };
	object->is_relocatable = header.e_type == ET_REL;
	if (header.e_type == ET_CORE)
		return error_new("is a core dump: name the program that it came from");
	/* An object taken for a linked file would go unrelocated, and give wrong names. */
	if (!object->is_relocatable && !header.e_phnum && header.e_type != ET_EXEC && header.e_type != ET_DYN)
		return refuse_header();
	/* libelf reports no sections when their headers are cut off. */
	if (!count && header.e_shoff)
		return error_new("the file is truncated or damaged: its section headers lie past its end");

	struct dwarves_error *error = count ? read_section_headers(object, count) : NULL;

	if (!error)
		read_abi_options(object);
	return error;
}

static void read_build_id(struct object *object)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(object->elf, &bytes);

	if (size > 0)
		object->build_id = (struct span){ bytes, size };
}

/* Some failed allocations of libelf show only as a section or a note that is missing, and in errno. */
static struct dwarves_error *read_elf(struct object *object)
{
	errno = 0;

	struct dwarves_error *error = read_headers(object);

	if (!error)
		read_build_id(object);
	if (errno != ENOMEM)
		return error;
	error_free(error);
	return error_no_memory();
}

struct dwarves_error *object_open(struct image *image, struct object *object)
{
	*object = (struct object){ .size_limit = inflate_limit(image->bytes.size) };
	if (format_is_compressed(format_of(image->bytes))) {
		struct dwarves_error *error = inflate_file(image->bytes, &object->image);

		image_close(image);
		if (error)
			return error;
	} else {
		object->image = *image;
		*image = (struct image){ 0 };
	}

	enum format format = format_of(object->image.bytes);

	return format == FORMAT_ELF ? read_elf(object) : format_refuse(format);
}

struct dwarves_error *object_open_source(const struct source *source, struct object *object)
{
	struct image image = { { source->bytes, source->size } };
	struct dwarves_error *error = NULL;

	if (source->descriptor)
		error = image_map_descriptor(*source->descriptor, &image);
	else if (!source->bytes)
		error = image_map(source->path, source->offset, source->size, &image);
	*object = (struct object){ 0 };
	return error ? error : object_open(&image, object);
}

void object_close(struct object *object)
{
	elf_end(object->elf);
	image_close(&object->image);
	free(object->sections);
	*object = (struct object){ 0 };
}

const struct section *object_section_named(const struct object *object, const char *name)
{
	for (size_t i = 1; i < object->section_count; i++)
		if (object->sections[i].type != SHT_NOBITS && !strcmp(object->sections[i].name, name))
			return &object->sections[i];
	return NULL;
}

const struct section *object_section_of_type(const struct object *object, uint32_t type)
{
	for (size_t i = 1; i < object->section_count; i++)
		if (object->sections[i].type == type)
			return &object->sections[i];
	return NULL;
}
