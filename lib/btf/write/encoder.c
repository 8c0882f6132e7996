#include "btf/write/encoder.h"

enum {
	/* The kernel's limits. */
	LAST_ID = 0xfffff,
	LAST_STRING = 0xffffff,
};

uint32_t encoder_fail(struct encoder *encoder, struct dwarves_error *error)
{
	if (encoder->error)
		error_free(error);
	else
		encoder->error = error;
	return 0;
}

void encoder_check_memory(struct encoder *encoder, bool succeeded)
{
	if (!succeeded)
		encoder_fail(encoder, error_no_memory());
}

void encoder_note(struct encoder *encoder, const char *format, ...)
{
	char *reason = NULL;
	va_list arguments;

	if (encoder->error)
		return;
	va_start(arguments, format);
	if (vasprintf(&reason, format, arguments) < 0)
		reason = NULL;
	va_end(arguments);
	encoder_check_memory(
		encoder, reason && account_note(encoder->account, encoder->subject, inexpressible(reason)));
	free(reason);
}

void encoder_note_exclusion(struct encoder *encoder, const char *reason)
{
	encoder_check_memory(encoder, account_note(encoder->account, encoder->subject, excluded(reason)));
}

void encoder_settle(struct encoder *encoder, const char *symbol, uint64_t address, struct verdict verdict)
{
	encoder_check_memory(encoder, !symbol || account_settle(encoder->account, symbol, address, verdict));
}

struct dwarves_error *check_limits(const struct blob *blob)
{
	if (blob_end_id(blob) - 1 > LAST_ID)
		return error_with_code(DWARVES_ERROR_LIMIT,
				       "it has more types than the 1,048,575 that BTF has room for");
	if (blob->strings.count + (blob->base ? blob->base->strings.count : 0) > LAST_STRING)
		return error_with_code(DWARVES_ERROR_LIMIT,
				       "its names take more than the 16 MiB that BTF has room for");
	return NULL;
}

uint32_t encode_string(struct encoder *encoder, const char *text)
{
	if (!text || !*text)
		return 0;

	uint32_t offset = map_get_number(&encoder->strings, (uintptr_t)text);

	if (!offset)
		encoder_check_memory(encoder,
				     blob_add_string(encoder->blob, text, &offset) &&
					     map_put_number(&encoder->strings, (uintptr_t)text, offset));
	return offset > LAST_STRING ? encoder_fail(encoder, check_limits(encoder->blob)) : offset;
}

void record_push(struct encoder *encoder, uint32_t word)
{
	encoder_check_memory(encoder, vector_push(&encoder->stack, word));
}

size_t record_start(struct encoder *encoder, const char *name, uint32_t info, uint32_t size_or_type)
{
	size_t start = encoder->stack.count;

	record_push(encoder, encode_string(encoder, name));
	record_push(encoder, info);
	record_push(encoder, size_or_type);
	return start;
}

uint32_t record_finish(struct encoder *encoder, size_t start, bool is_distinct)
{
	size_t size = (encoder->stack.count - start) * sizeof(uint32_t);

	encoder->stack.count = start;
	if (encoder->error)
		return 0;

	const uint32_t *record = &encoder->stack.items[start];
	uint64_t hash = is_distinct ? 0 : identity_of(record, size, 0).low;
	uint32_t id = is_distinct ? 0 : map_get_number(&encoder->by_content, hash);

	if (id && blob_record(encoder->blob, id)->info == record[1] &&
	    !memcmp(blob_record(encoder->blob, id), record, size))
		return id;
	id = blob_end_id(encoder->blob);
	encoder_check_memory(encoder,
			     blob_add_record(encoder->blob, record) &&
				     (is_distinct || map_put_number(&encoder->by_content, hash, id)));
	if (id > LAST_ID)
		encoder_fail(encoder, check_limits(encoder->blob));
	return encoder->error ? 0 : id;
}

uint32_t encode_head(struct encoder *encoder, const char *name, uint32_t info, uint32_t size_or_type)
{
	return record_finish(encoder, record_start(encoder, name, info, size_or_type), false);
}

const struct btf_type *encoded_bare(const struct encoder *encoder, uint32_t id)
{
	const struct btf_type *record = blob_record(encoder->blob, id);

	while (btf_is_mod(record) || btf_is_typedef(record))
		record = blob_record(encoder->blob, record->type);
	return record;
}

bool encoded_size(const struct encoder *encoder, uint32_t id, uint64_t *size)
{
	const struct btf_type *record = encoded_bare(encoder, id);
	uint64_t count = 1;

	for (; btf_is_array(record); record = encoded_bare(encoder, btf_array(record)->type))
		count *= btf_array(record)->nelems;
	*size = count * (btf_is_ptr(record) ? encoder->pointer_size : record->size);
	return !btf_is_void(record) && !btf_is_fwd(record) && !btf_is_func_proto(record);
}

void encode_decl_tag(struct encoder *encoder, const char *text, uint32_t id, uint32_t component)
{
	size_t start = record_start(encoder, text, RECORD_INFO(BTF_KIND_DECL_TAG, 0, false), id);

	record_push(encoder, component);
	record_finish(encoder, start, false);
}

void encode_own_tag(struct encoder *encoder, const struct dwarves_enumerator *tag, uint32_t id)
{
	if (tag->value == ANNOTATES_WHOLE && encoder_has(encoder, DWARVES_BTF_DECL_TAG))
		encode_decl_tag(encoder, tag->name, id, ANNOTATES_WHOLE);
	if (tag->value == ANNOTATES_TARGET && encoder_has(encoder, DWARVES_BTF_TYPE_TAG))
		encoder_note(encoder, "the type tag '%s' is left out: only a pointer can have one",
			     tag->name);
}

void encode_decl_tags(struct encoder *encoder, const struct dwarves_type *annotated, uint32_t id)
{
	for (uint32_t i = 0; i < annotated->key.enumerator_count; i++) {
		const struct dwarves_enumerator *tag = &annotated->enumerators[i];

		if (tag->value >= ANNOTATES_TARGET)
			encode_own_tag(encoder, tag, id);
		else if (tag->value < annotated->key.field_count &&
			 encoder_has(encoder, DWARVES_BTF_DECL_TAG))
			encode_decl_tag(encoder, tag->name, id, tag->value);
	}
}

static bool start(struct encoder *encoder)
{
	size_t count = encoder->model->units.count;
	uint32_t empty;

	/* That of the types, which is not the ELF class on AVR or x32. */
	encoder->pointer_size =
		encoder->model->all.count ? encoder->model->all.items[0]->key.machine->pointer_size : 8;
	encoder->lone_units = calloc(count + 1, sizeof(*encoder->lone_units));
	if (!encoder->lone_units)
		return false;
	for (size_t i = 0; i < count; i++)
		encoder->lone_units[i].unit = i;
	return blob_add_string(encoder->blob, "", &empty);
}

static void encode_all(struct encoder *encoder)
{
	encoder_check_memory(encoder, start(encoder));
	if (encoder->error)
		return;
	encode_listed_types(encoder);
	encode_functions(encoder);
	encode_variables(encoder);
	keep_promises(encoder);
	/* Only split BTF may be without types. */
	if (!encoder->base && !encoder->blob->starts.count)
		encode_integer(encoder, "int", 4, BTF_INT_SIGNED);
}

struct dwarves_error *encoder_run(struct encoder *encoder)
{
	encode_all(encoder);
	free(encoder->lone_units);
	map_free(&encoder->strings);
	map_free(&encoder->ids);
	map_free(&encoder->by_content);
	map_free(&encoder->made_names);
	map_free(&encoder->searched);
	arena_free(&encoder->arena);
	vector_free(&encoder->stack);
	vector_free(&encoder->members);
	vector_free(&encoder->promises);
	return encoder->error;
}
