"""What ctracer --record must do in any guest: parts of a script, each with the check of what it leaves."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from .commands import ROOT, run
from .guest import STATE, compiler_for
from .tracing import TextLog

SUBJECTS = ROOT / "tests/programs/ctracer"
FETCH = "for i in $(seq 20); do wget -q -O /tmp/copy http://127.0.0.1:8080/file; done"
PRELUDE = r"""
mkdir /www; head -c 65536 /dev/zero >/www/file; httpd -p 127.0.0.1:8080 -h /www
# NAME COMMAND...: keep its output, its errors and its status.
keep() { name=$1; shift; status=0; "$@" >/out/$name.out 2>/out/$name.err || status=$?
         echo $status >/out/$name.status; }
record() { name=$1; shift; keep $name ctracer --record /out/$name.log $usual "$@"; }
await() { until grep -q "$2" $1 2>/dev/null; do sleep 0.1; done; }
probes() { cat /sys/kernel/tracing/[ku]probe_events /sys/kernel/debug/kprobes/list >/out/$1.probes
           cat /sys/kernel/tracing/enabled_functions >>/out/$1.probes 2>/dev/null || true; }
"""


class Outcome:
    """What `keep` and `record` have left."""

    def __init__(self, out, name):
        self.path = out / f"{name}.log"
        self.output, self.errors, status = ((out / f"{name}.{kind}").read_text() for kind in ("out", "err", "status"))
        self.status = int(status)
        self.log = TextLog(self.path.read_text()) if self.path.exists() else None

    def check_whole(self):
        """It ends with its true count, and has lost nothing."""
        assert self.log.preamble[0] == ["#ostra", "2"] and self.log.preamble[-1][0] == "#end", self.errors
        assert int(self.log.about("end")[0][0]) == len(self.log.records) and not self.log.about("gap")
        return self.log

    def results(self, function):
        return [end.result for _, end in self.log.calls(function)]

    def entries(self):
        return Counter(unquote(record.function) for record in self.log.records if record.event == "entry")

    def lost(self):
        return sum(int(gap[2]) for gap in self.log.about("gap"))

    def seconds(self):
        """Those of attaching and detaching together."""
        times = re.findall(r"(?:attached by .*|detached) in ([\d.]+) s", self.errors)
        assert len(times) == 2
        return sum(map(float, times))


def check_fetches(log):
    """What TCP must do for 20 fetches. Its states are 1 established, 2 SYN sent, 3 SYN received, 7 closed."""
    assert [(entry.comm, end.state["__sk_common.skc_dport"], end.result)
            for entry, end in log.calls("tcp_v4_connect")] == [("wget", "8080", "0")] * 20
    changes = Counter((entry.state[STATE], end.state[STATE]) for entry, end in log.calls("tcp_set_state"))
    assert [changes[change] for change in [("7", "2"), ("2", "1"), ("3", "1")]] == [20] * 3
    assert {entry.context for entry, _ in log.calls("tcp_v4_connect")} == {"task"}
    assert [entry.context for entry, _ in log.calls("tcp_conn_request")] == ["softirq"] * 20


def build_subjects(kernel, builds):
    """Each of `builds` is a directory's name, and flags that may start with a compiler."""
    for name, flags in builds.items():
        c, cxx, flags = compiler_for(kernel), compiler_for(kernel, "c++"), flags.split()
        if flags[0] == "clang":
            c, cxx, flags = ["clang"], ["clang++"], flags[1:]
        Path(name).mkdir()
        for compiler, output, *rest in [
                (c, "calls", SUBJECTS / "calls.c", "-no-pie"), (c, "threads", SUBJECTS / "threads.c", "-pthread"),
                (c, "libconn.so", SUBJECTS / "library.c", "-shared", "-fPIC"),
                (c, "client", SUBJECTS / "client.c", "-fPIE", "-pie", f"-L{name}", "-lconn", "-Wl,-rpath,$ORIGIN"),
                (cxx, "throws", SUBJECTS / "throws.cpp")]:
            run(*compiler, "-g", *flags, "-o", f"{name}/{output}", *rest)
    # The C library loads libgcc_s for backtrace(), and `throws` brings it along.
    return [Path(name, program) for name in builds for program in ("calls", "threads", "client", "throws")]


def programs_script(build):
    return f"""
        cd {Path(build).resolve()}
        keep {build}-calls-plain ./calls; record {build}-calls -x ./calls conn -- ./calls
        record {build}-threads -x ./threads conn -- ./threads 4 100
        keep {build}-client-plain ./client; record {build}-client -x ./client -x ./libconn.so conn -- ./client
        keep {build}-throws-plain ./throws; record {build}-throws -x ./throws bank::account -- ./throws
    """


def traced_like_plain(out, name):
    traced, plain = Outcome(out, name), Outcome(out, f"{name}-plain")
    assert (traced.output, traced.status) == (plain.output, plain.status) and plain.output, traced.errors
    traced.check_whole()
    return traced


def encloses(outer, inner):
    return outer[0].time < inner[0].time and inner[1].time < outer[1].time


def check_calls(traced):
    log = traced.log
    assert traced.entries() == {
        "conn_open": 2, "conn_send": 13, "conn_peek": 4, "conn_forward": 1, "conn_through_helper": 1,
        "conn_dispatch": 1, "conn_through_libc": 1, "conn_maybe": 2, "conn_switch": 7, "conn_last": 1,
        "conn_depth": 100, "conn_on_stack": 1, "conn_frames": 1, "conn_fail": 1, "conn_free": 1}
    assert len(log.records) == 2 * traced.entries().total() - 1 and not log.calls("conn_fail")
    assert log.calls("conn_open")[0][1].state == {"id": "1", "state": "1", "sent": "0", "credit": "-7", "is_busy": "0",
                                                  "load": "0.1", "ratio": "2.5", "queue": "2"}
    sums = [str(sum(range(count + 1))) for count in range(11)]
    assert [(entry.state["sent"], end.state["sent"]) for entry, end in log.calls("conn_send")[:10]] == list(
        zip(sums, sums[1:]))
    for function, results in {"send": [*sums[1:], 100, 1105, 1107], "peek": [-1, 0, 0, -2], "forward": [100],
                              "through_helper": [1100], "dispatch": [1105], "maybe": [-1, 1107], "last": [9],
                              "switch": [1, -7, 3, 1, 16, ord("2"), -1], "depth": range(1, 101),
                              "on_stack": [22]}.items():
        assert traced.results(f"conn_{function}") == list(map(str, results)), function
    # Optimized, it jumps to the C library and is seen no more.
    assert traced.results("conn_through_libc") == (["2"] if "O0" in traced.path.name else [""])
    assert ("without a result" in traced.errors) == ("O0" not in traced.path.name)
    assert encloses(log.calls("conn_forward")[0], log.calls("conn_send")[10])
    assert encloses(log.calls("conn_dispatch")[0], log.calls("conn_send")[11])
    assert log.calls("conn_through_helper")[0][1].state["sent"] == "1100"
    assert [entry.pointer for entry, _ in log.calls("conn_peek")] == ["ok", "null", "ok", "ok"]
    assert (len({record.address for record in log.records}), len({record.pid for record in log.records})) == (3, 2)
    assert sorted(log.about("thread")) == sorted([str(pid)] * 2 for pid in {record.pid for record in log.records})
    assert log.calls("conn_free")[0][0].state["state"] == "-3"


def check_threads(traced):
    threads = {}
    for entry, end in traced.check_whole().calls("conn_send"):
        threads.setdefault((int(entry.state["id"]), entry.pid), []).append((int(entry.state["sent"]), int(end.result)))
    assert len({pid for _, pid in threads}) == 4
    processes = dict(traced.log.about("thread"))
    assert set(processes) == {str(pid) for _, pid in threads} and len(set(processes.values()) - set(processes)) == 1
    assert [steps for _, steps in sorted(threads.items())] == [
        [(size * i, size * (i + 1)) for i in range(100)] for size in range(1, 5)]


def check_client(traced):
    assert traced.entries() == {"conn_request": 3, "library_send_twice": 4, "library_send": 8}
    assert traced.results("library_send") == ["0", "0", "10", "20", "30", "40", "50", "60"]
    assert traced.results("library_send_twice") == ["0", "20", "40", "60"]
    # The dynamic linker binds the first call, which the recorder then cannot follow.
    assert traced.results("conn_request")[1:] == ["40", "60"]
    assert {name: module for name, module, *_ in traced.log.about("function")} == {
        "conn_request": "client", "library_send": "libconn.so", "library_send_twice": "libconn.so"}


def check_throws(traced):
    assert traced.entries() == {"bank::account::account": 1, "bank::account::~account": 1, "bank::audit": 1,
                                "bank::account::try_pay": 5, "bank::account::pay": 6, "bank::account::withdraw": 6}
    name = "bank%3A%3Aaccount%3A%3A{}".format
    assert traced.results(name("withdraw")) == ["70", "40", "10"] and traced.results(name("pay")) == ["140", "80", "20"]
    assert traced.results(name("try_pay")) == ["1", "1", "1", "0", "0"]
    assert traced.log.calls(name("~account"))[0][0].state == {"entries": "3", "balance": "10", "refusals": "2"}


def check_programs(out, build):
    check_calls(traced_like_plain(out, f"{build}-calls"))
    check_threads(Outcome(out, f"{build}-threads"))
    assert Outcome(out, f"{build}-threads").output == "1000\n"
    check_client(traced_like_plain(out, f"{build}-client"))
    check_throws(traced_like_plain(out, f"{build}-throws"))


def filters_script(build):
    return f"""
        cd {Path(build).resolve()}
        record changes --changes_only -x ./calls conn -- ./calls
        record where --where 'sent>=1100 && state==OPEN || id==2' --functions 'conn_send,conn_free,conn_open' \
            -x ./calls conn -- ./calls
        ./client /tmp/go >/tmp/client.out & client=$!; await /tmp/client.out running
        (await /out/running.log '#ostra'; echo >/tmp/go) &
        record running -p $client conn
    """


def check_filters(out):
    changes, where = Outcome(out, "changes"), Outcome(out, "where")
    assert changes.entries() == {"conn_open": 2, "conn_send": 13, "conn_forward": 1, "conn_through_helper": 1,
                                 "conn_dispatch": 1, "conn_maybe": 1, "conn_free": 1}
    assert len(changes.check_whole().records) + int(changes.log.about("filtered")[0][0]) == 2 * 137 - 1
    # conn_free does not meet the condition, but ends the life of an object in the log.
    assert [(end.function, end.result) for end in where.check_whole().records if end.event == "exit"] == [
        ("conn_send", "1105"), ("conn_send", "1107"), ("conn_free", ""), ("conn_open", "")]
    Outcome(out, "running").check_whole()
    check_client(Outcome(out, "running"))


def mishaps_script(build):
    """A job of the shell ignores SIGINT, so Ctrl-C comes from the command, to a process group of their own."""
    return f"""
        cd {Path(build).resolve()}; few='--functions=tcp_v4_connect,tcp_set_state,tcp_close'
        SUDO_UID=65534 record crash -x ./threads conn -- ./threads 4 100 abort; probes crash
        test "$(stat -c %u:%a /out/crash.log)" = 65534:600
        keep interrupted setsid ctracer --record /out/interrupted.log --btf $few sock -- \
            sh -c 'wget -q -O /tmp/copy http://127.0.0.1:8080/file; kill -INT 0; sleep 1000'
        probes interrupted
        record killed -x ./calls conn -- sh -c './calls; until grep -q :exit:conn_open /out/killed.log; do sleep 0.1
                                                done; kill -KILL $PPID'
        record overflow --buffer_mb=1 -x ./threads conn -- \
            sh -c 'kill -STOP $PPID; ./threads 1 5000; kill -CONT $PPID
                   until [ $(grep -c :exit: /out/overflow.log) -gt 2000 ]; do sleep 0.1; done; ./threads 1 10'
        probes rerun
        mkdir /small; mount -t tmpfs -o size=64k none /small
        keep full ctracer --record /small/full.log -x ./threads conn -- ./threads 4 250; cp /small/full.log /out
        keep unprivileged su nobody -c '/usr/local/bin/ctracer --record /tmp/none.log -x ./calls conn -- ./calls'
        test ! -e /tmp/none.log; probes end
    """


def check_no_invention(outcome, total):
    """Each record is there or is counted, and those that are there are right."""
    log = outcome.log
    assert log.records and outcome.lost() and len(log.records) + outcome.lost() == total
    assert int(log.about("end")[0][0]) == len(log.records) and f"{outcome.lost()} lost" in outcome.errors
    assert all(int(end.result) == int(entry.state["sent"]) + int(entry.state["id"])
               for entry, end in log.calls("conn_send"))


def check_mishaps(out):
    assert {path.stem: path.read_text() for path in out.glob("*.probes")} == dict.fromkeys(
        ["crash", "interrupted", "rerun", "end"], "")
    crash, interrupted, killed, overflow, full, unprivileged = (
        Outcome(out, name) for name in ["crash", "interrupted", "killed", "overflow", "full", "unprivileged"])
    check_threads(crash)
    assert (crash.status, interrupted.status, killed.status, overflow.status, full.status) == (134, 130, 137, 0, 1)
    assert interrupted.check_whole().about("end")[0][2] == "interrupted"
    assert interrupted.results("tcp_v4_connect") == ["0"]
    assert killed.log.records and not killed.log.about("end")
    check_no_invention(overflow, 2 * 5010)
    (start, end, _), = overflow.log.about("gap")
    first_run = [record.time for record in overflow.log.records if record.pid == overflow.log.records[0].pid]
    assert (int(start), int(end)) == (first_run[-1], overflow.log.records[len(first_run)].time)
    check_no_invention(full, 2 * 1000)
    assert "No space left on device" in full.errors and full.output == "2500\n"
    assert (unprivileged.status, unprivileged.output) == (1, "") and "CAP_BPF" in unprivileged.errors
