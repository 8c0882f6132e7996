/* Printing a trace, as lines, as JSON or as a summary. */
#pragma once

#include "options.h"
#include "report.h"

struct summary {
	VECTOR(struct thread_summary *) threads;
	struct map by_serial;
	uint64_t calls;
};

struct printer {
	const struct options *options;
	struct decoder *decoder;
	struct report report;
	const char *name;  /* of the output, for messages */
	int write_failure; /* an errno, after printer_finish() */

	bool has_start;
	uint64_t start_time;
	uint64_t lines; /* calls and events so far */
	/* The call that began last, if nothing has been printed since. */
	struct traced_call *open;
	struct summary summary;
};

/* Open the output, and make the decoder. @tables is NULL for a file. Exits on failure. */
void printer_start(struct printer *printer, const struct options *options, const struct trace_filter *filter,
		   const struct call_tables *tables);

/* Whether --max_events has been reached. */
bool printer_is_full(const struct printer *printer);

/* Print what is pending, the summary, and @error, which may be NULL and is consumed. */
void printer_finish(struct printer *printer, struct dwarves_error *error);

/* On standard error, if there are any. */
void remark_on_losses(const struct trace_losses *losses);

/* Nanoseconds since the first line; with -T, @time itself. */
int64_t printer_time(struct printer *printer, uint64_t time);

/* "openat", or "syscall_499". */
const char *call_name(const struct call *call, bool is_compat, int32_t number, char buffer[32]);

/* How many frames of @chain to show. */
size_t printer_depth(const struct printer *printer, const struct traced_chain *chain);

/* ---- text.c ---- */

/* The part of a call that is known before it returns. */
void text_open_call(struct printer *printer, struct traced_call *call);
void text_call(struct printer *printer, struct traced_call *call);
void text_event(struct printer *printer, const struct traced_event *event);
void text_loss(struct printer *printer, uint64_t time, const struct trace_losses *losses);

/* "3 calls, 1 result" */
void describe_losses(struct out *out, const struct trace_losses *losses);

/* ---- json.c ---- */

void json_call(struct printer *printer, struct traced_call *call);
void json_event(struct printer *printer, const struct traced_event *event);
void json_loss(struct printer *printer, uint64_t time, const struct trace_losses *losses);

/* Open an item of @kind with the members that name @thread. */
void json_open_item(struct printer *printer, const char *kind, const struct traced_thread *thread);

/* ---- summary.c ---- */

void summary_add_call(struct summary *summary, const struct traced_call *call);
void summary_add_event(struct summary *summary, const struct traced_event *event);
void summary_print(struct printer *printer);
void summary_free(struct summary *summary);
