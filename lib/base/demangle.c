#include "base/demangle.h"

#include <setjmp.h>

#ifdef HAVE_DEMANGLER

#define LONGEST_MANGLED 1024 /* the demangler's own limit */
/* Each back reference in a name may double what it stands for. */
#define LONGEST_DEMANGLED 65536

/* Unlike __cxa_demangle(), it allocates nothing, so it can be left at any time. Returns 0 on success. */
int demangle_with_callback(const char *name, void (*write)(const char *text, size_t length, void *context),
			   void *context) __asm__("__gcclibcxx_demangle_callback");

struct sink {
	struct out *out;
	size_t room;
	jmp_buf full;
};

static void write_part(const char *text, size_t length, void *context)
{
	struct sink *sink = context;

	if (length > sink->room)
		longjmp(sink->full, 1);
	sink->room -= length;
	out_bytes(sink->out, text, length);
}

static bool demangle(struct sink *sink, const char *mangled)
{
	if (setjmp(sink->full))
		return false;
	return demangle_with_callback(mangled, write_part, sink) == 0;
}

bool out_demangled(struct out *out, const char *name, size_t length)
{
	char mangled[LONGEST_MANGLED + 1];
	size_t start = out->length;

	if (!name_is_mangled(name) || length > LONGEST_MANGLED)
		return false;
	memcpy(mangled, name, length);
	mangled[length] = '\0';
	if (demangle(&(struct sink){ .out = out, .room = LONGEST_DEMANGLED }, mangled))
		return true;
	out->length = min_u64(out->length, start);
	return false;
}

#else

bool out_demangled(struct out *out __attribute__((unused)), const char *name __attribute__((unused)),
		   size_t length __attribute__((unused)))
{
	return false;
}

#endif
