#include <fcntl.h>
#include <sys/wait.h>

#include "base/utf8.h"
#include "syscall/decode/values.h"

enum {
	FIRST_REALTIME_SIGNAL = 32,
	LAST_SIGNAL = 64,
	PERMISSION_BITS = 07777,
};

void values_init(struct values *values, const struct call_tables *tables)
{
	*values = (struct values){
		.tables = tables,
		.errors = tables_family(tables, "errno"),
		.signals = tables_family(tables, "signal"),
		.file_types = tables_family(tables, "file_type"),
	};
}

void values_free(struct values *values)
{
	map_free(&values->member_kinds);
	out_discard(&values->member_text);
	out_discard(&values->struct_text);
}

void print_hex(struct out *out, uint64_t value)
{
	char digits[18], *start = digits + sizeof(digits);

	for (uint64_t rest = value; rest; rest /= 16)
		*--start = "0123456789abcdef"[rest % 16];
	if (value)
		*--start = 'x';
	*--start = '0';
	out_bytes(out, start, digits + sizeof(digits) - start);
}

void print_signed(struct out *out, int64_t value)
{
	if (value < 0)
		out_char(out, '-');
	out_decimal(out, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

static int64_t sign_extended(uint64_t value, unsigned size)
{
	return (int64_t)extend_sign(value, 8 * size);
}

void print_family(struct out *out, const struct family *family, uint64_t value)
{
	uint64_t named = 0;

	for (size_t i = 0; family && i < family->constants.count; i++) {
		const struct constant *constant = &family->constants.items[i];

		if ((value & constant->mask) != constant->value || (named & constant->mask))
			continue;
		if (named)
			out_char(out, '|');
		out_text(out, constant->name);
		named |= constant->mask;
	}
	if (named && !(value & ~named))
		return;
	if (named)
		out_char(out, '|');

	/* A clock or an option that has no name is a small number. A request for ioctl() is not. */
	bool is_enum = family && family->constants.count && family->constants.items[0].mask == UINT32_MAX &&
		       family->constants.items[family->constants.count - 1].mask == UINT32_MAX;
	int64_t number = sign_extended(value, 4);

	if (is_enum && value <= UINT32_MAX && number > -(1 << 26) && number < 4096)
		print_signed(out, number);
	else
		print_hex(out, value & ~named);
}

static void print_signal(const struct values *values, struct out *out, int64_t number)
{
	const char *name = family_name_of(values->signals, number);

	if (name)
		out_text(out, name);
	else if (number >= FIRST_REALTIME_SIGNAL && number <= LAST_SIGNAL)
		out_format(out, "SIGRT_%d", (int)number - FIRST_REALTIME_SIGNAL);
	else
		print_signed(out, number);
}

static void print_mode(const struct values *values, struct out *out, uint64_t mode)
{
	const char *type = family_name_of(values->file_types, mode & ~PERMISSION_BITS);

	if (type) {
		out_text(out, type);
		out_char(out, '|');
		mode &= PERMISSION_BITS;
	}
	out_format(out, "%#03llo", (unsigned long long)mode);
}

static void print_wait_status(const struct values *values, struct out *out, int status)
{
	if (WIFEXITED(status)) {
		out_format(out, "{exited: %d}", WEXITSTATUS(status));
	} else if (WIFCONTINUED(status)) {
		out_text(out, "{continued}");
	} else {
		out_text(out, WIFSTOPPED(status) ? "{stopped: " : "{killed: ");
		print_signal(values, out, WIFSTOPPED(status) ? WSTOPSIG(status) : WTERMSIG(status));
		if (status >> 16)
			out_format(out, ", event: %d", status >> 16);
		out_text(out, !WIFSTOPPED(status) && WCOREDUMP(status) ? ", core dumped}" : "}");
	}
}

static const char *enumerator_name(const struct kernel_type *type, uint64_t value)
{
	const struct dwarves_enumerator *enumerator;

	for (size_t i = 0; type->type && (enumerator = dwarves_type_enumerator(type->type, i)); i++)
		if (enumerator->value == value)
			return enumerator->name;
	return NULL;
}

/* The name of a value that has a meaning of its own, or NULL. */
static const char *special_name(const struct kind *kind, uint64_t value)
{
	switch (kind->form) {
	case FORM_DIRECTORY:
		return sign_extended(value, kind->size) == AT_FDCWD ? "CWD" : NULL;
	case FORM_ID:
		return value == truncated(UINT64_MAX, kind->size) ? "-1" : NULL;
	case FORM_LIMIT:
		return value == truncated(UINT64_MAX, kind->size) ? "INFINITY" : NULL;
	case FORM_HANDLER:
		return value > 1 ? NULL : (const char *[]){ "SIG_DFL", "SIG_IGN" }[value];
	case FORM_ENUM:
		return enumerator_name(kind->type, value);
	default:
		return NULL;
	}
}

void print_scalar(const struct values *values, struct out *out, const struct kind *kind, uint64_t value)
{
	value = truncated(value, kind->size);

	/* The commonest value of all: a descriptor, or a small result. */
	bool is_decimal =
		kind->form == FORM_SIGNED || kind->form == FORM_UNSIGNED || kind->form == FORM_DESCRIPTOR;

	if (is_decimal && value < 10) {
		out_char(out, (char)('0' + value));
		return;
	}

	const char *name = special_name(kind, value);

	if (name) {
		out_printable(out, name);
		return;
	}
	switch (kind->form) {
	case FORM_SIGNED:
	case FORM_DESCRIPTOR:
	case FORM_DIRECTORY:
	case FORM_SIGNAL_CODE:
		print_signed(out, sign_extended(value, kind->size));
		break;
	case FORM_UNSIGNED:
	case FORM_ID:
	case FORM_LIMIT:
	case FORM_OWN_SIZE:
	case FORM_ENUM:
		out_decimal(out, value, 0);
		break;
	case FORM_BIG_ENDIAN:
		out_decimal(out, __builtin_bswap64(value) >> (64 - 8 * kind->size), 0);
		break;
	case FORM_MODE:
		print_mode(values, out, value);
		break;
	case FORM_SIGNAL:
		print_signal(values, out, sign_extended(value, kind->size));
		break;
	case FORM_WAIT_STATUS:
		print_wait_status(values, out, (int)value);
		break;
	case FORM_FAMILY:
		print_family(out, kind->family, value);
		break;
	default:
		print_hex(out, value);
	}
}

bool is_plain_zero(const struct kind *kind, uint64_t value)
{
	if (truncated(value, kind->size))
		return false;
	if (kind->form == FORM_FAMILY)
		return !family_name_of(kind->family, 0);
	return kind->form == FORM_SIGNED || kind->form == FORM_UNSIGNED || kind->form == FORM_HEX;
}

void print_set(const struct values *values, struct out *out, enum value_form form, struct span bits,
	       uint64_t count)
{
	const char *separator = "";
	uint64_t members = 0;

	count = min_u64(count, 8 * (uint64_t)bits.size);
	for (size_t i = 0; i < bits.size; i++)
		members += __builtin_popcount(bits.data[i]);

	/* Programs often block all signals but a few. */
	bool is_inverted = form == FORM_SIGNAL_SET && 3 * members >= 2 * count && members;

	out_text(out, is_inverted ? "~[" : "[");
	for (uint64_t i = 0; i < count; i++) {
		if ((bits.data[i / 8] >> i % 8 & 1) == is_inverted)
			continue;
		out_text(out, separator);
		if (form == FORM_SIGNAL_SET)
			print_signal(values, out, (int64_t)i + 1);
		else
			out_decimal(out, i, 0);
		separator = ", ";
	}
	out_char(out, ']');
}

/* The length of the harmless UTF-8 character at the start of @bytes, or 0. */
static size_t character_length(const uint8_t *bytes, size_t size)
{
	unsigned char character[5] = { 0 };

	memcpy(character, bytes, min_u64(size, 4));
	return printable_sequence(character);
}

/* An octal escape has as few digits as the next character allows. */
static char *put_escape(char *at, uint8_t byte, bool precedes_digit)
{
	*at++ = '\\';
	if (byte >= '\t' && byte <= '\r') {
		*at++ = "tnvfr"[byte - '\t'];
	} else if (byte == '"' || byte == '\\') {
		*at++ = (char)byte;
	} else {
		if (precedes_digit || byte >= 0100)
			*at++ = (char)('0' + (byte >> 6));
		if (precedes_digit || byte >= 010)
			*at++ = (char)('0' + (byte >> 3 & 7));
		*at++ = (char)('0' + (byte & 7));
	}
	return at;
}

void print_quoted(struct out *out, struct span bytes, enum quoting quoting)
{
	char *start = out_make_room(out, 4 * bytes.size + 2), *at = start;

	if (!start)
		return;
	if (quoting != QUOTE_PATH)
		*at++ = '"';
	for (size_t i = 0; i < bytes.size;) {
		uint8_t byte = bytes.data[i];
		bool is_delimiter = byte == '"' || (quoting == QUOTE_PATH && (byte == '<' || byte == '>'));
		size_t length = 0;

		if (is_printable_ascii(byte) && byte != '\\' && !is_delimiter) {
			*at++ = (char)bytes.data[i++];
			continue;
		}
		if (byte >= 0x80 && quoting != QUOTE_BYTES)
			length = character_length(bytes.data + i, bytes.size - i);
		if (length) {
			at = mempcpy(at, bytes.data + i, length);
			i += length;
		} else {
			i++;
			at = put_escape(at, byte,
					i < bytes.size && bytes.data[i] >= '0' && bytes.data[i] <= '9');
		}
	}
	if (quoting != QUOTE_PATH)
		*at++ = '"';
	out->length += at - start;
}

/* Results that the program never sees, and so no header has. */
static const struct internal_error {
	unsigned number;
	const char *name, *meaning;
} internal_errors[] = {
	{ 512, "ERESTARTSYS", "Interrupted; restarts unless a handler lacks SA_RESTART" },
	{ 513, "ERESTARTNOINTR", "Interrupted; restarts" },
	{ 514, "ERESTARTNOHAND", "Interrupted; restarts unless a handler runs" },
	{ 516, "ERESTART_RESTARTBLOCK", "Interrupted; goes on in restart_syscall unless a handler runs" },
	{ 515, "ENOIOCTLCMD" },
	{ 524, "ENOTSUPP" },
};

static const struct internal_error *find_internal_error(unsigned number)
{
	for (size_t i = 0; i < ARRAY_SIZE(internal_errors); i++)
		if (internal_errors[i].number == number)
			return &internal_errors[i];
	return NULL;
}

const char *error_name(const struct values *values, unsigned number)
{
	const struct internal_error *internal = find_internal_error(number);

	return internal ? internal->name : family_name_of(values->errors, number);
}

static void print_error(const struct values *values, struct out *out, unsigned number)
{
	const struct internal_error *internal = find_internal_error(number);
	const char *name = error_name(values, number);
	bool restarts = internal && internal->meaning;
	char buffer[128];

	out_text(out, restarts ? "? " : "-1 ");
	if (name)
		out_text(out, name);
	else
		out_format(out, "E%u", number);
	out_text(out, " (");
	out_text(out, restarts ? internal->meaning : strerror_r((int)number, buffer, sizeof(buffer)));
	out_char(out, ')');
}

void print_result(const struct values *values, struct out *out, const struct kind *kind, int64_t result)
{
	if (is_error_result(result)) {
		print_error(values, out, -result);
	} else if (kind->form != FORM_FAMILY && kind->form != FORM_SIGNAL) {
		print_scalar(values, out, kind, result);
	} else {
		print_signed(out, result);
		if (is_plain_zero(kind, result))
			return;
		out_text(out, " (");
		print_scalar(values, out, kind, result);
		out_char(out, ')');
	}
}
