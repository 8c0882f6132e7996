"""Advice that tools are known to get wrong. The compiler tries every order."""

import itertools
import re

import pytest

from support import build, clang_for, evaluate, layout, layouts, measure, pahole
from support.text import declared_name


def define(tag, declarations):
    return f"struct {tag} {{ {' '.join(declarations)} }} {tag}_object;\n"


def check_advice(body, compiler="gcc", options=("--reorganize",)):
    """Check that the advice for a struct is true and that no order is smaller. Returns the output."""
    declarations = {declared_name(text)[0]: text + ";" for text in body.split(";") if text.strip()}
    text = pahole(*options, "-C", "s", build(define("s", declarations.values()), compiler))
    printed = layouts(text)[-1]
    assert sorted(printed.names) == sorted(declarations)

    flexible = [name for name, declaration in declarations.items() if "[]" in declaration]
    advised = define("s", [row.declaration if row.width else declarations[row.name]
                           for row in printed.members])
    members = " ".join(row.name + (":" if row.width else "[]" if row.name in flexible else "")
                       for row in printed.members)
    assert printed.facts(members) == measure(advised, "struct s", members, compiler)

    orders = list(itertools.permutations(name for name in declarations if name not in flexible))
    every_order = "".join(define(f"s{i}", [declarations[name] for name in [*order, *flexible]])
                          for i, order in enumerate(orders))
    sizes = evaluate(every_order, [f"sizeof(struct s{i})" for i in range(len(orders))], compiler + " -g0")
    assert printed.size <= min(sizes) < sizes[0]
    return text


@pytest.mark.parametrize("target", ["i386-linux-gnu", "armv7-linux-gnueabihf"])
def test_wide_members_are_aligned_as_the_target_has_it(target):
    check_advice("char tag; long long start; int pid; double load; int runs; short nice;", clang_for(target))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_alignment_attributes_count(compiler):
    check_advice("char live; int put __attribute__((aligned(32))); char lap; long sum;"
                 "int get __attribute__((aligned(32)));", compiler)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_scattered_bit_fields_are_gathered(compiler):
    check_advice("unsigned open:1; void *next; unsigned phase:5; long bytes; unsigned errors:6; int fd;",
                 compiler)


def test_a_flexible_array_stays_last():
    text = check_advice("char type; long time; short count; void *from; char hops; int data[];")
    assert layout(text).names[-1] == "data"


@pytest.mark.parametrize("last", ["char data[1]", "struct { char n; char text[1]; } data",
                                  "union { char n; char text[1]; } data"])
def test_a_last_array_of_one_element_stays_last(last):
    source = define("s", ["char kind;", "long hits;", "int size;", "long age;", last + ";"])
    text = pahole("-k", "-C", "s", build(source))
    assert layout(text).names[-1] == "data" and layout(text).size == 24
    text = pahole("-k", "-C", "s", build(define("s", ["long age;", "short a;", "long hits;", last + ";"])))
    assert layout(text).names[-1] == "data" and layout(text).size == 24


def test_every_step_is_a_true_layout():
    body = "char flag; long key; short bucket; long value; char lock; int uses;"
    steps = layouts(check_advice(body, options=["--reorganize", "--show_reorg_steps"]))
    assert len(steps) > 1
    for step in steps:
        members = " ".join(step.names)
        source = define("s", [row.declaration for row in step.members])
        assert step.facts(members) == measure(source, "struct s", members)


def test_the_edit_is_small():
    text = check_advice("char name[52]; char a; int b; char c; int d; short e;", options=["-kV"])
    assert layout(text).names == ["name", "a", "c", "e", "b", "d"]
    assert re.findall(r"/\* Moving '(\w+)'", text) == ["c", "e"]


def test_a_packed_struct_is_left_alone():
    path = build("struct __attribute__((packed)) s { char a; long b; char c; int d; } s;")
    printed = layout(pahole("-k", "-C", "s", path))
    assert re.search(r"/\* No advice: .*packed", printed.text)
    assert printed.members == layout(pahole("-C", "s", path)).members


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("base, order", [
    ("struct Base { Base() {} long id; int kind; };", ["Base", "count", "total"]),
    ("struct Base { long id; int kind; };", ["Base", "total", "count"])], ids=["not POD", "POD"])
def test_tail_padding_of_a_base_is_used_where_the_abi_allows(base, order, compiler):
    declarations = {"total": "long total;", "count": "int count;"}
    printed = layout(pahole("-k", "-C", "s", build(base + "struct s : Base { long total; int count; } v;",
                                                   compiler)))
    assert printed.names == order
    advised = f"{base} struct s : Base {{ {' '.join(declarations[name] for name in order[1:])} }};"
    assert printed.facts("total count") == measure(advised, "s", "total count", compiler)


@pytest.mark.parametrize("compiler", ["gcc", "clang", "clang --target=armv7-linux-gnueabihf"])
def test_bit_fields_around_one_of_width_zero_stay_together(compiler):
    source = "struct s { char a; long long b; unsigned c:1, :0, d:1; long long e; char f; } s;"
    text = pahole("-k", build(source, compiler), "s")
    advised, members = layout(text), "a b c: d: e f"
    assert advised.facts(members) == measure(text, "struct s", members, compiler)
    assert advised.size < measure(source, "struct s", "", compiler).size
    assert advised["d"].bit % 32 == 0 and "width 0" in text and "cd" in "".join(advised.names)


def test_reserved_bits_get_no_advice():
    source = "struct s { char a; long b; unsigned c:1, :5, d:1; long e; char f; } s;"
    assert pahole("-k", build(source), "s").startswith("/* No advice: the gap before 'd'")


@pytest.mark.parametrize("compiler", ["g++ -std=c++20", "clang++ -std=c++20"])
def test_an_empty_member_between_bit_fields(compiler):
    declarations = {"a": "char a:3;", "e": "[[no_unique_address]] empty e;", "b": "char b:3;", "c": "long c;",
                    "d": "char d[7];"}
    text = pahole("-k", "-C", "s", build("struct empty {};" + define("s", declarations.values()), compiler))
    printed = layout(text)
    advised = "struct empty {};" + define("s", [declarations[name] for name in printed.names])
    assert printed.facts("a: b: c d") == measure(advised, "s", "a: b: c d", compiler)
    assert printed.size == 16 and "width 0" not in text
