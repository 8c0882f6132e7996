"""The pages of the report. None grows with the log: long trees and lists go on over several."""

import errno
import heapq
import re
import shutil
import statistics
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Iterator, Optional, Sequence, TypeVar
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from ostra_events import write_events
from ostra_log import Call, Change, Member, Method, Object, Trace
from ostra_plots import Plotter

TEMPLATES = Path(__file__).resolve().parent / "templates"
CALLS_PER_PAGE = 1000
OBJECTS_PER_PAGE = 500
TOP = 15
Item = TypeVar("Item")


def duration(nanoseconds: float) -> str:
    for unit, size in ("s", 1e9), ("ms", 1e6), ("µs", 1e3):
        if nanoseconds >= size:
            value = nanoseconds / size
            return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"
    return f"{nanoseconds:.0f} ns"


@lru_cache(maxsize=4096)
def result(text: str) -> str:
    """A small negative number, or a pointer that holds one, is most likely an errno."""
    if text == "0x0":
        return "NULL"
    code = (1 << 64) - int(text, 16) if re.fullmatch("0xf{13}[0-9a-f]{3}", text) else (
        -int(text) if re.fullmatch(r"-\d{1,4}", text) else 0)
    return f"{text} (-{errno.errorcode[code]})" if code > 1 and code in errno.errorcode else text


def link_to(call: Call) -> str:
    return f"object-{call.target.index}-{call.page}.html#c{call.index}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def in_pages(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start:start + size] for start in range(0, max(len(items), 1), size)]


def walk(roots: Sequence[Call]) -> Iterator[tuple[Call, int]]:
    """Each call before its children, with its depth."""
    pending = [(call, 0) for call in reversed(roots)]
    while pending:
        call, depth = pending.pop()
        yield call, depth
        if call.children:
            pending += [(child, depth + 1) for child in reversed(call.children)]


@dataclass
class Timing:
    """Of the calls of one method that have both their records."""
    count: int
    total: int
    least: int
    median: float
    p99: int
    most: int

    @staticmethod
    def of(method: Method) -> "Timing":
        times = sorted(call.end - call.start for call in method.calls if not call.flaw)
        ranks = times or [0]
        return Timing(len(times), sum(times), ranks[0], statistics.median(ranks),
                      ranks[(len(times) * 99 - 1) // 100], ranks[-1])


class Report:
    def __init__(self, trace: Trace, directory: Path, xref: Optional[str]) -> None:
        self.trace, self.directory, self.xref = trace, directory, xref
        self.plotter = Plotter(trace)
        self.timings = {method: Timing.of(method) for method in trace.methods.values() if method.calls}
        self.templates = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True,
                                            trim_blocks=True, lstrip_blocks=True, auto_reload=False,
                                            undefined=jinja2.StrictUndefined)
        self.templates.filters.update(duration=duration, result=result, number="{:,}".format,
                                      moment=self.moment, title=self.title, source=self.source, link=link_to,
                                      counted=counted)
        self.templates.globals.update(trace=trace, timings=self.timings)
        self.chip = lru_cache(maxsize=1 << 16)(self.make_chip)
        self.escape = lru_cache(maxsize=1 << 14)(lambda text: str(Markup.escape(text)))

    def moment(self, time: int) -> str:
        return f"{(time - self.trace.start) / 1e9:.6f}"

    def title(self, target: Object) -> str:
        names = {"null": "NULL pointer", "bad": "Bad pointers"}
        return names.get(target.pointer, f"{self.trace.name} #{target.index}")

    def source(self, method: Method) -> str:
        """The link to a method in the cross-referencer, or nothing."""
        version = re.match(r"[\d.]*", self.trace.kernel)
        words = {"file": method.file, "line": str(method.line), "function": method.function,
                 "version": version[0].removesuffix(".0") if version else ""}
        return re.sub(r"\{(file|line|function|version)\}", lambda key: quote(words[key[1]]), self.xref or "")

    def make_chip(self, change: Change) -> str:
        member, escape = change.member, self.escape
        return (f'<a href="member-{member.index}.html">{escape(member.label)} '
                f'<b>{escape(member.show(change.old))} → {escape(member.show(change.new))}</b></a>')

    def chips(self, call: Call) -> str:
        """Its own changes, then the others. Enums say the most, so theirs go in front to stay in view."""
        ahead = behind = ""
        for change in call.changes[call.own_changes:]:
            if change.member.kind == "enum":
                ahead += self.chip(change)
            else:
                behind += self.chip(change)
        own = "".join(map(self.chip, call.changes[:call.own_changes]))
        return (ahead and f"<i>{ahead}</i>") + own + (behind and f"<i>{behind}</i>")

    def page(self, name: str, template: str, **values: object) -> None:
        text = self.templates.get_template(template + ".html").render(section=template, **values)
        (self.directory / f"{name}.html").write_text(text, encoding="utf-8")

    def row(self, call: Call, depth: int) -> str:
        """The line of one call. There are very many, and a template would take several times as long."""
        escape, caller = self.escape, call.caller
        notes = f' <s>= {escape(result(call.result))}</s>' if call.result else ""
        if call.flaw:
            notes += f" <mark>{call.flaw}</mark>"
        if caller and caller.target is not call.target:
            other = f" #{caller.target.index}" if caller.target.pointer == "ok" else ""
            notes += f' <a class="from" href="{link_to(caller)}">← {escape(caller.method.name)}{other}</a>'
        who = ""
        if not depth or not caller or caller.context != call.context:
            context = "" if call.context == "task" else f" <u>{escape(call.context)}</u>"
            who = f"{escape(call.comm)}/{call.task.pid} [{call.cpu}]{context}"
        chips = self.chips(call) if call.changes else ""
        return (f'<time>{self.moment(call.start)}</time><small>{who}</small>'
                f'<code style="--d:{min(depth, 30)}"><a href="method-{call.method.index}.html">'
                f'{escape(call.method.name)}</a>{notes}</code>'
                f'<data>{"≥ " * (call.flaw != "")}{duration(call.end - call.start)}</data>'
                f'<span>{chips}</span>')

    def tree(self, rows: Sequence[tuple[Call, int]]) -> Markup:
        parts = []
        opened: list[int] = []
        for call, depth in rows:
            while opened and opened[-1] >= depth:
                parts.append("</details>")
                opened.pop()
            if call.children:
                parts.append(f'<details><summary id="c{call.index}">{self.row(call, depth)}</summary>')
                opened.append(depth)
            else:
                parts.append(f'<p id="c{call.index}">{self.row(call, depth)}</p>')
        return Markup("\n".join(parts) + "</details>" * len(opened))

    def write_object(self, target: Object) -> None:
        pages = in_pages(list(walk(target.roots)), CALLS_PER_PAGE)
        states = zip(self.trace.members, target.first_state.split(":"), target.state.split(":"))
        values = [state for state in states if state[1] and state[1:] != ("0", "0")]
        stories: dict[Member, list[tuple[Change, Call]]] = {}
        for change, call in target.story:
            stories.setdefault(change.member, []).append((change, call))
        for number, rows in enumerate(pages):
            self.page(f"object-{target.index}-{number}", "object", target=target, tree=self.tree(rows),
                      number=number, pages=len(pages), values=[] if number else values,
                      stories={} if number else stories)

    def write_method(self, method: Method) -> None:
        whole = [call for call in method.calls if not call.flaw]
        if whole:
            self.plotter.plot_method(method, self.directory / f"method-{method.index}.png")
        callers = Counter(call.caller and call.caller.method for call in method.calls)
        changed = Counter({member: member.changers[method] for member in self.trace.members})
        self.page(f"method-{method.index}", "method", method=method, timing=self.timings[method],
                  slowest=heapq.nlargest(TOP, whole or method.calls, key=lambda call: call.end - call.start),
                  callers=callers.most_common(TOP),
                  results=Counter(call.result for call in whole if call.result).most_common(TOP),
                  pointers=Counter(call.target.pointer for call in method.calls),
                  changed=(+changed).most_common(TOP))

    def write_member(self, member: Member) -> None:
        legend = []
        if member.values:
            legend = self.plotter.plot_member(member, self.directory / f"member-{member.index}.png")
        self.page(f"member-{member.index}", "member", member=member, legend=legend,
                  changes=heapq.nlargest(2 * TOP, (change for change in member.changes if change.count),
                                         key=lambda change: change.count),
                  changers=member.changers.most_common(2 * TOP))

    def write_lists(self) -> None:
        trace = self.trace
        methods = sorted(self.timings, key=lambda method: -self.timings[method].total)
        members = sorted(trace.members, key=lambda member: -member.transitions)
        self.page("index", "index", methods=methods[:TOP], members=members[:TOP],
                  objects=heapq.nlargest(TOP, trace.objects, key=lambda target: target.call_count),
                  flaws=Counter(call.flaw for call in trace.calls if call.flaw), errors=errno.errorcode)
        self.page("methods", "methods", methods=methods)
        self.page("members", "members", members=members)
        pages = in_pages(trace.objects, OBJECTS_PER_PAGE)
        for number, objects in enumerate(pages):
            self.page(f"objects-{number}", "objects", objects=objects, number=number, pages=len(pages))

    def write(self) -> None:
        for target in self.trace.objects:
            for position, (call, _) in enumerate(walk(target.roots)):
                call.page = position // CALLS_PER_PAGE
        for name in "report.css", "report.js":
            shutil.copyfile(TEMPLATES / name, self.directory / name)
        for target in self.trace.objects:
            self.write_object(target)
        for method in self.timings:
            self.write_method(method)
        for member in self.trace.members:
            self.write_member(member)
        self.write_lists()
        with open(self.directory / "trace.json", "w", encoding="utf-8") as file:
            write_events(self.trace, file)
