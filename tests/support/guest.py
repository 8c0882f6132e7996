"""Tracing in a QEMU guest, through scripts/ctracer-guest. Everything is left in ./trace."""

import re
from collections import Counter
from pathlib import Path

from .commands import BUILD, ROOT, run
from .tracing import TextLog

STATE = "__sk_common.skc_state"


def boot(name, *settings, series="", cpus=1, workload="", modules=""):
    """Build the module with every warning an error, and run a guest that must end unhurt."""
    run("cmake", "--install", BUILD, "--prefix", Path("prefix").resolve())
    Path("workload").write_text(workload)
    run(ROOT / "scripts/ctracer-guest", "-c", cpus, *(["-k", series] if series else []),
        *(["-w", "workload"] if workload else []), "prefix", "trace", name, "W=1", "KCFLAGS=-Werror",
        *settings, env={"GUEST_MODULES": modules}, timeout=None)
    messages = Path("trace/dmesg.log").read_text()
    assert not re.search("Oops|BUG|WARNING:|Call Trace", messages[messages.index("Run /init"):])
    return messages


def trace_in_guest(name, *settings, **options):
    boot(name, *settings, **options)
    return TextLog(run("trace/ctracer2ostra", "trace/ctracer.log").stdout)


def dropped(log):
    return sum(int(count) for _, count in log.about("cpu"))


def check_fetches(log):
    """What TCP must do for 20 fetches. Its states are 1 established, 2 SYN sent, 3 SYN received, 7 closed."""
    assert sum(error == "0" for *_, error in log.about("function")) >= 1200
    assert dropped(log) == 0 and not log.about("warning")
    assert [(entry.comm, end.state["__sk_common.skc_dport"], end.result)
            for entry, end in log.calls("tcp_v4_connect")] == [("wget", "8080", "0")] * 20
    changes = Counter((entry.state[STATE], end.state[STATE]) for entry, end in log.calls("tcp_set_state"))
    assert [changes[change] for change in [("7", "2"), ("2", "1"), ("3", "1")]] == [20] * 3
    times = [record.time for record in log.records]
    assert times == sorted(times)
    assert {(record.address, record.pointer) for record in log.records if record.address == "0x0"} == {
        ("0x0", "null")}
    assert {"task", "softirq"} <= {record.context for record in log.records}


def report(name, log, member):
    """Make the report, and return the page of one member."""
    run("make", "-C", "trace", "callgraphs", "LOG=ctracer.log")
    index = [columns[0] for columns in log.about("field")].index(member)
    return Path(f"trace/{name}.callgraphs/member-{index}.html").read_text()
