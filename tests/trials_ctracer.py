"""ctracer --record in each kernel, with subjects from each compiler. scripts/test-kernels runs these."""

from collections import Counter
from pathlib import Path

import pytest

from support import BUILD
from support.guest import STATE, run_in_guest, trace_in_guest
from support.recording import (FETCH, PRELUDE, Outcome, build_subjects, check_fetches, check_filters, check_mishaps,
                               check_programs, filters_script, mishaps_script, programs_script)
from support.tracing import TextLog

KERNELS = ["6.1", "6.12", "arm64"]
X86_BUILDS = {"O2": "-O2", "O0": "-O0", "cet": "-Os -fcf-protection -fno-plt", "clang-Os": "clang -Os -fuse-ld=lld"}
ARM64_BUILDS = {"O2": "-O2", "O0": "-O0", "pac": "-Os -mbranch-protection=standard"}


@pytest.mark.parametrize("kernel", KERNELS)
def test_sock_from_btf_alone(kernel):
    """6.12 does without tracefs. The second run must sweep up after the first."""
    unmount = "umount /sys/kernel/tracing /sys/kernel/debug" if kernel == "6.12" else ":"
    script = f"""{PRELUDE} {unmount}
        record killed --functions 'tcp_v4_c*' sock -- sh -c 'kill -KILL $PPID'
        record sock sock -- sh -c '{FETCH}'
        mount -t tracefs none /sys/kernel/tracing || true; mount -t debugfs none /sys/kernel/debug || true
        probes sock"""
    out = run_in_guest(script, kernel=kernel,
                       commands=["ctracer"], icount=kernel == "6.12", timeout=3000)
    sock = Outcome(out, "sock")
    print(sock.errors)
    check_fetches(sock.check_whole())
    assert "from BTF" in sock.errors and len(sock.log.about("function")) > 1100
    assert Outcome(out, "killed").status == 137 and (out / "sock.probes").read_text() == ""
    assert kernel != "6.12" or sock.seconds() < 1


@pytest.mark.parametrize("kernel", KERNELS)
def test_programs(kernel):
    builds = ARM64_BUILDS if kernel == "arm64" else X86_BUILDS
    programs = build_subjects(kernel, builds)
    script = PRELUDE + "".join(map(programs_script, builds)) + filters_script("O2") + mishaps_script("O2")
    out = run_in_guest(script, kernel=kernel, commands=["ctracer"], programs=programs, cpus=2, timeout=3000)
    for build in builds:
        check_programs(out, build)
    check_filters(out)
    check_mishaps(out)


def history(records):
    """Without their times, and with the members that nothing changes between the two handlers of a probe."""
    members = [STATE, "__sk_common.skc_dport", "sk_shutdown", "sk_sndbuf", "sk_ack_backlog", "sk_lock.owned",
               "sk_lock.slock", "sk_lock.wq", "sk_userlocks"]
    return Counter((record.pid, record.context, record.event, record.function, record.address, record.result,
                    *(record.state and [record.state[member] for member in members])) for record in records)


def check_agreement(module, bpf):
    check_fetches(bpf)
    assert bpf.about("field") == module.about("field")
    notrace = {name for name, reason in bpf.about("skipped") if reason.startswith("notrace")}
    assert [row[:5] for row in bpf.about("function")] == [
        row[:5] for row in module.about("function") if row[0] not in notrace]
    # Nothing uses a socket while the command sleeps.
    fetches = [record.time for record in bpf.records if record.comm == "wget"]
    start, end = fetches[0] - 10 ** 9, fetches[-1] + 10 ** 9
    by_module, by_bpf = (history(record for record in log.records
                                 if start <= record.time <= end and record.function not in notrace)
                         for log in (module, bpf))
    print(by_module.total(), "records")
    assert by_module.total() > 20000 and (by_module - by_bpf, by_bpf - by_module) == ({}, {})


def test_both_back_ends_agree():
    """One workload runs under both at once, so they must agree call by call."""
    workload = f"""./ctracer-steps load
        ctracer --record /out/bpf.log sock -- sh -c 'sleep 2; {FETCH}; sleep 2'
        cat /sys/kernel/debug/ctracer[0-9]* >/out/ctracer.log"""
    module = trace_in_guest("sock", series="6.12", workload=workload,
                            guest_options=f"--vmlinux --icount --program={BUILD / 'ctracer'}")
    check_agreement(module, TextLog(Path("trace/bpf.log").read_text()))
