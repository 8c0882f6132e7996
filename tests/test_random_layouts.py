"""Random structs and unions: every number printed is the compiler's, on every target."""

import pytest

from support import clang_for, layouts, pahole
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
@pytest.mark.parametrize("compiler", ["gcc", "gcc -m32", *map(clang_for, TARGETS)])
def test_layouts_are_the_compilers(compiler, version, seed):
    compiler += f" -gdwarf-{version}"
    maker = Maker(generator(seed, compiler), compiler, unrecorded=True)
    records = [maker.record(1, 10, "union" if index % 8 == 7 else "struct") for index in range(RECORDS)]
    path = build_records(records, compiler)

    printed = {each.name: each for each in layouts(pahole(path))}
    sizes = {name: int(size) for name, size, _ in map(str.split, pahole("--sizes", path).splitlines())}

    assert_no_faults([f"{fault}\n{record.source()}{printed[record.tag].text}"
                      for record, true in zip(records, true_layouts(records, compiler))
                      for fault in faults_of(printed[record.tag], true, sizes[record.tag])])
