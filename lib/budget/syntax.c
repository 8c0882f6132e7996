#include "budget/syntax.h"

#include <ctype.h>

#define SHRINK "Reorder the members, remove or narrow some, or raise the limit."
#define REORDER "Reorder the members so that small ones fill the gaps, or raise the limit."
#define MOVE_BACK "Add new members after it, or change the budget if nothing depends on its place."
#define SAVE "Look for the largest symbols and shrink or remove some, or raise the limit."

const struct subject_syntax subject_syntax[SUBJECT_KINDS] = {
	[SUBJECT_TYPE] = { .word = "type", .example = "type sock, ioctl_*" },
	[SUBJECT_PROGRAM] = { .word = "program", .example = "program" },
	[SUBJECT_SECTION] = { .word = "section", .example = "section .data, .bss" },
	[SUBJECT_FILE] = { .word = "file", .example = "file main.c, radio/*" },
	[SUBJECT_SYMBOL] = { .word = "symbol", .example = "symbol rx_buffer, tx_*" },
};

const struct limit_syntax limit_syntax[LIMIT_KINDS] = {
	[LIMIT_SIZE] = {
		.kind = { .word = "size",
			  .title = "The size of a type, or of a part of the program",
			  .description = "It takes no more bytes than the budget allows, or exactly as many "
					 "as that states.",
			  .cure = SHRINK },
		.example = "size <= 64",
		.has_number = true,
	},
	[LIMIT_CACHELINES] = {
		.kind = { .word = "cachelines",
			  .title = "The cachelines that a type takes",
			  .description = "A type spans no more cachelines than the budget allows.",
			  .cure = SHRINK },
		.example = "cachelines <= 2",
		.has_number = true,
	},
	[LIMIT_HOLES] = {
		.kind = { .word = "holes",
			  .title = "The number of holes in a type",
			  .description = "A type has no more holes between its members than the budget "
					 "allows.",
			  .cure = REORDER },
		.example = "holes <= 1",
		.has_number = true,
	},
	[LIMIT_HOLE_BYTES] = {
		.kind = { .word = "hole_bytes",
			  .title = "The bytes in the holes of a type",
			  .description = "The holes between a type's members add up to no more than the "
					 "budget allows.",
			  .cure = REORDER },
		.example = "hole_bytes <= 4",
		.has_number = true,
	},
	[LIMIT_BIT_HOLES] = {
		.kind = { .word = "bit_holes",
			  .title = "The number of bit holes in a type",
			  .description = "A type has no more runs of unused bits than the budget allows.",
			  .cure = "Put the bit-fields next to each other, or raise the limit." },
		.example = "bit_holes <= 1",
		.has_number = true,
	},
	[LIMIT_PADDING] = {
		.kind = { .word = "padding",
			  .title = "The bytes after the last member",
			  .description = "A type ends in no more unused bytes than the budget allows.",
			  .cure = REORDER },
		.example = "padding <= 4",
		.has_number = true,
	},
	[LIMIT_OFFSET] = {
		.kind = { .word = "offset",
			  .title = "The offset of a member",
			  .description = "A member lies at the byte where the budget puts it.",
			  .cure = MOVE_BACK },
		.example = "offset lock == 16",
		.members = ONE_MEMBER,
		.has_number = true,
	},
	[LIMIT_BIT_OFFSET] = {
		.kind = { .word = "bit_offset",
			  .title = "The first bit of a member",
			  .description = "A member starts at the bit where the budget puts it.",
			  .cure = MOVE_BACK },
		.example = "bit_offset flag == 35",
		.members = ONE_MEMBER,
		.has_number = true,
	},
	[LIMIT_NO_PADDING] = {
		.kind = { .word = "no_padding",
			  .title = "Every bit belongs to a member",
			  .description = "Neither a type nor anything that it holds has unused bits, "
					 "through which old data could leak.",
			  .cure = "Reorder the members, or give the unused bits a name." },
		.example = "no_padding",
	},
	[LIMIT_SAME_CACHELINE] = {
		.kind = { .word = "same_cacheline",
			  .title = "Members lie within one cacheline",
			  .description = "Members that are used together have all their bytes in one "
					 "cacheline.",
			  .cure = "Declare the members next to each other, near the start of a cacheline." },
		.example = "same_cacheline lock, count",
		.members = SEVERAL_MEMBERS,
	},
	[LIMIT_DIFFERENT_CACHELINES] = {
		.kind = { .word = "different_cachelines",
			  .title = "No two of some members share a cacheline",
			  .description = "Members that different processors write lie in different "
					 "cachelines.",
			  .cure = "Move the members apart, or align the later one to a cacheline." },
		.example = "different_cachelines head, tail",
		.members = SEVERAL_MEMBERS,
	},
	[LIMIT_RAM] = {
		.kind = { .word = "ram",
			  .title = "The RAM that static data takes",
			  .description = "Variables and all else that is in RAM from the start fit the budget.",
			  .cure = SAVE },
		.example = "ram <= 2 KiB",
		.has_number = true,
	},
	[LIMIT_FLASH] = {
		.kind = { .word = "flash",
			  .title = "The bytes that the image stores",
			  .description = "Code, constants and the first values of variables fit the budget.",
			  .cure = SAVE },
		.example = "flash <= 32 KiB",
		.has_number = true,
	},
	[LIMIT_UNMATCHED] = {
		.kind = { .word = DWARVES_LIMIT_UNMATCHED,
			  .title = "Every name in a budget matches something",
			  .description = "A rule whose names match nothing would pass without checking "
					 "anything.",
			  .cure = "Correct the name, add the file that defines it, or mark the rule as optional." },
	},
};

const char *budget_comment(const char *line)
{
	const char *at = line;

	for (; *at; at++) {
		/* As in {closure#2}. */
		bool is_in_name =
			at != line && isgraph((unsigned char)at[-1]) && isdigit((unsigned char)at[1]);

		if (*at == '#' && !is_in_name)
			break;
	}
	return at;
}
