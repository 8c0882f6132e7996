"""What a program did: from a perf.data file, or as it happens."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from . import _dwarves
from ._dwarves import Reader, Type
from ._errors import BadArgumentError, Error, Remark

Kind = Literal["sample", "fork", "comm", "exit"]
FilePath = str | bytes | os.PathLike[str]

# These are the values of dwarves_trace.h.
KINDS = {"sample": 1, "fork": 2, "comm": 4, "exit": 8}
SYMBOLS, LINES, CALLERS, ACCESS, FIELDS = (1 << bit for bit in range(5))
IS_EXEC, IS_EXACT, IS_CUT, IS_OLD = (1 << bit for bit in range(4))
SYSTEM_WIDE, NO_INHERIT, FRAME_POINTERS = (1 << bit for bit in range(3))

# While one thread waits for a record, another must get the chance to stop the profile.
LONGEST_WAIT = 0.1


@dataclass(slots=True)
class Frame:
    """A place in the code. That of a caller lies in its call. What is not known is None."""

    ip: int
    address: int | None
    """In its binary."""
    dso: str | None
    path: str | None
    symbol: str | None
    symbol_offset: int | None
    file: str | None
    line: int | None
    kernel: bool

    def __str__(self) -> str:
        place = f"{self.symbol}+{self.symbol_offset:#x}" if self.symbol else f"{self.ip:#x}"
        return f"{place} ({self.dso or 'unknown'})" + (f" {self.file}:{self.line}" if self.file else "")


@dataclass(slots=True, repr=False)
class Access:
    """What the instruction that a sample is charged to does with memory."""

    outcome: Literal["member", "stack", "no_access", "unknown"]
    reason: str | None
    """One word for why it is unknown."""
    address: int
    """Of the instruction, in its binary."""
    type: Type | None
    type_name: str | None
    member: str | None
    """A path in the type, such as 'se.vruntime'."""
    offset: int | None
    variable: str | None
    """The global that is accessed."""
    width: int
    read: bool
    write: bool
    atomic: bool

    def __str__(self) -> str:
        if self.outcome == "member":
            return f"{self.type_name}.{self.member}" if self.member else str(self.type_name)
        return f"{self.outcome}: {self.reason}" if self.reason else self.outcome

    def __repr__(self) -> str:
        return f"<dwarves.Access {self}>"


@dataclass(slots=True)
class Record:
    """Something that a thread did. pid and tid are -1 if they were not recorded."""

    time: int
    """In nanoseconds."""
    pid: int
    tid: int
    cpu: int | None
    comm: str | None


@dataclass(slots=True)
class Sample(Record):
    """One sample of a timer or counter, or one hit of a tracepoint or probe."""

    event: str
    period: int
    data_address: int | None
    data_source: int | None
    weight: int | None
    chain: list[Frame]
    """Where it was, and then its callers."""
    access: Access | None
    """None with members=False."""
    fields: dict[str, Any]
    """Of a tracepoint or probe: numbers, strings and lists."""
    exact: bool
    """The ip caused the sample, and is not the instruction after."""
    chain_is_cut: bool

    @property
    def symbol(self) -> str | None:
        """The function that it was in."""
        return self.chain[0].symbol

    @property
    def dso(self) -> str | None:
        """The binary that it was in."""
        return self.chain[0].dso

    @property
    def member(self) -> str | None:
        """Such as 'task_struct.se.vruntime', or None. `access` tells more, or why not."""
        return str(self.access) if self.access and self.access.outcome == "member" else None


@dataclass(slots=True)
class Fork(Record):
    """A new process or thread. pid and tid are the child's."""

    parent_pid: int
    parent_tid: int
    old: bool
    """It ran before the recording began."""


@dataclass(slots=True)
class Comm(Record):
    """A thread has a new name."""

    exec: bool
    """It is that of a new program."""
    old: bool
    """It had the name before the recording began."""


@dataclass(slots=True)
class Exit(Record):
    """A thread has ended."""

    parent_pid: int
    parent_tid: int


def array_of(data: bytes, element_size: int, is_signed: bool) -> list[int]:
    step = max(element_size, 1)
    return [int.from_bytes(data[at:at + step], "little", signed=is_signed) for at in range(0, len(data), step)]


def record_of(kind: int, flags: int, task: tuple[int, int, int, int | None, str | None], details: Any) -> Record:
    if kind == KINDS["sample"]:
        event, period, address, source, weight, frames, access, fields = details
        return Sample(*task, event, period, address, source, weight, [Frame(*frame) for frame in frames],
                      access and Access(*access), dict(fields), bool(flags & IS_EXACT), bool(flags & IS_CUT))
    if kind == KINDS["comm"]:
        return Comm(*task, bool(flags & IS_EXEC), bool(flags & IS_OLD))
    parent_pid, parent_tid = details
    if kind == KINDS["fork"]:
        return Fork(*task, parent_pid, parent_tid, bool(flags & IS_OLD))
    return Exit(*task, parent_pid, parent_tid)


def mask_of(kinds: Iterable[Kind]) -> int:
    names: set[str] = {kinds} if isinstance(kinds, str) else set(kinds)
    if not names or not names <= KINDS.keys():
        raise BadArgumentError(f"kinds must be some of {', '.join(KINDS)}")
    return sum([KINDS[name] for name in names])


def parts_of(members: bool, callers: bool, lines: bool) -> int:
    return SYMBOLS | FIELDS | ACCESS * bool(members) | CALLERS * bool(callers) | LINES * bool(lines)


def tell_of_gaps(reader: Reader, stacklevel: int) -> None:
    lost = reader.info[3]
    for remark in reader.remarks + [f"{lost} records were lost"] * (lost > 0):
        warnings.warn(remark, Remark, stacklevel=stacklevel + 1)


class Reading(Iterator[Any]):
    """One pass over a profile. Unlike a generator, threads can share it, and it goes on after Ctrl-C."""

    def __init__(self, reader: Reader, at_end: Callable[[Reader], None]) -> None:
        self._reader: Reader | None = reader
        self._at_end, self._lock = at_end, threading.RLock()

    def __next__(self) -> Record:
        with self._lock:
            if reader := self._reader:
                if found := reader.next():
                    return record_of(*found)
                self._reader = None
                self._at_end(reader)
        raise StopIteration


class Profile:
    """A perf.data file of any machine, from pheat or perf. It is read as it is iterated, in the order of time.

    members and callers can be turned off to save time. lines adds each frame's source line.
    symfs, buildid_dir, vmlinux and kallsyms tell where the binaries are, as the options of pheat do.
    A cut or damaged file gives its records up to the damage, and then raises, unless partial is true.
    Missing binaries and lost records are warnings of the class Remark.
    """

    def __init__(self, path: FilePath = "perf.data", *, members: bool = True, callers: bool = True,
                 lines: bool = False, partial: bool = False, symfs: FilePath = "", buildid_dir: FilePath = "",
                 vmlinux: FilePath = "", kallsyms: FilePath = "") -> None:
        self._path, self._parts, self._partial = os.fsencode(path), parts_of(members, callers, lines), partial
        self._places = [os.fsencode(each) for each in (symfs, buildid_dir, vmlinux, kallsyms)]
        self.host: str | None = None
        self.kernel_release: str | None = None
        self.machine: str | None = None
        self.events: list[str] = []
        self.lost = 0
        self.problems: list[Error] = []
        # A pipe can be opened only once, so what it tells is known after it has been read.
        if self._path != b"-" and (os.path.isfile(self._path) or not os.path.exists(self._path)):
            self._note(self._open(KINDS["sample"]))

    def _open(self, kinds: int) -> Reader:
        return _dwarves.open_profile(self._path, (kinds, self._parts, *self._places))

    def _note(self, reader: Reader) -> None:
        self.host, self.kernel_release, self.machine, self.lost, _ = reader.info
        self.events, self.problems = reader.events, reader.problems

    def _finish(self, reader: Reader) -> None:
        self._note(reader)
        tell_of_gaps(reader, stacklevel=3)
        if self.problems and not self._partial:
            raise self.problems[0]

    def samples(self) -> Iterator[Sample]:
        """Each call starts at the beginning."""
        return Reading(self._open(KINDS["sample"]), self._finish)

    def records(self, kinds: Iterable[Kind] = ("sample", "fork", "comm", "exit")) -> Iterator[Record]:
        """Likewise, with each Fork, Comm and Exit."""
        return Reading(self._open(mask_of(kinds)), self._finish)


class Live:
    """The records of running processes, as they happen, and only of the kinds that are asked for.

    Give pids, or system_wide=True. Threads and children that start later count, unless inherit is false.
    For samples, events are as `pheat record -e` takes them, and frequency or period sets their rate.
    Iterating ends when the processes have, or after stop(). Use it in a `with` statement.
    """

    def __init__(self, pids: int | Iterable[int] = (), *, system_wide: bool = False,
                 kinds: Iterable[Kind] = ("sample",), events: str | Iterable[str] = (), frequency: int = 0,
                 period: int = 0, inherit: bool = True, frame_pointers: bool = False, members: bool = True,
                 callers: bool = True, lines: bool = False, vmlinux: FilePath = "") -> None:
        targets = (pids,) if isinstance(pids, int) else tuple(pids)
        if bool(targets) == bool(system_wide):
            raise BadArgumentError("give either pids or system_wide=True")
        flags = SYSTEM_WIDE * (not targets) | NO_INHERIT * (not inherit) | FRAME_POINTERS * bool(frame_pointers)
        self._lock = threading.Lock()
        self._is_stopping = False
        self._reader = _dwarves.open_live(targets, (events,) if isinstance(events, str) else tuple(events),
                                          frequency, period, flags,
                                          (mask_of(kinds), parts_of(members, callers, lines), b"", b"",
                                           os.fsencode(vmlinux), b""))

    @property
    def lost(self) -> int:
        """How many records the kernel has had no room for."""
        with self._lock:
            return self._reader.info[3]

    @property
    def ended(self) -> bool:
        """No record will come any more."""
        with self._lock:
            return self._reader.info[4]

    def fileno(self) -> int:
        """For select() or an event loop: readable when there are new records. Then call read(0) until it is None."""
        return self._reader.descriptor

    def read(self, timeout: float | None = None) -> Record | None:
        """The next record; None after timeout seconds, or if it has ended."""
        deadline = float("inf") if timeout is None else time.monotonic() + timeout
        while True:
            with self._lock:
                if self._is_stopping:
                    self._reader.stop()
                if found := self._reader.next():
                    return record_of(*found)
                left = deadline - time.monotonic()
                if left <= 0 or self._reader.info[4]:
                    return None
                self._reader.wait(round(1000 * min(left, LONGEST_WAIT)))

    def stop(self) -> None:
        """End it. The records that it holds can still be read. Any thread or signal handler may call this."""
        self._is_stopping = True
        if self._lock.acquire(blocking=False):
            try:
                self._reader.stop()
            finally:
                self._lock.release()

    def __iter__(self) -> Iterator[Record]:
        return iter(self.read, None)

    def __enter__(self) -> "Live":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        with self._lock:
            tell_of_gaps(self._reader, stacklevel=2)
