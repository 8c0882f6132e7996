/* Opening and loading the image with libbpf, and saying why that failed. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "bpf/private.h"
#include "process/permissions.h"

/* The most that Linux 5.1 takes. Only the pages that a failure fills are ever touched. */
#define LOG_SIZE (UINT32_MAX >> 8)

static bool wants_log(void)
{
	return getenv("DWARVES_BPF_LOG");
}

/* Add to libbpf's own messages, which leave out a verifier's log that goes to our buffer. */
static PRINTF_LIKE(1, 2) void tell_through_libbpf(const char *format, ...)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	va_list arguments;

	libbpf_set_print(print);
	va_start(arguments, format);
	if (print)
		print(LIBBPF_WARN, format, arguments);
	va_end(arguments);
}

struct dwarves_error *object_open(struct bpf_tracer *tracer, struct bpf_object **out)
{
	const struct bpf_image *image = tracer->image;
	struct bpf_object_open_opts opts = { .sz = sizeof(opts), .object_name = image->name };

	if (!wants_log())
		libbpf_set_print(NULL);
	if (!tracer->log && !(tracer->log = malloc(LOG_SIZE)))
		return error_no_memory();
	opts.kernel_log_buf = tracer->log;
	opts.kernel_log_size = LOG_SIZE;
	opts.btf_custom_path = tracer->types;
	*out = bpf_object__open_mem(image->start, image->end - image->start, &opts);
	if (!*out)
		return error_prefix(error_from_errno(errno), "libbpf cannot read the BPF program '%s'",
				    image->name);
	return NULL;
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/*
 * The log traces the path to the fault, and ends like this, of which we keep the first and third line:
 *
 *	; return table[index];
 *	12: (61) r0 = *(u32 *)(r1 +0)
 *	R1 unbounded memory access, make sure to bounds check any such access
 *	processed 13 insns (limit 1000000) max_states_per_insn 0 total_states 1 peak_states 1 mark_read 1
 */
static struct dwarves_error *verifier_error(const char *name, char *log)
{
	const char *source = "", *reason = "";
	char *rest = NULL;

	for (char *line = strtok_r(log, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		if (starts_with(line, "; "))
			source = line + 2;
		else if (!starts_with(line, "processed ") && !starts_with(line, "verification time") &&
			 !starts_with(line, "stack depth"))
			reason = line;
	}
	return error_with_code(
		DWARVES_ERROR_UNSUPPORTED,
		"the kernel's verifier refuses the BPF program '%s': %s%s%s%s (DWARVES_BPF_LOG=1 shows "
		"its whole log)",
		name, reason, source[0] ? ", at `" : "", source, source[0] ? "`" : "");
}

struct dwarves_error *object_load(struct bpf_tracer *tracer, struct bpf_object *object)
{
	const char *name = tracer->image->name;

	tracer->log[0] = '\0';

	int number = -bpf_object__load(object);

	if (!number)
		return NULL;

	/* libbpf gives ESRCH when it needs the kernel's BTF and finds none. */
	unsigned needs = NEED_BPF | (number == ESRCH ? NEED_KERNEL_BTF : 0);
	struct dwarves_error *error = permission_check(needs);

	if (error)
		return error_prefix(error, "cannot load BPF programs");
	/* Only the log tells the verifier's EACCES from that of a security module. */
	if (tracer->log[0]) {
		tell_through_libbpf("%s", tracer->log);
		return verifier_error(name, tracer->log);
	}
	if (number == EINVAL || number == ENOSYS)
		return error_with_code(
			DWARVES_ERROR_UNSUPPORTED,
			"cannot load the BPF program '%s', which needs Linux 5.15 or later with "
			"CONFIG_BPF_EVENTS=y (DWARVES_BPF_LOG=1 shows more)",
			name);
	return permission_error(needs, number, "cannot load the BPF program '%s'", name);
}

bool is_probe_program(const char *name)
{
	static const char *const names[] = { "probe_hit", "probe_return", "probe_session", "probe_shared_hit",
					     "probe_shared_return" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

/* Both objects come from one image, so their maps are in one order. */
static struct dwarves_error *share_maps(const struct bpf_object *first, struct bpf_object *copy)
{
	struct bpf_map *original = NULL, *map;

	bpf_object__for_each_map(map, copy)
	{
		original = bpf_object__next_map(first, original);

		int number = -bpf_map__reuse_fd(map, bpf_map__fd(original));

		if (number)
			return error_prefix(error_from_errno(number), "cannot share the BPF map '%s'",
					    bpf_map__name(map));
	}
	return NULL;
}

static struct dwarves_error *load_copy(struct bpf_tracer *tracer, struct variant *variant)
{
	struct bpf_program *wanted = bpf_object__find_program_by_name(variant->object, variant->name),
			   *program;

	if (!wanted)
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
				       "the BPF program '%s' has no PROBE_PROGRAMS()", tracer->image->name);
	bpf_object__for_each_program(program, variant->object)
	{
		bpf_program__set_autoload(program, program == wanted);
	}
	bpf_program__set_expected_attach_type(wanted, variant->attach_type);
	if (variant->may_sleep)
		bpf_program__set_flags(wanted, BPF_F_SLEEPABLE);

	struct dwarves_error *error =
		share_maps(tracer->object, variant->object) ?: object_load(tracer, variant->object);

	variant->descriptor = bpf_program__fd(wanted);
	return error;
}

struct dwarves_error *variant_load(struct attachment *attachment, const char *name, unsigned attach_type,
				   int *out)
{
	struct bpf_tracer *tracer = attachment->tracer;
	struct variant variant = { .name = name,
				   .attach_type = attach_type,
				   .may_sleep = attachment->opts->may_sleep };

	for (size_t i = 0; i < tracer->variants.count; i++) {
		const struct variant *loaded = &tracer->variants.items[i];

		if (strcmp(loaded->name, name) == 0 && loaded->attach_type == attach_type &&
		    loaded->may_sleep == variant.may_sleep) {
			*out = loaded->descriptor;
			return NULL;
		}
	}

	struct dwarves_error *error = object_open(tracer, &variant.object) ?: load_copy(tracer, &variant);

	if (!error && !vector_push(&tracer->variants, variant))
		error = error_no_memory();
	if (error)
		bpf_object__close(variant.object);
	*out = variant.descriptor;
	return error;
}

int load_empty_program(unsigned attach_type, unsigned flags)
{
	static const struct bpf_insn return_zero[] = { { .code = BPF_ALU64 | BPF_MOV },
						       { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .expected_attach_type = attach_type, .prog_flags = flags);

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", return_zero, ARRAY_SIZE(return_zero),
			     &opts);
}

bool bpf_uprobes_may_sleep(void)
{
	int program = load_empty_program(0, BPF_F_SLEEPABLE);

	if (program >= 0)
		close(program);
	return program >= 0;
}
