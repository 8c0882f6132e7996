"""The kernel takes all the BTF that we write, and what BTF cannot express is named."""

import random
import re
import struct
from collections import namedtuple
from pathlib import Path

import pytest

from support import ROOT, build, command, measure, random_c, random_cxx, run
from support.btf import Btf, section_bytes
from support.btf_rules import kernel_faults
from support.seeds import FIRST_SEED, each_seed, generator

EVERYTHING = "--btf_features=default,global_var"
PLAIN = "struct plain { char c; long l; } plain;"

# `told` is what the user must hear of. If `members` are given, struct s must have the compiler's layout.
Odd = namedtuple("Odd", "compiler source told members", defaults=("", ""))
ODD = {
    "unnamed parameter": Odd("gcc -std=gnu11", "int poll(int a, unsigned) { return a; }"),
    "dollar in a struct": Odd("gcc", "struct odd$name { struct odd$name *next; } v;", "odd$name"),
    "dollar in a member": Odd("gcc", "struct s { int odd$name, last; } v;", "odd$name", "last"),
    "dollar in a typedef": Odd("gcc", "typedef int odd$name; odd$name v;", "odd$name"),
    "dollar in an enum": Odd("gcc", "enum e$e { odd$name } v;", "odd$name"),
    "dollar in a declaration": Odd("gcc", "struct odd$name *v; enum other$name *w;", "odd$name"),
    "dollar in a parameter": Odd("gcc", "int f(int odd$name) { return 0; }", "odd$name"),
    "letter outside ASCII": Odd("clang", "struct s { int größe, last; } v;", "größe", "last"),
    "long name": Odd("gcc", f"struct s {{ int {'m' * 600}, last; }} v;", "is not valid", "last"),
    "section name": Odd("clang", 'int v __attribute__((section("größe"))) = 1;', "größe"),
    "template": Odd("g++", "template <class T> struct Slot { Slot *next; T v; }; Slot<int> v;", "Slot<int>"),
    "vtable": Odd("clang++", "struct s { virtual ~s() {} int last; } v;", "_vptr$s", "last"),
    "bases out of order": Odd("g++", "struct a { long x; }; struct b { virtual void f() {} };"
                                     "struct s : a, b { int last; } v;", "", "last"),
    "virtual base": Odd("g++", "struct a { long x; }; struct s : virtual a { int last; } v;", "member a",
                        "last"),
    "base that is only declared": Odd("clang++", "struct a { a(); virtual void f(); };"
                                                 "struct s : a { int last; } v;", "member a", "last"),
    "references": Odd("g++", "struct s { int &r, &&t; char last; }; int f(s *p) { return p->r; }",
                      "reference"),
    "member pointers": Odd("g++", "struct s { int s::*d; void (s::*m)(); char last; } v;"
                                  'extern "C" void f(int s::*) {}', "left out f", "last"),
    "bit-field wider than its type": Odd("g++", "struct s { char c : 20; int last; } v;", "", "last"),
    "wide enum": Odd("g++", "enum e : __int128 { A }; struct s { e wide; char last; } v;", "enum", "last"),
    "wide enum bit-field": Odd("gcc", "enum e { A = 1L << 35 }; struct s { enum e a : 40; char last; } v;",
                               "member a", "a: last"),
    "small enum at the end": Odd("gcc", "enum __attribute__((packed)) e { A };"
                                        "struct s { int a : 24; enum e last; } v;", "member last", "a: last"),
    "widest bit-field": Odd("gcc", "struct __attribute__((packed)) s { char a : 3; __int128 b : 127;"
                                   "char last; } v;", "member b", "a: last"),
    "wide integer": Odd("clang-19", "struct s { char c; _BitInt(200) wide; char last; } v;"
                                    "void f(_BitInt(200) a) {}", "left out f", "c wide last"),
    "operands of expressions": Odd("clang -O2", """
        struct s { unsigned a:3, b:30, c:30, d:30, e:30, f:30, g:30, h:9; } __attribute__((packed));
        void wait(void);
        void f(unsigned x, struct s *p) { struct s l = *p; l.a = x; unsigned v = l.a & 3; wait(); *p = l; }
        """, "", "a: b: h:"),
    "unaligned float": Odd("gcc", "struct __attribute__((packed)) s { char c; double d; } v;", "member d",
                           "c d"),
    "variable size": Odd("gcc", "int f(int n) { struct { char a[n]; int sum; } w, *p = &w; return p->sum; }",
                         "not a constant"),
    "variable length": Odd("gcc", "int f(int n, int (*rows)[n][n]) { typedef char t[n]; t a; return *a; }"),
    "bit-field beyond 2 MiB": Odd("gcc", "struct s { int a : 3; char gap[3 << 20]; unsigned b : 5, c : 2; } v;",
                                  "", "a: b: c:"),
    "member beyond 512 MiB": Odd("gcc", "struct s { char gap[1 << 29]; int far; } *v;", "member far"),
    "struct of 4 GiB": Odd("gcc", "typedef struct s { char gap[1L << 32]; } t; t *v;", "4 GiB"),
    "array of 4 GiB": Odd("gcc", "int (*v)[1 << 15][1 << 15]; struct s { int n; char a[]; } w = { 1, { 2 } };",
                          "4 GiB"),
    "parameter that is only declared": Odd("gcc", "struct never; struct s { struct never (*get)(void);"
                                                  "void (*put)(struct never); } v;", "prototype", "get put"),
    "typedef of void": Odd("gcc", "typedef void nothing; nothing f(nothing *p) {} nothing (*v)(void);"),
    "empty things": Odd("gcc", "struct e {} none; struct s { struct e a[3]; int z[0]; char c; } v;", "", "c"),
    "deep nesting": Odd("clang", "struct n0 { int a; };" + "".join(
        f"typedef struct n{i + 1} {{ struct n{i} in[1]; }} t{i};" for i in range(60)) + "t59 v;"),
    "tags": Odd("clang", """
        typedef const int __attribute__((btf_type_tag("a"))) *volatile t;
        struct s { struct never (*get)(void); t last __attribute__((btf_decl_tag("b"))); } v;""", "", "last"),
    "rust": Odd("rustc --crate-type=lib", """
        pub struct S { a: u8, b: u64, c: u16, unit: (), text: &'static str }
        pub enum E { None, Some(S), Other { x: f32 } }
        #[no_mangle] pub fn f(e: &E, s: Option<&S>, unit: ()) -> u128 { 0 }""", "variants"),
}
SLOW = {
    "many members": Odd("clang", "struct s { char " + ",".join(f"m{i}" for i in range(66000)) + "; } v;",
                        "65,535", "m0 m65534"),
    "many constants": Odd("clang", "enum e {" + ",".join(f"C{i}" for i in range(66000)) + "} v;", "65,535"),
    "many variables": Odd("clang", "char " + ",".join(f"v{i}" for i in range(66000)) + ";", "65,535"),
}


def encode(path, features=EVERYTHING):
    """The raw BTF, which is left in out.btf, and what was said of it."""
    said = command("pahole", features, "--btf_encode_detached=out.btf", path).stderr
    return Path("out.btf").read_bytes(), said


def build_odd(odd):
    return build(odd.source if odd.compiler.startswith("rustc") else PLAIN + odd.source, odd.compiler)


@pytest.mark.parametrize("name", [*ODD, *(pytest.param(each, marks=pytest.mark.heavy) for each in SLOW)])
def test_odd_input_costs_only_what_is_odd(name):
    odd = (ODD | SLOW)[name]
    data, said = encode(build_odd(odd))
    assert kernel_faults(data) == []
    assert odd.told in said and ("function symbols" in said or not odd.told)
    btf = Btf("out.btf")
    assert odd.compiler.startswith("rustc") or btf.one("STRUCT", "plain")["size"] == 16
    command("pahole", "-E", "out.btf")
    if odd.members:
        truth = measure(odd.source, "struct s", odd.members, odd.compiler)
        offsets = {each["name"]: each["bits_offset"] for each in btf.one("STRUCT", "s")["members"]}
        assert btf.one("STRUCT", "s")["size"] == truth.size
        assert {name: offsets[name] for name in truth.places} == {
            name: first for name, (first, _) in truth.places.items()}


def test_numbers_of_odd_sizes_without_floats():
    source = "struct s { long double one, row[2]; int bit : 1; }; struct t { long double one; struct s s; } v;"
    data, _ = encode(build(source, "gcc -m32"), "--btf_features=var")
    assert kernel_faults(data, pointer_size=4) == []


def random_inputs(seed):
    for compiler in "gcc", "clang":
        maker = random_c.Maker(generator(seed, compiler, "btf"), compiler, unrecorded=True)
        records = [maker.record(1, 10, "union" if i % 8 == 7 else "struct") for i in range(60)]
        yield random_c.build_records(records, compiler)
    for compiler in "g++", "clang++":
        classes = random_cxx.Maker(generator(seed, compiler, "btf")).family(12)
        random_cxx.build_and_ask(classes, compiler, "program")
        yield "program"


@each_seed
def test_random_types_are_taken(seed):
    for path in random_inputs(seed):
        assert kernel_faults(encode(path)[0]) == []


@pytest.mark.parametrize("features", ["default", "default,distilled_base"])
def test_a_module_without_types_gets_empty_btf(features):
    command("pahole", "-J", build(PLAIN, "gcc", "base.o"))
    Path("stub.s").write_text("nop\n")
    run("as", "-g", "stub.s", "-o", "stub.o")
    for path in "stub.o", build("int get(int &r) { return r; }", "g++ -std=c++14"):
        command("pahole", "-J", f"--btf_features={features}", "--lang_exclude=c++14", "--btf_base=base.o", path)
        data = section_bytes(path, ".BTF")
        assert len(data) == 24 and kernel_faults(data, section_bytes("base.o", ".BTF")) == []
    assert kernel_faults(encode("stub.o")[0]) == []


def damaged(data, choose):
    words = bytearray(data)
    at = 24 + 4 * choose.randrange(struct.unpack_from("<I", data, 12)[0] // 4)
    [word] = struct.unpack_from("<I", data, at)
    struct.pack_into("<I", words, at, choose.choice([choose.randrange(40), word ^ 1 << choose.randrange(32)]))
    return bytes(words)


def verdicts_of_a_kernel(files):
    """For each name of `files`, None if a running kernel takes its bytes, or else the end of its complaint."""
    Path("root/btf").mkdir(parents=True)
    for number, data in enumerate(files.values()):
        Path(f"root/btf/{number}").write_bytes(data)
    run("gcc", "-O2", "-static", ROOT / "tests/kernel/judge.c", "-o", "root/init", "-lbpf", "-lelf", "-lz")
    run("sh", "-c", "find . | cpio --quiet -o -H newc >../initrd", cwd="root")
    fetch = ROOT / "scripts/fetch-input"
    package = run(fetch, "--resolve", "linux-image-cloud-amd64").stdout.strip()
    [kernel] = Path(run(fetch, "--package", package, timeout=None).stdout.strip()).glob("boot/vmlinuz-*")
    run("qemu-system-x86_64", "-accel", "tcg", "-nic", "none", "-m", "512", "-display", "none", "-monitor",
        "none", "-no-reboot", "-serial", "file:console.log", "-kernel", kernel, "-initrd", "initrd",
        "-append", "console=ttyS0 quiet panic=-1", timeout=600)
    lines = re.findall(r"judge: (\d+) (?:taken|(rejected.*))", Path("console.log").read_text(errors="replace"))
    assert len(lines) == len(files)
    names = list(files)
    return {names[int(number)]: complaint or None for number, complaint in lines}


@pytest.mark.heavy
def test_a_running_kernel_agrees():
    """It takes what we write. And it takes no less than our rules do, which is tried on damaged BTF."""
    ours = {name: encode(build_odd(odd))[0] for name, odd in ODD.items()}
    ours |= {f"random {i}": encode(path)[0] for i, path in enumerate(random_inputs(FIRST_SEED))}
    choose = random.Random(FIRST_SEED)
    small = [data for data in ours.values() if len(data) < 1000]
    others = {number: damaged(choose.choice(small), choose) for number in range(600)}
    verdicts = verdicts_of_a_kernel(ours | others)
    assert {name: verdicts[name] for name in ours if verdicts[name]} == {}
    rejected = {number for number in others if verdicts[number]}
    assert len(rejected) > len(others) / 2
    assert {number: verdicts[number] for number in rejected if not kernel_faults(others[number])} == {}
