/* What to read records as: a type with modifiers, such as "hdr(sizeof,type,type_enum=kind)". */
#pragma once

#include "base/vector.h"
#include "records/value.h"

struct request {
	char *text; /* a copy, which the strings here point into */
	const char *name;
	const struct dwarves_type *type;
	bool has_modifiers;
	struct slot length, kind, filtered; /* their type is NULL unless a modifier asks for them */
	VECTOR(const struct dwarves_type *) kind_enums;
	uint64_t filter_value;
	bool filter_excludes;
	const char *range; /* a member of the header, or NULL */
};

/* Call request_free() even if this fails. */
struct dwarves_error *request_parse(struct request *request, const struct dwarves_model *model,
				    const char *text);
void request_free(struct request *request);

/* The constant that names the kind of @record, or NULL. */
const struct dwarves_enumerator *request_kind(const struct request *request, const struct record *record);

bool request_accepts(const struct request *request, const struct record *record);

/* The one definition of @name, without typedefs. If there is none and it @is_optional, *@out stays as it is.
 */
struct dwarves_error *find_record_type(const struct dwarves_model *model, const char *name, bool is_optional,
				       const struct dwarves_type **out);

/* A decimal or 0x number, which may be negative. */
bool parse_integer(const char *text, uint64_t *out);
