"""pheat --html, in a browser."""

from pathlib import Path

import pytest

from support import command, measure
from support.browser import browser  # noqa: F401
from support.scenes import HEAP, Scene, Work

SOURCE = """
struct link { long rx; long tx; char name[24]; };
struct flow { long key; char peer[2040]; long bytes; char rule[56]; };
void receive(struct link *link) { link->rx++; /* </script><b id=injected> */ }
void transmit(struct link *link) { link->tx++; }
long find(struct flow *flow) { return flow->key + flow->bytes; }
"""
BOXES = """return [...document.querySelectorAll(arguments[0])].map(each => {
    const box = each.getBoundingClientRect(), line = each.parentNode.getBoundingClientRect();
    const start = +each.parentNode.previousSibling.textContent;
    return [each.textContent, start + Math.round(64 * (box.x - line.x) / line.width),
            getComputedStyle(each).backgroundColor]; })"""


def write_page(*words):
    flows = range(HEAP + 4096, HEAP + 4096 + 50 * 2112, 2112)
    Scene(SOURCE).run(Work("receive"), Work("transmit"), Work("find", flows)).save()
    assert command("pheat", *words, "--html", "heat.html").stdout == ""


@pytest.mark.heavy
def test_the_page(browser):  # noqa: F811
    write_page("repack")
    browser.open("heat.html", "#link")
    assert browser.texts("#table tbody tr") == ["link 66.7% 1 false", "flow 33.3% 2"]
    before, after = (browser.execute_script(BOXES, f".maps section:nth-child({side}) .cell") for side in (1, 2))
    places = measure(SOURCE, "struct link", "rx tx name").places
    assert [(name, offset) for name, offset, _ in before] == [(name, bit // 8) for name, (bit, _) in places.items()]
    assert before[0][2] == before[1][2] != before[2][2]
    assert len({offset // 64 for name, offset, _ in after if name != "name"}) == 2
    assert "grows by" in browser.one("#advice").text and "overlapping 100%" in browser.one(".sharing h3").text
    assert "transmit program.c:5 void transmit(struct link *link) { link->tx++; }" in browser.texts(".sharing .source")
    assert browser.all("#injected") == []

    browser.one("#theme").click()
    assert browser.execute_script(BOXES, ".maps .cell")[0][2] != before[0][2]
    browser.one("#theme").click()
    browser.press("/", ".key", "\n")
    assert browser.texts("h2") == ["struct flow"] and browser.texts(".lane")[0] == "30 more cachelines of the same"

    browser.resize(390)
    for name in "link", "flow":
        browser.open("heat.html", f"#{name}")
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 390


def test_each_subcommand_writes_the_same_page():
    pages = []
    for subcommand in "layout", "sharing", "repack":
        write_page(subcommand)
        pages.append(Path("heat.html").read_text())
    assert len(set(pages)) == 1 and "false" in pages[0]
    assert "would overwrite" in command("pheat", "sharing", "--html", "perf.data", status=64).stderr


def test_a_gain_that_repack_passes_over_is_not_on_the_page():
    source = "struct dot { int x, cold, y; };\nint sum(struct dot *dot) { return dot->x + dot->y; }"
    Scene(source).run(Work("sum", range(HEAP, HEAP + 12 * 64, 12))).save()
    assert command("pheat", "repack").stdout == ""
    assert "Hot code takes" not in command("pheat", "repack", "--html", "-").stdout
    assert "Hot code takes" in command("pheat", "repack", "dot", "--html", "-").stdout
