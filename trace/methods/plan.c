#include "dwarves_file.h"
#include "methods/planner.h"

bool plan_add_remark(struct probe_plan *plan, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	struct dwarves_error *remark = error_format(format, arguments);

	va_end(arguments);
	if (remark != error_no_memory() && vector_push(&plan->remarks, remark))
		return true;
	error_free(remark);
	return false;
}

struct dwarves_error *probe_plan_load(struct probe_plan *plan, const struct probe_request *request)
{
	plan->source = request->source;
	plan->kallsyms = request->kallsyms;
	/* What rules a program out is seen without its debug information, and should be said first. */
	if (plan->source == FROM_PROGRAMS)
		return images_add(plan, request) ?: class_load(plan, request) ?: images_study(plan);
	return class_load(plan, request) ?: images_add(plan, request) ?: images_study(plan);
}

void probe_plan_free(struct probe_plan *plan)
{
	for (size_t i = 0; i < plan->images.count; i++) {
		struct probe_image *image = &plan->images.items[i];

		vector_free(&image->symbols);
		vector_free(&image->forbidden);
		map_free(&image->anchors);
		dwarves_file_close(image->file);
	}
	for (size_t i = 0; i < plan->remarks.count; i++)
		error_free(plan->remarks.items[i]);
	vector_free(&plan->remarks);
	vector_free(&plan->images);
	vector_free(&plan->fields);
	vector_free(&plan->probed);
	vector_free(&plan->skipped);
	arena_free(&plan->arena);
	dwarves_model_free(plan->model);
}
