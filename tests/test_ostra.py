"""ostra-cg's report, as headless Chromium shows it."""

import json
import re
from pathlib import Path

import pytest

from support import ROOT, run
from support.browser import chromium
from support.tracing import SAMPLES

# No code of ours that the sanitizers could watch runs here.
pytestmark = pytest.mark.heavy

PREAMBLE = """#ostra:1
#kernel:6.1.0-test
#class:door
#field:_base.state:enum:int:0:0:32
#enum:0:SHUT
#enum:1:AJAR
#enum:2:OPEN
#field:count:integer:int:4:0:32
#field:addr:big-endian:__be32:8:0:32
#function:push::fs/door.c:10:d:0:0
#function:turn::fs/door.c:20:d:3:0
#function:wait::fs/door.c:30:d:0:0
#function:door_free::fs/door.c:40:d:0:0
#function:%3Cimg src=x%3E::a b.c:50:d:0:0
#function:refused::fs/door.c:60:d:0:22
#cpu:0:1234
#warning:the log is cut short
"""
ODD = "%3Cimg src=x%3E"


def log(*events):
    """An event is (microseconds, pid, function, address, state), and for an exit (entered, result) as well."""
    text = PREAMBLE
    for time, pid, function, address, state, *ending in events:
        entered, result = ending or (time, "")
        pointer = "ok:" + state if state else "null" if address == "0x0" else "bad"
        text += (f"{time}000:0:{pid}:task{pid}:task:{'exit' if ending else 'entry'}:{function}:{address}:"
                 f"{entered}000:{result}:{pointer}\n")
    return text


STORY = log(
    (10, 2, "wait", "0xa0", "0:0:0"),  # sleeps while task 1 works
    (20, 1, "push", "0xa0", "0:0:0"),
    (21, 1, "turn", "0xa0", "0:1:0"), (23, 1, "turn", "0xa0", "1:1:0", 21, ""),
    (24, 1, "turn", "0xa0", "1:1:0"), (28, 1, "turn", "0xa0", "2:1:0", 24, ""),
    (30, 1, ODD, "0xb0", "0:7:0"), (31, 1, ODD, "0xb0", "0:7:2130706433", 30, ""),
    (50, 1, "push", "0xa0", "2:1:0", 20, "-11"),
    (60, 2, "wait", "0xa0", "2:1:0", 10, "0"),
    (70, 1, "door_free", "0xa0", "2:1:0"), (71, 1, "door_free", "0xa0", "107:107:107", 70, ""),
    (80, 1, "push", "0x0", ""), (81, 1, "push", "0x0", "", 80, "0"),
    (82, 1, "push", "0x8", ""), (83, 1, "push", "0x8", "", 82, "0"),
    (90, 3, "wait", "0xa0", "0:0:0"),  # a new object, and a call that never returns
    (95, 1, "turn", "0xb0", "0:7:2130706433", 92, ""),  # its entry was dropped
    (96, 1, "push", "0xb0", "0:7:2130706433"), (97, 1, "turn", "0xb0", "0:7:2130706433"),
    (99, 1, "push", "0xb0", "0:7:2130706433", 96, "0"))  # and the exit of that turn


def ostra(*arguments, **options):
    return run("/usr/bin/python3", "-B", ROOT / "ctracer/ostra/ostra-cg", *arguments, **options)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    directory = tmp_path_factory.mktemp("story")
    ostra("-", "-o", directory, "--xref=https://x.example/v{version}/{file}#L{line}", input=STORY)
    return directory


def test_the_overview_owns_up_to_losses(browser, story):
    browser.open(story / "index.html")
    assert browser.texts(".figures div")[:2] == ["12 calls", "3 objects"]
    [health] = browser.texts("#health")
    for fact in ("cut short", "1,234 records were dropped", "3 calls missed", "refused 1 of the probes",
                 "NULL pointer: 1 call", "Bad pointers: 1 call", "when the log ended”: 1 call"):
        assert fact in health


def test_calls_nest_by_task_and_fold(browser, story):
    browser.open(story / "object-0-0.html")
    assert browser.texts(".tree [id] code") == ["wait = 0", "push = -11 (-EAGAIN)", "door_free"]
    assert browser.texts("#c1 a[href^=member]") == ["state SHUT → OPEN", "count 0 → 1"]
    browser.one("#c1 data").click()
    assert browser.texts(".tree [id] data") == ["50.0 µs", "30.0 µs", "2.00 µs", "4.00 µs", "1.00 µs"]
    assert browser.texts(".tree span > a") == ["count 0 → 1", "state SHUT → AJAR", "state AJAR → OPEN"]
    for button, rows in ("collapse", 3), ("expand", 5), ("collapse", 3), ("changing", 5):
        browser.one("#" + button).click()
        assert len(browser.texts(".tree [id]")) == rows
    browser.type_into("#calls", "AJAR")
    assert browser.texts(".found code") == ["turn", "turn"]


def test_an_enum_tells_its_story(browser, story):
    browser.open(story / "object-0-0.html")
    assert browser.texts(".story") == ["state SHUT → AJAR → OPEN"]
    browser.all(".story a")[1].click()
    browser.refresh()
    assert browser.texts(":target data") == ["4.00 µs"]


def test_a_change_is_laid_to_the_call_that_made_it(browser, story):
    browser.open(story / "member-0.html")
    assert browser.texts("tbody tr") == ["SHUT AJAR 1", "AJAR OPEN 1", "turn 2"]


def test_reused_addresses_and_broken_calls(browser, story):
    browser.open(story / "object-4-0.html")
    assert "that of door #0 before" in browser.texts(".about")[0]
    assert browser.texts("mark") == ["had not returned when the log ended"]
    browser.open(story / "object-1-0.html")
    browser.one("#expand").click()
    assert browser.texts(".tree [id] code") == ["<img src=x> ← push #0", "turn its entry is not in the log",
                                                "push = 0", "turn its exit is not in the log"]
    assert browser.texts(".tree span > a") == ["addr 0 → 127.0.0.1"]


def test_a_method_has_its_statistics_and_source(browser, story):
    browser.open(story / "method-0.html")
    assert browser.texts(".figures div")[:7] == [
        "4 calls", "35.0 µs in all", "1.00 µs shortest", "2.00 µs median", "8.75 µs mean",
        "30.0 µs 99th percentile", "30.0 µs longest"]
    assert browser.one("h1 a").get_attribute("href") == "https://x.example/v6.1/fs/door.c#L10"


def test_tables_sort_and_filter(browser, story):
    browser.open(story / "methods.html")
    browser.one("th").click()
    assert browser.texts("td:first-child") == ["<img src=x>", "door_free", "push", "turn", "wait"]
    browser.type_into("#rows", "pus")
    assert browser.texts("td:first-child") == ["push"]


def test_settings_that_have_no_effect_are_pointed_out():
    assert "none of nope,gone was probed" in ostra("-", "--constructors=nope", "--destructors=gone", input=STORY).stderr
    assert "not {path}" in ostra("-", "--xref=https://x.example/{path}", input=STORY, status=64).stderr


def test_the_timeline_has_every_call(story):
    events = json.loads((story / "trace.json").read_text())["traceEvents"]
    calls = [event for event in events if event["ph"] == "X"]
    assert len(calls) == 12 and {event["tid"] for event in events if event["name"] == "thread_name"} == {1, 2, 3}
    assert [(call["name"], call["tid"], call["ts"], call["dur"]) for call in calls[:3]] == [
        ("wait", 2, 0, 50), ("push", 1, 10, 30), ("turn", 1, 11, 2)]
    assert calls[2]["args"][".state"] == "SHUT -> AJAR"


def test_every_page_of_a_real_trace_is_whole(browser):
    """The sample is of version 1, and of two HTTP fetches."""
    ostra(SAMPLES / "ostra-v1.trace")
    browser.problems()
    for page in Path("callgraphs").glob("*.html"):
        for name, anchor in re.findall(r'(?:href|src)="(?!data:)([^"#]*)#?(\w*)"', page.read_text()):
            assert (page.parent / name).exists()
            assert not anchor or f'id="{anchor}"' in (page.parent / name).read_text()
    for name in "index", "objects-0", "methods", "members", "method-6", "member-1", "object-0-0":
        browser.open(f"callgraphs/{name}.html")
        plots = [image.get_property("naturalWidth") for image in browser.all("img")]
        assert plots == [1100] * name.startswith(("method-", "member-"))
    assert browser.problems() == []
    assert "TCP_CLOSE → TCP_SYN_SENT → TCP_ESTABLISHED" in browser.texts(".story")[0]


def test_long_trees_go_on_over_pages_and_lives_can_be_named(browser):
    calls = [event for time in range(10, 5010, 2) for event in [
        (time, 1, "turn", "0xa0", "0:0:0"), (time + 1, 1, "turn", "0xa0", "0:0:0", time, "")]]
    text = log(*calls, (6000, 1, "push", "0xa0", "0:0:0"), (6001, 1, "push", "0xa0", "0:0:0", 6000, ""),
               (6002, 1, "wait", "0xa0", "0:0:0"), (6003, 1, "wait", "0xa0", "0:0:0", 6002, ""),
               (6004, 1, "turn", "0xa0", "0:0:0"))
    ostra("-", "--constructors=pu*", "--destructors=wait", input=text)
    browser.open("callgraphs/objects-0.html")
    assert browser.texts("td:nth-child(5)") == ["2,500", "2", "1"]
    browser.open("callgraphs/object-0-0.html")
    browser.all(".pager a")[-1].click()
    assert len(browser.texts(".tree [id]")) == 500


def test_an_empty_trace_replaces_a_report_but_nothing_else():
    ostra("-", input=STORY)
    assert "middle of a line" in ostra("-", input=PREAMBLE + "10:0").stderr
    assert Path("callgraphs/index.html").exists() and not Path("callgraphs/object-0-0.html").exists()
    assert "no report" in ostra("-", "-o", ".", input=STORY, status=1).stderr


@pytest.mark.parametrize("marker", [None, ""])
def test_what_the_user_keeps_beside_a_report_stays(marker):
    ostra("-", input=STORY)
    if marker is not None:
        Path("callgraphs/.ostra-report").write_text(marker)  # as the first release left it
    Path("callgraphs/old").mkdir()
    kept = {"notes.html": "findings", "old/index.html": "a copy", "log": PREAMBLE}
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
    ("", "not a text log"), ("CTRACER\0", "convert it first"), ("#ostra:2\n", "version '2'"),
    (PREAMBLE + "1:2:3\n", "line 18 is damaged"), (log((1, 1, "push", "0xa0", "0:0")), "line 18 is damaged"),
    (log((1, 1, "unknown", "0xa0", "0:0:0")), "line 18 is damaged"),
])
def test_bad_logs_are_refused(text, message):
    assert message in ostra("-", input=text, status=1).stderr
    assert not list(Path().iterdir())
