"""--patch and the uses of a struct: what is safe is patched, the rest is declined, and the program prints the same.

All cases of a language make one program. In each, @ is the struct, whose members are a, b and c unless the case
defines it; `v` is one that is filled in, and SHOW prints one.
"""

import re
from pathlib import Path

import pytest

from support import command, run

PATCHED = r"\d+ -> \d+ bytes"
LIBCLANGS = [None, "libclang-14.so.1"]
BYTES = "as bytes|over bytes|leads to bytes"
CONSTANT, VARIABLE, DISTANCE = "compared with a constant", "compared with a variable", "distance between"

C_CASES = {
    "designated": ("struct @ w = { .c = 1, .b = 2 }, z = { 0 }; printf(\"%d %d\", w.c, z.c);", PATCHED),
    "positional": ("static struct @ t[] = { { 1, 2, 3 }, { 4, 5 }, [3] = { .b = 6, 7 } }; SHOW(t[1]); SHOW(t[3]);"
                   "SHOW(t[0]); v = (struct @){ 7, 8, 9 }; SHOW(v);", PATCHED),
    "in_holder": ("struct { int n; struct @ in[1]; } h = { 1, { { 2, 3, 4 } } }; SHOW(h.in[0]);", PATCHED),
    "partial_macro": ("\n#define @_ONE { 1 }\nstruct @ w = @_ONE; SHOW(w);", PATCHED),
    "macro": ("\n#define @_ALL(x) { 1, x, 3 }\nstruct @ w = @_ALL(2); SHOW(w);", "by position"),
    "macro_of_two": ("\n#define @_TWO 2, 3\nstruct @ w = { 1, @_TWO }; SHOW(w);", "by position"),
    "conditional_list": ("struct @ w = { 1,\n#ifdef OFF\n5,\n#else\n2,\n#endif\n3 }; SHOW(w);", "position"),
    "elided_braces": ("struct @ t[] = { 1, 2, 3, 4, 5, 6 }; SHOW(t[1]);", "by position"),
    "elided_in_holder": ("struct { struct @ in; int n; } h = { 1, 2, 3, 4 }; SHOW(h.in);", "by position"),
    "side_effects": ("struct @ w = { .a = next(), .b = next(), .c = next() }; SHOW(w);", "side effects"),
    "whole_copies": ("struct @ *p = malloc(2 * sizeof(*p)); memset(p, 0, 2 * sizeof(*p)); memcpy(p, &v, sizeof(v));"
                     "SHOW(*p); free(p);", PATCHED),
    "container_of": ("int *p = &v.c; SHOW(*(struct @ *)((char *)p - offsetof(struct @, c)));", PATCHED),
    "first_member": ("void *p = &v; printf(\"%d\", *(int *)p);", PATCHED),
    "offset_table": ("static size_t at[] = { offsetof(struct @, c) }; printf(\"%d\", *(int *)((char *)&v + at[0]));",
                     PATCHED),
    "number_table": ("static int at[] = { 16 }; printf(\"%d\", *(int *)((char *)&v + at[0]));", "no offsetof"),
    "fixed_offset": ("printf(\"%d\", *(int *)((char *)&v + 16));", "fixed number"),
    "bytes": ("unsigned char *p = (unsigned char *)&v; printf(\"%d\", p[8]);", BYTES),
    "bytes_elsewhere": ("printf(\"%d\", byte_at(&v, 16));", BYTES),
    "bytes_in_member": ("struct { void *data; } job = { &v }; printf(\"%d\", ((char *)job.data)[8]);", BYTES),
    "bytes_of_holder": ("struct { struct @ in; } h = { v }; printf(\"%d\", byte_at(&h, 8));", "which holds it"),
    "words": ("int *p = (int *)&v; printf(\"%d\", p[2]);", "shares its bytes"),
    "written": ("FILE *f = fopen(\"/dev/null\", \"w\"); fwrite(&v, sizeof(v), 1, f); fclose(f);", BYTES),
    "read_into": ("void *p = calloc(1, 64); fread(p, 1, 0, stdin); struct @ *q = p; SHOW(*q);", BYTES),
    "from_bytes": ("static const char disk[24] = { [8] = 2 }; memcpy(&v, disk, sizeof(v)); SHOW(v);", BYTES),
    "compared": ("struct @ w; memcpy(&w, &v, sizeof(w)); w.b++; w.c--; printf(\"%d\", memcmp(&v, &w, sizeof(v)) < 0);",
                 BYTES),
    "overlay": ("struct @_view { int x; long y; } *p = (struct @_view *)&v; printf(\"%ld\", p->y);", "shares its"),
    "start_only": ("memset(&v, 0, 16); SHOW(v);", "fixed number"),
    "two_members": ("memset(&v.b, 0, sizeof(v.b) + sizeof(v.c)); SHOW(v);", "one range"),
    "up_to": ("memset(&v, 0, offsetof(struct @, b)); memset(&v, 0, offsetof(struct @, c)); SHOW(v);", "offsetof"),
    "distance": ("memset(&v.b, 0, (char *)&v.c - (char *)&v.b); SHOW(v);", "bounds a range"),
    "stride": ("printf(\"%d\", (&v.a)[4]);", "another's address"),
    "as_number": ("size_t at = (size_t)&v; printf(\"%d\", *(int *)(at + 16));", BYTES),
    "by_callback": ("static int (*const get)(void *) = third_word; printf(\"%d\", get(&v));", BYTES),
    "cleared_in_part": ("char *p = (char *)&v; memset(p + 8, 0, 8); SHOW(v);", BYTES),
    "as_array": ("struct @ { long a; int x; int y; int z; long b; int c; };|struct @ w = { .y = 1, .z = 2 };"
                 "int *p = &w.x; printf(\"%d %d\", p[1], p[2]);", PATCHED),
    "sorted": ("struct @ t[2] = { v, v }; qsort(t, 2, 24, (int (*)(const void *, const void *))next);", "as a number"),
    "size_at_most": ("_Static_assert(sizeof(v) <= 32, \"fits\");", PATCHED),
    "size_exactly": ("(void)sizeof(char[sizeof(v) == 24 ? 1 : -1]);", "size compared"),
    "size_by_enum": ("enum { SIZE = sizeof(v) }; _Static_assert(SIZE == 24, \"format\");", "compared with a"),
    "offset_asserted": ("_Static_assert(offsetof(struct @, c) == 16, \"format\");", "offset of a member"),
    "offset_by_hand": ("if ((size_t)&((struct @ *)0)->c != 16) puts(\"moved\");", "offset of a member"),
    "registers": ("if (next() < 0) SHOW(*(struct @ *)0x40001000);", "fixed address"),
    "assembly": ("__asm__ volatile(\"\" : : \"r\"(&v));", "assembly"),
    "library": ("extern void @_use(struct @ *) __attribute__((weak)); if (@_use) @_use(&v);", "no part of"),
    "turned_off": ("\n#ifdef FEATURE\nstruct @ w = { 1, 2, 3 };\n#endif\n", "may turn on"),
    "in_list": ("static struct { void *value; } n; n.value = &v; SHOW(*(struct @ *)n.value);"
                "printf(\"%d\", byte_at(n.value, 8));", BYTES),
    "in_list_with_strings": ("static struct { void *value; } n; n.value = \"a\"; puts(n.value); n.value = &v;"
                             "SHOW(*(struct @ *)n.value);", PATCHED),
    "in_list_with_size": ("static struct { void *value; int size; } n; n.value = \"a\"; n.value = &v;"
                          "n.size = sizeof(v);"
                          "SHOW(*(struct @ *)n.value); printf(\"%d\", byte_at(n.value, n.size - 8));", BYTES),
    "in_list_elsewhere": ("kept = &v; SHOW(*(struct @ *)kept); printf(\"%d\", kept_word());", BYTES),
    "overlay_in_list": ("static struct { void *value; } n; n.value = &v; struct @_raw { long w[3]; } *raw = n.value;"
                        "printf(\"%ld\", raw->w[1]);", "taken for struct"),
    "room_in_list": ("struct @_state { long n; }; struct job *job = job_with_room(0);"
                     "job->data = &v; SHOW(*(struct @ *)job->data); job = job_with_room(sizeof(struct @_state));"
                     "struct @_state *state = job->data; state->n = 1;", PATCHED),
    "freed_with_header": ("struct @ *p = counted_alloc(sizeof(*p)); *p = v; SHOW(*p); counted_free(p);", PATCHED),
    "freed_and_read": ("struct @ *p = malloc(sizeof(*p)); *p = v; printf(\"%d\", sum_and_free(p));", BYTES),
    "allocated_from_file": ("struct @ *p = alloc_from(stdin); SHOW(*p);", "file's bytes"),
    "size_in_variable": ("size_t size = sizeof(v); if (size != 24) puts(\"format\");", "compared with a constant"),
    "size_to_function": ("printf(\"%d\", kind_of_size(sizeof(v)));", "compared with a constant"),
    "size_far_below": ("size_t size = sizeof(v); if (size > 100) puts(\"large\");", PATCHED),
    "other_prototype": ("long second_long(struct @ *); printf(\"%ld\", second_long(&v));", "another type"),
    "untyped_prototype": ("int fifth_int(struct @ *); printf(\"%d\", fifth_int(&v));", BYTES),
    "other_variable": ("extern struct @ three_longs; SHOW(three_longs);", "another type"),
    "void_array": ("void *all[2] = { &v }; printf(\"%d\", byte_at(all[0], 4));", BYTES),
    "void_array_typed_again": ("void *all[2]; all[1] = &v; SHOW(*(struct @ *)all[1]);", PATCHED),
    "void_vector": ("struct { void **items; } list = { calloc(4, sizeof(void *)) }; void **end = list.items;"
                    "*end++ = &v; printf(\"%d\", byte_at(list.items[0], 4));", BYTES),
    "out_parameter": ("void *p; hand_back(&p, &v); printf(\"%d\", byte_at(p, 4));", BYTES),
    "out_of_bytes": ("struct @ *p; get_block((void **)&p); SHOW(*p);", BYTES),
    "variable_arguments": ("printf(\"%d\", byte_of_next(4, &v));", BYTES),
    "address_printed": ("char text[40]; sprintf(text, \"%p\", (void *)&v);", PATCHED),
    "gathered": ("struct iovec io = { &v, sizeof(v) }; writev(-1, &io, 1);", BYTES),
    "callback_result": ("static void *(*const get)(void) = get_held; held = &v; printf(\"%d\", byte_at(get(), 4));",
                        BYTES),
    "allocator_callback": ("void *(*alloc)(size_t) = malloc; char *text = (alloc)(1); *text = 0;"
                           "struct @ *p = (alloc)(sizeof(*p)); *p = v; SHOW(*p);", PATCHED),
    "resized_by_hook": ("struct { void *(*realloc)(void *, size_t); } hooks = { realloc }; void *p = malloc(99);"
                        "*(struct @ *)p = v; p = hooks.realloc(p, 200); SHOW(*(struct @ *)p);", PATCHED),
    "callback_cast": ("printf(\"%d\", ((int (*)(struct @ *))third_word)(&v));", BYTES),
    "sorted_as_bytes": ("struct @ t[2] = { v, v }; qsort(t, 2, sizeof(*t), compare_bytes);", BYTES),
    "copy_result": ("struct @ w; printf(\"%d\", byte_at(memcpy(&w, &v, sizeof(v)), 4));", BYTES),
    "copied_elsewhere": ("char raw[24]; int size = sizeof(v); copy(raw, &v, size); printf(\"%d\", raw[4]);", BYTES),
    "reallocated": ("struct @ *p = malloc(sizeof(v)); *p = v; char *q = realloc(p, 99); printf(\"%d\", q[4]);", BYTES),
    "either": ("void *p = 0; printf(\"%d\", byte_at(p ?: &v, 4));", BYTES),
    "one_of_three": ("void *p = 0; printf(\"%d\", byte_at(p ? (next() ? p : p) : &v, 4));", BYTES),
    "stepped": ("char *p = (char *)&v; p += 8; printf(\"%ld\", *(long *)p);", BYTES),
    "number_in_member": ("struct { size_t at; } job = { (size_t)&v }; printf(\"%d\", ((char *)job.at)[4]);", BYTES),
    "number_as_argument": ("printf(\"%d\", byte_at_number((size_t)&v));", BYTES),
    "array_parameter": ("printf(\"%d\", fifth_byte((char *)&v));", BYTES),
    "over_words": ("long raw[3] = { 1, 2, 3 }; void *p = raw; SHOW(*(struct @ *)p);", BYTES),
    "size_in_sum": ("printf(\"%d\", kind_of_size(2 * sizeof(v) - 24));", "compared with a constant"),
    "size_added": ("size_t size = 4; size += sizeof(v); if (size != 28) puts(\"format\");", "compared with a"),
    "size_as_enum": ("enum { SIZE = sizeof(v) }; if (SIZE != 24) puts(\"format\");", "compared with a constant"),
    "array_length": ("struct @ t[24]; size_t n = sizeof(t) / sizeof(*t); if (n != 24) puts(\"count\");", PATCHED),
    "size_at_limit": ("_Static_assert(sizeof(v) + 4 <= 28, \"fits\");", PATCHED),
    "size_plus": ("if (sizeof(v) + 4 != 28) puts(\"format\");", CONSTANT),
    "copy_plus": ("size_t size = sizeof(v); if (size + 4 != 28) puts(\"format\");", CONSTANT),
    "copy_in_steps": ("size_t size = sizeof(v), words = size >> 3; words *= 2; if (7 - words > 1) puts(\"few\");",
                      CONSTANT),
    "copy_as_truth": ("size_t size = sizeof(v); if (size % 16) puts(\"odd\");", CONSTANT),
    "copy_in_macro": ("\n#define @_OFF(n) ((n) + 4 != 28)\nint size = sizeof(v); if (@_OFF(size)) puts(\"format\");",
                      CONSTANT),
    "copy_elsewhere": ("printf(\"%d\", padded(sizeof(v)) == 32);", CONSTANT),
    "copy_in_table": ("static int sizes[] = { 1, sizeof(v) }; if (sizes[1] - 24) puts(\"format\");", CONSTANT),
    "copy_by_pointer": ("size_t size, *out = &size; *out = sizeof(v); if (size < 20) puts(\"small\");", CONSTANT),
    "copy_to_callback": ("int (*kind)(size_t) = kind_of_size; printf(\"%d\", kind(sizeof(v)));", CONSTANT),
    "size_times_count": ("if (v.c * sizeof(v) > 60) puts(\"long\");", CONSTANT),
    "size_divides": ("if (v.c * 24 % sizeof(v)) puts(\"cut\");", CONSTANT),
    "copy_narrowed": ("unsigned char low = 11 * sizeof(v); if (low == 8) puts(\"format\");", CONSTANT),
    "copy_in_range": ("size_t size = sizeof(v); switch (size) { case 20 ... 30: puts(\"middle\"); }", CONSTANT),
    "size_of_buffer": ("char raw[sizeof(v)]; if (sizeof(raw) != 24) puts(\"format\");", CONSTANT),
    "size_of_vla": ("struct @ t[v.c]; if (sizeof(t) != 72) puts(\"format\");", CONSTANT),
    "size_looked_up": ("static const char known[32] = { [24] = 1 }; printf(\"%d\", known[sizeof(v)]);", VARIABLE),
    "size_before_end": ("char raw[30], *end = raw + 20; if (raw + sizeof(v) > end) puts(\"short\");", VARIABLE),
    "offset_copied": ("size_t at = offsetof(struct @, c); if (at + 4 != 20) puts(\"moved\");", CONSTANT),
    "copy_far_below": ("size_t size = sizeof(v); if (2 * size + 4 > 100 || size % 8 || !size) puts(\"odd\");", PATCHED),
    "overflow_guard": ("\n#define @_MOST ((size_t)-1)\n#define @_CHECK(test) if (test) puts(\"no\")\n"
                       "size_t n = v.c; @_CHECK(n > @_MOST / sizeof(v)); @_CHECK(n * sizeof(v) == 0);", PATCHED),
    "size_and_variable": ("size_t wanted = 24; if (sizeof(v) != wanted) puts(\"format\");", VARIABLE),
    "copy_and_variable": ("int size = sizeof(v); if (v.c * 7 < size + 1) puts(\"short\");", VARIABLE),
    "size_and_argument": ("printf(\"%d\", is_same(sizeof(v), 24));", VARIABLE),
    "size_as_case": ("switch (v.c * 8) { case sizeof(v): puts(\"one\"); }", "compared with a"),
    "size_and_itself": ("size_t size = sizeof(v); if (size != sizeof(v)) puts(\"never\");", PATCHED),
    "size_and_changed": ("size_t size = sizeof(v); if (v.c) size = 24; if (size != sizeof(v)) puts(\"other\");",
                         VARIABLE),
    "element_distance": ("struct @ t[2]; printf(\"%td\", (char *)&t[1] - (char *)&t[0]);", DISTANCE),
    "next_as_number": ("struct @ *p = &v; printf(\"%zu\", (size_t)(p + 1) - (size_t)p);", DISTANCE),
    "column_distance": ("struct @ t[2]; printf(\"%td\", &t[1].b - &t[0].b);", DISTANCE),
    "distance_of_copies": ("struct @ *p = &v; char *a = (char *)p, *b = (char *)(p + 1); printf(\"%td\", b - a);",
                           DISTANCE),
    "distance_of_numbers": ("struct @ t[2]; size_t a = (size_t)t, b = (size_t)&t[1], c = b;"
                            "printf(\"%zu\", c - a);", DISTANCE),
    "distance_to_copy": ("struct @ t[2]; void *a = t; printf(\"%td\", (char *)&t[1] - (char *)a);", DISTANCE),
    "distance_elsewhere": ("struct @ t[2]; printf(\"%ld\", bytes_between(t, t + 1));", DISTANCE),
    "distance_compared": ("struct @ t[2]; printf(\"%d\", (char *)t + 24 == (char *)&t[1]);", DISTANCE),
    "distance_from_null": ("printf(\"%zu\", (size_t)((struct @ *)0 + 1));", DISTANCE),
    "elements_counted": ("struct @ t[3], *p = &t[2]; size_t n = ((char *)p - (char *)t) / sizeof(*p);"
                         "memset(t, 0, (char *)p - (char *)t); printf(\"%td %d\", p - t, n == 2);", PATCHED),
    "union_of_bytes": ("union { struct @ *s; unsigned char *b; } u; u.s = &v; printf(\"%d\", u.b[8]);", BYTES),
    "union_of_words": ("union { struct @ *s; int *w; } u = { &v }; printf(\"%d\", u.w[2]);", "shares its"),
    "union_of_views": ("struct @_raw { long w[3]; }; union { struct @ *s; struct @_raw *r; } u = { .s = &v };"
                       "printf(\"%ld\", u.r->w[1]);", "shares its"),
    "union_from_bytes": ("static char disk[24] = { [8] = 2 }; union { struct @ *s; char *b; } u; u.b = disk;"
                         "SHOW(*u.s);", BYTES),
    "union_of_untyped": ("union { void *p; char *b; } u; u.p = &v; printf(\"%d\", u.b[8]);", BYTES),
    "union_of_number": ("union { struct @ *s; size_t at; } u = { &v }; printf(\"%d\", ((char *)u.at)[8]);", BYTES),
    "union_of_structs": ("struct { int n; union { struct { long n; struct @ *s; } one; char *all[2]; }; } h;"
                         "h.one.s = &v; printf(\"%d\", h.all[1][8]);", BYTES),
    "union_against_tag": ("struct { int tag; union { struct @ *s; char *b; } u; } h = { 1 }; h.u.b = 0; h.u.s = &v;"
                          "if (h.tag) printf(\"%d\", h.u.b[8]);", BYTES),
    "union_by_cast": ("union @_u { struct @ *s; char *b; }; printf(\"%d\", ((union @_u)&v).b[8]);", BYTES),
    "union_copied": ("union { struct @ *s; char *b; } u, w; w.b = 0; u.s = &v; w = u; printf(\"%d\", w.b[8]);", BYTES),
    "union_in_loop": ("union { struct @ *s; char *b; } u; u.b = \"123456789\";"
                      "for (int i = 0; i < 2; i++) { printf(\"%d\", u.b[8]); u.s = &v; }", BYTES),
    "union_two_deep": ("union { struct @ **s; char **b; } u; struct @ *p = &v; u.s = &p; printf(\"%d\", u.b[0][8]);",
                       BYTES),
    "union_with_tag": ("struct { int tag; union { struct @ *s; const char *b; }; } t[2] = { { 0, { &v } } };"
                       "t[1].tag = 1; t[1].b = \"text\";"
                       "for (int i = 0; i < 2; i++) if (t[i].tag) puts(t[i].b); else SHOW(*t[i].s);", PATCHED),
    "union_with_methods": ("struct @_io { int (*put)(struct @_io *); union { struct @ *s; FILE *f; } to; } one, other;"
                           "struct @_io *p = &one, *q = &other; one.to.s = &v; other.to.f = stdout;"
                           "SHOW(*p->to.s); fflush(q->to.f);", PATCHED),
    "union_in_turn": ("union { struct @ *s; const char *b; } u; u.b = \"text\"; puts(u.b); u.s = &v; SHOW(*u.s);",
                      PATCHED),
    "pointer_copied": ("struct @ *p = &v; char *b; memcpy(&b, &p, sizeof(p)); printf(\"%d\", b[8]);", BYTES),
    "from_first": ("printf(\"%d\", ((char *)&v.a)[8]);", BYTES),
    "from_first_copy": ("unsigned char *p = (unsigned char *)&v.a; printf(\"%d\", p[8]);", BYTES),
    "from_first_elsewhere": ("printf(\"%d\", byte_at(&v.a, 4));", BYTES),
    "from_first_written": ("fwrite(&v.a, 1, sizeof(v), stdout);", "one range"),
    "from_first_by_length": ("char raw[24]; memcpy(raw, &v.a, v.c * 4); printf(\"%d\", raw[8]);", BYTES),
    "from_first_as_words": ("unsigned *p = (unsigned *)&v.a; printf(\"%u\", p[2]);", BYTES),
    "from_first_as_struct": ("struct @_raw { long w[3]; } *r = (void *)&v.a; printf(\"%ld\", r->w[1]);", BYTES),
    "from_first_in_list": ("struct @_raw { long w[3]; }; void *p = &v.a; struct @_raw *r = p;"
                           "printf(\"%ld\", r->w[1]);", "taken for struct"),
    "from_first_struct": ("struct @ { struct { int n; } a; long b; int c; };|static struct @ w = { .b = 2 };"
                          "printf(\"%d\", byte_at(&w.a, 8));", BYTES),
    "from_first_array": ("struct @ { char a[4]; long b; int c; };|static struct @ w = { .b = 2 }; char *p = w.a;"
                         "printf(\"%d\", p[8]);", BYTES),
    "first_array_with_size": ("struct @ { char a[4]; long b; int c; };|static struct @ w = { .b = 2 };"
                              "size_t size = sizeof(w); fwrite(w.a, 1, size, stdout);", BYTES),
    "from_second": ("printf(\"%d\", byte_at(&v.b, 8));", BYTES),
    "first_alone": ("char raw[4], *p = (char *)&v.a; copy(raw, &v.a, sizeof(v.a)); fwrite(&v.a, 4, 1, stdout);"
                    "printf(\"%d %d\", raw[0], p[3]);", PATCHED),
    "first_as_text": ("struct @ { char a[4]; long b; int c; };|struct @ w; strcpy(w.a, \"abc\"); puts(w.a);"
                      "printf(\"%d\", byte_at(w.a, 2));", PATCHED),
    "extended": ("struct @ { int a; long b; char c[4]; };|struct @ *p = malloc(sizeof(*p) + 40); p->b = 5;"
                 "for (int i = 0; i < 30; i++) p->c[i] = 1; printf(\"%ld\", p->b);", PATCHED),
}

CXX_CASES = {
    "aggregate": ("@ w{ @_kind(1), 2, 3 }, t[] = { { @_kind(4), 5, 6 } }, d{ .b = 7, .c = 8 }; SHOW(w); SHOW(t[0]);"
                  "SHOW(d);", PATCHED),
    "remarks": ("@ w = {\n@_kind(1), // a\n2, // b\n3 // c\n}; SHOW(w);", PATCHED),
    "nested_lists": ("struct @_in { char x; int y; char z; }; "
                     "struct @ { int a; long b; @_in in; int c; long d; int e; };|"
                     "@ w{ 1, 2, { 3, 4, 5 }, 6, 7, 8 }; SHOW(w); printf(\"%d %d %d\", w.in.y, w.in.z, w.e);",
                     PATCHED),
    "in_template": ("struct @ { int a; long b; int c; }; template <class T> T @_make() { return T{ 1, 2, 3 }; }"
                    "|SHOW(@_make<@>());", "by position"),
    "bytes_in_template": ("struct @ { int a; long b; int c; }; template <class T> int @_at(const T &t)"
                          "{ return reinterpret_cast<const char *>(&t)[8]; }|@ w{}; w.b = 5; printf(\"%d\", @_at(w));",
                          BYTES),
    "binding": ("auto &[x, y, z] = v; printf(\"%ld\", (long)y);", "structured binding"),
    "bit_cast": ("struct raw { int w[6]; }; printf(\"%d\", std::bit_cast<raw>(v).w[2]);", "shares its bytes"),
    "bit_cast_to": ("struct raw { int w[6]; } r = { { 1, 2, 3, 4, 5, 6 } }; SHOW(std::bit_cast<@>(r));", "shares its"),
    "reference_cast": ("printf(\"%d\", reinterpret_cast<char (&)[24]>(v)[8]);", "shares its bytes"),
    "constructors": ("struct @ { @(int n); @() : a(0), b(1), c{2} {} int a; long b; int c; };"
                     "@::@(int n) : a(n), b(n + 1), c(n + 2) {}|SHOW(@(4)); SHOW(@());", PATCHED),
    "counter": ("struct @ { @() : a(next()), b(next()), c(next()) {} int a; long b; int c; };|SHOW(@());", "effects"),
    "parameter_changes": ("struct @ { @(int n) : a(n++), b(n++), c(n) {} int a; long b; int c; };|SHOW(@(1));",
                          "effects"),
    "from_sibling": ("struct @ { int a = 1; long b = a + 1; int c = b + 1; };|SHOW(@());", "from another"),
    "destructors": ("struct @ { int n; Loud<long> a; Loud<int> b; };|@ w;", PATCHED),
    "only_destructors": ("struct @ { Loud<int> a; Loud<long> b; Loud<short> c; };|@ w;", "effects"),
    "strings": ("struct @ { @(const char *t) : a(1), s(t), b(2), v(3), c(4) {} int a; std::string s; long b;"
                "std::vector<int> v; int c; };|@ w(\"x\"); SHOW(w); puts(w.s.c_str());", PATCHED),
    "in_containers": ("std::vector<@> all(2, v); all.push_back(v); SHOW(all[2]);", PATCHED),
    "own_type": ("struct @ { long d; int a; long b; typedef int id; id c; };|@ w{}; SHOW(w);", PATCHED),
    "ordering": ("struct @ { int a; long b; int c; friend auto operator<=>(const @ &, const @ &) = default; };"
                 "|printf(\"%d\", @{ 1, 1, 2 } < @{ 1, 2, 1 });", "operator<=>"),
    "in_void_vector": ("std::vector<void *> all; all.push_back(&v); printf(\"%d\", byte_at(all[0], 4));", BYTES),
    "in_void_pair": ("std::pair<void *, int> p(&v, 4); printf(\"%d\", byte_at(p.first, p.second));", BYTES),
    "lambda_result": ("auto get = [&]() -> void * { return &v; }; printf(\"%d\", byte_at(get(), 4));", BYTES),
    "out_reference": ("auto set = [&](void *&out) { out = &v; }; void *p; set(p); printf(\"%d\", byte_at(p, 4));",
                      BYTES),
    "size_as_constexpr": ("constexpr auto size = sizeof(v); auto more = size + 4; printf(\"%d\", more == 28);",
                          CONSTANT),
    "size_as_least": ("printf(\"%d\", std::min<size_t>(sizeof(v), 99) == 24);", CONSTANT),
    "own_bytes": ("struct @ { int a; long b; int c; int at(int i) { return reinterpret_cast<char *>(&a)[i]; } };"
                  "|@ w{}; w.b = 2; printf(\"%d\", w.at(8));", BYTES),
    "anonymous_union": ("union { @ *s; char *b; }; s = &v; printf(\"%d\", b[8]);", BYTES),
    "derived": ("struct @_more : @ { int d; } m; static_cast<@ &>(m) = v; @ *p = &m; SHOW(*(@_more *)p);", PATCHED),
}

HEAD = """#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#define SHOW(s) printf("%d %ld %d\\n", (int)(s).a, (s).b, (s).c)
int byte_at(const void *data, int at), next(void), third_word(void *data);
int kept_word(void), sum_and_free(void *data), kind_of_size(size_t size);
void *counted_alloc(size_t size), counted_free(void *data), *alloc_from(FILE *file);
extern void *kept, *held;
struct job { void *data; };
struct job *job_with_room(size_t size);
void hand_back(void **out, void *data), get_block(void **out), *get_held(void);
void copy(void *to, const void *from, int size);
int byte_of_next(int at, ...), compare_bytes(const void *a, const void *b), byte_at_number(size_t at);
int fifth_byte(const char bytes[]), is_same(size_t one, size_t other);
long padded(long size), bytes_between(const void *from, const void *to);
"""
CXX_HEAD = """#include <bit>
#include <compare>
#include <string>
#include <vector>
template <class T> struct Loud { T t; ~Loud() { printf("-%zu ", sizeof(T)); } };
"""
HELPERS = """#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int peek(const void *data, int at) { return ((const char *)data)[at]; }
int byte_at(const void *data, int at) { return peek(data, at); }
int third_word(void *data) { int *words = (int *)data; return words[2]; }
int next(void) { static int n; return ++n; }
void *kept;
int kept_word(void) { int *words = (int *)kept; return words[2]; }
void *counted_alloc(size_t size) { return (char *)calloc(1, size + 16) + 16; }
void counted_free(void *data) { free((char *)data - 16); }
int sum_and_free(void *data) { int sum = peek(data, 0) + 3 * peek(data, 8); free(data); return sum; }
void *alloc_from(FILE *file) { char *bytes = (char *)calloc(1, 64); fread(bytes, 1, 0, file); return bytes; }
int kind_of_size(size_t size) { switch (size) { case 24: return 1; default: return 0; } }
struct longs { long w[3]; } three_longs = { { 1, 2, 3 } };
long second_long(struct longs *longs) { return longs->w[1]; }
int fifth_int(void *data) { int *words = (int *)data; return words[4]; }
void hand_back(void **out, void *data) { *out = data; }
void get_block(void **out) { static char block[24] = { 1, 0, 0, 0, 2 }; *out = block; }
void *held;
struct job { void *data; } the_job;
struct job *job_with_room(size_t size) { the_job.data = malloc(size); return &the_job; }
void *get_held(void) { return held; }
void copy(void *to, const void *from, int size) { memcpy(to, from, size); }
static int byte_of_list(int at, va_list list) { return peek(va_arg(list, void *), at); }
int byte_of_next(int at, ...) { va_list l; va_start(l, at); at = byte_of_list(at, l); va_end(l); return at; }
int compare_bytes(const void *a, const void *b) { return memcmp(a, b, 12); }
int byte_at_number(size_t at) { return ((char *)at)[4]; }
int fifth_byte(const char bytes[]) { return bytes[4]; }
int is_same(size_t one, size_t other) { return one == other; }
long padded(long size) { return (size + 15) & ~15; }
long bytes_between(const void *from, const void *to) { return (const char *)to - (const char *)from; }
"""


def program_of(cases, head):
    text = head
    for name, (code, _) in cases.items():
        definition, body = ["", *re.split(r"(?<=[;}])\|", code)][-2:]
        if not definition:
            definition = "enum @_kind { @_most = 99 };\nstruct @ {\n\tenum @_kind a;\n\tlong b;\n\tint c;\n};"
            body = "struct @ v; memset(&v, 0, sizeof(v)); v.a = (enum @_kind)1; v.b = 2; v.c = 3;\n" + body
        text += f'{definition}\nvoid use_@(void)\n{{\nputs("@");\n{body}\n}}\n'.replace("@", "s_" + name)
    return text + "int main(void)\n{\n" + "".join(f"use_s_{name}();\n" for name in cases) + "}\n"


def verdicts(language, libclang):
    """Patch the program of all cases, check that it behaves as before, and return what was said of each."""
    cases, head, compiler = {"c": (C_CASES, HEAD, ["gcc"]),
                             "cc": (CXX_CASES, HEAD + CXX_HEAD, ["g++", "-std=c++20", "-Werror=reorder"])}[language]
    Path(f"main.{language}").write_text(program_of(cases, head))
    Path(f"helpers.{language}").write_text(HELPERS)

    def output():
        run(*compiler, "-g", f"main.{language}", f"helpers.{language}", "-o", "program")
        return run("./program").stdout

    before = output()
    done = command("pahole", "--patch", "-ys_", "program", *([f"--libclang={libclang}"] if libclang else []))
    run("patch", "-p1", "--fuzz=0", input=done.stdout)
    assert output().splitlines() == before.splitlines()
    assert "cannot parse" not in done.stderr
    return dict(re.findall(r": s_(\w+): (.*)", done.stderr)), Path(f"main.{language}").read_text()


def wrong_verdicts(cases, said):
    return {name: said.get(name) for name, (_, verdict) in cases.items()
            if not re.match(verdict if verdict == PATCHED else rf"no patch: \S+:\d+: .*({verdict})",
                            said.get(name, ""))}


@pytest.mark.parametrize("libclang", LIBCLANGS)
def test_uses_in_c(libclang):
    said, after = verdicts("c", libclang)
    assert not wrong_verdicts(C_CASES, said)
    assert "{ { .a = 1, .b = 2, .c = 3 }, { .a = 4, .b = 5 }, [3] = { .b = 6, .c = 7 } }" in after


@pytest.mark.parametrize("libclang", LIBCLANGS)
def test_uses_in_cxx(libclang):
    said, after = verdicts("cc", libclang)
    assert not wrong_verdicts(CXX_CASES, said)
    assert "3, // c\n" in after and "2 // b\n" in after


def test_a_scan_patches_only_what_it_clears():
    said, _ = verdicts("c", "none")
    patched = {name for name, verdict in said.items() if re.match(PATCHED, verdict)}
    assert {"designated", "extended"} <= patched <= {name for name in C_CASES if C_CASES[name][1] == PATCHED}
    assert all("No compiler checked" in said[name] for name in patched)
