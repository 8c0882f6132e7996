/* In a build without libclang's headers, the probe finds nothing, and so no other task is ever started. */
#include "patch/clang/tasks.h"

#ifndef HAVE_LIBCLANG

void task_probe(const struct dwarves_patch *patch, struct out *answer)
{
	static const char strings[] = "\0this build of dwarves was made without libclang's headers";

	(void)patch;
	out_bytes(answer, strings, sizeof(strings));
}

void task_judge(struct dwarves_patch *patch, const struct build_unit *unit, struct out *answer)
{
	(void)patch;
	(void)unit;
	finding_write(answer, &(struct finding){ .kind = FINDING_ERROR, .text = "there is no libclang" });
}

void task_verify(struct dwarves_patch *patch, const struct build_unit *unit, size_t edited,
		 struct out *answer)
{
	(void)edited;
	task_judge(patch, unit, answer);
}

#endif
