"""Functions and variables meet their ELF symbols, on any machine, and no symbol is lost."""

import re
from functools import partial
from pathlib import Path

import pytest

from support import build, clang_for, command, run
from support.commands import items_of, output_of

RING = """
struct ring { long head, tail; };
static __attribute__((noinline)) long used(struct ring *r) { return r->head - r->tail; }
long ring_read(struct ring *r, long count) { return used(r) + count; }
void ring_reset(struct ring *r) { r->head = r->tail = 0; }
"""

pfunct = partial(items_of, "pfunct")


def readelf_symbols(path, table="--syms"):
    """(index, name, value, size, type) of each defined symbol with a name; of .symtab, if there is one."""
    text = run("readelf", "-W", table, path).stdout.rpartition("Symbol table")[2]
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
