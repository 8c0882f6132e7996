#include "layout/word_size.h"

#include <dwarf.h>
#include <string.h>

#include "arch/arch.h"
#include "layout/relayout.h"

struct simulation {
	struct dwarves_model *model;
	unsigned word_size;
	const struct machine *from, *to;
	struct map changed; /* the types whose size or alignment did */
};

static bool is_among(const char *name, const char *const *names)
{
	for (; name && *names; names++)
		if (strcmp(name, *names) == 0)
			return true;
	return false;
}

static void resize_base(const struct simulation *simulation, struct type_key *key)
{
	static const char *const words[] = {
		"long", "long int", "unsigned long", "long unsigned int", "decltype(nullptr)", NULL
	};
	uint64_t long_double = simulation->to->arch->long_double_size[arch_width(simulation->word_size)];

	if (is_among(key->name, words))
		key->size = simulation->word_size;
	else if (key->name && strstr(key->name, "long double"))
		key->size = key->encoding == DW_ATE_complex_float ? 2 * long_double : long_double;
}

/* Headers choose these per machine, so what they stood for does not carry over. Only their names tell. */
static bool retarget_typedef(struct simulation *simulation, struct type_key *key)
{
	static const char *const words[] = { "size_t",		"ssize_t",	    "__ssize_t",
					     "ptrdiff_t",	"intptr_t",	    "uintptr_t",
					     "__kernel_size_t", "__kernel_ssize_t", NULL };
	static const char *const widest[] = { "intmax_t", "uintmax_t", "__intmax_t", "__uintmax_t", NULL };
	static const char *const names[2][2] = { { "unsigned long", "long" },
						 { "unsigned long long", "long long" } };
	const struct dwarves_type *target = type_strip(key->target);
	bool is_64 = key->size == 8 && (strstr(key->name, "64") || is_among(key->name, widest));
	uint64_t size = is_64 ? 8 : simulation->word_size;

	if (target->key.kind != DWARVES_BASE || target->key.size == size ||
	    (!is_64 && !is_among(key->name, words)))
		return true;

	struct dwarves_type *base = arena_zalloc(&simulation->model->arena, sizeof(*base));

	if (!base)
		return false;
	base->key = target->key;
	base->key.name = names[is_64][type_is_signed(target)];
	base->key.size = size;
	key->target = base;
	return layout_analyze(base, &simulation->model->arena);
}

static bool resize_members(struct dwarves_type *type)
{
	bool are_sound = true;

	for (uint32_t i = 0; i < type->layout->placed_end && are_sound; i++)
		are_sound = member_resize(&type->layout->members[i]);
	return are_sound;
}

static bool holds_changed(const struct simulation *simulation, const struct dwarves_type *type)
{
	for (uint32_t i = 0; i < type->layout->count; i++)
		if (map_get(&simulation->changed, (uintptr_t)type->layout->members[i].info.type))
			return true;
	return false;
}

static bool simulate_type(struct simulation *simulation, struct dwarves_type *type)
{
	struct type_key *key = &type->key;
	uint64_t size = key->size, alignment = type->alignment;
	bool has_changed = type->layout && holds_changed(simulation, type);

	key->machine = simulation->to;
	if (key->kind == DWARVES_BASE)
		resize_base(simulation, key);
	else if (kind_is_pointer(key->kind))
		key->size = key->size / simulation->from->pointer_size * simulation->word_size;
	if ((key->kind == DWARVES_TYPEDEF && !retarget_typedef(simulation, key)) ||
	    (has_changed && !lay_out_again(type, resize_members(type))))
		return false;
	if (kind_wraps_target(key->kind)) {
		type_key_derive_size(key, type->notes);
		has_changed = kind_is_aggregate(type_element(type)->key.kind) &&
			      map_get(&simulation->changed, (uintptr_t)key->target);
	}
	if (!layout_analyze(type, &simulation->model->arena))
		return false;
	has_changed |= key->size != size || type->alignment != alignment;
	return !has_changed || map_put(&simulation->changed, (uintptr_t)type, type);
}

static struct dwarves_error *choose_sibling(struct simulation *simulation, const struct machine *machine)
{
	struct machine sibling = *machine;

	sibling.elf_machine = machine->arch->sibling[arch_width(simulation->word_size)];
	if (!sibling.elf_machine || (simulation->word_size != 4 && simulation->word_size != 8))
		return error_new("ELF machine %u has no sibling with words of %u bytes", machine->elf_machine,
				 simulation->word_size);
	sibling.arch = arch_of(sibling.elf_machine);
	sibling.pointer_size = simulation->word_size;
	simulation->from = machine;
	simulation->to = arena_copy(&simulation->model->arena, &sibling, sizeof(sibling));
	return simulation->to ? NULL : error_no_memory();
}

struct dwarves_error *word_size_simulate(struct dwarves_model *model, unsigned word_size)
{
	struct simulation simulation = { .model = model, .word_size = word_size };
	struct dwarves_error *error = NULL;

	for (size_t i = 0; i < model->all.count && !error; i++) {
		struct dwarves_type *type = model->all.items[i];

		if (type->key.machine->pointer_size == word_size)
			continue;
		if (type->key.machine != simulation.from)
			error = choose_sibling(&simulation, type->key.machine);
		if (!error && simulation.from && !simulate_type(&simulation, type))
			error = error_no_memory();
	}
	map_free(&simulation.changed);
	return error;
}
