"""pahole --top: gains are the compiler's, and size classes the allocators'."""

import json
import operator
from dataclasses import replace
from pathlib import Path

import pytest

from support import ROOT, build, command, evaluate, pahole, random_c, random_cxx, run
from support.seeds import assert_no_faults, each_seed, generator

LOOSE = "char a; long b; char c;"
SOURCE = """
struct item { %s };
struct pair { struct item both[2]; } pair;
typedef struct { const struct pair pair; int more; } outer; outer one;
struct aligned { _Alignas(64) struct item item; } aligned;
union either { struct item item; char bytes[20]; } either;
struct packed { char tag; struct item item; } __attribute__((packed)) packed;
struct pointing { struct item *item; } pointing;
static struct item table[100][2];
struct big { char a; long b; char c[33]; long d; char e; } big;
struct small { char a; int b; char c; } small;
"""


def top(*arguments, count=100000):
    return json.loads(pahole("--json", "-c64", "--top", count, *arguments))["items"]


def test_a_saving_counts_in_what_holds_it():
    sized = {"item": "struct item", "pair": "struct pair", "outer": "outer", "aligned": "struct aligned",
             "either": "union either", "packed": "struct packed", "table": "table"}
    before, after = (dict(zip(sized, evaluate(SOURCE % members, [f"sizeof({t})" for t in sized.values()])))
                     for members in (LOOSE, "long b; char a, c;"))
    first, *others = top(build(SOURCE % LOOSE))
    gains = [first, *first["holders"]]
    assert {each["name"]: (each["size"], each["new_size"]) for each in gains} == {
        name: (before[name], after[name]) for name in sized if before[name] != after[name]}
    assert first["total_bytes"] == sum(before.values()) - sum(after.values())
    assert first["total_cachelines"] == sum(-after[name] // 64 - -before[name] // 64 for name in sized)
    assert [each["name"] for each in first["holders"] if each["array"]] == ["table"]
    assert [each["name"] for each in others] == ["big", "small"]
    assert top("input.o", count=1) == [first] == top("-y", "item", "input.o")


def test_the_table():
    build("struct s { %s } all[8]; struct h { struct s s; } h; struct gap { struct s s; int :32; int i; } g;"
          % LOOSE)
    assert pahole("--top=1", "-V", "-c64", "input.o").splitlines() == [
        "   TOTAL HOLDERS   SAVED  LINES     SIZE      NEW  NAME",
        "      80       3       8      0       24       16  s  [kmalloc 32 -> 16]",
        "                      64      1      192      128    in all[]",
        "                       8      0       24       16    in h  [kmalloc 32 -> 16]",
        "                       ?      ?       32        ?    in gap"]
    assert len(pahole("--top=1", "-q", "input.o").splitlines()) == 1
    for arguments in (["--top=0"], ["--top=x"], ["--top=1", "-s"]):
        command("pahole", *arguments, "input.o", status=64)


def test_unnamed_structs_with_equal_members_keep_their_own_holders():
    build(f"""typedef struct {{ {LOOSE} }} one; typedef struct {{ {LOOSE} }} two; typedef two alias;
              struct a {{ one x; }} a; struct b {{ one x; alias y[2]; }} b;""")
    found = {each["name"]: {holder["name"]: holder["saved_bytes"] for holder in each["holders"]}
             for each in top("input.o")}
    assert found == {"one": {"a": 8, "b": 8}, "two": {"b": 16}}
    assert [(each["name"], each["saved_bytes"]) for each in top("-C", "alias", "input.o")[0]["holders"]] == [
        ("b", 16)]


def follow(plan, members, retyped):
    """`members` in the order that the plan leaves them in."""
    named = [row for row in plan["layout"]["members"] if row["role"] == "field"]
    unnamed = iter([each for each in members if getattr(each, "anonymous", False)])
    by_name = {each.name: each for each in members}
    ordered = [by_name[row["name"]] if row["name"] else next(unnamed) for row in named]
    return [retyped(each, row["type"]) if each.width else each for each, row in zip(ordered, named)]


def short(name):
    return name.partition("<")[0].rpartition("::")[2]


def advice_for(*arguments):
    """For each struct that can shrink, its plan and the new sizes that --top promises."""
    plans = {each["name"]: each for each in json.loads(pahole("--json", "-k", *arguments))["items"]}
    return {short(each["name"]): (plans[each["name"]], {short(gain["name"]): gain["new_size"]
                                                        for gain in [each, *each["holders"]]})
            for each in top(*arguments)}


def check_promises(promised, before, after, source):
    unknown = [name for name, size in promised.items() if size is None]
    assert len(promised) > 10 + 4 * len(unknown)
    assert_no_faults([f"{name}: {before[name]} becomes {size}, not {promised.get(name)}\n{source[name]}"
                      for name, size in after.items()
                      if name not in unknown and size != promised.get(name, before[name])])


@each_seed
@pytest.mark.parametrize("compiler", ["gcc", "gcc -m32 -msse2", "clang --target=armv7-linux-gnueabihf"])
def test_random_c_holders_compile_to_their_numbers(compiler, seed):
    maker = random_c.Maker(generator(seed, compiler, "top"), compiler, unrecorded=False)
    records = [maker.record(8, 14) for _ in range(300)]
    every = {each.tag: each for record in records for each in [record, *record.helpers]}

    def sizes():
        return dict(zip(every, evaluate(random_c.source_of(records),
                                        [f"sizeof({each.type})" for each in every.values()], compiler)))

    before, advice, promised = sizes(), advice_for(random_c.build_records(records, compiler)), {}
    for record in records:
        chosen = [each for each in record.helpers
                  if each.tag in advice and sum(field.anonymous for field in each.fields) < 2]
        for inner in chosen[:1]:
            plan, new_sizes = advice[inner.tag]
            inner.fields = follow(plan, inner.fields, lambda field, kind: replace(field, type=kind))
            promised |= new_sizes
    check_promises(promised, before, sizes(), {tag: each.source() for tag, each in every.items()})


@each_seed
@pytest.mark.parametrize("compiler", ["g++", "clang++ -fstandalone-debug"])
def test_random_cxx_holders_compile_to_their_numbers(compiler, seed):
    maker = random_cxx.Maker(generator(seed, compiler, "top"))
    families = [maker.family(6) for _ in range(25)]
    classes = [each for family in families for each in family]

    def sizes():
        told = random_cxx.build_and_ask(classes, compiler, "program")
        return {name: places["sizeof"][1] // 8 for name, places in told.items()}

    before, advice, promised = sizes(), advice_for("program"), {}
    for family in families:
        for chosen in [each for each in family if each.name in advice][:1]:
            plan, new_sizes = advice[chosen.name]
            chosen.members = follow(plan, chosen.members, lambda member, kind: replace(member, pattern=kind))
            promised |= new_sizes
    check_promises(promised, before, sizes(),
                   {each.name: "".join(need.source() for need in each.needs()) for each in classes})


def shrinking_by_two(sizes):
    return "".join(f"struct s{size} {{ char a; short b; char c[{size - 5}]; }} *p{size};\n" for size in sizes)


def marks(allocator, sizes, compiler="gcc"):
    found = top(build(shrinking_by_two(sizes), compiler))
    assert sorted((each["size"], each["new_size"]) for each in found) == [(size, size - 2) for size in sizes]
    return {each["size"]: (each[allocator]["class"], each[allocator]["new_class"])
            for each in found if each[allocator]}


def test_kmalloc_classes_are_the_kernels():
    # kmalloc_info[] in Linux's mm/slab_common.c, and KMALLOC_MAX_SIZE.
    classes = sorted([96, 192, *(2 ** shift for shift in range(3, 23))])
    sizes = sorted({*range(6, 600, 2), *(each + step for each in classes for step in (0, 2, 4))})
    assert marks("kmalloc", sizes) == {low + 2: (high, low) for low, high in zip(classes, classes[1:])}


@pytest.mark.parametrize("compiler", ["gcc", "gcc -m32"])
def test_malloc_classes_are_glibcs(compiler):
    sizes = [*range(6, 600, 2), *range(131000, 131048, 2)]
    program = build("""#include <malloc.h>
        int main(void) {
            for (size_t size; scanf("%zu", &size) == 1;)
                printf("%zu\\n", malloc_usable_size(malloc(size)) + sizeof(size_t));
        }""", compiler, "chunks")
    asked = sorted({*sizes, *(size - 2 for size in sizes)})
    chunk = dict(zip(asked, map(int, run(f"./{program}", input=" ".join(map(str, asked))).stdout.split())))
    assert marks("malloc", sizes, compiler) == {
        size: (chunk[size], chunk[size - 2]) for size in sizes if chunk[size] != chunk[size - 2]}


def test_no_class_is_marked_where_the_size_does_not_decide():
    build(f"""struct open {{ {LOOSE} long more[]; }} *open; {shrinking_by_two([200010, 8388610])}
              struct strict {{ char a; _Alignas(32) char b; }} strict;""")
    assert {each["name"]: (bool(each["kmalloc"]), bool(each["malloc"])) for each in top("input.o")} == {
        "open": (False, False), "s200010": (False, False), "s8388610": (False, False),
        "strict": (True, False)}


@pytest.mark.parametrize("allocator, library, overhead", [("glibc", "", 8), ("jemalloc", "-ljemalloc", 0)])
def test_slack_and_the_class_below_are_the_allocators(allocator, library, overhead):
    sizes = [*range(1, 300), 1000, 4096, 4097, 14336, 14337, 100000]
    program = build("""#include <malloc.h>
        int main(void) {
            for (size_t size = 1; size <= 100000; size += size < 20000 ? 1 : 80000)
                printf("%zu\\n", malloc_usable_size(malloc(size)));
        }""", f"gcc {library}", "usable")
    usable = dict(zip([*range(1, 20001), 100000], map(int, run(f"./{program}").stdout.split())))
    path = build("".join(f"struct s{size} {{ char bytes[{size}]; }} *p{size};" for size in sizes))
    rows = {each["size"]: each for each in json.loads(pahole("--json", "--allocator", allocator, path))["items"]}
    assert {size: (row["class"], row["slack"]) for size, row in rows.items()} == {
        size: (usable[size] + overhead, usable[size] - size) for size in sizes}
    for size in sizes[:-1]:
        below = max((each for each in set(usable.values()) if each < usable[size]), default=None)
        assert rows[size]["above_class_below"] == (below and size - below)


def test_the_table_of_size_classes():
    build("struct s { char a[100]; } s; struct open { int n; char more[]; } *open;")
    assert pahole("--allocator=kmalloc", "input.o").splitlines() == [
        "NAME\tSIZE\tCLASS\tSLACK\tABOVE", "s\t100\t128\t28\t4", "open\t4\t?\t?\t?"]


def totals(counts, *arguments):
    Path("counts").write_text(counts)
    return {each["name"]: each["total_bytes"] for each in top("--counts=counts", *arguments, "input.o")}


@pytest.mark.parametrize("counts", [
    (ROOT / "tests/samples/objects-v1.counts").read_text(), "   1000 small\n     10 pair\n      3 outer\n",
    '\ufefftype;objects\r\n"small";400\r\n"small";600\r\npair;10\r\nouter;3\r\n'])
def test_counts_weigh_a_struct_and_its_holders(counts):
    sizes = ["sizeof(struct small)", "sizeof(struct pair)", "sizeof(outer)", "sizeof(table)"]
    repacked = SOURCE.replace("char a; int b;", "int b; char a;") % "long b; char a, c;"
    small, pair, outer, table = map(operator.sub, evaluate(SOURCE % LOOSE, sizes), evaluate(repacked, sizes))
    build(SOURCE % LOOSE)
    assert list(totals(counts).items()) == [
        ("small", 1000 * small), ("item", 10 * pair + 3 * outer + table), ("big", 0)]


def test_with_an_allocator_only_a_smaller_class_counts():
    build(SOURCE % LOOSE)
    assert totals("small 1000\n", "--allocator=kmalloc")["small"] == 1000 * (16 - 8)
    assert totals("small 1000\n", "--allocator=glibc")["small"] == 0


def test_slab_caches_are_matched_by_name_and_size():
    build(f"struct files_struct {{ {LOOSE} }} a; struct fs_inode {{ char x; int y; char z; }} b;"
          f"struct fs_inode_info {{ {LOOSE} long more[30]; }} c;")
    Path("slabinfo").write_text("slabinfo - version: 2.1\n# name <active_objs> <num_objs> <objsize>\n"
                                "files_cache 100 120 24 1 1 : tunables\nfs_inode_cache 7 8 320 1 1 : tunables\n"
                                "kmalloc-1k 4 4 1024 1 1 : tunables\n")
    done = command("pahole", "--json", "--top=9", "--counts=slabinfo", "input.o")
    assert {each["name"]: each["objects"] for each in json.loads(done.stdout)["items"]} == {
        "files_struct": 100, "fs_inode_info": 7, "fs_inode": 0}
    assert "1 of 3 in use, with 4 of 8 KiB, match none" in done.stderr


@pytest.mark.parametrize("counts, status, message", [
    ("smal 5\n", 0, "type 'smal' not found"), ("small 1,000\n", 1, "counts: line 1: expected a type"),
    ("small 5\nbig\n", 1, "line 2"), ("small -5\n", 1, "line 1"), ("small 1.5\n", 1, "line 1"),
    ("", 1, "no line has"), ("dwarves-counts 2\n", 1, "newer release")])
def test_counts_that_cannot_be_used_are_named(counts, status, message):
    Path("counts").write_text(counts)
    assert message in command("pahole", "--top=1", "--counts=counts", build(SOURCE % LOOSE), status=status).stderr
