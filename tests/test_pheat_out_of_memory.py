"""As in test_out_of_memory.py: each request for memory fails in turn, while a profile is read."""

import pytest

import test_out_of_memory
from support import ROOT, run
from test_pheat_report import profile_of, program

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize("line", ["pheat report -g -s comm,symbol -i perf.data", "pheat info --json -i pipe.data"])
def test_any_one_request_may_fail(line, tmp_path):
    run("gcc", "-shared", "-fPIC", "-O1", ROOT / "tests/support/failing_allocator.c", "-o", "allocator.so")
    data = profile_of(program(), {"get_y": 2, "twice": 1})
    data.fork(1, 2)
    data.mmap(2, 0x1000, 0x1000, "/no/lib.so")
    data.sample(2, 0x1800)
    data.write()
    (tmp_path / "pipe.data").write_bytes(data.as_pipe(compression=81))
    test_out_of_memory.test_any_one_request_may_fail(line, tmp_path)
