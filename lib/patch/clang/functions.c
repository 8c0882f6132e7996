/* Functions themselves: their definitions, their instances, and their use as callbacks. */
#include "patch/clang/pointers.h"

void note_callback(struct walker *walker, struct node *node, CXCursor function)
{
	CXType type = walker->cx.getCanonicalType(walker->cx.getCursorType(function));
	const struct node *user =
		node->parent && node->parent->kind == CXCursor_UnexposedExpr ? node->parent : node;

	if (user->parent && user->parent->kind == CXCursor_CallExpr && user->parent->first == user)
		return;

	CXType result = plain_type(walker, walker->cx.getCursorResultType(function));

	if (is_untyped_pointer(walker, result) && !is_allocator(name_of(walker, function))) {
		struct end own = end_of_variable(walker, function, result);

		judge_flow(walker, own, end_of_callback_results(walker, type, result), node);
		note_defined_elsewhere(walker, function, own);
	}
	for (int i = 0; i < walker->cx.getNumArgTypes(type); i++) {
		CXType parameter = plain_type(walker, walker->cx.getArgType(type, i));

		if (is_integer(parameter) && !is_allocator(name_of(walker, function)))
			note_number_parameter(walker, function, end_of_callbacks(walker, type, i, parameter),
					      end_of_parameter(walker, function, i, parameter));
		if (!is_untyped_pointer(walker, parameter) && !leads_to_slot(walker, parameter))
			continue;

		struct end own = end_of_parameter(walker, function, i, parameter);

		if (leads_to_slot(walker, parameter))
			judge_flow(walker, own, end_of_callbacks(walker, type, i, parameter), node);
		tell(walker,
		     (struct finding){ .kind = FINDING_FLOW,
				       .a = end_of_callbacks(walker, type, i, parameter).variable,
				       .b = own.variable },
		     NULL);
		note_defined_elsewhere(walker, function, own);
	}
}

void note_function(struct walker *walker, struct node *node)
{
	if (walker->cx.isCursorDefinition(node->cursor) &&
	    walker->cx.getCursorLinkage(node->cursor) == CXLinkage_External && !walker->in_instance)
		tell(walker,
		     (struct finding){ .kind = FINDING_FUNCTION,
				       .a = key_of_declaration(walker, node->cursor) },
		     NULL);
	if (walker->cx.isCursorDefinition(node->cursor))
		note_linkage(walker, node->cursor, node);
}

/*
 * A template says nothing of our structs until it is instantiated, and libclang shows an instance only to who
 * asks for it. Of the standard library's, some show an object as bytes, and some build it from a list.
 */
void note_instance(struct walker *walker, CXCursor function, const struct node *where)
{
	if (!walker->unit->is_cxx || !is_function(function.kind) ||
	    is_null_cursor(walker->cx.getSpecializedCursorTemplate(function)))
		return;

	struct instance instance = { .function = walker->cx.getCursorDefinition(function) };
	uint64_t key = key_of_memory(&instance.function.data[0], sizeof(void *), 0);

	if (is_null_cursor(instance.function) || map_get(&walker->instances_seen, key))
		return;
	if (is_in_system_header(walker, instance.function)) {
		const char *name = name_of(walker, function);
		bool builds = strstr(name, "emplace") || strstr(name, "make_") || strstr(name, "construct");

		instance.only_lists = !is_among(name, "as_bytes as_writable_bytes");
		if (instance.only_lists && !builds && !walker->only_lists)
			return;
	}
	instance.user = is_in_system_header(walker, where->cursor) && walker->in_instance
				? walker->instance_user
				: where->cursor;
	pool_put(walker->pool, &walker->instances_seen, key, walker);
	pool_push(walker->pool, &walker->instances, instance);
}
