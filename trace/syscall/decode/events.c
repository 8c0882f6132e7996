#include "syscall/decode/private.h"

struct dwarves_error *decode_event(struct decoder *decoder, const struct record *record,
				   struct traced_event *event)
{
	const struct event_record *stored = (const struct event_record *)record;
	struct cursor strings =
		cursor_at((struct span){ (const uint8_t *)record, record->size }, sizeof(*stored), false);

	if (!vector_reserve(&decoder->fields, stored->field_count) ||
	    !vector_reserve(&decoder->frames, stored->frame_count))
		return error_no_memory();
	*event = (struct traced_event){
		.time = record->time,
		.cpu = stored->cpu,
		.fields = decoder->fields.items,
		.field_count = stored->field_count,
		.chain = { decoder->frames.items, stored->frame_count, record->flags & RECORD_CHAIN_IS_CUT },
	};
	event->name = cursor_string(&strings);
	event->text = cursor_string(&strings);
	for (size_t i = 0; i < stored->field_count; i++) {
		decoder->fields.items[i].name = cursor_string(&strings);
		decoder->fields.items[i].value = cursor_string(&strings);
	}
	for (size_t i = 0; i < stored->frame_count; i++) {
		decoder->frames.items[i].address = cursor_string(&strings);
		decoder->frames.items[i].symbol = cursor_string(&strings);
		decoder->frames.items[i].object = cursor_string(&strings);
	}
	return strings.overrun ? error_new("the record of an event is damaged") : NULL;
}
