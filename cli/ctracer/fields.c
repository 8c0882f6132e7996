/* The mini struct: which members are recorded, and how each becomes a number. */
#include "command.h"
#include "tracer.h"

/* Far more than any struct of the kernel has. Each costs a copy at every entry and exit. */
#define FIELD_LIMIT 4096

/* Types that become one number, which is taken from the member at the end of `path`. */
static const struct reduction {
	const char *type;
	const char *path[3];
	enum reducer reducer;
} reductions[] = {
	{ "atomic_t", { "counter" }, REDUCE_INTEGER },
	{ "atomic64_t", { "counter" }, REDUCE_INTEGER },
	{ "local_t", { "a", "counter" }, REDUCE_INTEGER },
	{ "refcount_struct", { "refs", "counter" }, REDUCE_INTEGER },
	{ "kref", { "refcount", "refs", "counter" }, REDUCE_INTEGER },
	{ "spinlock", { "rlock", "raw_lock" }, REDUCE_LOCK },
	{ "raw_spinlock", { "raw_lock" }, REDUCE_LOCK },
	{ "list_head", { "next" }, REDUCE_LIST },
	{ "hlist_head", { "first" }, REDUCE_HLIST },
	{ "wait_queue_head", { "head", "next" }, REDUCE_WAITERS },
	{ "swait_queue_head", { "task_list", "next" }, REDUCE_WAITERS },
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
	struct tracer *tracer;
	struct selection selection;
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

/* Looks into anonymous members too. Adds the member's offset to *@offset. */
static const struct dwarves_type *find_member(const struct dwarves_type *type, const char *name,
					      uint64_t *offset)
{
	const struct dwarves_member *member;

	for (size_t i = 0; (member = dwarves_type_member(dwarves_type_strip(type), i)); i++) {
		const struct dwarves_type *found = !member->name ? find_member(member->type, name, offset)
						   : strcmp(member->name, name) == 0 ? member->type
										     : NULL;

		if (found) {
			*offset += member->bit_offset;
			return found;
		}
	}
	return NULL;
}

static bool describe_scalar(struct traced_field *field, const struct dwarves_type *type, uint64_t bits)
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

static bool apply_reduction(struct traced_field *field, const struct reduction *reduction)
{
	const struct dwarves_type *type = field->type;
	uint64_t offset = field->source_offset;

	for (size_t i = 0; type && i < ARRAY_SIZE(reduction->path) && reduction->path[i]; i++)
		type = find_member(type, reduction->path[i], &offset);
	/* With PREEMPT_RT a spinlock is made of something else, and without SMP of nothing. */
	if (!type || !dwarves_type_size(type))
		return false;
	field->source_offset = offset;
	field->reducer = reduction->reducer;
	if (reduction->reducer == REDUCE_INTEGER)
		return describe_scalar(field, type, 8 * dwarves_type_size(type));
	field->is_signed = reduction->reducer != REDUCE_LOCK;
	field->bits = field->is_signed ? 8 : 1;
	return true;
}

static bool reduce(struct traced_field *field)
{
	for (size_t i = 0; i < ARRAY_SIZE(reductions); i++)
		if (is_called(field->type, reductions[i].type))
			return apply_reduction(field, &reductions[i]);
	return false;
}

/* A pattern may leave out the outer structs. One that names a struct takes its members, but for pointers. */
static bool field_matches(const char *pattern, const void *subject)
{
	const struct traced_field *field = subject;
	char *inside = text_format("%s.*", pattern);
	bool matches = tail_matches(pattern, field->name, '.') ||
		       (field->reducer != REDUCE_POINTER && tail_matches(inside, field->name, '.'));

	free(inside);
	return matches;
}

static bool is_wanted(struct walk *walk, const struct traced_field *field)
{
	const name_list *patterns = walk->selection.patterns;

	if (!selection_has(&walk->selection, field_matches, field))
		return false;
	for (size_t i = 0; i < patterns->count; i++)
		if (field_matches(patterns->items[i], field))
			return true;
	return field->reducer != REDUCE_POINTER;
}

static void add_members(struct walk *walk, const struct dwarves_type *type, const char *prefix, uint64_t base)
{
	const struct dwarves_member *member;

	for (size_t i = 0; (member = dwarves_type_member(type, i)); i++) {
		struct traced_field field = { .type = member->type,
					      .source_offset = base + member->bit_offset };

		if (member->flags & (DWARVES_MEMBER_OFFSET_UNKNOWN | DWARVES_MEMBER_SIZE_UNKNOWN))
			continue;
		field.name = text_format("%s%s%s", prefix, *prefix && member->name ? "." : "",
					 member->name ? member->name : "");
		if (!member->name ||
		    !(reduce(&field) || describe_scalar(&field, field.type, member->bit_size))) {
			add_members(walk, dwarves_type_strip(member->type), field.name,
				    base + member->bit_offset);
		} else if (is_wanted(walk, &field)) {
			require_memory(vector_push(&walk->tracer->fields, field));
			field.name = NULL;
		}
		free(field.name);
		if (walk->tracer->fields.count > FIELD_LIMIT)
			exit_on(error_new("%s has more than %d members to record: choose some with --fields",
					  walk->tracer->name, FIELD_LIMIT));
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
static bool name_values(struct tracer *tracer, const char *pattern, const char *enum_name)
{
	bool is_used = false;

	for (size_t i = 0; i < tracer->fields.count; i++)
		if (tail_matches(pattern, tracer->fields.items[i].name, '.')) {
			tracer->fields.items[i].enumeration = find_enumeration(tracer->model, enum_name);
			is_used = true;
		}
	return is_used;
}

/* @request is MEMBER=NAME. */
static void name_values_as_asked(struct tracer *tracer, char *request)
{
	const char *pattern = strsep(&request, "="), *enum_name = request ? request : "";

	if (!find_enumeration(tracer->model, enum_name))
		exit_on(error_new("--enums: no enum is called '%s' or has such a constant", enum_name));
	if (!name_values(tracer, pattern, enum_name))
		exit_on(error_new("--enums: '%s' matches no member that is recorded", pattern));
}

static void pack(struct tracer *tracer)
{
	size_t count = tracer->fields.count;
	unsigned *widths = calloc(count + 1, sizeof(*widths));
	uint64_t *offsets = calloc(count + 1, sizeof(*offsets));

	require_memory(widths && offsets);
	for (size_t i = 0; widths && i < count; i++)
		widths[i] = tracer->fields.items[i].bits;
	exit_on(dwarves_compose(widths, count, offsets, &tracer->state_size));
	for (size_t i = 0; offsets && i < count; i++)
		tracer->fields.items[i].offset = offsets[i];
	free(widths);
	free(offsets);
}

void fields_choose(struct tracer *tracer)
{
	struct walk walk = { tracer };

	selection_start(&walk.selection, &tracer->options.fields);
	add_members(&walk, tracer->class, "", 0);
	selection_end(&walk.selection, tracer, "field");
	for (size_t i = 0; i < ARRAY_SIZE(usual_enums); i++)
		name_values(tracer, usual_enums[i].member, usual_enums[i].constant);
	for (size_t i = 0; i < tracer->options.enums.count; i++)
		name_values_as_asked(tracer, tracer->options.enums.items[i]);
	pack(tracer);
}
