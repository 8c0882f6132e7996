/* Writing events as tracefs takes them: `p:probe/tcp_sendmsg tcp_sendmsg+0 sk_sndbuf=+332(%di):s32`. */
#pragma once

#include "base/out.h"
#include "probe/target.h"

/* FETCH and TYPE of an argument. */
struct fetch_text {
	const char *fetch, *type;
	const char *data_symbol; /* that the fetch names, or NULL */
	const char *refusal;	 /* why tracefs cannot say it; then the others are not set */
};

/* @address is that of the site. */
struct fetch_text definition_fetch(struct probe_target *target, const struct fetch_value *value,
				   uint64_t address);

/*
 * The line for one @site of an event that was resolved for tracefs. With @is_anchored, a place in the kernel
 * counts from its start, in case a module has a function of the same name.
 */
const char *definition_line(struct probe_target *target, const struct probe_event *event,
			    const struct probe_site *site, bool is_anchored);
