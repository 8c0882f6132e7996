/*
 * BTF in memory: records of 32-bit words in the host's byte order, and their strings.
 *
 * Linking checks every type number and string offset, so users need not. It is not left to libbpf, which in
 * release 1.1 checks neither, takes no split BTF from memory and prints its complaints.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/vector.h"
#include "btf/format/record.h"

typedef VECTOR(uint32_t) word_list;
typedef VECTOR(uint8_t) byte_list;

/* A zeroed blob is empty. Split BTF continues the type numbers and string offsets of its base. */
struct blob {
	word_list words;
	word_list starts; /* of each record, in words */
	byte_list strings;
	const struct blob *base;
	bool is_borrowed; /* its words and strings are someone else's, and must not be changed */
	bool big_endian;  /* as it was, or will be, stored */
	/* Records of kinds that are newer than we are. Each keeps its number and name, as a BTF_KIND_UNKN. */
	uint32_t unknown_records;
};

/* False when memory runs out. */
bool bytes_add(byte_list *list, const void *bytes, size_t size);

static inline void store_unsigned(uint8_t *at, unsigned size, bool big_endian, uint64_t number)
{
	for (unsigned i = 0; i < size; i++)
		at[i] = number >> 8 * (big_endian ? size - 1 - i : i);
}

bool bytes_are_btf(struct span bytes);

/* Fill the empty @blob, which must be freed even on failure. Follow with blob_link(). */
struct dwarves_error *blob_parse(struct blob *blob, struct span bytes);

/* The same, without a copy where the byte order allows. @bytes must outlast the blob. */
struct dwarves_error *blob_borrow(struct blob *blob, struct span bytes);

/* Only split BTF lacks the empty string at offset 0. */
static inline bool blob_is_split(const struct blob *blob)
{
	return !blob->strings.count || blob->strings.items[0];
}

/* Set the base, which is NULL unless the blob is split, and check every reference. */
struct dwarves_error *blob_link(struct blob *blob, const struct blob *base);

void blob_free(struct blob *blob);

/* The number of the first record that is not the base's. 0 is void, which has no record. */
static inline uint32_t blob_first_id(const struct blob *blob)
{
	return 1 + (blob->base ? blob->base->starts.count : 0);
}

static inline uint32_t blob_end_id(const struct blob *blob)
{
	return blob_first_id(blob) + blob->starts.count;
}

static inline const struct btf_type *blob_record(const struct blob *blob, uint32_t id)
{
	static const struct btf_type void_record;

	if (!id)
		return &void_record;
	if (blob->base && id < blob_first_id(blob))
		blob = blob->base;
	return (const struct btf_type *)&blob->words.items[blob->starts.items[id - blob_first_id(blob)]];
}

const char *blob_string(const struct blob *blob, uint32_t offset);

/* Append a record or a string. False when memory runs out. */
bool blob_add_record(struct blob *blob, const uint32_t *record);
bool blob_add_string(struct blob *blob, const char *text, uint32_t *offset);

/* Move the records together, after some of them were made shorter in place. */
void blob_close_gaps(struct blob *blob);

/* Fill the empty @out with the stored form. @with_layout adds the table of record sizes. */
bool blob_store(const struct blob *blob, bool big_endian, bool with_layout, byte_list *out);
