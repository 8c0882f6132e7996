#include "codiff/findings.h"

#include <inttypes.h>

#include "command.h"

#define CAUSE(name) (1U << DWARVES_ABI_##name)

void findings_print(const struct options *options, const struct dwarves_diff *diff)
{
	const struct dwarves_abi_symbols *symbols = dwarves_diff_abi_symbols(diff);
	const struct dwarves_abi_finding *finding;
	struct out out = { .stream = stdout };

	for (size_t i = 0; (finding = dwarves_diff_abi_finding(diff, i)); i++)
		if (finding->cause ? options->shows_unchecked
				   : options->shows_breaks && finding_counts_as(finding, DWARVES_ABI_BREAKS))
			exit_on(dwarves_abi_finding_print(finding, &options->print, stdout));
	if (!options->shows_unchecked)
		return;
	out_count(&out, symbols->exported, "exported symbol");
	out_format(&out, ": %" PRIu64 " checked, %" PRIu64 " unchecked, %" PRIu64 " left out\n",
		   symbols->checked, symbols->unchecked, symbols->left_out);
	exit_on(out_finish(&out));
}

static void remark_on_unchecked(const struct dwarves_diff *diff)
{
	static const struct {
		unsigned causes;
		const char *before, *after;
	} groups[] = {
		{ CAUSE(CLASS_DECLARED) | CAUSE(INDIRECT), "not checked, for lack of debug info: ",
		  ". For a class, build with -femit-class-debug-always (g++) or -fstandalone-debug "
		  "(clang++)." },
		{ CAUSE(NO_DEBUG_INFO), "not checked, as no debug info describes them: ",
		  ". Compile every file with -g; assembly has no types." },
		{ CAUSE(NO_TYPES), "not checked, as their debug info has no types: ",
		  ". Compile with -g in place of -g1 or -gline-tables-only." },
		{ CAUSE(PASSING_UNKNOWN),
		  "not checked, as it is not known how this machine passes them by value: ", "" },
		{ CAUSE(MAYBE_INLINE), "not checked, as weak symbols that are gone: ",
		  ". Callers have their own copies, unless a header declares them `extern template`." },
	};
	const struct dwarves_abi_finding *finding;

	for (size_t group = 0; group < ARRAY_SIZE(groups); group++) {
		struct name_tally tally = { 0 };

		for (size_t i = 0; (finding = dwarves_diff_abi_finding(diff, i)); i++)
			if (!finding->waiver && (groups[group].causes & 1U << finding->cause))
				name_tally_add(&tally, finding->name);
		name_tally_tell(&tally, "abi", groups[group].before, groups[group].after);
	}
}

void findings_remark(const struct options *options, const struct dwarves_diff *diff)
{
	const struct dwarves_abi_symbols *symbols = dwarves_diff_abi_symbols(diff);
	const struct dwarves_waiver *waiver;

	if (!symbols->exported)
		remark("%s exports no symbol, so the abi gate has nothing to check", options->paths[0]);
	if (!options->shows_unchecked || options->page_path) {
		remark_on_unchecked(diff);
		if (symbols->unchecked)
			remark("--fail_on=abi: checked %" PRIu64 " of %" PRIu64
			       " exported symbols; --unchecked lists the others",
			       symbols->checked, symbols->exported);
	}
	for (size_t i = 0; (waiver = dwarves_diff_unused_waiver(diff, i)); i++)
		remark("%s: line %" PRIu64 ": unused waiver: %s %s", waiver->file, waiver->line, waiver->kind,
		       waiver->pattern);
}
