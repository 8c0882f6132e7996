/* Parsing one unit, and handing each of its nodes to its judge. */
#include "patch/children.h"
#include "patch/clang/pointers.h"
#include "patch/clang/tasks.h"

typedef VECTOR(struct CXUnsavedFile) unsaved_vector;

static void judge_name(struct walker *walker, struct node *node)
{
	CXCursor target = walker->cx.getCursorReferenced(node->cursor);

	if (target.kind == CXCursor_VarDecl || target.kind == CXCursor_FunctionDecl)
		note_linkage(walker, target, node);
	if (!is_function(target.kind))
		return;
	note_instance(walker, target, node);
	note_callback(walker, node, target);
}

static void judge_node(struct walker *walker, struct node *node)
{
	if (node->kind == CXCursor_InitListExpr || (int)node->kind == CURSOR_PARENTHESIZED_LIST)
		judge_initializer_list(walker, node);
	else if (node->kind == CXCursor_CallExpr)
		judge_call(walker, node);
	if (walker->only_lists)
		return;
	judge_number_use(walker, node);
	switch (node->kind) {
	case CXCursor_StructDecl:
	case CXCursor_ClassDecl:
	case CXCursor_UnionDecl:
		judge_definition(walker, node);
		break;
	case CXCursor_UnexposedDecl:
		judge_binding(walker, node);
		break;
	case CXCursor_UnaryExpr:
		judge_sizeof(walker, node);
		break;
	case CXCursor_DeclRefExpr:
		judge_name(walker, node);
		break;
	case CXCursor_MemberRefExpr:
		judge_member_use(walker, node);
		break;
	default:
		if (is_offsetof(walker, node))
			judge_offsetof(walker, node);
		else
			judge_pointer_use(walker, node);
	}
	if (!is_function(node->kind))
		return;
	note_function(walker, node);
	if (node->kind == CXCursor_CXXMethod && walker->cx.CXXMethod_isVirtual(node->cursor))
		note_callback(walker, node, node->cursor);
	if (walker->unit->is_cxx)
		judge_comparison_operator(walker, node);
	if (node->kind == CXCursor_Constructor ||
	    (node->kind == CXCursor_FunctionTemplate && !walker->in_instance))
		judge_constructor(walker, node);
}

static void judge_tree(struct walker *walker, struct node *node)
{
	judge_node(walker, node);
	for (struct node *child = node->first; child; child = child->next)
		judge_tree(walker, child);
}

static enum CXChildVisitResult visit_declaration(CXCursor cursor, CXCursor parent, CXClientData data)
{
	struct walker *walker = data;

	(void)parent;
	if ((cursor.kind >= CXCursor_FirstPreprocessing && cursor.kind <= CXCursor_LastPreprocessing) ||
	    is_in_system_header(walker, cursor))
		return CXChildVisit_Continue;
	/* Before release 16, `extern "C" {` is one of the latter. */
	if (cursor.kind == CXCursor_Namespace || cursor.kind == CXCursor_LinkageSpec ||
	    (cursor.kind == CXCursor_UnexposedDecl && !*name_of(walker, cursor)))
		return CXChildVisit_Recurse;

	struct node *tree = nodes_build(walker, cursor);

	if (!walker->is_verifying)
		judge_tree(walker, tree);
	if (walker->pool->has_failed)
		child_out_of_memory();
	return CXChildVisit_Continue;
}

/* The first error, as a finding without a text if there is none. Those about flags have no place, and no
 * harm. */
static struct finding first_error(struct walker *walker, CXTranslationUnit parsed, uint64_t *warnings)
{
	struct finding error = { .kind = FINDING_ERROR,
				 .text = parsed ? NULL : "libclang does not take its flags" };

	*warnings = 0;
	for (unsigned i = 0; parsed && !error.text && i < walker->cx.getNumDiagnostics(parsed); i++) {
		CXDiagnostic diagnostic = walker->cx.getDiagnostic(parsed, i);
		enum CXDiagnosticSeverity severity = walker->cx.getDiagnosticSeverity(diagnostic);
		struct spot spot = spot_of(walker, walker->cx.getDiagnosticLocation(diagnostic));

		*warnings += severity == CXDiagnostic_Warning && spot.file;
		if (severity < CXDiagnostic_Error || (!spot.file && severity != CXDiagnostic_Fatal))
			continue;
		error.text = walker_text(walker, walker->cx.getDiagnosticSpelling(diagnostic));
		error.file = walker_text(walker, walker->cx.getFileName(spot.file));
		error.line = spot.line;
	}
	return error;
}

/*
 * The second try leaves out the flags for a processor, which gcc and clang spell differently, and defines the
 * macro that a build most often does.
 */
static CXTranslationUnit try_parse(struct walker *walker, const unsaved_vector *unsaved, bool is_second_try)
{
	static const char *const own_flags[] = { "-Wno-everything", "-Wreorder", "-fno-spell-checking",
						 "-ferror-limit=1" };
	const struct build_unit *unit = walker->unit;
	bool wants_skipped = !unit->has_exact_flags && !walker->is_verifying;
	CXTranslationUnit parsed = NULL;
	text_vector flags = { 0 };

	for (size_t i = 0; i < unit->flags.count; i++) {
		const char *flag = unit->flags.items[i];

		if (!is_second_try || strncmp(flag, "-m", 2) != 0 || is_among(flag, "-m32 -m64 -mx32"))
			pool_push(walker->pool, &flags, flag);
	}
	for (size_t i = 0; i < ARRAY_SIZE(own_flags); i++)
		pool_push(walker->pool, &flags, own_flags[i]);
	if (is_second_try && !unit->has_exact_flags)
		pool_push(walker->pool, &flags, "-D_GNU_SOURCE");
	if (walker->pool->has_failed)
		child_out_of_memory();
	walker->cx.parseTranslationUnit2(walker->cx.createIndex(false, false), unit->source->real_path,
					 flags.items, (int)flags.count, unsaved->items, unsaved->count,
					 wants_skipped ? CXTranslationUnit_DetailedPreprocessingRecord : 0,
					 &parsed);
	return parsed;
}

/* NULL, once the error is told, if it does not parse. */
static CXTranslationUnit parse(struct walker *walker, const unsaved_vector *unsaved)
{
	struct finding error = { .kind = FINDING_ERROR,
				 .text = libclang_load(&walker->cx, walker->patch->libclang) };

	for (int try = 0; walker->cx.visitChildren && try < 2; try++) {
		CXTranslationUnit parsed = try_parse(walker, unsaved, try);
		struct finding warnings = { .kind = FINDING_WARNINGS };

		error = first_error(walker, parsed, &warnings.a);
		if (!error.text) {
			tell(walker, warnings, NULL);
			return parsed;
		}
	}
	tell(walker, error, NULL);
	return NULL;
}

static void tell_skipped(struct walker *walker, CXTranslationUnit parsed)
{
	const CXSourceRangeList *skipped = walker->cx.getAllSkippedRanges(parsed);

	for (unsigned i = 0; i < skipped->count; i++) {
		CXSourceLocation location = walker->cx.getRangeStart(skipped->ranges[i]);
		struct spot start = spot_of(walker, location),
			    end = spot_of(walker, walker->cx.getRangeEnd(skipped->ranges[i]));

		if (start.file && !is_system_location(walker, location))
			tell(walker,
			     (struct finding){
				     .kind = FINDING_SKIPPED,
				     .a = start.offset,
				     .b = end.offset,
				     .file = walker_text(walker, walker->cx.getFileName(start.file)) },
			     NULL);
	}
}

void task_judge(struct dwarves_patch *patch, const struct build_unit *unit, struct out *answer)
{
	struct walker walker = { .patch = patch, .unit = unit, .pool = &patch->pool, .answer = answer };
	CXTranslationUnit parsed = parse(&walker, &(unsaved_vector){ 0 });

	if (!parsed)
		return;
	walker.parsed = parsed;
	walker.pointer_size =
		walker.cx.TargetInfo_getPointerWidth(walker.cx.getTranslationUnitTargetInfo(parsed)) / 8;
	walker.cx.visitChildren(walker.cx.getTranslationUnitCursor(parsed), visit_declaration, &walker);
	walker.in_instance = true;
	for (size_t i = 0; i < walker.instances.count; i++) {
		walker.instance_user = walker.instances.items[i].user;
		walker.only_lists = walker.instances.items[i].only_lists;
		judge_tree(&walker, nodes_build(&walker, walker.instances.items[i].function));
	}
	if (!unit->has_exact_flags)
		tell_skipped(&walker, parsed);
	if (patch->pool.has_failed)
		child_out_of_memory();
}

void task_verify(struct dwarves_patch *patch, const struct build_unit *unit, size_t edited,
		 struct out *answer)
{
	struct walker walker = {
		.patch = patch, .unit = unit, .pool = &patch->pool, .answer = answer, .is_verifying = true
	};
	unsaved_vector unsaved = { 0 };

	for (size_t i = 0; i < patch->sources.files.count; i++) {
		struct source *source = patch->sources.files.items[i];
		struct out text = { 0 };

		if (!source->edits.count)
			continue;
		source_print_edited(source, edited, &text);

		struct CXUnsavedFile file = { .Filename = source->real_path,
					      .Contents = pool_keep(&patch->pool, &text) };

		file.Length = strlen(file.Contents);
		pool_push(&patch->pool, &unsaved, file);
	}

	CXTranslationUnit parsed = parse(&walker, &unsaved);

	if (parsed)
		walker.cx.visitChildren(walker.cx.getTranslationUnitCursor(parsed), visit_declaration,
					&walker);
}
