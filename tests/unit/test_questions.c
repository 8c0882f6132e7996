/*
 * Usage: test_questions FILE QUESTION ARGUMENT [QUESTION ARGUMENT ...]
 *
 * Print a line for each answer of an open file, for tests/test_open_files.py to judge. An address is a
 * number, or SECTION+NUMBER. An unknown question gives an empty line. It runs on a stack of 128 KiB.
 */
#include <dwarf.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "dwarves_file.h"

static struct dwarves_file *file;

static void check(struct dwarves_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "code %d: %s\n", dwarves_error_code(error), dwarves_error_message(error));
	exit(EXIT_FAILURE);
}

static uint64_t address_of(char *text)
{
	char *plus = strchr(text, '+');
	uint64_t base = 0;

	if (!plus)
		return strtoull(text, NULL, 0);
	*plus = '\0';
	if (!dwarves_file_section_address(file, text, &base))
		exit(EXIT_FAILURE);
	return base + strtoull(plus + 1, NULL, 0);
}

static void show_hexadecimal(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		printf("%02x", bytes[i]);
}

static void ask_build_id(char *unused __attribute__((unused)))
{
	show_hexadecimal(dwarves_file_info(file)->build_id, dwarves_file_info(file)->build_id_size);
}

static void ask_units(char *unused __attribute__((unused)))
{
	printf("%" PRIu64, dwarves_file_units_read(file));
}

static void remove_file(char *path)
{
	unlink(path);
}

static void ask_bytes(char *text)
{
	size_t size;
	const uint8_t *bytes = dwarves_file_bytes(file, address_of(text), &size);

	show_hexadecimal(bytes, size);
}

static void ask_offset(char *text)
{
	uint64_t address;

	if (dwarves_file_address_of_offset(file, address_of(text), &address))
		printf("%#" PRIx64, address);
}

static void ask_types(char *name)
{
	const struct dwarves_type *const *types;
	size_t count;

	check(dwarves_file_types(file, name, &types, &count));
	for (size_t i = 0; i < count; i++)
		printf("%" PRIu64 " ", dwarves_type_size(types[i]));
}

/* The size of what the first parameter of each such function points to. */
static void ask_target(char *name)
{
	const struct dwarves_function *const *functions;
	const struct dwarves_type *definition;
	size_t count;

	check(dwarves_file_functions(file, name, &functions, &count));
	for (size_t i = 0; i < count; i++) {
		const struct dwarves_entity *entity = functions[i]->entity;
		const struct dwarves_type *pointer = dwarves_type_parameter(entity->type, 0);

		if (!pointer || !dwarves_type_target(pointer))
			continue;
		check(dwarves_file_definition(file, dwarves_type_target(pointer), entity->position.unit,
					      &definition));
		printf("%" PRId64 " ", definition ? (int64_t)dwarves_type_size(definition) : -1);
	}
}

static void ask_variable(char *text)
{
	const struct dwarves_variable *variable;

	check(dwarves_file_variable_at(file, address_of(text), &variable));
	fputs(variable ? variable->entity->name : "", stdout);
}

/* Like addr2line -fis: each function from the innermost, with its file and line. */
static void ask_where(char *text)
{
	uint64_t address = address_of(text);
	const struct dwarves_scope *scope;
	const struct dwarves_line *row;

	check(dwarves_file_scope_at(file, address, &scope));
	check(dwarves_file_line_at(file, address, &row));

	const char *path = row ? row->file : "";

	for (uint64_t line = row ? row->line : 0; scope; scope = scope->parent) {
		if (scope->local && scope->local->kind == DWARVES_LOCAL_BLOCK)
			continue;
		printf("%s %s:%" PRIu64 " ", scope->function ? scope->function->entity->name : "?",
		       basename(path ?: "?"), line);
		path = scope->call_file;
		line = scope->call_line;
	}
}

static void ask_inlined(char *name)
{
	const struct dwarves_scope *const *instances;
	size_t count;

	check(dwarves_file_inlined_instances(file, name, &instances, &count));
	for (size_t i = 0; i < count; i++)
		printf("%s:%" PRIu64 " ", instances[i]->copy->function->entity->name,
		       instances[i]->call_line);
}

static void ask_line(char *text)
{
	char *colon = strrchr(text, ':');
	const struct dwarves_line *const *rows;
	size_t count;

	*colon = '\0';
	check(dwarves_file_line_addresses(file, text, strtoull(colon + 1, NULL, 10), &rows, &count));
	for (size_t i = 0; i < count; i++)
		printf("%#" PRIx64 " ", rows[i]->range.start);
}

/* The CFA as REGISTER+OFFSET, then NUMBER=c-OFFSET for a saved register, or NUMBER=s for an unchanged one. */
static void ask_frame(char *text)
{
	const struct dwarves_frame_rule *rule;

	check(dwarves_file_frame_rule(file, address_of(text), &rule));
	if (!rule || rule->cfa->count != 1)
		return;
	printf("cfa=%" PRIu64 "%+" PRId64, rule->cfa->operations->operands[0],
	       (int64_t)rule->cfa->operations->operands[1]);
	for (unsigned number = 0; number < 32; number++) {
		const struct dwarves_expression *saved = dwarves_frame_register(rule, number);

		if (saved && saved->operations->code == DW_OP_regx &&
		    saved->operations->operands[0] == number)
			printf(" %u=s", number);
		else if (saved && saved->count == 2 && saved->operations[1].code == DW_OP_plus_uconst)
			printf(" %u=c%+" PRId64, number, (int64_t)saved->operations[1].operands[0]);
	}
}

static const struct {
	const char *word;
	void (*ask)(char *argument);
} kinds[] = {
	{ "build-id", ask_build_id }, { "units", ask_units },	    { "remove", remove_file },
	{ "bytes", ask_bytes },	      { "offset", ask_offset },	    { "types", ask_types },
	{ "target", ask_target },     { "variable", ask_variable }, { "where", ask_where },
	{ "inlined", ask_inlined },   { "line", ask_line },	    { "frame", ask_frame },
};

static void *ask_all(void *context)
{
	char **words = context;

	check(dwarves_file_open(words[1], NULL, &file));
	for (words += 2; words[0] && words[1]; words += 2) {
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			if (strcmp(words[0], kinds[i].word) == 0)
				kinds[i].ask(words[1]);
		putchar('\n');
	}
	dwarves_file_close(file);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;

	if (argc < 2 || pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, 128 << 10) ||
	    pthread_create(&thread, &attributes, ask_all, argv)) {
		fputs("cannot start a thread\n", stderr);
		return EXIT_FAILURE;
	}
	return pthread_join(thread, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}
