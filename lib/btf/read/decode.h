/* From the records of a blob to the types of a model. */
#pragma once

#include "btf/format/blob.h"
#include "model/model.h"

/* As in DWARF, a named struct, union or enum that is reached by name is a declaration. */
enum btf_reach {
	BTF_BY_VALUE,
	BTF_BY_NAME,
};

struct decoder {
	struct dwarves_model *model;
	const struct dwarves_load_opts *opts;
	const struct machine *machine;
	const struct blob *blob;
	struct decoder *base;	  /* decodes the records of blob->base */
	const uint32_t *base_ids; /* if the blob is an outline: the numbers that its types have in the base */
	const char *name;	  /* of the file, in the model */
	uint64_t rank;
	bool is_outline; /* its structs, unions and enums are only names */

	struct decoded *decoded; /* for each record of the blob itself */
	VECTOR(struct field) fields;
	unsigned depth;
	struct dwarves_error *error; /* the first */
};

/* Given the fields up to `rank`, add the whole blob to the model. Free the decoder even if this fails. */
struct dwarves_error *decoder_run(struct decoder *decoder);
void decoder_free(struct decoder *decoder);

/* Add the functions and variables, if they are wanted. Sets decoder->error on failure. */
void decode_program(struct decoder *decoder);

/* These return NULL and set decoder->error on failure. A name that is empty is NULL as well. */
struct dwarves_type *decode_type(struct decoder *decoder, uint32_t id, enum btf_reach reach);
const char *decode_name(struct decoder *decoder, uint32_t offset);
void *decoder_fail(struct decoder *decoder, uint32_t id, const char *cause);
void *decoder_out_of_memory(struct decoder *decoder);
