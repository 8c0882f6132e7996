#include "probe/kernel_text.h"

#include "base/bisect.h"
#include "probe/kernel_rules.h"
#include "probe/relocations.h"

typedef VECTOR(uint64_t) address_list;

struct forbidden_text {
	struct dwarves_range range;
	const char *reason;
};

struct jump_label {
	uint64_t address, destination;
};

/* The lists are sorted. */
struct kernel_tables {
	address_list ftrace_calls, blacklist, static_calls, fixups;
	VECTOR(struct jump_label) jump_labels;
	VECTOR(struct forbidden_text) forbidden;
};

/* A module has each table in a section, and a kernel between two symbols. */
struct table_format {
	const char *section, *start, *stop;
	unsigned entry_size;
	bool is_relative; /* an entry starts with a 32-bit distance, and not with a pointer */
};

static const struct table_format mcount_table = { "__mcount_loc", "__start_mcount_loc", "__stop_mcount_loc",
						  .entry_size = 8 },
				 patchable_table = { "__patchable_function_entries", "", "",
						     .entry_size = 8 },
				 blacklist_table = { "_kprobe_blacklist", "__start_kprobe_blacklist",
						     "__stop_kprobe_blacklist", .entry_size = 8 },
				 static_call_table = { ".static_call_sites", "__start_static_call_sites",
						       "__stop_static_call_sites", .entry_size = 8,
						       .is_relative = true },
				 fixup_table = { "__ex_table", "__start___ex_table", "__stop___ex_table",
						 .entry_size = 12, .is_relative = true },
				 jump_table = { "__jump_table", "__start___jump_table", "__stop___jump_table",
						.entry_size = 16, .is_relative = true };

void kernel_tables_free(struct kernel_tables *tables)
{
	if (!tables)
		return;
	vector_free(&tables->ftrace_calls);
	vector_free(&tables->blacklist);
	vector_free(&tables->static_calls);
	vector_free(&tables->fixups);
	vector_free(&tables->jump_labels);
	vector_free(&tables->forbidden);
	free(tables);
}

static struct dwarves_range between(struct probe_target *target, const char *start, const char *stop)
{
	struct symbols starts = target_symbols(target, start), stops = target_symbols(target, stop);

	if (!starts.count || !stops.count)
		return (struct dwarves_range){ 0 };
	return (struct dwarves_range){ .start = starts.items[0]->address, .end = stops.items[0]->address };
}

/* Empty unless the file has all its bytes. */
static struct dwarves_range find_table(struct probe_target *target, const struct table_format *format)
{
	const struct dwarves_section *section = target_section(target, format->section);
	struct dwarves_range range = { 0 };
	size_t size = 0;

	if (target->info.kind == PROBE_KERNEL)
		range = between(target, format->start, format->stop);
	else if (section)
		range = (struct dwarves_range){ .start = section->address,
						.end = section->address + section->size };
	dwarves_file_bytes(target->info.file, range.start, &size);
	return range.end - range.start <= size ? range : (struct dwarves_range){ 0 };
}

/* For lists of addresses, and of jump labels, which start with one. */
static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static bool read_table(struct probe_target *target, const struct table_format *format, address_list *list)
{
	struct dwarves_range table = find_table(target, format);
	bool is_sorted = true;

	for (uint64_t at = table.start; table.end - at >= format->entry_size; at += format->entry_size) {
		uint64_t address =
			format->is_relative ? relocated_distance(target, at) : relocated_pointer(target, at);

		is_sorted &= !list->count || list->items[list->count - 1] <= address;
		if (!vector_push(list, address))
			return false;
	}
	if (!is_sorted)
		vector_sort(list, compare_addresses);
	return true;
}

static bool read_jump_labels(struct probe_target *target, struct kernel_tables *tables)
{
	struct dwarves_range table = find_table(target, &jump_table);

	for (uint64_t at = table.start; table.end - at >= jump_table.entry_size;
	     at += jump_table.entry_size) {
		const struct jump_label label = { .address = relocated_distance(target, at),
						  .destination = relocated_distance(target, at + 4) };

		if (!vector_push(&tables->jump_labels, label))
			return false;
	}
	vector_sort(&tables->jump_labels, compare_addresses);
	return true;
}

static bool read_forbidden_ranges(struct probe_target *target, struct kernel_tables *tables)
{
	for (const struct text_rule *rule = kernel_text_ranges; rule->pattern; rule++) {
		const struct forbidden_text text = {
			.range = between(target, target_format(target, "__%s_text_start", rule->pattern),
					 target_format(target, "__%s_text_end", rule->pattern)),
			.reason = rule->reason
		};

		if (!vector_push(&tables->forbidden, text))
			return false;
	}
	return true;
}

/* NULL when out of memory. */
static const struct kernel_tables *tables_of(struct probe_target *target)
{
	if (target->tables)
		return target->tables;

	struct kernel_tables *tables = calloc(1, sizeof(*tables));

	if (tables && read_table(target, &mcount_table, &tables->ftrace_calls) &&
	    read_table(target, &patchable_table, &tables->ftrace_calls) &&
	    read_table(target, &blacklist_table, &tables->blacklist) &&
	    read_table(target, &static_call_table, &tables->static_calls) &&
	    (target->machine->probes_fixups || read_table(target, &fixup_table, &tables->fixups)) &&
	    read_jump_labels(target, tables) && read_forbidden_ranges(target, tables))
		return target->tables = tables;
	kernel_tables_free(tables);
	target_check(target, error_no_memory());
	return NULL;
}

/* Whether @list has an address from @start up to @end. */
static bool has_any(const address_list *list, uint64_t start, uint64_t end)
{
	size_t low = BISECT(i, 0, list->count, list->items[i] < start);

	return low < list->count && list->items[low] < end;
}

uint64_t kernel_jump_label(struct probe_target *target, uint64_t address)
{
	const struct kernel_tables *tables = target->info.kind == PROBE_PROGRAM ? NULL : tables_of(target);
	const struct jump_label *label =
		tables && tables->jump_labels.count
			? bsearch(&address, tables->jump_labels.items, tables->jump_labels.count,
				  sizeof(*label), compare_addresses)
			: NULL;

	return label ? label->destination : 0;
}

static bool is_traceable(const struct probe_target *target, const struct dwarves_file_symbol *symbol)
{
	const address_list *calls = &target->tables->ftrace_calls;
	uint64_t lead = symbol->address - target->machine->ftrace_lead;

	return !calls->count || has_any(calls, symbol->address, symbol->address + symbol->size) ||
	       has_any(calls, lead, lead + 1);
}

static bool is_blacklisted(const struct probe_target *target, const struct dwarves_file_symbol *symbol)
{
	return has_any(&target->tables->blacklist, symbol->address, symbol->address + symbol->size);
}

static const char *range_objection(const struct kernel_tables *tables, uint64_t address)
{
	for (size_t i = 0; i < tables->forbidden.count; i++)
		if (address >= tables->forbidden.items[i].range.start &&
		    address < tables->forbidden.items[i].range.end)
			return tables->forbidden.items[i].reason;
	return NULL;
}

/* The kernel judges f.cold by f as well. If several are called f, it takes any. */
static const char *function_objection(struct probe_target *target, const struct dwarves_file_symbol *symbol)
{
	size_t stem_length = strcspn(symbol->name, ".");
	struct symbols parents = { 0 };

	if (symbol->name[stem_length])
		parents =
			target_symbols(target, target_format(target, "%.*s", (int)stem_length, symbol->name));

	bool is_barred = is_blacklisted(target, symbol), has_traceable_parent = parents.count;

	for (size_t i = 0; i < parents.count; i++) {
		is_barred |= is_blacklisted(target, parents.items[i]) ||
			     range_objection(target->tables, parents.items[i]->address);
		has_traceable_parent &= is_traceable(target, parents.items[i]);
	}
	if (is_barred)
		return "a function on the kernel's blacklist";
	if (!has_traceable_parent && !is_traceable(target, symbol))
		return "a notrace function, which the kernel keeps probes out of";
	return kernel_symbol_objection(symbol->name);
}

static const char *instruction_objection(struct probe_target *target, uint64_t address)
{
	const struct kernel_tables *tables = target->tables;

	if (kernel_jump_label(target, address) || has_any(&tables->static_calls, address, address + 1) ||
	    (!target->machine->probes_ftrace_call &&
	     has_any(&tables->ftrace_calls, address - 4, address - 3)))
		return "an instruction that the kernel patches";
	return has_any(&tables->fixups, address, address + 1) ? "an instruction that is expected to fault"
							      : NULL;
}

static bool is_in_atomic_sequence(struct probe_target *target, const struct dwarves_file_symbol *symbol,
				  uint64_t address)
{
	if (!target->machine->ends_in_atomic_sequence || !target->info.file)
		return false;

	size_t size;
	const struct span before = { dwarves_file_bytes(target->info.file, symbol->address, &size),
				     address - symbol->address };

	return before.data && before.size <= size && target->machine->ends_in_atomic_sequence(before);
}

const char *kernel_text_objection(struct probe_target *target, uint64_t address)
{
	const struct dwarves_section *section = target_section_at(target, address);
	const struct dwarves_file_symbol *symbol = target_symbol_at(target, address);
	const char *objection = section ? kernel_section_objection(section->name) : NULL;

	if (objection || !tables_of(target))
		return objection;
	if (!symbol)
		return "code without a symbol, such as a weak function that was replaced";
	objection = range_objection(target->tables, address) ?: function_objection(target, symbol);
	if (!objection && is_in_atomic_sequence(target, symbol, address))
		return "just after an atomic load, where the kernel takes no probe";
	return objection ?: instruction_objection(target, address);
}
