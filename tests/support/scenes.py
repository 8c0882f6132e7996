"""Timer profiles that a test makes up, so that verdicts depend on neither the scheduler nor the load.

The program's functions take a pointer, and are never run. A scene says which thread is in which of them, when:

    scene = Scene("struct s { long a, b; }; void bump(struct s *s) { s->a++; }")
    scene.run(Work("bump", 0x7000), Work("bump", 0x7000))        # two threads at once, on two CPUs
    scene.save()
"""

import itertools
import re
import struct
from dataclasses import dataclass
from pathlib import Path

from .commands import run
from .compiler import build

BUILD_ID = bytes(range(20))
PERIOD = 250_000  # nanoseconds
PID = 100
HEAP = 0x10000000

SAMPLE_FIELDS = 1 << 0 | 1 << 1 | 1 << 2 | 1 << 7 | 1 << 8  # IP, TID, TIME, CPU, PERIOD
SAMPLE_REGS_USER = 1 << 12
SAMPLE_MEMORY = 1 << 3 | 1 << 14 | 1 << 15  # ADDR, WEIGHT, DATA_SRC
TYPE_SOFTWARE, TYPE_RAW, PRECISE_IP = 1, 4, 2 << 15
REGISTERS = 1 << 4 | 1 << 5 | 1 << 7 | 1 << 8  # si, di, sp, ip
ATTR_FLAGS = 1 << 8 | 1 << 9 | 1 << 17 | 1 << 23  # mmap, comm, mmap_data, mmap2
RECORD_COMM, RECORD_SAMPLE, RECORD_MMAP2 = 3, 9, 10
MISC_USER, MISC_BUILD_ID, MISC_EXACT_IP = 2, 1 << 14, 1 << 14
MAP_SHARED, MAP_PRIVATE = 1, 2

# Data sources, after union perf_mem_data_src: the operation, the level at bit 5, and the snoop at bit 19.
LOAD_FROM_L1 = 0x02 | (0x02 | 0x08) << 5 | 0x02 << 19
STORE_TO_L1 = 0x04 | (0x02 | 0x08) << 5 | 0x01 << 19
LOAD_HITM = 0x02 | (0x02 | 0x40) << 5 | 0x10 << 19
LOAD_FROM_PEER = 0x02 | (0x02 | 0x20) << 5 | 0x02 << 38  # as Arm's SPE tells it


@dataclass
class Work:
    """A thread that stalls in `function`, or in each of several by turns, with `objects` as its argument."""
    function: str
    objects: "int | range | list" = HEAP
    access: int = 0  # which of the function's accesses to memory takes the stall
    second: int = 0  # its second argument
    pid: int = PID
    tid: int = 0  # by default, one for each place among the arguments of Scene.run()
    cpu: int = -1  # likewise
    source: int = LOAD_FROM_L1  # what a PMU says of the access


def record(kind, misc, body):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


class Scene:
    def __init__(self, source, compiler="gcc", has_registers=True, has_pmu=False):
        self.compiler = f"{compiler} -O2 -no-pie -fno-pie -fcf-protection=none -Wl,--build-id=0x{BUILD_ID.hex()}"
        self.program = Path(build(source + "\nint main(void) { return 0; }", self.compiler, "program")).resolve()
        self.source = self.program.with_suffix(".cc" if "++" in compiler else ".c")
        self.has_registers = has_registers
        self.has_pmu = has_pmu  # its samples are precise, and have a data address and a data source
        self.records, self.time, self.pids = [], 10**9, set()
        self.stalls = {}  # for each function, the instructions that follow its accesses
        self.accesses = {}  # likewise those of the accesses, each with its displacement
        listing = run("objdump", "-dC", "--no-show-raw-insn", self.program).stdout
        for name, body in re.findall(r"^\w+ <([\w:]+).*>:\n((?:.+\n)+)", listing, re.M):
            lines = re.findall(r"^ *(\w+):\t(.*)", body, re.M)
            found = [(at, text, after) for (at, text), (after, _) in itertools.pairwise(lines)
                     if re.search(r"\(%r(di|si|ip)|\(,%r", text) and not re.match("lea|nop", text)]
            self.stalls[name] = [int(after, 16) for _, _, after in found]
            self.accesses[name] = [(int(at, 16), int(re.search(r"(-?0x\w+)?\(", text)[1] or "0", 16))
                                   for at, text, _ in found]

    def address_of(self, variable):
        return int(re.search(rf"^(\w+) . {variable}$", run("nm", self.program).stdout, re.M)[1], 16)

    def start_process(self, pid):
        if pid in self.pids:
            return
        self.pids.add(pid)
        self.records.append(record(RECORD_COMM, MISC_USER, struct.pack("<II", pid, pid) + b"program\0"))
        for offset, address, size, flags in re.findall(r"LOAD +(\S+) (\S+) \S+ \S+ (\S+) (...)",
                                                       run("readelf", "-lW", self.program).stdout):
            inside = int(address, 16) % 4096
            self.records.append(record(RECORD_MMAP2, MISC_USER | MISC_BUILD_ID, struct.pack(
                "<IIQQQB3x20sII", pid, pid, int(address, 16) - inside, (inside + int(size, 16) + 4095) & -4096,
                int(offset, 16) - inside, len(BUILD_ID), BUILD_ID, 1 | 2 * ("W" in flags) | 4 * ("E" in flags),
                MAP_PRIVATE) + bytes(self.program) + b"\0"))

    def map_file(self, pid, address, offset, flags):
        """Two pages of one and the same file."""
        self.start_process(pid)
        self.records.append(record(RECORD_MMAP2, MISC_USER | 1 << 13, struct.pack(
            "<IIQQQIIQQII", pid, pid, address, 8192, offset, 0, 1, 77, 0, 3, flags) + b"/memfd:board (deleted)\0"))

    def sample(self, work, place, function, pointer):
        exact_ip, displacement = self.accesses[function][work.access]
        ip = exact_ip if self.has_pmu else self.stalls[function][work.access]
        self.start_process(work.pid)
        body = struct.pack("<QIIQ", ip, work.pid, work.tid or work.pid + 1 + place, self.time + place)
        if self.has_pmu:
            body += struct.pack("<Q", pointer + displacement)
        body += struct.pack("<QQ", place if work.cpu < 0 else work.cpu, PERIOD)
        if self.has_registers:
            body += struct.pack("<5Q", 2, work.second, pointer, 0x7ffd0000, ip)
        if self.has_pmu:
            body += struct.pack("<QQ", 100, work.source)
        self.records.append(record(RECORD_SAMPLE, MISC_USER | MISC_EXACT_IP * self.has_pmu, body))

    def run(self, *threads, samples=200):
        """The threads run side by side, for so many samples each."""
        for step in range(samples):
            for place, work in enumerate(threads):
                functions = work.function.split()
                objects = [work.objects] if isinstance(work.objects, int) else work.objects
                self.sample(work, place, functions[step % len(functions)],
                            objects[step // len(functions) % len(objects)])
            self.time += PERIOD
        return self

    def save(self, path="perf.data"):
        fields = SAMPLE_FIELDS | SAMPLE_REGS_USER * self.has_registers | SAMPLE_MEMORY * self.has_pmu
        attr = struct.pack("<IIQQQQQ32xQ8x", TYPE_RAW if self.has_pmu else TYPE_SOFTWARE, 96, 0, PERIOD, fields, 0,
                           ATTR_FLAGS | PRECISE_IP * self.has_pmu, REGISTERS * self.has_registers)
        attr += struct.pack("<QQ", 0, 0)
        data = b"".join(self.records)
        header = struct.pack("<8s8Q32x", b"PERFILE2", 104, len(attr), 104, len(attr), 104 + len(attr), len(data), 0, 0)
        Path(path).write_bytes(header + attr + data)
        return self

    def rebuild(self):
        """Compile the source again, as it is now, with all warnings as errors."""
        program, *flags = self.compiler.split()
        run(program, "-g", "-Wall", "-Werror", *flags, self.source, "-o", self.program)
        return self.program
