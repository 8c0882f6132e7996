/* A fetched value as text or JSON. */
#pragma once

#include "base/out.h"
#include "dwarves_value.h"
#include "watch/hit.h"
#include "watch/names.h"

/* In text, a value that was not read at all is its reason in angle brackets; in JSON it is null. */
struct dwarves_error *watch_value_write(struct out *out, const struct watch_value *value,
					const struct dwarves_value_opts *opts, struct watch_names *names);

/* Why all or part of @value is unknown, such as "fault at 0x10". Its status is not WATCH_READ. */
void watch_reason_write(struct out *out, const struct watch_value *value);
