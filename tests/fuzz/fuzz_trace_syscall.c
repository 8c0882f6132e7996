/* The input is a file of stracer record, or a kernel's BTF. No text of a call may hold a control character.
 */
#include "base/utf8.h"
#include "fuzz.h"
#include "syscall/decoder.h"
#include "syscall/live/kernel_types.h"

static void require_printable(const char *bytes, size_t size)
{
	char *text = calloc(size + 1, 1);

	if (!text)
		abort();
	if (size)
		memcpy(text, bytes, size);
	for (size_t at = 0; at < size; at += printable_length(text + at))
		if (!printable_length(text + at))
			abort();
	free(text);
}

static void check_call(void *decoder, struct traced_call *call)
{
	struct out result = { 0 };

	require_printable(call->thread->label, call->thread->label_length);
	for (size_t i = 0; i < CALL_ARGUMENTS; i++)
		if (!(call->absent & 1 << i))
			require_printable(call->text.text + call->texts[i].start, call->texts[i].length);
	print_result(decoder_values(*(struct decoder **)decoder), &result, &call->signature->result,
		     call->result);
	require_printable(result.text, result.length);
	out_discard(&result);
}

static void check_event(void *context, const struct traced_event *event)
{
	size_t length = strlen(event->name) + strlen(event->text);

	(void)context;
	for (size_t i = 0; i < event->field_count; i++)
		length += strlen(event->fields[i].name) + strlen(event->fields[i].value);
	for (size_t i = 0; i < event->chain.count; i++)
		length += strlen(event->chain.frames[i].object);
	if (length > UINT16_MAX)
		abort();
}

static void check_loss(void *context, uint64_t time, const struct trace_losses *losses)
{
	(void)context, (void)time;
	if (!losses->calls && !losses->results && !losses->events)
		abort();
}

static struct dwarves_error *go_on(void *context, uint64_t time)
{
	(void)context, (void)time;
	return NULL;
}

/* Every type that has a name is extracted, and the result must be sound in turn. */
static void try_kernel_types(const uint8_t *data, size_t size)
{
	struct kernel_types kernel = { 0 }, part = { 0 };

	out_bytes(&kernel.bytes, (const char *)data, size);

	struct dwarves_error *error = kernel_types_index(&kernel);

	for (size_t i = 0; i < kernel.named.count; i++)
		kernel.named.items[i].key = 0;
	if (!error)
		error = extract_argument_types(&kernel, &(struct call_tables){ 0 }, &part.bytes);
	if (!error && kernel_types_index(&part))
		abort();
	error_free(error);
	kernel_types_free(&kernel);
	kernel_types_free(&part);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *stream = size ? fmemopen((void *)data, size, "rb") : NULL;
	const struct trace_filter filter = { 0 };
	struct decoder *decoder;

	if (!stream)
		return 0;
	try_kernel_types(data, size);
	decoder = decoder_new(&(struct decoder_opts){
		.filter = &filter,
		.listener = { check_call, check_call, check_call, check_event, check_loss, go_on, &decoder },
	});
	if (!decoder)
		abort();

	const struct block_sink sink = decoder_sink(decoder);

	error_free(blocks_read(stream, &sink));
	error_free(decoder_finish(decoder));
	decoder_free(decoder);
	fclose(stream);
	return 0;
}
