#include "arch/options.h"

#include <stdlib.h>
#include <string.h>

#include "arch/arch.h"

/* The last word of @producer that is @flag, or with @is_prefix starts with it. */
static const char *find_last(const char *producer, const char *flag, bool is_prefix)
{
	const char *found = NULL;
	size_t length = strlen(flag);

	for (const char *at = producer; (at = strstr(at, flag)); at += length) {
		bool starts_word = at > producer && at[-1] == ' ';
		bool ends_word = !at[length] || at[length] == ' ';

		if (starts_word && (is_prefix || ends_word))
			found = at;
	}
	return found;
}

const char *compiler_flag_value(const struct compiler *compiler, const char *prefix)
{
	const char *flag = find_last(compiler->producer, prefix, true);

	return flag ? flag + strlen(prefix) : NULL;
}

bool compiler_has_flag(const struct compiler *compiler, const char *on, const char *off)
{
	const char *last_on = find_last(compiler->producer, on, false);
	const char *last_off = last_on ? find_last(compiler->producer, off, false) : NULL;

	return last_on && (!last_off || last_off < last_on);
}

static unsigned pack_option(const struct compiler *compiler)
{
	const char *value = compiler_flag_value(compiler, "-fpack-struct=");
	unsigned long pack = value ? strtoul(value, NULL, 10) : 0;
	bool is_bare = compiler_has_flag(compiler, "-fpack-struct", "-fno-pack-struct");

	/* Given both, gcc obeys the bare flag and clang the number. */
	if (is_bare && (!value || compiler->gcc_version))
		return 1;
	return is_power_of_two(pack) ? pack & ABI_PACK_MASK : 0;
}

unsigned compiler_abi_options(const struct compiler *compiler, const struct arch *arch)
{
	unsigned options = pack_option(compiler);

	if (compiler_has_flag(compiler, "-mms-bitfields", "-mno-ms-bitfields"))
		options |= ABI_MS_BITFIELDS;
	return options | (arch->options_of_compiler ? arch->options_of_compiler(compiler) : 0);
}
