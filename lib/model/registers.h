/* Types as lib/arch needs to see them, to tell how they are passed to a function. */
#pragma once

#include "arch/arch.h"
#include "model/type.h"

/*
 * Break @type, which was reached by value, into its scalars. Returns @out, or NULL if a part of it is not
 * known. Whether a C++ class is trivial is left to the caller: that is known only once all units are read.
 */
struct passed_value *type_as_passed_value(const struct dwarves_type *type, struct passed_value *out);

/* @options are enum abi_option. */
struct call_abi machine_call_abi(const struct machine *machine, unsigned options);

/* Where the parameters of one function arrive. It can be used while units are still being read. */
struct arguments {
	struct argument_walk walk;
	bool is_cxx;
};

/* @result and each @parameter are reached by value. A zeroed struct arguments knows no register. */
struct arguments arguments_start(const struct dwarves_type *result, unsigned options, bool is_cxx);

/* See argument_walk_next(). */
int arguments_next(struct arguments *arguments, const struct dwarves_type *parameter);
