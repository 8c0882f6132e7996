#include "elf/relocate.h"

#include <inttypes.h>

#include "arch/arch.h"

/* Entries are read in batches of about this many bytes, and each batch's pages are then given back. */
enum {
	BATCH_SIZE = 1 << 20
};

struct relocation {
	uint64_t offset, addend;
	uint32_t symbol, type;
};

/* How a relocation section is encoded. */
struct encoding {
	bool is_64, big_endian, has_addend, has_three_types;
};

/* The state of applying one relocation section. Neighbours mostly share their type and their symbol. */
struct pass {
	const struct relocator *relocator;
	const struct arch *arch;
	uint8_t *data;
	size_t size;
	const struct relocation_type *type;
	uint32_t symbol;
	struct symbol_entry symbol_entry;
};

static ALWAYS_INLINE size_t entry_size(struct encoding encoding)
{
	return (size_t)(encoding.is_64 ? 8 : 4) * (encoding.has_addend ? 3 : 2);
}

static ALWAYS_INLINE struct relocation decode_entry(const uint8_t *at, struct encoding encoding)
{
	size_t word = encoding.is_64 ? 8 : 4;
	uint64_t info = load_unsigned(at + word, word, encoding.big_endian);
	struct relocation entry = {
		.offset = load_unsigned(at, word, encoding.big_endian),
		.addend = encoding.has_addend ? load_unsigned(at + 2 * word, word, encoding.big_endian) : 0,
		.symbol = encoding.is_64 ? info >> 32 : info >> 8,
		.type = encoding.is_64 ? (uint32_t)info : (uint8_t)info,
	};

	if (!encoding.is_64)
		entry.addend = (uint64_t)(int32_t)entry.addend;
	/* 64-bit MIPS stores the symbol and then four type bytes, whatever the byte order. */
	if (encoding.is_64 && encoding.has_three_types) {
		entry.symbol = load_unsigned(at + 8, 4, encoding.big_endian);
		entry.type = load_unsigned(at + 12, 4, true);
	}
	return entry;
}

static ALWAYS_INLINE uint64_t combine(unsigned action, uint64_t old, uint64_t value)
{
	if (action == RELOCATION_SET)
		return value;
	return action == RELOCATION_ADD ? old + value : old - value;
}

static ALWAYS_INLINE bool patch_bytes(uint8_t *at, size_t room, unsigned size, unsigned action,
				      uint64_t value, bool big_endian)
{
	if (room < size)
		return false;
	value = combine(action, load_unsigned(at, size, big_endian), value);
	if (big_endian)
		value <<= 64 - 8 * size;
	if (big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
		value = __builtin_bswap64(value);
	memcpy(at, &value, size);
	return true;
}

/* The number keeps its length. Bits lost by a SET are not missed once the SUB that follows is done. */
static bool patch_uleb128(uint8_t *at, size_t room, unsigned action, uint64_t value)
{
	enum {
		LONGEST = 10
	};
	struct cursor cursor = cursor_at((struct span){ at, min_u64(room, LONGEST) }, 0, false);

	value = combine(action, cursor_uleb(&cursor), value);
	if (cursor.overrun)
		return false;
	for (; at < cursor.at; at++, value >>= 7)
		*at = (*at & 0x80) | (value & 0x7f);
	return true;
}

/* False if the field does not lie inside the section. */
static ALWAYS_INLINE bool patch(const struct pass *pass, struct relocation entry, struct encoding encoding)
{
	if (entry.offset >= pass->size)
		return false;

	uint8_t *at = pass->data + entry.offset;
	size_t room = pass->size - entry.offset;
	uint64_t value = pass->symbol_entry.address + entry.addend - pass->type->bias;
	unsigned action = pass->type->action;

	/* Without an addend of its own, the entry takes the one in the field. */
	if (!encoding.has_addend && action == RELOCATION_SET)
		action = RELOCATION_ADD;
	switch (pass->type->bits) {
	case 32:
		return patch_bytes(at, room, 4, action, value, encoding.big_endian);
	case 64:
		return patch_bytes(at, room, 8, action, value, encoding.big_endian);
	case 6:
		*at = (*at & 0xc0) | (combine(action, *at, value) & 0x3f);
		return true;
	case RELOCATION_ULEB128:
		return patch_uleb128(at, room, action, value);
	default:
		return patch_bytes(at, room, pass->type->bits / 8, action, value, encoding.big_endian);
	}
}

static struct dwarves_error *select_type(struct pass *pass, uint32_t number)
{
	pass->type = arch_relocation_type(pass->arch, number);
	if (pass->type)
		return NULL;
	return error_new("relocation type %" PRIu32
			 " of ELF machine %u is not supported: link the object first",
			 number, pass->relocator->object->target.machine);
}

static struct dwarves_error *select_symbol(struct pass *pass, uint32_t index)
{
	const struct symbol_table *symbols = &pass->relocator->symbols;
	struct symbol_entry symbol;

	if (index >= symbols->count || !symbol_table_read(symbols, index, &symbol))
		return error_new("a relocation refers to symbol %" PRIu32 ", which is missing or damaged",
				 index);
	pass->symbol = index;
	pass->symbol_entry = symbol;
	return NULL;
}

static ALWAYS_INLINE struct dwarves_error *apply_entry(struct pass *pass, struct relocation entry,
						       struct encoding encoding)
{
	struct dwarves_error *error;

	if (entry.type != pass->type->number && (error = select_type(pass, entry.type)))
		return error;
	if (pass->type->action == RELOCATION_IGNORE)
		return NULL;
	if (entry.symbol != pass->symbol && (error = select_symbol(pass, entry.symbol)))
		return error;
	if (!patch(pass, entry, encoding))
		return error_new("a relocation at %#" PRIx64 " lies outside its section", entry.offset);
	return NULL;
}

static ALWAYS_INLINE struct dwarves_error *apply_entries(struct pass *pass, struct span entries,
							 struct encoding encoding)
{
	for (size_t at = 0; at < entries.size; at += entry_size(encoding)) {
		struct dwarves_error *error =
			apply_entry(pass, decode_entry(entries.data + at, encoding), encoding);

		if (error)
			return error;
	}
	return NULL;
}

/*
 * On a machine that we do not know, the symbol tells what the type does not: one in a debug section stands
 * for a DWARF offset of four bytes, and any other for an address. A field that holds a number already,
 * although the entry has an addend, is a difference that the assembler has worked out, and stays as it is.
 */
static struct dwarves_error *apply_by_symbol(struct pass *pass, struct relocation entry,
					     struct encoding encoding)
{
	struct dwarves_error *error = entry.type ? select_symbol(pass, entry.symbol) : NULL;

	if (error || !entry.type || !entry.symbol)
		return error;

	const struct section *section = pass->symbol_entry.section;
	bool is_offset = section && !(section->flags & SHF_ALLOC);
	unsigned size = is_offset || !encoding.is_64 ? 4 : 8;
	struct cursor field = cursor_at((struct span){ pass->data, pass->size }, entry.offset, false);
	bool is_filled = cursor_unsigned(&field, size) && encoding.has_addend;
	uint64_t value = pass->symbol_entry.address + entry.addend;

	if (field.overrun && is_offset)
		return error_new("a relocation at %#" PRIx64 " lies outside its section", entry.offset);
	if (!field.overrun && (is_offset || !is_filled))
		patch_bytes(pass->data + entry.offset, size, size,
			    encoding.has_addend && entry.addend ? RELOCATION_SET : RELOCATION_ADD, value,
			    encoding.big_endian);
	return NULL;
}

static struct dwarves_error *apply_all_by_symbol(struct pass *pass, struct span entries,
						 struct encoding encoding)
{
	size_t step = entry_size(encoding);
	struct dwarves_error *error = NULL;

	for (size_t at = 0; !error && at < entries.size; at += step) {
		struct relocation entry = decode_entry(entries.data + at, encoding);
		bool is_pair = at + step < entries.size &&
			       decode_entry(entries.data + at + step, encoding).offset == entry.offset;

		/* Two entries for one field add and subtract, in a width that we cannot know. */
		if (is_pair)
			at += step;
		else
			error = apply_by_symbol(pass, entry, encoding);
	}
	return error;
}

/* A kernel's modules hold tens of millions of entries, so their encoding gets a loop of its own. */
static struct dwarves_error *apply_batch(struct pass *pass, struct span entries, struct encoding encoding)
{
	if (encoding.is_64 && encoding.has_addend && !encoding.big_endian && !encoding.has_three_types)
		return apply_entries(pass, entries, (struct encoding){ .is_64 = true, .has_addend = true });
	return apply_entries(pass, entries, encoding);
}

static struct dwarves_error *apply_table(struct pass *pass, struct span entries, struct encoding encoding)
{
	size_t step = BATCH_SIZE - BATCH_SIZE % entry_size(encoding);
	struct dwarves_error *error = NULL;

	if (entries.size % entry_size(encoding))
		return error_new("ends inside a relocation");
	if (!pass->arch->relocations)
		return apply_all_by_symbol(pass, entries, encoding);
	for (size_t at = 0; !error && at < entries.size; at += step) {
		struct span batch = { entries.data + at, min_u64(step, entries.size - at) };

		error = apply_batch(pass, batch, encoding);
		image_release(&pass->relocator->object->image, batch);
	}
	return error;
}

/*
 * CREL starts with a number: 8 * count + 4 * has_addend + shift. Each entry then tells how it differs from
 * the one before. Its first number holds the step of the offset, shifted right, above a bit each for the
 * symbol, the type and the addend; a signed step follows for each bit that is set.
 */
static struct dwarves_error *apply_compact(struct pass *pass, struct span entries, struct encoding encoding)
{
	struct cursor cursor = cursor_at(entries, 0, false);
	uint64_t header = cursor_uleb(&cursor);
	unsigned shift = header & 3, flag_bits = header & 4 ? 3 : 2;
	struct relocation entry = { 0 };
	struct dwarves_error *error = NULL;

	encoding.has_addend = header & 4;
	for (uint64_t left = header / 8; left && !error && !cursor.overrun; left--) {
		/* With its flags, the first number can be wider than 64 bits. */
		unsigned first = cursor_unsigned(&cursor, 1);
		uint64_t high = first & 0x80 ? cursor_uleb(&cursor) : 0;

		entry.offset += (high << (7 - flag_bits) | (first & 0x7f) >> flag_bits) << shift;
		entry.offset &= encoding.is_64 ? UINT64_MAX : UINT32_MAX;
		entry.symbol += first & 1 ? cursor_sleb(&cursor) : 0;
		entry.type += first & 2 ? cursor_sleb(&cursor) : 0;
		entry.addend += first & header & 4 ? cursor_sleb(&cursor) : 0;
		if (!cursor.overrun)
			error = pass->arch->relocations ? apply_entry(pass, entry, encoding)
							: apply_by_symbol(pass, entry, encoding);
	}
	return !error && cursor.overrun ? error_new("ends inside a relocation") : error;
}

struct dwarves_error *relocator_apply_some(const struct relocator *relocator,
					   const struct section *relocations, struct span entries,
					   struct span contents)
{
	const struct elf_target *target = &relocator->object->target;
	const struct arch *arch = arch_of(target->machine);
	struct pass pass = {
		.relocator = relocator,
		.arch = arch,
		.data = (uint8_t *)contents.data,
		.size = contents.size,
		.type = arch_relocation_type(arch, 0),
	};
	struct encoding encoding = {
		.is_64 = target->is_64,
		.big_endian = target->big_endian,
		.has_addend = relocations->type == SHT_RELA,
		.has_three_types = arch->has_three_relocation_types,
	};
	struct dwarves_error *error = relocations->type == SECTION_TYPE_CREL
					      ? apply_compact(&pass, entries, encoding)
					      : apply_table(&pass, entries, encoding);

	return error_prefix(error, "section %s", relocations->name);
}

struct dwarves_error *relocator_apply(const struct relocator *relocator, const struct section *relocations,
				      struct image *contents)
{
	struct image entries;
	struct dwarves_error *error =
		object_read_section(relocator->object, relocations, false, &entries)
			?: relocator_apply_some(relocator, relocations, entries.bytes, contents->bytes);

	image_close(&entries);
	return error;
}

struct dwarves_error *relocator_open(const struct object *object, struct relocator *relocator)
{
	const struct section *symbols = object_section_of_type(object, SHT_SYMTAB);

	*relocator = (struct relocator){ object };
	return symbols ? symbol_table_open(object, symbols, &relocator->symbols) : NULL;
}

void relocator_close(struct relocator *relocator)
{
	symbol_table_close(&relocator->symbols);
}
