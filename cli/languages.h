/* The names of source languages, for --lang and --lang_exclude. */
#pragma once

/* The DW_LANG_ value of a name such as "c11" or "rust". Exits if there is none. */
unsigned language_number(const char *name);
