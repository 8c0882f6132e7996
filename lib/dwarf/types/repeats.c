#include "dwarf/types/repeats.h"

#include "base/hash.h"
#include "dwarf/types/source_files.h"
#include "dwarf/types/types.h"

/* The most words that one entry adds: its shape, its type, and two for each other value. */
#define ENTRY_WORDS (2 + 2 * ATTRIBUTE_COUNT)

/* Returns the end of the words for @value, or NULL if it cannot be compared with one from another unit. */
static uint64_t *put_value(const struct scanner *scanner, struct value value, uint64_t *word)
{
	if (class_is_plain(value.class)) {
		*word = value.number;
		return word + 1;
	}
	if (value.class == VALUE_STRING_INDEX) {
		*word = (uintptr_t)scanner_string_bytes(scanner, value).data;
		return *word ? word + 1 : NULL;
	}
	if ((value.class != VALUE_STRING && value.class != VALUE_BLOCK) || !value.bytes)
		return NULL;

	struct identity hash = hash_bytes(
		value.bytes, value.class == VALUE_STRING ? strlen((const char *)value.bytes) : value.number);

	word[0] = hash.low;
	word[1] = hash.high;
	return word + 2;
}

static uint64_t *put_any_content(const struct scanner *scanner, const struct entry *entry, uint64_t *word)
{
	const struct abbrev *abbrev = entry->abbrev;

	for (unsigned i = 0; word && i < abbrev->content_count; i++) {
		/* The shape does not have the class of a DW_FORM_indirect. */
		if (abbrev->places[abbrev->content[i]].encoding.class == VALUE_INDIRECT)
			return NULL;
		word = put_value(scanner, entry_value(scanner, entry, abbrev->content[i]), word);
	}
	return word;
}

static ALWAYS_INLINE bool put_entry(struct reader *reader, struct view *view, const struct entry *entry,
				    enum reach reach)
{
	const struct abbrev *abbrev = entry->abbrev;
	const struct dwarves_type *type =
		entry_has(entry, AT_type) ? resolve_type_of(reader, view, entry, reach) : NULL;
	struct repeats *repeats = &reader->repeats;

	if (unlikely(!vector_reserve(&repeats->words, repeats->words.count + ENTRY_WORDS)))
		return reader_out_of_memory(reader);

	uint64_t *word = repeats->words.items + repeats->words.count;

	*word++ = abbrev->shape;
	*word++ = (uintptr_t)type;
	if (likely(!abbrev->has_odd_content && entry->next < view->scanner.quick_end)) {
		const uint8_t *bytes = view->scanner.unit.bytes.data;

		for (unsigned i = 0, count = abbrev->content_count; i < count; i++)
			*word++ = quick_number(bytes, entry, &abbrev->places[abbrev->content[i]]);
	} else if (!(word = put_any_content(&view->scanner, entry, word))) {
		return false;
	}
	repeats->words.count = word - repeats->words.items;
	return true;
}

static bool put_children(struct reader *reader, struct view *view, const struct entry *parent,
			 enum reach reach)
{
	struct entry child;

	for (size_t offset = parent->next; likely(entry_read(&view->scanner, offset, &child));
	     offset = child.next) {
		if (!child.abbrev)
			return true;
		if (unlikely(!child.abbrev->is_plain_child || !put_entry(reader, view, &child, reach)))
			break;
	}
	return false;
}

static ALWAYS_INLINE struct repeat *look_up(struct reader *reader, struct identity fingerprint)
{
	struct repeats *repeats = &reader->repeats;
	struct repeat *last = repeats->last, *repeat = last ? last->next : NULL;

	if (!repeat || repeat->low != fingerprint.low)
		repeat = map_get(&repeats->by_fingerprint, fingerprint.low);
	if (unlikely(!repeat)) {
		repeat = arena_zalloc(&repeats->arena, sizeof(*repeat));
		if (!repeat || !map_put(&repeats->by_fingerprint, fingerprint.low, repeat))
			return reader_out_of_memory(reader);
		repeat->low = fingerprint.low;
		repeat->high = fingerprint.high;
	}
	if (last)
		last->next = repeat;
	repeats->last = repeat;
	__builtin_prefetch(repeat->next);
	return repeat->high == fingerprint.high ? repeat : NULL;
}

/* Take the words from @first on off the stack, and look them up if they are whole. @mode is below 256. */
static ALWAYS_INLINE struct repeat *look_up_words(struct reader *reader, const struct view *view,
						  size_t first, bool is_whole, unsigned mode)
{
	struct repeats *repeats = &reader->repeats;
	size_t count = repeats->words.count - first;

	repeats->words.count = first;
	if (unlikely(!is_whole || reader->error))
		return NULL;

	/* All else that the same values could mean something different under. */
	uint64_t context = (uint64_t)view->dialect.clang_version << 32 | (uint64_t)view->dialect.notes << 16 |
			   view->machine->pointer_size << 8 | mode;

	repeats->words.items[first] += context;
	return look_up(reader, hash_bytes(repeats->words.items + first, count * sizeof(uint64_t)));
}

struct repeat *repeat_find(struct reader *reader, struct view *view, const struct entry *entry,
			   enum reach reach, bool with_children)
{
	size_t first = reader->repeats.words.count;
	bool is_whole =
		put_entry(reader, view, entry, reach) &&
		(!with_children || !entry->abbrev->has_children || put_children(reader, view, entry, reach));

	return look_up_words(reader, view, first, is_whole, reach << 1 | with_children);
}

static bool put_word(struct reader *reader, uint64_t word)
{
	return vector_push(&reader->repeats.words, word) || reader_out_of_memory(reader);
}

static bool refers_elsewhere(const struct entry *entry)
{
	return entry_has(entry, AT_abstract_origin) || entry_has(entry, AT_specification);
}

static bool put_parameters(struct reader *reader, struct view *view, const struct entry *function)
{
	struct children children;

	for (children_start(&children, function); children_next(reader, view, &children);) {
		const struct entry *child = &children.entry;
		unsigned tag = child->abbrev->tag;

		if (tag == DW_TAG_GNU_formal_parameter_pack)
			return false;
		if ((tag == DW_TAG_formal_parameter || tag == DW_TAG_unspecified_parameters) &&
		    (refers_elsewhere(child) || !put_entry(reader, view, child, BY_NAME)))
			return false;
	}
	return true;
}

/* Declarations merge wherever they stand. A definition without a file belongs to its unit. */
static bool put_position(struct reader *reader, struct view *view, const struct entry *entry)
{
	const struct scanner *scanner = &view->scanner;

	if (entry_flag(scanner, entry, AT_declaration))
		return true;

	const char *path =
		entry_has(entry, AT_decl_file)
			? source_file_path(reader, view, entry_number(scanner, entry, AT_decl_file, 0))
			: NULL;

	return path && put_word(reader, (uintptr_t)path) &&
	       put_word(reader, entry_number(scanner, entry, AT_decl_line, 0));
}

struct repeat *repeat_find_function(struct reader *reader, struct view *view, const struct entry *entry)
{
	if (entry_has(entry, AT_low_pc) || entry_has(entry, AT_ranges) || refers_elsewhere(entry) ||
	    !(entry_has(entry, AT_inline) || entry_flag(&view->scanner, entry, AT_declaration)))
		return NULL;

	size_t first = reader->repeats.words.count;
	bool is_whole = put_entry(reader, view, entry, BY_NAME) && put_position(reader, view, entry) &&
			put_parameters(reader, view, entry);

	return look_up_words(reader, view, first, is_whole, 0);
}

void repeats_forget(struct repeats *repeats)
{
	map_free(&repeats->by_fingerprint);
	arena_free(&repeats->arena);
	vector_free(&repeats->words);
	repeats->last = NULL;
}
