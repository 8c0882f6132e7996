"""Reading perf.data: its forms, the order of its records, address spaces, and damage."""

import json
import random
import subprocess
from pathlib import Path

import pytest

from support import BUILD, build, run
from support import perf_data as perf
from support.perf_data import Event, PerfData, counts, counts_by_perf, document, pheat

BOTH_ORDERS = pytest.mark.parametrize("order", "<>", ids=["little", "big"])


def samples_of(data):
    return [json.loads(line) for line in run(BUILD / "tests/print_samples", data.write()).stdout.splitlines()]


def story(**form):
    """A shell forks; the child maps a library over a part of the inherited one, and then runs another program."""
    data = PerfData(**form)
    data.mmap(-1, 0xffffffff81000000, 0x1000000, "[kernel.kallsyms]_text", 0xffffffff81000000, old=True)
    data.mmap(-1, 0xffffffffc0000000, 0x1000, "/lib/modules/1/snd-pcm.ko", old=True)
    data.comm(10, "shell")
    data.mmap(10, 0x1000, 0x3000, "/no/libold.so")
    data.fork(10, 11)
    data.mmap(11, 0x2000, 0x1000, "/no/libnew.so")
    for pid in 10, 11:
        for ip in 0x1800, 0x2800, 0x3800:
            data.sample(pid, ip)
    data.fork(10, 10, tid=12)
    data.comm(10, "worker", tid=12, misc=0)
    data.sample(10, 0x2800, tid=12)
    data.comm(11, "child")
    data.mmap(11, 0x8000, 0x1000, "/no/child")
    data.sample(11, 0x8800)
    data.sample(11, 0xffffffff81000100, misc=perf.KERNEL)
    data.sample(11, 0xffffffffc0000100, misc=perf.KERNEL)
    return data


STORY = {("shell", "libold.so"): 5, ("shell", "libnew.so"): 1, ("worker", "libold.so"): 1, ("child", "child"): 1,
         ("child", "[kernel.kallsyms]"): 1, ("child", "[snd_pcm]"): 1}


def test_perf_agrees_on_the_story():
    assert counts_by_perf("comm,dso", story().write()) == STORY


@BOTH_ORDERS
@pytest.mark.parametrize("form", [{}, {"compression": 81}, {"compression": 83}, {"long_size": 4}, {"header_size": 72},
                                  {"magic": b"PERFFILE"}], ids=str)
def test_each_form_of_file(order, form):
    story(order=order).write(**form)
    assert counts("comm,dso") == STORY
    assert document("info")["machine"] == (None if "header_size" in form else "x86_64")


@BOTH_ORDERS
@pytest.mark.parametrize("compression", [None, 81, 83])
def test_each_form_of_pipe(order, compression):
    Path("pipe.data").write_bytes(story(order=order).as_pipe(compression))
    with subprocess.Popen(["cat", "pipe.data"], stdout=subprocess.PIPE) as source:
        assert counts("comm,dso", "-i", "-", stdin=source.stdout) == STORY


def test_a_file_may_come_through_a_pipe():
    with subprocess.Popen(["cat", story().write()], stdout=subprocess.PIPE) as source:
        assert counts("comm,dso", "-i", "-", stdin=source.stdout) == STORY


@pytest.mark.parametrize("attr_size", [64, 80, 136, 200])
def test_attrs_of_any_size(attr_size):
    story(attr_size=attr_size, has_trailers=attr_size > 64).write()
    assert counts("comm,dso") == STORY


@BOTH_ORDERS
@pytest.mark.parametrize("by", [perf.ID, perf.IDENTIFIER])
def test_events_are_told_apart_and_never_added(order, by):
    base = perf.IP | perf.TID | perf.TIME | by
    data = PerfData(Event("cycles:u", 0, 0, base | perf.PERIOD), Event("faults", 1, 2, base, period=7), order=order)
    for event in 0, 1, 1, 0, 1:
        data.sample(1, 0x10, event=event, period=1000)
    data.write()
    expected = [("cycles:u", 2, 2000), ("faults", 3, 21)]
    assert [(item["name"], item["samples"], item["period"]) for item in document("info")["items"]] == expected
    assert [(item["event"], item["samples"], item["period"]) for item in document("report")["items"]] == expected
    assert counts("comm", "-e", "cycles") == {":1": 2}
    assert "only cycles:u, faults" in pheat("report", "-e", "cycle", status=1).stderr


@BOTH_ORDERS
def test_any_choice_of_fields_leaves_the_last_ones_in_place(order):
    rng = random.Random(1)
    optional = [perf.ADDR, perf.READ, perf.CALLCHAIN, perf.ID, perf.CPU, perf.PERIOD, perf.STREAM_ID, perf.RAW,
                perf.BRANCH_STACK, perf.REGS_USER, perf.STACK_USER, perf.DATA_SRC, perf.TRANSACTION, perf.REGS_INTR]
    base = perf.IDENTIFIER | perf.IP | perf.TID | perf.TIME | perf.PHYS_ADDR
    events = [Event(fields=base | rng.choice([perf.WEIGHT, perf.WEIGHT_STRUCT]) | sum(rng.sample(optional, 9)),
                    read_format=rng.randrange(32), branches=rng.choice([0, 1 << 17, 1 << 19]), registers=0b101,
                    precise=index % 4) for index in range(60)]
    data = PerfData(*events, order=order)
    for index in range(60):
        data.sample(1, 0x10, event=index, chain=[1] * rng.randrange(3), stack=bytes(8 * rng.randrange(3)),
                    registers=rng.choice([None, [1, 2]]), weight=index)
    assert [(each["weight"], each["physical"], each["precise"]) for each in samples_of(data)] == [
        (index, 0x5a5a, index % 4) for index in range(60)]


@pytest.mark.parametrize("arch, order, names, pc, by_dwarf", [
    ("x86_64", "<", "ax bx cx dx si di bp sp ip - - - - - - - r8 r9 r10 r11 r12 r13 r14 r15", "ip",
     "ax dx cx bx si di bp sp r8 r9 r10 r11 r12 r13 r14 r15 ip"),
    ("i686", "<", "ax bx cx dx si di bp sp ip", "ip", "ax cx dx bx sp bp si di ip"),
    ("s390x", ">", "r0 r1 r2" + " -" * 30 + " pc", "pc", "r0 r1 r2"),
    ("aarch64", "<", "x0 x1" + " -" * 30 + " pc", "pc", "x0 x1")])
def test_registers_get_their_dwarf_numbers(arch, order, names, pc, by_dwarf):
    bits = {name: bit for bit, name in enumerate(names.split()) if name != "-"}
    event = Event(fields=perf.IP | perf.TID | perf.REGS_USER, registers=sum(1 << bit for bit in bits.values()))
    data = PerfData(event, arch=arch, order=order)
    data.sample(1, 0x10, registers=[100 + bit for bit in bits.values()])
    data.sample(1, 0x10, registers=[100 + bit for bit in bits.values()], misc=perf.KERNEL)
    in_user, in_kernel = samples_of(data)
    assert (in_user["registers"], in_user["pc"]) == ([100 + bits[name] for name in by_dwarf.split()], 100 + bits[pc])
    assert in_kernel["registers"] == []


def test_what_a_pmu_says():
    load, store, hit, miss = 2, 4, 2 << 5, 4 << 5
    cases = {0x1e05080021: "", load | hit | 8 << 5: "L1 load", store | miss | 8 << 5: "L1 store miss",
             load | hit | 0x40 << 5 | 0x10 << 19 | 2 << 24: "L3 load locked contended",
             load | hit | 0x400 << 5: "L3 load remote", load | hit | 0x440 << 5: "L3 load",
             load | hit | 13 << 33 | 1 << 37: "RAM load remote", load | 2 << 33 | 2 << 38: "L2 load contended"}
    data = PerfData(Event(fields=perf.IP | perf.TID | perf.DATA_SRC))
    for source in cases:
        data.sample(1, 0x10, source=source)
    assert [each["source"] for each in samples_of(data)] == list(cases.values())


def test_exact_are_precise_samples_and_faults():
    fields = perf.IDENTIFIER | perf.IP | perf.TID
    data = PerfData(Event(fields=fields), Event("page-faults", 1, 2, fields), Event("cycles", 0, 0, fields, precise=2))
    for event, misc in (0, 0), (1, 0), (2, perf.EXACT), (2, 0):
        data.sample(1, 0x10, event=event, misc=perf.USER | misc)
    assert [each["exact"] for each in samples_of(data)] == [False, True, True, False]


@pytest.mark.parametrize("has_rounds", [True, False])
def test_records_come_in_the_order_of_time(has_rounds):
    rng, data, times = random.Random(2), PerfData(), []
    for first in range(1000, 9000, 1000):
        for _cpu in range(3):
            for time in sorted(rng.sample(range(first, first + 1900), 10)):
                data.sample(1, 0x10, time=time)
                times.append(time)
        if has_rounds:
            data.end_round()
    assert [each["time"] for each in samples_of(data)] == sorted(times)


def test_a_sample_may_precede_its_mapping_in_the_file():
    data = PerfData()
    data.sample(1, 0x1800, time=20)
    data.end_round()
    data.mmap(1, 0x1000, 0x1000, "/no/early", time=10)
    data.mmap(1, 0x1000, 0x1000, "/no/late", time=30)
    data.write()
    assert counts("dso") == {"early": 1}


def test_a_record_that_is_too_late_is_counted():
    data = PerfData()
    data.sample(1, 0x1800, time=20)
    data.end_round()
    data.end_round()
    data.mmap(1, 0x1000, 0x1000, "/no/early", time=10)
    assert "1 records are out of order" in pheat("info", "-i", data.write()).stderr


def test_the_lives_of_processes():
    data = PerfData()
    data.comm(1, "first")
    data.mmap(1, 0x1000, 0x1000, "/no/first")
    data.fork(1, 2, misc=perf.SYNTHESIZED)
    data.sample(2, 0x1800)  # It was there before, so it has inherited nothing.
    data.fork(1, 3)
    data.fork(3, 3, tid=4)
    data.exit(3)
    data.sample(3, 0x1800, tid=4)  # A process outlives its leader.
    data.comm(1, "second")
    data.sample(1, 0x1800)  # An exec unmaps everything.
    data.fork(1, 3)
    data.sample(3, 0x1800)  # The pid is used again.
    data.write()
    assert counts("comm,dso") == {("first", "[unknown]"): 1, ("first", "first"): 1, ("second", "[unknown]"): 2}


def test_random_mappings_cover_each_other():
    rng, data, pages, expected = random.Random(3), PerfData(), {}, {}
    for number in range(300):
        first, count, offset = rng.randrange(1, 40), rng.randrange(1, 9), rng.randrange(100)
        data.mmap(1, first << 12, count << 12, f"/no/{number}", offset << 12)
        pages |= {first + i: (str(number), offset + i << 12) for i in range(count)}
        page = rng.randrange(50)
        data.sample(1, page << 12)
        key = pages.get(page, ("[unknown]", page << 12))
        expected[key] = expected.get(key, 0) + 1
    items = document("report", "-s", "instruction", "-i", data.write())["items"]
    assert {(item["dso"], item["address"]): item["samples"] for item in items} == expected


@BOTH_ORDERS
def test_the_identity_of_memory(order):
    data = PerfData(Event(fields=perf.IP | perf.TID | perf.TIME | perf.ADDR), order=order)
    data.mmap(1, 0x1000, 0x1000, "/no/lib.so", mode="rw-p", inode=5)
    data.mmap(1, 0x4000, 0x2000, "/dev/shm/ring", mode="rw-s", inode=6)
    data.fork(1, 2)
    data.fork(1, 1, tid=3)
    data.mmap(2, 0x9000, 0x1000, "/dev/shm/ring", 0x1000, "rw-s", inode=6, generation=1)
    data.mmap(2, 0xa000, 0x1000, "/dev/shm/ring", 0x1000, "rw-s", inode=6, generation=2)
    accesses = {"private": (1, 1, 0x1008), "thread's": (1, 3, 0x1008), "child's": (2, 2, 0x1008),
                "shared": (1, 1, 0x5008), "inherited": (2, 2, 0x5008), "elsewhere": (2, 2, 0x9008),
                "new file": (2, 2, 0xa008), "kernel": (1, 1, 2 ** 64 - 8), "kernel again": (2, 2, 2 ** 64 - 8)}
    for pid, tid, address in accesses.values():
        data.sample(pid, 0x10, tid, address=address)
    alike = {}
    for name, each in zip(accesses, samples_of(data)):
        alike.setdefault((each["owner"], each["offset"]), []).append(name)
    assert list(alike.values()) == [["private", "thread's"], ["child's"], ["shared", "inherited", "elsewhere"],
                                    ["new file"], ["kernel", "kernel again"]]


def test_globals_are_located_by_the_bias_of_the_code():
    program = build("int set = 1; char unset[99999]; const int fixed = 2; int main() {}", "gcc -pie -fpie", "prog")
    symbols, data = perf.symbols_of(program), PerfData(Event(fields=perf.IP | perf.TID | perf.TIME | perf.ADDR))
    data.load(1, program, 0x70000000)
    addresses = [symbols["set"], symbols["unset"] + 99998, symbols["fixed"]]
    for address in *addresses, symbols["_end"] + 0x1000:
        data.sample(1, 0x10, address=0x70000000 + address)
    assert [each["global"] for each in samples_of(data)] == [*addresses, None]


def test_losses_unknown_records_and_hardware_traces():
    data = PerfData()
    data.side_band(2, 1, data.pack("QQ", 100, 5))
    data.side_band(13, 1, data.pack("Q", 3))
    data.side_band(5, 1, bytes(24))
    data.add(55, bytes(16))
    data.add(200, bytes(16))
    data.records.append(data.record(71, data.pack("Q32x", 70000)) + b"\x09" * 70000)
    data.sample(1, 0x10)
    done = pheat("info", "--json", "-i", data.write())
    info = json.loads(done.stdout)
    assert [info[key] for key in ("lost_records", "lost_samples", "throttles", "samples")] == [5, 3, 1, 1]
    assert "lost 5 records and 3 samples" in done.stderr and "70000 bytes of hardware trace" in done.stderr


def test_the_size_of_a_cacheline():
    data = PerfData(arch="s390x", order=">")
    data.end_round()
    assert document("info", "-i", data.write())["cacheline_size"] == 256
    data.features[20] = data.pack("II", 1, 2) + b"".join(
        data.pack("4I", 1, size, 0, 0) + data.string(kind) + data.string("") * 2
        for size, kind in ((128, "Data"), (512, "Instruction")))
    assert document("info", "-i", data.write())["cacheline_size"] == 128


def ten_samples():
    data = PerfData()
    for _ in range(10):
        data.sample(1, 0x10)
    return data


def read_damaged(contents):
    Path("perf.data").write_bytes(contents)
    done = pheat("info", "--json", status=1)
    info = json.loads(done.stdout)
    assert [f"pheat: {problem}" for problem in info["problems"]] == done.stderr.splitlines()[:len(info["problems"])]
    assert info["problems"][0].startswith("perf.data: ")
    return info["samples"], info["problems"][0]


@pytest.mark.parametrize("form", ["as_file", "as_pipe"])
def test_a_cut_file_is_read_up_to_the_cut(form):
    data = ten_samples()
    whole, size = getattr(data, form)(), len(data.records[0])
    for kept in 3, 7 * size - 1, 7 * size + 8:
        samples, problem = read_damaged(whole[:whole.index(data.records[0]) + kept])
        assert samples == kept // size and ("cut short" in problem or "middle of a record" in problem)


def test_other_damage():
    data = ten_samples()
    assert read_damaged(data.as_file()[:-30])[0] == 10
    assert read_damaged(data.as_file(finished=False)) == (
        10, "perf.data: its recorder did not finish, so it has no build IDs: read as far as it goes")
    data.records[2] = data.record(9, bytes(8))
    assert read_damaged(data.as_file()) == (9, "perf.data: has samples that fit none of its events, which are left out")
    data = ten_samples()
    data.records[4] = bytes(40)
    samples, problem = read_damaged(data.as_file())
    assert samples == 4 and problem.endswith("a record claims to have 0 bytes")
    data.records[4] = data.record(81, b"no zstd!")
    samples, problem = read_damaged(data.as_file())
    assert samples == 4 and "compressed data is damaged" in problem


@pytest.mark.parametrize("contents, cause", [
    (b"", "is empty"), (b"PERFILE2", "too short"), (b"\x7fELF" + bytes(200), "not a perf.data file"),
    (PerfData().as_file()[:150], "cut short")], ids=range(4))
def test_what_cannot_be_read_at_all(contents, cause):
    Path("perf.data").write_bytes(contents)
    done = pheat("report", status=1)
    assert done.stdout == "" and done.stderr.startswith("pheat: perf.data: ") and cause in done.stderr


def test_random_damage_never_crashes():
    rng, whole = random.Random(4), story().as_file()
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(4):
            damaged[rng.randrange(8, len(whole))] = rng.choice([0, 255, rng.randrange(256)])
        Path("perf.data").write_bytes(damaged)
        assert pheat("report", "-g", "-s", "comm,symbol", status=None).returncode in (0, 1)


@pytest.mark.heavy
def test_memory_does_not_grow_with_the_samples():
    def peak_kib(rounds):
        data = ten_samples()
        data.records *= 1000
        data.end_round()
        data.records *= rounds
        return int(run("/usr/bin/time", "-f%M", BUILD / "pheat", "report", "-i", data.write()).stderr.split()[-1])

    assert peak_kib(50) < peak_kib(2) + 2000
