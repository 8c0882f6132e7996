"""Random structs: the advice of -k is true, smallest, and the smallest edit, on every target.

True: declared in the printed order, the struct compiles to the printed numbers. The other two come
from exhaustive searches in a model of the placement rules, which the compiler checks on every struct.
"""

from dataclasses import dataclass, replace

from support import Layout, Probe, clang_for, layouts, pahole
from support.compiler import with_compilers
from support.orders import Puzzle, Shape, moves_in
from support.random_c import Field, Maker, Record, build_records, difference, source_of, true_layouts
from support.seeds import assert_no_faults, each_seed, generator

HOST_COMPILERS = ["gcc -gdwarf-5", "gcc -gdwarf-4", "clang -gdwarf-5", "clang -gdwarf-4",
                  "clang-19", "gcc-16", "clang-22"]
CROSS_TARGETS = ["i386-linux-gnu", "x86_64-linux-gnux32", "armv7-linux-gnueabihf", "aarch64-linux-gnu",
                 "powerpc-linux-gnu", "powerpc64-linux-gnu", "powerpc64le-linux-gnu",
                 "s390x-linux-gnu -march=z10 -grecord-command-line",
                 "riscv32-unknown-elf", "riscv64-linux-gnu", "mips-linux-gnu", "mips64el-linux-gnuabi64",
                 "avr", "msp430", "bpfel", "bpfeb", "hexagon",
                 "sparc -fintegrated-as", "sparcv9 -fintegrated-as"]
NEWER_TARGETS = ["i386-linux-gnu", "aarch64-linux-gnu", "thumbv7em-none-eabi", "loongarch64-linux-gnu",
                 "s390x-linux-gnu -march=z13 -grecord-command-line", "avr"]
CROSS_COMPILERS = ["gcc -m32", "gcc -mx32", "avr-gcc -gdwarf-4", "xtensa-lx106-elf-gcc -gdwarf-5",
                   "gcc -m32 -malign-double", "gcc-16 -m32", *map(clang_for, CROSS_TARGETS),
                   *(clang_for(target, clang) for clang in ("clang-19", "clang-22")
                     for target in NEWER_TARGETS)]
MOST_MEMBERS_FOR_FEWEST_MOVES = 8


@dataclass
class Measured:
    record: Record
    true: Layout
    puzzle: Puzzle
    signed: dict  # for each bit-field


def reordered(record, order):
    return replace(record, fields=[record.fields[i] for i in order])


def shape_of(member, align, compiler):
    if member.width is None:
        return Shape(member.bits, 8 * align)
    if compiler.startswith("avr-gcc"):  # there, a bit-field's type has no say in its place
        return Shape(member.bits, 1)
    return Shape(member.bits, 8 * align, 8 * member.size)


def alignment_of(each):
    """An expression for the alignment of a field inside a struct, which _Alignof does not always give."""
    declaration = replace(each, width=None, pattern=f"{each.type} @") if each.type else each
    text = declaration.source(named=True).replace("_on,", "_on_again,").replace("_off ", "_off_again ")
    return f"__builtin_offsetof(struct {{ char first; {text} }}, {each.name})"


def measure_all(records, compiler):
    probe = Probe(source_of(records))
    asked = [(probe.number(alignment_of(Field("whole", f"{record.type} @"))),
              [probe.number(alignment_of(each)) for each in record.fields],
              {each.name: probe.number(f"({each.type})-1 < 0") for each in record.fields if each.type})
             for record in records]
    told = probe.answers(compiler + " -g0")
    found = []
    for record, true, (align, aligns, signs) in zip(records, true_layouts(records, compiler), asked):
        shapes = [shape_of(member, told[key], compiler) for member, key in zip(true.members, aligns)]
        puzzle = Puzzle(shapes, 8 * told[align], record.fields[-1].flexible)
        assert puzzle.first_bits() == [member.bit for member in true.members], \
            f"the test's model of the ABI is wrong for\n{record.source()}"
        found.append(Measured(record, true, puzzle, {name: told[key] for name, key in signs.items()}))
    return found


def least_sizes(originals, compiler):
    sizes, orders = zip(*(original.puzzle.smallest() for original in originals))
    best = [reordered(original.record, order) for original, order in zip(originals, orders)]
    assert tuple(true.size for true in true_layouts(best, compiler)) == sizes, "the test's model is wrong"
    return sizes


def key(member):
    """A name for any member: an anonymous one goes by the first inside it."""
    return member.name or key(member.members[0])


def order_in(printed, original):
    keys = [key(member) for member in original.true.members]
    assert sorted(map(key, printed.members)) == sorted(keys), f"members lost or gained:\n{printed.text}"
    return [keys.index(key(member)) for member in printed.members]


def as_advised(original, printed):
    """The record in the printed order, with the printed types for its bit-fields."""
    record = reordered(original.record, order_in(printed, original))
    assert not any(each.flexible for each in record.fields[:-1]), f"flexible array moved:\n{printed.text}"
    record.fields = [replace(each, type=row.declaration.rpartition(f" {each.name}:")[0])
                     if each.type else each for each, row in zip(record.fields, printed.members)]
    return record


def faults_in_truth(printed, original, advised):
    if printed.size != advised.true.size:
        yield f"size printed as {printed.size}, compiles to {advised.true.size}"
    if wrong := difference(printed, advised.true):
        yield wrong
    if advised.signed != original.signed:
        yield "a bit-field changed its signedness"
    saved = original.true.size - printed.size
    if (f"saved {saved} byte" in printed.text) != (saved > 0):
        yield f"{saved} bytes were saved"
    yield from printed.accounting_faults()


def faults_in_size(printed, original, least):
    # gcc leaves _Atomic out of DWARF 4, and then the gap before such a member is only a hint.
    is_excused = "This assumes that" in printed.text and "_Atomic" in original.record.source()
    if "No advice" in printed.text or ("not proven" in printed.text and not is_excused):
        yield "no proven advice"
    if printed.size > least:
        yield f"{least} bytes are possible"
    units = {member.name: member.size for member in original.true.members if member.width}
    if printed.size >= least and any(printed[name].size != size for name, size in units.items()):
        yield "a bit-field was demoted for no gain"


def faults_in_moves(printed, original, advised):
    order = order_in(printed, original)
    moves = printed.text.count("/* Moving ")
    if moves != moves_in(order):
        yield f"{moves} moves are announced for an order that takes {moves_in(order)}"
    if len(order) <= MOST_MEMBERS_FOR_FEWEST_MOVES:
        shapes = [shape for _, shape in sorted(zip(order, advised.puzzle.shapes))]
        if replace(advised.puzzle, shapes=shapes).reachable(printed.size, moves - 1):
            yield f"fewer than {moves} moves give this size"


def check_advice(compiler, seed, count, least_members, most_members):
    maker = Maker(generator(seed, compiler, most_members), compiler, unrecorded=False)
    records = [maker.record(least_members, most_members) for _ in range(count)]
    text = pahole("-kV", "-C", ",".join(record.tag for record in records), build_records(records, compiler))
    by_name = {each.name: each for each in layouts(text)}
    prints = [by_name[record.tag] for record in records]

    originals = measure_all(records, compiler)
    advice = measure_all(list(map(as_advised, originals, prints)), compiler)
    faults = []
    for printed, original, advised, least in zip(prints, originals, advice, least_sizes(originals, compiler)):
        found = [*faults_in_truth(printed, original, advised), *faults_in_size(printed, original, least),
                 *faults_in_moves(printed, original, advised)]
        if found:
            faults.append(f"{'; '.join(found)}\n{original.record.source()}{printed.text}")
    assert_no_faults(faults)


@each_seed
@with_compilers(HOST_COMPILERS)
def test_small_structs(compiler, seed):
    check_advice(compiler, seed, count=100, least_members=3, most_members=8)


@each_seed
@with_compilers(HOST_COMPILERS)
def test_larger_structs(compiler, seed):
    check_advice(compiler, seed, count=30, least_members=9, most_members=12)


@each_seed
@with_compilers(CROSS_COMPILERS)
def test_cross_targets(compiler, seed):
    check_advice(compiler, seed, count=40, least_members=3, most_members=7)
