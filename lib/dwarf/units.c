#include "dwarf/units.h"

#include <inttypes.h>

#include "dwarf/code/entities.h"
#include "dwarf/code/lookup.h"
#include "dwarf/mentioned_nodes.h"
#include "dwarf/types/members.h"
#include "dwarf/types/source_files.h"

static struct dwarves_error *take_error(struct reader *reader, const struct unit *unit)
{
	struct dwarves_error *error = reader->error;

	reader->error = NULL;
	/* A reference that led nowhere may be sound, if the directory of units could not be made. */
	if (error && container_lacked_memory(unit->container)) {
		error_free(error);
		return error_no_memory();
	}
	return error_prefix(error, "unit at %#" PRIx64, unit->offset);
}

/* Whether the DIE declares a type in its own right, unlike a pointer or an array. */
static bool is_listed(unsigned tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_typedef || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_base_type || tag == DW_TAG_class_type ||
	       tag == DW_TAG_interface_type || tag == DW_TAG_template_alias;
}

static bool record_first_sight(struct reader *reader, struct view *view, const struct node *node,
			       struct dwarves_type *type)
{
	struct dwarves_position position = { .unit = reader->unit_name,
					     .entry_offset = view->scanner.unit.offset + node->offset };
	struct die die;

	if (reader->opts->parts & DWARVES_LOAD_POSITIONS) {
		if (!reader_die(reader, (struct die_ref){ view, node->offset }, &die))
			return false;
		const char *directory =
			(view->skeleton ? view->skeleton : view)->directory ?: reader->home->directory;

		position.directory =
			directory ? model_string(reader->model, directory, strlen(directory)) : NULL;
		position.line = die_number(&view->scanner, &die, AT_decl_line, 0);
		if (die_has(&die, AT_decl_file))
			position.file = source_file_path(reader, view,
							 die_number(&view->scanner, &die, AT_decl_file, 0));
	}
	return !reader->error &&
	       (model_list(reader->model, type, reader->rank, &position) || reader_out_of_memory(reader));
}

static bool note_definition(struct reader *reader, struct dwarves_type *type)
{
	return likely(!(reader->opts->parts & DWARVES_LOAD_UNITS)) || vector_push(&reader->defined, type) ||
	       reader_out_of_memory(reader);
}

static bool list_type(struct reader *reader, struct view *view, struct node *node)
{
	struct dwarves_type *type = resolve_node(reader, view, node, BY_VALUE);

	if (unlikely(!type))
		return false;
	if (unlikely(node->flags & NODE_STANDS_IN))
		return !(node->flags & NODE_DEFINES_NAME) || note_definition(reader, type);

	bool is_new = type_is_new_at(type, reader->rank.unit);

	/* A typedef without a name is just its target. */
	if (unlikely(is_new) && node->tag == DW_TAG_typedef && type->key.kind != DWARVES_TYPEDEF)
		return true;
	reader->rank.sequence++;
	if (unlikely(is_new) && !record_first_sight(reader, view, node, type))
		return false;
	if (type_defines_name(type) && !note_definition(reader, type))
		return false;
	return likely(!(node->flags & (NODE_HAS_METHODS | NODE_HAS_STATICS))) ||
	       members_read_items(reader, view, node, type);
}

static bool list_types(struct reader *reader, struct view *view, enum unit_depth depth);

static bool import_unit(struct reader *reader, struct view *view, const struct node *node,
			enum unit_depth depth)
{
	struct die die;

	if (!reader_die(reader, (struct die_ref){ view, node->offset }, &die))
		return false;

	struct view *other =
		reader_follow(reader, view, &die, die_value(&view->scanner, &die, AT_import)).view;

	if (!other)
		return false;

	/*
	 * This thread meets a file's units in order, so a second import can bring nothing earlier than the
	 * first; only the records of who defines what need it. LTO imports whole compile units, which have
	 * their own turn.
	 */
	bool is_repeat =
		other->imported_by && (other->imported_by == reader->rank.unit ||
				       !((reader->opts->parts & DWARVES_LOAD_UNITS) || reader->entities));

	if (is_repeat || !other->borrows_dialect || other == reader->home)
		return true;
	if (!reader_descend(reader, view, node->offset))
		return false;
	other->imported_by = reader->rank.unit;

	bool listed = list_types(reader, other, depth);

	reader_ascend(reader);
	other->imported_by = listed ? other->imported_by : 0;
	return listed;
}

/* List the types that something else has needed. */
static bool list_resolved_types(struct reader *reader, struct view *view)
{
	for (size_t i = 0; i < view->node_count; i++) {
		struct node *node = &view->nodes[i];

		if (node->types[BY_VALUE] && is_listed(node->tag) && !list_type(reader, view, node))
			return false;
	}
	return true;
}

static bool list_types(struct reader *reader, struct view *view, enum unit_depth depth)
{
	bool lists_all = depth != READ_ENTITIES;

	for (size_t i = 0; i < view->node_count; i++) {
		struct node *node = &view->nodes[i];

		if (is_listed(node->tag) && lists_all && !list_type(reader, view, node))
			return false;
		if (unlikely(node->tag == DW_TAG_imported_unit) && !import_unit(reader, view, node, depth))
			return false;
	}
	if (reader->entities && !entities_read(reader, view))
		return false;
	return lists_all || list_resolved_types(reader, view);
}

static bool read_home(struct reader *reader, const struct unit_context *context, struct view *view)
{
	if (context->depth == READ_MENTIONED_TYPES && mentioned_nodes_resolve(reader, view, context->chosen))
		return list_resolved_types(reader, view);
	return !reader->error && nodes_make(reader, view) && list_types(reader, view, context->depth);
}

static bool add_unit(struct reader *reader, const struct view *view)
{
	const char *directory = view->directory ?: view->skeleton ? view->skeleton->directory : NULL;
	const char *producer = die_string(&view->scanner, &view->root, AT_producer);
	struct dwarves_unit unit = { .name = reader->unit_name };

	if (directory && !(unit.directory = model_string(reader->model, directory, strlen(directory))))
		return false;
	if (producer && !(unit.producer = model_string(reader->model, producer, strlen(producer))))
		return false;
	return model_add_unit(reader->model, unit, reader->rank.unit, &reader->defined);
}

/* Load the home view. False if it was passed over. */
static bool load_home(struct reader *reader, const struct unit_context *context, struct view *view)
{
	const struct dwarves_load_opts *opts = reader->opts;
	const char *name = die_string(&view->scanner, &view->root, AT_name) ?: context->object_name;

	if (opts->keep_unit && !opts->keep_unit(opts->context, name, view->dialect.language))
		return false;
	reader->unit_name = model_string(reader->model, name, strlen(name));
	reader->defined.count = 0;
	if (!reader->unit_name || (read_home(reader, context, view) && (opts->parts & DWARVES_LOAD_UNITS) &&
				   !add_unit(reader, view)))
		reader_out_of_memory(reader);
	return true;
}

static uint64_t split_id(const struct view *view)
{
	return view->scanner.unit.id ?: die_number(&view->scanner, &view->root, AT_GNU_dwo_id, 0);
}

/* What a look at the start of a container shows. */
struct first_unit {
	const struct view *view; /* of the first compile unit, as the home view; NULL if there is none */
	bool follows_type_units;
};

/* Fails only for want of memory: damage is left for the load to report. */
static struct dwarves_error *find_first_unit(struct reader *reader, struct container *container,
					     struct first_unit *first)
{
	*first = (struct first_unit){ 0 };
	for (struct unit_walk walk = { 0 }; !first->view;) {
		struct unit unit;
		struct dwarves_error *error = container_next_unit(container, &walk, &unit);

		if (!error && !unit.container)
			break;
		if (!error && unit_is_type_unit(&unit)) {
			first->follows_type_units = true;
		} else if (!error && unit.type != DW_UT_partial) {
			const struct view *view = reader_open_home(reader, &unit);

			error = take_error(reader, &unit);
			first->view = view && !view->borrows_dialect ? view : NULL;
		}
		if (error && error->code == DWARVES_ERROR_NO_MEMORY)
			return error;
		error_free(error);
	}
	return NULL;
}

struct dwarves_error *unit_context_survey(struct reader *reader, struct container *container,
					  struct unit_context *context)
{
	struct first_unit first;
	struct dwarves_error *error = find_first_unit(reader, container, &first);

	context->has_only_partial_units = !first.view && !first.follows_type_units;
	context->producer =
		first.view ? die_string(&first.view->scanner, &first.view->root, AT_producer) : NULL;
	return error;
}

static struct dwarves_error *load_split_unit(struct reader *reader, const struct unit_context *context,
					     const struct view *skeleton, const struct unit *unit,
					     bool *loaded)
{
	struct view *view = reader_open_home(reader, unit);

	if (view) {
		view->skeleton = unit_is_type_unit(unit) ? NULL : skeleton;
		*loaded |= load_home(reader, context, view) && !unit_is_type_unit(unit);
	}
	return error_in_file(take_error(reader, unit), unit->container->file->path);
}

struct dwo_search {
	struct reader *reader;
	uint64_t id;
};

static struct dwarves_error *check_split_id(const struct debug_file *file, void *context)
{
	struct dwo_search *search = context;
	struct container container = { .file = (struct debug_file *)file };
	struct first_unit first;
	struct dwarves_error *error = find_first_unit(search->reader, &container, &first);

	if (!error && !(first.view && split_id(first.view) == search->id))
		error = debug_file_refuse_stale();
	reader_forget_files(search->reader);
	return error;
}

static struct dwarves_error *load_dwo(struct reader *reader, const struct unit_context *context,
				      const struct view *skeleton, const char *name, uint64_t id,
				      bool *loaded)
{
	struct unit_context dwo_context = *context;
	struct dwo_search search = { reader, id };
	struct container *container = NULL;
	struct debug_file *file = NULL;
	struct dwarves_error *error =
		debug_file_open_split(skeleton->scanner.unit.container->file, name, skeleton->directory,
				      &context->open_opts, check_split_id, &search, &file);

	if (error || (error = container_new(file, &container)))
		return error;
	error = unit_context_survey(reader, container, &dwo_context);
	reader->fallback_producer = dwo_context.producer;
	for (struct unit_walk walk = { 0 }; !error;) {
		struct unit unit;

		error = error_in_file(container_next_unit(container, &walk, &unit), file->path);
		if (error || !unit.container)
			break;
		error = load_split_unit(reader, context, skeleton, &unit, loaded);
	}
	reader_forget_files(reader);
	container_free(container);
	return error;
}

static struct dwarves_error *load_other_half(struct reader *reader, const struct unit_context *context,
					     const char *dwo_name, bool *loaded)
{
	struct view skeleton = *reader->home;
	uint64_t id = split_id(&skeleton);
	const struct unit *packaged = context->package ? container_split_unit(context->package, id) : NULL;

	if (container_lacked_memory(context->package))
		return error_no_memory();
	if (reader->entities)
		lists_open(&reader->entities->skeleton, &skeleton, NULL);
	/* The next home view takes the place of the skeleton's abbreviations. */
	skeleton.root.abbrev = NULL;
	skeleton.scanner.abbrevs = (struct abbrev_table){ 0 };
	if (packaged)
		return load_split_unit(reader, context, &skeleton, packaged, loaded);
	return load_dwo(reader, context, &skeleton, dwo_name, id, loaded);
}

/* It is read with each unit that imports it. */
static struct dwarves_error *pass_over_partial_unit(const struct unit_context *context)
{
	if (context->met_partial_unit)
		__atomic_store_n(context->met_partial_unit, true, __ATOMIC_RELAXED);
	return NULL;
}

struct dwarves_error *unit_load(struct reader *reader, const struct unit_context *context,
				const struct unit *unit, uint64_t rank, bool *is_compile_unit)
{
	*is_compile_unit = false;
	reader->rank = (struct rank){ rank };
	reader->object_name = context->object_name;
	reader->fallback_producer = context->producer;
	if (reader->entities) {
		reader->entities->symbol_index = context->symbol_index;
		reader->entities->callee_stem = context->callee_stem;
		reader->entities->filter = context->filter;
		reader->entities->lookup = context->lookup;
	}
	if (context->lookup && context->lookup->is_answered)
		return NULL;
	if (unit->type == DW_UT_partial && !context->has_only_partial_units)
		return pass_over_partial_unit(context);

	struct view *view = reader_open_home(reader, unit);

	if (!view)
		return take_error(reader, unit);
	if (view->borrows_dialect && !context->has_only_partial_units)
		return pass_over_partial_unit(context);

	const char *dwo_name = die_string(&view->scanner, &view->root, AT_dwo_name)
				       ?: die_string(&view->scanner, &view->root, AT_GNU_dwo_name);

	if (dwo_name && !unit->container->file->is_split && !unit_is_type_unit(unit))
		return load_other_half(reader, context, dwo_name, is_compile_unit);
	*is_compile_unit = load_home(reader, context, view) && !unit_is_type_unit(unit);
	return take_error(reader, unit);
}
