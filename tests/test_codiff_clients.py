"""Random libraries with random edits. An old client, run with the new library, says which edits are breaks.

A library is many independent cases. Every name in case 7 starts with k7_, and the client runs each case in a
process of its own. Each member and parameter has a value that one side stores and the other checks.
"""

import copy
import itertools
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support import command, run
from support.seeds import assert_no_faults, each_seed, generator

CASES = 60
INTEGERS = ["char", "short", "int", "unsigned", "long", "unsigned long"]
SCALARS = [*INTEGERS, "float", "double"]


@dataclass
class Value:
    """A member, a parameter or a result. `type` is a scalar's name, "enum", or a Record."""
    name: str
    type: object
    number: int
    length: int = 0
    bits: int = 0
    is_pointer: bool = False
    is_wrapped: bool = False  # in a struct of its own, which has the same bytes


@dataclass(eq=False)
class Record:
    name: str
    members: list
    extra: str = ""
    attribute: str = ""


@dataclass
class Case:
    prefix: str
    records: list = field(default_factory=list)
    constants: list = field(default_factory=lambda: ["A", "B", "C"])
    parameters: list = field(default_factory=list)
    result: Value = None
    attribute: str = ""
    is_exported: bool = True
    virtuals: list = field(default_factory=list)
    pure: str = ""
    is_instantiated: bool = True

    def declare(self, value):
        if isinstance(value.type, Record):
            kind = f"struct {value.type.name} {'*' * value.is_pointer}"
        else:
            kind = f"enum {self.prefix}e" if value.type == "enum" else value.type
        shape = f"[{value.length}]" if value.length else f":{value.bits}" if value.bits else ""
        return f"struct {{ {kind} in{shape}; }} {value.name}" if value.is_wrapped else f"{kind} {value.name}{shape}"

    def leaves(self, value, path, pointees=None):
        """(expression, expected value) for each scalar. Statements that make pointers valid go to `pointees`."""
        path += ".in" * value.is_wrapped
        for each in [f"{path}[{i}]" for i in range(value.length)] or [path]:
            if not isinstance(value.type, Record):
                yield each, self.prefix + "B" if value.type == "enum" else value.number % 2 ** (value.bits or 7)
                continue
            if value.is_pointer and pointees is not None:
                pointees.append(f"{each} = (struct {value.type.name} *)take();")
            for member in value.type.members:
                yield from self.leaves(member, each + ("->" if value.is_pointer else ".") + member.name, pointees)

    def store(self, value):
        pointees = []
        stores = [f"{path} = {number};" for path, number in self.leaves(value, value.name, pointees)]
        return f"{self.declare(value)}; spoil(&{value.name}, sizeof {value.name}); {' '.join(pointees + stores)}"

    def check(self, value):
        return " ".join(f"if ({path} != {number}) __builtin_trap();" for path, number in self.leaves(value, value.name))

    def prototype(self):
        head = self.declare(self.result).removesuffix(self.result.name)
        return f"{self.attribute} {head} {self.prefix}f({', '.join(map(self.declare, self.parameters))})"

    def header(self):
        p = self.prefix
        lines = [f"enum {p}e {{ {', '.join(p + name for name in self.constants)} }};"]
        lines += [f"struct {record.attribute} {record.name} {{ "
                  f"{' '.join(self.declare(member) + ';' for member in record.members)} {record.extra} }};"
                  for record in self.records]
        if self.virtuals:
            methods = " ".join(f"virtual int {name}(){' = 0' * (name == self.pure)};" for name in self.virtuals)
            lines += [f"struct {p}c {{ virtual ~{p}c(); {methods} int own() {{ return 1; }} }}; int {p}g({p}c *);",
                      f"template <class T> struct {p}t {{ T v; T get() {{ return v; }} }};",
                      f"extern template struct {p}t<long>;" * self.is_instantiated]
        return "\n".join([*lines, self.prototype() + ";"])

    def library(self):
        p = self.prefix
        lines = [f"{self.prototype()} {{ {' '.join(map(self.check, self.parameters))} {self.store(self.result)} "
                 f"return {self.result.name}; }}"] * self.is_exported
        if self.virtuals:
            lines += [f"{p}c::~{p}c() {{}} int {p}g({p}c *c) {{ return c->m1() + c->own() + {p}t<short>{{0}}.get(); }}",
                      f"template struct {p}t<long>;" * self.is_instantiated,
                      *(f"int {p}c::{name}() {{ return {name[1:]}; }}" for name in self.virtuals)]
        return "\n".join(lines)

    def client(self):
        p = self.prefix
        call = f"{self.declare(self.result)} = {p}f({', '.join(each.name for each in self.parameters)});"
        lines = [*map(self.store, self.parameters), call, self.check(self.result)]
        if self.virtuals:
            lines += [f"struct : {p}c {{ int m1() {{ return 40; }} }} own; {p}c plain, *volatile c = &plain;",
                      f"if ({p}g(&own) != 41 || {p}t<long>{{3}}.get() != 3) __builtin_trap();",
                      *(f"if (c->{name}() != {name[1:]}) __builtin_trap();" for name in self.virtuals)]
        return f"static void {p}run(void) {{ {' '.join(lines)} }}"


class Author:
    def __init__(self, rng, is_cxx):
        self.rng, self.is_cxx, self.numbers = rng, is_cxx, itertools.count(3, 2)

    def value(self, case, is_member=False):
        rng, number = self.rng, next(self.numbers)
        value = Value(f"v{number}", rng.choice([*SCALARS, "enum"]), number)
        if case.records and rng.random() < (0.3 if is_member else 0.6):
            value.type, value.is_pointer = rng.choice(case.records), rng.random() < 0.5
        elif is_member and rng.random() < 0.2:
            value.length = rng.randint(1, 3)
        elif is_member and rng.random() < 0.2:
            value.type, value.bits = "unsigned", rng.randint(1, 7)
        return value

    def case(self, index):
        case = Case(f"k{index}_")
        for number in range(self.rng.randint(1, 3)):
            members = [self.value(case, True) for _ in range(self.rng.randint(1, 4))]
            case.records.append(Record(f"{case.prefix}s{number}", members))
        case.parameters = [self.value(case) for _ in range(self.rng.randint(1, 3))]
        case.result = self.value(case)
        if self.is_cxx and self.rng.random() < 0.5:
            case.virtuals = ["m1", "m2", "m3"]
        return case

    def harmless_edit(self, case):
        member = self.rng.choice(self.rng.choice(case.records).members)
        edit = self.rng.choice(["nothing", "rename", "append", "wrap"])
        if edit == "rename":
            member.name += "_renamed"
        elif edit == "append":
            case.constants.append("D")
        elif edit == "wrap":
            member.is_wrapped = not member.bits and not isinstance(member.type, Record)
        return edit

    def risky_edit(self, case):
        rng, record = self.rng, self.rng.choice(case.records)
        members, member = record.members, rng.choice(record.members)
        scalars = [each for each in [*members, *case.parameters, case.result] if each.type in SCALARS and not each.bits]
        edits = {
            "insert member": lambda: members.insert(rng.randint(0, len(members)), self.value(Case(""), True)),
            "remove member": lambda: len(members) > 1 and members.remove(member),
            "shuffle": lambda: rng.shuffle(members),
            "retype": lambda: scalars and setattr(rng.choice(scalars), "type", rng.choice(SCALARS)),
            "widen": lambda: setattr(member, "bits" if member.bits else "length", (member.bits or member.length) + 1),
            "pack": lambda: setattr(record, "attribute", "__attribute__((packed))"),
            "insert constant": lambda: case.constants.insert(0, "Z"),
            "insert parameter": lambda: case.parameters.insert(rng.randint(0, 1), self.value(case)),
            "remove function": lambda: setattr(case, "is_exported", False),
        }
        # gcc shows a convention only by where the parameters are, and may not say that of a struct.
        if any(each.is_pointer or not isinstance(each.type, Record) for each in case.parameters):
            edits["convention"] = lambda: setattr(case, "attribute", "__attribute__((ms_abi))")
        if self.is_cxx:
            edits["destructor"] = lambda: setattr(record, "extra", f"~{record.name}() {{}}")
            edits["copy constructor"] = lambda: setattr(record, "extra", (
                f"{record.name}() = default; {record.name}(const {record.name} &o) "
                "{ __builtin_memcpy((void *)this, &o, sizeof o); }"))
        if case.virtuals:
            edits["insert virtual"] = lambda: case.virtuals.insert(rng.randint(0, 3), "m4")
            edits["shuffle virtuals"] = lambda: rng.shuffle(case.virtuals)
            edits["pure"] = lambda: setattr(case, "pure", rng.choice(case.virtuals))
            edits["remove instance"] = lambda: setattr(case, "is_instantiated", False)
        name = rng.choice(sorted(edits))
        edits[name]()
        return name


HELPERS = """static inline void spoil(void *p, unsigned long n) { __builtin_memset(p, 0xa5, n); }
    static inline void *take(void) { void *p = __builtin_malloc(65536); spoil(p, 65536); return p; }\n"""
MAIN = """#include <stdio.h>\n#include <sys/prctl.h>\n#include <sys/wait.h>\n#include <unistd.h>
    int main(void) { void (*cases[])(void) = {%s};
        prctl(PR_SET_DUMPABLE, 0);
        for (unsigned i = 0; i < sizeof cases / sizeof *cases; i++) {
            int status;
            if (!fork()) { cases[i](); _exit(0); }
            if (wait(&status) < 0 || status) printf("%%u\\n", i);
        } }"""


def build_library(cases, directory, compiler, suffix):
    """Two units, so that types are merged."""
    Path(directory).mkdir()
    header = HELPERS + "\n".join(case.header() for case in cases) + "\n"
    for number in range(2):
        bodies = "\n".join(case.library() for case in cases[number::2])
        Path(directory, f"u{number}{suffix}").write_text(header + bodies)
    run(*compiler.split(), "-g", "-w", "-shared", "-fPIC", f"u0{suffix}", f"u1{suffix}", "-o", "libx.so", cwd=directory)
    return directory + "/libx.so"


def build_client(cases, compiler, suffix, directory):
    """Its references are weak, so that a missing symbol ends only the case that needs it."""
    Path("client" + suffix).write_text(
        HELPERS + "\n".join(case.header() + case.client() for case in cases) + "\n" +
        MAIN % ", ".join(case.prefix + "run" for case in cases))
    run(compiler, "-w", "-fPIC", "-c", "client" + suffix)
    run("objcopy", "--wildcard", "--weaken-symbol=*k[0-9]*_*", "client.o")
    run(compiler, "client.o", "-Wl,--no-as-needed", "-L" + directory, "-lx", "-o", "client")


def failing_cases(directory):
    return set(map(int, run("./client", env={"LD_LIBRARY_PATH": directory}).stdout.split()))


def flagged_cases(old, new):
    """The number of each case that breaks, and why."""
    done = command("codiff", "--fail_on=abi", "--json", old, new, status=None)
    breaks = [each for each in json.loads(done.stdout)["abi"]["findings"] if each["verdict"] == "breaks"]
    assert done.returncode == (2 if breaks else 0)
    return {int(re.search(r"k(\d+)_", each["symbol"])[1]): f"{each['name']}: {each['reason']}" for each in breaks}


@each_seed
@pytest.mark.parametrize("compilers, suffix", [(("gcc", "clang-19"), ".c"), (("g++", "clang++-19"), ".cc")],
                         ids=["c", "c++"])
def test_the_gate_agrees_with_an_old_client(seed, compilers, suffix):
    author = Author(generator(seed, suffix), suffix == ".cc")
    old = [author.case(index) for index in range(CASES)]
    new = copy.deepcopy(old)
    harmless = set(range(0, CASES, 4))
    edits = [author.harmless_edit(case) if index in harmless else author.risky_edit(case)
             for index, case in enumerate(new)]
    ways = [f"{compiler} {level}" for compiler in compilers for level in ("-O0", "-O2")]
    olds = [build_library(old, f"old{number}", way, suffix) for number, way in enumerate(ways)]
    faults = [f"{a} against {b}: {why}" for a, b in itertools.product(olds, olds)
              for why in flagged_cases(a, b).values()]
    for number in author.rng.randrange(2), 2 + author.rng.randrange(2):
        library = build_library(new, f"new{number}", ways[number], suffix)
        build_client(old, ways[number].split()[0], suffix, f"old{number}")
        assert failing_cases(f"old{number}") == set()
        failing = failing_cases(f"new{number}")
        assert len(failing) > CASES / 5 and not failing & harmless
        for before in olds:
            flagged = flagged_cases(before, library)
            faults += [f"{before} to {library}: missed '{edits[index]}'\n{new[index].header()}"
                       for index in failing - set(flagged)]
            faults += [f"{before} to {library}: invented '{flagged[index]}' for '{edits[index]}'\n{new[index].header()}"
                       for index in harmless & set(flagged)]
    assert_no_faults(faults)
