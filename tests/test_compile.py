"""--compile and --vmlinux_h: the compiler must give the output the layouts that it gave the input."""

import functools
import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from support import Probe, build, clang_for, command, evaluate, measure, pahole, real_input, run
from support.commands import BPFTOOL
from support.random_c import Maker, source_of
from support.seeds import assert_no_faults, each_seed, generator

BPF = clang_for("bpf")
TARGETS = ["x86_64-linux-gnu", "i386-linux-gnu", "aarch64-linux-gnu", "armv7-linux-gnueabihf",
           "s390x-linux-gnu", "mips-linux-gnu"]


def check_syntax(text, compiler, *flags):
    Path("header.c").write_text(text)
    run(*compiler.split(), "-fsyntax-only", "-Werror", *flags, "header.c")


def ask_members(probe, top, record, path=""):
    for each in record.fields:
        member = path + each.name
        if each.width is not None:
            if each.name:
                probe.bit_field(top.type, member)
        elif each.anonymous:
            ask_members(probe, top, each.body, path)
        else:
            probe.number(f"__builtin_offsetof({top.type}, {member})")
            if not each.flexible:
                probe.number(f"sizeof((({top.type} *)0)->{member})")
            if each.body:
                ask_members(probe, top, each.body, member + ".")


def facts_of(source, record_list, compiler):
    probe = Probe(source)
    for record in record_list:
        probe.number(f"sizeof({record.type})")
        ask_members(probe, record, record)
    return probe.answers(compiler + " -g0")


@each_seed
@pytest.mark.parametrize("compiler, formats, judges", [
    *[(f"gcc -gdwarf-{version}", "dwarf", ["gcc", "clang"]) for version in (2, 5)],
    ("gcc -m32", "dwarf", ["gcc -m32"]),
    ("clang -gdwarf-4", "dwarf", ["clang", "gcc"]),
    *[(clang_for(target), "dwarf", [clang_for(target)]) for target in TARGETS],
    *[(clang_for(target), "btf", [clang_for(target)]) for target in ("bpfel", "bpfeb")],
])
def test_random_records_keep_their_layouts(compiler, formats, judges, seed):
    maker = Maker(generator(seed, compiler), compiler, unrecorded=True)
    records = [maker.record(1, 10, "union" if index % 8 == 7 else "struct") for index in range(50)]
    source = source_of(records)
    if formats == "btf":  # clang 14 crashes on these, or writes BTF without them
        source = re.sub(r"_Atomic |_Complex | __attribute__\(\(vector_size\(\d+\)\)\)", "", source)
    true = facts_of(source, records, compiler)
    header = pahole("--compile", "-F", formats, build(source, compiler))
    for judge in judges:
        told = facts_of(header, records, judge)
        assert_no_faults([f"{judge}: {key} is {told[key]}, was {true[key]}"
                          for key in true if told[key] != true[key]])


TANGLE = """
struct node; struct later;
typedef struct node node_t;
typedef int (*visit_t)(node_t *, struct later *);
typedef struct { int x, y; } point_t, *point_pointer;
enum color { RED = -1, GREEN = 5 };
struct later { point_t corners[2][3]; enum color color; struct node *back; };
struct node { node_t *next; visit_t visit; struct later later; point_pointer at; struct never *never;
              int (*(*table)[3])(point_t); __builtin_va_list arguments; char rest[]; } object;
struct unrelated { int i; } other;
"""


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_named_type_comes_with_what_it_needs_and_no_more(compiler):
    header = pahole("--compile", "-C", "node", build(TANGLE, compiler))
    members = "next visit later later.corners later.back at never table arguments rest[]"
    for judge in "gcc", "clang":
        check_syntax(header, judge, "-Wall", "-Wextra")
        assert measure(header, "struct node", members, judge) == measure(TANGLE, "struct node", members)
    same = ["int (*(*)[3])(point_t), __typeof__(((struct node *)0)->table)",
            "point_t [2][3], __typeof__(((struct later *)0)->corners)",
            "int (*)(struct node *, struct later *), visit_t", "point_t *, point_pointer"]
    assert evaluate(header, [f"__builtin_types_compatible_p({pair})" for pair in same]) == [1] * 4
    assert "unrelated" not in header


def test_enums_keep_their_sizes_and_values():
    source = """
    enum __attribute__((packed)) tiny { T = -3 } a;
    enum __attribute__((mode(HI))) half { H = 1 } b;
    enum __attribute__((mode(DI))) wide { W = 1 } c;
    enum low { L = -9223372036854775807LL - 1 } d;
    enum high { U = 18446744073709551615ULL } e;
    enum { ALONE = 7 } f;
    struct twice { enum { ONCE = 2 } first, second; } g;"""
    questions = [*(f"sizeof(enum {name})" for name in ("tiny", "half", "wide", "low", "high")), "T == -3",
                 "L == -9223372036854775807LL - 1", "U == ~0ULL", "ALONE", "ONCE", "sizeof(struct twice)"]
    header = pahole("--compile", build(source))
    for judge in "gcc", "clang":
        assert evaluate(header, questions, judge) == evaluate(source, questions)


def test_recorded_alignments_stay():
    source = """
    struct __attribute__((aligned(64))) line { char c; } a;
    struct member { char c; int i __attribute__((aligned(16))); } b;
    typedef long loose __attribute__((aligned(2))); loose c;"""
    questions = ["_Alignof(struct line)", "_Alignof(struct member)", "_Alignof(loose)"]
    assert evaluate(pahole("--compile", build(source)), questions) == [64, 16, 2]


def test_namesakes_get_suffixes_and_pointers_lead_to_the_right_one():
    one = build("struct s { char c; }; struct a { struct s *p; } a; struct s x; enum { K = 1 } k;",
                output="1.o")
    two = build("struct s { long l[4]; }; struct b { struct s *p; } b; struct s y; enum { K = 2 } l;",
                output="2.o")
    questions = ["sizeof(struct s)", "sizeof(struct s___2)", "sizeof(*((struct a *)0)->p)",
                 "sizeof(*((struct b *)0)->p)", "K", "K___2"]
    assert evaluate(pahole("--compile", one, two), questions) == [1, 32, 1, 32, 1, 2]


def test_names_that_other_dialects_reserve():
    source = "typedef _Bool bool; enum { false, true } e; struct s { int linux, asm; bool typeof; } v;"
    header = pahole("--compile", build(source, "gcc -std=c11"))
    assert evaluate(header, ["sizeof(struct s)", "__builtin_offsetof(struct s, asm___2)", "true",
                             "sizeof(((struct s *)0)->linux)"]) == [12, 4, 1, 4]


def test_a_name_from_the_input_cannot_become_code():
    path = Path(build("struct XXXXXXXXXXXXXXXXXXXX { int i; } a; struct good { int i; } b;"))
    path.write_bytes(path.read_bytes().replace(b"X" * 20, b"a;\n#error oops\n/* aa"))
    done = command("pahole", "--compile", path)
    assert "not a C identifier" in done.stderr and done.stderr.count("\n") == 1
    assert evaluate(done.stdout, ["sizeof(struct good)"]) == [4]


def test_what_c_cannot_express_is_named_and_left_out():
    source = """
    struct base { virtual void f(); int i; }; void base::f() {}
    namespace n { class plain { public: base *b; bool flag; wchar_t w; void method(); } p; }"""
    path = build(source, "g++")
    whole = command("pahole", "--compile", path)
    assert whole.stderr == "pahole: struct base cannot be written in C: it has virtual functions\n"
    assert measure(whole.stdout, "struct plain", "b flag w") == measure(source, "n::plain", "b flag w", "g++")
    assert command("pahole", "--compile", "-C", "base", path, status=1).stderr == whole.stderr


def test_atomic_typedefs_can_come_from_the_standard_header():
    path = build("#include <stdatomic.h>\nstruct s { char c; atomic_long n; atomic_flag f; } v;")
    assert "atomic_long;" in pahole("--compile", "-C", "s", path)
    header = pahole("--compile", "--skip_emitting_atomic_typedefs", "-C", "s", path)
    assert "typedef" not in header
    assert evaluate("#include <stdatomic.h>\n" + header, ["sizeof(struct s)"]) == [24]


def test_comments_give_the_offsets():
    path = build("struct s { char c; struct { long l; unsigned b:3; } in; } v;")
    assert re.findall(r"/\*(.*?)\*/", re.sub(" +", " ", pahole("--compile", "--hex", path))) == [
        " 0 0x1 ", " 0x8 0x8 ", " 0x10: 0 0x4 ", " 0x8 0x10 ", " size: 24 "]
    assert "/*" not in pahole("--compile", "-q", path)


@pytest.mark.parametrize("flag", ["--json", "-E", "--suppress_packed", "--sizes"])
def test_flags_that_would_spoil_the_output_are_refused(flag):
    assert "cannot be combined" in command("pahole", "--compile", flag, "input.o", status=64).stderr


def test_deep_nesting():
    source = "struct s0 { int i; };" + "".join(f"struct s{i + 1} {{ struct s{i} m; }};" for i in range(4200))
    header = pahole("--compile", "-q", "-C", "s4200", build(source + "struct s4200 v;"))
    assert evaluate(header, ["sizeof(struct s4200)"]) == [4]


def test_vmlinux_h_has_a_guard_and_makes_accesses_relocatable():
    Path("vmlinux.h").write_text(pahole("--vmlinux_h", build("struct task { long state; int pid; } v;")))
    program = '#include "vmlinux.h"\n#include "vmlinux.h"\nint get(struct task *t) { return t->pid; }'

    def has_relocation(flags):
        """clang records the way to member 1 as the string 0:1."""
        return b"\x000:1\x00" in Path(build(program, f"{BPF} -O2 {flags}", "program.o")).read_bytes()

    assert has_relocation("")
    assert not has_relocation("-DBPF_NO_PRESERVE_ACCESS_INDEX")
    check_syntax(program, "gcc", "-Wall")


FUNCTIONS = TANGLE + """
static int walk(node_t *from, visit_t visit, ...) { return 0; }
point_t middle(struct later l, enum color) { return l.corners[0][0]; }
int (*pick(int which))(node_t *, visit_t, ...) { return walk; }
void apart(struct unrelated *u) {}
"""


def stubs(*arguments):
    done = command("pfunct", *arguments)
    assert done.stderr == ""
    return done.stdout


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_stubs_compile_to_the_same_prototypes_and_layouts(compiler):
    text = stubs("--compile", build(FUNCTIONS, compiler))
    for judge in "gcc", "clang":
        check_syntax(text, judge, "-Wall")
    same = ["walk), int (node_t *, visit_t, ...)", "middle), point_t (struct later, enum color)",
            "pick), __typeof__(walk) *(int)"]
    assert evaluate(text, [f"__builtin_types_compatible_p(__typeof__({each})" for each in same]) == [1, 1, 1]
    members = "later at rest[]"
    assert measure(text, "struct node", members) == measure(FUNCTIONS, "struct node", members)


@pytest.mark.parametrize("arguments", [["--compile=apart"], ["--compile", "apart"],
                                       ["--compile", "-c", "unrelated"]])
def test_a_name_narrows_the_stubs(arguments):
    text = stubs(*arguments, build(FUNCTIONS))
    assert "void apart(struct unrelated * u)\n{" in text and "node" not in text
    assert evaluate(text, ["sizeof(struct unrelated)"]) == [4]


def test_a_stub_takes_the_struct_of_its_own_unit():
    one = build("struct s { char c; }; static struct s *f(void) { return 0; }", output="1.o")
    two = build("struct s { long l[4]; }; static struct s *f(void) { return 0; }", output="2.o")
    three = build("struct s { long l[4]; }; struct s *g(void) { return 0; }", output="3.o")
    text = stubs("--compile", one, two, three)
    assert evaluate(text, ["sizeof(*f())", "sizeof(*f___2())", "sizeof(*g())"]) == [1, 32, 32]


def test_stubs_of_cxx_functions():
    path = build("int f(int) { return 0; } long f(long) { return 0; } void g(int &) {}", "g++")
    whole = command("pfunct", "--compile", path)
    assert whole.stderr == "pfunct: g cannot be written in C: it has a C++ reference\n"
    assert sorted(evaluate(whole.stdout, ["sizeof(f(0))", "sizeof(f___2(0))"])) == [4, 8]
    assert command("pfunct", "--compile=g", path, status=1).stderr == whole.stderr


@pytest.mark.parametrize("name", ["xfs.ko", "python"])
def test_the_stubs_of_a_real_program_compile(name):
    text = stubs("--compile", real_input(name))
    assert text.count("__builtin_trap") > 3000
    for judge in "gcc", "clang":
        check_syntax(text, judge, "-fno-builtin")


@functools.cache
def kernel_records():
    """(name, size, [(member, first bit, width or 0)]) for each type in the BTF that Debian's kernel ships."""
    types = json.loads(run(BPFTOOL, "--json", "btf", "dump", "file", real_input("vmlinux")).stdout)["types"]
    by_id = {0: {"kind": "VOID", "name": "void"}} | {each["id"]: each for each in types}

    def places(record, path="", base=0):
        for member in record.get("members", []):
            inner, bit, name = by_id[member["type_id"]], base + member["bits_offset"], member["name"]
            if name != "(anon)":
                yield path + name, bit, member.get("bitfield_size", 0)
            while inner["kind"] in ("CONST", "VOLATILE", "ARRAY"):
                inner, name = by_id[inner["type_id"]], name + "[0]" * (inner["kind"] == "ARRAY")
            if name == "(anon)" or inner["name"] == "(anon)":
                yield from places(inner, path if name == "(anon)" else f"{path}{name}.", bit)

    records = []
    for each in types:
        body = by_id[each["type_id"]] if each["kind"] == "TYPEDEF" else each
        is_defined = "members" in body or body.get("values")
        if is_defined and each["name"] != "(anon)" and (body is each or body["name"] == "(anon)"):
            keyword = each["kind"].lower().removesuffix("64") + " " if body is each else ""
            records.append((keyword + each["name"], body["size"], [*places(body)]))
    return records


def definitions_in(header):
    """For each name, the types that have it with or without a suffix, and the words of their bodies."""
    found = defaultdict(list)
    for head, body, tail in re.findall(r"^(\w[^\n]*) \{\n(.*?)^\}([^\n]*);", header, re.M | re.S):
        name = re.sub(r" __attribute__\S*", "", tail).strip() if head.startswith("typedef") else head
        found[re.sub(r"___\d+$", "", name)].append((name, set(re.findall(r"\w+", body))))
    return found


@pytest.mark.heavy
@pytest.mark.parametrize("formats, flag, judges", [
    ("dwarf", "--compile", ["gcc", "clang"]),
    ("btf", "--compile", ["gcc", "clang"]),
    ("btf", "--vmlinux_h", [BPF + " -DBPF_NO_PRESERVE_ACCESS_INDEX"]),
])
def test_the_whole_kernel_has_every_size_and_offset(formats, flag, judges):
    header = pahole(flag, "-q", "-F", formats, real_input("vmlinux"))
    probe, definitions = Probe(header), definitions_in(header)

    def ask(name, members):
        return [probe.number(f"sizeof({name})"),
                *(probe.bit_field(name, member) if width
                  else probe.number(f"8ULL * __builtin_offsetof({name}, {member})")
                  for member, _, width in members)]

    asked = []
    for name, size, members in kernel_records():
        needed = {word for member, _, _ in members for word in re.findall(r"[A-Za-z_]\w*", member)}
        asked.append((name, [size, *((bit, width) if width else bit for _, bit, width in members)],
                      [ask(each, members) for each, words in definitions[name] if needed <= words]))
    assert len(asked) > 8000
    for judge in judges:
        check_syntax(header, judge)
        told = probe.answers(judge + " -g0")
        assert_no_faults([f"{judge}: {name} is not {true}" for name, true, namesakes in asked
                          if true not in ([told[key] for key in keys] for keys in namesakes)])
