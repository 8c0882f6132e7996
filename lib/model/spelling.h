/*
 * One spelling for the names that compilers write differently. It is for comparing.
 *
 *	g++ 12		Box<long unsigned int, const char*, 3, (ns::Policy)2, '\012'>
 *	clang++ 14	Box<unsigned long, const char *, 3UL, ns::atomic, '\n'>
 *	here		Box<unsigned long,char const*,3,(ns::Policy)2,10>
 *
 * The default arguments of the standard library's templates are left out. Nothing in the result belongs
 * to one model, so the names of two builds can be compared by it.
 */
#pragma once

#include "base/cxx_name.h"
#include "base/out.h"
#include "model/model.h"

/* What has to be known of a model to respell its names. A zeroed one knows no enumerator. */
struct spellings {
	/*
	 * Write names as people do, to be shown: `Box<unsigned long, const char*, 3, ns::atomic, '\n'>`, with
	 * `std::string`, and without inline namespaces or default arguments.
	 */
	bool for_people;
	struct map inline_namespaces; /* for people: a set of hashes of names */
	struct map given_arguments;   /* for people: hash of an instance's name -> how many arguments are no
					 defaults */
	struct map enumerators;	      /* hash of a qualified name -> "(ns::Policy)2" */
	struct arena arena;
	struct out scratch;
};

/* Learn the enumerators of @model, whose types are listed. False when memory runs out. */
bool spellings_start(struct spellings *spellings, const struct dwarves_model *model);

/* For people. The first two are false when memory runs out. */
bool spellings_learn_inline_namespace(struct spellings *spellings, const struct scope *scope);
bool spellings_learn_defaults(struct spellings *spellings, struct words instance, size_t given_arguments);
bool spellings_leave_out_scope(const struct spellings *spellings, const struct scope *scope);

void spellings_free(struct spellings *spellings);

/*
 * The one spelling of @name, which may be qualified. It lasts until the next call. When memory runs out it is
 * "", and spellings_failed() is true from then on.
 */
const char *spelling_of(struct spellings *spellings, struct words name);

/* A hash of that; 0 for a @name that is NULL. */
uint64_t spelling_key(struct spellings *spellings, const char *name);

/* A number that `unsigned long` and `long unsigned int` share; 0 if @name is that of no integer type. */
unsigned spelling_integer_key(struct words name);

static inline bool spellings_failed(const struct spellings *spellings)
{
	return spellings->scratch.failure;
}
