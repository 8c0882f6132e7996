/* From the record of a mapping to its place in an address space, its binary and its file. */
#include "base/hash.h"
#include "base/path.h"
#include "process/insides.h"

enum {
	LONGEST_MADE_UP_NAME = 128
};

struct known_file {
	uint64_t number, generation;
};

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* The kernel makes up these paths for memory that has no file, or none that could be opened. */
static bool names_a_file(const char *path)
{
	return path[0] == '/' && !starts_with(path, "//anon") && !starts_with(path, "/dev/zero") &&
	       !starts_with(path, "/anon_hugepage") && !starts_with(path, "/SYSV") &&
	       !starts_with(path, "/memfd:");
}

/* "/lib/modules/6.1/kernel/snd-pcm.ko.xz" is "[snd_pcm]". NULL when out of memory. */
static const char *module_name(struct system *system, const char *path)
{
	const char *base = path_base(path);
	char name[LONGEST_MADE_UP_NAME];

	if (path[0] == '[')
		return system_string(system, path);
	snprintf(name, sizeof(name), "[%.*s]", (int)min_u64(strcspn(base, "."), sizeof(name) - 3), base);
	for (char *dash; (dash = strchr(name, '-'));)
		*dash = '_';
	return system_string(system, name);
}

static enum binary_kind kind_of(const char *path, enum cpu_mode mode)
{
	if (mode == MODE_KERNEL) {
		if (starts_with(path, KERNEL_NAME) || starts_with(path_base(path), "vmlinux"))
			return BINARY_KERNEL;
		return path[0] == '[' || strstr(path, ".ko") ? BINARY_MODULE : BINARY_GENERATED;
	}
	if (starts_with(path, "[vdso"))
		return BINARY_VDSO;
	/* simpleperf, and tools that rewrite profiles, may give a path that is relative. */
	return names_a_file(path) || (path[0] != '/' && path[0] != '[') ? BINARY_USER : BINARY_GENERATED;
}

/* The string under which a list of build IDs and a mapping agree on a binary. */
static const char *listed_name(struct system *system, const char *path, enum binary_kind kind)
{
	if (kind == BINARY_MODULE)
		return module_name(system, path);
	return system_string(system, kind == BINARY_KERNEL ? KERNEL_NAME : path);
}

struct dwarves_error *system_list_binary(struct system *system, const char *path, enum cpu_mode mode,
					 const struct build_id *build_id)
{
	if (mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER)
		return NULL;

	const char *name = listed_name(system, path, kind_of(path, mode));
	const struct build_id *copy = arena_copy(&system->arena, build_id, sizeof(*build_id));

	if (!name || !copy || !map_put(&system->listed_ids, (uintptr_t)name, copy))
		return error_no_memory();
	/* In a pipe, the list may follow the mappings. */
	for (size_t i = 0; i < system->binaries.count; i++) {
		struct binary *binary = system->binaries.items[i];

		if (!binary->build_id.size && !binary->was_sought &&
		    (binary->path == name || binary->name == name))
			binary->build_id = *build_id;
	}
	return NULL;
}

static struct binary *new_binary(struct system *system, const struct binary *value, int32_t pid,
				 const struct perf_mmap *mmap)
{
	const struct binary_files files = { .system = system,
					    .pid = pid,
					    .start = mmap->start,
					    .end = mmap->start + mmap->size,
					    .inode = mmap->inode,
					    .memory_file = -1 };
	struct binary *binary = arena_copy(&system->arena, value, sizeof(*value));

	if (!binary || !(binary->files = arena_copy(&system->arena, &files, sizeof(files))))
		return NULL;
	binary->index = system->binaries.count;
	return vector_push(&system->binaries, binary) ? binary : NULL;
}

/* @path is the system's own string. NULL when out of memory. */
static struct binary *binary_of(struct system *system, const char *path, int32_t pid,
				const struct perf_mmap *mmap)
{
	struct binary value = { .kind = kind_of(path, mmap->mode), .path = path, .build_id = mmap->build_id };
	const char *listed = listed_name(system, path, value.kind);

	value.name = value.kind == BINARY_USER ? path_base(path) : listed;
	if (value.kind == BINARY_GENERATED && path[0] == '/') {
		char name[LONGEST_MADE_UP_NAME];

		snprintf(name, sizeof(name), "[JIT] tid %d", pid);
		value.path = value.name = system_string(system, name);
	}
	if (!listed || !value.name)
		return NULL;

	/* Live, one path may lead to several files: in containers, or after a rebuild. */
	const uint64_t parts[] = { (uintptr_t)value.path, system->paths.is_live ? mmap->inode : 0 };
	uint64_t key = XXH3_64bits_withSeed(parts, sizeof(parts),
					    XXH3_64bits(value.build_id.bytes, value.build_id.size));
	struct binary *binary = map_get(&system->binaries_by_key, key);
	const struct build_id *listed_id = map_get(&system->listed_ids, (uintptr_t)listed);

	if (binary)
		return binary;
	if (!value.build_id.size && listed_id)
		value.build_id = *listed_id;
	binary = new_binary(system, &value, pid, mmap);
	return binary && map_put(&system->binaries_by_key, key, binary) ? binary : NULL;
}

/* False when out of memory. */
static bool number_file(struct system *system, const struct perf_mmap *mmap, struct mapping *mapping)
{
	if (!mmap->inode && !names_a_file(mapping->path)) {
		/* Only the children that inherit this mapping can have the same memory. */
		mapping->file_number = mmap->is_shared ? ++system->file_count : 0;
		return true;
	}

	const uint64_t parts[] = { mmap->major, mmap->minor, mmap->inode,
				   mmap->inode ? 0 : (uintptr_t)mapping->path };
	uint64_t key = XXH3_64bits(parts, sizeof(parts));
	struct known_file *file = map_get(&system->files, key);

	if (!file &&
	    (!(file = arena_zalloc(&system->arena, sizeof(*file))) || !map_put(&system->files, key, file)))
		return false;
	/* An inode that is used again has a new generation. What comes from /proc has none. */
	if (!file->number || (file->generation && mmap->generation && file->generation != mmap->generation))
		file->number = ++system->file_count;
	file->generation = mmap->generation ?: file->generation;
	mapping->file_number = file->number;
	return true;
}

/* Since Linux 6.4, a module's size counts parts that lie elsewhere, so it may seem to reach over the next. */
static uint64_t end_of_module(const struct system *system, const struct mapping *mapping)
{
	const struct range_list *list = system->modules;

	for (size_t i = ranges_search(list, mapping->start); list && i < list->sorted.count; i++) {
		const struct mapping *next = list->sorted.items[i].mapping;

		if (next->start > mapping->start)
			return min_u64(next->start, mapping->end);
	}
	return mapping->end;
}

static bool are_alike(const struct mapping *a, const struct mapping *b)
{
	return a->start == b->start && a->end == b->end && a->offset == b->offset && a->path == b->path &&
	       a->binary == b->binary && a->is_writable == b->is_writable && a->is_shared == b->is_shared &&
	       a->has_flags == b->has_flags && a->file_number == b->file_number;
}

/* Programs map and unmap the same buffer over and over, which must not take more memory each time. */
static const struct mapping *keep(struct system *system, const struct range_list *list,
				  const struct mapping *value)
{
	const struct mapping *old = ranges_mapping_at(list, value->start);
	const struct mapping_state state = { .mapping = *value };

	return old && are_alike(old, value) ? old : arena_copy(&system->arena, &state, sizeof(state));
}

struct dwarves_error *mappings_add(struct system *system, struct address_space *space, int32_t pid,
				   const struct perf_mmap *mmap)
{
	struct range_list **list = space ? &space->ranges : &system->modules;
	struct mapping value = { .start = mmap->start,
				 .end = mmap->start + min_u64(mmap->size, UINT64_MAX - mmap->start),
				 .offset = mmap->offset,
				 .path = system_string(system, mmap->path),
				 .is_executable = mmap->is_executable || !space,
				 .is_writable = mmap->is_writable,
				 .is_shared = mmap->is_shared,
				 .has_flags = mmap->has_flags };

	if (!value.path || !number_file(system, mmap, &value) ||
	    (value.is_executable && !(value.binary = binary_of(system, value.path, pid, mmap))))
		return error_no_memory();

	bool is_kernel = value.binary && value.binary->kind == BINARY_KERNEL;

	/* That is what is recorded when the kernel's addresses are hidden. */
	if (is_kernel && !mmap->size)
		value.end = UINT64_MAX;
	if (value.start == value.end)
		return NULL;

	const struct mapping *mapping = keep(system, *list, &value);

	if (!mapping)
		return error_no_memory();
	if (is_kernel) {
		system->kernel = mapping;
		return NULL;
	}

	const struct range range = { .start = mapping->start,
				     .end = space ? mapping->end : end_of_module(system, mapping),
				     .mapping = mapping };

	return ranges_cover(list, range) ? NULL : error_no_memory();
}

struct dwarves_error *mappings_add_kernel_symbol(struct system *system, const struct perf_record *record)
{
	const struct perf_mmap mmap = { .start = record->ksymbol.start,
					.size = record->ksymbol.size,
					.path = record->ksymbol.name,
					.mode = MODE_KERNEL };

	return record->ksymbol.is_removed ? NULL : mappings_add(system, NULL, KERNEL_PID, &mmap);
}
