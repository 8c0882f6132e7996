/* Which subjects and files need a scan, and the names that stand for those subjects. */
#include "patch/scan/scan.h"

#include "patch/build/build.h"
#include "patch/frozen.h"

void scan_stop(struct scanner *scanner, const struct scanned_type *type, const struct token *at,
	       const char *what)
{
	uint64_t offset = at->start - scanner->source->text;
	bool is_unseen = !scanner->skipped;

	for (size_t i = 0; scanner->skipped && i < scanner->skipped_count; i++)
		is_unseen |= scanner->skipped[i]->a <= offset && offset < scanner->skipped[i]->b;
	for (size_t i = 0; is_unseen && i < type->subjects.count; i++) {
		if (!type->subjects.items[i]->is_open)
			continue;

		const char *where = scanner->skipped ? "in code that a macro of the build may turn on"
						     : "without a compiler";

		subject_decline(scanner->patch, type->subjects.items[i],
				(struct use){ .file = scanner->source->real_path,
					      .line = at->line,
					      .text = pool_format(scanner->pool, "%s, a scan cannot clear %s",
								  where, what) });
	}
}

static const struct scanned_type *scanned_type_of(struct scanner *scanner, const struct dwarves_type *given,
						  bool takes_all)
{
	const struct dwarves_type *named = type_representative(given);
	const struct layout *layout = layout_behind(named);
	struct scanned_type *type = layout ? map_get(&scanner->types, (uintptr_t)named) : NULL;

	if (type || !layout)
		return type;
	type = pool_alloc(scanner->pool, sizeof(*type));
	if (!pool_put(scanner->pool, &scanner->types, (uintptr_t)named, type))
		return NULL;

	struct subject *own = map_get(&scanner->patch->subject_of, (uintptr_t)named);

	type->type = named;
	if (own && own->is_open && (takes_all || own->needs_scan))
		pool_push(scanner->pool, &type->subjects, own);
	for (uint32_t i = 0; i < layout->count; i++) {
		const struct scanned_type *part =
			scanned_type_of(scanner, layout->members[i].info.type, takes_all);

		for (size_t j = 0; part && j < part->subjects.count; j++) {
			size_t at = 0;

			while (at < type->subjects.count &&
			       type->subjects.items[at] != part->subjects.items[j])
				at++;
			if (at == type->subjects.count)
				pool_push(scanner->pool, &type->subjects, part->subjects.items[j]);
		}
	}
	return type;
}

/* Structs of one name cannot be told apart, so a mention counts for them all. */
static void add_name(struct scanner *scanner, struct map *names, const char *name,
		     const struct scanned_type *type)
{
	const struct scanned_type *known = map_get(names, key_of_string(name, 0));
	struct scanned_type *both = known && known != type ? pool_alloc(scanner->pool, sizeof(*both)) : NULL;

	for (size_t i = 0; both && i < known->subjects.count + type->subjects.count; i++)
		pool_push(scanner->pool, &both->subjects,
			  i < known->subjects.count ? known->subjects.items[i]
						    : type->subjects.items[i - known->subjects.count]);
	if (both)
		both->type = known->type;
	pool_put(scanner->pool, names, key_of_string(name, 0), both ?: type);
}

static struct scanner scanner_start(struct dwarves_patch *patch, bool takes_all)
{
	struct scanner scanner = { .patch = patch, .pool = &patch->pool };

	for (size_t i = 0; i < patch->model->listed.count; i++) {
		const struct dwarves_type *named = patch->model->listed.items[i], *meant = named;

		while (type_element(meant)->key.kind == DWARVES_POINTER && type_element(meant)->key.target)
			meant = type_element(meant)->key.target;
		if (type_has(type_element(meant), TRAIT_DECLARATION))
			meant = type_definition(type_element(meant), NULL);

		const struct scanned_type *type =
			named->key.name && meant ? scanned_type_of(&scanner, meant, takes_all) : NULL;

		if (!type || !type->subjects.count)
			continue;
		add_name(&scanner, named->key.kind == DWARVES_TYPEDEF ? &scanner.typedefs : &scanner.tags,
			 named->key.name, type);
		if (named->notes & NOTE_CXX)
			add_name(&scanner, &scanner.typedefs, named->key.name, type);
	}
	return scanner;
}

static void scanner_free(struct scanner *scanner)
{
	map_free(&scanner->types);
	map_free(&scanner->tags);
	map_free(&scanner->typedefs);
	map_free(&scanner->names);
}

static void mark_subjects_of(struct dwarves_patch *patch, const struct build_unit *unit)
{
	for (size_t i = 0; i < patch->inner_first.count; i++) {
		struct subject *subject = patch->inner_first.items[i];

		if (subject->source->visit != patch->visits &&
		    !map_get(&patch->defining_units, defining_unit_key(subject, unit->source)))
			continue;
		subject->needs_scan = true;
		if (unit->is_cxx)
			subject_close(subject, DWARVES_PATCH_DECLINED,
				      pool_format(&patch->pool,
						  "only a compiler can judge C++, and %s was not parsed: %s",
						  patch_short_path(patch, unit->source->real_path),
						  unit->failure));
	}
}

void scan_mark_subjects(struct dwarves_patch *patch)
{
	struct include_search search = { .patch = patch };
	source_vector reached = { 0 };
	struct map known = { 0 };

	for (size_t i = 0; i < patch->units.count; i++) {
		struct build_unit *unit = &patch->units.items[i];

		if (!unit->failure)
			continue;
		includes_follow(&search, unit, &reached);
		mark_subjects_of(patch, unit);
		for (size_t j = 0; j < reached.count; j++)
			if (!map_get(&known, (uintptr_t)reached.items[j]) &&
			    pool_put(&patch->pool, &known, (uintptr_t)reached.items[j], patch))
				pool_push(&patch->pool, &patch->unparsed, reached.items[j]);
	}
	map_free(&known);
	include_search_free(&search);
}

static bool ends_in_array(const struct dwarves_type *type)
{
	for (const struct layout *layout; (layout = layout_behind(type)) && layout->data_end;) {
		if (type_strip(type)->key.kind == DWARVES_UNION)
			return true;
		type = layout->members[layout->data_end - 1].info.type;
	}
	return type_strip(type)->key.kind == DWARVES_ARRAY;
}

static void scan_unparsed(struct dwarves_patch *patch)
{
	struct scanner scanner = scanner_start(patch, false);

	for (size_t i = 0; i < patch->unparsed.count; i++) {
		scanner.source = patch->unparsed.items[i];
		scan_type_names(&scanner);
	}
	for (size_t i = 0; i < patch->unparsed.count; i++) {
		scanner.source = patch->unparsed.items[i];
		scan_variables(&scanner);
	}
	scanner_free(&scanner);
	for (size_t i = 0; i < patch->inner_first.count; i++) {
		struct subject *subject = patch->inner_first.items[i];

		if (!subject->needs_scan || !subject->is_open)
			continue;
		if (!*subject->name)
			subject_close(subject, DWARVES_PATCH_DECLINED,
				      "without a compiler, a scan cannot find the uses of a struct that has "
				      "no name");
		if (ends_in_array(subject->type))
			demand_add(patch, subject, DWARVES_FENCE, subject_member_count(subject) - 1,
				   use_at_definition(&patch->pool, subject->named,
						     "without a compiler, nothing tells whether an "
						     "allocation extends the array at its end"));
	}
}

/* Neither `#if 0` nor an include guard is waiting for a macro from the command line. */
static bool may_be_compiled(struct pool *pool, struct source *source, const struct finding *skipped)
{
	const struct token *directive = source_token_at(pool, source, skipped->a);

	if (!directive || directive->kind != TOKEN_DIRECTIVE)
		return true;

	struct token tested = directive_word(directive, 1);

	if (directive[1].kind == TOKEN_DIRECTIVE) {
		struct token keyword = directive_word(directive + 1, 0),
			     defined = directive_word(directive + 1, 1);

		if (token_is(&keyword, "define") && tokens_equal(&tested, &defined))
			return false;
	}
	return !token_is(&tested, "0");
}

static void scan_skipped(struct dwarves_patch *patch)
{
	typedef VECTOR(const struct finding *) range_vector;
	source_vector sources = { 0 };
	struct map ranges_of = { 0 };

	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *finding = patch->findings.items[i];
		struct source *source =
			finding->kind == FINDING_SKIPPED ? sources_at(&patch->sources, finding->file) : NULL;
		range_vector *ranges = map_get(&ranges_of, (uintptr_t)source);

		if (!source || !source->text || !may_be_compiled(&patch->pool, source, finding))
			continue;
		if (!ranges && pool_push(&patch->pool, &sources, source))
			ranges = pool_alloc(&patch->pool, sizeof(*ranges));
		if (pool_put(&patch->pool, &ranges_of, (uintptr_t)source, ranges))
			pool_push(&patch->pool, ranges, finding);
	}
	if (sources.count && !patch->pool.has_failed) {
		struct scanner scanner = scanner_start(patch, true);

		for (size_t i = 0; i < sources.count; i++) {
			const range_vector *ranges = map_get(&ranges_of, (uintptr_t)sources.items[i]);

			scanner.source = sources.items[i];
			scanner.skipped = ranges->items;
			scanner.skipped_count = ranges->count;
			scan_type_names(&scanner);
			scan_variables(&scanner);
		}
		scanner_free(&scanner);
	}
	map_free(&ranges_of);
}

void scan_uses(struct dwarves_patch *patch)
{
	if (patch->unparsed.count)
		scan_unparsed(patch);
	scan_skipped(patch);
}
