"""One guest that puts all the questions to stracer, and the checks of its answers. The trials use other kernels."""

import json
import re
from collections import Counter
from pathlib import Path

from . import strace
from .commands import ROOT, command, run
from .guest import compiler_for, run_in_guest
from .seeds import FIRST_SEED, assert_no_faults

PROGRAMS = ROOT / "tests/programs/stracer"
FLOOD_THREADS, FLOOD_CALLS = 200, 100
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")

SCRIPT = f"""
cd /tmp
B=/usr/local/bin
judged() {{
    name=$1
    shift
    stracer --json -o /out/$name.json strace {strace.OPTIONS} -o /out/$name.strace "$@" || [ $name = edges ]
}}
judged generator $B/generator {FIRST_SEED} $ROUNDS
judged busybox sh -c 'ls -l /bin/sh /proc/self; cat /etc/passwd | grep o | sort >f; tar cf t f; cp t u
    find . -name u; df; id; date; sleep 0.01; rm t u' >/dev/null
if [ -e $B/edges ]; then
    judged edges $B/edges
    judged generator32 $B/generator32 {FIRST_SEED} 1
fi

# Without strace, which would touch the pages that it reads. Two capabilities must be enough.
printf '#!/bin/sh -e\\n' >script
chmod +x script
status=0
$B/subject privileged stracer record -o /out/subject.data sh -c "
    $B/subject controls; $B/subject names; $B/subject cold; $B/subject cold /tmp/script
    $B/subject values; $B/subject cold_values /tmp/script; $B/subject share
    $B/subject deep $(seq -s ' ' 200)
    [ ! -e $B/edges ] || $B/edges; exit 7" || status=$?
echo $status >/out/status
stracer -i /out/subject.data -S >/out/subject.txt 2>/dev/null
$B/subject unprivileged stracer true 2>/out/refusal.txt || true

stracer -m 32K -e getpgid --json -o /out/flood.json $B/subject flood {FLOOD_CALLS} 2>/out/flood.messages

echo 'p:probe/icmp_rcv icmp_rcv' >>/sys/kernel/tracing/kprobe_events
stracer --event 'sched:*exec,sched:*switch' -o /out/sched.txt sleep 1
stracer --no-syscalls --event probe:icmp_rcv/max-stack=5/ -a -o /out/icmp.txt ping -c 1 127.0.0.1 >/dev/null
stracer -e getsid --max-stack 3 -o /out/chain.txt $B/subject chain

# Everybody, until a signal. The sleeper stays blocked, and is in its call before the second trace begins.
stracer -e 'statx,*nanosleep,?fchmodat2' -o /out/everybody.txt &
tracer=$!
until grep -qs statx /out/everybody.txt; do kill -0 $tracer; $B/subject statx; done
$B/subject new
sleep 1000 &
sleeper=$!
until grep -q 'tv_sec: 1000' /out/everybody.txt; do usleep 100000; done
kill -INT $tracer
wait $tracer
mkfifo fifo
head -n 1 <>fifo &
reader=$!
until grep -q pipe_read /proc/$reader/wchan; do usleep 10000; done
stracer -p $sleeper,$reader -o /out/attached.txt true
stracer -o /dev/full sh -c 'sleep 0.3; touch /out/survivor' 2>/out/full.messages || echo $? >>/out/full.messages
stracer --failure -o /out/failures.txt sh -c "cat /etc/passwd /no/such; $B/subject failures" >/dev/null 2>&1
"""


def ask_guest(kernel, rounds=1):
    builds = [("generator", "generator", []), ("subject", "subject", ["-pthread", "-g"])]
    if kernel != "arm64":
        builds += [("edges", "edges", ["-pthread", "-w"]), ("generator32", "generator", ["-m32"])]
    for name, source, flags in builds:
        run(*compiler_for(kernel), "-O1", "-static", *flags, PROGRAMS / f"{source}.c", "-o", name)
    return run_in_guest(f"ROUNDS={rounds}\n{SCRIPT}", kernel=kernel, commands=["stracer"], cpus=2,
                        programs=["strace",  *(Path(name) for name, *_ in builds)])


def items_in(path):
    return json.loads(path.read_text())["items"]


def check_against_strace(out):
    faults, names = [], {}
    for theirs in sorted(out.glob("*.strace")):
        found, names[theirs.stem] = strace.judge(items_in(theirs.with_suffix(".json")),
                                                 theirs.read_text(errors="surrogateescape"))
        faults += [f"{theirs.stem}: {fault}" for fault in found]
    assert_no_faults(faults)
    assert len(set(names["generator"])) >= 140 and len(names["busybox"]) > 200


def assert_in_order(text, *patterns):
    at = 0
    for pattern in patterns:
        found = re.compile(pattern).search(text, at)
        assert found, f"no {pattern} in:\n{text[at:at + 3000]}"
        at = found.end()


def whole_lines(path, *filters):
    """A line for each call of a recording, whatever interrupted it."""
    items = json.loads(command("stracer", "-i", path, "--json", *filters).stdout)["items"]
    return "".join(f"{item['tid']} {item['name']}({', '.join(argument['text'] for argument in item['arguments'])}) = "
                   f"{item['error'] or item['result']}\n" for item in items)


def check_recording(out):
    assert (out / "status").read_text() == "7\n"
    here = command("stracer", "-i", out / "subject.data", "-S").stdout
    assert here == (out / "subject.txt").read_text()
    assert not CONTROLS.search(here) and r"\x1b[2J" in here and r"</tmp/\33[2J\7\302\233\r\n>" in here
    assert_in_order(whole_lines(out / "subject.data"),
                    r"fsync\(\d+<TCP:\[127.0.0.1:4242\]>\)", r"fsync\(\d+<TCP:\[127.0.0.1:\d+->127.0.0.1:4242\]>\)",
                    r"fsync\(\d+</tmp/old/file>\)", r"fsync\(\d+</tmp/new/file>\)",
                    r'execve\("/bin/true", \["/bin/true", "a cold argument"\], \w+\) = 0',
                    r'execve\("/tmp/script", \[("/tmp/script"|0x\w+), "a cold argument"\], \w+\) = 0',
                    r'"deep", "1", .* "127", \.\.\.\]', r"fsync\(\d+</tmp(/d){60}>\)", r"fsync\(\d+<\.\.\.(/d){64}>\)")
    assert re.search(r"lacks CAP_BPF and CAP_PERFMON .*; .*--cap-add", (out / "refusal.txt").read_text())


def check_values(out):
    lines = whole_lines(out / "subject.data")
    assert not re.search("1431655765|6148914691236517205|0x55555555", lines)
    assert_in_order(lines, r"capget\(.*effective: 0xc000000000,", r"capget\(.*effective: 0,",
                    r"sched_setattr\(.*sched_period: 0}", r"waitid\(.*_status: 9}", r'CONGESTION, "reno", 4',
                    r"MULTICAST_IF, 127.0.0.1, 4", r"RCVTIMEO, {tv_sec: 1, tv_usec: 2}",
                    r"poll\(\[{fd: -1, events: IN}\] => \[{fd: -1, events: IN, revents: 0}\]",
                    r'vmsplice\(.* => .*"pipe"',
                    r"rt_sigprocmask\(SETMASK, (0x\w+|\[\]), \[SIGURG\]",
                    r'execve\("/tmp/script", (0x\w+|\["name", "argument"\]),')
    assert re.findall(r'fremovexattr\(0<(.*)>, "(.*)"', lines) == [(f"/tmp/shared{i}",) * 2 for i in range(8)]


def check_edges(out):
    """The steps of edges.c. The sixth takes a capability that only the run under strace has."""
    assert any(call["tid"] > 1 for call in items_in(out / "edges.json")
               if (call["name"], call["result"]) == ("getpid", 1))
    assert_in_order(whole_lines(out / "subject.data"),
                    r'openat\(CWD, "/cold/page", RDONLY\|CLOEXEC\) = ENOENT',
                    r"fsync\(4</dev/null>\)", r"fsync\(4</dev/zero>\)", r"(\d+) getpid\(\) = \1\n",
                    r'write\(5<pipe:\[\d+\]>, "x", 1\) = 1\n.* rt_sigreturn', r'read\(4<pipe:\[\d+\]>, "x", 1\) = 1',
                    r"syscall_499\(.*\) = ENOSYS",
                    r'(\d+) execve\(\S+ \[\S+ "again"\], \w+\) = 0\n(.*\n)*?\1 exit_group\(7\)')


def check_flood(trace, messages):
    items = items_in(trace)
    calls = [item for item in items if item["kind"] == "call"]
    lost = sum(item["calls"] for item in items if item["kind"] == "loss")
    assert lost and calls and lost + len(calls) == FLOOD_THREADS * FLOOD_CALLS
    assert max(Counter((call["tid"], call["arguments"][0]["register"]) for call in calls).values()) == 1
    assert {call["error"] for call in calls if call["outcome"] == "returned"} == {"ESRCH"}
    assert f"lost {lost} calls" in messages.read_text()


def check_events(out):
    assert_in_order((out / "sched.txt").read_text(), r" execve\(", r'sched:sched_process_exec\(filename: "\S*/sleep"',
                    r"nanosleep\(.*tv_sec: 1, .* \.\.\.\n", r'sleep/\d+ sched:sched_switch\(prev_comm: "sleep"',
                    r"\(\d{4,}\.\d+ ms\): sleep/\d+  \.\.\. \[continued\]: \w*nanosleep", r"exit_group\(\) = \?")
    chains = re.findall(r"probe:icmp_rcv\(.*\n((?: {39}.*\n)*)", (out / "icmp.txt").read_text())
    assert len(chains) == 2
    for chain in chains:
        assert len(chain.splitlines()) == 5
        assert_in_order(chain, r"icmp_rcv \(\[kernel.kallsyms\]\)", "ip_local_deliver_finish")
    assert_in_order((out / "chain.txt").read_text(),
                    r"getsid\(\) = \d+\n +syscall \(\S*subject\)\n +innermost .*\n +outer ")


def check_targets(out, has_new_call):
    everybody = (out / "everybody.txt").read_text()
    assert_in_order(everybody, r'subject/\d+ statx\(dfd: CWD, filename: "/etc/passwd", flags: SYMLINK_NOFOLLOW',
                    r"stx_mode: IFREG\|0", r"sleep/\d+ \w*nanosleep\(.*tv_sec: 1000, .* \.\.\.\n")
    assert " stracer/" not in everybody
    assert ('fchmodat2(dfd: CWD, filename: "/no/such", mode: 0640, flags: 0x100)' in everybody) == has_new_call
    assert re.fullmatch(r".* sleep/\d+ \w*nanosleep\(.*tv_sec: 1000, .*\) \.\.\.\n"
                        r".* head/\d+ \w+\(.*fd: 0</tmp/fifo>.*\) \.\.\.\n", (out / "attached.txt").read_text())
    assert re.fullmatch(".*No space left.*\n.*goes on untraced\n1\n", (out / "full.messages").read_text())
    assert (out / "survivor").exists()
    failures = (out / "failures.txt").read_text()
    assert '"/no/such"' in failures and all(" = -1 E" in line for line in failures.splitlines())
    assert_in_order(failures, r"write\(fd: 3</etc/passwd>", r"out_fd: 4</etc/group>, in_fd: 3</etc/passwd>",
                    r"write\(fd: 3</etc/group>", r"out_fd: 4</etc/group>, in_fd: 3</etc/group>")


def check_all(out, kernel):
    check_against_strace(out)
    check_recording(out)
    check_values(out)
    if kernel != "arm64":
        check_edges(out)
    check_flood(out / "flood.json", out / "flood.messages")
    check_events(out)
    check_targets(out, has_new_call=kernel == "6.12")
