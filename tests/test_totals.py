"""pglobal --totals counts each allocated byte once, as readelf, size and the flashed image bear out."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from support import build, clang_for, command, real_input, run

FIELDS = ("size", "ram", "flash", "described", "undescribed", "remainder")
FIRMWARE = """
char buffer[300];
int level = 3;
extern int level_too __attribute__((alias("level")));
const short table[20] = { 1, 2 };
const char *plain(int);
static int scale(int n) { static int calls; return n * calls++ + table[n]; }
int main(void) { buffer[level] = *plain(scale(level)); return *(const volatile char *)"a literal of some length"; }
"""
PLAIN = """char hidden[70] = { 1 }; const char *plain(int n) { return n ? hidden : "another literal"; }"""
CORTEX_M = """
MEMORY { FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 64K  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 16K }
SECTIONS {
    /DISCARD/ : { *(.ARM.exidx*) }
    .text : { *(.text*) *(.rodata*) . = ALIGN(4); } > FLASH
    .init_array : { *(.init_array) } > FLASH
    .ramfunc : { *(.ramfunc) . = ALIGN(4); } > RAM AT > FLASH
    .data : { *(.data*) . = ALIGN(4); } > RAM AT > FLASH
    .bss : { *(.bss*) } > RAM
    .stack (NOLOAD) : { . += 1024; } > RAM
}
"""


def allocated_sections(path):
    """{name: (address, size)}, by readelf."""
    text = run("readelf", "-SW", path).stdout
    rows = re.findall(r"^ *\[ *\d+\] (\S+) +\w+ +(\w+) \w+ (\w+) \w+ +(\w*A\w*) ", text, re.M)
    sizes = Counter()
    for name, _, size, _ in rows:
        sizes[name] += int(size, 16)
    return {name: (int(address, 16), sizes[name]) for name, address, _, _ in rows if sizes[name]}


def totals(*arguments):
    """The sum and the rows of each kind, which must each add up to it."""
    report = json.loads(command("pglobal", "--json", "--totals", *arguments).stdout)
    tables = {kind: [row for row in report["items"] if row["kind"] == kind] for kind in ("section", "file", "symbol")}
    for rows in tables.values():
        assert {field: sum(row[field] for row in rows) for field in FIELDS} == report["total"]
        assert all(row["size"] == row["described"] + row["undescribed"] + row["remainder"] > 0 for row in rows)
    return report["total"], tables


def totals_by_readelf(path):
    total, tables = totals(path)
    true = {name: size for name, (_, size) in allocated_sections(path).items()}
    by_symbols = Counter()
    for row in tables["symbol"]:
        by_symbols[row["section"]] += row["size"]
    assert {row["name"]: row["size"] for row in tables["section"]} == by_symbols == true
    return total, tables


def assert_agrees_with_size(path, total):
    text, data, bss = (int(word) for word in run("size", "--common", "-t", path).stdout.splitlines()[-1].split()[:3])
    assert (total["ram"], total["flash"]) == (data + bss, text + data)


def link(compiler, *flags, source=FIRMWARE, linker=None):
    objects = build(source, compiler, "main.o"), build(PLAIN, compiler + " -g0", "plain.o")
    run(*(linker or compiler).split(), *objects, *flags, "-o", "image")
    return "image"


def assert_firmware_is_explained(tables, int_size):
    assert sum(row["name"] in ("level", "level_too") for row in tables["symbol"]) == 1
    rows = {(row["name"] or "").removesuffix("_too"): row for row in tables["symbol"]}
    assert [(rows[name]["ram"], rows[name]["flash"], rows[name]["file"]) for name in ("buffer", "level")] == [
        (300, 0, "main.c"), (int_size, int_size, "main.c")]
    assert (rows["hidden"]["undescribed"], rows["hidden"]["reason"]) == (70, "no_debug_info")
    assert rows["main"]["described_by"] == "main"


@pytest.mark.parametrize("compiler", ["gcc", "gcc -O2 -static", "clang -O1 -fuse-ld=lld", "gcc -gsplit-dwarf"])
def test_x86_64(compiler):
    path = link(compiler)
    total, tables = totals_by_readelf(path)
    assert_agrees_with_size(path, total)
    assert_firmware_is_explained(tables, 4)


def test_avr():
    path = link("avr-gcc -mmcu=atmega328p -Os -gdwarf-4", "-nostdlib", "-lgcc",
                source=FIRMWARE + '__attribute__((section(".eeprom"))) char saved[9] = { 1 };')
    total, tables = totals_by_readelf(path)
    sizes = {name: size for name, (_, size) in allocated_sections(path).items()}
    assert (total["ram"], total["flash"]) == (sizes[".data"] + sizes[".bss"], sizes[".text"] + sizes[".data"])
    assert total["size"] == sum(sizes.values()) and sizes[".eeprom"] == 9
    assert_firmware_is_explained(tables, 2)
    [data] = [row for row in tables["section"] if row["name"] == ".data"]
    assert data["remainder"] - len("a literal of some length\0another literal\0") in (0, 1)


def test_cortex_m():
    Path("board.ld").write_text(CORTEX_M)
    source = FIRMWARE + """__attribute__((section(".ramfunc"))) int fast(int n) { return n + 1; }
                           __attribute__((constructor)) void early(void) { level = 1; }"""
    path = link(clang_for("thumbv7m-none-eabi") + " -Os", "-T", "board.ld", "-e", "main",
                source=source, linker="ld.lld")
    total, tables = totals_by_readelf(path)
    run("llvm-objcopy", "-O", "binary", path, "flash.bin")
    assert total["flash"] == Path("flash.bin").stat().st_size
    assert total["ram"] == sum(size for address, size in allocated_sections(path).values() if address >= 0x20000000)
    assert_firmware_is_explained(tables, 4)


@pytest.mark.parametrize("compiler", ["gcc -fcommon", "gcc -O2 -fdata-sections -ffunction-sections",
                                      clang_for("powerpc64-linux-gnu -mabi=elfv1")])
def test_objects_and_archives(compiler):
    run("ar", "rc", "both.a", build(FIRMWARE + "__thread int own = 1, zeroed;", compiler, "main.o"),
        build(PLAIN, compiler + " -g0", "plain.o"))
    total, tables = totals("both.a")
    assert_agrees_with_size("both.a", total)
    assert_firmware_is_explained(tables, 4)
    assert sorted(row["name"] for row in tables["file"]) == ["main.c", "plain.c"]


def test_without_debug_info_or_symbols():
    path = link("gcc")
    whole, tables = totals(path)
    run("objcopy", "--only-keep-debug", path, "image.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=image.debug", path, "stripped")
    assert totals("stripped")[0] == totals("image.debug")[0] == whole
    assert "name the program instead" in command("pglobal", "--totals", "image.debug").stderr
    run("objcopy", "--strip-all", "--keep-section=.debug_*", path, "no-symbols")
    assert totals_by_readelf("no-symbols")[0]["described"] == whole["described"]
    Path("image.debug").unlink()
    total, _ = totals_by_readelf("stripped")
    assert total["remainder"] == whole["size"] and "no debug info" in command("pglobal", "--totals", "stripped").stderr


def test_text():
    path = link("gcc")
    total, _ = totals(path)
    text = command("pglobal", "--totals", path).stdout
    assert re.search(r"\n +70 +70 +70  \.data +hidden /\* no_debug_info \*/\n", text)
    assert re.search(r"\n +300 +300 +0  \.bss +buffer /\* main.c \*/\n", text)
    assert f"/* RAM: {total['ram']}, flash: {total['flash']} */\n" in text and "(remainder)" in text
    narrow = command("pglobal", "--totals=section", "-s", path)
    assert ".bss" in narrow.stdout and "buffer" not in narrow.stdout and "--static has no effect" in narrow.stderr
    assert "-flto" in command("pglobal", "--totals", build(FIRMWARE, "gcc -flto")).stderr


@pytest.mark.heavy
def test_the_kernel():
    total, _ = totals_by_readelf(real_input("vmlinux"))
    assert_agrees_with_size(real_input("vmlinux"), total)
    assert total["described"] > total["size"] / 3
