"""stracer on the kernels that CI does not boot, and the questions that take it too long."""

import re
from pathlib import Path

import pytest

from support import stracer
from support.commands import run
from support.guest import compiler_for, run_in_guest
from support.stracer import PROGRAMS, assert_in_order

# The marks that each question of targets.sh must show. subject.c tells who makes which.
MARKS = {
    "thread": "123", "lone_thread": "1", "process": "0123", "lone_process": "012", "lone_command": "012",
    "hidden": "3", "user": "12", "cpu": "1", "cgroup": "12", "namespace": "0123", "whole_namespace": "0",
    "foreign_proc": "0123", "into_namespace": "0123",
}
REFUSALS = {
    "no_cgroups": "mount -t cgroup2", "bad_filter": "refuses the filter 'nothing == 1'",
    "foreign_process": "mount -t proc", "no_capability": "lacks CAP_BPF and CAP_PERFMON .*setcap",
    "one_capability": "lacks CAP_PERFMON", "closed_tracefs": "mode 700 .*remount",
    "paranoid": "perf_event_paranoid is 3.*sysctl", "no_tracefs": "mount -t tracefs",
}
STATUSES = {"killed": 139, "missing": 127, "interrupt": 130, "interrupt_record": 9} | dict.fromkeys(REFUSALS, 1)


@pytest.mark.parametrize("kernel", ["6.12", "arm64"])
def test_tracing(kernel):
    stracer.check_all(stracer.ask_guest(kernel, rounds=3), kernel)


def marks(text, name):
    return "".join(sorted(re.findall(rf"subject/\d+ {name}\(.*pid: 500000(\d)", text)))


def check_memory(text):
    """After two floods have filled the buffers, 210,000 more calls in 1,200 more threads take no more."""
    sizes = [int(size) for size in re.findall(r"(\d+) kB", text)]
    assert len(sizes) == 8 and sizes[-1] < min(sizes[1] + 512, 8192), sizes


def check_answers(out):
    text = {path.stem: path.read_text() for path in out.glob("*.txt")}
    statuses = {path.stem: int(path.read_text()) for path in out.glob("*.status")}
    if statuses.pop("no_controller"):
        assert "cgroup.subtree_control" in (out / "no_controller.err").read_text()
    assert {name: status for name, status in statuses.items() if status} == STATUSES
    for name, message in REFUSALS.items():
        assert re.search(message, (out / f"{name}.err").read_text())
    assert {name: marks(text[name], "getpgid") for name in MARKS} == MARKS
    assert {name: marks(text[name], "syscalls:sys_enter_getpgid") for name in MARKS} == MARKS
    assert marks(text["filter"], "syscalls:sys_enter_getpgid") == "2"
    assert "subject/2 getpgid(pid: 5000000" in text["namespace"]
    assert text["most"].count(" = ") == 3 == len(stracer.items_in(out / "most_json.txt"))
    assert re.findall(r"tv_sec: (\d+),", text["duration"]) == ["1", "2", "1000"]
    assert_in_order(text["attached"], r"read\(fd: 0.* \.\.\.\n", r"read\(.*\) = 1\n", "pid: 5000000")
    for name in "callers", "namespace_chain":
        assert_in_order(text[name], r"getsid\(\)", "innermost", "outer")
    assert_in_order(text["interrupt"], r"nanosleep\(.*tv_sec: 1000", "Summary of events")
    assert "Summary of events" in text["interrupt_all"] and '"ready\\n"' in text["interrupted"]
    assert_in_order(text["two_capabilities"], r'openat\(.*"/etc/passwd"')
    assert len(re.findall(r"probe:icmp_rcv\(.*\n +icmp_rcv .*\n(?: {39}.*\n){4}", text["probe"])) == 2
    assert_in_order(text["user_probe"], r"probe_subject:mark\(.*number: 0x5\)\n +mark .*\n +main ", "pid: 5000005")
    stracer.check_flood(out / "failing_flood.txt", out / "failing_flood.err")
    check_memory(text["memory"])
    check_memory(text["memory_events"])


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_targets_and_refusals(kernel):
    run(*compiler_for(kernel), "-O1", "-static", "-pthread", "-g", PROGRAMS / "subject.c", "-o", "subject")
    check_answers(run_in_guest((PROGRAMS / "targets.sh").read_text(), kernel=kernel, commands=["stracer", "pprobe"],
                               programs=[Path("subject")], cpus=2, append="transparent_hugepage=never"))
