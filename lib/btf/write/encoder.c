#include "btf/write/encoder.h"

enum {
	/* The kernel's limits. */
	LONGEST_NAME = 511,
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

uint32_t encode_string(struct encoder *encoder, const char *text)
{
	if (!text || !*text)
		return 0;

	uint32_t offset = map_get_number(&encoder->strings, (uintptr_t)text);

	if (!offset)
		encoder_check_memory(encoder,
				     blob_add_string(encoder->blob, text, &offset) &&
					     map_put_number(&encoder->strings, (uintptr_t)text, offset));
	if (offset > LAST_STRING)
		return encoder_fail(encoder,
				    error_new("its names take more than the 16 MiB that BTF has room for"));
	return offset;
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
	if (id > LAST_ID)
		return encoder_fail(encoder,
				    error_new("it has more types than the 1,048,575 that BTF has room for"));
	encoder_check_memory(encoder,
			     blob_add_record(encoder->blob, record) &&
				     (is_distinct || map_put_number(&encoder->by_content, hash, id)));
	return encoder->error ? 0 : id;
}

uint32_t encode_head(struct encoder *encoder, const char *name, uint32_t info, uint32_t size_or_type)
{
	return record_finish(encoder, record_start(encoder, name, info, size_or_type), false);
}

void encode_decl_tag(struct encoder *encoder, const char *text, uint32_t id, uint32_t component)
{
	size_t start = record_start(encoder, text, RECORD_INFO(BTF_KIND_DECL_TAG, 0, false), id);

	record_push(encoder, component);
	record_finish(encoder, start, false);
}

void encode_decl_tags(struct encoder *encoder, const struct dwarves_type *annotated, uint32_t id)
{
	if (!encoder_has(encoder, DWARVES_BTF_DECL_TAG) || annotated->key.kind == DWARVES_ENUM)
		return;
	for (uint32_t i = 0; i < annotated->key.enumerator_count; i++) {
		const struct dwarves_enumerator *tag = &annotated->enumerators[i];

		if (tag->value == ANNOTATES_WHOLE || tag->value < annotated->key.field_count)
			encode_decl_tag(encoder, tag->name, id, tag->value);
	}
}

void encoder_leave_out(const struct encoder *encoder, const char *name, const char *reason)
{
	if (encoder->opts->left_out)
		encoder->opts->left_out(encoder->opts->context, name, reason);
}

bool encoder_accepts_name(struct encoder *encoder, const char *name)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.");

	if (!name[length] && length <= LONGEST_NAME && (*name < '0' || *name > '9'))
		return true;
	if (encoder_has(encoder, DWARVES_BTF_ENCODE_FORCE))
		encoder_leave_out(encoder, name, "its name is not valid in BTF");
	else
		encoder_fail(encoder, error_new("the name '%s' is not valid in BTF: leave such symbols out "
						"with --btf_encode_force",
						name));
	return false;
}

bool symbol_has_stem(const char *symbol, const char *name)
{
	size_t length = strlen(name);

	return symbol && strncmp(symbol, name, length) == 0 && (!symbol[length] || symbol[length] == '.');
}

static bool start(struct encoder *encoder)
{
	size_t count = encoder->model->units.count;
	uint32_t empty;

	encoder->lone_units = calloc(count + 1, sizeof(*encoder->lone_units));
	if (!encoder->lone_units)
		return false;
	for (size_t i = 0; i < count; i++)
		encoder->lone_units[i].unit = i;
	return blob_add_string(encoder->blob, "", &empty) &&
	       variants_find(&encoder->variants, encoder->model);
}

struct dwarves_error *encode_model(const struct dwarves_model *model, const struct object *object,
				   const struct blob *base, const struct dwarves_btf_opts *opts,
				   struct blob *out)
{
	struct encoder encoder = { model, object, opts, out };

	encoder_check_memory(&encoder, start(&encoder));
	if (!encoder.error) {
		encode_listed_types(&encoder);
		encode_functions(&encoder, base);
		encode_variables(&encoder);
		keep_promises(&encoder);
	}
	variants_free(&encoder.variants);
	free(encoder.lone_units);
	map_free(&encoder.strings);
	map_free(&encoder.ids);
	map_free(&encoder.by_content);
	vector_free(&encoder.stack);
	vector_free(&encoder.promises);
	return encoder.error;
}
