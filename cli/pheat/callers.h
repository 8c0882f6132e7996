/* Call chains by the names of their functions, and the tree that an item's chains make. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/out.h"
#include "process/chain.h"
#include "process/profile.h"

/* A chain, from its innermost frame to this one. There is one for each sequence of functions. */
struct call_path {
	const struct call_path *callee; /* NULL for the innermost */
	const char *function;		/* NULL if it is not known */
	const struct binary *binary;	/* likewise */
	bool is_cut;			/* this is no frame, but the mark that unwinding ended early */
	size_t depth, number;
};

/* A zeroed one is empty. */
struct call_paths {
	struct arena arena;
	struct map by_key;
	struct chain chain;
	uint64_t cut_samples;
};

struct weighted_path {
	const struct call_path *path;
	uint64_t samples, period;
};

typedef VECTOR(struct weighted_path) path_list;

/* These exit when out of memory. */
const struct call_path *call_path_of(struct call_paths *paths, const struct sample *sample);
void call_paths_free(struct call_paths *paths);

/* Add up the entries of one path, and put the heaviest first. */
void path_list_merge(path_list *list);

/* Shares are of @whole, and a branch with less than @least_share of it is only counted. */
void callers_print(struct out *out, const path_list *list, uint64_t whole, double least_share);
void callers_write_json(struct out *out, const path_list *list);
