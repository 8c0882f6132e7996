"""What differs between machines, and between a compiler's flags: alignments, registers and relocations."""

import re
import struct
from pathlib import Path

import pytest

from support import Elf, build, clang_for, command, evaluate, layout, measure, pahole, real_input, run
from support.commands import items_of, output_of
from support.compiler import with_compilers

XTENSA = "xtensa-lx106-elf-gcc"


def plan_of(name, *files):
    [plan] = items_of("pahole", "-k", "-C", name, *files)
    return plan


ODD_MEMBERS = [
    "_BitInt(128) value", "_Atomic struct { char bytes[7]; } value", "_Atomic struct { char bytes[8]; } value",
    "_Atomic struct { char bytes[16]; } value", "int value __attribute__((vector_size(16)))",
    "int value __attribute__((vector_size(32)))", "long double value", "long long value",
]
ODD_TARGETS = ["i386-linux-gnu", "thumbv7em-none-eabi", "armv7-linux-gnueabihf", "aarch64-linux-gnu",
               "s390x-linux-gnu", "s390x-linux-gnu -march=z13", "powerpc-linux-gnu", "powerpc64le-linux-gnu",
               "riscv32", "riscv64", "mips64-linux-gnuabin32", "mips64-linux-gnuabi64", "hexagon",
               "sparc -fintegrated-as", "sparcv9 -fintegrated-as"]


def check_alignments(members, compiler):
    source = "".join(f"struct s{i} {{ char first; {member}; char last; }} s{i};\n"
                     for i, member in enumerate(members))
    alignments = evaluate(source, [f"__builtin_offsetof(struct s{i}, value)" for i in range(len(members))],
                          compiler)
    found = items_of("pahole", "-y", "s", build(source, compiler))
    assert ([(member, each["alignment"], each["packed"]) for member, each in zip(members, found)]
            == [(member, alignment, False) for member, alignment in zip(members, alignments)])


@with_compilers([*map(clang_for, ODD_TARGETS),
                 *(clang_for(target, clang) for clang in ("clang-19", "clang-22")
                   for target in [*ODD_TARGETS, "loongarch64-linux-gnu"])])
def test_alignments_of_odd_members(compiler):
    check_alignments(ODD_MEMBERS, compiler)


@with_compilers(["gcc -m32", "gcc -m32 -malign-double", "gcc -m32 -mms-bitfields", f"{XTENSA} -gdwarf-5",
                 "gcc-16 -m32"])
def test_alignments_by_gcc(compiler):
    check_alignments(["struct { _Atomic long long inner; } value", "union { _Atomic double a; int b; } value",
                      "double value", "_Complex double value", "long long value[2]", *ODD_MEMBERS[1:]],
                     compiler)


@pytest.mark.parametrize("flag, members", [
    ("-mms-bitfields", "long mode:3; long base; int lane:3; long limit; char tag;"),
    ("-fpack-struct=4", "int a; int b; long c; char d; int e; char f; char g[3]; int h;"),
    ("-fpack-struct", "long a; int b; int c;"),
])
def test_no_advice_under_rules_that_we_do_not_follow(flag, members):
    source = f"struct s {{ {members} }} s; struct plain {{ char a; char b[3]; }} plain;"
    path = build(source, f"gcc {flag}")
    plan = plan_of("s", path)
    assert flag.partition("=")[0] in plan["refusal"]
    assert [plan["layout"]["alignment"]] == evaluate(source, ["_Alignof(struct s)"], f"gcc {flag}")
    assert not plan_of("plain", path)["refusal"]


def test_a_flag_that_was_taken_back_changes_nothing():
    path = build("struct s { int a:3; long b; int c; } s;", "gcc -mms-bitfields -mno-ms-bitfields")
    assert plan_of("s", path)["new_size"] == 16


def test_an_alignment_that_btf_lacks_is_bounded_by_the_holders():
    source = """struct stats { long counts[27]; } __attribute__((aligned(64)));
                struct wrapper { struct stats stats; };
                struct worker { int state; void *stack; struct wrapper inner; int cpu; void *parent; } worker;
                struct wire { char tag; struct stats stats; } __attribute__((packed)) wire;"""
    compiler = clang_for("bpfel")
    found = {each["name"]: each for each in items_of("pahole", "-F", "btf", build(source, compiler))}
    assert [name for name, each in found.items() if each["packed"]] == ["wire"]
    assert [found["stats"]["alignment"]] == evaluate(source, ["_Alignof(struct stats)"], compiler)
    plan = plan_of("worker", "-F", "btf", "input.o")
    assert plan["new_size"] < plan["size"] and not plan["proven"]


def test_from_btf_a_lowered_alignment_is_not_blamed_on_the_holder():
    source = """typedef unsigned long __attribute__((aligned(4))) compat_u64;
                struct time { long seconds; int rest[2]; } __attribute__((packed, aligned(4)));
                struct event { char kind; struct time when; } event;
                struct quota { compat_u64 limit; int flags; } quota;
                struct wire { int tag; long value; } __attribute__((packed)) wire;"""
    compiler = clang_for("bpfel")
    path = build(source, compiler)
    assert [each["name"] for each in items_of("pahole", "-F", "btf", "--packed", path)] == ["wire"]
    emitted = pahole("-F", "btf", "--compile", path)
    for name, members in ("struct event", "kind when"), ("struct quota", "limit flags"):
        assert measure(emitted, name, members, compiler) == measure(source, name, members, compiler)


@pytest.mark.heavy
@pytest.mark.parametrize("kernel", ["vmlinux", "arm64-vmlinux"])
def test_a_kernels_btf_packs_what_its_dwarf_does(kernel):
    def packed(source):
        rows = pahole("-F", source, "--packed", "--sizes", "--show_private_classes", real_input(kernel))
        return {row.split()[0].rpartition("::")[2] for row in rows.splitlines()}

    from_btf, from_dwarf = packed("btf"), packed("dwarf")
    assert len(from_btf - from_dwarf) <= 1
    assert len(from_btf & from_dwarf) >= 0.9 * len(from_dwarf)
    plan = plan_of("task_struct", "-F", "btf", real_input(kernel))
    assert not plan["layout"]["packed"] and plan["new_size"] < plan["size"]


def test_a_last_member_that_embeds_a_flexible_array_counts_at_the_end():
    source = """struct open { int n; char data[]; }; struct holder { int m; struct open open; };
                struct outer { struct holder first; struct holder last; } outer;"""
    assert "flexible array members: end: 1, middle: 1" in pahole("-C", "outer", build(source))


FIRST_PARAMETERS = [
    "long long a", "int i, long long a", "double a", "float a", "_Complex float a", "long double a",
    "struct { float x, y; } a", "struct { double x; long n; } a", "struct { long n; double x; } a",
    "union { float f; int i; } a", "struct { float f[3]; } a", "struct { char c[3]; } a",
    "struct { long l[5]; } a", "struct __attribute__((packed)) { char c; int i; } a",
    "int i, struct { long long x; } a", "struct { float f; void *p; } a",
]
RESULTS = ["double", "struct { long l[5]; }", "struct { float x, y; }", "struct { int i; }", "long double"]


def check_last_pointer(compiler, parameters, attribute="", results=RESULTS):
    """The compiler records where the pointer arrives. pfunct remarks on it if the classifier disagrees."""
    heads = [*(("long", each) for each in parameters), *((result, "int a") for result in results)]
    source = "void use(void *);\n" + "".join(
        f"typedef {result} r{i}; {attribute} r{i} f{i}({before}, void *p) {{ use(p); return *(r{i} *)p; }}\n"
        for i, (result, before) in enumerate(heads))
    names = ",".join(f"f{i}" for i in range(len(heads)))
    text = output_of("pfunct", "--locations", "-f", names, build(source, f"{compiler} -O2"))
    assert len(re.findall(r"\bp +register ", text)) > len(heads) // 2
    assert "not the ABI's" not in text


@with_compilers(["clang-19", "clang-19 -mx32", "gcc", "gcc -mabi=ms", XTENSA, *(
    clang_for(target, "clang-19") for target in [
        "aarch64-linux-gnu", "armv7-linux-gnueabihf", "armv7-linux-gnueabi", "riscv64-linux-gnu",
        "riscv32 -march=rv32if -mabi=ilp32f", "riscv32", "loongarch64-linux-gnu", "s390x-linux-gnu",
        "powerpc64le-linux-gnu", "powerpc64-linux-gnu", "powerpc-linux-gnu"])])
def test_parameters_arrive_where_the_classifier_says(compiler):
    check_last_pointer(compiler, FIRST_PARAMETERS)


def test_a_struct_aligned_to_16_starts_at_an_even_register():
    check_last_pointer(clang_for("aarch64-linux-gnu"), ["int i, struct { __int128 v; } a", "int i, __int128 a"])


@with_compilers(["gcc", "clang"])
def test_ms_abi_is_told_from_the_registers(compiler):
    results = [each for each in RESULTS if each != "long double"]  # on which gcc and clang disagree
    check_last_pointer(compiler, ["long a", "double a", "struct { long l[2]; } a"], "__attribute__((ms_abi))",
                       results)


@pytest.mark.parametrize("compiler, status", [("gcc -m32", 0), ("gcc", 2), (clang_for("aarch64"), 2),
                                              (clang_for("riscv64-linux-gnu"), 0)])
def test_a_union_that_gains_an_integer_moves_only_on_some_machines(compiler, status):
    code = []
    for name, more in ("old", ""), ("new", "int i;"):
        source = f"union number {{ float f; {more} }}; int get(union number n) {{ return n.f; }}"
        code.append(Path(build(source, f"{compiler} -O2 -g0 -S", "code.s")).read_text())
        build(source, f"{compiler} -O2", f"{name}.o")
    assert (code[0] != code[1]) == bool(status)
    command("codiff", "--fail_on=abi", "old.o", "new.o", status=status)


SAMPLE = """struct sample { char c; long long l; } sample;
            int step(int);
            int first(void) { return step(1) + 2; }
            int sum(int x) { for (int i = 0; i < x; i++) x += step(i); return x; }"""


def check_object(path, compiler):
    symbols = run("readelf", "-sW", path).stdout
    sizes = {name: int(size) for size, name in re.findall(r"(\d+) FUNC .* (first|sum)$", symbols, re.M)}
    assert {each["name"]: each["size"] for each in items_of("pfunct", "-s", path)} == sizes
    printed = layout(pahole("-C", "sample", path))
    assert printed.facts("c l") == measure(SAMPLE, "struct sample", "c l", compiler)


@with_compilers([XTENSA, clang_for("sparc -fintegrated-as"), clang_for("hexagon"),
                 clang_for("loongarch64-linux-gnu", "clang-19"),
                 clang_for("loongarch64-linux-gnu -mrelax", "clang-22")])
def test_unlinked_objects(compiler):
    check_object(build(SAMPLE, f"{compiler} -O2"), compiler)


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "i386-linux-gnu", "riscv64-linux-gnu", "s390x-linux-gnu"])
def test_compact_relocations(target):
    compiler = clang_for(target, "clang-19")
    path = build(SAMPLE, f"{compiler} -O2 -Wa,--crel,--allow-experimental-crel")
    assert b".crel.debug_info" in Path(path).read_bytes()
    check_object(path, compiler)


@pytest.mark.parametrize("compiler", ["gcc", "gcc -m32", "clang", XTENSA, clang_for("powerpc64le-linux-gnu")])
def test_an_unknown_machine_is_read_with_a_remark(compiler):
    path = build(SAMPLE, f"{compiler} -O2")
    data = bytearray(Path(path).read_bytes())
    data[18:20] = struct.pack("<H", 0x7777)
    Path("unknown.o").write_bytes(data)
    for arguments in ("pahole", "--sizes"), ("pfunct", "--sizes"):
        done = command(*arguments, "unknown.o")
        assert done.stdout == output_of(*arguments, path)
        assert "ELF machine 30583 is not known" in done.stderr
    assert "not known" in command("pahole", "--packable", "unknown.o").stderr


def test_raw_btf_without_a_machine_is_said_to_be_unjudged():
    pahole("--btf_encode_detached", "raw.btf", build("struct s { char a; long b; char c; } s;"))
    assert "1 type was not judged" in command("pahole", "--packable", "raw.btf").stderr


@pytest.mark.parametrize("compiler, section", [
    (clang_for("thumbv7em-none-eabi"), ".ARM.attributes"),
    ("clang-19 -Wa,--crel,--allow-experimental-crel", ".crel.debug_info"),
])
def test_any_damaged_byte_of_attributes_or_compact_relocations_is_survived(compiler, section):
    path = build("struct s { _Atomic long long a; } s;", compiler)
    place, whole = Elf(path).sections[section], Path(path).read_bytes()
    for offset in range(place.offset, place.offset + place.size):
        Path("damaged.o").write_bytes(whole[:offset] + b"\xff" + whole[offset + 1:])
        done = command("pahole", "damaged.o", status=None)
        assert done.returncode == 0 or (done.returncode == 1 and "damaged.o" in done.stderr)


@pytest.mark.new_compilers
def test_a_wide_bit_int_compiles_back():
    source = "struct sample { char first; _BitInt(200) value; char last; } sample;"
    emitted = pahole("--compile", build(source, "clang-22"))
    facts = [measure(each, "struct sample", "first value last", "clang-22") for each in (source, emitted)]
    assert facts[0] == facts[1]
