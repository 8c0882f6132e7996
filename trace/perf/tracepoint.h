/*
 * The format of a tracepoint or a probe, as tracefs gives it in events/SYSTEM/NAME/format, and the raw
 * records that it describes:
 *
 *	name: sched_process_exec
 *	ID: 311
 *	format:
 *		field:__data_loc char[] filename;	offset:8;	size:4;	signed:0;
 *		field:pid_t pid;	offset:12;	size:4;	signed:1;
 *
 *	print fmt: "filename=%s pid=%d", __get_str(filename), REC->pid
 *
 * Records are little-endian. Every access to one is checked against its size.
 */
#pragma once

#include "base/cursor.h"
#include "base/out.h"

enum tracepoint_field_kind {
	TRACEPOINT_NUMBER,
	TRACEPOINT_POINTER,
	TRACEPOINT_STRING,
	TRACEPOINT_ARRAY,
};

enum tracepoint_field_place {
	TRACEPOINT_IN_PLACE,
	TRACEPOINT_DATA_LOC, /* the field holds a length, and an offset from the start of the record */
	TRACEPOINT_REL_LOC,  /* the same, from the end of the field */
};

struct tracepoint_field {
	const char *name;
	const char *type; /* without the name and the brackets */
	enum tracepoint_field_kind kind;
	enum tracepoint_field_place place;
	uint32_t offset, size;
	uint32_t element_size; /* of an array: 1, 2, 4 or 8 */
	bool is_signed;
	bool is_common; /* one of the common_ fields, with which every record starts */
	bool is_hex;	/* the print format shows it so, as it does a probe's x32 */
};

struct tracepoint {
	const char *system, *name;
	uint64_t id; /* perf_event_attr.config */
	const struct tracepoint_field *fields;
	size_t field_count;
};

struct dwarves_error *tracepoint_parse(const char *system, struct span format, struct tracepoint **out);

/* Accepts NULL. */
void tracepoint_free(struct tracepoint *tracepoint);

/* NULL if there is none of that name. */
const struct tracepoint_field *tracepoint_field(const struct tracepoint *tracepoint, const char *name);

/* A number or pointer, extended by its sign. False for other kinds, and if @record is too short. */
bool tracepoint_number(const struct tracepoint_field *field, struct span record, uint64_t *value);

/* The bytes of any field; of a string, those before its terminator. False if they are not all in @record. */
bool tracepoint_bytes(const struct tracepoint_field *field, struct span record, struct span *bytes);

/* `-1`, `0xffff8880`, `"text"` or `[1, 2]`, safe for a terminal; `?` if @record is too short. */
void tracepoint_print_value(struct out *out, const struct tracepoint_field *field, struct span record);

/* All but the common fields: `filename: "/bin/dd", pid: 136`. */
void tracepoint_print_fields(struct out *out, const struct tracepoint *tracepoint, struct span record);

/* The name of the kernel function at @address, or NULL. *@start becomes its address. */
typedef const char *tracepoint_symbolizer(void *context, uint64_t address, uint64_t *start);

/*
 * The record as its print format has it, `filename=/bin/dd pid=136`, safe for a terminal. Where that cannot
 * be done, or the build has no libtraceevent, this prints by fields and returns false. @symbolize may be
 * NULL.
 *
 * The first call has libtraceevent parse the format, so one thread at a time may use @tracepoint.
 * libtraceevent trusts its input: a format that was made to do harm can crash it.
 */
bool tracepoint_render(struct out *out, struct tracepoint *tracepoint, struct span record,
		       tracepoint_symbolizer *symbolize, void *context);
