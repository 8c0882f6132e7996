/* From an object to its members, its elements and what it points to. */
#include <inttypes.h>

#include "base/cxx_name.h"
#include "dwarves_query.h"
#include "dwarves_types.h"
#include "probe/object.h"

enum {
	/* In one search. Damaged DWARF can make them endless. */
	MOST_BASES = 1024
};

static enum dwarves_kind kind_of(const struct object *object)
{
	return object->type ? dwarves_type_kind(dwarves_type_strip(object->type)) : DWARVES_OTHER;
}

static const struct dwarves_type *target_of(const struct object *object)
{
	return dwarves_type_target(dwarves_type_strip(object->type));
}

static const char *misfit(struct probe_target *target, const struct object *object, const char *wanted)
{
	if (!object->type)
		return target_format(target, "has no type, and so is no %s", wanted);
	return target_format(target, "goes through '%s', which is no %s",
			     target_type_name(target, object->type), wanted);
}

/* What lies @offset bytes behind the address that @object holds. */
static const char *follow(struct probe_target *target, struct object *object, const struct dwarves_type *type,
			  uint64_t offset, bool is_user)
{
	const struct term *address;
	const char *refusal = object_read(target, object, 0, 64, false, &address);

	if (refusal)
		return refusal;
	*object = object_in_memory(type, term_with(&target->arena, FETCH_ADD, address, offset), is_user);
	return target_has_memory(target, object->parts[0].term) ? NULL : evaluation_failed;
}

const char *object_follow_reference(struct evaluation *evaluation, struct object *object)
{
	enum dwarves_kind kind = kind_of(object);

	return kind == DWARVES_REFERENCE || kind == DWARVES_RVALUE_REFERENCE
		       ? follow(evaluation->target, object, target_of(object), 0, false)
		       : NULL;
}

static bool has_virtual_base(const struct dwarves_type *type, const struct dwarves_member *sought,
			     unsigned depth)
{
	const struct dwarves_member *member;

	if (depth == 32)
		return true;
	for (size_t i = 0; (member = dwarves_type_member(dwarves_type_strip(type), i)); i++)
		if (member == sought)
			return false;
	for (size_t i = 0; (member = dwarves_type_member(dwarves_type_strip(type), i)); i++)
		if ((member->flags & DWARVES_MEMBER_BASE) &&
		    ((member->flags & DWARVES_MEMBER_VIRTUAL) ||
		     has_virtual_base(member->type, sought, depth + 1)))
			return true;
	return false;
}

/* The path of `Base::member` in @holder is "Base.member". Namespaces do not count, nor @holder's own name. */
static const char *path_of_member(struct probe_target *target, const struct dwarves_type *holder,
				  const char *name)
{
	struct words member = words_of(name), class = { 0 };

	for (struct words inner; (inner = cxx_name_inner_parts(member)).start; member = inner)
		class = (struct words){ .start = member.start, .end = inner.start - strlen("::") };
	if (!class.start)
		return name;

	const char *owner = target_format(target, "%.*s", (int)words_length(class), class.start);

	return strcmp(owner, dwarves_type_name(holder) ?: "") == 0
		       ? member.start
		       : target_format(target, "%s.%s", owner, member.start);
}

static bool declares_member(const struct dwarves_type *class, const char *name)
{
	const struct dwarves_member *member;

	for (size_t i = 0; (member = dwarves_type_member(class, i)); i++)
		if (!(member->flags & DWARVES_MEMBER_BASE) && strcmp(member->name ?: "", name) == 0)
			return true;
	return false;
}

static bool has_base(const struct dwarves_type *class)
{
	const struct dwarves_member *member;

	for (size_t i = 0; (member = dwarves_type_member(class, i)); i++)
		if (member->flags & DWARVES_MEMBER_BASE)
			return true;
	return false;
}

/* How many of @class and its bases have a member @name. The count stops at 2, or after *@budget classes. */
static unsigned count_declarers(const struct dwarves_type *class, const char *name, unsigned *budget)
{
	const struct dwarves_member *member;
	unsigned count = declares_member(class, name);

	for (size_t i = 0; count < 2 && (member = dwarves_type_member(class, i)); i++)
		if ((member->flags & DWARVES_MEMBER_BASE) && *budget && --*budget)
			count += count_declarers(dwarves_type_strip(member->type), name, budget);
	return count;
}

/* @meant is the member that the rules of C++ give for @name, or NULL. */
static struct dwarves_error *find_member(struct probe_target *target, const struct dwarves_type *holder,
					 const char *name, const struct dwarves_declaration *meant,
					 struct dwarves_path **path)
{
	struct dwarves_error *error =
		dwarves_type_member_by_path(holder, path_of_member(target, holder, name), path);
	unsigned budget = MOST_BASES;

	if (error || !meant || count_declarers(holder, name, &budget) < 2)
		return error;
	dwarves_path_free(*path);
	*path = NULL;
	return dwarves_type_member_by_path(holder, path_of_member(target, holder, meant->qualified_name),
					   path);
}

const char *object_member(struct evaluation *evaluation, struct object *object, const char *name,
			  bool is_user, bool *is_found)
{
	struct probe_target *target = evaluation->target;
	bool is_pointer = kind_of(object) == DWARVES_POINTER;
	const struct dwarves_type *declared = is_pointer ? target_of(object) : object->type,
				  *holder = define_type(evaluation, declared);
	struct dwarves_path *path = NULL;

	*is_found = false;
	if (declared && !holder)
		return target_format(target, "goes through '%s', which the debug information does not define",
				     target_type_name(target, declared));
	if (!holder || !dwarves_type_summary(holder))
		return misfit(target, object, "struct, class or union, nor a pointer to one");

	bool is_inherited = !strstr(name, "::") && has_base(holder) && !declares_member(holder, name);
	unsigned budget = MOST_BASES;
	/* A `using`, a static member or an enumerator may hide what the layout has of that name. */
	const struct dwarves_declaration *meant =
		is_inherited ? declaration_in_class(evaluation, holder, name) : NULL;

	if (meant && meant->kind != DWARVES_DECLARES_MEMBER) {
		*is_found = true;
		return evaluate_declared(evaluation, meant, name, object);
	}

	/* clang 14 does not record a `using` in a class (test_names_mean_what_they_do_in_the_source). */
	if (is_inherited && evaluation->stop->body && evaluation->stop->body->is_from_clang &&
	    count_declarers(holder, name, &budget) > 1) {
		*is_found = true;
		return target_format(target,
				     "is in several bases of '%s', and the debug information does not tell "
				     "which is meant: write BASE::%s",
				     target_type_name(target, declared), name);
	}

	struct dwarves_error *error = find_member(target, holder, name, meant, &path);

	*is_found = !error || error->code != DWARVES_ERROR_NOT_FOUND;
	if (error && error->code == DWARVES_ERROR_NO_MEMORY) {
		target_check(target, error);
		return evaluation_failed;
	}

	const char *refusal = error ? target_format(target, "goes through '%s', which %s",
						    target_type_name(target, declared), error->message)
				    : NULL;

	/* Where a virtual base lies depends on the class of the whole object, which only its vtable tells. */
	if (!refusal && path->outermost && (path->outermost->flags & DWARVES_MEMBER_BASE) &&
	    ((path->outermost->flags & DWARVES_MEMBER_VIRTUAL) ||
	     has_virtual_base(path->outermost->type, path->innermost, 0)))
		refusal = "may lie in a virtual base class, whose place is known only at run time";
	if (!refusal && is_pointer)
		refusal = follow(target, object, holder, 0, is_user);
	if (!refusal) {
		object->type = path->type;
		object->bit_offset += path->bit_offset;
		object->field_width = path->innermost && (path->innermost->flags & DWARVES_MEMBER_BITFIELD)
					      ? min_u64(path->bit_size, 128)
					      : 0;
	}
	error_free(error);
	dwarves_path_free(path);
	return refusal;
}

/* An array of one element or none at the end of a struct is often longer than it says. */
static bool is_out_of_bounds(const struct dwarves_type *array, int64_t index)
{
	uint64_t length = dwarves_type_array_length(array);

	return index < 0 || index > UINT32_MAX || (length > 1 && (uint64_t)index >= length);
}

static const char *take_element(struct evaluation *evaluation, struct object *object, int64_t index,
				bool is_user)
{
	struct probe_target *target = evaluation->target;
	enum dwarves_kind kind = kind_of(object);

	if (kind != DWARVES_POINTER && kind != DWARVES_ARRAY)
		return misfit(target, object, "pointer or array");

	const struct dwarves_type *element = target_of(object),
				  *defined = index ? define_type(evaluation, element) : element;
	uint64_t size = defined ? dwarves_type_size(defined) : 0;

	if ((index && (!size || size > UINT32_MAX / 8)) ||
	    dwarves_type_kind(dwarves_type_strip(element)) == DWARVES_VOID)
		return target_format(target, "goes through '%s', whose size is not known",
				     target_type_name(target, element));
	if (kind == DWARVES_POINTER)
		return follow(target, object, element, index * size, is_user);
	if (is_out_of_bounds(dwarves_type_strip(object->type), index))
		return target_format(target, "has the index %" PRId64 ", which is outside '%s'", index,
				     target_type_name(target, object->type));
	object->type = element;
	object->bit_offset += 8 * size * index;
	return NULL;
}

static const char *take_address(struct probe_target *target, struct object *object)
{
	const struct term *address;
	bool is_user;
	const char *refusal = object_address(target, object, &address, &is_user);

	if (!refusal)
		*object = object_in_word(NULL, address);
	return refusal;
}

const char *object_access(struct evaluation *evaluation, struct object *object,
			  const struct access_spec *access, bool is_user)
{
	bool is_found;

	switch (access->kind) {
	case ACCESS_MEMBER:
		return object_member(evaluation, object, access->member, is_user, &is_found);
	case ACCESS_ADDRESS:
		return take_address(evaluation->target, object);
	case ACCESS_RAW_LOAD:
		if (object->type && dwarves_type_size(object->type) != 8)
			return misfit(evaluation->target, object, "address");
		return follow(evaluation->target, object, NULL, access->number, access->is_user || is_user);
	default:
		return take_element(evaluation, object, access->number, is_user);
	}
}
