"""Judging uprobe definitions without a kernel.

The program runs under ptrace, with a breakpoint at each site. Each fetch is then done as the kernel's
documentation describes it (Documentation/trace/uprobetracer.rst). Nothing here reads DWARF. For x86-64.
"""

import collections
import ctypes
import os
import re
import signal
import struct
import subprocess

TRACEME, CONT, SINGLESTEP, GETREGS, SETREGS = 0, 7, 9, 12, 13
REGISTERS = "r15 r14 r13 r12 bp bx r11 r10 r9 r8 ax cx dx si di orig_ax ip cs flags sp".split()
IP, SP = REGISTERS.index("ip"), REGISTERS.index("sp")
DEFINITION = re.compile(r"([pr]):(\w+/\w+) (/\S+):(0x[0-9a-f]+)(?:\((0x[0-9a-f]+)\))?((?: \w+=\S+:\S+)*)")

Site = collections.namedtuple("Site", "is_return event offset semaphore arguments")
libc = ctypes.CDLL(None, use_errno=True)
libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]


def parse(line):
    kind, event, _, offset, semaphore, rest = DEFINITION.fullmatch(line).groups()
    arguments = [word.split("=", 1)[1] for word in rest.split()]
    assert all(len(argument) <= 63 for argument in arguments) and len(event.split("/")[1]) <= 63
    return Site(kind == "r", event, int(offset, 16), int(semaphore or "0", 16), [a.rsplit(":", 1) for a in arguments])


class Process:
    def __init__(self, path, stdout):
        self.child = subprocess.Popen([path], stdout=stdout, preexec_fn=lambda: libc.ptrace(TRACEME, 0, None, None))
        self.pid = self.child.pid
        os.waitpid(self.pid, 0)
        self.memory = os.open(f"/proc/{self.pid}/mem", os.O_RDWR)
        self.registers = (ctypes.c_uint64 * 27)()
        with open(f"/proc/{self.pid}/maps") as maps:
            self.mappings = [line.split() for line in maps if line.rstrip().endswith(os.path.realpath(path))]

    def address_of(self, offset, permission):
        for span, permissions, first, *_ in self.mappings:
            start, end = (int(number, 16) for number in span.split("-"))
            if permission in permissions and 0 <= offset - int(first, 16) < end - start:
                return start + offset - int(first, 16)
        raise AssertionError(f"offset {offset:#x} is in no mapping with the permission {permission}")

    def read(self, address, size):
        return os.pread(self.memory, size, address % 2**63)

    def resume(self, request):
        """False once the program has ended, which it must do well."""
        libc.ptrace(request, self.pid, None, None)
        _, status = os.waitpid(self.pid, 0)
        if os.WIFSTOPPED(status) and os.WSTOPSIG(status) == signal.SIGTRAP:
            return libc.ptrace(GETREGS, self.pid, None, self.registers) == 0
        if os.WIFSTOPPED(status):
            self.child.kill()
        assert status == 0
        return False

    def close(self):
        os.close(self.memory)
        self.child.kill()
        self.child.wait()


class Fetcher:
    """`origin` is what @+OFFSET counts from: the site's address less its file offset."""

    def __init__(self, process, origin):
        self.process, self.origin = process, origin

    def address(self, fetch):
        if match := re.fullmatch(r"([+-]\d+)\((.*)\)", fetch):
            return self.number(match[2], 64) + int(match[1])
        return self.origin + int(fetch[2:], 0) if fetch.startswith("@+") else None

    def number(self, fetch, bits):
        if (address := self.address(fetch)) is not None:
            return int.from_bytes(self.process.read(address, bits // 8), "little")
        if fetch.startswith("\\"):
            return int(fetch[1:], 0) % 2**bits
        return self.process.registers[REGISTERS.index("ax" if fetch == "$retval" else fetch[1:])] % 2**bits

    def value(self, fetch, kind):
        if kind == "string":
            return self.process.read(self.address(fetch), 256).split(b"\0")[0].decode()
        if match := re.fullmatch(r"b(\d+)@(\d+)/(8|16|32|64)", kind):
            width, shift, bits = map(int, match.groups())
            assert width + shift <= bits
            return self.number(fetch, bits) >> shift & 2**width - 1
        letter, bits, count = re.fullmatch(r"([usx])(8|16|32|64)(?:\[(\d+)\])?", kind).groups()
        bits = int(bits)
        if count:
            code = {8: "B", 16: "H", 32: "I", 64: "Q"}[bits]
            data = self.process.read(self.address(fetch), int(count) * bits // 8)
            return struct.unpack(f"<{count}{code.lower() if letter == 's' else code}", data)
        number = self.number(fetch, bits)
        return number - 2**bits if letter == "s" and number >> bits - 1 else number

    def values(self, site):
        try:
            return tuple(self.value(fetch, kind) for fetch, kind in site.arguments)
        except OSError:
            return ("fault",)


def hits_of(path, definitions, stdout=subprocess.DEVNULL):
    """Run the program, and give for each GROUP/EVENT a list with the values of each hit."""
    assert len(set(definitions)) == len(definitions), "the kernel refuses a repeated definition"
    process = Process(os.path.abspath(path), stdout)
    sites, returns = collections.defaultdict(list), collections.defaultdict(list)
    hits, saved = collections.defaultdict(list), {}

    def plant(address):
        if address not in saved:
            saved[address] = process.read(address, 1)
            os.pwrite(process.memory, b"\xcc", address)

    try:
        for site in map(parse, definitions):
            sites[process.address_of(site.offset, "x")].append(site)
            if site.semaphore:
                os.pwrite(process.memory, b"\1\0", process.address_of(site.semaphore, "w"))
        for address in list(sites):
            plant(address)
        while process.resume(CONT):
            address = process.registers[IP] = process.registers[IP] - 1
            stack = process.registers[SP]
            for site, origin in returns.pop((address, stack), []):
                hits[site.event].append(Fetcher(process, origin).values(site))
            for site in sites.get(address, []):
                if site.is_return:
                    caller = int.from_bytes(process.read(stack, 8), "little")
                    returns[caller, stack + 8].append((site, address - site.offset))
                    plant(caller)
                else:
                    hits[site.event].append(Fetcher(process, address - site.offset).values(site))
            libc.ptrace(SETREGS, process.pid, None, process.registers)
            os.pwrite(process.memory, saved[address], address)
            if not process.resume(SINGLESTEP):
                break
            os.pwrite(process.memory, b"\xcc", address)
    finally:
        process.close()
    return hits
