/* The keys by which numbers are followed: those of sizes and offsets, and of what may hold one. */
#pragma once

#include "patch/clang/pointers.h"

/* The same integer may carry an address too, and those flows are kept apart. */
uint64_t key_as_number(uint64_t variable);
bool is_number(CXType type);

/* All that an array holds or a pointer leads to goes by the name of that. */
uint64_t number_behind(struct walker *walker, struct node *node);

/* An offset can become any other in its struct, so it goes as a size that has all of them for its range. */
uint64_t tell_offset(struct walker *walker, struct node *node);

/* The key for the size of the array @declaration, as in `char copy[sizeof(s)]`. */
uint64_t key_of_extent(struct walker *walker, CXCursor declaration);

/* 0 unless @node is a sizeof, or the plain value of a variable, a member, an element or a function. */
uint64_t number_named_by(struct walker *walker, struct node *node);

/* Whether the constant @node has the size of a subject in it, or a name that may stand for one. */
bool may_move(struct walker *walker, struct node *node);
