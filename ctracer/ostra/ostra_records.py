"""From the lines of a text log to a table of records, in order of time. A damaged line is a lost record."""

import re
from array import array
from dataclasses import dataclass
from itertools import compress, repeat
from operator import ne
from typing import BinaryIO, NamedTuple
from urllib.parse import unquote

import numpy

from ostra_columns import NONE, Column, Numbering
from ostra_log import FOREVER, BadLog, Gap, Log, label_members, log_from_first_line, read_remark

BLOCK_SIZE = 1 << 18  # which stays in the processor's cache
COLUMNS = 11  # TIME:CPU:PID:COMM:CONTEXT:EVENT:FUNCTION:OBJECT:ENTERED:RESULT, and the state
LONGEST_TIME = 18  # digits
ADDRESS = re.compile(rb"0x[0-9a-f]{1,16}")
RESULT = re.compile(rb"[-+.\w]*")
STATE = re.compile(rb"ok(?::(?:-?\d+(?:\.\d+)?(?:e[-+]?\d+)?|0x[0-9a-f]+|-?(?:nan|inf)))*\n")
ALL_ZEROS = bytes.maketrans(b"123456789", b"000000000")
EVENTS = {b"entry": 0, b"exit": 1}
CONTEXTS = ("task", "softirq", "hardirq", "unknown")
# The numbers of the states of records that have none.
NULL_POINTER, BAD_POINTER = 0, 1


class Actor(NamedTuple):
    """Who was running."""
    cpu: int
    pid: int
    comm: str
    context: str

    @property
    def is_interrupt(self) -> bool:
        """Then the task is only the one that happened to be on the CPU."""
        return self.context in ("softirq", "hardirq")

    @property
    def name(self) -> str:
        return self.context if self.is_interrupt else f"{self.comm}/{self.pid}"


@dataclass
class Records:
    time: Column
    actor: Column
    is_exit: Column
    method: Column
    address: Column
    entered: Column
    result: Column
    state: Column
    # What those columns refer to. Equal texts are kept once.
    actors: list[Actor]
    addresses: list[str]
    results: list[str]
    states: list[bytes]  # "ok:VALUE:VALUE...\n"


def is_actor(words: tuple[bytes, ...]) -> bool:
    cpu, pid, _, context = words
    return all(word.isdigit() and len(word) <= 10 for word in (cpu, pid)) and context.decode("latin-1") in CONTEXTS


def actor_from(words: tuple[bytes, ...]) -> Actor:
    cpu, pid, comm, context = (word.decode(errors="replace") for word in words)
    return Actor(int(cpu), int(pid), unquote(comm), context)


def times_from(words: tuple[bytes, ...]) -> Column:
    """NONE for a word that is no time."""
    text, width = b"".join(words), len(words[0])
    if text.isdigit() and width <= LONGEST_TIME and set(map(len, words)) == {width}:
        digits = numpy.frombuffer(text, "u1").reshape(-1, width) - ord("0")
        return numpy.asarray(digits @ 10 ** numpy.arange(width)[::-1])
    return numpy.array([int(word) if word.isdigit() and len(word) <= LONGEST_TIME else NONE for word in words], int)


class Reader:
    """Takes many lines at a time, so that nearly all the work is done a column at a time, and not by Python."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.line_count, self.record_count = 1, 0
        self.columns = [array(code) for code in "qibiiqii"]  # as in Records
        self.holes: list[int] = []  # for each damaged line among the records, how many came before it
        self.actors: Numbering[tuple[bytes, ...]] = Numbering(is_actor)
        self.addresses: Numbering[bytes] = Numbering(ADDRESS.fullmatch)
        self.results: Numbering[bytes] = Numbering(RESULT.fullmatch)
        self.states: Numbering[bytes] = Numbering(self.is_state)
        self.shapes: dict[bytes, bool] = {}
        self.states.update({b"null\n": NULL_POINTER, b"bad\n": BAD_POINTER})

    def is_state(self, text: bytes) -> bool:
        # Matching takes long, and many states differ only in which digits they have.
        shape = text.translate(ALL_ZEROS)
        if shape not in self.shapes:
            self.shapes[shape] = shape.count(b":") == len(self.log.members) and bool(STATE.fullmatch(shape))
        return self.shapes[shape]

    def number_states(self, states: tuple[bytes, ...]) -> Column:
        """Most are the same as the one before, which is quicker to see than to look one up."""
        is_new = b"\1" + bytes(map(ne, states, states[1:]))
        return self.states.column(compress(states, is_new)).take(numpy.frombuffer(is_new, bool).cumsum() - 1)

    def read_other_line(self, line: bytes, is_among_records: bool) -> bool:
        """Returns whether it is sound."""
        if not line.startswith(b"#") or (is_among_records and line.startswith(b"#field:")):
            return line == b"\n"
        try:
            read_remark(self.log, line[:-1])
        except (ValueError, LookupError):
            return False
        return True

    def add_records(self, rows: list[list[bytes]]) -> Column:
        """Returns which are sound."""
        times, cpus, pids, comms, contexts, events, methods, addresses, entries, results, states = zip(*rows)
        time, entered = times_from(times), times_from(entries)
        event, method = (numpy.fromiter(map(numbers.get, words, repeat(NONE)), numpy.int32, len(rows))
                         for numbers, words in [(EVENTS, events), (self.log.method_numbers, methods)])
        columns = [time, self.actors.column(zip(cpus, pids, comms, contexts)), event, method,
                   self.addresses.column(addresses), entered, self.results.column(results), self.number_states(states)]
        is_sound: Column = (numpy.min(columns, axis=0) != NONE) & numpy.where(event, entered <= time, entered == time)
        for kept, column in zip(self.columns, columns):
            kept.frombytes(column[is_sound].astype(kept.typecode).tobytes())
        return is_sound

    def read_lines(self, lines: list[bytes]) -> None:
        rows = list(map(bytes.split, lines, repeat(b":"), repeat(COLUMNS - 1)))
        is_record = numpy.array([len(row) == COLUMNS and row[0] >= b"0" for row in rows])
        is_damaged = numpy.zeros(len(lines), bool)
        records_before = self.record_count + is_record.cumsum()
        for index in numpy.flatnonzero(~is_record):
            is_damaged[index] = not self.read_other_line(lines[index], records_before[index] > 0)
        if is_record.any():
            is_damaged[is_record] = ~self.add_records(list(compress(rows, is_record.data)))
        sound_before = self.record_count + (is_record & ~is_damaged).cumsum()
        for index in numpy.flatnonzero(is_damaged).tolist():
            self.log.damaged.append(self.line_count + 1 + index)
            if sound_before[index] or not lines[index].startswith(b"#"):
                self.holes.append(int(sound_before[index]))
        self.line_count += len(lines)
        self.record_count = len(self.columns[0])

    def finish(self) -> Records:
        columns = [numpy.asarray(column) for column in self.columns]
        time = columns[0]
        for hole in self.holes:
            start, end = sorted([int(time[hole - 1]) if hole else 0, int(time[hole]) if hole < len(time) else FOREVER])
            self.log.gaps.append(Gap(start, end, 0))
        if (time[1:] < time[:-1]).any():
            order = numpy.argsort(time, kind="stable")
            for column in columns:
                column[:] = column[order]
        time, actor, event, method, address, entered, result, state = columns
        return Records(time, actor, event.view(bool), method, address, entered, result, state,
                       actors=[actor_from(words) for words in self.actors],
                       addresses=[text.decode() for text in self.addresses],
                       results=[text.decode() for text in self.results], states=list(self.states))


def read_log(file: BinaryIO) -> tuple[Log, Records]:
    first = file.readline(BLOCK_SIZE)
    log = log_from_first_line(first)
    reader = Reader(log)
    while lines := file.readlines(BLOCK_SIZE):
        if not lines[-1].endswith(b"\n"):
            log.is_cut = True
            lines.pop()
        if lines:
            reader.read_lines([line.replace(b"\r\n", b"\n") for line in lines] if first.endswith(b"\r\n") else lines)
    if log.damaged and not reader.record_count:
        raise BadLog(f"line {log.damaged[0]} is damaged")
    label_members(log.members)
    return log, reader.finish()
