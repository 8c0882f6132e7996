#include "base/kallsyms_line.h"

#include <stdlib.h>
#include <string.h>

bool kallsyms_line_parse(char *text, struct kallsyms_line *out)
{
	char *after_address;
	uint64_t address = strtoull(text, &after_address, 16);

	if (after_address == text || after_address[0] != ' ' || !after_address[1] || after_address[2] != ' ')
		return false;

	char kind = after_address[1], *name = after_address + strlen(" t ");
	char *name_end = name + strcspn(name, "\t \n"), *bracket = strchr(name_end, '[');

	if (bracket)
		bracket[strcspn(bracket, "]\n")] = '\0';
	*name_end = '\0';
	*out = (struct kallsyms_line){ .address = address,
				       .name = name,
				       .module = bracket ? bracket + 1 : NULL,
				       .is_code = strchr("tTwW", kind),
				       .is_global = kind >= 'A' && kind <= 'Z' };
	return *name;
}
