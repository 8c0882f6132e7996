#include "btf/format/record.h"

const struct record_shape record_shapes[KNOWN_KINDS] = {
	[BTF_KIND_INT] = { .extra_words = 1 },
	[BTF_KIND_PTR] = { .refers = true },
	[BTF_KIND_ARRAY] = { .extra_words = 3 },
	[BTF_KIND_STRUCT] = { .item_words = 3, .items_named = true, .items_typed = true },
	[BTF_KIND_UNION] = { .item_words = 3, .items_named = true, .items_typed = true },
	[BTF_KIND_ENUM] = { .item_words = 2, .items_named = true },
	[BTF_KIND_FWD] = { 0 },
	[BTF_KIND_TYPEDEF] = { .refers = true },
	[BTF_KIND_VOLATILE] = { .refers = true },
	[BTF_KIND_CONST] = { .refers = true },
	[BTF_KIND_RESTRICT] = { .refers = true },
	[BTF_KIND_FUNC] = { .refers = true },
	[BTF_KIND_FUNC_PROTO] = { .refers = true, .item_words = 2, .items_named = true, .items_typed = true },
	[BTF_KIND_VAR] = { .refers = true, .extra_words = 1 },
	[BTF_KIND_DATASEC] = { .item_words = 3, .items_typed = true },
	[BTF_KIND_FLOAT] = { 0 },
	[BTF_KIND_DECL_TAG] = { .refers = true, .extra_words = 1 },
	[BTF_KIND_TYPE_TAG] = { .refers = true },
	[BTF_KIND_ENUM64] = { .item_words = 3, .items_named = true },
};

bool record_visit(uint32_t *record, bool (*visit)(void *context, uint32_t *word, bool is_string),
		  void *context)
{
	const struct btf_type *head = (const struct btf_type *)record;
	struct word_run names = record_item_names(head), types = record_item_types(head);

	if (!visit(context, &record[0], true) || (record_refers(head) && !visit(context, &record[2], false)))
		return false;
	for (size_t at = names.first; at < names.end; at += names.step)
		if (!visit(context, &record[at], true))
			return false;
	for (size_t at = types.first; at < types.end; at += types.step)
		if (!visit(context, &record[at], false))
			return false;
	return true;
}
