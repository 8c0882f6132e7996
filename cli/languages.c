#include "languages.h"

#include <strings.h>

#include "base/util.h"
#include "command.h"

enum {
	MIPS_ASSEMBLER = 0x8001 /* what GNU as and clang give to assembly for every machine */
};

/* By DW_LANG_ value. */
static const char *const names[] = {
	NULL,		"c89",	     "c",
	"ada83",	"c++",	     "cobol74",
	"cobol85",	"fortran77", "fortran90",
	"pascal83",	"modula2",   "java",
	"c99",		"ada95",     "fortran95",
	"pli",		"objc",	     "objc++",
	"upc",		"d",	     "python",
	"opencl",	"go",	     "modula3",
	"haskell",	"c++03",     "c++11",
	"ocaml",	"rust",	     "c11",
	"swift",	"julia",     "dylan",
	"c++14",	"fortran03", "fortran08",
	"renderscript", "bliss",     "kotlin",
	"zig",		"crystal",   NULL,
	"c++17",	"c++20",     "c17",
	"fortran18",	"ada2005",   "ada2012",
	"hip",		"assembly",  [0x3a] = "c++23",
	[0x3e] = "c23",
};

unsigned language_number(const char *name)
{
	if (strcasecmp(name, "asm") == 0)
		return MIPS_ASSEMBLER;
	for (unsigned i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i] && strcasecmp(name, names[i]) == 0)
			return i;
	exit_on(error_new("unknown language '%s': try c89, c99, c11, c++, c++14, rust, go or asm", name));
	return 0;
}
