/* The parts of a sample, in their public form. */
#include "api/state.h"
#include "base/deep_stack.h"

static struct dwarves_error *remark_on_binary(struct dwarves_profile *profile, const struct binary *binary)
{
	const unsigned parts_from_binaries = DWARVES_SAMPLE_SYMBOLS | DWARVES_SAMPLE_LINES |
					     DWARVES_SAMPLE_CALLERS | DWARVES_SAMPLE_ACCESS;
	const char *name = binary->kind == BINARY_USER ? binary->path : binary->name;

	if (!(binary->problem || binary->is_unverified) || !(profile->parts & parts_from_binaries) ||
	    map_get(&profile->remarked_binaries, binary->index))
		return NULL;
	if (!map_put(&profile->remarked_binaries, binary->index, binary))
		return error_no_memory();
	return profile_add_remark(profile, "%s: %s", name,
				  binary->problem ?: "no build ID was recorded, so it is taken on trust");
}

static struct dwarves_error *describe_frame(struct dwarves_profile *profile, const struct location *location,
					    struct dwarves_frame *frame)
{
	const struct binary *binary = location->binary;
	const struct dwarves_line *line = NULL;

	*frame = (struct dwarves_frame){ .ip = location->runtime_address,
					 .address = location->has_address ? location->address : 0,
					 .flags = location->has_address ? DWARVES_FRAME_LOCATED : 0 };
	if (!binary)
		return NULL;
	frame->dso = binary->name;
	frame->path = binary->path;
	if (system_mapping_at(profile->system, NULL, frame->ip) == location->mapping)
		frame->flags |= DWARVES_FRAME_KERNEL;

	struct dwarves_error *error = remark_on_binary(profile, binary);

	if (!error && (profile->parts & DWARVES_SAMPLE_SYMBOLS))
		error = location_function(location, &frame->symbol, &frame->symbol_offset);
	if (!error && (profile->parts & DWARVES_SAMPLE_LINES))
		error = location_line(location, &line);
	if (line) {
		frame->file = line->file;
		frame->line = line->line;
	}
	return error;
}

static struct dwarves_error *describe_frames(struct dwarves_profile *profile, const struct sample *sample)
{
	const struct location *locations = &sample->code;
	struct dwarves_record *record = &profile->record;
	struct dwarves_error *error = NULL;
	size_t count = 1;

	if (profile->parts & DWARVES_SAMPLE_CALLERS) {
		error = chain_walk(sample->system, sample->space, sample->recorded, sample->machine,
				   &profile->chain);
		if (error)
			return error;
		locations = profile->chain.frames.items;
		count = profile->chain.frames.count;
		record->flags |= profile->chain.is_cut ? DWARVES_RECORD_IS_CUT : 0;
	}

	struct dwarves_frame *frames = arena_alloc(&profile->record_arena, count * sizeof(*frames));
	const struct dwarves_frame **list =
		arena_alloc(&profile->record_arena, count * sizeof(const struct dwarves_frame *));

	if (!frames || !list)
		return error_no_memory();
	for (size_t i = 0; i < count && !error; i++) {
		list[i] = &frames[i];
		error = describe_frame(profile, &locations[i], &frames[i]);
	}
	if (sample->recorded->mode == MODE_KERNEL)
		frames[0].flags |= DWARVES_FRAME_KERNEL;
	record->frames = list;
	record->frame_count = count;
	return error;
}

static struct dwarves_error *resolve(void *heat)
{
	return heat_resolve(heat);
}

static struct dwarves_error *resolve_if_new(struct dwarves_profile *profile, const struct heat_site *site)
{
	if (map_get(&profile->resolved_sites, (uintptr_t)site))
		return NULL;

	struct dwarves_error *error = deep_stack_call(resolve, profile->heat);

	return error ?: map_put(&profile->resolved_sites, (uintptr_t)site, site) ? NULL : error_no_memory();
}

static struct dwarves_error *describe_access(struct dwarves_profile *profile, const struct sample *sample)
{
	struct heat_charge charge = { 0 };
	struct dwarves_error *error = profile->heat ? NULL : heat_new(NULL, &profile->heat);

	error = error ?: heat_add(profile->heat, sample, NULL, &charge) ?: resolve_if_new(profile, charge.site);
	if (error)
		return error;

	const struct heat_access *found = charge.site->access;
	struct dwarves_access access = {
		.outcome = heat_outcome_name(found->outcome),
		.reason = found->outcome == HEAT_UNKNOWN ? heat_reason_name(found->reason) : NULL,
		.address = found->address,
		.variable = found->variable,
		.width = found->width,
		.flags = (charge.flags & HEAT_READ ? DWARVES_ACCESS_READ : 0) |
			 (charge.flags & HEAT_WRITE ? DWARVES_ACCESS_WRITE : 0) |
			 (charge.flags & HEAT_ATOMIC ? DWARVES_ACCESS_ATOMIC : 0),
	};

	if (found->member) {
		access.type = found->member->type->type;
		access.type_name = found->member->type->qualified_name;
		access.member = found->member->path;
		access.offset = found->offset;
	}
	for (const char *text; !error && (text = heat_remark(profile->heat, profile->heat_remark_count));
	     profile->heat_remark_count++)
		error = profile_add_remark(profile, "%s", text);
	profile->record.access = arena_copy(&profile->record_arena, &access, sizeof(access));
	return error ?: profile->record.access ? NULL : error_no_memory();
}

static struct dwarves_error *read_formats(struct dwarves_profile *profile)
{
	const struct out *live = &profile->sampling.tracing_data;
	struct span data = profile->file ? profile->header->tracing_data
					 : (struct span){ (const uint8_t *)live->text, live->length };
	struct dwarves_error *error = data.size
					      ? tracing_data_parse(data, &profile->tracepoints)
					      : error_new("the formats of its tracepoints were not recorded");

	profile->were_formats_read = true;
	if (!error || error->code == DWARVES_ERROR_NO_MEMORY)
		return error;

	struct dwarves_error *failure = profile_add_remark(profile, "%s", error->message);

	error_free(error);
	return failure;
}

/* False if the record is too short for it. */
static bool describe_field(const struct tracepoint_field *format, struct span raw,
			   struct dwarves_field *field)
{
	struct span bytes;

	if (!tracepoint_bytes(format, raw, &bytes))
		return false;
	*field = (struct dwarves_field){
		.name = format->name, .type = format->type, .bytes = bytes.data, .size = bytes.size
	};
	if (format->kind == TRACEPOINT_STRING) {
		field->kind = DWARVES_FIELD_STRING;
	} else if (tracepoint_number(format, raw, &field->number)) {
		field->kind = format->is_signed ? DWARVES_FIELD_SIGNED : DWARVES_FIELD_UNSIGNED;
	} else {
		field->kind = DWARVES_FIELD_ARRAY;
		field->element_size = format->element_size ?: 1;
		field->has_signed_elements = format->is_signed;
	}
	return true;
}

static struct dwarves_error *describe_fields(struct dwarves_profile *profile,
					     const struct perf_sample *sample)
{
	struct dwarves_error *error = profile->were_formats_read ? NULL : read_formats(profile);
	const struct tracepoint *format = map_get(&profile->tracepoints.by_id, sample->event->attr.config);
	struct dwarves_record *record = &profile->record;

	if (error || !format || !format->field_count)
		return error;

	struct dwarves_field *fields =
		arena_alloc(&profile->record_arena, format->field_count * sizeof(*fields));
	const struct dwarves_field **list = arena_alloc(
		&profile->record_arena, format->field_count * sizeof(const struct dwarves_field *));

	if (!fields || !list)
		return error_no_memory();
	for (size_t i = 0; i < format->field_count; i++)
		if (!format->fields[i].is_common &&
		    describe_field(&format->fields[i], sample->raw, &fields[i]))
			list[record->field_count++] = &fields[i];
	record->fields = list;
	return NULL;
}

struct dwarves_error *profile_describe_sample(struct dwarves_profile *profile,
					      const struct perf_sample *recorded)
{
	struct dwarves_record *record = &profile->record;
	struct sample sample;

	record->flags |= recorded->is_exact ? DWARVES_RECORD_IS_EXACT : 0;
	record->event = profile->events.items[recorded->event->index];
	record->period = recorded->period;
	record->data_address = recorded->address;
	record->data_source = recorded->data_source;
	record->weight = recorded->weight;
	arena_reset(&profile->record_arena);

	struct dwarves_error *error = sample_locate(profile->system, recorded, profile->machine, &sample)
					      ?: describe_frames(profile, &sample);

	if (!error && (profile->parts & DWARVES_SAMPLE_ACCESS))
		error = describe_access(profile, &sample);
	if (!error && (profile->parts & DWARVES_SAMPLE_FIELDS) &&
	    recorded->event->attr.type == PERF_TYPE_TRACEPOINT)
		error = describe_fields(profile, recorded);
	return error;
}
