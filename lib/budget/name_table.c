#include "budget/name_table.h"

#include <fnmatch.h>

#include "base/bisect.h"
#include "base/out.h"

struct table_name {
	const char *text;
	size_t index;
};

static const char *next_wildcard(struct words pattern)
{
	return cxx_name_find(pattern, "*?");
}

bool pattern_is_glob(const char *pattern)
{
	return *next_wildcard(words_of(pattern));
}

bool name_table_add(struct name_table *table, const char *name, size_t index)
{
	table->is_sorted = false;
	return !name || vector_push(&table->names, (struct table_name){ .text = name, .index = index });
}

/* Write @pattern for fnmatch(), with all but its wildcards quoted. */
static void translate(struct words pattern, struct out *glob)
{
	while (pattern.start < pattern.end) {
		for (const char *wildcard = next_wildcard(pattern); pattern.start < wildcard;) {
			out_char(glob, '\\');
			out_char(glob, *pattern.start++);
		}
		if (pattern.start < pattern.end)
			out_char(glob, *pattern.start++);
	}
}

static int compare_names(const void *one, const void *other)
{
	return strcmp(((const struct table_name *)one)->text, ((const struct table_name *)other)->text);
}

static int compare_indexes(const void *one, const void *other)
{
	return COMPARE(*(const size_t *)one, *(const size_t *)other);
}

static int compare_with_prefix(const struct table_name *name, struct words prefix)
{
	return strncmp(name->text, prefix.start, words_length(prefix));
}

static size_t first_with_prefix(const struct name_table *table, struct words prefix)
{
	return BISECT(i, 0, table->names.count, compare_with_prefix(&table->names.items[i], prefix) < 0);
}

/* For ioctl_*, only the names that start with ioctl_ are tried. */
static bool find_sorted(const struct name_table *table, struct words pattern, const char *glob,
			index_list *found)
{
	struct words prefix = { .start = pattern.start, .end = next_wildcard(pattern) };

	for (size_t i = first_with_prefix(table, prefix); i < table->names.count; i++) {
		const struct table_name *name = &table->names.items[i];

		if (compare_with_prefix(name, prefix) != 0)
			break;

		int result = fnmatch(glob, name->text, 0);

		if (result != FNM_NOMATCH && (result != 0 || !vector_push(found, name->index)))
			return false;
	}
	return true;
}

static void remove_repeats(index_list *indexes)
{
	size_t kept = 0;

	vector_sort(indexes, compare_indexes);
	for (size_t i = 0; i < indexes->count; i++)
		if (!kept || indexes->items[kept - 1] != indexes->items[i])
			indexes->items[kept++] = indexes->items[i];
	indexes->count = kept;
}

bool name_table_find(struct name_table *table, struct words pattern, index_list *found)
{
	struct out translated = { 0 };

	if (!table->is_sorted)
		vector_sort(&table->names, compare_names);
	table->is_sorted = true;
	found->count = 0;
	translate(pattern, &translated);

	const char *glob = out_peek(&translated);
	bool has_memory = !translated.failure && find_sorted(table, pattern, glob, found);

	out_discard(&translated);
	remove_repeats(found);
	return has_memory;
}

void name_table_free(struct name_table *table)
{
	vector_free(&table->names);
}
