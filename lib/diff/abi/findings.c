/* Verdicts: who is charged with a finding, whether a waiver accepts it, and the list of them all. */
#include "base/out.h"
#include "diff/abi/names.h"
#include "diff/abi/walk.h"

const char *via_describe(struct differ *differ, struct via via, const char *event)
{
	struct out out = { 0 };

	out_text(&out, via.role ?: "");
	if (via.name)
		out_format(&out, " %s", via.name);
	else if (via.number)
		out_format(&out, " %u", via.number);
	out_text(&out, via.role && *event ? " " : "");
	out_text(&out, event);
	return differ_keep_text(differ, &out);
}

/* ---- Waivers ---- */

static const struct waiver *find_waiver(const struct walk *walk, bool is_symbol, const char *const *names,
					size_t count)
{
	const struct dwarves_waivers *waivers = walk->differ->opts.waivers;

	for (size_t i = 0; waivers && i < waivers->all.count; i++) {
		const struct waiver *waiver = &waivers->all.items[i];

		for (size_t j = 0; j < count && waiver->is_for_symbols == is_symbol; j++)
			if (waiver_pattern_matches(waiver->info.pattern, names[j]))
				return waiver;
	}
	return NULL;
}

const struct waiver *symbol_waiver(struct walk *walk, const struct exported *exported)
{
	if (!walk->differ->opts.waivers)
		return NULL;

	const char *readable = readable_symbol(walk->differ, exported->name);
	const char *names[] = { exported->name, exported->versioned_name, readable,
				without_parameters(walk->differ, readable) };

	return find_waiver(walk, true, names, ARRAY_SIZE(names));
}

/* The waiver that accepts a finding of this round, or NULL. @type_name is NULL for a symbol's. */
static const struct dwarves_waiver *use_waiver(struct walk *walk, const char *type_name)
{
	const struct waiver *waiver = type_name ? find_waiver(walk, false, &type_name, 1) : NULL;

	waiver = waiver ?: walk->round->waiver;
	if (!waiver)
		return NULL;
	differ_check(walk->differ, map_put(&walk->used_waivers, (uintptr_t)waiver, waiver));
	return &waiver->info;
}

/* ---- Changes ---- */

struct change *symbol_change(struct walk *walk, const struct abi_step *root, bool is_data)
{
	struct differ *differ = walk->differ;
	struct change *change = map_get(&differ->entity_changes, (uintptr_t)root->entities[OLD]);
	struct change own = { .info = { .part = is_data ? DWARVES_DIFF_VARIABLES : DWARVES_DIFF_FUNCTIONS,
					.name = root->symbol },
			      .keyword = "symbol" };

	change = change ?: map_get(&walk->symbol_changes, (uintptr_t)root->symbol);
	if (change)
		return change;
	change = differ_add(differ, &own);
	differ_check(differ, change && map_put(&walk->symbol_changes, (uintptr_t)root->symbol, change));
	return change;
}

/* A change shows one finding: a break before a waived one, and that before one that keeps the bytes. */
static int weight_of(const struct dwarves_abi_finding *finding)
{
	if (finding->verdict == DWARVES_ABI_BREAKS)
		return finding->waiver ? 2 : 3;
	return finding->verdict == DWARVES_ABI_SAME_BYTES;
}

void charge(struct walk *walk, struct change *change, const struct abi_step *step,
	    enum dwarves_abi_verdict verdict, struct via via, const char *event)
{
	if (!change || (change->info.flags & DWARVES_CHANGE_BREAKS_ABI))
		return;

	struct dwarves_abi_finding finding = {
		.verdict = verdict, .kind = change->keyword, .symbol = step->symbol, .change = &change->info
	};

	if (verdict == DWARVES_ABI_BREAKS)
		finding.waiver = use_waiver(walk, step->previous ? change->info.name : NULL);
	if (weight_of(&finding) <= weight_of(&change->abi))
		return;
	finding.reason = via_describe(walk->differ, via, event);
	change->abi = finding;
	change->abi_path = step;
	if (verdict == DWARVES_ABI_BREAKS && !finding.waiver)
		change->info.flags |= DWARVES_CHANGE_BREAKS_ABI;
}

static struct change *change_at(struct walk *walk, const struct abi_step *step)
{
	if (step->previous)
		return types_change(walk->differ, step->types[OLD], step->types[NEW]);
	return symbol_change(walk, step,
			     !step->entities[OLD] || step->entities[OLD]->type->key.kind != DWARVES_FUNCTION);
}

void report_break(struct walk *walk, const struct abi_step *step, struct via via, const char *event)
{
	charge(walk, change_at(walk, step), step, DWARVES_ABI_BREAKS, via, event);
}

void report_same_bytes(struct walk *walk, const struct abi_step *step, struct via via, const char *event)
{
	charge(walk, change_at(walk, step), step, DWARVES_ABI_SAME_BYTES, via, event);
}

/* ---- What is not checked ---- */

static const char *cause_text(enum dwarves_abi_cause cause, enum side side)
{
	static const char *const texts[][SIDES] = {
		[DWARVES_ABI_CLASS_DECLARED] = { "the old build only declares it",
						 "the new build only declares it" },
		[DWARVES_ABI_INDIRECT] = { "it is an indirect function without a prototype" },
		[DWARVES_ABI_NO_DEBUG_INFO] = { "the old build has no debug info for it",
						"the new build has no debug info for it" },
		[DWARVES_ABI_NO_TYPES] = { "the old build has no types for it",
					   "the new build has no types for it" },
		[DWARVES_ABI_MAYBE_INLINE] = { "it was weak and is gone, and callers may have no copy of "
					       "their own" },
		[DWARVES_ABI_PASSING_UNKNOWN] = { "it changed, and how this machine passes it by value is "
						  "not known" },
		[DWARVES_ABI_CALLERS_OWN] = { "callers have their own copy" },
		[DWARVES_ABI_NEVER_USED] = { "callers never refer to it" },
	};

	return texts[cause][side] ?: texts[cause][OLD];
}

static void add_finding(struct walk *walk, const struct dwarves_abi_finding *finding)
{
	struct differ *differ = walk->differ;
	const struct dwarves_abi_finding *kept = differ_keep(differ, finding, sizeof(*finding));
	bool lacks_only_a_type =
		finding->cause == DWARVES_ABI_CLASS_DECLARED || finding->cause == DWARVES_ABI_INDIRECT;

	differ_check(differ, kept && vector_push(&differ->diff->findings, kept));
	if (lacks_only_a_type && !finding->waiver && differ->opts.unchecked)
		differ->opts.unchecked(differ->opts.context, finding->name);
}

void report_symbol(struct walk *walk, const struct exported *old, enum dwarves_abi_cause cause,
		   enum side side)
{
	struct dwarves_abi_symbols *counts = &walk->differ->diff->symbols;
	bool is_left_out = cause == DWARVES_ABI_CALLERS_OWN || cause == DWARVES_ABI_NEVER_USED;

	counts->left_out += is_left_out;
	counts->unchecked += !is_left_out;
	add_finding(walk, &(struct dwarves_abi_finding){
				  .verdict = is_left_out ? DWARVES_ABI_LEFT_OUT : DWARVES_ABI_UNCHECKED,
				  .cause = cause,
				  .kind = "symbol",
				  .name = readable_symbol(walk->differ, old->versioned_name),
				  .reason = cause_text(cause, side),
				  .symbol = old->versioned_name,
				  .waiver = is_left_out ? NULL : use_waiver(walk, NULL) });
}

void report_type(struct walk *walk, const struct job *job, enum dwarves_abi_cause cause, enum side side)
{
	/* A type without a name goes by its typedef or its holder. */
	const struct dwarves_type *named =
		job->types[side]->key.name ? job->types[side] : job->step->types[side];
	uint64_t key = key_mix(named ? facts_of(walk->differ, named)->spelling : (uintptr_t)job->step, cause);

	if (map_get(&walk->unchecked_types, key) ||
	    !differ_check(walk->differ, map_put(&walk->unchecked_types, key, walk)))
		return;

	const char *name = named ? type_full_name(walk->differ, named)
				 : readable_symbol(walk->differ, job->step->symbol);

	add_finding(walk, &(struct dwarves_abi_finding){ .verdict = DWARVES_ABI_UNCHECKED,
							 .cause = cause,
							 .kind = named ? "type" : "symbol",
							 .name = name,
							 .reason = cause_text(cause, side),
							 .symbol = job->step->symbol,
							 .waiver = use_waiver(walk, named ? name : NULL) });
}

/* ---- The result ---- */

static int compare_findings(const void *left, const void *right)
{
	const struct dwarves_abi_finding *a = *(const struct dwarves_abi_finding *const *)left;
	const struct dwarves_abi_finding *b = *(const struct dwarves_abi_finding *const *)right;
	int order = COMPARE(a->verdict, b->verdict) ?: strcmp(a->name, b->name);

	return order ?: strcmp(a->symbol ?: "", b->symbol ?: "") ?: strcmp(a->reason, b->reason);
}

void findings_finish(struct walk *walk)
{
	struct differ *differ = walk->differ;
	struct dwarves_diff *diff = differ->diff;
	const struct dwarves_waivers *waivers = differ->opts.waivers;

	changes_label(differ);
	for (size_t i = 0; i < diff->changes.count; i++) {
		struct change *change = diff->changes.items[i];

		if (!change->abi.verdict || !(change->info.part & differ->opts.parts))
			continue;
		change->abi.name = change_label(change);
		change->readable_symbol =
			change->abi.symbol ? readable_symbol(differ, change->abi.symbol) : NULL;
		differ_check(differ, vector_push(&diff->findings, &change->abi));
	}
	vector_sort(&diff->findings, compare_findings);
	for (size_t i = 0; waivers && i < waivers->all.count; i++)
		if (!map_get(&walk->used_waivers, (uintptr_t)&waivers->all.items[i]))
			differ_check(differ, vector_push(&diff->unused_waivers, &waivers->all.items[i].info));
}
