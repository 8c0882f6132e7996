"""Types that few compilers write, and DIEs that cost one type and no more."""

import json
import os
import re
from pathlib import Path

import pytest

from support import build, command, layout, measure, pahole, run
from support.commands import items_of

SOURCE = """
    struct earlier { char c; long l; } earlier;
    struct odd { char c; volatile short v; char last[0x1234]; long far; } odd;
    struct holder { char c; struct odd odd; long after; } holder;
    struct later { char c; long l; } later;"""


def edited(*changes):
    """An object of SOURCE, with changes to the commented assembly that gcc makes of it."""
    Path("odd.c").write_text(SOURCE)
    text = run("gcc", "-g", "-dA", "-S", "odd.c", "-o-").stdout
    for pattern, replacement in changes:
        text, count = re.subn(pattern, replacement, text)
        assert count
    Path("odd.s").write_text(text)
    run("gcc", "-c", "odd.s", "-o", "odd.o")
    return "odd.o"


def with_tag(tag):
    return edited((r"\.uleb128 0x35\s+# \(TAG: DW_TAG_volatile_type\)", f".uleb128 {tag}"))


def sizes_of_members(text):
    return {item["name"]: [member["size"] for member in item["members"]] for item in json.loads(text)["items"]}


@pytest.mark.parametrize("tag", [0x4080, 0x4083, 0x4300], ids=["TI far", "TI ioport", "ptrauth"])
def test_a_vendors_qualifier_is_seen_through(tag):
    assert layout(pahole("-C", "odd", with_tag(tag))).facts("c v far") == measure(SOURCE, "struct odd", "c v far")


def test_an_unknown_tag_costs_one_members_size():
    done = command("pahole", "--json", with_tag(0x8765), status=1)
    assert sizes_of_members(done.stdout) == {
        "earlier": [1, 8], "odd": [1, None, 0x1234, 8], "holder": [1, 0x1240, 8], "later": [1, 8]}
    assert re.fullmatch(r"pahole: odd.o: .*its tag, 0x8765, is unknown; 1 type is left out\n", done.stderr)


def test_an_absurd_offset_costs_one_struct_which_is_named():
    # Offsets of two bytes become signed numbers of the same width, and one of them negative.
    edited((r"(# \(DW_AT_data_member_location\)\n\s+\.uleb128) 0x5\b", r"\1 0xd"),
           (r"\.value\s+0x1238\s+# DW_AT_data_member_location", ".sleb128 -300"),
           (r"\.value\s+0x1248\s+# DW_AT_data_member_location", ".sleb128 0x1248"))
    run("ar", "rc", "lib.a", "odd.o")
    for path, shown in ("odd.o", "odd.o"), ("lib.a", "lib.a(odd.o)"):
        done = command("pahole", "--json", path, status=1)
        assert sizes_of_members(done.stdout) == {"earlier": [1, 8], "holder": [1, None, 8], "later": [1, 8]}
        assert done.stderr.startswith(f"pahole: {shown}: ")
        assert done.stderr.endswith("the offset of this member is absurd; 1 type is left out: odd\n")


@pytest.mark.parametrize("compiler", ["clang", "clang-19"])
def test_a_padded_atomic_at_the_start(compiler):
    source = "struct rgb { char r, g, b; }; struct pixel { _Atomic struct rgb colour; char c; } pixel;"
    printed = layout(pahole("-C", "pixel", build(source, compiler + " -gdwarf-5")))
    assert printed.facts("colour c") == measure(source, "struct pixel", "colour c", compiler)


def test_a_go_function_value_has_its_size():
    Path("main.go").write_text("""package main
import "unsafe"
type Task struct { State byte; Run func(int) int; Cost int }
var task Task
func main() { println(unsafe.Offsetof(task.Run), unsafe.Sizeof(task.Run), &task) }""")
    run("go", "build", "-o", "prog", "main.go",
        env={"GOCACHE": str(Path.cwd() / "cache"), "GOPATH": str(Path.cwd()), "GO111MODULE": "off"})
    member = json.loads(pahole("--json", "-C", "main.Task", "prog"))["items"][0]["members"][1]
    assert [str(member["offset"]), str(member["size"])] == run("./prog").stderr.split()[:2]


def test_a_constant_of_more_than_64_bits_is_named():
    build("enum Wide : unsigned __int128 { Low = 1, High = (unsigned __int128)1 << 100 } wide;", "g++")
    done = command("pahole", "-C", "Wide", "input.o")
    assert "Low" in done.stdout and "the value of 'High' is left out" in done.stderr


def test_a_member_called_bool_compiles_before_and_since_c23():
    source = "struct sample { char first; unsigned bool; char last; } sample;"
    text = pahole("--compile", build(source))
    assert measure(text, "struct sample", "bool last") == measure(source, "struct sample", "bool last")
    assert measure(text, "struct sample", "last", "clang-19 -std=c23") == measure(source, "struct sample", "last")


def test_a_complex_half_is_not_called_float():
    build("struct sample { _Complex _Float16 value; } sample;", "clang-19")
    assert "_Complex _Float16" in pahole("input.o")


@pytest.mark.parametrize("compiler", ["clang-19", pytest.param("NEW_GCC", marks=pytest.mark.new_compilers)])
def test_nullptr_t_has_a_size(compiler):
    compiler = os.environ.get(compiler, compiler) + " -std=gnu23"
    source = "struct sample { char first; typeof(nullptr) value; char last; } sample;"
    (printed,) = items_of("pahole", build(source, compiler))
    places = {member["name"]: (member["bit_offset"], 8 * member["size"]) for member in printed["members"]}
    assert (printed["size"], places) == measure(source, "struct sample", "first value last", compiler)
