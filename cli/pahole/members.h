/* Operands that ask about a part of a type: `task_struct+0x2a8` and `task_struct.se.vruntime`. */
#pragma once

#include "dwarves_query.h"
#include "pahole/reports.h"

extern const struct report_kind members_report;

/* Whether @operand has the form of such a question. Some file names have it too. */
bool operand_is_question(const char *operand);

/* Add the question that @operand asks. A usage error if its offset is no number. */
void questions_add(struct argp_state *state, question_list *questions, const char *operand);
void questions_free(question_list *questions);

/* Whether it ends as the name of an object file does, like `main.o`. */
bool question_may_be_file(const struct question *question);

/* Take out the questions that may be files and have no answer in @model, and complain of them as files. */
void questions_drop_missing_files(question_list *questions, const struct dwarves_model *model);

/* Where @path leads: as "offset 8", or as members of the open JSON object. */
void text_path_offset(struct run *run, const struct dwarves_path *path);
void json_path(struct run *run, const struct dwarves_path *path);
