/*
 * The grammar of requests:
 *
 *	[[GROUP:]EVENT=]FUNC[@SRC][:LINE|+BYTES|%return|;PATTERN]  ARGUMENT...
 *	[[GROUP:]EVENT=]SRC:LINE   SRC;PATTERN   0xADDRESS   %PROVIDER:MARKER
 *
 * An ARGUMENT is [NAME=]EXPRESSION[:TYPE][@user]. Everything that is parsed lives in the caller's arena.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "probe/fetch.h"

enum {
	LONGEST_EVENT_NAME = 63,
	LONGEST_ARGUMENT_NAME = 32,
	MOST_ARGUMENTS = 128,
	LONGEST_ARRAY = 64,
};

enum point_kind {
	POINT_ENTRY,
	POINT_RETURN,
	POINT_OFFSET,
	POINT_LINE, /* counted from the function's declaration if one is named, and otherwise absolute */
	POINT_PATTERN,
	POINT_ADDRESS,
	POINT_MARKER,
};

struct point_spec {
	enum point_kind kind;
	const char *text;
	const char *function;	/* without its parameter list; or NULL. Of a marker, its name. */
	const char *parameters; /* "long, char *", to choose among overloads; or NULL */
	const char *source;	/* or NULL. Of a marker, its provider. */
	const char *pattern;
	uint64_t number; /* the line, the offset or the address */
	bool is_glob;
};

enum access_kind {
	ACCESS_MEMBER, /* by `.` or `->` */
	ACCESS_INDEX,
	ACCESS_DEREFERENCE,
	ACCESS_ADDRESS,
	ACCESS_RAW_LOAD, /* +OFFSET(...), as tracefs has it */
};

struct access_spec {
	enum access_kind kind;
	const char *member;
	int64_t number;
	bool is_user;
	const struct access_spec *next;
};

enum root_kind {
	ROOT_VARIABLE,
	ROOT_RESULT,	 /* $retval */
	ROOT_PARAMETERS, /* $params */
	ROOT_VARIABLES,	 /* $vars */
	ROOT_ARGUMENT,	 /* $argN, counting from 1 */
	ROOT_REGISTER,
	ROOT_STACK,	 /* $stack */
	ROOT_STACK_WORD, /* $stackN */
	ROOT_SYMBOL,	 /* @name+number; without a name, the address `number` */
	ROOT_CONSTANT,
	ROOT_COMMAND, /* $comm */
};

/* The TYPE after a colon. Zeroed, there is none. */
struct cast_spec {
	enum fetch_format format;
	unsigned bits;			   /* 0 for those of the value itself */
	unsigned count;			   /* of an array, or 0 */
	unsigned field_width, field_shift; /* of bWIDTH@SHIFT/BITS */
	bool is_user;
};

struct argument_spec {
	const char *text; /* the expression */
	const char *name; /* NULL if neither the user nor a variable or member gives one */
	bool is_named;	  /* by the user */
	enum root_kind root;
	const char *root_name;
	const char *root_source; /* of a static variable, as in count@main.c; or NULL */
	int64_t number;
	const struct access_spec *accesses; /* in the order in which they apply */
	struct cast_spec cast;
	bool is_user;
};

struct probe_spec {
	const char *group, *event; /* NULL unless given */
	struct point_spec point;
	const struct argument_spec *arguments;
	size_t argument_count;
};

/* FUNC[@SRC][:FIRST[+COUNT|-LAST]] or SRC[:FIRST[+COUNT|-LAST]] */
struct lines_spec {
	struct point_spec point; /* its number is the first line */
	uint64_t last;		 /* UINT64_MAX if none was given */
};

/* Errors have the code DWARVES_ERROR_BAD_ARGUMENT, unless memory ran out. */
struct dwarves_error *probe_spec_parse(const char *text, struct arena *arena, struct probe_spec *spec);
struct dwarves_error *argument_spec_parse(const char *text, struct arena *arena, struct argument_spec *spec);
struct dwarves_error *lines_spec_parse(const char *text, struct arena *arena, struct lines_spec *spec);

/* The length of the C identifier that @text starts with. */
size_t identifier_length(const char *text);

/* @text as a name that tracefs takes, of at most @longest bytes: "a::b<int>" gives "a_b_int". NULL without
 * memory. */
char *identifier_from(struct arena *arena, const char *text, size_t longest);
