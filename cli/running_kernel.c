#include "running_kernel.h"

#include <elf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/cursor.h"
#include "command.h"

/* A place is these two around the kernel's release, or the first alone. */
static const char *const places[][2] = {
	{ "vmlinux" },
	{ "/boot/vmlinux" },
	{ "/boot/vmlinux-", "" },
	{ "/usr/lib/debug/boot/vmlinux-", "" },
	{ "/usr/lib/debug/boot/vmlinux-", ".debug" },
	{ "/lib/modules/", "/build/vmlinux" },
	{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
};

const char *running_kernel_btf(void)
{
	const char *path = getenv("PAHOLE_VMLINUX_BTF_FILENAME");

	return path && *path ? path : "/sys/kernel/btf/vmlinux";
}

static struct span find_build_id(struct span notes)
{
	struct cursor cursor = cursor_at(notes, 0, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);

	while (cursor_left(&cursor)) {
		uint64_t name_size = cursor_unsigned(&cursor, 4), size = cursor_unsigned(&cursor, 4);
		uint64_t type = cursor_unsigned(&cursor, 4);
		const uint8_t *name = cursor.at;

		cursor_skip(&cursor, round_up(name_size, 4));

		struct span content = { cursor.at, size };

		if (cursor_skip(&cursor, round_up(size, 4)) && !cursor.overrun && type == NT_GNU_BUILD_ID &&
		    name_size == sizeof("GNU") && memcmp(name, "GNU", sizeof("GNU")) == 0)
			return content;
	}
	return (struct span){ 0 };
}

static bool has_build_id(const char *path, struct span wanted)
{
	int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (descriptor < 0)
		return false;
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
	const void *id = NULL;
	bool matches = elf && dwelf_elf_gnu_build_id(elf, &id) == (ssize_t)wanted.size &&
		       memcmp(id, wanted.data, wanted.size) == 0;

	elf_end(elf);
	close(descriptor);
	return matches;
}

char *running_kernel_vmlinux(void)
{
	uint8_t notes[4096];
	FILE *stream = fopen("/sys/kernel/notes", "rbe");
	struct utsname system;

	if (!stream)
		return NULL;

	struct span id = find_build_id((struct span){ notes, fread(notes, 1, sizeof(notes), stream) });

	fclose(stream);
	if (!id.size || uname(&system) != 0)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		char *path;

		require_memory(asprintf(&path, "%s%s%s", places[i][0], places[i][1] ? system.release : "",
					places[i][1] ?: "") >= 0);
		if (has_build_id(path, id))
			return path;
		free(path);
	}
	return NULL;
}
