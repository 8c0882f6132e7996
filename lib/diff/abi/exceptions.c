/*
 * Classes that reach callers only as exceptions. No prototype mentions the E of `throw E{}`, but its type
 * information is exported. A class with a vtable has that anyway, and is reached through its methods.
 */
#include "diff/abi/names.h"
#include "diff/abi/walk.h"
#include "model/names.h"

#define MANGLED_PREFIX "_ZTI"
#define READABLE_PREFIX "typeinfo for "

static const struct dwarves_type *class_named(struct differ *differ, enum side side, const char *name)
{
	uint64_t key = key_of_name(differ->names, name);

	for (const struct dwarves_type *type = NULL; (type = names_find(differ->models[side], name, type));)
		if (type_strip(type)->layout ||
		    (type->key.kind == DWARVES_ENUM && !type_has(type, TRAIT_DECLARATION)))
			if (key_of_name(differ->names, type_full_name(differ, type)) == key)
				return type;
	return NULL;
}

static bool has_vtable(struct walk *walk, const char *type_information)
{
	char *vtable = differ_scratch(walk->differ, type_information, strlen(type_information) + 1);

	if (vtable)
		vtable[strlen(MANGLED_PREFIX) - 1] = 'V';
	return !vtable || exports_find(&walk->exports[OLD], vtable);
}

bool check_thrown(struct walk *walk, const struct abi_step *root)
{
	struct differ *differ = walk->differ;
	size_t length = strlen(MANGLED_PREFIX);

	/* A class's name starts with its length, or with N in a scope. */
	if (strncmp(root->symbol, MANGLED_PREFIX, length) != 0 || !root->symbol[length] ||
	    !strchr("N123456789", root->symbol[length]) || has_vtable(walk, root->symbol))
		return true;

	const char *name = readable_symbol(differ, root->symbol);

	if (name == root->symbol || strncmp(name, READABLE_PREFIX, strlen(READABLE_PREFIX)) != 0)
		return false;
	name += strlen(READABLE_PREFIX);

	struct job job = { .types = { class_named(differ, OLD, name), class_named(differ, NEW, name) },
			   .step = root,
			   .behind_pointer = true };
	const struct layout *layout = job.types[OLD] ? layout_behind(job.types[OLD]) : NULL;

	if (layout && layout->is_dynamic)
		return true;
	if (job.types[OLD] && job.types[NEW])
		differ_check(differ, vector_push(&walk->queue, job));
	return job.types[OLD] && job.types[NEW];
}
