"""Constrained advice is true, keeps the constraints, and equals the best of all orders."""

import itertools

import pytest

from support import build, command, layout, layouts, measure, pahole
from support.orders import moves_in
from support.random_c import Field, Maker, build_records
from support.seeds import assert_no_faults, each_seed, generator
from test_random_advice import as_advised, faults_in_truth, key, measure_all, order_in

LINE = 16  # bytes: a short cacheline, so that small structs have several


def is_fence(shape):
    return shape.bits == 0 or (shape.align >= 8 * LINE and not shape.unit)


def judge(puzzle, order, demands, has_fences):
    """The size that `order` gives, or None if it breaks a demand."""
    spans, free = {}, 0
    for i in order:
        free = puzzle.shapes[i].end(free)
        spans[i] = free - puzzle.shapes[i].bits, free
    for option, members in demands:
        places = sorted(map(order.index, members))
        lines = {bit // (8 * LINE) for i in members if puzzle.shapes[i].bits or i not in puzzle.movable
                 for bit in (spans[i][0], max(spans[i][0], spans[i][1] - 1))}
        if {"--pin": any(spans[i][0] != puzzle.first_bits()[i] for i in members),
                "--together": places[-1] - places[0] >= len(places),
                "--same_cacheline": len(lines) > 1}[option]:
            return None
    if has_fences and any(is_fence(shape) and sorted(order[:i + 1])[-1:] + [order[i]] != [i, i]
                          for i, shape in enumerate(puzzle.shapes)):
        return None
    return -(-free // puzzle.align) * puzzle.align // 8


def best_of_all(puzzle, demands, has_fences):
    """The least (size, moves) of the orders that keep the demands, or None."""
    tail = list(range(len(puzzle.movable), len(puzzle.shapes)))
    orders = ([*order, *tail] for order in itertools.permutations(puzzle.movable))
    sizes = [(size, order) for order in orders if (size := judge(puzzle, order, demands, has_fences))]
    least = min((size for size, _ in sizes), default=None)
    return least and (least, min(moves_in(order) for size, order in sizes if size == least))


def random_demands(rng, count):
    options = rng.choices(["--pin", "--together", "--same_cacheline"], k=rng.randint(1, 2))
    return [(option, rng.sample(range(count), rng.randint(1, 2) + (option != "--pin"))) for option in options]


@each_seed
@pytest.mark.parametrize("compiler", ["gcc", "clang -m32"])
@pytest.mark.parametrize("has_fences", [False, True], ids=["free", "fenced"])
def test_equals_brute_force(compiler, has_fences, seed):
    rng = generator(seed, compiler, has_fences)
    maker = Maker(rng, compiler, unrecorded=False)
    records = [maker.record(4, 6 - has_fences) for _ in range(60)]
    for record in records[::2] if has_fences else []:
        record.fields.insert(rng.randrange(1, len(record.fields) - 1), Field(maker.name(), "char @[0]"))
    originals = measure_all(records, compiler)
    demands = [random_demands(rng, len(record.fields)) for record in records]
    options = [f"{option}={','.join(key(original.true.members[i]) for i in members)}"
               for original, wanted in zip(originals, demands) for option, members in wanted]
    done = command("pahole", "-kV", "-c", LINE, *options, *["--keep_cachelines"] * has_fences, "-C",
                   ",".join(record.tag for record in records), build_records(records, compiler), status=None)
    prints = layouts(done.stdout)
    advice = measure_all(list(map(as_advised, originals, prints)), compiler)

    faults = []
    for printed, original, advised, wanted in zip(prints, originals, advice, demands, strict=True):
        best, order = best_of_all(original.puzzle, wanted, has_fences), order_in(printed, original)
        found = list(faults_in_truth(printed, original, advised))
        if (best is None) != (f"{original.record.tag}: no order keeps" in done.stderr):
            found.append(f"the best is {best}")
        elif best and (judge(original.puzzle, order, wanted, has_fences) != best[0] or "not proven" in printed.text):
            found.append(f"the best is {best}")
        if found:
            faults.append(f"{'; '.join(found)}\n{wanted}\n{original.record.source()}{printed.text}")
    assert_no_faults(faults)
    assert done.returncode == bool(done.stderr)


SOURCE = "struct s { char a; long b; char c; long d; union { char e; char f; }; } s;" \
         "struct t { char a; long b; char c; } t;"


def test_packable_counts_only_what_the_constraints_allow():
    path = build(SOURCE)
    assert pahole("-P", path) == "s\t40\t24\t16\nt\t24\t16\t8\n"
    assert pahole("-P", "--pin", "a,b,c", path) == "s\t40\t32\t8\n"
    assert pahole("-P", "--pin", "s.a,s.b,s.c", path) == "s\t40\t32\t8\nt\t24\t16\t8\n"


def test_a_name_inside_an_anonymous_member_stands_for_all_of_it():
    assert layout(pahole("--pin", "f", build(SOURCE), "s"))["f"].offset == 32


def test_a_name_that_matches_nothing_is_an_error():
    done = command("pahole", "-k", "--together", "a,bb", build(SOURCE), status=1)
    assert (done.stdout, done.stderr) == ("", "pahole: no selected type has a member 'bb'\n")


def test_only_the_constraints_that_contradict_are_named():
    done = command("pahole", "--pin", "c", "--pin", "a,d", "--together", "a,d", build(SOURCE), "s", status=1)
    assert done.stderr == "pahole: s: no order keeps 'a', 'd' in place and 'a', 'd' together\n"


def test_crossing_a_fence_is_said_or_prevented():
    source = "struct s { char a; long b; char marker[0]; long c; char d; long e; char f; } s;"
    path = build(source)
    assert "Members cross 'marker'" in pahole("-k", path)
    text = pahole("--keep_cachelines", path)
    assert "Members cross" not in text and set(layout(text).names[:2]) == {"a", "b"} and "saved 16 bytes" in text


def test_a_large_struct_keeps_its_constraints():
    kinds = itertools.cycle(["char", "long", "short", "void *", "int"])
    source = f"struct s {{ {' '.join(f'{next(kinds)} m{i};' for i in range(80))} }} s;"
    text = pahole("-kc64", "--pin=m41", "--together=m3,m70", "--same_cacheline=m5,m66", build(source), "s")
    advised, members = layout(text), " ".join(f"m{i}" for i in range(80))
    assert advised.facts(members) == measure(text, "struct s", members)
    assert advised["m41"].bit == measure(source, "struct s", "m41").places["m41"][0]
    assert abs(advised.names.index("m3") - advised.names.index("m70")) == 1
    assert advised["m5"].offset // 64 == advised["m66"].offset // 64
    assert advised.unused_bits == 0
