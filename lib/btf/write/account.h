/*
 * What became of each function and data symbol, and of each type that BTF cannot hold as it is.
 *
 * The encoder settles the symbols that the debug information leads it to. account_close() then goes through
 * the symbol table, so that a symbol which nothing led to is reported as well.
 */
#pragma once

#include "model/model.h"

struct verdict {
	enum dwarves_btf_outcome outcome;
	const char *reason; /* NULL if it is described */
};

static inline struct verdict excluded(const char *reason)
{
	return (struct verdict){ .outcome = DWARVES_BTF_EXCLUDED, .reason = reason };
}

static inline struct verdict inexpressible(const char *reason)
{
	return (struct verdict){ .outcome = DWARVES_BTF_INEXPRESSIBLE, .reason = reason };
}

static inline struct verdict undescribed(const char *reason)
{
	return (struct verdict){ .outcome = DWARVES_BTF_NO_DEBUG_INFO, .reason = reason };
}

struct settlement {
	const char *symbol; /* it lasts as long as the model */
	uint64_t address;
	struct verdict verdict;
};

/* A zeroed account is empty. Its functions return false when memory runs out. */
struct account {
	VECTOR(struct settlement) settled;
	VECTOR(struct dwarves_btf_item) items;
	struct arena arena;
	struct map by_symbol; /* hash of a name and an address -> struct verdict */
	struct map noted;     /* hashes of what account_note() was told */
};

/* For account_settle(): the verdict holds for each function symbol of that name which has none of its own. */
#define ANY_ADDRESS UINT64_MAX

/* The strings that these are given must last until the items have been read. */
bool account_settle(struct account *account, const char *symbol, uint64_t address, struct verdict verdict);

/* Add an item about the type @name (or NULL), unless an equal one is there. verdict.reason is copied. */
bool account_note(struct account *account, const char *name, struct verdict verdict);

/* Add an item for each function and data symbol of @model. */
bool account_close(struct account *account, const struct dwarves_model *model);

void account_free(struct account *account);
