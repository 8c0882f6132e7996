"""perf.data files made by hand, in every form, after <linux/perf_event.h>.

    data = PerfData()
    data.comm(7, "prog")
    data.mmap(7, 0x1000, 0x1000, "/bin/prog")
    data.sample(7, 0x1234)
    data.write("perf.data")
"""

import json
import re
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .commands import command, run

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT,
 DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR) = (1 << bit for bit in range(20))
WEIGHT_STRUCT = 1 << 24
KERNEL, USER = 1, 2
EXEC = DATA = SYNTHESIZED = 1 << 13
EXACT = HAS_BUILD_ID = 1 << 14
MMAP_DATA_FLAG, SAMPLE_ID_ALL_FLAG, PRECISE_FLAG = 17, 18, 15


@dataclass
class Event:
    name: str = "cpu-clock"
    type: int = 1
    config: int = 0
    fields: int = IP | TID | TIME | PERIOD
    period: int = 1
    precise: int = 0
    read_format: int = 0
    branches: int = 0
    registers: int = 0


def padded(text, unit=8):
    return text.encode() + bytes(unit - len(text.encode()) % unit)


def build_id_of(path):
    return bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1])


def symbols_of(path):
    """Addresses by name."""
    rows = map(str.split, run("nm", "--defined-only", path).stdout.splitlines())
    return {name: int(address, 16) for address, _, name in rows}


class PerfData:
    """Records get rising times, unless they are given one. Event N has the ID 100 + N."""

    def __init__(self, *events, order="<", arch="x86_64", attr_size=128, has_trailers=True):
        self.events = events or (Event(),)
        self.order, self.attr_size, self.has_trailers = order, attr_size, has_trailers
        self.records, self.build_ids, self.now = [], [], 0
        self.features = {3: self.string("host"), 6: self.string(arch)}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def string(self, text):
        return self.pack("I", len(padded(text, 64))) + padded(text, 64)

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body=b"", misc=0):
        self.records.append(self.record(kind, body, misc))

    def time(self, given):
        self.now += 1000
        return self.now if given is None else given

    def side_band(self, kind, pid, body, misc=0, time=None):
        parts = {TID: self.pack("ii", pid, pid), TIME: self.pack("Q", self.time(time)), ID: self.pack("Q", 100),
                 STREAM_ID: bytes(8), CPU: bytes(8), IDENTIFIER: self.pack("Q", 100)}
        trailer = b"".join(part for bit, part in parts.items() if self.events[0].fields & bit and self.has_trailers)
        self.add(kind, body + trailer, misc)

    def comm(self, pid, name, tid=None, misc=EXEC, time=None):
        self.side_band(3, pid, self.pack("ii", pid, tid or pid) + padded(name), misc, time)

    def fork(self, parent, pid, tid=None, misc=0, kind=7):
        self.side_band(kind, pid, self.pack("4iQ", pid, parent, tid or pid, parent, self.now), misc)

    def exit(self, pid, tid=None):
        self.fork(pid, pid, tid, kind=4)

    def mmap(self, pid, start, size, path, offset=0, mode="r-xp", inode=1, generation=0, build_id=b"", old=False,
             time=None):
        misc = (KERNEL if pid == -1 else USER) | DATA * ("x" not in mode) | HAS_BUILD_ID * bool(build_id)
        body = self.pack("ii3Q", pid, pid, start, size, offset)
        if not old:
            body += self.pack("B3x20s", len(build_id), build_id) if build_id else self.pack("IIQQ", 8, 1, inode,
                                                                                            generation)
            body += self.pack("II", sum(1 << i for i in range(3) if mode[i] != "-"), 1 if mode[3] == "s" else 2)
        self.side_band(1 if old else 10, pid, body + padded(str(path)), misc, time)

    def load(self, pid, path, base, name=None, listed=True):
        """Map the segments of an ELF file as the loader does."""
        name = name or Path(path).resolve()
        for offset, address, size, flags in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ (...)",
                                                       run("readelf", "-lW", path).stdout):
            offset, address, size = (int(number, 16) for number in (offset, address, size))
            self.mmap(pid, base + address & ~0xfff, (address % 0x1000 + size + 0xfff) & ~0xfff, name, offset & ~0xfff,
                      f"r{'w' if 'W' in flags else '-'}{'x' if 'E' in flags else '-'}p")
        if listed:
            self.list_binary(name, build_id_of(path))

    def list_binary(self, path, build_id, mode=USER, has_size=True):
        body = self.pack("i20sB3x", -1, build_id, len(build_id) * has_size) + padded(str(path), 64)
        self.build_ids.append((body, mode | has_size << 15))

    def sample(self, pid, ip, tid=None, event=0, misc=USER, time=None, period=1, address=0, chain=(), raw=bytes(4),
               registers=None, stack=b"", weight=0, source=0):
        """`registers` has a value for each bit of the event's mask, or is None as for a kernel thread."""
        attr = self.events[event]
        word = self.pack("Q", 0x5a5a)
        dump = self.pack(f"{1 + len(registers)}Q", 2, *registers) if registers else bytes(8)
        times, counter = (attr.read_format & 3).bit_count(), 1 + (attr.read_format & 0x14).bit_count()
        parts = {
            IDENTIFIER: self.pack("Q", 100 + event), IP: self.pack("Q", ip), TID: self.pack("ii", pid, tid or pid),
            TIME: self.pack("Q", self.time(time)), ADDR: self.pack("Q", address), ID: self.pack("Q", 100 + event),
            STREAM_ID: word, CPU: self.pack("II", 1, 0), PERIOD: self.pack("Q", period),
            READ: (self.pack("Q", 2) + word * counter) * bool(attr.read_format & 8) + word * (times + counter),
            CALLCHAIN: self.pack(f"{1 + len(chain)}Q", len(chain), *(each % 2 ** 64 for each in chain)),
            RAW: self.pack("I", len(raw)) + raw,
            BRANCH_STACK: self.pack("Q", 2) + word * (6 + (attr.branches >> 17 & 1) + 2 * (attr.branches >> 19 & 1)),
            REGS_USER: dump,
            STACK_USER: self.pack("Q", len(stack)) + stack + self.pack("Q", len(stack)) * bool(stack),
            WEIGHT: self.pack("Q", weight), WEIGHT_STRUCT: self.pack("Q", 0x7777 << 32 | weight),
            DATA_SRC: self.pack("Q", source), TRANSACTION: word, REGS_INTR: dump, PHYS_ADDR: word}
        self.add(9, b"".join(part for bit, part in parts.items() if attr.fields & bit), misc)

    def end_round(self):
        self.add(68)

    def attr(self, event):
        bits = {MMAP_DATA_FLAG: (1, 1), SAMPLE_ID_ALL_FLAG: (self.has_trailers, 1), PRECISE_FLAG: (event.precise, 2)}
        flags = sum(value << (first if self.order == "<" else 64 - first - width)
                    for first, (value, width) in bits.items())
        whole = self.pack("II5Q24xQQ8xQ", event.type, self.attr_size, event.config, event.period, event.fields,
                          event.read_format, flags, event.branches, event.registers * bool(event.fields & REGS_USER),
                          event.registers * bool(event.fields & REGS_INTR))
        return whole.ljust(self.attr_size, b"\0")[:self.attr_size]

    def all_features(self):
        names = self.pack("II", len(self.events), self.attr_size) + b"".join(
            self.attr(event) + self.pack("I", 1) + self.string(event.name) + self.pack("Q", 100 + index)
            for index, event in enumerate(self.events))
        return dict(sorted((self.features | {12: names}).items()))

    def data(self, compression):
        """`compression` is None or a record type. Records straddle the pieces of the frame."""
        plain = b"".join(self.records)
        if not compression:
            return plain
        frame = bytearray(subprocess.run(["zstd", "--no-check"], input=plain, stdout=subprocess.PIPE,
                                         check=True).stdout)
        pieces = [bytes(frame[start:start + 37]) for start in range(0, len(frame), 37)]
        if compression == 83:
            pieces = [self.pack("Q", len(piece)) + piece + bytes(-len(piece) % 8) for piece in pieces]
        return b"".join(self.record(compression, piece) for piece in pieces)

    def as_pipe(self, compression=None):
        start = [self.pack("QQ", 0x32454c4946524550, 16)]
        start += [self.record(64, self.attr(event) + self.pack("Q", 100 + i)) for i, event in enumerate(self.events)]
        start += [self.record(80, self.pack("Q", bit) + body) for bit, body in self.all_features().items()]
        start += [self.record(67, *entry) for entry in self.build_ids]
        return b"".join(start) + self.data(compression)

    def as_file(self, compression=None, long_size=8, header_size=104, magic=None, finished=True):
        ids = b"".join(self.pack("Q", 100 + index) for index in range(len(self.events)))
        attrs = b"".join(self.attr(event) + self.pack("QQ", header_size + 8 * index, 8)
                         for index, event in enumerate(self.events))
        features = self.all_features()
        if self.build_ids:
            features = {2: b"".join(self.record(0, *entry) for entry in self.build_ids)} | features
        if header_size < 104:
            features = {}
        data, data_offset = self.data(compression), header_size + len(ids) + len(attrs)
        table, offset = b"", data_offset + len(data) + 16 * len(features)
        for body in features.values():
            table += self.pack("QQ", offset, len(body))
            offset += len(body)
        bitmap = self.pack({4: "I28x", 8: "Q24x"}[long_size], sum(1 << bit for bit in features))
        header = (magic or self.pack("Q", 0x32454c4946524550)) + self.pack(
            "6Q16x", header_size, self.attr_size + 16, header_size + len(ids), len(attrs), data_offset,
            len(data) * finished) + bitmap
        return header[:header_size] + ids + attrs + data + (table + b"".join(features.values())) * finished

    def write(self, path="perf.data", **form):
        Path(path).write_bytes(self.as_file(**form))
        return path


def pheat(*arguments, env=None, **options):
    """With a home of its own, so that no build-ID cache has a say."""
    return command("pheat", *arguments, env={"HOME": str(Path.cwd())} | (env or {}), **options)


def document(*arguments, **options):
    return json.loads(pheat(*arguments, "--json", **options).stdout)


def counts(keys, *arguments, **options):
    """The samples of a report, by the values of its keys: one value, or a tuple of them."""
    result = {}
    for item in document("report", "--sort", keys, *arguments, **options)["items"]:
        key = tuple(item[name] for name in keys.split(",")) if "," in keys else item[keys]
        result[key] = result.get(key, 0) + item["samples"]
    return result


def counts_by_perf(keys, path="perf.data"):
    """The same from perf, whose keys must be two or more."""
    text = run("perf", "report", "-f", "-i", path, "--stdio", "-q", "--no-children", "-g", "none", "-t", "|", "-F",
               f"sample,{keys}", "-s", keys, env={"HOME": str(Path.cwd())}).stdout
    result = {}
    for samples, *names in (line.split("|") for line in text.splitlines() if line.strip()):
        key = tuple(re.sub(r"^\[[.k]\] ", "", name.strip()) for name in names[:len(keys.split(","))])
        result[key] = result.get(key, 0) + int(samples)
    return result
