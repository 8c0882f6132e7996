"""TYPE+OFFSET, TYPE.MEMBER and the paths of -i, judged by the compiler."""

import itertools
import re

import pytest

from support import Probe, build, clang_for, command, evaluate, pahole, run
from support.commands import items_of
from support.random_c import Maker, build_records, source_of
from support.seeds import assert_no_faults, each_seed, generator

TABLE = """
struct row { char tag; int v[3]; };
struct table { short n; struct row rows[2]; union { long whole; char bytes[3]; }; char end; };
struct packet { int length; char kind; short data[]; };
struct table table; struct packet packet;
"""


def leaves(record, helpers, prefix=""):
    """(path, whether it is a bit-field) for each scalar of a record, with every element of every array."""
    for field in record.fields:
        if field.body:
            yield from leaves(field.body, helpers, prefix if field.anonymous else f"{prefix}{field.name}.")
        elif field.name and not field.flexible:
            lengths = re.findall(r"\d+", re.search(r"@((\[\d+\])*)", field.pattern)[1])
            inner = helpers.get(" ".join(field.pattern.split()[:2]))
            for indexes in itertools.product(*(range(int(length)) for length in lengths)):
                path = prefix + field.name + "".join(f"[{index}]" for index in indexes)
                yield from leaves(inner, helpers, path + ".") if inner else [(path, field.width is not None)]


def true_leaves(records, compiler):
    """For each record, its size and {path: (first bit, bits)}."""
    probe = Probe(source_of(records))

    def ask(record, path, is_bit_field):
        if is_bit_field:
            key = probe.bit_field(record.type, path)
            return lambda told: told[key]
        keys = [probe.number(f"8 * __builtin_offsetof({record.type}, {path})"),
                probe.number(f"8 * sizeof({record.tag}_object.{path})")]
        return lambda told: tuple(told[key] for key in keys)

    asked = [(probe.number(f"sizeof({record.type})"),
              {path: ask(record, path, is_bit_field)
               for path, is_bit_field in leaves(record, {helper.type: helper for helper in record.helpers})})
             for record in records]
    told = probe.answers(compiler + " -g0")
    return [(told[size], {path: read(told) for path, read in readers.items()}) for size, readers in asked]


def without_lane(path, true):
    """The compiler has no offsetof for a lane of a vector."""
    return path if path in true else re.sub(r"\[\d+\]$", "", path)


@each_seed
@pytest.mark.parametrize("compiler", ["gcc", "gcc -m32 -gdwarf-4", clang_for("powerpc64-linux-gnu")])
def test_paths_and_offsets_are_the_compilers(compiler, seed):
    maker = Maker(generator(seed, compiler), compiler, unrecorded=True)
    records = [maker.record(1, 8, "union" if index % 8 == 7 else "struct") for index in range(30)]
    path, faults = build_records(records, compiler), []
    for record, (size, true) in zip(records, true_leaves(records, compiler)):
        flexible = record.fields[-1].name if record.fields[-1].flexible else None
        answers = items_of("pahole", path, *(f"{record.tag}.{leaf}" for leaf in true),
                           *(f"{record.tag}+{offset}" for offset in range(size)))
        printed = {item["path"]: (item["bit_offset"], item["bit_size"]) for item in answers[:len(true)]}
        if printed != true:
            faults.append(f"{printed} should be {true}\n{record.source()}")
        for question, items in itertools.groupby(answers[len(true):], lambda item: item["question"]):
            bit, items = 8 * int(question.partition("+")[2]), list(items)
            named = {without_lane(item["path"], true) for item in items
                     if item["kind"] == "member" and item["path"].partition("[")[0] != flexible}
            there = {leaf for leaf, (first, bits) in true.items() if first < bit + 8 and bit < first + bits}
            if named != there or not all(item["bit_offset"] - 8 < bit < item["bit_offset"] + item["bit_size"]
                                         for item in items):
                faults.append(f"{question}: {items} should be {there}\n{record.source()}")
    assert_no_faults(faults)


def test_the_text_of_an_answer():
    row, element, union, end, size = evaluate(TABLE, [
        *(f"__builtin_offsetof(struct table, {path})" for path in ("rows[1]", "rows[1].v[2]", "whole", "end")),
        "sizeof(struct table)"])
    questions = ["table.rows[1].v[2]", f"table+{element + 1:#x}", f"table+{row + 2}", f"table+{union + 2}",
                 f"table+{size - 1}"]
    assert pahole("-c16", build(TABLE), *questions).splitlines() == [
        f"table.rows[1].v[2]: int, offset {element} ({element:#x}), size 4, cacheline {element // 16}",
        f"table.rows[1].v[2]+1: int, offset {element} ({element:#x}), size 4, cacheline {element // 16}",
        f"table.rows[1]: a hole after tag, offset {row + 1} ({row + 1:#x}), size 3, cacheline {row // 16}",
        f"table.whole+2: long int, offset {union} ({union:#x}), size 8, cacheline {union // 16}",
        f"table.bytes[2]: char, offset {union + 2} ({union + 2:#x}), size 1, cacheline {union // 16}",
        f"table: padding after end, offset {end + 1} ({end + 1:#x}), size 7, cacheline {end // 16}"]


def test_a_flexible_array_reaches_past_the_end():
    [offset] = evaluate(TABLE, ["__builtin_offsetof(struct packet, data[50])"])
    answers = items_of("pahole", build(TABLE), f"packet+{offset}", "packet.data[50]")
    assert [(item["path"], item["offset"]) for item in answers] == [("data[50]", offset)] * 2


CLASSES = """
#include <cstdio>
struct Shared { int s; };
template <class T> struct Left : virtual Shared { Left() {} T l; char twice; };
struct Right : virtual Shared { Right() {} long r; char twice; };
struct Both : Left<long>, Right { char own; } both;
#define SHOW(member) std::printf("%td\\n", (char *)&both.member - (char *)&both)
int main() { SHOW(l); SHOW(Right::twice); SHOW(own); SHOW(s); }
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++ -fstandalone-debug"])
def test_bases_are_looked_through_and_named(compiler):
    program = build(CLASSES, compiler, "program")
    offsets = [int(line) for line in run("./program").stdout.split()]
    answers = items_of("pahole", program, "Both.l", "Both.Right.twice", "Both.own", "Both.s")
    assert [item["offset"] for item in answers] == offsets
    # `own` lies in the padding of Right, which therefore is no answer.
    paths = [item["path"] for item in items_of("pahole", program, *(f"Both+{offset}" for offset in offsets))]
    assert [path.replace(" int", "") for path in paths] == ["Left<long>.l", "Right.twice", "own", "Shared.s"]
    assert "several bases" in command("pahole", program, "Both.twice", status=1).stderr


@pytest.mark.parametrize("question, cause", [
    ("table.nothing", "has no member 'nothing'"), ("table.rows[2]", "the last index of 'rows' is 1"),
    ("table.rows.tag", "'rows' is an array"), ("table.n[0]", "'n' is no array"),
    ("table.rows[x]", "an index is a number"), ("table+1000", "has no offset 0x3e8"),
    ("tabel.n", "no such file, and no type 'tabel'"), ("packet.data[99999999999999999999]", "absurd")])
def test_a_question_without_an_answer_prints_nothing_else(question, cause):
    done = command("pahole", build(TABLE), question, status=1)
    assert done.stdout == "" and cause in done.stderr


def test_a_missing_object_is_not_taken_for_a_member():
    path = build("struct main { int a; } one;")
    done = command("pahole", path, "main.o", status=1)
    assert "struct main {" in done.stdout and "main.o: No such file" in done.stderr
    assert pahole(path, "main.a").startswith("main.a: int, offset 0")


def test_holders_show_the_path_to_each_member():
    source = TABLE + "struct outer { long x; struct table t[2]; struct row last; } outer;"
    paths = ["t[0].rows", "last"]
    offsets = evaluate(source, [f"__builtin_offsetof(struct outer, {path})" for path in paths])
    assert pahole("-i", "row", "-d", "-V", "-C", "outer", build(source)).splitlines() == [
        "outer: 2", *(f"\t{path}: offset {offset} ({offset:#x})" for path, offset in zip(paths, offsets))]
    [item] = items_of("pahole", "-i", "row", "-d", "-V", "-C", "outer", "input.o")
    assert [(each["path"], each["offset"]) for each in item["paths"]] == list(zip(paths, offsets))
