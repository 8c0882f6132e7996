"""pprobe --watch, in a guest. The values are known from tests/programs/bpf/watched.c."""

import re
from pathlib import Path

import pytest

from support import ROOT, build, command, run
from support.guest import compiler_for, run_in_guest
from support.probes import build_targets, known_cases, marked_lines
from support.seeds import FIRST_SEED
from support.watching import NO_PROCESS, PRELUDE, Batch, records, values, wrong_ones

SOURCE = ROOT / "tests/programs/bpf/watched.c"
BY_NAME = {"n->colour": ['"GREEN"']}  # where the known cases have the number of an enum

SCRIPT = PRELUDE + """
echo 'p:others/theirs do_sys_openat2' >>$T/kprobe_events
try values pprobe --watch --json --string_size=20 -x $WATCHED \
    -a 'run_job *job job->note:string job->next->priority' -a 'run_job%return $retval jobs_done' \
    -a "dead=watched.c:$DEAD depth" -a "computed=watched.c:$COMPUTED quotient mixed larger rest span" \
    -a 'report own_number' -- watched
try options pprobe --watch --hex --prettify --max_events=2 --no_inherit -o /out/hits -x $WATCHED tick count -- \
    sh -c 'watched 1; exec watched 30'
try confined pprobe --watch --json -x $WATCHED tick%return -- sh -c 'watched 1; exec watched 2'
try inherited pprobe --watch --json --inherit -x $WATCHED tick%return -- sh -c 'watched 1; exec watched 2'
try text pprobe --watch --max_stack=3 -x $WATCHED -a 'run_job job->state job->note:string job->next->range' -- watched
try overflow pprobe --watch --json --buffer_size=4096 -x $WATCHED tick count -- \
    sh -c 'watched 3; kill -STOP $PPID; watched 200; kill -CONT $PPID'
try kernel pprobe --watch --json -g $GETPRIORITY -- watched
cat $T/kprobe_events $T/uprobe_events >/out/events
try unprivileged su nobody -c "pprobe --watch -x $WATCHED tick count -- touch /tmp/ran"
[ ! -e /tmp/ran ]
"""


def check_values(out):
    hits, end = records(out, "values")
    assert ((out / "values.status").read_text(), end["lost"], end["unread_values"]) == ("5\n", 0, 1)
    (first, note, priority), (last, long_note, fault) = values(hits, "run_job")
    assert int(first.pop("note"), 16) and int(first.pop("next"), 16)
    assert first == {"state": "BUSY", "priority": -3, "load": 0.1, "shares": [1.5, -2], "name": "a\033b",
                     "range": {"low": -1, "high": 2}}
    assert (note, priority, last["state"], last["next"]) == ("café\n", 0, 3, "0x0")
    assert (long_note, fault) == ("a note that is longe", "fault at 0x4")
    assert [hit["values"][1].get("cut") for hit in hits if hit["event"] == "run_job"] == [None, True]
    assert values(hits, "run_job__return") == [["BUSY", 41], [3, 42]]
    assert values(hits, "dead") == [[0], [1], [2], [3]]
    assert values(hits, "computed") == [
        [int(a / b), ((a << 3) ^ b) - (a >> 1) * 5, max(a, b), b % 2**64 % 7, {"first": a | 1, "last": b & 6}]
        for a, b in [(-100, 9), (64, -5)]]
    assert values(hits, "report") == [[11], [22]]
    assert [hit["pid"] == hit["tid"] for hit in hits if hit["event"] == "report"] == [False, True]


def check_text(out):
    text = re.sub(r"(?m)^ +\d+\.\d{3} watched/\d+ ", "", (out / "text").read_text())
    lines = [re.sub(r"\+0x\w+ \(/\S+/", " (", line.strip()) for line in text.splitlines()]
    assert lines[0] == r'probe_watched:run_job(job->state: BUSY, job->note: "café\n", ' \
        "job->next->range: {low: 0, high: 0})"
    assert lines[1:3] + lines[4:5] == ["run_job (watched)", "main (watched)", "..."] and lines[3].endswith("libc.so.6)")
    assert lines[5].endswith("job->next->range: <fault at 0x20>)")


def known_batches(name, c_compiler, cxx_compiler, *flags):
    batches = []
    for language, built in build_targets(c_compiler, cxx_compiler, *flags).items():
        program = built.rename(built.with_name(f"{name}_{built.name}"))
        expected = {f"{case.point} {case.expression}": BY_NAME.get(case.expression, case.values)
                    for case in known_cases() if case.language == language}
        batches.append(Batch(program.name, program, expected))
    return batches


def count_right(batches, out):
    verdicts = {request: verdict for batch in batches for request, verdict in batch.verdicts(out).items()}
    print(batches[0].name, {request: verdict for request, verdict in verdicts.items() if verdict != "right"})
    assert wrong_ones(verdicts) == []
    return list(verdicts.values()).count("right")


def check_watching(kernel):
    marks = marked_lines(SOURCE)
    batches = known_batches("known", compiler_for(kernel), compiler_for(kernel, "c++"), "-O2")
    run(*compiler_for(kernel), "-g", "-O2", "-w", "-pthread", SOURCE, "-o", "watched")
    getpriority = "__arm64_sys_getpriority" if kernel == "arm64" else "__x64_sys_getpriority"
    settings = {"WATCHED": Path("watched").resolve(), "DEAD": marks["dead"], "COMPUTED": marks["computed"],
                "GETPRIORITY": getpriority}
    script = "".join(f"{name}='{value}'\n" for name, value in settings.items()) + SCRIPT
    script += "".join(batch.script for batch in batches)
    drivers = [] if kernel == "arm64" else ["tests/random_fetches"]  # the cross build has none
    if drivers:
        script += f"random_fetches {FIRST_SEED} 300 >/out/random\n"
    out = run_in_guest(script, kernel=kernel, commands=["pprobe", *drivers],
                       programs=[Path("watched"), *(batch.program for batch in batches)])

    if drivers:
        read, unread = map(int, (out / "random").read_text().split())
        assert read + unread == 300 and read > unread > 0
    check_values(out)
    check_text(out)
    assert re.findall(r"count\W+(\w+)", (out / "hits").read_text()) == ["0", "0x1"]
    assert ((out / "options").read_text(), (out / "options.status").read_text()) == ("", "0\n")

    assert [records(out, name)[1]["hits"] for name in ("confined", "inherited")] == [2, 3]
    assert "children are not followed" in (out / "confined.err").read_text()

    middle, end = records(out, "overflow")
    assert end["lost"] > 0 and end["hits"] + end["lost"] == 203 and middle[-1]["kind"] == "lost"
    assert [hit["values"][0]["value"] for hit in middle[:-1]] == [0, 1, 2, *range(end["hits"] - 3)]
    assert f"buffer was full: {end['lost']} of 203" in (out / "overflow.err").read_text()

    (hit,), _ = records(out, "kernel")
    symbols = [frame["symbol"] for frame in hit["chain"]]
    assert symbols[0] == getpriority and not hit["chain_cut"]
    assert symbols[symbols.index("inner"):][:3] == ["inner", "outer", "main"]

    assert (out / "events").read_text() == "p:others/theirs do_sys_openat2\n"
    assert "lacks CAP_BPF and CAP_PERFMON" in (out / "unprivileged.err").read_text()
    assert count_right(batches, out) >= (35 if kernel == "arm64" else 45)  # that one is built by clang


@pytest.mark.guest
def test_values_chains_and_losses():
    check_watching("6.1")


@pytest.mark.parametrize("arguments, status, message", [
    (["f", "*big"], 1, "'*big': has 70000 bytes, and the limit is 65536"),
    (["-o", "input.c", "f"], 1, "input.c"),
    (["--system_wide", "f"], 64, "--pid goes with neither"),
    (["--stack_size=4096", "f"], 64, "--stack_size needs"),
    (["--json", "--hex", "f"], 64, "not for --json")])
def test_what_is_refused_before_anything_is_loaded(arguments, status, message):
    build("struct big { char a[70000]; }; int f(struct big *big) { return !big; } int main() {}", output="input")
    assert message in command("pprobe", "--watch", "-p", NO_PROCESS, "-x", "input", *arguments, status=status).stderr
    assert Path("input.c").read_text().startswith("struct big")
