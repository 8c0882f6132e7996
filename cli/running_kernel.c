#include "running_kernel.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/notes.h"
#include "command.h"
#include "dwarves_file.h"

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

static bool has_build_id(const char *path, struct span wanted)
{
	struct stat status;

	/* A named pipe would be waited for. */
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return false;

	struct dwarves_file *file = NULL;
	struct dwarves_error *error = dwarves_file_open(path, NULL, &file);

	if (error) {
		require_memory(dwarves_error_code(error) != DWARVES_ERROR_NO_MEMORY);
		dwarves_error_free(error);
		return false;
	}

	const struct dwarves_file_info *info = dwarves_file_info(file);
	bool matches =
		info->build_id_size == wanted.size && memcmp(info->build_id, wanted.data, wanted.size) == 0;

	dwarves_file_close(file);
	return matches;
}

char *running_kernel_vmlinux(void)
{
	uint8_t notes[4096];
	FILE *stream = fopen("/sys/kernel/notes", "rbe");
	struct utsname system;

	if (!stream)
		return NULL;

	struct span id = notes_find_build_id((struct span){ notes, fread(notes, 1, sizeof(notes), stream) },
					     __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);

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
