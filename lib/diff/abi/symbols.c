/* What became of each symbol that the old build exports. Each is checked, or reported as not checked. */
#include <elf.h>

#include "arch/arch.h"
#include "base/out.h"
#include "base/path.h"
#include "diff/abi/walk.h"

/* An old symbol, what callers get in its place, and the start of the paths from it. */
struct binding {
	const struct exported *old, *new;
	const struct abi_step *root;
	const struct waiver *waiver;
};

typedef VECTOR(struct binding) binding_list;

/* The loader fills .data.rel.ro and then protects it. */
static bool is_writable(const struct exported *exported)
{
	const struct dwarves_place *place = &exported->symbol->place;

	return (place->flags & DWARVES_PLACE_WRITABLE) &&
	       !(place->section && strstr(place->section, ".rel.ro"));
}

static bool is_constant(const struct dwarves_type *type)
{
	while (type->key.kind != DWARVES_CONST && kind_wraps_target(type->key.kind))
		type = type->key.target;
	return type->key.kind == DWARVES_CONST;
}

/* What happened to a symbol that the dynamic linker or a caller would notice, or NULL. */
static const char *symbol_event(const struct exported *old, const struct exported *new)
{
	if (!new)
		return "is no longer exported";
	if (!old->symbol)
		return NULL;
	if (exported_is_data(old) != exported_is_data(new) ||
	    (old->symbol->info.type == STT_TLS) != (new->symbol->info.type == STT_TLS))
		return "is another kind of symbol";
	/* Whether a constant is filled in when the program starts is up to the optimizer. */
	if (is_writable(old) && !is_writable(new) && !(old->entity && is_constant(old->entity->type)))
		return "became read-only";
	if (exported_is_data(old) && old->symbol->place.size != new->symbol->place.size)
		return "has another size";
	return new->symbol->pure_slots & ~old->symbol->pure_slots ? "has a method that became pure" : NULL;
}

static void report_event(struct walk *walk, const struct binding *binding, const char *event)
{
	const struct exported *old = binding->old, *new = binding->new;
	struct change *change = symbol_change(walk, binding->root, exported_is_data(old));

	if (change && !change->entities[OLD] && old->symbol) {
		change->info.flags |= new ? 0 : DWARVES_CHANGE_REMOVED;
		change->info.old_size = old->symbol->place.size;
		change->info.new_size = new ? new->symbol->place.size : 0;
	}
	charge(walk, change, binding->root, DWARVES_ABI_BREAKS, (struct via){ 0 }, event);
}

/* Why the type of @exported is not known, or DWARVES_ABI_NO_CAUSE. */
static enum dwarves_abi_cause lack_of(const struct exported *exported)
{
	const struct dwarves_entity *entity = exported->entity;

	if (entity && (entity->flags & DWARVES_UNTYPED))
		return DWARVES_ABI_NO_TYPES;
	if (entity && !((entity->flags & DWARVES_ASSEMBLY) && type_has(entity->type, TRAIT_UNPROTOTYPED)))
		return DWARVES_ABI_NO_CAUSE;
	return exported->symbol && exported->symbol->info.type == STT_GNU_IFUNC ? DWARVES_ABI_INDIRECT
										: DWARVES_ABI_NO_DEBUG_INFO;
}

/* A vtable, a thunk or a guard variable has no type: its name and its size are all that there is to check. */
static bool needs_no_type(const struct exported *exported)
{
	return !exported->entity && exported->symbol &&
	       exported->symbol->info.status == DWARVES_SYMBOL_GENERATED;
}

/*
 * clang++ 14 makes a destructor that does nothing an alias of its base's
 * (test_one_source_passes_however_it_is_built), and the debug information then has only the base's.
 */
static bool is_borrowed_destructor(const struct exported *exported)
{
	return exported->entity && exported->entity->name[0] == '~' && exported->symbol &&
	       exported->symbol->info.status == DWARVES_SYMBOL_ALIAS;
}

static void check_symbol(struct walk *walk, struct binding *binding)
{
	const struct exported *old = binding->old, *new = binding->new;
	struct abi_step step = { .symbol = old->versioned_name,
				 .entities = { old->entity, new ? new->entity : NULL } };
	enum dwarves_abi_cause cause = symbol_is_foreign(walk, old);

	if (!cause && !new)
		cause = symbol_may_go(walk, old);
	if (cause) {
		report_symbol(walk, old, cause, OLD);
		return;
	}
	binding->root = differ_keep(walk->differ, &step, sizeof(step));
	if (!binding->root)
		return;

	const char *event = symbol_event(old, new);
	bool has_types = new && !lack_of(old) && !lack_of(new);

	if (event)
		report_event(walk, binding, event);
	if (has_types &&
	    (written_key(walk->differ, old->entity->type) == written_key(walk->differ, new->entity->type) ||
	     !(is_borrowed_destructor(old) || is_borrowed_destructor(new))))
		walk_enqueue(walk, &(struct job){ .step = binding->root }, old->entity->type,
			     new->entity->type, (struct via){ 0 });
	if (event || has_types || (needs_no_type(old) && check_thrown(walk, binding->root)))
		walk->differ->diff->symbols.checked++;
	else
		report_symbol(walk, old, lack_of(old) ?: lack_of(new), lack_of(old) ? OLD : NEW);
}

/* Check the @count symbols that have one waiver, or none, and all that they lead to. */
static void run_round(struct walk *walk, struct binding *bindings, size_t count)
{
	walk->round = bindings->waiver ? &walk->later : &walk->first;
	walk->round->waiver = bindings->waiver;
	for (size_t i = 0; i < count; i++)
		check_symbol(walk, &bindings[i]);
	walk_drain(walk);
	/* This comes last, since any change in a prototype is the better explanation. */
	for (size_t i = 0; i < count && !walk->differ->failed; i++)
		if (bindings[i].root &&
		    bindings[i].new &&conventions_differ(bindings[i].old, bindings[i].new))
			report_event(walk, &bindings[i], "has another calling convention");
	map_free(&walk->later.visited);
}

static int compare_bindings(const void *left, const void *right)
{
	const struct binding *a = left, *b = right;

	return COMPARE((uintptr_t)a->waiver, (uintptr_t)b->waiver) ?: COMPARE(a->old, b->old);
}

static void list_bindings(struct walk *walk, binding_list *bindings)
{
	struct differ *differ = walk->differ;
	const struct exports *exports = &walk->exports[OLD];

	for (size_t i = 0; i < exports->all.count; i++) {
		const struct exported *old = &exports->all.items[i];

		/* Several objects may define one weak symbol. */
		if (exports_bind(exports, old) != old)
			continue;

		struct binding binding = { .old = old,
					   .new = exports_bind(&walk->exports[NEW], old),
					   .waiver = symbol_waiver(walk, old) };

		differ->diff->symbols.exported++;
		/* That BTF lacks something does not mean that it is gone. */
		if (!binding.new && differ->has_btf &&
		    !map_get(&differ->entity_changes, (uintptr_t)old->entity))
			report_symbol(walk, old, DWARVES_ABI_NO_DEBUG_INFO, NEW);
		else
			differ_check(differ, vector_push(bindings, binding));
	}
	vector_sort(bindings, compare_bindings);
}

static const char *abi_variant(const struct input_record *input)
{
	return arch_abi_name(arch_of(input->elf_machine), input->elf_flags, input->abi_options);
}

/* Such as "ARM, 32-bit, little-endian, hard-float". */
static const char *describe_machine(struct differ *differ, const struct input_record *input)
{
	const struct arch *arch = arch_of(input->elf_machine);
	struct out out = { 0 };

	if (arch->name)
		out_text(&out, arch->name);
	else
		out_format(&out, "machine %u", input->elf_machine);
	out_format(&out, ", %d-bit, %s-endian", input->is_64 ? 64 : 32, input->big_endian ? "big" : "little");
	if (*abi_variant(input))
		out_format(&out, ", %s", abi_variant(input));
	return differ_keep_text(differ, &out);
}

static bool machines_differ(const struct input_record *old, const struct input_record *new)
{
	if (arch_of(old->elf_machine) != arch_of(new->elf_machine) || old->is_64 != new->is_64 ||
	    old->big_endian != new->big_endian)
		return true;
	if (!arch_of(old->elf_machine)->name)
		return old->elf_machine != new->elf_machine;
	return *abi_variant(old) && *abi_variant(new) && strcmp(abi_variant(old), abi_variant(new)) != 0;
}

/* One break stands for all the symbols, and no waiver accepts it. */
static void report_machines(struct differ *differ, const struct input_record *old,
			    const struct input_record *new)
{
	struct change *change =
		differ_add(differ, &(struct change){ .info = { .part = lowest_bit(differ->opts.parts),
							       .flags = DWARVES_CHANGE_BREAKS_ABI,
							       .name = path_base(new->name) },
						     .keyword = "file" });
	struct out out = { 0 };

	if (!change)
		return;
	out_format(&out, "is built for %s, and was for %s", describe_machine(differ, new),
		   describe_machine(differ, old));
	change->abi = (struct dwarves_abi_finding){ .verdict = DWARVES_ABI_BREAKS,
						    .kind = change->keyword,
						    .reason = differ_keep_text(differ, &out),
						    .change = &change->info };
}

static const struct input_record *only_input(const struct dwarves_model *model)
{
	return model->program && model->program->inputs.count == 1 ? model->program->inputs.items[0] : NULL;
}

/* A directory may hold files for several machines, so each is compared with those that have its symbols. */
static void check_machines(struct differ *differ, const binding_list *bindings)
{
	const struct input_record *old = only_input(differ->models[OLD]),
				  *new = only_input(differ->models[NEW]);

	for (size_t i = 0; i < bindings->count && !(old && new &&machines_differ(old, new)); i++) {
		const struct binding *binding = &bindings->items[i];

		if (binding->new && binding->old->symbol) {
			old = binding->old->symbol->input;
			new = binding->new->symbol->input;
		}
	}
	if (old && new &&machines_differ(old, new))
		report_machines(differ, old, new);
}

static bool omits_structs(const struct dwarves_model *model)
{
	for (size_t i = 0; i < model->units.count; i++)
		if (strstr(model->units.items[i].unit.producer ?: "", " -femit-struct-debug-"))
			return true;
	return false;
}

void abi_check(struct differ *differ)
{
	struct walk walk = { .differ = differ, .round = &walk.first };
	binding_list bindings = { 0 };

	walk.omits_structs = omits_structs(differ->models[OLD]) || omits_structs(differ->models[NEW]);
	exports_list(differ, OLD, &walk.exports[OLD]);
	exports_list(differ, NEW, &walk.exports[NEW]);
	if (!differ->failed)
		list_bindings(&walk, &bindings);
	check_machines(differ, &bindings);
	for (size_t start = 0, end = 0; start < bindings.count && !differ->failed; start = end) {
		while (end < bindings.count && bindings.items[end].waiver == bindings.items[start].waiver)
			end++;
		run_round(&walk, &bindings.items[start], end - start);
	}
	if (!differ->failed)
		findings_finish(&walk);
	vector_free(&bindings);
	exports_free(&walk.exports[OLD]);
	exports_free(&walk.exports[NEW]);
	vector_free(&walk.queue);
	map_free(&walk.first.visited);
	map_free(&walk.unchecked_types);
	map_free(&walk.symbol_changes);
	map_free(&walk.used_waivers);
	map_free(&walk.used_entities);
	map_free(&walk.special_symbols);
}
