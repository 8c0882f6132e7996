#include "file/memo.h"

#include "base/hash.h"

struct memo {
	struct identity identity;
	struct answer answer;
};

static struct identity identify(const struct question *question)
{
	struct identity text =
		question->text ? hash_bytes(question->text, strlen(question->text)) : (struct identity){ 0 };
	const uint64_t content[] = {
		(uintptr_t)question->answer, question->number, question->end,
		(uintptr_t)question->type,   text.low,	       text.high,
		(uintptr_t)question->scope,
	};

	return hash_bytes(content, sizeof(content));
}

struct dwarves_error *memo_ask_locked(struct dwarves_file *file, const struct question *question,
				      struct answer *answer)
{
	struct memo fresh = { .identity = identify(question) };
	struct memo *memo = shared_set_find(&file->memos, fresh.identity);

	*answer = (struct answer){ 0 };
	if (!memo) {
		struct dwarves_error *error = question->answer(file, question, &fresh.answer);

		if (error)
			return error;
		memo = arena_copy(&file->arena, &fresh, sizeof(fresh));
		if (!memo || !shared_set_insert(&file->memos, &memo->identity))
			return error_no_memory();
	}
	*answer = memo->answer;
	return NULL;
}

struct asking {
	struct dwarves_file *file;
	const struct question *question;
	struct answer *answer;
};

static struct dwarves_error *ask(void *context)
{
	const struct asking *asking = context;

	return memo_ask_locked(asking->file, asking->question, asking->answer);
}

struct dwarves_error *memo_ask(struct dwarves_file *file, const struct question *question,
			       struct answer *answer)
{
	const struct memo *memo = shared_set_find(&file->memos, identify(question));

	if (likely(memo)) {
		*answer = memo->answer;
		return NULL;
	}
	*answer = (struct answer){ 0 };
	pthread_mutex_lock(&file->lock);

	struct asking asking = { .file = file, .question = question, .answer = answer };
	struct dwarves_error *error = deep_stack_call_on(&file->stack, ask, &asking);

	pthread_mutex_unlock(&file->lock);
	return error;
}

struct dwarves_error *answer_from_list(struct dwarves_file *file, pointer_list *list, bool is_whole,
				       struct answer *answer)
{
	answer->count = list->count;
	answer->items = is_whole ? arena_copy(&file->arena, list->items, list->count * sizeof(void *)) : NULL;
	vector_free(list);
	return answer->items ? NULL : error_no_memory();
}
