"""ctracer2ostra: from the binary log to text."""

import itertools
import random
import re
from pathlib import Path

import pytest

from support import Elf, build, run
from support.tracing import (EXIT, RUNTIME, SAMPLES, TextLog, build_converter, chunk, ctracer,
                             generated_layout, kernel, record)

SOURCE = """struct s { long wide; short half; unsigned low:3; int sign:11; unsigned long long big:37; };
int get(struct s *p) { return p->half; }
void *put(struct s *p) { return p + p->low; }"""
VALUES = {"wide": -2 ** 40 - 3, "half": 0x1234, "low": 5, "sign": -700, "big": 2 ** 36 + 0x0102}
STATE, RECORD_SIZE, PROLOGUE_SIZE = bytes(24), 88, 136 + 2 * 16


class Tracer:
    def __init__(self, directory):
        self.directory = directory
        ctracer("-d", directory, kernel(SOURCE, output=directory / "vmlinux"), "s")
        self.converter = build_converter(directory / "ctracer2ostra.c", directory / "ctracer2ostra")
        self.layout = generated_layout(directory)

    def chunk(self, times, statuses=((0, 0), (0, 0)), **options):
        return chunk(self.layout, RECORD_SIZE, statuses, [record(STATE, time) for time in times], **options)

    def convert(self, log, status=0):
        Path("log").write_bytes(log)
        done = run(self.converter, "log", status=status)
        return TextLog(done.stdout), done.stderr


@pytest.fixture(scope="module")
def tracer(tmp_path_factory):
    return Tracer(tmp_path_factory.mktemp("tracer"))


def times(text):
    return [record.time for record in text.records]


@pytest.mark.parametrize("target, order", [("aarch64", "<"), ("aarch64_be", ">")])
def test_either_byte_order(tracer, target, order):
    members = re.findall(r" (m\d+_(\w+))", (tracer.directory / "ctracer_classes.h").read_text())
    values = ", ".join(f".{member} = {VALUES[name]}" for member, name in members)
    state = Elf(build(f'#include "ctracer_classes.h"\nconst struct ctracer_mini_s state = {{ {values} }};',
                      f"clang --target={target} -ffreestanding -I{RUNTIME} -I{tracer.directory}")
                ).constants()["state"]
    records = [record(state, 2 ** 50, pid=70000, comm=b"a:b\n", context=1, order=order),
               record(state, 2 ** 50 + 1, 0, EXIT, 2 ** 50, result=0xdead0000fffffff5, order=order),
               record(state, 2 ** 50 + 2, 1, EXIT, 9, 0, result=-12, pointer=1, order=order),
               record(state, 2 ** 50 + 3, 1, address=8, pointer=2, context=2, comm=b"x" * 16, order=order)]
    text, errors = tracer.convert(chunk(tracer.layout, RECORD_SIZE, [(0, 0)] * 2, records, order=order))
    shown = {name: str(value) for name, value in VALUES.items()}
    assert errors == "" and text.about("kernel") == [["6.1.0-test"]]
    assert text.records == [
        (2 ** 50, 0, 70000, "a%3Ab%0A", "softirq", "entry", "get", "0x1000", 2 ** 50, "", "ok", shown),
        (2 ** 50 + 1, 0, 1, "sh", "task", "exit", "get", "0x1000", 2 ** 50, "-11", "ok", shown),
        (2 ** 50 + 2, 0, 1, "sh", "task", "exit", "put", "0x0", 9, "0xfffffffffffffff4", "null", {}),
        (2 ** 50 + 3, 0, 1, "x" * 16, "hardirq", "entry", "put", "0x8", 2 ** 50 + 3, "", "bad", {})]


def test_files_in_any_order_are_merged_by_time(tracer):
    chunks = [tracer.chunk([1, 4], cpus=3), tracer.chunk([6, 7], cpus=3, first=2),
              tracer.chunk([2, 3, 5, 8], cpu=1, cpus=3), tracer.chunk([], cpu=2, cpus=3)]
    for order in itertools.permutations(chunks):
        text, errors = tracer.convert(b"".join(order))
        assert times(text) == list(range(1, 9)) and errors == ""
        assert [record.cpu for record in text.records] == [0, 1, 1, 0, 1, 0, 0, 1]


def test_a_cut_log_converts_up_to_the_cut(tracer):
    log = tracer.chunk([1, 2, 3])
    for size in range(PROLOGUE_SIZE, len(log), 22):
        text, errors = tracer.convert(log[:size])
        assert times(text) == [1, 2, 3][:(size - PROLOGUE_SIZE) // RECORD_SIZE]
        assert "cut short" in errors and "cut short" in text.about("warning")[0][0]
    for size in 3, 40, PROLOGUE_SIZE - 1:
        assert "cut short" in tracer.convert(log[:size], status=1)[1]
        text, errors = tracer.convert(log + tracer.chunk([4], first=3)[:size])
        assert times(text) == [1, 2, 3] and "cut short" in errors


def test_a_whole_file_behind_a_cut_one_is_kept(tracer):
    text, errors = tracer.convert(tracer.chunk([1, 3], cpus=2)[:-5] + tracer.chunk([2, 4], cpu=1, cpus=2))
    assert times(text) == [1, 2, 4] and "cut short" in errors


def test_losses_reach_the_text(tracer):
    text, errors = tracer.convert(tracer.chunk([1], [(2, 0), (0, 22)], dropped=5, cpus=2) +
                                  tracer.chunk([9], [(3, 0), (0, 22)], dropped=8, cpus=2, first=4))
    assert text.about("cpu") == [["0", "8"]]
    assert [(row[0], *row[-2:]) for row in text.about("function")] == [("get", "3", "0"), ("put", "0", "22")]
    for message in "8 records were dropped", "1 of 2 CPUs", "3 records are missing":
        assert message in errors


def test_logs_that_are_refused(tracer):
    good = tracer.chunk([1])
    for log, message in [
            (b"", "empty"), (b"#ostra:1\n", "not a ctracer log"), (tracer.chunk([1], version=2), "version 2"),
            (good + good, "twice"), (good + tracer.chunk([2], cpu=1, session=8), "two loads"),
            (chunk(tracer.layout, RECORD_SIZE, [(0, 0)] * 2, [record(STATE, 1, probe=2)]), "damaged")]:
        assert message in tracer.convert(log, status=1)[1]
    assert "No such file" in run(tracer.converter, "absent", status=1).stderr


def test_a_log_of_another_build_is_refused(tracer):
    ctracer(kernel(SOURCE + "int patched;"), "s")
    text, errors = tracer.convert(chunk(generated_layout(), RECORD_SIZE, [(0, 0)] * 2, [record(STATE, 1)]), 1)
    assert "another build" in errors and not text.preamble


def test_damage_never_crashes(tracer):
    generator = random.Random(5)
    for _ in range(100):
        log = bytearray(tracer.chunk([1, 3], cpus=2) + tracer.chunk([2], cpu=1, cpus=2))
        for _ in range(3):
            log[generator.randrange(len(log))] = generator.choice([0, 1, 0x80, 0xff])
        Path("log").write_bytes(log)
        done = run(tracer.converter, "log", status=None)
        assert done.returncode == 0 or done.returncode == 1 and done.stderr


def test_drops_are_placed_after_the_records_of_their_chunk(tracer):
    text, _ = tracer.convert(tracer.chunk([1, 2], dropped=5, cpus=2) + tracer.chunk([7], first=2, dropped=5, cpus=2) +
                             tracer.chunk([8, 9], first=3, dropped=6, cpus=2) + tracer.chunk([3], cpu=1, cpus=2))
    assert text.about("gap") == [["2", "7", "5", "0"], ["9", "", "1", "0"]] and text.about("records") == [["6"]]


def test_version_1_stays_readable():
    """The sample is of two HTTP fetches, in Linux 6.12 with two CPUs."""
    with open(SAMPLES / "ctracer-v1.log", "rb") as log:
        text = run(build_converter(SAMPLES / "ctracer-v1.tables"), stdin=log).stdout
    assert text.replace("#records:79\n", "") == (SAMPLES / "ostra-v1.trace").read_text()
    assert [(entry.state["__sk_common.skc_state"], end.state["__sk_common.skc_dport"], end.result)
            for entry, end in TextLog(text).calls("tcp_v4_connect")] == [("7", "8080", "0")] * 2
