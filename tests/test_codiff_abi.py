"""--fail_on=abi on small shared libraries, beside abidiff."""

import re
from pathlib import Path

import pytest

from support import build, command, run

USE = " int use(struct s *p) { return 0; }"
CLASS = " int C::f() { return 0; }"

# In each text, [[old|new]] marks the edit.
BREAKS = {
    "function removed": "int keep; [[int f(void) { return 0; }|]]",
    "function hidden": 'int keep; [[|__attribute__((visibility("hidden")))]] int f(void) { return 0; }',
    "variable removed": "int keep; [[int v;|]]",
    "variable grown": "int v[ [[2|3]] ];",
    "variable read-only": "[[|const]] int v = 1;",
    "parameter added": "int f(int a[[|, int b]]) { return 0; }",
    "parameter retyped": "int f([[int|float]] a) { return 0; }",
    "sign": "int f([[int|unsigned]] *a) { return 0; }",
    "result": "[[int|long]] f(void) { return 0; }",
    "variadic": "int f(int a[[|, ...]]) { return 0; }",
    "member appended": "struct s { int a; [[|int b;]] };" + USE,
    "member in a hole": "struct s { char a; [[|char b;]] int c; };" + USE,
    "members swapped": "struct s { int [[a, b|b, a]]; };" + USE,
    "anonymous member": "struct s { union { long l; struct { int [[a, b|b, a]]; }; }; };" + USE,
    "bit-field moved": "struct s { unsigned a:[[3|4]], b:2; };" + USE,
    "union grown": "union u { int a; [[|long b;]] }; int f(union u u) { return 0; }",
    "enum renumbered": "enum e { A, [[|X,]] B }; int f(enum e e) { return 0; }",
    "enumerator removed": "enum e { A[[, B|]] }; struct s { enum e e; };" + USE,
    "typedef": "typedef [[int|long]] t; t *f(void) { return 0; }",
    "cycle": "struct t { struct s *s; [[int|long]] x; }; struct s { struct s *n; struct t **t; };" + USE,
    "callback": "struct t { [[int|float]] x; }; struct s { void (*call)(struct t *); };" + USE,
    "c++ virtual added": "struct C { virtual int f(); [[|virtual int g() = 0;]] };" + CLASS,
    "c++ virtuals swapped": "struct C { virtual int [[f(), g() = 0|g() = 0, f()]]; };" + CLASS,
    "c++ became dynamic": "struct C { [[|virtual]] int f(); int x; };" + CLASS,
    "c++ bases swapped": "struct A { int a; }; struct B { int b; };"
                         "struct C : [[A, B|B, A]] { int f(); };" + CLASS,
    "c++ const method": "struct C { int f() [[|const]]; }; int C::f() [[|const]] { return 0; }",
    "c++ template": "template <class T> struct V { T t; [[|T u;]] }; int f(V<int> &v) { return v.t; }",
}
HARMLESS = {
    "function added": "int keep; [[|int f(void) { return 0; }]]",
    "body": "int f(int a) { return [[a|a * a + 1]]; }",
    "private type": "struct s { int a; [[|int b;]] }; static struct s v; int f(void) { return v.a; }",
    "hidden function": '__attribute__((visibility("hidden"))) int f([[int|long]] a) { return 0; } int keep;',
    "member renamed": "struct s { int [[a|b]]; };" + USE,
    "enumerator appended": "enum e { A[[|, B]] }; int f(enum e e) { return 0; }",
    "typedef introduced": "typedef int t; int f([[int|t]] a) { return 0; }",
    "const": "int f([[|const]] char *a) { return 0; }",
    "union member added": "struct s { union { long a; [[|int b;]] }; };" + USE,
    "union by value": "union u { long a; [[|double b;]] }; int f(union u u) { return 0; }",
    "c++ override": "struct B { virtual int g(); }; int B::g() { return 0; }"
                    "struct C : B { virtual int f(); [[|int g();]] }; [[|int C::g() { return 1; }]]" + CLASS,
    "c++ method added": "struct C { int f(); [[|int g();]] }; [[|int C::g() { return 1; }]]" + CLASS,
}


def libraries(text, compiler="gcc"):
    return [build(re.sub(r"\[\[(.*?)\|(.*?)\]\]", rf"\{side}", text), f"{compiler} -shared -fPIC -nostdlib",
                  f"lib{side}.so") for side in (1, 2)]


@pytest.mark.parametrize("name", BREAKS)
def test_breaks_that_abidiff_finds(name):
    files = libraries(BREAKS[name], "g++" if "c++" in name else "gcc")
    assert run("abidiff", "--no-added-syms", *files, status=None).returncode in (4, 12)
    assert "breaks ABI: " in command("codiff", "--fail_on=abi", *files, status=2).stdout


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_changes_pass(name):
    files = libraries(HARMLESS[name], "g++" if "c++" in name else "gcc")
    assert command("codiff", "--fail_on=abi", *files).stdout != ""


@pytest.mark.parametrize("text, cause", [
    ("union u { float a; [[|int b;]] }; float f(union u u) { return u.a; }", "is passed in other registers"),
    ("struct s { long l; union { double a; [[|char b;]] }; } f(void) { return (struct s){}; }", "other registers"),
    ("typedef float v[[ __attribute__((vector_size(16)))|[4] __attribute__((aligned(16)))]];"
     "struct s { v a; }; int f(struct s s) { return 0; }", "has another type"),
    ('struct [[|__attribute__((scalar_storage_order("big-endian")))]] s { int a; };' + USE, "has another type"),
])
def test_values_that_travel_in_another_way_break_callers(text, cause):
    assert cause in command("codiff", "--fail_on=abi", *libraries(text), status=2).stdout


@pytest.mark.parametrize("machine", ["-m32", "-m64"])
def test_a_union_breaks_only_where_the_code_changes(machine):
    files = libraries("union u { float f; [[|int i;]] }; int get(union u u) { return u.f; }", "gcc -O2 " + machine)
    for file in files:
        run("objcopy", "-O", "binary", "-j", ".text", file, f"{file}.text")
    old, new = (Path(f"{file}.text").read_bytes() for file in files)
    command("codiff", "--fail_on=abi", *files, status=0 if old == new else 2)


def test_a_function_that_was_folded_and_inlined_is_checked():
    files = libraries("""void e(void *), w(void *); void a(int *q) { e(q); w(q); }
        void b([[int|long]] *q) { e(q); w(q); } void user(void *q) { b(q); e(0); a(q); }""",
                      "gcc -O2 -fno-semantic-interposition")
    assert "path: b" in command("codiff", "--fail_on=abi", *files, status=2).stdout
    size = re.search(r"^b T \w+ (\w+)", run("nm", "-P", files[0]).stdout, re.M)[1]
    assert f"b: {int(size, 16)}\n" in command("pfunct", "-s", files[0]).stdout


def test_what_cannot_be_checked_is_named():
    text = "struct I { virtual int [[a() = 0, b()|b() = 0, a()]] = 0; }; int f(I *i) { return i->a(); }"
    said = command("codiff", "--fail_on=abi", *libraries(text, "g++")).stderr
    assert "debug info: I. " in said and "-femit-class-debug-always" in said
    command("codiff", "--fail_on=abi", *libraries(text, "g++ -femit-class-debug-always"), status=2)
    files = libraries('static void *pick(void) { return 0; } int f([[int|float]]) __attribute__((ifunc("pick")));')
    assert "debug info: f. " in command("codiff", "--fail_on=abi", *files).stderr


def test_a_base_may_be_named_by_a_typedef():
    source = "struct A { int a; }; typedef A Base; struct D : Base { int d; } d; Base b;"
    files = [build(source, compiler, compiler + ".o") for compiler in ("g++", "clang++")]
    assert command("codiff", "-s", "--exit_code", *files).stdout == ""


def test_removed_alias_breaks_callers():
    files = libraries('int f(void) { return 0; } [[int g(void) __attribute__((alias("f")));|]]')
    assert "symbol g | " in command("codiff", "--fail_on=abi", *files, status=2).stdout


def test_path_from_the_symbol():
    text = command("codiff", "--fail_on=abi", *libraries(BREAKS["cycle"]), status=2).stdout
    assert "   path: use -> parameter 1: struct s -> member t: struct t\n" in text


def test_opaque_types():
    Path("api.h").write_text("struct s; struct open { struct s *s; }; int f(struct open *);")
    files = libraries('#include "api.h"\nstruct s { [[int|long]] a; }; int f(struct open *p) { return 0; }')
    command("codiff", "--fail_on=abi", *files, status=2)
    assert command("codiff", "--fail_on=abi", "--public_headers=*.h", *files, status=0).stderr == ""
    assert "matches no file" in command("codiff", "--fail_on=abi", "--public_headers=typo", *files).stderr
    command("codiff", "--fail_on=abi", "--public_headers=*.h,lib?.c", *files, status=2)
