"""The command ostra-cg: what it accepts, what it says, and the files that it writes."""

import json
import re
from pathlib import Path

import pytest
from PIL import Image

from support import BUILD, run
from support.ostra import DOOR, log, ostra, read, report
from support.tracing import SAMPLES

# No code of ours that the sanitizers could watch runs here.
pytestmark = pytest.mark.heavy

EVENTS = [(10, 1, "push", "0xa0", "0:0:0"), (11, 1, "turn", "0xa0", "0:1:0"), (13, 1, "turn", "0xa0", "1:1:0", 11, ""),
          (14, (1, "softirq"), "turn", "0xb0", "0:7:0"), (15, (1, "softirq"), "turn", "0xb0", "0:7:0", 14, ""),
          (20, 1, "push", "0xa0", "1:1:0", 10, "-11"), (30, 2, "wait", "0xa0", "2:1:0")]
STORY = log(*EVENTS)


def test_a_report_of_version_1_has_the_files_and_links_of_the_first_release():
    """The sample is of two HTTP fetches. The installed command must find the files that it shares with pahole."""
    run("cmake", "--install", BUILD, "--prefix", Path("prefix").resolve())
    for script in "ostra-cg", "btfdiff":
        for flag in "--version", "--release":
            expected = run(BUILD / "pahole", flag).stdout.replace("pahole", script)
            assert run(f"prefix/bin/{script}", flag).stdout == expected
    done = run("prefix/bin/ostra-cg", SAMPLES / "ostra-v1.trace")
    assert (done.stdout, done.stderr) == ("79 records: open callgraphs/index.html\n", "")
    stems = {"index": None, "methods": None, "members": None, "objects-0": None, "method-{}": 8, "member-{}": 6,
             "object-{}-0": 5}
    expected = {stem.format(number) + ".html" for stem, count in stems.items() for number in range(count or 1)}
    expected |= {name.replace("html", "png") for name in expected if re.match(r"me\w+-", name)}
    present = {path.name for path in Path("callgraphs").iterdir()}
    assert expected | {"report.css", "report.js", "trace.json", ".ostra-report"} <= present
    assert Image.open("callgraphs/member-1.png").size == (1100, 300)
    for page in Path("callgraphs").glob("*.html"):
        assert set(re.findall(r'(?:href|src)="(?!data:)([^"#]*)', page.read_text())) <= present


def test_settings_that_have_no_effect_are_pointed_out():
    assert "none of nope,gone was probed" in ostra("-", "--constructors=nope", "--destructors=gone", input=STORY).stderr
    assert "not {path}" in ostra("-", "--xref=https://x.example/{path}", input=STORY, status=64).stderr


def test_trace_events_have_calls_counters_and_gaps():
    text = log(*EVENTS, "#gap:35000:38000:2", (40, 1, "push", "0xb0", "0:7:0"))
    events = json.loads((report(text) / "trace.json").read_text())["traceEvents"]
    names = {(event["pid"], event.get("tid")): event["args"]["name"] for event in events if event["ph"] == "M"}
    assert [(event["name"], names[1, event["tid"]], event["ts"], event.get("dur")) for event in events
            if event["ph"] in "Xi"] == [
        ("push", "task1", 0, 10), ("turn", "task1", 1, 2), ("turn", "softirq on CPU 0", 4, 1),
        ("wait", "task2", 20, None), ("push", "task1", 30, 0), ("gap", "lost records", 25, 3)]
    assert next(event for event in events if event["name"] == "turn")["args"] == {
        "object": "#0 0xa0", ".state": "SHUT -> AJAR"}
    assert [(names[event["pid"], None], event["name"], event["ts"], event["args"]["value"]) for event in events
            if event["ph"] == "C"] == [("door #0", *counter) for counter in [
                ("state", 0, 0), ("count", 0, 0), ("count", 1, 1), ("state", 3, 1), ("state", 20, 2)]]


def test_an_empty_trace_replaces_a_report_but_nothing_else():
    ostra("-", input=STORY)
    assert "incomplete: it ends in the middle of a line" in ostra("-", input=log(version=1) + "10:0").stderr
    assert Path("callgraphs/index.html").exists() and not Path("callgraphs/object-0-0.html").exists()
    assert "no report" in ostra("-", "-o", ".", input=STORY, status=1).stderr


@pytest.mark.parametrize("is_of_first_release", [False, True])
def test_what_the_user_keeps_beside_a_report_stays(is_of_first_release):
    ostra("-", input=STORY)
    if is_of_first_release:
        Path("callgraphs/.ostra-report").write_text("")
        for path in Path("callgraphs").iterdir():
            if re.fullmatch(r"(?!report).*\.js|timeline.html|graph.html", path.name):
                path.unlink()
    Path("callgraphs/old").mkdir()
    kept = {"notes.html": "findings", "old/index.html": "a copy", "log": log()}
    for name, text in kept.items():
        Path("callgraphs", name).write_text(text)
    ostra("callgraphs/log")
    assert {name: Path("callgraphs", name).read_text() for name in kept} == kept
    assert not Path("callgraphs/object-0-0.html").exists()
    Path("callgraphs/object-0-0.html").write_text("mine")
    before = {path: path.read_bytes() for path in Path("callgraphs").rglob("*") if path.is_file()}
    assert "object-0-0.html: is no part" in ostra("-", input=STORY, status=1).stderr
    assert {path: path.read_bytes() for path in Path("callgraphs").rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("text, message", [
    ("", "not a text log"), ("CTRACER\0", "convert it first"), ("#ostra:3\n", "version '3'"),
    (log((1, 1, "unknown", "0xa0", "0:0:0")), "line 15 is damaged"),
])
def test_bad_logs_are_refused(text, message):
    assert message in ostra("-", input=text, status=1).stderr
    assert not list(Path().iterdir())


def test_a_damaged_log_gives_a_report_of_the_rest_and_a_failure():
    lines = STORY.splitlines(keepends=True)
    lines[16] = lines[16].replace("1:1:0", "1:1")
    done = ostra("-", input="".join(lines), status=1)
    assert "line 17 is damaged: the report is of the rest" in done.stderr and done.stdout.startswith("6 records")
    overview = Path("callgraphs/index.html").read_text()
    assert "The log is damaged" in overview and "No record was dropped" not in overview


@pytest.mark.parametrize("text, present, absent", [
    (STORY, "No record was dropped and no call was missed", "incomplete"),
    (STORY.replace("\n", "\r\n"), "No record was dropped", "incomplete"),
    (log("#records:7", *EVENTS, version=1), "No record was dropped", "incomplete"),
    (log("#records:9", *EVENTS, version=1), "The log is incomplete</b>: it lacks 2 of the 9 records", "No record was"),
    (re.sub("13000.*\n", "", STORY), "does not say where all its losses fell", "No record was"),
    (log(*EVENTS, "#missed:turn:3", "#missed::2"), "5 calls missed", "no call was missed"),
    (log(*EVENTS, about=DOOR + "#filter:changes_only\n"), "Only some calls were recorded", "incomplete"),
], ids=["whole", "crlf", "counted", "short", "thinned", "missed", "filtered"])
def test_the_overview_says_how_whole_the_log_is(text, present, absent):
    overview = (report(text) / "index.html").read_text()
    assert present in overview and absent not in overview


def test_each_process_has_its_own_objects():
    """Threads 1 and 2 share their memory, and 3 is a child."""
    events = [(time + is_exit, pid, "push", "0xa0", f"0:{count}:0", *[time, ""] * is_exit)
              for time, pid, count in [(10, 1, 5), (20, 3, 9), (30, 2, 5)] for is_exit in (0, 1)]
    trace = read(log("#thread:1:1", "#thread:3:3", "#thread:2:1", *events))
    assert trace.target.tolist() == [0, 1, 0] and set(trace.samples.old.tolist()) == {-1}
    assert read(log(*events)).target.tolist() == [0, 0, 0]


def test_flags_in_a_signed_integer_are_shown_as_bits():
    trace = read(log((10, 1, "push", "0xa0", "-1:-1:0"), about=DOOR.replace("_base.state:enum", "flags:integer")))
    assert trace.samples.texts == ["0xffffffff", "-1", "0"]


def test_no_method_is_credited_with_what_mostly_happens_outside():
    events = [(10, 1, "push", "0xa0", "0:0:0"), (11, 1, "push", "0xa0", "1:1:0", 10, "")]
    for count in 2, 3:
        events += [(10 * count, 1, "turn", "0xa0", f"1:{count}:0"),
                   (10 * count + 1, 1, "turn", "0xa0", f"1:{count}:0", 10 * count, "")]
    rows = (report(log(*events)) / "members.html").read_text().split("<tr>")[2:]
    assert [("outside any traced call" in row, ">push<" in row) for row in rows] == [
        (True, False), (False, True), (False, False)]


def test_unknown_lives_and_warnings_are_told():
    assert "may count as one" not in (report(STORY) / "index.html").read_text()
    directory = report(log(*EVENTS, "#warning:one", "#warning:two", about=DOOR.replace("door_free", "slam")), "other")
    assert "may count as one: no constructor or destructor" in (directory / "index.html").read_text()
    assert "2 warnings about this trace" in (directory / "members.html").read_text()
