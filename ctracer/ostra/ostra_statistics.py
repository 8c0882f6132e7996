"""Sums over calls: for each method, and for each path of the merged call graph. Only whole calls have times."""

from array import array
from dataclasses import dataclass
from typing import Optional

import numpy

from ostra_calls import CALLER_WORDS, Calls, Flaw
from ostra_columns import NONE, Column, Numbering, rows


@dataclass
class Sum:
    """Of times of which some may be unknown."""
    time: Optional[float]  # None if all are
    is_partial: bool

    @staticmethod
    def of(times: Column) -> "Sum":
        known = times[~numpy.isnan(times)]
        return Sum(float(known.sum()) if len(known) else None, len(known) < len(times))


@dataclass
class Timing:
    """Of the calls of one method. The figures are None if none is whole."""
    calls: int
    total: Sum  # in which a call within another one does not count again
    self_time: Sum
    least: Optional[float] = None
    median: Optional[float] = None
    mean: Optional[float] = None
    p99: Optional[float] = None
    most: Optional[float] = None


def whole_durations(calls: Calls, chosen: Column) -> Column:
    return numpy.where(calls.flaw[chosen] == Flaw.WHOLE, calls.duration[chosen], numpy.nan)


def total_time(calls: Calls, chosen: Column) -> Sum:
    """Of calls of one method, in order. Those within another of them do not count again."""
    durations = whole_durations(calls, chosen)
    by_stack = numpy.argsort(calls.stack[chosen], kind="stable")
    ends = calls.stack[chosen].astype(int) << 32 | numpy.where(numpy.isnan(durations), 0, calls.exit[chosen])
    is_outermost = numpy.maximum.accumulate(ends[by_stack]) == ends[by_stack]
    return Sum.of(durations[by_stack] * is_outermost)


def time_method(calls: Calls, own: Column) -> Timing:
    durations = whole_durations(calls, own)
    timing = Timing(len(own), total_time(calls, own), Sum.of(calls.self_time[own]))
    ranks = numpy.sort(durations[~numpy.isnan(durations)])
    if len(ranks):
        timing.least, timing.p99, timing.most = ranks[[0, (len(ranks) * 99 - 1) // 100, -1]].tolist()
        timing.median, timing.mean = float(numpy.median(ranks)), float(ranks.mean())
    return timing


def merge_calls(calls: Calls) -> dict[str, Column]:
    """A node for each path of methods, after its parent. The parent of a root is a key of CALLER_WORDS."""
    paths: Numbering[tuple[int, int]] = Numbering()
    node_of = array("i")
    for caller, method in rows(calls.caller, calls.method):
        node_of.append(paths[caller if caller in CALLER_WORDS else node_of[caller], method])
    node = numpy.asarray(node_of)
    parent, method = numpy.array(list(paths), numpy.int32).reshape(-1, 2).T
    graph = {"parent": parent, "method": method, "calls": numpy.bincount(node, minlength=len(paths))}
    durations = whole_durations(calls, numpy.arange(len(node)))
    for name, times in ("total", durations), ("self", calls.self_time):
        graph[name] = numpy.bincount(node, numpy.nan_to_num(times), len(paths))
        graph[name + "Known"] = numpy.bincount(node[~numpy.isnan(times)], minlength=len(paths))
    by_duration = numpy.argsort(numpy.nan_to_num(durations, nan=NONE))
    graph["longest"] = numpy.zeros(len(paths), numpy.int32)
    graph["longest"][node[by_duration]] = by_duration
    graph["longestTime"] = durations[graph["longest"]]
    return graph
