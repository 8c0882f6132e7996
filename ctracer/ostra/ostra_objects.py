"""Telling apart the objects that have lived at one address, and what kind each of them is."""

import re
from array import array
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Optional

import numpy

from ostra_calls import Calls
from ostra_columns import NONE, Column, Numbering, rows
from ostra_log import Log
from ostra_records import BAD_POINTER, NULL_POINTER, Records

# Constructors and destructors. In the kernel's main structs, the obvious names only drop a reference.
KNOWN_LIVES = {
    "sock": ("security_sk_alloc", "security_sk_free"),
    "sk_buff": ("__build_skb_around", "kfree_skbmem,__kfree_skb,napi_skb_cache_put,__kfree_skb_defer,"
                                      "__napi_kfree_skb"),
    "inode": ("inode_init_always*", ""),
    "task_struct": ("arch_dup_task_struct", "free_task"),
    "file": ("security_file_alloc", "security_file_free"),
}
USUAL_LIVES = ("{0}::{1},*::{1}::{1}", "free_{0},{0}_free,destroy_{0},{0}_destroy,{0}::~{1},*::{1}::~{1}")

# The kernel passes these as a struct sock, with which they share only its first member: see sk_fullsock().
SOCKET_STATE = "__sk_common.skc_state"
SMALL_SOCKETS = {b"12": "request_sock", b"6": "inet_timewait_sock"}
# No method begins or ends their lives, but each stands for one connection.
CONNECTION = re.compile(r".*\.skc_(daddr|rcv_saddr|dport|num|addrpair|portpair)")
NEVER = 2 ** 31 - 1


@dataclass(eq=False, slots=True)
class Object:
    """One life of a struct at one address. Calls with a NULL or a bad pointer share one of each."""
    index: int
    address: str  # empty for those two
    title: str
    identity: int = 0  # of a small socket
    previous: Optional["Object"] = None  # at this address
    last_record: int = NEVER  # after which the memory may be anyone's
    freed_at: int = NEVER  # the record with which its destructor returned

    @property
    def is_freed(self) -> bool:
        return self.freed_at != NEVER


class Kinds:
    """Which states are those of something smaller than the traced struct."""

    def __init__(self, log: Log, states: list[bytes]) -> None:
        self.identities = numpy.zeros(len(states), numpy.int32)  # 0 for the struct itself
        self.names = [log.name]  # by identity
        self.shared = {member.index for member in log.members}  # the members that all kinds have
        tag = next((member for member in log.members if member.name.endswith(SOCKET_STATE)), None)
        if not tag:
            if log.name == "sock" and any(not member.name.startswith("__sk_common.") for member in log.members):
                log.warnings.append("request and time-wait sockets are read as full ones, since skc_state was "
                                    "not recorded")
            return
        common = tag.name.removesuffix("skc_state")
        self.shared = {member.index for member in log.members if member.name.startswith(common)}
        keys = [tag.index, *(index for index in self.shared if CONNECTION.fullmatch(log.members[index].name))]
        numbers: Numbering[tuple[bytes, ...]] = Numbering()
        for number, state in enumerate(states[BAD_POINTER + 1:], BAD_POINTER + 1):
            if state.split(b":", tag.index + 2)[tag.index + 1].rstrip() in SMALL_SOCKETS:
                values = state.rstrip().split(b":", max(keys) + 2)
                self.identities[number] = 1 + numbers[tuple(values[index + 1] for index in keys)]
        self.names += [SMALL_SOCKETS[key[0]] for key in numbers]


def matching(log: Log, patterns: str) -> set[int]:
    return {method.index for method in log.methods
            if any(fnmatchcase(method.function, pattern) for pattern in patterns.split(","))}


def life_methods(log: Log, constructors: Optional[str], destructors: Optional[str]) -> tuple[set[int], set[int]]:
    births, deaths = (names.format(log.name, log.name.rpartition("::")[2])
                      for names in KNOWN_LIVES.get(log.name, USUAL_LIVES))
    found = (matching(log, births if constructors is None else constructors),
             matching(log, deaths if destructors is None else destructors))
    if not any(found) and log.methods and (log.name in KNOWN_LIVES or constructors or destructors):
        defaults = KNOWN_LIVES.get(log.name, ("", ""))
        missing = ",".join(filter(None, [constructors or defaults[0], destructors or defaults[1]]))
        log.warnings.append(f"objects that had one address count as one, since none of {missing} was probed")
    elif not any(found):
        log.caveat_on_lives = "no constructor or destructor is known; --constructors and --destructors name them"
    elif log.filters and (constructors or destructors):
        log.caveat_on_lives = "the filter may have left out calls of the constructors and destructors that were named"
    return found


def find_objects(log: Log, records: Records, calls: Calls, kinds: Kinds, constructors: set[int],
                 destructors: set[int]) -> tuple[list[Object], Column]:
    """The objects, in order of their first calls, and the one of each call."""
    objects: list[Object] = []
    targets = array("i")
    living: dict[tuple[int, int], Object] = {}
    state = records.state[calls.record]
    # All NULL pointers are at one address, and so are all bad ones.
    place = numpy.where(state > BAD_POINTER, records.address[calls.record], -1 - state)
    # After a fork(), each process has its own object at an address. The kernel's are those of process 0.
    process_of = [log.processes.get(actor.pid, 0) for actor in records.actors]

    def is_at_work(call: int, known: Object) -> bool:
        """A constructor may well call other constructors."""
        while (call := calls.within[call]) != NONE:
            if targets[call] == known.index:
                return True
        return False

    for call, (address, actor, identity, method, record, exit) in enumerate(
            rows(place, calls.actor, kinds.identities[state], calls.method, calls.record, calls.exit)):
        key = address, process_of[actor] if address >= 0 else 0
        known = living.get(key)
        if address < 0:
            if not known:
                title = "NULL pointer" if address == -1 - NULL_POINTER else "Bad pointers"
                known = living[key] = Object(len(objects), "", title)
                objects.append(known)
            targets.append(known.index)
            continue
        if (not known or (identity != known.identity and record < known.last_record) or
                (record > known.freed_at and (method in constructors or not is_at_work(call, known))) or
                (method in constructors and not is_at_work(call, known))):
            if known:
                known.last_record = min(known.last_record, record - 1)
            known = living[key] = Object(len(objects), records.addresses[address],
                                         f"{kinds.names[identity]} #{len(objects)}", identity, known)
            objects.append(known)
        if method in destructors and record < known.last_record:
            known.last_record, known.freed_at = record, max(record, exit)
        targets.append(known.index)
    return objects, numpy.asarray(targets)


def find_parents(calls: Calls, target: Column) -> Column:
    """For each call, the innermost one around it that is on the same object."""
    parent = calls.within.copy()
    pending = numpy.arange(len(parent))
    while len(pending := pending[(parent[pending] != NONE) & (target[parent[pending]] != target[pending])]):
        parent[pending] = calls.within[parent[pending]]
    return parent
