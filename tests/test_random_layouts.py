"""Random structs and unions: every number printed is the compiler's, on every target."""

import pytest

from support import clang_for, layouts, pahole
from support.compiler import with_compilers
from support.random_c import Maker, build_records, difference, true_layouts
from support.seeds import assert_no_faults, each_seed, generator

TARGETS = ["x86_64-linux-gnu", "i386-linux-gnu", "aarch64-linux-gnu", "armv7-linux-gnueabihf",
           "powerpc64-linux-gnu", "s390x-linux-gnu", "riscv64-linux-gnu", "mips-linux-gnu"]
RECORDS = 50


def faults_of(printed, true, listed_size):
    if wrong := difference(printed, true):
        yield wrong
    if listed_size != true.size:
        yield f"--sizes gives {listed_size}, is {true.size}"
    if true.kind == "struct":
        if printed.size != true.size:
            yield f"size printed as {printed.size}, is {true.size}"
        yield from printed.accounting_faults()


@each_seed
@pytest.mark.parametrize("version", [2, 4, 5])
@with_compilers(["gcc", "gcc -m32", *map(clang_for, TARGETS), "gcc-16", "gcc-16 -m32", "clang-22"])
def test_layouts_are_the_compilers(compiler, version, seed):
    check_layouts(f"{compiler} -gdwarf-{version}", seed)


@each_seed
@with_compilers(["xtensa-lx106-elf-gcc", *(clang_for(target, clang) for clang in ("clang-19", "clang-22")
                                           for target in [*TARGETS, "loongarch64-linux-gnu", "sparcv9"])])
def test_newer_compilers_and_more_targets(compiler, seed):
    check_layouts(compiler, seed)


def check_layouts(compiler, seed):
    maker = Maker(generator(seed, compiler), compiler, unrecorded=True)
    records = [maker.record(1, 10, "union" if index % 8 == 7 else "struct") for index in range(RECORDS)]
    path = build_records(records, compiler)

    printed = {each.name: each for each in layouts(pahole(path))}
    sizes = {name: int(size) for name, size, _ in map(str.split, pahole("--sizes", path).splitlines())}

    assert_no_faults([f"{fault}\n{record.source()}{printed[record.tag].text}"
                      for record, true in zip(records, true_layouts(records, compiler))
                      for fault in faults_of(printed[record.tag], true, sizes[record.tag])])
