/* Compare the scanner with libdw, DIE by DIE and attribute by attribute, on the files given. */
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "dwarf/format/scanner.h"
#include "dwarf/types/nodes.h"
#include "elf/symbols.h"
#include "require.h"

static const unsigned attribute_codes[] = {
#define X(name) DW_AT_##name,
	ATTRIBUTES(X)
#undef X
};

static uint64_t dies, values;

/* In a relocatable file, we and libdwfl each invent addresses, so values that may hold one differ. */
static bool has_true_addresses(const struct scanner *scanner)
{
	return !debug_file_is_relocatable(scanner->unit.container->file);
}

static void compare_reference(const struct scanner *scanner, struct value ours, Dwarf_Attribute *theirs)
{
	Dwarf_Die target;

	REQUIRE(dwarf_formref_die(theirs, &target));
	REQUIRE(dwarf_dieoffset(&target) ==
		ours.number + (ours.class == VALUE_UNIT_REFERENCE ? scanner->unit.offset : 0));
}

static void compare_number(struct value ours, Dwarf_Attribute *theirs)
{
	Dwarf_Word number;
	Dwarf_Sword signed_number;
	bool flag;

	if (theirs->form == DW_FORM_flag || theirs->form == DW_FORM_flag_present)
		REQUIRE(dwarf_formflag(theirs, &flag) == 0 && flag == (ours.number != 0));
	else if (ours.class == VALUE_SIGNED)
		REQUIRE(dwarf_formsdata(theirs, &signed_number) == 0 &&
			signed_number == (int64_t)ours.number);
	else
		REQUIRE(dwarf_formudata(theirs, &number) == 0 && number == ours.number);
}

static void compare_value(const struct scanner *scanner, struct value ours, Dwarf_Attribute *theirs)
{
	Dwarf_Block block;
	Dwarf_Addr address;

	switch (ours.class) {
	case VALUE_CONSTANT:
	case VALUE_SIGNED:
	case VALUE_OFFSET:
		compare_number(ours, theirs);
		break;
	case VALUE_UNIT_REFERENCE:
	case VALUE_SECTION_REFERENCE:
	case VALUE_SUPPLEMENT_REFERENCE:
		compare_reference(scanner, ours, theirs);
		break;
	case VALUE_BLOCK:
		REQUIRE(dwarf_formblock(theirs, &block) == 0 && block.length == ours.number && ours.bytes);
		REQUIRE(!has_true_addresses(scanner) || memcmp(block.data, ours.bytes, block.length) == 0);
		break;
	case VALUE_ADDRESS:
		REQUIRE(dwarf_formaddr(theirs, &address) == 0 &&
			(!has_true_addresses(scanner) || address == ours.number));
		break;
	case VALUE_ADDRESS_INDEX:
	case VALUE_LIST_INDEX:
	case VALUE_SIGNATURE:
		/* libdw gives what these lead to, which is not the scanner's work. */
		REQUIRE(form_encoding(theirs->form, scanner->unit.format).class == ours.class);
		break;
	default:
		REQUIRE(scanner_string(scanner, ours) && dwarf_formstring(theirs));
		REQUIRE(strcmp(scanner_string(scanner, ours), dwarf_formstring(theirs)) == 0);
	}
	values++;
}

/* Returns the offset past @ours and its children. */
static size_t compare_tree(const struct scanner *scanner, const struct die *ours, Dwarf_Die *theirs)
{
	dies++;
	die_offset = dwarf_dieoffset(theirs);
	REQUIRE(ours->abbrev && scanner->unit.offset + ours->offset == die_offset);
	REQUIRE(ours->abbrev->tag == dwarf_tag(theirs) &&
		ours->abbrev->has_children == (dwarf_haschildren(theirs) > 0));
	for (unsigned i = 0; i < ATTRIBUTE_COUNT; i++) {
		Dwarf_Attribute attribute;

		REQUIRE(die_has(ours, i) == (dwarf_attr(theirs, attribute_codes[i], &attribute) != NULL));
		if (die_has(ours, i))
			compare_value(scanner, die_value(scanner, ours, i), &attribute);
	}

	size_t offset = ours->next;
	struct die child;
	Dwarf_Die their_child;

	for (int status = dwarf_child(theirs, &their_child); status == 0;
	     status = dwarf_siblingof(&their_child, &their_child)) {
		REQUIRE(die_read(scanner, offset, &child));
		offset = compare_tree(scanner, &child, &their_child);
	}
	if (ours->abbrev->has_children) {
		REQUIRE(die_read(scanner, offset, &child) && !child.abbrev);
		offset = child.next;
	}
	REQUIRE(die_end(scanner, ours) == offset);
	return offset;
}

static void compare_unit(const struct unit *unit, Dwarf_Die *their_root)
{
	struct abbrev_table table;
	struct arena arena = { 0 };
	struct scanner scanner;
	struct die root;

	require_success(abbrev_table_compile(unit->container->file->sections[DEBUG_ABBREV],
					     unit->abbrev_offset, unit->format, node_role, &arena, &table));
	REQUIRE(scanner_start(&scanner, unit, &table, &root));
	compare_tree(&scanner, &root, their_root);
	arena_free(&arena);
}

static struct container *open_ours(struct arena *arena)
{
	const struct debug_open_opts opts = { .jobs = 1 };
	struct container *container;
	struct debug_file *file;
	source_list sources = { 0 };
	bool lacks_dwarf;

	require_success(sources_list(path, arena, &sources));
	require_success(debug_file_open(sources.items, &opts, &file, &lacks_dwarf));
	require_success(container_new(file, &container));
	vector_free(&sources);
	return container;
}

static void compare_file(void)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_build_id_find_debuginfo,
						  .section_address = dwfl_offline_section_address };
	struct arena arena = { 0 };
	struct container *container = open_ours(&arena);
	Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_offline(session, path, path, -1);
	struct unit_walk walk = { 0 };
	Dwarf_Addr bias;
	Dwarf_Die root;
	struct unit unit;

	REQUIRE(module && dwfl_report_end(session, NULL, NULL) == 0);

	Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);

	for (Dwarf_CU *theirs = NULL;
	     dwarf_get_units(dwarf, theirs, &theirs, NULL, NULL, &root, NULL) == 0;) {
		require_success(container_next_unit(container, &walk, &unit));
		REQUIRE(unit.container);
		compare_unit(&unit, &root);
	}
	require_success(container_next_unit(container, &walk, &unit));
	REQUIRE(!unit.container && dies);
	dwfl_end(session);
	container_free(container);
	arena_free(&arena);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		path = argv[i];
		dies = values = 0;
		compare_file();
		printf("%s: %" PRIu64 " entries and %" PRIu64 " values agree\n", path, dies, values);
	}
	return argc > 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
