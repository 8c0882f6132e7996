"""What a trace lacks, in words: for the report's first page, and for the terminal."""

import errno
from dataclasses import dataclass
from typing import Iterator, Literal

import numpy

from ostra_calls import FLAW_WORDS, UNKNOWN_CALLER, Flaw
from ostra_columns import commonest
from ostra_trace import Trace
from ostra_words import counted

MOST_LINE_NUMBERS = 20
WARNING = "Warning"


@dataclass
class Finding:
    weight: Literal["good", "note", "doubt", "bad"]
    headline: str
    explanation: str = ""
    details: str = ""
    is_warning: bool = False  # also for the terminal

    def as_warning(self) -> str:
        if self.headline == WARNING:
            return self.explanation
        return f"{self.headline[0].lower()}{self.headline[1:]}: {self.explanation}"


def describe_damage(numbers: list[int]) -> str:
    others = f", as {'is' if len(numbers) == 2 else 'are'} {counted(len(numbers) - 1, 'other')}" * (len(numbers) > 1)
    return f"line {numbers[0]} is damaged{others}"


def completeness(trace: Trace) -> Iterator[Finding]:
    log, losses = trace.log, trace.losses
    if losses.is_incomplete:
        causes = ["it ends in the middle of a line"] * log.is_cut
        if losses.absent > 0:
            causes.append(f"it lacks {losses.absent:,} of the {counted(log.promised or 0, 'record')} that it counts")
        yield Finding("bad", "The log is incomplete", ", and ".join(causes) or "it has no end marker", is_warning=True)
    elif log.promised is None:
        yield Finding("doubt", "The log may be incomplete",
                      "it has neither an end marker nor a count of its records, so a cut would not show")
    elif losses.absent:
        yield Finding("bad", "The log was altered", f"it has {-losses.absent:,} more lines than it counts",
                      is_warning=True)
    if log.damaged:
        listed = ", ".join(map(str, log.damaged[:MOST_LINE_NUMBERS])) + "…" * (len(log.damaged) > MOST_LINE_NUMBERS)
        yield Finding("bad", "The log is damaged", f"{counted(len(log.damaged), 'line')} could not be read", listed)
    for warning in log.warnings:
        yield Finding("bad", WARNING, warning, is_warning=True)


def lost_records(trace: Trace) -> Iterator[Finding]:
    log, losses = trace.log, trace.losses
    is_module = log.version == "1"
    if losses.dropped:
        cure = ("load the module with a larger buffer_mb=, or narrow FIELDS= or FUNCTIONS=" if is_module else
                "record fewer methods or members, or only changes")
        yield Finding("bad", f"{counted(losses.dropped, 'record')} {'was' if losses.dropped == 1 else 'were'} dropped",
                      cure, is_warning=True)
    if losses.gaps:
        yield Finding("bad", f"The trace has {counted(len(losses.gaps), 'gap')}",
                      "self times, callers and the authors of changes are unknown across a gap")
    if losses.are_unlocated:
        yield Finding("bad", "The log does not say where all its losses fell",
                      "so the time and the changes of any call may include those of a lost callee")
    missed = sum(method.missed for method in log.methods) + log.missed_elsewhere
    if missed:
        cause = "by interrupting another probe" + " or for want of a larger maxactive=" * is_module
        yield Finding("bad", f"{counted(missed, 'call')} missed", f"{cause}; each counts as part of its caller",
                      ", ".join(f"{method.name} {method.missed:,}" for method in log.methods if method.missed))
    is_whole = log.promised is not None and not (losses.is_incomplete or losses.absent or log.damaged)
    if is_whole and not (losses.dropped or losses.gaps or losses.are_unlocated):
        yield Finding("good", "No record was dropped" + " and no call was missed" * (not missed))


def omissions(trace: Trace) -> Iterator[Finding]:
    log = trace.log
    if refused := [method for method in log.methods if method.error]:
        yield Finding("note", f"The kernel refused {len(refused):,} of the probes", details=", ".join(
            f"{method.name} {errno.errorcode.get(method.error, method.error)}" for method in refused))
    if log.skipped:
        yield Finding("note", f"{counted(len(log.skipped), 'function')} not probed",
                      details=", ".join(f"{name} ({reason})" for name, reason in log.skipped))
    if log.filters:
        left_out = f"{counted(log.filtered, 'record')} left out; " * (log.filtered > 0)
        yield Finding("doubt", f"Only some calls were recorded ({', '.join(log.filters)})",
                      f"{left_out}self times are unknown, and callers and authors are the nearest among those calls")
    if log.caveat_on_lives and trace.objects:
        yield Finding("note", "Objects that had one address may count as one", log.caveat_on_lives)
    for flaw, count in commonest(trace.calls.flaw):
        if flaw != Flaw.WHOLE:
            yield Finding("note", f"Marked “{FLAW_WORDS[flaw]}”", counted(count, "call"))
    if orphans := int(numpy.count_nonzero(trace.calls.caller == UNKNOWN_CALLER)):
        yield Finding("note", "Caller unknown", counted(orphans, "call"))
    if log.outcome:
        yield Finding("note", "The recording ended", log.outcome)


def summary_of_faults(findings: list[Finding]) -> str:
    """For the top of every page."""
    headlines = [finding.headline for finding in findings if finding.weight == "bad"]
    warnings = f"{counted(headlines.count(WARNING), 'warning')} about this trace"
    return " · ".join(dict.fromkeys(warnings if headline == WARNING else headline for headline in headlines))


def examine(trace: Trace) -> list[Finding]:
    return [*completeness(trace), *lost_records(trace), *omissions(trace)]
