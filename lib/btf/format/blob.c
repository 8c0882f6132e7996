#include "btf/format/blob.h"

#include <inttypes.h>

enum {
	HEADER_SIZE = 24,
	HEADER_SIZE_WITH_LAYOUT = 32,
	LAYOUT_ENTRY_SIZE = 4, /* bytes after the head, bytes for each item, and two of flags */
	KIND_MASK = 0x7f,
};

bool bytes_are_btf(struct span bytes)
{
	return bytes.size >= 2 && (load_unsigned(bytes.data, 2, false) == BTF_MAGIC ||
				   load_unsigned(bytes.data, 2, true) == BTF_MAGIC);
}

/* The words of a record whose kind only the table @layout knows; 0 if that does not either. */
static size_t unknown_record_words(const struct btf_type *record, unsigned kind, struct span layout)
{
	if (!kind || (kind + 1) * LAYOUT_ENTRY_SIZE > layout.size)
		return 0;

	const uint8_t *entry = layout.data + kind * LAYOUT_ENTRY_SIZE;
	size_t bytes = entry[0] + (size_t)entry[1] * record_item_count(record);

	return bytes % 4 ? 0 : RECORD_WORDS + bytes / 4;
}

static bool stop_borrowing(struct blob *blob)
{
	struct blob borrowed = *blob;

	blob->words = (word_list){ 0 };
	blob->strings = (byte_list){ 0 };
	blob->is_borrowed = false;
	if (!vector_reserve(&blob->words, borrowed.words.count))
		return false;
	blob->words.count = borrowed.words.count;
	if (borrowed.words.count)
		memcpy(blob->words.items, borrowed.words.items, borrowed.words.count * sizeof(uint32_t));
	return bytes_add(&blob->strings, borrowed.strings.items, borrowed.strings.count);
}

/* Find where each record starts, and cut those of unknown kinds down to their heads. */
static struct dwarves_error *index_records(struct blob *blob, struct span layout)
{
	uint32_t *words = blob->words.items;
	size_t kept = 0;

	/* Pages that are never written cost nothing, and growing would cost a copy. */
	if (!vector_reserve(&blob->starts, blob->words.count / RECORD_WORDS))
		return error_no_memory();
	for (size_t at = 0, length; at < blob->words.count; at += length) {
		struct btf_type *record = (struct btf_type *)&words[at];
		size_t left = blob->words.count - at;

		if (left < RECORD_WORDS)
			return error_new("the BTF is damaged: its last record is cut short");

		unsigned kind = record->info >> 24 & KIND_MASK;
		bool is_known = kind && kind < KNOWN_KINDS;

		length = is_known ? record_words(record) : unknown_record_words(record, kind, layout);
		if (!length)
			return error_new(
				"the BTF is damaged, or too new: record %zu is of the unknown kind %u",
				blob->starts.count + 1, kind);
		if (length > left)
			return error_new("the BTF is damaged: its last record is cut short");
		if (!is_known && blob->is_borrowed) {
			blob->starts.count = 0;
			return stop_borrowing(blob) ? index_records(blob, layout) : error_no_memory();
		}
		blob->starts.items[blob->starts.count++] = kept;
		if (!is_known) {
			*record = (struct btf_type){ .name_off = record->name_off };
			blob->unknown_records++;
		}

		size_t kept_length = is_known ? length : RECORD_WORDS;

		if (kept != at)
			memmove(&words[kept], record, kept_length * sizeof(*words));
		kept += kept_length;
	}
	blob->words.count = kept;
	return NULL;
}

bool bytes_add(byte_list *list, const void *bytes, size_t size)
{
	if (!vector_reserve(list, list->count + size))
		return false;
	if (size)
		memcpy(list->items + list->count, bytes, size);
	list->count += size;
	return true;
}

/* Between the host's byte order and the stored one, either way. */
static void copy_words(void *to, const void *from, size_t count, bool big_endian)
{
	for (size_t at = 0; at < 4 * count; at += 4) {
		uint32_t word = load_unsigned((const uint8_t *)from + at, 4, big_endian);

		memcpy((uint8_t *)to + at, &word, sizeof(word));
	}
}

/* The part of @bytes that the next two words of the header delimit. */
static struct span read_part(struct cursor *header, struct span bytes, uint64_t header_size)
{
	uint64_t offset = header_size + cursor_unsigned(header, 4), size = cursor_unsigned(header, 4);

	header->overrun |= offset + size > bytes.size;
	return header->overrun ? (struct span){ 0 } : (struct span){ bytes.data + offset, size };
}

static struct dwarves_error *parse(struct blob *blob, struct span bytes, bool may_borrow)
{
	if (!bytes_are_btf(bytes))
		return error_new("the BTF is damaged: it does not start with BTF's magic number");
	blob->big_endian = load_unsigned(bytes.data, 2, true) == BTF_MAGIC;

	struct cursor header = cursor_at(bytes, 2, blob->big_endian);
	unsigned version = cursor_unsigned(&header, 1);

	cursor_skip(&header, 1);

	uint64_t header_size = cursor_unsigned(&header, 4);
	struct span types = read_part(&header, bytes, header_size);
	struct span strings = read_part(&header, bytes, header_size);
	struct span layout = header_size >= HEADER_SIZE_WITH_LAYOUT ? read_part(&header, bytes, header_size)
								    : (struct span){ 0 };

	if (header.overrun)
		return error_new("the BTF is truncated, or its header is damaged");
	if (version != BTF_VERSION)
		return error_with_code(DWARVES_ERROR_UNSUPPORTED, "BTF version %u is not known", version);
	if (header_size < HEADER_SIZE || types.size % 4 || (strings.size && strings.data[strings.size - 1]))
		return error_new("the BTF is damaged: its header does not match its contents");
	if (may_borrow && blob->big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) &&
	    (uintptr_t)types.data % sizeof(uint32_t) == 0) {
		blob->words = (word_list){ .items = (uint32_t *)types.data, .count = types.size / 4 };
		blob->strings = (byte_list){ .items = (uint8_t *)strings.data, .count = strings.size };
		blob->is_borrowed = true;
		return index_records(blob, layout);
	}
	if (!vector_reserve(&blob->words, types.size / 4) ||
	    !bytes_add(&blob->strings, strings.data, strings.size))
		return error_no_memory();
	blob->words.count = types.size / 4;
	copy_words(blob->words.items, types.data, blob->words.count, blob->big_endian);
	return index_records(blob, layout);
}

struct dwarves_error *blob_parse(struct blob *blob, struct span bytes)
{
	return parse(blob, bytes, false);
}

struct dwarves_error *blob_borrow(struct blob *blob, struct span bytes)
{
	return parse(blob, bytes, true);
}

static size_t first_string(const struct blob *blob)
{
	return blob->base ? blob->base->strings.count : 0;
}

const char *blob_string(const struct blob *blob, uint32_t offset)
{
	if (offset < first_string(blob))
		blob = blob->base;
	return (const char *)blob->strings.items + (offset - first_string(blob));
}

/* NOLINTNEXTLINE(readability-non-const-parameter): other visitors change the word. */
static bool is_sound(void *context, uint32_t *word, bool is_string)
{
	const struct blob *blob = context;

	if (!is_string)
		return *word < blob_end_id(blob);
	if (*word >= first_string(blob) + blob->strings.count)
		return false;
	/* Nothing names the base of split BTF. With the wrong one, offsets fall in the middle of strings. */
	return !blob->base || !*word || !*blob_string(blob, *word - 1);
}

struct dwarves_error *blob_link(struct blob *blob, const struct blob *base)
{
	blob->base = base;
	if (base && base->big_endian != blob->big_endian)
		return error_new("the split BTF and its base differ in byte order");
	for (size_t i = 0; i < blob->starts.count; i++) {
		if (record_visit(&blob->words.items[blob->starts.items[i]], is_sound, blob))
			continue;
		if (base)
			return error_new("the split BTF is damaged, or was made for another base");
		return error_new("the BTF is damaged: type %zu refers to a type or name that is not there",
				 i + 1);
	}
	return NULL;
}

void blob_free(struct blob *blob)
{
	if (!blob->is_borrowed) {
		vector_free(&blob->words);
		vector_free(&blob->strings);
	}
	vector_free(&blob->starts);
	*blob = (struct blob){ 0 };
}

bool blob_add_record(struct blob *blob, const uint32_t *record)
{
	size_t count = record_words((const struct btf_type *)record);

	if (!vector_reserve(&blob->words, blob->words.count + count) ||
	    !vector_push(&blob->starts, blob->words.count))
		return false;
	memcpy(blob->words.items + blob->words.count, record, count * sizeof(*record));
	blob->words.count += count;
	return true;
}

bool blob_add_string(struct blob *blob, const char *text, uint32_t *offset)
{
	*offset = first_string(blob) + blob->strings.count;
	return bytes_add(&blob->strings, text, strlen(text) + 1);
}

void blob_close_gaps(struct blob *blob)
{
	blob->words.count = 0;
	for (size_t i = 0; i < blob->starts.count; i++) {
		const uint32_t *record = &blob->words.items[blob->starts.items[i]];
		size_t length = record_words((const struct btf_type *)record);

		memmove(&blob->words.items[blob->words.count], record, length * sizeof(*record));
		blob->starts.items[i] = blob->words.count;
		blob->words.count += length;
	}
}

/* There is room already. */
static void put_number(byte_list *out, uint32_t number, unsigned size, bool big_endian)
{
	store_unsigned(out->items + out->count, size, big_endian, number);
	out->count += size;
}

bool blob_store(const struct blob *blob, bool big_endian, bool with_layout, byte_list *out)
{
	uint32_t header_size = with_layout ? HEADER_SIZE_WITH_LAYOUT : HEADER_SIZE;
	uint32_t types_size = 4 * blob->words.count;
	uint32_t layout_size = with_layout ? LAYOUT_ENTRY_SIZE * KNOWN_KINDS : 0;
	const uint32_t header[] = {
		header_size,	     0,		 types_size,  types_size + layout_size,
		blob->strings.count, types_size, layout_size,
	};

	if (!vector_reserve(out, (size_t)header_size + types_size + layout_size + blob->strings.count))
		return false;
	put_number(out, BTF_MAGIC, 2, big_endian);
	put_number(out, BTF_VERSION, 2, false); /* and a byte of flags */
	for (size_t i = 0; out->count < header_size; i++)
		put_number(out, header[i], 4, big_endian);
	copy_words(out->items + out->count, blob->words.items, blob->words.count, big_endian);
	out->count += types_size;
	for (size_t i = 0; with_layout && i < KNOWN_KINDS; i++) {
		put_number(out, 4 * record_shapes[i].extra_words, 1, big_endian);
		put_number(out, 4 * record_shapes[i].item_words, 1, big_endian);
		put_number(out, 0, 2, big_endian);
	}
	return bytes_add(out, blob->strings.items, blob->strings.count);
}
