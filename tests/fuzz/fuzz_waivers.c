/* The input is a waiver file. Each of its patterns is then matched against the others. */
#include <string.h>

#include "diff/waivers.h"
#include "fuzz.h"

#define HEADING "dwarves-waivers 1\n"
#define MOST_MATCHED 16

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dwarves_waivers *waivers;
	char *text = calloc(strlen(HEADING) + size + 1, 1);

	if (!text || dwarves_waivers_new(&waivers))
		abort();
	memcpy(stpcpy(text, HEADING), data, size);
	dwarves_error_free(dwarves_waivers_add(waivers, "with a heading", text));
	dwarves_error_free(dwarves_waivers_add(waivers, "as it is", text + strlen(HEADING)));
	free(text);
	for (size_t i = 0; i < waivers->all.count && i < MOST_MATCHED; i++) {
		const struct dwarves_waiver *waiver = &waivers->all.items[i].info;

		/* A name that was copied from the report matches itself. */
		if (!waiver->reason || !waiver_pattern_matches(waiver->pattern, waiver->pattern))
			abort();
		for (size_t j = 0; j < i; j++)
			waiver_pattern_matches(waiver->pattern, waivers->all.items[j].info.pattern);
	}
	dwarves_waivers_free(waivers);
	return 0;
}
