"""From records to calls: pairing entries with exits, and finding out what ran within what.

A call with both its records is *whole*, and certainly encloses what its task did between them. One without an exit
may have returned unseen at any loss of records, so later calls are taken for its callees only up to the first.

    entry connect, entry route, exit route, [gap], entry close, exit close

Here route is a callee of connect; how long connect took, and who called close, is unknown.
"""

from array import array
from dataclasses import dataclass
from enum import IntEnum

import numpy

from ostra_columns import NONE, Column, Numbering, follow, rows
from ostra_log import FOREVER, Log
from ostra_losses import Losses
from ostra_records import CONTEXTS, Records


class Flaw(IntEnum):
    WHOLE = 0
    STILL_OPEN = 1
    EXIT_LOST = 2
    ENTRY_LOST = 3
    ENTRY_ONLY = 4


FLAW_WORDS = ["", "had not returned when the log ended", "its exit is not in the log", "its entry is not in the log",
              "only its entry is probed"]
# Callers that are no call. These are also the roots of the merged call graph.
NO_CALLER, UNKNOWN_CALLER, SOFTIRQ, HARDIRQ = -1, -2, -3, -4
CALLER_WORDS = {NO_CALLER: "no other method", UNKNOWN_CALLER: "unknown, as records are missing",
                SOFTIRQ: "an interrupt (softirq)", HARDIRQ: "an interrupt (hardirq)"}


@dataclass
class Calls:
    """In order of their starts. A time that is not known is NaN."""
    entry: Column  # its records; one may be NONE
    exit: Column
    record: Column  # the first that it has
    method: Column
    actor: Column
    stack: Column  # its task's; an interrupt runs on top of that
    start: Column
    flaw: Column
    duration: Column  # for one that is still open, so far
    self_time: Column  # without its callees and interrupts
    within: Column  # the innermost call that certainly encloses it, and that it does not interrupt
    interrupts: Column
    caller: Column  # `within`, unless a call in between could have been lost; or a key of CALLER_WORDS


def pair_records(records: Records, stacks: Column) -> tuple[Column, Column]:
    """The entry and the exit of each call, in order of their starts."""
    order = numpy.lexsort((records.method, stacks, records.entered))
    entries, exits = [], []
    # With a coarse clock, nested calls can have one key. They match like brackets, the innermost first.
    while True:
        earlier, later = order[:-1], order[1:]
        matches = ~records.is_exit[earlier] & records.is_exit[later]
        for key in records.entered, stacks, records.method:
            matches &= key[earlier] == key[later]
        found = numpy.flatnonzero(matches)
        if not len(found):
            break
        entries.append(earlier[found])
        exits.append(later[found])
        order = numpy.delete(order, numpy.concatenate([found, found + 1]))
    entry = numpy.concatenate([*entries, numpy.where(records.is_exit[order], NONE, order)]).astype(numpy.int32)
    exit = numpy.concatenate([*exits, numpy.where(records.is_exit[order], order, NONE)]).astype(numpy.int32)
    by_start = numpy.lexsort((entry, records.entered[numpy.where(entry == NONE, exit, entry)]))
    return entry[by_start], exit[by_start]


def find_frames(stack: Column, level: Column, first: Column, last: Column, has_exits: Column) -> tuple[Column, Column]:
    """For each call: the frame below it, and the innermost one below it that has an exit.

    `first` and `last` are the positions of its records, where NONE is last for a frame without an exit. That stays
    until the frame below it ends, or, in an interrupt, until its task is seen outside of that.
    """
    below, closed = array("i"), array("i")
    # A frame: its last position, its call, its level if it has no exit, and the innermost frame with an exit.
    bottom = (FOREVER, NONE, 0, NONE)
    stacks = [[bottom] for _ in range(stack.max(initial=0) + 1)]
    for call, (number, own_level, start, end, is_frame) in enumerate(rows(stack, level, first, last, has_exits)):
        frames = stacks[number]
        limit, outer, open_level, anchor = frames[-1]
        while limit < start or open_level > own_level:
            frames.pop()
            limit, outer, open_level, anchor = frames[-1]
        below.append(outer)
        closed.append(anchor)
        if end != NONE:
            frames.append((end, call, 0, call))
        elif is_frame:
            frames.append((limit, call, own_level, anchor))
    return numpy.asarray(below), numpy.asarray(closed)


def find_calls(log: Log, records: Records, end_of_log: int) -> tuple[Calls, Losses]:
    # Each CPU has an idle task, and they all have pid 0.
    stack_of = Numbering[int]().column(actor.pid or -1 - actor.cpu for actor in records.actors)
    level_of = numpy.array([CONTEXTS.index(actor.context) * actor.is_interrupt for actor in records.actors], "i1")
    entry, exit = pair_records(records, stack_of[records.actor])
    record = numpy.where(entry == NONE, exit, entry)
    method, actor, start = records.method[record], records.actor[record], records.entered[record]
    losses = Losses(log, records, start[entry == NONE])

    level = level_of[actor]
    has_exits = numpy.array([each.has_exits for each in log.methods], bool)[method]
    first = numpy.where(entry == NONE, numpy.searchsorted(records.time, start), entry)
    below, closed = find_frames(stack_of[actor], level, first, exit, has_exits)

    # Without its exit, a call is known to last up to the next gap. Not so if it may have ended elsewhere: at a loss
    # that is not located, by an exception, or because a call around it returned with no gap in between.
    end = follow(records.time, exit, FOREVER)
    enclosing_end = follow(end, closed, FOREVER)
    next_gap = losses.next_gap(start)
    is_doubtful = (closed != NONE) & (next_gap >= enclosing_end) | losses.are_unlocated | bool(log.program)
    lasts_until = numpy.where(exit != NONE, FOREVER, numpy.where(is_doubtful, -1, next_gap))
    flaw = numpy.select([entry == NONE, exit != NONE, ~has_exits, lasts_until > FOREVER],
                        [Flaw.ENTRY_LOST, Flaw.WHOLE, Flaw.ENTRY_ONLY, Flaw.STILL_OPEN], Flaw.EXIT_LOST).astype("i1")

    is_certain = start <= follow(lasts_until, below, FOREVER)
    outer = numpy.where(is_certain, below, closed)
    is_interrupt = level > follow(level, outer, 0)
    # A call in between would show by its exit, unless that was lost as well.
    may_hide_call = numpy.where(outer == NONE, (losses.ends[0] <= start) & (next_gap <= FOREVER),
                                losses.fall_between(follow(start, outer, 0), start))
    begins_interrupt = level > follow(level, below, 0)
    caller = numpy.select([begins_interrupt & ~losses.fall_between(follow(start, below, start), start),
                           ~is_certain | may_hide_call | (entry == NONE), is_interrupt],
                          [SOFTIRQ + 1 - level, UNKNOWN_CALLER, SOFTIRQ + 1 - level], outer)

    duration = numpy.select([exit != NONE, flaw == Flaw.STILL_OPEN], [end - start, end_of_log - start], numpy.nan)
    is_inner = outer != NONE
    inside = numpy.bincount(outer[is_inner], numpy.where(exit != NONE, duration, numpy.nan)[is_inner], len(start))
    is_all_seen = (flaw == Flaw.WHOLE) & (next_gap >= end) & (inside <= duration) & (not log.filters)
    return Calls(entry, exit, record, method, actor, stack_of[actor], start, flaw, duration,
                 self_time=numpy.where(is_all_seen, duration - inside, numpy.nan),
                 within=numpy.where(is_interrupt, NONE, outer), interrupts=numpy.where(is_interrupt, outer, NONE),
                 caller=caller.astype(numpy.int32)), losses
