/* Structs go through the value printer. The tables tell which members are more than a number. */
#include <errno.h>
#include <signal.h>
#include <sys/socket.h>

#include "dwarves_value.h"
#include "syscall/decode/values.h"

/* A damaged file can nest unions so that a few bytes have millions of parts. */
#define MOST_PARTS 4096
/* A struct that tells its own size may give 0 for its first version, which has at least these bytes. */
#define LEAST_OWN_SIZE 48

struct visit {
	struct values *values;
	struct span whole;
	size_t parts;
	uint64_t end; /* what lies from here on is not the struct's */
};

static bool matches_member(const char *pattern, const char *holder, const char *member)
{
	const char *dot = strchr(pattern, '.');

	if (dot) {
		if (!holder || strncmp(pattern, holder, dot - pattern) != 0 || holder[dot - pattern])
			return false;
		pattern = dot + 1;
	}

	size_t length = strcspn(pattern, "*");

	return strncmp(pattern, member, length) == 0 && (pattern[length] || !member[length]);
}

/* NULL if the member is shown as its type has it. */
static const struct kind *kind_of_member(struct values *values, const struct dwarves_value *value)
{
	static const struct kind no_kind;
	const struct kind *kind = map_get(&values->member_kinds, (uintptr_t)value->member);

	if (!kind) {
		const char *holder = dwarves_type_name(dwarves_type_strip(value->parent->type));
		const struct member_kind *rows = values->tables->member_kinds.items;

		kind = &no_kind;
		for (size_t i = 0; i < values->tables->member_kinds.count && kind == &no_kind; i++)
			if (matches_member(rows[i].pattern, holder, value->name))
				kind = &rows[i].kind;
		if (!map_put(&values->member_kinds, (uintptr_t)value->member, kind))
			values->member_text.failure = ENOMEM;
	}
	return kind == &no_kind ? NULL : kind;
}

/* Both machines number signals and their codes alike. */
static int32_t siginfo_word(const struct visit *visit, size_t offset)
{
	return offset + 4 <= visit->whole.size ? (int32_t)load_unsigned(visit->whole.data + offset, 4, false)
					       : 0;
}

/* The member of siginfo's union that is in use. */
static const char *siginfo_alternative(const struct visit *visit)
{
	int32_t signal = siginfo_word(visit, offsetof(siginfo_t, si_signo));
	int32_t code = siginfo_word(visit, offsetof(siginfo_t, si_code));

	if (code == SI_TIMER)
		return "_timer";
	if (code == SI_USER || code == SI_KERNEL || code == SI_TKILL)
		return "_kill";
	if (code < 0)
		return "_rt";
	if (signal == SIGCHLD)
		return "_sigchld";
	if (signal == SIGSYS)
		return "_sigsys";
	return signal == SIGIO ? "_sigpoll" : "_sigfault";
}

static void print_signal_code(const struct visit *visit, struct out *out, int32_t code)
{
	bool is_of_child = strcmp(siginfo_alternative(visit), "_sigchld") == 0;

	print_family(out, tables_family(visit->values->tables, is_of_child ? "child_code" : "signal_code"),
		     (uint32_t)code);
}

static bool show_member(void *context, const struct dwarves_value *value, const char **text)
{
	struct visit *visit = context;
	struct values *values = visit->values;

	if (++visit->parts > MOST_PARTS || value->bit_offset / 8 >= visit->end)
		return false;
	if (!value->member || !value->name || !value->parent)
		return true;
	if (value->parent->name && strcmp(value->parent->name, "_sifields") == 0)
		return strcmp(value->name, siginfo_alternative(visit)) == 0;

	const struct kind *listed = kind_of_member(values, value);

	if (!listed || listed->form == FORM_UNUSED)
		return !listed;
	if (listed->is_output && values->is_before_call)
		return false;

	struct out *out = &values->member_text;
	struct span bytes = { value->bytes, value->length };
	struct kind kind = *listed;
	bool is_number = value->kind == DWARVES_VALUE_UNSIGNED || value->kind == DWARVES_VALUE_SIGNED ||
			 value->kind == DWARVES_VALUE_POINTER;

	if (kind.form == FORM_OWN_SIZE)
		visit->end = max_u64(value->low, LEAST_OWN_SIZE);
	out->length = 0;
	kind.size = min_u64(max_u64(value->bit_size / 8, 1), 8);
	if (kind.form == FORM_SIGNAL_SET)
		print_set(values, out, kind.form, bytes, 64);
	else if (kind.form == FORM_IP_ADDRESS)
		print_ip_address(out, bytes);
	else if (kind.form == FORM_SIGNAL_CODE)
		print_signal_code(visit, out, (int32_t)value->low);
	else if (is_number && kind.form < FORM_BUFFER)
		print_scalar(values, out, &kind, value->low);
	if (out->length)
		*text = out_peek(out);
	return true;
}

void print_struct(struct values *values, struct out *out, const struct kernel_type *type, struct span bytes)
{
	if (!type || !type->type) {
		print_quoted(out, bytes, QUOTE_BYTES);
		return;
	}

	struct visit visit = { .values = values, .whole = bytes, .end = UINT64_MAX };
	const struct dwarves_value_opts opts = {
		.size = sizeof(opts),
		.flags = DWARVES_VALUE_OMIT_CUT | DWARVES_VALUE_TEXT_TO_NUL,
		.show = show_member,
		.context = &visit,
	};
	struct out *text = &values->struct_text;

	text->length = 0;

	struct dwarves_error *error = dwarves_value_append(type->type, bytes.data, bytes.size, &opts,
							   &text->text, &text->length, &text->capacity);

	if (values->member_text.failure || (error && dwarves_error_code(error) == DWARVES_ERROR_NO_MEMORY))
		out->failure = ENOMEM;
	else if (error)
		print_quoted(out, bytes, QUOTE_BYTES);
	else if (text->length)
		out_bytes(out, text->text, text->length);
	error_free(error);
}

static const char *address_struct(unsigned family)
{
	switch (family) {
	case AF_INET:
		return "sockaddr_in";
	case AF_INET6:
		return "sockaddr_in6";
	case AF_NETLINK:
		return "sockaddr_nl";
	case AF_PACKET:
		return "sockaddr_ll";
	default:
		return "";
	}
}

void print_sockaddr(struct values *values, struct out *out, struct span bytes)
{
	if (bytes.size < sizeof(sa_family_t)) {
		print_quoted(out, bytes, QUOTE_BYTES);
		return;
	}

	unsigned family = load_unsigned(bytes.data, sizeof(sa_family_t), false);
	const struct kernel_type *type = tables_type(values->tables, address_struct(family));
	struct span rest = { bytes.data + sizeof(sa_family_t), bytes.size - sizeof(sa_family_t) };

	if (type && type->type) {
		print_struct(values, out, type, bytes);
		return;
	}

	/* The length of these is that of the address, whatever their struct says. */
	out_text(out, family == AF_UNIX ? "{sun_family: " : "{sa_family: ");
	print_family(out, tables_family(values->tables, "family"), family);
	if (rest.size && family == AF_UNIX) {
		out_text(out, ", sun_path: ");
		print_unix_path(out, rest);
	} else if (rest.size) {
		out_text(out, ", sa_data: ");
		print_quoted(out, rest, QUOTE_BYTES);
	}
	out_char(out, '}');
}
