"""What a text log says of itself in its # lines: the struct, its methods, and what was lost or left out."""

import re
from collections import Counter
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from typing import Callable, Iterator, Optional
from urllib.parse import unquote

VERSIONS = ("1", "2")
FOREVER = 10 ** 18  # nanoseconds; later than any record
LONGEST_LIST = "32"
LONGEST_NUMBER = len(str(2 ** 64))
MEANINGS = {"lock": {"0": "unlocked", "1": "locked"},
            "list": {"-1": "unreadable", LONGEST_LIST: LONGEST_LIST + "+"},
            "waiters": {"-1": "unreadable", LONGEST_LIST: LONGEST_LIST + "+"}}
LIMITS = {str(2 ** 31 - 1): "S32_MAX", str(2 ** 32 - 1): "U32_MAX",
          str(2 ** 63 - 1): "S64_MAX", str(2 ** 64 - 1): "U64_MAX"}
# How a kernel developer would write a number, by "TYPE NAME" of its member.
NOTATIONS: list[tuple[str, Callable[[int], str]]] = [
    (r"__be32 .*addr", lambda number: str(IPv4Address(number % 2 ** 32))),
    (r"umode_t .*", lambda number: f"0{number:o}"),
    (r"gfp_t .*|netdev_features_t .*|.*(flags|mask|hash|cookie|csum|pair)", hex),
]


class BadLog(Exception):
    """The log cannot be used; the message says why."""


@dataclass(eq=False)
class Member:
    index: int
    name: str
    kind: str
    type: str
    offset: int
    bits: int
    names: dict[str, str]
    notation: Callable[[int], str]
    label: str = ""  # the shortest end of the name that no other member has

    def show(self, value: str) -> str:
        if value.startswith("-") and self.notation is hex and value not in self.names and value[1:].isdecimal():
            return hex(int(value[:LONGEST_NUMBER + 1]) % 2 ** self.bits)  # flags in a signed integer
        if value in self.names or not value.isdecimal() or value == "0" or len(value) > LONGEST_NUMBER:
            return self.names.get(value, value)
        return LIMITS[value] if self.notation is str and value in LIMITS else self.notation(int(value))

    @property
    def is_quantity(self) -> bool:
        """Whether the distance between two values means anything. It does not for states, flags and addresses."""
        return self.kind not in ("enum", "lock", "pointer") and self.notation is str


@dataclass(eq=False)
class Method:
    index: int
    name: str
    module: str
    file: str
    line: int
    parameter: str
    missed: int
    error: int
    has_exits: bool = True

    @property
    def function(self) -> str:
        """Its name in the source."""
        return re.split("[@.(]", self.name)[0] or self.name


@dataclass
class Gap:
    """Records were lost between two times."""
    start: int
    end: int
    count: int


@dataclass
class Log:
    version: str
    name: str = ""
    kernel: str = ""
    program: str = ""
    members: list[Member] = field(default_factory=list)
    methods: list[Method] = field(default_factory=list)
    method_numbers: dict[bytes, int] = field(default_factory=dict)  # by the name as records spell it
    skipped: list[tuple[str, str]] = field(default_factory=list)  # functions that were not probed, and why
    processes: dict[int, int] = field(default_factory=dict)  # by thread, in a program
    filters: list[str] = field(default_factory=list)
    filtered: int = 0  # records that those left out
    dropped: dict[int, int] = field(default_factory=dict)  # by CPU
    gaps: list[Gap] = field(default_factory=list)
    missed_elsewhere: int = 0  # calls of methods that the kernel does not name
    warnings: list[str] = field(default_factory=list)
    caveat_on_lives: str = ""  # why objects that had one address may count as one, where that is to be expected
    promised: Optional[int] = None  # how many records were written, if the log says
    stopped: int = 0  # when the recording ended, if it says
    outcome: str = ""  # and why
    is_cut: bool = False  # in the middle of a line
    damaged: list[int] = field(default_factory=list)  # the numbers of lines


def log_from_first_line(line: bytes) -> Log:
    if line.startswith(b"CTRACER"):
        raise BadLog("a binary log: convert it first, with ./ctracer2ostra")
    if not line.startswith(b"#ostra:"):
        raise BadLog("not a text log from ctracer2ostra or ctracer --record")
    version = line[7:27].decode(errors="replace").strip()
    if version not in VERSIONS:
        raise BadLog(f"a log of version {version!r}, and only versions {' and '.join(VERSIONS)} can be read")
    return Log(version)


def notation_of(type_name: str, name: str) -> Callable[[int], str]:
    return next((write for pattern, write in NOTATIONS if re.fullmatch(pattern, f"{type_name} {name}")), str)


def natural(word: str) -> int:
    if not 0 <= int(word) <= FOREVER:
        raise ValueError(word)
    return int(word)


def read_remark(log: Log, line: bytes) -> None:
    """Take in a # line, or raise ValueError or LookupError. Other kinds and more columns are for later versions."""
    kind, *columns = line[1:].split(b":")
    words = [unquote(column.decode(errors="replace")) for column in columns]
    match kind:
        case b"class":
            log.name = words[0]
        case b"kernel":
            log.kernel = words[0]
        case b"program":
            log.program = log.program or words[0]
        case b"field":
            log.members.append(Member(len(log.members), words[0], words[1], words[2], natural(words[3]),
                                      min(natural(words[5]), 64), dict(MEANINGS.get(words[1], {})),
                                      notation_of(words[2], words[0])))
        case b"enum":
            log.members[-1].names.setdefault(words[0], words[1])
        case b"function":
            log.methods.append(Method(len(log.methods), words[0], words[1], words[2], natural(words[3]), words[4],
                                      natural(words[5]), int(words[6])))
            log.method_numbers[columns[0]] = len(log.methods) - 1
        case b"entries_only":
            log.methods[log.method_numbers[columns[0]]].has_exits = False
        case b"skipped":
            log.skipped.append((words[0], words[1]))
        case b"thread":
            log.processes[natural(words[0])] = natural(words[1])
        case b"filter":
            log.filters.append(words[0])
        case b"filtered":
            log.filtered = natural(words[0])
        case b"cpu":
            log.dropped[natural(words[0])] = natural(words[1])
        case b"gap":
            start, end = sorted([natural(words[0] or "0"), natural(words[1]) if words[1] else FOREVER])
            log.gaps.append(Gap(start, end, natural(words[2])))
        case b"missed" if words[0]:
            log.methods[log.method_numbers[columns[0]]].missed = natural(words[1])
        case b"missed":
            log.missed_elsewhere = natural(words[1])
        case b"warning":
            log.warnings.append(words[0])
        case b"records":
            log.promised = natural(words[0])
        case b"end":
            log.promised, log.stopped, log.outcome = natural(words[0]), natural(words[1]), ":".join(words[2:3])


def name_ends(name: str) -> Iterator[str]:
    parts = name.split(".")
    return (".".join(parts[start:]) for start in reversed(range(len(parts))))


def label_members(members: list[Member]) -> None:
    """Drop the outer structs that are only plumbing, such as __sk_common, if the name stays unique."""
    uses = Counter(end for member in members for end in name_ends(member.name))
    for member in members:
        outer, _, rest = member.name.partition(".")
        member.label = rest if outer.startswith("_") and rest and uses[rest] == 1 else member.name
