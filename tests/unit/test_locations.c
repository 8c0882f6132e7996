/*
 * Usage: test_locations FILE STEP
 *
 * Compare what stays ours with libdw, in one of every STEP units: the ranges of scopes, location lists, and
 * decoded expressions. For each function, libdw's DIEs are walked beside the locals of our copy. Lines are
 * compared with libdw's own search as well.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dwarves_file.h"
#include "require.h"

static struct dwarves_file *file;
static Dwarf_Attribute outermost; /* libdw cannot find a type from an inner expression */
static uint64_t scopes, expressions, lines;

static void compare_operations(const struct dwarves_expression *ours, Dwarf_Attribute *attribute,
			       const Dwarf_Op *theirs, size_t count);

static void compare_operation(const struct dwarves_operation *ours, Dwarf_Attribute *attribute,
			      const Dwarf_Op *theirs)
{
	Dwarf_Attribute inner;
	Dwarf_Block block = { 0 };
	Dwarf_Addr address = 0;
	Dwarf_Die type;
	Dwarf_Op *operations = NULL;
	size_t count = 0;

	REQUIRE(ours->offset == theirs->offset);
	if (theirs->atom == DW_OP_addrx || theirs->atom == DW_OP_GNU_addr_index) {
		REQUIRE(dwarf_getlocation_attr(attribute, theirs, &inner) == 0 &&
			dwarf_formaddr(&inner, &address) == 0);
		REQUIRE(ours->code == DW_OP_addr && ours->operands[0] == address);
		return;
	}
	REQUIRE(ours->code == theirs->atom && ours->operands[0] == theirs->number);
	if (ours->inner) {
		REQUIRE(dwarf_getlocation_attr(attribute, theirs, &inner) == 0 &&
			dwarf_getlocation(&inner, &operations, &count) == 0);
		compare_operations(ours->inner, &inner, operations, count);
	} else if (ours->bytes) {
		REQUIRE(dwarf_getlocation_attr(attribute, theirs, &inner) == 0 &&
			dwarf_formblock(&inner, &block) == 0);
		REQUIRE(block.data && block.length == ours->operands[ours->code != DW_OP_implicit_value] &&
			memcmp(block.data, ours->bytes, block.length) == 0);
	} else {
		REQUIRE(ours->operands[1] == theirs->number2);
	}
	if (ours->type)
		REQUIRE(dwarf_getlocation_die(&outermost, theirs, &type) == 0 &&
			(uint64_t)dwarf_bytesize(&type) == dwarves_type_size(ours->type));
}

static void compare_operations(const struct dwarves_expression *ours, Dwarf_Attribute *attribute,
			       const Dwarf_Op *theirs, size_t count)
{
	REQUIRE(ours && !ours->is_unknown && ours->count == count);
	for (size_t i = 0; i < count; i++)
		compare_operation(&ours->operations[i], attribute, &theirs[i]);
	expressions++;
}

/* We leave out empty ranges, but make one at the function's entry hold that address. */
static void compare_location(const struct dwarves_local *local, Dwarf_Die *die, uint64_t entry)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;
	Dwarf_Op *operations;
	size_t count, index = 0;
	ptrdiff_t next = 0;

	if (!dwarf_attr(die, DW_AT_location, &attribute))
		return;
	outermost = attribute;
	while ((next = dwarf_getlocations(&attribute, next, &base, &start, &end, &operations, &count)) > 0) {
		end += start == end && start == entry;
		if (start >= end)
			continue;

		const struct dwarves_expression *ours = dwarves_local_expression(local, index++);

		REQUIRE(ours && ours->range.start == start && ours->range.end == end);
		compare_operations(ours, &attribute, operations, count);
	}
	/* libdw 0.188 gives up on DW_OP_GNU_uninit. */
	REQUIRE(next < 0 || !dwarves_local_expression(local, index));
}

static bool has_string(Dwarf_Die *die, unsigned code, const char *expected)
{
	Dwarf_Attribute attribute;
	const char *text = dwarf_formstring(dwarf_attr_integrate(die, code, &attribute));

	return text && expected && strcmp(text, expected) == 0;
}

static uint64_t number_of(Dwarf_Die *die, unsigned code)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;

	dwarf_formudata(dwarf_attr_integrate(die, code, &attribute), &number);
	return number;
}

/* NULL unless exactly one local of @scope has the name and line of @die. */
static const struct dwarves_local *local_for(const struct dwarves_scope *scope, Dwarf_Die *die)
{
	const struct dwarves_local *found = NULL;
	size_t count = 0;

	for (size_t i = 0; i < scope->local_count; i++) {
		if (scope->locals[i]->type && has_string(die, DW_AT_name, scope->locals[i]->name) &&
		    scope->locals[i]->line == number_of(die, DW_AT_decl_line)) {
			found = scope->locals[i];
			count++;
		}
	}
	REQUIRE(count || !dwarf_diename(die) || dwarf_hasattr_integrate(die, DW_AT_declaration));
	return count == 1 ? found : NULL;
}

static bool has_ranges_of(const struct dwarves_scope *scope, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	size_t count = 0;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		if (start >= end)
			continue;
		if (count == scope->range_count || scope->ranges[count].start != start ||
		    scope->ranges[count].end != end)
			return false;
		count++;
	}
	return count == scope->range_count;
}

/* 0 if it has no code. */
static uint64_t first_address(Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (start < end)
			return start;
	return 0;
}

static void compare_line(Dwarf_Die *die, uint64_t address)
{
	const struct dwarves_line *ours, *const *rows;
	Dwarf_Die unit;
	Dwarf_Line *theirs = dwarf_getsrc_die(dwarf_diecu(die, &unit, NULL, NULL), address);
	size_t count, i = 0;
	int number;

	require_success(dwarves_file_line_at(file, address, &ours));
	REQUIRE(!ours == !theirs);
	if (!ours)
		return;
	REQUIRE(dwarf_lineno(theirs, &number) == 0 && ours->line == (unsigned)number);

	const char *name = basename(dwarf_linesrc(theirs, NULL, NULL));

	REQUIRE(strcmp(basename(ours->file), name) == 0);
	/* The way back reads every unit that has the file. */
	if (lines++ % 64 || !ours->line)
		return;
	require_success(dwarves_file_line_addresses(file, name, ours->line, &rows, &count));
	while (i < count &&
	       (rows[i]->range.start != ours->range.start || rows[i]->range.end != ours->range.end))
		i++;
	REQUIRE(i < count);
}

static void compare_call(const struct dwarves_scope *scope, Dwarf_Die *die)
{
	Dwarf_Addr entry;
	Dwarf_Files *files;
	Dwarf_Die unit;

	REQUIRE(has_string(die, DW_AT_name, scope->function->entity->name) ||
		strchr(scope->local->name, '<'));
	REQUIRE(scope->call_line == number_of(die, DW_AT_call_line) &&
		scope->call_column == number_of(die, DW_AT_call_column));
	REQUIRE(dwarf_entrypc(die, &entry) != 0 || entry == scope->entry_address);
	REQUIRE(dwarf_getsrcfiles(dwarf_diecu(die, &unit, NULL, NULL), &files, NULL) == 0);
	REQUIRE(strcmp(basename(dwarf_filesrc(files, number_of(die, DW_AT_call_file), NULL, NULL)),
		       basename(scope->call_file)) == 0);
}

/* Our scope right inside @parent that holds the first address of @die. NULL if a deeper one elsewhere does.
 */
static const struct dwarves_scope *scope_for(Dwarf_Die *die, const struct dwarves_scope *parent)
{
	const struct dwarves_scope *scope;

	require_success(dwarves_file_scope_at(file, first_address(die), &scope));
	REQUIRE(scope);
	while (scope && scope->parent != parent)
		scope = scope->parent;
	return scope;
}

/* gcc lets the blocks of one function overlap, so ours may have been found for an earlier one. */
static bool overlaps_sibling(Dwarf_Die *parent, Dwarf_Die *die)
{
	Dwarf_Die other;

	for (int end = dwarf_child(parent, &other); !end; end = dwarf_siblingof(&other, &other))
		if (dwarf_dieoffset(&other) != dwarf_dieoffset(die) &&
		    dwarf_haspc(&other, first_address(die)) > 0)
			return true;
	return false;
}

static void compare_children(const struct dwarves_scope *scope, Dwarf_Die *die, uint64_t entry)
{
	const struct dwarves_local *local;
	const struct dwarves_scope *inner;
	Dwarf_Die child;

	scopes++;
	for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		die_offset = dwarf_dieoffset(&child);
		if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) &&
		    (local = local_for(scope, &child)))
			compare_location(local, &child, entry);
		if ((tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine) ||
		    !first_address(&child) || overlaps_sibling(die, &child) ||
		    !(inner = scope_for(&child, scope)))
			continue;
		REQUIRE(has_ranges_of(inner, &child));
		compare_line(&child, first_address(&child));
		if (tag == DW_TAG_inlined_subroutine)
			compare_call(inner, &child);
		compare_children(inner, &child, entry);
	}
}

static int compare_function(Dwarf_Die *die, void *context __attribute__((unused)))
{
	uint64_t entry = first_address(die);
	const struct dwarves_scope *scope = entry ? scope_for(die, NULL) : NULL;

	die_offset = dwarf_dieoffset(die);
	/* Another function, if the compiler or the linker has folded them. */
	if (!scope || scope->function->entity->position.line != number_of(die, DW_AT_decl_line))
		return DWARF_CB_OK;
	REQUIRE(has_ranges_of(scope, die));
	compare_line(die, entry);
	compare_children(scope, die, entry);
	return DWARF_CB_OK;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return EXIT_FAILURE;
	path = argv[1];

	int descriptor = open(path, O_RDONLY);
	Dwarf *dwarf = dwarf_begin(descriptor, DWARF_C_READ);
	size_t step = strtoul(argv[2], NULL, 10), number = 0;
	Dwarf_Die root;

	REQUIRE(dwarf);
	require_success(dwarves_file_open(path, NULL, &file));
	for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
		if (number++ % step == 0)
			dwarf_getfuncs(&root, compare_function, NULL, 0);
	printf("%" PRIu64 " scopes, %" PRIu64 " expressions, %" PRIu64 " lines\n", scopes, expressions,
	       lines);
	dwarves_file_close(file);
	dwarf_end(dwarf);
	close(descriptor);
	return EXIT_SUCCESS;
}
