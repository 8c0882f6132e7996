"""C++ layouts that tools are known to get wrong."""

import re

import pytest

from support import build, evaluate, layout, layouts, measure, pahole, run

pytestmark = pytest.mark.parametrize("compiler", ["g++", "clang++"])


def checked_layout(source, name, members, compiler, *options):
    """The layout of a class, once its members are known to be the compiler's and to add up."""
    printed = layout(pahole(*options, "-C", name, build(source, compiler)))
    assert printed.facts(members) == measure(source, name, members, compiler)
    assert printed.accounting_faults() == []
    return printed


def test_bases_count_as_used_bytes(compiler):
    source = """
        struct Owned { void *owner; };
        struct Dated { long when; };
        struct Note : Owned, Dated { int row; int column; } note;"""
    printed = checked_layout(source, "Note", "row column", compiler)
    assert [(row.name, row.kind, row.offset, row.size) for row in printed.members[:2]] == [
        ("Owned", "base", 0, 8), ("Dated", "base", 8, 8)]
    assert printed.unused_bits == 0


def test_classes_as_structs_leaves_no_class_keyword(compiler):
    source = """
        class Wheel { public: int spokes; };
        class Cart { public: Wheel front; Wheel *spare; const Wheel *pattern; Wheel &(*pick)(Wheel &); };
        Cart cart;"""
    printed = checked_layout(source, "Cart", "front spare pattern pick", compiler, "--classes_as_structs")
    assert not re.search(r"\bclass\b", printed.text)


@pytest.mark.parametrize("selection", [[], ["-C", "Block"]], ids=["all", "by bare name"])
def test_one_name_in_two_namespaces(selection, compiler):
    source = """
        namespace disk { struct Block { short track; short sector; } block; }
        namespace text { struct Block { char indent; long lines; } block; }"""
    text = pahole(*selection, build(source, compiler))
    for name, members in ("disk::Block", "track sector"), ("text::Block", "indent lines"):
        assert layout(text, name).facts(members) == measure(source, name, members, compiler)


@pytest.mark.parametrize("version", [4, 5])
def test_static_members_take_no_room(version, compiler):
    source = """
        struct Seat {
            static long sold;
            char row;
            static const int most = 80;
            int number;
            static double prices[4];
        } seat;
        long Seat::sold;
        double Seat::prices[4];"""
    compiler += f" -gdwarf-{version}"
    printed = checked_layout(source, "Seat", "row number", compiler)
    assert printed.names == ["row", "number"]
    assert printed.unused_bits == measure(source, "Seat", "row number", compiler).unused_bits


def test_a_member_in_the_tail_padding_of_its_base(compiler):
    source = """
        struct Task { Task() {} long id; int stage; };
        struct Retry : Task { int tries; long next; } retry;"""
    printed = checked_layout(source, "Retry", "tries next", compiler)
    assert printed["Task"].size == printed["tries"].offset < evaluate(source, ["sizeof(Task)"], compiler)[0]
    assert printed.unused_bits == 0
    assert "Bitfield" not in printed.text


def test_an_empty_base_takes_no_room(compiler):
    source = "struct Policy {}; struct Pool : Policy { long free; } pool;"
    printed = checked_layout(source, "Pool", "free", compiler)
    assert (printed["Policy"].offset, printed["Policy"].size, printed.unused_bits) == (0, 0, 0)


@pytest.mark.parametrize("held", ["struct Held {};", "struct Held { Held() {} long id; char state; };"],
                         ids=["empty", "with tail padding"])
def test_members_that_share_bytes_say_so(held, compiler):
    source = held + "struct Box { [[no_unique_address]] Held held; char mark; } box;"
    printed = checked_layout(source, "Box", "held mark", compiler + " -std=c++20")
    assert re.search(r"/\* XXX \d+ bytes? shared with ", printed.text)


def test_a_base_of_nothing_but_shared_members_is_empty(compiler):
    source = """
        struct Less {};
        struct Order { [[no_unique_address]] Less less; };
        struct Tree : Order { long count; } tree;"""
    printed = checked_layout(source, "Tree", "count", compiler + " -std=c++20")
    assert (printed["Order"].offset, printed["Order"].size) == (0, 0)


def test_every_kind_of_template_parameter(compiler):
    source = """
        template <class T> struct Slot { T value; };
        template <template <class> class Holder, int count, class... Rest>
        struct Shelf { char label; Holder<long> items[count]; };
        template <class... Arguments> int arity(Arguments... all) { return sizeof...(all); }
        using Chosen = Shelf<Slot, 5, bool, double>;
        Chosen shelf;
        int two() { return arity('a', 2.0); }"""
    path = build(source, compiler)
    [printed] = [each for each in layouts(pahole(path)) if each.name.startswith("Shelf<")]
    assert printed.facts("label items") == measure(source, "Chosen", "label items", compiler)
    assert layout(pahole("-C", printed.name, path)).members == printed.members


def test_a_virtual_base_is_at_its_true_offset(compiler):
    source = """
        struct Node { long id; long parent; };
        struct Leaf : virtual Node { long weight; } leaf;
        int main() { __builtin_printf("%td", (char *)static_cast<Node *>(&leaf) - (char *)&leaf); }"""
    printed = layout(pahole("-C", "Leaf", build(source, compiler, "program")))
    assert printed.facts("weight") == measure(source, "Leaf", "weight", compiler)
    assert (printed["Node"].kind, printed["Node"].offset) == ("virtual base", int(run("./program").stdout))
    assert printed.unused_bits == 0
