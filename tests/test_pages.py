"""pahole's and codiff's pages in use, on a phone and on two sizes of laptop."""

import html
from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys

from support import build, command, measure, pahole
from support import browser as browsers

browser = browsers.browser
pytestmark = pytest.mark.heavy

CLASSES = """
#include <map>
#include <string>
namespace ns { namespace in { struct Foo { char a; long b; }; } struct Twin { int a; }; }
namespace other { struct Twin { char a; long b; char c; }; }
struct tcp_sock { char a; long b; char c; long d; char e; };
typedef struct spinlock { int raw; } spinlock_t;
struct raw_spinlock_t_holder { char a; long b; char c; };
namespace ceph { struct Formatter { int a; }; struct JSONFormatter { char a; long b; }; }
template <class T> struct Wrapper { char a; long b; char c; };
struct Left { Left() {} char a; long b; char c; };
struct Right { Right() {} char d; int e; char f; };
struct Both : Left, Right { char g; };
struct Deep { char a; struct { char b; struct { char c; long d; } inner; } outer; ns::in::Foo foo; long pad[3]; };
ns::in::Foo a; ns::Twin b; other::Twin c; tcp_sock d; spinlock_t e; raw_spinlock_t_holder f; ceph::Formatter g;
ceph::JSONFormatter h; Wrapper<ceph::Formatter> i; Both j; Deep k;
std::map<std::string, ns::Twin> l; std::map<std::string, other::Twin> m; std::map<std::string, tcp_sock> n;
"""
FILLER = "".join(f"long filler{number};" for number in range(120))
OLD = f"""struct pair {{ int first; int left; int right; int last; }} pair;
    struct pushed {{ int a; int b; }} pushed;
    struct a_struct_with_a_name_of_some_length {{ int x; }};
    struct names {{ const struct a_struct_with_a_name_of_some_length *gone_with_a_long_name; long stays; }} names;
    struct sock {{ {FILLER} long before; long after; {FILLER.replace("filler", "more")} }} sock;"""
NEW = (OLD.replace("int left; int right;", "int right; int left;").replace("int a;", "int added; int a;")
       .replace("*gone_with", "*come_with").replace("long after;", "long cause; long after;"))
RUST = """#[repr(u8)] pub enum Shape { Small(u8), Big(u64) }
    pub enum Colour { Red, Green = 5 }
    #[no_mangle] pub fn f(_: &Shape, _: &Colour) {}"""
MEMBERS = 16384
# Which of the matching elements lie within the visible part of the box that scrolls them.
IN_VIEW = """return [...document.querySelectorAll(arguments[0])].filter(each => {
        const box = each.closest(".tree").getBoundingClientRect(), own = each.getBoundingClientRect();
        return own.top > box.top - 1 && own.bottom < box.bottom + 1;
    }).map(each => each.textContent)"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    directory = tmp_path_factory.mktemp("pages")
    wide = "struct wide {" + "".join(f"char c{n}; int i{n};" for n in range(MEMBERS // 2)) + "} wide;"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        for name, source, compiler in [("classes", CLASSES, "g++"), ("wide", wide, "gcc"),
                                       ("rust", RUST, "rustc --crate-type=lib")]:
            pahole("--html", f"{name}.html", build(source, compiler))
        command("codiff", "--html", "changes.html", build(OLD, output="old.o"), build(NEW, output="new.o"))
    return directory


# The narrowest screen is the hardest.
@pytest.fixture(params=[pytest.param(width, marks=[pytest.mark.trial] * (width > 390)) for width in browsers.WIDTHS])
def screen(request, browser):
    browser.resize(request.param)
    yield browser
    assert browser.execute_script("return document.documentElement.scrollWidth") <= request.param
    # So that the next test does not come back to this one's place.
    browser.execute_script("onpagehide = null; sessionStorage.clear()")


def go_to(screen, fragment):
    """As by editing the address."""
    screen.execute_script("location.hash = arguments[0]", fragment)
    screen.settle()


def test_changes_can_be_read_and_told_apart(screen, pages):
    screen.open(pages / "changes.html", "#names")
    assert screen.texts(".row.removed :is(.label, .type, .tag)") == [
        "gone_with_a_long_name", "const struct a_struct_with_a_name_of_some_length *", "removed"]
    assert screen.cut_off(".label, .type, .row .tag, #table td") == []

    go_to(screen, "pushed")
    assert screen.texts(".side:last-child .tag") == ["added", "shifted", "shifted"]
    go_to(screen, "pair")
    assert screen.texts(".side:last-child .row:has(.tag.moved) .label") == ["right", "left"]
    screen.click(".side:last-child .row:not(.heading) .label")
    for name in "right", "left", "right":
        screen.press("n")
        assert screen.texts("[aria-selected] .label") == [name, name]

    go_to(screen, "sock")
    assert screen.texts("[aria-selected] .label") == ["cause"]
    for side in 1, 2:
        assert {"before", "after"} <= set(screen.execute_script(IN_VIEW, f".side:nth-child({side}) .label"))


def test_an_address_names_a_type_or_says_that_it_does_not(screen, pages):
    screen.open(pages / "classes.html", "#ns::in::Foo")
    assert screen.texts("main h2") == ["struct ns::in::Foo"]
    for fragment, shown in [("tcp_sokc", ["No such type: tcp_sokc", "tcp_sock"]), ("%", ["No such type: %"]),
                            ("Twin", ["More than one type is called Twin", "ns::Twin", "other::Twin"]),
                            ("ns%3A%3ATwin", ["struct ns::Twin"]), ("spinlock_t", ["struct spinlock"]),
                            ("Wrapper<ceph::Formatter>", ["struct Wrapper<ceph::Formatter>"])]:
        go_to(screen, fragment)
        assert screen.texts("main h2, main > p > a") == shown

    go_to(screen, "Both")
    holes = [measure(CLASSES, base, f"{first} {second}", compiler="g++").places[second][0] // 8 - 1
             for base, first, second in [("Left", "a", "b"), ("Right", "d", "e")]]
    assert screen.texts(".side:first-child .row.base .tag.inner")[1].startswith(f"{holes[1]} bytes")
    assert len(screen.texts(".side:first-child .row.base .tag.inner")) == 2
    assert screen.cut_off(".label, .type, .row .tag") == []


def test_a_search_has_the_exact_name_first_and_names_that_differ(screen, pages):
    screen.open(pages / "classes.html")
    for query, first in ("Formatter", "Formatter in ceph"), ("spinlock_t", "spinlock = spinlock_t"):
        screen.type_into("#search", query)
        assert screen.texts("#table td.name")[0] == first
    screen.type_into("#search", "std::map")
    names = screen.texts("#table td.name")
    assert len(set(names)) == len(names) and "map<string, tcp_sock> in std" in names[:3]
    assert screen.cut_off("#table td") == []


def test_back_and_reload_return_to_the_same_place_and_theme(screen, pages):
    screen.open(pages / "classes.html", "#Deep")
    screen.click("#theme")
    for name in "outer", "inner":
        index = screen.texts(".side:first-child .label").index(name)
        screen.click(".side:first-child .twist", index)
    selectors = ".side:first-child .label", ".side:first-child [aria-selected] .label"
    place = list(map(screen.texts, selectors))
    assert "d" in place[0] and place[1] == ["inner"]
    screen.click(".side:first-child .type a", 2)
    assert screen.texts("main h2") == ["struct ns::in::Foo"]
    for step in screen.back, screen.refresh:
        step()
        screen.settle()
        assert list(map(screen.texts, selectors)) == place
        assert screen.is_dark()


def test_rust_enums_show_their_holes_and_are_listed_without_fields(screen, pages):
    screen.open(pages / "rust.html", "#Shape")
    assert screen.texts(".map .cell.hole") == ["6", "6"]  # repr(u8) puts the u8 at 1, and the u64 at 8
    screen.type_into("#search", "colour")
    screen.press(Keys.ENTER)
    assert screen.texts("main details li") == ["Red = 0", "Green = 5"]
    assert screen.texts(".measures")[0].startswith("1 byte")


def test_only_what_is_near_is_drawn_of_a_huge_struct(screen, pages):
    screen.open(pages / "wide.html")
    screen.execute_script("focusDetails()")
    screen.press(Keys.END)
    assert f"i{MEMBERS // 2 - 1}" in screen.execute_script(IN_VIEW, ".side:first-child .label")
    assert screen.execute_script("return document.querySelectorAll('.row, .cell').length") < MEMBERS // 2


def test_one_type_in_a_frame_is_shown_alone(browser):
    """As in a notebook, where a link must not leave the frame."""
    pahole("--html", "page.html", "-C", "outer", build("struct inner { int a; }; struct outer { struct inner in; } o;"))
    Path("notebook.html").write_text(f'<!DOCTYPE html><iframe width=900 height=500 srcdoc="'
                                     f'{html.escape(Path("page.html").read_text())}"></iframe>')
    browser.open("notebook.html")
    browser.switch_to.frame(0)
    assert browser.texts("h2, #table") == ["struct outer"]
    browser.click(".type a")
    assert browser.texts("h2") == ["struct inner"]
    browser.switch_to.default_content()
