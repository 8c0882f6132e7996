/* What the text and the JSON of a change have in common. */
#include "print/diff.h"

#include "base/options.h"

struct dwarves_diff_print_opts diff_printer_start(struct printer *printer,
						  const struct dwarves_diff_print_opts *opts, FILE *stream)
{
	struct dwarves_diff_print_opts options;

	options_read(&options, opts);
	printer_start(printer,
		      &(struct dwarves_print_opts){ .size = sizeof(struct dwarves_print_opts),
						    .cacheline_size = options.cacheline_size },
		      stream);
	return options;
}

const char *aspect_name(enum aspect aspect)
{
	static const char *const names[] = { "size",	     "nr_members", "type",	  "offset",
					     "bit_offset",   "bit_size",   "padding",	  "nr_holes",
					     "nr_bit_holes", "members",	   "member_size", "alignment",
					     "value",	     "vtable",	   "kind",	  "linkage" };

	return names[__builtin_ctz(aspect)];
}

void out_change_name(struct out *out, const struct change *change)
{
	out_text(out, change->keyword);
	out_char(out, ' ');
	out_name(out, change_label(change));
}

bool change_declaration(const struct change *change, enum side side, struct declaration *declaration)
{
	const struct dwarves_type *type = change_type(change, side);

	if (type && change->info.part == DWARVES_DIFF_TYPES)
		type = type->key.kind == DWARVES_TYPEDEF ? type->key.target : NULL;
	*declaration = (struct declaration){ .type = type };
	return type;
}

bool change_measures(const struct printer *printer, const struct change *change,
		     struct measure measures[MEASURE_COUNT])
{
	static const char *const names[MEASURE_COUNT] = { "padding",	"nr_holes",  "nr_bit_holes",
							  "hole_bytes", "hole_bits", "bit_padding",
							  "cachelines" };

	for (enum side side = OLD; side < SIDES; side++) {
		const struct dwarves_type *body = change->bodies[side];

		if (!body || !body->layout)
			return false;

		const struct dwarves_summary *sums = &body->layout->summary;
		const uint64_t values[MEASURE_COUNT] = { sums->padding,
							 sums->holes,
							 sums->bit_holes,
							 sums->hole_bytes,
							 sums->hole_bits,
							 sums->bit_padding,
							 printer_cachelines(printer, body->key.size) };

		for (size_t i = 0; i < MEASURE_COUNT; i++) {
			measures[i].name = names[i];
			measures[i].values[side] = values[i];
		}
	}
	return true;
}

size_t change_abi_steps(const struct change *change, const struct abi_step *steps[MOST_STEPS_SHOWN])
{
	const struct abi_step *step = change->abi_path;
	size_t count = 0;

	for (; step && step->previous && count < MOST_STEPS_SHOWN; step = step->previous)
		count++;
	step = change->abi_path;
	for (size_t i = count; i--; step = step->previous)
		steps[i] = step;
	return count;
}
