#include "dwarf/types/repeats.h"

#include "base/hash.h"
#include "dwarf/types/source_files.h"
#include "dwarf/types/types.h"

/* The most words that one DIE adds: its shape, its type, and two for each other value. */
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

static uint64_t *put_any_content(const struct scanner *scanner, const struct die *die, uint64_t *word)
{
	const struct abbrev *abbrev = die->abbrev;

	for (unsigned i = 0; word && i < abbrev->content_count; i++) {
		/* The shape does not have the class of a DW_FORM_indirect. */
		if (abbrev->places[abbrev->content[i]].encoding.class == VALUE_INDIRECT)
			return NULL;
		word = put_value(scanner, die_value(scanner, die, abbrev->content[i]), word);
	}
	return word;
}

static ALWAYS_INLINE bool put_die(struct reader *reader, struct view *view, const struct die *die,
				  enum reach reach)
{
	const struct abbrev *abbrev = die->abbrev;
	const struct dwarves_type *type =
		die_has(die, AT_type) ? resolve_type_of(reader, view, die, reach) : NULL;
	struct repeats *repeats = &reader->repeats;

	if (unlikely(!vector_reserve(&repeats->words, repeats->words.count + ENTRY_WORDS)))
		return reader_out_of_memory(reader);

	uint64_t *word = repeats->words.items + repeats->words.count;

	*word++ = abbrev->shape;
	*word++ = (uintptr_t)type;
	if (likely(!abbrev->has_odd_content && die->next < view->scanner.quick_end)) {
		const uint8_t *bytes = view->scanner.unit.bytes.data;

		for (unsigned i = 0, count = abbrev->content_count; i < count; i++)
			*word++ = quick_number(bytes, die, &abbrev->places[abbrev->content[i]]);
	} else if (!(word = put_any_content(&view->scanner, die, word))) {
		return false;
	}
	repeats->words.count = word - repeats->words.items;
	return true;
}

static bool put_children(struct reader *reader, struct view *view, const struct die *parent, enum reach reach)
{
	struct die child;

	for (size_t offset = parent->next; likely(die_read(&view->scanner, offset, &child));
	     offset = child.next) {
		if (!child.abbrev)
			return true;
		if (unlikely(!child.abbrev->is_plain_child || !put_die(reader, view, &child, reach)))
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

	/*
	 * Equal raw values mean equal types only for one dialect, pointer size and way of reaching the DIE:
	 * an _Atomic struct of three bytes takes four with clang and three with gcc. So those go into the
	 * fingerprint.
	 */
	uint64_t context = dialect_key(&view->dialect) | view->machine->pointer_size << 8 | mode;

	repeats->words.items[first] += context;
	return look_up(reader, hash_bytes(repeats->words.items + first, count * sizeof(uint64_t)));
}

struct repeat *repeat_find(struct reader *reader, struct view *view, const struct die *die, enum reach reach,
			   bool with_children)
{
	size_t first = reader->repeats.words.count;
	bool is_whole = put_die(reader, view, die, reach) && (!with_children || !die->abbrev->has_children ||
							      put_children(reader, view, die, reach));

	return look_up_words(reader, view, first, is_whole, reach << 1 | with_children);
}

static bool put_word(struct reader *reader, uint64_t word)
{
	return vector_push(&reader->repeats.words, word) || reader_out_of_memory(reader);
}

static bool refers_elsewhere(const struct die *die)
{
	return die_has(die, AT_abstract_origin) || die_has(die, AT_specification);
}

static bool put_parameters(struct reader *reader, struct view *view, const struct die *function)
{
	struct children children;

	for (children_start(&children, function); children_next(reader, view, &children);) {
		const struct die *child = &children.die;
		unsigned tag = child->abbrev->tag;

		if (tag == DW_TAG_GNU_formal_parameter_pack)
			return false;
		if ((tag == DW_TAG_formal_parameter || tag == DW_TAG_unspecified_parameters) &&
		    (refers_elsewhere(child) || !put_die(reader, view, child, BY_NAME)))
			return false;
	}
	return true;
}

/* Declarations merge wherever they stand. A definition without a file belongs to its unit. */
static bool put_position(struct reader *reader, struct view *view, const struct die *die)
{
	const struct scanner *scanner = &view->scanner;

	if (die_flag(scanner, die, AT_declaration))
		return true;

	const char *path = die_has(die, AT_decl_file)
				   ? source_file_path(reader, view, die_number(scanner, die, AT_decl_file, 0))
				   : NULL;

	return path && put_word(reader, (uintptr_t)path) &&
	       put_word(reader, die_number(scanner, die, AT_decl_line, 0));
}

struct repeat *repeat_find_function(struct reader *reader, struct view *view, const struct die *die)
{
	if (die_has(die, AT_low_pc) || die_has(die, AT_ranges) || refers_elsewhere(die) ||
	    !(die_has(die, AT_inline) || die_flag(&view->scanner, die, AT_declaration)))
		return NULL;

	size_t first = reader->repeats.words.count;
	bool is_whole = put_die(reader, view, die, BY_NAME) && put_position(reader, view, die) &&
			put_parameters(reader, view, die);

	return look_up_words(reader, view, first, is_whole, 0);
}

void repeats_forget(struct repeats *repeats)
{
	map_free(&repeats->by_fingerprint);
	arena_free(&repeats->arena);
	vector_free(&repeats->words);
	repeats->last = NULL;
}
