#include "model/program.h"

bool program_start(struct dwarves_model *model)
{
	model->program = calloc(1, sizeof(*model->program));
	if (model->program)
		model->program->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	return model->program;
}

void program_free(struct program *program)
{
	if (!program)
		return;
	shared_set_free(&program->sources);
	vector_free(&program->functions);
	vector_free(&program->variables);
	vector_free(&program->symbols);
	arena_free(&program->arena);
	pthread_mutex_destroy(&program->lock);
	free(program);
}
