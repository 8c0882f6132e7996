/* Names that a C compiler takes, each for one thing. */
#include <errno.h>

#include "base/hash.h"
#include "print/c/source.h"
#include "print/declarator.h"

/* Keywords of gcc or clang. bool, true and false are left to the printer, since older programs define them.
 */
static const char reserved[] =
	" alignas alignof asm auto break case char const constexpr continue default do double else enum"
	" extern float for goto if inline int long nullptr register restrict return short signed sizeof"
	" static static_assert struct switch thread_local typedef typeof typeof_unqual union unsigned void"
	" volatile while _Alignas _Alignof _Atomic _BitInt _Bool _Complex _Float16 _Float32 _Float32x"
	" _Float64 _Float64x _Float128 _Generic _Imaginary _Noreturn _Pragma _Static_assert _Thread_local"
	" __asm__ __attribute__ __float128 __int128 __typeof__ ";

static const char *const macros[] = { "linux", "unix", "i386", "mips", "sparc", "AVR", "MSP430" };

void c_out_of_memory(struct c_source *source)
{
	source->printer.out.failure = ENOMEM;
}

static const char *keep(struct c_source *source, const char *text)
{
	const char *copy = text ? arena_copy(&source->arena, text, strlen(text) + 1) : NULL;

	if (!copy)
		c_out_of_memory(source);
	return copy ?: "";
}

const char *c_format(struct c_source *source, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);

	const char *kept = keep(source, text);

	free(text);
	return kept;
}

const char *c_describe(struct c_source *source, const struct dwarves_type *type)
{
	struct out out = { 0 };

	if (kind_is_tagged(type->key.kind))
		out_format(&out, "%s ", type_keyword(&source->printer, type));
	out_qualified_name(&out, type);
	out_text(&out, type->key.name ? "" : "{...}");

	const char *kept = keep(source, out.failure ? NULL : out_peek(&out));

	error_free(out_finish(&out));
	return kept;
}

/* Whether out_name() prints @name as it is. */
static bool is_printable(const char *name)
{
	struct out out = { 0 };

	out_name(&out, name);

	bool is_same = strcmp(out_peek(&out), name) == 0;

	error_free(out_finish(&out));
	return is_same;
}

bool c_is_identifier(const char *name)
{
	bool is_ascii = true;

	for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
		bool is_letter = (*at | 0x20) >= 'a' && (*at | 0x20) <= 'z';
		bool is_digit = *at >= '0' && *at <= '9';

		is_ascii &= *at < 0x80;
		if (*at < 0x80 && !is_letter && !is_digit && *at != '_' && *at != '$')
			return false;
	}
	return *name && (*name < '0' || *name > '9') && (is_ascii || is_printable(name));
}

static bool is_reserved(struct c_source *source, const char *name)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(macros); i++)
		if (*name == *macros[i] && strcmp(name, macros[i]) == 0)
			source->macros_used |= 1U << i;
	for (const char *at = reserved; length && (at = strstr(at + 1, name));)
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return strncmp(name, "__builtin_", strlen("__builtin_")) == 0;
}

const char *c_local_name(struct c_source *source, const char *name)
{
	return is_reserved(source, name) ? c_format(source, "%s___2", name) : name;
}

/* How many things have asked for @name. */
static uint64_t *claims_of(struct c_source *source, enum c_namespace space, const char *name)
{
	uint64_t key = hash_bytes(name, strlen(name)).low + space;
	uint64_t *claims = map_get(&source->names, key);

	if (claims)
		return claims;
	claims = arena_zalloc(&source->arena, sizeof(*claims));
	if (claims && map_put(&source->names, key, claims))
		return claims;
	c_out_of_memory(source);
	return NULL;
}

/* libbpf ignores three underscores and all that follows them when it looks for a name in the kernel. */
const char *c_claim_name(struct c_source *source, enum c_namespace space, const char *name)
{
	uint64_t *claims = claims_of(source, space, name);

	if (!claims || (!(*claims)++ && !is_reserved(source, name)))
		return name;
	for (*claims = max_u64(*claims, 2);; ++*claims) {
		const char *suffixed = c_format(source, "%s___%llu", name, (unsigned long long)*claims);
		uint64_t *others = claims_of(source, space, suffixed);

		if (source->printer.out.failure || !others || !(*others)++)
			return suffixed;
	}
}

void c_print_undefs(struct c_source *source)
{
	for (size_t i = 0; i < ARRAY_SIZE(macros); i++)
		if (source->macros_used & 1U << i)
			out_format(&source->printer.out, "#undef %s\n\n", macros[i]);
}
