"""A type's byte map for a notebook, with a row for each cacheline.

It is plain HTML with inline styles: notebooks that are saved or not trusted lose their scripts and style sheets.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from itertools import cycle

from ._dwarves import Member, Plan, Type

MOST_ROWS = 256
TONES = ("rgba(70,130,220,.30)", "rgba(70,130,220,.16)")
UNUSED = "repeating-linear-gradient(45deg,rgba(220,60,60,.55) 0 3px,transparent 3px 7px)"
UNKNOWN = "rgba(128,128,128,.3)"


@dataclass
class Run:
    """Bits from start up to end."""

    start: int
    end: int
    label: str
    title: str
    fill: str


def amount(bits: int) -> str:
    count, unit = (bits, "bit") if bits % 8 else (bits // 8, "byte")
    return f"{count} {unit}{'s' * (count != 1)}"


def label_of(member: Member) -> str:
    """An anonymous struct or union goes by what it holds."""
    if member.role == "discriminant":
        return "(discriminant)"
    if name := member.name or member.type.name:
        return name
    parts = member.type.members if member.type.summary else []
    return "(" + ((" | " if member.type.kind == "union" else ", ").join(map(label_of, parts)) or member.type.kind) + ")"


def run_of(member: Member, start: int, fill: str) -> Run:
    label = label_of(member)
    declared = member.type.spelling if label == member.type.name else f"{member.type.spelling} {label}"
    title = f"{declared}: {amount(member.bit_size)} at offset {start // 8}"
    return Run(start, start + member.bit_size, label, title, fill)


def runs_of(shown: Type, members: list[Member], bits: int) -> Iterator[Run]:
    """They cover the type once. Where members overlap, the longest of the first is drawn, and names the others."""
    tones, summary = cycle(TONES), shown.summary
    placed = sorted(((member.bit_offset, member) for member in members
                     if member.bit_offset is not None and member.bit_size),
                    key=lambda pair: (pair[0], -pair[1].bit_size))
    gap_fill, gap_word = (UNKNOWN, "unexplained") if summary and summary.unknown_bytes else (UNUSED, "unused")
    runs: list[Run] = []
    for start, member in placed:
        run, reached = run_of(member, start, next(tones)), runs[-1].end if runs else 0
        if run.end <= reached:
            runs[-1].label += f" | {run.label}"
            runs[-1].title += f"\n{run.title}"
            continue
        if start > reached:
            runs.append(Run(reached, start, "", f"{amount(start - reached)} {gap_word}", gap_fill))
        run.start = max(start, reached)
        runs.append(run)
    yield from runs
    if (reached := runs[-1].end if runs else 0) < bits:
        yield Run(reached, bits, "", f"{amount(bits - reached)} {gap_word}", gap_fill)


def cell(run: Run, bits: int, row_bits: int) -> str:
    return (f'<div title="{escape(run.title)}" style="flex:none;width:{100 * bits / row_bits:.4f}%;'
            f'box-shadow:inset 0 0 0 .5px gray;text-indent:2px;background:{run.fill};overflow:hidden;'
            f'white-space:nowrap;text-overflow:ellipsis">{escape(run.label)}</div>')


def rows_of(shown: Type, members: list[Member], size: int, cacheline_size: int) -> Iterator[tuple[int, str]]:
    """The offset and the cells of each row. Rows that only go on with one member are left out."""
    row_bits = 8 * min(cacheline_size, max(size, 1))
    row, cells = 0, ""
    for run in runs_of(shown, members, 8 * size):
        at = run.start
        while at < run.end:
            if at != run.start and run.end - at > row_bits:
                at += (run.end - at - 1) // row_bits * row_bits
            row, end = at // row_bits, min(run.end, (at // row_bits + 1) * row_bits)
            cells += cell(run, end - at, row_bits)
            at = end
            if at % row_bits == 0:
                yield row * row_bits // 8, cells
                cells = ""
    if cells:
        yield row * row_bits // 8, cells


def maps_of(shown: Type) -> list[tuple[str, list[Member]]]:
    """The heading and the members of each map. The variants of a Rust enum share its bytes, so each gets its own."""
    common = [member for member in shown.members if member.role != "variant"]
    variants = [member for member in shown.members if member.role == "variant"]
    return [(each.name or "", common + each.type.members) for each in variants] or [("", common)]


def of_type(shown: Type, cacheline_size: int = 64, caption: str = "") -> str | None:
    """None makes a notebook show the text."""
    summary, size = shown.summary, shown.size
    if not summary or size is None:
        return None
    rows = []
    for heading, members in maps_of(shown):
        rows += [f"<div>{escape(heading)}</div>"] if heading else []
        rows += [f'<div style="display:flex"><div style="flex:none;width:7ch;opacity:.7">{offset}</div>'
                 f'<div style="display:flex;flex:1;min-width:0">{cells}</div></div>'
                 for offset, cells in rows_of(shown, members, size, cacheline_size)]
    more = f"<div>and {len(rows) - MOST_ROWS} more rows: see layout()</div>" if len(rows) > MOST_ROWS else ""
    waste = "" if shown.kind == "tagged_union" else f", {summary.hole_bytes} in holes, {summary.padding} of padding"
    return (f'<div style="font:12px/24px monospace;max-width:72em;margin-bottom:1em">'
            f'<div>{caption}<b>{escape(shown.spelling)}</b>: {size} bytes{waste}</div>'
            f'{"".join(rows[:MOST_ROWS])}{more}</div>')


def of_plan(plan: Plan, cacheline_size: int) -> str | None:
    before = of_type(plan.original, cacheline_size, "Now: ")
    after = of_type(plan.result, cacheline_size, "Repacked: ") if plan.steps else "<p>Nothing is gained.</p>"
    notes = "".join(f"<p>{escape(note)}</p>" for note in [plan.refusal, *plan.notes] if note)
    return f"{before}{'' if plan.refusal else after}{notes}" if before else None
