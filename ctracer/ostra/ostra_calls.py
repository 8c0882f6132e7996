"""From records to trees of calls: pairing entries with exits, and telling apart the lives of an address."""

from fnmatch import fnmatchcase
from itertools import compress
from operator import ne
from sys import intern
from typing import Iterator, Optional
from urllib.parse import unquote

from ostra_log import (VERSION, BadLog, Call, Change, Method, Object, Task, Trace, label_members,
                       read_preamble_line)

STILL_OPEN = "had not returned when the log ended"
EXIT_LOST = "its exit is not in the log"
ENTRY_LOST = "its entry is not in the log"
COLUMNS = 11

# Constructors and destructors. In the kernel's main structs, the obvious names only drop a reference.
KNOWN_LIVES = {
    "sock": ("security_sk_alloc", "security_sk_free"),
    "sk_buff": ("__build_skb_around", "kfree_skbmem,__kfree_skb,napi_skb_cache_put,__kfree_skb_defer,"
                                      "__napi_kfree_skb"),
    "inode": ("inode_init_always*", ""),
    "task_struct": ("arch_dup_task_struct", "free_task"),
    "file": ("security_file_alloc", "security_file_free"),
}
USUAL_LIVES = ("", "free_{0},{0}_free,destroy_{0},{0}_destroy")


def matching(trace: Trace, patterns: str) -> set[Method]:
    return {method for method in trace.methods.values()
            if any(fnmatchcase(method.function, pattern) for pattern in patterns.split(","))}


class Builder:
    def __init__(self, trace: Trace, constructors: Optional[str], destructors: Optional[str]) -> None:
        births, deaths = (names.format(trace.name) for names in KNOWN_LIVES.get(trace.name, USUAL_LIVES))
        self.trace = trace
        self.constructors = matching(trace, births if constructors is None else constructors)
        self.destructors = matching(trace, deaths if destructors is None else destructors)
        if not self.constructors and not self.destructors and (trace.name in KNOWN_LIVES or constructors
                                                               or destructors):
            missing = ",".join(filter(None, [constructors or births, destructors or deaths]))
            trace.warnings.append(f"objects that had one address count as one, since none of {missing} was probed")
        self.tasks: dict[str, Task] = {}
        self.living: dict[str, Object] = {}
        self.changes: dict[tuple[int, str, str], Change] = {}
        self.indexes = range(len(trace.members))
        # A call and those that it makes mostly see the same two states.
        self.last_comparison: tuple[str, str, tuple[Change, ...]] = ("", "", ())

    def split(self, state: str) -> list[str]:
        values = state.split(":")
        if len(values) != len(self.indexes):
            raise ValueError
        return values

    def compare(self, before: str, after: str) -> tuple[Change, ...]:
        if self.last_comparison[:2] != (before, after):
            old, new = self.split(before), self.split(after)
            found = []
            for index in compress(self.indexes, map(ne, old, new)):
                key = (index, old[index], new[index])
                change = self.changes.get(key)
                if not change:
                    change = self.changes[key] = Change(self.trace.members[index], key[1], key[2])
                    change.member.changes.append(change)
                found.append(change)
            found.sort(key=lambda change: change.member.kind != "enum")
            self.last_comparison = (before, after, tuple(found))
        return self.last_comparison[2]

    def observe(self, call: Call, author: Optional[Call], time: int, state: str) -> None:
        """A record of `call` shows a new state, which came about while `author` was running."""
        target = call.target
        if target.state:
            changes = self.compare(target.state, state)
            for change in changes:
                change.count += 1
                change.member.transitions += 1
                if author:
                    author.touched |= 1 << change.member.index
                if change.member.kind == "enum":
                    target.story.append((change, author or call))
            samples = [(change.member, change.new) for change in changes]
        else:
            target.first_state = state
            samples = list(zip(self.trace.members, self.split(state)))
        for member, value in samples:
            member.times.append(time)
            member.values.append(int(value, 0))
            member.objects.append(target.index)
        target.state = state

    def find_task(self, pid: str, cpu: str, comm: str) -> Task:
        key = pid if pid != "0" else "idle " + cpu
        task = self.tasks.get(key)
        if not task:
            task = self.tasks[key] = Task(len(self.tasks), int(pid), comm)
            self.trace.tasks.append(task)
        task.name = comm
        return task

    def find_object(self, task: Task, method: Method, address: str, pointer: str, time: int) -> Object:
        key = address if pointer == "ok" else pointer
        known = self.living.get(key)
        if known and (pointer != "ok" or not (known.is_freed or method in self.constructors)):
            return known
        # A constructor or destructor may well call other methods, and other constructors.
        if known and any(call.target is known for call in task.stack) and not (
                known.is_freed and method in self.constructors):
            return known
        created = self.living[key] = Object(len(self.trace.objects), address, pointer, time, time,
                                            previous=known)
        self.trace.objects.append(created)
        return created

    def enter(self, task: Task, method: Method, columns: list[str], time: int) -> Call:
        target = self.find_object(task, method, columns[7], columns[10], time)
        caller = parent = task.stack[-1] if task.stack else None
        while parent and parent.target is not target:
            parent = parent.caller
        call = Call(len(self.trace.calls), method, target, task, task.name, int(columns[1]),
                    intern(columns[4]), time, caller, parent, "")
        if not parent:
            target.roots.append(call)
        elif parent.children:
            parent.children.append(call)
        else:
            parent.children = [call]
        target.call_count += 1
        method.calls.append(call)
        self.trace.calls.append(call)
        task.stack.append(call)
        return call

    def leave(self, task: Task, method: Method, columns: list[str], time: int) -> Call:
        """The call that an exit ends. Those above it on the stack have lost their exits."""
        entered, stack = int(columns[8]), task.stack
        for depth in range(len(stack) - 1, -1, -1):
            if stack[depth].start == entered and stack[depth].method is method:
                break
        else:
            depth = sum(call.start < entered for call in stack)
            self.abandon(stack, depth, time, EXIT_LOST)
            self.enter(task, method, columns, entered).flaw = ENTRY_LOST
        self.abandon(stack, depth + 1, time, EXIT_LOST)
        call = stack.pop()
        call.end, call.result = time, intern(columns[9])
        return call

    @staticmethod
    def abandon(stack: list[Call], depth: int, time: int, flaw: str) -> None:
        while len(stack) > depth:
            call = stack.pop()
            call.end, call.flaw, call.state = time, flaw, ""

    def settle(self, call: Call, state: str) -> None:
        """Work out what a call has changed, and which of that neither its children nor other tasks did."""
        if call.state and state and state != call.state:
            changes = self.compare(call.state, state)
            own = [change for change in changes if call.touched >> change.member.index & 1]
            call.own_changes = len(own)
            call.changes = changes if len(own) in (0, len(changes)) else (
                *own, *(change for change in changes if not call.touched >> change.member.index & 1))
            for change in own:
                change.member.changers[call.method] += 1
        call.state, call.touched = "", 0

    def add_record(self, line: str) -> None:
        columns = line[:-1].split(":", COLUMNS)
        time, method = int(columns[0]), self.trace.methods[columns[6]]
        state = columns[COLUMNS] if len(columns) > COLUMNS else ""
        task = self.find_task(columns[2], columns[1], intern(unquote(columns[3])))
        is_entry = {"entry": True, "exit": False}[columns[5]]
        call = (self.enter if is_entry else self.leave)(task, method, columns, time)
        target = call.target
        target.end = self.trace.end = time
        # Once the destructor has begun, the memory may be anyone's.
        if target.final_state is not None:
            state = target.final_state
        elif state and state != target.state:
            self.observe(call, call.parent if is_entry else call, time, state)
        if is_entry:
            call.state = state and target.state
            if method in self.destructors and target.pointer == "ok":
                target.final_state = target.state
        else:
            self.settle(call, state)
            target.is_freed |= method in self.destructors and target.pointer == "ok"
        self.trace.records += 1

    def finish(self) -> None:
        for task in self.trace.tasks:
            self.abandon(task.stack, 0, self.trace.end, STILL_OPEN)
        self.trace.start = min((call.start for call in self.trace.calls), default=0)


def read_trace(lines: Iterator[str], constructors: Optional[str], destructors: Optional[str]) -> Trace:
    first = next(lines, "")
    if first.startswith("CTRACER"):
        raise BadLog("a binary log: convert it first, with ./ctracer2ostra")
    if not first.startswith("#ostra:"):
        raise BadLog("not a text log from ctracer2ostra")
    if first.strip() != "#ostra:" + VERSION:
        raise BadLog(f"a log of version {first[7:27].strip()!r}, and only version {VERSION} can be read")
    trace = Trace()
    builder = None
    for number, line in enumerate(lines, 2):
        try:
            if not line.endswith("\n"):
                trace.warnings.append("the text log ends in the middle of a line")
            elif line[0] == "#" and not builder:
                read_preamble_line(trace, line)
            elif line != "\n":
                builder = builder or Builder(trace, constructors, destructors)
                builder.add_record(line)
        except (ValueError, LookupError, OverflowError):
            raise BadLog(f"line {number} is damaged") from None
    if builder:
        builder.finish()
    label_members(trace.members)
    return trace
