"""pahole --check and --write_budget."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from support import BUILD, ROOT, build, command, evaluate, measure, pahole, run
from support.tracing import SANITIZER_FLAGS

SAMPLE = ROOT / "tests/samples/layout-v1.budget"
KEPT = """\
struct ring { int lock, head; _Alignas(64) int tail; } ring;
struct range { unsigned start, length; };
struct ioctl_read { int fd; unsigned urgent:1, spare:31; struct range range; } request;
struct ioctl_legacy { char a; int b; } legacy;"""
BROKEN = """\
struct ring { int lock; _Alignas(64) int head; long tail; char more[200]; } ring;
struct range { char start; long length; };
struct ioctl_read { int fd; unsigned spare:31, urgent:1; struct range range; } request;
struct debug_trace { char a; long b; int c:3; int d:30; long e; char f; } trace;"""


def budget(text):
    Path("b").write_text("dwarves-budget 1\n" + text + "\n")
    return "b"


def violations(text, *arguments):
    done = command("pahole", "--json", "--check", budget(text), *arguments, status=None)
    items = json.loads(done.stdout)["items"]
    assert (done.returncode, done.stderr) == (2 if items else 0, "")
    return items


def test_the_sample_passes_a_build_that_keeps_to_it():
    assert pahole("--check", SAMPLE, build(KEPT)) == "2 types checked, 0 violations\n"
    assert pahole("-q", "--check", SAMPLE, "input.o") == ""


def test_every_kind_of_limit_breaks_with_both_places():
    Path("b").write_text(SAMPLE.read_text())
    *lines, total = command("pahole", "--check", "b", build(BROKEN), status=2).stdout.splitlines()
    size, read_size, length = evaluate(BROKEN, ["sizeof(struct ring)", "sizeof(struct ioctl_read)",
                                                "__builtin_offsetof(struct ioctl_read, range.length)"])
    urgent, _ = measure(BROKEN, "struct ioctl_read", "urgent:").places["urgent"]
    assert lines[0::2] == [f"input.c:{line}: error: {text}" for line, text in [
        (1, f"'ring' has size {size}, over the limit of 192"),
        (1, f"'ring' has cachelines {size // 64}, over the limit of 3"),
        (1, "'ring' has holes 2, over the limit of 1"),
        (1, "'ring' has 'lock' in cacheline 0 and 'head' in cacheline 1, which must lie in one"),
        (1, "'ring' has 'head' in cacheline 1 and 'tail' in cacheline 1, which must not share one"),
        (3, "'ioctl_read' has implicit padding: 7 bytes at offset 9, before 'range.length'"),
        (3, f"'ioctl_read' has size {read_size}, not 16"),
        (3, f"'ioctl_read' has 'range.length' at offset {length}, not 12"),
        (3, f"'ioctl_read' has 'urgent' at bit_offset {urgent}, not 32"),
        (4, "'debug_trace' has hole_bytes 7, over the limit of 4"),
        (4, "'debug_trace' has bit_holes 2, over the limit of 0"),
        (4, "'debug_trace' has padding 7, over the limit of 4")]]
    for note in lines[1::2]:
        line, text = re.fullmatch(r"b:(\d+): note: the budget says: (.*)", note).groups()
        assert SAMPLE.read_text().splitlines()[int(line) - 1].strip() == text
    assert total == "3 types checked, 12 violations"


@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r").encode("utf-16"),
    lambda text: text.replace(" ", " \t ").replace("\n", " \n  ").rstrip().encode(),
    lambda text: re.sub(r" ?(<=|==|,) ", r"\1", text).replace("\t", "").encode(),
])
def test_a_budget_reads_the_same_however_it_was_saved(save):
    Path("b").write_text(SAMPLE.read_text())
    plain = command("pahole", "--json", "--check", "b", build(BROKEN), status=2).stdout
    Path("b").write_bytes(save(SAMPLE.read_text()))
    assert command("pahole", "--json", "--check", "b", "input.o", status=2).stdout == plain


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_keeps_every_character(encoding):
    name = "\u00e9\u4e16\U0001d49c"
    text = f"\ufeffdwarves-budget 1\ntype {name}\nsize <= 1".encode(encoding)
    Path("b").write_bytes(text)
    assert f"no type matches '{name}'" in command("pahole", "--check", "b", build(KEPT), status=2).stdout
    for cut in text[:-1], text[:-len("\nsize <= 1") * 2 - 2]:
        Path("b").write_bytes(cut)
        assert "b: cannot be read as UTF-16" in command("pahole", "--check", "b", "input.o", status=1).stderr


def test_every_mistake_is_reported_with_its_line_and_nothing_is_checked():
    wrong = ["size 64", "size < 64", "size <= 1,024", "size <= -1", "size <= 4k", "size <=", "sise <= 4",
             "size <= 99999999999999999999", "offset == 4", "offset a b == 4", "same_cacheline a",
             "no_padding please", "cacheline_size 64", "except", "optional yes", "type", "type file://b"]
    text = "\n".join(["holes <= 1", "cacheline_size 0", "type lonely", "type ring", "size <= 1", *wrong])
    done = command("pahole", "--check", budget(text), build(KEPT), status=1)
    lines = [int(re.match(r"pahole: b:(\d+): ", line)[1]) for line in done.stderr.splitlines()]
    assert (lines, done.stdout) == ([2, 3, 4, *range(7, 7 + len(wrong))], "")
    for text, cause in [("", "1: the budget names no type"), ("\ntype ring\n", "2: not a budget"),
                        ("dwarves-budget 2\n", "1: this release reads budgets of version 1, not 2")]:
        Path("b").write_text(text)
        assert f"b:{cause}" in command("pahole", "--check", "b", "input.o", status=1).stderr


def test_what_matches_nothing_is_never_passed_over():
    build(KEPT + "struct hidden *hidden;")
    text = "type ring, rnig, net_*, hidden\nsize <= 999\ntype range\nexcept r*\nholes <= 0"
    assert [(v["budget_line"], v["message"]) for v in violations(text, "input.o")] == [
        (2, "no type matches 'rnig'; did you mean 'ring'?"), (2, "no type matches 'net_*'"),
        (2, "no type matches 'hidden': it is only declared, so add a file that defines it"),
        (4, "every type that matches 'range' is excepted")]
    assert pahole("--check", "b", "--skip_missing", "input.o").count(": warning: ") == 4
    text = "type ioctl_read\noffset range.end == 0\nsame_cacheline fd, df\noffset urgent == 4"
    assert [v["message"] for v in violations(text, "input.o")] == [
        "'ioctl_read' has no member 'range.end'", "'ioctl_read' has no member 'df'",
        "'ioctl_read' has 'urgent' as a bit-field, at bit 32: use bit_offset"]


def test_unreadable_input_is_no_verdict():
    budget("type ring\nsize <= 1")
    assert "error: 'ring'" in command("pahole", "--check", "b", build(KEPT), "gone.o", status=1).stdout
    for arguments in (["--check", "b", "not_built"], ["--sarif"], ["--check=b", "--sarif", "--json"],
                      ["--write_budget", "--json"], ["--check=b", "--check=b"]):
        assert command("pahole", *arguments, "input.o", status=64).stdout == ""


@pytest.mark.parametrize("compiler", ["g++", "clang++ -fstandalone-debug", "g++ -m32"])
def test_no_padding_agrees_with_the_compiler(compiler):
    bodies = ["{ int a; char b[4]; }", "{ char a; int b; }", "{ int a; char b; }", "{ int a; t1 b[2][2]; }",
              "{ t0 a[3]; }", "{ int a:3, b:29; }", "{ int a:3, b:28; }", "{ int a; long long b; }",
              "{ char a; int b; } __attribute__((packed))", "{ union { int a; unsigned b; }; }",
              "{ union { char a[5]; int b; }; }", "{ struct { t2 a; } b; }", ": empty { int a; }",
              "{ empty e; char c; }", ": open { char d[3]; }", ": open { char d[2]; }",
              ": t2 { char d[4]; }"]
    source = "struct empty {}; struct open { open() {} int a; char c; };\n" + "\n".join(
        f"struct t{i} {body} v{i};" for i, body in enumerate(bodies))
    names = [f"t{i}" for i in range(len(bodies))]
    dense = evaluate(source, [f"__has_unique_object_representations({name})" for name in names], compiler)
    found = violations("type t*\nno_padding", build(source, compiler))
    assert {v["name"] for v in found} == {name for name, is_dense in zip(names, dense) if not is_dense}


def test_an_unnamed_bit_field_is_padding():
    [found] = violations("type s\nno_padding", build("struct s { int a; int :32; } s;"))
    assert found["message"] == "'s' has implicit padding: 4 bytes at offset 4, at its end"


def test_members_are_found_as_the_language_finds_them():
    source = """struct A { long x, twice; }; struct B { int y, twice; };
        struct C : A, B { char x; union { int u; struct { short p, q; } s; }; } c;"""
    paths = ["x", "y", "u", "s.q", "A::x", "B::twice"]
    offsets = evaluate(source + "static C *const z = 0;",
                       [f"(unsigned long)&((C *)0)->{path}" for path in paths], "g++ -fpermissive")
    text = "".join(f"offset {path.replace('::', '.')} == {at}\n" for path, at in zip(paths, offsets))
    [wrong] = violations(f"type C\n{text}offset twice == 8", build(source, "g++"))
    assert "several bases" in wrong["message"]


def test_the_cacheline_size_is_the_budgets_and_members_count_whole():
    build("struct s { char a[30]; char b[4]; char c; } s;")
    text = "type s\nsame_cacheline a b\ndifferent_cachelines a c\ndifferent_cachelines b c"
    assert [v["budget_line"] for v in violations(text, "-c64", "input.o")] == [4, 5]
    assert [v["budget_line"] for v in violations("cacheline_size 32\n" + text, "input.o")] == [4, 6]


CXX = """namespace n { struct s { char a; long b; } s; struct only { int i; } only; }
struct s { int a; } s; union un { int i; } un; typedef struct { int a:3; union { int b; }; } td; td t;
template <class T, int N> struct box { T t[N]; }; box<char *, 2> b1; box<char16_t, 2> b2;"""


def test_names_and_globs():
    build(CXX, "g++")
    for pattern, names in [("s", {"s", "n::s"}), ("::s", {"s"}), ("n::*", {"n::s", "n::only"}),
                           ("on?y, only", {"n::only"}), ("union *", {"un"}), ("t?", {"td"}),
                           ("box<char *, 2>", {"box<char*, 2>"}),
                           ("box", {"box<char*, 2>", "box<char16_t, 2>"})]:
        assert sorted(v["name"] for v in violations(f"type {pattern}\nsize <= 0", "input.o")) == sorted(names)


def test_a_written_budget_holds_its_build_and_catches_the_next():
    files = build(CXX, "g++"), build("struct un2 { char c; } a; struct s { char c[3]; } b;", output="c.o")
    Path("b").write_text(pahole("--write_budget", "-V", *files))
    assert "type ::s\n\tsize <= 4\n\tholes <= 0\n\tno_padding\n\n" in Path("b").read_text()
    assert pahole("--check", "b", *files) == "9 types checked, 0 violations\n"
    build(CXX.replace("char a; long b;", "long b; char a;").replace("int i; } only", "long i; } only"), "g++")
    found = json.loads(command("pahole", "--check", "b", "--json", *files, status=2).stdout)["items"]
    assert [(v["name"], v["limit"], v["actual"], v["allowed"]) for v in found] == [
        ("n::only", "size", 8, 4), ("n::s", "offset", 8, 0), ("n::s", "offset", 0, 8)]
    assert re.findall("type (.*)", pahole("--write_budget", "-C", "td,only", *files)) == ["n::only", "td"]


def test_members_of_a_wide_class_are_found_like_any_others():
    body = "".join(f"char m{i}; union {{ short u{i}; struct {{ char a{i}; int rows{i}[3]; }}; }};" for i in range(40))
    source = f"struct B {{ long hidden, inherited; }}; struct W : B {{ {body} int hidden; }} w;"
    paths = ["m0", "u7", "a39", "rows20[2]", "hidden", "inherited", "B::hidden"]
    offsets = evaluate(source, [f"(unsigned long)&((W *)0)->{path}" for path in paths], "g++ -fpermissive")
    text = "".join(f"offset {path.replace('::', '.')} == {at}\n" for path, at in zip(paths, offsets))
    [wrong] = violations(f"type W\n{text}offset m40 == 0", build(source, "g++"))
    assert wrong["message"] == "'W' has no member 'm40'"


@pytest.mark.heavy
@pytest.mark.parametrize("whole, item, rule", [
    ("struct s {{ {} }} v;", "int m@; union { char u@; };", None),
    ("{}", "struct s@_t { int a; } v@;", "type s@_*\nsize <= 4\n"),
], ids=["members", "globs"])
def test_work_grows_with_the_size_of_a_budget_and_not_its_square(whole, item, rule):
    run("gcc", "-shared", "-fPIC", "-fno-builtin", ROOT / "tests/support/comparison_counter.c", "-o", "counter.so")

    def comparisons(count):
        def repeat(text):
            return "".join(text.replace("@", str(i)) for i in range(count))

        path = build(whole.format(repeat(item)), "g++")
        writing = command("pahole", "-j1", "--write_budget", "-V", path, env={"LD_PRELOAD": "./counter.so"})
        budget(repeat(rule) if rule else writing.stdout.partition("\n")[2])
        checking = command("pahole", "-j1", "--check", "b", path, env={"LD_PRELOAD": "./counter.so"})
        return int(writing.stderr) + int(checking.stderr)

    assert comparisons(1200) < 7 * comparisons(300)


def test_the_library_does_the_same_for_another_program():
    run("gcc", "-g", "-Wall", "-Wextra", "-Werror", *SANITIZER_FLAGS, f"-I{ROOT}", f"-I{ROOT}/include",
        ROOT / "tests/api/budget_client.c", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ldwarves", "-lcmocka")
    assert "PASSED" in run("./a.out").stderr


def test_sarif_points_into_the_checkout():
    Path("src é").mkdir()
    Path("out").mkdir()
    Path("src é/a#.c").write_text(KEPT)
    run("gcc", "-g", "-c", "../src é/a#.c", "-o", "a.o", cwd="out")
    budget("type range\nsize <= 4\ntype gone\nsize <= 4")
    log = json.loads(command("pahole", "--check", "b", "--sarif", "out/a.o", status=2).stdout)
    [one] = log["runs"]
    assert log["version"] == "2.1.0" and one["invocations"][0]["executionSuccessful"]

    def places(result):
        found = [at["physicalLocation"] for at in result["locations"] + result.get("relatedLocations", [])]
        assert all(re.fullmatch(r"[\w/.%]+", at["artifactLocation"]["uri"], re.ASCII) for at in found)
        return [(unquote(at["artifactLocation"]["uri"]), at["region"]["startLine"]) for at in found]

    assert [(r["ruleId"], r["level"], places(r)) for r in one["results"]] == [
        ("size", "error", [("src é/a#.c", 2), ("b", 3)]), ("unmatched", "error", [("b", 4)])]
    assert {"size", "unmatched"} < {rule["id"] for rule in one["tool"]["driver"]["rules"]}
    assert "sarif" in log["$schema"]
    for rule in one["tool"]["driver"]["rules"]:
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    [failed] = json.loads(command("pahole", "--check", "b", "--sarif", "gone.o", status=1).stdout)["runs"]
    assert not failed["invocations"][0]["executionSuccessful"] and not failed["results"]
