"""Reading BTF. The BTF comes from gcc, from clang or from the test, and the compiler gives the layouts."""

import lzma
import random
import shutil
import struct
from pathlib import Path

import pytest

from support import BUILD, Elf, build, command, layout, layouts, measure, pahole, run
from support.btf import RawBtf, section_bytes

SOURCE = """
enum mood { SAD = 1, GLAD = 70000 };
typedef struct { short x, y; } point;
struct record {
    char tag;
    struct record *next;
    unsigned low : 3, high : 17;
    point corners[2][3];
    union { long wide; char narrow; };
    enum mood mood;
    int (*visit)(const struct record *, ...);
    char last;
} record;
"""
ODD = "struct odd { _Atomic int a; char b __attribute__((aligned(32))); int c[0]; } odd;"
MEMBERS = "tag next low: high: corners mood visit last"
BTF_COMPILERS = ["gcc -gbtf", "gcc -m32 -gbtf", "clang --target=bpfel", "clang --target=bpfeb"]


def raw_btf(source=SOURCE, compiler="clang --target=bpfel", name="raw.btf"):
    Path(name).write_bytes(section_bytes(build(source, compiler), ".BTF"))
    return name


def codiff(*arguments):
    return command("codiff", *arguments).stdout


def refusal(*arguments, **options):
    done = command("pahole", *arguments, status=1, **options)
    assert done.stderr.count("\n") == 1
    return done.stderr


@pytest.mark.parametrize("compiler", BTF_COMPILERS)
def test_layouts_are_the_compilers(compiler):
    truth = measure(SOURCE, "struct record", MEMBERS, compiler)
    raw = raw_btf(SOURCE, compiler)
    Path("raw.xz").write_bytes(lzma.compress(Path(raw).read_bytes()))
    for arguments in ["-F", "btf", "input.o"], [raw], ["-F", "btf", "raw.xz"]:
        printed = layout(pahole("-C", "record", *arguments))
        assert printed.facts(MEMBERS) == truth
        assert printed.accounting_faults() == []


def test_each_file_is_read_in_the_first_format_that_it_has():
    both = build("struct grid { char cells[2][3]; } grid;", "gcc", "both.o")
    pahole("-J", both)
    only_dwarf = build("struct plain { char cells[4][5]; } plain;", "gcc", "dwarf.o")
    assert "[2][3]" in pahole(both) == pahole("-F", "dwarf,btf", both)
    mixed = pahole("-F", "btf,dwarf", both, only_dwarf)
    assert "cells[6]" in mixed and "cells[4][5]" in mixed
    assert "dwarf.o: no BTF" in refusal("-F", "btf", only_dwarf)

    run("strip", "--strip-debug", both, "-o", "stripped.o")
    assert "cells[6]" in pahole("stripped.o")
    assert "no debug info" in refusal("-F", "dwarf", "stripped.o")


def test_without_a_file_the_running_kernel_is_read():
    kernel = {"PAHOLE_VMLINUX_BTF_FILENAME": raw_btf()}
    assert pahole("record", env=kernel) == pahole("-C", "record", env=kernel) == pahole("raw.btf", "record")
    assert pahole("--sizes", env=kernel) == pahole("--sizes", "raw.btf")
    assert "absent.o: No such file" in refusal("absent.o", env=kernel)


def test_functions_and_variables_are_read():
    path = build(SOURCE + "static __attribute__((used)) int hidden(void) { return 1; }"
                 "long sum(struct record *list, int start) { return start; }", "clang --target=bpfel -O2")
    for program, *options in ["pfunct", "--prototypes"], ["pfunct", "--class=record"], ["pglobal", "-vf"]:
        from_btf, from_dwarf = (command(program, *options, "-F", kind, path).stdout
                                for kind in ("btf", "dwarf"))
        assert sorted(from_btf.splitlines()) == sorted(from_dwarf.splitlines()) and "sum" in from_btf


def test_codiff_finds_in_btf_only_what_changed():
    source = SOURCE + ODD + "int get(point p) { return p.x; }"
    pahole("--btf_features=default", "--btf_encode_detached=old.btf", build(source))
    assert codiff("old.btf", "input.o") == codiff("input.o", "old.btf") == ""
    new = build(source.replace("short x, y", "int x, y"), "gcc", "new.o")
    changed = [codiff("-sq", old, new) for old in ("old.btf", "input.o")]
    assert changed[0] == changed[1] and "record" in changed[0]


def test_codiff_expects_of_btf_one_function_for_each_name():
    units = [build(source, "gcc", f"{i}.o") for i, source in enumerate([
        "static int twice(char c) { return c; } int user(void) { return twice(1); }",
        "int twice(long a, long b) { return a + b; }", "void fresh(void) {}"])]
    run("ld", "-r", *units[:2], "-o", "old.o")
    run("ld", "-r", *units, "-o", "new.o")
    for features in "--btf_features=default", "--btf_gen_floats":
        pahole(features, "--btf_encode_detached=old.btf", "old.o")
        assert codiff("old.btf", "old.o") == codiff("old.o", "old.btf") == ""
        assert "fresh |   +0 (added)\n 1 function" in codiff("old.btf", "new.o")


def test_advice_says_that_alignment_was_inferred():
    source = "struct s { char a; int b __attribute__((aligned(16))); char c; long d; char e; } s;"
    advice = pahole("-kV", "-F", "btf", "-C", "s", build(source, "gcc -gbtf"))
    assert "records no alignment" in " ".join(advice.split())
    assert "aligned" in advice


def test_bit_fields_of_the_oldest_form():
    btf = RawBtf()
    three_bits = btf.add("INT", "unsigned int", 4, [2 << 16 | 3])
    btf.add("STRUCT", "old", 4, [btf.string("bits"), three_bits, 8], items=1)
    assert layout(pahole(btf.write("old.btf"))).facts("bits:").places == {"bits": (10, 3)}


@pytest.fixture
def split():
    """The directory btf/, laid out like the kernel's in sysfs."""
    base = RawBtf()
    number = base.add("INT", "int", 4, [1 << 24 | 32])
    inner = base.add("STRUCT", "inner", 8, [base.string("a"), number, 0, base.string("b"), number, 32], 2)
    module = RawBtf(base)
    module.add("STRUCT", "outer", 12, [module.string("held"), inner, 0, base.string("a"), number, 64], 2)
    Path("btf").mkdir()
    base.write("btf/vmlinux")
    return module.write("btf/module")


def test_split_btf_rests_on_its_base(split):
    truth = measure("struct inner { int a, b; }; struct outer { struct inner held; int a; };", "struct outer",
                    "held a")
    shutil.copy(split, "alone")
    for arguments in [split], ["--btf_base", "btf/vmlinux", "alone"]:
        assert layout(pahole("-C", "outer", *arguments)).facts("held a") == truth
        assert [each.name for each in layouts(pahole(*arguments))] == ["outer", "inner"]
    assert "--btf_base" in refusal("alone")
    assert "another base" in refusal("--btf_base", raw_btf(), "alone")
    assert "split BTF itself" in refusal("--btf_base", split, "alone")
    assert "base absent: No such file" in refusal("--btf_base", "absent", "alone")


@pytest.mark.parametrize("records, cause", [
    ([("TYPEDEF", "t", 1)], "contains itself"),
    ([("TYPEDEF", "t", 2), ("PTR", "", 2)], "contains itself"),
    ([("STRUCT", "s", 4, [0, 1, 0], 1)], "contains itself"),
    ([("TYPEDEF", "t", 9)], "not there"),
    ([("STRUCT", "s", 4, [1 << 20, 0, 0], 1)], "not there"),
    ([("STRUCT", "s", 4, [], 5)], "cut short"),
    ([("TYPEDEF", "t", 2), ("FUNC", "f", 0)], "is not one"),
    ([("TYPEDEF", "t", number + 2) for number in range(20000)] + [("PTR", "", 0)], "nested"),
], ids=range(8))
def test_unsound_btf_is_refused(records, cause):
    btf = RawBtf()
    for record in records:
        btf.add(*record)
    message = refusal(btf.write("bad.btf"))
    assert "bad.btf" in message and cause in message


def add_pair(btf):
    number = btf.add("INT", "int", 4, [1 << 24 | 32])
    btf.add("STRUCT", "pair", 8, [btf.string("x"), number, 0, btf.string("y"), number, 32], items=2)


@pytest.mark.parametrize("kind", [20, 29, 32 + 4])
def test_a_record_of_a_newer_kind_is_passed_over_by_the_layout_table(kind):
    btf = RawBtf()
    btf.add("PTR", "", btf.add(kind, "novel", 0, [0xffffffff] * 5, items=2))
    add_pair(btf)
    done = command("pahole", "-C", "pair", btf.write("new.btf", layout={kind: (4, 8)}))
    assert layout(done.stdout).facts("x y") == measure("struct pair { int x, y; };", "struct pair", "x y")
    assert "passed over 1 of its BTF records" in done.stderr
    assert f"unknown kind {kind}" in command("pahole", btf.write("bare.btf"), status=1).stderr

    module = build("struct pair { int x, y; }; struct own { struct pair pair; void *novel; } own;")
    pahole("--btf_encode_detached=own.btf", "--btf_base=new.btf", module)
    assert command("pahole", "-s", "--btf_base=new.btf", "own.btf").stdout == "own\t16\t0\npair\t8\t0\n"


def test_a_count_may_take_24_bits():
    btf, count = RawBtf(), 2 ** 16 + 1
    btf.add("ENUM", "many", 4, [word for i in range(count) for word in (btf.string("x"), i)], items=count)
    add_pair(btf)
    assert layout(pahole("-C", "pair", btf.write("long.btf"))).size == 8
    assert pahole("-C", "many", "long.btf").count("=") == count


def test_damage_ends_in_an_answer_or_a_refusal():
    sound = Path(raw_btf()).read_bytes()
    choose = random.Random(1)
    names = []
    for number in range(300):
        damaged = bytearray(sound)
        struct.pack_into("<I", damaged, 4 * choose.randrange(1, len(sound) // 4),
                         choose.choice([choose.randrange(20), choose.getrandbits(32), 0xffffffff]))
        names.append(f"{number}.btf")
        Path(names[-1]).write_bytes(damaged if number % 10 else sound[:choose.randrange(2, len(sound))])
    complaints = command("pahole", "-E", *names, status=1).stderr.splitlines()
    assert {f"{number}.btf" for number in range(0, 300, 10)} <= {line.split(": ")[1] for line in complaints}


def test_btfdiff_shows_only_what_btf_could_have_said():
    source = SOURCE + ODD
    pahole("-J", build(source))
    assert ".BTF" in Elf("input.o").sections
    assert command("btfdiff", "--exit-code", "input.o").stdout == ""

    other = build(source.replace("char last", "short last"), "gcc", "other.o")
    pahole("--btf_encode_detached=other.btf", other)
    changes = [line.split()[:3] for line in command("btfdiff", "input.o", "other.btf").stdout.splitlines()[2:]
               if line[0] in "+-"]
    assert changes == [["-", "char", "last;"], ["+", "short", "int"]]
    command("btfdiff", "--exit_code", "input.o", "other.btf", status=2)
    assert "no BTF" in command("btfdiff", "other.o", status=1).stderr
    assert "usage" in command("btfdiff", status=1).stderr


def btfdiff_changes(*arguments):
    return [line for line in command("btfdiff", *arguments).stdout.splitlines()[2:] if line[0] in "+-"]


def test_btfdiff_shows_functions_that_are_lost_or_wrong():
    source = """
        static __attribute__((noinline)) int cloned(int unused, int b) { return b * b; }
        static inline int inlined(int a) { return a + 1; }
        void old_style() {}
        int (*odd(_Atomic int *p, int (*rows)[2][3], _Complex float z, ...))(int) { return 0; }
        int kept(int a) { return cloned(a, a + 1) + cloned(1, a) + inlined(a); }
    """
    pahole("-J", build(source + "int lost(void) { return 1; } int wrong(int a) { return a; }", "gcc -O2"))
    assert btfdiff_changes("--exit-code", "input.o") == []
    other = build(source + "int wrong(char *a) { return *a; } void extra(void) {}", "gcc -O2", "other.o")
    pahole("--btf_encode_detached=other.btf", other)
    assert btfdiff_changes("input.o", "other.btf") == [
        "-int lost(void);", "-int wrong(int);", "+void extra(void);", "+int wrong(char *);"]
    command("btfdiff", "--exit-code", "input.o", "other.btf", status=2)


def test_btfdiff_reads_a_pipe():
    pahole("-J", build(SOURCE))
    assert run("bash", "-c", '"$0" --exit-code <(cat input.o)', BUILD / "btfdiff").stdout == ""
