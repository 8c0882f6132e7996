/*
 * What the two HTML pages share. A page is a style sheet, scripts, and the data that those draw, which is
 * JSON of no stable form: each page carries its own reader. The sources of the first two are in this folder.
 */
#pragma once

#include "base/json_out.h"
#include "base/vector.h"
#include "layout/layout.h"
#include "print/printer.h"

/* The files that cmake/pages.cmake builds in. */
extern const unsigned char page_style_css[], page_shell_js[], page_layout_js[], page_types_js[],
	page_changes_js[];

struct page {
	struct dwarves_page_opts opts;
	struct out out;
	struct printer record; /* data gathers here, until page_commit() */
	bool follows_pointers;
	struct map numbers; /* type -> its place in `types`, from 1 */
	VECTOR(const struct dwarves_type *) types;
	struct map spelling_numbers; /* the same for the types of members */
	VECTOR(const struct dwarves_type *) spellings;
	struct map marks; /* member -> a number from 1, by which the data can refer to it */
	VECTOR(struct dwarves_plan *)
	plans; /* freed at the end, since they own the types of narrowed members */
	struct dwarves_error *error;
};

/* Afterwards members can be added to the object of data, in page->record. */
void page_start(struct page *page, const struct dwarves_page_opts *opts, FILE *stream);

/* Move what page->record has gathered into the page. */
void page_commit(struct page *page);

/* Put on the page the aggregate that @type is, names or is an array of. Returns its number, or 0 if none. */
uint64_t page_add_type(struct page *page, const struct dwarves_type *type);

/* The same number, if it is on the page already; else 0. */
uint64_t page_type_number(const struct page *page, const struct dwarves_type *type);

uint64_t page_mark(struct page *page, const struct member *member);

/* Add the members "size" and "lanes", and the figures of a type that has a layout. */
void page_layout(struct page *page, const struct dwarves_type *body);

/* What one kind of page has of its own. The functions may be NULL. */
struct page_parts {
	const unsigned char *script;
	/* Adds to the object of a type that has a layout. */
	void (*describe)(struct page *page, const struct dwarves_type *type);
	/* Adds to the data, once all types have their numbers. */
	void (*append)(struct page *page, const struct dwarves_model *model);
	const struct dwarves_model *model;
};

/* Write all the types, and end the page. */
struct dwarves_error *page_finish(struct page *page, const struct page_parts *parts);
