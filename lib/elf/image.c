#include "elf/image.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vector.h"
#include "elf/format.h"

enum {
	PIPE_CHUNK = 64 << 10,
	MOST_PIPE_GIB = 2,
};

typedef VECTOR(uint8_t) byte_vector;

static size_t page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

/* O_NONBLOCK, or a named pipe where only a regular file will do would wait for a writer. */
static int open_input(const char *path)
{
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static struct file_stamp stamp_of(const struct stat *status)
{
	return (struct file_stamp){ .device = status->st_dev,
				    .inode = status->st_ino,
				    .size = status->st_size,
				    .modified_seconds = status->st_mtim.tv_sec,
				    .modified_nanoseconds = status->st_mtim.tv_nsec };
}

static struct dwarves_error *map_range(int descriptor, uint64_t offset, uint64_t size, struct image *image)
{
	struct stat status;

	if (fstat(descriptor, &status))
		return error_from_errno(errno);
	if (S_ISDIR(status.st_mode))
		return error_new("is a directory: name the files in it");
	if (!S_ISREG(status.st_mode))
		return error_new("not a regular file");

	uint64_t file_size = status.st_size;

	if (!file_size)
		return error_new("the file is empty");
	if (offset >= file_size || size > file_size - offset)
		return error_new("the file is truncated");
	if (!size)
		size = file_size - offset;
	if (size > SIZE_MAX / 2)
		return error_from_errno(EFBIG);

	size_t lead = offset % page_size();
	uint8_t *mapping =
		mmap(NULL, lead + size, PROT_READ, MAP_PRIVATE, descriptor, (off_t)(offset - lead));

	if (mapping == MAP_FAILED)
		return error_prefix(error_from_errno(errno), "cannot map the file");
	*image = (struct image){ .bytes = { mapping + lead, size },
				 .mapping = mapping,
				 .mapping_size = lead + size,
				 .stamp = stamp_of(&status) };
	return NULL;
}

struct dwarves_error *image_map_descriptor(int descriptor, struct image *image)
{
	return map_range(descriptor, 0, 0, image);
}

struct dwarves_error *image_map(const char *path, uint64_t offset, uint64_t size, struct image *image)
{
	int descriptor = open_input(path);

	if (descriptor < 0)
		return error_from_errno(errno);

	struct dwarves_error *error = map_range(descriptor, offset, size, image);

	close(descriptor);
	return error;
}

/* Like cat, wait for the writer of a named pipe, which may come later. Until then, reading finds an end. */
static struct dwarves_error *await_writer(int descriptor)
{
	struct pollfd request = { .fd = descriptor, .events = POLLIN };

	while (poll(&request, 1, -1) < 0)
		if (errno != EINTR)
			return error_from_errno(errno);
	return fcntl(descriptor, F_SETFL, 0) ? error_from_errno(errno) : NULL;
}

static bool may_be_read(struct span start)
{
	bool is_btf = !memcmp(start.data, "\x9f\xeb", 2) || !memcmp(start.data, "\xeb\x9f", 2);

	return is_btf || format_of(start) != FORMAT_UNKNOWN;
}

/* Stops early at bytes of no known format, which are refused anyway and might never end. */
static struct dwarves_error *drain_pipe(int descriptor, byte_vector *bytes)
{
	while (bytes->count < PIPE_CHUNK || may_be_read((struct span){ bytes->items, bytes->count })) {
		if (bytes->count >> 30 >= MOST_PIPE_GIB)
			return error_with_code(DWARVES_ERROR_LIMIT,
					       "the pipe holds over %d GiB: save it to a file",
					       MOST_PIPE_GIB);
		if (!vector_reserve(bytes, bytes->count + PIPE_CHUNK))
			return error_no_memory();

		ssize_t got = read(descriptor, bytes->items + bytes->count, PIPE_CHUNK);

		if (!got)
			break;
		if (got > 0)
			bytes->count += got;
		else if (errno != EINTR)
			return error_from_errno(errno);
	}
	return bytes->count ? NULL : error_new("the pipe is empty");
}

static struct dwarves_error *read_pipe(int descriptor, struct image *image)
{
	byte_vector bytes = { 0 };
	struct dwarves_error *error = await_writer(descriptor) ?: drain_pipe(descriptor, &bytes);

	if (error)
		vector_free(&bytes);
	else
		*image = (struct image){ { bytes.items, bytes.count }, .heap = bytes.items };
	return error;
}

struct dwarves_error *image_map_or_read(const char *path, struct image *image)
{
	struct stat status;
	int descriptor = open_input(path);

	if (descriptor < 0)
		return error_from_errno(errno);

	bool is_pipe = !fstat(descriptor, &status) && S_ISFIFO(status.st_mode);
	struct dwarves_error *error =
		is_pipe ? read_pipe(descriptor, image) : image_map_descriptor(descriptor, image);

	close(descriptor);
	return error;
}

struct dwarves_error *image_check_unchanged(const struct image *image, const char *path)
{
	struct stat status;

	if (!image->stamp.size || stat(path, &status))
		return NULL;

	struct file_stamp now = stamp_of(&status);

	if (now.device != image->stamp.device || now.inode != image->stamp.inode ||
	    !memcmp(&now, &image->stamp, sizeof(now)))
		return NULL;
	return error_new("the file changed while it was read: try again once nothing is writing to it");
}

void image_release(const struct image *image, struct span bytes)
{
	uintptr_t offset = (uintptr_t)bytes.data - (uintptr_t)image->mapping;

	if (offset >= image->mapping_size || bytes.size > image->mapping_size - offset)
		return;

	size_t page = page_size();
	size_t start = round_up(offset, page), end = (offset + bytes.size) & -page;

	if (start < end)
		madvise((char *)image->mapping + start, end - start, MADV_DONTNEED);
}

/* The pages of the mapping that hold any of @bytes. */
static struct span pages_around(const struct image *image, struct span bytes)
{
	size_t offset = bytes.data - (const uint8_t *)image->mapping, lead = offset % page_size();

	return (struct span){ bytes.data - lead, bytes.size + lead };
}

bool image_allow_writing(const struct image *image, struct span bytes)
{
	struct span pages = pages_around(image, bytes);

	return mprotect((void *)pages.data, pages.size, PROT_READ | PROT_WRITE) == 0;
}

void image_expect_writing(const struct image *image, struct span bytes)
{
	enum {
		POPULATE_WRITE = 23 /* MADV_POPULATE_WRITE of Linux 5.14, which older headers lack */
	};

	if (!image->mapping || !bytes.size)
		return;

	struct span pages = pages_around(image, bytes);

	madvise((void *)pages.data, pages.size, POPULATE_WRITE);
}

void image_undo_writing(const struct image *image)
{
	madvise(image->mapping, image->mapping_size, MADV_DONTNEED);
}

/*
 * AddressSanitizer does not watch mappings, and the next file tends to get the same addresses. So under it
 * they stay reserved, and a pointer into a closed file faults every time.
 */
static void unmap(void *mapping, size_t size)
{
#ifdef __SANITIZE_ADDRESS__
	const int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

	if (mmap(mapping, size, PROT_NONE, flags, -1, 0) != MAP_FAILED)
		return;
#endif
	munmap(mapping, size);
}

void image_close(struct image *image)
{
	if (image->mapping)
		unmap(image->mapping, image->mapping_size);
	free(image->heap);
	*image = (struct image){ 0 };
}
