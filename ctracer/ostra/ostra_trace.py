"""All that a log tells, put together from its records."""

from dataclasses import dataclass
from typing import BinaryIO, Optional

import numpy

from ostra_calls import Calls, find_calls
from ostra_changes import Samples, find_samples
from ostra_columns import NONE, Column, follow, grouped
from ostra_log import Log
from ostra_losses import Losses
from ostra_objects import Kinds, Object, find_objects, find_parents, life_methods
from ostra_records import Records, read_log

CALLS_PER_PAGE = 1000


@dataclass
class Trace:
    log: Log
    records: Records
    losses: Losses
    calls: Calls
    objects: list[Object]
    samples: Samples
    start: int
    end: int
    # More columns of the calls.
    target: Column
    depth: Column  # in the tree of its object
    page: Column  # of that tree
    result: Column
    # For each object.
    trees: list[Column]  # its calls, each before its children
    first_seen: Column
    last_seen: Column

    def since_start(self, times: Column) -> Column:
        return (times - self.start).astype(float)

    def visible_gaps(self) -> list[list[int]]:
        """Since the start, and no further than the end."""
        return [[min(max(time, self.start), self.end) - self.start for time in gap] for gap in self.losses.gaps]


def order_trees(parent: Column, target: Column, object_count: int) -> tuple[list[Column], Column]:
    """The trees of the objects, and the depth of each call. One task's calls start in the order of their tree."""
    depth = (parent != NONE).astype(numpy.int32)
    root = numpy.where(parent == NONE, numpy.arange(len(parent)), parent)
    # Each round doubles how far up `root` points.
    while (root[root] != root).any():
        depth, root = depth + depth[root], root[root]
    order = numpy.argsort(root, kind="stable")
    return [order[own] for own in grouped(target[order], object_count)], depth


def read_trace(file: BinaryIO, constructors: Optional[str], destructors: Optional[str]) -> Trace:
    log, records = read_log(file)
    end = max(int(records.time[-1]), log.stopped) if len(records.time) else 0
    calls, losses = find_calls(log, records, end)
    kinds = Kinds(log, records.states)
    objects, target = find_objects(log, records, calls, kinds, *life_methods(log, constructors, destructors))
    parent = find_parents(calls, target)
    samples = find_samples(log, records, calls, losses, kinds, objects, target, parent)
    records.states.clear()  # most of the memory

    trees, depth = order_trees(parent, target, len(objects))
    page = numpy.zeros(len(target), numpy.int32)
    for tree in trees:
        page[tree[CALLS_PER_PAGE:]] = numpy.arange(CALLS_PER_PAGE, len(tree)) // CALLS_PER_PAGE
    last_record = numpy.maximum(calls.entry, calls.exit)
    return Trace(log, records, losses, calls, objects, samples, int(calls.start.min(initial=end)), end, target, depth,
                 page, follow(records.result, calls.exit), trees,
                 first_seen=calls.start[[tree[0] for tree in trees]],
                 last_seen=records.time[[last_record[tree].max() for tree in trees]])
