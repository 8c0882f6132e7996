"""Asking pprobe for many definitions at once, and judging them."""

import collections
import csv
import json
import re
from pathlib import Path

from .commands import ROOT, command, run
from .uprobes import hits_of

PROGRAMS = ROOT / "tests/programs/pprobe"

Case = collections.namedtuple("Case", "kind language point expression values")


def marked_lines(path):
    """The number of each line that has a comment such as /* @loop */."""
    lines = Path(path).read_text().splitlines()
    return {mark: number for number, text in enumerate(lines, 1) for mark in re.findall(r"/[*/] @(\w+)", text)}


def known_cases():
    """The requests of cases.tsv, each with the text of its value at every hit."""
    marks = marked_lines(PROGRAMS / "probe_target.c")
    with open(PROGRAMS / "cases.tsv") as table:
        rows = [row for row in csv.reader(table, delimiter="\t", quoting=csv.QUOTE_NONE) if not row[0].startswith("#")]
    return [Case(kind, language, point.format(**marks), expression, values.split())
            for kind, language, point, expression, values in rows]


def build_targets(c_compiler, cxx_compiler, *flags):
    """The programs of the known cases, by language. A compiler is a list of words."""
    source = PROGRAMS / "probe_target.c"
    run(*c_compiler, "-g", *flags, "-c", "-DSECOND", source, "-o", "second.o")
    run(*c_compiler, "-g", *flags, source, "second.o", "-o", "target_c")
    run(*cxx_compiler, "-g", *flags, PROGRAMS / "probe_target.cpp", "-o", "target_cxx")
    return {"c": Path("target_c").resolve(), "c++": Path("target_cxx").resolve()}


def define_each(target, requests):
    """For each request its definitions, or the complaint if it was refused in whole or in part.

    `target` is a list of options. Request N makes the event caseN, and caseN_1 if its sites differ in type.
    """
    done = command("pprobe", *target, "--json", *(f"-Dprobe:case{number}={request}" for number, request
                                                  in enumerate(requests)), status=None)
    report = json.loads(done.stdout)
    assert done.returncode == bool(report["problems"]), done.stderr
    answers = []
    for number, request in enumerate(requests):
        point, expression = request.rsplit(" ", 1)
        without_type = re.sub(r"(?<!:):(?!:).*", "", expression)
        about = re.compile(rf"{re.escape(point)}: (?!'(?!{re.escape(without_type)}'))")
        answers.append("\n".join(filter(about.match, report["problems"]))
                       or [site["definition"] for event in report["items"] for site in event["sites"]
                           if re.fullmatch(rf"case{number}(_\d+)?", event["name"])])
        assert answers[-1]
    return answers


def observe(program, requests):
    """For each request the values of its hits, or the complaint."""
    answers = define_each(["-x", program], requests)
    hits = hits_of(program, [line for answer in answers if isinstance(answer, list) for line in answer])
    return [answer if isinstance(answer, str) else
            [hit for event in hits if re.fullmatch(rf"probe/case{number}(_\d+)?", event) for hit in hits[event]]
            for number, answer in enumerate(answers)]


def as_text(value):
    return f'"{value}"' if isinstance(value, str) else str(value)
