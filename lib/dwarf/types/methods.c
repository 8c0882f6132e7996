/*
 * Nothing here resolves a type: a method may well take a struct that holds its own class by value, and that
 * class is still being built. Types are followed from DIE to DIE instead.
 */
#include "dwarf/types/methods.h"

#include "base/hash.h"

/* The typedefs, qualifiers and pointers that are followed from one parameter. */
#define MOST_STEPS 32

/* Step from *@die to its type. False if it has none, or on failure. */
static ALWAYS_INLINE bool step_to_type(struct reader *reader, struct view **view, struct die *die)
{
	if (!die_has(die, AT_type))
		return false;

	struct die_ref type = reader_follow(reader, *view, die, die_value(&(*view)->scanner, die, AT_type));

	*view = type.view;
	return reader_die(reader, type, die);
}

static bool is_class_itself(struct reader *reader, const struct class_die *class, struct view *view,
			    const struct die *die)
{
	if (view == class->view && die->offset == class->die->offset)
		return true;
	/* In a type unit, methods may refer to a declaration of their class. */
	return (die_has(die, AT_declaration) || die_has(die, AT_signature)) && class->key->name &&
	       reader_instance_name(reader, view, die) == class->key->name;
}

/* How the first parameter after `this` takes the class itself. */
enum own_parameter {
	TAKES_OTHER,
	TAKES_VALUE,
	TAKES_REFERENCE,
	TAKES_RVALUE_REFERENCE,
};

static enum own_parameter parameter_kind(struct reader *reader, const struct class_die *class,
					 uint32_t parameter)
{
	enum own_parameter kind = TAKES_VALUE;
	struct view *view = class->view;
	struct die die;

	if (!reader_die(reader, (struct die_ref){ .view = view, .offset = parameter }, &die))
		return TAKES_OTHER;
	for (unsigned i = 0; i < MOST_STEPS && step_to_type(reader, &view, &die); i++) {
		unsigned tag = die.abbrev->tag;

		if (tag == DW_TAG_reference_type)
			kind = TAKES_REFERENCE;
		else if (tag == DW_TAG_rvalue_reference_type)
			kind = kind == TAKES_REFERENCE ? kind : TAKES_RVALUE_REFERENCE;
		else if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type)
			return is_class_itself(reader, class, view, &die) ? kind : TAKES_OTHER;
	}
	return TAKES_OTHER;
}

/* DWARF does not tell which parameters have defaults, so a method with several takes no copy. */
static enum own_parameter only_parameter(struct reader *reader, const struct class_die *class,
					 const struct die *method, struct method_facts *facts)
{
	struct children children;
	uint32_t first = 0;

	for (children_start(&children, method);
	     !facts->is_template && children_next(reader, class->view, &children);) {
		const struct die *child = &children.die;

		facts->is_template = tag_is_template_parameter(child->abbrev->tag);
		if (child->abbrev->tag != DW_TAG_formal_parameter ||
		    die_flag(&class->view->scanner, child, AT_artificial))
			continue;
		facts->has_own_parameters = true;
		if (first)
			return TAKES_OTHER;
		first = child->offset;
	}
	return first && !facts->is_template ? parameter_kind(reader, class, first) : TAKES_OTHER;
}

/* What follows the @length bytes of @stem in @name, which may be unterminated: "", "<...>", or else NULL. */
static ALWAYS_INLINE const char *after_stem(struct span name, const char *stem, size_t length)
{
	const char *rest = (const char *)name.data + length;

	return length < name.size && (!*rest || *rest == '<') && memcmp(name.data, stem, length) == 0 ? rest
												      : NULL;
}

static void read_kind(struct reader *reader, struct class_die *class, const struct die *method,
		      struct span name, struct method_facts *facts)
{
	const char *class_name = class->key->name ?: "";

	if (!name.size)
		return;
	if (name.data[0] == '~') {
		facts->kind = METHOD_DESTRUCTOR;
		return;
	}

	class->stem_length = class->stem_length ?: (size_t)(strchrnul(class_name, '<') - class_name);

	const char *assignment = after_stem(name, "operator=", strlen("operator="));
	/* g++ 12 calls the constructors of a class without a name `<constructor>` or `<lambda>`. */
	const char *constructor = after_stem(name, class_name, class->stem_length);

	if (!assignment && !constructor)
		return;
	facts->is_template = class->key->name && *(assignment ?: constructor) == '<';

	enum own_parameter parameter = only_parameter(reader, class, method, facts);

	if (parameter == TAKES_RVALUE_REFERENCE)
		facts->kind = assignment ? METHOD_MOVE_ASSIGNMENT : METHOD_MOVE_CONSTRUCTOR;
	else if (parameter != TAKES_OTHER)
		facts->kind = assignment ? METHOD_COPY_ASSIGNMENT : METHOD_COPY_CONSTRUCTOR;
	else if (constructor)
		facts->kind = METHOD_CONSTRUCTOR;
}

unsigned special_method_notes(struct reader *reader, struct class_die *class, const struct die *method,
			      struct span name)
{
	const struct scanner *scanner = &class->view->scanner;
	struct method_facts facts = { .is_artificial = die_flag(scanner, method, AT_artificial) };

	read_kind(reader, class, method, name, &facts);
	if (facts.kind == METHOD_OTHER && !facts.is_artificial)
		return 0;
	facts.is_defaulted = die_number(scanner, method, AT_defaulted, 0) == DW_DEFAULTED_in_class;
	facts.is_deleted = die_flag(scanner, method, AT_deleted);
	facts.is_explicit = die_flag(scanner, method, AT_explicit);
	return dialect_method_notes(&class->view->dialect, &facts);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
	return identity_of(&value, sizeof(value), hash).low;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
	return text ? identity_of(text, strlen(text), hash).low : hash;
}

/* Mix in the type of @die, up to the first class. Compilers differ in typedefs and in the names of base
 * types. */
static uint64_t mix_type(struct reader *reader, struct view *view, struct die die, uint64_t hash)
{
	for (unsigned i = 0; i < MOST_STEPS && step_to_type(reader, &view, &die); i++) {
		const struct scanner *scanner = &view->scanner;
		unsigned tag = die.abbrev->tag;

		if (tag == DW_TAG_base_type)
			return mix(hash, die_number(scanner, &die, AT_encoding, 0) << 8 |
						 die_number(scanner, &die, AT_byte_size, 0));
		if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
		    tag == DW_TAG_enumeration_type) {
			const char *name = die_string(scanner, &die, AT_name) ?: "";

			return identity_of(name, strcspn(name, "<"), hash).low;
		}
		if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type)
			hash = mix(hash, tag);
	}
	return hash;
}

/* A hash of a method or a static member. 0 for a template's instance, which only some units have. */
static uint64_t hash_item(struct reader *reader, struct view *view, const struct die *item, const char *name)
{
	const struct scanner *scanner = &view->scanner;
	uint64_t hash = mix_type(reader, view, *item, mix_text(0, name));
	struct children children;

	for (children_start(&children, item); children_next(reader, view, &children);) {
		const struct die *child = &children.die;

		if (tag_is_template_parameter(child->abbrev->tag))
			return 0;
		if (child->abbrev->tag == DW_TAG_formal_parameter && !die_flag(scanner, child, AT_artificial))
			hash = mix_type(reader, view, *child, hash);
	}
	return mix(hash, die_flag(scanner, item, AT_virtuality) | die_flag(scanner, item, AT_deleted) << 1);
}

static uint32_t unit_site(const struct reader *reader, const struct view *view)
{
	const struct unit *unit = &view->scanner.unit;

	uint64_t file = mix_text(mix_text(0, unit->container->file->path), reader_object_name(reader, view));

	return mix(mix(file, unit->section), unit->offset) | 1;
}

void class_site_read(const struct reader *reader, const struct view *view, const struct die *die,
		     struct type_key *key)
{
	const struct scope *scope = key->scope;
	bool is_per_unit = (name_flags(key->name) & NAME_PER_UNIT) ||
			   (scope && (scope->is_per_unit || scope->is_private));

	if (likely(!is_per_unit && !(scope && scope->is_local)))
		return;
	if (!is_per_unit && !die_flag(&view->scanner, die, AT_declaration))
		key->site.where = die_number(&view->scanner, die, AT_decl_line, 0);
	if (!key->site.where) {
		key->site.where = unit_site(reader, view);
		key->traits |= TRAIT_PER_UNIT;
	}
}

void class_site_read_methods(struct reader *reader, struct view *view, const struct die *die, unsigned notes,
			     struct type_key *key)
{
	struct children children;
	uint64_t hash = 0;

	for (children_start(&children, die); children_next(reader, view, &children);) {
		const struct die *child = &children.die;
		const char *name = die_string(&view->scanner, child, AT_name);

		if (!name || (child->abbrev->tag != DW_TAG_subprogram && !is_static_member(view, child)))
			continue;
		/* Implicit methods are listed where they are used, but for the one of a lambda. */
		if (!die_flag(&view->scanner, child, AT_artificial) || strcmp(name, "operator()") == 0)
			hash += hash_item(reader, view, child, name);
	}

	uint64_t line = die_number(&view->scanner, die, AT_decl_line, 0);

	if (key->name)
		key->site.methods = mix(mix(hash, line), notes & NOTE_NOT_POD);
	else if (hash)
		key->site = (struct class_site){ .where = line, .methods = hash };
}
