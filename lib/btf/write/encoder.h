/*
 * From a model to BTF records.
 *
 * Records are numbered in an order that depends only on the input. After a failure the functions here do
 * nothing and return 0, so callers check `error` once, at the end.
 */
#pragma once

#include "btf/format/blob.h"
#include "btf/format/numbers.h"
#include "btf/write/variants.h"
#include "dwarves.h"
#include "elf/object.h"
#include "model/annotation.h"

/* A named struct, union or enum that has its number, and room for its record. */
struct promise {
	const struct dwarves_type *type;
	const struct unit_link *units;
	uint32_t id;
};

struct encoder {
	const struct dwarves_model *model;
	const struct object *object;
	const struct dwarves_btf_opts *opts;
	struct blob *blob;
	struct variants variants;
	struct unit_link *lone_units; /* for each unit, a list of just itself */

	struct map strings;    /* address -> offset */
	struct map ids;	       /* type or variant -> number */
	struct map by_content; /* hash of a record -> number */
	word_list stack;       /* the records that are being put together */
	VECTOR(struct promise) promises;
	const char *subject; /* the name of what is being encoded, for messages */
	struct dwarves_error *error;
};

/* Fill the empty @out with BTF that is not split. @base, which may be empty, serves the file's old BTF. */
struct dwarves_error *encode_model(const struct dwarves_model *model, const struct object *object,
				   const struct blob *base, const struct dwarves_btf_opts *opts,
				   struct blob *out);

/* encoder.c */

static inline bool encoder_has(const struct encoder *encoder, unsigned features)
{
	return encoder->opts->features & features;
}

/* The list of just the unit with this index, which may be SIZE_MAX for none. */
static inline const struct unit_link *encoder_unit(const struct encoder *encoder, size_t unit)
{
	return unit < encoder->model->units.count ? &encoder->lone_units[unit] : NULL;
}

/* Keep @error if it is the first. */
uint32_t encoder_fail(struct encoder *encoder, struct dwarves_error *error);
void encoder_check_memory(struct encoder *encoder, bool succeeded);

/* The offset of @text, which may be NULL and must outlast the encoder. */
uint32_t encode_string(struct encoder *encoder, const char *text);

/* Put a record together on the stack: start it, push what follows its head, and finish it. */
size_t record_start(struct encoder *encoder, const char *name, uint32_t info, uint32_t size_or_type);
void record_push(struct encoder *encoder, uint32_t word);
/* Equal records get one number, unless @is_distinct. */
uint32_t record_finish(struct encoder *encoder, size_t start, bool is_distinct);
/* A record that is only a head. */
uint32_t encode_head(struct encoder *encoder, const char *name, uint32_t info, uint32_t size_or_type);

void encode_decl_tag(struct encoder *encoder, const char *text, uint32_t id, uint32_t component);
/* The tags that @annotated carries, for the record @id. */
void encode_decl_tags(struct encoder *encoder, const struct dwarves_type *annotated, uint32_t id);

/* Whether the kernel takes @name for a function or variable. If not, that fails or is reported. */
bool encoder_accepts_name(struct encoder *encoder, const char *name);
void encoder_leave_out(const struct encoder *encoder, const char *name, const char *reason);

/* Whether @symbol is @name, perhaps with a suffix that starts with a dot. */
bool symbol_has_stem(const char *symbol, const char *name);

/* encode_types.c */

/* The number of @type as it is used in @units. */
uint32_t encode_type(struct encoder *encoder, const struct dwarves_type *type, const struct unit_link *units);

/* What a function adds to its type. */
struct signature {
	bool is_definition;
	const char *const *names; /* of the parameters, or NULL */
	unsigned in_arena;	  /* bit 0 for the result, bits 1 and 2 for the first two parameters */
};

uint32_t encode_prototype(struct encoder *encoder, const struct dwarves_type *type,
			  const struct unit_link *units, const struct signature *signature);
void encode_listed_types(struct encoder *encoder);
/* Write the records that have only their numbers so far. */
void keep_promises(struct encoder *encoder);

/* encode_functions.c and encode_variables.c */

void encode_functions(struct encoder *encoder, const struct blob *base);
void encode_variables(struct encoder *encoder);
