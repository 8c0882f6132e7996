/*
 * A program written against release 0.1, which calls every function of its header. It reads its own debug
 * information, so the compiler knows each answer. Like the header beside it, this file never changes.
 *
 * usage: client OLDER_BUILD_OF_THIS OUTPUT_BTF
 */
#include <assert.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "dwarves.h"

#define OK(call) succeed(call, #call)

enum colour {
	RED = -1,
	GREEN = 7
};

typedef struct cheese {
	char age;
	long weight;
	char kind;
	enum colour colour;
	struct cheese *next;
#ifdef OLDER
	long gone;
#endif
} cheese_t;

struct repacked {
	long weight;
	char age, kind;
	enum colour colour;
	struct cheese *next;
};

struct shelf {
	cheese_t cheeses[3];
} shelf;

long weigh(struct cheese *cheese, int times);

__attribute__((noinline)) long weigh(struct cheese *cheese, int times)
{
	return cheese->weight * times;
}

static char *printed;
static size_t printed_size;
static FILE *stream;

static void succeed(struct dwarves_error *error, const char *call)
{
	if (error) {
		fprintf(stderr, "%s: %s\n", call, dwarves_error_message(error));
		dwarves_error_free(error);
		abort();
	}
}

/* Whether @text is in what was printed since the last call. */
static bool has_printed(const char *text)
{
	fputc(0, stream);
	fflush(stream);
	rewind(stream);
	return strstr(printed, text);
}

static void expect_text(char *text, const char *wanted)
{
	assert(strcmp(text, wanted) == 0);
	free(text);
}

/* Option structs are filled with rubbish first, as a stack may leave their padding. */
static struct dwarves_model *load(const char *path, unsigned parts)
{
	struct dwarves_load_opts opts;
	struct dwarves_model *model;

	memset(&opts, 0xa5, sizeof(opts));
	memset(&opts, 0, offsetof(struct dwarves_load_opts, word_size) + sizeof(opts.word_size));
	opts.size = sizeof(opts);
	opts.parts = parts;
	OK(dwarves_model_load(&path, 1, &opts, &model));
	return model;
}

static void read_types(const struct dwarves_model *model, const struct dwarves_type *cheese)
{
	const struct dwarves_type *alias = dwarves_model_find(model, "cheese_t", NULL);
	const struct dwarves_type *colour = dwarves_type_member(cheese, 3)->type;
	const struct dwarves_type *pointee = dwarves_type_target(dwarves_type_member(cheese, 4)->type);
	const char *near;
	size_t unit = 0;
	unsigned word;

	assert(!dwarves_model_problem(model, 0) && dwarves_model_type(model, 0));
	while (!strstr(dwarves_model_unit(model, unit)->name, "client.c"))
		unit++;
	assert(dwarves_model_suggest(model, "shelv", &near, 1) == 1 && strcmp(near, "shelf") == 0);
	assert(dwarves_type_kind(alias) == DWARVES_TYPEDEF && dwarves_type_strip(alias) == cheese);
	assert(strcmp(dwarves_type_name(cheese), "cheese") == 0 &&
	       dwarves_type_first_alike(cheese) == cheese);
	expect_text(dwarves_type_qualified_name(cheese), "cheese");
	assert(dwarves_type_size(cheese) == sizeof(cheese_t) &&
	       dwarves_type_alignment(cheese) == _Alignof(cheese_t));
	assert(dwarves_type_machine(cheese, &word) != EM_NONE && word == sizeof(void *));
	assert(dwarves_type_member(cheese, 1)->bit_offset == 8 * offsetof(cheese_t, weight));
	assert(dwarves_type_summary(cheese)->members == 5 && dwarves_type_summary(cheese)->holes == 2);
	assert(dwarves_type_is_signed(colour) && dwarves_type_enumerator(colour, 1)->value == GREEN);
	assert(dwarves_type_flags(pointee) & DWARVES_TYPE_DECLARATION);
	assert(dwarves_type_definition(pointee, NULL) == cheese &&
	       dwarves_type_definition_in(pointee, unit) == cheese);
	assert(strstr(dwarves_type_position(cheese)->file, "client.c"));
}

static void read_program(const struct dwarves_model *model)
{
	const struct dwarves_function *function;
	const struct dwarves_variable *variable;
	const struct dwarves_symbol *symbol;
	char *text;

	for (size_t i = 0; strcmp((function = dwarves_model_function(model, i))->entity->name, "weigh") != 0;
	     i++)
		;
	for (size_t i = 0; strcmp((variable = dwarves_model_variable(model, i))->entity->name, "shelf") != 0;
	     i++)
		;
	for (size_t i = 0; strcmp((symbol = dwarves_model_symbol(model, i))->name, "shelf") != 0; i++)
		;

	const struct dwarves_copy *copy = dwarves_function_copy(function, 0);
	const struct dwarves_local *times = dwarves_copy_local(copy, 1);

	assert(variable->place->address == (uintptr_t)&shelf && symbol->place->size == sizeof(shelf));
	assert(copy->place->address == (uintptr_t)weigh && function->parameter_count == 2);
	assert(dwarves_type_parameter(function->entity->type, 1) == times->type);
	assert(dwarves_local_location(times, copy->place->address)->kind != DWARVES_OPTIMIZED_OUT);
	OK(dwarves_function_declaration(function, NULL, &text));
	assert(strstr(text, "weigh(struct cheese") && strstr(text, "int times)"));
	free(text);
	OK(dwarves_type_declaration(
		times->type, "n",
		&(struct dwarves_print_opts){ .size = sizeof(struct dwarves_print_opts), .type_width = 1 },
		&text));
	expect_text(text, "int n");
}

static void reorganize(const struct dwarves_model *model, const struct dwarves_type *cheese)
{
	const struct dwarves_reorganize_opts opts = { .size = sizeof(opts), .keep_types = true };
	uint64_t size, offsets[2];
	struct dwarves_plan *plan;

	OK(dwarves_reorganize(cheese, &opts, &plan));
	assert(dwarves_type_size(plan->result) == sizeof(struct repacked) && plan->proven && !plan->refusal);
	assert(dwarves_plan_step(plan, 0) && !dwarves_plan_step(plan, 1) && !dwarves_plan_note(plan, 0));
	OK(dwarves_plan_holder_size(plan, dwarves_model_find(model, "shelf", NULL), &size));
	assert(size == 3 * sizeof(struct repacked));
	OK(dwarves_plan_print(plan, NULL, stream));
	assert(has_printed("saved 8 bytes"));
	dwarves_plan_free(plan);
	OK(dwarves_compose((const unsigned[]){ 3, 5 }, 2, offsets, &size));
	assert(size == 1);
}

static void print(const struct dwarves_model *model, const struct dwarves_type *cheese)
{
	cheese_t record = { .weight = 4711, .colour = GREEN };
	FILE *data = fmemopen(&record, sizeof(record), "r");
	const struct dwarves_prettify_opts records = { .size = sizeof(records),
						       .types = (const char *[]){ "cheese" },
						       .type_count = 1 };
	const struct dwarves_emit_opts source = { .size = sizeof(source), .types = &cheese, .type_count = 1 };
	struct dwarves_print_opts opts;

	memset(&opts, 0xa5, sizeof(opts));
	opts.size = sizeof(opts);
	opts.flags = DWARVES_PRINT_JSON;
	opts.cacheline_size = opts.type_width = 0;
	OK(dwarves_type_print(cheese, &opts, stream));
	assert(has_printed("{\"name\":\"cheese\",\"kind\":\"struct\""));
	OK(dwarves_emit(&source, stream));
	assert(has_printed("enum colour {"));
	OK(dwarves_prettify(model, &records, data, stream));
	assert(has_printed(".weight = 4711"));
	OK(dwarves_types_print_html(model, &cheese, 1, NULL, stream));
	assert(has_printed("<!DOCTYPE html>"));
	fclose(data);
}

static void compare(const char *older_path, const char *own_path)
{
	const struct dwarves_diff_opts opts = { .size = sizeof(opts), .parts = DWARVES_DIFF_TYPES };
	struct dwarves_model *older = load(older_path, dwarves_diff_needs(&opts));
	struct dwarves_model *own = load(own_path, dwarves_diff_needs(&opts));
	const struct dwarves_change *change;
	struct dwarves_diff *diff;

	OK(dwarves_diff_models(older, own, &opts, &diff));
	for (size_t i = 0; strcmp((change = dwarves_diff_change(diff, i))->name, "cheese") != 0; i++)
		;
	assert(change->new_size == sizeof(cheese_t) && change->old_size == sizeof(cheese_t) + sizeof(long));
	OK(dwarves_change_print_json(change, NULL, stream));
	assert(has_printed("\"gone\""));
	OK(dwarves_diff_print(diff, NULL, stream));
	assert(has_printed("struct cheese"));
	OK(dwarves_diff_print_html(diff, NULL, stream));
	assert(has_printed("<!DOCTYPE html>"));
	dwarves_diff_free(diff);
	dwarves_model_free(own);
	dwarves_model_free(older);
}

static void encode(const char *own_path, const char *btf_path)
{
	const struct dwarves_btf_opts opts = { .size = sizeof(opts), .detached = btf_path };

	OK(dwarves_btf_encode(own_path, NULL, &opts));

	struct dwarves_model *model = load(btf_path, 0);

	assert(dwarves_type_size(dwarves_model_find(model, "shelf", NULL)) == sizeof(shelf));
	dwarves_model_free(model);
	model = load("missing", 0);
	assert(strstr(dwarves_model_problem(model, 0), "missing"));
	dwarves_model_free(model);
}

int main(int argc, char **argv)
{
	struct dwarves_model *model = load(argv[0], 2 * DWARVES_LOAD_SYMBOLS - 1);
	const struct dwarves_type *cheese = dwarves_model_find(model, "struct cheese", NULL);

	stream = open_memstream(&printed, &printed_size);
	assert(argc == 3 && stream && *dwarves_release());
	read_types(model, cheese);
	read_program(model);
	reorganize(model, cheese);
	print(model, cheese);
	compare(argv[1], argv[0]);
	encode(argv[0], argv[2]);
	dwarves_model_free(model);
	fclose(stream);
	free(printed);
	return 0;
}
