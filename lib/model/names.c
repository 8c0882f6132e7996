#include "model/names.h"

#include <ctype.h>
#include <string.h>

/* A stretch of what the user typed. */
struct words {
	const char *start, *end;
};

/* FNV-1a of a name up to its template arguments, without spaces. */
static uint64_t stem_hash(struct words name)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (const char *at = name.start; at < name.end && *at != '<'; at++)
		if (*at != ' ')
			hash = (hash ^ (unsigned char)*at) * 0x100000001b3;
	return hash;
}

static struct words words_of(const char *text)
{
	return (struct words){ text, text + strlen(text) };
}

bool names_index(struct dwarves_model *model)
{
	for (size_t i = model->listed.count; i--;) {
		struct dwarves_type *type = model->listed.items[i];

		if (!type->key.name || (type->notes & NOTE_VARIANT_PAYLOAD) ||
		    (type_has(type, TRAIT_DECLARATION) && type->definitions))
			continue;

		uint64_t hash = stem_hash(words_of(type->key.name));

		type->listing->next_namesake = map_get(&model->names, hash);
		if (!map_put(&model->names, hash, type))
			return false;
	}
	return true;
}

/* Remove a leading keyword from @query, and return the kinds of type that it allows, as a bit mask. */
static unsigned take_keyword(struct words *query)
{
	static const struct {
		const char *word;
		unsigned kinds;
	} keywords[] = {
		{ "struct ", 1 << DWARVES_STRUCT | 1 << DWARVES_CLASS },
		{ "class ", 1 << DWARVES_STRUCT | 1 << DWARVES_CLASS },
		{ "union ", 1 << DWARVES_UNION },
		{ "enum class ", 1 << DWARVES_ENUM },
		{ "enum ", 1 << DWARVES_ENUM },
		{ "typedef ", 1 << DWARVES_TYPEDEF },
	};

	query->start += strspn(query->start, " ");
	/* g++ gives the struct behind va_list this very name. */
	if (strcmp(query->start, "typedef __va_list_tag __va_list_tag") == 0)
		return ~0U;
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		size_t length = strlen(keywords[i].word);

		if (strncmp(query->start, keywords[i].word, length) == 0) {
			query->start += length;
			query->start += strspn(query->start, " ");
			return keywords[i].kinds;
		}
	}
	return ~0U;
}

/* What follows the last "::" outside brackets. */
static struct words last_part(struct words query)
{
	int depth = 0;

	for (const char *at = query.end; at > query.start; at--) {
		bool is_arrow = at - query.start >= 2 && at[-2] == '-';

		depth += (at[-1] == '>' && !is_arrow) || at[-1] == ')' || at[-1] == ']';
		depth -= at[-1] == '<' || at[-1] == '(' || at[-1] == '[';
		if (depth == 0 && at - query.start >= 2 && at[-1] == ':' && at[-2] == ':')
			return (struct words){ at, query.end };
	}
	return query;
}

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/* What people leave out of template arguments: scopes, a trailing `int`, and arguments that have defaults. */
static const char *skip_optional(const char *typed, const char *name)
{
	const char *word_end = name;

	while (is_word_character(*word_end))
		word_end++;
	if (!is_word_character(name[-1]) && strncmp(word_end, "::", 2) == 0 &&
	    strncmp(typed, name, word_end + 2 - name) != 0)
		return word_end + 2;
	if (name[-1] == ' ' && word_end == name + 3 && strncmp(name, "int", 3) == 0 &&
	    is_word_character(name[-2]) && *typed != 'i')
		return word_end;
	if (*typed != '>' || *name != ',')
		return name;
	for (int depth = 0; *name && (depth || *name != '>'); name++)
		depth += (*name == '<') - (*name == '>');
	return name;
}

/* Whether @typed is @name, or @name without its template arguments; if @loosely, or without parts of them. */
static bool spells_as(struct words typed, const char *name, bool loosely)
{
	const char *at = typed.start;
	bool has_arguments = false;

	for (;; at++, name++) {
		while (at < typed.end && *at == ' ')
			at++;

		const char *before;

		do {
			before = name += strspn(name, " ");
			name = loosely && has_arguments && at < typed.end ? skip_optional(at, name) : name;
		} while (name != before);
		if (at == typed.end)
			return !*name || (*name == '<' && !has_arguments);
		if (*at != *name)
			return false;
		has_arguments |= *at == '<';
	}
}

static bool spells(struct words typed, const char *name)
{
	return spells_as(typed, name, false);
}

/* Whether @prefix, which is empty or ends in "::", names the innermost scopes of @scope. */
static bool is_in_scope(struct words prefix, const struct scope *scope)
{
	while (prefix.start != prefix.end) {
		prefix.end -= strlen("::");

		struct words part = last_part(prefix);

		while (scope && scope->kind == SCOPE_INLINE_NAMESPACE && !spells(part, scope->name))
			scope = scope->parent;
		if (prefix.start == prefix.end)
			return !scope;
		if (!scope || !spells(part, scope->name))
			return false;
		prefix.end = part.start;
		scope = scope->parent;
	}
	return true;
}

/* One way to understand a query. */
struct reading {
	struct words name; /* the part of the query after the scopes */
	bool loosely;
};

static const struct dwarves_type *find_from(const struct dwarves_type *candidate, struct words query,
					    struct reading reading, unsigned kinds)
{
	for (; candidate; candidate = candidate->listing->next_namesake) {
		bool is_rust_enum = type_has(candidate, TRAIT_VARIANTS) && (kinds & 1U << DWARVES_ENUM);

		if (((kinds & 1U << candidate->key.kind) || is_rust_enum) &&
		    spells_as(reading.name, candidate->key.name, reading.loosely) &&
		    is_in_scope((struct words){ query.start, reading.name.start }, candidate->key.scope))
			return candidate;
	}
	return NULL;
}

const struct dwarves_type *names_find(const struct dwarves_model *model, const char *name,
				      const struct dwarves_type *previous)
{
	struct words query = words_of(name);
	unsigned kinds = take_keyword(&query);
	/* The first that finds anything counts. Rust has names with "::" in them, as in &mut
	 * alloc::string::String. */
	const struct reading readings[] = { { last_part(query) }, { query }, { last_part(query), true } };

	for (size_t i = 0; i < ARRAY_SIZE(readings); i++) {
		const struct dwarves_type *first = find_from(
			map_get(&model->names, stem_hash(readings[i].name)), query, readings[i], kinds);

		if (first && previous)
			return previous->listing ? find_from(previous->listing->next_namesake, query,
							     readings[i], kinds)
						 : NULL;
		if (first)
			return first;
	}
	return NULL;
}

enum {
	LONGEST_COMPARED = 96,
	MOST_SUGGESTIONS = 16,
};

/* Edits, swaps of neighbours included, that turn one name into the other. Case is ignored. */
static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned char rows[3][LONGEST_COMPARED + 1] = { 0 };

	for (size_t i = 0; i <= a_length; i++) {
		unsigned char *row = rows[i % 3];
		const unsigned char *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

		for (size_t j = 0; j <= b_length; j++) {
			uint64_t best = i + j;

			if (i && j) {
				bool differ =
					tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);

				best = min_u64(min_u64(above[j], row[j - 1]) + 1, above[j - 1] + differ);
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = min_u64(best, two_above[j - 2] + 1);
			row[j] = best;
		}
	}
	return rows[a_length % 3][b_length];
}

/* Lower is nearer; UINT32_MAX is too far to mention. A name that contains the typed one comes after typos. */
static uint32_t remoteness(const char *typed, size_t typed_length, const char *name)
{
	size_t length = strcspn(name, "<"), allowed = min_u64(1 + typed_length / 5, 3);

	if (length <= LONGEST_COMPARED && length <= typed_length + allowed &&
	    typed_length <= length + allowed) {
		unsigned distance = edit_distance(typed, typed_length, name, length);

		if (distance <= allowed && distance < typed_length)
			return distance;
	}
	return typed_length >= 3 && memmem(name, length, typed, typed_length) ? allowed + length : UINT32_MAX;
}

size_t names_suggest(const struct dwarves_model *model, const char *name, const char **names, size_t most)
{
	struct words query = words_of(name);
	uint32_t scores[MOST_SUGGESTIONS];
	size_t count = 0;

	take_keyword(&query);

	const char *typed = last_part(query).start;
	size_t typed_length = min_u64(strcspn(typed, "<"), LONGEST_COMPARED);

	most = min_u64(most, MOST_SUGGESTIONS);
	for (size_t i = 0; i < model->listed.count && most; i++) {
		const char *candidate = model->listed.items[i]->key.name;
		uint32_t score = candidate ? remoteness(typed, typed_length, candidate) : UINT32_MAX;
		bool is_new = score != UINT32_MAX && (count < most || score < scores[count - 1]);

		for (size_t j = 0; j < count && is_new; j++)
			is_new = names[j] != candidate;
		if (!is_new)
			continue;

		size_t place = count < most ? count++ : count - 1;

		for (; place && scores[place - 1] > score; place--) {
			scores[place] = scores[place - 1];
			names[place] = names[place - 1];
		}
		scores[place] = score;
		names[place] = candidate;
	}
	return count;
}
