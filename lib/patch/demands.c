/* From the text of a subject and the findings on it to the constraints on its order. */
#include "patch/patch.h"

static void add_to(struct pool *pool, demand_vector *demands, struct demand demand)
{
	/* Each list of a table asks the same, so a repeat is near. */
	for (size_t i = demands->count; i-- && demands->count - i <= 256;)
		if (demands->items[i].kind == demand.kind && demands->items[i].first == demand.first &&
		    demands->items[i].count == demand.count)
			return;
	pool_push(pool, demands, demand);
}

void demand_add(struct dwarves_patch *patch, struct subject *subject, enum dwarves_constraint_kind kind,
		uint32_t member, struct use use)
{
	add_to(&patch->pool, &subject->demands,
	       (struct demand){ .kind = kind, .first = member, .count = 1, .use = use });
}

static bool read_body_at(struct dwarves_patch *patch, struct subject *subject, const struct token *key)
{
	const struct token *open = key ? definition_brace(key, subject->type->key.name) : NULL;
	uint64_t line = subject->named->listing->position.line;

	/* Compilers give any line of a definition's head, and for a typedef that of its name. */
	if (!open || key->line > line || (subject->named == subject->type && open->line < line))
		return false;
	if (subject->named != subject->type && !subject->definition &&
	    !item_mentions(
		    &(struct item){ .first = closing_bracket(open), .last = closing_bracket(open) + 1 },
		    &(struct token){ .start = subject->name, .end = strchr(subject->name, '\0') }))
		return false;
	subject->key = key;
	subject->body = (struct body){ .pool = &patch->pool,
				       .text = subject->source->text,
				       .open = open,
				       .close = closing_bracket(open),
				       .members = subject_members(subject),
				       .member_count = subject_member_count(subject) };
	if (!items_cut(&subject->body))
		return false;
	return subject->definition ? items_match(&subject->body, subject->definition->numbers)
				   : items_match_by_name(&subject->body, patch->model);
}

static int compare_lines(const void *line, const void *token)
{
	return COMPARE(*(const uint64_t *)line, ((const struct token *)token)->line);
}

static bool read_body(struct dwarves_patch *patch, struct subject *subject)
{
	const struct token *first = source_tokens(&patch->pool, subject->source);
	uint64_t line = subject->named->listing->position.line;

	if (subject->definition)
		return read_body_at(patch, subject,
				    source_token_at(&patch->pool, subject->source, subject->definition->a));

	const struct token *key =
		bsearch(&line, first, subject->source->tokens.count, sizeof(*first), compare_lines);

	if (!subject->needs_scan || !key)
		return false;
	while (key->kind != TOKEN_END && key[1].line == line)
		key++;
	/* Back from the end of its line, to the end of the declaration before. A typedef's body is on the
	 * way. */
	for (; key > first && (key->line == line || !token_is(key, ";"));
	     key = key->line < line || subject->named != subject->type
			   ? opening_bracket(key) - (opening_bracket(key) > first)
			   : key - 1)
		if (read_body_at(patch, subject, key))
			return true;
	return key == first && read_body_at(patch, subject, key);
}

/* No member moves up past what comes before them all, so a name that is declared there is always known. */
static void keep_reference(struct subject *subject, const struct finding *finding)
{
	struct body *body = &subject->body;
	uint64_t end = body->close->start - body->text;
	struct item *user = finding->a < end ? item_at(body, body->text + finding->a) : NULL;
	struct item *declarer = finding->b < end ? item_at(body, body->text + finding->b) : NULL;

	if (user && declarer && user != declarer && declarer >= body->item_of[0])
		user->stays = declarer->stays = true;
}

static void gather_text(struct dwarves_patch *patch, struct subject *subject)
{
	struct body *body = &subject->body;

	for (size_t i = 0; i < subject->findings.count; i++)
		if (subject->findings.items[i]->kind == FINDING_REFERENCE && subject->definition)
			keep_reference(subject, subject->findings.items[i]);
	items_mark_fixed(body);
	for (const struct item *item = body->items.items; item < body->items.items + body->items.count;
	     item++) {
		struct demand demand = { .kind = DWARVES_STAY,
					 .first = item->first_member,
					 .count = item->member_count };

		if (!item->member_count)
			continue;
		/* A macro at the start, such as PyObject_HEAD, is mostly there to be first. */
		if (item->kind == ITEM_OPAQUE && !item->first_member && item->first->kind != TOKEN_DIRECTIVE)
			demand.kind = DWARVES_FENCE;
		if (item->stays)
			pool_push(&patch->pool, &subject->text_demands, demand);
		if (item_heads_group(body, item))
			pool_push(&patch->pool, &subject->group_heads,
				  (struct demand){
					  .kind = DWARVES_FENCE, .first = item->first_member, .count = 1 });
	}
}

/* Whether the same text is also a list in another language, or for another struct. */
static bool is_ambiguous(struct dwarves_patch *patch, const struct finding *finding,
			 const struct source *source)
{
	return map_get(&patch->lists_at, key_of_memory(&finding->a, sizeof(finding->a), (uintptr_t)source)) !=
	       finding;
}

static void gather_list(struct dwarves_patch *patch, struct subject *subject, const struct finding *finding)
{
	struct list list = { .kind = finding->b, .source = sources_at(&patch->sources, finding->file) };
	size_t count = finding->number_count / LIST_NUMBERS;
	struct use use = use_of_finding(finding);

	if (finding->is_certain && list.source && list.source->path && !list.source->fault &&
	    !is_ambiguous(patch, finding, list.source) &&
	    list_read(&patch->pool, &list, finding->a, finding->numbers, count)) {
		pool_push(&patch->pool, &subject->lists, list);
		return;
	}
	for (const uint32_t *element = finding->numbers; count--; element += LIST_NUMBERS) {
		if (!element[LIST_IS_DESIGNATED]) {
			use.text = "it is initialized by position, in a list that cannot be rewritten for "
				   "certain";
			demand_add(patch, subject, DWARVES_FENCE, element[LIST_MEMBER], use);
		} else if (list.kind != LIST_C_POSITIONAL) {
			use.text = "a list of initializers must follow the order of its members, and cannot "
				   "be rewritten for certain";
			demand_add(patch, subject, DWARVES_STAY, element[LIST_MEMBER], use);
		}
	}
}

static void gather_findings(struct dwarves_patch *patch, struct subject *subject)
{
	bool has_effect = false;

	for (size_t i = 0; i < subject->findings.count; i++)
		has_effect |= subject->findings.items[i]->kind == FINDING_HAS_EFFECT;
	for (size_t i = 0; i < subject->findings.count; i++) {
		const struct finding *finding = subject->findings.items[i];
		struct use use = use_of_finding(finding);

		switch (finding->kind) {
		case FINDING_PINNED:
			demand_add(patch, subject, DWARVES_PIN, finding->member, use);
			break;
		case FINDING_FENCE:
			demand_add(patch, subject, DWARVES_FENCE, finding->member, use);
			break;
		case FINDING_RUN:
			add_to(&patch->pool, &subject->demands,
			       (struct demand){ .kind = DWARVES_STAY,
						.first = finding->member,
						.count = finding->a,
						.use = use });
			break;
		case FINDING_STAYS:
		case FINDING_HAS_EFFECT:
		case FINDING_SEES_EFFECTS:
			/* Members that are not moved keep their order. */
			if (has_effect || finding->kind == FINDING_STAYS)
				demand_add(patch, subject, DWARVES_STAY, finding->member, use);
			break;
		case FINDING_HAS_DESTRUCTOR:
			pool_push(&patch->pool, &subject->destructors,
				  (struct demand){
					  .kind = DWARVES_STAY, .first = finding->member, .count = 1 });
			break;
		case FINDING_LIST:
			gather_list(patch, subject, finding);
			break;
		case FINDING_MUST_NOT_GROW:
			subject->against_growth = use;
			break;
		case FINDING_MALLOCED:
			subject->allocation = use;
			break;
		default:
			break;
		}
	}
}

void demands_gather(struct dwarves_patch *patch)
{
	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *finding = patch->findings.items[i];

		if (finding->kind != FINDING_LIST)
			continue;

		uint64_t key = key_of_memory(&finding->a, sizeof(finding->a),
					     (uintptr_t)sources_at(&patch->sources, finding->file));

		pool_put(&patch->pool, &patch->lists_at, key,
			 map_get(&patch->lists_at, key) ? (const void *)patch : finding);
	}
	for (size_t i = 0; i < patch->inner_first.count; i++) {
		struct subject *subject = patch->inner_first.items[i];

		if (!subject->is_open)
			continue;
		if (!subject_member_count(subject) || !read_body(patch, subject)) {
			subject_close(subject, DWARVES_PATCH_DECLINED,
				      subject->body.fault
					      ?: "no definition of it starts on that line: " SOURCE_IS_STALE
						 ", or a macro makes it");
			continue;
		}
		gather_text(patch, subject);
		gather_findings(patch, subject);
	}
}
