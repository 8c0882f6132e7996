#include "methods/kallsyms.h"

#include "base/hash.h"
#include "base/kallsyms_line.h"
#include "base/text_file.h"

/* 64 bits make a collision among a million names less likely than one in ten million. */
static uint64_t hash_stem(const char *name)
{
	return XXH3_64bits(name, strcspn(name, "."));
}

static bool parse_line(char *text, struct kallsym *symbol)
{
	struct kallsyms_line line;

	if (!kallsyms_line_parse(text, &line))
		return false;
	*symbol = (struct kallsym){
		.address = line.address, .name = line.name, .module = line.module, .is_code = line.is_code
	};
	return true;
}

struct dwarves_error *kallsyms_parse(struct kallsyms *kallsyms, char *text)
{
	struct kallsym symbol;

	kallsyms->text = text;
	for (char *line; (line = strsep(&text, "\n"));)
		if (parse_line(line, &symbol) && !vector_push(&kallsyms->symbols, symbol))
			return error_no_memory();
	for (size_t i = kallsyms->symbols.count; i--;) {
		struct kallsym *first = &kallsyms->symbols.items[i];
		uint64_t key = hash_stem(first->name);

		first->next_relative = map_get(&kallsyms->by_stem, key);
		if (!map_put(&kallsyms->by_stem, key, first))
			return error_no_memory();
	}
	return NULL;
}

struct dwarves_error *kallsyms_read(struct kallsyms *kallsyms, const char *path)
{
	struct out bytes = { 0 };
	struct dwarves_error *error = text_file_read_bytes(path, &bytes);

	out_char(&bytes, '\0');
	if (!error && !bytes.failure)
		return kallsyms_parse(kallsyms, bytes.text);
	out_discard(&bytes);
	return error ?: error_no_memory();
}

const struct kallsym *kallsyms_relatives(const struct kallsyms *kallsyms, const char *name)
{
	return map_get(&kallsyms->by_stem, hash_stem(name));
}

const struct kallsym *kallsyms_find(const struct kallsyms *kallsyms, const char *module, const char *name,
				    size_t *count)
{
	const struct kallsym *first = NULL;
	size_t found = 0;

	for (const struct kallsym *symbol = kallsyms_relatives(kallsyms, name); symbol;
	     symbol = symbol->next_relative)
		if (strcmp(symbol->name, name) == 0 && strcmp(symbol->module ?: "", module ?: "") == 0 &&
		    !found++)
			first = symbol;
	if (count)
		*count = found;
	return first;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	free(kallsyms->text);
	vector_free(&kallsyms->symbols);
	map_free(&kallsyms->by_stem);
}
