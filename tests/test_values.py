"""dwarves_value.h. The bytes are what a compiler made of an initializer; test_prettify.py has the third style."""

import json

import pytest

from support import BUILD, Elf, build, clang_for, run

ONE_LINE, INITIALIZER, JSON = range(3)
HEX, OPEN_ENDED, OMIT_CUT, TEXT_TO_NUL = 1, 2, 4, 8

EVERYTHING = r"""
enum color { RED, GREEN = -5 };
struct s { signed char a:3; unsigned b:13; enum color c, d; _Bool e; float f; double g[2]; char text[8];
           union { short h; struct { unsigned char i, j; }; }; struct { long long k; void *p; } inner[2];
           _Complex float z; }
v = { -2, 8000, GREEN, 7, 1, 0.1f, { -2.5e300, __builtin_inf() }, "a\"\033\0\303\251", { .i = 1, .j = 1 },
      { { -9007199254740993, (void *)0x1234 }, { 1, 0 } }, 1.5f + 2.0if };
"""


def shown(source, style, flags=0, compiler="gcc", edit=lambda text: text):
    path = build(source, compiler)
    data = edit(Elf(path).constants()["v"].hex())
    output = run(BUILD / "tests/print_value", path, "s", style, flags, data).stdout
    if style == "walk":
        return output.splitlines()
    printed = output[:len(output) // 2 - 1]
    assert output == f"{printed}\n" * 2, "appending and printing differ"
    return printed


@pytest.mark.parametrize("compiler", ["gcc", clang_for("s390x-linux-gnu"), clang_for("mips-linux-gnu")])
def test_one_line_and_json_in_either_byte_order(compiler):
    assert shown(EVERYTHING, ONE_LINE, compiler=compiler) == (
        r'{a: -2, b: 8000, c: GREEN, d: 7, e: true, f: 0.1, g: [-2.5e+300, inf], text: "a\"\033\000\303\251", '
        'h: 257, i: 1, j: 1, inner: [{k: -9007199254740993, p: 0x1234}, {k: 1, p: 0}], z: { 1.5, 2 }}')
    assert json.loads(shown(EVERYTHING, JSON, HEX, compiler)) == {
        "a": -2, "b": 8000, "c": "GREEN", "d": 7, "e": True, "f": 0.1, "g": [-2.5e300, "inf"], "text": 'a"\033\0é',
        "h": 257, "i": 1, "j": 1, "inner": [{"k": -9007199254740993, "p": "0x1234"}, {"k": 1, "p": "0x0"}],
        "z": [1.5, 2]}


@pytest.mark.parametrize("flags, edit, expected", [
    (0, lambda text: text, r'{a: 17, text: "ab\000c", list: [1, 2, 3], last: {x: 4}}'),
    (HEX | TEXT_TO_NUL, lambda text: text, '{a: 0x11, text: "ab", list: [0x1, 0x2, 0x3], last: {x: 0x4}}'),
    (0, lambda text: text[:14], r'{a: 17, text: "ab\000c", list: [1, ?], last: ?}'),
    (OMIT_CUT, lambda text: text[:14], r'{a: 17, text: "ab\000c", list: [1]}'),
    (0, lambda text: text[:6], "{a: 17, text: [97, ?], list: ?, last: ?}"),
    (0, lambda text: "??" + text[2:6] + "??" + text[8:14] + "????" + "??",
     "{a: ?, text: [97, ?, 0, 99], list: [1, ?, ?], last: ?}"),
    (0, lambda text: "", "?")])
def test_what_is_cut_or_missing_never_passes_for_a_value(flags, edit, expected):
    source = r'struct s { short a; char text[4]; signed char list[3]; struct { char x; } last; }' \
        r'v = { 17, "ab\0c", { 1, 2, 3 }, { 4 } };'
    assert shown(source, ONE_LINE, flags, edit=edit) == expected


def test_a_flexible_array_takes_the_rest_on_request():
    source = "struct s { int n; int items[]; } v = { 2 };"
    for flags, items in (0, ""), (OPEN_ENDED, "5, 6"):
        assert shown(source, ONE_LINE, flags, edit=lambda text: text + "0500000006000000") == \
            f"{{n: 2, items: [{items}]}}"


def test_the_hook_hides_and_replaces_members():
    source = "struct s { struct { int x; } secret; int mode, z; } v = { { 1 }, 0644, 3 };"
    assert shown(source, ONE_LINE) == r"{mode: 0644\x1b, z: 3}"
    assert shown(source, INITIALIZER) == "{\n\t.mode = 0644\\x1b,\n\t.z = 3,\n}"
    assert json.loads(shown(source, JSON)) == {"mode": "0644\033", "z": 3}


def test_a_walk_gives_places_and_numbers():
    source = "struct base { long double w; }; enum e { ONE = 1 }; " \
        "struct s : base { __int128 n; e list[2]; base secret; int mode, never; }; " \
        "extern s v; s v = { { 0.25 }, -2, { ONE, e(0) }, {}, 9, 0 };"
    ones = "0x" + "f" * 15
    assert shown(source, "walk", compiler="g++ -std=c++17") == [
        "0 2 - 0 0 640 0 0 - 0", "1 2 base 0 0 128 0 0 - 0", "2 9 w 0 0 128 0 0 - 0.25", "1 end",
        f"1 6 n 0 128 128 {ones}f {ones}e - 0", "1 3 list 0 256 64 0 0 - 0", "2 5 - 0 256 32 0 0x1 ONE 0",
        "2 5 - 1 288 32 0 0 - 0", "1 end", "1 2 secret 0 384 128 0 0 - 0", "1 6 mode 0 512 32 0 0x9 - 0"]


def test_an_unknown_style_is_refused():
    done = run(BUILD / "tests/print_value", build("struct s { int a; } v;"), "s", 3, 0, "00", status=1)
    assert "no style 3" in done.stderr
