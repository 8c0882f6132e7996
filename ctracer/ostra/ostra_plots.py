"""The plots. One figure serves for all, since making one takes longer than drawing on it."""

from pathlib import Path
from typing import Any

import numpy
from matplotlib.backends.backend_agg import FigureCanvasAgg  # type: ignore[import]
from matplotlib.figure import Figure  # type: ignore[import]
from matplotlib.ticker import EngFormatter, FuncFormatter, MaxNLocator  # type: ignore[import]
from PIL import Image  # type: ignore

from ostra_log import Member, Method, Trace

COLOURS = ["#2563eb", "#d9480f", "#0f8a5f", "#9333ea", "#b58900", "#0891b2"]
MOST_POINTS = 20000
MOST_JOINED = 2000
MOST_NAMES = 16


def plain(text: str) -> str:
    """Keep matplotlib from reading a name as a formula."""
    return text.replace("$", r"\$")


class Plotter:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.figure = Figure(figsize=(11, 3), dpi=100)
        self.canvas = FigureCanvasAgg(self.figure)
        self.axes = axes = self.figure.add_axes((0.15, 0.1, 0.83, 0.86))
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9, length=0)
        axes.grid(axis="y", color="#eef0f3")
        axes.set_axisbelow(True)
        span = max(trace.end - trace.start, 1) / 1e9
        axes.set_xlim(-span / 100, span * 1.01)
        axes.xaxis.set_major_locator(MaxNLocator(6))
        axes.xaxis.set_major_formatter(EngFormatter("s"))
        self.dots, = axes.plot([], [], ".", markersize=4)
        self.others, = axes.plot([], [], color="#d1d5db", drawstyle="steps-post", linewidth=0.8, zorder=1.6)
        self.lines = [axes.plot([], [], color=colour, drawstyle="steps-post", linewidth=1.4)[0]
                      for colour in COLOURS]

    def seconds(self, times: Any) -> Any:
        return (numpy.asarray(times, dtype=float) - self.trace.start) / 1e9

    def scatter(self, times: Any, values: Any, colour: str) -> None:
        """Of very many points draw a sample, and the extremes."""
        chosen = numpy.r_[0:len(times):len(times) // MOST_POINTS + 1, values.argmin(), values.argmax()]
        self.dots.set_data(times[chosen], values[chosen])
        self.dots.set_color(colour)
        for line in self.others, *self.lines:
            line.set_data([], [])

    def save(self, path: Path) -> None:
        self.canvas.draw()
        Image.fromarray(numpy.asarray(self.canvas.buffer_rgba())).save(path, compress_level=2)

    def plot_method(self, method: Method, path: Path) -> None:
        """Each call's duration, on a logarithmic scale. At least one call is whole."""
        calls = [call for call in method.calls if not call.flaw]
        powers = numpy.log10([max(call.end - call.start, 1) / 1e9 for call in calls])
        self.scatter(self.seconds([call.start for call in calls]), powers, COLOURS[0])
        low, high = int(numpy.floor(powers.min())), int(numpy.floor(powers.max())) + 1
        unit = EngFormatter("s", places=0)
        self.axes.set_ylim(low - 0.05, high + 0.05)
        self.axes.set_yticks(range(low, high + 1))
        self.axes.yaxis.set_major_formatter(FuncFormatter(lambda power, _: unit(10.0 ** power)))
        self.save(path)

    def label_values(self, member: Member, values: Any) -> None:
        low, high = values.min(), values.max()
        margin = max((high - low) / 20, 0.25, abs(high) * 1e-12)
        self.axes.set_ylim(low - margin, high + margin)
        distinct = numpy.unique(values)
        if member.names and len(distinct) <= MOST_NAMES and high - low <= 4 * MOST_NAMES:
            self.axes.set_yticks(distinct)
        else:
            self.axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))

        def label(value: float, _: int) -> str:
            if member.kind == "pointer":
                return f"{int(value):x}"
            return plain(member.show(f"{value:.0f}" if abs(value) < 1e15 else f"{value:.6g}"))

        self.axes.yaxis.set_major_formatter(FuncFormatter(label))

    def plot_member(self, member: Member, path: Path) -> list[tuple[int, str]]:
        """Every value as a dot, and the busiest objects as lines. Returns those, with their colours."""
        times, values = self.seconds(member.times), numpy.asarray(member.values)
        owners = numpy.asarray(member.objects)
        busiest = numpy.argsort(-numpy.bincount(owners), kind="stable")[:len(COLOURS)]
        legend = []
        self.scatter(times, values, "#9ca3af")
        if len(owners) <= MOST_JOINED:
            order = numpy.argsort(owners, kind="stable")
            breaks = numpy.flatnonzero(numpy.diff(owners[order])) + 1
            self.others.set_data(*(numpy.insert(axis[order], breaks, numpy.nan) for axis in (times, values)))
        for line, index in zip(self.lines, busiest):
            own = numpy.flatnonzero(owners == index)
            if len(own):
                own = numpy.r_[own[::len(own) // MOST_POINTS + 1], own[-1]]
                line.set_data(numpy.r_[times[own], self.seconds([self.trace.objects[index].end])],
                              numpy.r_[values[own], values[own[-1]]])
                legend.append((int(index), str(line.get_color())))
        self.label_values(member, values)
        self.save(path)
        return legend
