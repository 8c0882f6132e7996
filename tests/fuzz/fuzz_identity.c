/* The readers of C++ names, on any text. */
#include <stdlib.h>

#include "model/spelling.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);

	if (!text)
		return 0;

	struct words name = words_of(text), last = cxx_name_last_part(name);

	if (last.start < name.start || last.end != name.end || !cxx_name_reads_as(name, name))
		abort();
	cxx_name_stem(last);
	cxx_name_take_keyword(&name);
	for (int for_people = 0; for_people < 2; for_people++) {
		struct spellings spellings = { .for_people = for_people };

		spellings_learn_defaults(&spellings, name, size % 3);
		spelling_of(&spellings, name);
		spellings_free(&spellings);
	}
	free(text);
	return 0;
}
