#include "elf/dwarf_sections.h"

#include <stdatomic.h>

#include "base/workers.h"
#include "elf/inflate.h"
#include "elf/relocate.h"

enum {
	/* These follow the values of enum debug_section. */
	KIND_INFO = DEBUG_SECTION_COUNT,
	KIND_TYPES,
	KIND_COUNT,

	/* Compressed bytes that are worth starting a thread for. */
	BYTES_PER_THREAD = 256 << 10,
};

static const struct kind {
	const char *name;
	unsigned needs; /* enum debug_want */
} kinds[KIND_COUNT] = {
	[DEBUG_ABBREV] = { "abbrev" },
	[DEBUG_STR] = { "str" },
	[DEBUG_STR_OFFSETS] = { "str_offsets" },
	[DEBUG_LINE_STR] = { "line_str" },
	[DEBUG_CU_INDEX] = { "cu_index" },
	[DEBUG_TU_INDEX] = { "tu_index" },
	[DEBUG_LINE] = { "line", DEBUG_WANT_LINES },
	[DEBUG_ADDR] = { "addr", DEBUG_WANT_ADDRESSES },
	[DEBUG_RANGES] = { "ranges", DEBUG_WANT_ADDRESSES },
	[DEBUG_RNGLISTS] = { "rnglists", DEBUG_WANT_ADDRESSES },
	[DEBUG_LOC] = { "loc", DEBUG_WANT_LOCATIONS },
	[DEBUG_LOCLISTS] = { "loclists", DEBUG_WANT_LOCATIONS },
	[DEBUG_ARANGES] = { "aranges", DEBUG_WANT_LOOKUP },
	[DEBUG_FRAME] = { "frame", DEBUG_WANT_LOOKUP },
	[KIND_INFO] = { "info" },
	[KIND_TYPES] = { "types" },
};

/* One section to make ready. */
struct task {
	const struct section *section, *relocations;
	unsigned kind;
	uint64_t size; /* once decompressed */
	struct dwarves_error *error;
};

struct plan {
	struct debug_backing *backing;
	struct relocator relocator;
	VECTOR(struct task) tasks;
	atomic_size_t next_task;
	uint64_t total_size, compressed_size;
	uint64_t kind_sizes[KIND_COUNT]; /* of all sections of each kind */
};

static bool skip_prefix(const char **text, const char *prefix)
{
	size_t length = strlen(prefix);

	if (strncmp(*text, prefix, length) != 0)
		return false;
	*text += length;
	return true;
}

/* FAMILY_NONE if @section is not DWARF that we read. */
static enum dwarf_family classify(const struct section *section, unsigned *kind)
{
	const char *name = section->name;
	bool is_lto = skip_prefix(&name, ".gnu.debuglto_");

	if (section->type == SHT_NOBITS || !section->size ||
	    !(skip_prefix(&name, ".debug_") || skip_prefix(&name, ".zdebug_")))
		return FAMILY_NONE;
	for (*kind = 0; *kind < KIND_COUNT; ++*kind) {
		const char *rest = name;

		if (!skip_prefix(&rest, kinds[*kind].name))
			continue;
		if (!is_lto && (!strcmp(rest, ".dwo") || *kind == DEBUG_CU_INDEX || *kind == DEBUG_TU_INDEX))
			return FAMILY_SPLIT;
		if (!*rest)
			return is_lto ? FAMILY_LTO : FAMILY_PLAIN;
	}
	return FAMILY_NONE;
}

bool dwarf_sections_present(const struct object *object, enum dwarf_family family)
{
	for (size_t i = 1; i < object->section_count; i++) {
		unsigned kind = 0;

		if (classify(&object->sections[i], &kind) == family && kind >= KIND_INFO)
			return true;
	}
	return false;
}

enum dwarf_family dwarf_sections_best(const struct object *object)
{
	for (enum dwarf_family family = FAMILY_PLAIN; family <= FAMILY_LTO; family++)
		if (dwarf_sections_present(object, family))
			return family;
	return FAMILY_NONE;
}

/* The limit holds for all sections together, since any number of them may claim the same bytes. */
static struct dwarves_error *count_size(struct plan *plan, const struct section *section, uint64_t *size)
{
	const struct object *object = &plan->backing->object;
	struct packed_section packed;
	struct dwarves_error *error = object_locate_section(object, section, &packed);

	if (error)
		return error;
	*size = packed.size;
	plan->total_size += packed.size;
	plan->compressed_size += packed.format ? packed.bytes.size : 0;
	return plan->total_size > object->size_limit ? inflate_refuse_size() : NULL;
}

static struct dwarves_error *choose_sections(struct plan *plan, enum dwarf_family family, unsigned wants)
{
	const struct object *object = &plan->backing->object;
	bool seen[KIND_COUNT] = { 0 };

	for (size_t i = 1; i < object->section_count; i++) {
		struct task task = { &object->sections[i] };

		if (classify(task.section, &task.kind) != family || (kinds[task.kind].needs & ~wants))
			continue;
		/* Without relocations, nothing tells which of them an offset is into. */
		if (seen[task.kind] && task.kind < KIND_INFO && !object->is_relocatable)
			return error_with_code(DWARVES_ERROR_UNSUPPORTED,
					       "is linked, but has several %s sections", task.section->name);
		seen[task.kind] = true;

		struct dwarves_error *error = count_size(plan, task.section, &task.size);

		if (error)
			return error;
		if (!vector_push(&plan->tasks, task))
			return error_no_memory();
	}
	return NULL;
}

static int compare_file_order(const void *first, const void *second)
{
	const struct task *a = first, *b = second;

	return COMPARE(a->section, b->section);
}

static int compare_largest_first(const void *first, const void *second)
{
	const struct task *a = first, *b = second;

	return COMPARE(b->section->size, a->section->size);
}

/* The section that @relocations is for, or NULL if its header contradicts its name. */
static const struct section *relocation_target(const struct object *object, const struct section *relocations)
{
	if (!section_is_relocations(relocations) || relocations->info >= object->section_count)
		return NULL;

	const struct section *target = &object->sections[relocations->info];
	const char *named = strstr(relocations->name, "debug_");

	return !named || strstr(target->name, named) ? target : NULL;
}

static struct task *find_task(const struct plan *plan, const struct section *section)
{
	const struct task key = { section };

	return bsearch(&key, plan->tasks.items, plan->tasks.count, sizeof(key), compare_file_order);
}

static struct dwarves_error *attach_relocations(struct plan *plan, const struct section *relocations)
{
	const struct section *target = relocation_target(&plan->backing->object, relocations);
	struct task *task = target ? find_task(plan, target) : NULL;

	/* Going on without them would give every name the first string of the table. */
	if (!target && strstr(relocations->name, "debug_"))
		return error_new("section %s is damaged, or in an unknown encoding", relocations->name);
	if (!task)
		return NULL;
	if (task->relocations)
		return error_new("section %s has several relocation sections", task->section->name);
	task->relocations = relocations;
	return count_size(plan, relocations, &(uint64_t){ 0 });
}

/* The name counts too, so that damage does not go unnoticed. */
static bool holds_relocations(const struct section *section)
{
	const char *name = section->name;

	return section_is_relocations(section) || skip_prefix(&name, ".rel.") ||
	       skip_prefix(&name, ".rela.") || skip_prefix(&name, ".crel.");
}

/* Not for linked files: a kernel keeps its relocations, which are applied already. */
static struct dwarves_error *prepare_relocation(struct plan *plan)
{
	const struct object *object = &plan->backing->object;

	for (size_t i = 1; i < object->section_count; i++) {
		const struct section *section = &object->sections[i];

		if (!holds_relocations(section))
			continue;

		struct dwarves_error *error = attach_relocations(plan, section);

		if (error)
			return error;
	}
	return relocator_open(object, &plan->relocator);
}

static struct image *contents_of(const struct plan *plan, const struct task *task)
{
	return &plan->backing->contents[task->section - plan->backing->object.sections];
}

static void *run_tasks(void *context)
{
	struct plan *plan = context;

	for (size_t i; (i = plan->next_task++) < plan->tasks.count;) {
		struct task *task = &plan->tasks.items[i];
		struct image *contents = contents_of(plan, task);

		task->error = object_read_section(&plan->backing->object, task->section,
						  task->relocations != NULL, contents);
		if (!task->error && task->relocations)
			task->error = relocator_apply(&plan->relocator, task->relocations, contents);
	}
	return NULL;
}

/* Of several errors the first in the file is returned, whichever thread met it. */
static struct dwarves_error *run_plan(struct plan *plan, unsigned jobs)
{
	unsigned threads =
		min_u64(min_u64(jobs, plan->tasks.count), plan->compressed_size / BYTES_PER_THREAD);
	struct dwarves_error *error = NULL;

	if (threads > 1) {
		vector_sort(&plan->tasks, compare_largest_first);
		error = workers_run(threads, run_tasks, plan);
		vector_sort(&plan->tasks, compare_file_order);
	} else {
		run_tasks(plan);
	}
	for (size_t i = 0; i < plan->tasks.count; i++) {
		if (error)
			error_free(plan->tasks.items[i].error);
		else
			error = plan->tasks.items[i].error;
	}
	return error;
}

/* libdwfl puts them all at 0, where a variable of a Fortran common block would seem to lie in some section.
 */
static bool has_common_symbols(const struct symbol_table *symbols)
{
	struct symbol_entry symbol;

	for (size_t i = 1; i < symbols->count; i++)
		if (!symbol_table_read(symbols, i, &symbol) || symbol.short_index == SHN_COMMON)
			return true;
	return false;
}

static bool libdwfl_can_relocate(const struct plan *plan)
{
	const struct elf_target *target = &plan->backing->object.target;

	if (target->machine != EM_X86_64 || target->big_endian || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
		return false;
	for (size_t i = 0; i < plan->tasks.count; i++) {
		const struct task *task = &plan->tasks.items[i];

		/* It does not place a debug section after its namesakes. */
		if (task->section->address || (task->relocations && task->relocations->type != SHT_RELA))
			return false;
	}
	return !has_common_symbols(&plan->relocator.symbols);
}

static bool suits_libdwfl(const struct plan *plan)
{
	const struct object *object = &plan->backing->object;

	for (size_t i = 1; i < object->section_count; i++)
		if ((object->sections[i].flags & SHF_COMPRESSED) ||
		    strstr(object->sections[i].name, ".zdebug_"))
			return false;
	return !object->is_relocatable || libdwfl_can_relocate(plan);
}

static struct span stored_bytes(const struct object *object, const struct section *section)
{
	return (struct span){ object->image.bytes.data + section->offset, section->size };
}

/* Spare libdwfl the relocations of the sections that are not wanted. */
static bool prepare_module(const struct plan *plan, struct module *module)
{
	const struct object *object = &plan->backing->object;

	for (size_t i = 1; i < object->section_count; i++) {
		const struct section *section = &object->sections[i];

		if (!section_is_relocations(section))
			continue;

		const struct section *target = relocation_target(object, section);
		const struct task *task = target ? find_task(plan, target) : NULL;

		if (!task && !module_hide_section(module, section))
			return false;
		/* It clears each entry that it has applied. */
		if (task) {
			image_expect_writing(&object->image, stored_bytes(object, section));
			image_expect_writing(&object->image, stored_bytes(object, target));
		}
	}
	return true;
}

static bool take_from_module(const struct plan *plan, const struct task *task)
{
	const struct module *module = &plan->backing->module;
	struct span *bytes = &contents_of(plan, task)->bytes, passed_over = { 0 };

	if (!module_section(module, task->section, bytes) || bytes->size != task->size)
		return false;
	if (!task->relocations || !task->relocations->size)
		return true;
	if (!module_section(module, task->relocations, &passed_over))
		return false;

	struct dwarves_error *error =
		passed_over.size
			? relocator_apply_some(&plan->relocator, task->relocations, passed_over, *bytes)
			: NULL;

	image_release(&module->object->image, stored_bytes(module->object, task->relocations));
	error_free(error);
	return !error;
}

/* If this fails, nothing has changed. Our own reading then succeeds, or tells the cause more exactly. */
static bool load_through_libdwfl(struct plan *plan)
{
	struct debug_backing *backing = plan->backing;
	struct module *module = &backing->module;
	bool is_loaded = backing->object.is_relocatable
				 ? module_open(module, &backing->object, MODULE_WRITES_SECTIONS) &&
					   prepare_module(plan, module)
				 : module_open(module, &backing->object, MODULE_READS);

	is_loaded = is_loaded && module_load_dwarf(module);
	for (size_t i = 0; is_loaded && i < plan->tasks.count; i++)
		is_loaded = take_from_module(plan, &plan->tasks.items[i]);
	if (!is_loaded)
		module_close(module);
	return is_loaded;
}

/* The .debug_info outside every group holds the compile units. */
static const struct task *find_main_units(const struct plan *plan)
{
	for (size_t i = 0; i < plan->tasks.count; i++)
		if (plan->tasks.items[i].kind == KIND_INFO &&
		    !(plan->tasks.items[i].section->flags & SHF_GROUP))
			return &plan->tasks.items[i];
	return NULL;
}

static void place_after_namesakes(struct plan *plan, const struct task *task)
{
	struct object *object = &plan->backing->object;

	if (object->is_relocatable)
		object->sections[task->section - object->sections].address = plan->kind_sizes[task->kind];
	plan->kind_sizes[task->kind] += task->size;
}

static void place_sections(struct plan *plan)
{
	const struct task *main_units = find_main_units(plan);

	if (main_units)
		place_after_namesakes(plan, main_units);
	for (size_t i = 0; i < plan->tasks.count; i++)
		if (&plan->tasks.items[i] != main_units)
			place_after_namesakes(plan, &plan->tasks.items[i]);
}

/* Copy a section to its place among those of its name. False when out of memory. */
static bool join_section(const struct plan *plan, const struct task *task)
{
	struct image *joined = &plan->backing->joined[task->kind], *part = contents_of(plan, task);
	size_t size = plan->kind_sizes[task->kind];

	if (!joined->heap && !(joined->heap = malloc(size)))
		return false;
	if (task->size)
		memcpy((uint8_t *)joined->heap + task->section->address, part->bytes.data, task->size);
	image_close(part);
	plan->backing->file.sections[task->kind] = joined->bytes = (struct span){ joined->heap, size };
	/* The first stands for them all. */
	if (!task->section->address)
		part->bytes = joined->bytes;
	return true;
}

static bool publish_section(const struct plan *plan, const struct task *task)
{
	struct debug_file *file = &plan->backing->file;
	struct span bytes = contents_of(plan, task)->bytes;

	if (task->kind >= KIND_INFO)
		file->unit_sections[file->unit_section_count++] = (struct unit_section){
			.bytes = bytes,
			.base = plan->backing->object.is_relocatable ? task->section->address : 0,
			.is_debug_types = task->kind == KIND_TYPES,
		};
	else if (task->size == plan->kind_sizes[task->kind])
		file->sections[task->kind] = bytes;
	else
		return join_section(plan, task);
	return true;
}

static bool publish_sections(const struct plan *plan)
{
	const struct task *main_units = find_main_units(plan);
	bool published = !main_units || publish_section(plan, main_units);

	for (size_t i = 0; published && i < plan->tasks.count; i++)
		published =
			&plan->tasks.items[i] == main_units || publish_section(plan, &plan->tasks.items[i]);
	return published;
}

static struct dwarves_error *load_chosen(struct plan *plan, unsigned jobs)
{
	struct debug_backing *backing = plan->backing;

	backing->contents = calloc(backing->object.section_count, sizeof(*backing->contents));
	backing->file.unit_sections = calloc(plan->tasks.count, sizeof(*backing->file.unit_sections));
	if (!backing->contents || !backing->file.unit_sections)
		return error_no_memory();
	place_sections(plan);

	struct dwarves_error *error = backing->object.is_relocatable ? prepare_relocation(plan) : NULL;

	if (!error && !(suits_libdwfl(plan) && load_through_libdwfl(plan)))
		error = run_plan(plan, jobs);
	return error || publish_sections(plan) ? error : error_no_memory();
}

struct dwarves_error *dwarf_sections_load(struct debug_backing *backing, enum dwarf_family family,
					  const struct debug_open_opts *opts)
{
	struct plan plan = { backing };
	struct dwarves_error *error = choose_sections(&plan, family, opts->wants);

	backing->file.target = backing->object.target;
	backing->file.is_split = family == FAMILY_SPLIT;
	if (!error && plan.tasks.count)
		error = load_chosen(&plan, opts->jobs);
	relocator_close(&plan.relocator);
	vector_free(&plan.tasks);
	return error;
}
