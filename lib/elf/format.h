/* Telling kinds of file apart by their first bytes. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

enum format {
	FORMAT_UNKNOWN,
	FORMAT_ELF,
	FORMAT_ARCHIVE,
	FORMAT_THIN_ARCHIVE,
	FORMAT_GZIP,
	FORMAT_XZ,
	FORMAT_ZSTD,
	FORMAT_ZLIB, /* only in sections, and never detected */
	/* Object files that we do not read: */
	FORMAT_MACH_O,
	FORMAT_PE,
	FORMAT_COFF,
	FORMAT_WASM,
	FORMAT_BITCODE,
	FORMAT_LINUX_BOOT_IMAGE,
};

enum format format_of(struct span bytes);

static inline bool format_is_archive(enum format format)
{
	return format == FORMAT_ARCHIVE || format == FORMAT_THIN_ARCHIVE;
}

static inline bool format_is_compressed(enum format format)
{
	return format >= FORMAT_GZIP && format <= FORMAT_ZLIB;
}

static inline bool format_is_foreign_object(enum format format)
{
	return format >= FORMAT_MACH_O;
}

/* The error for finding @format where an ELF object should be. */
struct dwarves_error *format_refuse(enum format format);
