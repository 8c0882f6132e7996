/*
 * Bytes as a value of some type: printed on one line or several, as JSON, or walked part by part.
 * They are read in the byte order of the type's machine, need no alignment, and pointers are never followed.
 */
#ifndef DWARVES_VALUE_H
#define DWARVES_VALUE_H

#include "dwarves.h"

#ifdef __cplusplus
extern "C" {
#endif

/** More may be added. Treat one that you do not know as DWARVES_VALUE_BYTES. */
enum dwarves_value_kind {
	DWARVES_VALUE_BYTES,	 /**< of a format that we cannot read */
	DWARVES_VALUE_MISSING,	 /**< its bytes were not given, or its place is not known */
	DWARVES_VALUE_AGGREGATE, /**< a struct, class or union. Of a Rust enum, only the variant in use. */
	DWARVES_VALUE_ARRAY,
	DWARVES_VALUE_TEXT, /**< an array of plain char */
	DWARVES_VALUE_UNSIGNED,
	DWARVES_VALUE_SIGNED,
	DWARVES_VALUE_BOOLEAN,
	DWARVES_VALUE_POINTER,
	DWARVES_VALUE_FLOAT,
	DWARVES_VALUE_COMPLEX,
};

/** A value, or a part of one. It and its parents last until the call that it was given to returns. */
struct dwarves_value {
	enum dwarves_value_kind kind;
	unsigned depth; /**< how many parents it has */
	/** The aggregate or array that holds it. Members of an anonymous one count as those of its holder. */
	const struct dwarves_value *parent;
	const struct dwarves_type *type;     /**< as declared, with its typedefs */
	const struct dwarves_member *member; /**< NULL for an element, and for the whole */
	/** Of the member; of a base, its type's, which is qualified if another part has it too; otherwise
	 * NULL. */
	const char *name;
	uint64_t index;	     /**< of an element */
	uint64_t bit_offset; /**< from the start of the whole */
	uint64_t bit_size;
	/** Those of its bytes that were given; of text, without the NULs at its end. Not terminated. */
	const unsigned char *bytes;
	uint64_t length;
	/** An integer, enum, boolean or pointer as 128 bits. A signed one is extended with its sign. */
	uint64_t low, high;
	const char *enumerator; /**< the name of that number in its enum, or NULL */
	double real, imaginary; /**< rounded, if the type is wider */
};

enum dwarves_value_style {
	/** `{tv_sec: 1, name: "a", ids: [1, 2], kind: RED}`, with `?` for what is missing */
	DWARVES_VALUE_ONE_LINE,
	DWARVES_VALUE_INITIALIZER, /**< as dwarves_prettify() does it: C, with a line for each member */
	/**
	 * On one line. Integers are numbers of any size. Pointers, names in enums, "nan", "inf" and
	 * unreadable bytes are strings. What is missing is null. Bytes of text that are not UTF-8 become
	 * U+FFFD.
	 */
	DWARVES_VALUE_JSON,
};

enum dwarves_value_flag {
	DWARVES_VALUE_HEX = 1 << 0, /**< integers, except in JSON */
	/** A flexible array at the end has as many elements as there are bytes for, and not none. */
	DWARVES_VALUE_OPEN_ENDED = 1 << 1,
	/** Leave out what lies past the bytes, where otherwise members and one element would be missing. */
	DWARVES_VALUE_OMIT_CUT = 1 << 2,
	DWARVES_VALUE_TEXT_TO_NUL = 1 << 3, /**< text ends at its first NUL, whatever follows in its array */
};

struct dwarves_value_opts {
	size_t size;
	enum dwarves_value_style style;
	unsigned flags; /**< enum dwarves_value_flag */
	/** NULL, or a byte for each of the value's, which is not 0 where that is unknown. */
	const unsigned char *missing;
	/**
	 * Asked before the whole and each part is printed. Return false to leave it out. To have it shown in
	 * another way, set *@text, which starts as NULL, to a string that lasts until the next call. Control
	 * characters in that are escaped, and in JSON it is a string.
	 */
	bool (*show)(void *context, const struct dwarves_value *value, const char **text);
	void *context;
};

/**
 * Print the @size bytes at @bytes as a @type, without a final newline. They may be more or fewer than the
 * type has. No byte of them, and no name, reaches @stream as a control character.
 */
DWARVES_API struct dwarves_error *dwarves_value_print(const struct dwarves_type *type, const void *bytes,
						      size_t size, const struct dwarves_value_opts *opts,
						      FILE *stream);

/**
 * The same, appended to the *@length bytes at *@text and terminated. As with getline(), *@text is NULL or has
 * *@capacity bytes from malloc(), may be moved, and is the caller's to free, also after a failure.
 */
DWARVES_API struct dwarves_error *dwarves_value_append(const struct dwarves_type *type, const void *bytes,
						       size_t size, const struct dwarves_value_opts *opts,
						       char **text, size_t *length, size_t *capacity);

enum dwarves_value_step {
	DWARVES_VALUE_GO_ON,
	DWARVES_VALUE_PASS_OVER, /**< its parts */
	DWARVES_VALUE_STOP,	 /**< no further call is made, and that is no error */
};

/**
 * Call @enter for the whole and for each part, in order, and @leave (unless NULL) after the parts of each
 * aggregate or array that was not passed over. Of @opts, only the flags, `missing` and `context` count.
 */
DWARVES_API struct dwarves_error *
dwarves_value_walk(const struct dwarves_type *type, const void *bytes, size_t size,
		   const struct dwarves_value_opts *opts,
		   enum dwarves_value_step (*enter)(void *context, const struct dwarves_value *value),
		   void (*leave)(void *context, const struct dwarves_value *value));

#ifdef __cplusplus
}
#endif

#endif
