"""The trace as Chrome trace events, for Perfetto and other timeline viewers.

Process 1 has a thread for each task, and for each kind of interrupt on each CPU. Each object is a further process,
with a counter for each member that changes in it.
"""

import json
from typing import Iterable, Iterator, NamedTuple, TextIO, Union

import numpy

from ostra_calls import FLAW_WORDS
from ostra_columns import NONE, Column, Numbering, rows
from ostra_records import CONTEXTS
from ostra_trace import Trace

# Idle tasks all have pid 0, and interrupts have none, so they get numbers above any that the kernel hands out.
FIRST_SPARE_THREAD = 1 << 22
GAP_THREAD = 2 * FIRST_SPARE_THREAD
FIRST_OBJECT_PROCESS = 4 * FIRST_SPARE_THREAD
EVENTS_AT_A_TIME = 4000
MICROS = numpy.array([f"{number:0{width}}" for width in (1, 3) for number in range(1000)], object)
NANOS = numpy.array([f".{number:03}" for number in range(1000)], object)
encode = json.JSONEncoder(separators=(",", ":")).encode


class Lane(NamedTuple):
    """Calls that nest in each other."""
    thread: int
    name: str
    title: str


def lanes_of(trace: Trace) -> tuple[list[Lane], Column]:
    """All lanes, and the one of each actor. A task has its last name."""
    actors = trace.records.actors
    keys: Numbering[tuple[int, int, int]] = Numbering()
    lane_of = keys.column((0, actor.cpu, CONTEXTS.index(actor.context)) if actor.is_interrupt else
                          (actor.pid, 0 if actor.pid else actor.cpu, 0) for actor in actors)
    last_use = numpy.full(len(actors), NONE)
    last_use[trace.records.actor] = numpy.arange(len(trace.records.actor))
    lanes = {}
    for index in numpy.argsort(last_use).tolist():
        actor, number = actors[index], int(lane_of[index])
        if actor.is_interrupt:
            name = f"{actor.context} on CPU {actor.cpu}"
            lanes[number] = Lane(FIRST_SPARE_THREAD + number, name, name)
        else:
            lanes[number] = Lane(actor.pid or FIRST_SPARE_THREAD + number, actor.comm, actor.name)
    return [lanes[number] for number in range(len(lanes))], lane_of


def name_event(kind: str, name: str, **ids: int) -> str:
    return ",\n" + encode({"ph": "M", "name": f"{kind}_name", **ids, "args": {"name": name}})


def picked(texts: Iterable[str], numbers: Column) -> Column:
    return numpy.array(list(texts), object)[numbers]


def microseconds(nanoseconds: Column) -> list[Column]:
    """In pieces. A table of their texts is many times faster than writing floats."""
    millis, micros, nanos = nanoseconds // 10 ** 6, nanoseconds // 1000 % 1000, nanoseconds % 1000
    distinct, numbers = numpy.unique(millis, return_inverse=True)
    return [picked((str(each or "") for each in distinct.tolist()), numbers),
            MICROS[micros + 1000 * (millis > 0)], NANOS[nanos]]


def joined(*pieces: Union[str, Column]) -> str:
    """Row after row, each of a text from each column."""
    table = numpy.empty((max(len(piece) for piece in pieces if not isinstance(piece, str)), len(pieces)), object)
    for index, piece in enumerate(pieces):
        table[:, index] = piece
    return "".join(table.ravel().tolist())


def batches(chosen: Column) -> Iterator[Column]:
    return (chosen[start:start + EVENTS_AT_A_TIME] for start in range(0, len(chosen), EVENTS_AT_A_TIME))


def own_changes(trace: Trace) -> Column:
    """Of each call, the arguments for the members that it changes: from before its first change to after its last."""
    samples = trace.samples
    own = numpy.flatnonzero((samples.old != NONE) & (samples.author >= 0))
    key = samples.author[own].astype(int) * len(trace.log.members) + samples.member[own]
    first = own[numpy.unique(key, return_index=True)[1]]
    last = own[::-1][numpy.unique(key[::-1], return_index=True)[1]]
    labels = [encode("." + member.label) for member in trace.log.members]
    texts = [encode(text)[1:-1] for text in samples.texts]
    arguments = numpy.full(len(trace.target), "", object)
    for call, member, old, new in rows(samples.author[first], samples.member[first], samples.old[first],
                                       samples.new[last]):
        if old != new:
            arguments[call] += f',{labels[member]}:"{texts[old]} -> {texts[new]}"'
    return arguments


def call_events(trace: Trace, lanes: list[Lane], lane_of: Column) -> Iterator[str]:
    """A call whose end is unknown is an instant."""
    calls = trace.calls
    names = picked((f',\n{{"name":{encode(method.name)}' for method in trace.log.methods), calls.method)
    threads = picked((f',"pid":1,"tid":{lane.thread},"ts":' for lane in lanes), lane_of[calls.actor])
    objects = picked((',"args":{"object":' + encode(f"#{each.index} {each.address or each.title}")
                      for each in trace.objects), trace.target)
    results = picked((text and f',"returned":"{text}"' for text in [*trace.records.results, ""]), trace.result)
    changes = own_changes(trace)
    for own in batches(numpy.arange(len(calls.start))):
        has_end = ~numpy.isnan(calls.duration[own])
        length = microseconds(numpy.nan_to_num(calls.duration[own]).astype(int))
        for piece in length:
            piece[~has_end] = ""
        yield joined(names[own], threads[own], *microseconds(calls.start[own] - trace.start),
                     picked([',"ph":"i","s":"t"', ',"ph":"X","dur":'], has_end.astype(int)), *length, objects[own],
                     results[own], changes[own],
                     picked(((words and f',"note":"{words}"') + "}}" for words in FLAW_WORDS), calls.flaw[own]))


def counter_events(trace: Trace) -> Iterator[str]:
    samples = trace.samples
    key = samples.target.astype(int) * len(trace.log.members) + samples.member
    chosen = numpy.flatnonzero(numpy.isin(key, key[samples.old != NONE]) & numpy.isfinite(samples.numbers)[samples.new])
    for index in numpy.unique(samples.target[chosen]).tolist():
        yield name_event("process", trace.objects[index].title, pid=FIRST_OBJECT_PROCESS + index)
    names = picked((f',\n{{"name":{encode(member.label)},"ph":"C"' for member in trace.log.members), samples.member)
    owners = picked((f',"pid":{FIRST_OBJECT_PROCESS + each.index},"ts":' for each in trace.objects), samples.target)
    values = picked((repr(number).removesuffix(".0") for number in samples.numbers.tolist()), samples.new)
    for own in batches(chosen):
        yield joined(names[own], owners[own], *microseconds(trace.records.time[samples.record[own]] - trace.start),
                     ',"args":{"value":', values[own], "}}")


def gap_events(trace: Trace) -> Iterator[str]:
    if trace.losses.gaps:
        yield name_event("thread", "lost records", pid=1, tid=GAP_THREAD)
    for start, end in trace.visible_gaps():
        yield ",\n" + encode({"ph": "X", "name": "gap", "cat": "loss", "pid": 1, "tid": GAP_THREAD,
                              "ts": start / 1000, "dur": (end - start) / 1000})


def write_events(trace: Trace, file: TextIO) -> None:
    lanes, lane_of = lanes_of(trace)
    file.write('{"displayTimeUnit":"ns","otherData":{"ostra_version":1},"traceEvents":[')
    file.write(name_event("process", trace.log.name, pid=1)[1:])
    file.writelines(name_event("thread", lane.name, pid=1, tid=lane.thread) for lane in lanes)
    file.writelines(call_events(trace, lanes, lane_of))
    file.writelines(counter_events(trace))
    file.writelines(gap_events(trace))
    file.write("\n]}\n")
