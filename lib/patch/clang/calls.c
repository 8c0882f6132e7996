/* Calls: what the C library does with memory, and what other functions are handed. */
#include "patch/clang/pointers.h"

#define MOST_ARGUMENTS 32

#define COPIERS "memcpy memmove mempcpy"
#define FILLERS "memset bzero explicit_bzero memzero_explicit memset_explicit"
#define READERS "read pread pread64 fread fread_unlocked recv recvfrom gzread copy_from_user"
#define SYSTEM_CALLS "ioctl fcntl syscall prctl ptrace semctl"
/* They take a pointer and a size, and care nothing for what lies there. */
#define INDIFFERENT                                                                                          \
	"qsort qsort_r bsearch sort sort_r munmap mremap madvise mlock munlock mprotect prefetch prefetchw " \
	"object_size dynamic_object_size constant_p assume_aligned addressof launder"

struct call {
	struct node *node;
	CXCursor function; /* null if it is called through a pointer */
	CXType type;	   /* of the function */
	const char *name;
	struct node *arguments[MOST_ARGUMENTS];
	unsigned count;
	unsigned first_parameter; /* 1 if the first argument is the object of an operator */
};

/* `__builtin___memcpy_chk` is memcpy, and so is the kernel's `__underlying_memcpy`. */
static const char *plain_name(struct walker *walker, CXCursor function)
{
	static const char *const prefixes[] = { "__builtin_", "__underlying_", "__" };
	const char *name = name_of(walker, function);

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			name += strlen(prefixes[i]);

	size_t length = strlen(name), suffix = strlen("_chk");

	return length > suffix && strcmp(name + length - suffix, "_chk") == 0
		       ? pool_text(walker->pool, name, length - suffix)
		       : name;
}

static struct call read_call(struct walker *walker, struct node *node)
{
	struct call call = { .node = node,
			     .function = walker->cx.getCursorReferenced(node->cursor),
			     .name = "" };
	int count = walker->cx.Cursor_getNumArguments(node->cursor);

	if (is_function(call.function.kind)) {
		call.name = plain_name(walker, call.function);
		call.type = walker->cx.getCanonicalType(walker->cx.getCursorType(call.function));
	} else if (node->first) {
		call.function.kind = CXCursor_NoDeclFound;
		call.type = type_of(walker, node->first);
		call.type =
			call.type.kind == CXType_Pointer ? walker->cx.getPointeeType(call.type) : call.type;
	}
	for (struct node *child = node->first;
	     child && (int)call.count < count && call.count < MOST_ARGUMENTS; child = child->next)
		if (walker->cx.hashCursor(child->cursor) ==
		    walker->cx.hashCursor(walker->cx.Cursor_getArgument(node->cursor, call.count)))
			call.arguments[call.count++] = child;
	call.first_parameter = call.function.kind == CXCursor_CXXMethod &&
			       count > walker->cx.getNumArgTypes(call.type) &&
			       !walker->cx.isFunctionTypeVariadic(call.type);
	return call;
}

/* @size bytes from @origin on are read or written. That is harmless for whole objects, and inside one member.
 */
static void judge_extent(struct walker *walker, struct end origin, struct node *size,
			 const struct node *where)
{
	struct record *record = origin.kind == END_TYPED ? record_of(walker, origin.pointee) : NULL;
	unsigned measures = measures_in(walker, size);
	int64_t bytes;

	if (origin.shift != SHIFT_NONE || !constant_value(walker, size, &bytes))
		return;

	long long member_size = origin.member ? walker->cx.Type_getSizeOf(type_of(walker, origin.member)) : 0;
	long long record_size = record ? walker->cx.Type_getSizeOf(record->type) : 0;

	if (member_size > 0 && bytes > member_size) {
		if (measures & HAS_OFFSETOF)
			member_tell(walker, member_named_by(walker, origin.member->cursor), FINDING_FENCE,
				    where, "a range of its bytes starts at a member");
		else
			freeze_holders(walker, origin.member, where,
				       "has several members read or written as one range of bytes");
	} else if (record_size > 0 && !(measures & HAS_OFFSETOF) && (!measures || bytes % record_size)) {
		record_freeze(walker, record, where, "has a fixed number of its bytes read or written");
	}
}

/* @size bytes from @origin on are copied or filled. All that this means for a member is judged here. */
static struct end with_length(struct walker *walker, struct end origin, struct node *size,
			      const struct node *where)
{
	struct end bytes = { .kind = END_BYTES };
	int64_t value;

	judge_extent(walker, origin, size, where);
	if (constant_value(walker, size, &value))
		bytes.extent = value ?: 1;
	if (!judge_length(walker, origin, &size, 1, true))
		judge_reach(walker, origin, bytes, where);
	origin.is_bounded = true;
	return origin;
}

static bool is_void_variable(struct end end)
{
	return end.kind == END_VARIABLE && !end.is_character;
}

/* A `char *` that is copied to or from stands for bytes, wherever it came from. */
static struct end as_copied(struct walker *walker, struct end end, struct node *where)
{
	if (end.kind != END_VARIABLE || !end.is_character || end.shift == SHIFT_OFFSETOF)
		return end;
	judge_flow(walker, end, (struct end){ .kind = END_BYTES }, where);
	return (struct end){ .kind = END_BYTES };
}

static void judge_copy(struct walker *walker, const struct call *call)
{
	struct end to = origin_of(walker, call->arguments[0]), from = origin_of(walker, call->arguments[1]);

	/* `memcpy(&bytes, &p, sizeof(p))` copies a pointer to one of another type. */
	if (to.kind == END_TYPED && from.kind == END_TYPED && to.pointee.kind == CXType_Pointer &&
	    from.pointee.kind == CXType_Pointer)
		judge_flow(walker, slot_behind(walker, call->arguments[1]),
			   slot_behind(walker, call->arguments[0]), call->node);
	to = with_length(walker, to, call->arguments[2], call->node);
	from = with_length(walker, from, call->arguments[2], call->node);
	to = as_copied(walker, to, call->node);
	from = as_copied(walker, from, call->node);
	if (to.shift == SHIFT_OFFSETOF)
		return;
	/* Each is judged as the origin once, since only an origin has a shift. */
	if (to.shift != SHIFT_NONE && to.kind == END_TYPED) {
		judge_flow(walker, to, (struct end){ .kind = END_BYTES }, call->node);
		to = (struct end){ .kind = END_BYTES };
	}
	if (from.kind == END_BYTES && is_void_variable(to))
		judge_flow(walker, to, from, call->node);
	if (is_void_variable(from) && is_void_variable(to))
		tell(walker, (struct finding){ .kind = FINDING_COPIED, .a = from.variable, .b = to.variable },
		     call->node);
	judge_flow(walker, from, to, call->node);
}

static void judge_fill(struct walker *walker, const struct call *call)
{
	struct end target = origin_of(walker, call->arguments[0]);
	struct node *size = call->arguments[strstr(call->name, "zero") || call->count < 3 ? 1 : 2];
	int64_t bytes;
	bool is_fixed = target.kind == END_VARIABLE && !measures_in(walker, size) &&
			constant_value(walker, size, &bytes);

	target = with_length(walker, target, size, call->node);
	if (is_fixed || target.shift != SHIFT_NONE)
		judge_flow(walker, target, (struct end){ .kind = END_BYTES }, call->node);
}

/* Whether the parameter at @index is a `char *`, or a `void *` with a number after it. */
static bool looks_like_buffer(struct walker *walker, const struct call *call, unsigned index,
			      struct end parameter)
{
	return parameter.is_character ||
	       is_integer(walker->cx.getCanonicalType(walker->cx.getArgType(call->type, index + 1))) ||
	       (index && strstr(call->name, "_user"));
}

/* As in `filter->run(filter->context, size)`. */
static bool is_callback_context(struct end origin)
{
	return is_void_variable(origin) && (origin.variable & POINTER_IS_SHARED);
}

/* As in `hooks.realloc(p, size)`, whose size is not that of a buffer. The functions that it may be are
 * followed. */
static bool calls_allocator_hook(struct walker *walker, const struct call *call)
{
	return call->node->first &&
	       is_allocator(name_of(walker, without_casts(walker, call->node->first)->cursor));
}

static bool has_size_of(struct walker *walker, const struct call *call, const struct record *record)
{
	for (unsigned i = 0; record && i < call->count; i++)
		if (measured_record(walker, without_casts(walker, call->arguments[i])) == record)
			return true;
	return false;
}

static bool is_defined(struct walker *walker, CXCursor function)
{
	return !is_null_cursor(walker->cx.getCursorDefinition(function));
}

void note_defined_elsewhere(struct walker *walker, CXCursor function, struct end pointer)
{
	if (!is_defined(walker, function))
		tell(walker,
		     (struct finding){ .kind = FINDING_ELSEWHERE,
				       .a = pointer.variable,
				       .b = key_of_string(name_of(walker, function), 0) },
		     NULL);
}

/* `void *&out` */
static bool is_out_reference(struct walker *walker, const struct call *call, unsigned position)
{
	CXType type = walker->cx.getArgType(call->type, position);

	return type.kind == CXType_LValueReference &&
	       !walker->cx.isConstQualifiedType(walker->cx.getPointeeType(type));
}

/* Whether the integers after the argument at @index keep @origin inside its member. fread() takes two. */
static bool is_bounded_by_arguments(struct walker *walker, const struct call *call, unsigned index,
				    struct end origin)
{
	bool takes_two = strncmp(call->name, "fread", strlen("fread")) == 0 ||
			 strncmp(call->name, "fwrite", strlen("fwrite")) == 0;
	unsigned at = index + 1;

	/* As in memcmp(a, b, size). */
	while (at < call->count && !is_integer(type_of(walker, call->arguments[at])))
		at++;
	if (at == call->count && index && measures_in(walker, call->arguments[index - 1]))
		at = index - 1;
	if (at + takes_two >= call->count)
		return false;

	bool is_library = !is_null_cursor(call->function) && is_in_system_header(walker, call->function);

	return judge_length(walker, origin, &call->arguments[at], 1 + takes_two,
			    takes_two || (is_library && is_among(call->name, "memcmp read write send recv")));
}

static void judge_untyped_argument(struct walker *walker, const struct call *call, unsigned index,
				   CXType type)
{
	struct node *argument = call->arguments[index];
	struct end origin = origin_of(walker, argument);
	unsigned position = index - call->first_parameter;

	if (origin.kind == END_NOTHING || origin.kind == END_UNKNOWN)
		return;

	struct end parameter = end_of_parameter(walker, call->function, position, type);
	bool is_buffer = looks_like_buffer(walker, call, position, parameter);
	bool is_indirect = is_null_cursor(call->function) || walker->cx.CXXMethod_isVirtual(call->function);

	if (is_buffer && index + 1 < call->count && origin.member && !record_of(walker, origin.pointee))
		judge_extent(walker, origin, call->arguments[index + 1], call->node);

	origin.is_bounded = is_bounded_by_arguments(walker, call, index, origin);

	bool comes_with_size =
		origin.kind == END_TYPED && has_size_of(walker, call, record_of(walker, origin.pointee));
	bool is_kept = parameter.variable == end_of_unnamed().variable;
	bool is_opaque = is_indirect ? !is_callback_context(origin) && !calls_allocator_hook(walker, call)
				     : is_defined(walker, call->function) &&
					       is_in_system_header(walker, call->function);

	if (comes_with_size || (is_buffer && is_opaque && !is_kept))
		parameter.kind = END_BYTES;
	else if (is_indirect)
		parameter = end_of_callbacks(walker, call->type, position, type);
	else if (is_buffer && !is_defined(walker, call->function))
		tell(walker,
		     (struct finding){ .kind = FINDING_EXTERNAL_BUFFER,
				       .a = parameter.variable,
				       .b = key_of_declaration(walker, call->function) },
		     call->node);
	if (!is_indirect)
		note_defined_elsewhere(walker, call->function, parameter);
	if (origin.kind == END_VARIABLE && is_among(call->name, READERS))
		tell(walker,
		     (struct finding){
			     .kind = FINDING_BYTES_ARRIVE, .a = origin.variable, .b = BYTES_OF_FILE },
		     call->node);
	judge_flow(walker, origin, parameter, call->node);
	if (origin.kind == END_VARIABLE && parameter.kind == END_VARIABLE &&
	    is_out_reference(walker, call, position))
		judge_flow(walker, parameter, origin, call->node);
}

/* Code that is no part of the build keeps the layout that it was compiled with. */
static void tell_passed(struct walker *walker, const struct call *call, CXType type)
{
	struct record *record =
		record_of(walker, type.kind == CXType_Pointer ? walker->cx.getPointeeType(type) : type);

	if (!record || !record->held.count || is_null_cursor(call->function) ||
	    is_defined(walker, call->function))
		return;
	/* Such a function is declared by the compiler, or is one of a template, or may have no body at all.
	 */
	if (walker->cx.CXXMethod_isDefaulted(call->function) ||
	    walker->cx.CXXMethod_isVirtual(call->function) ||
	    !is_null_cursor(walker->cx.getSpecializedCursorTemplate(call->function)) ||
	    strncmp(name_of(walker, call->function), "__builtin_", strlen("__builtin_")) == 0)
		return;
	record_tell(walker, record,
		    (struct finding){
			    .kind = FINDING_PASSED,
			    .a = key_of_declaration(walker, call->function),
			    .b = call->function.kind == CXCursor_FunctionDecl
					 ? key_of_string(name_of(walker, call->function), 0)
					 : 0,
			    .text = pool_format(
				    walker->pool,
				    "is handed to %s(), whose source is no part of the files that were read",
				    call->name) },
		    call->node);
}

/* `qsort(all, count, 24, compare)`: a struct comes with its size, written as a number. */
static void judge_spelled_size(struct walker *walker, const struct call *call, unsigned index)
{
	CXType type = type_of(walker, without_casts(walker, call->arguments[index]));
	struct record *record =
		record_of(walker, type.kind == CXType_Pointer ? walker->cx.getPointeeType(type) : type);
	int64_t value;

	for (unsigned i = 0; record && record->held.count && i < call->count; i++)
		if (constant_value(walker, call->arguments[i], &value) &&
		    value == walker->cx.Type_getSizeOf(record->type) &&
		    !measures_in(walker, call->arguments[i]))
			record_freeze(walker, record, call->node,
				      "is handed on with its size, which is written as a number");
}

/* A name proves nothing: `log_and_free()` may write out what it is given. A header before it is no harm. */
static void judge_released(struct walker *walker, const struct call *call, unsigned index, CXType type)
{
	struct end origin = origin_of(walker, call->arguments[index]);
	struct end parameter = end_of_parameter(walker, call->function, index - call->first_parameter, type);

	if (origin.kind == END_VARIABLE)
		tell(walker,
		     (struct finding){
			     .kind = FINDING_RELEASE, .a = origin.variable, .b = parameter.variable },
		     NULL);
	else if (origin.kind == END_TYPED)
		record_tell(walker, record_of(walker, origin.pointee),
			    (struct finding){ .kind = FINDING_RELEASED,
					      .a = parameter.variable,
					      .text = "is handed to a function" },
			    call->node);
	note_defined_elsewhere(walker, call->function, parameter);
}

static void judge_number(struct walker *walker, const struct call *call, unsigned index, CXType type)
{
	unsigned position = index - call->first_parameter;
	struct node *argument = call->arguments[index];
	bool is_indirect = is_null_cursor(call->function) || walker->cx.CXXMethod_isVirtual(call->function);
	struct end parameter = is_indirect ? end_of_callbacks(walker, call->type, position, type)
					   : end_of_parameter(walker, call->function, position, type);

	if (type.kind != CXType_Pointer) {
		note_number_passed(walker, call->function, parameter, argument);
		return;
	}
	if (!is_indirect)
		note_defined_elsewhere(walker, call->function, parameter);
	judge_number_pointer_store(
		walker, parameter, argument,
		is_bounded_by_arguments(walker, call, index,
					origin_of(walker, without_casts(walker, argument))));
}

/* `std::pair<void *, int>(&s, 1)` forwards the pointer with its type, and converts it out of our sight. */
static bool converts_to_void(struct walker *walker, CXCursor function)
{
	if (is_null_cursor(function) || !is_library_template(walker, function))
		return false;

	CXType owner = walker->cx.getCursorType(walker->cx.getCursorSemanticParent(function));

	return strstr(walker_text(walker, walker->cx.getTypeSpelling(owner)), "void *");
}

/* qsort() and pthread_create() hand their untyped pointers to the function at @index. */
static void judge_handed_on(struct walker *walker, const struct call *call, unsigned index)
{
	struct node *named = without_casts(walker, call->arguments[index]);

	if (named->kind == CXCursor_UnaryOperator && named->first)
		named = named->first;

	CXCursor callback = walker->cx.getCursorReferenced(named->cursor);
	CXType type = walker->cx.getPointeeType(type_of(walker, call->arguments[index]));

	for (int i = 0; i < walker->cx.getNumArgTypes(type); i++) {
		CXType taken = walker->cx.getArgType(type, i);

		if (!is_void_pointer(walker, taken))
			continue;

		struct end parameter = callback.kind == CXCursor_FunctionDecl
					       ? end_of_parameter(walker, callback, i, taken)
					       : end_of_callbacks(walker, type, i, taken);

		for (unsigned j = 0; j < call->count; j++)
			if (is_void_pointer(walker, type_of(walker, call->arguments[j])))
				judge_flow(walker, origin_of(walker, call->arguments[j]), parameter,
					   call->node);
	}
}

/* Those that are neither untyped pointers nor sizes may still carry one. */
static void judge_other_argument(struct walker *walker, const struct call *call, unsigned index, CXType type)
{
	struct node *argument = call->arguments[index];
	unsigned position = index - call->first_parameter;

	if (type.kind == CXType_Invalid && call->type.kind == CXType_FunctionProto) {
		judge_variable_argument(walker, call->function, argument);
	} else if (type.kind == CXType_Pointer && converts_to_void(walker, call->function)) {
		judge_flow(walker, origin_of(walker, argument), end_of_unnamed(), argument);
	} else if (leads_to_slot(walker, type)) {
		judge_slot_argument(walker, call->function, call->type, position, argument);
	} else if (!is_null_cursor(call->function) &&
		   (type.kind == CXType_Invalid
			    ? type_of(walker, argument).kind == CXType_Pointer
			    : is_integer(type) && is_address_as_number(walker, argument))) {
		struct end parameter = end_of_parameter(walker, call->function, position, type);

		note_defined_elsewhere(walker, call->function, parameter);
		judge_flow(walker, origin_of(walker, argument), parameter, argument);
	}
}

static void judge_arguments(struct walker *walker, const struct call *call)
{
	bool is_named_for_memory = is_allocator(call->name) || strcasestr(call->name, "free");
	bool is_indifferent = is_named_for_memory || is_among(call->name, INDIFFERENT) ||
			      strncmp(call->name, "operator delete", strlen("operator delete")) == 0;

	for (unsigned i = call->first_parameter; i < call->count; i++) {
		CXType type =
			plain_type(walker, walker->cx.getArgType(call->type, i - call->first_parameter));
		CXType given = type_of(walker, call->arguments[i]);

		/* A parameter that is written as an array is shown as one. */
		type = is_array(type) ? given : type;
		if (is_untyped_pointer(walker, type))
			judge_spelled_size(walker, call, i);
		else if (!is_indifferent && (holds_numbers(walker, type) || is_number_pointer(walker, type)))
			judge_number(walker, call, i, type);
		if (!is_indifferent && !is_untyped_pointer(walker, type))
			judge_other_argument(walker, call, i, type);
		if (given.kind == CXType_Pointer &&
		    walker->cx.getPointeeType(given).kind == CXType_FunctionProto &&
		    !is_null_cursor(call->function) &&
		    (is_indifferent || is_in_system_header(walker, call->function)))
			judge_handed_on(walker, call, i);
		if (i && i + 1 == call->count && !is_integer(type))
			note_argument_list(walker, call->function, call->arguments[i]);
		if (is_among(call->name, SYSTEM_CALLS) && given.kind == CXType_Pointer)
			judge_flow(walker, origin_of(walker, call->arguments[i]),
				   (struct end){ .kind = END_BYTES }, call->node);
		else if (!is_untyped_pointer(walker, type))
			tell_passed(walker, call, type);
		else if (!is_indifferent)
			judge_untyped_argument(walker, call, i, type);
		else if (is_named_for_memory && !is_standard_allocator(call->name))
			judge_released(walker, call, i, type);
		else if (strstr(call->name, "sort") || strstr(call->name, "search"))
			judge_flow(walker, origin_of(walker, call->arguments[i]),
				   (struct end){ .kind = END_UNKNOWN }, call->node);
	}
	if (call->function.kind == CXCursor_Constructor || call->function.kind == CXCursor_CXXMethod)
		tell_passed(walker, call,
			    walker->cx.getCanonicalType(walker->cx.getCursorType(
				    walker->cx.getCursorSemanticParent(call->function))));
}

void judge_call(struct walker *walker, struct node *node)
{
	struct call call = read_call(walker, node);

	note_instance(walker, call.function, node);
	if (walker->only_lists)
		return;
	if (strcmp(call.name, "bit_cast") == 0 && call.count == 1) {
		judge_reinterpretation(walker, type_of(walker, call.arguments[0]), type_of(walker, node),
				       node);
	} else if (is_among(call.name, COPIERS) && call.count >= 3) {
		judge_copy(walker, &call);
	} else if (is_among(call.name, FILLERS) && call.count >= 2) {
		judge_fill(walker, &call);
	} else {
		judge_arguments(walker, &call);
	}
}
