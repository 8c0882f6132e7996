/* The functions of libclang that we use, found at run time. Release 14 has them all. */
#pragma once

#include <clang-c/CXCompilationDatabase.h>
#include <clang-c/Index.h>
#include <stdbool.h>

/* clang-format off */
#define LIBCLANG_FUNCTIONS(X) \
	X(CXXMethod_isDefaulted) X(CXXMethod_isVirtual) X(CompilationDatabase_fromDirectory) \
	X(CompilationDatabase_getAllCompileCommands) X(CompileCommand_getArg) X(CompileCommand_getDirectory) \
	X(CompileCommand_getFilename) X(CompileCommand_getNumArgs) X(CompileCommands_getCommand) \
	X(CompileCommands_getSize) X(Cursor_Evaluate) X(Cursor_getArgument) X(Cursor_getNumArguments) \
	X(Cursor_getOffsetOfField) X(Cursor_hasAttrs) X(Cursor_isAnonymous) X(Cursor_isAnonymousRecordDecl) \
	X(Cursor_isBitField) X(EvalResult_dispose) X(EvalResult_getAsLongLong) X(EvalResult_getKind) \
	X(Location_isInSystemHeader) X(Type_getAlignOf) X(Type_getNumTemplateArguments) X(Type_getSizeOf) \
	X(Type_getTemplateArgumentAsType) X(Type_getValueType) X(Type_visitFields) X(createIndex) \
	X(disposeString) X(equalCursors) X(getAllSkippedRanges) X(getArgType) X(getArrayElementType) \
	X(getCString) X(getCanonicalType) X(getClangVersion) X(getCursorDefinition) X(getCursorExtent) \
	X(getCursorLinkage) X(getCursorLocation) X(getCursorPrettyPrinted) X(getCursorReferenced) \
	X(getCursorResultType) X(getCursorSemanticParent) X(getCursorSpelling) X(getCursorType) X(getCursorUSR) \
	X(getDiagnostic) X(getDiagnosticLocation) X(getDiagnosticSeverity) X(getDiagnosticSpelling) \
	X(getExpansionLocation) X(getFieldDeclBitWidth) X(getFileName) X(getNumArgTypes) X(getNumDiagnostics) \
	X(getPointeeType) X(getRangeEnd) X(getRangeStart) X(getSpecializedCursorTemplate) \
	X(getTranslationUnitCursor) X(getTypeDeclaration) X(getTypeSpelling) X(hashCursor) \
	X(isConstQualifiedType) X(isCursorDefinition) X(isExpression) X(isFunctionTypeVariadic) \
	X(isVolatileQualifiedType) X(parseTranslationUnit2) X(visitChildren) X(Cursor_getStorageClass) \
	X(getFileContents) X(getFileLocation) X(getTranslationUnitTargetInfo) X(TargetInfo_getPointerWidth)
/* clang-format on */

struct libclang {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declarator */
#define DECLARE(name) __typeof__(clang_##name) *name;
	LIBCLANG_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* C++20's `T(1, 2)` for an aggregate. The headers of releases before 16 do not name it. */
#define CURSOR_PARENTHESIZED_LIST 155

/* NULL on success, and otherwise the cause. Only for a child process: it changes the environment. */
const char *libclang_load(struct libclang *clang, const char *name);
