#include "records/decoder.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/options.h"
#include "records/feed.h"
#include "records/initializer.h"
#include "records/request.h"

#define HEADER_PREFIX "$header."

struct decoder {
	struct dwarves_prettify_opts opts;
	const struct dwarves_model *model;
	struct printer printer;
	struct feed feed;
	const struct dwarves_type *header_type;
	byte_vector header, bytes;
	VECTOR(struct request) requests;
	/* A constant -> the type that is named after it, or the constant itself if none is. */
	struct map types_of_kinds;
	const struct dwarves_type *subject;
};

static struct record record_of(const byte_vector *bytes)
{
	return (struct record){ bytes->items, bytes->count };
}

static struct dwarves_error *in_data(const struct decoder *decoder, struct dwarves_error *error)
{
	return error_prefix(error, "%s", decoder->opts.data_name ?: "the data");
}

/* The value of the header's member whose path is @path and then @suffix. */
static struct dwarves_error *read_header(struct decoder *decoder, const char *path, const char *suffix,
					 uint64_t *out)
{
	const struct record header = record_of(&decoder->header);
	struct slot slot = { 0 };
	char *whole;

	if (!decoder->header_type)
		return error_new("'%s' is to be read from a header, but no header type was given", path);
	if (asprintf(&whole, "%s%s", path, suffix) < 0)
		return error_no_memory();

	struct dwarves_error *error = slot_find_number(decoder->header_type, whole, &slot);

	free(whole);
	if (!error)
		*out = slot_read(&slot, &header).low;
	return error_prefix(error, "%s", decoder->opts.header_type);
}

static struct dwarves_error *evaluate(struct decoder *decoder, const char *text, uint64_t *out)
{
	if (strncmp(text, HEADER_PREFIX, strlen(HEADER_PREFIX)) == 0)
		return read_header(decoder, text + strlen(HEADER_PREFIX), "", out);
	if (*text == '-' || !parse_integer(text, out))
		return error_new("'%s' is neither a number of bytes nor " HEADER_PREFIX "MEMBER", text);
	return NULL;
}

static struct dwarves_error *go_to(struct decoder *decoder, uint64_t start, const uint64_t *size)
{
	decoder->feed.end =
		size ? start + min_u64(*size, FEED_NO_END - 1 - min_u64(start, INT64_MAX)) : FEED_NO_END;
	/* Where an empty range starts does not matter, and formats often leave that 0. */
	if (size && !*size) {
		decoder->feed.end = decoder->feed.position;
		return NULL;
	}
	return in_data(decoder, feed_seek(&decoder->feed, start));
}

static struct dwarves_error *go_to_range(struct decoder *decoder, const char *member)
{
	uint64_t start = 0, size = 0;
	struct dwarves_error *error = read_header(decoder, member, ".offset", &start);

	if (!error)
		error = read_header(decoder, member, ".size", &size);
	return error ?: go_to(decoder, start, &size);
}

static struct dwarves_error *go_to_start(struct decoder *decoder)
{
	const struct dwarves_prettify_opts *opts = &decoder->opts;
	uint64_t start = decoder->feed.position, size = 0;
	struct dwarves_error *error = NULL;

	if (opts->range)
		return go_to_range(decoder, opts->range);
	if (opts->seek_bytes)
		error = evaluate(decoder, opts->seek_bytes, &start);
	if (!error && opts->size_bytes)
		error = evaluate(decoder, opts->size_bytes, &size);
	return error ?: go_to(decoder, start, opts->size_bytes ? &size : NULL);
}

/* The struct whose name is that of @kind in lower case. If there is none, *@out stays as it is. */
static struct dwarves_error *find_type_of_kind(struct decoder *decoder, const struct dwarves_enumerator *kind,
					       const struct dwarves_type **out)
{
	const void *known = map_get(&decoder->types_of_kinds, (uintptr_t)kind);

	if (!known) {
		const struct dwarves_type *type = NULL;
		char *name = strdup(kind->name ?: "");

		if (!name)
			return error_no_memory();
		for (char *at = name; *at; at++)
			*at = (char)tolower((unsigned char)*at);

		struct dwarves_error *error = find_record_type(decoder->model, name, true, &type);

		free(name);
		known = type && type->layout ? (const void *)type : kind;
		if (error || !map_put(&decoder->types_of_kinds, (uintptr_t)kind, known))
			return error ?: error_no_memory();
	}
	*out = known == kind ? *out : known;
	return NULL;
}

/* Read the next record into decoder->bytes, and set decoder->subject to its type. */
static struct dwarves_error *read_record(struct decoder *decoder, const struct request *request,
					 const char **kind_name)
{
	uint64_t least = request->type->key.size;

	decoder->bytes.count = 0;
	decoder->subject = request->type;

	struct dwarves_error *error = feed_fill(&decoder->feed, &decoder->bytes, least);

	if (error)
		return error;

	const struct record start = record_of(&decoder->bytes);
	const struct dwarves_enumerator *kind = request_kind(request, &start);

	*kind_name = kind ? kind->name : NULL;
	if (kind && (error = find_type_of_kind(decoder, kind, &decoder->subject)))
		return error;

	uint64_t size = request->length.type ? slot_read(&request->length, &start).low
					     : max_u64(least, decoder->subject->key.size);

	if (size < least)
		return error_new("its length is given as %" PRIu64 ", but %s alone has %" PRIu64 " bytes",
				 size, request->name, least);
	return feed_fill(&decoder->feed, &decoder->bytes, size);
}

static void print_record(struct decoder *decoder, const struct initializer *initializer, const char *name,
			 uint64_t start, uint64_t least)
{
	struct out *out = &decoder->printer.out;

	printer_next_layout(&decoder->printer);
	if (printer_wants(&decoder->printer, DWARVES_PRINT_POSITION)) {
		out_text(out, "// type=");
		out_name(out, name);
		out_format(out, ", offset=%#" PRIx64 ", sizeof=%" PRIu64, start, least);
		if (initializer->record.size != least)
			out_format(out, ", real_sizeof=%" PRIu64, initializer->record.size);
		out_char(out, '\n');
	}
	initializer_print(initializer, decoder->subject);
	out_flush(out);
}

static void print_header(struct decoder *decoder)
{
	decoder->subject = decoder->header_type;
	print_record(decoder, &(struct initializer){ &decoder->printer, record_of(&decoder->header) },
		     decoder->opts.header_type, 0, decoder->header.count);
}

static struct dwarves_error *print_records(struct decoder *decoder, const struct request *request)
{
	struct initializer initializer = { &decoder->printer, .is_open_ended = request->length.type,
					   .kind = &request->kind };
	uint64_t to_skip = decoder->opts.skip, to_print = decoder->opts.count ?: UINT64_MAX;
	struct dwarves_error *error = request->range ? go_to_range(decoder, request->range) : NULL;

	while (!error && to_print && !decoder->printer.too_large && !decoder->printer.out.failure &&
	       feed_has_more(&decoder->feed)) {
		uint64_t start = decoder->feed.position;

		error = read_record(decoder, request, &initializer.kind_name);
		initializer.record = record_of(&decoder->bytes);
		if (error) {
			error = in_data(decoder, error_prefix(error, "record at byte %" PRIu64, start));
		} else if (!request_accepts(request, &initializer.record)) {
			continue;
		} else if (to_skip) {
			to_skip--;
		} else {
			print_record(decoder, &initializer, request->name, start, request->type->key.size);
			to_print--;
		}
	}
	return error;
}

/* Mistakes in the options are found before any data is read. */
static struct dwarves_error *prepare(struct decoder *decoder)
{
	const struct dwarves_prettify_opts *opts = &decoder->opts;
	struct dwarves_error *error = NULL;

	if (!vector_reserve(&decoder->requests, opts->type_count))
		return error_no_memory();
	for (size_t i = 0; i < opts->type_count && !error; i++)
		error = request_parse(&decoder->requests.items[decoder->requests.count++], decoder->model,
				      opts->types[i]);
	if (error || !opts->header_type)
		return error;
	if ((error = find_record_type(decoder->model, opts->header_type, false, &decoder->header_type)))
		return error;
	if (!decoder->header_type->key.size)
		return error_new("type '%s' has no bytes", opts->header_type);
	error = feed_fill(&decoder->feed, &decoder->header, decoder->header_type->key.size);
	return in_data(decoder, error_prefix(error, "header"));
}

static struct dwarves_error *decode(struct decoder *decoder)
{
	struct dwarves_error *error = prepare(decoder) ?: go_to_start(decoder);

	if (!error && decoder->header_type && !decoder->requests.count)
		print_header(decoder);
	for (size_t i = 0; i < decoder->requests.count && !error && !decoder->printer.too_large; i++) {
		const struct request *request = &decoder->requests.items[i];

		if (request->type == decoder->header_type && !request->has_modifiers)
			print_header(decoder);
		else
			error = print_records(decoder, request);
	}
	return error;
}

struct dwarves_error *records_print(const struct dwarves_model *model,
				    const struct dwarves_prettify_opts *opts, FILE *data, FILE *stream)
{
	struct decoder decoder = { .model = model, .feed = { data, .end = FEED_NO_END } };
	struct dwarves_print_opts print = { .size = sizeof(print) };

	options_read(&decoder.opts, opts);
	print.flags = decoder.opts.print_flags;
	printer_start(&decoder.printer, &print, stream);

	struct dwarves_error *error = decode(&decoder);
	struct dwarves_error *write_error = printer_finish(&decoder.printer, decoder.subject);

	for (size_t i = 0; i < decoder.requests.count; i++)
		request_free(&decoder.requests.items[i]);
	vector_free(&decoder.requests);
	vector_free(&decoder.header);
	vector_free(&decoder.bytes);
	map_free(&decoder.types_of_kinds);
	if (error)
		error_free(write_error);
	return error ?: write_error;
}
