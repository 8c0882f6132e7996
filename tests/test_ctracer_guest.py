"""The whole workflow of each back end, in Debian's kernel under QEMU."""

from pathlib import Path

import pytest

from support import ROOT, recording, run
from support.guest import STATE, check_fetches, report, run_in_guest, trace_in_guest

pytestmark = pytest.mark.guest


def test_sock_in_debians_kernel():
    log = trace_in_guest("sock")
    check_fetches(log)
    assert 'TCP_CLOSE → TCP_SYN_SENT">20<' in report("sock", log, STATE)
    Path("trace/mine.fields").touch()
    run("make", "-C", "trace", "clean")
    assert [path.name for path in Path("trace").glob("*.fields")] == ["mine.fields"]
    assert [path.name for path in Path("trace").glob("*ctracer*") if not path.is_symlink()] == ["ctracer.log"]


def test_recording_with_bpf():
    """Each probe costs this kernel 50 ms, so tests/trials_ctracer.py is left to trace all methods."""
    script = f"""{recording.PRELUDE} usual=--buffer_mb=2
        record sock --functions 'tcp_v4_connect,tcp_set_state,tcp_conn_request,security_sk_*' sock -- \\
            sh -c '{recording.FETCH}'
        {recording.programs_script("O2")} {recording.filters_script("O2")} {recording.mishaps_script("O2")}"""
    out = run_in_guest(script, commands=["ctracer"], programs=recording.build_subjects("6.1", {"O2": "-O2"}))
    recording.check_fetches(recording.Outcome(out, "sock").check_whole())
    recording.check_programs(out, "O2")
    recording.check_filters(out)
    recording.check_mishaps(out)
    for name, verdict in {"sock": "No record was dropped", "killed": "The log is incomplete",
                          "full": f"{recording.Outcome(out, 'full').lost():,} records were dropped"}.items():
        run("/usr/bin/python3", "-B", ROOT / "ctracer/ostra/ostra-cg", "-o", name, out / f"{name}.log")
        assert verdict in Path(name, "index.html").read_text()
