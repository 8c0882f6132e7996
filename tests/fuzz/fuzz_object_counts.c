/* The input is a file for pahole --counts, about the types of this file. */
#include <string.h>

#include "base/text_file.h"
#include "fuzz.h"
#include "query/object_counts.h"

__attribute__((used)) static struct conn {
	struct files_struct {
		long count;
	} files;
} described;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dwarves_object_counts *counts = NULL;
	char *text = NULL;

	error_free(text_normalize(data, size, &text)
			   ?: object_counts_parse(fuzz_own_types("fuzz_object_counts.c"), text, &counts));
	for (size_t i = 0; counts && i < counts->lines.count; i++) {
		const struct dwarves_counted *line = &counts->lines.items[i];

		if (line->type && object_count_of(counts, line->type) < line->count)
			abort();
	}
	object_counts_free(counts);
	free(text);
	return 0;
}
