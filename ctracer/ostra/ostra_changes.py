"""The changes of members, and who made them.

A change is seen between two consecutive records of an object. It is laid to a call if that was the innermost one on
the object just after the first record or just before the second, and no other was. Every other change has a reason
why it is not, so that the two always add up.
"""

from array import array
from dataclasses import dataclass
from itertools import compress, repeat
from operator import ne
from typing import Iterable, Iterator

import numpy

from ostra_calls import UNKNOWN_CALLER, Calls, Flaw
from ostra_columns import NONE, Column, Numbering, follow, grouped, rows
from ostra_log import Log
from ostra_losses import Losses
from ostra_objects import Kinds, Object
from ostra_records import BAD_POINTER, Records

STATES_AT_A_TIME = 500
# Authors that are no call.
OUTSIDE, CONTESTED, UNSEEN = -1, -2, -3
AUTHOR_WORDS = {OUTSIDE: "outside any traced call", CONTESTED: "by one of several tasks or interrupts",
                UNSEEN: "where records are missing"}


@dataclass
class Samples:
    """The first value of each member of each object, and every new one; by object, then by time."""
    target: Column
    member: Column
    record: Column
    witness: Column  # the call of that record
    author: Column  # a call, or a key of AUTHOR_WORDS; meaningless for a first value
    old: Column  # NONE for a first value
    new: Column
    # What `old` and `new` refer to: a value of one member.
    texts: list[str]
    numbers: Column


def find_authors(records: Records, calls: Calls, losses: Losses, parent: Column, call_of: Column, earlier: Column,
                 later: Column, open_calls: Column) -> Column:
    """For what changed between the records `earlier` and `later`, while `open_calls` were open on the object."""
    leaving, arriving = call_of[earlier], call_of[later]
    left, arrived = records.is_exit[earlier], ~records.is_exit[later]
    after = numpy.where(left, parent[leaving], leaving)
    before = numpy.where(arrived, parent[arriving], arriving)
    may_have_ended = numpy.isin(follow(calls.flaw, after, Flaw.WHOLE), [Flaw.EXIT_LOST, Flaw.ENTRY_ONLY])
    may_have_caller = arrived & (before == NONE) & (calls.caller[arriving] == UNKNOWN_CALLER)
    is_unseen = losses.fall_between(records.time[earlier], records.time[later])
    is_unseen |= (after != before) & (may_have_ended | may_have_caller)
    author = numpy.maximum(after, before)
    is_contested = numpy.where(author == NONE, open_calls > 0, (after != before) & (after != NONE) & (before != NONE))
    return numpy.select([is_unseen, is_contested, author == NONE], [UNSEEN, CONTESTED, OUTSIDE], author)


def common_ends(texts: list[bytes]) -> tuple[Column, Column]:
    """For each text but the first: how many bytes at its start, and at its end, are those of the one before."""
    width = max(map(len, texts))
    lengths = []
    for justify, direction in (bytes.ljust, 1), (bytes.rjust, -1):
        letters = numpy.frombuffer(b"".join(map(justify, texts, repeat(width))), "u1").reshape(-1, width)
        lengths.append((letters[1:] != letters[:-1])[:, ::direction].argmax(axis=1))
    return lengths[0], lengths[1]


def differences(texts: list[bytes]) -> Iterator[Iterable[tuple[int, bytes]]]:
    """For each state but the first, the members that differ from the one before, with their values.

    Those are few and mostly neighbours, so only the words around them are split off and compared.
    """
    for old, new, (head, tail) in zip(texts, texts[1:], rows(*common_ends(texts))):
        start = new.rfind(b":", 0, head) + 1
        # With "11" after "1", the common end would reach back into the common start.
        tail = min(tail, min(len(old), len(new)) - head)
        rest = len(new) - colon if (colon := new.find(b":", len(new) - tail)) > 0 else 1
        words = new[start:-rest].split(b":")
        yield compress(enumerate(words, new.count(b":", 0, start) - 1), map(ne, old[start:-rest].split(b":"), words))


def compare_states(states: list[bytes], kinds: Kinds, steps: Column,
                   is_first: Column) -> tuple[Column, Column, Column, list[bytes]]:
    """Of each of the states `steps`, what is new: how many members, which, and their values."""
    counts, members, values = array("i"), array("i"), array("i")
    numbering: Numbering[bytes] = Numbering()
    for start in range(0, len(steps), STATES_AT_A_TIME):
        own = slice(start, start + STATES_AT_A_TIME)
        texts = [states[state] for state in [steps[start - 1], *steps[own].tolist()]]
        for text, found, (is_new, is_small) in zip(texts[1:], differences(texts),
                                                   rows(is_first[own], kinds.identities[steps[own]])):
            before = len(members)
            for member, word in enumerate(text[:-1].split(b":")[1:]) if is_new else found:
                if not is_small or member in kinds.shared:
                    members.append(member)
                    values.append(numbering[word])
            counts.append(len(members) - before)
    return numpy.asarray(counts), numpy.asarray(members), numpy.asarray(values), list(numbering)


def name_values(log: Log, member: Column, value: Column, words: list[bytes]) -> tuple[Column, list[str], Column]:
    """Number the values of each member by themselves, since it decides how they are shown."""
    numbered = numpy.empty_like(value)
    texts: list[str] = []
    numbers: list[float] = []
    for owner, own in zip(log.members, grouped(member, len(log.members))):
        distinct, inverse = numpy.unique(value[own], return_inverse=True)
        numbered[own] = len(texts) + inverse
        raw = [words[index].decode() for index in distinct.tolist()]
        texts += map(owner.show, raw)
        numbers += [int(word[:18], 16) if "x" in word else float(word) for word in raw]
    return numbered, texts, numpy.array(numbers, float)


def find_samples(log: Log, records: Records, calls: Calls, losses: Losses, kinds: Kinds, objects: list[Object],
                 target: Column, parent: Column) -> Samples:
    call_of = numpy.empty(len(records.time), numpy.int32)
    for ends in calls.entry, calls.exit:
        call_of[ends[ends != NONE]] = numpy.flatnonzero(ends != NONE)
    order = numpy.argsort(target[call_of], kind="stable").astype(numpy.int32)
    owner, state = target[call_of[order]], records.state[order]

    # Count on through all objects, and take off what the earlier ones left open.
    is_counted = numpy.isin(calls.flaw, [Flaw.WHOLE, Flaw.STILL_OPEN])[call_of[order]]
    opening = numpy.where(records.is_exit[order], -1, 1) * is_counted
    open_before = opening.cumsum() - opening
    open_before -= open_before[numpy.searchsorted(owner, owner)]

    last_record = numpy.array([each.last_record for each in objects], int)
    identity = numpy.array([each.identity for each in objects], int)
    is_own = (state > BAD_POINTER) & (order <= last_record[owner]) & (kinds.identities[state] == identity[owner])
    order, owner, state, open_before = (column[is_own] for column in (order, owner, state, open_before))
    is_first = owner != numpy.r_[NONE, owner[:-1]]
    steps = numpy.flatnonzero(is_first | (state != numpy.roll(state, 1)))
    author = find_authors(records, calls, losses, parent, call_of, order[steps - 1], order[steps], open_before[steps])

    counts, member, value, words = compare_states(records.states, kinds, state[steps], is_first[steps])
    new, texts, numbers = name_values(log, member, value, words)
    # Among the samples of one member, the one before a change is of the same object.
    by_member = numpy.argsort(member, kind="stable")
    old = numpy.empty_like(new)
    old[by_member] = numpy.roll(new[by_member], 1)
    old[is_first[steps].repeat(counts)] = NONE
    record = order[steps].repeat(counts)
    return Samples(owner[steps].repeat(counts), member, record, call_of[record],
                   author.astype(numpy.int32).repeat(counts), old, new, texts, numbers)
