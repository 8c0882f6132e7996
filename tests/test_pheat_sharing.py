"""pheat sharing and pheat layout, on profiles whose truth the test has made."""

import json

import pytest

from support import command, measure
from support.scenes import HEAP, LOAD_FROM_PEER, LOAD_HITM, MAP_PRIVATE, MAP_SHARED, PID, STORE_TO_L1, Scene, Work

SOURCE = """
struct link { long rx, tx, rx_bytes, tx_bytes; long mask; _Atomic long both, also; char name[72]; long far; };
struct own { _Atomic long count; };
void receive(struct link *link) { link->rx++; link->rx_bytes += 3; }
void transmit(struct link *link) { link->tx++; link->tx_bytes += 5; }
long look(struct link *link) { return link->mask + 1; }
long peek(struct link *link) { return link->rx + 1; }
void charge(struct link *link) { link->both++; link->also++; }
void far(struct link *link) { link->far++; }
void publish(struct link *link) { link->rx = 1; __asm__ volatile("" ::: "memory"); link->mask = 2; }
long consume(struct link *link) { long mask = link->mask; __asm__ volatile("" ::: "memory"); return mask + link->rx; }
void store_rx(struct link *link, struct own *own) { link->rx = 1; own->count++; }
void store_tx(struct link *link, struct own *own) { link->tx = 1; own->count++; }
void count(struct own *own) { own->count++; }
void untyped(void *word) { __asm__ volatile("lock incl (%0)" :: "r"(word) : "memory"); }
_Alignas(64) long slots[8];
void bump_slot(long *slot) { ++*slot; }
"""
RX_AND_TX = ["rx", "tx", "rx_bytes", "tx_bytes"]
each_compiler = pytest.mark.parametrize("compiler", ["gcc", "clang"])


def sharing(scene, *options):
    scene.save()
    return json.loads(command("pheat", "sharing", "--json", *options).stdout)["items"]


def verdicts(scene, *options):
    return [(line["type"], line["verdict"], line["members"]) for line in sharing(scene, *options)]


@each_compiler
def test_writers_of_different_members_share_falsely(compiler):
    [line] = sharing(Scene(SOURCE, compiler).run(Work("receive"), Work("transmit")))
    assert (line["type"], line["verdict"], line["members"]) == ("link", "false", RX_AND_TX)
    assert (line["samples"], line["overlap"], line["cures"]) == (400, 1, ["separate_members"])
    users = {each["member"]: [(user["tid"], user["access"], user["sources"][0]["function"], user["sources"][0]["line"])
                              for user in each["users"]] for each in line["accesses"]}
    assert users["rx_bytes"] == [(PID + 1, "write", "receive", 4)]
    assert users["tx"] == [(PID + 2, "write", "transmit", 5)]
    text = command("pheat", "sharing").stdout
    assert "False sharing in struct link: 400 samples" in text and "transmit (program.c:5)" in text
    assert "overlapped 100% of the time" in text


@pytest.mark.parametrize("threads, expected", [
    ([Work("receive"), Work("look")], [("link", "false", ["rx", "rx_bytes", "mask"])]),
    ([Work("charge"), Work("charge", access=1)], [("link", "true", ["both", "also"])]),
    ([Work("receive"), Work("peek")], [("link", "true", ["rx", "rx_bytes"])]),
    ([Work("publish"), Work("consume")], [("link", "true", ["rx", "mask"])]),
    ([Work("charge look"), Work("look charge")], [("link", "false", ["mask", "both", "also"])]),
    ([Work("look"), Work("peek")], []),
    ([Work("receive"), Work("far")], []),
    ([Work("receive"), Work("transmit", HEAP + 256)], []),
    ([Work("receive transmit")], []),
    ([Work("receive"), Work("untyped", HEAP + 8)], [("link", "false", ["rx", "tx", "rx_bytes"])]),
    ([Work("count"), Work("count", HEAP + 8)], [("own", "false", ["count", "count"])]),
    ([Work("store_rx", access=1, second=HEAP + 4096), Work("store_tx", access=1, second=HEAP + 8192)],
     [("link", "false", ["rx", "tx"])]),
], ids=["reader", "same_bytes", "read_back", "stalls_on_different_members", "setting_beside_counter", "only_readers",
        "other_line", "other_object", "one_thread", "inside_a_lock", "neighbours", "store_before_private_atomic"])
def test_verdict(threads, expected):
    assert verdicts(Scene(SOURCE).run(*threads)) == expected


def test_a_lock_is_shared_as_a_whole():
    source = """#include <pthread.h>
        struct queue { pthread_mutex_t lock; long length; };
        void take(struct queue *queue) { queue->lock.__data.__lock++; }
        int check(struct queue *queue) { return queue->lock.__data.__kind + 1; }"""
    assert verdicts(Scene(source).run(Work("take"), Work("check"))) == [("queue", "true", ["lock"])]


def test_a_thread_that_seldom_looks_does_not_make_sharing_true():
    scene = Scene(SOURCE).run(Work("receive"), Work("transmit"), Work("peek"), samples=1)
    assert verdicts(scene.run(Work("receive"), Work("transmit"))) == [("link", "false", RX_AND_TX)]


def test_a_phase_that_is_over_takes_no_part():
    scene = Scene(SOURCE).run(Work("look", tid=1), samples=400).run(Work("far", tid=1), samples=200)
    scene.run(Work("charge", tid=2), Work("charge", tid=3), Work("far", tid=1))
    # The line still lists all that was used in it.
    assert verdicts(scene) == [("link", "true", ["mask", "both", "also"])]


def test_a_thread_that_replaces_another_does_not_share_with_it():
    scene = Scene(SOURCE).run(Work("receive", tid=1), Work("transmit", tid=9))
    scene.run(Work("far", tid=2), Work("transmit", tid=9)).run(Work("receive", tid=2), Work("transmit", tid=9))
    [line] = sharing(scene)
    assert {each["shared"] for each in line["accesses"]} == {"false"}


def test_a_line_is_not_named_after_a_struct_that_is_hardly_used():
    scene = Scene(SOURCE)
    slots = scene.address_of("slots")
    scene.run(Work("bump_slot", slots), Work("bump_slot", slots + 8), Work("count", [slots + 16] + [HEAP] * 99))
    assert [(line["type"], line["variable"]) for line in sharing(scene)] == [(None, "slots")]


def test_the_same_line_of_many_objects_is_told_once():
    objects = range(HEAP, HEAP + 50 * 192, 192)
    [line] = sharing(Scene(SOURCE).run(Work("receive", objects), Work("transmit", objects)))
    assert (line["verdict"], line["cachelines"], line["samples"]) == ("false", 50, 400)


def test_elements_of_a_global_array():
    scene = Scene(SOURCE)
    slots = scene.address_of("slots")
    [line] = sharing(scene.run(Work("bump_slot", slots), Work("bump_slot", slots + 8)))
    assert (line["type"], line["variable"], line["verdict"], line["cures"]) == (None, "slots", "false", ["by_hand"])


@pytest.mark.parametrize("flags, expected", [(MAP_SHARED, [("link", "false", RX_AND_TX)]), (MAP_PRIVATE, [])])
def test_processes_share_only_shared_mappings(flags, expected):
    scene, start = Scene(SOURCE), 0x7f0000000000
    other = start if flags == MAP_PRIVATE else start + 0x50000
    scene.map_file(100, start - 4096, 0, flags)
    scene.map_file(200, other, 4096, flags)
    assert verdicts(scene.run(Work("receive", start, pid=100), Work("transmit", other, pid=200))) == expected


def test_memory_that_is_handed_on_is_not_contended():
    scene = Scene(SOURCE)
    for _ in range(10):
        scene.run(Work("receive", HEAP), Work("transmit", HEAP + 4096), samples=60)
        scene.run(Work("receive", HEAP + 4096), Work("transmit", HEAP), samples=60)
    assert sharing(scene) == []
    assert "only took turns at, and that are left out: 2" in command("pheat", "sharing").stderr


def test_threads_that_take_turns_count_only_if_asked():
    scene = Scene(SOURCE)
    for _ in range(10):
        scene.run(Work("receive", tid=1, cpu=0), samples=20).run(Work("transmit", tid=2, cpu=1), samples=20)
    assert sharing(scene) == []
    [line] = sharing(scene, "--in_turns")
    assert (line["verdict"], line["overlap"], line["in_turns"]) == ("false", 0, True)


@pytest.mark.parametrize("source", [LOAD_HITM, LOAD_FROM_PEER], ids=["hitm", "peer"])
@pytest.mark.parametrize("has_registers", [False, True])
@pytest.mark.parametrize("reader, verdict, member", [("look", "false", "mask"), ("peek", "true", "rx")])
def test_a_pmu_shows_contention_that_the_times_do_not(source, has_registers, reader, verdict, member):
    def bursts(**how_read):
        scene = Scene(SOURCE, has_registers=has_registers, has_pmu=True)
        for _ in range(10):
            scene.run(Work("receive", tid=1, cpu=0, source=STORE_TO_L1), samples=20)
            scene.run(Work(reader, tid=2, cpu=1, **how_read), samples=20)
        return scene

    assert sharing(bursts()) == []
    [line] = sharing(bursts(source=source))
    assert (line["type"], line["verdict"], line["other_core_samples"]) == ("link", verdict, 200)
    assert member in line["members"] and not line["in_turns"]
    done = command("pheat", "sharing")
    assert "200 from another core's cache" in done.stdout and not done.stderr
    [link] = json.loads(command("pheat", "layout", "link", "--json").stdout)["items"]
    assert [(part["path"], part["other_core_samples"]) for each in link["members"] for part in each["parts"]
            if part["other_core_samples"]] == [(member, 200)]


@pytest.mark.parametrize("readers", [1, 2])
def test_loads_from_another_core_are_told_of_when_the_writer_has_no_samples(readers):
    scene = Scene(SOURCE, has_pmu=True).run(*[Work("look", source=LOAD_HITM)] * readers)
    assert sharing(scene) == []
    done = command("pheat", "sharing")
    assert done.stdout.startswith("No verdict") and f"have no verdict: {200 * readers};" in done.stderr


def test_the_overlap_is_a_share_of_the_time():
    scene = Scene(SOURCE).run(Work("receive"), samples=300).run(Work("receive"), Work("transmit"), samples=100)
    assert sharing(scene)[0]["overlap"] == 0.25


def test_there_is_no_verdict_without_addresses():
    assert sharing(Scene(SOURCE, has_registers=False).run(Work("receive"), Work("transmit"))) == []
    done = command("pheat", "sharing")
    assert done.stdout.startswith("No verdict.") and "no sample has a data address" in done.stderr


def test_another_size_of_cacheline():
    scene = Scene(SOURCE).run(Work("receive"), Work("far"))
    assert verdicts(scene, "-c", "256") == [("link", "false", ["rx", "rx_bytes", "far"])]
    assert "power of two" in command("pheat", "sharing", "-c", "48", status=64).stderr


NESTED = """
typedef struct { long hits; char pad[100]; long misses; } stats_t;
struct cache { unsigned small:3, flag:1; char name[80]; stats_t stats[2]; union { long a; char b; }; long keys[40]; };
typedef struct cache cache_t;
cache_t *some;
void hit(struct cache *cache) { cache->stats[1].hits += cache->a; }
long key(struct cache *cache, long i) { return cache->keys[i] + 1; }
void flag(struct cache *cache) { cache->flag = 1; }
"""


@each_compiler
def test_layout(compiler):
    scene = Scene(NESTED, compiler).run(Work("hit", access=1), Work("key", HEAP + 4096), samples=100)
    scene.run(Work("flag"), samples=10).save()
    [cache] = json.loads(command("pheat", "layout", "struct cache", "--json").stdout)["items"]
    facts = measure(NESTED, "struct cache", "stats stats[1].hits a keys", compiler)
    parts = {part["path"]: part for member in cache["members"] for part in member["parts"]}
    assert (cache["size"], cache["samples"]) == (facts.size, 210)
    assert {path: (part["reads"], part["writes"], part["threads"], part["hot"]) for path, part in parts.items()} == {
        "small": (0, 10, [PID + 1], True), "flag": (0, 0, [PID + 1], True),
        "stats[1].hits": (0, 100, [PID + 1], True), "a": (0, 0, [PID + 1], True), "keys[]": (100, 0, [PID + 2], True)}
    assert 8 * parts["stats[1].hits"]["offset"] == facts.places["stats[1].hits"][0]
    assert cache["hot_cachelines"] == sorted({0, facts.places["stats[1].hits"][0] // 512, facts.places["a"][0] // 512,
                                              *range(facts.places["keys"][0] // 512, (facts.size + 63) // 64)})

    text = command("pheat", "layout", "cache_t").stdout
    assert text.startswith("struct cache {") and "stats[1].hits" in text
    [inner] = json.loads(command("pheat", "layout", "stats_t", "--json").stdout)["items"]
    assert [(each["name"], each["writes"]) for each in inner["members"]] == [("hits", 100), ("pad", 0), ("misses", 0)]
    said = command("pheat", "layout", "cash", status=1).stderr
    assert "no sample is in a type called 'cash'; those with the most are cache, stats_t" in said
