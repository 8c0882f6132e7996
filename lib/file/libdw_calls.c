#include "file/libdw_calls.h"

#include <errno.h>
#include <setjmp.h>

/* libdw gives its handler no context. This is set only during libdw_call(), and is each thread's own. */
static _Thread_local jmp_buf *way_out;

static __attribute__((noreturn)) void escape(void)
{
	longjmp(*way_out, 1);
}

struct dwarves_error *libdw_call(Dwarf *dwarf, struct dwarves_error *(*call)(void *context), void *context)
{
	jmp_buf here;

	if (dwarf)
		dwarf_new_oom_handler(dwarf, escape);
	if (setjmp(here) != 0) {
		way_out = NULL;
		return error_no_memory();
	}
	way_out = &here;
	errno = 0;

	struct dwarves_error *error = call(context);

	way_out = NULL;
	return error;
}

struct dwarves_error *libdw_error(const char *what)
{
	return errno == ENOMEM ? error_no_memory() : error_new("%s is damaged: %s", what, dwarf_errmsg(-1));
}
