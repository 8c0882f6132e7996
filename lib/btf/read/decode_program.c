/* The functions and variables of a blob. BTF says nothing of their code, symbols or source. */
#include "btf/read/decode.h"
#include "model/annotation.h"
#include "model/program.h"

struct program_decoder {
	struct decoder *decoder;
	struct merged_entity **variables; /* by record, or NULL */
	VECTOR(const char *) names;
	/* By record, if tags are wanted: of a function its first tag, and of a tag the next one. 0 ends. */
	uint32_t *tag_links;
	VECTOR(struct dwarves_enumerator) tags;
};

static bool link_tags(struct program_decoder *state)
{
	const struct blob *blob = state->decoder->blob;
	uint32_t first = blob_first_id(blob);

	state->tag_links = calloc(blob->starts.count + 1, sizeof(*state->tag_links));
	for (uint32_t id = blob_end_id(blob) - 1; state->tag_links && id >= first; id--) {
		const struct btf_type *tag = blob_record(blob, id);

		/* With the flag, it stands for some other attribute than btf_decl_tag. */
		if (!btf_is_decl_tag(tag) || btf_kflag(tag) || tag->type < first ||
		    !btf_is_func(blob_record(blob, tag->type)))
			continue;
		state->tag_links[id - first] = state->tag_links[tag->type - first];
		state->tag_links[tag->type - first] = id;
	}
	return state->tag_links;
}

/* @prototype with the tags of the function @id, as model/annotation.h has them. NULL on failure. */
static const struct dwarves_type *with_tags(struct program_decoder *state, uint32_t id,
					    const struct dwarves_type *prototype)
{
	struct decoder *decoder = state->decoder;
	struct type_key key = prototype->key;

	while (state->tag_links && (id = state->tag_links[id - blob_first_id(decoder->blob)])) {
		const struct btf_type *record = blob_record(decoder->blob, id);
		const char *text = decode_name(decoder, record->name_off);
		uint32_t component = btf_decl_tag(record)->component_idx;

		if (!text || (component != ANNOTATES_WHOLE && component >= key.field_count))
			continue;
		if (!vector_reserve(&state->tags, key.enumerator_count + 1))
			return decoder_out_of_memory(decoder);

		struct dwarves_enumerator *tag = &state->tags.items[key.enumerator_count++];

		memset(tag, 0, sizeof(*tag));
		tag->name = text;
		tag->value = component;
	}
	if (!key.enumerator_count)
		return prototype;

	struct dwarves_type *tagged = model_type(decoder->model, &key, prototype->fields, state->tags.items);

	if (!tagged)
		return decoder_out_of_memory(decoder);
	type_add_notes(tagged, prototype->notes);
	return tagged;
}

/* False if the record is not wanted. Functions and variables number their linkages alike. */
static bool describe(struct decoder *decoder, uint32_t id, unsigned linkage, struct description *description)
{
	const struct btf_type *record = blob_record(decoder->blob, id);

	if (linkage == BTF_FUNC_EXTERN && !(decoder->opts->parts & DWARVES_LOAD_DECLARATIONS))
		return false;
	*description = (struct description){ .entity.rank = { decoder->rank, id },
					     .is_function = btf_is_func(record) };
	description->entity.info = (struct dwarves_entity){
		.name = decode_name(decoder, record->name_off),
		.input = decoder->name,
		.type = decode_type(decoder, record->type, BTF_BY_VALUE),
		.position = { .unit = decoder->name, .entry_offset = id },
		.flags = (linkage != BTF_FUNC_STATIC ? DWARVES_EXTERNAL : 0) |
			 (linkage == BTF_FUNC_EXTERN ? DWARVES_UNDEFINED : 0),
	};
	return description->entity.info.name && description->entity.info.type;
}

static void add_function(struct program_decoder *state, uint32_t id)
{
	struct decoder *decoder = state->decoder;
	const struct dwarves_load_opts *opts = decoder->opts;
	const struct btf_type *record = blob_record(decoder->blob, id);
	const struct btf_type *prototype = blob_record(decoder->blob, record->type);
	struct description description;
	const struct dwarves_entity *info = &description.entity.info;

	if (!btf_is_func_proto(prototype)) {
		decoder_fail(decoder, id, "is a function without a prototype");
		return;
	}
	if (!describe(decoder, id, record_item_count(record), &description) ||
	    (opts->keep_function && !opts->keep_function(opts->context, info->name, info->type)))
		return;
	description.entity.info.type = with_tags(state, id, info->type);
	if (!info->type)
		return;
	state->names.count = 0;
	for (uint32_t i = 0; i < info->type->key.field_count; i++)
		if (!vector_push(&state->names, decode_name(decoder, btf_params(prototype)[i].name_off)))
			decoder_out_of_memory(decoder);
	description.parameter_names = state->names.items;
	if (!decoder->error && !program_add_description(decoder->model->program, &description))
		decoder_out_of_memory(decoder);
}

static void add_variable(struct program_decoder *state, uint32_t id)
{
	struct decoder *decoder = state->decoder;
	struct merged_entity **merged = &state->variables[id - blob_first_id(decoder->blob)];
	struct description description;

	if (describe(decoder, id, btf_var(blob_record(decoder->blob, id))->linkage, &description) &&
	    !(*merged = program_add_description(decoder->model->program, &description)))
		decoder_out_of_memory(decoder);
}

static void place_variables(struct program_decoder *state, const struct btf_type *section)
{
	struct decoder *decoder = state->decoder;
	const char *name = decode_name(decoder, section->name_off);
	unsigned flags = DWARVES_PLACE_UNLINKED;

	if (name && strncmp(name, ".rodata", strlen(".rodata")) != 0)
		flags |= DWARVES_PLACE_WRITABLE;
	if (name && strcmp(name, ".data..percpu") == 0)
		flags |= DWARVES_PLACE_PER_CPU;
	for (unsigned i = 0; name && i < record_item_count(section); i++) {
		const struct btf_var_secinfo *item = &btf_var_secinfos(section)[i];
		uint32_t first = blob_first_id(decoder->blob);
		struct merged_entity *merged =
			item->type >= first ? state->variables[item->type - first] : NULL;

		if (!merged)
			continue;

		struct placement storage = { .place = { .input = decoder->name,
							.section = name,
							.address = item->offset,
							.offset = item->offset,
							.size = item->size,
							.flags = flags },
					     .unit_name = decoder->name,
					     .rank = { decoder->rank, item->type } };
		struct placement *kept = placement_new(&decoder->model->program->arena, &storage, false);

		if (kept)
			merged_add_placement(merged, kept);
		else
			decoder_out_of_memory(decoder);
	}
}

void decode_program(struct decoder *decoder)
{
	const struct blob *blob = decoder->blob;
	unsigned parts = decoder->opts->parts;

	if (!(parts & (DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_VARIABLES)))
		return;

	struct program_decoder state = { .decoder = decoder,
					 .variables = calloc(blob->starts.count + 1, sizeof(void *)) };

	if (!state.variables || (!decoder->model->program && !program_start(decoder->model)) ||
	    ((parts & DWARVES_LOAD_DECL_TAGS) && !link_tags(&state)))
		decoder_out_of_memory(decoder);
	for (uint32_t id = blob_first_id(blob); id < blob_end_id(blob) && !decoder->error; id++) {
		if (btf_is_func(blob_record(blob, id)) && (parts & DWARVES_LOAD_FUNCTIONS))
			add_function(&state, id);
		else if (btf_is_var(blob_record(blob, id)) && (parts & DWARVES_LOAD_VARIABLES))
			add_variable(&state, id);
	}
	/* A compiler leaves the size of a section, and the offsets in it, for the loader to fill in. */
	for (uint32_t id = blob_first_id(blob); id < blob_end_id(blob) && !decoder->error; id++)
		if (btf_is_datasec(blob_record(blob, id)) && blob_record(blob, id)->size)
			place_variables(&state, blob_record(blob, id));
	free((void *)state.variables);
	free(state.tag_links);
	vector_free(&state.names);
	vector_free(&state.tags);
}
