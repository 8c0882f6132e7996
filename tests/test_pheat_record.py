"""pheat record and libdwarves-trace, on this machine's kernel and in a guest's. perf must read what is recorded."""

import os
import re
import shlex
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import BUILD, ROOT, run
from support.commands import environment
from support.guest import compiler_for, run_in_guest
from support.perf_data import PerfData, counts, counts_by_perf, document, pheat
from support.tracing import SANITIZER_FLAGS
from test_pheat_report import profile_of, program

SAMPLE, FORK, COMM, EXIT, LOST = (1 << bit for bit in range(5))
TIMER = "--event=cpu-clock:u"


def busy(*flags, compiler=("gcc",)):
    run(*compiler, "-g", "-O2", "-pthread", *flags, ROOT / "tests/programs/pheat/busy.c", "-o", "busy")
    return "./busy"


def client(compiler=("gcc", *SANITIZER_FLAGS), build=BUILD):
    run(*compiler, "-Wall", "-Werror", f"-I{ROOT}", f"-I{ROOT}/trace/include", ROOT / "tests/api/trace_client.c",
        f"-L{build}", f"-Wl,-rpath,{build}", "-ldwarves-trace", "-ldwarves", "-o", "trace_client")
    return "./trace_client"


@contextmanager
def started(*argv, says=None):
    with subprocess.Popen([str(word) for word in argv], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          env=environment()) as process:
        try:
            assert says is None or process.stdout.readline() == says + "\n"
            yield process
        finally:
            process.kill()


def walkers(found):
    return {comm: samples for (comm, symbol), samples in found.items() if symbol == "walk"}


def test_threads_and_children_as_perf_sees_them():
    done = pheat("record", TIMER, busy(), "60")
    [event] = document("info")["items"]
    assert re.fullmatch(rf"pheat: wrote {event['samples']} samples of cpu-clock:u .* to perf.data\n", done.stderr)
    assert walkers(counts("comm,symbol")) == walkers(counts_by_perf("comm,symbol"))
    assert set(walkers(counts("comm,symbol"))) == {"busy", "thread", "child"}
    assert {binary["status"] for binary in document("info")["binaries"]} == {"found"}
    assert counts("type,member")["node", "next"] > event["samples"] / 3
    assert Path("perf.data").stat().st_mode & 0o077 == 0


def test_what_perf_records():
    run("perf", "record", "-N", "-z", "-o", "perf.data", "-e", "cpu-clock:u,page-faults:u", "--call-graph=dwarf",
        busy(), "40")
    assert counts("comm,dso") == counts_by_perf("comm,dso")
    assert chains_of("busy")[:3] == ["walk", "outer", "main"]


def chains_of(comm):
    """The most frequent chain of the most frequent symbol."""
    items = document("report", "-g", "-e", "cpu-clock", "-s", "comm,symbol")["items"]
    chain = next(item for item in items if item["comm"] == comm)["callers"][0]
    return [frame["symbol"] for frame in chain["frames"]] + ["cut"] * chain["cut"]


def test_callers_from_a_copy_of_the_stack():
    pheat("record", TIMER, "-g", busy("-fomit-frame-pointer"), "40")
    chain = chains_of("busy")
    assert chain[:3] == ["walk", "outer", "main"] and chain[-1] == "_start"
    assert chains_of("thread")[:3] == ["walk", "outer", "run_named"]
    pheat("record", TIMER, "--call-graph=dwarf,8", "./busy", "40")
    assert chains_of("busy") == ["walk", "outer", "cut"]


def test_callers_by_frame_pointers():
    pheat("record", TIMER, "--call_graph=fp", busy("-O0"), "40")
    assert chains_of("busy")[:3] == ["walk", "outer", "main"]


def test_to_a_pipe():
    with open("piped.data", "wb") as output:
        done = pheat("record", "-q", "-e", "page-faults:u", "-o", "-", "echo", "-n", "hello", stdout=output)
    assert done.stderr == "hello"
    info = document("info", "-i", "piped.data")
    assert info["pipe"] and "address" in info["items"][0]["fields"] and all(
        binary["build_id"] for binary in info["binaries"])
    with open("piped.data", "rb") as source:
        assert len(run("perf", "script", "-i", "-", stdin=source).stdout.splitlines()) == info["samples"] > 0


def test_a_process_that_runs_already():
    with started(busy(), "0", says="ready") as target, started(
            BUILD / "pheat", "record", TIMER, "-p", target.pid, "sh", "-c", "echo on; exec sleep 600",
            says="on") as recorder:
        target.communicate("\n")
        assert recorder.wait() == 0
    assert set(walkers(counts("comm,symbol"))) == {"busy", "thread", "child"}
    assert walkers(counts("comm,symbol")) == walkers(counts_by_perf("comm,symbol"))


def test_a_program_that_is_rebuilt_meanwhile_keeps_its_own_build_id():
    os.rename(busy("-O1"), "other")
    pheat("record", TIMER, "sh", "-c", f"{busy()} 20; sleep 0.5; mv other busy; ./busy 20")
    assert sorted(each["status"] for each in document("info")["binaries"] if each["dso"] == "busy") == [
        "found", "missing"]


def test_a_binary_without_debug_info_is_named():
    run("strip", "--strip-debug", busy(), "-o", "bare")
    pheat("record", TIMER, "-m", "100K", "./bare", "20")
    assert [each["debug_info"] for each in document("info")["binaries"] if each["dso"] == "bare"] == [False]
    assert re.search(r"/bare \(\d+ samples\) has no debug info", pheat("report").stderr)
    assert "debug info" not in pheat("report", "--sort=symbol").stderr


def test_signals_and_statuses():
    pheat("record", "sh", "-c", "exit 7", status=7)
    assert document("info")["command"][1:] == ["record", "sh", "-c", "exit 7"]
    before = Path("perf.data").read_bytes()
    assert "no-such-program" in pheat("record", "no-such-program", status=127).stderr
    with started(BUILD / "pheat", "record", "sh", "-c", "echo on; read line", says="on") as recorder:
        recorder.kill()
    assert os.listdir() == ["perf.data"] and Path("perf.data").read_bytes() == before
    with started(BUILD / "pheat", "record", "sh", "-c", "echo on; read line", says="on") as recorder:
        recorder.terminate()
        assert recorder.wait() == 128 + signal.SIGTERM
    assert document("info")["command"][-1] == "echo on; read line"


@pytest.mark.parametrize("options, cause", [
    (["-e", "cpu-clocks"], "no such event"), (["-e", "none/a=1/"], "no PMU called 'none'"),
    (["-e", "software/config=x/"], "takes a number"), (["-p", "2147483647"], "no such process"),
    (["-o", "notes.txt"], "notes.txt"), (["-o", "none/perf.data"], "No such file"), (["-o", "/dev/full"], "No space")])
def test_nothing_runs_after_a_refusal(options, cause):
    Path("notes.txt").write_text("mine")
    assert cause in pheat("record", *options, "touch", "ran", status=1).stderr
    assert os.listdir() == ["notes.txt"] and Path("notes.txt").read_text() == "mine"


INTEL = {"format/event": "config:0-7,32-35", "format/umask": "config:8-15", "format/ldlat": "config1:0-15",
         "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3", "events/mem-stores": "event=0x1d0,umask=0x82"}


@pytest.mark.parametrize("pmus, expected", [
    ({"cpu": {"type": "4"}}, []),
    ({"cpu": {"type": "4"}, "ibs_op": {"type": "11"}}, ["ibs_op// type=11 config=0 config1=0 cpus=all"]),
    ({"cpu": INTEL | {"type": "4"}}, ["cpu/mem-loads,ldlat=30/pp type=4 config=0x1cd config1=30 cpus=all",
                                      "cpu/mem-stores/pp type=4 config=0x1000082d0 config1=0 cpus=all"]),
    ({"cpu_core": INTEL | {"type": "8", "cpus": "0-3", "events/mem-loads-aux": "event=0x03,umask=0x82"}},
     ["cpu_core/mem-loads-aux/ type=8 config=0x8203 config1=0 cpus=0-3",
      "cpu_core/mem-loads,ldlat=30/pp type=8 config=0x1cd config1=30 cpus=0-3 follows",
      "cpu_core/mem-stores/pp type=8 config=0x1000082d0 config1=0 cpus=0-3"])], ids=["none", "AMD", "Intel", "hybrid"])
def test_memory_events_of_a_made_up_sysfs(pmus, expected):
    for pmu, files in pmus.items():
        for name, text in files.items():
            Path(pmu, name).parent.mkdir(parents=True, exist_ok=True)
            Path(pmu, name).write_text(text + "\n")
    assert run(BUILD / "tests/print_samples", "--pmus", ".").stdout.splitlines() == expected


# The library

def test_the_library_reads_a_file():
    data = profile_of(program(), {"get_y": 1, "twice": 1})
    data.mmap(1, 0x1000, 0x1000, "/no/lib.so")
    data.fork(1, 2)
    data.sample(2, 0x1800)
    data.side_band(13, 1, data.pack("Q", 3))
    data.exit(2)
    Path("perf.data").write_bytes(data.as_pipe() + b"cut")
    lines = ["exec prog", "sample prog cpu-clock point.y@8/16 get_y line=2",
             "sample prog cpu-clock no_access twice line=4", "fork process prog of 1",
             "sample prog cpu-clock no_binary ? line=0", "lost 3", "exit process prog"]
    *records, error, remark = run(client(), 31, "perf.data").stdout.splitlines()
    assert records == lines and "middle of a record" in error and remark == "remark /no/lib.so: its file was not found"
    assert run("./trace_client", FORK | EXIT, "perf.data").stdout.splitlines()[:-1] == [lines[3], lines[6]]
    assert run("./trace_client", 0, "none.data", status=1).stderr == "3 none.data: No such file or directory\n"
    assert run("./trace_client", 1 << 20, PerfData().write(), status=1).stderr.startswith("8 ")


def watch(*arguments):
    with started("./busy", "0", says="ready") as target, started(
            "./trace_client", arguments[0], target.pid, *arguments[1:], says="watching") as watcher:
        target.communicate("\n")
        return watcher.stdout.read().replace(str(target.pid), "PID").splitlines()


def test_the_library_watches_a_process():
    busy()
    client()
    assert watch(FORK | COMM | EXIT) == [
        "fork process busy of PID", "comm child", "exit process child", "fork thread busy of PID", "comm thread",
        "exit thread thread", "exit process busy"]
    assert watch(FORK) == ["fork process busy of PID", "fork thread busy of PID"]
    samples = Counter(line for line in watch(SAMPLE, "cpu-clock:u") if line.startswith("sample thread"))
    assert "node.next@8/16 walk<outer<run_named<" in samples.most_common(1)[0][0]


def test_the_library_is_installed():
    run("cmake", "--install", BUILD, "--prefix", prefix := Path("prefix").resolve())
    [description] = prefix.glob("**/dwarves-trace.pc")
    flags = run("pkg-config", "--cflags", "--libs", "dwarves-trace", env={"PKG_CONFIG_PATH": str(description.parent)})
    run("gcc", *SANITIZER_FLAGS, ROOT / "tests/api/trace_client.c", *shlex.split(flags.stdout),
        f"-Wl,-rpath,{description.parents[1]}")
    Path("CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.18)
        project(client C)
        find_package(dwarves REQUIRED)
        add_executable(client "{ROOT}/tests/api/trace_client.c")
        target_link_libraries(client dwarves::trace)""")
    run("cmake", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DCMAKE_C_FLAGS={' '.join(SANITIZER_FLAGS)}")
    run("cmake", "--build", "out")
    data = PerfData()
    data.comm(1, "name")
    for built in "./a.out", "out/client":
        assert run(built, COMM, data.write()).stdout == "exec name\n"
    run("g++", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only", prefix / "include/dwarves_trace.h")


# In a guest

SCRIPT = r"""
load-module loop
echo 'p:mine/open do_sys_openat2 dfd=$arg1:s32 name=+0($arg2):ustring' >>/sys/kernel/tracing/kprobe_events
pheat record -o /out/probe.data --call_graph=fp -e 'mine:*,sched:sched_process_exec' cat /proc/version
trace_client 1 /out/probe.data >/out/probe.txt

echo 'p:mine/ioctl loop:loop_control_ioctl' >>/sys/kernel/tracing/kprobe_events
pheat record -o /out/module.data -e mine:ioctl control_loop
pheat record -o /out/all.data -a -F 500 busy 100
cp /proc/kallsyms /modules/loop.ko* /out

ln -s $(which busy) last
trace_client 14 0 >/out/tasks & until grep -q watching /out/tasks; do sleep 0.1; done
./last 1; wait $!

as_nobody() { su -s /bin/sh nobody -c "cd /tmp; PATH=$PATH; pheat record $2" 2>/out/$1 || echo failed >>/out/$1; }
as_nobody forbidden true
echo 2 >/proc/sys/kernel/perf_event_paranoid
as_nobody user-only true
as_nobody system-wide '-a true'
"""
CONTROL_LOOP = """
#include <fcntl.h>
#include <linux/loop.h>
#include <sys/ioctl.h>
int main(void) { return ioctl(open("/dev/loop-control", O_RDWR), LOOP_CTL_GET_FREE) < 0; }
"""


def check_in_guest(kernel):
    compiler = compiler_for(kernel)
    run(*compiler, "-x", "c", "-", "-o", "control_loop", input=CONTROL_LOOP)
    if kernel == "arm64":
        run(ROOT / "scripts/cross-build", "dwarves-trace", timeout=None)
    programs = [busy(compiler=compiler), client(compiler, ROOT / "build-arm64" if kernel == "arm64" else BUILD),
                "control_loop"]
    out = run_in_guest(SCRIPT, kernel=kernel, commands=["pheat"], programs=[Path(each) for each in programs],
                       modules=["loop"])

    assert re.search(r"^sample cat mine:open \S+ do_sys_openat2<\S+ line=0 .*dfd=-100 name=/proc/version$",
                     (out / "probe.txt").read_text(), re.M)
    assert re.search(r"sched:sched_process_exec .* filename=\S*/cat ", (out / "probe.txt").read_text())
    assert 'dfd=-100 name="/proc/version"' in run("perf", "script", "-G", "-i", out / "probe.data").stdout

    in_module = {("[loop]", "loop_control_ioctl"): 1}
    assert counts("dso,symbol", "-i", out / "module.data", "--kallsyms", out / "kallsyms") == in_module
    assert counts("dso,symbol", "-i", out / "module.data", "--symfs", out) == in_module

    items = document("report", "-i", out / "all.data", "-s", "comm,symbol", "--kallsyms", out / "kallsyms")["items"]
    assert {item["comm"] for item in items if item["symbol"] == "walk"} == {"busy", "thread", "child"}
    assert all(item["symbol"] for item in items if item["dso"] == "[kernel.kallsyms]")
    assert counts("comm,dso", "-i", out / "all.data") == counts_by_perf("comm,dso", out / "all.data")

    assert re.search("exec last\n(.*\n)*comm child\n(.*\n)*exit process last\n", (out / "tasks").read_text())
    assert re.search("perf_event_paranoid is 3.*\nfailed", (out / "forbidden").read_text())
    assert re.search("leaving out the kernel.*\n.*samples? of cpu-clock:u", (out / "user-only").read_text())
    assert re.search("perf_event_paranoid is 2.*\nfailed", (out / "system-wide").read_text())
    return out


@pytest.mark.guest
def test_probes_modules_the_whole_system_and_refusals():
    check_in_guest("6.1")
