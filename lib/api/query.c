/* The entries of dwarves_query.h. */
#include "base/deep_stack.h"
#include "base/text_file.h"
#include "query/at_offset.h"
#include "query/by_path.h"
#include "query/by_type.h"
#include "query/methods.h"
#include "query/object_counts.h"
#include "query/size_classes.h"
#include "reorganize/holder_sizes.h"

static struct dwarves_error *follow_path(const struct dwarves_type *type, const char *path,
					 struct dwarves_path **out)
{
	struct member_position position;
	struct dwarves_error *error = member_by_path(type, path, &position);
	struct path_list list = { 0 };

	if (error)
		return error;
	out_text(&list.text, path);
	path_list_add(&list, &position);
	return path_list_finish(&list, NULL, out);
}

DEEP_STACK_WRAPPER(follow_path, const struct dwarves_type *, const char *, struct dwarves_path **)

struct dwarves_error *dwarves_type_member_by_path(const struct dwarves_type *type, const char *path,
						  struct dwarves_path **out)
{
	return (type_is_deep(type) ? follow_path_on_deep_stack : follow_path)(type, path, out);
}

DEEP_STACK_WRAPPER(members_at, const struct dwarves_type *, uint64_t, struct dwarves_path **)

struct dwarves_error *dwarves_type_members_at(const struct dwarves_type *type, uint64_t offset,
					      struct dwarves_path **out)
{
	return (type_is_deep(type) ? members_at_on_deep_stack : members_at)(type, offset, out);
}

void dwarves_path_free(struct dwarves_path *path)
{
	path_free(path);
}

struct dwarves_error *dwarves_member_search_new(const struct dwarves_type *const *types, size_t count,
						unsigned flags, struct dwarves_member_search **out)
{
	return member_search_new(types, count, flags, out);
}

void dwarves_member_search_free(struct dwarves_member_search *search)
{
	member_search_free(search);
}

DEEP_STACK_WRAPPER(member_search_count, struct dwarves_member_search *, const struct dwarves_type *,
		   uint64_t *)

struct dwarves_error *dwarves_member_search_count(struct dwarves_member_search *search,
						  const struct dwarves_type *holder, uint64_t *count)
{
	return (type_is_deep(holder) ? member_search_count_on_deep_stack
				     : member_search_count)(search, holder, count);
}

DEEP_STACK_WRAPPER(member_search_paths, struct dwarves_member_search *, const struct dwarves_type *, size_t,
		   struct dwarves_path **)

struct dwarves_error *dwarves_member_search_paths(struct dwarves_member_search *search,
						  const struct dwarves_type *holder, size_t most,
						  struct dwarves_path **out)
{
	return (type_is_deep(holder) ? member_search_paths_on_deep_stack
				     : member_search_paths)(search, holder, most, out);
}

int dwarves_type_method_parameter(const struct dwarves_type *type, const struct dwarves_type *prototype)
{
	return method_parameter(type, prototype);
}

struct dwarves_error *dwarves_model_count_methods(const struct dwarves_model *model,
						  const struct dwarves_type *const *types, size_t count,
						  uint64_t *counts)
{
	return methods_count(model, types, count, counts);
}

struct dwarves_error *dwarves_holder_index_new(const struct dwarves_model *model,
					       struct dwarves_holder_index **out)
{
	return holder_index_new(model, out);
}

void dwarves_holder_index_free(struct dwarves_holder_index *index)
{
	holder_index_free(index);
}

static struct dwarves_error *resize_holders(struct dwarves_holder_index *index, struct dwarves_plan *plan)
{
	return holders_resize(index, (struct plan *)plan) ? NULL : error_no_memory();
}

DEEP_STACK_WRAPPER(resize_holders, struct dwarves_holder_index *, struct dwarves_plan *)

struct dwarves_error *dwarves_holders_of(struct dwarves_holder_index *index, const struct dwarves_type *type,
					 struct dwarves_plan *plan, const struct dwarves_holder **out)
{
	struct dwarves_error *error = holders_find(index, type) ? NULL : error_no_memory();
	bool is_deep = false;

	for (size_t i = 0; i < index->holders.count; i++)
		is_deep |= type_is_deep(index->holders.items[i].type);
	if (!error && plan)
		error = (is_deep ? resize_holders_on_deep_stack : resize_holders)(index, plan);
	if (!error)
		*out = index->holders.count ? index->holders.items : NULL;
	return error;
}

static struct dwarves_error *size_of_holder(struct dwarves_plan *plan, const struct dwarves_type *holder,
					    uint64_t *size)
{
	return plan_holder_size((struct plan *)plan, holder, size) ? NULL : error_no_memory();
}

DEEP_STACK_WRAPPER(size_of_holder, struct dwarves_plan *, const struct dwarves_type *, uint64_t *)

struct dwarves_error *dwarves_plan_holder_size(struct dwarves_plan *plan, const struct dwarves_type *holder,
					       uint64_t *size)
{
	return (type_is_deep(holder) ? size_of_holder_on_deep_stack : size_of_holder)(plan, holder, size);
}

bool dwarves_size_class(enum dwarves_allocator allocator, const struct dwarves_type *type, uint64_t size,
			struct dwarves_size_class *out)
{
	return size_class_of(allocator, type, size, out);
}

struct dwarves_error *dwarves_object_counts_read(const struct dwarves_model *model, const char *path,
						 struct dwarves_object_counts **out)
{
	char *text = NULL;
	struct dwarves_error *error =
		text_file_read(path, &text) ?: error_in_file(object_counts_parse(model, text, out), path);

	free(text);
	return error;
}

void dwarves_object_counts_free(struct dwarves_object_counts *counts)
{
	object_counts_free(counts);
}

const struct dwarves_counted *dwarves_object_counts_line(const struct dwarves_object_counts *counts,
							 size_t index)
{
	return index < counts->lines.count ? &counts->lines.items[index] : NULL;
}

uint64_t dwarves_object_count(const struct dwarves_object_counts *counts, const struct dwarves_type *type)
{
	return object_count_of(counts, type);
}
