"""Profiles and live events in the Python package. The programs themselves tell what happened."""

import re
import signal
import sys
from pathlib import Path

import pytest

from support import ROOT, build, command, run
from support.guest import run_in_guest
from support.python import guest_python, python, python_environment

SPINNER = r"""
#include <stdio.h>
#include <time.h>
#include <unistd.h>
struct counter { long cold; volatile long hot; } *volatile counter = &(struct counter){ 0 };
__attribute__((noinline)) void spin(struct counter *c)
{ for (int i = 0; i < 100000; i++) __sync_fetch_and_add(&c->hot, 1); }
__attribute__((noinline)) void work(void) { while (clock() < CLOCKS_PER_SEC / 4) spin(counter); }
int main(void) { getchar(); work(); printf("%d\n", getpid()); }
"""
FORKER = r"""
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void)
{
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();
        if (!child)
            _exit(prctl(PR_SET_NAME, "renamed"));
        waitpid(child, NULL, 0);
        fprintf(stderr, "child %d of %d\n", child, getpid());
    }
    return 7;
}
"""


def test_a_sample_has_its_task_symbol_member_and_chain():
    build(SPINNER, "gcc -O1", "spinner")
    pid = int(command("pheat", "record", "-g", "--", "./spinner").stdout)
    count, again, commonest, share, size, kinds, cut = python("""
        from collections import Counter
        profile = dwarves.Profile()
        samples = list(profile.samples())
        seen = Counter((s.pid, s.comm, s.dso, s.member, *(frame.symbol for frame in s.chain[:3])) for s in samples)
        [(commonest, hits)] = seen.most_common(1)
        whole = open("perf.data", "rb").read()
        open("cut.data", "wb").write(whole[:len(whole) // 2])
        cut = []
        try:
            cut.extend(dwarves.Profile("cut.data").samples())
        except dwarves.Error as error:
            cut = [len(cut), error.file]
        answer([len(samples), sum(1 for _ in profile.samples()), commonest, hits / len(samples),
                next(s.access.type.size for s in samples if s.member == "counter.hot"),
                sorted({type(each).__name__ for each in profile.records(["comm", "exit"])}), cut])""")
    script = run("perf", "script", "-F", "pid", "-G").stdout
    assert count == again == len(script.splitlines())
    assert commonest == [pid, "spinner", "spinner", "counter.hot", "spin", "work", "main"] and share > 0.5
    assert (size, kinds) == (16, ["Comm", "Exit"])
    assert 0 < cut[0] < count and cut[1] == "cut.data"


def test_threads_share_one_reading_and_its_samples_can_be_copied():
    build(SPINNER.replace("/ 4", "/ 20"), "gcc -O1", "spinner")
    command("pheat", "record", "--", "./spinner")
    alone, shared, members = python("""
        import dataclasses
        from concurrent.futures import ThreadPoolExecutor
        profile = dwarves.Profile(members=2)
        reading = profile.samples()
        with ThreadPoolExecutor(3) as pool:
            shares = list(pool.map(list, [reading] * 3))
        answer([sorted(s.time for s in profile.samples()), sorted(s.time for share in shares for s in share),
                [dataclasses.asdict(s)["access"]["member"] for s in profile.samples()]])""")
    assert alone == shared and "hot" in members


def test_live_samples_come_until_the_process_ends_or_another_thread_stops_them():
    build(SPINNER, "gcc -O1", "spinner")
    assert python("""
        import os, subprocess, threading
        with subprocess.Popen("./spinner", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as spinner:
            with dwarves.Live(spinner.pid, callers=False) as live:
                spinner.stdin.close()
                records = list(live)
        with dwarves.Live(os.getpid(), kinds="comm") as idle:
            waited = idle.read(0.01)
            threading.Timer(0.05, idle.stop).start()
            rest = list(idle)
        answer([{type(each) for each in records} == {dwarves.Sample}, "counter.hot" in {s.member for s in records},
                live.ended, waited, rest])""") == [True, True, True, None, []]


def check_forks(printed, told):
    """Each child that the program `told` of is forked, renamed and ended, in that order, with no other event."""
    pattern = r"[\d.]+ cpu \d+ (\d+)/\d+ (?:'(.*)'|None): (fork from \d+|comm|comm by exec|exit)(?:/\d+)?"
    lines = [re.fullmatch(pattern, line) for line in printed.splitlines()]
    children = re.findall(r"child (\d+) of (\d+)", told)
    assert all(lines) and len(children) == 3
    for child, parent in children:
        assert [(line[2], line[3]) for line in lines if line[1] == child] == [
            ("forker", f"fork from {parent}"), ("renamed", "comm"), ("renamed", "exit")]
    return lines


def test_twatch_sees_the_forks_of_its_child():
    build(FORKER, output="forker")
    done = run(sys.executable, ROOT / "examples/twatch.py", "./forker", status=7, env=python_environment())
    lines = check_forks(done.stdout, done.stderr)
    others = [line[3] for line in lines if line[2] == "forker" and "fork " not in line[3]]
    assert others == ["comm by exec", "exit"] and len(done.stdout.splitlines()) == 11


def test_twatch_leaves_signals_as_a_shell_would():
    run(sys.executable, ROOT / "examples/twatch.py", "sh", "-c", "kill -PIPE $$", status=128 + signal.SIGPIPE,
        env=python_environment())


@pytest.mark.guest
def test_twatch_sees_the_whole_system_and_a_script_prints_the_callers_of_a_kprobe():
    build(FORKER, output="forker")
    programs, files, start = guest_python()
    out = run_in_guest(f"""
        trap "cat ready" EXIT
        {start} twatch.py >/out/watched 2>ready &
        until grep -q Watching ready; do sleep 0.2; kill -0 $!; done
        forker 2>/out/told || true
        until grep -q "'forker': exit" /out/watched; do sleep 0.2; kill -0 $!; done
        kill $!
        pprobe -q 'icmp_rcv length=skb->len'
        pheat record -a -g -e probe:icmp_rcv -- ping -q -c1 -s100 127.0.0.1
        {start} call_chains.py >/out/chains""", commands=["pprobe", "pheat"], programs=[*programs, Path("forker")],
                       files=[*files, ROOT / "examples/twatch.py", ROOT / "examples/call_chains.py"])
    check_forks((out / "watched").read_text(), (out / "told").read_text())
    chains = (out / "chains").read_text()
    # The request and the reply, each with ICMP's header of 8 bytes.
    assert sum(map(int, re.findall(r"^(\d+) x probe:icmp_rcv, .* length=108", chains, re.M))) == 2
    assert re.search(r"\ticmp_rcv\+.*\n\tip_protocol_deliver_rcu\+.*\n\tip_local_deliver_finish\+", chains)
