/*
 * The truth about a program's accesses, without DWARF or a disassembler. Its objects lie in protected pages,
 * so each access faults, which tells the instruction and the address. The pages are then opened for one step.
 *
 * The generated half of the program has set_up() and run_all(). This prints what they report, and the faults.
 */
#define _GNU_SOURCE
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
	PAGE = 4096,
	HEAP_SIZE = 16 * PAGE,
	MOST_FAULTS = 20000,
	REGISTERS = 33,
};

void set_up(void);
void run_all(void);
void *allocate(size_t size);
void note_object(void *at, size_t count, size_t size, const char *type);
void note_member(const char *type, const char *name, size_t offset, size_t size, size_t stride,
		 const char *inner);

/* This file is linked last, so these pages end the section. */
extern char __start_traced[];
static char end_of_globals[PAGE] __attribute__((section("traced"), aligned(PAGE), used)) = { 1 };
static char *heap;
static size_t heap_used;

static struct fault {
	unsigned long address, before[REGISTERS], after[REGISTERS];
} faults[MOST_FAULTS];
static size_t fault_count;

void *allocate(size_t size)
{
	void *memory = heap + heap_used;

	heap_used += (size + 79) / 16 * 16;
	return memory;
}

void note_object(void *at, size_t count, size_t size, const char *type)
{
	printf("object %lu %zu %zu %s\n", (unsigned long)at, count, size, type);
}

void note_member(const char *type, const char *name, size_t offset, size_t size, size_t stride,
		 const char *inner)
{
	printf("member %s %s %zu %zu %zu %s\n", type, name, offset, size, stride, inner);
}

static void protect(int protection)
{
	if (mprotect(heap, HEAP_SIZE, protection) ||
	    mprotect(__start_traced, end_of_globals - __start_traced, protection))
		abort();
}

/* In the order of perf_event_open(). */
#ifdef __x86_64__
static void save(const mcontext_t *context, unsigned long *registers)
{
	static const int order[] = { REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
				     REG_RBP, REG_RSP, REG_RIP, REG_R8,	 REG_R9,  REG_R10,
				     REG_R11, REG_R12, REG_R13, REG_R14, REG_R15 };

	for (size_t i = 0; i < sizeof(order) / sizeof(*order); i++)
		registers[i] = context->gregs[order[i]];
}

static void toggle_stepping(mcontext_t *context)
{
	context->gregs[REG_EFL] ^= 0x100;
}
#else
static void save(const mcontext_t *context, unsigned long *registers)
{
	memcpy(registers, context->regs, sizeof(context->regs));
	registers[31] = context->sp;
	registers[32] = context->pc;
}

/* arm64 has no trap flag, but neither do its accesses branch: a breakpoint after one will do. */
static void toggle_stepping(mcontext_t *context)
{
	static unsigned replaced;
	unsigned *next = (unsigned *)context->pc + !replaced, word = replaced ?: 0xd4200000;

	if (mprotect((void *)((unsigned long)next & -PAGE), PAGE, PROT_READ | PROT_WRITE | PROT_EXEC))
		abort();
	replaced = replaced ? 0 : *next;
	*next = word;
	__builtin___clear_cache((char *)next, (char *)(next + 1));
}
#endif

static void on_signal(int number, siginfo_t *info, void *untyped)
{
	mcontext_t *context = &((ucontext_t *)untyped)->uc_mcontext;

	if (fault_count == MOST_FAULTS)
		abort();
	if (number == SIGSEGV) {
		faults[fault_count].address = (unsigned long)info->si_addr;
		save(context, faults[fault_count].before);
	} else {
		save(context, faults[fault_count++].after);
	}
	protect(number == SIGSEGV ? PROT_READ | PROT_WRITE : PROT_NONE);
	toggle_stepping(context);
}

static int print_bias(struct dl_phdr_info *program, size_t size, void *unused)
{
	printf("bias %lu\n", (unsigned long)program->dlpi_addr);
	return size || unused;
}

int main(void)
{
	const struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };

	heap = mmap(NULL, HEAP_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	dl_iterate_phdr(print_bias, NULL);
	set_up();
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGTRAP, &action, NULL);
	protect(PROT_NONE);
	run_all();
	protect(PROT_READ | PROT_WRITE);
	for (const struct fault *fault = faults; fault < faults + fault_count; fault++) {
		printf("fault %lu", fault->address);
		for (int i = 0; i < 2 * REGISTERS; i++)
			printf(" %lu", i < REGISTERS ? fault->before[i] : fault->after[i - REGISTERS]);
		putchar('\n');
	}
	return 0;
}
