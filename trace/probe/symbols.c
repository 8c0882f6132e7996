/* The symbols of a target, and how the kernel is told of a place by them. */
#include <elf.h>

#include "base/bisect.h"
#include "probe/target.h"

bool symbol_is_code(const struct dwarves_file_symbol *symbol)
{
	return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
}

bool target_has_symbols(const struct probe_target *target)
{
	return target->info.file || target->kallsyms.count || !target->btf;
}

static struct symbols search_kallsyms(const symbol_vector *all, const char *name)
{
	if (!all->count || !name)
		return (struct symbols){ .items = all->items, .count = all->count };

	size_t first = BISECT(i, 0, all->count, strcmp(all->items[i]->name, name) < 0), end = first;

	while (end < all->count && strcmp(all->items[end]->name, name) == 0)
		end++;
	return (struct symbols){ .items = all->items + first, .count = end - first };
}

struct symbols target_symbols(struct probe_target *target, const char *name)
{
	struct symbols found = { 0 };

	if (!target->info.file)
		return search_kallsyms(&target->kallsyms, name);
	target_check(target, dwarves_file_symbols(target->info.file, name, &found.items, &found.count));
	return found;
}

const struct dwarves_file_symbol *target_symbol_at(struct probe_target *target, uint64_t address)
{
	const struct dwarves_file_symbol *symbol = NULL;

	if (target->info.file)
		target_check(target, dwarves_file_symbol_at(target->info.file, address, &symbol));
	return symbol;
}

/* Kallsyms leaves out the symbols of padding and of type hashes. A definition is split at some characters. */
static bool is_usable(struct probe_target *target, const struct dwarves_file_symbol *symbol)
{
	static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";

	return !symbol->name[strspn(symbol->name, allowed)] && !strchr(".0123456789", *symbol->name) &&
	       strncmp(symbol->name, "__pfx_", 6) != 0 && strncmp(symbol->name, "__cfi_", 6) != 0 &&
	       target_symbols(target, symbol->name).count == 1;
}

/* The first usable symbol in a section of a module. Each section is placed by itself when it is loaded. */
static const struct dwarves_file_symbol *section_anchor(struct probe_target *target,
							const struct dwarves_section *section)
{
	const struct dwarves_file_symbol *anchor = map_get(&target->anchors, (uintptr_t)section);
	struct symbols all = anchor ? (struct symbols){ 0 } : target_symbols(target, NULL);

	for (size_t i = 0; i < all.count; i++) {
		const struct dwarves_file_symbol *symbol = all.items[i];

		if (symbol->size && symbol->address - section->address < section->size &&
		    (!anchor || symbol->address < anchor->address) && is_usable(target, symbol))
			anchor = symbol;
	}
	if (anchor)
		target_has_memory(target, map_put(&target->anchors, (uintptr_t)section, anchor));
	return anchor;
}

static bool count_from(const struct dwarves_file_symbol *symbol, uint64_t address, struct probe_place *place)
{
	if (!symbol || symbol->address > address)
		return false;
	*place = (struct probe_place){ .address = address,
				       .symbol = symbol->name,
				       .offset = address - symbol->address };
	return true;
}

bool target_anchored_place(struct probe_target *target, uint64_t address, struct probe_place *place)
{
	struct symbols anchors = target_symbols(target, target->machine->kernel_anchor);

	return target->info.kind == PROBE_KERNEL && anchors.count && address &&
	       count_from(anchors.items[0], address, place);
}

const char *target_place(struct probe_target *target, uint64_t address, struct probe_place *place)
{
	*place = (struct probe_place){ .address = address };
	if (target->info.kind == PROBE_PROGRAM) {
		const struct dwarves_section *section = target_section_at(target, address);

		if (section && !section->bytes)
			return "the file has only debug information: name the program itself";
		return dwarves_file_offset_of_address(target->info.file, address, &place->offset)
			       ? NULL
			       : "it is not in the file";
	}

	const struct dwarves_file_symbol *symbol = target_symbol_at(target, address);

	if (symbol && is_usable(target, symbol) && count_from(symbol, address, place))
		return NULL;
	if (target_anchored_place(target, address, place))
		return NULL;

	const struct dwarves_section *section =
		target->info.kind == PROBE_MODULE ? target_section_at(target, address) : NULL;

	return section && count_from(section_anchor(target, section), address, place)
		       ? NULL
		       : "no unique symbol leads to it";
}
