"""Colour, byte maps, and the pages as headless Chromium shows them."""

import os
import pty
import re
from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys

from support import build, command, measure, pahole, real_input
from support import browser as browsers

browser = browsers.browser
CHEESE = "struct cheese { char name[52]; char a; int b; char c; int d; short e; } cheese;"
NESTED = CHEESE + "struct shop { char open; struct cheese best; struct shop *next; } shop;"
ESCAPE = re.compile(r"\x1b\[[0-9;]*m")


def rows(browser, side=1):
    """{member: (offset, size)} of the first or second layout on show."""
    cells = [browser.texts(f".side:nth-child({side}) .row:not(.heading):not(.gap) .{column}")
             for column in ("label", "offset", "size")]
    return {name: (int(offset), int(size)) for name, offset, size in zip(*cells, strict=True)}


def true_rows(source, type_name, names):
    return {name: (bit // 8, bits // 8) for name, (bit, bits) in measure(source, type_name, names).places.items()}


def drawn_bytes(text):
    return "".join(re.findall(r"^ +\d+  ((?:\S{1,8} ?)+)$", text, re.M)[:2]).replace(" ", "")


def test_a_map_has_a_character_for_each_byte():
    size_of_all = measure(CHEESE, "struct cheese", "a").size
    expected = ["."] * size_of_all
    for letter, (offset, size) in zip("abcdef", true_rows(CHEESE, "struct cheese", "name a b c d e").values()):
        expected[offset:offset + size] = letter * size
    expected = "".join(expected).rstrip(".").ljust(size_of_all, "_")
    assert drawn_bytes(pahole("--map", "-c64", build(CHEESE))) == expected


def test_a_map_shows_the_bytes_that_no_variant_uses():
    source = "#[repr(u8)] pub enum E { A(u8), B(u32) } #[no_mangle] pub fn f(_: &E) {}"
    text = pahole("--map", "-C", "E", build(source, "rustc --crate-type=lib"))
    assert re.findall(r"^ +0  (\S+)", text, re.M) == ["ab..----", "c-..dddd"]


def test_a_map_of_advice_shows_before_and_after():
    text = pahole("--map", "-k", "-c64", build(CHEESE))
    assert re.findall(r"struct cheese: (\d+) bytes", text) == ["72", "64"]
    assert "\n/* saved 8 bytes and 1 cacheline! */\n" in text


@pytest.mark.parametrize("options", [[], ["-kV"], ["--map"]])
def test_colour_adds_nothing_but_colour(options):
    path = build(NESTED)
    coloured = pahole("--color=always", *options, path)
    assert ESCAPE.search(coloured) and ESCAPE.sub("", coloured) == pahole(*options, path)


@pytest.mark.parametrize("settings, is_coloured", [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_a_terminal_gets_colour_unless_it_declines(settings, is_coloured):
    reader, terminal = pty.openpty()
    command("pahole", build(CHEESE), stdout=terminal, env={"TERM": "xterm"} | settings)
    shown = os.read(reader, 4096).decode()
    os.close(terminal)
    os.close(reader)
    assert "cheese" in shown and bool(ESCAPE.search(shown)) == is_coloured


def test_a_forgotten_page_name_overwrites_no_input():
    path = Path(build(CHEESE))
    before = path.read_bytes()
    assert "would overwrite" in command("pahole", "--html", path, status=64).stderr
    assert path.read_bytes() == before


def test_a_failed_run_keeps_the_old_page():
    Path("page.html").write_text("old")
    command("pahole", "--html", "page.html", "-C", "absent", build(CHEESE), status=1)
    assert Path("page.html").read_text() == "old"


def test_both_layouts_have_the_compilers_numbers(browser):
    pahole("--html", "page.html", build(CHEESE))
    browser.open("page.html")
    assert rows(browser) == true_rows(CHEESE, "struct cheese", "name a b c d e")
    repacked = "struct cheese { char name[52]; char a; char c; short e; int b; int d; } cheese;"
    assert rows(browser, 2) == true_rows(repacked, "struct cheese", "name a b c d e")


def test_the_page_obeys_constraints(browser):
    source = "struct s { char a; long b; char c; long d; char e; } s;"
    pahole("--html", "page.html", "--pin", "b", build(source))
    browser.open("page.html")
    assert rows(browser, 2)["b"] == true_rows(source, "struct s", "b")["b"]
    assert browser.texts(".side .saving") == ["saves 16 bytes"]


def test_the_keyboard_searches_opens_and_follows(browser):
    pahole("--html", "page.html", build(NESTED))
    browser.open("page.html")
    assert browser.texts("#table td.name") == ["cheese", "shop"]  # 8 bytes wasted, and 7
    browser.press("/", ".best", Keys.ENTER)
    assert browser.texts("main h2") == ["struct shop"] and browser.texts("#table td.name") == ["shop"]
    browser.press(Keys.HOME, Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert rows(browser)["d"] == true_rows(NESTED, "struct shop", "best.d")["best.d"]
    browser.press(Keys.ENTER)
    assert browser.texts("main h2") == ["struct cheese"]


def test_light_and_dark(browser):
    pahole("--html", "page.html", build(CHEESE))
    browser.open("page.html")
    brightness = []
    for _ in range(2):
        colour = browser.one("body").value_of_css_property("background-color")
        brightness.append(sum(map(int, re.findall(r"\d+", colour)[:3])))
        browser.one("#theme").click()
    assert min(brightness) < 150 and max(brightness) > 700


def test_names_stay_text(browser):
    markup = "</script><img src=x>"
    stand_in = "x" * len(markup)
    path = Path(build(f"template <class T> struct box {{ char {stand_in}; T t; }}; box<box<int>> b;", "g++"))
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), markup.encode()))
    pahole("--html", "page.html", path.rename("<b>.o"))
    browser.open("page.html")
    assert sorted(browser.texts("#table td.name")) == ["box<box<int>>", "box<int>"]
    assert markup in rows(browser) and browser.texts("h1") == ["pahole <b>.o"]
    assert not browser.all("img, b")


def test_codiff_shows_old_and_new(browser):
    new = CHEESE.replace("char c;", "long added; char c;")
    command("codiff", "--html", "page.html", "--exit_code", build(CHEESE, output="old.o"), build(new, output="new.o"),
            status=2)
    browser.open("page.html")
    assert rows(browser) == true_rows(CHEESE, "struct cheese", "name a b c d e")
    assert rows(browser, 2) == true_rows(new, "struct cheese", "name a b added c d e")
    assert browser.texts(".row.added .label") == ["added"]


@pytest.mark.heavy
def test_a_whole_kernel(browser):
    pahole("--html", "page.html", real_input("vmlinux"))
    browser.open("page.html")
    browser.press("/", "list_head", Keys.ENTER)
    assert browser.texts("main h2") == ["struct list_head"]
    assert rows(browser) == {"next": (0, 8), "prev": (8, 8)}
    browser.type_into("#search", "spinlock_t")
    assert browser.texts("#table td.name")[0] == "spinlock = spinlock_t"
