#include <fnmatch.h>
#include <string.h>

#include "base/bisect.h"
#include "heat/image/globals.h"

enum {
	LONGEST_NAME = 256
};

struct function_code *described_function_at(struct image *image, uint64_t address)
{
	const struct described_range *all = image->functions.items;
	size_t count = BISECT(i, 0, image->functions.count, all[i].range.start <= address);

	if (count && address < all[count - 1].range.end)
		return all[count - 1].function;
	if (image->dwarf && !map_get(&image->sought_code, address)) {
		image->own.misses++;
		types_check(image->types, vector_push(&image->own.wanted_code, address));
	}
	return NULL;
}

/* The copy of @function at @first, and the cold fragments that follow it. Returns how many that is. */
static size_t add_function(struct image *image, const struct dwarves_function *function, size_t first)
{
	const struct dwarves_copy *entered = dwarves_function_copy(function, first), *next;
	size_t count = 1;

	while ((next = dwarves_function_copy(function, first + count)) && (next->flags & DWARVES_COPY_COLD) &&
	       dwarves_copy_local(next, 0) == dwarves_copy_local(entered, 0))
		count++;

	struct function_code *code = types_allocate(image->types, sizeof(*code));
	struct dwarves_range *ranges = types_allocate(image->types, count * sizeof(*ranges));

	if (!code || !ranges)
		return count;
	*code = (struct function_code){
		.copy = entered, .ranges = ranges, .range_count = count, .entry = entered->place->address
	};
	for (size_t i = 0; i < count; i++) {
		const struct dwarves_place *place = dwarves_function_copy(function, first + i)->place;

		ranges[i] = (struct dwarves_range){ .start = place->address,
						    .end = place->address + place->size };

		const struct described_range described = { .range = ranges[i],
							   .function = code,
							   .serial = image->functions.count };

		if (place->size)
			types_check(image->types, vector_push(&image->functions, described));
	}
	return count;
}

/* The last of those with one start is found. Where the linker has folded functions, that is the first read.
 */
static int compare_ranges(const void *left, const void *right)
{
	const struct described_range *a = left, *b = right;

	return COMPARE(a->range.start, b->range.start) ?: COMPARE(b->serial, a->serial);
}

void add_described_functions(struct image *image, const struct dwarves_model *model)
{
	const struct dwarves_function *function;

	for (size_t i = 0; (function = dwarves_model_function(model, i)); i++)
		for (size_t j = 0; dwarves_function_copy(function, j);)
			j += add_function(image, function, j);
	vector_sort(&image->functions, compare_ranges);
}

/* Its symbol, without any "@plt". False if it has none. */
static bool function_name(struct image *image, uint64_t address, char name[static LONGEST_NAME],
			  bool *is_stub)
{
	const char *text = image_import_at(image, address);
	const struct symbol *symbol = text ? NULL : image_symbol_at(image, address);

	*is_stub = text || (symbol && strstr(symbol->name, "@plt"));
	text = symbol ? symbol->name : text;
	if (text)
		snprintf(name, LONGEST_NAME, "%.*s", (int)min_u64(strcspn(text, "@"), LONGEST_NAME), text);
	return text;
}

/* A library calls even its own functions through stubs. 0 if it is another's. */
static uint64_t behind_stub(struct image *image, uint64_t address)
{
	const uint64_t *known = map_get(&image->own.stubs, address);
	const struct symbol *symbol = NULL;
	char name[LONGEST_NAME];
	bool is_stub = false;

	if (known)
		return *known;
	if (!function_name(image, address, name, &is_stub) || !is_stub)
		return address;

	uint64_t *target = types_allocate(image->types, sizeof(*target));

	if (!target || !types_check(image->types, map_put(&image->own.stubs, address, target)))
		return 0;
	if (types_absorb(image->types, binary_symbol_named(image->binary, name, &symbol)) && symbol)
		*target = symbol->address;
	return *target;
}

const struct shape *result_of_function(struct image *image, uint64_t address)
{
	uint64_t entry = behind_stub(image, address);
	const struct function_code *code = entry ? described_function_at(image, entry) : NULL;
	const struct dwarves_entity *entity =
		code && code->entry == entry ? code->copy->function->entity : NULL;

	return shape_target(image->types, image_shape(image, entity ? entity->position.unit : NULL,
						      entity ? entity->type : NULL));
}

bool function_never_returns(struct image *image, uint64_t address)
{
	static const char *const patterns[] = {
		"abort",
		"exit",
		"_exit",
		"panic",
		"__assert_fail",
		"*longjmp*",
		"__stack_chk_fail",
		"*fortify_panic",
		"_Unwind_Resume",
		"__cxa_*throw*",
		"_ZSt*__throw_*",
		"_ZSt9terminatev",
		"_ZN4core9panicking*",
	};
	char name[LONGEST_NAME];
	bool is_stub;

	if (!function_name(image, address, name, &is_stub))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}
