/* All but cut_inputs_watch() runs in a signal handler, so it neither allocates nor uses stdio. */
#include "cut_inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"

enum {
	LONGEST_LINE = PATH_MAX + 128
};

/* False at the end of the file. Control characters, which could steer a terminal, become question marks. */
static bool read_line(int descriptor, char line[LONGEST_LINE])
{
	size_t length = 0;
	char next = 0;

	while (read(descriptor, &next, 1) == 1 && next != '\n')
		if (length + 1 < LONGEST_LINE)
			line[length++] = (char)((unsigned char)next < ' ' ? '?' : next);
	line[length] = '\0';
	return next == '\n';
}

/* Moves *@text past the digits and the character that follows them. */
static uintptr_t take_hexadecimal(const char **text)
{
	static const char digits[] = "0123456789abcdef";
	uintptr_t number = 0;

	for (const char *digit; **text && (digit = strchr(digits, **text)); ++*text)
		number = number * 16 + (digit - digits);
	*text += **text != '\0';
	return number;
}

/* The path in a line such as "7f01c000-7f02c000 r--p 00000000 fe:00 1234 /tmp/a.o"; NULL if not known. */
static const char *file_mapped_at(uintptr_t address, char line[LONGEST_LINE])
{
	int descriptor = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	const char *path = NULL;

	if (descriptor < 0)
		return NULL;
	while (!path && read_line(descriptor, line)) {
		const char *rest = line;
		uintptr_t start = take_hexadecimal(&rest), end = take_hexadecimal(&rest);

		if (start <= address && address < end)
			path = strchr(rest, '/');
	}
	close(descriptor);
	return path;
}

static void say(const char *text)
{
	while (write(STDERR_FILENO, text, strlen(text)) < 0 && errno == EINTR)
		continue;
}

static void on_bus_error(int number, siginfo_t *cause, void *context __attribute__((unused)))
{
	static atomic_flag is_taken = ATOMIC_FLAG_INIT;
	char line[LONGEST_LINE];

	if (cause->si_code != BUS_ADRERR) {
		signal(number, SIG_DFL);
		raise(number);
		return;
	}
	/* Every thread that reads the file gets here. The first one speaks for all. */
	while (atomic_flag_test_and_set(&is_taken))
		pause();
	say(program_invocation_short_name);
	say(": ");
	say(file_mapped_at((uintptr_t)cause->si_addr, line) ?: "an input");
	say(": the file was cut short, or its disk failed, while it was read: try again once nothing is "
	    "writing to it\n");
	_exit(EXIT_FAILURE);
}

void cut_inputs_watch(void)
{
	const struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };

	sigaction(SIGBUS, &action, NULL);
}
