#include "records/initializer.h"

#include "records/render.h"

static bool show_kind_by_name(void *context, const struct dwarves_value *value, const char **text)
{
	const struct initializer *initializer = context;
	const struct slot slot = slot_of_value(value), *kind = initializer->kind;

	if (slot_is_number(&slot) && slot.name == kind->name && slot.bit_offset == kind->bit_offset &&
	    slot.bits == kind->bits)
		*text = initializer->kind_name;
	return true;
}

void initializer_print(const struct initializer *initializer, const struct dwarves_type *type)
{
	struct dwarves_value_opts opts = { .style = DWARVES_VALUE_INITIALIZER,
					   .flags = DWARVES_VALUE_OMIT_CUT,
					   .show = initializer->kind_name ? show_kind_by_name : NULL,
					   .context = (void *)initializer };

	if (initializer->is_open_ended)
		opts.flags |= DWARVES_VALUE_OPEN_ENDED;
	if (printer_wants(initializer->printer, DWARVES_PRINT_HEX))
		opts.flags |= DWARVES_VALUE_HEX;
	render_value(initializer->printer, type, initializer->record, &opts);
	out_text(&initializer->printer->out, ",\n");
}
