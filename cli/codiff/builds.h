/* Loading the two sides of a comparison. Each is a file, or what was compiled under a directory. */
#pragma once

#include "inputs.h"

/* The files of one side. */
struct build {
	const char *path;
	bool is_directory;
	name_list described; /* they have debug information, or were named by the user */
	name_list bare;	     /* the others */
	name_list linked;    /* of both kinds: programs, shared libraries and kernel modules */
};

/* Fill the two @builds. Complains of what cannot be read. */
void builds_find(const char *const paths[2], struct build builds[2]);
void builds_free(struct build builds[2]);

/*
 * Load the files with debug information, and @with_bare the symbols of the others. Complains of what cannot
 * be read, and may then leave a model NULL.
 */
void builds_load(struct inputs *inputs, const struct build builds[2], unsigned parts, bool with_bare,
		 struct dwarves_model *models[2]);

/* The same for the files whose bytes count: the linked ones if there are any, since they hold the objects. */
void builds_load_bytes(struct inputs *inputs, const struct build builds[2], struct dwarves_model *models[2]);
