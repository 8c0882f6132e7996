/* The state: which members are recorded, and how each becomes a number. */
#include <dwarf.h>

#include "base/out.h"
#include "dwarves_query.h"
#include "dwarves_types.h"
#include "methods/patterns.h"
#include "methods/planner.h"

/* Far more than any struct of the kernel has. Each costs a copy at every entry and exit. */
#define FIELD_LIMIT 4096

/* Types that become one number, which is taken from the member at the end of `path`. */
static const struct reduction {
	const char *type;
	const char *path;
	enum reducer reducer;
} reductions[] = {
	{ "atomic_t", "counter", REDUCE_INTEGER },
	{ "atomic64_t", "counter", REDUCE_INTEGER },
	{ "local_t", "a.counter", REDUCE_INTEGER },
	{ "refcount_struct", "refs.counter", REDUCE_INTEGER },
	{ "kref", "refcount.refs.counter", REDUCE_INTEGER },
	{ "spinlock", "rlock.raw_lock", REDUCE_LOCK },
	{ "raw_spinlock", "raw_lock", REDUCE_LOCK },
	{ "list_head", "next", REDUCE_LIST },
	{ "hlist_head", "first", REDUCE_HLIST },
	{ "wait_queue_head", "head.next", REDUCE_WAITERS },
	{ "swait_queue_head", "task_list.next", REDUCE_WAITERS },
};

/* Plain integers of the kernel that hold the values of an enum. */
static const struct {
	const char *member, *constant;
} usual_enums[] = {
	{ "skc_state", "TCP_ESTABLISHED" },
	{ "sk_type", "SOCK_STREAM" },
	{ "sk_protocol", "IPPROTO_TCP" },
	{ "icsk_ca_state", "TCP_CA_Open" },
};

struct walk {
	struct probe_plan *plan;
	struct pattern_selection selection;
	struct out name; /* of the present member, with those of the structs around it */
	struct dwarves_error *error;
};

/* Whether @type goes by @name, itself or through its typedefs. */
static bool is_called(const struct dwarves_type *type, const char *name)
{
	for (;; type = dwarves_type_target(type)) {
		if (dwarves_type_name(type) && strcmp(dwarves_type_name(type), name) == 0)
			return true;
		if (type == dwarves_type_strip(type))
			return false;
	}
}

static bool describe_scalar(struct probe_field *field, const struct dwarves_type *type, uint64_t bits)
{
	const struct dwarves_type *plain = dwarves_type_strip(type);
	enum dwarves_kind kind = dwarves_type_kind(plain);

	if ((kind != DWARVES_BASE && kind != DWARVES_ENUM && kind != DWARVES_POINTER) || !bits || bits > 64)
		return false;
	field->bits = bits;
	field->is_signed = kind != DWARVES_POINTER && dwarves_type_is_signed(plain);
	field->enumeration = kind == DWARVES_ENUM ? plain : NULL;
	if (kind == DWARVES_POINTER)
		field->reducer = REDUCE_POINTER;
	else if (bits == 8 * dwarves_type_size(plain) &&
		 (is_called(type, "__be16") || is_called(type, "__be32") || is_called(type, "__be64")))
		field->reducer = REDUCE_BIG_ENDIAN;
	return true;
}

/* @inner is the member that the number comes from. */
static bool apply_reduction(struct probe_field *field, enum reducer reducer, const struct dwarves_path *inner)
{
	struct probe_field reduced = *field;

	reduced.source_offset += inner->bit_offset;
	reduced.reducer = reducer;
	reduced.is_signed = reducer != REDUCE_LOCK;
	reduced.bits = reduced.is_signed ? 8 : 1;
	/* Without SMP, a spinlock is made of nothing. */
	if (!inner->bit_size ||
	    (reducer == REDUCE_INTEGER && !describe_scalar(&reduced, inner->type, inner->bit_size)))
		return false;
	*field = reduced;
	return true;
}

static bool reduce(struct walk *walk, struct probe_field *field)
{
	const struct reduction *reduction = reductions;
	struct dwarves_path *inner = NULL;

	while (!is_called(field->type, reduction->type))
		if (++reduction == reductions + ARRAY_SIZE(reductions))
			return false;

	/* With PREEMPT_RT, a spinlock has other members. */
	struct dwarves_error *error = dwarves_type_member_by_path(field->type, reduction->path, &inner);
	bool is_reduced = !error && apply_reduction(field, reduction->reducer, inner);

	if (error && dwarves_error_code(error) == DWARVES_ERROR_NO_MEMORY)
		walk->error = error_no_memory();
	dwarves_error_free(error);
	dwarves_path_free(inner);
	return is_reduced;
}

/* A kernel has no floating point. False for the kinds of it that we cannot print. */
static bool mark_float(const struct walk *walk, struct probe_field *field)
{
	unsigned encoding = dwarves_type_encoding(dwarves_type_strip(field->type));

	if (walk->plan->source != FROM_PROGRAMS)
		return true;
	if (encoding != DW_ATE_float)
		return encoding != DW_ATE_complex_float && encoding != DW_ATE_decimal_float;
	field->reducer = REDUCE_FLOAT;
	return field->bits == 32 || field->bits == 64;
}

/* A member that may become a field. */
struct field_candidate {
	char *name;
	bool is_pointer;
};

/* A pattern may leave out the outer structs. One that names a struct takes its members, but for pointers. */
static bool field_matches(const char *pattern, void *subject)
{
	struct field_candidate *candidate = subject;
	bool matches = tail_matches(pattern, candidate->name, '.');

	for (char *dot = candidate->name; !matches && !candidate->is_pointer && (dot = strchr(dot, '.'));
	     dot++) {
		*dot = '\0';
		matches = tail_matches(pattern, candidate->name, '.');
		*dot = '.';
	}
	return matches;
}

/* A pointer is recorded only if a pattern asks for it. */
static bool is_wanted(struct walk *walk, struct field_candidate *candidate)
{
	const name_list *patterns = walk->selection.patterns;

	if (!pattern_selection_has(&walk->selection, field_matches, candidate))
		return false;
	for (size_t i = 0; candidate->is_pointer && i < patterns->count; i++)
		if (field_matches(patterns->items[i], candidate))
			return true;
	return !candidate->is_pointer;
}

static void offer_field(struct walk *walk, struct probe_field field)
{
	struct probe_plan *plan = walk->plan;
	struct field_candidate candidate = { .name = out_keep(&walk->name, &plan->arena),
					     .is_pointer = field.reducer == REDUCE_POINTER };

	field.name = candidate.name;
	if (!field.name || (is_wanted(walk, &candidate) && !vector_push(&plan->fields, field)))
		walk->error = error_no_memory();
	else if (plan->fields.count > FIELD_LIMIT)
		walk->error = error_with_code(DWARVES_ERROR_LIMIT, "%s has more than %d members to record",
					      plan->name, FIELD_LIMIT);
}

static void add_members(struct walk *walk, const struct dwarves_type *type, uint64_t base)
{
	const struct dwarves_member *member;
	size_t prefix_length = walk->name.length;

	for (size_t i = 0; !walk->error && (member = dwarves_type_member(type, i)); i++) {
		struct probe_field field = { .type = member->type,
					     .source_offset = base + member->bit_offset };

		if (member->flags & DWARVES_MEMBER_VIRTUAL) {
			if (!plan_add_remark(
				    walk->plan,
				    "the members of the virtual base %s are not recorded: where they lie "
				    "depends on the object's own class",
				    dwarves_type_name(member->type) ?: "without a name"))
				walk->error = error_no_memory();
			continue;
		}
		if (member->flags & (DWARVES_MEMBER_OFFSET_UNKNOWN | DWARVES_MEMBER_SIZE_UNKNOWN))
			continue;
		if (member->name)
			out_format(&walk->name, "%s%s", prefix_length ? "." : "", member->name);
		if (member->name &&
		    (reduce(walk, &field) || describe_scalar(&field, field.type, member->bit_size)) &&
		    mark_float(walk, &field))
			offer_field(walk, field);
		else
			add_members(walk, dwarves_type_strip(member->type), field.source_offset);
		walk->name.length = prefix_length;
	}
}

static const struct dwarves_type *find_enumeration(const struct dwarves_model *model, const char *name)
{
	const struct dwarves_enumerator *constant;
	const struct dwarves_type *type;

	for (size_t i = 0; (type = dwarves_model_type(model, i)); i++) {
		const struct dwarves_type *plain = dwarves_type_strip(type);

		for (size_t j = 0; (constant = dwarves_type_enumerator(plain, j)); j++)
			if (strcmp(constant->name, name) == 0 || (!j && is_called(type, name)))
				return plain;
	}
	return NULL;
}

/* Returns whether a member matches. */
static bool name_values(struct probe_plan *plan, const char *pattern, const char *enum_name)
{
	bool is_used = false;

	for (size_t i = 0; i < plan->fields.count; i++)
		if (tail_matches(pattern, plan->fields.items[i].name, '.')) {
			plan->fields.items[i].enumeration = find_enumeration(plan->model, enum_name);
			is_used = true;
		}
	return is_used;
}

struct dwarves_error *probe_plan_name_values(struct probe_plan *plan, const char *pattern,
					     const char *enum_name)
{
	if (!find_enumeration(plan->model, enum_name))
		return error_with_code(DWARVES_ERROR_NOT_FOUND,
				       "no enum is called '%s' or has such a constant", enum_name);
	if (!name_values(plan, pattern, enum_name))
		return error_with_code(DWARVES_ERROR_NOT_FOUND, "'%s' matches no member that is recorded",
				       pattern);
	return NULL;
}

static struct dwarves_error *pack(struct probe_plan *plan)
{
	size_t count = plan->fields.count;
	unsigned *widths = arena_zalloc(&plan->arena, (count + 1) * sizeof(*widths));
	uint64_t *offsets = arena_zalloc(&plan->arena, (count + 1) * sizeof(*offsets));

	if (!widths || !offsets)
		return error_no_memory();
	for (size_t i = 0; i < count; i++)
		widths[i] = plan->fields.items[i].bits;

	struct dwarves_error *error = dwarves_compose(widths, count, offsets, &plan->state_size);

	for (size_t i = 0; i < count; i++)
		plan->fields.items[i].offset = offsets[i];
	return error;
}

struct dwarves_error *probe_plan_choose_fields(struct probe_plan *plan, const name_list *patterns)
{
	struct walk walk = { .plan = plan };

	if (!pattern_selection_start(&walk.selection, patterns))
		return error_no_memory();
	add_members(&walk, plan->class, 0);
	out_discard(&walk.name);
	for (size_t i = 0; plan->source != FROM_PROGRAMS && i < ARRAY_SIZE(usual_enums); i++)
		name_values(plan, usual_enums[i].member, usual_enums[i].constant);
	return pattern_selection_end(&walk.selection, walk.error, "field", plan->name) ?: pack(plan);
}
