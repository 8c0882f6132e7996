#include "btf/write/distill.h"

#include "btf/write/copier.h"

static bool is_outlined(const struct blob *split, uint32_t id)
{
	const struct btf_type *record = blob_record(split, id);

	return id < blob_first_id(split) && record->name_off &&
	       (btf_is_composite(record) || btf_is_any_enum(record) || btf_is_int(record) ||
		btf_is_float(record) || btf_is_fwd(record));
}

static void number_marked(struct copier *copier)
{
	uint32_t next = 1;

	for (int outlined = 1; outlined >= 0; outlined--)
		for (uint32_t id = 1; id < blob_end_id(copier->source); id++)
			if (copier->new_ids[id] && is_outlined(copier->source, id) == outlined)
				copier->new_ids[id] = next++;
}

static bool copy_records(struct copier *copier, struct blob *target, bool outlined)
{
	copier->target = target;
	map_free(&copier->strings);
	for (uint32_t id = 1; id < blob_end_id(copier->source); id++) {
		const struct btf_type *record = blob_record(copier->source, id);
		struct btf_type shell = *record;
		bool is_shell = outlined && (btf_is_composite(record) || btf_is_any_enum(record));

		if (!copier->new_ids[id] || is_outlined(copier->source, id) != outlined)
			continue;
		shell.info = RECORD_INFO(btf_is_enum64(record) ? BTF_KIND_ENUM : btf_kind(record), 0, false);
		if (!copier_add(copier, is_shell ? &shell : record))
			return false;
	}
	return true;
}

bool distill(const struct blob *split, struct blob *outline, struct blob *out)
{
	struct copier copier;
	uint32_t empty;
	bool sound = copier_start(&copier, split, outline) && blob_add_string(outline, "", &empty);

	out->base = outline;
	copier.is_leaf = is_outlined;
	for (uint32_t id = blob_first_id(split); sound && id < blob_end_id(split); id++)
		sound = copier_mark(&copier, id);
	if (sound)
		number_marked(&copier);
	sound = sound && copy_records(&copier, outline, true) && copy_records(&copier, out, false);
	copier_free(&copier);
	return sound;
}

/* What a type of the outline has in common with the one that it stands for. */
static uint64_t match_key(const struct blob *blob, uint32_t id, bool with_size)
{
	const struct btf_type *record = blob_record(blob, id);
	const char *name = blob_string(blob, record->name_off);
	uint64_t kind = btf_is_enum64(record) ? BTF_KIND_ENUM : btf_kind(record);

	return name_key(name, strlen(name)) + (kind << 33) + (with_size ? record->size + UINT64_C(1) : 0);
}

struct dwarves_error *outline_match(const struct blob *outline, const struct blob *base, uint32_t *ids)
{
	struct map by_key = { 0 };
	struct dwarves_error *error = NULL;

	for (uint32_t id = blob_end_id(base) - 1; id && !error; id--)
		if (blob_record(base, id)->name_off && !btf_is_func(blob_record(base, id)) &&
		    (!map_put_number(&by_key, match_key(base, id, true), id) ||
		     !map_put_number(&by_key, match_key(base, id, false), id)))
			error = error_no_memory();
	for (uint32_t id = 1; id < blob_end_id(outline) && !error; id++) {
		const struct btf_type *record = blob_record(outline, id);

		ids[id] = map_get_number(&by_key, match_key(outline, id, true));
		if (!ids[id] && btf_is_composite(record))
			ids[id] = map_get_number(&by_key, match_key(outline, id, false));
		if (!ids[id] && !btf_is_fwd(record))
			error = error_new("the split BTF was made for another base: this one has no '%s'",
					  blob_string(outline, record->name_off));
	}
	map_free(&by_key);
	return error;
}
