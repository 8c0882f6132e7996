/* Loading libclang, and reading compile_commands.json with it. */
#include "patch/clang/libclang.h"

#include <dlfcn.h>
#include <errno.h>

#include "patch/children.h"
#include "patch/clang/tasks.h"

enum {
	OLDEST_RELEASE = 14,
	NEWEST_RELEASE = 40
};

const char *libclang_load(struct libclang *clang, const char *name)
{
	/* It is to run on our large stack, and to leave a crash to our own handler. */
	if (setenv("LIBCLANG_NOTHREADS", "1", true) != 0 ||
	    setenv("LIBCLANG_DISABLE_CRASH_RECOVERY", "1", true) != 0)
		child_out_of_memory();
	errno = 0;

	void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);

	if (!library && errno == ENOMEM)
		child_out_of_memory();
	if (!library)
		return dlerror() ?: "it cannot be loaded";
#define FIND(function)                                                                                       \
	if (!(clang->function = (__typeof__(clang->function))dlsym(library, "clang_" #function)))            \
		return "libclang lacks clang_" #function;
	LIBCLANG_FUNCTIONS(FIND)
#undef FIND
	return NULL;
}

static void write_string(struct out *answer, const char *text)
{
	out_bytes(answer, text, strlen(text) + 1);
}

/* Debian puts the release in the name, and others in the version of the file. */
static bool load_newest(struct libclang *clang, char *name, size_t size)
{
	for (unsigned release = NEWEST_RELEASE; release >= OLDEST_RELEASE; release--) {
		snprintf(name, size, "libclang-%u.so.1", release);
		if (!libclang_load(clang, name))
			return true;
		snprintf(name, size, "libclang-%u.so.%u", release, release);
		if (!libclang_load(clang, name))
			return true;
		snprintf(name, size, "libclang.so.%u.1", release);
		if (!libclang_load(clang, name))
			return true;
	}
	snprintf(name, size, "libclang.so.13");
	if (!libclang_load(clang, name))
		return true;
	snprintf(name, size, "libclang.so");
	return !libclang_load(clang, name);
}

static void write_commands(const struct libclang *clang, const char *directory, struct out *answer)
{
	CXCompilationDatabase_Error error;
	CXCompilationDatabase database = clang->CompilationDatabase_fromDirectory(directory, &error);
	CXCompileCommands commands =
		database ? clang->CompilationDatabase_getAllCompileCommands(database) : NULL;

	for (unsigned i = 0; commands && i < clang->CompileCommands_getSize(commands); i++) {
		CXCompileCommand command = clang->CompileCommands_getCommand(commands, i);

		write_string(answer, clang->getCString(clang->CompileCommand_getDirectory(command)));
		write_string(answer, clang->getCString(clang->CompileCommand_getFilename(command)));
		for (unsigned j = 0; j < clang->CompileCommand_getNumArgs(command); j++) {
			const char *argument = clang->getCString(clang->CompileCommand_getArg(command, j));

			if (*argument)
				write_string(answer, argument);
		}
		write_string(answer, "");
	}
}

void task_probe(const struct dwarves_patch *patch, struct out *answer)
{
	struct libclang clang;
	char newest[32];
	const char *fault = NULL;

	if (patch->opts.libclang)
		fault = libclang_load(&clang, patch->opts.libclang);
	else if (!load_newest(&clang, newest, sizeof(newest)))
		fault = "libclang 14 or later is not installed";
	if (fault) {
		write_string(answer, "");
		write_string(answer, fault);
		return;
	}
	write_string(answer, patch->opts.libclang ?: newest);
	write_string(answer, clang.getCString(clang.getClangVersion()));
	if (patch->database)
		write_commands(&clang, patch->database, answer);
}
