/* The run-time addresses of sites in the kernel. Reading all of /proc/kallsyms takes 0.1 s, so we stop early.
 */
#include <string.h>

#include "bpf/private.h"

static int by_symbol(const void *a, const void *b)
{
	return strcmp((*(struct bpf_site *const *)a)->symbol, (*(struct bpf_site *const *)b)->symbol);
}

/* Give @address to the @sites, which are sorted, that have this @symbol. Returns their number. */
static size_t assign(const site_list *sites, const char *symbol, uint64_t address)
{
	size_t low = 0, high = sites->count, found = 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(sites->items[middle]->symbol, symbol) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < sites->count && strcmp(sites->items[low]->symbol, symbol) == 0; low++) {
		if (!sites->items[low]->address) {
			sites->items[low]->address = address + sites->items[low]->offset;
			found++;
		}
	}
	return found;
}

/* Lines read "ffffffffc0a01000 t xfs_file_open\t[xfs]". */
static void read_symbols(FILE *symbols, const site_list *sites)
{
	char line[1024], qualified[1024];

	for (size_t left = sites->count; left && fgets(line, sizeof(line), symbols);) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);

		strtok_r(rest, " ", &rest);

		const char *name = strtok_r(NULL, "\t\n", &rest), *module = strtok_r(NULL, "[]\n", &rest);

		if (!address || !name)
			continue;
		left -= assign(sites, name, address);
		if (module) {
			snprintf(qualified, sizeof(qualified), "%s:%s", module, name);
			left -= assign(sites, qualified, address);
		}
	}
}

struct dwarves_error *sites_find_addresses(struct bpf_site *sites, size_t count)
{
	site_list wanted = { 0 };

	if (!vector_reserve(&wanted, count))
		return error_no_memory();
	for (size_t i = 0; i < count; i++)
		if (!sites[i].method && !sites[i].address)
			wanted.items[wanted.count++] = &sites[i];
	vector_sort(&wanted, by_symbol);

	FILE *symbols = wanted.count ? fopen("/proc/kallsyms", "re") : NULL;

	if (symbols) {
		read_symbols(symbols, &wanted);
		fclose(symbols);
	}
	vector_free(&wanted);
	return NULL;
}
