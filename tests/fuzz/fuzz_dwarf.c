/* Any bytes as an input file, through the loader, the reorganizer and the printers. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Half of the inputs get every part that there is. */
	const struct dwarves_load_opts opts = { .size = sizeof(opts),
						.jobs = 1,
						.parts = size % 16 < 8 ? ~0U : 0 };
	struct dwarves_model *model = fuzz_load(data, size, &opts);

	if (model)
		fuzz_print_all(model);
	dwarves_model_free(model);
	return 0;
}
