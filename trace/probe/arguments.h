/* The arguments of one event: $params and $vars spelt out, and each with a name of its own. */
#pragma once

#include "probe/trial.h"

struct event_arguments {
	VECTOR(struct argument_spec) specs;
	const char **names, **texts; /* for struct probe_event */
	const char *left_out; /* "a (is optimized out), b (...)": variables of $params or $vars; or NULL */
};

/* @trial has the arguments as they were written. Free `specs` afterwards. */
struct event_arguments event_arguments_make(const struct trial *trial, const stop_list *stops);
