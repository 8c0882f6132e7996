"""The pages of the report. Summaries are written out here; what grows with the log is data, which scripts draw."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Optional
from urllib.parse import quote

import jinja2
import numpy

from ostra_calls import CALLER_WORDS, Flaw
from ostra_changes import AUTHOR_WORDS, OUTSIDE
from ostra_columns import NONE, Column, commonest, follow, grouped
from ostra_data import call_data, graph_data, object_data, objects_data, sample_data, trace_data, write_data
from ostra_events import write_events
from ostra_health import examine, summary_of_faults
from ostra_log import Member, Method
from ostra_plots import plot_member, plot_method
from ostra_statistics import Sum, time_method, total_time
from ostra_trace import CALLS_PER_PAGE, Trace
from ostra_words import counted, duration_text, result_text

HERE = Path(__file__).resolve().parent
TEMPLATES = HERE / "templates"
# The look of pahole's pages: installed beside us, or in the source tree.
SHARED = HERE / "shared" if (HERE / "shared").exists() else HERE.parents[1] / "lib/print/html"
SCRIPTS = ["data", "tables", "search", "chart", "tracks", "timeline", "tree", "objects", "member", "graph", "start"]
OBJECTS_PER_PAGE = 500
TOP = 15


@dataclass
class Account:
    """Where the changes of one member came from."""
    changes: int
    methods: list[tuple[Method, int]]
    reasons: dict[int, int]  # by the keys of AUTHOR_WORDS

    @property
    def leading_reason(self) -> Optional[int]:
        """The one that has more changes than any method."""
        reason = max(self.reasons, key=self.reasons.__getitem__)
        return reason if self.reasons[reason] > max((count for _, count in self.methods), default=0) else None


def page_count(items: int, size: int) -> int:
    return max(-(-items // size), 1)


class Report:
    def __init__(self, trace: Trace, directory: Path, xref: Optional[str]) -> None:
        self.trace, self.directory, self.xref = trace, directory, xref
        log, calls, samples = trace.log, trace.calls, trace.samples
        self.findings = examine(trace)
        self.calls_of = {method: own for method, own in zip(log.methods, grouped(calls.method, len(log.methods)))
                         if len(own)}
        self.timings = {method: time_method(calls, own) for method, own in self.calls_of.items()}
        self.samples_of = grouped(samples.member, len(log.members))
        # For each sample the method that made it, or a key of AUTHOR_WORDS; for each call, the same of its caller.
        self.changer = numpy.where(samples.author < 0, samples.author, calls.method[samples.author.clip(0)])
        self.calling = numpy.where(calls.caller < 0, calls.caller, calls.method[calls.caller.clip(0)])
        self.accounts = {member: self.account(own) for member, own in zip(log.members, self.samples_of)}
        self.templates = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True,
                                            trim_blocks=True, lstrip_blocks=True, auto_reload=False,
                                            undefined=jinja2.StrictUndefined)
        self.templates.filters.update(duration=duration_text, result=result_text, number="{:,}".format,
                                      source=self.source, link=self.link, counted=counted)
        self.templates.globals.update(trace=trace, log=log, timings=self.timings, accounts=self.accounts,
                                      findings=self.findings, faults=summary_of_faults(self.findings),
                                      author_words=AUTHOR_WORDS, outside=OUTSIDE,
                                      caller_words=CALLER_WORDS)

    def account(self, own: Column) -> Account:
        changes = own[self.trace.samples.old[own] != NONE]
        counts = commonest(self.changer[changes])
        return Account(len(changes), [(self.trace.log.methods[key], count) for key, count in counts if key >= 0],
                       {reason: dict(counts).get(reason, 0) for reason in AUTHOR_WORDS})

    def link(self, call: int) -> str:
        return f"object-{self.trace.target[call]}-{self.trace.page[call]}.html#c{call}"

    def source(self, method: Method) -> str:
        """The link to a method in the cross-referencer, or nothing."""
        version = re.match(r"[\d.]*", self.trace.log.kernel)
        words = {"file": method.file, "line": str(method.line), "function": method.function,
                 "version": version[0].removesuffix(".0") if version else ""}
        return re.sub(r"\{(file|line|function|version)\}", lambda key: quote(words[key[1]]), self.xref or "")

    def page(self, name: str, template: str, **values: object) -> None:
        text = self.templates.get_template(template + ".html").render(section=template, **values)
        (self.directory / f"{name}.html").write_text(text, encoding="utf-8")

    def write_objects(self) -> None:
        trace = self.trace
        for target, tree, own_samples in zip(trace.objects, trace.trees,
                                             grouped(trace.samples.target, len(trace.objects))):
            write_data(self.directory, f"object-{target.index}", object_data(trace, tree, own_samples))
            for number in range(page_count(len(tree), CALLS_PER_PAGE)):
                self.page(f"object-{target.index}-{number}", "object", target=target, number=number)
        write_data(self.directory, "objects", objects_data(trace))
        for number in range(page_count(len(trace.objects), OBJECTS_PER_PAGE)):
            self.page(f"objects-{number}", "objects", number=number, page_size=OBJECTS_PER_PAGE)

    def callees(self, made: Column) -> list[tuple[Method, int, Sum]]:
        """Of the calls `made` by one method: each method with its count and time, the longest first."""
        calls = self.trace.calls
        methods, found = calls.method[made], []
        for index, count in commonest(methods):
            own = made[methods == index]
            found.append((self.trace.log.methods[index], count, total_time(calls, own)))
        return sorted(found, key=lambda callee: -(callee[2].time or 0))

    def write_method(self, method: Method, made: Column, changes: Column, has_object: Column) -> None:
        trace, calls, own = self.trace, self.trace.calls, self.calls_of[method]
        whole = own[calls.flaw[own] == Flaw.WHOLE]
        if len(whole):
            plot_method(trace, whole, self.directory / f"method-{method.index}.png")
            write_data(self.directory, f"method-{method.index}", call_data(trace, whole))
        listed = whole if len(whole) else own
        results = [(trace.records.results[result], count) for result, count in commonest(trace.result[whole])]
        self.page(f"method-{method.index}", "method", method=method, timing=self.timings[method],
                  slowest=listed[numpy.argsort(-calls.duration[listed], kind="stable")[:TOP]].tolist(),
                  callers=commonest(self.calling[own]), callees=self.callees(made),
                  results=[pair for pair in results if pair[0]][:TOP], whole=len(whole),
                  pointers=commonest(trace.target[own[~has_object[own]]]),
                  changed=commonest(trace.samples.member[changes]))

    def write_methods(self) -> None:
        trace, count = self.trace, len(self.trace.log.methods)
        made = grouped(self.calling, count)
        changes = grouped(numpy.where(trace.samples.old == NONE, NONE, self.changer), count)
        has_object = follow(numpy.array([each.address != "" for each in trace.objects], bool), trace.target, False)
        for method in self.calls_of:
            self.write_method(method, made[method.index], changes[method.index], has_object.astype(bool))

    def write_member(self, member: Member, own: Column) -> None:
        samples = self.trace.samples
        if len(own):
            plot_member(self.trace, member, own, self.directory / f"member-{member.index}.png")
        write_data(self.directory, f"member-{member.index}", sample_data(self.trace, own))
        changes = own[samples.old[own] != NONE]
        steps = commonest(samples.old[changes].astype(int) * len(samples.texts) + samples.new[changes])[:2 * TOP]
        self.page(f"member-{member.index}", "member", member=member, has_values=len(own) > 0, steps=[
            (*(samples.texts[value] for value in divmod(step, len(samples.texts))), count) for step, count in steps])

    def write_lists(self) -> None:
        trace = self.trace
        methods = sorted(self.timings, key=lambda method: -(self.timings[method].total.time or NONE))
        members = sorted(trace.log.members, key=lambda member: -self.accounts[member].changes)
        actors = [trace.records.actors[index] for index in numpy.unique(trace.calls.actor)]
        self.page("index", "index", methods=methods[:TOP], members=members[:TOP], top=TOP,
                  tasks=len({actor.pid or -1 - actor.cpu for actor in actors if not actor.is_interrupt}),
                  cpus=len({actor.cpu for actor in actors}.union(trace.log.dropped)))
        self.page("methods", "methods", methods=methods)
        self.page("members", "members", members=members)
        write_data(self.directory, "timeline", call_data(trace, numpy.arange(len(trace.target))))
        self.page("timeline", "timeline")
        write_data(self.directory, "graph", graph_data(trace))
        self.page("graph", "graph")

    def write_assets(self) -> None:
        for name, heading, parts in [
                ("report.css", "", [SHARED / "base.css", TEMPLATES / "report.css"]),
                ("report.js", '"use strict";\n', [SHARED / "base.js", *(HERE / f"scripts/{s}.js" for s in SCRIPTS)])]:
            text = heading + "\n".join(part.read_text(encoding="utf-8") for part in parts)
            (self.directory / name).write_text(text, encoding="utf-8")
        write_data(self.directory, "trace", trace_data(self.trace, {method.index for method in self.calls_of},
                                                       [account.changes for account in self.accounts.values()]))

    def write(self) -> None:
        self.write_assets()
        self.write_objects()
        self.write_methods()
        for member, own in zip(self.trace.log.members, self.samples_of):
            self.write_member(member, own)
        self.write_lists()
        with open(self.directory / "trace.json", "w", encoding="utf-8", buffering=1 << 18) as file:
            write_events(self.trace, file)
