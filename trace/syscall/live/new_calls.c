/* Rows for calls that are newer than our tables, from the names and C types that the kernel keeps for
 * tracing. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <ctype.h>

#include "bpf/tracer.h"
#include "syscall/live/own_tables.h"

/* Numbers are given out in order. Stop after this many unused ones past the last that is known. */
#define LONGEST_GAP 32

extern const struct bpf_image question_bpf_image;

static bool is_identifier(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length && !text[length];
}

static bool has_ending(const char *text, const char *ending)
{
	size_t length = strlen(text), ending_length = strlen(ending);

	return length >= ending_length && strcmp(text + length - ending_length, ending) == 0;
}

static const char *kind_of_number(const char *name, const char *type)
{
	bool is_wide =
		strstr(type, "long") || strstr(type, "64") || strstr(type, "size_t") || strstr(type, "off_t");
	bool is_unsigned = strstr(type, "unsigned") || strstr(type, "u32") || strstr(type, "u64") ||
			   strstr(type, "size_t");

	if (has_ending(name, "dfd") && !has_ending(name, "pidfd"))
		return "dirfd";
	if (has_ending(name, "fd"))
		return "fd";
	if (strcmp(type, "umode_t") == 0)
		return "mode";
	if (strstr(name, "flag") || strstr(name, "addr") || strcmp(name, "start") == 0)
		return is_wide ? "hex" : "xint";
	if (is_wide)
		return is_unsigned ? "ulong" : "long";
	return is_unsigned ? "uint" : "int";
}

/* The kernel's types do not tell a buffer from a string, nor an array from one struct. */
static void write_kind(struct out *text, const char *name, const char *type)
{
	bool is_const = strncmp(type, "const ", strlen("const ")) == 0;
	const char *star = strchr(type, '*');
	char tag[64];

	type += is_const ? strlen("const ") : 0;
	if (!star)
		out_text(text, kind_of_number(name, type));
	else if (is_const && strcmp(type, "char *") == 0 && !strstr(name, "buf"))
		out_text(text, "<string");
	else if (!strchr(star + 1, '*') && sscanf(type, "struct %63[A-Za-z0-9_]", tag) == 1)
		out_format(text, "%c%s", is_const ? POINTS_IN : POINTS_IN_AND_OUT, tag);
	else
		out_text(text, "hex");
}

static void write_call(struct out *text, const struct call *known, const struct call_question *answer)
{
	const char *name = known ? known->name : answer->name + strlen("sys_");
	bool has_descriptor = false, has_path = false;

	if (!is_identifier(name))
		return;
	for (size_t i = 0; i < answer->argument_count; i++) {
		if (!is_identifier(answer->names[i]))
			return;
		has_descriptor |= has_ending(answer->names[i], "fd");
		has_path |= has_ending(answer->names[i], "filename") || strstr(answer->names[i], "path");
	}
	if (!known)
		out_format(text, "constant calls %s %llx ffffffff\n", name,
			   (unsigned long long)answer->number);
	out_format(text, "call %s -%s%s long", name, has_path ? "F" : "", has_descriptor ? "D" : "");
	for (size_t i = 0; i < answer->argument_count; i++) {
		out_format(text, " %s:", answer->names[i]);
		write_kind(text, answer->names[i], answer->types[i]);
	}
	out_char(text, '\n');
}

/* False if the kernel does not answer. */
static bool ask(struct bpf_tracer *tracer, struct call_question *question)
{
	const struct bpf_program *program =
		bpf_object__find_program_by_name(bpf_tracer_object(tracer), "describe_call");
	struct bpf_test_run_opts run = { .sz = sizeof(run) };
	int map = bpf_tracer_map(tracer, "questions");
	uint32_t zero = 0;

	return bpf_map_update_elem(map, &zero, question, BPF_ANY) == 0 &&
	       bpf_prog_test_run_opts(bpf_program__fd(program), &run) == 0 && run.retval &&
	       bpf_map_lookup_elem(map, &zero, question) == 0;
}

struct dwarves_error *describe_new_calls(const struct call_tables *tables, struct out *text)
{
	struct bpf_tracer *tracer = NULL;
	struct dwarves_error *error = bpf_tracer_open(&question_bpf_image, &tracer);
	size_t last = NUMBER_LIMIT - 1;

	if (!error)
		error = bpf_tracer_load(tracer, &(struct bpf_load_opts){ .ring_size = 1 });
	while (last && !tables->calls[0][last])
		last--;
	for (size_t number = 0; !error && number < min_u64(last + LONGEST_GAP, NUMBER_LIMIT - 1); number++) {
		const struct call *known = tables->calls[0][number];
		struct call_question question = { .number = number };

		if (known && known->classes)
			continue;
		if (!ask(tracer, &question))
			break;
		if (strncmp(question.name, "sys_", strlen("sys_")) != 0 ||
		    strstr(question.name, "ni_syscall"))
			continue;
		write_call(text, known, &question);
		last = max_u64(last, number);
	}
	bpf_tracer_close(tracer);
	if (error && dwarves_error_code(error) == DWARVES_ERROR_NO_MEMORY)
		return error;
	/* Kernels before 5.16 cannot be asked. Whoever meets such a call is told that it is not known. */
	error_free(error);
	return NULL;
}
