/*
 * Usage: test_open_files FILE SEED MOST THREADS
 *
 * Ask an open file up to MOST questions of each kind, in a random order and from several threads. Each
 * answer, written out as text, must be what a model of the whole file gives.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "base/vector.h"
#include "dwarves_file.h"

enum kind {
	TYPES,
	TYPE_EXCERPT, /* which, unlike the file's own answers, never comes from a model of everything */
	FIRST_TYPE,
	FUNCTIONS,
	FUNCTION_EXCERPT,
	VARIABLE_AT,
	SCOPE_AT,
	INLINED,
	KIND_COUNT
};

struct question {
	enum kind kind;
	const char *name;
	uint64_t address;
};

#define TYPE_PARTS (DWARVES_LOAD_POSITIONS | DWARVES_LOAD_METHODS)
#define FUNCTION_PARTS (DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_DECLARATIONS)
#define BODY_PARTS                                                                                           \
	(DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_BODIES | DWARVES_LOAD_LOCATIONS | DWARVES_LOAD_EXPRESSIONS)

static const char *path;
static struct dwarves_file *file;
static struct dwarves_model *types, *functions, *variables, *bodies;
static VECTOR(struct question) questions;
static size_t next_question, faults, filled[KIND_COUNT];
static unsigned seed;

static void require(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "%s: %s\n", path, what);
	exit(EXIT_FAILURE);
}

static void require_success(struct dwarves_error *error)
{
	require(!error, error ? dwarves_error_message(error) : "");
}

static struct dwarves_model *load(unsigned parts)
{
	const struct dwarves_load_opts opts = { .size = sizeof(opts), .parts = parts };
	struct dwarves_model *model;

	require_success(dwarves_model_load(&path, 1, &opts, &model));
	require(!dwarves_model_problem(model, 0), dwarves_model_problem(model, 0));
	return model;
}

static struct dwarves_model *excerpt(struct dwarves_excerpt_opts wanted, unsigned parts)
{
	const struct dwarves_load_opts opts = { .size = sizeof(opts), .parts = parts };
	struct dwarves_model *model;

	wanted.size = sizeof(wanted);
	require_success(dwarves_file_excerpt(file, &wanted, &opts, &model));
	require(!dwarves_model_problem(model, 0), dwarves_model_problem(model, 0));
	return model;
}

/* ---- Answers as text ---- */

static void show_type(FILE *out, const struct dwarves_type *type)
{
	const unsigned flags[] = { DWARVES_PRINT_POSITION, DWARVES_PRINT_EXPAND_TYPES };

	fprintf(out, "%s: flags %#x, alignment %" PRIu64 ", %s\n", dwarves_type_name(type),
		dwarves_type_flags(type), dwarves_type_alignment(type),
		dwarves_type_first_alike(type) == type ? "first" : "repeat");
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		require_success(dwarves_type_print(
			type,
			&(struct dwarves_print_opts){ .size = sizeof(struct dwarves_print_opts),
						      .flags = flags[i] },
			out));
}

static void show_types(FILE *out, const struct dwarves_model *model, const char *name)
{
	for (const struct dwarves_type *type = NULL; (type = dwarves_model_find(model, name, type));)
		show_type(out, type);
}

static void show_declaration(FILE *out, const struct dwarves_type *type, const char *name)
{
	char *text;

	require_success(dwarves_type_declaration(type, name, NULL, &text));
	fputs(text, out);
	free(text);
}

static void show_entity(FILE *out, const struct dwarves_entity *entity)
{
	show_declaration(out, entity->type, entity->qualified_name);
	fprintf(out, " in %s, %s:%" PRIu64 ", flags %#x, %u declarations\n", entity->position.unit,
		entity->position.file ?: "?", entity->position.line, entity->flags, entity->declarations);
}

static void show_place(FILE *out, const struct dwarves_place *place, const char *symbol)
{
	fprintf(out, "%s at %#" PRIx64 " = %s+%#" PRIx64 ", %" PRIu64 " bytes\n", symbol ?: "?",
		place->address, place->section ?: "?", place->offset, place->size);
}

static void show_function(FILE *out, const struct dwarves_function *function)
{
	const struct dwarves_copy *copy;

	show_entity(out, function->entity);
	fprintf(out, "%" PRIu64 " definitions\n", function->definitions);
	for (size_t i = 0; (copy = dwarves_function_copy(function, i)); i++)
		show_place(out, copy->place, copy->symbol);
}

static void show_plainly_named(FILE *out, const struct dwarves_function *function, const char *name)
{
	if (strcmp(function->entity->name, name) == 0)
		show_function(out, function);
}

static void show_functions(FILE *out, const struct dwarves_model *model, const char *name)
{
	for (size_t i = 0; dwarves_model_function(model, i); i++)
		show_plainly_named(out, dwarves_model_function(model, i), name);
}

static void show_variable(FILE *out, const struct dwarves_variable *variable)
{
	show_entity(out, variable->entity);
	show_place(out, variable->place, variable->symbol);
}

static void show_expression(FILE *out, const struct dwarves_expression *expression)
{
	for (size_t i = 0; expression && i < expression->count; i++)
		fprintf(out, " %#x(%" PRId64 ")", expression->operations[i].code,
			(int64_t)expression->operations[i].operands[0]);
}

static void show_local(FILE *out, const struct dwarves_local *local, uint64_t address)
{
	fprintf(out, "%d at depth %u, line %" PRIu64 ": ", local->kind, local->depth, local->line);
	if (local->type)
		show_declaration(out, local->type, local->name);
	else
		fputs(local->name ?: "?", out);
	show_expression(out, dwarves_local_expression_at(local, address));
	show_expression(out, dwarves_local_frame_base(local, address));
	fputc('\n', out);
}

static bool is_scope(const struct dwarves_local *local)
{
	return local->kind == DWARVES_LOCAL_BLOCK || local->kind == DWARVES_LOCAL_INLINED_CALL;
}

/* The locals at @depth that follow the one at @index, as far as they are inside it. */
static void show_locals_inside(FILE *out, const struct dwarves_copy *copy, size_t index, unsigned depth,
			       uint64_t address)
{
	for (const struct dwarves_local *local;
	     (local = dwarves_copy_local(copy, index)) && local->depth >= depth; index++)
		if (local->depth == depth && !is_scope(local))
			show_local(out, local, address);
}

/* From the innermost scope outwards, as the flat list of a copy tells them. */
static void show_eager_scopes(FILE *out, const struct dwarves_copy *copy, uint64_t address)
{
	const struct dwarves_local *local;
	size_t innermost = SIZE_MAX;
	unsigned depth = 0;

	for (size_t i = 0; (local = dwarves_copy_local(copy, i)); i++) {
		if (is_scope(local) && local->depth >= depth && dwarves_local_location(local, address)) {
			innermost = i;
			depth = local->depth + 1;
		}
	}
	for (size_t i = innermost; depth; i--) {
		local = dwarves_copy_local(copy, i);
		if (is_scope(local) && local->depth == depth - 1) {
			show_local(out, local, address);
			show_locals_inside(out, copy, i + 1, depth--, address);
		}
	}
	show_locals_inside(out, copy, 0, 0, address);
}

static void show_lazy_scopes(FILE *out, const struct dwarves_scope *scope, uint64_t address)
{
	for (; scope; scope = scope->parent) {
		if (scope->local)
			show_local(out, scope->local, address);
		for (size_t i = 0; i < scope->local_count; i++)
			show_local(out, scope->locals[i], address);
	}
}

/* Several, if the linker has folded them; then *@count tells. */
static const struct dwarves_copy *eager_copy_at(uint64_t address, size_t *count)
{
	const struct dwarves_copy *copy, *found = NULL;

	*count = 0;
	for (size_t i = 0; dwarves_model_function(bodies, i); i++) {
		for (size_t j = 0; (copy = dwarves_function_copy(dwarves_model_function(bodies, i), j));
		     j++) {
			if (address - copy->place->address < copy->place->size) {
				found = copy;
				++*count;
			}
		}
	}
	return found;
}

static bool variable_holds(const struct dwarves_variable *variable, uint64_t address)
{
	return variable->place && !(variable->place->flags & DWARVES_PLACE_THREAD_LOCAL) &&
	       address - variable->place->address < variable->place->size;
}

/* A sum, so that the order makes no difference. */
static uint64_t call_digest(const struct dwarves_copy *copy, const struct dwarves_local *call)
{
	return (copy->place->address * 31 + call->line) * 31 + call->code_size + (UINT64_C(1) << 48);
}

static uint64_t eager_calls_digest(const char *name)
{
	const struct dwarves_local *local;
	const struct dwarves_copy *copy;
	uint64_t digest = 0;

	for (size_t i = 0; dwarves_model_function(bodies, i); i++)
		for (size_t j = 0; (copy = dwarves_function_copy(dwarves_model_function(bodies, i), j)); j++)
			for (size_t k = 0;
			     !(copy->flags & DWARVES_COPY_COLD) && (local = dwarves_copy_local(copy, k)); k++)
				if (local->kind == DWARVES_LOCAL_INLINED_CALL && local->name &&
				    strcmp(local->name, name) == 0)
					digest += call_digest(copy, local);
	return digest;
}

/* ---- Each question, both ways ---- */

static void ask_types(const char *name, FILE *eager, FILE *lazy)
{
	const struct dwarves_type *const *found, *const *again;
	size_t count;

	show_types(eager, types, name);
	require_success(dwarves_file_types(file, name, &found, &count));
	for (size_t i = 0; i < count; i++)
		show_type(lazy, found[i]);
	require_success(dwarves_file_types(file, name, &again, &count));
	require(found == again, "the same question has another answer");

	/* The whole model's type is from another answer as far as the file can tell. */
	const struct dwarves_type *theirs = dwarves_model_find(types, name, NULL), *definition;
	enum dwarves_kind kind = dwarves_type_kind(theirs);

	if (count == 1 && kind >= DWARVES_STRUCT && kind <= DWARVES_ENUM &&
	    !(dwarves_type_flags(theirs) & DWARVES_TYPE_DECLARATION)) {
		require_success(dwarves_file_definition(file, theirs, NULL, &definition));
		require(definition == found[0], "a definition is not the file's own");
	}
}

static void ask_first_type(const char *name, FILE *eager, FILE *lazy)
{
	const struct dwarves_load_opts opts = { .size = sizeof(opts), .parts = TYPE_PARTS };
	struct dwarves_model *model;

	require_success(dwarves_file_excerpt_first(file, name, &opts, &model));
	if (!model)
		return;
	show_type(eager, dwarves_model_find(types, name, NULL));
	show_type(lazy, dwarves_model_find(model, name, NULL));
	dwarves_model_free(model);
}

static void ask_functions(const char *name, FILE *eager, FILE *lazy)
{
	const struct dwarves_function *const *found;
	size_t count;

	show_functions(eager, functions, name);
	require_success(dwarves_file_functions(file, name, &found, &count));
	for (size_t i = 0; i < count; i++)
		show_plainly_named(lazy, found[i], name);
}

static void ask_variable(uint64_t address, FILE *eager, FILE *lazy)
{
	const struct dwarves_variable *variable;
	size_t i = 0;

	while ((variable = dwarves_model_variable(variables, i++)) && !variable_holds(variable, address))
		continue;
	if (variable)
		show_variable(eager, variable);
	require_success(dwarves_file_variable_at(file, address, &variable));
	if (variable)
		show_variable(lazy, variable);
}

static void ask_scopes(uint64_t address, FILE *eager, FILE *lazy)
{
	size_t count;
	const struct dwarves_copy *expected = eager_copy_at(address, &count), *copy;
	const struct dwarves_scope *scope;

	require_success(dwarves_file_function_at(file, address, &copy));
	require_success(dwarves_file_scope_at(file, address, &scope));
	fprintf(eager, "%s", expected ? "code\n" : "");
	fprintf(lazy, "%s", copy && scope ? "code\n" : "");
	if (count != 1 || !copy)
		return;
	show_declaration(eager, expected->function->entity->type, expected->function->entity->qualified_name);
	show_place(eager, expected->place, expected->symbol);
	show_eager_scopes(eager, expected, address);
	show_declaration(lazy, copy->function->entity->type, copy->function->entity->qualified_name);
	show_place(lazy, copy->place, copy->symbol);
	show_lazy_scopes(lazy, scope, address);
}

static void ask_inlined(const char *name, FILE *eager, FILE *lazy)
{
	const struct dwarves_scope *const *found;
	uint64_t digest = 0;
	size_t count;

	require_success(dwarves_file_inlined_instances(file, name, &found, &count));
	for (size_t i = 0; i < count; i++)
		digest += strcmp(found[i]->local->name, name) == 0
				  ? call_digest(found[i]->copy, found[i]->local)
				  : 0;
	fprintf(eager, "%#" PRIx64, eager_calls_digest(name));
	fprintf(lazy, "%#" PRIx64, digest);
}

static void ask(const struct question *question, FILE *eager, FILE *lazy)
{
	const char *name = question->name;
	struct dwarves_model *model = NULL;

	switch (question->kind) {
	case TYPES:
		ask_types(name, eager, lazy);
		break;
	case TYPE_EXCERPT:
		model = excerpt((struct dwarves_excerpt_opts){ .type_names = &name, .type_name_count = 1 },
				TYPE_PARTS);
		show_types(eager, types, name);
		show_types(lazy, model, name);
		break;
	case FIRST_TYPE:
		ask_first_type(name, eager, lazy);
		break;
	case FUNCTIONS:
		ask_functions(name, eager, lazy);
		break;
	case FUNCTION_EXCERPT:
		model = excerpt(
			(struct dwarves_excerpt_opts){ .function_names = &name, .function_name_count = 1 },
			FUNCTION_PARTS);
		show_functions(eager, functions, name);
		show_functions(lazy, model, name);
		break;
	case VARIABLE_AT:
		ask_variable(question->address, eager, lazy);
		break;
	case SCOPE_AT:
		ask_scopes(question->address, eager, lazy);
		break;
	default:
		ask_inlined(name, eager, lazy);
	}
	dwarves_model_free(model);
}

static void report(const struct question *question, const char *eager, const char *lazy)
{
	size_t line = 0;

	for (size_t i = 0; eager[i] == lazy[i]; i++)
		line = eager[i] == '\n' ? i + 1 : line;
	fprintf(stderr, "%s: question of kind %d for %s %#" PRIx64 "\n  eager: %.*s\n  lazy:  %.*s\n", path,
		question->kind, question->name ?: "address", question->address,
		(int)strcspn(eager + line, "\n"), eager + line, (int)strcspn(lazy + line, "\n"), lazy + line);
	__atomic_fetch_add(&faults, 1, __ATOMIC_RELAXED);
}

static void *ask_all(void *unused)
{
	for (size_t i; (i = __atomic_fetch_add(&next_question, 1, __ATOMIC_RELAXED)) < questions.count;) {
		char *texts[2];
		size_t sizes[2];
		FILE *eager = open_memstream(&texts[0], &sizes[0]),
		     *lazy = open_memstream(&texts[1], &sizes[1]);

		ask(&questions.items[i], eager, lazy);
		fclose(eager);
		fclose(lazy);
		if (strcmp(texts[0], texts[1]) != 0)
			report(&questions.items[i], texts[0], texts[1]);
		__atomic_fetch_add(&filled[questions.items[i].kind], sizes[0] > 0, __ATOMIC_RELAXED);
		free(texts[0]);
		free(texts[1]);
	}
	return unused;
}

/* ---- Choosing the questions ---- */

static void add(enum kind kind, const char *name, uint64_t address)
{
	require(vector_push(&questions, (struct question){ .kind = kind, .name = name, .address = address }),
		"out of memory");
}

/* Mostly inside @place, and now and then just past it. */
static uint64_t address_near(const struct dwarves_place *place)
{
	return place->address +
	       (place->size && rand_r(&seed) % 8 ? rand_r(&seed) % place->size : place->size);
}

static void list_questions(void)
{
	const struct dwarves_function *function;
	const struct dwarves_variable *variable;
	const struct dwarves_type *type;

	for (size_t i = 0; (type = dwarves_model_type(types, i)); i++)
		for (enum kind kind = TYPES; kind <= FIRST_TYPE; kind++)
			if (dwarves_type_name(type) &&
			    dwarves_model_find(types, dwarves_type_name(type), NULL))
				add(kind, dwarves_type_name(type), 0);
	for (size_t i = 0; (function = dwarves_model_function(functions, i)); i++) {
		add(FUNCTIONS, function->entity->name, 0);
		add(FUNCTION_EXCERPT, function->entity->name, 0);
		for (size_t j = 0; dwarves_function_copy(function, j / 4); j++)
			add(SCOPE_AT, NULL, address_near(dwarves_function_copy(function, j / 4)->place));
	}
	for (size_t i = 0; (function = dwarves_model_function(bodies, i)); i++)
		if (function->inlined_calls)
			add(INLINED, function->entity->name, 0);
	for (size_t i = 0; (variable = dwarves_model_variable(variables, i)); i++)
		if (variable->place)
			add(VARIABLE_AT, NULL, address_near(variable->place));
}

static void shuffle_and_keep(size_t most)
{
	size_t counts[KIND_COUNT] = { 0 }, kept = 0;

	for (size_t i = 0; i < questions.count; i++) {
		size_t other = i + rand_r(&seed) % (questions.count - i);
		struct question drawn = questions.items[other];

		questions.items[other] = questions.items[i];
		/* Those by address are cheap. */
		if (counts[drawn.kind]++ < (drawn.kind == SCOPE_AT ? 10 * most : most))
			questions.items[kept++] = drawn;
	}
	questions.count = kept;
}

int main(int argc, char **argv)
{
	pthread_t threads[8];

	if (argc != 5)
		return EXIT_FAILURE;

	size_t thread_count = min_u64(strtoul(argv[4], NULL, 10), ARRAY_SIZE(threads));

	path = argv[1];
	seed = strtoul(argv[2], NULL, 10);
	types = load(TYPE_PARTS);
	functions = load(FUNCTION_PARTS);
	variables = load(DWARVES_LOAD_VARIABLES);
	bodies = load(BODY_PARTS);
	list_questions();
	shuffle_and_keep(strtoul(argv[3], NULL, 10));
	require_success(dwarves_file_open(path, NULL, &file));
	for (size_t i = 0; i < thread_count; i++)
		require(pthread_create(&threads[i], NULL, ask_all, NULL) == 0, "cannot start a thread");
	for (size_t i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	for (size_t i = 0; i < KIND_COUNT; i++)
		printf("%zu%c", filled[i], i + 1 < KIND_COUNT ? ' ' : '\n');
	dwarves_file_close(file);
	dwarves_model_free(types);
	dwarves_model_free(functions);
	dwarves_model_free(variables);
	dwarves_model_free(bodies);
	vector_free(&questions);
	return faults ? EXIT_FAILURE : EXIT_SUCCESS;
}
