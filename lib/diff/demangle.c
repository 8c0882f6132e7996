#include "diff/demangle.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define STATUS_NO_MEMORY (-1) /* of __cxa_demangle(), in the Itanium C++ ABI */

/* False when out of memory. */
static bool load(struct demangler *demangler)
{
	static const char *const runtimes[] = { "libstdc++.so.6", "libc++abi.so.1" };

	for (size_t i = 0; i < ARRAY_SIZE(runtimes) && !demangler->library; i++) {
		errno = 0;
		/* A runtime sets memory aside for exceptions, which unloading it would leak. */
		demangler->library = dlopen(runtimes[i], RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
		if (!demangler->library && errno == ENOMEM)
			return false;
	}
	if (demangler->library)
		*(void **)&demangler->demangle = dlsym(demangler->library, "__cxa_demangle");
	demangler->is_missing = !demangler->demangle;
	return true;
}

bool demangle(struct demangler *demangler, const char *name, size_t length, char **out)
{
	*out = NULL;
	if (!name_is_mangled(name))
		return true;
	if (!demangler->demangle && !demangler->is_missing && !load(demangler))
		return false;
	if (!demangler->demangle)
		return true;

	char *mangled = strndup(name, length);
	int status = STATUS_NO_MEMORY;

	if (mangled)
		*out = demangler->demangle(mangled, NULL, NULL, &status);
	free(mangled);
	return status != STATUS_NO_MEMORY;
}

void demangler_close(struct demangler *demangler)
{
	if (demangler->library)
		dlclose(demangler->library);
	*demangler = (struct demangler){ 0 };
}
