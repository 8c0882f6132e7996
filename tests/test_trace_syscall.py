"""stracer: tracing in a guest, with strace as the judge, and printing the files that it recorded."""

import json
import re
import shutil
import struct
from collections import Counter
from pathlib import Path

import pytest

from support import stracer
from support.commands import ROOT, command
from support.seeds import each_seed, generator

# Recorded in an arm64 guest, with the text that was printed there.
SAMPLE = ROOT / "tests/samples/stracer-v1.data"
# From an x86-64 guest: short entries, 32-bit calls, and a call that -p found blocked.
SHORT_SAMPLE = ROOT / "tests/samples/stracer-v1-short.data"
RECORDS_BLOCK = 4
SHORT_ENTRY = 9


@pytest.mark.guest
def test_tracing_in_a_guest():
    stracer.check_all(stracer.ask_guest("6.1"), "6.1")


def items(*options):
    return json.loads(command("stracer", "-i", SAMPLE, "--json", *options).stdout)["items"]


def calls(*options):
    return [item for item in items(*options) if item["kind"] == "call"]


def blocks(sample=SAMPLE):
    """The type, start and end of each block of a sample."""
    data, at = sample.read_bytes(), 16
    while at < len(data):
        kind, _, size = struct.unpack_from("<IIQ", data, at)
        yield kind, at + 16, at + 16 + size
        at += 16 + size


def test_a_file_of_another_machine_prints_as_it_did_there():
    shutil.copy(SAMPLE, "seed.data")
    text = command("stracer", "-i", "seed.data", "-S").stdout
    assert text == SAMPLE.with_suffix(".txt").read_text()
    assert not stracer.CONTROLS.search(text)
    assert {call["abi"] for call in calls()} == {"arm64"}


def test_a_file_with_short_entries_prints_as_it_did_there():
    shutil.copy(SHORT_SAMPLE, "seed.data")
    assert command("stracer", "-i", "seed.data").stdout == SHORT_SAMPLE.with_suffix(".txt").read_text()
    data, types = SHORT_SAMPLE.read_bytes(), set()
    for kind, at, end in blocks(SHORT_SAMPLE):
        while kind == RECORDS_BLOCK and at < end:
            size, record_type = struct.unpack_from("<HB", data, at)
            types.add(record_type)
            at += size
    assert SHORT_ENTRY in types


@pytest.mark.parametrize("options, wanted", [
    (["-e", "openat,close"], lambda call: call["name"] in ("openat", "close")),
    (["-e", "!openat,close"], lambda call: call["name"] not in ("openat", "close")),
    (["-e", "trace=rt_*,?open"], lambda call: call["name"].startswith("rt_")),
    (["-e", "/^(bind|socket)$"], lambda call: call["name"] in ("bind", "socket")),
    (["-e", "%network,!socket"], lambda call: call["name"] in ("bind", "listen", "connect")),
    (["--failure"], lambda call: call["error"]),
    (["--duration", "1.5"], lambda call: (call["duration_ns"] or 0) >= 1500000),
    (["-C", "0", "-u", "0", "-e", "execve"], lambda call: call["cpu"] == 0 and call["name"] == "execve"),
])
def test_filters_of_a_file(options, wanted):
    expected = [call for call in calls() if wanted(call)]
    assert expected and calls(*options) == expected


def test_a_file_is_filtered_by_process():
    pid = calls()[-1]["pid"]
    assert calls("-p", pid) == [call for call in calls() if call["pid"] == pid]
    assert calls("--filter_pids", pid) == [call for call in calls() if call["pid"] != pid]
    assert calls("-u", "12345") == []


def test_the_summary_adds_up():
    made = [call for call in calls() if not (call["name"] == "clone" and call["result"] == 0)]
    rows = [(thread["tid"], row) for thread in items("-s") if thread["kind"] == "summary" for row in thread["calls"]]
    assert {(tid, row["name"]): row["count"] for tid, row in rows} == Counter((c["tid"], c["name"]) for c in made)
    errors = sum((Counter(row["errors"]) for _, row in rows), Counter())
    assert errors == Counter(c["error"] for c in made if c["error"])
    assert sum(row["total_ns"] for _, row in rows) == sum(call["duration_ns"] or 0 for call in made)


def test_a_cut_file_prints_up_to_the_cut():
    whole = [call for call in calls() if call["outcome"] == "returned"]
    start, end = max(((start, end) for kind, start, end in blocks() if kind == RECORDS_BLOCK),
                     key=lambda block: block[1] - block[0])
    counts = []
    for size in (100, start + 3, (start + end) // 2 + 1, SAMPLE.stat().st_size - 1):
        Path("cut.data").write_bytes(SAMPLE.read_bytes()[:size])
        done = command("stracer", "-i", "cut.data", "--json", status=1)
        assert f"cut.data: the file is cut short at byte {size}" in done.stderr
        shown = [item for item in json.loads(done.stdout)["items"] if item.get("duration_ns")]
        assert all(call in whole for call in shown)
        counts.append(len(shown))
    assert 0 == counts[0] <= counts[1] < counts[2] < counts[3] == sum(bool(call["duration_ns"]) for call in whole)


@each_seed
def test_damage_gives_text_or_an_error(seed):
    random = generator(seed, "stracer")
    for _ in range(30):
        data = bytearray(SAMPLE.read_bytes())
        _, start, end = random.choice([block for block in blocks() if block[2] - block[1] > 8])
        for _ in range(random.randint(1, 20)):
            data[random.randrange(start, end)] = random.choice([0, 0x1b, 0x9b, 0xff, random.randrange(256)])
        Path("damaged.data").write_bytes(data)
        done = command("stracer", "-i", "damaged.data", "-S", status=None)
        assert done.returncode == 0 or (done.returncode == 1 and "damaged.data: " in done.stderr)
        assert not stracer.CONTROLS.search(done.stdout + done.stderr)


def test_files_that_are_refused():
    Path("newer.data").write_bytes(b"dwarves-stracer\x02")
    assert "newer.data: it is of version 2" in command("stracer", "-i", "newer.data", status=1).stderr
    assert "not a file of stracer record" in command("stracer", "-i", __file__, status=1).stderr
    assert "no system call of arm64 matches 'open'" in command("stracer", "-i", SAMPLE, "-e", "open", status=1).stderr
    shutil.copy(SAMPLE, "own.data")
    command("stracer", "-i", "own.data", "-o", "own.data", status=1)
    assert Path("own.data").read_bytes() == SAMPLE.read_bytes()
    assert "No space left" in command("stracer", "-i", SAMPLE, "-o", "/dev/full", status=1).stderr


@pytest.mark.parametrize("options, message", [
    (["-m", "1M"], "-m is for tracing"),
    (["--duration", "soon"], "takes milliseconds"),
    (["--event", "a:b/depth=3/"], "an event takes"),
    (["true"], "runs nothing"),
])
def test_usage_errors(options, message):
    assert re.search(message, command("stracer", "-i", SAMPLE, *options, status=64).stderr)
