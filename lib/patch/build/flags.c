/* From the flags of any compiler to those of libclang. Unknown ones are dropped, since they may stop it. */
#include "arch/triples.h"
#include "base/path.h"
#include "patch/build/build.h"

#define PLAIN_FLAGS                                                                                          \
	"-ansi -nostdinc -nostdinc++ -pthread -undef -trigraphs -m32 -m64 -mx32 -mthumb -marm -mbig-endian " \
	"-mlittle-endian -mms-bitfields -malign-double -fshort-enums -fno-short-enums -fshort-wchar "        \
	"-fsigned-char "                                                                                     \
	"-funsigned-char -fms-extensions -ffreestanding -fno-builtin -fgnu89-inline -fexceptions "           \
	"-fno-exceptions "                                                                                   \
	"-fno-rtti -fchar8_t -fno-char8_t -fblocks -fno-access-control -fsized-deallocation -fpic -fPIC "    \
	"-fpie -fPIE "                                                                                       \
	"-fno-PIE -ffast-math -fopenmp"

/* These have their value in the same word. */
static const char *const joined_flags[] = {
	"-std=",  "-O",	    "--target=", "-stdlib=",	 "-fpack-struct", "-march=",	   "-mcpu=",
	"-mabi=", "-mmcu=", "-mfpu=",	 "-mfloat-abi=", "-msse",	  "-mssse",	   "-mavx",
	"-mbmi",  "-mfma",  "-maes",	 "-mpclmul",	 "-mpopcnt",	  "-mlong-double",
};

enum value_kind {
	VALUE_WORD,
	VALUE_DIRECTORY,
	VALUE_HEADER,
	VALUE_PATH,
	VALUE_UNWANTED
};

/* These have it in the same word or the next. A longer flag comes before one that starts it. */
static const struct valued_flag {
	const char *name;
	enum value_kind kind;
} valued_flags[] = {
	{ .name = "-include-pch", .kind = VALUE_UNWANTED },
	{ .name = "-Xclang", .kind = VALUE_UNWANTED },
	{ .name = "-D", .kind = VALUE_WORD },
	{ .name = "-U", .kind = VALUE_WORD },
	{ .name = "-target", .kind = VALUE_WORD },
	{ .name = "-x", .kind = VALUE_WORD },
	{ .name = "-I", .kind = VALUE_DIRECTORY },
	{ .name = "-isystem", .kind = VALUE_DIRECTORY },
	{ .name = "-iquote", .kind = VALUE_DIRECTORY },
	{ .name = "-idirafter", .kind = VALUE_DIRECTORY },
	{ .name = "-include", .kind = VALUE_HEADER },
	{ .name = "-imacros", .kind = VALUE_HEADER },
	{ .name = "-isysroot", .kind = VALUE_PATH },
	{ .name = "--sysroot", .kind = VALUE_PATH },
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void add_pair(struct pool *pool, struct build_unit *unit, const char *flag, const char *value)
{
	pool_push(pool, &unit->flags, flag);
	pool_push(pool, &unit->flags, value);
}

void flags_add_include_directory(struct dwarves_patch *patch, struct build_unit *unit, const char *flag,
				 const char *directory)
{
	add_pair(&patch->pool, unit, flag, directory);
	pool_push(&patch->pool, &unit->include_directories, directory);
}

static void take_value(struct dwarves_patch *patch, struct build_unit *unit, const char *directory,
		       const struct valued_flag *flag, const char *value)
{
	struct pool *pool = &patch->pool;
	const char *path = flag->kind == VALUE_WORD ? value : pool_join(pool, directory, value);

	if (flag->kind == VALUE_UNWANTED)
		return;
	if (strcmp(flag->name, "-x") == 0) {
		unit->is_cxx = starts_with(value, "c++");
		return;
	}
	if (flag->kind == VALUE_HEADER) {
		path = path_exists(path) ? path : value;
		pool_push(pool, &unit->forced_includes, path);
	} else if (flag->kind == VALUE_DIRECTORY) {
		pool_push(pool, &unit->include_directories, path);
	}
	add_pair(pool, unit, flag->name, path);
}

static bool is_kept_whole(const char *argument)
{
	for (size_t i = 0; i < ARRAY_SIZE(joined_flags); i++)
		if (starts_with(argument, joined_flags[i]))
			return true;
	return token_among(&(struct token){ .start = argument, .end = strchr(argument, '\0') }, PLAIN_FLAGS);
}

void flags_take(struct dwarves_patch *patch, struct build_unit *unit, const char *directory,
		const text_vector *arguments)
{
	for (size_t i = 0; i < arguments->count; i++) {
		const char *argument = arguments->items[i];

		if (starts_with(argument, "-Wp,-D") || starts_with(argument, "-Wp,-U"))
			argument += strlen("-Wp,");
		if (is_kept_whole(argument)) {
			pool_push(&patch->pool, &unit->flags, argument);
			unit->is_c89 |= strcmp(argument, "-ansi") == 0 || strcmp(argument, "-std=c89") == 0 ||
					strcmp(argument, "-std=c90") == 0;
			continue;
		}
		for (const struct valued_flag *flag = valued_flags;
		     flag < valued_flags + ARRAY_SIZE(valued_flags); flag++) {
			if (!starts_with(argument, flag->name))
				continue;

			const char *value = argument + strlen(flag->name);

			if (!*value && i + 1 < arguments->count)
				value = arguments->items[++i];
			take_value(patch, unit, directory, flag,
				   value + (flag->kind == VALUE_PATH && *value == '='));
			break;
		}
	}
}

void flags_finish(struct dwarves_patch *patch, struct build_unit *unit, const struct dwarves_type *type)
{
	const struct machine *machine = type->key.machine;
	const char *triple = arch_triple(machine->elf_machine, machine->pointer_size, machine->big_endian);

	for (size_t i = 0; i < unit->flags.count; i++)
		if (starts_with(unit->flags.items[i], "--target=") ||
		    strcmp(unit->flags.items[i], "-target") == 0)
			triple = NULL;
	if (triple)
		add_pair(&patch->pool, unit, "-target", triple);
	add_pair(&patch->pool, unit, "-x", unit->is_cxx ? "c++" : "c");
}
