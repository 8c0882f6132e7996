"""Samples are attributed to the members that a running program really accessed."""

import json
import os
from collections import defaultdict
from pathlib import Path

import pytest

from support import real_input
from support.access_programs import program
from support.accesses import ARM64, PID, Functions, Truth, build_traced, claims, sample_every_instruction
from support.commands import BUILD, command, output_of, run
from support.compiler import driver, with_compilers
from support.perf_data import ADDR, EXACT, IP, TID, TIME, USER, Event, PerfData
from support.seeds import assert_no_faults, each_seed, generator

LEAST_NAMED = {"exact": 0.9, "timer": 0.9, "address": 0.98}


def traced(seed, compiler):
    name, *flags = compiler.split()
    path = build_traced(seed, [*driver(name), *flags], "++" in name)
    return Truth(path, run(f"./{path}").stdout)


@each_seed
@with_compilers(["gcc -O0", "gcc -O2", "g++ -O3 -fno-pie -no-pie -gdwarf-4", "gcc -Os -flto", "clang++ -O0",
                 "clang -O2 -fPIC", "clang++-19 -O3 -fno-omit-frame-pointer", "gcc-16 -O2", "clang-22 -O2"])
def test_members_are_those_that_the_program_accessed(seed, compiler):
    truth = traced(seed, compiler)
    for kind, least in LEAST_NAMED.items():
        verdicts, faults = truth.judge(kind)
        assert_no_faults(faults)
        assert verdicts.total() > 100
        assert verdicts["named"] / verdicts.total() >= max(least, 0.95 * ("-O0" in compiler)), (kind, verdicts)


@each_seed
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O3 -march=armv8.4-a"])
def test_arm64_code_accesses_what_x86_code_does(seed, flags):
    """It cannot run here. But both machines lay these structs out alike, and unoptimized code omits no access."""
    truth, accessed = traced(seed, "clang++ -O0"), defaultdict(set)
    for address, before, _ in truth.faults:
        accessed[truth.functions.at(before[truth.machine.pc] - truth.bias)] |= truth.names_at(address, 4)
    Path("arm64.cc").write_text(program(seed, is_cxx=True))
    run("clang++", "--target=aarch64-linux-gnu", *flags.split(), "-g", "-w", "-fno-rtti", "-fno-threadsafe-statics",
        "-fPIC", "-shared", "-nostdlib", "-fuse-ld=lld", "-Wl,--build-id", "arm64.cc", "-o", "arm64.so")
    functions, named, faults = Functions("arm64.so"), defaultdict(set), []
    # These copy whole members in pieces, or call memcpy(); and a class's own objects are in the frame.
    patterns = {name for name in accessed if name.startswith("k_")} - {"k_copy", "k_cleared", "k_range", "k_lambda"}
    for row in sample_every_instruction("arm64.so", ARM64):
        function = functions.at(row.address)
        if function in patterns and row.outcome == "member":
            named[function] |= claims(row)
            if not claims(row) & accessed[function]:
                faults.append(f"{function} at {row.address:#x}: {row.member}, not {sorted(accessed[function])}")
    assert_no_faults(faults)

    def leaves(names):
        return {path.rpartition(".")[2] for _, path in names}

    wanted = [(function, leaf) for function in patterns for leaf in leaves(accessed[function])
              if not any(word in function for word in ("unnamed", "union", "bits"))]
    missed = [(function, leaf) for function, leaf in wanted if leaf not in leaves(named[function])]
    assert len(wanted) > 80 and len(missed) <= len(wanted) // 10, missed


def test_an_instruction_that_is_recalled_decodes_as_it_would_anew():
    run("objcopy", "-O", "binary", "--only-section=.text", run("gcc", "-print-file-name=libc.so.6").stdout.strip(),
        "code")
    with open("code") as code:
        assert output_of("tests/recall_instructions", stdin=code) == ""


@pytest.mark.threads
def test_threads_make_no_difference_to_a_report():
    """Enough samples that they are merged several times, in enough code that its functions are shared out."""
    python, random = real_input("python"), generator(0, "threads")
    functions = random.sample(Functions(python).all, 150)
    profile = PerfData(Event("cycles", type=0, precise=2, fields=IP | TID | TIME | ADDR))
    for pid in (PID, PID + 1):
        profile.load(pid, python, 0)
    for _ in range(40000):
        start, size, _ = random.choice(functions)
        profile.sample(PID + random.randrange(2), start + random.randrange(size), misc=USER | EXACT,
                       address=0x70000000 + 8 * random.randrange(500))
    report = ["report", "--sort=instruction", "--json", "-i", profile.write()]
    alone = run("taskset", "-c", min(os.sched_getaffinity(0)), BUILD / "pheat", *report).stdout
    assert command("pheat", *report).stdout == alone
    items = json.loads(alone)["items"]
    assert sum(item["samples"] for item in items) == 40000 and sum(bool(item["member"]) for item in items) > 300
