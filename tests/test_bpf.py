"""Loading, attaching and the ring, in a guest; and running a command, which needs none."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import BUILD, ROOT, run
from support.guest import compiler_for, run_in_guest

DRIVER = BUILD / "tests/count_probes"
STEPS = range(100, 200)

SCRIPT = """
T=/sys/kernel/tracing
echo 'p:others/theirs do_sys_openat2' >>$T/kprobe_events
try() { name=$1; shift; status=0; "$@" >/out/$name 2>/out/$name.err || status=$?; echo $status >/out/$name.status; }
start() {
    name=$1; shift; "$@" >/out/$name 2>/out/$name.err &
    until grep -qs attached /out/$name.err; do kill -0 $!; sleep 0.1; done
}
events() { cat $T/kprobe_events $T/uprobe_events >/out/$1; }

# The same program, run by somebody else, must not be counted.
mkfifo go; (read word <go; calls 1 || :; echo >go) &
try many count_probes -x $CALLS $STEPS $LEAVES -- sh -c 'echo >go; read word <go; calls 2'
try shared env DWARVES_BPF_ATTACH=shared count_probes -x $CALLS $LEAVES -- calls 2
(read word <go; exec calls 2) & target=$!
start process env DWARVES_BPF_ATTACH=shared count_probes -p $target -x $CALLS $LEAVES; echo >go; wait $!
try kernel count_probes $KPROBES -- calls 5
try kernel-multi env DWARVES_BPF_ATTACH=multi,single count_probes $KPROBES -- calls 5
try namespace unshare -pf count_probes -x $CALLS $LEAVES -- calls 2
try overflow count_probes -s -r 4096 -x $CALLS $LEAVES -- calls 100
try faulty count_probes -f $KPROBES -- calls 1
try faulty-log env DWARVES_BPF_LOG=1 count_probes -f $KPROBES -- calls 1
try nowhere count_probes no_such_function -- touch /out/ran
events after-exits

export DWARVES_BPF_ATTACH=shared
start living count_probes $KPROBES; living=$!
start killed count_probes -x $CALLS $LEAVES; kill -KILL $!; wait $! || :
events after-kill
try sweeper count_probes $KPROBES -- true
events after-sweep
kill -INT $living; wait $living
events after-interrupt
unset DWARVES_BPF_ATTACH

try unprivileged su nobody -c "count_probes $KPROBES -- true"
umount $T; umount /sys/kernel/debug/tracing || :; umount /sys/kernel/debug
try unmounted count_probes $KPROBES -- calls 5
mount -t securityfs none /sys/kernel/security; echo confidentiality >/sys/kernel/security/lockdown
try locked count_probes $KPROBES -- true
"""


def file_offsets(program):
    address, offset = re.search(r"\.text +PROGBITS +(\w+) (\w+)", run("readelf", "-SW", program).stdout).groups()
    symbols = re.findall(r"(\w+) T (\w+)", run("nm", program).stdout)
    return {name: int(value, 16) - int(address, 16) + int(offset, 16) for value, name in symbols}


def table(out, name):
    rows = [line.split("\t") for line in (out / name).read_text().splitlines()]
    assert rows, (out / f"{name}.err").read_text()
    return [(row[0], *map(int, row[1:])) for row in rows]


def leaves(method, rounds, tasks=3):
    """Each task calls leaf(3), and jumps_to_leaf(10), which ends in leaf(11)."""
    calls = tasks * rounds
    return [(method, 2 * calls, 2 * calls, 14 * calls, 28 * calls), (method, calls, calls, 10 * calls, 22 * calls)]


def check_attaching(kernel):
    run(*compiler_for(kernel), "-O2", "-pthread", ROOT / "tests/programs/bpf/calls.c", "-o", "calls")
    offsets = file_offsets("calls")
    settings = {"CALLS": Path("calls").resolve(), "STEPS": " ".join(str(offsets[f"step_{n}"]) for n in STEPS),
                "LEAVES": f"{offsets['leaf']} {offsets['jumps_to_leaf']}",
                "KPROBES": "__x64_sys_getpriority no_such_function"}
    out = run_in_guest("".join(f"{name}='{value}'\n" for name, value in settings.items()) + SCRIPT, kernel=kernel,
                       commands=["tests/count_probes"], programs=[Path("calls")])
    is_new = kernel == "6.12"
    best = "uprobe.multi" if is_new else "shared events"
    nothing_lost = ("lost", 0, 0, 0, 0)

    assert table(out, "many") == [*((best, 6, 6, 6 * n, 12 * n) for n in STEPS), *leaves(best, 2), nothing_lost]
    assert (out / "many.status").read_text() == "7\n"
    assert table(out, "process") == [*leaves("shared events", 2, tasks=2), nothing_lost]
    for name, method in [("shared", "shared events"), ("namespace", best if is_new else "perf_event_open")]:
        assert table(out, name) == [*leaves(method, 2), nothing_lost], name
    for name, method in [("kernel", "kprobe.session" if is_new else "shared events"),
                         ("kernel-multi", "kprobe.multi" if is_new else "perf_event_open"),
                         ("unmounted", "kprobe.session" if is_new else "perf_event_open")]:
        found, missing, lost = table(out, name)
        assert found[:3] + found[4:] == (method, 15, 15, 15 * 20)  # the call gives 20 less the nice value
        assert (missing, lost) == (("the running kernel has no such symbol", 0, 0, 0, 0), nothing_lost)

    *sites, (_, lost, told, _, _) = table(out, "overflow")
    assert 0 < lost == told == 2 * 9 * 100 - sum(site[1] + site[2] for site in sites)

    assert re.search(r"verifier refuses .*invalid mem access.*, at `record.value = ", (out / "faulty.err").read_text())
    assert re.search(r"processed \d+ insns.*verifier refuses", (out / "faulty-log.err").read_text(), re.DOTALL)
    assert "no_such_function+0: the running kernel has no such symbol" in (out / "nowhere.err").read_text()
    assert not (out / "ran").exists()

    def groups(name):
        return {re.sub(r"\d+", "", line.split("/")[0].split(":")[1]) + (" file" if "/proc" in line else "")
                for line in (out / name).read_text().splitlines()}

    assert groups("after-exits") == groups("after-interrupt") == {"others"}
    assert groups("after-kill") == {"others", "dwarves_bpf_", "dwarves_bpf_ file"}
    assert groups("after-sweep") == {"others", "dwarves_bpf_"}

    assert re.search(r"lacks CAP_BPF and CAP_PERFMON \(CapEff is 0\).*setcap cap_bpf,cap_perfmon\+ep /\S+count_probes",
                     (out / "unprivileged.err").read_text())
    assert re.search("lockdown is confidentiality.*lockdown=integrity", (out / "locked.err").read_text())


@pytest.mark.guest
def test_every_method_counts_every_call_and_leaves_nothing():
    check_attaching("6.1")


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -SEGV $$", 128 + signal.SIGSEGV)])
def test_the_status_of_the_command_is_ours(script, status):
    run(DRIVER, "-n", "--", "sh", "-c", script, status=status)


def test_a_command_that_cannot_run_is_named():
    Path("plain").touch()
    assert "cannot run ./absent: No such file" in run(DRIVER, "-n", "--", "./absent", status=127).stderr
    assert "cannot run ./plain: Permission denied" in run(DRIVER, "-n", "--", "./plain", status=126).stderr


def test_the_command_inherits_no_descriptor_and_no_blocked_signal():
    for argv in ["ls", "/proc/self/fd"], ["grep", "^Sig[BI]", "/proc/self/status"]:
        assert run(DRIVER, "-n", "--", *argv).stdout == run(*argv).stdout


def test_a_signal_is_passed_on_and_a_second_one_kills():
    script = "trap 'echo got' TERM; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([DRIVER, "-n", "--", "sh", "-c", script], stdout=subprocess.PIPE, text=True) as process:
        for expected in "ready\n", "got\n":
            assert process.stdout.readline() == expected
            os.kill(process.pid, signal.SIGTERM)
        assert process.wait() == 128 + signal.SIGKILL
