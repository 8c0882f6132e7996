/* Where in the source an instruction is. */
#pragma once

#include "advice/usage.h"

/* "receive (duplex.c:9)", or without debug info "pthread_spin_lock (libc.so.6)". Only the first, if any. */
void out_source(struct out *out, const user_code_vector *code);

/* The member "sources": the busiest lines. With @has_text, each has its text if the file can be read. */
void json_sources(struct out *out, const user_code_vector *code, bool has_text);
