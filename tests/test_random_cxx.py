"""Random C++ hierarchies: layouts are the compiler's and add up, and advice compiles to its numbers."""

from dataclasses import replace
from pathlib import Path

from support import layouts, pahole
from support.compiler import with_compilers
from support.random_cxx import Maker, build_and_ask
from support.seeds import assert_no_faults, each_seed, generator

FAMILIES, FAMILY_SIZE = 20, 6
POINTER_BITS = 64

each_compiler = with_compilers(["g++ -gdwarf-5", "g++ -gdwarf-4", "clang++ -gdwarf-5", "clang++ -gdwarf-4",
                                "clang++-19", "g++-16", "clang++-22"])


def make_classes(seed, *labels):
    maker = Maker(generator(seed, *labels))
    return [each for _ in range(FAMILIES) for each in maker.family(FAMILY_SIZE)]


def without_arguments(name):
    return name.partition("<")[0]


def row_name(row):
    """The plain name of a member or base. clang names a base by the alias that the source used."""
    return without_arguments(row.name).rpartition("::")[2].removesuffix("_t")


def layouts_of(classes, text):
    by_name = {without_arguments(each.name): each for each in layouts(text)}
    return [by_name[each.scope + each.name] for each in classes]


def mask(first, bits):
    return (1 << bits) - 1 << first


def live_bits(cls, told, whole=True):
    """A mask of the bits that hold data in an object, or in the part that is the same in every object."""
    places = told[cls.name]
    live = mask(0, POINTER_BITS) if cls.dynamic else 0
    for member in cls.members:
        if "no_unique_address" not in member.pattern:
            live |= mask(*places[member.name])
    for base in cls.direct_bases() + cls.virtual_bases() * whole:
        if places[base.name][1]:
            live |= live_bits(base, told, whole=False) << places[base.name][0]
    return live


def faults_in_base(row, base, printed, place):
    first, most_bits = place
    if row.bit != first:
        yield f"{base.name} printed at {row.offset}, is at {first // 8}"
    if row.bits > most_bits:
        yield f"{base.name} occupies at most {most_bits // 8} bytes, not {row.size}"
    later = [other.bit for other in printed.members if other.bit > row.bit and other.bits]
    if later and row.bit + row.bits > min(later):
        yield f"{base.name} is said to occupy bytes that are reused"


def faults_in(cls, printed, told):
    places = told[cls.name]
    rows = {row_name(row): row for row in printed.members if not row.name.startswith("_vptr")}
    kinds = ({member.name: "member" for member in cls.members}
             | {base.name: "base" for base in cls.direct_bases()}
             | {base.name: "virtual base" for base in cls.virtual_bases()})
    for name in {base.name for base in cls.virtual_bases()} - rows.keys():
        del kinds[name]
        yield f"virtual base {name} has no row"
    if {name: row.kind for name, row in rows.items()} != kinds:
        yield f"the rows should be {kinds}"
        return
    if 8 * printed.size != places["sizeof"][1]:
        yield f"size printed as {printed.size}, is {places['sizeof'][1] // 8}"
    for name in (member.name for member in cls.members):
        if (rows[name].bit, rows[name].bits) != places[name]:
            yield f"(bit, bits) of {name} printed as {rows[name].bit, rows[name].bits}, is {places[name]}"
    for base in cls.direct_bases() + cls.virtual_bases():
        if base.name in rows:
            yield from faults_in_base(rows[base.name], base, printed, places[base.name])
    uncovered = live_bits(cls, told)
    for row in printed.members:
        uncovered &= ~mask(row.bit, row.bits)
    if uncovered:
        yield f"bit {uncovered.bit_length() - 1} holds data, but lies in no row"
    yield from printed.accounting_faults()


def describe(faults, cls, printed):
    source = "".join(each.source() for each in cls.needs())
    return [f"{'; '.join(faults)}\n{source}{printed.text}"] if faults else []


@each_seed
@each_compiler
def test_layouts_are_the_compilers(compiler, seed):
    classes = make_classes(seed, compiler)
    told = build_and_ask(classes, compiler, "program")
    prints = layouts_of(classes, pahole("program"))
    assert_no_faults([report for cls, printed in zip(classes, prints)
                      for report in describe(list(faults_in(cls, printed, told)), cls, printed)])


def as_advised(cls, printed):
    """A class like `cls`, with the printed order and the printed types for its bit-fields."""
    members = {member.name: member for member in cls.members}
    rows = [row for row in printed.members if row.name in members]
    assert len(rows) == len(members), f"members lost or gained:\n{printed.text}"
    return replace(cls, name=cls.name + "_advised", members=[
        replace(members[row.name], pattern=row.declaration.rpartition(f" {row.name}:")[0])
        if members[row.name].width else members[row.name] for row in rows])


@each_seed
@each_compiler
def test_advice_compiles_to_its_numbers(compiler, seed):
    classes = make_classes(seed, compiler, "advice")
    told = build_and_ask(classes, compiler, "program")
    before = layouts_of(classes, pahole("-M", "program"))
    Path("names").write_text("".join(f"{each.name}\n" for each in before))
    after = layouts_of(classes, pahole("-M", "-k", "-C", "file://names", "program"))

    changed = [(cls, old, new) for cls, old, new in zip(classes, before, after) if new.members != old.members]
    advice = [as_advised(cls, new) for cls, _, new in changed]
    told |= build_and_ask(advice, compiler, "advised")

    reports = []
    for (cls, old, new), advised in zip(changed, advice):
        faults = list(faults_in(advised, new, told))
        # The note warns that members may lie earlier than printed. The saving must hold all the same.
        if "is POD" in new.text and told[advised.name]["sizeof"][1] <= 8 * new.size:
            faults = []
        if new.size >= old.size:
            faults.append("members moved for no gain")
        reports += describe(faults, cls, new)
    assert_no_faults(reports)
    assert any(cls.bases for cls, _, _ in changed), "no class with a base got advice"
