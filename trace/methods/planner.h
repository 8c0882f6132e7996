/* What the steps of plan.h share. Those that return bool in place of an error give false without memory. */
#pragma once

#include "base/path.h"
#include "methods/plan.h"

/* plan.c */
bool plan_add_remark(struct probe_plan *plan, const char *format, ...) PRINTF_LIKE(2, 3);

/* class.c */
struct dwarves_error *class_load(struct probe_plan *plan, const struct probe_request *request);
/* Whether a parameter of @type in the compile unit at index @unit points to the class. */
bool class_is_target(const struct probe_plan *plan, const struct dwarves_type *type, size_t unit);

/* images.c */
struct dwarves_error *images_add(struct probe_plan *plan, const struct probe_request *request);
/* Once the model is loaded. */
struct dwarves_error *images_study(struct probe_plan *plan);
struct probe_image *image_of(struct probe_plan *plan, const char *path);
/* Some symbol called @name, or NULL. */
const struct dwarves_symbol *image_symbol(const struct probe_image *image, const char *name);

/* safety.c */
bool safety_prepare(const struct probe_plan *plan, struct probe_image *image);
/* Why a probe on @method could hurt the kernel, or NULL. */
const char *safety_objection(const struct probe_plan *plan, const struct method *method);

/* arguments.c */
bool arguments_are_known(unsigned machine);
/* Whether @type is a number or a pointer that fits in one register. */
bool is_word(const struct dwarves_type *type);
/* Find where the parameter of @method is on entry. Returns why that cannot be done, or NULL. */
const char *argument_locate(struct method *method);
/* The same from the prototype alone, for a function of the kernel that the compiler has not renamed. */
const char *argument_deduce(struct method *method);
