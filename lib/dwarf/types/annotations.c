#include "dwarf/types/annotations.h"

#include "dwarf/types/types.h"

enum {
	TAG_LLVM_ANNOTATION = 0x6000,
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

static void read_component(struct reader *reader, struct view *view, const struct die *die,
			   uint32_t component)
{
	struct children children;
	uint32_t index = 0;

	for (children_start(&children, die); children_next(reader, view, &children);) {
		unsigned tag = children.die.abbrev->tag;

		if (tag == TAG_LLVM_ANNOTATION)
			push_annotation(reader, view, &children.die, component);
		else if (component == ANNOTATES_WHOLE &&
			 (tag == DW_TAG_member || tag == DW_TAG_formal_parameter))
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
	if (!type || !die->abbrev->has_children || !(reader->opts->parts & LOAD_ANNOTATIONS))
		return type;

	struct draft draft = draft_start(reader, view, DWARVES_TYPEDEF);

	draft.key.target = type;
	type_key_derive_size(&draft.key, false);
	return draft_finish(reader, view, die, &draft);
}
