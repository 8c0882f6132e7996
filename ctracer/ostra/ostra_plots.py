"""The plots as pictures, for pasting elsewhere and for browsers that run no scripts."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy
from PIL import Image, ImageDraw  # type: ignore

from ostra_columns import NONE, Column, commonest
from ostra_log import Member
from ostra_trace import Trace
from ostra_words import duration_text

WIDTH, HEIGHT = 1100, 300
LEFT, RIGHT, TOP, BOTTOM = 150, WIDTH - 40, 12, HEIGHT - 30
PAPER, INK, RULE, FIRST_COLOUR = range(4)
PALETTE = bytes.fromhex("ffffff 1f2328 e5e9ed 2563eb d9480f 0f8a5f 9333ea b58900 0891b2 9ca3af")
OTHERS = len(PALETTE) // 3 - 1
COLOURS = OTHERS - FIRST_COLOUR
MOST_TICKS = 16
LARGEST = 1e300  # so that differences stay finite


@lru_cache(maxsize=1024)
def lettering(text: str) -> Any:
    """A mask with `text`, in a font that has only Latin-1."""
    plain = text[-24:].encode("latin-1", errors="replace").decode("latin-1").replace("\n", " ")
    mask = Image.new("1", (6 * len(plain) + 1, 12))
    ImageDraw.Draw(mask).text((0, 0), plain, fill=1)
    return mask


class Plot:
    """Time across, and heights from `low` to `high`."""

    def __init__(self, trace: Trace, low: float, high: float) -> None:
        self.trace, self.span = trace, max(trace.end - trace.start, 1)
        self.low, self.high = (low, high) if low < high else (low - 1 - abs(low), high + 1 + abs(high))
        self.image = Image.new("P", (WIDTH, HEIGHT), PAPER)
        self.image.putpalette(PALETTE)
        self.draw = ImageDraw.Draw(self.image)
        for fifth in range(6):
            mask = lettering(duration_text(self.span * fifth / 5))
            self.image.paste(INK, (LEFT + (RIGHT - LEFT) * fifth // 5 - mask.width // 2, BOTTOM + 10), mask)

    def x(self, times: Column) -> Column:
        return (LEFT + self.trace.since_start(times) / self.span * (RIGHT - LEFT)).astype(int)

    def y(self, heights: Column) -> Column:
        return (BOTTOM - (heights - self.low) / (self.high - self.low) * (BOTTOM - TOP)).astype(int)

    def ticks(self, heights: Column, labels: list[str]) -> None:
        taken = HEIGHT
        for y, label in zip(self.y(heights).tolist(), labels):
            if y <= taken - 12:
                self.draw.line([LEFT, y, RIGHT, y], RULE)
                self.image.paste(INK, (LEFT - 4 - lettering(label).width, y - 6), lettering(label))
                taken = y

    def dots(self, times: Column, heights: Column, colour: int) -> None:
        corners = numpy.unique(self.y(heights) * WIDTH + self.x(times))
        y, x = numpy.divmod(numpy.add.outer(corners, [0, 1, WIDTH, WIDTH + 1]).ravel(), WIDTH)
        self.draw.point(numpy.stack([x, y], axis=1).astype(numpy.float32), colour)

    def steps(self, times: Column, heights: Column, end: int, colour: int) -> None:
        corners = numpy.c_[self.x(numpy.r_[times, end]).repeat(2)[1:-1], self.y(heights).repeat(2)]
        self.draw.line(corners.ravel().tolist(), colour)

    def save(self, path: Path, bits: int = 4) -> None:
        self.image.save(path, compress_level=1, bits=bits)


def plot_method(trace: Trace, whole: Column, path: Path) -> None:
    """The duration of each of the calls `whole`, on a logarithmic scale."""
    powers = numpy.log10(numpy.maximum(trace.calls.duration[whole], 1))
    decades = numpy.arange(int(powers.min()), int(powers.max()) + 2)
    plot = Plot(trace, decades[0], decades[-1])
    plot.ticks(decades, [duration_text(10.0 ** power) for power in decades])
    plot.dots(trace.calls.start[whole], powers, FIRST_COLOUR)
    plot.save(path, bits=2)


def plot_member(trace: Trace, member: Member, own: Column, path: Path) -> None:
    """Each of the samples `own` as a dot, and the objects that change most as lines."""
    samples = trace.samples
    own = own[numpy.abs(samples.numbers[samples.new[own]]) < LARGEST]
    if not len(own):
        return Plot(trace, 0, 1).save(path)
    times, owners = trace.records.time[samples.record[own]], samples.target[own]
    values = numpy.unique(samples.new[own])
    values = values[numpy.argsort(samples.numbers[values])]
    levels = samples.numbers[values] if member.is_quantity else numpy.arange(len(values))
    level_of = numpy.full(len(samples.texts), float(NONE))
    level_of[values] = levels
    heights = level_of[samples.new[own]]
    plot = Plot(trace, levels[0], levels[-1])
    labelled = numpy.unique(numpy.searchsorted(levels, numpy.linspace(levels[0], levels[-1], MOST_TICKS))
                            .clip(max=len(levels) - 1))
    plot.ticks(levels[labelled], [samples.texts[value] for value in values[labelled]])
    plot.dots(times, heights, OTHERS)
    for colour, (owner, _) in enumerate(commonest(owners)[:COLOURS], FIRST_COLOUR):
        plot.steps(times[owners == owner], heights[owners == owner], trace.last_seen[owner], colour)
    plot.save(path)
