/* The library's entry for reading functions, variables and symbols. */
#include "dwarves.h"

#include "model/program.h"

const struct dwarves_type *dwarves_type_definition_in(const struct dwarves_type *type, size_t unit)
{
	struct listing listing = { .units = &(struct unit_link){ .unit = unit } };

	return type_definition(type, &(struct dwarves_type){ .listing = &listing });
}

const struct dwarves_type *dwarves_type_parameter(const struct dwarves_type *type, size_t index)
{
	return type->key.kind == DWARVES_FUNCTION && index < type->key.field_count ? type->fields[index].type
										   : NULL;
}

const struct dwarves_function *dwarves_model_function(const struct dwarves_model *model, size_t index)
{
	const struct program *program = model->program;

	return program && index < program->functions.count ? &program->functions.items[index]->info : NULL;
}

const struct dwarves_variable *dwarves_model_variable(const struct dwarves_model *model, size_t index)
{
	const struct program *program = model->program;

	return program && index < program->variables.count ? &program->variables.items[index]->info : NULL;
}

const struct dwarves_symbol *dwarves_model_symbol(const struct dwarves_model *model, size_t index)
{
	const struct program *program = model->program;

	return program && index < program->symbols.count ? &program->symbols.items[index]->info : NULL;
}

const struct dwarves_copy *dwarves_function_copy(const struct dwarves_function *function, size_t index)
{
	const struct function *whole = (const struct function *)function;

	return index < whole->copy_count ? &whole->copies[index]->info : NULL;
}

const struct dwarves_local *dwarves_copy_local(const struct dwarves_copy *copy, size_t index)
{
	const struct copy *whole = (const struct copy *)copy;

	return index < whole->local_count ? &whole->locals[index].info : NULL;
}

static const struct dwarves_location *listed_location(const struct local *local, uint64_t address)
{
	for (size_t i = 0; i < local->range_count; i++)
		if (address >= local->ranges[i].start && address < local->ranges[i].end)
			return &local->ranges[i].location;
	return NULL;
}

const struct dwarves_location *dwarves_local_location(const struct dwarves_local *local, uint64_t address)
{
	static const struct dwarves_location nowhere = { DWARVES_OPTIMIZED_OUT };
	const struct local *whole = (const struct local *)local;
	const struct dwarves_location *location = listed_location(whole, address);

	if (local->kind > DWARVES_LOCAL_VARIABLE)
		return location;
	if (whole->around && !listed_location(whole->around, address))
		return NULL;
	return location ? location : &nowhere;
}
