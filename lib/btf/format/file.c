#include "btf/format/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "elf/dwarf_sections.h"

#define NO_BTF "no BTF: add it with pahole -J, or read the DWARF with -F dwarf"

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

static struct dwarves_error *parse_object(struct image *image, struct btf_file *file)
{
	struct object object;
	struct dwarves_error *error = object_open(image, &object);

	if (error && bytes_are_btf(object.image.bytes)) {
		error_free(error);
		error = blob_parse(&file->blob, object.image.bytes);
	} else if (error && object.image.bytes.size && !format_of(object.image.bytes)) {
		error_free(error);
		error = error_new("is neither BTF nor an ELF file");
	} else if (!error) {
		file->target = object.target;
		error = object_section_named(&object, ".BTF")
				? btf_section_parse(&object, ".BTF", &file->blob)
				: error_new(NO_BTF);
		if (!error)
			error = btf_section_parse(&object, ".BTF.base", &file->distilled);
	}
	object_close(&object);
	return error;
}

struct dwarves_error *btf_file_open(const char *path, struct btf_file *file)
{
	struct image image = { 0 };
	struct stat status;
	bool is_raw = stat(path, &status) == 0 && S_ISREG(status.st_mode) && is_raw_btf(path);
	struct dwarves_error *error = is_raw ? read_whole(path, &image) : image_map_or_read(path, &image);

	if (!error)
		error = parse_object(&image, file);
	image_close(&image);
	if (!error && !blob_is_split(&file->blob))
		error = blob_link(&file->blob, NULL);
	return error ? error : blob_link(&file->distilled, NULL);
}

struct dwarves_error *btf_file_open_base(const char *path, struct btf_file *file)
{
	struct dwarves_error *error = btf_file_open(path, file);

	if (!error && blob_is_split(&file->blob))
		error = error_new("is split BTF itself: name the vmlinux that it rests on");
	return error_prefix(error, "base %s", path);
}

void btf_file_close(struct btf_file *file)
{
	blob_free(&file->blob);
	blob_free(&file->distilled);
	file->target = (struct elf_target){ 0 };
}
