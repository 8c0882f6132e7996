"""In random programs, every definition that pprobe prints fires as often as the source runs, with its values."""

import collections
from pathlib import Path

import pytest

from support.commands import run
from support.probes import observe
from support.random_probes import SUPPORT, Program
from support.seeds import assert_no_faults, each_seed, generator

FLAGS = ["-g", "-w", "-fwrapv", "program.c", "support.o"]


@each_seed
@pytest.mark.parametrize("compiler, least_share", [
    ("gcc -O0", 0.7), ("gcc -O2", 0.4), ("gcc -Os -gdwarf-4 -no-pie", 0.4), ("clang -O0", 0.7), ("clang -O2", 0.1)])
def test_each_request_is_right_or_refused(compiler, least_share, seed):
    program = Program(generator(seed, compiler))
    Path("program.c").write_text(program.text)
    run("gcc", "-O2", "-xc", "-c", "-", "-o", "support.o", input=SUPPORT)
    run("gcc", "-DTELL", *FLAGS, "-o", "telling")
    run(*compiler.split(), *FLAGS, "-o", "program")
    expected = collections.defaultdict(list)
    for line in run("./telling").stdout.splitlines():
        number, value = map(int, line.split())
        expected[number].append((value,))

    observed = observe("program", [" ".join(request) for request in program.requests])
    answered = [number for number, hits in enumerate(observed) if not isinstance(hits, str)]
    assert_no_faults([f"{program.requests[number]}: {sorted(observed[number], key=str)[:12]}, "
                      f"not {sorted(expected[number], key=str)[:12]}"
                      for number in answered
                      if collections.Counter(observed[number]) != collections.Counter(expected[number])])
    assert len(answered) >= least_share * len(observed)
