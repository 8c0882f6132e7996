/* An input is source text. It is cut into tokens, bodies and lists, edited, and scanned for the uses of a
 * struct. */
#include "fuzz.h"
#include "patch/scan/scan.h"

static void read_constructs(struct pool *pool, struct source *source)
{
	const struct token *first = source_tokens(pool, source);
	const uint32_t places[] = { 1, 0 };

	for (const struct token *at = first; at->kind != TOKEN_END; at++) {
		const struct token *open = definition_brace(at, NULL);
		struct body body = { .pool = pool,
				     .text = source->text,
				     .open = open,
				     .close = open ? closing_bracket(open) : NULL };
		struct list list = { .kind = token_is(at, "{") ? LIST_CXX_DESIGNATED : LIST_CONSTRUCTOR,
				     .source = source };
		const struct token *element = at + token_is(at, "{"), *next = element;

		if (open && items_cut(&body) && items_match_by_name(&body, NULL)) {
			items_mark_fixed(&body);
			for (size_t i = 0; i < body.items.count; i++)
				item_heads_group(&body, &body.items.items[i]);
		}
		while (next->kind != TOKEN_END && next < element + 8 && !token_is(next, ","))
			next++;
		if (!token_is(next, ","))
			continue;

		const uint32_t numbers[] = { 0, element->start - source->text, true,
					     1, next[1].start - source->text,  true };

		if (list_read(pool, &list, at->start - source->text, numbers, 2))
			list_to_edits(pool, &list, NULL, places, 0);
	}
}

/* `struct s` and the typedef `t` stand for a struct that holds no subject, so nothing is ever declined. */
static void scan(struct pool *pool, struct source *source)
{
	const struct scanned_type type = { .type = &(struct dwarves_type){ .key.kind = DWARVES_TYPEDEF } };
	struct scanner scanner = { .pool = pool, .source = source };

	pool_put(pool, &scanner.tags, key_of_string("s", 0), &type);
	pool_put(pool, &scanner.typedefs, key_of_string("t", 0), &type);
	scan_type_names(&scanner);
	scan_variables(&scanner);
	map_free(&scanner.tags);
	map_free(&scanner.typedefs);
	map_free(&scanner.names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pool pool = { 0 };
	struct out diff = { 0 };
	char *text = strndup((const char *)data, size);
	struct source source = { .path = "input", .text = text, .length = text ? strlen(text) : 0 };

	read_constructs(&pool, &source);
	scan(&pool, &source);
	source_print_diff(&pool, &source, &diff);
	out_discard(&diff);
	arena_free(&pool.arena);
	free(text);
	return 0;
}
