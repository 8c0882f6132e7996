/*
 * Functions and variables with C's linkage, which two units may declare with different types:
 *
 *	void send(struct header *);		void send(struct wire_header *header) { ... }
 *	struct entry table[8];			extern char table[];
 *
 * Each unit tells what it takes each to be, and flows/views.c compares. Where the other side has an untyped
 * pointer, the struct is followed into that.
 */
#include "patch/clang/pointers.h"

static void note_type(struct walker *walker, uint64_t which, CXType type, struct node *where,
		      const char *text)
{
	CXType object = type.kind == CXType_Pointer ? walker->cx.getPointeeType(type) : type;
	struct record *record = record_of(walker, object);

	while (is_array(object))
		object = walker->cx.getArrayElementType(object);
	/* A struct that is only declared may be any. */
	if (!record && (object.kind == CXType_Record || object.kind == CXType_Void))
		return;

	struct finding finding = { .kind = FINDING_DECLARED,
				   .a = which,
				   .b = record ? record_key(walker, record) : 0 };

	tell(walker, finding, where);
	finding.kind = FINDING_EXPORTED;
	finding.text = text;
	record_tell(walker, record, finding, where);
}

static void note_parameter(struct walker *walker, CXCursor function, unsigned index, CXType type,
			   struct node *where)
{
	struct end parameter = end_of_parameter(walker, function, index, type);
	struct record *record =
		record_of(walker, type.kind == CXType_Pointer ? walker->cx.getPointeeType(type) : type);

	if (!record && type.kind != CXType_Pointer)
		return;
	note_type(walker, parameter.variable, type, where, "is a parameter of a function");
	if (!record || !record->held.count || !is_null_cursor(walker->cx.getCursorDefinition(function)))
		return;
	record_tell(walker, record,
		    (struct finding){
			    .kind = FINDING_ENTERS, .a = parameter.variable, .text = "goes to a parameter" },
		    where);
	note_defined_elsewhere(walker, function, parameter);
}

void note_linkage(struct walker *walker, CXCursor declaration, struct node *where)
{
	uint64_t seen = key_of_memory(&declaration.data[0], sizeof(void *), 0);

	if (walker->in_instance || map_get(&walker->linked, seen) ||
	    walker->cx.getCursorLinkage(declaration) != CXLinkage_External ||
	    (declaration.kind != CXCursor_VarDecl && declaration.kind != CXCursor_FunctionDecl))
		return;
	pool_put(walker->pool, &walker->linked, seen, walker);

	CXType type = walker->cx.getCanonicalType(walker->cx.getCursorType(declaration));
	uint64_t key = key_of_declaration(walker, declaration);

	if (declaration.kind == CXCursor_VarDecl) {
		note_type(walker, key, type, where, "is the type of a variable");
		return;
	}

	CXType result = plain_type(walker, walker->cx.getCursorResultType(declaration));

	if (result.kind == CXType_Pointer || result.kind == CXType_Record)
		note_type(walker, key, result, where, "is the result of a function");
	for (int i = 0; i < walker->cx.getNumArgTypes(type); i++)
		note_parameter(walker, declaration, i, plain_type(walker, walker->cx.getArgType(type, i)),
			       where);
}
