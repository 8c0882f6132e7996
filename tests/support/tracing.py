"""For the tests of ctracer: small stand-ins for a kernel, binary logs made by hand, and reading text logs."""

import re
import struct
from pathlib import Path
from typing import NamedTuple

from .commands import ROOT, SANITIZE, command, run
from .compiler import build

RUNTIME = ROOT / "ctracer/runtime"
SAMPLES = ROOT / "tests/samples"
SANITIZER_FLAGS = [f"-fsanitize={SANITIZE}", "-fno-sanitize-recover=all"] if SANITIZE else []
ENTRY, EXIT = 0, 1


def kernel(source, compiler="gcc", output="vmlinux"):
    """What ctracer needs of a kernel: optimized code, debug information, a banner and a build ID."""
    source += '\nconst char linux_banner[] = "";'
    return build(source, f"{compiler} -O2 -fno-pie -nostdlib -static -Wl,--build-id,-e0", output)


def ctracer(*arguments, **options):
    return command("ctracer", *arguments, **options)


def lines(path):
    return Path(path).read_text().splitlines()


def build_converter(source="ctracer2ostra.c", output="ctracer2ostra"):
    run("gcc", "-Wall", "-Wextra", "-Werror", *SANITIZER_FLAGS, "-I", RUNTIME, "-o", output,
        RUNTIME / "ctracer_convert.c", "-x", "c", source)
    return Path(output).resolve()


def generated_layout(directory="."):
    source = Path(directory, "ctracer_methods.c").read_text()
    return int(re.search(r"ctracer_layout = (\w+)ULL", source)[1], 16)


def record(state, time, probe=0, event=ENTRY, entered=None, address=0x1000, result=0, pid=1, comm=b"sh",
           pointer=0, context=0, order="<"):
    """One record of version 1, as docs/ctracer.md describes it."""
    head = struct.pack(order + "4Q2I16s3B5x", time, time if entered is None else entered, address,
                       result % 2 ** 64, pid, probe, comm, event, pointer, context)
    return head + state + bytes(-len(state) % 8)


def chunk(layout, record_size, statuses, records, cpu=0, cpus=1, first=0, dropped=0, session=7, version=1,
          order="<"):
    """One reading of a CPU's file. `statuses` has (missed, errno) for each probe."""
    header = struct.pack(order + "8s2I5Q4I64s", b"CTRACER", 0x01020304, version, layout, session, first,
                         len(records), dropped, cpu, cpus, record_size, len(statuses), b"6.1.0-test")
    return b"".join([header, *(struct.pack(order + "QI4x", *status) for status in statuses), *records])


class Record(NamedTuple):
    time: int
    cpu: int
    pid: int
    comm: str
    context: str
    event: str
    function: str
    address: str
    entered: int
    result: str
    pointer: str
    state: dict


class TextLog:
    def __init__(self, text):
        rows = [line.split(":") for line in text.splitlines()]
        self.preamble = [row for row in rows if row[0][0] == "#"]
        names = [columns[0] for columns in self.about("field")]
        self.records = [Record(*map(int, row[:3]), *row[3:8], int(row[8]), *row[9:11],
                               dict(zip(names, row[11:])))
                        for row in rows if row[0][0] != "#"]

    def about(self, kind):
        """The columns of each line of the preamble that starts with #`kind`."""
        return [row[1:] for row in self.preamble if row[0] == "#" + kind]

    def calls(self, function):
        """(entry, exit) of each call that has both."""
        own = [record for record in self.records if record.function == function]
        entries = {(record.pid, record.time): record for record in own if record.event == "entry"}
        return [(entries[record.pid, record.entered], record) for record in own
                if record.event == "exit" and (record.pid, record.entered) in entries]
