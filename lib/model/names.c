#include "model/names.h"

#include <ctype.h>
#include <string.h>

#include "model/name_index.h"
#include "model/spelling.h"

bool names_index(struct dwarves_model *model)
{
	for (size_t i = model->listed.count; i--;) {
		struct dwarves_type *type = model->listed.items[i];

		if (!type->key.name || (type->notes & NOTE_VARIANT_PAYLOAD) ||
		    (type_has(type, TRAIT_DECLARATION) && type->definitions))
			continue;

		uint64_t hash = name_stem_hash(words_of(type->key.name));

		type->listing->next_namesake = map_get(&model->names, hash);
		if (!map_put(&model->names, hash, type))
			return false;
	}
	return true;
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

/* How strictly a query is compared with a name. */
enum strictness {
	AS_TYPED,
	WITHOUT_OPTIONAL_PARTS, /* see skip_optional() */
	IN_ANY_SPELLING,	/* see spelling.h */
};

/* One way to understand a query. */
struct reading {
	struct words query; /* all of it, but for a keyword */
	struct words name;  /* the part after the scopes */
	enum strictness strictness;
	unsigned kinds; /* 1 << kind, for each that will do */
};

/* @name has no scope here, and is taken for the standard library's so that it may lose its default arguments.
 */
static uint64_t key_for_people(struct spellings *spellings, struct out *text, struct words name)
{
	text->length = 0;
	out_text(text, "std::");
	out_bytes(text, name.start, words_length(name));
	return spelling_key(spellings, out_peek(text));
}

static bool is_respelling(struct words typed, const char *name)
{
	struct spellings spellings = { .for_people = true };
	struct out text = { 0 };
	uint64_t key = key_for_people(&spellings, &text, typed);
	bool is_same = key == key_for_people(&spellings, &text, words_of(name)) && !text.failure &&
		       !spellings_failed(&spellings);

	error_free(out_finish(&text));
	spellings_free(&spellings);
	return is_same;
}

static bool spells_scope(const struct reading *reading, struct words typed, const char *name)
{
	return spells_as(typed, name, false) ||
	       (reading->strictness == IN_ANY_SPELLING && is_respelling(typed, name));
}

/* Whether the scopes in the query name the innermost ones of @scope. */
static bool is_in_scope(const struct reading *reading, const struct scope *scope)
{
	struct words prefix = { .start = reading->query.start, .end = reading->name.start };

	while (prefix.start != prefix.end) {
		prefix.end -= strlen("::");

		struct words part = cxx_name_last_part(prefix);

		while (scope && scope->kind == SCOPE_INLINE_NAMESPACE &&
		       !spells_scope(reading, part, scope->name))
			scope = scope->parent;
		if (prefix.start == prefix.end)
			return !scope;
		if (!scope || !spells_scope(reading, part, scope->name))
			return false;
		prefix.end = part.start;
		scope = scope->parent;
	}
	return true;
}

static bool matches(const struct reading *reading, const struct dwarves_type *type)
{
	bool is_rust_enum = type_has(type, TRAIT_VARIANTS) && (reading->kinds & 1U << DWARVES_ENUM);

	if (!(reading->kinds & 1U << type->key.kind) && !is_rust_enum)
		return false;
	if (reading->strictness == IN_ANY_SPELLING)
		return spells_scope(reading, reading->name, type->key.name) &&
		       is_in_scope(reading, type->key.scope);
	return spells_as(reading->name, type->key.name, reading->strictness == WITHOUT_OPTIONAL_PARTS) &&
	       is_in_scope(reading, type->key.scope);
}

static const struct dwarves_type *find_after(const struct dwarves_model *model, const struct reading *reading,
					     const struct dwarves_type *previous)
{
	struct words scopes = { .start = reading->query.start, .end = reading->name.start };
	struct namesakes walk =
		namesakes_start(model, scopes, reading->name, reading->strictness == AS_TYPED, previous);
	const struct dwarves_type *type;

	while ((type = namesakes_next(&walk)) && !matches(reading, type))
		;
	return type;
}

/* gcc's `long unsigned int` is clang's `unsigned long`. Such names share no stem, so the index is no help. */
static const struct dwarves_type *find_integer(const struct dwarves_model *model, struct words query,
					       const struct dwarves_type *previous)
{
	unsigned key = spelling_integer_key(query);

	for (size_t i = 0; key && i < model->listed.count; i++) {
		const struct dwarves_type *type = model->listed.items[i];

		if (previous)
			previous = type == previous ? NULL : previous;
		else if (type->key.kind == DWARVES_BASE && type->key.name &&
			 spelling_integer_key(words_of(type->key.name)) == key)
			return type;
	}
	return NULL;
}

static const struct dwarves_type *find_as_named(const struct dwarves_model *model, struct words query,
						unsigned kinds, const struct dwarves_type *previous)
{
	struct words last = cxx_name_last_part(query);
	/* The first that finds anything counts. Rust has names with "::" in them: `&mut
	 * alloc::string::String`. */
	const struct reading readings[] = {
		{ .query = query, .name = last, .strictness = AS_TYPED, .kinds = kinds },
		{ .query = query, .name = query, .strictness = AS_TYPED, .kinds = kinds },
		{ .query = query, .name = last, .strictness = WITHOUT_OPTIONAL_PARTS, .kinds = kinds },
		{ .query = query, .name = last, .strictness = IN_ANY_SPELLING, .kinds = kinds },
	};
	size_t count = memchr(query.start, '<', words_length(query)) ? ARRAY_SIZE(readings) : 2;

	if (previous && !previous->listing)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		const struct dwarves_type *first = find_after(model, &readings[i], NULL);

		if (first)
			return previous ? find_after(model, &readings[i], previous) : first;
	}
	return kinds & 1U << DWARVES_BASE ? find_integer(model, query, previous) : NULL;
}

const struct dwarves_type *names_find(const struct dwarves_model *model, const char *name,
				      const struct dwarves_type *previous)
{
	struct words query = words_of(name);
	unsigned kinds = cxx_name_take_keyword(&query);

	if (!model->short_names || find_as_named(model, query, kinds, NULL))
		return find_as_named(model, query, kinds, previous);

	/* A copy with its own scratch, since other threads may search too. */
	struct spellings spellings = *model->short_names;

	spellings.scratch = (struct out){ 0 };

	const struct dwarves_type *found =
		find_as_named(model, words_of(spelling_of(&spellings, query)), kinds, previous);

	error_free(out_finish(&spellings.scratch));
	return found;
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

	cxx_name_take_keyword(&query);

	const char *typed = cxx_name_last_part(query).start;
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
