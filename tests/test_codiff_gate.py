"""The abi gate against the dynamic linker: an old client runs with the new library, and that is the verdict."""

import json
import re
from pathlib import Path

import pytest

from support import build, command, run


def side(text, number):
    """In a text, [[old|new]] marks an edit."""
    return re.sub(r"\[\[(.*?)\|(.*?)\]\]", rf"\{number}", text, flags=re.S)


def libraries(compilers, api="", flags="", name="libx.so", **files):
    """Build old/libx.so and new/libx.so. Each file is a unit that includes the API; `map` is a version script."""
    compilers = [compilers] * 2 if isinstance(compilers, str) else compilers
    script = files.pop("map", None)
    for number, (directory, compiler) in enumerate(zip(("old", "new"), compilers), 1):
        Path(directory).mkdir(exist_ok=True)
        Path(directory, "api.h").write_text(side(api, number))
        suffix = ".cc" if "++" in compiler else ".c"
        for unit, text in files.items():
            Path(directory, unit + suffix).write_text(f'#include "api.h"\n{side(text, number)}\n')
        options = side(flags, number).split()
        if script and side(script, number):
            Path(directory, "map").write_text(side(script, number))
            options.append("-Wl,--version-script=map")
        program, *own = compiler.split()
        run(program, "-g", "-w", *own, "-shared", "-fPIC", *(unit + suffix for unit in files), *options,
            "-o", name, cwd=directory)
    return f"old/{name}", f"new/{name}"


def client_survives(compiler, body):
    """Whether a program that was built with the old library, and exits 0 with it, does so with the new one."""
    source = Path("client.cc" if "++" in compiler else "client.c")
    source.write_text(f'#include "api.h"\nint main() {{ {body} }}\n')
    run(compiler.split()[0], "-w", "-Iold", source, "-Lold", "-lx", "-o", "client")
    run("./client", env={"LD_LIBRARY_PATH": "old"})
    return run("./client", env={"LD_LIBRARY_PATH": "new"}, status=None).returncode == 0


def gate(*arguments, status=None):
    return command("codiff", "--fail_on=abi", *arguments, status=status)


def report(*arguments):
    return json.loads(gate("--json", *arguments).stdout)["abi"]


def findings(verdict, *arguments):
    return {each["name"]: each["reason"] for each in report(*arguments)["findings"] if each["verdict"] == verdict}


def judge(compiler, client, breaks, *files):
    assert client_survives(compiler, client) != breaks
    return gate("--breaks", *files, status=2 if breaks else 0).stdout


HANDLE = "struct state; struct handle { struct state *state; }; int level(struct handle *);"
STATE_CLIENT = "int s[4] = {7}; struct handle h = {(void *)s}; return level(&h) != 7;"


@pytest.mark.parametrize("order", ["disk net", "net disk"])
def test_a_namesake_behind_a_shared_pointer(order):
    units = {"disk": "struct state { [[|long id;]] int level; };"
                     "int level(struct handle *h) { return h->state->level; }",
             "net": "struct state { char up; }; int up(struct handle *h) { return h->state->up; }"}
    files = libraries("gcc", HANDLE, **{name: units[name] for name in order.split()})
    assert judge("gcc", STATE_CLIENT, True, *files).startswith("struct state: has another size\n")


def test_a_namesake_that_never_meets_the_pointer_may_change():
    files = libraries("gcc", HANDLE,
                      disk="struct state { int level; }; int level(struct handle *h) { return h->state->level; }",
                      own="static struct state { [[|long id;]] int level; } s; int get(void) { return s.level; }")
    judge("gcc", STATE_CLIENT, False, *files)


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
@pytest.mark.parametrize("member, breaks", [("~Pair() {}", True), ("~Pair() = default;", False),
                                            ("Pair(const Pair &o) : a(o.a), b(o.b) {}", True),
                                            ("Pair &operator=(const Pair &o) { return *this; }", False)])
def test_a_class_that_comes_to_be_passed_in_memory(compiler, member, breaks):
    api = "struct Pair { long a, b; Pair(long a, long b) : a(a), b(b) {} [[|%s]] }; long gap(Pair);" % member
    files = libraries(compiler, api, lib="long gap(Pair p) { return p.b - p.a; } Pair zero(0, 0);")
    judge(compiler, "return gap(Pair(2, 9)) != 7;", breaks, *files)


@pytest.mark.parametrize("compiler", ["gcc -O0", "gcc -O2", "clang-19 -O0", "clang-19 -O2"])
def test_calling_conventions(compiler):
    api = "[[|__attribute__((ms_abi))]] long sub(long a, long b);"
    files = libraries(compiler, api, lib=api[:-1] + "{ return a - b; }")
    assert "sub: has another calling convention" in judge(compiler, "return sub(9, 2) != 7;", True, *files)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_parameters_in_registers_on_i386(level):
    source = "[[|__attribute__((regparm(2)))]] int sub(int a, int b) { return a - b; }"
    old, new = libraries(f"gcc -m32 {level}", lib=source)
    assert "has another calling convention" in gate(old, new, status=2).stdout
    for same, other in zip((old, new), libraries("gcc -m32 -O1", name="other.so", lib=source)):
        gate(same, other, status=0)


@pytest.mark.parametrize("compiler, status, said", [("gcc", 0, "not checked"), ("clang-19", 2, "sub")])
def test_stdcall_is_found_or_said_to_be_unchecked(compiler, status, said):
    files = libraries(f"{compiler} -m32", lib="[[|__attribute__((stdcall))]] int sub(int a, int b) { return a - b; }")
    assert said in gate(*files, status=status).stderr


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_a_method_made_pure(compiler):
    files = libraries(compiler, "struct Sink { virtual ~Sink(); virtual int flush() [[|= 0]]; }; int drain(Sink *);",
                      lib="Sink::~Sink() {} int Sink::flush() { return 5; } int drain(Sink *s) { return s->flush(); }")
    assert "became pure" in judge(compiler, "Sink s; return drain(&s) != 5;", True, *files)
    gate(*reversed(files), status=0)


def test_the_float_abi_that_gcc_records_for_powerpc():
    hard, soft, silent = (
        build(f'asm(".gnu_attribute 4, {tag}"); float twice(float x) {{ return x + x; }}',
              "clang-19 --target=powerpc-linux-gnu", f"{tag}.o") for tag in (1, 2, 0))
    assert "soft float" in run("readelf", "-A", soft).stdout
    assert "soft-float" in gate("--breaks", hard, soft, status=2).stdout
    gate(silent, soft, status=0)


@pytest.mark.parametrize("targets, said", [
    ("x86_64-linux-gnu|aarch64-linux-gnu", "AArch64"),
    ("aarch64-linux-gnu|aarch64_be-linux-gnu", "big-endian"),
    ("armv7a-linux-gnueabihf|armv7a-linux-gnueabi", "soft-float"),
    ("mips-linux-gnu|mips-linux-gnu -msoft-float", "soft-float"),
    ("riscv64-linux-gnu -mabi=lp64d|riscv64-linux-gnu -mabi=lp64", "double-float"),
])
def test_another_machine_or_float_abi(targets, said):
    files = libraries("clang-19", flags=f"-nostdlib -fuse-ld=lld --target=[[{targets}]]",
                      lib="float twice(float x) { return x + x; }")
    Path("all").write_text("dwarves-waivers 1\nsymbol *\ntype *\nreason Anything goes.\n")
    assert re.search(f"^file libx.so: .*{said}", gate("--breaks", "--waivers=all", *files, status=2).stdout, re.M)


SEEK = """[[int seek(int to) { return to + 1; }|int narrow(int to) { return to + 1; }
    long wide(long *to) { return *to; } __asm__(".symver narrow, seek@%s"); __asm__(".symver wide, seek@@%s");]]"""
TWO_VERSIONS = "X_1 { global: seek; local: *; }; X_2 { global: seek; } X_1;"


@pytest.mark.parametrize("old_map, versions, breaks", [
    ("X_1 { global: seek; local: *; };", ("X_1", "X_2"), False),
    ("X_1 { global: seek; local: *; };", ("X_2", "X_1"), True),
    ("", ("X_1", "X_2"), False),
])
def test_symbol_versions(old_map, versions, breaks):
    files = libraries("gcc", "int seek(int);", lib=SEEK % versions, map=f"[[{old_map}|{TWO_VERSIONS}]]")
    judge("gcc", "return seek(4) != 5;", breaks, *files)


def test_a_symbol_that_moves_to_another_version():
    files = libraries("gcc", "int f(void);", lib="int f(void) { return 0; } int g;",
                      map="X_1 { g; [[f;|]] }; X_2 { [[|f;]] } X_1;")
    judge("gcc", "return f();", True, *files)


BOX = "template <class T> struct Box { T v; T get() const { return v; } }; inline int one() { return 1; } int f();"


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
@pytest.mark.parametrize("api, lib, client, breaks", [
    ("#include <vector>\nint f();",
     "struct P { [[int|long]] p; }; int f() { return std::vector<P>(3).size() "
     "[[+ std::vector<int>().size()|]]; }", "return f() != 3;", False),
    (BOX, "int f() { return [[Box<int>{one()}.get()|1]]; }", "return f() != Box<int>{one()}.get();", False),
    (BOX + "[[extern template struct Box<long>;|]]", "[[template struct Box<long>;|]] int f() { return one(); }",
     "return Box<long>{0}.get();", True),
    ("int hook();", "[[__attribute__((weak)) int hook() { return 0; }|]] int v;", "return hook();", True),
    ("int hook(), f();", "[[__attribute__((weak)) int hook() { return 0; }|]] int f() { return [[hook()|0]]; }",
     "return hook();", True),
    ("int f();", "[[inline int own() { return 0; }|]] int f() { return [[own()|0]]; }", "return f();", False),
], ids=["std", "inline", "explicit", "attribute", "attribute in use", "inline in the source"])
def test_weak_symbols(compiler, api, lib, client, breaks):
    judge(compiler, client, breaks, *libraries(compiler, api, lib=lib))


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_an_explicit_instantiation_that_the_library_uses(compiler):
    api = "template <class T> struct V { T x; T get(); };"
    lib = """template <class T> T V<T>::get() { return x; } [[template struct V<int>;|]]
        int f(V<int> &v) { return [[v.get()|v.x]]; }"""
    judge(compiler, "return V<int>{0}.get();", True, *libraries(compiler + " -O2", api, lib=lib))
    command("codiff", "--fail_on=abi,unchecked", *libraries(compiler + " -O0", api, lib=lib), status=2)


@pytest.mark.parametrize("compilers", [("gcc", "g++"), ("clang-19", "clang++-19")])
@pytest.mark.parametrize("is_cxx, api, lib, client", [
    (True, "struct I { virtual ~I(); virtual int f() [[&|&&]] = 0; virtual int f() [[&&|&]] = 0; }; int g(I &);",
     "I::~I() {} int g(I &i) { return i.f(); }",
     "struct : I { int f() & { return 0; } int f() && { return 1; } } i; return g(i);"),
    (True, "struct E { int [[a, b|b, a]]; }; void f();", "void f() { E e; e.a = 0; e.b = 1; throw e; }",
     "try { f(); } catch (E &e) { return e.a; }"),
    (False, "float f([[|float]]);", "float f([[x) float x;|float x)]] { return x; }", "return f(1.5f) != 1.5f;"),
    (False, "enum A { [[|E = -1,]] A0, A1, A2 }; struct S { enum A a:2; }; int f(struct S *);",
     "int f(struct S *s) { return s->a; }", "struct S s = { A2 }; return f(&s) != A2;"),
], ids=["reference qualifiers", "exception", "promotion", "sign of a bit-field"])
def test_breaks_that_no_size_or_symbol_shows(compilers, is_cxx, api, lib, client):
    judge(compilers[is_cxx], client, True, *libraries(compilers[is_cxx], api, lib=lib))


@pytest.mark.parametrize("flags", ["-m32 [[|-freg-struct-return]]", "[[|-fpcc-struct-return]]"])
def test_flags_that_move_a_result(flags):
    files = libraries("gcc", flags=flags, lib="struct R { int a, b; } f(int a) { return (struct R){ a }; }")
    assert "struct R: is returned in " in gate("--breaks", *files, status=2).stdout


@pytest.mark.parametrize("flags", ["[[|-femit-struct-debug-baseonly]]", "-femit-struct-debug-baseonly"])
def test_a_struct_that_the_compiler_left_out_is_unchecked(flags):
    files = libraries("gcc", "struct S { int [[a, b|b, a]]; };", flags, lib="int f(struct S *s) { return s->a; }")
    assert list(findings("unchecked", *files)) == ["S"]


def test_public_headers_that_match_nothing_leave_it_unchecked():
    files = libraries("gcc", "struct S { int [[a, b|b, a]]; };", lib="int f(struct S *s) { return s->a; }")
    command("codiff", "--fail_on=abi,unchecked", "--public_headers=typo", *files, status=2)


@pytest.mark.parametrize("compiler", ["gcc -O2", "clang-19 -O2"])
def test_target_clones(compiler):
    old, new = libraries(compiler, lib='__attribute__((target_clones("avx2", "default")))'
                                       "int f([[int|double]] *p) { return *p; }")
    command("codiff", "--fail_on=abi,unchecked", old, old, status=0)
    gate(old, new, status=2)


CLASSES = """#include <memory>
    typedef struct { unsigned long words[4]; } mask_t;
    struct Shape { Shape(); virtual ~Shape(); virtual int area() const = 0; std::shared_ptr<int> owner; };
    struct Tag { virtual int tag(); long t; };
    struct Square : Shape, virtual Tag { Square(); int area() const override; int tag() override; };
    struct Base { virtual ~Base(); }; struct Wrapper : Base { ~Wrapper(); Base *target; };
    extern "C" int local(); extern "C" int given(const mask_t *m); extern const char *const label;
    extern const int limit;"""
CLASS_BODIES = """Shape::Shape() {} Shape::~Shape() {} int Tag::tag() { return 1; } Square::Square() {}
    int Square::area() const { return 4; } int Square::tag() { return 2; } int given(const mask_t *m) { return m != 0; }
    Base::~Base() { given(0); } Wrapper::~Wrapper() {} Tag *kept;
    int local() { struct Own : Tag { int tag() { return 3; } }; kept = new Own; return 0; }
    int unused(std::shared_ptr<int>, Square *s) { return 0; }
    static int four() { return 4; } const char *const label = "x"; const int limit = four();"""


def test_one_source_passes_however_it_is_built():
    files = [*libraries(["g++ -O0", "g++ -O2"], CLASSES, name="gcc.so", lib=CLASS_BODIES),
             *libraries(["clang++-19 -O0", "clang++-19 -O2"], CLASSES, name="clang.so", lib=CLASS_BODIES),
             *libraries(["clang++-14 -O0", "clang++-14 -O2"], CLASSES, name="clang14.so", lib=CLASS_BODIES)]
    for old in files:
        for new in files:
            assert gate("--breaks", old, new).stdout == "", (old, new)


def test_every_symbol_is_accounted_for():
    Path("bare.c").write_text("int bare(int a) { return a; }")
    Path("thin.c").write_text("int thin(int a) { return a; } int thin_data;")
    Path("entry.s").write_text(".text\n.globl entry\n.type entry, @function\nentry: ret\n.size entry, 1\n")
    for options in "-g0 bare.c", "-g1 thin.c", "-g entry.s":
        run("gcc", "-fPIC", "-c", *options.split())
    files = libraries("gcc", flags="../bare.o ../thin.o ../entry.o -Wl,-z,noexecstack",
                      lib='int f(void) { return 0; } int g(void) __attribute__((alias("f")));')
    exported = run("nm", "-D", "--defined-only", files[0]).stdout.splitlines()
    assert report(*files)["symbols"] == {"exported": len(exported), "checked": 2, "unchecked": 4, "left_out": 0}
    said = gate(*files, status=0).stderr
    assert "describes them: bare, entry. " in said and "no types: thin, thin_data. " in said
    listed = command("codiff", "--unchecked", "--fail_on=unchecked", *files, status=2).stdout
    assert "symbol thin: the old build has no types for it\n" in listed
    assert listed.endswith("6 exported symbols: 2 checked, 4 unchecked, 0 left out\n")
    Path("known").write_text("dwarves-waivers 1\nsymbol thin*\nsymbol bare\nsymbol entry\nreason A vendor's.\n")
    assert command("codiff", "--fail_on=abi,unchecked", "--waivers=known", *files).stderr.count("\n") == 1


@pytest.mark.parametrize("thin", ["gcc -g1", "clang-19 -gline-tables-only"])
def test_losing_types_is_no_break(thin):
    files = libraries([thin.split()[0], thin], lib="int f(int *a) { return *a; }")
    assert list(findings("unchecked", *files)) == list(findings("unchecked", *reversed(files))) == ["f"]
    gate(*files, status=0)


def test_each_plugin_of_a_directory_is_checked():
    libraries("gcc", name="a.so", a="int init(char *p) { return 0; }")
    libraries("gcc", name="b.so", b="int init([[int|float]] p) { return 0; }")
    assert list(findings("breaks", "old", "new")) == ["init"]


def test_a_library_without_debug_info_in_a_directory():
    libraries("gcc", name="a.so", a="int v;")
    libraries("gcc -g0", name="b.so", b="int kept(void) { return 0; } [[int gone(void) { return 1; }|]]")
    assert list(findings("breaks", "old", "new")) == ["gone"] and list(findings("unchecked", "old", "new")) == ["kept"]


@pytest.mark.parametrize("members, keeps_bytes", [
    ("[[void *q[2] |struct q { struct q *next, *prev; } q]]", True),
    ("[[int a, b|int v[2] ]]", True),
    ("[[int a, b|struct { int a, b; } in]]", True),
    ("[[int a, b|struct { int b, a; } in]]", False),
    ("[[int a|int b]]", True),
    ("[[char c[4][8] |char c[32] ]]", True),
    ("[[short v[200000] |struct { short x[100000], y[100000]; } v]]", True),
    ("[[long l|union { long l; char c; } l]]", True),
    ("[[void *v[3] |union { void *heap[3]; struct { void *a, *b; } queue; } node]]", True),
    ("struct big { long l[4]; }; [[struct big b|union { int small; struct big b; } u]]", True),
    ("[[int v[2] |struct { int a; float b; } v]]", False),
    ("[[int v[2] |struct { int a; short b, c; } v]]", False),
    ("[[int v[2] |struct { long l; } v]]", False),
    ("[[int *v[1] |struct { long *p; } v]]", False),
    ("[[char c[8] |struct { char a; int b; } c]]", False),
])
def test_changes_that_keep_every_byte(members, keeps_bytes):
    files = libraries("gcc", lib="struct s { long head; %s; long tail; }; int f(struct s *p) { return 0; }" % members)
    assert ("   same bytes: member " if keeps_bytes else "   breaks ABI: ") in \
        gate(*files, status=0 if keeps_bytes else 2).stdout
    assert list(findings("same_bytes", *files)) == (["s"] if keeps_bytes else [])


def test_an_empty_base_keeps_every_byte():
    files = libraries("g++", "struct Tag {}; struct S [[|: Tag]] { int a; }; int f(S);",
                      lib="int f(S s) { return s.a; }")
    judge("g++", "S s; s.a = 0; return f(s);", False, *files)
    assert findings("same_bytes", *files) == {"S": "base Tag was added"}


def test_a_method_that_becomes_static_keeps_its_symbol():
    files = libraries("g++", "struct S { [[|static]] int f(int); };", lib="int S::f(int n) { return n; }")
    assert "takes other parameters" in judge("g++", "return S().f(7) != 7;", True, *files)


def test_names_are_demangled_and_overloads_have_parameters():
    files = libraries("g++", lib="""namespace n { struct C { int find(int); [[int find(const char *);|]] int only(); };
        int C::find(int) { return 0; } [[int C::find(const char *) { return 1; }|]] [[int C::only() { return 2; }|]]
        struct V { virtual void a(); [[|virtual void b() = 0;]] }; void V::a() {} }""")
    assert sorted(findings("breaks", *files)) == ["n::C::find(char const*)", "n::C::only", "n::V", "vtable for n::V"]
    assert "_Z" not in gate(*files).stdout + gate(*files).stderr + gate("--breaks", *files).stdout
    items = json.loads(gate("--json", "--breaks", *files).stdout)["items"]
    assert len(items) == 4 and all(item["abi_break"]["symbol"].startswith("_Z") for item in items)


def test_a_name_that_would_demangle_to_gigabytes_stays_mangled():
    def doubled(times):
        return "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in "0123456789ABCDEFGHIJKLMNOPQRSTUV"[:times])

    files = libraries("gcc", lib=f'int v; [[int a __asm__("{doubled(1)}"), b __asm__("{doubled(32)}");|]]')
    shown = gate("--breaks", *files, status=2).stdout
    assert "f(A<int, int>, A<A<int, int>, A<int, int> >)" in shown and doubled(32) in shown


def test_flags_that_a_mode_ignores():
    files = libraries("gcc", lib="int v;")
    assert "--quiet has no effect on --json" in command("codiff", "--json", "-q", *files).stderr
    assert "--breaks has no effect on --html" in command("codiff", "--breaks", "--html=a.html", *files).stderr
    assert "--exit_code has no effect" in command("codiff", "--exit_code", "--fail_on=code", *files).stderr
