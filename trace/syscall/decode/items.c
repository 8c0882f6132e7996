/* What an argument points to: strings, arrays, vectors of buffers, and messages. */
#include <sys/socket.h>

#include "syscall/decode/values.h"

/* The kernel puts an interpreter and its option before a script's path, for up to 4 levels of scripts. */
#define MOST_INSERTED_STRINGS 10

/* The next item if it is of @type, or NULL. */
static const struct item *take(struct item_run *items, enum item_type type)
{
	const struct item *item = items->start;

	if (item >= items->end || item->type != type)
		return NULL;
	items->start = item_after(item);
	return item;
}

static uint64_t word_at(struct span bytes, size_t index, unsigned word_size)
{
	size_t offset = index * word_size;

	return offset + word_size <= bytes.size ? load_unsigned(bytes.data + offset, word_size, false) : 0;
}

static bool is_read(const struct item *item)
{
	return item && !(item->flags & ITEM_IS_FAULT);
}

static void print_fault(struct out *out, const struct item *item)
{
	print_hex(out, word_at(item_bytes(item), 0, sizeof(uint64_t)));
}

static void print_text(struct out *out, const struct item *item, enum quoting quoting)
{
	if (!is_read(item)) {
		print_fault(out, item);
		return;
	}
	print_quoted(out, item_bytes(item), quoting);
	if (item->flags & ITEM_IS_CUT)
		out_text(out, "...");
}

/* ---- Vectors of strings ---- */

/* The string after @skipped others in a series of terminated ones; without data if there is none. */
static struct span string_at(struct span strings, size_t skipped)
{
	for (const uint8_t *end; strings.size && (end = memchr(strings.data, '\0', strings.size));
	     skipped--) {
		size_t length = end - strings.data;

		if (!skipped)
			return (struct span){ strings.data, length };
		strings = (struct span){ end + 1, strings.size - length - 1 };
	}
	return (struct span){ 0 };
}

/* Whether there is evidence that, but for the first, the strings of @items are those of @vector after @shift.
 */
static bool is_shifted_by(struct item_run items, const struct item *vector, size_t shift)
{
	bool has_evidence = false;
	size_t count = 0;

	for (const struct item *item; (item = take(&items, ITEM_ELEMENT)); count++) {
		struct span string = string_at(item_bytes(vector), count + shift);

		if (!count || !is_read(item) || !string.data)
			continue;
		if (string.size != item->size || memcmp(string.data, item + 1, string.size) != 0)
			return false;
		has_evidence = true;
	}
	if (!is_read(take(&items, ITEM_END)) || (vector->flags & ITEM_IS_CUT) || !count)
		return has_evidence;
	return string_at(item_bytes(vector), count + shift - 1).data &&
	       !string_at(item_bytes(vector), count + shift).data;
}

static void print_new_vector(struct out *out, const struct item *new_vector)
{
	struct span string;

	out_char(out, '[');
	for (size_t i = 0; (string = string_at(item_bytes(new_vector), i)).data; i++) {
		out_text(out, i ? ", " : "");
		print_quoted(out, string, QUOTE_TEXT);
	}
	out_text(out, new_vector->flags & ITEM_IS_CUT ? ", ...]" : "]");
}

/* If so, @vector starts with an interpreter that the caller did not name. */
static bool may_be_script(const struct item *program, const struct item *vector)
{
	for (size_t i = 1; is_read(program) && i <= MOST_INSERTED_STRINGS; i++) {
		struct span string = string_at(item_bytes(vector), i);

		if (string.data && string.size == program->size &&
		    memcmp(string.data, program + 1, string.size) == 0)
			return true;
	}
	return !is_read(program);
}

bool print_strings(struct out *out, struct item_run items, const struct item *new_program,
		   const struct item *new_vector)
{
	size_t shift = 0, count = 0;
	bool is_whole = true;

	if (items.start->type == ITEM_END && !is_read(items.start)) {
		is_whole = is_read(new_vector) && !may_be_script(new_program, new_vector);
		if (is_whole)
			print_new_vector(out, new_vector);
		else
			print_fault(out, items.start);
		return is_whole;
	}
	while (is_read(new_vector) && shift <= MOST_INSERTED_STRINGS &&
	       !is_shifted_by(items, new_vector, shift))
		shift++;
	out_char(out, '[');
	for (const struct item *item; (item = take(&items, ITEM_ELEMENT)); count++) {
		/* A script's first argument is gone for good. */
		bool has_stand_in =
			is_read(new_vector) && shift <= MOST_INSERTED_STRINGS && (count || !shift);
		struct span stand_in = { 0 };

		if (!is_read(item) && has_stand_in)
			stand_in = string_at(item_bytes(new_vector), count + shift);
		out_text(out, count ? ", " : "");
		if (stand_in.data)
			print_quoted(out, stand_in, QUOTE_TEXT);
		else
			print_text(out, item, QUOTE_TEXT);
		is_whole &= stand_in.data || is_read(item);
	}
	out_text(out, is_read(take(&items, ITEM_END)) ? "]" : ", ...]");
	return is_whole;
}

/* ---- Buffers and messages ---- */

static void print_iovec(struct out *out, struct item_run *items, unsigned word_size, uint64_t address)
{
	const struct item *vector = take(items, ITEM_VECTOR);

	if (!is_read(vector)) {
		print_hex(out, vector ? word_at(item_bytes(vector), 0, sizeof(uint64_t)) : address);
		return;
	}
	out_char(out, '[');
	for (size_t i = 0; i < vector->size / (2 * word_size); i++) {
		const struct item *buffer = take(items, ITEM_ELEMENT);

		out_text(out, i ? ", {iov_base: " : "{iov_base: ");
		if (buffer)
			print_text(out, buffer, QUOTE_BYTES);
		else
			print_hex(out, word_at(item_bytes(vector), 2 * i, word_size));
		out_text(out, ", iov_len: ");
		out_decimal(out, word_at(item_bytes(vector), 2 * i + 1, word_size), 0);
		out_char(out, '}');
	}
	out_text(out, vector->flags & ITEM_IS_CUT ? ", ...]" : "]");
}

static void print_array(struct values *values, struct out *out, const struct kind *kind, struct span bytes)
{
	size_t unit = kind->form == FORM_STRUCT ? kind->type->size : kind->size;

	for (size_t at = 0; unit && at + unit <= bytes.size; at += unit) {
		out_text(out, at ? ", " : "");
		if (kind->form == FORM_STRUCT)
			print_struct(values, out, kind->type, (struct span){ bytes.data + at, unit });
		else
			print_scalar(values, out, kind, load_unsigned(bytes.data + at, unit, false));
	}
}

static void print_ints(struct values *values, struct out *out, struct span bytes)
{
	out_char(out, '[');
	print_array(values, out, &(struct kind){ FORM_SIGNED, sizeof(int32_t) }, bytes);
	out_char(out, ']');
}

/* A struct cmsghdr is a word for its length and two ints. Its data is aligned to a word. */
static void print_control(struct values *values, struct out *out, const struct item *item, unsigned word_size)
{
	const size_t header_size = word_size + 2 * sizeof(int32_t);

	out_char(out, '[');
	for (size_t at = 0; at + header_size <= item->size;) {
		const uint8_t *header = item_bytes(item).data + at;
		uint64_t length = load_unsigned(header, word_size, false);
		uint32_t level = load_unsigned(header + word_size, 4, false);
		uint32_t type = load_unsigned(header + word_size + 4, 4, false);

		if (length < header_size)
			break;

		struct span data = { header + header_size, min_u64(length, item->size - at) - header_size };

		out_format(out, "%s{cmsg_len: %llu, cmsg_level: ", at ? ", " : "",
			   (unsigned long long)length);
		print_family(out, tables_family(values->tables, "socket_level"), level);
		out_text(out, ", cmsg_type: ");
		print_family(out, level == SOL_SOCKET ? tables_family(values->tables, "control_type") : NULL,
			     type);
		out_text(out, ", cmsg_data: ");
		if (level == SOL_SOCKET && (type == SCM_RIGHTS || type == SCM_CREDENTIALS))
			print_ints(values, out, data);
		else
			print_quoted(out, data, QUOTE_BYTES);
		out_char(out, '}');
		at += round_up(header_size + data.size, word_size);
	}
	out_text(out, item->flags & ITEM_IS_CUT ? ", ...]" : "]");
}

static void print_member(struct out *out, const char *name, uint64_t number)
{
	out_format(out, ", %s: %llu", name, (unsigned long long)number);
}

static void print_message(struct values *values, struct out *out, const struct pointee *pointee,
			  const struct item *header, struct item_run *items)
{
	uint64_t words[MMSGHDR_WORDS];

	if (!is_read(header)) {
		print_fault(out, header);
		return;
	}
	for (size_t i = 0; i < MMSGHDR_WORDS; i++)
		words[i] = word_at(item_bytes(header), i, pointee->word_size);

	const struct item *name = take(items, ITEM_NAME);
	bool is_received = pointee->argument->direction != POINTS_IN;

	out_text(out, "{msg_name: ");
	if (is_read(name) && name->size)
		print_sockaddr(
			values, out,
			(struct span){ item_bytes(name).data, min_u64(name->size, pointee->address_room) });
	else
		print_hex(out, words[MSG_NAME]);
	print_member(out, "msg_namelen", (uint32_t)words[MSG_NAMELEN]);
	out_text(out, ", msg_iov: ");
	print_iovec(out, items, pointee->word_size, words[MSG_IOV]);
	print_member(out, "msg_iovlen", words[MSG_IOVLEN]);

	const struct item *control = take(items, ITEM_CONTROL);

	if (is_read(control)) {
		out_text(out, ", msg_control: ");
		print_control(values, out, control, pointee->word_size);
	}
	print_member(out, "msg_controllen", words[MSG_CONTROLLEN]);
	out_text(out, ", msg_flags: ");
	print_family(out, tables_family(values->tables, "message_flags"), (uint32_t)words[MSG_FLAGS]);
	if (pointee->argument->kind.form == FORM_MESSAGES && is_received)
		print_member(out, "msg_len", (uint32_t)words[MSG_LEN]);
	out_char(out, '}');
}

static void print_messages(struct values *values, struct out *out, const struct pointee *pointee)
{
	struct item_run items = pointee->items;
	uint64_t count = 0;

	out_char(out, '[');
	for (const struct item *header; (header = take(&items, ITEM_DATA)); count++) {
		out_text(out, count ? ", " : "");
		print_message(values, out, pointee, header, &items);
	}
	out_text(out, count < pointee->count ? ", ...]" : "]");
}

/* @kind is NULL for an option that the tables do not list. */
static void print_option(struct values *values, struct out *out, const struct kind *kind,
			 const struct item *item)
{
	struct span bytes = item_bytes(item);

	if (!kind && bytes.size == sizeof(int32_t)) {
		print_ints(values, out, bytes);
	} else if (kind && kind->form == FORM_STRUCT) {
		print_struct(values, out, kind->type, bytes);
		out_text(out, item->flags & ITEM_IS_CUT ? "..." : "");
	} else if (kind && kind->form == FORM_IP_ADDRESS) {
		print_ip_address(out, bytes);
	} else if (kind && kind->form == FORM_STRING && memchr(bytes.data, '\0', bytes.size)) {
		print_quoted(out, (struct span){ bytes.data, strlen((const char *)bytes.data) }, QUOTE_TEXT);
	} else {
		print_text(out, item, QUOTE_BYTES);
	}
}

/* The low halves of the three sets come first. Version 1 has no others. */
static void print_capabilities(struct out *out, struct span bytes)
{
	static const char *const starts[] = { "{effective: ", ", permitted: ", ", inheritable: " };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		out_text(out, starts[i]);
		print_hex(out, word_at(bytes, ARRAY_SIZE(starts) + i, 4) << 32 | word_at(bytes, i, 4));
	}
	out_char(out, '}');
}

static void print_data(struct values *values, struct out *out, const struct pointee *pointee,
		       const struct item *item)
{
	const struct argument *argument = pointee->argument;
	enum value_form form = argument->kind.form;
	struct span bytes = item_bytes(item);
	bool is_single = argument->count_source == COUNT_IS_ONE || argument->count_source == COUNT_IS_SIZE ||
			 argument->count_source == COUNT_IS_FIXED_SIZE;

	if (form == FORM_SOCKADDR) {
		print_sockaddr(values, out,
			       (struct span){ bytes.data, min_u64(bytes.size, pointee->address_room) });
	} else if (form == FORM_SIGNAL_SET || form == FORM_CPU_SET || form == FORM_DESCRIPTOR_SET) {
		print_set(values, out, form, bytes,
			  form == FORM_DESCRIPTOR_SET ? pointee->count : UINT64_MAX);
		out_text(out, item->flags & ITEM_IS_CUT ? "..." : "");
	} else if (form == FORM_OPTION) {
		print_option(values, out, pointee->option, item);
	} else if (form == FORM_CAPABILITIES) {
		print_capabilities(out,
				   (struct span){ bytes.data, min_u64(bytes.size, pointee->address_room) });
	} else if (form == FORM_STRUCT && is_single) {
		print_struct(values, out, argument->kind.type, bytes);
	} else if (form == FORM_STRUCT || form < FORM_BUFFER) {
		out_char(out, '[');
		print_array(values, out, &argument->kind, bytes);
		out_text(out, item->flags & ITEM_IS_CUT ? ", ...]" : "]");
	} else {
		print_text(out, item, QUOTE_BYTES);
	}
}

void print_pointee(struct values *values, struct out *out, const struct pointee *pointee)
{
	struct item_run items = pointee->items;
	const struct item *first = items.start;

	switch (pointee->argument->kind.form) {
	case FORM_BUFFER:
		print_text(out, first, QUOTE_BYTES);
		break;
	case FORM_STRING:
	case FORM_TEXT:
		print_text(out, first, QUOTE_TEXT);
		break;
	case FORM_STRINGS:
		print_strings(out, items, NULL, NULL);
		break;
	case FORM_IOVEC:
		print_iovec(out, &items, pointee->word_size, 0);
		break;
	case FORM_MESSAGE:
		items.start = item_after(first);
		print_message(values, out, pointee, first, &items);
		break;
	case FORM_MESSAGES:
		print_messages(values, out, pointee);
		break;
	default:
		if (is_read(first))
			print_data(values, out, pointee, first);
		else
			print_fault(out, first);
	}
}
