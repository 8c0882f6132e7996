#include "base/deep_stack.h"

#include <errno.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#define STACK_SIZE ((size_t)128 << 20) /* its guard zones make each frame several times larger */
#else
#define __sanitizer_start_switch_fiber(...) ((void)0)
#define __sanitizer_finish_switch_fiber(...) ((void)0)
#define STACK_SIZE ((size_t)32 << 20)
#endif

/* At the low end, where an overflow would go on. A multiple of every page size. */
#define GUARD_SIZE ((size_t)64 << 10)

struct call {
	struct dwarves_error *(*work)(void *context);
	void *context;
	struct dwarves_error *result;
	volatile bool has_started;
	ucontext_t caller, callee;
	/* For AddressSanitizer. */
	void *fake_stack;
	const void *caller_stack;
	size_t caller_size;
};

/* makecontext() passes only ints. */
static void run_call(unsigned high, unsigned low)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct call *call = (struct call *)(uintptr_t)((uint64_t)high << 32 | low);

	__sanitizer_finish_switch_fiber(NULL, &call->caller_stack, &call->caller_size);
	call->result = call->work(call->context);
	__sanitizer_start_switch_fiber(NULL, call->caller_stack, call->caller_size);
}

/* False, with errno set, if the call could not be made. It avoids swapcontext(), of which sanitizers warn. */
static bool switch_to(struct call *call, char *stack)
{
	uint64_t address = (uintptr_t)call;

	if (getcontext(&call->callee) != 0)
		return false;
	call->callee.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	call->callee.uc_link = &call->caller;
	makecontext(&call->callee, (void (*)(void))run_call, 2, (unsigned)(address >> 32), (unsigned)address);
	/* This returns a second time when run_call() has. */
	if (getcontext(&call->caller) != 0)
		return false;
	if (call->has_started) {
		__sanitizer_finish_switch_fiber(call->fake_stack, NULL, NULL);
		return true;
	}
	call->has_started = true;
	__sanitizer_start_switch_fiber(&call->fake_stack, stack, STACK_SIZE);
	setcontext(&call->callee);
	return false;
}

void deep_stack_free(struct deep_stack *stack)
{
	if (stack->memory)
		munmap(stack->memory, GUARD_SIZE + STACK_SIZE);
	stack->memory = NULL;
}

static struct dwarves_error *make_stack(struct deep_stack *stack)
{
	char *memory = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

	if (memory == MAP_FAILED)
		return error_no_memory();
	stack->memory = memory;
	/* A huge page would have to be zeroed whole for the few kilobytes that most calls use. */
	madvise(memory, GUARD_SIZE + STACK_SIZE, MADV_NOHUGEPAGE);
	if (mprotect(memory, GUARD_SIZE, PROT_NONE) == 0)
		return NULL;

	struct dwarves_error *error = error_from_errno(errno);

	deep_stack_free(stack);
	return error;
}

struct dwarves_error *deep_stack_call_on(struct deep_stack *stack,
					 struct dwarves_error *(*work)(void *context), void *context)
{
	struct call call = { .work = work, .context = context };
	struct dwarves_error *error = stack->memory ? NULL : make_stack(stack);

	if (error)
		return error;
	return switch_to(&call, stack->memory + GUARD_SIZE) ? call.result : error_from_errno(errno);
}

struct dwarves_error *deep_stack_call(struct dwarves_error *(*work)(void *context), void *context)
{
	struct deep_stack stack = { 0 };
	struct dwarves_error *error = deep_stack_call_on(&stack, work, context);

	deep_stack_free(&stack);
	return error;
}
