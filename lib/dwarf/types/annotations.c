/*
 * clang makes each annotation a child of the DIE that it is on. gcc, from 16, points to the last one with
 * DW_AT_GNU_annotation, and from each to the one before it. See test_btf_write.py.
 */
#include "dwarf/types/annotations.h"

#include "dwarf/types/types.h"

enum {
	TAG_LLVM_ANNOTATION = 0x6000,
	TAG_GNU_ANNOTATION = 0x6001,
	LONGEST_CHAIN = 1000,
};

static void push_annotation(struct reader *reader, struct view *view, const struct die *annotation,
			    uint32_t component)
{
	const char *attribute = die_string(&view->scanner, annotation, AT_name) ?: "";
	bool is_type_tag = strcmp(attribute, "btf_type_tag") == 0;

	if (is_type_tag ? component != ANNOTATES_WHOLE : strcmp(attribute, "btf_decl_tag") != 0)
		return;

	const char *text = die_string(&view->scanner, annotation, AT_const_value);

	if (!text || !*text)
		return;
	text = model_string(reader->model, text, strlen(text));
	if (text)
		push_enumerator(reader, view, text,
				(struct value){ VALUE_CONSTANT, is_type_tag ? ANNOTATES_TARGET : component });
	else
		reader_out_of_memory(reader);
}

static void reverse_from(struct reader *reader, size_t first)
{
	struct dwarves_enumerator *items = reader->enumerators.items, spare;

	/* By memcpy, since the padding is hashed too. */
	for (size_t end = reader->enumerators.count; first + 1 < end; first++, end--) {
		memcpy(&spare, &items[first], sizeof(spare));
		memcpy(&items[first], &items[end - 1], sizeof(spare));
		memcpy(&items[end - 1], &spare, sizeof(spare));
	}
}

static void read_gcc_chain(struct reader *reader, struct view *view, const struct die *annotated,
			   uint32_t component)
{
	size_t first = reader->enumerators.count;
	struct die die = *annotated;

	for (unsigned length = 0; die_has(&die, AT_GNU_annotation); length++) {
		struct die_ref next =
			reader_follow(reader, view, &die, die_value(&view->scanner, &die, AT_GNU_annotation));

		if (length == LONGEST_CHAIN) {
			reader_fail(reader, view, die.offset, "its annotations form a cycle");
			return;
		}
		if (!reader_die(reader, next, &die))
			return;
		view = next.view;
		if (die.abbrev->tag == TAG_GNU_ANNOTATION)
			push_annotation(reader, view, &die, component);
	}
	reverse_from(reader, first);
}

/* Whether @die becomes one of the fields of its parent's type. */
static bool is_component(const struct die *die)
{
	unsigned tag = die->abbrev->tag;

	return tag == DW_TAG_formal_parameter || tag == DW_TAG_inheritance ||
	       (tag == DW_TAG_member && !die_has(die, AT_declaration));
}

static void read_component(struct reader *reader, struct view *view, const struct die *die,
			   uint32_t component)
{
	struct children children;
	uint32_t index = 0;

	if (die_has(die, AT_GNU_annotation))
		read_gcc_chain(reader, view, die, component);
	for (children_start(&children, die); children_next(reader, view, &children);) {
		if (children.die.abbrev->tag == TAG_LLVM_ANNOTATION)
			push_annotation(reader, view, &children.die, component);
		else if (component == ANNOTATES_WHOLE && is_component(&children.die))
			read_component(reader, view, &children.die, index++);
	}
}

void annotations_read(struct reader *reader, struct view *view, const struct die *die)
{
	read_component(reader, view, die, ANNOTATES_WHOLE);
}

const struct dwarves_type *annotations_wrap(struct reader *reader, struct view *view, const struct die *die,
					    const struct dwarves_type *type)
{
	bool may_have_some = die->abbrev->has_children || die_has(die, AT_GNU_annotation);

	if (!type || !may_have_some || !(reader->opts->parts & LOAD_ANNOTATIONS))
		return type;

	struct draft draft = draft_start(reader, view, DWARVES_TYPEDEF);

	draft.key.target = type;
	type_key_derive_size(&draft.key, false);
	return draft_finish(reader, view, die, &draft);
}
