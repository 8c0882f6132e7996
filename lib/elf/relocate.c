#include "elf/relocate.h"

#include <inttypes.h>

#include "elf/relocation_types.h"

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
	bool is_64, big_endian, has_addend, is_mips;
};

/* The state of applying one relocation section. Neighbours mostly share their type and their symbol. */
struct pass {
	const struct relocator *relocator;
	uint8_t *data;
	size_t size;
	const struct relocation_type *type;
	uint32_t symbol;
	uint64_t symbol_address;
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
	if (encoding.is_64 && encoding.is_mips) {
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
	uint64_t value = pass->symbol_address + entry.addend - pass->type->bias;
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
	unsigned machine = pass->relocator->object->target.machine;

	pass->type = relocation_type_find(machine, number);
	if (pass->type)
		return NULL;
	return error_new("relocation type %" PRIu32
			 " of ELF machine %u is not supported: link the object first",
			 number, machine);
}

static struct dwarves_error *select_symbol(struct pass *pass, uint32_t index)
{
	const struct symbol_table *symbols = &pass->relocator->symbols;
	struct symbol_entry symbol;

	if (index >= symbols->count || !symbol_table_read(symbols, index, &symbol))
		return error_new("a relocation refers to symbol %" PRIu32 ", which is missing or damaged",
				 index);
	pass->symbol = index;
	pass->symbol_address = symbol.address;
	return NULL;
}

static ALWAYS_INLINE struct dwarves_error *apply_entries(struct pass *pass, struct span entries,
							 struct encoding encoding)
{
	for (size_t at = 0; at < entries.size; at += entry_size(encoding)) {
		struct relocation entry = decode_entry(entries.data + at, encoding);
		struct dwarves_error *error;

		if (entry.type != pass->type->number && (error = select_type(pass, entry.type)))
			return error;
		if (pass->type->action == RELOCATION_IGNORE)
			continue;
		if (entry.symbol != pass->symbol && (error = select_symbol(pass, entry.symbol)))
			return error;
		if (!patch(pass, entry, encoding))
			return error_new("a relocation at %#" PRIx64 " lies outside its section",
					 entry.offset);
	}
	return NULL;
}

/* A kernel's modules hold tens of millions of entries, so their encoding gets a loop of its own. */
static struct dwarves_error *apply_batch(struct pass *pass, struct span entries, struct encoding encoding)
{
	if (encoding.is_64 && encoding.has_addend && !encoding.big_endian && !encoding.is_mips)
		return apply_entries(pass, entries, (struct encoding){ .is_64 = true, .has_addend = true });
	return apply_entries(pass, entries, encoding);
}

static struct dwarves_error *apply_all(struct pass *pass, struct span entries, bool has_addend)
{
	const struct object *object = pass->relocator->object;
	struct encoding encoding = { object->target.is_64, object->target.big_endian, has_addend,
				     object->target.machine == EM_MIPS };
	size_t step = BATCH_SIZE - BATCH_SIZE % entry_size(encoding);

	if (entries.size % entry_size(encoding))
		return error_new("ends inside a relocation");

	struct dwarves_error *error = select_type(pass, 0);

	for (size_t at = 0; !error && at < entries.size; at += step) {
		struct span batch = { entries.data + at, min_u64(step, entries.size - at) };

		error = apply_batch(pass, batch, encoding);
		image_release(&object->image, batch);
	}
	return error;
}

struct dwarves_error *relocator_apply(const struct relocator *relocator, const struct section *relocations,
				      struct image *contents)
{
	struct pass pass = { relocator, contents->heap, contents->bytes.size };
	struct image entries;
	struct dwarves_error *error = object_read_section(relocator->object, relocations, false, &entries);

	if (error)
		return error;
	error = apply_all(&pass, entries.bytes, relocations->type == SHT_RELA);
	image_close(&entries);
	return error_prefix(error, "section %s", relocations->name);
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
