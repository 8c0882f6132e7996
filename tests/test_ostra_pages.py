"""ostra-cg's report, as headless Chromium shows it."""

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from support import browser as browsers
from support.ostra import DOOR, log, ostra, report
from support.tracing import SAMPLES

browser = browsers.browser
pytestmark = pytest.mark.heavy

ODD = "%3Cimg src=x%3E"
LONG = "a_method_with_a_name_that_is_much_too_long_for_the_screen_of_a_phone"
TIMER = (1, "softirq")
STORY = log(
    (10, 2, "wait", "0xa0", "0:0:0"),  # sleeps while task 1 works
    (20, 1, "push", "0xa0", "0:0:0"),
    (21, 1, "turn", "0xa0", "0:1:0"), (23, 1, "turn", "0xa0", "1:1:0", 21, ""),
    (24, 1, "turn", "0xa0", "1:1:0"), (28, 1, "turn", "0xa0", "2:1:0", 24, ""),
    (30, 1, ODD, "0xb0", "0:7:0"), (31, 1, ODD, "0xb0", "0:7:2130706433", 30, ""),
    (40, TIMER, LONG, "0xc0", "0:0:0"), (45, TIMER, LONG, "0xc0", "0:0:0", 40, ""),
    (50, 1, "push", "0xa0", "2:1:0", 20, "-11"),
    (60, 2, "wait", "0xa0", "2:1:0", 10, "0"),
    (70, 1, "door_free", "0xa0", "2:5:0"), (71, 1, "door_free", "0xa0", "107:107:107", 70, ""),
    (80, 1, "push", "0x0", ""), (81, 1, "push", "0x0", "", 80, "0"),
    (82, 1, "push", "0x8", ""), (83, 1, "push", "0x8", "", 82, "0"),
    (90, 3, "wait", "0xa0", "0:0:0"),  # a new object, and a call that never returns
    (96, 1, "push", "0xb0", "0:7:2130706433"), (97, 1, "turn", "0xb0", "0:7:2130706433"),  # an exit is missed
    (110, 1, "push", "0xb0", "0:7:2130706433", 96, "0"), "#missed:turn:3",
    about=DOOR + f"#function:{LONG}::fs/door.c:60:d:0:0\n#function:refused::fs/door.c:70:d:0:22\n")
SOCK = """#class:sock
#field:__sk_common.skc_dport:big-endian:__be16:12:0:16
#field:__sk_common.skc_state:enum:unsigned char:18:0:8
#enum:1:TCP_ESTABLISHED
#enum:10:TCP_LISTEN
#enum:12:TCP_NEW_SYN_RECV
#field:sk_rcvbuf:integer:int:280:0:32
#function:ip_output::net/ipv4/ip_output.c:1:sk:0:0
#function:security_sk_free::security/security.c:1:sk:0:0
"""


def calls(function, *steps):
    """One call after another, each given by (address, state at entry, state at exit)."""
    return [event for index, (address, before, after) in enumerate(steps, 1) for event in [
        (10 * index, 1, function, address, before), (10 * index + 5, 1, function, address, after, 10 * index, "")]]


def sample_lines(version=1):
    lines = (SAMPLES / f"ostra-v{version}.trace").read_text().splitlines(keepends=True)
    return "".join(line for line in lines if line[0] == "#"), [line for line in lines if line[0] != "#"]


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    return report(STORY, tmp_path_factory.mktemp("story"), "https://x.example/v{version}/{file}#L{line}")


def test_the_overview_counts_and_owns_up(browser, story):
    browser.open(story / "index.html")
    assert browser.texts(".figures div")[:2] == ["12 calls", "4 objects"]
    [health] = browser.texts("#health")
    for fact in ("3 calls missed", "refused 1 of the probes", "NULL pointer: 1 call", "Bad pointers: 1 call",
                 "when the log ended”: 1 call"):
        assert fact in health


def test_calls_nest_by_task_and_fold(browser, story):
    browser.open(story / "object-0-0.html")
    assert browser.texts(".call code") == ["wait = 0", "push = -11 (-EAGAIN)", "door_free"]
    assert browser.texts("#c1 .change") == ["state SHUT → OPEN", "count 0 → 1"]
    browser.click("#c1 .total")
    assert browser.texts(".call .total") == ["50.0 µs", "30.0 µs", "2.00 µs", "4.00 µs", "1.00 µs"]
    assert browser.texts("#c1 .self") == ["18.0 µs"]  # less two turns, a call on another object and an interrupt
    assert browser.texts(".own") == ["count 0 → 1", "state SHUT → AJAR", "state AJAR → OPEN"]
    browser.press(Keys.LEFT)
    assert len(browser.texts(".call")) == 3
    for button, rows in ("expand", 5), ("collapse", 3), ("changing", 5):
        browser.click("#" + button)
        assert len(browser.texts(".call")) == rows
    browser.type_into("#calls", "ajar")
    assert browser.texts(".found code") == ["turn", "turn"]


def test_reused_addresses_and_broken_calls(browser, story):
    browser.open(story / "object-5-0.html")
    assert "that of door #0 before" in browser.texts(".about")[0]
    assert browser.texts("mark, .call .total") == ["had not returned when the log ended", "≥ 20.0 µs"]
    browser.open(story / "object-1-0.html")
    browser.click("#expand")
    assert browser.texts(".call code") == ["<img src=x> ← push #0", "push = 0", "turn its exit is not in the log"]
    assert browser.texts(".call .total")[2] == "–" and browser.texts(".own") == ["addr 0 → 127.0.0.1"]


def test_a_method_has_its_statistics_callees_and_source(browser, story):
    browser.open(story / "method-0.html")
    assert browser.texts(".figures div")[:8] == [
        "4 calls", "46.0 µs in all", "≥ 20.0 µs self time", "1.00 µs shortest", "7.50 µs median", "11.5 µs mean",
        "30.0 µs 99th percentile", "30.0 µs longest"]
    assert browser.texts("#callees tbody tr") == ["turn 3 ≥ 6.00 µs", "<img src=x> 1 1.00 µs"]
    assert browser.one("h1 a").get_attribute("href") == "https://x.example/v6.1/fs/door.c#L10"


def test_small_sockets_are_objects_of_their_own(browser):
    """A request socket has no sk_rcvbuf, and two of them follow each other at one address."""
    report(log(*calls("ip_output", ("0xa0", "80:1:4096", "80:1:8192"),
                      ("0xb0", "81:12:2000000000", "81:12:-2000000000"),
                      ("0xb0", "82:12:7", "82:12:7"), ("0xc0", "0:10:1024", "0:10:1024")), about=SOCK))
    browser.open("report/member-2.html")
    assert browser.texts(".about") == ["1 change."]
    assert browser.one(".plot canvas").get_attribute("aria-description") == "1024, 4096, 8192"

    browser.open("report/objects-0.html")
    assert browser.texts("td:nth-child(-n+3)") == [
        "sock #0", "80", "ESTABLISHED", "request_sock #1", "81", "NEW_SYN_RECV",
        "request_sock #2", "82", "NEW_SYN_RECV", "sock #3", "0", "LISTEN"]
    for query, numbers in ("State = tcp_listen", "3"), ("dport>80 state!=LISTEN", "12"), ("rcvbuf=4096", "0"):
        browser.type_into("#filter", query)
        assert "".join(title[-1] for title in browser.texts("td:first-child")) == numbers
    browser.reload()
    assert browser.texts("td:nth-child(4)") == ["4096 → 8192"]
    browser.type_into("#filter", "nope=1")
    assert browser.texts("#status") == ["“nope” names no member, or several."]


@pytest.mark.parametrize("is_located", [True, False])
def test_durations_and_callers_are_unknown_across_a_gap(browser, is_located):
    """The first tcp_v4_connect loses its exit, and its task goes on to close the socket."""
    preamble, records = sample_lines()
    gap = "#gap:{}:{}:4\n".format(*(records[index].partition(":")[0] for index in (5, 10)))
    report(preamble.replace("#cpu:0:0\n", "#cpu:0:4\n" + gap * is_located) + "".join(records[:6] + records[10:]))
    browser.open("report/object-0-0.html")
    browser.click("#expand")
    rows = dict(zip(browser.texts(".call code"), browser.texts(".call .total")))
    assert rows["tcp_v4_connect its exit is not in the log"] == "–"
    assert "tcp_close caller unknown" in rows and "4 records were dropped" in browser.texts("#faults")[0]
    browser.open("report/method-3.html")
    assert "tcp_v4_connect" not in browser.texts("#callers")[0] and "unknown" in browser.texts("#callers")[0]


def test_a_method_with_no_whole_call_has_a_dash_and_is_not_the_fastest(browser):
    preamble, records = sample_lines()
    report(preamble + "".join(records[:5]))
    browser.open("report/methods.html")
    for _ in range(2):
        browser.click("th button", 4)
        assert browser.texts("tbody tr")[-1].startswith("tcp_v4_connect 1 – – – – –")
    browser.type_into("#rows", "SET_")
    assert browser.texts("td:first-child") == ["tcp_set_state"]


@pytest.mark.parametrize("version, verdict", [(1, "The log may be incomplete"), (2, "The log is incomplete")])
def test_the_head_of_a_log_is_not_called_whole(browser, version, verdict):
    """Nothing in a sample of version 1 tells its length."""
    lines = (SAMPLES / "ostra-v1.trace").read_text().splitlines(keepends=True)
    browser.open(report(f"#ostra:{version}\n" + "".join(lines[1:42])) / "index.html")
    [health] = browser.texts("#health:not(.good)")
    assert verdict in health and "No record was dropped" not in health


def test_a_change_between_two_calls_is_outside_any(browser, story):
    browser.open(story / "member-1.html")
    assert browser.texts("#authors tr")[1:] == ["push 1", "outside any traced call 1", "All 2"]
    browser.click(".reasons button")
    assert browser.texts("#changes tbody tr") == ["0.000060 door #0 1 5 outside any traced call"]
    browser.click("#changes a.call")
    assert browser.texts(".unattributed:has(+ [aria-selected=true])") == [
        "0.000060 outside any traced call count 1 → 5"]


def test_an_interrupt_has_no_caller_and_no_task(browser, story):
    browser.open(story / "object-2-0.html")
    assert browser.texts(".call :is(small, .from)") == ["softirq [0]", "interrupts push #0"]
    browser.open(story / "method-5.html")
    assert browser.texts("#callers td") == ["an interrupt (softirq)", "1"]
    browser.open(story / "objects-0.html")
    assert browser.texts("td.task")[:3] == ["task2/2", "task1/1", "softirq"]


def test_a_method_that_nests_in_itself_counts_once(browser):
    entries = [(time, 1, "push", "0xa0", "0:0:0") for time in (1, 2, 3)]
    report(log(*entries, *((1000002 - entry[0], *entry[1:], entry[0], "") for entry in reversed(entries))))
    browser.open("report/method-0.html")
    assert browser.texts(".figures div")[:3] == ["3 calls", "1.00 s in all", "1.00 s self time"]
    assert browser.texts("#callees td") == ["push", "2", "1000 ms"]


def test_a_call_has_a_link_and_changes_lead_to_it(browser, story):
    browser.open(story / "object-0-0.html")
    assert browser.texts(".story") == ["state SHUT → AJAR → OPEN"]
    browser.click("#expand")
    browser.click("#c3 .total")
    link = browser.current_url
    browser.open(story / "member-0.html")
    browser.click("#changes a.call", 1)
    assert browser.current_url == link and browser.texts("[aria-selected=true] .total") == ["4.00 µs"]


def point_at(browser, selector, share, down):
    """Move to `share` of the way along a chart's axis, `down` pixels into a track."""
    box = browser.execute_script("return document.querySelector(arguments[0]).getBoundingClientRect()", selector)
    actions = ActionChains(browser, duration=0)
    across = 136 + share * (box["width"] - 144)  # between the labels and the margin
    actions.w3c_actions.pointer_action.move_to_location(int(box["x"] + across), int(box["y"] + down))
    return actions


def test_the_timeline_zooms_and_leads_to_calls(browser, story):
    browser.open(story / "timeline.html")
    assert browser.texts("output") == ["0.0 µs to 100.0 µs"]
    point_at(browser, ".calls", 0.1, 5).click_and_hold().perform()
    point_at(browser, ".calls", 0.2, 5).release().perform()
    browser.settle()
    assert [round(float(word)) for word in browser.texts("output")[0].split()[::3]] == [10, 20]
    point_at(browser, ".calls", 0.6, 42).perform()  # below wait, and below push
    assert browser.texts(".tip div")[0] == "turn 4.00 µs"
    browser.press("0")
    browser.type_into("#chosen", "1, 2")
    assert browser.one(".calls canvas").get_attribute("aria-label") == "4 calls over time"
    point_at(browser, ".calls", 0.01, 7).click().perform()
    browser.settle()
    assert browser.current_url.endswith("object-1-0.html#c4")


def test_a_members_plot_fits_what_is_in_view(browser, story):
    browser.open(story / "member-1.html")
    scale = browser.one(".plot canvas")
    assert scale.get_attribute("aria-description") == "0, 1, 5, 7"
    browser.type_into("#chosen", "0")
    scale = browser.one(".plot canvas")
    assert scale.get_attribute("aria-description") == "0, 1, 5"
    browser.click("[title='Zoom in']")
    assert scale.get_attribute("aria-description") == "1"


def test_the_call_graph_merges_and_zooms(browser, story):
    browser.open(story / "graph.html", "#method=0")
    assert browser.texts("#callees tbody tr") == [
        "push 4 46.0 µs ≥ 20.0 µs 30.0 µs", "turn 3 ≥ 6.00 µs ≥ 6.00 µs 4.00 µs",
        "<img src=x> 1 1.00 µs 1.00 µs 1.00 µs"]
    push, turn, _ = browser.all(".frame")
    assert turn.size["width"] / push.size["width"] == pytest.approx(6 / 46, abs=0.01)
    browser.click(".frame", 1)
    browser.reload()
    assert browser.texts(".frame") == ["push", "turn"]


def test_the_search_finds_anything_in_any_case(browser, story):
    browser.open(story / "members.html")
    for query, first in [("TURN", "turn method"), ("0XB0", "door #1 object, 0xb0"), ("ajar", "AJAR value of state"),
                         ("Task3", "task3/3 task"), ("refused", "refused never called"),
                         ("zz", "Nothing in the report matches."), ("COUNT", "count member")]:
        browser.press(Keys.ESCAPE + "/" + query)
        assert browser.texts("#results > *")[0] == first
    browser.press(Keys.ENTER)
    assert browser.texts("main h1") == ["count int at offset 4"]


@pytest.mark.parametrize("width", [*browsers.WIDTHS, 700])
def test_every_page_can_be_read_at_any_width(browser, story, width):
    browser.resize(width)
    browser.prefer("dark" if width < 1000 else "light")
    for name in ("index", "timeline", "graph", "objects-0", "methods", "members", "method-5", "member-0", "object-2-0",
                 "object-0-0"):
        browser.open(story / f"{name}.html", "#c3" * (name == "object-0-0"))
        assert browser.cut_off("h1, a, td, code, data, time, small, li") == [], name
        assert browser.execute_script("return document.documentElement.scrollWidth") <= width, name
        assert browser.is_dark() == (width < 1000)
    assert browser.texts(".own") == ["count 0 → 1", "state SHUT → AJAR", "state AJAR → OPEN"]
    browser.click("#theme")
    browser.click("nav a")
    assert browser.is_dark() == (width > 1000)


def test_long_trees_go_on_over_pages_and_lives_can_be_named(browser):
    events = calls("turn", *[("0xa0", "0:0:0", "0:0:0")] * 2499, ("0xa0", "0:0:0", "1:0:0"))
    for time, method in (30000, "push"), (30002, "wait"), (30004, "turn"):
        events += [(time, 1, method, "0xa0", "0:0:0"), (time + 1, 1, method, "0xa0", "0:0:0", time, "")]
    ostra("-", "--constructors=pu*", "--destructors=wait", input=log(*events))
    browser.open("callgraphs/objects-0.html")
    assert browser.texts("td:nth-child(3)") == ["2,500", "2", "1"]
    browser.open("callgraphs/object-0-0.html", "#q=ajar")
    assert browser.texts("#status") == ["1 found, 1 on other pages"]
    browser.type_into("#calls", Keys.ENTER)
    assert "object-0-2.html" in browser.current_url and len(browser.all(".call")) == 500
    assert browser.texts("[aria-selected=true] .own") == ["state SHUT → AJAR"]
