/* Writing a tar file, compressed by gzip, whole or not at all. Errors name the file at fault. */
#pragma once

#include "base/out.h"
#include "base/replacement.h"

struct tar {
	const char *path;
	struct replacement file;
	struct libdeflate_compressor *compressor;
	struct out pending;
};

/* It may go over another gzip file, but not over @input. */
struct dwarves_error *tar_check_path(const char *path, const char *input);

/* After a failure of any of these, the file is discarded. */
struct dwarves_error *tar_start(struct tar *tar, const char *path);

/* Store the file at @source as @name, of under 100 bytes, and its size in *@size. */
struct dwarves_error *tar_add(struct tar *tar, const char *name, const char *source, uint64_t *size);
struct dwarves_error *tar_finish(struct tar *tar);
