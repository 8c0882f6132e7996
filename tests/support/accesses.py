"""Judging the attribution of samples against what tests/programs/accesses/tracer.c saw."""

import bisect
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from .access_programs import program
from .commands import ROOT, output_of, run
from .perf_data import ADDR, EXACT, IP, PERIOD, REGS_USER, TID, TIME, USER, Event, PerfData

TRACER = ROOT / "tests/programs/accesses/tracer.c"
READ, WRITE, ATOMIC, PREFETCH, THREAD_LOCAL, PER_CPU, IN_FRAME, INDEXED = (1 << bit for bit in range(8))
PID = 7


class Machine(NamedTuple):
    name: str
    mask: int  # of the registers that the tracer saves
    pc: int  # its index among those


X86_64, ARM64 = Machine("x86_64", 0xff01ff, 8), Machine("aarch64", 2 ** 33 - 1, 32)


class Row(NamedTuple):
    """A line of tests/drivers/heat_rows.c."""
    binary: str
    address: int
    samples: int
    outcome: str
    reason: str
    flags: int
    width: int
    type: str
    offset: int
    path: str
    variable: str
    by_address: int
    addressed: int
    latency: int
    other_core: int

    @property
    def member(self):
        return f"{self.type}.{self.path}"


def driver_lines(*arguments, **options):
    return [line.split("\t") for line in output_of("tests/heat_rows", *arguments, **options).splitlines()]


def rows_of(*arguments):
    return [Row(*(kind(field) for kind, field in zip(Row.__annotations__.values(), fields[1:])))
            for fields in driver_lines(*arguments)]


class Functions:
    """The functions of a program, by address. A cold part or a helper counts for its k_PATTERN."""

    def __init__(self, path):
        rows = [line.split(None, 3) for line in run("llvm-nm", "-SC", "--defined-only", path).stdout.splitlines()]
        self.all = sorted((int(start, 16), int(size, 16), name.split("(")[0].split(".")[0].removesuffix("_part"))
                          for start, size, kind, name in (row for row in rows if len(row) == 4)
                          if kind in "tTW" and int(size, 16))

    def at(self, address):
        start, size, name = self.all[bisect.bisect(self.all, (address + 1,)) - 1]
        return name if 0 <= address - start < size else None


def sample_every_instruction(path, machine, base=0x10000000):
    """The rows for an exact sample at each instruction of a binary, which need not run here."""
    profile = PerfData(Event("cycles", type=0, precise=2), arch=machine.name)
    profile.load(PID, path, base)
    listing = run("llvm-objdump", "-d", "--no-show-raw-insn", "--section=.text", path).stdout
    for line in listing.splitlines():
        address, separator, _ = line.partition(": ")
        if separator and line.startswith(" "):
            profile.sample(PID, base + int(address, 16), misc=USER | EXACT)
    return rows_of(profile.write())


def build_traced(seed, compiler, is_cxx, output="traced"):
    """`compiler` is the start of a command. The tracer is C, and must be linked last."""
    source = Path(f"{output}.cc" if is_cxx else f"{output}.c")
    source.write_text(program(seed, is_cxx))
    run(*compiler, "-g", "-w", "-Wl,--build-id,-z,now", *["-fno-rtti", "-fno-threadsafe-statics"] * is_cxx, source,
        "-xc", TRACER, "-o", output)
    return output


class Truth:
    """What one run of a traced program printed."""

    def __init__(self, path, text, machine=X86_64):
        self.path, self.machine, self.functions = path, machine, Functions(path)
        self.members, self.objects, self.faults = defaultdict(list), [], []
        for kind, *fields in map(str.split, text.splitlines()):
            if kind == "bias":
                self.bias = int(fields[0])
            elif kind == "object":
                self.objects.append((*map(int, fields[:3]), fields[3]))
            elif kind == "member":
                self.members[fields[0]].append((fields[1], *map(int, fields[2:5]), fields[5]))
            else:
                address, *registers = map(int, fields)
                count = machine.mask.bit_count()
                if self.functions.at(registers[machine.pc] - self.bias):
                    self.faults.append((address, registers[:count], registers[33:33 + count]))

    def names(self, type_name, offset, width):
        """Every true (type, path) of a byte, in the type and in all that it embeds. Paths have no brackets."""
        found = set()
        for name, start, size, stride, inner in self.members[type_name]:
            is_bit_field = not stride
            if not start - (width - 1 if is_bit_field else 0) <= offset < start + size:
                continue
            if inner == "-":
                found.add((type_name, name))
                continue
            below = self.names(inner, (offset - start) % stride, width)
            found |= below | {(type_name, path if name == "-" else f"{name}.{path}")
                              for holder, path in below if holder == inner}
        return found

    def names_at(self, address, width=1):
        for start, count, size, type_name in self.objects:
            if 0 <= address - start < count * size:
                return self.names(type_name, (address - start) % size, width)
        return set()

    def profile(self, kind):
        """A sample for each access. "exact" has the ip, "address" the data address too, "timer" what comes after."""
        fields = IP | TID | TIME | PERIOD | {"exact": 0, "address": ADDR, "timer": REGS_USER}[kind]
        event = Event(fields=fields, registers=self.machine.mask * (kind == "timer"))
        if kind != "timer":
            event.name, event.type, event.precise = "cycles", 0, 2
        profile = PerfData(event, arch=self.machine.name)
        profile.load(PID, self.path, self.bias)
        for address, before, after in self.faults:
            registers = after if kind == "timer" else before
            profile.sample(PID, registers[self.machine.pc], misc=USER | EXACT * (kind != "timer"), address=address,
                           registers=registers)
        return profile.write(f"{kind}.data")

    def judge(self, kind):
        """Count each instruction once, as named or missed; and list what is wrong."""
        touched, verdicts, faults = defaultdict(set), Counter(), []
        for address, before, _ in self.faults:
            touched[before[self.machine.pc] - self.bias].add(address)
        rows = defaultdict(list)
        for row in rows_of(self.profile(kind)):
            rows[row.address].append(row)
        assert sum(row.samples for each in rows.values() for row in each) == len(self.faults)
        for instruction, addresses in touched.items():
            function = self.functions.at(instruction)
            named = [row for row in rows[instruction] if row.outcome == "member"]
            for row in named:
                fits = [bool(claims(row) & self.names_at(address, row.width)) for address in addresses]
                # With addresses, one instruction may have a row for each member that it reaches.
                if not (all(fits) if len(rows[instruction]) == 1 and not row.by_address else any(fits)):
                    faults.append(f"{kind}: {function} at {instruction:#x}: {row.member}, not "
                                  f"{sorted(self.names_at(list(addresses)[fits.index(False)], row.width))}")
            if any(map(self.names_at, addresses)) and (kind == "address" or "unnamed" not in function):
                verdicts["named" if named else function] += 1
        return verdicts, faults


def claims(row):
    """The (type, path) of each alternative of a row, as Truth.names() spells them."""
    paths = row.path.replace("[]", "").split("|")
    return {(row.type, "_vptr" if path.startswith("_vptr") else path) for path in paths}
