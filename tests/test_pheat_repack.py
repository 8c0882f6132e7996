"""pheat repack: the patched source compiles to the promised layout, and that meets the written budget."""

import json
import shutil
from pathlib import Path

import pytest

from support import ROOT, command, evaluate, layout, layouts, pahole, run
from support.random_c import PREAMBLE, Maker
from support.scenes import HEAP, Scene, Work
from support.seeds import each_seed, generator

LINK = """
struct link {
    long rx;
    long tx; /* packets */
    long rx_bytes;
    long tx_bytes;
    char name[24];
};
void receive(struct link *link) { link->rx++; link->rx_bytes += 3; }
void transmit(struct link *link) { link->tx++; link->tx_bytes += 5; }
"""
FLOW = """
struct flow {
    long key;
    char peer[56];
    long created;
    struct flow *next;
    char rule[48];
    int state;
    int retries;
    char cookie[56];
    long bytes;
    char comment[56];
};
long find(struct flow *flow) { return flow->key + (long)flow->next; }
void account(struct flow *flow) { flow->bytes += flow->state; }
"""
MANY_FLOWS = range(HEAP, HEAP + 256 * 100, 256)


def advice(*options):
    return json.loads(command("pheat", "repack", "--json", *options).stdout)["items"]


def patch(scene, *options):
    """Patch, rebuild, and hold the result to the promise and the budget. Returns the items, and what was said."""
    scene.save()
    done = command("pheat", "repack", "--patch", "--json", "--budget_output=limits", *options)
    report = json.loads(done.stdout)
    assert Path("limits").read_text() == report["budget"]
    if report["patch"]:
        run("patch", "-p1", "--fuzz=0", input=report["patch"])
        pahole("--check", "limits", scene.rebuild())
    for item in report["items"]:
        if item["patched"]:
            [built] = json.loads(pahole("--json", "-C", item["name"], scene.program))["items"]
            assert (built["size"], built["alignment"]) == (item["new_size"], item["layout"]["alignment"])
            assert [(each["name"], each["bit_offset"]) for each in built["members"]] == \
                [(each["name"], each["bit_offset"]) for each in item["layout"]["members"]]
    return report["items"], done.stderr


def lines_of(scene, name, members):
    """The cacheline of each member, as the compiler has it."""
    places = {each.name: each.bit // 512 for each in layout(pahole("-C", name, scene.program)).members}
    return [places[member] for member in members.split()]


def both_ways(source=LINK, compiler="gcc", address=HEAP):
    return Scene(source, compiler).run(Work("receive", address), Work("transmit", address))


@pytest.mark.parametrize("compiler, spelling", [
    ("gcc", "_Alignas(64) long"), ("clang", "_Alignas(64) long"), ("g++", " alignas(64) long"),
    ("gcc -std=c99 -pedantic", "__attribute__((aligned(64))) long")])
def test_falsely_shared_members_get_separate_lines(compiler, spelling):
    scene = both_ways(compiler=compiler)
    [link], said = patch(scene)
    rx, rx_bytes, tx, tx_bytes = lines_of(scene, "link", "rx rx_bytes tx tx_bytes")
    assert rx == rx_bytes != tx == tx_bytes
    assert [step["action"] for step in link["steps"]] == ["move", "align"]
    assert "It grows by 72 bytes, from 56 to 128" in said and "Warning" not in said
    assert spelling in scene.source.read_text() and "tx; /* packets */" in scene.source.read_text()


def test_the_budget_fails_before_the_patch():
    scene = both_ways().save()
    Path("limits").write_text(command("pheat", "repack", "--write_budget").stdout)
    assert "rx" in command("pahole", "--check", "limits", scene.program, status=2).stdout
    run("patch", "-p1", input=command("pheat", "repack", "link", "--patch").stdout)
    pahole("--check", "limits", scene.rebuild())
    assert "no budget" in command("pheat", "repack", "--budget_output=program.c", status=64).stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_hot_members_are_gathered_without_growth(compiler):
    scene = Scene(FLOW, compiler).run(Work("find account", MANY_FLOWS)).save()
    text = command("pheat", "repack").stdout
    assert "Hot code takes 1.0 cachelines of it in place of 2.0, with 3 moves. It keeps its 256 bytes." in text
    patch(scene)
    assert len(set(lines_of(scene, "flow", "key next state bytes"))) == 1


BRANCHES = """
struct job {
    long due;
    long a, b, c, d, e, f, g;
    char name[64];
    struct job *next;
    char notes[120];
};
void step(struct job *job, long now) {
    for (; job; job = job->next) {
        if (__builtin_expect(job->due == now, 0)) {
            job->a += 1; job->b ^= now; job->c -= 3; job->d |= now; job->e &= now; job->f *= now; job->g <<= 1;
        }
    }
}
"""


def warmth(word):
    [job] = json.loads(command("pheat", "layout", "job", "--json").stdout)["items"]
    return [member["name"] for member in job["members"] if member[word]]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_members_of_a_quiet_branch_give_way(compiler):
    scene = Scene(BRANCHES, compiler)
    displacements = [displacement for _, displacement in scene.accesses["step"]]
    in_branch = Work("step", MANY_FLOWS, access=displacements.index(8))
    scene.run(Work("step", MANY_FLOWS, access=displacements.index(0)), samples=400).run(in_branch, samples=2).save()
    assert (warmth("hot"), warmth("warm")) == (["due", "next"], list("abcdefg"))
    assert command("pheat", "layout", "job").stdout.count(" warm */") == 7
    [job] = advice("job")
    line = {member["name"]: member["offset"] // 64 for member in job["layout"]["members"]}
    assert line["due"] == line["next"] and len({line[name] for name in ["due", *"abcdefg"]}) == 2

    scene.run(in_branch, samples=10).save()
    assert (warmth("hot"), warmth("warm")) == (["due", *"abcdefg", "next"], [])


def test_a_program_without_debug_info_is_named():
    scene = Scene(FLOW).run(Work("find account", MANY_FLOWS)).save()
    run("strip", "--strip-debug", scene.program)
    assert f"{scene.program}: 100% of the samples are in its code that has no" in command("pheat", "repack").stderr


def test_clearing_a_string_does_not_make_it_hot():
    source = FLOW + "void reset(struct flow *flow) { flow->key++; __builtin_memset(flow->rule, 0, 32); }"
    Scene(source).run(Work("find account reset", MANY_FLOWS)).save()
    parts = [part for member in advice()[0]["layout"]["members"] for part in member["parts"]]
    assert [(part["path"], part["hot"]) for part in parts if "rule" in part["path"]] == [("rule[]", False)]


def test_few_objects_get_advice_only_if_it_is_asked_for():
    Scene(FLOW).run(Work("find account")).save()
    assert advice() == [] and "no struct was found that would gain" in command("pheat", "repack").stderr
    assert "only 1 object" in advice("flow")[0]["notes"][0]


def test_without_addresses_members_are_gathered_but_not_parted():
    Scene(FLOW + LINK, has_registers=False).run(Work("find account receive"), Work("transmit")).save()
    assert [(item["type"], item["growth"]) for item in advice()] == [("flow", 0)]


def test_true_sharing_gets_no_advice():
    Scene(LINK).run(Work("receive transmit"), Work("transmit receive")).save()
    assert advice() == [] and "true sharing" in advice("link")[0]["refusal"]
    assert command("pheat", "repack", "--patch", "link").stdout == ""


def test_what_is_truly_shared_stays_together():
    source = LINK.replace("long rx;", "long total;\n\tlong rx;").replace("char name[24]", "long sum")
    source += "void add(struct link *link) { link->total++; }\nvoid more(struct link *link) { link->sum++; }"
    scene = Scene(source).run(Work("receive add more"), Work("more transmit add"), samples=300)
    patch(scene)
    total, other, rx, tx = lines_of(scene, "link", "total sum rx tx")
    assert total == other and len({total, rx, tx}) == 3


def test_gathering_makes_no_new_false_sharing():
    source = FLOW + "void retry(struct flow *flow) { flow->created++; }"
    source = source.replace("    long created;\n", "").replace("comment[56];", "comment[56];\n    long created;")
    source = source.replace("char rule[48]", "char rule[56]").replace("comment[56]", "comment[112]")
    objects = range(HEAP, HEAP + 320 * 100, 320)
    scene = Scene(source).run(Work("find account", objects), Work("retry retry", objects))
    patch(scene)
    key, *rest, created = lines_of(scene, "flow", "key next state bytes created")
    assert rest == [key] * 3 and created != key


@pytest.mark.parametrize("compiler, head", [("gcc", "struct __attribute__((aligned(64))) {"),
                                            ("clang++", "struct alignas(64) {")])
def test_elements_of_an_array_get_lines_of_their_own(compiler, head):
    source = """typedef struct {\n\tlong hits, misses;\n} shard_t;
        struct table { long size; shard_t shards[4]; };
        void first(struct table *table) { table->shards[0].hits++; }
        void second(struct table *table) { table->shards[1].hits++; }"""
    scene = Scene(source, compiler).run(Work("first"), Work("second"))
    items, _ = patch(scene)
    assert [(item["type"], item["new_size"]) for item in items] == [("shard_t", 64)]
    assert head in scene.source.read_text()


def test_members_of_an_inner_struct_are_parted_there():
    source = LINK.split("void")[0] + """struct port { long id; struct link link; };
        void receive(struct port *port) { port->link.rx++; }
        void transmit(struct port *port) { port->link.tx++; }"""
    assert [item["type"] for item in patch(both_ways(source))[0]] == ["link"]


def test_elements_of_an_array_of_numbers_cannot_be_parted():
    source = """struct link { long counts[2]; };
        void receive(struct link *link) { link->counts[0]++; }
        void transmit(struct link *link) { link->counts[1]++; }"""
    both_ways(source).save()
    assert "inside one member" in advice()[0]["refusal"]
    assert "wrap each in a struct" in command("pheat", "sharing").stdout


def test_malloc_would_defeat_the_alignment():
    source = "#include <stdlib.h>" + LINK + "struct link *make(void) { return malloc(sizeof(struct link)); }"
    scene = both_ways(source, address=HEAP + 16).save()
    assert "Warning: objects on the heap lay at multiples of only 16 bytes" in command("pheat", "repack").stdout
    assert "Warning: program.c:11: it is allocated by malloc()" in patch(scene)[1]
    offsets = evaluate(scene.source.read_text(), [f"__builtin_offsetof(struct link, {name})" for name in ("rx", "tx")])
    assert abs(offsets[0] - offsets[1]) >= 64 - 8


def test_distance_serves_where_the_struct_must_not_grow():
    source = LINK.replace("name[24]", "name[64]") + '_Static_assert(sizeof(struct link) < 100, "");'
    scene = both_ways(source)
    [link], said = patch(scene)
    assert link["growth"] == 0 and "Alignas" not in scene.source.read_text()
    assert len(set(lines_of(scene, "link", "rx tx"))) == 2


@pytest.mark.parametrize("use, reason", [
    ('_Static_assert(sizeof(struct link) < 60, "");', "has its size compared with a constant"),
    ("long write(int, const void *, unsigned long);\nvoid save(struct link *l) { write(1, l, sizeof(*l)); }", "bytes")],
    ids=["size", "bytes"])
def test_a_use_declines_the_patch(use, reason):
    both_ways(LINK + use).save()
    done = command("pheat", "repack", "--patch", "link", status=1)
    assert done.stdout == "" and "link: no patch: program.c:" in done.stderr and reason in done.stderr


@pytest.mark.parametrize("helper, is_patched", [
    ("void use(long *word) { __sync_fetch_and_add(word, 1); }", True),
    ("static void add(long *word) { ++*word; }\nvoid use(long *word) { add(word); }", True),
    ("void use(long *word) { word[1]++; }", False),
    ("void use(long *word) { word++; ++*word; }", False)], ids=["atomic", "dereferenced", "indexed", "advanced"])
def test_members_that_may_be_an_array_get_no_gap(helper, is_patched):
    scene = both_ways(LINK + helper + "\nvoid give(struct link *link) { use(&link->rx); }")
    [link], said = patch(scene)
    assert link["patched"] == is_patched and ("may stand for an array" in said) != is_patched


def test_uses_and_options_pin_members():
    source = FLOW + '_Static_assert(__builtin_offsetof(struct flow, bytes) == 192, "");\nstruct flow one = { 1, "a" };'
    scene = Scene(source).run(Work("find account", MANY_FLOWS)).save()
    [pinned] = advice("--pin", "state", "flow")
    assert [each["offset"] for each in pinned["layout"]["members"] if each["name"] == "state"] == [128]
    assert "no selected type has a member 'stat'" in command("pheat", "repack", "--pin", "stat", status=1).stderr
    assert command("pheat", "repack", "--patch", "--frozen=flow").stdout == ""
    patch(scene)
    assert lines_of(scene, "flow", "key next bytes") == [0, 0, 3] and ".key = 1" in scene.source.read_text()


def test_no_growth():
    both_ways().save()
    assert "no order that is allowed" in advice("--no_growth")[0]["refusal"]


def test_a_class_with_a_base_and_private_members():
    source = """struct base { virtual ~base() {} long id; };
class link : public base {
public:
    long rx = 0;
    void receive();
    void transmit();
private:
    [[maybe_unused]] long tx = 0;
};
void link::receive() { rx++; }
void link::transmit() { tx++; }
link one;"""
    scene = Scene(source, "g++")
    scene.run(Work("link::receive"), Work("link::transmit"))
    patch(scene)
    assert len(set(lines_of(scene, "link", "rx tx"))) == 2


@each_seed
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_random_structs(compiler, seed):
    rng = generator(seed, compiler)
    maker = Maker(rng, compiler, unrecorded=False)
    source, pairs = PREAMBLE, {}
    for record in [maker.record(4, 14) for _ in range(12)]:
        separator = rng.choice(["\n\t", "\n\t", " ", ""])
        declarations = [each.source() for each in record.fields if not each.flexible]
        for name in "rx", "tx":
            declarations.insert(rng.randint(0, len(declarations)), f"long {name};")
        source += "".join(helper.source() for helper in record.helpers)
        source += f"struct {record.tag} {{{separator}{separator.join(declarations)}\n}};\n"
        for name in "rx", "tx":
            source += f"void {name}_{record.tag}(struct {record.tag} *p) {{ p->{name}++; }}\n"
        pairs[record.tag] = HEAP + 4096 * len(pairs)
    scene = Scene(source, compiler)
    for tag, address in pairs.items():
        scene.run(Work(f"rx_{tag}", address), Work(f"tx_{tag}", address), samples=20)
    shared = [each.name for each in layouts(pahole("-ytop", scene.program))
              if len(set(lines_of(scene, each.name, "rx tx"))) == 1]
    items, said = patch(scene)
    assert sorted(item["type"] for item in items if item["patched"]) == sorted(shared) != [], said
    assert all(len(set(lines_of(scene, tag, "rx tx"))) == 2 for tag in pairs)


def test_the_example_is_recorded_and_repacked():
    shutil.copy(ROOT / "examples/traffic.c", ".")
    compile_it = ["gcc", "-O2", "-g", "-Wall", "-Werror", "-pthread", "-o", "traffic", "traffic.c"]
    run(*compile_it)
    before = command("pheat", "record", "--", "./traffic", "4000000").stdout
    # Whether the threads ever have a core each is up to the scheduler.
    [line] = json.loads(command("pheat", "sharing", "--in_turns", "--json", "traffic").stdout)["items"]
    assert (line["verdict"], line["members"]) == ("false", ["packets_in", "packets_out", "bytes_in", "bytes_out"])
    run("patch", "-p1", input=command("pheat", "repack", "--in_turns", "--patch").stdout)
    run(*compile_it)
    places = {each.name: each.bit // 512 for each in layout(pahole("-C", "traffic", "traffic")).members}
    assert places["packets_in"] == places["bytes_in"] != places["packets_out"] == places["bytes_out"]
    assert run("./traffic", "4000000").stdout == before
