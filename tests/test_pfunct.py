"""pfunct agrees with the source, with nm and with gdb."""

import json
import random
import re
from functools import partial
from pathlib import Path

import pytest

from support import BUILD, build, clang_for, command, real_input, run
from support.commands import items_of, output_of

SOURCE = """
struct sock { int state; long bytes; };
typedef struct sock sock_t, *sock_ref;
typedef struct { int counter; } atomic_t;
typedef struct { int counter; } lookalike_t;
struct pair { long a, b; };
struct big { long a[5]; };
volatile long sink;
__attribute__((noinline)) void use(void *p) { sink += (long)p; }
__attribute__((noinline, cold)) void rare(long n) { sink = n; }
static inline int square(int x) { int y = x * x; sink = y; return y; }
__attribute__((noinline)) static int cloned(const struct sock *sk, int unused, int n) { return sk->state + n; }
__attribute__((noinline)) int area(const sock_t *sk, int k, double scale) {
    static int calls;
    char buffer[24];
    int total = square(k), seven = 7;
    use(buffer);
    if (sink > 3) { rare(k); rare(total); rare(sk->bytes); goto out; }
    for (int i = 0; i < k; i++) { long step = sink; use(&calls); total += step * seven; }
out:
    return total + cloned(sk, 1, k) + scale;
}
__attribute__((noinline)) long many(struct pair p, struct big big, float f, long c, long d, long e, sock_ref g, long h){
    use(&big);
    return p.a + p.b + f + c + d + e + g->bytes + h;
}
void twice(struct sock *a, struct sock *const b) {}
void indirect(struct sock **list, struct sock whole) {}
void bump(volatile atomic_t *a, ...) {}
void other(lookalike_t *a) {}
int main(int argc, char **argv) { return area((void *)argv, argc, 1); }"""
BUILDS = ["gcc -O2", "gcc -O2 -gdwarf-2", "gcc -O2 -gdwarf-4", "gcc -O2 -gdwarf64", "gcc -O2 -gsplit-dwarf",
          "gcc -O2 -gsplit-dwarf -gdwarf-4", "gcc -O2 -flto -fPIC -shared", "clang -O2",
          "clang -O2 -gdwarf-4", "clang -O2 -ffunction-sections -gsplit-dwarf"]
SAMPLE = Path(__file__).parent / "samples" / "pfunct-v1.json"

pfunct = partial(output_of, "pfunct")
items = partial(items_of, "pfunct")


def code_symbols(path):
    rows = [line.split() for line in run("nm", "-P", "--defined-only", path).stdout.splitlines()]
    return {(row[0], int(row[2], 16), int(row[3], 16)) for row in rows if len(row) == 4 and row[1] in "tTW"}


def copies(path):
    return {(copy["name"], copy["offset"] if copy["address"] is None else copy["address"], copy["size"])
            for function in items(path) for copy in function["copies"]}


def assert_copies_agree(path):
    assert copies(path) == {symbol for symbol in code_symbols(path) if symbol[0] != "_start"}


@pytest.mark.parametrize("compiler", BUILDS)
def test_copies_agree_with_nm(compiler):
    path = build(SOURCE, compiler, "program")
    assert_copies_agree(path)
    assert sorted(pfunct("-A", "--class", "sock", path).split()) == ["area", "cloned", "many", "twice"]
    assert pfunct(path, "area") == "int area(const sock_t  * sk, int k, double scale);\n"


@pytest.mark.parametrize("compiler", ["gcc -O2", "gcc -O2 -ffunction-sections", clang_for("powerpc-linux-gnu")])
def test_objects_have_offsets(compiler):
    assert_copies_agree(build(SOURCE, compiler))


@pytest.mark.parametrize("compiler, tool", [
    ("gcc -O2 -gsplit-dwarf -gdwarf-4", "dwp -e program"), ("gcc -O2", "dwz -m shared program twin"),
    ("clang -O2 -gsplit-dwarf", "llvm-dwp -e program -o program.dwp")])
def test_packing_the_debug_info_changes_nothing(compiler, tool):
    first = build("struct sock; static inline int square(int x) { return x * x; }"
                  "int first(struct sock *sk, int n) { return square(n); }", compiler, "first.o")
    run(compiler.split()[0], first, build(SOURCE, compiler), "-o", "program")
    Path("twin").write_bytes(Path("program").read_bytes())
    before = [pfunct(flag, "program") for flag in ("--locations", "-i", "-t")]
    run(*tool.split())
    for path in Path().glob("*.dwo"):
        path.unlink()
    after = [pfunct(flag, "program") for flag in ("--locations", "-i", "-t")]
    assert [sorted(text.splitlines()) for text in after] == [sorted(text.splitlines()) for text in before]


def words_of(location):
    """What gdb says of such a location, as a pattern."""
    register = location.get("register")
    return {
        "register": rf"a variable in \${register}\b|DW_OP_breg\d+ 0 \[\${register}\]\s+\d+: DW_OP_stack_value",
        "memory": rf"offset {location.get('offset')} (from base reg \${register}|with)"
                  rf"|frame base reg \${register} offset 0\+{location.get('offset')}\b"
                  rf"|DW_OP_breg\d+ {location.get('offset')} \[\${register}\]",
        "stack": rf"DW_OP_fbreg {location.get('offset')}\b",
        "address": rf"static storage at address {location.get('address') or 0:#x}\b",
        "constant": rf"(constant (with value )?|DW_OP_lit|DW_OP_const\w+ ){location.get('value')}\b|DW_OP_addr",
        "entry_value": rf"entry_value\s+\d+: DW_OP_\w*reg.* \[\${register}\]\s+\d+: DW_OP_stack_value",
        "computed": "complex DWARF expression",
        "pieces": "piece",
        "optimized_out": "optimized out",
    }[location["kind"]]


def scope_at(text, address):
    """What gdb's `info scope` says of each variable at an address."""
    found = {}
    for name, words in re.findall(r"(?ms)^Symbol (\w+) is (.*?)(?=^Symbol |\Z)", text):
        ranges = re.findall(r"(?s)Range (0x\w+)-(0x\w+): (.*?)(?=Range 0x|\Z)", words)
        held = [said for start, end, said in ranges if int(start, 16) <= address < int(end, 16)]
        if "a label" not in words and "a function" not in words:
            found[name] = (held + ["optimized out"])[0] if ranges else words
    return found


@pytest.mark.parametrize("compiler", ["gcc -O2", "gcc -O2 -gdwarf-4", "clang -O2", "gcc -O0"])
def test_locations_agree_with_gdb(compiler):
    path = build(SOURCE, compiler, "program")
    listing = run("objdump", "-d", "--no-show-raw-insn", path).stdout
    code = [int(address, 16) for address in re.findall(r"(?m)^ +(\w+):", listing)]
    spans = [(start, start + size) for name, start, size in code_symbols(path) if re.match("area|many", name)]
    inner = [address for address in code if any(start < address < end for start, end in spans)]
    addresses = random.Random(1).sample(inner, 25)
    questions = [word for address in addresses for word in ("-ex", f"info scope *{address:#x}")]
    answers = run("gdb", "-nx", "-batch", *questions, path).stdout.split("Scope for ")[1:]
    kinds = set()
    for address, answer in zip(addresses, answers, strict=True):
        [item] = items("--locations", "--addr", hex(address), path)
        ours = {}
        for local in item["locals"]:
            # gdb shows the innermost function alone.
            ours = {} if local["kind"] == "inlined_call" else ours | {local["name"]: local["location"]}
        true = scope_at(answer, address)
        assert ours.keys() <= true.keys() and all("optimized out" in true[name] for name in true.keys() - ours.keys())
        for name, location in ours.items():
            assert re.search(words_of(location), true[name]), (hex(address), name, location)
            kinds.add(location["kind"])
    assert len(kinds) >= (2 if "-O0" in compiler else 5)


@pytest.mark.parametrize("compiler, registers", [
    ("gcc", "rdi rsi xmm0"), ("clang", "rdi rsi xmm0"), (clang_for("aarch64-linux-gnu"), "x0 x1 v0"),
    (clang_for("s390x-linux-gnu"), "r2 r3 f0")])
def test_parameters_arrive_as_the_abi_says(compiler, registers):
    path = build(SOURCE, compiler + " -O2")
    [area] = items("--locations", "-f", "area", path)
    assert [local["location"]["register"] for local in area["locals"][:3]] == registers.split()
    assert "not the ABI's" not in pfunct("--locations", path)


def test_another_convention_is_pointed_out():
    path = build("__attribute__((regcall)) long f(long a) { return a + 1; }", "clang -O2")
    assert re.search(r"not the ABI's.*\n\tlong( int)? a +register rax\n", pfunct("--locations", path))


def test_clones_and_fragments():
    path = build(SOURCE, "gcc -O2", "program")
    found = {copy["name"]: copy for function in items(path) for copy in function["copies"]}
    assert [name for name, copy in found.items() if copy["cold"]] == ["area.cold"]
    [clone] = [name for name, copy in found.items() if copy["clone"]]
    assert pfunct("-f", clone, path) == "int cloned(const struct sock  * sk, int unused, int n);\n"
    size = sum(size for name, _, size in code_symbols(path) if name.startswith("area"))
    assert pfunct("-s", "-f", "area", path) == f"area: {size}\n"
    for address in (hex(found["area.cold"]["address"] + 1), "%016x" % found["area"]["address"], "area+0x4/0x99"):
        assert pfunct("--no_parm_names", "-a", address, path) == "int area(const sock_t  *, int, double);\n"
    assert command("pfunct", "-a", "0x5", path, status=1).stderr == "pfunct: No function found at 0x5!\n"


def test_classes():
    path = build(SOURCE)
    for name in ("struct sock", "sock_t"):
        assert sorted(pfunct("-c", name, path).split()) == ["area", "cloned", "many", "twice"]
    assert sorted(pfunct("-Ec", "sock", path).split()) == ["area", "many", "twice"]
    assert pfunct("-Pc", "atomic_t", path) == "void bump(volatile atomic_t * a, ...);\n"
    assert "did you mean 'sock'" in command("pfunct", "-c", "sokc", path, status=1).stderr


def test_pahole_counts_the_methods_of_each_class():
    path = build(SOURCE)
    assert "sock\t4" in command("pahole", "-m", path).stdout.splitlines()
    assert command("pahole", "-m", "-C", "atomic_t", path).stdout.split() == ["atomic_t", "1"]


def test_counts_and_bodies():
    path = build(SOURCE, "gcc -O1")
    reports = {flag: pfunct(flag, "-f", "area", path) for flag in "-p -N -S -g -I -i -T -l -b -V".split()}
    assert [reports[flag] for flag in ("-p", "-N", "-S", "-g")] == [f"area: {n}\n" for n in (3, 4, 6, 1)]
    size = int(re.fullmatch(r"area: 1 (\d+)\n", reports["-I"])[1])
    assert pfunct("-t", path).split()[7:] == ["square", str(size), "/", "1", "=", str(size), "1"]
    assert re.search(rf"\tsquare\(\); +// +16, size={size}\n", reports["-i"]) and "square" not in reports["-T"]
    assert re.search(r"\tchar buffer\[24\]; +// +15\n", reports["-T"])
    assert re.match(r"/\* Used at: input.c \*/\n/\* <\w+> /.*/input.c:13 \*/\n", reports["-l"])
    assert reports["-V"].endswith(";\n/* definitions: 1 */\n\n")
    build(reports["-b"], output="again.o")
    assert "long int                   bytes;" in reports["-b"]
    assert [each["name"] for each in items("-b", "-f", "area", path)[0]["types"]] == ["sock", "sock_t"]


def test_what_the_compiler_made_of_inline():
    path = build("""static inline __attribute__((noinline)) int kept(int x, int unused) { return x + 1; }
                    static int quiet(int x) { return x * 3; }
                    static __attribute__((noinline)) int cloned(int x, int unused) { return x + 2; }
                    int f(int x) { return kept(x, 0) + quiet(x) + cloned(x, 0); }""", "gcc -O2")
    assert (pfunct("-G", path), pfunct("-H", path)) == ("kept\n", "quiet\n")


def test_symtab():
    path = build(SOURCE, "gcc -shared -fPIC", "library")
    rows = [line.split() for line in run("readelf", "-sW", path).stdout.partition("'.symtab'")[2].splitlines()]
    true = [[row[0], row[7], hex(int(row[1], 16)), row[2]] for row in rows if "FUNC" in row and "UND" not in row]
    assert [line.split() for line in pfunct("--symtab", path).splitlines()] == true
    assert "area" in pfunct("--symtab=.dynsym", path) and "cloned" not in pfunct("--symtab=.dynsym", path)


def test_a_header_defines_one_function_and_each_file_its_own():
    Path("sub").mkdir()
    Path("shared.h").write_text("static int common(int x) { return x; }\n")
    own = "static int own(void) { return common(1); }"
    build('#include "shared.h"\n' + own + "int main(void) { return own(); }", output="a.o")
    build('#include "../shared.h"\n' + own + "int b(void) { return own(); }", output="sub/b.o")
    run("gcc", "a.o", "sub/b.o", "-o", "program")
    assert sorted((item["name"], len(item["copies"])) for item in items("program")) == [
        ("b", 1), ("common", 2), ("main", 1), ("own", 1), ("own", 1)]
    assert pfunct("program").split().count("own") == 1
    assert "-A shows them all" in command("pfunct", "program", "own").stderr
    assert pfunct("-A", "program", "own") == "int own(void);\n" * 2
    assert pfunct("--json", "-j1", "program") == pfunct("--json", "-j4", "program")
    assert "not found" in command("pfunct", "program", "absent", status=1).stderr


@pytest.mark.parametrize("compiler", ["g++", "clang++", "g++ -O2 -fno-inline",
                                      "clang++ -gsimple-template-names"])
def test_cxx(compiler):
    shared = '#include "shared.h"\n'
    Path("shared.h").write_text("""
                namespace n { struct s { int v; s(); virtual ~s() {} int get() const { return v; } }; }
                template <class... T> int count(n::s &s, T... rest) { return s.get() + sizeof...(rest); }""")
    build(shared + "n::s::s() : v(1) {} int f(n::s &&s) { return count(s, 1, 'c'); }", compiler, "a.o")
    build(shared + "int main() { n::s s; return [&](int k) { return k + count(s, 1, 'c'); }(2); }", compiler, "b.o")
    run(compiler.split()[0], "a.o", "b.o", "-o", "program")
    assert {symbol[1:] for symbol in copies("program")} == {
        symbol[1:] for symbol in code_symbols("program") if symbol[0] != "_start"}
    assert sorted(pfunct("-Ac", "n::s", "program").splitlines()) == [
        "count<int, char>", "f", "n::s::get", "n::s::s", "n::s::~s"]
    assert pfunct("-p", "-f", "count,s::get", "program") == "count<int, char>: 3\nn::s::get: 1\n"


def test_rust():
    path = build("""pub struct Point { x: i64 }
                    impl Point { pub fn shift(&mut self, by: i64) { self.x += by } }
                    pub fn length(p: &Point) -> i64 { p.x }""", "rustc --crate-type=lib")
    assert sorted(name.rpartition("::")[2] for name in pfunct("-c", "Point", path).split()) == ["length", "shift"]
    assert_copies_agree(path)


def test_the_schema_keeps_what_version_1_had():
    sample = json.loads(SAMPLE.read_text())
    path = build("int f(int n) { return n; }", "gcc -O2", "sample.o")
    now = json.loads(pfunct("--json", "--locations", path))
    assert (now["schema"], now["version"]) == (sample["schema"], sample["version"])
    [old], [new] = sample["items"], now["items"]
    assert old.keys() <= new.keys() and old["locals"][0].items() <= new["locals"][0].items()


@pytest.mark.parametrize("compiler", ["gcc -O2", "clang -O2", "gcc -O2 -gdwarf-4"])
def test_damage_is_survived(compiler):
    whole = Path(build(SOURCE, compiler, "program")).read_bytes()
    listing = run("readelf", "-SW", "program").stdout
    sections = re.findall(r"\.(?:debug_(?:info|abbrev|loc\w*|r\w+|addr)|symtab) +\w+ +\w+ (\w+) (\w+)", listing)
    generator = random.Random(1)
    for _ in range(30):
        start, size = (int(number, 16) for number in generator.choice(sections))
        damaged = bytearray(whole)
        for _ in range(4):
            damaged[start + generator.randrange(size)] = generator.randrange(256)
        Path("damaged").write_bytes(damaged)
        for tool in (["pfunct", "--locations"], ["pglobal", "-vfsu"]):
            result = command(*tool, "--json", "damaged", status=None)
            assert result.returncode == bool(json.loads(result.stdout)["problems"])


@pytest.mark.heavy
def test_the_kernel():
    path = real_input("vmlinux")
    methods = items("--class", "sock", path)
    found = {(copy["name"], copy["address"], copy["size"]) for each in methods for copy in each["copies"]}
    assert found <= code_symbols(path) and len(found) > 1200
    by_name = {each["name"]: each for each in methods}
    assert len(by_name["dst_output"]["copies"]) > 1 and by_name["tcp_v4_connect"]["exported"]
    [connect] = items("--locations", "-f", "tcp_v4_connect", path)
    assert [local["location"]["register"] for local in connect["locals"][:3]] == ["rdi", "rsi", "rdx"]


TAGGED = """
#define TAG(text) __attribute__((btf_decl_tag(text)))
TAG("hot") TAG("safe") int both(int plain, void (*callback)(int) TAG("nullable")) { return plain; }
void old_style() {}
void none(void) {}"""


@pytest.mark.parametrize("format_name", ["dwarf", "btf"])
def test_tags_and_empty_lists_read_alike_from_dwarf_and_btf(format_name):
    path = build(TAGGED, clang_for("bpfel") + " -O2")
    assert pfunct("-P", "-F", format_name, path).splitlines() == [
        "hot safe int both(int plain, nullable void (*callback)(int));", "void old_style(void);", "void none(void);"]
    [both] = items("-F", format_name, "-f", "both", path)
    assert (both["tags"], [each.get("tags") for each in both["parameters"]]) == (["hot", "safe"], [None, ["nullable"]])


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_constructors_have_no_result(compiler):
    path = build("""template <class T> struct base { base(int) {} ~base() {} operator T() { return 0; } };
                    struct PCI1 : base<int> { using base::base; void PCI1_reset() {}
                                              void operator delete(void *) {} };
                    int f() { PCI1 *p = new PCI1(1); p->PCI1_reset(); int n = *p; delete p; return n; }""", compiler)
    starts = {line.removeprefix("inline ").partition("(")[0] for line in pfunct("-P", path).splitlines()}
    assert {"base<int>::base", "base<int>::~base", "base<int>::operator int"} <= starts
    assert {start for start in starts if start.startswith("void ")} == {
        "void PCI1::PCI1_reset", "void PCI1::operator delete"}


def test_results_of_go_are_not_parameters():
    Path("main.go").write_text("""package main
        func one(n int) int { return n }
        func two(n int, s byte) (sum int, ok bool) { return n + int(s), true }
        func main() { println(one(1)); println(two(1, 2)) }""")
    run("go", "build", "-gcflags=-l", "-o", "program", "main.go",
        env={"GOCACHE": str(Path.cwd() / "cache"), "GOFLAGS": "", "CGO_ENABLED": "0"})
    assert pfunct("-f", "main.one,main.two,main.main", "program") == (
        "int main.one(int n);\n(int, bool) main.two(int n, uint8 s);\nvoid main.main(void);\n")


def test_calling_conventions():
    path = build("__attribute__((ms_abi)) int win(int a) { return a; } int usual(int a) { return a; }", "clang")
    recorded = re.search(r"DW_AT_calling_convention *: (\d+)", run("readelf", "-wi", path).stdout)[1]
    assert [item["calling_convention"] for item in items(path)] == [int(recorded), None]


def test_filters_repeat_and_take_globs():
    path = build(SOURCE, output="program")
    assert sorted(pfunct("-y", "m", "-y", "*ce", "-x", "mai", "-x", "x*", path).split()) == ["many", "twice"]
    assert sorted(item["name"] for item in items("-f", "ma*", "-f", "?se", path)) == ["main", "many", "use"]
    assert sorted(pfunct("-c", "*ic_t", "-c", "look*", path).split()) == ["bump", "other"]
    assert sorted(item["name"] for item in items("-a", "area+1", "-a", "many", path)) == ["area", "many"]
    assert [item["name"] for item in items("--symtab", "-f", "tw*", path)] == ["twice"]
    assert "not found" in command("pfunct", "-f", "zz*", path, status=1).stderr


def test_an_option_without_effect_gets_a_remark():
    path = build(SOURCE)
    result = command("pfunct", "-s", "-T", path)
    assert (result.stdout, result.stderr) == (pfunct("-s", path), "pfunct: --variables has no effect on --sizes\n")
    assert "--cacheline_size has no effect" in command("pglobal", "-c", "32", path).stderr


@pytest.mark.parametrize("compiler", ["gcc -O2", "clang -O1", "g++ -O2"])
def test_reading_some_units_gives_the_answers_of_all(compiler):
    shared = """__attribute__((noinline)) static int common(int x) { return x * x + 1; }
                #ifdef __cplusplus
                extern "C"
                #endif
                long by_hand(long n);\n"""
    Path("hand.s").write_text('.text; .globl by_hand; .type by_hand, @function\nby_hand: ret\n.size by_hand, 1\n'
                              '.section .note.GNU-stack, "", @progbits\n')
    run("gcc", "-g", "-c", "hand.s")
    units = [build(shared + f"int {name}(int n, char **v) {{ return common(n) + by_hand(n); }}", compiler, name + ".o")
             for name in ("first", "second", "main")]
    run(compiler.split()[0], *units, "hand.o", "-o", "program")
    questions = [["-f", "common,by_hand"], ["-f", "second"]]
    for name, address, _ in code_symbols("program"):
        if re.search("common|by_hand", name):
            questions += [["--addr", hex(address)], ["--addr", name + "+0"]]
    for question in questions:
        for report in (["-AV"], ["--json", "-Ai"], ["--locations"], ["-s"]):
            # A pipe is always read whole.
            whole = run("sh", "-c", 'cat program | "$@" /dev/stdin', "sh", BUILD / "pfunct", *question, *report)
            assert pfunct(*question, *report, "program") == whole.stdout.replace("/dev/stdin", "program")


@pytest.mark.heavy
def test_stubs_of_methods():
    run("ar", "x", real_input("libstdc++.a"), "complex_io.o", "allocator-inst.o")
    [found] = items("-A", "-f", "std::allocator<wchar_t>::~allocator", "complex_io.o", "allocator-inst.o")
    assert found["parameters"][0]["name"] == "this" and not found["declaration"].startswith("void")
