"""codiff's reports, pairing and gates."""

import json
import re
import shutil
from pathlib import Path

import pytest

from support import ROOT, build, command, evaluate, measure, run


def codiff(*arguments, status=0):
    return command("codiff", *arguments, status=status).stdout


def changes(*arguments):
    """The JSON items by name, each of which must come once."""
    items = json.loads(codiff("--json", *arguments))["items"]
    assert len({item["name"] for item in items}) == len(items), items
    return {item["name"]: item for item in items}


def pair(old, new, compiler="gcc"):
    """Two objects from one file name."""
    Path(build(old, compiler, "m.o")).rename("old.o")
    Path(build(new, compiler, "m.o")).rename("new.o")
    return "old.o", "new.o"


def program(directory, sources, *flags):
    """Compile the named texts by their absolute paths, and link them in order."""
    directory = Path(directory).resolve()
    for name, text in sources.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    run("gcc", "-g", "-w", "-shared", "-fPIC", "-nostdlib", *flags, *(directory / name for name in sources),
        "-o", directory / "lib.so")
    return directory / "lib.so"


def code_size(path, name):
    return int(re.search(rf"^{name} . \w+ (\w+)", run("nm", "-P", path).stdout, re.M)[1], 16)


def test_text_is_the_established_suites():
    source = "struct big { int a; %s; unsigned b:%d; }; int proto(%s x, struct big *p) { return x; }"
    files = pair(source % ("short port", 3, "int"), source % ("long z", 4, "unsigned"))
    for flags in ([], ["-q"], ["-s", "-q"]):
        assert codiff(*flags, *files) == run("/usr/bin/codiff", *flags, *files).stdout
    ours = codiff("-V", *files).splitlines()
    theirs = run("/usr/bin/codiff", "-V", *files).stdout.splitlines()
    assert [line for line in theirs if line not in ours] == []
    assert codiff("-t", "-q", *files) == \
        "struct big: size, offset, bit_offset, bit_size, padding, nr_holes, members, alignment\n"


def test_identical_builds_print_nothing():
    path = build("struct s { int a; } v; int f(void) { return 1; }")
    assert codiff("--exit_code", "-V", path, path) == ""


def test_every_kind_of_change_is_reported_once():
    old = """enum e { A, B } e; union u { int i; } u; typedef int t; t tv; struct gone { int a; } *g;
             enum { X, Y } anonymous; int table[2]; int dropped(void) { return 0; } int local;
             typedef struct { char c; } named; named *n; int grown(int x) { return x; }"""
    new = """enum e { A, C, B } e; union u { int i; long l; } u; typedef unsigned t; t tv;
             struct fresh { long a; } *g; enum { W, X, Y } anonymous; int table[3]; static int local;
             int added(void) { return 0; } typedef struct { char c, d; } named; named *n;
             int grown(int x) { return x * x + 5; }"""
    files = pair(old, new)
    items = json.loads(codiff("--json", *files))["items"]
    assert sorted((item["kind"], item["name"], item["status"]) for item in items) == sorted([
        ("enum", "e", "changed"), ("union", "u", "changed"), ("variable", "u", "changed"),
        ("typedef", "t", "changed"), ("struct", "gone", "removed"), ("struct", "fresh", "added"),
        ("variable", "g", "changed"), ("enum", "{W, ...}", "changed"), ("variable", "table", "changed"),
        ("function", "dropped", "removed"), ("function", "added", "added"), ("variable", "local", "changed"),
        ("typedef", "named", "changed"), ("function", "grown", "changed")])
    before, after = (code_size(path, "grown") for path in files)
    assert re.search(rf"grown +\| +\+{after - before} # {before} -> {after}\n", codiff("-fV", *files))
    assert "    B\n     from:    1\n     to:      2\n" in codiff("-sV", *files)
    assert set(changes("--variables", *files)) == {"u", "g", "table", "local"}


def test_changes_inside_unnamed_members():
    old = "struct s { char c; union { int a; struct { short x, y; }; }; struct { int p, q; } in; } *v;"
    new = "struct s { char c; union { int a; struct { short y, x; }; }; struct { int q, p; } in; } *v;"
    members = changes(*pair(old, new))["s"]["members"]
    assert {each["name"]: (each["new"]["bit_offset"], each["new"]["bit_size"]) for each in members} == \
        measure(new, "struct s", "x y in.p in.q").places


def test_effects_name_the_type_where_they_began():
    rest = """typedef struct core alias; struct middle { alias cores[2]; int after; };
              struct outer { struct { struct middle m; } in; char z; } v;
              struct far { struct outer *p; } w;"""
    old = "struct core { int a; };" + rest + "struct both { struct core c; } *b;"
    new = "struct core { int a; long b; };" + rest + "struct both { struct core c; int d; } *b;"
    found = changes(*pair(old, new))
    assert {name: (item["effect"], [cause["name"] for cause in item["causes"]])
            for name, item in found.items()} == {
        "core": (False, []), "middle": (True, ["core"]), "outer": (True, ["core"]), "v": (True, ["core"]),
        "both": (False, ["core"])}
    before, after = (evaluate(source, ["sizeof(struct outer)"])[0] for source in (old, new))
    assert re.search(rf"struct outer +\| +\+{after - before} \(only because of struct core\)",
                     codiff("old.o", "new.o"))


def test_struct_in_a_renamed_file():
    sources = "struct cache { int hits; } c;", "struct cache { int hits; long misses; } c;"
    before, after = (evaluate(source, ["sizeof(struct cache)"])[0] for source in sources)
    old = program("a", {"main.c": "int m;", "store.c": sources[0]})
    new = program("b", {"main.c": "int m;", "storage.c": sources[1]})
    assert re.search(rf"struct cache \| +\+{after - before}\n", codiff("--structs", old, new))


def test_namesakes_are_told_apart_by_unit():
    def unit(name, members):
        return f"static struct ctx {{ {members} }} state; void *{name}(void) {{ return &state; }}"

    old = program("a", {"x/u.c": unit("x", "int a;"), "y/u.c": unit("y", "int a, b;"),
                        "z.c": unit("z", "int a;")})
    new = program("b", {"renamed.c": unit("z", "int a;"), "y/u.c": unit("y", "int a;"),
                        "x/u.c": unit("x", "int a, b;")})
    items = json.loads(codiff("--json", "--variables", old, new))["items"]
    assert [(item["unit"][-5:], item["old"]["size"], item["new"]["size"]) for item in items] == [
        ("x/u.c", 4, 8), ("y/u.c", 8, 4)]


@pytest.mark.parametrize("compilers, source", [
    (("gcc", "clang"), """struct s { unsigned long a; short b; unsigned short c; long long d;
        const char n[2][3];
        const volatile int q; unsigned __int128 w; _Complex float z; int (*f)(const int);
        unsigned k:3;
        _Alignas(32) char al; enum e { N = -1 } e; } v; long f(unsigned long long x) { return x; }"""),
    (("g++", "clang++"), """template <class T, unsigned long N> struct box { T t[N]; virtual int f(long); };
        struct s { box<unsigned long, 2> a; box<const box<short, 1> *, 3> b; int &r; };
        template <class T, unsigned long N> int box<T, N>::f(long) { return 0; }
        int i; s v = { {}, {}, i }; box<short, 1> w;""")], ids=["c", "c++"])
def test_another_compiler_changes_only_code(compilers, source):
    old, new = (build(source, compiler, f"{i}.o") for i, compiler in enumerate(compilers))
    found = json.loads(codiff("--json", old, new))["items"]
    assert [item for item in found if item["status"] == "changed" and item["aspects"] != ["size"]] == []
    assert [item["name"] for item in found if item["kind"] == "struct"] == []


def test_numbered_names_change_nothing():
    source = """int __UNIQUE_ID_x%d, __initcall__kmod_m__%d_%d_start6;
                int f(void) { static int __key; { static long __key; return __key; } }"""
    assert codiff(*pair(source % (1, 2, 3), source % (123, 45, 67))) == ""
    source = """template <class F> int call(F f) { return f(); }
                int g(int a) { return call([a] { return a; }); }"""
    assert codiff(*pair(source, "\n\n  " + source, "clang++")) == ""


def test_overloads_and_namespaces():
    source = "namespace a { struct s { int x; } v; } namespace b { struct s { %s x; } *v; }" \
             "int f(int) { return 0; } int f(char) { return 0; } %s"
    found = changes(*pair(source % ("int", ""), source % ("long", "int f(long) { return 0; }"),
                          "g++"))
    assert {name: item["status"] for name, item in found.items()} == {"b::s": "changed", "f": "added"}


def test_build_directories():
    for name, member in (("a", "int"), ("b", "long")):
        program(name, {"m.c": f"struct s {{ {member} x; }}; int f(struct s *p) {{ return 1; }}"})
        Path(name, "notes.txt").write_text("not compiled")
        run("gcc", "-c", "-xc", "/dev/null", "-o", f"{name}/bare.o")
    # Only one tree keeps its object, which repeats what the library has.
    run("gcc", "-g", "-fPIC", "-c", Path("b/m.c").resolve(), "-o", "b/m.o")
    assert list(changes("a", "b")) == ["s"]
    assert "bare.o: passed over" in command("codiff", "--fail_on=abi", "a", "b", status=2).stderr
    Path("empty").mkdir()
    assert "empty: no file" in command("codiff", "a", "empty", status=1).stderr


@pytest.mark.parametrize("new, tripped", [
    ("struct s { int a; char b, c; } *v; int f(int x) { return x; }", []),
    ("struct s { int a; char b, c; int d; } *v; int f(int x) { return x; }", ["growth", "holes"]),
    ("struct s { char b, c; int a; } *v; int f(int x) { return x; }", ["holes"]),
    ("struct s { int a; char b; } *v; int f(int x) { return x * x + 3; }", ["code"])])
def test_gates(new, tripped):
    files = pair("struct s { int a; char b; } *v; int f(int x) { return x; }", new)
    assert codiff(*files) == codiff("--exit_code", *files, status=2) != ""
    for gate in ("growth", "holes", "code"):
        codiff("--exit_code", f"--fail_on={gate}", *files, status=2 * (gate in tripped))


def test_bad_input_and_usage():
    good = build("int v;")
    Path("text").write_text("no object\n" * 20)
    for files, bad in (((good, "missing.o"), "missing.o"), (("text", good), "text")):
        done = command("codiff", "--exit_code", *files, status=1)
        assert done.stdout == "" and f"codiff: {bad}: " in done.stderr
    assert json.loads(codiff("--json", good, "text", status=1))["problems"]
    for arguments in ([good], [good] * 3, ["--fail_on=bulk", good, good], ["--public_headers=x", good, good]):
        codiff(*arguments, status=64)


def test_names_stay_text():
    files = pair("struct QQQQQQ { int RRRRRR; } *v;", "struct QQQQQQ { long RRRRRR; } *v;")
    for path in map(Path, files):
        image = path.read_bytes().replace(b"QQQQQQ", b'\x1b[2J\n"')
        path.write_bytes(image.replace(b"RRRRRR", b"*/\x07\\%n"))
    assert not re.search(r'[\x1b\x07]|\n"', codiff("-V", "--fail_on=abi", *files, status=2))
    assert list(changes(*files)) == ['\x1b[2J\n"']


def test_deep_types():
    """Compilers take too long over 9,990 nested structs, so this writes the DWARF itself."""
    def chain(name, size):
        # Abbreviations: 1 a unit, 2 a base type, 3 a struct, 4 a member.
        lines = [".section .debug_abbrev",
                 ".byte 1,0x11,1,3,8,0x13,0xb,0,0, 2,0x24,0,3,8,0xb,0xb,0x3e,0xb,0,0",
                 ".byte 3,0x13,1,3,8,0xb,0xb,0,0, 4,0xd,0,3,8,0x49,0x13,0x38,0xb,0,0, 0",
                 ".section .debug_info",
                 "unit: .long end-unit-4; .short 4; .long 0; .byte 8", '.byte 1; .asciz "m.c"; .byte 12',
                 f't0: .byte 2; .asciz "{name}"; .byte {size},5']
        lines += [f't{i + 1}: .byte 3; .asciz "t{i + 1}"; .byte {size},4;'
                  f'.asciz "in"; .long t{i}-unit; .byte 0,0'
                  for i in range(9990)]
        run("as", "-o", f"{name}.o", input="\n".join([*lines, ".byte 0", "end:", ""]))
        return f"{name}.o"

    assert codiff("-V", chain("int", 4), chain("long", 8)).count("(only because of struct t1)") == 9989


def test_exponential_types():
    source = "struct top { " + "struct { " * 40 + "%s x;" + "} *a, *b;" * 40 + "} v;"
    assert list(changes(*pair(source % "int", source % "long"))) == ["top"]
    codiff("--fail_on=abi", "old.o", "new.o", status=2)


def test_btf_against_dwarf():
    source = """struct s { _Alignas(32) int a; char grid[2][3]; _Atomic int n; unsigned b:3; %s tail[]; };
                enum e { LOW = -1 }; int f(struct s *p, enum e e) { static int calls; return calls++; }"""
    old, new = pair(source % "int", source % "long", "gcc -gdwarf-4")
    shutil.copy(build(source % "int", "gcc"), "dwarf.o")
    run("/usr/bin/pahole", "--btf_encode_detached=old.btf", old)
    assert codiff("old.btf", "dwarf.o") == codiff("--fail_on=abi", "dwarf.o", "old.btf") == ""
    assert list(changes("old.btf", new)) == ["s"]


def test_json_matches_its_sample():
    files = pair("struct in { int a; }; struct out { struct in i; char c; }; void f(struct out *p) {}",
                 "struct in { int a, b; }; struct out { struct in i; char c; }; void f(struct out *p) {}")
    sample = json.loads((ROOT / "tests/samples/codiff-v1.json").read_text())
    document = json.loads(codiff("--json", "-c64", "--fail_on=abi", *files, status=2))
    assert {key: document[key] for key in sample} == sample


def test_type_units_change_nothing():
    source = """namespace n { template <class T> struct Box { typedef T type; type v; }; }
        n::Box<int>::type get(n::Box<int> *box) { n::Box<int>::type v = box->v; return v; }"""
    plain, split = (build(source, f"g++ -shared -fPIC {flag}", f"{name}.so")
                    for name, flag in (("plain", ""), ("split", "-fdebug-types-section")))
    assert codiff(plain, split) == ""
