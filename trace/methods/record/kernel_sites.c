/* Finding a plan's methods in the running kernel. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text_file.h"
#include "dwarves_query.h"
#include "methods/kallsyms.h"
#include "methods/planner.h"
#include "methods/record/sites.h"

#define TRACEABLE_FUNCTIONS "available_filter_functions"
/* Trying so few takes less time than reading that list. */
#define FEW_SITES 8
/* From <linux/mount.h>, which clashes with the C library's headers. */
#define FSCONFIG_CMD_CREATE 6

/* Offsets into another build would put probes anywhere. A version cannot tell builds apart; a build ID can.
 */
static struct dwarves_error *check_build_id(const struct probe_image *image)
{
	char path[PATH_MAX] = "/sys/kernel/notes";
	struct out notes = { 0 };

	if (image->module)
		snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", image->module);
	if (image->module && !path_exists(path))
		return error_in_file(error_new("not loaded: modprobe %s", image->module), image->path);

	struct dwarves_error *error = text_file_read_bytes(path, &notes);

	if (!error && !memmem(notes.text, notes.length, image->build_id, image->build_id_size))
		error = error_in_file(error_new("another build is running: its build ID differs"),
				      image->path);
	out_discard(&notes);
	return error;
}

/* By its own name if that is unique, which works without addresses too; otherwise from its anchor. */
static struct site locate(struct probe_plan *plan, const struct method *method,
			  const struct kallsyms *kallsyms)
{
	const char *module = method->image->module;
	struct site site = { .image = method->image, .symbol = method->symbol };
	size_t count;
	const struct kallsym *running = kallsyms_find(kallsyms, module, site.symbol, &count);

	if (count != 1 && method->anchor) {
		site.symbol = method->anchor->name;
		site.offset = method->copy->place->offset - method->anchor->place->offset;
		running = kallsyms_find(kallsyms, module, site.symbol, NULL);
	}
	if (running && running->address)
		site.running_address = running->address + site.offset;
	if (module)
		site.symbol = path_format(&plan->arena, "%s:%s", module, site.symbol);
	return site;
}

struct dwarves_error *sites_add_kernel(struct sites *sites, struct probe_plan *plan,
				       const struct kallsyms *kallsyms)
{
	struct dwarves_error *error = NULL;

	for (size_t i = 0; !error && plan->source == FROM_KERNEL_DWARF && i < plan->images.count; i++)
		error = check_build_id(&plan->images.items[i]);
	for (size_t i = 0; !error && i < plan->probed.count; i++) {
		struct site site = locate(plan, &plan->probed.items[i], kallsyms);

		row_set_entry(&site.row, plan, i);
		if (!site.symbol || !vector_push(&sites->all, site))
			error = error_no_memory();
	}
	return error;
}

/* Where tracefs is not mounted, root gets a mount that is attached nowhere, and goes with its descriptor. */
static int open_traceable_functions(void)
{
	int list = open("/sys/kernel/tracing/" TRACEABLE_FUNCTIONS, O_RDONLY | O_CLOEXEC);

	if (list < 0 && errno == ENOENT)
		list = open("/sys/kernel/debug/tracing/" TRACEABLE_FUNCTIONS, O_RDONLY | O_CLOEXEC);
	if (list >= 0 || errno != ENOENT)
		return list;

	int context = (int)syscall(SYS_fsopen, "tracefs", 0);
	bool is_created =
		context >= 0 && syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0;
	int top = is_created ? (int)syscall(SYS_fsmount, context, 0, 0) : -1;

	if (top >= 0) {
		list = openat(top, TRACEABLE_FUNCTIONS, O_RDONLY | O_CLOEXEC);
		close(top);
	}
	if (context >= 0)
		close(context);
	return list;
}

/* Lines read "tcp_close", or "xfs_file_open [xfs]". @names stays empty if the list cannot be read whole. */
static bool read_traceable_functions(struct map *names)
{
	int descriptor = open_traceable_functions();
	FILE *list = descriptor < 0 ? NULL : fdopen(descriptor, "r");
	bool has_memory = list || descriptor < 0;
	char line[1024];

	while (list && has_memory && fgets(line, sizeof(line), list))
		has_memory = map_put(names, XXH3_64bits(line, strcspn(line, " \n")), names);
	if (list && ferror(list))
		map_free(names);
	if (list)
		fclose(list);
	else if (descriptor >= 0)
		close(descriptor);
	return has_memory;
}

/* A link takes all its sites or none. Finding 81 bad ones of 1,368 by halving made detaching take 8 s. */
bool sites_drop_notrace(struct sites *sites, const struct probe_plan *plan)
{
	struct map names = { 0 };
	bool has_memory = sites->all.count <= FEW_SITES || read_traceable_functions(&names);
	size_t kept = 0;

	for (size_t i = 0; i < sites->all.count; i++) {
		size_t method = sites->all.items[i].row.method;
		const char *symbol = plan->probed.items[method].symbol;

		if (has_memory && names.count && !map_get(&names, XXH3_64bits(symbol, strlen(symbol))))
			sites->methods[method].obstacle = "notrace: the kernel keeps its tracers out of it";
		else
			sites->all.items[kept++] = sites->all.items[i];
	}
	sites->all.count = kept;
	map_free(&names);
	return has_memory;
}

static bool find_member(const struct probe_plan *plan, const char *name, const char *path, uint64_t *offset)
{
	const struct dwarves_type *type = dwarves_model_find(plan->model, name, NULL);
	struct dwarves_path *member = NULL;

	type = type ? dwarves_type_definition(type, NULL) : NULL;
	if (type)
		error_free(dwarves_type_member_by_path(type, path, &member));
	if (!member)
		return false;
	*offset = member->bit_offset / 8;
	dwarves_path_free(member);
	return true;
}

/*
 * The count tells whether an interrupt is being served. arm64 has it in the task. x86-64 has a variable for
 * each CPU, which from Linux 6.2 to 6.14 is a member of pcpu_hot, and is listed only with
 * CONFIG_KALLSYMS_ALL.
 */
void settings_find_preempt_count(struct record_settings *settings, const struct probe_plan *plan,
				 const struct kallsyms *kallsyms)
{
	const struct kallsym *offsets = kallsyms_find(kallsyms, NULL, "__per_cpu_offset", NULL);
	const struct kallsym *variable = kallsyms_find(kallsyms, NULL, "__preempt_count", NULL);
	uint64_t offset = 0;

	if (find_member(plan, "struct task_struct", "thread_info.preempt_count", &offset)) {
		settings->preempt_count_place = PREEMPT_COUNT_IN_TASK;
		settings->preempt_count = offset;
		return;
	}
	if (!variable && find_member(plan, "struct pcpu_hot", "preempt_count", &offset))
		variable = kallsyms_find(kallsyms, NULL, "pcpu_hot", NULL);
	if (!variable || !offsets || !offsets->address)
		return;
	settings->preempt_count_place = PREEMPT_COUNT_PER_CPU;
	settings->preempt_count = variable->address + offset;
	settings->per_cpu_offsets = offsets->address;
}
