"""Where a log lacks records, as far as it can be known."""

import re

import numpy

from ostra_columns import Column
from ostra_log import FOREVER, Log
from ostra_records import Records

# What ctracer2ostra says of records that are missing at times that it does not give.
CONVERTERS_LOSSES = re.compile("cut short|are missing|files of only")


class Losses:
    def __init__(self, log: Log, records: Records, unrecorded_entries: Column) -> None:
        """`unrecorded_entries` are the times of entries that only their exits tell of. Each shows a gap."""
        located = sum(gap.count for gap in log.gaps)
        self.dropped = max(sum(log.dropped.values()), located)
        # Negative if lines were added.
        self.absent = 0 if log.promised is None else log.promised - len(records.time) - len(log.damaged)
        self.is_incomplete = log.is_cut or self.absent > 0 or (log.promised is None and log.version != "1")
        # Version 1 gives its count at the top, so that is short for a log that was only cut.
        lacks_lines = self.absent > 0 and log.version != "1"
        self.are_unlocated = (self.dropped > located or lacks_lines or
                              any(map(CONVERTERS_LOSSES.search, log.warnings)))

        following = numpy.searchsorted(records.time, unrecorded_entries)
        following = numpy.unique(following[following > 0])
        spans = [(gap.start, gap.end) for gap in log.gaps]
        spans += zip(records.time[following - 1].tolist(), records.time[following].tolist())
        merged: list[list[int]] = []
        for start, end in sorted(spans):
            if merged and start < merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], end)
            else:
                merged.append([start, end])
        self.gaps = merged
        self.starts, self.ends = numpy.array([*merged, [FOREVER + 1, FOREVER + 1]]).T

    def next_gap(self, times: Column) -> Column:
        """The start of the first gap that ends after each time; more than FOREVER if there is none."""
        return numpy.asarray(self.starts[numpy.searchsorted(self.ends, times, "right")])

    def fall_between(self, earlier: Column, later: Column) -> Column:
        return self.next_gap(earlier) < later
