#include "dwarf/format/dialect.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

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

struct dialect dialect_of(unsigned language, const char *producer, unsigned dwarf_version)
{
	struct dialect dialect = { .language = language };

	describe_language(&dialect);
	if (!producer)
		return dialect;

	unsigned long gcc = gcc_version(producer);
	const char *clang = strstr(producer, "clang version ");

	if (clang)
		dialect.clang_version = strtoul(clang + strlen("clang version "), NULL, 10);
	if (strstr(producer, "clang"))
		dialect.notes |= NOTE_CLANG;
	if (gcc && dwarf_version < 5)
		dialect.notes |= NOTE_ATOMIC_UNRECORDED;
	if (gcc && (gcc < 7 || (dwarf_version < 5 && strstr(producer, "-gstrict-dwarf"))))
		dialect.notes |= NOTE_ALIGNMENT_UNRECORDED;
	dialect.declaring_ends_pod = !gcc || strncmp(producer, "GNU C++2", strlen("GNU C++2")) == 0;
	return dialect;
}
