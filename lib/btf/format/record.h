/* One record of BTF, as 32-bit words in the host's byte order: how long it is, and what its words mean. */
#pragma once

#include <bpf/btf.h>
#include <stddef.h>
#include <stdint.h>

#define RECORD_WORDS 3		 /* of struct btf_type, which starts every record */
#define RECORD_ITEM_LIMIT 0xffff /* for writing: what every kernel takes */
#define RECORD_INFO(kind, items, flag) ((uint32_t)(flag) << 31 | (uint32_t)(kind) << 24 | (uint32_t)(items))

#define KNOWN_KINDS (BTF_KIND_ENUM64 + 1)

/* What follows the struct btf_type of each kind. */
struct record_shape {
	bool refers;	     /* its third word is a type, not a size */
	uint8_t extra_words; /* once */
	uint8_t item_words;  /* for each member, constant, parameter or variable */
	bool items_named;    /* in their first word */
	bool items_typed;    /* in their first word after any name */
};

extern const struct record_shape record_shapes[KNOWN_KINDS];

/* Use this, not btf_vlen(): the format has grown from 16 bits to 24, and older releases of libbpf have not.
 */
static inline uint32_t record_item_count(const struct btf_type *record)
{
	return record->info & 0xffffff;
}

/* How many words @record takes up. */
static inline size_t record_words(const struct btf_type *record)
{
	const struct record_shape *shape = &record_shapes[btf_kind(record)];

	return RECORD_WORDS + shape->extra_words + (size_t)shape->item_words * record_item_count(record);
}

/* Whether record->type is in use, and not record->size. */
static inline bool record_refers(const struct btf_type *record)
{
	return record_shapes[btf_kind(record)].refers;
}

/* Some words of a record, by their indexes: first, first + step and so on, before end. */
struct word_run {
	size_t first, step, end;
};

/* The string offsets after the head. */
static inline struct word_run record_item_names(const struct btf_type *record)
{
	const struct record_shape *shape = &record_shapes[btf_kind(record)];

	return (struct word_run){ .first = RECORD_WORDS,
				  .step = shape->item_words,
				  .end = shape->items_named ? record_words(record) : 0 };
}

/* The type numbers after the head. An array has two: of its elements and of its index. */
static inline struct word_run record_item_types(const struct btf_type *record)
{
	const struct record_shape *shape = &record_shapes[btf_kind(record)];

	if (btf_is_array(record))
		return (struct word_run){ .first = RECORD_WORDS, .step = 1, .end = RECORD_WORDS + 2 };
	return (struct word_run){ .first = RECORD_WORDS + shape->items_named,
				  .step = shape->item_words,
				  .end = shape->items_typed ? record_words(record) : 0 };
}

/* Call @visit on each word of @record that is a type number or a string offset, until it returns false. */
bool record_visit(uint32_t *record, bool (*visit)(void *context, uint32_t *word, bool is_string),
		  void *context);
