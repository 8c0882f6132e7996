"""The data that the report's scripts draw. It has no stable form: each report carries its own reader.

A page that is opened as a file may not read another one, but it may run it. So each piece is a script,
`loaded("NAME", {...})`, in which a column is the bytes of a typed array.
"""

from base64 import b64encode
from pathlib import Path
from typing import Iterator

import numpy

from ostra_calls import FLAW_WORDS, HARDIRQ, NO_CALLER, SOFTIRQ, UNKNOWN_CALLER, Flaw
from ostra_changes import AUTHOR_WORDS
from ostra_columns import NONE, Column, Numbering
from ostra_events import encode, lanes_of
from ostra_statistics import merge_calls
from ostra_trace import CALLS_PER_PAGE, Trace
from ostra_words import result_text

Data = dict[str, object]
FEW_ROWS = 1000  # are not worth looking at to save some bytes
ROOT_WORDS = {NO_CALLER: "tasks", UNKNOWN_CALLER: "caller unknown", SOFTIRQ: "softirq", HARDIRQ: "hardirq"}


def narrowest_type(column: Column) -> str:
    if column.dtype.kind == "f":
        return "f8"
    if len(column) < FEW_ROWS:
        return "i4"
    extent = max(int(column.max()), -int(column.min()))
    return "i1" if extent < 2 ** 7 else "i2" if extent < 2 ** 15 else "i4"


def pieces_of(value: object) -> Iterator[bytes]:
    """In JavaScript, a column at a time."""
    if isinstance(value, numpy.ndarray):
        kind = narrowest_type(value)
        yield b'{"packed":"%s","bytes":"' % kind.encode()
        yield b64encode(numpy.ascontiguousarray(value, "<" + kind).data)
        yield b'"}'
    elif isinstance(value, dict):
        yield b"{"
        for key, inner in value.items():
            yield f'"{key}":'.encode()
            yield from pieces_of(inner)
            yield b","
        yield b"}"
    else:
        yield encode(value).encode()


def write_data(directory: Path, name: str, data: Data) -> None:
    with open(f"{directory}/{name}.js", "wb", buffering=1 << 18) as file:
        file.write(f'loaded("{name}", '.encode())
        file.writelines(pieces_of(data))
        file.write(b");\n")


def links(trace: Trace, chosen: Column) -> Data:
    """What it takes to name and link to the calls `chosen`. Where that is NONE, the rest means nothing."""
    return {"id": chosen, "method": trace.calls.method[chosen], "object": trace.target[chosen],
            "page": trace.page[chosen]}


def call_data(trace: Trace, chosen: Column) -> Data:
    calls = trace.calls
    return links(trace, chosen) | {"start": trace.since_start(calls.start[chosen]), "actor": calls.actor[chosen],
                                   "duration": calls.duration[chosen], "flaw": calls.flaw[chosen]}


def trace_data(trace: Trace, called: set[int], changes: list[int]) -> Data:
    """What every page needs."""
    log = trace.log
    lanes, lane_of = lanes_of(trace)
    kinds: Numbering[str] = Numbering()
    kind_of = kinds.column(each.title.removesuffix(str(each.index)) for each in trace.objects)
    return {
        "span": max(trace.end - trace.start, 1), "callsPerPage": CALLS_PER_PAGE,
        "gaps": trace.visible_gaps(),
        "methods": [{"name": method.name, "file": method.file, "isCalled": method.index in called}
                    for method in log.methods],
        "members": [{"label": member.label, "name": member.name, "kind": member.kind, "type": member.type,
                     "isQuantity": member.is_quantity, "names": list(member.names.values()), "changes": count}
                    for member, count in zip(log.members, changes)],
        "actors": [{"name": actor.name, "cpu": actor.cpu, "isInterrupt": actor.is_interrupt, "lane": lane}
                   for actor, lane in zip(trace.records.actors, lane_of.tolist())],
        "lanes": [lane.title for lane in lanes], "kinds": list(kinds), "kindOf": kind_of,
        "flaws": FLAW_WORDS, "stillOpen": Flaw.STILL_OPEN, "unknownCaller": UNKNOWN_CALLER, "roots": ROOT_WORDS,
        "authors": AUTHOR_WORDS,
    }


def objects_data(trace: Trace) -> Data:
    first_calls = numpy.array([tree[0] for tree in trace.trees], int)
    return {"address": [each.address for each in trace.objects], "first": call_data(trace, first_calls),
            "calls": numpy.array([len(tree) for tree in trace.trees], int), "end": trace.since_start(trace.last_seen)}


def graph_data(trace: Trace) -> Data:
    graph = merge_calls(trace.calls)
    return {**graph, "longest": links(trace, graph["longest"])}


def sample_data(trace: Trace, chosen: Column) -> Data:
    """A sample links to its author, or else to the call that saw it."""
    samples = trace.samples
    old, author = samples.old[chosen], samples.author[chosen]
    values, new = numpy.unique(samples.new[chosen], return_inverse=True)
    is_attributed = (old != NONE) & (author >= 0)
    return {"object": samples.target[chosen], "member": samples.member[chosen], "record": samples.record[chosen],
            "time": trace.since_start(trace.records.time[samples.record[chosen]]),
            "old": numpy.where(old == NONE, NONE, numpy.searchsorted(values, old)), "new": new,
            "reason": numpy.minimum(author, 0),
            "call": links(trace, numpy.where(is_attributed, author, samples.witness[chosen])),
            "texts": [samples.texts[value] for value in values.tolist()], "numbers": samples.numbers[values]}


def object_data(trace: Trace, tree: Column, own_samples: Column) -> Data:
    calls = trace.calls
    results, result = numpy.unique(trace.result[tree], return_inverse=True)
    caller = calls.caller[tree]
    return {"calls": call_data(trace, tree), "depth": trace.depth[tree], "self": calls.self_time[tree],
            "entry": calls.entry[tree], "exit": calls.exit[tree], "caller": numpy.minimum(caller, 0),
            "outer": links(trace, numpy.where(caller >= 0, caller, calls.interrupts[tree])), "result": result,
            "results": ["" if each == NONE else result_text(trace.records.results[each]) for each in results.tolist()],
            "samples": sample_data(trace, own_samples)}
