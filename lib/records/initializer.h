/* A record in the form of a C initializer. */
#pragma once

#include "print/printer.h"
#include "records/value.h"

struct initializer {
	struct printer *printer;
	struct record record;
	bool is_open_ended;	 /* the record tells its own size, and a flexible array takes what is left */
	const struct slot *kind; /* the member to be shown as @kind_name, if that is not NULL */
	const char *kind_name;
};

/* Members that lie past the end of the record are left out. */
void initializer_print(const struct initializer *initializer, const struct dwarves_type *type);
