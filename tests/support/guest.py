"""QEMU guests: any script through scripts/guest, and ctracer's module through scripts/ctracer-guest."""

import re
from collections import Counter
from pathlib import Path

from .commands import BUILD, ROOT, SETTINGS, run
from .tracing import TextLog

STATE = "__sk_common.skc_state"


def run_in_guest(script, *, kernel="6.1", commands=(), programs=(), files=(), modules=(), vmlinux=False, cpus=1,
                 memory=1024, icount=False, append="", timeout=900, out="out"):
    """Run a BusyBox script that must succeed and leave the kernel unhurt. Return the directory that was its /out.

    `commands` are ours, by name, and are built for arm64 if that is the kernel. `files` are paths, or pairs of a
    path and where it goes. `scripts/guest --help` explains the rest.
    """
    build = BUILD
    if kernel == "arm64" and commands:
        run(ROOT / "scripts/cross-build", *commands, timeout=None)
        build = ROOT / "build-arm64"
    options = [f"--kernel={kernel}", f"--cpus={cpus}", f"--memory={memory}", f"--timeout={timeout}",
               f"--append={append}", *["--vmlinux"] * vmlinux, *["--icount"] * icount]
    options += [f"--program={build / name}" for name in commands]
    options += [f"--program={program.resolve() if isinstance(program, Path) else program}" for program in programs]
    options += ["--file={}:{}".format(*file) if isinstance(file, tuple) else f"--file={file}" for file in files]
    options += [f"--module={module}" for module in modules]
    options += [f"--env={name}={value}" for name, value in SETTINGS.items()]
    run(ROOT / "scripts/guest", *options, "-", out, input=script, timeout=None)
    messages_of_unhurt_kernel(out)
    return Path(out).resolve()


def compiler_for(kernel, language="c"):
    """The start of a command that compiles for that guest. `language` is "c" or "c++"."""
    if kernel == "arm64":
        return [ROOT / "scripts/cross-build", {"c": "cc", "c++": "c++"}[language]]
    return [{"c": "gcc", "c++": "g++"}[language]]


def messages_of_unhurt_kernel(directory):
    messages = Path(directory, "dmesg.log").read_text(errors="replace")
    since_boot = messages.rpartition("Run /init")[2]
    assert not re.search("Oops|BUG|WARNING:|Call [Tt]race", since_boot), since_boot
    return messages


def boot(name, *settings, series="", cpus=1, workload="", modules="", guest_options=""):
    """Build the module with every warning an error, and run a guest that must end unhurt. All is left in ./trace."""
    run("cmake", "--install", BUILD, "--prefix", Path("prefix").resolve())
    Path("workload").write_text(workload)
    run(ROOT / "scripts/ctracer-guest", "-c", cpus, *(["-k", series] if series else []),
        *(["-w", "workload"] if workload else []), "prefix", "trace", name, "W=1", "KCFLAGS=-Werror",
        *settings, env={"GUEST_MODULES": modules, "GUEST_OPTIONS": guest_options}, timeout=None)
    return messages_of_unhurt_kernel("trace")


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
