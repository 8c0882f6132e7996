#include "file/libdw_calls.h"

#include <errno.h>
#include <setjmp.h>

#include "base/workers.h"

struct pending_call {
	struct dwarves_error *(*call)(void *context);
	void *context;
	struct dwarves_error *error;
	jmp_buf escape;
};

/* libdw gives its handler no context. Only the thread that libdw_call() starts ever sets or reads this. */
static _Thread_local struct pending_call *pending;

static __attribute__((noreturn)) void escape(void)
{
	longjmp(pending->escape, 1);
}

static void *run(void *context)
{
	pending = context;
	errno = 0;
	if (setjmp(pending->escape) == 0)
		pending->error = pending->call(pending->context);
	else
		pending->error = error_no_memory();
	return NULL;
}

struct dwarves_error *libdw_call(Dwarf *dwarf, struct dwarves_error *(*call)(void *context), void *context)
{
	struct pending_call request = { .call = call, .context = context };

	if (dwarf)
		dwarf_new_oom_handler(dwarf, escape);
	return workers_run(1, run, &request) ?: request.error;
}

struct dwarves_error *libdw_error(const char *what)
{
	return errno == ENOMEM ? error_no_memory() : error_new("%s is damaged: %s", what, dwarf_errmsg(-1));
}
