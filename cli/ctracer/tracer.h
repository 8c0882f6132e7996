/* The plan of a tracer, and the passes that fill it in. Each pass exits with a message if it cannot. */
#pragma once

#include "base/map.h"
#include "base/out.h"
#include "dwarves.h"
#include "inputs.h"

struct options {
	struct inputs inputs;
	name_list files;
	const char *class_name;
	const char *output, *directory, *glob;
	bool is_recursive;
	name_list fields, functions, enums, blacklist;
};

void options_parse(struct options *options, int argc, char **argv);

struct forbidden_range {
	uint64_t start, end;
	const char *reason;
};

/* The kernel, or one of its modules. */
struct image {
	const char *path;
	char *module; /* NULL for the kernel */
	unsigned machine;
	unsigned char build_id[64];
	size_t build_id_size;
	VECTOR(const struct dwarves_symbol *) symbols; /* by name */
	struct map anchors;			       /* from the name of a section, as a pointer */
	VECTOR(struct forbidden_range) forbidden;
	bool is_probed;
};

enum reducer {
	REDUCE_INTEGER,
	REDUCE_BIG_ENDIAN,
	REDUCE_POINTER,
	REDUCE_LOCK,
	REDUCE_LIST,
	REDUCE_HLIST,
	REDUCE_WAITERS,
};

/* A member of the mini struct. */
struct traced_field {
	char *name;
	const struct dwarves_type *type;
	const struct dwarves_type *enumeration; /* names its values, or NULL */
	enum reducer reducer;
	uint64_t source_offset; /* in bits */
	unsigned bits;		/* in the mini struct */
	bool is_signed;
	uint64_t offset; /* in bits, in the mini struct */
};

/* A copy of a function that takes the class: either probed, or left out for a reason. */
struct method {
	const struct dwarves_function *function;
	const struct dwarves_copy *copy; /* NULL if it has no code */
	const char *symbol;
	char *label; /* the symbol, and what tells it from its namesakes */
	const char *reason;
	struct image *image;
	const struct dwarves_symbol *anchor;
	size_t parameter;
	unsigned argument; /* as regs_get_kernel_argument() counts */
};

typedef VECTOR(struct method) method_vector;

struct tracer {
	struct options options;
	struct dwarves_model *model;
	const struct dwarves_type *class;
	const char *name; /* of the class; an identifier */
	VECTOR(struct image) images;
	VECTOR(struct traced_field) fields;
	uint64_t state_size;
	method_vector probed, skipped;
};

/* class.c */
void class_load(struct tracer *tracer);
/* Whether a parameter of @type in the compile unit at index @unit points to the class. */
bool class_is_target(const struct tracer *tracer, const struct dwarves_type *type, size_t unit);
void tracer_free(struct tracer *tracer);

/* images.c */
void images_read(struct tracer *tracer);
struct image *image_of(struct tracer *tracer, const struct dwarves_place *place);
/* The first symbol called @name, or NULL. */
const struct dwarves_symbol *image_symbol(const struct image *image, const char *name);

/* safety.c */
void safety_prepare(struct image *image);
/* Why a probe on @method could hurt the kernel, or NULL. */
const char *safety_objection(const struct method *method);

/* arguments.c */
bool arguments_are_known(unsigned machine);
/* Whether @type is a number or a pointer that fits in one register. */
bool is_word(const struct dwarves_type *type);
/* Find where the parameter of @method is on entry. Returns why that cannot be done, or NULL. */
const char *argument_locate(struct method *method);

/* fields.c, methods.c */
void fields_choose(struct tracer *tracer);
void methods_choose(struct tracer *tracer);

/* patterns.c */
/* Whether @pattern matches all of @path, or all that follows one of its separators. */
bool tail_matches(const char *pattern, const char *path, char separator);
typedef bool pattern_matcher(const char *pattern, const void *subject);
struct selection {
	const name_list *patterns;
	bool *was_matched;
};
void selection_start(struct selection *selection, const name_list *patterns);
/* The last pattern that matches decides, and a leading ! excludes. */
bool selection_has(struct selection *selection, pattern_matcher *matches, const void *subject);
/* Exit if a pattern has matched nothing, saying that it is no @noun of @tracer's class. */
void selection_end(struct selection *selection, const struct tracer *tracer, const char *noun);

/* write_module.c, write_converter.c, files.c */
void write_classes(struct out *out, const struct tracer *tracer);
void write_collector(struct out *out, const struct tracer *tracer);
void write_methods(struct out *out, const struct tracer *tracer);
void write_tables(struct out *out, const struct tracer *tracer);
void write_field_list(struct out *out, const struct tracer *tracer);
/* Write @text as a column of the text log, which is safe in a C string too. NULL is empty. */
void out_column(struct out *out, const char *text);
void files_write(const struct tracer *tracer);

/* Never NULL; to be freed. */
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
