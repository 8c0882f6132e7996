"""Random programs of several C++ units, from several compilers: advice holds where the class was compiled.

Each unit has classes of the same names in its anonymous namespace, which differ in their special members,
and all units share some classes. Whether a base is POD, and so lends its tail padding, then depends on
the unit and on its compiler. The judge is that compiler, which is asked about every order of the members.
"""

import itertools
import json
from dataclasses import dataclass

from support import Probe, build, pahole, run
from support.compiler import with_compilers
from support.seeds import assert_no_faults, each_seed, generator

SPECIAL_MEMBERS = [
    "", "", "@();", "@(int);", "@() = default;", "explicit @() = default;", "@(int) = delete;", "@(const @ &);",
    "@(const @ &) = default;", "@(const @ &) = delete;", "@(@ &&) = default;", "~@();", "~@() = default;",
    "@ &operator=(const @ &);", "@ &operator=(const @ &) = default;", "@ &operator=(const @ &) = delete;",
    "@ &operator=(@ &&);", "@ &operator=(@ &&) = default;", "template <class T> @(T) {}", "void act(int);",
]
BASE_DATA = ["long id; char state;", "long id; int state;", "int id; char state;", "long id = 1; char state;"]
TYPES = ["char", "short", "int", "long", "long"]
UNITS, OWN_CLASSES, SHARED_CLASSES = 4, 14, 8
FLAGS = "-fPIC -fno-eliminate-unused-debug-types"


@dataclass
class Derived:
    name: str
    base: str  # the source of the base, which is called after the class
    members: dict  # name: type

    def source(self, name, order):
        members = " ".join(f"{self.members[each]} {each};" for each in order)
        return f"struct {name} : {self.name}_base {{ {members} }};\n"

    def definition(self):
        return self.base + self.source(self.name, self.members)


def make_class(rng, name, member_prefix, base_data):
    special = " ".join(dict.fromkeys(one_of_each_kind(rng))).replace("@", f"{name}_base")
    members = {f"{member_prefix}{i}": rng.choice(TYPES) for i in range(rng.randint(2, 3))}
    return Derived(name, f"struct {name}_base {{ {special} {base_data} }};\n", members)


def one_of_each_kind(rng):
    """One or two special members that do not declare the same method."""
    chosen = rng.sample(SPECIAL_MEMBERS, rng.choice([1, 1, 2]))
    return {each.removeprefix("explicit ").partition(")")[0]: each for each in chosen}.values()


def unit_source(shared, own, number):
    uses = " + ".join(f"(({each.name} *)p)->id" for each in shared + own)
    return ("".join(each.definition() for each in shared)
            + f"namespace {{\n{''.join(each.definition() for each in own)}}}\n"
            + f"long use{number}(void *p) {{ return {uses}; }}\n")


def every_order(classes, compiler):
    """For each class, {order: (size, offsets)}."""
    orders = [(each, order, f"{each.name}_order{i}") for each in classes
              for i, order in enumerate(itertools.permutations(each.members))]
    probe = Probe("".join([*(each.base for each in classes),
                           *(each.source(name, order) for each, order, name in orders)]))
    keys = [(probe.number(f"sizeof({name})"),
             [probe.number(f"__builtin_offsetof({name}, {member})") for member in order])
            for _, order, name in orders]
    told = probe.answers(compiler + " -g0")
    found = {each.name: {} for each in classes}
    for (each, order, _), (size, offsets) in zip(orders, keys):
        found[each.name][order] = told[size], [told[offset] for offset in offsets]
    return found


def fields_of(plan):
    return {member["name"]: member["bit_offset"] // 8 for member in plan["layout"]["members"]
            if member["role"] == "field"}


def fault_of(plan, orders):
    if plan["refusal"]:
        return f"no advice: {plan['refusal']}"
    fields = fields_of(plan)
    size, offsets = orders[tuple(fields)]
    least = min(size for size, _ in orders.values())
    states_doubt = "is POD" in " ".join(plan["notes"])
    if size > plan["new_size"] or (not states_doubt and size != plan["new_size"]):
        return f"{plan['new_size']} bytes were promised, and the order takes {size}"
    if not states_doubt and offsets != list(fields.values()):
        return f"the offsets are {offsets}, not {fields}"
    if least < plan["new_size"] and (plan["proven"] or not states_doubt):
        return f"{least} bytes are possible, and no doubt is stated"
    return None


def faults_of_unit(classes, compiler, plans):
    orders = every_order(classes, compiler)
    for each in classes:
        size = orders[each.name][tuple(each.members)][0]
        # Compilers that disagree on a shared base give one class two layouts, each with its own plan.
        faults = [fault_of(plan, orders[each.name]) for plan in plans
                  if plan["name"].rpartition("::")[2] == each.name and plan["size"] == size
                  and fields_of(plan).keys() == each.members.keys()]
        if all(faults):
            yield f"{compiler}: {faults or 'no plan'}\n{each.definition()}"


@each_seed
@with_compilers(["g++", "clang++", "clang++-19", "g++ clang++ clang++-19", "g++-16", "clang++-22",
                 "g++ g++-16 clang++ clang++-22"], name="compilers")
def test_advice_holds_in_every_unit(compilers, seed):
    rng = generator(seed, compilers)
    shared = [make_class(rng, f"Shared{i}", "s", rng.choice(BASE_DATA)) for i in range(SHARED_CLASSES)]
    base_data = [rng.choice(BASE_DATA) for _ in range(OWN_CLASSES)]
    units, objects = [], []
    for number, program in zip(range(UNITS), itertools.cycle(compilers.split())):
        compiler = f"{program} -std=c++{rng.choice([17, 20])} -gdwarf-{rng.choice([4, 5, 5])}"
        own = [make_class(rng, f"Own{i}", f"u{number}_", data) for i, data in enumerate(base_data)]
        whole_classes = "-fstandalone-debug" if "clang" in program else ""
        objects.append(build(unit_source(shared, own, number), f"{compiler} {FLAGS} {whole_classes}",
                             f"unit{number}.o"))
        units.append((shared + own, compiler))
    run("g++", "-shared", *objects, "-o", "forward.so")
    run("g++", "-shared", *reversed(objects), "-o", "backward.so")

    names = ",".join(each.name for each in units[0][0])
    advice = pahole("--json", "-k", "-C", names, "-j1", "forward.so")
    for jobs in 2, 4:
        assert pahole("--json", "-k", "-C", names, f"-j{jobs}", "forward.so") == advice
    plans = json.loads(advice)["items"]
    assert (sorted(pahole("-P", "forward.so").splitlines()) == sorted(pahole("-P", "backward.so").splitlines()))
    assert_no_faults([fault for classes, compiler in units for fault in faults_of_unit(classes, compiler, plans)])
    assert any(plan["new_size"] < plan["size"] for plan in plans), "no class got advice"
    assert any(plan["proven"] for plan in plans), "nothing was proven"
