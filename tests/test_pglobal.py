"""pglobal lists what the symbol table has, as declarations that the compiler accepts."""

import json
import random
import re
from functools import partial
from pathlib import Path

import pytest

from support import build, clang_for, command, real_input, run
from support.commands import items_of, output_of

SOURCE = """
extern int announced;
int announced = 3;
extern char table[];
char table[12] = "x";
_Thread_local long per_thread = 1, other_thread;
const struct { int x; char y; } unnamed[2] = { { 1 } };
enum { OFF, ON } mode;
int (*handler)(int, ...);
struct tail { int count; short items[]; } filled = { 3, { 1, 2, 3 } };
__attribute__((weak)) int feeble;
__attribute__((visibility("hidden"))) int hidden;
static volatile int private_one = 5;
static __thread volatile short private_thread;
extern int optind;
__attribute__((noinline)) static int helper(int n) { return n * private_one; }
int main(int argc, char **argv) {
    static volatile int kept;
    return helper(argc) + private_one++ + kept++ + private_thread++ + optind + !argv;
}"""
GLOBALS = sorted("announced table per_thread other_thread unnamed mode handler filled feeble hidden".split())
SAMPLE = Path(__file__).parent / "samples" / "pglobal-v1.json"

pglobal = partial(output_of, "pglobal")
items = partial(items_of, "pglobal")


def names(*arguments):
    return [item["name"] for item in items(*arguments)]


def symbols(path):
    """(name, value, size, class) of each defined symbol, as nm has it."""
    rows = [line.split() + ["0"] for line in run("nm", "-P", "--defined-only", path).stdout.splitlines()]
    return {(row[0], int(row[2], 16), int(row[3], 16), row[1]) for row in rows}


def place(item):
    return item["symbol"], item["offset"] if item["address"] is None else item["address"], item["size"]


def assert_places_agree(path, found):
    true = {symbol[:3] for symbol in symbols(path)}
    # nm counts a thread-local variable from the start of .tdata, whichever section has it.
    assert [item for item in found if place(item) not in true and item["section"] != ".tbss"] == []


@pytest.mark.parametrize("compiler, output", [
    ("gcc", "input.o"), ("gcc -O2 -fdata-sections", "input.o"), (clang_for("s390x-linux-gnu"), "input.o"),
    ("gcc -O2", "program"), ("gcc -gdwarf-2", "program"), ("gcc -gsplit-dwarf", "program"),
    ("gcc -gsplit-dwarf -gdwarf-4", "program"), ("gcc -O2 -flto -rdynamic -fPIC -shared", "library"),
    ("clang -O2", "program"), ("clang -gsplit-dwarf", "program")])
def test_variables_are_where_nm_says(compiler, output):
    path = build(SOURCE, compiler, output)
    expected = [name for name in GLOBALS if name in {symbol[0] for symbol in symbols(path)}]
    assert names(path) == expected and len(expected) >= len(GLOBALS) - 1
    found = items("--static", path)
    assert [item["name"] for item in found] == sorted(expected + ["main::kept", "private_one", "private_thread"])
    assert [item["name"] for item in found if item["thread_local"]] == ["other_thread", "per_thread", "private_thread"]
    assert_places_agree(path, found)


def test_declarations_compile_to_the_same_variables():
    path = build(SOURCE)
    text = pglobal("-vf", path)
    assert "int                        announced; /* 1 */\n\n" in text
    assert text.endswith("int main(int argc, char * * argv);\n\n")
    again = build("struct tail { int count; short items[]; };\n" + text, "gcc -Werror", "again.o")
    before, after = ({item["name"]: item["declaration"] for item in items(each)} for each in (path, again))
    assert before == after


def test_undefined_exported_and_weak():
    path = build(SOURCE, "gcc -shared -fPIC", "library")
    assert "extern int                        optind;" in pglobal("-u", path)
    dynamic = run("nm", "-D", "--defined-only", path).stdout.split()
    assert [item["name"] for item in items(path) if item["exported"]] == sorted(set(GLOBALS) & set(dynamic))
    assert [item["name"] for item in items(path) if item["weak"]] == ["feeble"]
    assert [item["name"] for item in items(build(SOURCE)) if not item["exported"]] == ["hidden"]


def test_what_the_linker_dropped_is_not_listed():
    build("__attribute__((weak)) char both[4]; __attribute__((weak)) int f(char c) { return c; }", output="a.o")
    build("char both[40], unused[8]; int f(long l) { return l; } int main(void) { return f(both[0]); }",
          "gcc -fdata-sections", "b.o")
    run("gcc", "-Wl,--gc-sections", "a.o", "b.o", "-o", "program")
    assert [item["declaration"] for item in items("-vf", "program")] == [
        "char both[40]", "int f(long int l)", "int main(void)"]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx_variables_appear_once(compiler):
    shared = """namespace n { struct s { static int member; static inline long shared = 1; }; }
                inline int &counter() { static int count; return count; }"""
    build(shared + "int n::s::member; int f() { return counter() + n::s::shared; }", compiler + " -std=c++17", "a.o")
    build(shared + "int main() { return counter() + n::s::shared; }", compiler + " -std=c++17", "b.o")
    run(compiler, "a.o", "b.o", "-o", "program")
    for inputs in (["program"], ["a.o", "b.o"]):
        assert names(*inputs) == ["n::s::member", "n::s::shared"]
        assert names("-s", *inputs) == ["counter::count", "n::s::member", "n::s::shared"]
    assert_places_agree("program", items("-s", "program"))


def test_sorting_and_details():
    path = build(SOURCE, output="program")
    sizes = [item["size"] for item in items("--sort=size", path)]
    assert sizes == sorted(sizes, reverse=True)
    addresses = [item["address"] for item in items("--sort=address", path) if not item["thread_local"]]
    assert addresses == sorted(addresses)
    [address] = [symbol[1] for symbol in symbols(path) if symbol[0] == "table"]
    text = pglobal("-V", path)
    assert f"table[12]; /* 1 */ /* size: 12, .data {address:#x}, {Path.cwd()}/program.c:5 */" in text
    assert re.search(r"__thread long int +per_thread;.* \.tdata\+0x0, thread-local, ", text)


@pytest.mark.parametrize("line_size", [32, 64])
def test_shared_cachelines(line_size):
    generator = random.Random(line_size)
    source = "".join(f"char v{i}[{generator.choice([1, 8, 24, 64, 100])}] = {{ {i % 2} }};" for i in range(40))
    path = build(source + "const int fixed = 1, too = 2; int main(void) {}", output="program")
    lines = {}
    for name, address, size, _ in symbols(path):
        for line in range(address // line_size, (address + size - 1) // line_size + 1):
            lines.setdefault(line * line_size, set()).update([name] if re.fullmatch(r"v\d+", name) else [])
    found = items("--shared_cachelines", "-c", str(line_size), path)
    assert [(item["address"], {each["name"] for each in item["variables"]}) for item in found] == sorted(
        (address, held) for address, held in lines.items() if len(held) > 1)
    assert pglobal("--shared_cachelines", "-c", str(line_size), path).count("cacheline at") == len(found)


def test_the_schema_keeps_what_version_1_had():
    sample = json.loads(SAMPLE.read_text())
    now = json.loads(pglobal("--json", "-vf", build("int v; int f(int n) { return n; }", output="sample.o")))
    assert (now["schema"], now["version"]) == (sample["schema"], sample["version"])
    for old, new in zip(sample["items"], now["items"], strict=True):
        assert {key: type(new[key]) for key in old} == {key: type(value) for key, value in old.items()}


def test_a_bad_file_does_not_hide_the_others():
    result = command("pglobal", "missing.o", build("int v;"), status=1)
    assert "missing.o" in result.stderr and " v;" in result.stdout


@pytest.mark.heavy
@pytest.mark.parametrize("name, least", [("vmlinux", 3000), ("python", 300)])
def test_real_programs_agree_with_nm(name, least):
    path = real_input(name)
    found = items("--static", path)
    assert_places_agree(path, [item for item in found if item["symbol"] and item["size"]])
    external = [item["symbol"] for item in found if item["external"]]
    assert len(external) == len(set(external)) >= least
    # The rest come from assembly and from the linker.
    true = {symbol[0] for symbol in symbols(path) if symbol[3] in "BDRV" and symbol[2]}
    assert len(true - set(external)) < len(true) / 20
    assert sum(not item["symbol"] for item in found) < len(found) / 100
    assert any(item["per_cpu"] for item in found) == (name == "vmlinux")
