#include "dwarf/types/odd_types.h"

#include "arch/arch.h"

static const char *integer_part_name(uint64_t size)
{
	if (size <= 2)
		return size <= 1 ? " char" : " short";
	return size <= 4 ? " int" : " long long";
}

static const char *real_part_name(uint64_t size)
{
	if (size <= 4)
		return size <= 2 ? " _Float16" : " float";
	return size <= 8 ? " double" : " long double";
}

/* gcc says "complex double" and clang only "complex"; neither is C without a header. */
static const char *complex_name(struct reader *reader, const struct type_key *key)
{
	const char *part = key->name + strlen("complex");
	char name[64];

	if (strncmp(key->name, "complex", strlen("complex")) != 0 || strlen(part) > 40)
		return key->name;
	if (!*part && key->encoding != DW_ATE_complex_float)
		part = integer_part_name(key->size / 2);
	else if (!*part)
		part = real_part_name(key->size / 2);
	return model_string(reader->model, name, snprintf(name, sizeof(name), "_Complex%s", part))
		       ?: reader_out_of_memory(reader);
}

struct dwarves_type *build_base(struct reader *reader, struct view *view, const struct die *die)
{
	struct draft draft = draft_start(reader, view, DWARVES_BASE);

	draft.key.name = reader_name(reader, view, die);
	draft.key.encoding = die_number(&view->scanner, die, AT_encoding, 0);
	draft.key.alignment = read_alignment(reader, view, die);
	read_size(view, die, &draft.key);
	if (die_number(&view->scanner, die, AT_endianity, DW_END_default) ==
	    (view->machine->big_endian ? DW_END_little : DW_END_big))
		draft.key.traits |= TRAIT_REVERSED;
	/* Before version 21, clang aligns short, and nothing else, on AVR: see test_random_advice.py. */
	if (view->machine->arch->alignment.old_clang_aligns_short && view->dialect.clang_version &&
	    view->dialect.clang_version < 21 && draft.key.name && strstr(draft.key.name, "short"))
		draft.key.alignment = 2;
	if (draft.key.name && !view->dialect.traits &&
	    (draft.key.encoding == DW_ATE_complex_float || draft.key.encoding == DW_ATE_lo_user))
		draft.key.name = complex_name(reader, &draft.key);
	return draft_finish(reader, view, die, &draft);
}

/* As C++ has it, gcc 16 in C23, and clang 22 in C23: see test_odd_types.py. */
static bool is_null_pointer_type(const char *name)
{
	return strcmp(name, "decltype(nullptr)") == 0 || strcmp(name, "typeof (nullptr)") == 0 ||
	       strcmp(name, "nullptr_t") == 0;
}

struct dwarves_type *build_other(struct reader *reader, struct view *view, const struct die *die)
{
	struct draft draft = draft_start(reader, view, DWARVES_OTHER);
	struct type_key *key = &draft.key;

	key->name = reader_name(reader, view, die);
	read_size(view, die, key);
	if (die->abbrev->tag == DW_TAG_unspecified_type && !key->name && !reader->error)
		return void_type(reader, view, die);
	if (die->abbrev->tag == DW_TAG_unspecified_type && key->name && is_null_pointer_type(key->name)) {
		*key = (struct type_key){ .machine = key->machine,
					  .name = key->name,
					  .kind = DWARVES_BASE,
					  .encoding = DW_ATE_address,
					  .size = key->machine->pointer_size };
	} else if (die->abbrev->tag == DW_TAG_subrange_type &&
		   (key->target = resolve_type_of(reader, view, die, BY_VALUE))) {
		key->name = key->name ?: key->target->key.name;
		if (key->traits & TRAIT_SIZE_UNKNOWN)
			type_key_derive_size(key, false);
	} else if (die->abbrev->tag == DW_TAG_string_type && !key->name) {
		key->name = model_string(reader->model, "string", strlen("string"));
	}
	return draft_finish(reader, view, die, &draft);
}

struct dwarves_type *build_foreign_name(struct reader *reader, struct view *view, const struct die *die)
{
	struct draft draft = draft_start(reader, view, DWARVES_OTHER);

	draft.key.name = reader_name(reader, view, die);
	draft.key.traits = TRAIT_SIZE_UNKNOWN;
	return draft_finish(reader, view, die, &draft);
}

struct dwarves_type *build_function_value(struct reader *reader, struct view *view, const struct die *die)
{
	struct draft draft = draft_start(reader, view, DWARVES_POINTER);

	draft.key.name = reader_name(reader, view, die);
	draft.key.target = resolve_prototype(reader, view, die);
	read_size(view, die, &draft.key);
	return draft_finish(reader, view, die, &draft);
}

struct dwarves_type *build_lost_type(struct reader *reader, struct view *view, const struct die *die)
{
	const char *text = die_string(&view->scanner, die, AT_name);
	struct draft draft = draft_start(reader, view, DWARVES_OTHER);

	draft.key.traits = TRAIT_SIZE_UNKNOWN;
	if (text && *text && !(draft.key.name = model_string(reader->model, text, strlen(text))))
		return NULL;
	return reader_lose_type(reader, draft.key.name) ? draft_finish(reader, view, die, &draft) : NULL;
}

/* Qualifiers of vendors. What they say changes no layout, and is not kept. */
static bool is_vendor_qualifier(unsigned tag)
{
	enum {
		TAG_TI_IOPORT_TYPE = 0x4083,
		TAG_TI_RESTRICT_TYPE = 0x4084,
		TAG_TI_ONCHIP_TYPE = 0x4085,
		TAG_TI_FAR_TYPE = 0x4080,
		TAG_TI_NEAR_TYPE = 0x4081,
		TAG_LLVM_PTRAUTH_TYPE = 0x4300,
	};

	return tag == TAG_LLVM_PTRAUTH_TYPE || tag == TAG_TI_FAR_TYPE || tag == TAG_TI_NEAR_TYPE ||
	       (tag >= TAG_TI_IOPORT_TYPE && tag <= TAG_TI_ONCHIP_TYPE);
}

/* Of the tags that have no node: two types of other languages, and all that are newer than DWARF 5 or a
 * vendor's. */
static bool may_be_type(unsigned tag)
{
	return tag == DW_TAG_dynamic_type || tag == DW_TAG_coarray_type || tag > DW_TAG_immutable_type;
}

static struct dwarves_type *build_odd_tag(struct reader *reader, struct view *view, const struct die *die,
					  enum reach reach)
{
	char cause[64];

	/* Other languages have types in odd places, and tags of their own. */
	if (view->dialect.traits)
		return build_other(reader, view, die);
	if (is_vendor_qualifier(die->abbrev->tag))
		return resolve_type_of(reader, view, die, reach);
	snprintf(cause, sizeof(cause), "its tag, %#x, is unknown", die->abbrev->tag);
	reader_fail(reader, view, die->offset, cause);
	return build_lost_type(reader, view, die);
}

struct dwarves_type *resolve_odd_tag(struct reader *reader, struct view *view, const struct die *from,
				     struct die_ref target, enum reach reach)
{
	struct die die;

	if (reader->error)
		return NULL;
	if (!die_read(&target.view->scanner, target.offset, &die) || !die.abbrev ||
	    (!view->dialect.traits && !may_be_type(die.abbrev->tag)))
		return reader_fail(reader, view, from->offset, "refers to something that is not a type");
	if (!reader_descend(reader, view, from->offset))
		return NULL;

	struct dwarves_type *type = build_odd_tag(reader, target.view, &die, reach);

	reader_ascend(reader);
	return type;
}
