#include "elf/format.h"

#define MAGIC(text) text, sizeof(text) - 1

/* The first match counts. */
static const struct signature {
	const char *magic;
	size_t size;
	enum format format;
	size_t offset;
} signatures[] = {
	{ MAGIC("\177ELF"), FORMAT_ELF },
	{ MAGIC("!<arch>\n"), FORMAT_ARCHIVE },
	{ MAGIC("!<thin>\n"), FORMAT_THIN_ARCHIVE },
	{ MAGIC("\x1f\x8b\x08"), FORMAT_GZIP },
	{ MAGIC("\3757zXZ\0"), FORMAT_XZ },
	{ MAGIC("\x28\xb5\x2f\xfd"), FORMAT_ZSTD },
	{ MAGIC("\x50\x2a\x4d\x18"), FORMAT_ZSTD }, /* a skippable frame, as pzstd writes */
	{ MAGIC("\xfe\xed\xfa\xce"), FORMAT_MACH_O },
	{ MAGIC("\xfe\xed\xfa\xcf"), FORMAT_MACH_O },
	{ MAGIC("\xce\xfa\xed\xfe"), FORMAT_MACH_O },
	{ MAGIC("\xcf\xfa\xed\xfe"), FORMAT_MACH_O },
	{ MAGIC("\xca\xfe\xba\xbf"), FORMAT_MACH_O },
	{ MAGIC("\0asm"), FORMAT_WASM },
	{ MAGIC("BC\xc0\xde"), FORMAT_BITCODE },
	{ MAGIC("\xde\xc0\x17\x0b"), FORMAT_BITCODE },
	{ MAGIC("HdrS"), FORMAT_LINUX_BOOT_IMAGE, 0x202 },
	{ MAGIC("\0\0\xff\xff"), FORMAT_COFF }, /* /bigobj, and import libraries */
};

static bool has_magic(struct span bytes, uint64_t offset, const char *magic, size_t size)
{
	return offset <= bytes.size && size <= bytes.size - offset &&
	       !memcmp(bytes.data + offset, magic, size);
}

static uint64_t number_at(struct span bytes, uint64_t offset, unsigned size, bool big_endian)
{
	struct cursor cursor = cursor_at(bytes, offset, big_endian);

	return cursor_unsigned(&cursor, size);
}

/* Java classes share the magic, but follow it with a version of 45 or more. */
static bool is_fat_mach_o(struct span bytes)
{
	return has_magic(bytes, 0, MAGIC("\xca\xfe\xba\xbe")) && number_at(bytes, 4, 4, true) < 45;
}

static bool is_pe(struct span bytes)
{
	return has_magic(bytes, 0, MAGIC("MZ")) &&
	       has_magic(bytes, number_at(bytes, 0x3c, 4, false), MAGIC("PE\0\0"));
}

/* COFF has no magic: an object starts with its machine, and has no optional header. */
static bool is_coff(struct span bytes)
{
	enum {
		I386 = 0x14c,
		ARMNT = 0x1c4,
		AMD64 = 0x8664,
		ARM64 = 0xaa64
	};
	uint64_t machine = number_at(bytes, 0, 2, false);

	return (machine == I386 || machine == ARMNT || machine == AMD64 || machine == ARM64) &&
	       has_magic(bytes, 16, MAGIC("\0\0"));
}

enum format format_of(struct span bytes)
{
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		if (has_magic(bytes, signatures[i].offset, signatures[i].magic, signatures[i].size))
			return signatures[i].format;
	if (is_fat_mach_o(bytes))
		return FORMAT_MACH_O;
	if (is_pe(bytes))
		return FORMAT_PE;
	return is_coff(bytes) ? FORMAT_COFF : FORMAT_UNKNOWN;
}

static struct dwarves_error *refuse_other_system(const char *kind)
{
	return error_with_code(DWARVES_ERROR_UNSUPPORTED,
			       "is a %s file, and only ELF is read: compile for an ELF target", kind);
}

struct dwarves_error *format_refuse(enum format format)
{
	switch (format) {
	case FORMAT_MACH_O:
		return refuse_other_system("Mach-O");
	case FORMAT_PE:
		return refuse_other_system("Windows PE");
	case FORMAT_COFF:
		return refuse_other_system("Windows COFF");
	case FORMAT_WASM:
		return refuse_other_system("WebAssembly (wasm)");
	case FORMAT_BITCODE:
		return error_with_code(DWARVES_ERROR_UNSUPPORTED,
				       "is LLVM bitcode, not ELF: link it first, or compile without -flto");
	case FORMAT_LINUX_BOOT_IMAGE:
		return error_new("is a Linux boot image, not ELF: use the kernel's vmlinux");
	case FORMAT_ARCHIVE:
	case FORMAT_THIN_ARCHIVE:
		return error_with_code(DWARVES_ERROR_UNSUPPORTED,
				       "holds an archive, not an ELF file: unpack it first");
	default:
		return error_new("not an ELF file");
	}
}
