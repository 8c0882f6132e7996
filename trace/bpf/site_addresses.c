/* The run-time addresses of sites in the kernel. Reading all of /proc/kallsyms takes 0.1 s, so we stop early.
 */
#include <string.h>

#include "base/bisect.h"
#include "base/kallsyms_line.h"
#include "bpf/private.h"

static int by_symbol(const void *a, const void *b)
{
	return strcmp((*(struct bpf_site *const *)a)->symbol, (*(struct bpf_site *const *)b)->symbol);
}

/* Give @address to the @sites, which are sorted, that have this @symbol. Returns their number. */
static size_t assign(const site_list *sites, const char *symbol, uint64_t address)
{
	size_t low = BISECT(i, 0, sites->count, strcmp(sites->items[i]->symbol, symbol) < 0), found = 0;

	for (; low < sites->count && strcmp(sites->items[low]->symbol, symbol) == 0; low++) {
		if (!sites->items[low]->address) {
			sites->items[low]->address = address + sites->items[low]->offset;
			found++;
		}
	}
	return found;
}

static void read_symbols(FILE *symbols, const site_list *sites)
{
	char line[1024], qualified[1024];

	for (size_t left = sites->count; left && fgets(line, sizeof(line), symbols);) {
		struct kallsyms_line symbol;

		if (!kallsyms_line_parse(line, &symbol) || !symbol.address)
			continue;
		left -= assign(sites, symbol.name, symbol.address);
		if (symbol.module) {
			snprintf(qualified, sizeof(qualified), "%s:%s", symbol.module, symbol.name);
			left -= assign(sites, qualified, symbol.address);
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
