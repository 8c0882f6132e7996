"""--patch: the diff applies, loses nothing, and compiles to the layout that was promised."""

import re
from pathlib import Path

import pytest

from support import build, command, layout, layouts, pahole, run
from support.random_c import PREAMBLE, Maker
from support.seeds import each_seed, generator

APPLIERS = {"patch": ["patch", "-p1", "--binary", "--fuzz=0"], "git": ["git", "apply", "--whitespace=nowarn"]}
PROMISE = re.compile(r": (\S+): \d+ -> (\d+) bytes")


def text_of(path):
    return Path(path).read_bytes().decode()


def patch(source, *options, compiler="gcc", applier="patch"):
    """Patch a program and rebuild it. Returns the new source, and what pahole said."""
    suffix = ".cc" if "++" in compiler else ".c"
    before = source + "\n"
    done = command("pahole", "-k", "--patch", build(source, compiler), *options, encoding=None, errors=None)
    assert text_of("input" + suffix) == before
    if done.stdout:
        run(*APPLIERS[applier], input=done.stdout, encoding=None, errors=None)
    after, said = text_of("input" + suffix), done.stderr.decode()
    sizes = dict(line.split("\t")[:2] for line in pahole("-s", build(after[:-1], compiler)).splitlines())
    assert all(sizes[name] == size for name, size in PROMISE.findall(said)), f"{said}\n{after}"
    return after[:-1], said


def dress(rng, each, is_tidy):
    """A declaration as a person might write it. Its comments have its name in them."""
    text, name = each.source(), each.name
    text = rng.choice(["", "", f"/* {name} above */\n\t", f"// {name} one\n\t// {name} two\n\t",
                       f"/*\n\t * {name}: it's {{ tall;\n\t */\n\t"]) + text
    text += rng.choice(["", "", f" /* {name} beside */", f"\t// {name} beside",
                        f" /* {name} first */\n\t\t\t/* {name} second */", f"\n\t/**< {name} back */"])
    if not is_tidy and rng.random() < 0.2:
        text = rng.choice(["#ifndef OFF\n\t{}\n#endif", "#if 0\n\tlong gone;\n#else\n\t{}\n#endif /* 0 */",
                           "{}\n#define FLAG_" + name + " 1"] + ["DECLARE({}\n\t)"] * ("//" not in text)).format(text)
    return "\t" + text + rng.choice(["\n", "\n", "\n", "\n\n"])


@each_seed
@pytest.mark.parametrize("compiler, line_end, applier", [("gcc", "\n", "git"), ("clang", "\r\n", "patch")])
@pytest.mark.parametrize("is_tidy", [True, False], ids=["tidy", "untidy"])
def test_random_structs(compiler, line_end, applier, is_tidy, seed):
    rng = generator(seed, compiler, is_tidy)
    maker = Maker(rng, compiler, unrecorded=False)
    records = [maker.record(3, 16) for _ in range(80)]
    source, pieces = PREAMBLE + "#define DECLARE(...) __VA_ARGS__\n", []
    for record in records:
        is_one_line = rng.random() < 0.2
        dressed = [f" {each.source()} /* {each.name} */" if is_one_line else dress(rng, each, is_tidy)
                   for each in record.fields]
        pieces += dressed
        source += "".join(helper.source() for helper in record.helpers)
        source += f"struct {record.attributes}{record.tag} {{{'' if is_one_line else chr(10)}{''.join(dressed)}}} "
        source += f"{record.tag}_object;\n"
    source = source.replace("\n", line_end)
    advice = {each.name: each for each in layouts(pahole("-k", "-ytop", build(source, compiler)))}

    after, said = patch(source, "-ytop", compiler=compiler, applier=applier)
    assert all(piece.strip().replace("\n", line_end) in after for piece in pieces)
    assert sorted(after.split()) == sorted(source.split())
    assert after.count("\n") == after.count(line_end) and not re.search(r"[ \t]\r?\n|(\r?\n){3}", after)
    assert len(PROMISE.findall(said)) > 25 and "changed since" not in said
    for now in layouts(pahole("input.o")) if is_tidy else []:
        if now.name in advice and "Demoting" not in advice[now.name].text:
            assert now.size == advice[now.name].size


def test_the_example():
    after, said = patch("struct cheese {\n\tchar name[52];\n\tchar a;\n\tint b;\n\t/* age */\n\tchar  c; // years\n"
                        "\tint d;\n\n\tshort e;\n} cheese;")
    assert after == ("struct cheese {\n\tchar name[52];\n\tchar a;\n\t/* age */\n\tchar  c; // years\n\tshort e;\n"
                     "\tint b;\n\tint d;\n} cheese;")
    assert "positional initializers" in said


@pytest.mark.parametrize("fixed", [
    "char x, y;", "#ifdef __GNUC__\nchar x;\n#endif", "MEMBER(x);", "WHOLE\nchar y;",
    "enum { N = 8 } x;\nlong table[N];", "char x;\n#define X_FLAG 1",
    "struct inner { char i; } x;\nstruct inner y;"])
def test_what_is_not_plain_stays(fixed):
    after, said = patch("#define MEMBER(n) char n\n#define WHOLE char x;\n"
                        f"struct s {{\nchar a;\nlong b;\n{fixed}\nlong c;\nchar d;\nlong e;\nchar f;\n}} s;", "s")
    assert PROMISE.search(said)
    assert [line for line in after.split("\n") if line in fixed.split("\n")] == fixed.split("\n")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_member_keeps_its_access(compiler):
    after, _ = patch("""namespace n {
class s final {
public:
  s() : a{1}, b(2) { if (a) { b++; } }
  virtual ~s() {}
  bool a;
  long b = 3 < 4;
  struct s *self(int c) const { return 0; }
private:
  using wide = long;
  wide d;
  bool e{true}; ///< why
protected:
  long f;
  short g;
} v;
}""", compiler=compiler)
    run(compiler, "-fsyntax-only", "-w", "-xc++", "-", input=after.replace("final", "") + """
template <class T> auto has_e(T *t) -> decltype(t->e, char()); long has_e(...);
template <class T> auto has_b(T *t) -> decltype(t->b, char()); long has_b(...);
static_assert(sizeof(has_e(&n::v)) > 1 && sizeof(has_b(&n::v)) == 1);
struct heir : n::s { int use() { return f + g; } };""")
    assert layout(pahole("input.o", "s")).size == 40 and "bool e{true}; ///< why" in after


@pytest.mark.parametrize("member", ["struct alias link;", "struct alias alias;", "const struct alias pair[2];"])
def test_a_macro_may_rename_a_struct(member):
    Path("head.h").write_text("struct head { void *next; };\n#define alias head /* as rcu_head is */\n")
    after, said = patch(f'#include "head.h"\nstruct s {{\n\tchar a;\n\t{member}\n\tchar c;\n}} s;')
    assert len(PROMISE.findall(said)) == 1 and member in after


def refusal(*arguments):
    done = command("pahole", "--patch", *arguments, status=1)
    assert done.stdout == ""
    return done.stderr


SOURCE = "typedef int id;\nstruct s {\n\tchar a;\n\tlong b[2];\n\tid c;\n\tshort p, q;\n\tlong d;\n\tint e:3;\n} s;"


@pytest.mark.parametrize("old, new", [
    ("typedef", "\ntypedef"), ("char a", "char z"), ("char a;", "char a; int z;"), ("char a;", ""), ("char a", "int a"),
    ("char a", "char *a"), ("char a", "char a[2]"), ("b[2]", "b[3]"), ("b[2]", "b"), ("id c", "long c"), ("e:3", "e:4"),
    ("e:3", "e"), ("p, q", "p, q, r"), ("p, q", "p"), ("long d;\n\tint e:3", "int e:3;\n\tlong d"), ("} s;", ""),
    ("char a", "char (*a)(void)"), ("char a;", "char a; union { int n; };")])
@pytest.mark.parametrize("options", [[], ["--libclang=none"]], ids=["libclang", "scan"])
def test_source_that_has_changed_is_declined(old, new, options):
    build(SOURCE)
    Path("input.c").write_text(SOURCE.replace(old, new))
    assert "changed since the build" in refusal("input.o", "s", *options)


@pytest.mark.parametrize("source, compiler, reason", [
    ("struct s { char a; int :3; long b; char c; } s;", "gcc", "unnamed bit-field"),
    ("struct s { char a; long b; char c;\n#pragma GCC diagnostic push\n} s;", "gcc", "directive"),
    ("struct s { char a; long b; char c __attribute__((packed)); } s;", "gcc", "packing"),
    ("#define S struct s { char a; long b; char c; }\nS s;", "gcc", "macro"),
    ("struct s { char a, *b, c; } s;", "gcc", "lists"),
    ("struct s { char a; long b; char c; }; struct { struct s s; int z; } __attribute__((packed)) typedef w; w v;",
     "gcc", "part of the packed w"),
    ("#include <compare>\nstruct s { char a; long b; char c; auto operator<=>(const s &) const = default; } v;",
     "g++ -std=c++20", "operator<=>"),
    ("template <class T> struct s { char a; T b; char c; }; s<long> v;", "g++", "template")])
def test_reasons_for_no_patch(source, compiler, reason):
    assert reason in refusal(build(source, compiler), "s")


@pytest.mark.parametrize("tail", [
    "char c; s(long n) : a(1), b(n), c(b + 1) {}", "char c; s(long n) : a{1}, b{n}, c{char(this->b + 1)} {}",
    "char c; s(long n) : b(n), c(next()) {} char next() { return b + 1; }",
    "char next() { return b + 1; } char c = next(); s(long n) : b(n) {}"])
def test_members_are_built_before_they_are_read(tail):
    source = f"struct s {{ char a; long b; {tail} long d; char e; }};\nint main() {{ return s(41).c; }}"
    after, said = patch(source, compiler="g++")
    assert PROMISE.findall(said) and after.index("long b") < after.index("char c")
    run("g++", "input.cc", "-o", "program")
    run("./program", status=42)


def test_a_struct_that_is_no_longer_first_is_named():
    source = "struct head { int kind; }; struct s { struct head head; long p; _Alignas(16) char v; } s;"
    after, said = patch(source)
    assert after.index("head head") > after.index("char v") and "'head' is no longer first" in said


def test_nested_structs_take_one_round():
    """`late` can only shrink once `odd` has, and `inner` is defined in a member that moves."""
    source = ("struct in { char a; int b; char c; };\nstruct out { char a; struct in b[2]; char c; } v;\n"
              "struct odd { char a; short b; char c; };\nstruct late { struct odd o; long p; int i; } w;\n"
              "struct text { char a; struct inner { char x; long y; char z; } in; char c; } t;")
    after, said = patch(source)
    assert dict(PROMISE.findall(said)) == {"in": "8", "out": "20", "odd": "4", "late": "16", "inner": "16",
                                           "text": "24"}
    assert patch(after)[0] == after


def test_constraints_apply():
    after, _ = patch("struct s { char a; long b; char c; long d; char e; } s;", "--pin=a,b,c")
    assert after == "struct s { char a; long b; char c; char e; long d; } s;"


def test_a_tree_that_has_moved():
    Path("old tree/include dir").mkdir(parents=True)
    Path("old tree/build").mkdir()
    Path("old tree/include dir/s.h").write_text("typedef struct { char a; long b; char c; } s;")
    Path("old tree/main.c").write_text('#include "include dir/s.h"\ns v;\n')
    run("gcc", "-g", "-c", "../main.c", cwd="old tree/build")
    Path("old tree").rename("new")
    assert "--source_dir" in refusal("new/build/main.o", "s")
    diff = command("pahole", "--patch", "--source_dir=new", "new/build/main.o").stdout
    for applier in APPLIERS.values():
        run(*applier, "--check" if "git" in applier else "--dry-run", input=diff, cwd="new")
    assert "--- a/include dir/s.h" in diff
