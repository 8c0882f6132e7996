#include "query/path.h"

#include <errno.h>

struct member_position position_at_start(const struct dwarves_type *type)
{
	return (struct member_position){ .type = type,
					 .bit_size = 8 * type->key.size,
					 .is_size_unknown = type_has(type, TRAIT_SIZE_UNKNOWN) };
}

const struct dwarves_type *position_body(const struct member_position *position)
{
	const struct dwarves_type *type = type_strip(position->type);

	return type_definition(type, NULL) ?: type;
}

uint32_t position_member_count(const struct member_position *position)
{
	const struct layout *layout = position_body(position)->layout;

	if (!layout)
		return 0;
	return position->is_base ? layout->data_end : layout->count;
}

struct member_position position_of_member(const struct member_position *holder, uint32_t index)
{
	const struct dwarves_type *body = position_body(holder);
	const struct member *member = &body->layout->members[index];
	struct member_position position = {
		.type = member->info.type,
		.outermost = holder->outermost ?: member,
		.innermost = member,
		.bit_offset = holder->bit_offset + member->info.bit_offset,
		.bit_size = member->info.bit_size,
		.is_base = member_has(member, DWARVES_MEMBER_BASE),
		.is_offset_unknown =
			holder->is_offset_unknown || member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN),
		.is_size_unknown = member_has(member, DWARVES_MEMBER_SIZE_UNKNOWN),
	};

	/* The layout shows a variant where its fields are, but their offsets count from its type's start. */
	if (member_has(member, DWARVES_MEMBER_VARIANT)) {
		position.bit_offset = holder->bit_offset + body->fields[member->field].bit_offset;
		if (!member_has(member, DWARVES_MEMBER_BITFIELD))
			position.bit_size = 8 * member->info.type->key.size;
	}
	return position;
}

struct member_position position_of_element(const struct member_position *array, uint64_t index)
{
	struct member_position element = position_at_start(position_body(array)->key.target);

	element.outermost = array->outermost;
	element.innermost = array->innermost;
	element.bit_offset = array->bit_offset + index * element.bit_size;
	element.is_offset_unknown = array->is_offset_unknown || (index && element.is_size_unknown);
	return element;
}

const char *member_path_name(const struct member *member)
{
	return member_has(member, DWARVES_MEMBER_BASE) ? member->info.type->key.name : member->info.name;
}

void path_list_enter_member(struct path_list *list, const struct member *member)
{
	const char *name = member_path_name(member);

	if (name && list->text.length)
		out_char(&list->text, '.');
	if (name)
		out_text(&list->text, name);
}

void path_list_enter_element(struct path_list *list, uint64_t index)
{
	out_char(&list->text, '[');
	out_decimal(&list->text, index, 0);
	out_char(&list->text, ']');
}

struct dwarves_path *path_list_add(struct path_list *list, const struct member_position *position)
{
	const char *text = out_peek(&list->text);
	size_t size = strlen(text) + 1;
	struct dwarves_path *path = malloc(sizeof(*path) + size);

	if (!path) {
		list->text.failure = ENOMEM;
		return NULL;
	}
	*path = (struct dwarves_path){
		.kind = position->is_offset_unknown ? DWARVES_PATH_UNKNOWN : DWARVES_PATH_MEMBER,
		.is_size_unknown = position->is_size_unknown,
		.text = memcpy(path + 1, text, size),
		.type = position->type,
		.outermost = position->outermost ? &position->outermost->info : NULL,
		.innermost = position->innermost ? &position->innermost->info : NULL,
		.bit_offset = position->bit_offset,
		.bit_size = position->bit_size,
	};
	if (list->last)
		list->last->next = path;
	else
		list->first = path;
	list->last = path;
	list->count++;
	return path;
}

struct dwarves_error *path_list_finish(struct path_list *list, struct dwarves_error *error,
				       struct dwarves_path **out)
{
	struct dwarves_error *failure = out_finish(&list->text);

	if (failure) {
		error_free(error);
		error = failure;
	}
	if (error)
		path_free(list->first);
	else
		*out = list->first;
	return error;
}

void path_free(struct dwarves_path *path)
{
	while (path) {
		struct dwarves_path *next = (struct dwarves_path *)path->next;

		free(path);
		path = next;
	}
}
