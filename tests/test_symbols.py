"""Functions and variables meet their ELF symbols, on any machine, and no symbol is lost."""

import json
import random
import re
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from support import Elf, build, clang_for, command, real_input, run
from support.commands import items_of, output_of

RING = """
struct ring { long head, tail; };
static __attribute__((noinline)) long used(struct ring *r) { return r->head - r->tail; }
long ring_read(struct ring *r, long count) { return used(r) + count; }
void ring_reset(struct ring *r) { r->head = r->tail = 0; }
"""

pfunct = partial(items_of, "pfunct")
pglobal = partial(items_of, "pglobal")


def readelf_symbols(path, table="--syms"):
    """(index, name, value, size, type) of each defined symbol with a name; of .symtab, if there is one."""
    text = run("readelf", "-W", table, path).stdout.rpartition("Symbol table")[2]
    text = text.replace("<OS specific>: 10", "IFUNC")
    rows = re.findall(r"^ *(\d+): (\w+) +(\w+) (\w+) +\w+ +\w+ +(?:\[.*\] +)?(\w+) (\S+)", text, re.M)
    return [(int(index), name, int(value, 16), int(size, 0), kind)
            for index, value, size, kind, section, name in rows if section != "UND"]


def copies(path):
    return {copy["name"]: (copy["offset"] if copy["address"] is None else copy["address"], copy["size"])
            for function in pfunct(path) for copy in function["copies"]}


def assemble_edited(target, flags, pattern, replacement):
    """RING as an object, after a substitution in the assembly of each of its three functions."""
    Path("ring.c").write_text(RING)
    text = run("clang", f"--target={target}", "-gdwarf-4", "-O2", *flags, "-S", "ring.c", "-o", "-").stdout
    text, count = re.subn(pattern, replacement, text, flags=re.M)
    assert count == 3
    Path("ring.s").write_text(text)
    run("clang", f"--target={target}", "-c", "ring.s")
    return "ring.o"


# clang stands in for the compilers that do these things, which cannot be installed beside gcc-multilib.
SHIFTED_ENTRIES = {
    "patchable": ("aarch64-linux-gnu", ["-fpatchable-function-entry=2"],
                  r"^(\w+:.*\n)(\.Lfunc_begin(?:.*\n)*?)(\tnop\n\tnop\n)", r"\1\3\2"),
    "prefix": ("aarch64-linux-gnu", [], r"^(\w+:.*\n)(\.Lfunc_begin\d+:\n)", r"\2\tnop\n\1"),
    "thumb bit": ("thumbv7m-none-eabi", ["-fverbose-asm"],
                  r"^(\t\.long\t\.Lfunc_begin\d+)(.*low_pc\n.*\n.*DW_AT_frame_base)",
                  r"\1+1\2"),
}


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize("kind", SHIFTED_ENTRIES)
def test_a_function_starts_at_its_symbol(kind, is_linked):
    path = assemble_edited(*SHIFTED_ENTRIES[kind])
    if is_linked:
        run("ld.lld", "-e", "ring_read", path, "-o", path := "program")
    assert copies(path) == {name: (value & ~1, size) for _, name, value, size, kind in readelf_symbols(path)
                            if kind == "FUNC"}
    assert [item["name"] for item in pfunct("--addr", "ring_reset", path)] == ["ring_reset"]


@pytest.mark.parametrize("where", [["-f", "ring_read"], ["--addr", "ring_read+4"], ["--addr", "ring_read+8"]])
def test_parameters_arrive_before_a_patchable_entry(where):
    [found] = pfunct("--locations", *where, assemble_edited(*SHIFTED_ENTRIES["patchable"]))
    assert [local["location"].get("register") for local in found["locals"]] == ["x0", "x1"]


def test_btf_has_the_functions_behind_patchable_entries():
    command("pahole", "--btf_encode_detached=ring.btf", assemble_edited(*SHIFTED_ENTRIES["patchable"]))
    assert sorted(output_of("pfunct", "ring.btf").split()) == ["ring_read", "ring_reset", "used"]


@pytest.mark.parametrize("target", ["powerpc64-linux-gnu -mabi=elfv1", "powerpc64le-linux-gnu",
                                    "mips-linux-gnu -mmicromips", "thumbv7m-none-eabi"])
def test_descriptors_local_entries_and_mode_bits(target):
    path = build(RING, clang_for(target) + " -O2")
    sizes = {name: size for _, name, _, size, kind in readelf_symbols(path) if kind == "FUNC"}
    assert {name: size for name, (_, size) in copies(path).items()} == sizes and len(sizes) == 3


MIXED = """
#include <stdio.h>
extern long table[], heap_start[], absent __attribute__((weak));
extern int from_plain(const char *text);
int counter;
static int quiet = 1;
long get_id(int which) { return which + quiet++; }
long sys_get_id(int) __attribute__((alias("get_id")));
static void *resolve(void) { return get_id; }
long chosen(int) __attribute__((ifunc("resolve")));
__asm__(".pushsection .text; .globl by_hand; .type by_hand, @function; by_hand: ret; .size by_hand, 1; .popsection");
int main(void) { return fputs(__func__, stdout) + table[1] + from_plain((char *)heap_start) + !&absent; }
"""
ASSEMBLY = """
.file "table.s"
.data; .globl table; .type table, @object; table: .quad 1, 2, 3; .size table, 24
.type own_table, @object; own_table: .quad 4; .size own_table, 8
.text; spot: ret
.section .note.GNU-stack, "", @progbits
"""
STATUSES = {"counter": "described", "quiet": "described", "get_id": "described", "sys_get_id": "alias",
            "table": "declared", "heap_start": "declared", "from_plain": "declared",
            "chosen": "indirect", "by_hand": "omitted", "own_table": "assembly", "spot": "label",
            "plain_only": "no_debug_info", "stdout": "imported", "__func__.0": "described"}


def build_mixed(*link_flags):
    Path("table.s").write_text(ASSEMBLY)
    run("gcc", "-g", "-c", "table.s")
    build("int plain_only; int from_plain(const char *text) { return plain_only; }", "gcc -g0", "plain.o")
    run("gcc", build(MIXED), "table.o", "plain.o", "-Wl,--defsym=heap_start=table+24", *link_flags, "-o", "program")
    return "program"


def assert_symbols_add_up(path):
    """Returns the status of each name."""
    report = json.loads(command("pglobal", "--json", "-vf", "--symbols", path).stdout)
    true = [row for row in readelf_symbols(path) if row[4] not in ("FILE", "SECTION")]
    assert [(item["index"], item["size"]) for item in report["items"]] == [(row[0], row[3]) for row in true]
    assert Counter(report["counts"]) == Counter(item["status"] for item in report["items"])
    assert all(item["described_by"] for item in report["items"] if item["status"] in ("described", "alias"))
    return {item["name"].partition("@")[0]: item["status"] for item in report["items"]}


@pytest.mark.parametrize("flags", ["-pie", "-no-pie", "-fuse-ld=lld"])
def test_every_symbol_has_a_status(flags):
    statuses = assert_symbols_add_up(build_mixed(flags))
    assert {name: statuses[name] for name in STATUSES} == STATUSES


def test_the_lists_and_the_undescribed_make_the_whole():
    path = build_mixed()
    listed = {item["symbol"] for item in pglobal("-s", path)} | copies(path).keys()
    rest = {item["name"] for item in pglobal("--undescribed", path) + pfunct("--undescribed", path)}
    assert listed | rest == {row[1] for row in readelf_symbols(path) if row[4] not in ("FILE", "SECTION")}
    assert listed & rest == {"table", "heap_start"}
    text = output_of("pfunct", "--undescribed", path)
    assert re.search(r" alias +sys_get_id /\* an alias of get_id; from input.c \*/\n", text)
    assert re.search(r"\n/\* \d+ symbols: 3 described, 1 alias, 1 declared, .*\*/\n$", text)


def test_what_assembly_or_the_linker_defines_is_not_undefined():
    path = build_mixed()
    found = {item["name"]: item for item in pglobal("-vfu", path)}
    true = {name: (value, size) for _, name, value, size, _ in readelf_symbols(path)}
    for name in ("table", "heap_start"):
        assert (found[name]["address"], found[name]["size"]) == true[name] and found[name]["from_declaration"]
    assert found["from_plain"]["declaration"] == "int from_plain(const char  *)"
    assert {name for name, item in found.items() if not item["defined"]} == {"absent", "fputs", "stdout"}
    assert "table" in [item["name"] for item in pglobal("input.o", "table.o")]


def test_a_function_is_found_by_an_alias():
    path = build_mixed()
    result = command("pfunct", path, "sys_get_id")
    assert (result.stdout, result.stderr) == ("long int get_id(int which);\n",
                                              "pfunct: 'sys_get_id' is an alias of get_id\n")
    assert "int which" in command("pfunct", "--locations", path, "sys_get_id").stdout
    assert "get_id+0x4" in output_of("pfunct", "--locations", "--addr", "sys_get_id+4", path)
    assert "'by_hand' is left out of its unit's debug info" in command("pfunct", path, "by_hand", status=1).stderr
    assert "'_start' is not covered" in command("pfunct", "--addr", "_start+1", path, status=1).stderr


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_what_cxx_compilers_make_up(compiler):
    statuses = assert_symbols_add_up(build("""
        struct a { virtual int f(); }; struct b { virtual int g(); }; struct c : a, b { c(); int g(); };
        c::c() {} int c::g() { static int once = f(); return once; }""", compiler))
    assert {statuses[name] for name in ("_ZTV1c", "_ZTI1c", "_ZTS1c")} == {"generated"}
    assert {statuses["_ZN1cC1Ev"], statuses["_ZN1cC2Ev"]} == {"described", "alias"}
    assert "no_debug_info" not in statuses.values()


def test_folded_static_functions():
    body = "(int n) { for (int i = 0; i < n; i++) sink += i * n; }"
    path = build(f"volatile int sink; static void a{body} static void b{body} void *both[] = {{ a, b }};", "gcc -O2")
    assert copies(path) == {name: (value, size) for _, name, value, size, kind in readelf_symbols(path)
                            if kind == "FUNC"} and len(copies(path)) == 2


def test_versions():
    Path("versions").write_text("V1 { global: seek; tell; local: *; }; V2 { global: seek; } V1;")
    path = build("""int seek_old(int to) { return to; } __asm__(".symver seek_old, seek@V1");
                    long seek(long to) { return to; } int tell(void) { return 1; }
                    __asm__(".symver seek, seek@@V2, remove");""",
                 "gcc -shared -fPIC -Wl,--version-script=versions", "library")
    true = {(row[1], row[2]) for row in readelf_symbols(path, "--dyn-syms") if row[4] == "FUNC"}
    run("strip", path, "-o", "stripped")
    for each in (path, "stripped"):
        found = json.loads(command("pfunct", "--json", "--symbols", each).stdout)["items"]
        assert true == {(item["name"].partition("@")[0] + "@" * (1 + item["default_version"]) + item["version"],
                         item["address"]) for item in found if item["exported"]} and len(true) == 3


def test_symbols_need_no_debug_info():
    build(RING, "gcc -g0", "plain.o")
    build(RING, "gcc -shared -fPIC", "linked")
    run("objcopy", "--only-keep-debug", "linked", "lost.debug")
    run("objcopy", "--strip-debug", "--add-gnu-debuglink=lost.debug", "linked")
    Path("lost.debug").unlink()
    run("ar", "rc", "plain.a", "plain.o")
    for path in ("plain.o", "linked", "plain.a", build(RING, clang_for("bpfel") + " -O2", "bpf.o")):
        if path == "bpf.o":
            run("llvm-strip", "--strip-debug", path)
        true = [(index, name, size) for index, name, _, size, kind in readelf_symbols(path) if kind == "FUNC"]
        assert [(item["index"], item["name"], item["size"]) for item in pfunct("--symtab", path)] == true
    assert "no debug info" in command("pfunct", "--symbols", "plain.o").stderr
    assert "no debug info" in command("pfunct", "plain.o", status=1).stderr
    assert assert_symbols_add_up("bpf.o")["ring_read"] == "described"


@pytest.mark.parametrize("compiler, is_typed", [("gcc -g1", False), ("g++ -g1", False), ("gcc", True), ("g++", True),
                                                ("clang++", True), ("clang -O2 -gline-tables-only", False)])
def test_debug_info_without_types_is_pointed_out(compiler, is_typed):
    path = build("void g(); static void inner() { g(); g(); } void f() { inner(); }", compiler)
    result = command("pfunct", "--json", "-f", "f", path)
    assert [item["typed"] for item in json.loads(result.stdout)["items"]] == [is_typed]
    assert ("compile with -g" in result.stderr) != is_typed


@pytest.mark.parametrize("flags, is_left_out", [("-flto", True), ("-flto -ffat-lto-objects", False)])
def test_a_part_that_awaits_lto_is_not_lost_in_silence(flags, is_left_out):
    run("ld", "-r", build("struct a { int x; } plain;", output="a.o"),
        build("struct b { int y; } later;", f"gcc {flags}", "b.o"), "-o", "mixed.o")
    for tool in ("pahole", "pglobal"):
        result = command(tool, "mixed.o")
        assert ("-flto are left out" in result.stderr, "struct b" not in result.stdout) == (is_left_out, is_left_out)


def test_units_that_are_passed_over_are_mentioned():
    assert "passed over" in command("pglobal", "--symbols", "-X", "input", build(RING)).stderr


def test_damage_to_what_the_linker_reads_is_survived():
    Path("versions").write_text("V1 { global: *; };")
    whole = Path(build_mixed("-rdynamic", "-Wl,--version-script=versions")).read_bytes()
    sections = Elf("program").sections
    targets = [sections[name] for name in (".dynsym", ".gnu.version", ".gnu.version_d", ".dynamic", ".rela.dyn",
                                           ".symtab")] + [(64, 500)]  # the program headers
    generator = random.Random(1)
    for start, size in targets * 4:
        damaged = bytearray(whole)
        for _ in range(6):
            damaged[start + generator.randrange(size)] = generator.randrange(256)
        Path("damaged").write_bytes(damaged)
        result = command("pglobal", "--json", "--totals=symbol", "damaged", status=None)
        report = json.loads(result.stdout)
        assert result.returncode == bool(report["problems"])
        assert sum(row["size"] for row in report["items"]) == report["total"]["size"]


@pytest.mark.heavy
@pytest.mark.parametrize("name, alias", [("vmlinux", "__x64_sys_getpid"),
                                         ("arm64-vmlinux", "create_kpti_ng_temp_pgd"), ("xfs.ko", "init_module")])
def test_real_symbols_add_up(name, alias):
    path = real_input(name)
    statuses = assert_symbols_add_up(path)
    functions = [statuses[row[1].partition("@")[0]] for row in readelf_symbols(path) if row[4] == "FUNC"]
    assert sum(status not in ("described", "alias", "declared") for status in functions) < len(functions) / 100
    assert statuses[alias] == "alias"
    assert name != "vmlinux" or statuses["init_top_pgt"] == "declared"
