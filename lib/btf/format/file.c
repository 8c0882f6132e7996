#include "btf/format/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "elf/dwarf_sections.h"

static bool is_raw_btf(const char *path)
{
	uint8_t magic[2];
	int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	bool is_raw = descriptor >= 0 && read(descriptor, magic, sizeof(magic)) == sizeof(magic) &&
		      bytes_are_btf((struct span){ magic, sizeof(magic) });

	if (descriptor >= 0)
		close(descriptor);
	return is_raw;
}

/* Damaged DWARF counts, so that the damage is reported. */
static bool leads_to_dwarf(const struct source *source, const struct object *object)
{
	if (dwarf_sections_best(object))
		return true;

	struct debug_file *file = NULL;
	bool lacks_dwarf;

	error_free(debug_file_open(source, &(struct debug_open_opts){ .jobs = 1 }, &file, &lacks_dwarf));

	bool is_found = file;

	debug_file_close(file);
	return is_found;
}

bool btf_file_is_preferred(const char *path, enum dwarves_formats formats)
{
	struct source source = { .name = path, .path = path };
	struct object object;
	struct stat status;

	if (formats == DWARVES_BTF_ONLY || formats == DWARVES_DWARF_ONLY)
		return formats == DWARVES_BTF_ONLY;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return false;

	struct dwarves_error *error = object_open_source(&source, &object);
	bool is_preferred =
		error ? is_raw_btf(path)
		      : object_section_named(&object, ".BTF") &&
				(formats == DWARVES_BTF_THEN_DWARF || !leads_to_dwarf(&source, &object));

	error_free(error);
	object_close(&object);
	return is_preferred;
}

/* The files in sysfs cannot be mapped. */
static struct dwarves_error *read_whole(const char *path, struct image *image)
{
	FILE *stream = fopen(path, "rbe");
	byte_list bytes = { 0 };
	int failure = stream ? 0 : errno;

	while (!failure && !feof(stream)) {
		if (bytes.count > UINT32_MAX || !vector_reserve(&bytes, bytes.count + BUFSIZ)) {
			failure = bytes.count > UINT32_MAX ? EFBIG : ENOMEM;
			break;
		}
		bytes.count += fread(bytes.items + bytes.count, 1, bytes.capacity - bytes.count, stream);
		failure = ferror(stream) ? errno : 0;
	}
	if (stream)
		fclose(stream);
	*image = (struct image){ { bytes.items, bytes.count }, .heap = bytes.items };
	return failure ? error_from_errno(failure) : NULL;
}

struct dwarves_error *btf_section_parse(const struct object *object, const char *name, struct blob *blob)
{
	const struct section *section = object_section_named(object, name);
	struct image contents = { 0 };
	struct dwarves_error *error = section ? object_read_section(object, section, false, &contents) : NULL;

	if (section && !error)
		error = error_prefix(blob_parse(blob, contents.bytes), "section %s", name);
	image_close(&contents);
	return error;
}

/* Fill file->object, and find the bytes of the BTF in it. */
static struct dwarves_error *find_btf(const char *path, struct btf_file *file, struct span *bytes)
{
	struct object *object = &file->object;
	struct image image = { 0 };
	struct stat status;
	struct dwarves_error *error = image_map_or_read(path, &image);

	if (error && stat(path, &status) == 0 && S_ISREG(status.st_mode) && is_raw_btf(path)) {
		error_free(error);
		error = read_whole(path, &image);
	}
	if (error) {
		image_close(&image);
		return error;
	}
	error = object_open(&image, object);
	*bytes = object->image.bytes;
	if (error && bytes->size && !format_of(*bytes)) {
		error_free(error);
		return bytes_are_btf(*bytes) ? NULL : error_new("is neither BTF nor an ELF file");
	}
	if (error)
		return error;

	const struct section *section = object_section_named(object, ".BTF");

	if (!section)
		return error_with_code(DWARVES_ERROR_NO_BTF, "no BTF");
	file->target = object->target;
	error = object_read_section(object, section, false, &file->section);
	*bytes = file->section.bytes;
	return error;
}

/* @parse is blob_parse() or blob_borrow(). */
static struct dwarves_error *open_with(const char *path, struct btf_file *file,
				       struct dwarves_error *(*parse)(struct blob *, struct span))
{
	struct span bytes = { 0 };
	struct dwarves_error *error = find_btf(path, file, &bytes);

	if (error)
		return error;
	error = parse(&file->blob, bytes);
	return file->section.bytes.data ? error_prefix(error, "section .BTF") : error;
}

static void close_bytes(struct btf_file *file)
{
	image_close(&file->section);
	object_close(&file->object);
	file->object = (struct object){ 0 };
}

struct dwarves_error *btf_file_open(const char *path, struct btf_file *file)
{
	struct dwarves_error *error = open_with(path, file, blob_parse);

	if (!error && file->section.bytes.data)
		error = btf_section_parse(&file->object, ".BTF.base", &file->distilled);
	close_bytes(file);
	if (!error && !blob_is_split(&file->blob))
		error = blob_link(&file->blob, NULL);
	return error ? error : blob_link(&file->distilled, NULL);
}

static struct dwarves_error *check_base(struct dwarves_error *error, const char *path,
					const struct btf_file *file)
{
	if (!error && blob_is_split(&file->blob))
		error = error_new("is split BTF itself: name the vmlinux that it rests on");
	return error_prefix(error, "base %s", path);
}

struct dwarves_error *btf_file_open_base(const char *path, struct btf_file *file)
{
	return check_base(btf_file_open(path, file), path, file);
}

struct dwarves_error *btf_file_map_base(const char *path, struct btf_file *file)
{
	return check_base(open_with(path, file, blob_borrow), path, file);
}

void btf_file_close(struct btf_file *file)
{
	blob_free(&file->blob);
	blob_free(&file->distilled);
	close_bytes(file);
	file->target = (struct elf_target){ 0 };
}
