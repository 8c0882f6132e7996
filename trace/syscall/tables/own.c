#include "syscall/tables.h"
#include "syscall/tables/derived.h"

#if defined(__x86_64__)
#define OWN_ABIS "x86_64 i386"
#elif defined(__aarch64__)
#define OWN_ABIS "arm64 arm"
#else
#define OWN_ABIS "unknown unknown"
#endif

static void write_word(struct out *text, const char *word)
{
	out_char(text, ' ');
	out_text(text, word);
}

/* This runs 5,000 times at each start, where printf() would take 3 ms. */
static void write_hex(struct out *text, uint64_t value)
{
	char digits[17], *start = digits + sizeof(digits);

	do
		*--start = "0123456789abcdef"[value % 16];
	while (value /= 16);
	*--start = ' ';
	out_bytes(text, start, digits + sizeof(digits) - start);
}

static void write_constants(struct out *text, const struct derived_constant *constants)
{
	for (const struct derived_constant *constant = constants; constant->family; constant++) {
		out_text(text, "constant");
		write_word(text, constant->family);
		write_word(text, constant->name);
		write_hex(text, constant->value);
		write_hex(text, constant->mask);
		out_char(text, '\n');
	}
}

void tables_write_own(struct out *text)
{
	out_text(text, "machine " OWN_ABIS "\n");
	write_constants(text, kernel_constants);
	write_constants(text, libc_constants);
	write_constants(text, compat_constants);
	for (const char *line = calls_text; *line;) {
		size_t length = strcspn(line, "\n");

		if (length && *line != '#') {
			out_bytes(text, line, length);
			out_char(text, '\n');
		}
		line += length + (line[length] == '\n');
	}
}
