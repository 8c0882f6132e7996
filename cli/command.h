/* What every command does alike: starting, complaining and ending. */
#pragma once

#include <argp.h>

#include "base/out.h"

/* The level of the established suite that we stand in for. The kernel's build reads it from --version. */
#define COMPATIBLE_VERSION "v1.31"
#define COMPATIBLE_NUMERIC_VERSION "131"

/* Parse the command line, and see to it that a failed write to standard output ends in status 1. */
void command_start(const struct argp *argp, int argc, char **argv, void *input);

/* The same for a command line that ends in another: operands reach the parser where they stand. */
void command_start_in_order(const struct argp *argp, int argc, char **argv, void *input);

/* --version and --release. */
extern const struct argp version_argp;

/* Say on standard error what went wrong, and go on. The exit status will be 1. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same, without an effect on the exit status. */
void remark(const char *format, ...) PRINTF_LIKE(1, 2);

/* Like argp_error(), but safe for a terminal whatever the arguments hold. */
_Noreturn void usage_error(struct argp_state *state, const char *format, ...) PRINTF_LIKE(2, 3);

/* What complain() has said so far; NULL past the last. */
const char *complaint(size_t index);

/* Report @error and exit with status 1. */
_Noreturn void give_up(struct dwarves_error *error);

static inline void exit_on(struct dwarves_error *error)
{
	if (error)
		give_up(error);
}

/* If there is an @error, complain() of it and free it. */
void complain_on(struct dwarves_error *error);

/* Exit unless an allocation succeeded. */
static inline void require_memory(bool succeeded)
{
	if (!succeeded)
		give_up(error_no_memory());
}

/* out_peek(), but it exits rather than give a text that is incomplete. */
static inline const char *require_text(struct out *out)
{
	const char *text = out_peek(out);

	require_memory(!out->failure);
	return text;
}

/* A check that the user asked for has failed. The exit status will be 2, unless a complaint makes it 1. */
void trip_gate(void);

/* The status for main() to return. */
int command_status(void);

/* That of this machine, or 64 if it does not say. */
unsigned host_cacheline_size(void);

/* The number in @text, the argument of @option; a usage error unless it is from @least to @most. */
uint64_t parse_number(struct argp_state *state, const char *option, const char *text, uint64_t least,
		      uint64_t most);
