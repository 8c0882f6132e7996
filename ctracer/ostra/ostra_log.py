"""The text log that ctracer2ostra writes: what its preamble says, and the calls and objects made of it."""

import re
from array import array
from collections import Counter
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from typing import Callable, Iterator, Optional
from urllib.parse import unquote

VERSION = "1"
LONGEST_LIST = "32"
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
    names: dict[str, str]
    notation: Callable[[int], str]
    label: str = ""  # the shortest end of the name that no other member has
    # A sample for each object's first value, and for each new one.
    times: "array[float]" = field(default_factory=lambda: array("d"))
    values: "array[float]" = field(default_factory=lambda: array("d"))
    objects: "array[int]" = field(default_factory=lambda: array("I"))
    transitions: int = 0
    changes: list["Change"] = field(default_factory=list)
    changers: Counter["Method"] = field(default_factory=Counter)

    def show(self, value: str) -> str:
        if value in self.names or not value.isdecimal() or value == "0":
            return self.names.get(value, value)
        return LIMITS[value] if self.notation is str and value in LIMITS else self.notation(int(value))


@dataclass(eq=False, slots=True)
class Change:
    """One member going from one value to another. Equal changes are one object."""
    member: Member
    old: str
    new: str
    count: int = 0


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
    calls: list["Call"] = field(default_factory=list)

    @property
    def function(self) -> str:
        """Its name in the source."""
        return self.name.partition("@")[0].partition(".")[0]


@dataclass(eq=False, slots=True)
class Task:
    """A thread, or the idle task of one CPU."""
    number: int
    pid: int
    name: str
    stack: list["Call"] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Object:
    """One life of a struct at one address. Calls with a NULL or a bad pointer share one of each."""
    index: int
    address: str
    pointer: str
    start: int
    end: int
    roots: list["Call"] = field(default_factory=list)
    call_count: int = 0
    first_state: str = ""
    state: str = ""
    final_state: Optional[str] = None  # as its destructor found it
    story: list[tuple[Change, "Call"]] = field(default_factory=list)  # the changes of its enums
    is_freed: bool = False
    previous: Optional["Object"] = None  # at this address


@dataclass(eq=False, slots=True)
class Call:
    index: int
    method: Method
    target: Object
    task: Task
    comm: str
    cpu: int
    context: str
    start: int
    caller: Optional["Call"]  # in the same task, on any object
    parent: Optional["Call"]  # in the same task, on the same object
    state: str  # on entry; kept only while the call is open
    end: int = 0
    result: str = ""
    flaw: str = ""  # why its entry or its exit is not in the log
    children: tuple[()] | list["Call"] = ()  # on the same object
    changes: tuple[Change, ...] = ()  # between entry and exit, its own first
    own_changes: int = 0  # how many of those were seen while it was the innermost call on its object
    touched: int = 0  # a bit for each member that changed at such a time; kept only while the call is open
    page: int = 0


@dataclass
class Trace:
    name: str = ""
    kernel: str = ""
    members: list[Member] = field(default_factory=list)
    methods: dict[str, Method] = field(default_factory=dict)
    dropped: dict[int, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    objects: list[Object] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    records: int = 0
    start: int = 0
    end: int = 0


def notation_of(type_name: str, name: str) -> Callable[[int], str]:
    return next((write for pattern, write in NOTATIONS if re.fullmatch(pattern, f"{type_name} {name}")), str)


def read_preamble_line(trace: Trace, line: str) -> None:
    """Lines of other kinds, and further columns, are left to later versions."""
    kind, *columns = line[1:].rstrip("\n").split(":")
    words = [unquote(column) for column in columns]
    if kind == "class":
        trace.name = words[0]
    elif kind == "kernel":
        trace.kernel = words[0]
    elif kind == "field":
        trace.members.append(Member(len(trace.members), words[0], words[1], words[2], int(words[3]),
                                    dict(MEANINGS.get(words[1], {})), notation_of(words[2], words[0])))
    elif kind == "enum":
        trace.members[-1].names.setdefault(words[0], words[1])
    elif kind == "function":
        trace.methods[columns[0]] = Method(len(trace.methods), words[0], words[1], words[2], int(words[3]),
                                           words[4], int(words[5]), int(words[6]))
    elif kind == "cpu":
        trace.dropped[int(words[0])] = int(words[1])
    elif kind == "warning":
        trace.warnings.append(words[0])


def name_ends(name: str) -> Iterator[str]:
    parts = name.split(".")
    return (".".join(parts[start:]) for start in reversed(range(len(parts))))


def label_members(members: list[Member]) -> None:
    """Drop the outer structs that are only plumbing, such as __sk_common, if the name stays unique."""
    uses = Counter(end for member in members for end in name_ends(member.name))
    for member in members:
        outer, _, rest = member.name.partition(".")
        member.label = rest if outer.startswith("_") and rest and uses[rest] == 1 else member.name
