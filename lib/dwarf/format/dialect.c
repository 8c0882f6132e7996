#include "dwarf/format/dialect.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "arch/arch.h"
#include "base/hash.h"
#include "elf/debug_file.h"
#include "model/type.h"

/* Languages that are newer than the dwarf.h of elfutils 0.188. */
enum {
	LANGUAGE_CXX_17 = 0x2a,
	LANGUAGE_CXX_20 = 0x2b,
	LANGUAGE_C17 = 0x2c,
	LANGUAGE_FORTRAN18 = 0x2d,
	LANGUAGE_ADA2005 = 0x2e,
	LANGUAGE_ADA2012 = 0x2f,
	LANGUAGE_HIP = 0x30,
	LANGUAGE_CXX_23 = 0x3a,
	LANGUAGE_C23 = 0x3e,
};

static void describe_language(struct dialect *dialect)
{
	switch (dialect->language) {
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case LANGUAGE_CXX_17:
	case LANGUAGE_CXX_20:
	case LANGUAGE_CXX_23:
	case LANGUAGE_HIP:
	case DW_LANG_ObjC_plus_plus:
		dialect->notes = NOTE_CXX;
		break;
	case 0:
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case LANGUAGE_C17:
	case LANGUAGE_C23:
	case DW_LANG_ObjC:
	case DW_LANG_OpenCL:
	case DW_LANG_UPC:
		break;
	case DW_LANG_Rust:
		dialect->traits = TRAIT_FOREIGN | TRAIT_RUST;
		break;
	case DW_LANG_Ada83:
	case DW_LANG_Ada95:
	case LANGUAGE_ADA2005:
	case LANGUAGE_ADA2012:
	case DW_LANG_Cobol74:
	case DW_LANG_Cobol85:
	case DW_LANG_Fortran77:
	case DW_LANG_Fortran90:
	case DW_LANG_Fortran95:
	case DW_LANG_Fortran03:
	case DW_LANG_Fortran08:
	case LANGUAGE_FORTRAN18:
	case DW_LANG_Pascal83:
	case DW_LANG_Modula2:
	case DW_LANG_Modula3:
	case DW_LANG_PL1:
	case DW_LANG_Julia:
		dialect->first_index = 1;
		dialect->traits = TRAIT_FOREIGN;
		break;
	default:
		dialect->traits = TRAIT_FOREIGN;
	}
}

/* The major version in a producer such as "GNU C17 12.2.0 -g", or 0 if it is not gcc's. */
static unsigned long gcc_version(const char *producer)
{
	const char *after_language = strncmp(producer, "GNU ", 4) == 0 ? strchr(producer + 4, ' ') : NULL;

	return after_language ? strtoul(after_language, NULL, 10) : 0;
}

static unsigned long flag_number(const struct compiler *compiler, const char *prefix)
{
	const char *value = compiler_flag_value(compiler, prefix);

	return value ? strtoul(value, NULL, 10) : 0;
}

static enum pod_rule gcc_pod_rule(const struct compiler *compiler)
{
	/* Before version 11, gcc calls C++2a "C++17". */
	bool is_cxx_20 = strncmp(compiler->producer, "GNU C++2", strlen("GNU C++2")) == 0 ||
			 compiler_flag_value(compiler, "-std=c++2") ||
			 compiler_flag_value(compiler, "-std=gnu++2");
	unsigned long abi_version = flag_number(compiler, "-fabi-version=");
	bool has_abi_21 = compiler->gcc_version >= 16 && (!abi_version || abi_version >= 21);

	return is_cxx_20 && compiler->gcc_version >= 9 && !has_abi_21 ? POD_UNTIL_CONSTRUCTOR
								      : POD_UNTIL_EXPLICIT;
}

static enum pod_rule pod_rule_of(const struct compiler *compiler)
{
	if (compiler->gcc_version)
		return gcc_pod_rule(compiler);

	unsigned long version = flag_number(compiler, "-fclang-abi-compat=") ?: compiler->clang_version;

	/* For a compiler that we do not know, this is the rule that promises least. */
	return version && version < 16 ? POD_UNTIL_DECLARED : POD_UNTIL_PROVIDED;
}

static void describe_producer(struct dialect *dialect, const char *producer, unsigned dwarf_version,
			      const struct arch *arch)
{
	const char *clang = strstr(producer, "clang version ");
	const struct compiler compiler = {
		.producer = producer,
		.gcc_version = gcc_version(producer),
		.clang_version = clang ? strtoul(clang + strlen("clang version "), NULL, 10) : 0,
	};
	unsigned gcc = compiler.gcc_version;
	bool has_dwarf_5_attributes = gcc >= 7 && (dwarf_version >= 5 || !strstr(producer, "-gstrict-dwarf"));

	dialect->clang_version = compiler.clang_version;
	dialect->notes |= notes_of_abi_options(compiler_abi_options(&compiler, arch));
	if (strstr(producer, "clang"))
		dialect->notes |= NOTE_CLANG;
	if (gcc && dwarf_version < 5)
		dialect->notes |= NOTE_ATOMIC_UNRECORDED;
	if (gcc && !has_dwarf_5_attributes)
		dialect->notes |= NOTE_ALIGNMENT_UNRECORDED;
	if (dialect->notes & NOTE_CXX) {
		dialect->pod_rule = pod_rule_of(&compiler);
		dialect->notes |= NOTE_FIRST_POD_RULE << dialect->pod_rule;
		dialect->records_deleted =
			has_dwarf_5_attributes || (compiler.clang_version >= 10 && dwarf_version >= 5);
		dialect->records_defaulted = has_dwarf_5_attributes;
	}
}

struct dialect dialect_of(unsigned language, const char *producer, unsigned dwarf_version,
			  const struct elf_target *target)
{
	struct dialect dialect = { .language = language };

	describe_language(&dialect);
	dialect.notes |= notes_of_abi_options(target->abi_options);
	if (producer)
		describe_producer(&dialect, producer, dwarf_version, arch_of(target->machine));

	const uint64_t content[] = { dialect.notes,	     dialect.traits,   dialect.clang_version,
				     dialect.first_index,    dialect.pod_rule, dialect.records_defaulted,
				     dialect.records_deleted };

	dialect.key = hash_bytes(content, sizeof(content)).low << 16;
	return dialect;
}

static bool is_constructor(enum method_kind kind)
{
	return kind == METHOD_CONSTRUCTOR || kind == METHOD_COPY_CONSTRUCTOR ||
	       kind == METHOD_MOVE_CONSTRUCTOR;
}

/* Whether a body of the user's in a method of this kind makes its class travel by reference. */
static bool decides_passing(enum method_kind kind)
{
	return kind == METHOD_COPY_CONSTRUCTOR || kind == METHOD_MOVE_CONSTRUCTOR ||
	       kind == METHOD_DESTRUCTOR;
}

/* Whether merely declaring @method, even as defaulted or deleted, makes its class no POD. */
static bool declaring_ends_pod(enum pod_rule rule, const struct method_facts *method)
{
	if (rule == POD_UNTIL_DECLARED)
		return true;
	return is_constructor(method->kind) &&
	       (rule == POD_UNTIL_CONSTRUCTOR || (rule == POD_UNTIL_EXPLICIT && method->is_explicit));
}

static unsigned pod_notes(const struct dialect *dialect, const struct method_facts *method)
{
	/* A compiler lists an implicit constructor or assignment only if it is not trivial. */
	if (method->is_artificial)
		return NOTE_NOT_POD;
	if (method->kind == METHOD_OTHER || (method->is_template && !is_constructor(method->kind)))
		return 0;

	unsigned by_rule = declaring_ends_pod(dialect->pod_rule, method) ? NOTE_NOT_POD_BY_RULE : 0;
	bool cannot_be_defaulted =
		method->is_template || (method->kind == METHOD_CONSTRUCTOR && method->has_own_parameters);

	if (method->kind == METHOD_MOVE_ASSIGNMENT || method->is_defaulted || method->is_deleted)
		return by_rule;
	if (!dialect->records_deleted)
		return by_rule | NOTE_MAY_NOT_BE_POD;
	if (dialect->records_defaulted || cannot_be_defaulted)
		return NOTE_NOT_POD;
	/* It may be defaulted, and then the class may be POD. See lib/layout/doubts.h. */
	return by_rule | NOTE_MAY_NOT_BE_POD | (decides_passing(method->kind) ? NOTE_MAY_PROVIDE_COPY : 0);
}

static unsigned passing_notes(const struct dialect *dialect, const struct method_facts *method)
{
	if (method->is_template)
		return 0;
	/* Declaring it deletes the implicit copy constructor. */
	if (method->kind == METHOD_MOVE_ASSIGNMENT && !method->is_artificial)
		return NOTE_COPY_DELETED;
	if (!decides_passing(method->kind))
		return 0;
	if (method->is_deleted)
		return method->kind == METHOD_DESTRUCTOR ? 0 : NOTE_COPY_DELETED;
	/* clang says of the class itself how it is passed. */
	if (dialect->notes & NOTE_CLANG)
		return 0;
	if (method->is_defaulted)
		return method->kind == METHOD_DESTRUCTOR ? 0 : NOTE_COPY_DEFAULTED;
	return NOTE_PASSED_BY_REFERENCE;
}

unsigned dialect_method_notes(const struct dialect *dialect, const struct method_facts *method)
{
	return pod_notes(dialect, method) | passing_notes(dialect, method);
}

unsigned dialect_class_notes(uint64_t calling_convention)
{
	if (calling_convention == DW_CC_pass_by_reference)
		return NOTE_PASSED_BY_REFERENCE;
	return calling_convention == DW_CC_pass_by_value ? NOTE_PASSED_BY_VALUE : 0;
}
