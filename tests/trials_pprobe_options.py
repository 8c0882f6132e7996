"""The options of pprobe that need a running kernel, each with the kernel as its judge."""

import re
from pathlib import Path

import pytest

from support import run
from support.guest import compiler_for, run_in_guest
from support.probe_guests import fetched, other_build_of
from support.watching import PRELUDE, records, values

# It reads numbers, and calls step() for each. Below 0 that throws, and above 99 a child does the call.
SERVER = """
#include <cstdio>
#include <sys/wait.h>
#include <unistd.h>
struct Pair { int low; unsigned high; };
__attribute__((noipa)) long step(long number, Pair *pair) { if (number < 0) throw number; return number + pair->low; }
int main() {
    Pair pair = { 1, 255 };
    for (long number; scanf("%ld", &number) == 1; printf("%ld\\n", number), fflush(stdout)) {
        if (number < 100) try { step(number, &pair); } catch (long) {}
        else if (fork()) wait(0);
        else _exit(!step(number, &pair));
    }
}
"""

SCRIPT = PRELUDE + r"""
S=$(which server)
left() { cat $T/[ku]probe_events; bpftool prog show | grep -E ': (kprobe|raw_tracepoint|tracing)' || true; }
until_watching() { until grep -qs watching /out/$1.err || [ -e /out/$1.status ]; do sleep 0.2; done; }
mkfifo /tmp/in

server </tmp/in >/dev/null & served=$!
exec 3>/tmp/in
(exec 3>&-; try pid pprobe --watch --json --inherit -p $served -x $S -a 'step number' -a 'step%return $retval') &
until_watching pid
echo 7 | server >/dev/null
echo 1 100 2 >&3
exec 3>&-
wait

try text pprobe --watch --hex -o /out/hits -x $S step number '*pair' signed=number:s64 -- sh -c 'echo 17 | server'
try pretty pprobe --watch --prettify -x $S step number '*pair' -- sh -c 'echo 17 | server >/dev/null'
try full pprobe --watch -o /dev/full -x $S step number -- sh -c 'echo 17 | server'
try most pprobe --watch --json -o /out/most.hits --max_events=3 -x $S step number -- sh -c 'yes 5 | server >/dev/null'
killall -q yes server || true

bystander() { until [ -e /tmp/go ]; do sleep 0.2; done; try $1 sh -c "echo $2 | server"; rm /tmp/go; }
WAIT='touch /tmp/go; while [ -e /tmp/go ]; do sleep 0.2; done'
bystander wide_other 8 &
try wide pprobe --watch --json --all_cpus -x $S step number -- sh -c "$WAIT"
bystander return_other 8 &
try return pprobe --watch --json --inherit -x $S step%return '$retval' -- sh -c "$WAIT; echo 3 | server >/dev/null"
echo 3 100 >/tmp/numbers
for method in any shared single; do
    bystander thrower_$method -1 &
    try alone_$method env DWARVES_BPF_ATTACH=$method pprobe --watch --json -x $S step%return '$retval' -- \
        sh -c "$WAIT; exec server </tmp/numbers >/dev/null"
done
wait

# A job of this shell would ignore SIGINT.
interrupt() {
    (until_watching $1; echo 9 | server >/dev/null; killall -INT pprobe) &
    try "$@"
    wait
}
interrupt interrupted pprobe --watch --json -x $S step number
interrupt interrupted_many pprobe --watch --json 'vfs_[rt-w]*' -o /out/many.hits
(until [ -e /tmp/started ]; do sleep 0.2; done; killall -INT pprobe) &
try interrupted_command pprobe --watch --json -x $S step number -- sh -c 'touch /tmp/started; exec sleep 1000'
wait
sleep 2
left >/out/left

unshare -m sh -c 'mkdir /box; mount -t tmpfs none /box; cp $(which server) /box/real; ln -s /box/real /box/link
    exec /box/link' </tmp/in >/tmp/answers & boxed=$!
exec 3>/tmp/in
ask() { echo $1 >&3; until grep -qx $1 /tmp/answers; do sleep 0.2; done; }
ask 1
try outside pprobe -x /box/link step
try boxed pprobe --target-ns $boxed -x /box/link box:step=step number
try boxed_list pprobe -l box:step
echo 1 >$T/events/box/enable
ask 41
echo 0 >$T/events/box/enable
(exec 3>&-; try boxed_watch pprobe --watch --json --max_events=1 --target-ns $boxed -x /box/link step number) &
until_watching boxed_watch
ask 42
exec 3>&-
wait

load-module veth
try named pprobe -m veth 'veth_xmit dev->name:string skb->len'
try unloaded pprobe -m dummy dummy_xmit
mv /usr/lib/debug /usr/lib/hidden
try named_btf pprobe -m veth 'by_btf=veth_xmit skb->len'
cat $T/kprobe_events $T/uprobe_events >/out/before
try dry_add pprobe -n vfs_read count
try dry_taken pprobe -n -x $S box:step=step
try dry_delete pprobe -n -d veth_xmit -d box:step
cat $T/kprobe_events $T/uprobe_events >/out/after

# As kernel/trace/trace_boot.c does. Debian's cloud kernels have no boot configuration.
pprobe --bootconfig -D 'opened=do_sys_openat2%return $retval' -D 'opening=do_sys_openat2 filename:ustring' >/out/boot
sed -E "s|ftrace.event.kprobes.(\w+).probes \+= '(.*)'|p:kprobes/\1 \2|" /out/boot >>$T/kprobe_events
ip link add near type veth
ip link set near up
ip link set veth0 up
ip address add 192.0.2.1/24 dev near
echo 1 | tee $T/events/probe/enable >$T/events/kprobes/enable
arping -c 1 -w 1 -I near 192.0.2.1 >/dev/null || true
cat /not/there 2>/dev/null || true
echo 0 >$T/events/enable
cp $T/trace /out/trace

try stracer stracer --no_syscalls -o /out/stracer.hits --event kprobes:opening cat /seen/by/stracer
try recorded pheat record -o /tmp/heat.data -e 'kprobes:*' -- cat /proc/version
try other_build pprobe --watch -m /work/other.ko veth_xmit -- true
umount $T
umount /sys/kernel/debug/tracing /sys/kernel/debug || true
try unmounted pprobe --watch --json -x $S step number -- sh -c 'echo 6 | server >/dev/null'
mount -t securityfs none /sys/kernel/security
echo confidentiality >/sys/kernel/security/lockdown
try locked pprobe --watch vfs_read count -- true
"""


def check_watching(out, text):
    def hits_in(name):
        return records(out, name)[0]

    assert (values(hits_in("pid"), "step"), values(hits_in("pid"), "step__return")) == (
        [[1], [100], [2]], [[2], [101], [3]])
    assert text("text") == "17\n"
    assert text("hits").endswith("step(number: 0x11, *pair: {low: 0x1, high: 0xff}, signed: 17)\n")
    assert re.search(r":step\nnumber = 17\n\*pair = {\n\t\.low = 1,\n\t\.high = 255,\n}", text("pretty"))
    assert (text("full.status"), "No space left" in text("full.err")) == ("1\n", True)
    assert (values(hits_in("most.hits"), "step"), text("most.status")) == ([[5]] * 3, "0\n")
    assert values(hits_in("wide"), "step") == [[8]]
    assert values(hits_in("return"), "step__return") == [[4]] and "--inherit" in text("alone_any.err")
    for method in ("any", "shared", "single"):
        assert (values(hits_in(f"alone_{method}"), "step__return"), text(f"thrower_{method}")) == ([[4]], "-1\n")
    assert (values(hits_in("interrupted"), "step"), text("interrupted.status")) == ([[9]], "0\n")
    assert hits_in("many.hits") and text("interrupted_many.status") == "0\n"
    assert (hits_in("interrupted_command"), text("interrupted_command.status")) == ([], "130\n")
    assert text("left") == ""
    assert values(hits_in("boxed_watch"), "step") == [[42]]
    assert values(hits_in("unmounted"), "step") == [[6]]


def check_adding(text):
    trace = text("trace")
    assert "No such file" in text("outside.err") and re.findall(r"step: .* number=(\d+)", trace) == ["41"]
    assert "box:step" in text("boxed_list")
    assert re.search(r'veth_xmit: .* name="near" len=42', trace) and re.search(r"by_btf: .* len=42", trace)
    assert text("unloaded.status") == "1\n"
    assert text("before") == text("after") and "probe:vfs_read" in text("dry_add") and "box:step" in text("dry_delete")
    assert [text(f"dry_{name}.status") for name in ("add", "taken", "delete")] == ["0\n", "1\n", "0\n"]
    assert re.search(r'opening: .* filename="/not/there"\n.* opened: .* arg1=-2\n', trace)
    assert "/seen/by/stracer" in text("stracer.hits")
    assert text("recorded.status") == "0\n" and re.search(r"[1-9]\d* samples", text("recorded") + text("recorded.err"))
    assert "build ID differs" in text("other_build.err") and "lockdown" in text("locked.err")


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_options(kernel):
    Path("server.cpp").write_text(SERVER)
    run(*compiler_for(kernel, "c++"), "-g", "-O2", "server.cpp", "-o", "server")
    debug = fetched(f"vmlinux-{kernel}").parents[1]
    module = next(debug.glob("lib/modules/*/kernel/drivers/net/veth.ko"))
    files = [(module, "/usr/lib/debug" / module.relative_to(debug)), other_build_of(module)]
    out = run_in_guest(SCRIPT, kernel=kernel, commands=["pprobe", "stracer", "pheat"], modules=["veth"], files=files,
                       programs=[Path("server"), "bpftool"])

    def text(name):
        return (out / name).read_text()

    check_watching(out, text)
    check_adding(text)
