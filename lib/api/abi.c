/* The entries to waivers, and to what the ABI check found. */
#include "base/deep_stack.h"
#include "diff/waivers.h"
#include "print/diff.h"

struct dwarves_error *dwarves_waivers_new(struct dwarves_waivers **out)
{
	struct dwarves_waivers *waivers = calloc(1, sizeof(*waivers));

	if (!waivers)
		return error_no_memory();
	*out = waivers;
	return NULL;
}

struct dwarves_error *dwarves_waivers_add(struct dwarves_waivers *waivers, const char *file, const char *text)
{
	return waivers_parse(waivers, file, text);
}

void dwarves_waivers_free(struct dwarves_waivers *waivers)
{
	if (!waivers)
		return;
	vector_free(&waivers->all);
	arena_free(&waivers->arena);
	free(waivers);
}

const struct dwarves_waiver *dwarves_diff_unused_waiver(const struct dwarves_diff *diff, size_t index)
{
	return index < diff->unused_waivers.count ? diff->unused_waivers.items[index] : NULL;
}

const struct dwarves_abi_finding *dwarves_diff_abi_finding(const struct dwarves_diff *diff, size_t index)
{
	return index < diff->findings.count ? diff->findings.items[index] : NULL;
}

const struct dwarves_abi_symbols *dwarves_diff_abi_symbols(const struct dwarves_diff *diff)
{
	return diff->has_abi ? &diff->symbols : NULL;
}

static struct dwarves_error *print_finding(const struct dwarves_abi_finding *finding,
					   const struct dwarves_diff_print_opts *opts, FILE *stream)
{
	struct printer printer;
	struct dwarves_diff_print_opts options = diff_printer_start(&printer, opts, stream);

	finding_text(&printer, finding, options.flags);
	return printer_finish(&printer, NULL);
}

DEEP_STACK_WRAPPER(print_finding, const struct dwarves_abi_finding *, const struct dwarves_diff_print_opts *,
		   FILE *)

struct dwarves_error *dwarves_abi_finding_print(const struct dwarves_abi_finding *finding,
						const struct dwarves_diff_print_opts *opts, FILE *stream)
{
	/* Only the details of a change have types in them. */
	return (finding->change ? print_finding_on_deep_stack : print_finding)(finding, opts, stream);
}

struct dwarves_error *dwarves_diff_print_abi_json(const struct dwarves_diff *diff, FILE *stream)
{
	struct out out = { .stream = stream };

	abi_json(&out, diff);
	return out_finish(&out);
}
