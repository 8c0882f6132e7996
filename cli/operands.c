#include "operands.h"

#include <sys/stat.h>

#include "base/cxx_name.h"
#include "names.h"

bool operand_is_file(const char *operand, bool is_only_operand)
{
	struct stat status;

	if (is_file_of_names(operand))
		return false;
	/* In a kernel tree, `net` and `block` are directories as well as structs. */
	if (stat(operand, &status) == 0 && (!S_ISDIR(status.st_mode) || is_only_operand))
		return true;
	return *cxx_name_find(words_of(operand), "/.") || !*operand;
}
