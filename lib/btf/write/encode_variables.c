#include "btf/write/encoder.h"
#include "model/program.h"

/* What the kernel's macros define for the linker's sake, by the thousand. */
static const char *const scaffolding[] = { "__UNIQUE_ID", "__tpstrtab_", "__exitcall_",
					   "__func_stack_frame_non_standard_" };

struct placed {
	const struct dwarves_variable *variable;
	size_t order;
};

/* Why @variable, which has a place and a symbol, is not to get a record; or NULL. */
static const char *exclusion_of(const struct encoder *encoder, const struct dwarves_variable *variable)
{
	const struct dwarves_place *place = variable->place;
	const char *name = variable->entity->name;

	if (!encoder_has(encoder, DWARVES_BTF_VAR | DWARVES_BTF_GLOBAL_VAR))
		return "variables were not asked for";
	if (!(place->flags & DWARVES_PLACE_PER_CPU) && !encoder_has(encoder, DWARVES_BTF_GLOBAL_VAR))
		return "only per-CPU variables were asked for";
	if (!place->section || !place->size)
		return "it has no bytes in a section";
	if (!symbol_has_stem(variable->symbol, name))
		return "its name in the source is another";
	for (size_t i = 0; !(place->flags & DWARVES_PLACE_PER_CPU) && i < ARRAY_SIZE(scaffolding); i++)
		if (strncmp(name, scaffolding[i], strlen(scaffolding[i])) == 0)
			return "it is only there for the kernel's build";
	return NULL;
}

static int compare_places(const void *left, const void *right)
{
	const struct placed *a = left, *b = right;
	const struct dwarves_place *one = a->variable->place, *other = b->variable->place;

	return strcmp(one->section, other->section) ?: COMPARE(one->offset, other->offset) ?: COMPARE(a->order, b->order);
}

static bool has_tags(const struct dwarves_entity *entity)
{
	return entity->type->key.kind == DWARVES_TYPEDEF && !entity->type->key.name;
}

static uint32_t encode_type_of(struct encoder *encoder, const struct dwarves_entity *entity)
{
	encoder->subject = entity->name;
	return encode_type(encoder, has_tags(entity) ? entity->type->key.target : entity->type,
			   encoder_unit(encoder, entity->unit));
}

/* A section's record, while it is on the stack. */
struct section_record {
	size_t count;
	uint64_t end; /* of its last variable */
};

static struct verdict add_variable(struct encoder *encoder, const struct dwarves_variable *variable,
				   struct section_record *section)
{
	const struct dwarves_entity *entity = variable->entity;
	const struct dwarves_place *place = variable->place;
	uint32_t type = encode_type_of(encoder, entity);
	uint64_t size;

	if (place->offset < section->end)
		return excluded("it shares its bytes with another variable");
	if (!encoder_accepts_name(encoder, entity->name))
		return excluded(INVALID_NAME);
	if (section->count == RECORD_ITEM_LIMIT || place->offset + place->size > UINT32_MAX)
		return inexpressible("it lies beyond the first 65,535 variables, or 4 GiB, of its section");
	if (entity->flags & DWARVES_UNTYPED)
		return undescribed("its unit's debug information has no types");
	if (!encoded_size(encoder, type, &size))
		return inexpressible("the size of its type is not known");
	if (size > place->size)
		return inexpressible("the compiler gave it fewer bytes than its type has");

	size_t start = record_start(encoder, entity->name, RECORD_INFO(BTF_KIND_VAR, 0, false), type);

	record_push(encoder, entity->flags & DWARVES_EXTERNAL ? BTF_VAR_GLOBAL_ALLOCATED : BTF_VAR_STATIC);

	uint32_t id = record_finish(encoder, start, true);

	if (has_tags(entity))
		encode_decl_tags(encoder, entity->type, id);
	record_push(encoder, id);
	record_push(encoder, place->offset);
	record_push(encoder, place->size);
	section->end = place->offset + place->size;
	section->count++;
	return (struct verdict){ .outcome = DWARVES_BTF_DESCRIBED };
}

static uint64_t section_size(const struct object *object, const char *name)
{
	for (size_t i = 1; i < object->section_count; i++)
		if (strcmp(object->sections[i].name, name) == 0)
			return object->sections[i].size;
	return 0;
}

/* The variables of one section, by offset. The kernel lets none overlap. */
static void encode_section(struct encoder *encoder, const struct placed *first, size_t count)
{
	const char *name = first->variable->place->section;

	encoder->subject = name;

	size_t start = record_start(encoder, valid_name(encoder, name), 0, 0);
	struct section_record section = { 0 };

	for (size_t i = 0; i < count && !encoder->error; i++) {
		const struct dwarves_variable *variable = first[i].variable;

		encoder_settle(encoder, variable->symbol, variable->place->address,
			       add_variable(encoder, variable, &section));
	}
	if (encoder->error || !section.count) {
		encoder->stack.count = start;
		return;
	}
	encoder->stack.items[start + 1] = RECORD_INFO(BTF_KIND_DATASEC, section.count, false);
	encoder->stack.items[start + 2] =
		min_u64(max_u64(section.end, section_size(encoder->object, name)), UINT32_MAX);
	record_finish(encoder, start, true);
}

void encode_variables(struct encoder *encoder)
{
	const struct program *program = encoder->model->program;
	VECTOR(struct placed) wanted = { 0 };

	for (size_t i = 0; i < program->variables.count && !encoder->error; i++) {
		const struct dwarves_variable *variable = &program->variables.items[i]->info;

		/* A variable that the linker discarded is left at address 0, where the per-CPU section may
		 * start. */
		if (!variable->place || !variable->symbol || !entity_is_defined(variable->entity))
			continue;
		/* With or without a record, a program may ask for its type by number. */
		encode_type_of(encoder, variable->entity);

		const char *exclusion = exclusion_of(encoder, variable);

		if (exclusion)
			encoder_settle(encoder, variable->symbol, variable->place->address,
				       excluded(exclusion));
		else
			encoder_check_memory(
				encoder,
				vector_push(&wanted, (struct placed){ .variable = variable, .order = i }));
	}
	vector_sort(&wanted, compare_places);
	for (size_t first = 0, end = 0; first < wanted.count && !encoder->error; first = end) {
		const char *section = wanted.items[first].variable->place->section;

		while (end < wanted.count && strcmp(wanted.items[end].variable->place->section, section) == 0)
			end++;
		encode_section(encoder, &wanted.items[first], end - first);
	}
	vector_free(&wanted);
}
