#include "heat/image/deputy.h"

#include "heat/image/globals.h"

bool deputy_open(struct image *deputy, struct image *principal)
{
	/* That reads the symbols, which no two threads may be the first to do. */
	image_symbol_at(principal, 0);
	*deputy = *principal;
	deputy->principal = principal;
	deputy->own = (struct image_questions){ .recall = NULL };
	deputy->types = NULL;
	return types_absorb(principal->types, heat_types_new(&deputy->types)) &&
	       !principal->types->is_out_of_memory;
}

void deputy_report(struct image *deputy)
{
	struct image *principal = deputy->principal;
	struct image_questions *own = &deputy->own;

	for (size_t i = 0; i < own->wanted_code.count; i++)
		described_function_at(principal, own->wanted_code.items[i]);
	for (size_t i = 0; i < own->wanted_globals.count; i++)
		global_like(principal, own->wanted_globals.items[i]);
	for (size_t i = 0; i < deputy->types->remarks.count; i++)
		types_remark(principal->types, deputy->types->remarks.items[i]);
	types_check(principal->types, !deputy->types->is_out_of_memory);
	own->wanted_code.count = own->wanted_globals.count = 0;
}

void deputy_catch_up(struct image *deputy)
{
	deputy->functions = deputy->principal->functions;
	deputy->sought_code = deputy->principal->sought_code;
	map_free(&deputy->own.globals);
}

void deputy_close(struct image *deputy)
{
	image_questions_free(&deputy->own);
	heat_types_free(deputy->types);
}
