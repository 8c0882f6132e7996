#include "btf/write/encoder.h"

/* What the kernel's macros define for the linker's sake, by the thousand. */
static const char *const scaffolding[] = { "__UNIQUE_ID", "__tpstrtab_", "__exitcall_",
					   "__func_stack_frame_non_standard_" };

struct placed {
	const struct dwarves_variable *variable;
	size_t order;
};

static bool is_wanted(const struct encoder *encoder, const struct dwarves_variable *variable)
{
	const struct dwarves_place *place = variable->place;
	const char *name = variable->entity->name;

	/* A variable that the linker discarded is left at address 0, where the per-CPU section may start. */
	if (!place || !place->section || !place->size || !symbol_has_stem(variable->symbol, name))
		return false;
	if (place->flags & DWARVES_PLACE_PER_CPU)
		return true;
	if (!encoder_has(encoder, DWARVES_BTF_GLOBAL_VAR))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(scaffolding); i++)
		if (strncmp(name, scaffolding[i], strlen(scaffolding[i])) == 0)
			return false;
	return true;
}

static int compare_places(const void *left, const void *right)
{
	const struct placed *a = left, *b = right;
	const struct dwarves_place *one = a->variable->place, *other = b->variable->place;

	return strcmp(one->section, other->section) ?: COMPARE(one->offset, other->offset) ?: COMPARE(a->order, b->order);
}

static uint32_t encode_variable(struct encoder *encoder, const struct dwarves_entity *entity)
{
	const struct dwarves_type *type = entity->type;
	bool has_tags = type->key.kind == DWARVES_TYPEDEF && !type->key.name;
	uint32_t id =
		encode_type(encoder, has_tags ? type->key.target : type, encoder_unit(encoder, entity->unit));
	size_t start = record_start(encoder, entity->name, RECORD_INFO(BTF_KIND_VAR, 0, false), id);

	record_push(encoder, entity->flags & DWARVES_EXTERNAL ? BTF_VAR_GLOBAL_ALLOCATED : BTF_VAR_STATIC);
	id = record_finish(encoder, start, true);
	if (has_tags)
		encode_decl_tags(encoder, type, id);
	return id;
}

/* The variables of one section, by offset. The kernel lets none overlap. */
static void encode_section(struct encoder *encoder, const struct placed *first, size_t count)
{
	const char *name = first->variable->place->section;
	const struct section *section = NULL;
	size_t start = record_start(encoder, name, 0, 0), kept = 0;
	uint64_t end = 0;

	for (size_t i = 1; i < encoder->object->section_count && !section; i++)
		if (strcmp(encoder->object->sections[i].name, name) == 0)
			section = &encoder->object->sections[i];
	for (size_t i = 0; i < count; i++) {
		const struct dwarves_variable *variable = first[i].variable;

		encoder->subject = variable->entity->name;
		if (variable->place->offset < end) {
			encoder_leave_out(encoder, variable->entity->name,
					  "it shares its bytes with another variable");
		} else if (encoder_accepts_name(encoder, variable->entity->name)) {
			record_push(encoder, encode_variable(encoder, variable->entity));
			record_push(encoder, variable->place->offset);
			record_push(encoder, variable->place->size);
			end = variable->place->offset + variable->place->size;
			kept++;
		}
	}
	end = max_u64(end, section ? section->size : 0);
	if (kept > RECORD_ITEM_LIMIT || end > UINT32_MAX)
		encoder_fail(encoder,
			     error_new("section %s: BTF cannot express more than 65,535 variables or 4 GiB",
				       name));
	if (encoder->error || !kept) {
		encoder->stack.count = start;
		return;
	}
	encoder->stack.items[start + 1] = RECORD_INFO(BTF_KIND_DATASEC, kept, false);
	encoder->stack.items[start + 2] = end;
	record_finish(encoder, start, true);
}

void encode_variables(struct encoder *encoder)
{
	VECTOR(struct placed) wanted = { 0 };
	const struct dwarves_variable *variable;

	for (size_t i = 0; (variable = dwarves_model_variable(encoder->model, i)); i++)
		if (is_wanted(encoder, variable))
			encoder_check_memory(encoder, vector_push(&wanted, (struct placed){ variable, i }));
	vector_sort(&wanted, compare_places);
	for (size_t first = 0, end = 0; first < wanted.count && !encoder->error; first = end) {
		const char *section = wanted.items[first].variable->place->section;

		while (end < wanted.count && strcmp(wanted.items[end].variable->place->section, section) == 0)
			end++;
		encode_section(encoder, &wanted.items[first], end - first);
	}
	vector_free(&wanted);
}
