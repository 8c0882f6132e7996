/* Reading the text of the tables. It may come from a damaged file. */
#include "base/hash.h"
#include "base/utf8.h"
#include "syscall/tables.h"

enum {
	MOST_WORDS = 5 + CALL_ARGUMENTS,
	MOST_MEMBER_KINDS = 1024,
	MOST_OPTION_KINDS = 1024,
	MOST_CONSTANTS = 4096, /* of one family */
	WORD = 0xff,	       /* stands for the size of a long */
};

struct row {
	char *words[MOST_WORDS];
	size_t count;
};

struct struct_row {
	const char *names[2];
	bool is_time;
};

/* What a kind's name means depends on the call that it is for. */
struct scope {
	struct call_tables *tables;
	bool is_compat, has_time64;
};

static const struct builtin_kind {
	const char *name;
	enum value_form form;
	uint8_t size;
} builtin_kinds[] = {
	{ "long", FORM_SIGNED, WORD },
	{ "int", FORM_SIGNED, 4 },
	{ "hex", FORM_HEX, WORD },
	{ "ulong", FORM_UNSIGNED, WORD },
	{ "fd", FORM_DESCRIPTOR, 4 },
	{ "string", FORM_STRING, 1 },
	{ "-", FORM_UNUSED, WORD },
	{ "uint", FORM_UNSIGNED, 4 },
	{ "int64", FORM_SIGNED, 8 },
	{ "ushort", FORM_UNSIGNED, 2 },
	{ "xint", FORM_HEX, 4 },
	{ "id", FORM_ID, 4 },
	{ "limit", FORM_LIMIT, WORD },
	{ "mode", FORM_MODE, 2 },
	{ "dirfd", FORM_DIRECTORY, 4 },
	{ "signal", FORM_SIGNAL, 4 },
	{ "si_code", FORM_SIGNAL_CODE, 4 },
	{ "handler", FORM_HANDLER, WORD },
	{ "status", FORM_WAIT_STATUS, 4 },
	{ "big_endian", FORM_BIG_ENDIAN, 2 },
	{ "low_half", FORM_LOW_HALF, 4 },
	{ "own_size", FORM_OWN_SIZE, 4 },
	{ "never", FORM_NEVER, WORD },
	{ "char", FORM_BUFFER, 1 },
	{ "text", FORM_TEXT, 1 },
	{ "option", FORM_OPTION, 1 },
	{ "strings", FORM_STRINGS, WORD },
	{ "sockaddr", FORM_SOCKADDR, 1 },
	{ "address", FORM_IP_ADDRESS, 4 },
	{ "iovec", FORM_IOVEC, WORD },
	{ "msghdr", FORM_MESSAGE, WORD },
	{ "mmsghdr", FORM_MESSAGES, WORD },
	{ "sigset", FORM_SIGNAL_SET, 8 },
	{ "sigset32", FORM_SIGNAL_SET, 4 },
	{ "fdset", FORM_DESCRIPTOR_SET, 1 },
	{ "cpuset", FORM_CPU_SET, 1 },
	{ "capabilities", FORM_CAPABILITIES, 3 * 4 },
};

/* The structs that a sockaddr may turn out to be. */
static const char *const address_structs[] = { "sockaddr_in", "sockaddr_in6", "sockaddr_nl", "sockaddr_ll" };

static uint64_t key_of(const char *name)
{
	return XXH3_64bits(name, strlen(name));
}

const struct family *tables_family(const struct call_tables *tables, const char *name)
{
	return map_get(&tables->families_by_name, key_of(name));
}

const struct kernel_type *tables_type(const struct call_tables *tables, const char *name)
{
	return map_get(&tables->types_by_name, key_of(name));
}

const char *family_name_of(const struct family *family, uint64_t value)
{
	for (size_t i = 0; family && i < family->constants.count; i++)
		if (family->constants.items[i].value == value)
			return family->constants.items[i].name;
	return NULL;
}

static struct dwarves_error *want_type(struct call_tables *tables, const char *name,
				       const struct kernel_type **out)
{
	*out = tables_type(tables, name);
	if (*out)
		return NULL;

	struct kernel_type *type = arena_zalloc(&tables->arena, sizeof(*type));

	if (!type || !vector_push(&tables->types, type) ||
	    !map_put(&tables->types_by_name, key_of(name), type))
		return error_no_memory();
	type->name = name;
	*out = type;
	return NULL;
}

/* ---- Kinds and arguments ---- */

/* @name lasts as long as the tables. */
static struct dwarves_error *parse_kind(const struct scope *scope, const char *name, struct kind *kind)
{
	uint8_t word = scope->is_compat ? 4 : 8;

	for (const struct builtin_kind *row = builtin_kinds; row < builtin_kinds + ARRAY_SIZE(builtin_kinds);
	     row++) {
		if (*name == *row->name && strcmp(name, row->name) == 0) {
			*kind = (struct kind){ .form = row->form,
					       .size = row->size == WORD ? word : row->size };
			return NULL;
		}
	}
	*kind = (struct kind){ .form = FORM_FAMILY, .size = 4, .family = tables_family(scope->tables, name) };
	if (kind->family)
		return NULL;
	if (strncmp(name, "enum.", strlen("enum.")) == 0) {
		kind->form = FORM_ENUM;
		return want_type(scope->tables, name + strlen("enum."), &kind->type);
	}

	const struct struct_row *row = map_get(&scope->tables->struct_rows, key_of(name));

	if (row)
		name = row->names[scope->is_compat && !(row->is_time && scope->has_time64)];
	*kind = (struct kind){ .form = FORM_STRUCT, .size = word };
	return want_type(scope->tables, name, &kind->type);
}

/* A family that this machine's headers lack, such as arch_option, was taken for a struct. */
static void require_scalar(struct kind *kind)
{
	if (kind->form >= FORM_BUFFER)
		*kind = (struct kind){ .form = FORM_HEX, .size = 4 };
}

static int find_argument(const struct signature *signature, const char *name, size_t length)
{
	for (size_t i = 0; i < signature->argument_count; i++) {
		const struct argument *argument = &signature->arguments[i];

		if (argument->name_length == length && memcmp(argument->name, name, length) == 0)
			return (int)i;
	}
	return -1;
}

/* @text is like `[2]`, `{count}`, `[*addrlen]`, `(size)` or `(28)`. */
static bool parse_count(const struct signature *signature, const char *text, struct argument *argument)
{
	const char *name = text + 1 + (text[1] == '*');

	argument->is_up_to_result = *text == '{';
	if (*name >= '1' && *name <= '9') {
		argument->count_source = *text == '(' ? COUNT_IS_FIXED_SIZE : COUNT_IS_FIXED;
		argument->count = strtoul(name, NULL, 10);
		return true;
	}

	int index = find_argument(signature, name, strcspn(name, "]})"));

	argument->count = index;
	argument->count_source = text[1] == '*' ? COUNT_IS_POINTED_TO : COUNT_IS_ARGUMENT;
	if (*text == '(')
		argument->count_source = COUNT_IS_SIZE;
	return index >= 0;
}

/* @word is like `buf:>char{count}`. Its argument has a name already. */
static struct dwarves_error *parse_argument(const struct scope *scope, struct signature *signature,
					    const char *word)
{
	size_t name_length = strcspn(word, ":");
	int index = find_argument(signature, word, name_length);

	if (index < 0 || !word[name_length] || !word[name_length + 1])
		return error_new("bad argument '%s'", word);

	struct argument *argument = &signature->arguments[index];
	const char *text = word + name_length + 1;

	*argument = (struct argument){ .name = argument->name, .name_length = name_length };
	if (strchr("<>=+!", *text))
		argument->direction = (enum direction)(*text++);

	const char *count = strpbrk(text, "[{(");

	if (count) {
		char *name = arena_copy(&scope->tables->arena, text, count - text + 1);

		if (!name)
			return error_no_memory();
		name[count - text] = '\0';
		text = name;
		if (!parse_count(signature, count, argument))
			return error_new("bad count in '%s'", word);
	}

	struct dwarves_error *error = parse_kind(scope, text, &argument->kind);

	if (argument->direction == BY_VALUE)
		require_scalar(&argument->kind);
	return error;
}

/* @words are a result and arguments. */
static struct dwarves_error *parse_signature(struct call_tables *tables, const struct call *call,
					     char *const *words, size_t count, struct signature *signature)
{
	bool has_time64 = call->name_length > 6 && strcmp(call->name + call->name_length - 6, "time64") == 0;
	const struct scope scope = { tables, call->is_compat, has_time64 };
	struct dwarves_error *error = parse_kind(&scope, words[0], &signature->result);

	require_scalar(&signature->result);
	for (size_t i = 1; i < count && !error; i++)
		error = parse_argument(&scope, signature, words[i]);
	return error;
}

/* ---- Rows ---- */

static struct dwarves_error *add_call(struct call_tables *tables, bool is_compat, const char *name,
				      uint64_t number)
{
	if (number >= NUMBER_LIMIT - 1 || tables->calls[is_compat][number])
		return NULL;

	struct call *call = arena_alloc(&tables->arena, sizeof(*call));

	if (!call || !map_put(&tables->calls_by_name[is_compat], key_of(name), call))
		return error_no_memory();
	*call = (struct call){ .name = name,
			       .name_length = strlen(name),
			       .number = number,
			       .is_compat = is_compat,
			       .signature = tables->unknown[is_compat] };
	tables->calls[is_compat][number] = call;
	return NULL;
}

static uint64_t parse_hex(const char *text)
{
	uint64_t value = 0;

	for (; *text; text++)
		value = value << 4 | ((*text & 0xf) + (*text > '9' ? 9 : 0)) % 16;
	return value;
}

static struct dwarves_error *read_constant(struct call_tables *tables, const struct row *row)
{
	const char *name = row->words[1];
	struct constant constant = { row->words[2], parse_hex(row->words[3]), parse_hex(row->words[4]) };

	if (strcmp(name, "calls") == 0 || strcmp(name, "compat_calls") == 0)
		return add_call(tables, name[1] == 'o', constant.name, constant.value);

	struct family *family = (struct family *)tables_family(tables, name);

	if (!family) {
		family = arena_zalloc(&tables->arena, sizeof(*family));
		if (!family || !vector_push(&tables->families, family) ||
		    !map_put(&tables->families_by_name, key_of(name), family))
			return error_no_memory();
		family->name = name;
	}
	if (family->constants.count == MOST_CONSTANTS)
		return error_new("too many constants");
	if (!vector_push(&family->constants, constant))
		return error_no_memory();

	/* O_SYNC includes the bit of O_DSYNC, so it must be tried first. */
	struct constant *last = &family->constants.items[family->constants.count - 1];
	bool is_composite = constant.value == constant.mask && !is_power_of_two(constant.mask);

	for (; is_composite && last > family->constants.items && is_power_of_two(last[-1].mask); last--) {
		last[0] = last[-1];
		last[-1] = constant;
	}
	return NULL;
}

static struct dwarves_error *describe_call(struct call_tables *tables, struct call *call,
					   const struct row *row)
{
	struct signature *signature = &call->signature;

	if (row->count - 4 > CALL_ARGUMENTS)
		return error_new("too many arguments");
	call->classes = row->words[2];
	call->variants = NULL;
	*signature = (struct signature){ .argument_count = row->count - 4 };
	for (size_t i = 0; i < signature->argument_count; i++) {
		const char *word = row->words[4 + i];

		signature->arguments[i] = (struct argument){
			.name = word,
			.name_length = strcspn(word, ":"),
			.kind = { .form = FORM_HEX, .size = 8 },
		};
	}
	return parse_signature(tables, call, row->words + 3, row->count - 3, signature);
}

static struct dwarves_error *read_call(struct call_tables *tables, const struct row *row)
{
	char *names = row->words[1];
	const char *abi = strchr(names, ':') ? strsep(&names, ":") : NULL;
	struct dwarves_error *error = NULL;

	for (const char *name; !error && (name = strsep(&names, ","));) {
		for (int is_compat = 0; is_compat < 2 && !error; is_compat++) {
			struct call *call = map_get(&tables->calls_by_name[is_compat], key_of(name));

			if (!call || call->has_own_row || (abi && strcmp(abi, tables->abis[is_compat]) != 0))
				continue;
			call->has_own_row = abi;
			error = describe_call(tables, call, row);
		}
	}
	return error;
}

static bool is_in_list(const char *list, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = list; (at = strstr(at, name)); at++)
		if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ','))
			return true;
	return false;
}

static struct dwarves_error *add_variants(struct call_tables *tables, struct call *call,
					  const struct row *row)
{
	int selector = find_argument(&call->signature, row->words[2], strlen(row->words[2]));

	if (selector < 0 || (call->variants && selector != call->selector))
		return error_new("'%s' cannot select a variant", row->words[2]);

	const struct family *family = call->signature.arguments[selector].kind.family;
	struct signature *signature = arena_copy(&tables->arena, &call->signature, sizeof(*signature));
	struct variant **last = &call->variants;
	size_t count = 0;

	if (!signature)
		return error_no_memory();
	call->selector = selector;
	for (; *last; count++)
		last = &(*last)->next;
	for (size_t i = 0; family && i < family->constants.count; i++) {
		const struct constant *constant = &family->constants.items[i];
		const struct variant variant = { constant->mask, constant->value, signature, NULL };

		if (!is_in_list(row->words[3], constant->name))
			continue;
		if (++count > VARIANTS_OF_A_CALL)
			return error_new("too many variants");
		*last = arena_copy(&tables->arena, &variant, sizeof(variant));
		if (!*last)
			return error_no_memory();
		last = &(*last)->next;
	}
	return parse_signature(tables, call, row->words + 4, row->count - 4, signature);
}

static struct dwarves_error *read_variants(struct call_tables *tables, const struct row *row)
{
	char *names = row->words[1];
	struct dwarves_error *error = NULL;

	for (const char *name; !error && (name = strsep(&names, ","));) {
		for (int is_compat = 0; is_compat < 2 && !error; is_compat++) {
			struct call *call = map_get(&tables->calls_by_name[is_compat], key_of(name));

			if (call)
				error = add_variants(tables, call, row);
		}
	}
	return error;
}

static struct dwarves_error *read_struct(struct call_tables *tables, const struct row *row)
{
	const struct struct_row read = { { row->words[2], row->words[3] }, *row->words[0] == 't' };
	const struct struct_row *kept = arena_copy(&tables->arena, &read, sizeof(read));

	return kept && map_put(&tables->struct_rows, key_of(row->words[1]), kept) ? NULL : error_no_memory();
}

static struct dwarves_error *read_members(struct call_tables *tables, const struct row *row)
{
	char *patterns = row->words[1];
	struct member_kind member;
	bool is_output = *row->words[2] == POINTS_OUT;
	struct dwarves_error *error =
		parse_kind(&(struct scope){ .tables = tables }, row->words[2] + is_output, &member.kind);

	member.kind.is_output = is_output;
	while (!error && (member.pattern = strsep(&patterns, ","))) {
		if (tables->member_kinds.count == MOST_MEMBER_KINDS)
			return error_new("too many members");
		if (!vector_push(&tables->member_kinds, member))
			return error_no_memory();
	}
	return error;
}

static struct dwarves_error *read_options(struct call_tables *tables, const struct row *row)
{
	struct option_kind option = { tables_family(tables, row->words[1]) };
	struct dwarves_error *error =
		parse_kind(&(struct scope){ .tables = tables }, row->words[3], &option.kinds[0])
			?: parse_kind(&(struct scope){ .tables = tables, .is_compat = true }, row->words[3],
				      &option.kinds[1]);

	for (size_t i = 0; !error && option.level && i < option.level->constants.count; i++) {
		if (!is_in_list(row->words[2], option.level->constants.items[i].name))
			continue;
		if (tables->option_kinds.count == MOST_OPTION_KINDS)
			return error_new("too many options");
		option.number = option.level->constants.items[i].value;
		if (!vector_push(&tables->option_kinds, option))
			return error_no_memory();
	}
	return error;
}

static struct dwarves_error *read_machine(struct call_tables *tables, const struct row *row)
{
	tables->abis[0] = row->words[1];
	tables->abis[1] = row->words[2];
	return NULL;
}

static const struct row_kind {
	const char *keyword;
	size_t least_words;
	struct dwarves_error *(*read)(struct call_tables *tables, const struct row *row);
} row_kinds[] = {
	{ "constant", 5, read_constant }, { "call", 4, read_call },	 { "when", 5, read_variants },
	{ "struct", 4, read_struct },	  { "time", 4, read_struct },	 { "member", 3, read_members },
	{ "machine", 3, read_machine },	  { "option", 4, read_options },
};

/* Cut the line at *@text into words, and go on to the next. Names are printed as they are, so check them. */
static bool split_row(char **text, struct row *row)
{
	for (char *at = *text, *word = at;; at++) {
		char character = *at;

		if (character > ' ' && is_printable_ascii(character) && character != '"' && character != '\\')
			continue;
		if (at == word || at - word > LONGEST_WORD || row->count == MOST_WORDS)
			return false;
		row->words[row->count++] = word;
		*at = '\0';
		*text = word = at + 1;
		if (character != ' ')
			return character == '\n';
	}
}

static struct dwarves_error *read_row(struct call_tables *tables, char **text)
{
	struct row row = { 0 };

	if (!split_row(text, &row))
		return error_new("it is damaged");
	for (const struct row_kind *kind = row_kinds; kind < row_kinds + ARRAY_SIZE(row_kinds); kind++)
		if (strcmp(row.words[0], kind->keyword) == 0 && row.count >= kind->least_words)
			return kind->read(tables, &row);
	return error_new("'%s' is not known, or lacks words", row.words[0]);
}

struct dwarves_error *tables_add(struct call_tables *tables, struct span text)
{
	char *copy = arena_alloc(&tables->arena, text.size + 1);

	if (!copy)
		return error_no_memory();
	if (text.size)
		memcpy(copy, text.data, text.size);
	copy[text.size] = '\0';
	for (size_t line = 1; *copy; line++) {
		struct dwarves_error *error = read_row(tables, &copy);

		if (error)
			return error_prefix(error, "line %zu of the table of calls", line);
	}
	return NULL;
}

static struct signature unknown_signature(uint8_t word)
{
	static const char *const names[CALL_ARGUMENTS] = { "arg0", "arg1", "arg2", "arg3", "arg4", "arg5" };
	struct signature signature = { .result = { FORM_SIGNED, word }, .argument_count = CALL_ARGUMENTS };

	for (size_t i = 0; i < CALL_ARGUMENTS; i++)
		signature.arguments[i] = (struct argument){ names[i], strlen(names[i]), { FORM_HEX, word } };
	return signature;
}

struct dwarves_error *tables_parse(struct span text, struct call_tables **out)
{
	struct call_tables *tables = calloc(1, sizeof(*tables));

	if (!tables)
		return error_no_memory();
	tables->abis[0] = tables->abis[1] = "unknown";
	tables->unknown[0] = unknown_signature(8);
	tables->unknown[1] = unknown_signature(4);

	struct dwarves_error *error = tables_add(tables, text);

	for (size_t i = 0; i < ARRAY_SIZE(address_structs) && !error; i++)
		error = want_type(tables, address_structs[i], &(const struct kernel_type *){ NULL });
	if (error)
		tables_free(tables);
	else
		*out = tables;
	return error;
}

void tables_free(struct call_tables *tables)
{
	if (!tables)
		return;
	for (size_t i = 0; i < tables->families.count; i++)
		vector_free(&tables->families.items[i]->constants);
	vector_free(&tables->families);
	vector_free(&tables->types);
	vector_free(&tables->member_kinds);
	vector_free(&tables->option_kinds);
	map_free(&tables->calls_by_name[0]);
	map_free(&tables->calls_by_name[1]);
	map_free(&tables->families_by_name);
	map_free(&tables->types_by_name);
	map_free(&tables->struct_rows);
	dwarves_model_free(tables->model);
	arena_free(&tables->arena);
	free(tables);
}
