"""The text format that scripts rely on, and the options that shape it."""

import re

import pytest

from support import build, command, layout, layouts, measure, pahole

DEMO = """
struct tail { long a; char b; };
struct demo {
    char tag; struct tail t; unsigned a:3, b:7; short s; int (*cb)(void *, int);
    union { int i; float f; }; struct { char p; long q; } in; char buf[2][20];
    long al __attribute__((aligned(32))); unsigned z:1;
} demo;"""

# The established format, with the numbers that test_the_expected_text_is_the_compilers checks.
DEMO_TEXT = """\
struct demo {
\tchar                       tag;                  /*     0     1 */

\t/* XXX 7 bytes hole, try to pack */

\tstruct tail                t;                    /*     8    16 */

\t/* XXX last struct has 7 bytes of padding */

\tunsigned int               a:3;                  /*    24: 0  4 */
\tunsigned int               b:7;                  /*    24: 3  4 */

\t/* XXX 6 bits hole, try to pack */
\t/* Bitfield combined with next fields */

\tshort int                  s;                    /*    26     2 */

\t/* XXX 4 bytes hole, try to pack */

\tint                        (*cb)(void *, int);   /*    32     8 */
\tunion {
\t\tint                i;                    /*    40     4 */
\t\tfloat              f;                    /*    40     4 */
\t};                                               /*    40     4 */

\t/* XXX 4 bytes hole, try to pack */

\tstruct {
\t\tchar               p;                    /*    48     1 */

\t\t/* XXX 7 bytes hole, try to pack */

\t\tlong int           q;                    /*    56     8 */
\t} in;                                            /*    48    16 */

\t/* XXX last struct has 1 hole */

\t/* --- cacheline 1 boundary (64 bytes) --- */
\tchar                       buf[2][20];           /*    64    40 */

\t/* XXX 24 bytes hole, try to pack */

\t/* --- cacheline 2 boundary (128 bytes) --- */
\tlong int                   al __attribute__((__aligned__(32))); /*   128     8 */
\tunsigned int               z:1;                  /*   136: 0  4 */

\t/* size: 160, cachelines: 3, members: 11 */
\t/* sum members: 95, holes: 4, sum holes: 39 */
\t/* sum bitfield members: 11 bits, bit holes: 1, sum bit holes: 6 bits */
\t/* padding: 20 */
\t/* member types with holes: 1, total: 1 */
\t/* paddings: 1, sum paddings: 7 */
\t/* bit_padding: 31 bits */
\t/* forced alignments: 1, forced holes: 1, sum forced holes: 24 */
\t/* last cacheline: 32 bytes */
} __attribute__((__aligned__(32)));

"""


def show(source, *arguments, compiler="gcc"):
    return pahole("-c64", *arguments, build(source, compiler))


def test_the_expected_text_is_the_compilers():
    members = "tag t a: b: s cb i f in.p in.q buf al z:"
    assert layout(DEMO_TEXT).facts(members) == measure(DEMO, "struct demo", members)


def test_a_struct():
    assert show(DEMO, "-C", "demo") == DEMO_TEXT


def test_a_union_an_enum_and_a_typedef():
    source = """union val { char c; int arr[3]; } v; enum color { RED, GREEN_ISH = 5, DARK = -2 } c;
                typedef int id; id i;"""
    assert show(source, "-C", "val,color,id") == (
        "union val {\n"
        "\tchar                       c;                  /*     0     1 */\n"
        "\tint                        arr[3];             /*     0    12 */\n"
        "};\n\n"
        "enum color {\n\tRED       = 0,\n\tGREEN_ISH = 5,\n\tDARK      = -2,\n};\n\n"
        "typedef int id;\n\n")


@pytest.mark.parametrize("options, expected", [
    ("--hex", "/*  0x18:0x3 0x4 */"),
    ("--flat_arrays", " buf[40];"),
    ("-c32", "/* --- cacheline 1 boundary (32 bytes) --- */\n\tint                        (*cb)"),
    ("-c40", "boundary (120 bytes) was 8 bytes ago --- */"),
    ("-l", "/* first biggest size base type member: cb 32 8 */"),
    ("-r", "long int           q;                    /*     8     8 */"),
    ("-E", "\t} t; /*     8    16 */"),
])
def test_an_option_adds(options, expected):
    assert expected not in DEMO_TEXT
    assert expected in show(DEMO, "-C", "demo", options)


@pytest.mark.parametrize("option, source, absent", [
    ("-q", DEMO, "/*"),
    ("--suppress_aligned_attribute", DEMO, "align"),
    ("--suppress_packed", "struct __attribute__((packed)) s { char a; int b; } s;", "packed"),
    ("--suppress_force_paddings", "struct s { int a:3, :5, b:2; } s;", " :5;"),
    ("--fixup_silly_bitfields", "struct s { int a:32; } s;", "a:32"),
])
def test_an_option_removes(option, source, absent):
    assert absent in show(source)
    assert absent not in show(source, option)


@pytest.mark.parametrize("compiler", ["gcc", "clang", "gcc -m32", "clang --target=aarch64-linux-gnu"])
@pytest.mark.parametrize("definition, members", [
    ("struct s { char a; int :5; int b:3; int :0; int c:2; long long :64; short d; int :32; }", "a b: c: d"),
    ("struct s { int :7; char a; }", "a"),
    ("struct s { char a; int b __attribute__((packed)); long c; }", "a b c"),
    ("_Pragma(\"pack(2)\") struct s { char a; int b; char c; long long d; char e; }", "a b c d e"),
    ("struct __attribute__((packed, aligned(4))) s { char a; long long b; int c:30, d:7; }", "a b c: d:"),
    ("struct s { int a; char b[0]; int c; union { char d[0]; int e; }; char f[0]; }", "a b c e f[]"),
    ("struct s { _Complex double a; float __attribute__((vector_size(16))) b; _Atomic short c; }", "a b c"),
])
def test_the_text_compiles_to_the_same_layout(definition, members, compiler):
    source = definition + " v;"
    text = show(source, "-C", "s", compiler=compiler)
    assert measure(text, "struct s", members, compiler) == measure(source, "struct s", members, compiler)


def test_expanded_types_have_absolute_offsets_and_name_their_typedefs():
    source = """typedef unsigned u32; typedef u32 address; struct in { char a; address b; };
                struct s { long x; struct in y; } s;"""
    text = show(source, "-E", "-C", "s")
    assert "/* typedef address -> u32 */ unsigned int" in text
    assert layout(text).facts("x y.a y.b") == measure(source, "struct s", "x y.a y.b")


def test_expanded_pointers_end_at_cycles_and_bind_to_the_right_namesake():
    build("struct peer { int from_one; struct one *back; }; struct one { struct peer *p, *q; } one;",
          output="one.o")
    build("struct peer { char from_two; }; struct two { struct peer *p; } two;", output="two.o")
    one, two = (pahole("-p", "-C", name, "one.o", "two.o") for name in ("one", "two"))
    assert (one.count("from_one"), one.count("from_two"), one.count("struct one {")) == (1, 0, 1)
    assert (two.count("from_one"), two.count("from_two")) == (0, 1)


@pytest.mark.parametrize("compiler", ["gcc -gdwarf-3", "gcc -gdwarf-5", "clang -gdwarf-4", "clang -gdwarf-5",
                                      "gcc -gsplit-dwarf", "clang -gsplit-dwarf", "gcc -gdwarf64"])
def test_source_positions(compiler, tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/s.h").write_text("\n\nstruct s { int a; };\n")
    text = show('#include "include/s.h"\nstruct s v;', "-I", "-C", "s", compiler=compiler)
    assert re.match(rf"/\* Used at: input.c \*/\n/\* <\w+> {tmp_path}/include/s.h:3 \*/\nstruct s", text)


@pytest.mark.parametrize("compiler", ["g++", "clang++ -fstandalone-debug"])
def test_methods_and_access(compiler):
    source = """class Unit { int hp; public: virtual int tick(int); static long count(); double speed; };
                int Unit::tick(int) { return hp; } Unit unit;"""
    text = show(source, "-C", "Unit", compiler=compiler)
    assert "\tvirtual int tick(class Unit *, int);\n" in text
    assert re.search(r"\tstatic long( int)? count\(void\);\n", text)
    assert "[0] = tick()," in text
    assert text.index(" hp;") < text.rindex("public:") < text.index(" speed;")
    assert "tick" not in show(source, "-M", "-C", "Unit", compiler=compiler)


def test_a_member_that_is_only_declared_is_completed_or_explained():
    header = "struct Key { virtual void f(); long id; }; struct Lock { Key key; char state; };"
    build(header + "char state(Lock *lock) { return lock->state; }", "clang++", "user.o")
    build(header + "void Key::f() {}", "clang++", "home.o")
    alone = pahole("-C", "Lock", "user.o")
    assert "-fstandalone-debug" in alone and "hole" not in alone and "?" in alone
    assert layout(pahole("-M", "-C", "Lock", "user.o", "home.o")).facts("key state") == \
        measure(header, "Lock", "key state", "clang++")


@pytest.mark.parametrize("built_for, size, simulated", [("gcc", 4, "gcc -m32"), ("gcc -m32", 8, "gcc")])
def test_another_word_size(built_for, size, simulated):
    source = """#include <stdint.h>\n#include <stddef.h>
        struct in { char a; void *b; };
        struct s { char a; long b; uint64_t c; struct in d[2]; size_t e; long double f; long g:3;
                   union { char h; int (*i)(void); }; double j; } s;"""
    members = "a b c d e f g: i j"
    printed = layouts(show(source, f"-w{size}", "-C", "s", compiler=built_for))[0]
    assert printed.facts(members) == measure(source, "struct s", members, simulated)


def test_names_from_the_input_stay_text(tmp_path):
    build("struct s { int aaaaaaaaaaaa; } v;")
    hostile = b"\x1b[2J*/\n\"\\\xffab"
    (tmp_path / "input.o").write_bytes((tmp_path / "input.o").read_bytes().replace(b"a" * 12, hostile))
    assert r'\x1b[2J*\x2f\x0a"\\xffab;' in pahole("input.o")
    assert r'"\u001b[2J*/\u000a\"\\\ufffdab"' in pahole("--json", "input.o")


def test_a_type_that_expands_exponentially_is_refused():
    source = "struct s { " + "struct { " * 40 + "char z[0];" + " } a, b;" * 40 + " } *v;"
    with open("/dev/null", "w") as sink:
        done = command("pahole", build(source, "clang"), status=1, stdout=sink)
    assert "s: too large to print" in done.stderr
